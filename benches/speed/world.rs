//! A throw-away home folder and repository, and the ways to time a process in them.

use std::cell::Cell;
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::compare::{Bench, Hook};
use crate::launcher::{Job, Sample};

pub const FILES_PER_FOLDER: usize = 100;

/// One timed process and what it printed.
pub struct Run {
    pub sample: Sample,
    pub stdout: String,
}

pub struct World<'a> {
    bench: &'a Bench,
    _folder: TempDir,
    root: PathBuf,
    pub project: PathBuf,
    /// How many seconds guard's clock is ahead.
    pub clock: Cell<usize>,
}

impl<'a> World<'a> {
    /// The project is a clean, packed repository of this many files.
    pub fn new(bench: &'a Bench, files: usize) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let root = folder.path().canonicalize()?;
        let world = Self {
            bench,
            _folder: folder,
            project: root.join("home/project"),
            root,
            clock: Cell::new(0),
        };
        fs::create_dir_all(&world.project)?;
        let gitconfig = "[user]\nname = Bench\nemail = bench@example.com\n[gc]\nauto = 0\n";
        fs::write(world.root.join("home/.gitconfig"), gitconfig)?;
        let import = "git init -qb main; git fast-import --quiet; git reset -q --hard";
        world.time("sh", &["-ec", import], &import_stream(files)?)?;
        world.settle()?;
        Ok(world)
    }

    /// Files as new as the index must be read to be trusted, which a real checkout soon outgrows.
    pub fn settle(&self) -> Result<()> {
        self.sh("sleep 1.1; git status --porcelain -uno")?;
        Ok(())
    }

    pub fn vault(&self) -> PathBuf {
        let macos = cfg!(target_os = "macos");
        let data = if macos {
            "Library/Application Support"
        } else {
            ".local/share"
        };
        self.root.join("home").join(data).join("guard")
    }

    pub fn write_user_config(&self, config: &serde_json::Value) -> Result<()> {
        let folder = self.root.join("home/.config/guard");
        fs::create_dir_all(&folder)?;
        Ok(fs::write(folder.join("config.json"), config.to_string())?)
    }

    /// Gives a file content that no earlier run has seen, and returns it.
    pub fn write_fresh(&self, path: &str) -> Result<String> {
        let content = source_text(fastrand::u64(..));
        let path = self.project.join(path);
        fs::create_dir_all(path.parent().context("no folder")?)?;
        fs::write(path, &content)?;
        Ok(content)
    }

    pub fn read(&self, path: &str) -> Result<String> {
        Ok(fs::read_to_string(self.project.join(path))?)
    }

    pub fn sh(&self, script: &str) -> Result<Run> {
        self.time("sh", &["-ec", script], "")
    }

    pub fn git(&self, args: &[&str]) -> Result<Run> {
        self.time("git", args, "")
    }

    pub fn guard(&self, args: &[&str]) -> Result<Run> {
        self.time(&self.bench.guard, args, "")
    }

    pub fn empty_program(&self) -> Result<Sample> {
        Ok(self.time(&self.bench.empty_program, &[], "")?.sample)
    }

    /// Times a hook. guard's reply, which is null when it prints none, goes to `check`.
    pub fn hook(
        &self,
        hook: Hook,
        payload: &Value,
        check: impl FnOnce(&Value) -> Result<()>,
    ) -> Result<Sample> {
        if let Hook::Peer(words) = hook {
            let args: Vec<&str> = words[1..].iter().map(String::as_str).collect();
            return Ok(self.launch(&words[0], &args, &payload.to_string())?.sample);
        }
        let run = self.time(&self.bench.guard, &["hook"], &payload.to_string())?;
        let reply = match run.stdout.as_str() {
            "" => Value::Null,
            text => serde_json::from_str(text)?,
        };
        check(&reply).with_context(|| format!("guard replied {reply}"))?;
        Ok(run.sample)
    }

    /// Claude Code's payload before a tool call, with an id of its own.
    pub fn call(&self, tool: &str, input: Value) -> Value {
        json!({
            "session_id": "bench",
            "cwd": self.project,
            "hook_event_name": "PreToolUse",
            "tool_name": tool,
            "tool_input": input,
            "tool_use_id": format!("call_{}", fastrand::u64(..)),
        })
    }

    /// Times guard's hook after a call, which must have lost nothing unnamed.
    pub fn hook_after(&self, before: &Value) -> Result<Sample> {
        let mut payload = before.clone();
        payload["hook_event_name"] = "PostToolUse".into();
        payload["tool_response"] = json!({ "stdout": "done\n", "stderr": "" });
        self.hook(Hook::Guard, &payload, tells_the_agent_nothing)
    }

    /// Times both hooks around `work` together.
    pub fn around(&self, payload: &Value, work: impl FnOnce() -> Result<()>) -> Result<Sample> {
        let before = self.hook(Hook::Guard, payload, tells_the_agent_nothing)?;
        work()?;
        let after = self.hook_after(payload)?;
        Ok(Sample {
            milliseconds: before.milliseconds + after.milliseconds,
            peak_megabytes: before.peak_megabytes.max(after.peak_megabytes),
            ..after
        })
    }

    pub fn prompt(&self) -> Result<Sample> {
        let prompt = json!({
            "session_id": "bench",
            "cwd": self.project,
            "hook_event_name": "UserPromptSubmit",
            "prompt": "carry on",
        });
        self.hook(Hook::Guard, &prompt, tells_the_agent_nothing)
    }

    /// The disk that the vault takes, less what it shares with the repository.
    pub fn vault_megabytes(&self) -> Result<f64> {
        let usage = self
            .sh(&format!("du -sk .git {:?} | tail -n 1", self.vault()))?
            .stdout;
        let kibibytes: f64 = usage.split('\t').next().context("no size")?.parse()?;
        Ok(kibibytes * 1024.0 / 1e6)
    }

    pub fn shell_call(&self, command: &str) -> Value {
        self.call("Bash", json!({ "command": command }))
    }

    pub fn overridden(&self, command: &str) -> Value {
        self.shell_call(&format!("{command} # OVERRIDE: benchmark"))
    }

    /// The ids of the stored snapshots of one kind, newest first.
    pub fn snapshots(&self, kind: &str) -> Result<Vec<String>> {
        let rows: Vec<Value> = serde_json::from_str(&self.guard(&["list", "--json"])?.stdout)?;
        let of_kind = rows.iter().filter(|row| row["kind"] == kind);
        Ok(of_kind
            .filter_map(|row| Some(row["id"].as_str()?.to_owned()))
            .collect())
    }

    pub fn time(&self, program: impl AsRef<Path>, args: &[&str], stdin: &str) -> Result<Run> {
        let run = self.launch(&program, args, stdin)?;
        ensure!(
            run.sample.succeeded,
            "{} {args:?} failed: {}{}",
            program.as_ref().display(),
            run.stdout,
            fs::read_to_string(self.root.join("stderr"))?
        );
        Ok(run)
    }

    fn launch(&self, program: impl AsRef<Path>, args: &[&str], stdin: &str) -> Result<Run> {
        let job = Job {
            program: program.as_ref().to_owned(),
            args: args.iter().map(|&arg| arg.to_owned()).collect(),
            cwd: self.project.clone(),
            env: vec![
                ("PATH".into(), std::env::var("PATH")?),
                ("HOME".into(), self.root.join("home").display().to_string()),
                ("GIT_CONFIG_NOSYSTEM".into(), "1".into()),
                (
                    "GUARD_TEST_CLOCK_OFFSET".into(),
                    self.clock.get().to_string(),
                ),
            ],
            stdin: self.root.join("stdin"),
            stdout: self.root.join("stdout"),
            stderr: self.root.join("stderr"),
        };
        fs::write(&job.stdin, stdin)?;
        let sample = self.bench.launcher.measure(&job)?;
        let stdout = String::from_utf8_lossy(&fs::read(job.stdout)?).into_owned();
        Ok(Run { sample, stdout })
    }
}

pub fn has_no_opinion(reply: &Value) -> Result<()> {
    ensure!(reply.is_null(), "the call was not let through in silence");
    Ok(())
}

fn tells_the_agent_nothing(reply: &Value) -> Result<()> {
    ensure!(
        reply["hookSpecificOutput"].is_null(),
        "the call was not let through in silence"
    );
    Ok(())
}

pub fn denies(reply: &Value) -> Result<()> {
    let decision = &reply["hookSpecificOutput"]["permissionDecision"];
    ensure!(decision == "deny", "the call was not denied");
    Ok(())
}

/// The id of the snapshot that an override's note names.
pub fn saved_as(reply: &Value) -> Result<&str> {
    let note = reply["systemMessage"].as_str().unwrap_or_default();
    let (_, id) = note
        .rsplit_once("Undo: guard restore ")
        .context("nothing was saved")?;
    id.get(..6).context("the id is cut short")
}

pub fn tracked_folder(folder: usize) -> String {
    format!("crate{}/module{}", folder / 25, folder % 25)
}

pub fn tracked_file(number: usize) -> String {
    format!(
        "{}/file{number}.rs",
        tracked_folder(number / FILES_PER_FOLDER)
    )
}

/// About 1 KB that compresses as source code does.
fn source_text(seed: u64) -> String {
    let mut rng = fastrand::Rng::with_seed(seed);
    let line = |_| {
        format!(
            "pub fn item_{:x}() -> u32 {{ {} }}\n",
            rng.u32(..),
            rng.u16(..)
        )
    };
    (0..25).map(line).collect()
}

fn import_stream(files: usize) -> Result<String> {
    let mut stream = String::from(
        "commit refs/heads/main\ncommitter Bench <bench@example.com> 1700000000 +0000\ndata 5\nfirst\n",
    );
    for number in 0..files {
        let (path, text) = (tracked_file(number), source_text(number as u64));
        write!(
            stream,
            "M 100644 inline {path}\ndata {}\n{text}",
            text.len()
        )?;
    }
    Ok(stream)
}

pub fn build_empty_program(folder: &Path) -> Result<PathBuf> {
    let (source, program) = (folder.join("empty.rs"), folder.join("empty"));
    fs::write(&source, "fn main() {}\n")?;
    let mut rustc = Command::new("rustc");
    rustc.arg("-O").arg(source).arg("-o").arg(&program);
    let status = rustc.status().context("cannot run rustc")?;
    ensure!(status.success(), "rustc could not build the empty program");
    Ok(program)
}
