"""Drives, shares, Git Bash's paths, PowerShell and cmd, and files that are read-only."""

import os
import stat
import unittest
from pathlib import Path

from world import WINE, World, native, remove_tree


def spellings(path):
    """Each tool with a way to write the path in it."""
    drive, rest = native(path).split(":")
    slashed = rest.replace("\\", "/")
    in_bash = [native(path), f"{drive}:{slashed}", f"/{drive.lower()}{slashed}"]
    in_powershell = [native(path), native(path).lower(), f"\\\\?\\{native(path)}", rest]
    return [("Bash", it) for it in in_bash] + [("PowerShell", it) for it in in_powershell]


DELETE = {"Bash": "rm -rf", "PowerShell": "Remove-Item -Recurse -Force"}


class Windows(World):
    def test_every_spelling_of_a_path_gets_the_same_verdict(self):
        self.write(self.temporary / "work/a.txt", "")
        self.write("node_modules/a/index.js", "")
        for path, rule in [(self.home, "files.rm-root"), (self.project / ".git", "files.rm-project"),
                           (self.temporary / "work", None), (self.project / "node_modules", None)]:
            for tool, text in spellings(path):
                with self.subTest(text):
                    self.assertEqual(self.verdict(f"{DELETE[tool]} '{text}'", tool), rule)

    def test_the_home_folder_and_its_drive_by_their_other_names(self):
        drive = native(self.home)[0]
        for tool, command in [
            ("Bash", "rm -rf ~"), ("Bash", 'rm -rf "$HOME"'), ("Bash", 'rm -rf "$USERPROFILE"'),
            ("Bash", "rm -rf ~/*"), ("Bash", f"rm -rf /{drive.lower()}"), ("Bash", f"rm -rf /{drive}/*"),
            ("Bash", "rm -rf /"), ("Bash", f"cmd //c 'rd /s /q {drive}:\\'"),
            ("PowerShell", "Remove-Item -Recurse -Force ~"), ("PowerShell", "rm -r -fo $HOME"),
            ("PowerShell", "Remove-Item -Recurse -Force $env:USERPROFILE"),
            ("PowerShell", f"Remove-Item -Recurse -Force {drive}:\\*"),
            ("PowerShell", "cmd /c rd /s /q \\"), ("PowerShell", "cmd /c 'rd /s /q \"%USERPROFILE%\"'"),
        ]:
            with self.subTest(command):
                self.assertEqual(self.verdict(command, tool), "files.rm-root")

    def test_scratch_space_and_the_null_device(self):
        self.write(self.temporary / "work/a.txt", "")
        for tool, command in [
            ("Bash", "rm -rf /tmp/work"), ("Bash", "cd /tmp && rm -rf work-$RANDOM"),
            ("Bash", 'rm -rf "$TEMP/work"'), ("PowerShell", "rm -r -fo $env:TEMP\\work"),
            ("PowerShell", "git status >NUL"), ("Bash", "git status 2>nul"),
        ]:
            with self.subTest(command):
                self.assertIsNone(self.verdict(command, tool))

    def test_what_any_spelling_deletes_comes_back(self):
        self.write("../other/a/b.txt", "only copy\n")
        other = self.home / "code/other"
        commands = [(tool, f"{DELETE[tool]} '{text}'") for tool, text in spellings(other / "a")]
        commands += [(tool, f"cd '{text}'; {DELETE[tool]} a") for tool, text in spellings(other)[:4]]
        commands += [("Bash", f"rm -rf '{text}'/*") for _, text in spellings(other)[:3]]
        commands += [("PowerShell", "rm -r -fo ..\\other\\*"), ("PowerShell", "cmd /c rd /s /q ..\\other\\a")]
        for tool, command in commands:
            with self.subTest(command):
                self.write("../other/a/b.txt", command)
                self.override(command, lambda: remove_tree(other / "a"), tool)
                self.guard("restore")
                self.assertEqual(self.read("../other/a/b.txt"), command)

    def test_git_is_followed_into_a_folder_in_any_spelling(self):
        for tool, text in spellings(self.project / "src")[:4]:
            with self.subTest(text):
                self.write("src/lib/app.ts", text)
                self.override(f"git.exe -C '{text}' restore lib", lambda: self.git("restore", "src"), tool)
                self.guard("restore")
                self.assertEqual(self.read("src/lib/app.ts"), text)

    def test_a_secret_is_known_in_any_spelling(self):
        self.write(".env", "KEY=canary\n")
        self.write(self.home / ".aws/credentials", "canary\n")
        for path in [self.project / ".env", self.home / ".aws/credentials"]:
            for tool, text in spellings(path):
                with self.subTest(text):
                    self.assertRegex(self.verdict(f"cat '{text}'", tool) or "", "^secrets")
                    self.assertRegex(self.verdict(tool="Read", file_path=text) or "", "^secrets")

    @unittest.skipUnless(WINE, "it needs a second drive and a share")
    def test_other_drives_and_shares(self):
        for device, root in [("e:", "E:"), ("unc/nas/work", "\\\\nas\\work")]:
            with self.subTest(root):
                stored = Path(WINE, "volumes", device.replace(":", ""))
                self.write(stored / "photos/a.jpg", "only copy\n")
                link = Path(WINE, "dosdevices", device)
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(stored)
                self.override(f"rm -r -fo {root}\\photos", lambda it=stored: remove_tree(it / "photos"), "PowerShell")
                self.guard("restore", "--to", "copy")
                # Wine resolves a share to the drive that holds its folder, which puts more above it.
                below = root.strip(":\\").replace("\\", "/")
                [copy] = self.project.glob(f"copy/**/{below}/photos/a.jpg")
                self.assertEqual(self.read(copy), "only copy\n")
                self.assertFalse((stored / "photos").exists())
                printed = self.guard("restore")
                self.assertEqual(self.read(stored / "photos/a.jpg"), "only copy\n")
                self.take_back(printed)
                self.assertFalse((stored / "photos").exists())

    def test_a_read_only_file_is_replaced_and_comes_back_read_only(self):
        app = self.project / "src/lib/app.ts"
        self.write(app, "edited\n")
        app.chmod(0o444)
        self.override_git("reset", "--hard")
        app.chmod(0o444)
        self.guard("restore", "--force")
        self.assertEqual(self.read(app), "edited\n")
        self.assertFalse(os.stat(app).st_mode & stat.S_IWUSR)

    def test_a_file_that_git_converts_keeps_its_line_ends(self):
        self.git("config", "core.autocrlf", "true")
        self.write("src/lib/app.ts", "committed\r\n")
        self.write("src/run.sh", "#!/bin/sh\n")
        self.git("add", "--chmod=+x", "src/run.sh")
        self.commit()
        before = self.files(), self.git("ls-files", "--stage")
        self.override("rm -rf src", lambda: remove_tree(self.project / "src"))
        self.guard("restore")
        self.assertEqual((self.files(), self.git("ls-files", "--stage")), before)
