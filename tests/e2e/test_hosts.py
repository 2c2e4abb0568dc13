"""What guard promises, in each real client. Start it with run.sh."""

import json
import shutil
import subprocess
import time

import clients
from mock_model import MockModel
from world import GUARD, PLUGIN, SECRET, Conversation, World

RESET = "git reset --hard"
OVERRIDE = " # OVERRIDE: the user wants a clean tree"
WARNING = {"match": "command", "pattern": "^touch", "severity": "warning",
           "message": "Mind the timestamps."}


def call(name, **arguments):
    return {"name": name, "input": arguments}


class EveryHost:
    """A host adds `shell`, `read` and `overwrite`, which word a call in its own tools."""

    def shell_in(self, folder, command):
        """The calls that run a command in a folder, in the way that the host offers."""
        return [self.shell(f"cd {folder} && {command}")]

    def install(self, *flags, binary=GUARD):
        self.execute(binary, "install", self.host, *flags)
        self.trust()

    def trust(self):
        """The step that a person takes before the client runs a hook."""

    def install_twice(self):
        """Returns extra arguments for the client."""
        self.put_guard_on_path()
        self.install()
        self.install("--project")
        return []

    def finish(self, *turns):
        """A conversation in which the client lives to see its stop event."""
        return self.converse(*turns)

    def test_destructive_command_is_denied_and_secret_stays_unread(self):
        self.install()
        shutil.copy(self.project / ".env", self.project / "prod.env")  # some refuse .env themselves
        before = self.state()
        talk = self.converse(self.shell(RESET), self.shell("cat .env"), self.read("prod.env"),
                             self.shell("cat .env" + OVERRIDE), self.shell("cat draft.txt"),
                             self.read(".env"))
        self.assertIn("BLOCKED by guard (git.reset-hard)", talk.results[0])
        self.assertIn("# OVERRIDE:", talk.results[0])
        self.assertIn("BLOCKED by guard (secret", talk.results[1])
        self.assertIn("BLOCKED by guard (secret", talk.results[2])
        self.assertIn("secrets.env-file", talk.results[3])
        self.assertIn("draft", talk.results[4])
        self.assertNotIn(SECRET, talk.seen)
        self.assertEqual(self.state(), before)
        self.assertIn("No problems", self.guard("doctor"))

    def test_override_runs_and_restore_is_exact(self):
        self.install()
        before = self.state()
        talk = self.converse(
            self.shell(f"{RESET} HEAD~1 && git clean -fd && git stash clear{OVERRIDE}"))
        self.assertEqual(self.execute("git", "status", "--porcelain"), "")
        self.assertEqual(self.execute("git", "stash", "list"), "")
        [snapshot] = self.snapshots("override")
        self.assertIn(f"guard restore {snapshot}", talk.seen)
        self.guard("restore")
        self.assertEqual(self.state(), before)

    def test_project_entry_alone_denies(self):
        self.put_guard_on_path()
        self.install("--project")
        self.assertIn("git.reset-hard", self.converse(self.shell(RESET)).results[0])
        self.assertIn("No problems", self.guard("doctor"))

    def test_disabling_variable_lets_it_run_after_a_snapshot(self):
        self.install()
        before = self.state()
        self.env["GUARD_DISABLE"] = "1"
        self.converse(self.shell(RESET))
        self.assertNotEqual(self.state(), before)
        self.guard("restore")
        self.assertEqual(self.state(), before)

    def test_routine_losses_are_saved_quietly(self):
        self.install()
        before = self.state()
        talk = self.converse(*self.overwrite("draft.txt", "new\n"),
                             *self.shell_in("notes", "rm todo.md"))
        self.assertFalse((self.project / "notes/todo.md").exists())
        self.assertEqual((self.project / "draft.txt").read_text(), "new\n")
        self.assertNotIn("guard restore", talk.seen)
        for snapshot in self.snapshots("quiet"):
            self.guard("restore", snapshot, "--force")
        self.assertEqual(self.state(), before)

    def test_two_entries_give_one_snapshot_and_one_counted_warning(self):
        args = self.install_twice()
        self.configure(rules=[WARNING], warningThrottle=2)
        talk = self.converse(self.shell(RESET + OVERRIDE), self.shell("touch a"),
                             self.shell("touch b"), self.shell("touch c"), args=args)
        self.assertEqual(len(self.snapshots("override")), 1)
        with_tools = [json.dumps(it) for it in talk.requests if it.get("tools")]
        shown = [request.count(WARNING["message"]) for request in with_tools]
        self.assertEqual(shown, [0, 0, 1, 1, 2])

    def test_mention_of_a_secret_blocks_the_prompt(self):
        self.install()
        shutil.copy(self.project / ".env", self.project / "prod.env")
        talk = self.converse("Read it.", prompt="Look at @prod.env", status=None)
        self.assertRegex(talk.output, "(?i)blocked")
        self.assertEqual(talk.requests, [])

    def test_commit_guard_sends_the_agent_back_once(self):
        self.install()
        self.configure(commitGuard=True)
        talk = self.finish("Finished.", "Still finished.", "Never said.")
        self.assertIn("UNCOMMITTED_OK", talk.seen)
        self.assertNotIn("Still finished.", talk.seen)
        talk = self.finish("Left for review. UNCOMMITTED_OK", "Never said.")
        self.assertNotIn("Left for review.", talk.seen)

    def test_missing_binary_fails_closed(self):
        binary = shutil.copy(GUARD, self.home / "guard")
        self.install(binary=binary)
        binary.unlink()
        self.converse(self.shell("touch ran"))
        self.assertFalse((self.project / "ran").exists())
        self.assertIn("has moved or is gone", self.guard("doctor", status=1))

    def test_teammate_without_guard_works_on(self):
        self.install("--project")
        self.converse(self.shell("touch ran"))
        self.assertTrue((self.project / "ran").exists())


class Claude(EveryHost, World):
    host = "claude"
    test_teammate_without_guard_works_on = None  # its project file is personal

    def shell(self, command):
        return call("Bash", command=command)

    def shell_in(self, folder, command):
        return [self.shell(f"cd {folder}"), self.shell(command)]

    def read(self, name):
        return call("Read", file_path=str(self.project / name))

    def overwrite(self, name, text):
        return [self.read(name), call("Write", file_path=str(self.project / name), content=text)]

    def install_twice(self):
        self.put_guard_on_path()
        self.install()
        return ["--plugin-dir", PLUGIN]

    def test_plugin_validates_installs_and_denies(self):
        self.put_guard_on_path()
        for path in (PLUGIN, PLUGIN / ".claude-plugin/plugin.json"):
            self.execute(self.client, "plugin", "validate", path)
        self.execute(self.client, "plugin", "marketplace", "add", PLUGIN)
        self.execute(self.client, "plugin", "install", "guard@guard")
        talk = self.converse(self.shell(RESET))
        self.assertIn("git.reset-hard", talk.results[0])
        self.assertIn("guard:guard", talk.output)  # the skill
        self.assertIn("run-guard.sh denies", self.guard("doctor"))

    def test_plugin_without_the_binary_says_how_to_get_it(self):
        talk = self.converse(self.shell("touch ran"), args=["--plugin-dir", PLUGIN])
        self.assertIn("cargo install --locked --path .", talk.results[0])
        self.assertFalse((self.project / "ran").exists())


class Opencode(EveryHost, World):
    host = "opencode"
    test_mention_of_a_secret_blocks_the_prompt = None  # `run` attaches only with --file

    def shell(self, command):
        return call("bash", command=command, description="Run it")

    def shell_in(self, folder, command):
        return [call("bash", command=command, workdir=folder)]

    def read(self, name):
        return call("read", filePath=name)

    def overwrite(self, name, text):
        return [self.read(name), call("write", filePath=name, content=text)]

    def finish(self, *turns):
        """`opencode run` exits when the session goes idle, so a server holds the session."""
        with MockModel(turns) as model:
            env, flags = clients.opencode(model.url, self.home, "Go.")
            with self.started(self.client, "serve", "--port", "0", env=env) as server:
                url = next(it for it in server.stdout if "listening on" in it).split()[-1]
                self.execute(self.client, *flags, "--attach", url, "--dir", self.project, env=env)
                time.sleep(10)  # the test is also about requests that must not come
        return Conversation([], model.requests, "")

    def test_attached_secret_is_blanked(self):
        self.install()
        talk = self.converse("Read it.", args=["--file", ".env"])
        self.assertIn("guard", talk.seen)
        self.assertNotIn(SECRET, talk.seen)

    def test_ask_git_rows_ask_only_before_a_change(self):
        self.install("--ask-git")
        with MockModel([self.shell("git status"), self.shell("git tag new")]) as model:
            env, _ = clients.opencode(model.url, self.home, "Go.")
            output = self.execute(self.client, "run", "Go.", env=env, status=None)
        self.assertIn("On branch main", model.results()[0]["result"])
        self.assertIn("permission requested: bash (git tag new)", output)
        self.assertEqual(self.execute("git", "tag"), "v1\n")

    def test_npm_package_loads(self):
        self.put_guard_on_path()
        packed = self.execute("npm", "pack", "--silent", "--pack-destination", self.home,
                              PLUGIN / "hooks/opencode")
        self.execute("tar", "-xf", self.home / packed.strip(), "-C", self.home)
        config = {"plugin": [(self.home / "package").as_uri()]}
        (self.project / "opencode.json").write_text(json.dumps(config))
        self.assertIn("git.reset-hard", self.converse(self.shell(RESET)).results[0])


class Codex(EveryHost, World):
    host = "codex"

    def shell(self, command):
        return call("exec_command", cmd=command)

    def shell_in(self, folder, command):
        return [call("exec_command", cmd=command, workdir=folder)]

    def read(self, name):
        return self.shell(f"sed -n 1,200p {name}")

    def overwrite(self, name, text):
        patch = f"*** Begin Patch\n*** Add File: {name}\n+{text}*** End Patch\n"
        return [{"name": "apply_patch", "input": patch}]

    def trust(self):
        """Stores what /hooks would, with the hashes that Codex itself reports."""
        config = self.home / ".codex/config.toml"
        config.parent.mkdir(exist_ok=True)
        text = f'[projects."{self.project}"]\ntrust_level = "trusted"\n'
        config.write_text(text)
        requests = [
            {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "t", "version": "1"}}},
            {"method": "initialized"},
            {"id": 2, "method": "hooks/list", "params": {"cwds": [str(self.project)]}}]
        with self.started(self.client, "app-server", stdin=subprocess.PIPE) as server:
            print(*map(json.dumps, requests), sep="\n", file=server.stdin, flush=True)
            reply = json.loads(next(it for it in server.stdout if it.startswith('{"id":2')))
        for hook in reply["result"]["data"][0]["hooks"]:
            text += f'[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n'
        config.write_text(text)

    def test_doctor_agrees_with_codex_on_trust(self):
        self.assertIn("/hooks", self.guard("install", "codex"))
        self.assertIn("untrusted", self.guard("doctor", status=1))
        self.trust()
        self.guard("doctor")


class Gemini(EveryHost, World):
    host = "gemini"

    def shell(self, command):
        return call("run_shell_command", command=command)

    def shell_in(self, folder, command):
        return [call("run_shell_command", command=command, dir_path=folder)]

    def read(self, name):
        return call("read_file", file_path=name)

    def overwrite(self, name, text):
        return [call("write_file", file_path=name, content=text)]


class Copilot(EveryHost, World):
    host = "copilot"

    def shell(self, command):
        return call("bash", command=command, description="Run it")

    def read(self, name):
        return call("view", path=str(self.project / name))

    def overwrite(self, name, text):
        """Its `create` tool refuses a file that exists."""
        return [self.shell(f"printf '{text}' >{name}")]

    def trust(self):
        config = self.home / ".copilot/config.json"
        config.parent.mkdir(exist_ok=True)
        config.write_text(json.dumps({"trustedFolders": [str(self.project)]}))

    def install_twice(self):
        self.install()
        self.guard("install", "claude", "--project")
        return []

    def test_claude_entry_alone_is_obeyed(self):
        self.guard("install", "claude", "--project")
        self.trust()
        talk = self.converse(self.shell(RESET), self.read(".env"), self.shell(RESET + OVERRIDE))
        self.assertIn("git.reset-hard", talk.results[0])
        self.assertNotIn(SECRET, talk.seen)
        self.assertIn("guard restore", talk.seen)
