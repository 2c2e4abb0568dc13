//! Trying guard out in a temporary repository with a home folder of its own, so that the person's
//! vault, log and config play no part.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use super::{Launch, Setup};
use crate::model::places::{folder_from, resolve};
use crate::platform::{OrLog, disk, shell};

/// What a shell needs to find and start a program.
const KEPT_VARIABLES: [&str; 3] = ["PATH", "PATHEXT", "SystemRoot"];
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Workbench {
    root: PathBuf,
    pub home: PathBuf,
    pub project: PathBuf,
    pub real_home: PathBuf,
}

impl Drop for Workbench {
    /// Unlike a `TempDir`, this also removes git's read-only files on Windows.
    fn drop(&mut self) {
        disk::remove_dir_all(&self.root).or_log();
    }
}

impl Workbench {
    /// With an empty repository, made without git.
    pub fn new(real_home: &Path) -> Result<Self> {
        let bench = Self::without_repository(&std::env::temp_dir(), real_home)?;
        gix::init(&bench.project).context("cannot make a temporary repository")?;
        Ok(bench)
    }

    pub fn without_repository(parent: &Path, real_home: &Path) -> Result<Self> {
        let root = tempfile::TempDir::with_prefix_in("guard-doctor-", parent);
        let root = root.with_context(|| format!("cannot make a folder in {}", parent.display()))?;
        let root = resolve(&root.keep());
        // Real home folders have spaces and accents.
        let home = root.join("home déjà vu");
        let bench = Self {
            project: home.join("code").join("Shop"),
            root,
            home,
            real_home: real_home.to_owned(),
        };
        fs::create_dir_all(&bench.project)?;
        Ok(bench)
    }

    /// Sends the real binary an event in Claude Code's form, and returns all that it replies.
    pub fn send(&self, event: &str, mut payload: Value) -> Result<Value> {
        payload["hook_event_name"] = event.into();
        payload["session_id"] = "doctor".into();
        payload["cwd"] = payload["cwd"]
            .as_str()
            .unwrap_or(&self.project.to_string_lossy())
            .into();
        let mut hook = Command::new(std::env::current_exe()?);
        let reply = self.run(hook.arg("hook"), &payload.to_string())?;
        Ok(serde_json::from_str(&reply).unwrap_or_default())
    }

    /// Why guard would stop a tool call, if it would. The call is not run.
    pub fn objection_to(&self, tool: &str, input: Value) -> Result<Option<String>> {
        let reply = self.send("PreToolUse", tool_call(tool, input))?;
        Ok(objection_in(&reply).map(str::to_owned))
    }

    /// Tells guard of a shell command that it must let run, and returns what it says before and after.
    /// `effect` does what the command would.
    pub fn call(&self, command: &str, effect: impl FnOnce() -> Result<()>) -> Result<String> {
        self.call_in(&self.project, command, effect)
    }

    pub fn call_in(
        &self,
        folder: &Path,
        command: &str,
        effect: impl FnOnce() -> Result<()>,
    ) -> Result<String> {
        let mut call = tool_call("Bash", json!({ "command": command }));
        call["cwd"] = folder.to_string_lossy().into();
        let before = self.send("PreToolUse", call.clone())?;
        if let Some(reason) = objection_in(&before) {
            bail!("`{command}` was stopped: {reason}");
        }
        effect()?;
        call["tool_response"] = json!({});
        Ok(format!("{before} {}", self.send("PostToolUse", call)?))
    }

    /// Starts the hook through a shell, as the host does, and checks that it denies.
    pub fn prove_denial(&self, setup: &Setup, launch: &Launch) -> Result<()> {
        let payload = (setup.sample)("git reset --hard", &self.project.to_string_lossy());
        let mut hook = shell::command(&launch.command());
        let output = self.try_run(&mut hook, &payload.to_string())?;
        let reason = denial_in(&output, setup)?.context("it did not deny `git reset --hard`")?;
        // A guard that cannot check anything also denies.
        let first_line = reason.lines().next().unwrap_or_default();
        ensure!(first_line.contains("git.reset-hard"), "{first_line}");
        Ok(())
    }

    /// Saves a file with the real binary, deletes it and gets it back.
    pub fn prove_round_trip(&self) -> Result<()> {
        let guard = std::env::current_exe()?;
        let (file, content) = (self.project.join("work.txt"), "uncommitted work\n");
        fs::write(&file, content)?;
        (self.run(Command::new(&guard).arg("snapshot"), "")).context("guard snapshot")?;
        fs::remove_file(&file)?;
        (self.run(Command::new(&guard).arg("restore"), "")).context("guard restore")?;
        ensure!(
            fs::read_to_string(&file).is_ok_and(|restored| restored == content),
            "guard restore did not bring the file back"
        );
        Ok(())
    }

    /// What a command prints. It must succeed.
    pub fn run(&self, command: &mut Command, input: &str) -> Result<String> {
        let Output {
            status,
            stdout,
            stderr,
        } = self.try_run(command, input)?;
        ensure!(
            status.success(),
            "{status}: {}",
            String::from_utf8_lossy(&stderr).trim()
        );
        Ok(String::from_utf8_lossy(&stdout).into_owned())
    }

    /// It gets only the variables that it sets itself, and those that it needs to start.
    /// Files stand in for pipes, so a command that hangs can be given up on.
    pub fn try_run(&self, command: &mut Command, input: &str) -> Result<Output> {
        let streams = tempfile::tempdir_in(&self.root)?;
        let [stdin, stdout, stderr] = ["in", "out", "err"].map(|it| streams.path().join(it));
        fs::write(&stdin, input)?;
        let own = command
            .get_envs()
            .filter_map(|(name, value)| Some((name.to_owned(), value?.to_owned())));
        let own = Vec::from_iter(own);
        let kept = KEPT_VARIABLES
            .iter()
            .filter_map(|name| Some((name, std::env::var_os(name)?)));
        let cargo_home = folder_from("CARGO_HOME").unwrap_or(self.real_home.join(".cargo"));
        let mut child = (command.current_dir(&self.project).env_clear())
            .envs(kept)
            .envs(["HOME", "USERPROFILE"].map(|name| (name, &self.home)))
            // Left unset, Wine fills these in with the real ones.
            .envs(["APPDATA", "LOCALAPPDATA"].map(|name| (name, self.home.join(name))))
            .env("CARGO_HOME", cargo_home)
            .envs(own)
            .stdin(File::open(stdin)?)
            .stdout(File::create(&stdout)?)
            .stderr(File::create(&stderr)?)
            .spawn()?;
        let deadline = Instant::now() + PATIENCE;
        while child.try_wait()?.is_none() {
            if Instant::now() > deadline {
                child.kill()?;
                bail!("it gave no answer in {} seconds", PATIENCE.as_secs());
            }
            std::thread::sleep(Duration::from_millis(5));
        }
        Ok(Output {
            status: child.wait()?,
            stdout: fs::read(stdout)?,
            stderr: fs::read(stderr)?,
        })
    }
}

/// The reason, if the hook denied by exit status 2 or in the host's JSON.
fn denial_in(output: &Output, setup: &Setup) -> Result<Option<String>> {
    let (status, complaint) = (output.status, String::from_utf8_lossy(&output.stderr));
    if status.code() == Some(2) {
        return Ok(Some(complaint.into_owned()));
    }
    ensure!(status.success(), "{status}: {}", complaint.trim());
    let reply: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    let text_at = |pointer| reply.pointer(pointer).and_then(Value::as_str);
    let [decision, reason] = setup.denial.map(|it| text_at(it).unwrap_or_default());
    Ok((decision == "deny").then(|| reason.to_owned()))
}

fn tool_call(tool: &str, input: Value) -> Value {
    json!({ "tool_name": tool, "tool_input": input, "tool_use_id": fastrand::u64(..).to_string() })
}

fn objection_in(reply: &Value) -> Option<&str> {
    reply["hookSpecificOutput"]["permissionDecisionReason"].as_str()
}
