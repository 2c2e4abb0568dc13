//! `guard install`, and what it shares with `guard uninstall`.

mod excludes;
pub mod uninstall;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};

use super::hook::host_parser;
use crate::host::setup::skill::{self, Installed};
use crate::host::setup::{self, Launch, Scope, Setup, status_line};
use crate::host::{self, Host, claude_mod};
use crate::model::places::Places;
use crate::model::text::printable;
use crate::platform::paths::find_program;

#[derive(Debug, clap::Args)]
struct Targets {
    /// The agents [default: those found on this machine]
    #[arg(value_name = "HOST", value_parser = host_parser())]
    hosts: Vec<&'static dyn Host>,
    /// Use this project's settings instead of your own
    #[arg(long)]
    project: bool,
}

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    targets: Targets,
    /// Write the project's entries for the whole team, to be committed
    #[arg(long, requires = "project")]
    shared: bool,
    /// Also make OpenCode ask you before each git command that does more than read
    #[arg(long)]
    ask_git: bool,
    /// Also show `guard status --line` in the agent's status line, after one that you already have
    #[arg(long, conflicts_with = "project")]
    status_line: bool,
}

impl Targets {
    fn scope(&self, places: &Places) -> Result<Scope> {
        if !self.project {
            return Ok(Scope::User);
        }
        ensure!(
            places.project != places.home,
            "the home folder is not a project: leave out --project"
        );
        Ok(Scope::Project)
    }

    fn or_those(&self, wanted: impl Fn(&dyn Host) -> bool) -> Vec<&'static dyn Host> {
        if !self.hosts.is_empty() {
            return self.hosts.clone();
        }
        host::ALL.into_iter().filter(|host| wanted(*host)).collect()
    }
}

pub fn install(args: &Args) -> Result<ExitCode> {
    let places = Places::here()?;
    let scope = args.targets.scope(&places)?;
    let hosts = (args.targets).or_those(|host| {
        host.setup().is_present(&places) && !host.setup().files(scope, &places).is_empty()
    });
    ensure!(
        !hosts.is_empty(),
        "found no agent on this machine. Name one: guard install {}",
        host::ALL.map(Host::name).join("|")
    );
    ensure!(
        !args.ask_git || hosts.iter().any(|host| is_opencode(*host)),
        "--ask-git is for OpenCode: guard install opencode --ask-git"
    );
    let code = for_each(&hosts, |host, lines| {
        lines.extend(hook_in(host, scope, args.shared, &places)?);
        if args.status_line {
            lines.push(status_line::add(host.setup(), &places)?);
        }
        if is_opencode(host) {
            lines.push(pair(args.ask_git, scope, &places)?);
        }
        Ok(())
    })?;
    if code == ExitCode::SUCCESS {
        let closing = "Restart any agent that is running, then check with: guard doctor";
        writeln!(std::io::stdout(), "{closing}")?;
    }
    Ok(code)
}

fn is_opencode(host: &dyn Host) -> bool {
    host.name() == "opencode"
}

fn is_claude(host: &dyn Host) -> bool {
    host.name() == host::CLAUDE.name()
}

/// `change` lists what it has done, even if it then fails. That does not stop the other hosts.
fn for_each(
    hosts: &[&dyn Host],
    change: impl Fn(&dyn Host, &mut Vec<String>) -> Result<()>,
) -> Result<ExitCode> {
    let mut code = ExitCode::SUCCESS;
    for host in hosts {
        let mut lines = Vec::new();
        let changed = change(*host, &mut lines);
        let names = std::iter::once(host.name()).chain(std::iter::repeat(""));
        for (name, line) in names.zip(lines) {
            writeln!(std::io::stdout(), "{name:8}  {}", printable(&line))?;
        }
        if let Err(error) = changed {
            let cause = printable(&format!("{error:#}"));
            eprintln!("guard: {}: {cause}. That file is unchanged.", host.name());
            code = ExitCode::FAILURE;
        }
    }
    Ok(code)
}

/// The file for guard's entries, and whether others get it through git.
fn file_for(setup: &Setup, scope: Scope, shares: bool, places: &Places) -> Result<(PathBuf, bool)> {
    let files = setup.files(scope, places);
    let first = files
        .first()
        .context("it reads no hooks from a project: leave out --project")?;
    // Only a host with two project files has a personal one, which comes first.
    let ([_, _], [personal, team], Scope::Project) = (setup.files.project, &files[..], scope)
    else {
        return Ok((first.clone(), scope == Scope::Project));
    };
    if shares || matches!(setup.registration(team, scope), Ok(Some(_))) {
        return Ok((team.clone(), true));
    }
    Ok((personal.clone(), !excludes::add(personal, places)?))
}

fn hook_in(host: &dyn Host, scope: Scope, shares: bool, places: &Places) -> Result<Vec<String>> {
    let setup = host.setup();
    let (file, is_shared) = file_for(setup, scope, shares, places)?;
    let launch = if is_shared {
        Launch::shared(host.name())
    } else {
        Launch::personal(host.name())?
    };
    let mut written = vec![file.clone()];
    let mut lines = vec![if setup.register(&file, Some(&launch))? {
        format!("installed in {}", file.display())
    } else {
        format!("already installed in {}", file.display())
    }];
    for personal in setup
        .files(scope, places)
        .iter()
        .take_while(|it| **it != file)
    {
        if setup.register(personal, None)? {
            lines.push(format!("removed from {}", personal.display()));
            excludes::tidy_up_after(personal, places)?;
        }
    }
    if is_claude(host) {
        let folder = claude_mod::folder(scope, places);
        if claude_mod::add(&launch, scope, places)? {
            lines.push(format!("added its mod in {}", folder.display()));
        }
        written.push(folder);
    }
    // The plugin brings its own.
    if let Some(file) = skill::file(setup, scope, places).filter(|_| host.plugin(places).is_none())
    {
        let installed = skill::add(&file)?;
        if !matches!(installed, Installed::No) {
            written.push(file.clone());
        }
        lines.extend(match installed {
            Installed::Now => Some(format!("added its skill in {}", file.display())),
            Installed::Already => None,
            Installed::No => Some(format!(
                "left out its skill, since {} is another",
                file.display()
            )),
        });
    }
    if is_shared {
        lines.push(excludes::share(&written, places)?);
    } else if scope == Scope::Project {
        for path in &written {
            excludes::add(path, places)?;
        }
    }
    if is_shared && find_program("guard").is_none() {
        lines.push("That file finds guard through PATH, and guard is not on yours: add it.".into());
    }
    if launch.is_in_a_cache() {
        let warning = "That file names a copy of guard in a cache: install guard for good, and run this again.";
        lines.push(warning.into());
    }
    lines.extend((setup.next_step)(scope).map(str::to_owned));
    Ok(lines)
}

fn pair(wanted: bool, scope: Scope, places: &Places) -> Result<String> {
    const EFFECT: &str = "OpenCode asks you before each git command that does more than read";
    if !wanted {
        return Ok(format!("Optional: with --ask-git, {EFFECT}."));
    }
    Ok(match setup::pair_git_permissions(scope, places)? {
        Some(file) => format!("added rows to {}: {EFFECT}", file.display()),
        None => "a `git *` row already makes OpenCode ask".to_owned(),
    })
}
