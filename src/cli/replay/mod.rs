//! `guard replay`: what guard would have held up in past conversations.

mod secrets;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use serde::Serialize;

use super::check::{Verdict, verdict};
use super::table::{self, BOLD, DIM, PLAIN};
use crate::config::Config;
use crate::decide::{self, Context};
use crate::host::{self, history};
use crate::model::call::{Call, Tool};
use crate::model::places::Places;
use crate::model::text::{count, printable, shortened};

/// In place of a rule.
const UNCHECKED: &str = "(could not be checked)";

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Transcripts, or folders of them [default: all of Claude Code's and Codex's]
    #[arg(value_name = "TRANSCRIPT")]
    transcripts: Vec<PathBuf>,
    /// List each call that would have been held up
    #[arg(long)]
    all: bool,
    /// Name the secrets that the transcripts hold, and never their values
    #[arg(long, conflicts_with = "all")]
    secrets: bool,
    /// Print the counts and those calls as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    transcripts: usize,
    calls: usize,
    denied: usize,
    asked: usize,
    /// Lines and calls that could not be read.
    skipped: usize,
    /// Calls whose folder no longer exists.
    in_missing_folders: usize,
    rules: Vec<RuleCount>,
    held_up: Vec<HeldUp>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct RuleCount {
    rule: String,
    calls: usize,
    per_thousand: f64,
    example: String,
}

#[derive(Debug, Serialize)]
struct HeldUp {
    verdict: Verdict,
    /// Each with the part of the call that it fired on.
    rules: BTreeMap<String, String>,
    command: String,
    directory: String,
}

pub fn run(args: Args) -> Result<ExitCode> {
    if args.secrets {
        return secrets::run(&transcripts(&args.transcripts)?, &args);
    }
    let mut report = Report::default();
    let mut earlier_ids = HashSet::new();
    for file in transcripts(&args.transcripts)? {
        let Some(mut transcript) = args.read(&file, history::read(&file))? else {
            continue;
        };
        let calls = &mut transcript.calls;
        calls.retain(|call| call.call_id.is_none() || !earlier_ids.contains(&call.call_id));
        earlier_ids.extend(calls.iter().map(|call| call.call_id.clone()));
        report.transcripts += 1;
        report.skipped += transcript.unreadable;
        for in_one_folder in calls.chunk_by(|a, b| a.cwd == b.cwd) {
            report.judge(in_one_folder)?;
        }
    }
    report.count_rules();
    let mut out = anstream::stdout().lock();
    if args.json {
        writeln!(out, "{}", serde_json::to_string_pretty(&report)?)?
    } else {
        report.print(&mut out, args.all)?
    }
    Ok(ExitCode::SUCCESS)
}

impl Args {
    /// None for a file that was not named and is no transcript. A folder can hold other JSON Lines files.
    fn read<T>(&self, file: &PathBuf, read: Result<T>) -> Result<Option<T>> {
        match read {
            Err(error) if !self.transcripts.contains(file) => {
                eprintln!("guard: skipped: {}", printable(&format!("{error:#}")));
                Ok(None)
            }
            read => read.map(Some),
        }
    }
}

fn transcripts(named: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut paths = named.to_vec();
    if paths.is_empty() {
        paths = history::folders(&Places::here()?).to_vec();
    }
    let mut files = BTreeSet::new();
    for path in &paths {
        if path.is_dir() {
            files.extend(history::files_below(path)?);
        } else if !named.is_empty() {
            files.insert(path.clone());
        }
    }
    let searched = Vec::from_iter(paths.iter().map(|path| path.display().to_string()));
    ensure!(
        !files.is_empty(),
        "found no transcript in {}",
        searched.join(" or ")
    );
    Ok(files.into_iter().collect())
}

impl Report {
    fn judge(&mut self, calls: &[Call]) -> Result<()> {
        let places = Places::of(&calls[0].cwd)?.with_hosts(host::settings_files());
        let mut config = Config::load(&places, crate::rules::lookup);
        // What a past undo took back cannot be told from today's log.
        config.disabled.push(crate::rules::TAKE_BACK.to_owned());
        let context = Context {
            places: &places,
            config: &config,
            repos: &Default::default(),
            conversation: "",
            disabled_by: None,
        };
        self.calls += calls.len();
        if !places.cwd.is_dir() {
            self.in_missing_folders += calls.len();
        }
        let tools = calls.iter().filter_map(Call::tool);
        for held_up in tools.filter_map(|tool| HeldUp::of(tool, context)) {
            match held_up.verdict {
                Verdict::Ask => self.asked += 1,
                _ => self.denied += 1,
            }
            self.held_up.push(held_up);
        }
        Ok(())
    }

    fn per_thousand(&self, calls: usize) -> f64 {
        (calls as f64 * 10_000.0 / self.calls.max(1) as f64).round() / 10.0
    }

    fn count_rules(&mut self) {
        let mut subjects: BTreeMap<&String, Vec<&String>> = BTreeMap::new();
        for (rule, subject) in self.held_up.iter().flat_map(|it| &it.rules) {
            subjects.entry(rule).or_default().push(subject);
        }
        let counts = subjects.into_iter().map(|(rule, subjects)| RuleCount {
            rule: rule.clone(),
            calls: subjects.len(),
            per_thousand: self.per_thousand(subjects.len()),
            example: subjects[0].clone(),
        });
        self.rules = counts.collect();
        self.rules.sort_by_key(|it| Reverse(it.calls));
    }

    fn print(&self, out: &mut impl Write, all: bool) -> io::Result<()> {
        writeln!(
            out,
            "Of {} in {}, guard would have denied {} ({:.1} per 1,000) and asked you about {}.",
            count(self.calls, "call"),
            count(self.transcripts, "transcript"),
            self.denied,
            self.per_thousand(self.denied),
            self.asked,
        )?;
        if !self.rules.is_empty() {
            let columns = [
                ("RULE", BOLD),
                ("CALLS", PLAIN),
                ("PER 1,000", PLAIN),
                ("EXAMPLE", PLAIN),
            ];
            let rows = self.rules.iter().map(|it| {
                let rate = format!("{:.1}", it.per_thousand);
                [
                    printable(&it.rule),
                    it.calls.to_string(),
                    rate,
                    shortened(&it.example, 70),
                ]
            });
            writeln!(out)?;
            table::write(out, columns, &Vec::from_iter(rows))?;
        }
        if all && !self.held_up.is_empty() {
            let rows = self.held_up.iter().map(|it| {
                let rules = Vec::from_iter(it.rules.keys().map(String::as_str)).join(", ");
                [
                    printable(&rules),
                    printable(&it.directory),
                    shortened(&it.command, 200),
                ]
            });
            writeln!(out)?;
            let columns = [("RULE", BOLD), ("FOLDER", PLAIN), ("CALL", PLAIN)];
            table::write(out, columns, &Vec::from_iter(rows))?;
        }
        write!(
            out,
            "\n{DIM}Nothing was run. Each call was judged against your files as they are now."
        )?;
        if self.in_missing_folders > 0 {
            let calls = count(self.in_missing_folders, "call");
            write!(out, "\n{calls} ran in a folder that is gone.")?;
        }
        if self.skipped > 0 {
            write!(out, "\n{} could not be read.", count(self.skipped, "line"))?;
        }
        writeln!(out, "{DIM:#}")
    }
}

impl HeldUp {
    fn of(tool: &Tool, context: Context) -> Option<Self> {
        let redact = |text: &str| context.masker().redact(text);
        let whole = tool
            .shell()
            .map_or(tool.name.as_str(), |(command, _)| command);
        let (verdict, rules) = match decide::trace(tool, context) {
            Ok(trace) => {
                let causes = trace.causes().into_iter().rev();
                let rules = causes.map(|it| (it.label().to_owned(), redact(&it.subject)));
                (verdict(&trace).0, rules.collect())
            }
            Err(_) => (
                Verdict::Deny,
                BTreeMap::from([(UNCHECKED.to_owned(), redact(whole))]),
            ),
        };
        if verdict == Verdict::Allow {
            return None;
        }
        let target = rules
            .values()
            .next()
            .filter(|it| tool.shell().is_none() && *it != whole);
        Some(Self {
            verdict,
            command: target.map_or_else(|| redact(whole), |path| format!("{whole} {path}")),
            rules,
            directory: context.places.cwd.display().to_string(),
        })
    }
}
