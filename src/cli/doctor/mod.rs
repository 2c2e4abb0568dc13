//! `guard doctor`: proves that each hook denies and that a snapshot restores.

mod disk;
mod main_job;
mod names;
mod project;
mod trial;

use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;

use self::trial::{Site, Trial};
use super::table::{BAD, DIM, GOOD};
use crate::config::{self, Config};
use crate::host::setup::{Problem, Registration, Workbench};
use crate::host::{self, Host};
use crate::model::places::Places;
use crate::model::text::{and_list, bytes, count, printable};
use crate::platform::disk::can_write;
use crate::platform::paths::find_program;
use crate::secrets::mask::Masker;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Also deny, override, restore and undo with your git, in a temporary folder on this disk. For a bug report
    #[arg(long)]
    full: bool,
}

/// The sections of `--full`.
const TRIALS: [(&str, &[Trial]); 8] = [
    ("deny", main_job::DENYING),
    ("restore", main_job::RESTORING),
    ("undo", main_job::UNDOING),
    ("case", names::CASE),
    ("unicode", names::UNICODE),
    ("links", disk::LINKS),
    ("locks", disk::LOCKS),
    ("clones", disk::CLONES),
];

enum Check {
    Passed(String),
    Note(String),
    Failed(Problem),
}

fn failed(what: impl Into<String>, remedy: impl Into<String>) -> Check {
    Check::Failed(Problem::new(what, remedy))
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let places = Places::here()?;
    let bench = Workbench::new(&places.home)?;
    let config = Config::load(&places, crate::rules::lookup);
    let mut sections: Vec<_> = (host::ALL.into_iter())
        .map(|host| (host.name(), check_host(host, &places, &bench)))
        .collect();
    let mut checks = sections.iter().flat_map(|(_, checks)| checks);
    if checks.all(|check| matches!(check, Check::Note(_))) {
        let nowhere = failed("guard is not hooked into any agent", "run: guard install");
        sections.push(("hooks", vec![nowhere]));
    }
    sections.extend([
        ("env", check_environment()),
        ("config", check_config(&config)),
        ("snapshot", vec![check_round_trip(&bench)]),
        ("vault", vec![check_vault(&config, &places)]),
    ]);
    drop(bench);
    let mut report = Report {
        masker: config.policy.secrets.masker(&places),
        hidden_home: Some(places.home.as_path())
            .filter(|home| args.full && home.parent().is_some()),
        problems: 0,
    };
    for (section, checks) in &sections {
        checks
            .iter()
            .try_for_each(|check| report.add(section, check))?;
    }
    if args.full {
        add_trials(&mut report, &places)?;
    }
    report.finish()
}

fn add_trials(report: &mut Report, places: &Places) -> Result<()> {
    let version = env!("CARGO_PKG_VERSION");
    report.add(
        "system",
        &Check::Note(format!(
            "guard {version} on {}",
            crate::platform::description()
        )),
    )?;
    let site = match Site::survey(places) {
        Ok(site) => site,
        Err(error) => {
            let problem = failed(
                format!("{error:#}"),
                "put git on PATH, and run this in a folder that you own",
            );
            return report.add("system", &problem);
        }
    };
    for fact in site.facts() {
        report.add("system", &Check::Note(fact))?;
    }
    for (section, trials) in TRIALS {
        trials
            .iter()
            .try_for_each(|trial| report.add(section, &site.run(trial)))?;
    }
    Ok(())
}

/// Prints each check as it ends. People paste this into bug reports, so it shows no secret.
struct Report<'a> {
    masker: &'a Masker,
    /// Shown as `~`, since it holds the person's name.
    hidden_home: Option<&'a Path>,
    problems: usize,
}

impl Report<'_> {
    fn add(&mut self, section: &str, check: &Check) -> Result<()> {
        let (style, status, text) = match check {
            Check::Passed(text) => (GOOD, "ok", text),
            Check::Note(text) => (DIM, "note", text),
            Check::Failed(problem) => (BAD, "PROBLEM", &problem.what),
        };
        let (mut out, text) = (anstream::stdout(), self.shown(text));
        writeln!(out, "{style}{status:7}{style:#}  {section:8}  {text}")?;
        if let Check::Failed(problem) = check {
            writeln!(out, "{:19}To fix it, {}", "", self.shown(&problem.remedy))?;
            self.problems += 1;
        }
        Ok(())
    }

    fn shown(&self, text: &str) -> String {
        let mut text = self.masker.mask(text);
        if let Some(home) = self.hidden_home {
            text = text.replace(&*home.to_string_lossy(), "~");
        }
        printable(&text)
    }

    fn finish(self) -> Result<ExitCode> {
        if self.problems == 0 {
            writeln!(anstream::stdout(), "\nNo problems.")?;
            return Ok(ExitCode::SUCCESS);
        }
        writeln!(anstream::stdout(), "\n{}.", count(self.problems, "problem"))?;
        Ok(ExitCode::FAILURE)
    }
}

fn check_host(host: &dyn Host, places: &Places, bench: &Workbench) -> Vec<Check> {
    let setup = host.setup();
    let mut checks = Vec::new();
    let mut reported = Vec::new();
    for registration in setup
        .registrations(places)
        .chain(host.plugin(places).map(Ok))
    {
        let checked = registration.and_then(|registration| {
            let mut problems = (setup.obstacles)(&registration, places)?;
            problems.extend(check_hook(host, &registration, places, bench).err());
            Ok((registration, problems))
        });
        let problems = match checked {
            Ok((registration, problems)) if problems.is_empty() => {
                let file = registration.file.display();
                let proof = format!("the hook in {file} denies `git reset --hard`");
                checks.push(Check::Passed(proof));
                checks.extend(missing_events(host, &registration));
                continue;
            }
            Ok((_, problems)) => problems,
            Err(error) => vec![Problem::new(format!("{error:#}"), "mend that file")],
        };
        for problem in problems {
            if !reported.contains(&problem) {
                reported.push(problem);
            }
        }
    }
    checks.extend(reported.into_iter().map(Check::Failed));
    if checks.is_empty() && setup.is_present(places) {
        let name = host.name();
        checks.push(Check::Note(format!(
            "not guarded. Run: guard install {name}"
        )));
    }
    checks
}

fn missing_events(host: &dyn Host, registration: &Registration) -> Option<Check> {
    let events = Vec::from_iter(registration.missing_events.iter().map(|it| it.to_string()));
    let command = registration.scope.install_command(host.name());
    let note = format!("`{command}` would add events: {}", and_list(&events));
    (!events.is_empty()).then_some(Check::Note(note))
}

fn check_hook(
    host: &dyn Host,
    registration: &Registration,
    places: &Places,
    bench: &Workbench,
) -> Result<(), Problem> {
    let file = registration.file.display();
    let remedy = (registration.remedy.map(str::to_owned))
        .unwrap_or_else(|| format!("run: {}", registration.scope.install_command(host.name())));
    let launch = registration.launch.with_home(&places.home);
    let program = &launch.program;
    if find_program(program).is_none() {
        return Err(if program.contains(['/', '\\']) {
            Problem::new(
                format!("{file} runs {program}, which has moved or is gone"),
                remedy,
            )
        } else {
            Problem::new(
                format!("{file} runs {program}, which is not on PATH"),
                "add guard's folder to PATH",
            )
        });
    }
    if let Err(error) = bench.prove_denial(host.setup(), &launch) {
        let what = format!("the hook in {file} does not work: {error:#}");
        return Err(Problem::new(what, remedy));
    }
    match &registration.gap {
        Some(gap) => Err(Problem::new(format!("{file} {gap}"), remedy)),
        None => Ok(()),
    }
}

fn check_environment() -> Vec<Check> {
    let disabled = |name| {
        let what = format!("{name} is set, so destructive commands run");
        failed(what, format!("run `unset {name}` and restart the agent"))
    };
    Vec::from_iter(config::disabling_variable().map(disabled))
}

fn check_config(config: &Config) -> Vec<Check> {
    if config.problems.is_empty() {
        return vec![Check::Passed("no errors".to_owned())];
    }
    let broken = |problem: &String| failed(problem, "mend that file");
    config.problems.iter().map(broken).collect()
}

fn check_round_trip(bench: &Workbench) -> Check {
    match bench.prove_round_trip() {
        Ok(()) => Check::Passed("a deleted file came back in a temporary repository".to_owned()),
        Err(error) => failed(
            format!("the round trip failed: {error:#}"),
            "check that the temporary folder has room, or install guard again",
        ),
    }
}

fn check_vault(config: &Config, places: &Places) -> Check {
    let vault = places.vault.display();
    let limit = config.snapshots.max_vault_bytes;
    let nearest = places.vault.ancestors().find(|folder| folder.exists());
    if !nearest.is_some_and(|folder| folder.is_dir() && can_write(folder)) {
        return failed(
            format!("guard cannot write to {vault}"),
            "make it a folder that you own",
        );
    }
    match crate::snapshot::vault_size(places) {
        Ok(size) if size <= limit => Check::Passed(format!(
            "{vault} holds {} of at most {}",
            bytes(size),
            bytes(limit)
        )),
        Ok(size) => failed(
            format!(
                "{vault} holds {}, over its limit of {}",
                bytes(size),
                bytes(limit)
            ),
            "run `guard prune`, or raise snapshots.maxVaultBytes",
        ),
        Err(error) => failed(
            format!("cannot read {vault}: {error:#}"),
            "check its permissions",
        ),
    }
}
