//! `guard check`: the hook's verdict on a command, and why.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use serde::Serialize;

use super::table::{BAD, DIM, GOOD, NOTABLE};
use crate::config::{self, Config};
use crate::decide::{self, Context, FiredRule, Outcome, Refusal, Trace, wording};
use crate::model::call::{Dialect, Tool};
use crate::model::places::Places;
use crate::model::text::{printable, shortened};
use crate::secrets::mask::Masker;
use crate::shell::Invocation;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A shell command, as one quoted argument. It is not run
    command: String,
    /// Print the verdict and its causes as JSON
    #[arg(long)]
    json: bool,
    /// The shell that would run it. The default is zsh if that is your shell, and otherwise bash
    #[arg(long)]
    shell: Option<Shell>,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum Shell {
    Bash,
    Zsh,
    Powershell,
    Cmd,
}

impl From<Shell> for Dialect {
    fn from(shell: Shell) -> Self {
        match shell {
            Shell::Bash => Self::Posix,
            Shell::Cmd => Self::Cmd,
            Shell::Zsh => Self::Zsh,
            Shell::Powershell => Self::PowerShell,
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Verdict {
    Allow,
    Ask,
    #[default]
    Deny,
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    verdict: Verdict,
    why: String,
    /// The kind of snapshot that the hook would take.
    snapshot: Option<&'static str>,
    at_stake: Option<String>,
    parsed: bool,
    invocations: Vec<Seen>,
    findings: Vec<Found>,
    warnings: Vec<String>,
    problems: Vec<String>,
}

#[derive(Debug, Serialize)]
struct Seen {
    /// The program and its arguments, with wrappers removed and words expanded.
    command: String,
    source: String,
    directory: Option<String>,
    remote: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    scripts: Vec<String>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct Found {
    rule: &'static str,
    origin: Option<String>,
    class: &'static str,
    subject: String,
    invocation: Option<usize>,
    reason: String,
    instead: Option<String>,
    exempted_by: Option<String>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let places = Places::here()?.with_hosts(crate::host::settings_files());
    let config = Config::load(&places, crate::rules::lookup);
    let context = Context {
        places: &places,
        config: &config,
        repos: &Default::default(),
        conversation: "",
        disabled_by: config::disabling_variable(),
    };
    let tool = Tool::shell_command(
        args.command,
        args.shell
            .map_or_else(Dialect::of_login_shell, Dialect::from),
    );
    let mut report = match decide::trace(&tool, context) {
        Ok(trace) => Report::new(&trace, &tool, context),
        Err(error) => Report {
            why: wording::prose(&format!("guard cannot judge it: {error:#}")),
            ..Report::default()
        },
    };
    report.problems.extend(config.problems.iter().cloned());

    let mut out = anstream::stdout().lock();
    let printed = if args.json {
        writeln!(out, "{}", serde_json::to_string_pretty(&report)?)
    } else {
        report.print(&mut out, &places)
    };
    // A closed pipe counts as success elsewhere, which here would read as "it would run".
    if report.verdict != Verdict::Allow {
        return Ok(ExitCode::FAILURE);
    }
    Ok(printed.map(|()| ExitCode::SUCCESS)?)
}

impl Report {
    fn new(trace: &Trace, tool: &Tool, context: Context) -> Self {
        let (verdict, why) = verdict(trace);
        let (warnings, problems) = decide::warnings(tool, &trace.script, context);
        Self {
            verdict,
            why,
            snapshot: trace.decision.save.as_ref().map(|save| save.kind.name()),
            at_stake: Some(wording::at_stake(&trace.hits, context)).filter(|text| !text.is_empty()),
            parsed: !trace.script.not_parsed,
            invocations: trace
                .script
                .invocations
                .iter()
                .map(|it| Seen::of(it, context.masker()))
                .collect(),
            findings: trace
                .hits
                .iter()
                .map(|it| Found::of(it, context.masker()))
                .collect(),
            warnings: warnings.into_iter().map(wording::warning).collect(),
            problems: [trace.problems.clone(), problems].concat(),
        }
    }

    fn print(&self, out: &mut impl Write, places: &Places) -> io::Result<()> {
        let mut field = |title: &str, value: &str| writeln!(out, "{DIM}{title:9}{DIM:#} {value}");
        for seen in &self.invocations {
            field("Runs:", &seen.line(places))?;
        }
        if !self.parsed && !self.invocations.is_empty() {
            field("Parse:", "failed in part, so its words were scanned")?;
        }
        for found in &self.findings {
            let label = found.origin.as_deref().unwrap_or(found.rule);
            let subject = shortened(&found.subject, 200);
            field(
                "Finding:",
                &format!("{label} ({}) on {subject}", found.class),
            )?;
            field("", &printable(&found.reason))?;
            match (&found.exempted_by, &found.instead) {
                (Some(entry), _) => field("", &format!("Exempted by {entry}"))?,
                (None, Some(instead)) => field("", &format!("Instead: {}", printable(instead)))?,
                (None, None) => {}
            }
        }
        let notes = [
            ("At stake:", self.at_stake.as_slice()),
            ("After:", &self.warnings),
            ("Config:", &self.problems),
        ];
        for (title, lines) in notes {
            lines.iter().try_for_each(|line| field(title, line))?;
        }
        let (style, verdict) = match self.verdict {
            Verdict::Allow => (GOOD, "would run"),
            Verdict::Ask => (NOTABLE, "would ask"),
            Verdict::Deny => (BAD, "would be denied"),
        };
        field(
            "Verdict:",
            &format!("{style}{verdict}{style:#}: {}", self.why),
        )
    }
}

pub(super) fn verdict(trace: &Trace) -> (Verdict, String) {
    let decision = &trace.decision;
    if let Some(cause) = decision
        .save
        .as_ref()
        .and_then(|save| save.unknown_target())
    {
        return (Verdict::Ask, wording::prose(cause));
    }
    let beyond_undo = trace.is_beyond_undo();
    let (verdict, why) = match decision.outcome {
        Outcome::Deny(Refusal::OverridesOff) => (Verdict::Deny, "the config turns overrides off"),
        Outcome::Deny(Refusal::ShortReason) => {
            (Verdict::Deny, "the override's reason is too short")
        }
        Outcome::Deny(_) if beyond_undo => (Verdict::Deny, "it is beyond undo"),
        Outcome::Deny(_) => (Verdict::Deny, "it is destructive and has no override"),
        Outcome::Ask if beyond_undo => (Verdict::Ask, "it is overridden, but beyond undo"),
        Outcome::Ask => (Verdict::Ask, "the config has you approve each override"),
        Outcome::Run => match (&decision.permit, &decision.save) {
            (Some(permit), _) => {
                let reason = wording::quoted(&permit.reason());
                return (Verdict::Allow, format!("it is overridden ({reason})"));
            }
            (None, Some(_)) => (Verdict::Allow, "what it changes is saved quietly first"),
            (None, None) => (Verdict::Allow, "no rule holds it up"),
        },
    };
    (verdict, why.to_owned())
}

impl Seen {
    fn of(invocation: &Invocation, masker: &Masker) -> Self {
        let quoted = |word: &str| {
            if word.is_empty() || word.contains(char::is_whitespace) {
                format!("'{word}'")
            } else {
                word.to_owned()
            }
        };
        let args = invocation.args.iter().map(|word| quoted(&word.text));
        let words: Vec<_> = [invocation.program.clone()]
            .into_iter()
            .chain(args)
            .collect();
        let source = masker.redact(&invocation.source);
        Self {
            command: if invocation.program.is_empty() {
                source.clone()
            } else {
                masker.redact(&words.join(" "))
            },
            source,
            directory: (invocation.dir.as_ref()).map(|dir| dir.to_string_lossy().into_owned()),
            remote: invocation.is_remote(),
            scripts: invocation.scripts.clone(),
        }
    }

    fn line(&self, places: &Places) -> String {
        let command = shortened(&self.command, 200);
        let place = match &self.directory {
            _ if self.remote => "on another machine".to_owned(),
            _ if let Some(script) = self.scripts.last() => format!("from {}", printable(script)),
            None => "in an unknown directory".to_owned(),
            Some(directory) if places.cwd == **directory => return command,
            Some(directory) => format!("in {}", printable(directory)),
        };
        format!("{command}  {DIM}({place}){DIM:#}")
    }
}

impl Found {
    fn of(hit: &FiredRule, masker: &Masker) -> Self {
        Self {
            rule: hit.id,
            origin: hit.origin.clone(),
            class: hit.class.name(),
            subject: masker.redact(&hit.subject),
            invocation: hit.invocation,
            reason: hit.reason.clone(),
            instead: hit.instead.as_deref().map(|it| masker.mask(it)),
            exempted_by: hit.exempted_by.clone(),
        }
    }
}
