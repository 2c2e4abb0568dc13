//! A throw-away home folder and project. Everything runs in it with a cleared environment.

use std::ffi::OsStr;
use std::fs::{self, File, Metadata};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::LazyLock;

use serde_json::{Value, json};

pub const GUARD: &str = env!("CARGO_BIN_EXE_guard");

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("fixtures")
        .join(name)
}

/// A repository and its neighbours, built once, since a copy costs far less than the script.
/// It is held in memory, so nothing is left on disk or grows stale.
pub struct Template {
    /// Each folder comes before what it holds. Paths are relative to the project's parent.
    entries: Vec<(PathBuf, Metadata, Vec<u8>)>,
}

impl Template {
    /// The script must make no symlink and store no absolute path.
    pub fn built_by(script: &str) -> Self {
        let sandbox = Sandbox::empty();
        sandbox.sh(script);
        let top = sandbox.project.parent().unwrap();
        let mut entries = Vec::new();
        let mut folders = vec![top.to_owned()];
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
                let (path, metadata) = (entry.path(), entry.metadata().unwrap());
                assert!(!metadata.is_symlink(), "{path:?} is a symlink");
                let mut bytes = Vec::new();
                if metadata.is_dir() {
                    folders.push(path.clone());
                } else {
                    bytes = fs::read(&path).unwrap();
                }
                entries.push((path.strip_prefix(top).unwrap().to_owned(), metadata, bytes));
            }
        }
        Self { entries }
    }

    pub fn copy(&self) -> Sandbox {
        let sandbox = Sandbox::empty();
        for (path, metadata, bytes) in &self.entries {
            let path = sandbox.project.parent().unwrap().join(path);
            if metadata.is_dir() {
                fs::create_dir_all(&path).unwrap();
            } else {
                let mut file = File::create(&path).unwrap();
                file.write_all(bytes).unwrap();
                // The index vouches only for files that are older than itself.
                file.set_modified(metadata.modified().unwrap()).unwrap();
            }
            fs::set_permissions(path, metadata.permissions()).unwrap();
        }
        // The copies have other inodes than the index recorded.
        let refresh = ["update-index", "-q", "--refresh"];
        run(sandbox.command("git").args(refresh), "").ok();
        sandbox
    }
}

pub struct Sandbox {
    _folder: assert_fs::TempDir,
    pub root: PathBuf,
    pub home: PathBuf,
    pub project: PathBuf,
    /// Added to the environment of everything that runs.
    pub env: Vec<(String, String)>,
    /// The words before every command, such as `nsenter` and its options.
    pub launcher: Vec<String>,
}

impl Sandbox {
    /// The project is an empty folder.
    pub fn empty() -> Self {
        let folder = assert_fs::TempDir::new().unwrap();
        let root = folder.canonicalize().unwrap();
        let home = root.join("home");
        let project = home.join("code/shop");
        fs::create_dir_all(&project).unwrap();
        fs::create_dir(root.join("tmp")).unwrap();
        let gitconfig = "[user]\nname = Test\nemail = test@example.com\n[gc]\nauto = 0\n";
        fs::write(home.join(".gitconfig"), gitconfig).unwrap();
        Self {
            _folder: folder,
            root,
            home,
            project,
            env: Vec::new(),
            launcher: Vec::new(),
        }
    }

    /// The project is the dirty repository that `fixtures/cases/project.sh` describes.
    pub fn shop() -> Self {
        static SHOP: LazyLock<Template> = LazyLock::new(|| {
            Template::built_by(&fs::read_to_string(fixture("cases/project.sh")).unwrap())
        });
        SHOP.copy()
    }

    pub fn vault(&self) -> PathBuf {
        if cfg!(target_os = "macos") {
            self.home.join("Library/Application Support/guard")
        } else {
            self.home.join(".local/share/guard")
        }
    }

    pub fn user_config(&self) -> PathBuf {
        self.home.join(".config/guard/config.json")
    }

    /// `path` is relative to the project, or absolute.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.project.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.project.join(path)).unwrap()
    }

    /// Starts in the project, or in the home folder when the project is gone.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let launcher = self.launcher.iter().map(OsStr::new);
        let mut words = launcher.chain([program.as_ref()]);
        let mut command = Command::new(words.next().unwrap());
        // Without an address, a container client would reach this machine's own engine.
        let no_engine = format!("unix://{}/no-engine.sock", self.root.display());
        command
            .args(words)
            .current_dir(if self.project.is_dir() {
                &self.project
            } else {
                &self.home
            })
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("HOME", &self.home)
            .env("TMPDIR", self.root.join("tmp"))
            .env("LANG", "C.UTF-8")
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_CEILING_DIRECTORIES", &self.root)
            .env("DOCKER_HOST", &no_engine)
            .env("CONTAINER_HOST", &no_engine)
            .envs(self.env.iter().cloned());
        command
    }

    /// Really runs a script, which must succeed, and returns what it printed.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        run(self.command("bash").args(["-ec", script]), "").ok()
    }

    pub fn guard(&self, args: &[&str]) -> Ran {
        run(self.command(GUARD).args(args), "")
    }

    /// Hands a payload to `guard hook`.
    pub fn hook(&self, payload: &Value) -> Ran {
        run(self.command(GUARD).arg("hook"), payload.to_string())
    }

    /// Claude Code's payload before a tool call.
    pub fn payload(&self, tool: &str, input: Value) -> Value {
        json!({
            "session_id": "s1",
            "cwd": self.project,
            "hook_event_name": "PreToolUse",
            "tool_name": tool,
            "tool_input": input,
            "tool_use_id": format!("call_{}", fastrand::u64(..)),
        })
    }

    /// Asks the hook about a shell command. The command is not run.
    pub fn ask(&self, command: &str) -> Ran {
        self.hook(&self.payload("Bash", json!({ "command": command })))
    }
}

pub fn run(command: &mut Command, stdin: impl AsRef<[u8]>) -> Ran {
    let piped = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = piped.spawn().unwrap();
    // A program may answer without reading all of its input.
    let _ = child.stdin.take().unwrap().write_all(stdin.as_ref());
    child.wait_with_output().unwrap().into()
}

#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    /// The line that each project gets once, at whichever call comes first. It is taken out of `stdout`.
    pub told_of_ignored_files: Option<String>,
}

fn without_line_on_ignored_files(stdout: &str) -> Option<(String, String)> {
    let start = stdout.find("guard now keeps copies")?;
    let end = start + stdout[start..].find("config.")? + "config.".len();
    let (before, after) = (&stdout[..start], &stdout[end..]);
    let rest = match before.strip_suffix("\\n") {
        Some(before) => format!("{before}{after}"),
        None => format!("{before}{}", after.strip_prefix("\\n").unwrap_or(after)),
    };
    let mut reply: Value = serde_json::from_str(&rest).ok()?;
    let fields = reply.as_object_mut()?;
    fields.retain(|_, text| text != "");
    let rest = (!fields.is_empty()).then(|| format!("{reply}\n"));
    Some((rest.unwrap_or_default(), stdout[start..end].to_owned()))
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
        let (rest, told_of_ignored_files) = without_line_on_ignored_files(&stdout).unzip();
        Self {
            code: output.status.code(),
            stdout: rest.unwrap_or(stdout),
            told_of_ignored_files,
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }
}

impl Ran {
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, Some(0), "{}{}", self.stdout, self.stderr);
        self.stdout
    }

    /// The hook's reply, or null when it printed none.
    #[track_caller]
    pub fn reply(&self) -> Value {
        assert_eq!(self.code, Some(0), "{self:?}");
        if self.stdout.is_empty() {
            Value::Null
        } else {
            serde_json::from_str(&self.stdout).unwrap()
        }
    }

    /// "deny", "ask", or "allow" for no opinion, as Claude Code reads the reply.
    #[track_caller]
    pub fn verdict(&self) -> String {
        let reply = self.reply();
        let decision = reply["hookSpecificOutput"]["permissionDecision"].as_str();
        assert_ne!(decision, Some("allow"), "guard must never approve a call");
        let blocked = reply["decision"] == "block";
        decision
            .unwrap_or(if blocked { "deny" } else { "allow" })
            .to_owned()
    }

    /// All that the model is told.
    #[track_caller]
    pub fn to_agent(&self) -> String {
        let reply = self.reply();
        let nested = &reply["hookSpecificOutput"];
        let texts = [
            &nested["permissionDecisionReason"],
            &nested["additionalContext"],
            &reply["reason"],
        ];
        texts
            .iter()
            .filter_map(|text| text.as_str())
            .collect::<Vec<_>>()
            .join("\n")
    }
}
