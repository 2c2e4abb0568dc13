//! The small project that a trial runs in, with a home folder and a vault of its own.
//! guard is only told of each command. The trial does what the command would, inside that folder.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use crate::host::setup::Workbench;
use crate::model::places::Places;
use crate::platform::disk;
use crate::platform::paths::{as_text, joined};

/// They keep the system's git config from signing, running hooks or leaving a process behind.
const GIT_SETTINGS: [&str; 7] = [
    "user.name=guard doctor",
    "user.email=doctor@example.com",
    "commit.gpgSign=false",
    "core.hooksPath=no-hooks",
    "core.fsmonitor=false",
    "gc.auto=0",
    "maintenance.auto=false",
];

pub const APP: &str = "src/lib/app.ts";

/// All that a restore must bring back, each part by its name.
pub struct State(BTreeMap<String, String>);

/// A repository with [`APP`] committed, and `.env` and `node_modules` ignored.
pub struct Project {
    pub bench: Workbench,
}

impl Project {
    pub fn new(folder: &Path, places: &Places) -> Result<Self> {
        let project = Self {
            bench: Workbench::without_repository(folder, &places.home)?,
        };
        project.git(&["init", "-q"])?;
        project.write(".gitignore", ".env\nnode_modules/\n")?;
        project.write(APP, "committed\n")?;
        project.commit()?;
        Ok(project)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        joined(&self.bench.project, name.as_ref())
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> Result<()> {
        let file = self.path(name);
        fs::create_dir_all(file.parent().unwrap_or(&file))?;
        fs::write(file, content).with_context(|| format!("cannot write {name}"))
    }

    pub fn remove(&self, name: &str) -> Result<()> {
        disk::remove_tree(&self.path(name)).with_context(|| format!("cannot remove {name}"))
    }

    pub fn git(&self, args: &[&str]) -> Result<String> {
        let mut git = Command::new("git");
        // A version manager's shim needs the real home folder, so git is told not to read its settings there.
        git.env("HOME", &self.bench.real_home)
            .env("GIT_CONFIG_GLOBAL", self.bench.home.join(".gitconfig"))
            .env("XDG_CONFIG_HOME", self.bench.home.join(".config"));
        git.args(GIT_SETTINGS.iter().flat_map(|setting| ["-c", setting]));
        self.bench
            .run(git.args(args), "")
            .with_context(|| format!("git {}", args.join(" ")))
    }

    pub fn commit(&self) -> Result<()> {
        self.git(&["add", "-A"])?;
        self.git(&["commit", "-qm", "work"]).map(drop)
    }

    /// A commit that no ref has.
    pub fn loose_commit(&self, message: &str) -> Result<String> {
        Ok(self
            .git(&["commit-tree", "-m", message, "HEAD^{tree}"])?
            .trim()
            .to_owned())
    }

    pub fn guard_command(args: &[&str]) -> Result<Command> {
        let mut guard = Command::new(std::env::current_exe()?);
        guard.args(args);
        Ok(guard)
    }

    pub fn guard(&self, args: &[&str]) -> Result<String> {
        let printed = self.bench.run(&mut Self::guard_command(args)?, "");
        printed.with_context(|| format!("guard {}", args.join(" ")))
    }

    /// Returns all that it printed.
    pub fn expect_refusal(&self, args: &[&str]) -> Result<String> {
        let ran = self.bench.try_run(&mut Self::guard_command(args)?, "")?;
        ensure!(
            !ran.status.success(),
            "guard {} did not refuse",
            args.join(" ")
        );
        Ok(String::from_utf8_lossy(&[ran.stdout, ran.stderr].concat()).into_owned())
    }

    /// Runs the command that a restore or an undo printed to reverse itself.
    pub fn reverse(&self, printed: &str) -> Result<()> {
        let line = printed
            .lines()
            .find_map(|it| it.strip_prefix("Undo: guard "));
        let words = line
            .context("guard printed no way to undo that")?
            .split(' ');
        self.guard(&Vec::from_iter(words)).map(drop)
    }

    pub fn snapshots(&self) -> Result<Vec<Value>> {
        Ok(serde_json::from_str(&self.guard(&["list", "--json"])?)?)
    }

    /// The rule that denies a tool call, which is not run.
    pub fn rule_against(&self, tool: &str, input: Value) -> Result<Option<String>> {
        let Some(reason) = self.bench.objection_to(tool, input)? else {
            return Ok(None);
        };
        let rule = reason
            .strip_prefix("BLOCKED by guard (")
            .and_then(|it| it.split_once(')'));
        Ok(Some(rule.with_context(|| reason.clone())?.0.to_owned()))
    }

    pub fn verdict(&self, command: &str) -> Result<Option<String>> {
        self.rule_against("Bash", json!({ "command": command }))
    }

    pub fn expect_verdict(&self, command: &str, rule: Option<&str>) -> Result<()> {
        let found = self.verdict(command)?;
        let [got, wanted] = [found.as_deref(), rule].map(|it| it.unwrap_or("no rule"));
        ensure!(got == wanted, "`{command}` met {got}, not {wanted}");
        Ok(())
    }

    pub fn overriding(&self, command: &str, effect: impl FnOnce() -> Result<()>) -> Result<()> {
        ensure!(
            self.verdict(command)?.is_some(),
            "`{command}` was not denied"
        );
        let said = self
            .bench
            .call(&format!("{command} # OVERRIDE: a trial"), effect)?;
        ensure!(
            said.contains("guard restore"),
            "the override of `{command}` named no snapshot"
        );
        Ok(())
    }

    pub fn overriding_git(&self, args: &[&str]) -> Result<()> {
        self.overriding(&format!("git {}", args.join(" ")), || {
            self.git(args).map(drop)
        })
    }

    /// One prompt, one command and the agent's stop.
    pub fn turn(&self, command: &str, effect: impl FnOnce() -> Result<()>) -> Result<()> {
        self.bench
            .send("UserPromptSubmit", json!({ "prompt": "tidy up" }))?;
        self.bench.call(command, effect)?;
        self.bench.send("Stop", json!({})).map(drop)
    }

    /// The files in the project and beside it, by the names that the disk has, and git's own state.
    pub fn state(&self) -> Result<State> {
        let mut parts = BTreeMap::new();
        let top = self.bench.home.join("code");
        for (file, stat) in disk::walk(&top)? {
            let name = file.strip_prefix(&top)?;
            if stat.is_folder() || name.iter().any(|it| it == ".git") {
                continue;
            }
            let content = if stat.is_link() {
                as_text(&file.read_link()?)
            } else {
                format!(
                    "{:o} {}",
                    stat.mode,
                    blake3::Hasher::new()
                        .update_reader(fs::File::open(&file)?)?
                        .finalize()
                )
            };
            parts.insert(as_text(name), content);
        }
        self.git(&["fsck", "--strict"])?;
        parts.insert("the index".into(), self.git(&["ls-files", "--stage"])?);
        parts.insert("the stash".into(), self.git(&["stash", "list"])?);
        parts.insert(
            "the branches".into(),
            self.git(&["show-ref", "--head", "--heads"])?,
        );
        Ok(State(parts))
    }

    pub fn expect_state(&self, wanted: &State, after: &str) -> Result<()> {
        let (State(now), State(wanted)) = (&self.state()?, wanted);
        match wanted
            .keys()
            .chain(now.keys())
            .find(|name| now.get(*name) != wanted.get(*name))
        {
            None => Ok(()),
            Some(name) if !now.contains_key(name) => bail!("after {after}, {name} is missing"),
            Some(name) if !wanted.contains_key(name) => bail!("after {after}, {name} is left over"),
            Some(name) => bail!("after {after}, {name} differs"),
        }
    }

    /// `destroy` changes the project, `command` brings it back exactly, and that can be reversed too.
    pub fn expect_round_trip(
        &self,
        destroy: impl FnOnce() -> Result<()>,
        command: &[&str],
    ) -> Result<()> {
        let before = self.state()?;
        destroy()?;
        let after = self.state()?;
        ensure!(before.0 != after.0, "the trial changed nothing");
        let printed = self.guard(command)?;
        self.expect_state(&before, &format!("guard {}", command.join(" ")))?;
        self.reverse(&printed)?;
        self.expect_state(&after, "reversing that")
    }
}
