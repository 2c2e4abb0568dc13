//! `guard uninstall`: takes guard out of the agents, and says what stays or removes that too.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};

use super::excludes::tidy_up_after;
use super::{Targets, for_each, is_claude, is_opencode};
use crate::cli::question::ask;
use crate::host::setup::{self, SCOPES, Scope, skill, status_line};
use crate::host::{self, Host, claude_mod};
use crate::model::places::Places;
use crate::model::text::{bytes, count, printable};
use crate::snapshot::Stored;

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    targets: Targets,
    /// Also delete the vault and guard's refs: every project's snapshots, and the log
    #[arg(long)]
    purge: bool,
    /// Purge without asking
    #[arg(long, requires = "purge")]
    yes: bool,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let places = Places::here()?;
    let scope = args.targets.scope(&places)?;
    let stored = Stored::find(&places);
    if args.purge && !args.yes && !stored.is_empty() && !is_purge_wanted(&stored)? {
        writeln!(io::stdout(), "Nothing was changed.")?;
        return Ok(ExitCode::FAILURE);
    }
    let mut hosts = args.targets.or_those(|host| {
        let files = SCOPES.map(|scope| host.setup().files(scope, &places));
        (files.iter().flatten()).any(|file| file.exists())
            || host.plugin(&places).is_some()
            || is_claude(host) && claude_mod::folder(scope, &places).exists()
    });
    // Copilot CLI and VS Code share their files.
    hosts.dedup_by_key(|host| host.setup().files(scope, &places));
    let code = for_each(&hosts, |host, lines| hook_out(host, scope, &places, lines))?;
    if hosts.is_empty() {
        writeln!(io::stdout(), "guard is not hooked into any agent.")?;
    }
    if args.purge {
        purge(&stored, &places)?;
    } else if !stored.is_empty() {
        print_list("Your snapshots are kept:", &described(&stored))?;
        writeln!(io::stdout(), "To delete them: guard uninstall --purge")?;
    }
    print_list("Out of reach:", &stored.out_of_reach)?;
    print_list(
        "Still hooked in. Before you remove guard, run `guard uninstall --project` in each of these projects:",
        &hooked_projects(&stored, &places),
    )?;
    if places.user_config.exists() {
        print_list(
            "Your config is kept:",
            &[places.user_config.display().to_string()],
        )?;
    }
    Ok(code)
}

fn is_purge_wanted(stored: &Stored) -> Result<bool> {
    print_list(
        "This deletes every project's snapshots for good, pinned ones too:",
        &described(stored),
    )?;
    ensure!(
        io::stdin().is_terminal(),
        "nothing was changed: there is no terminal to ask at, so add --yes"
    );
    let answer = ask("They may be the only copy of lost work. Delete them? [y/N]")?;
    Ok(matches!(answer.as_deref(), Some("y" | "yes")))
}

fn purge(stored: &Stored, places: &Places) -> Result<()> {
    let deleted = described(stored);
    let left = stored.purge(places)?;
    print_list("Deleted:", &deleted)?;
    Ok(print_list("Left:", &left)?)
}

fn described(stored: &Stored) -> Vec<String> {
    let vault = stored.vault.iter().map(|(folder, size)| {
        format!(
            "{}  ({}: the log, and unencrypted copies of your files, secrets and databases)",
            folder.display(),
            bytes(*size)
        )
    });
    let refs = stored.refs.iter().map(|(repo, ids)| {
        let number = count(ids.len(), "ref");
        format!(
            "{}  ({number} under refs/guard/)",
            repo.common_dir.display()
        )
    });
    vault.chain(refs).collect()
}

/// The other projects that guard has worked in, and whose own settings start it.
fn hooked_projects(stored: &Stored, here: &Places) -> Vec<String> {
    let is_hooked = |places: &Places| {
        host::ALL.iter().any(|host| {
            let files = host.setup().files(Scope::Project, places);
            files
                .iter()
                .any(|file| matches!(host.setup().registration(file, Scope::Project), Ok(Some(_))))
        })
    };
    let others = stored.projects.iter().filter(|it| **it != here.project);
    let hooked = others
        .filter_map(|it| Places::of(it).ok())
        .filter(is_hooked);
    hooked.map(|it| it.project.display().to_string()).collect()
}

fn print_list(heading: &str, lines: &[String]) -> io::Result<()> {
    if lines.is_empty() {
        return Ok(());
    }
    writeln!(io::stdout(), "{heading}")?;
    lines
        .iter()
        .try_for_each(|line| writeln!(io::stdout(), "  {}", printable(line)))
}

fn hook_out(host: &dyn Host, scope: Scope, places: &Places, lines: &mut Vec<String>) -> Result<()> {
    let setup = host.setup();
    let removed = |file: PathBuf| format!("removed from {}", file.display());
    for file in setup.files(scope, places) {
        if setup.register(&file, None)? {
            lines.push(removed(file.clone()));
            if scope == Scope::Project {
                tidy_up_after(&file, places)?;
            }
        }
    }
    if is_claude(host) && claude_mod::remove(scope, places)? {
        let folder = claude_mod::folder(scope, places);
        lines.push(format!("removed its mod {}", folder.display()));
        if scope == Scope::Project {
            tidy_up_after(&folder, places)?;
        }
    }
    if let Some(file) = skill::file(setup, scope, places)
        && skill::remove(&file)?
    {
        lines.push(format!("removed its skill {}", file.display()));
        if scope == Scope::Project {
            tidy_up_after(&file, places)?;
        }
    }
    if scope == Scope::User {
        let file = status_line::remove(setup, places)?;
        lines.extend(file.map(|it| format!("removed from the status line in {}", it.display())));
    }
    if is_opencode(host) {
        let unpaired = setup::unpair_git_permissions(scope, places);
        let unpaired = unpaired.context("cannot look for the --ask-git rows")?;
        lines.extend(unpaired.map(removed));
    }
    let (other_scope, flag) = match scope {
        Scope::User => (Scope::Project, " --project"),
        Scope::Project => (Scope::User, ""),
    };
    for file in setup.files(other_scope, places) {
        if let Ok(Some(_)) = setup.registration(&file, other_scope) {
            let (file, name) = (file.display(), host.name());
            lines.push(format!(
                "still in {file}. Remove it with: guard uninstall {name}{flag}"
            ));
        }
    }
    if host.plugin(places).is_some() {
        lines.push("still a plugin. Remove it with: claude plugin uninstall guard".to_owned());
    }
    if lines.is_empty() {
        lines.push("was not installed".to_owned());
    }
    Ok(())
}
