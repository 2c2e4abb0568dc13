"""A scratch home folder with a repository, for the guard binary that $GUARD names.

It serves the tests that only Windows needs. With $WINEPREFIX set, guard runs under Wine and git does not.
"""

import json
import os
import shutil
import stat
import subprocess
import tempfile
import unittest
import uuid
from pathlib import Path

GUARD = Path(os.environ["GUARD"]).resolve()
WINE = os.environ.get("WINEPREFIX")
INHERITED = ["PATH", "SYSTEMROOT", "COMSPEC", "TMPDIR", "WINEPREFIX", "WINEDEBUG", "WINEDLLOVERRIDES"]
# What Git for Windows sets, and git on Linux cannot find out.
AS_ON_WINDOWS = {"core.fileMode": "false", "core.symlinks": "false", "core.ignoreCase": "true"}


def native(path):
    """The path as guard's system spells it."""
    if not WINE:
        return str(path)
    return "C:\\" + str(Path(path).relative_to(Path(WINE, "drive_c"))).replace("/", "\\")


def remove_tree(path):
    def make_writable(remove, name, _):
        os.chmod(name, stat.S_IRWXU)
        remove(name)

    shutil.rmtree(path, onerror=make_writable)


class World(unittest.TestCase):
    maxDiff = None
    was_given_verbatim = False

    def setUp(self):
        self.root = Path(tempfile.mkdtemp(dir=WINE and Path(WINE, "drive_c"))).resolve()
        self.addCleanup(remove_tree, self.root)
        self.home = self.root / "Zoë Smith"
        self.project = self.home / "code/Shop"
        self.temporary = self.home / "AppData/Local/Temp"
        self.project.mkdir(parents=True)
        self.temporary.mkdir(parents=True)
        self.write(self.home / ".gitconfig", "[user]\nname = Test\nemail = test@example.com\n")
        self.env = {name: os.environ[name] for name in INHERITED if name in os.environ}
        self.env |= {"HOME": str(self.home), "LANG": "C.UTF-8", "GIT_CONFIG_NOSYSTEM": "1"}
        self.folders = {"USERPROFILE": self.home, "TEMP": self.temporary, "TMP": self.temporary,
                        "APPDATA": self.home / "AppData/Roaming", "LOCALAPPDATA": self.home / "AppData/Local"}
        if WINE:  # It takes these two only by another name.
            self.folders |= {"WINETEMP": self.temporary, "WINETMP": self.temporary}
        self.git("init", "-qb", "main")
        for key, value in AS_ON_WINDOWS.items() if WINE else []:
            self.git("config", key, value)
        self.write(".gitignore", ".env\nnode_modules/\n")
        self.write("src/lib/app.ts", "committed\n")
        self.commit()

    def write(self, path, text):
        (self.project / path).parent.mkdir(parents=True, exist_ok=True)
        (self.project / path).write_bytes(text.encode())

    def read(self, path):
        return (self.project / path).read_bytes().decode()

    def files(self):
        """The worktree's files with their content, by the names that the disk has."""
        paths = (path.relative_to(self.project) for path in self.project.rglob("*") if path.is_file())
        return {path.as_posix(): self.read(path) for path in paths if ".git" not in path.parts}

    def execute(self, *command, stdin=""):
        folder = self.project if self.project.is_dir() else self.home
        env = self.env | {name: native(path) for name, path in self.folders.items()}
        return subprocess.run(command, cwd=folder, env=env, input=stdin, encoding="utf-8",
                              capture_output=True, timeout=120, check=False)

    def git(self, *args):
        ran = self.execute("git", *args)
        self.assertEqual(ran.returncode, 0, ran.stderr)
        return ran.stdout

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-qm", "work")

    def try_guard(self, *args, stdin=""):
        ran = self.execute(*["wine"] * bool(WINE), GUARD, *args, stdin=stdin)
        self.was_given_verbatim |= "?" in stdin
        if not self.was_given_verbatim:
            self.assertNotRegex(ran.stdout + ran.stderr, r"\\\?\\|//\?/", "a verbatim path was shown")
        return ran

    def guard(self, *args, stdin=""):
        ran = self.try_guard(*args, stdin=stdin)
        self.assertEqual(ran.returncode, 0, ran.stdout + ran.stderr)
        return ran.stdout

    def hook(self, event, **fields):
        payload = {"session_id": "s1", "cwd": native(self.project), "hook_event_name": event}
        return json.loads(self.guard("hook", stdin=json.dumps(payload | fields)) or "{}")

    def verdict(self, command=None, tool="Bash", cwd=None, **arguments):
        """The rule that denies a call, or None. The call is never run."""
        fields = {"cwd": cwd} if cwd else {}
        reply = self.hook("PreToolUse", tool_name=tool, tool_input=arguments or {"command": command},
                          tool_use_id=uuid.uuid4().hex, **fields).get("hookSpecificOutput", {})
        if "permissionDecision" not in reply:
            return None
        reason = reply["permissionDecisionReason"]
        self.assertRegex(reason, r"^BLOCKED by guard \(")
        return reason.split("(")[1].split(")")[0]

    def call(self, command, effect, tool="Bash"):
        """Tells guard of a call that it must let run. `effect` does what the command would."""
        call = {"tool_name": tool, "tool_input": {"command": command}, "tool_use_id": uuid.uuid4().hex}
        before = self.hook("PreToolUse", **call)
        self.assertNotIn("permissionDecision", before.get("hookSpecificOutput", {}), before)
        effect()
        return json.dumps([before, self.hook("PostToolUse", tool_response={}, **call)])

    def override(self, command, effect, tool="Bash"):
        self.assertIsNotNone(self.verdict(command, tool))
        self.assertIn("guard restore", self.call(f"{command} # OVERRIDE: a test", effect, tool))

    def override_git(self, *args):
        self.override(" ".join(["git", *args]), lambda: self.git(*args))

    def take_back(self, printed):
        """Runs the command that a restore or an undo printed to reverse itself."""
        return self.guard(*printed.rsplit("Undo: guard ", 1)[1].splitlines()[0].split())
