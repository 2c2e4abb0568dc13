//! The command that a host runs to start guard.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::model::places::resolve;
use crate::platform::paths::find_program;
use crate::platform::shell::IS_POSIX;

/// Lets a teammate who lacks guard work on.
const IF_INSTALLED: &str = "command -v guard >/dev/null || exit 0; ";
/// Makes a denial of any failure, such as a binary that is gone.
const OR_DENY: &str = " || exit 2";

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
        let mut links = find_program("guard").into_iter().chain(pnpm_link(&binary));
        let link = links.find(|link| resolve(link) == resolve(&binary));
        let program = link.unwrap_or(binary).into_os_string().into_string();
        let program = program.ok().context("guard's own path is not UTF-8")?;
        ensure!(
            IS_POSIX || !program.contains(['$', '`', '%']),
            "no quoting suits every Windows shell for {program}: move guard to a path without $, ` or %"
        );
        Ok(Self {
            program,
            optional: false,
            ..Self::shared(host)
        })
    }

    /// Whether the binary is in the cache of `npx`, `pnpm dlx` or `bunx`, which an upgrade leaves behind.
    pub fn is_in_a_cache(&self) -> bool {
        let mut names = self.program.split(['/', '\\']);
        names.any(|name| matches!(name, "_npx" | "dlx") || name.starts_with("bunx-"))
    }

    /// For a file that gets committed.
    pub fn shared(host: &str) -> Self {
        let args: &[&str] = match host {
            "claude" => &["hook"],
            // The two share a file.
            "vscode" => &["hook", "--host", "copilot"],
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
        let in_group = command
            .strip_prefix("{ ")
            .and_then(|it| it.strip_suffix("; }"));
        let command = in_group.unwrap_or(command);
        let command = command.strip_suffix(OR_DENY).unwrap_or(command);
        let bare = command.strip_prefix(IF_INSTALLED);
        let mut args = shlex::split(bare.unwrap_or(command))?;
        let program = (!args.is_empty()).then(|| args.remove(0))?;
        let is_guard =
            is_named_guard(&program) || Self::personal("").is_ok_and(|own| own.program == program);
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

    /// As a command for this machine's shells. On Windows a missing program is an error.
    pub fn command(&self) -> String {
        if IS_POSIX {
            self.for_sh()
        } else {
            self.for_any_shell()
        }
    }

    /// For a host that has no setting to fail closed, but denies on exit status 2.
    pub fn command_at(&self, event: &str) -> String {
        let denies = IS_POSIX && event == "PreToolUse";
        self.command() + if denies { OR_DENY } else { "" }
    }

    /// As [`Self::command_at`] before a tool, for a host that appends its payload as a here-document.
    /// Without the braces, `exit` would get that.
    pub fn group_or_deny(&self) -> String {
        if IS_POSIX {
            format!("{{ {}; }}", self.for_sh_or_deny())
        } else {
            self.command()
        }
    }

    pub fn for_sh_or_deny(&self) -> String {
        self.for_sh() + OR_DENY
    }

    pub fn for_sh(&self) -> String {
        let words = [&self.program].into_iter().chain(&self.args);
        // It fails only on a NUL, which no path holds.
        let command = shlex::try_join(words.map(String::as_str)).unwrap_or_default();
        let prefix = if self.optional { IF_INSTALLED } else { "" };
        format!("{prefix}{command}")
    }

    pub fn for_powershell(&self) -> String {
        let program = self.program.replace('\'', "''");
        let command = format!("& '{program}' {}", self.args.join(" "));
        if self.optional {
            format!("if (Get-Command guard -ErrorAction Ignore) {{ {command} }}")
        } else {
            command
        }
    }

    /// A Windows host may use cmd, PowerShell or Git Bash. All three take forward slashes, and
    /// quotes that start inside a word. To PowerShell, a word that starts with one is only a string.
    fn for_any_shell(&self) -> String {
        let is_plain = |letter: char| letter.is_alphanumeric() || ":._-~".contains(letter);
        let names = (self.program.split(['/', '\\'])).map(|name| {
            if name.chars().all(is_plain) {
                name.to_owned()
            } else {
                format!("\"{name}\"")
            }
        });
        format!(
            "{} {}",
            Vec::from_iter(names).join("/"),
            self.args.join(" ")
        )
    }
}

/// pnpm keeps a package in `.pnpm/NAME@VERSION/node_modules`, and links to it from `.pnpm/node_modules`.
fn pnpm_link(binary: &Path) -> Option<PathBuf> {
    let is_versioned = |folder: &&Path| folder.parent().is_some_and(|it| it.ends_with(".pnpm"));
    let versioned = binary.ancestors().find(is_versioned)?;
    Some(versioned.with_file_name(binary.strip_prefix(versioned).ok()?))
}

pub fn is_named_guard(program: &str) -> bool {
    let name = program.rsplit(['/', '\\']).next().unwrap_or(program);
    name == "guard" || name.eq_ignore_ascii_case("guard.exe")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_windows_path_is_one_word_in_each_shell_and_is_recognised_again() {
        let launch = Launch {
            program: r"C:\Users\Jo O'Neil (x)\.cargo\bin\guard.exe".to_owned(),
            ..Launch::shared("codex")
        };
        let command = launch.for_any_shell();
        assert_eq!(
            command,
            r#"C:/Users/"Jo O'Neil (x)"/.cargo/bin/guard.exe hook --host codex"#
        );
        let program = Launch::parse(&command).unwrap().program;
        assert_eq!(program, launch.program.replace('\\', "/"));
    }
}
