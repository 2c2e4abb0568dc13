//! The command that a host runs to start guard.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::places::resolve;

/// Lets a teammate who lacks guard work on.
const IF_INSTALLED: &str = "command -v guard >/dev/null || exit 0; ";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Launch {
    pub program: String,
    pub args: Vec<String>,
    /// A missing program is no error.
    pub optional: bool,
}

impl Launch {
    /// Names this very binary, so that it works whatever the host's `PATH` is.
    pub fn personal(host: &str) -> Result<Self> {
        let binary = std::env::current_exe().context("cannot find guard's own path")?;
        // A link on PATH outlives the versioned folder that a package manager points it at.
        let link = find_program("guard").filter(|link| resolve(link) == resolve(&binary));
        let program = link.unwrap_or(binary).into_os_string().into_string();
        Ok(Self {
            program: program.ok().context("guard's own path is not UTF-8")?,
            optional: false,
            ..Self::shared(host)
        })
    }

    /// For a file that gets committed.
    pub fn shared(host: &str) -> Self {
        let args: &[&str] = match host {
            "claude" => &["hook"],
            _ => &["hook", "--host", host],
        };
        Self {
            program: "guard".to_owned(),
            args: args.iter().map(|arg| (*arg).to_owned()).collect(),
            optional: true,
        }
    }

    /// Recognises a command that does nothing but run `guard hook`.
    pub fn parse(command: &str) -> Option<Self> {
        let bare = command.strip_prefix(IF_INSTALLED);
        let mut args = shlex::split(bare.unwrap_or(command))?;
        let program = (!args.is_empty()).then(|| args.remove(0))?;
        let is_guard = Path::new(&program).file_name()? == "guard"
            || Self::personal("").is_ok_and(|own| own.program == program);
        let is_hook = match args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["hook"] | ["hook", "--host", _] => true,
            ["hook", flag] => flag.starts_with("--host="),
            _ => false,
        };
        (is_guard && is_hook).then_some(Self {
            program,
            args,
            optional: bare.is_some(),
        })
    }

    /// With a leading `~` or `$HOME` spelled out, as a handwritten entry may have.
    pub fn with_home(&self, home: &Path) -> Self {
        let prefixes = ["~/", "$HOME/", "${HOME}/"];
        let below = prefixes.iter().find_map(|it| self.program.strip_prefix(it));
        let program = below.map(|below| home.join(below).to_string_lossy().into_owned());
        Self {
            program: program.unwrap_or(self.program.clone()),
            ..self.clone()
        }
    }

    /// As a shell command.
    pub fn command(&self) -> Result<String> {
        let words = [&self.program].into_iter().chain(&self.args);
        let command = shlex::try_join(words.map(String::as_str))?;
        let prefix = if self.optional { IF_INSTALLED } else { "" };
        Ok(format!("{prefix}{command}"))
    }
}

/// The executable that a shell would start for this name or absolute path.
pub fn find_program(name: &str) -> Option<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let is_executable = |file: &PathBuf| {
        let metadata = file.metadata();
        metadata.is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0)
    };
    (std::env::split_paths(&path).map(|folder| folder.join(name)))
        .filter(|file| file.is_absolute())
        .find(is_executable)
}
