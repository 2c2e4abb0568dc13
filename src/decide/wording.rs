//! The messages of every decision. Text from elsewhere is escaped and cut to length here.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::decision::MIN_REASON_CHARS;
use super::{Context, FiredRule, Permit, Refusal, Trace};
use crate::config::{CustomRule, Overrides};
use crate::model::call::{Dialect, Tool};
use crate::model::stake::{GitStake, Stake};
use crate::model::text::{count, printable, shortened, some_of};
use crate::platform::paths::as_text;
use crate::rules::{Class, Finding};
use crate::secrets::redact;
use crate::snapshot::{self, Saved};

pub const UNCOMMITTED_OK: &str = "UNCOMMITTED_OK";

/// Command text, safe to show on one line.
pub fn quoted(command: &str) -> String {
    shortened(&redact(command), 200)
}

/// Prose that may quote a command or a path, safe to show on one line.
pub fn prose(text: &str) -> String {
    shortened(&redact(text), 500)
}

/// As [`prose`], with room for whole commands that have long names in them.
fn advice(text: &str) -> String {
    shortened(&redact(text), 4000)
}

/// A rule's own words, which keep their line breaks.
fn message(text: &str) -> String {
    let lines = text.lines().take(20).map(|line| shortened(line, 1000));
    lines.collect::<Vec<_>>().join("\n")
}

fn sentence(text: &str) -> String {
    format!("{}.", prose(text).trim_end_matches('.'))
}

/// What the call would lose right now. Empty when there is nothing to name.
pub fn at_stake<'a>(hits: impl IntoIterator<Item = &'a FiredRule>, context: Context) -> String {
    let stakes: Vec<_> = hits
        .into_iter()
        .flat_map(|hit| hit.stakes.clone())
        .collect();
    if stakes.is_empty() {
        String::new()
    } else {
        prose(&snapshot::describe(&stakes, context.places))
    }
}

/// Lines of text, where a field with no value is left out.
#[derive(Default)]
struct Lines(Vec<String>);

impl Lines {
    /// Opens with the strictest cause and its subject, and names the others.
    fn about(opening: &str, causes: &[&FiredRule], tool: &Tool) -> Self {
        let mut lines = Self::default();
        if let [first, others @ ..] = causes {
            lines.add(format!(
                "{opening} ({}): {}",
                first.label(),
                message(&first.reason)
            ));
            let title = match tool.shell() {
                Some(_) if first.subject != tool.name => "Command:",
                _ if first.subject == tool.name => "Tool:",
                _ => "Path:",
            };
            lines.field(title, &quoted(&first.subject));
            lines.field("Through:", &printable(&first.scripts.join(", then ")));
            let other = |hit: &&FiredRule| {
                if hit.subject == first.subject {
                    hit.label().to_owned()
                } else {
                    format!("{} ({})", quoted(&hit.subject), hit.label())
                }
            };
            let mut named = BTreeSet::from([(first.label(), &first.subject)]);
            let others = others
                .iter()
                .filter(|hit| named.insert((hit.label(), &hit.subject)));
            lines.field(
                "Also:",
                &some_of(others.collect::<Vec<_>>().into_iter().map(other)),
            );
        }
        lines
    }

    fn add(&mut self, line: impl Into<String>) {
        self.0.push(line.into());
    }

    fn field(&mut self, title: &str, value: &str) {
        if !value.is_empty() {
            self.add(format!("{title:9} {value}"));
        }
    }

    fn ending_with(mut self, line: &str) -> String {
        self.add(line);
        self.0.join("\n")
    }
}

pub fn denial(trace: &Trace, tool: &Tool, refusal: Refusal, context: Context) -> String {
    let causes = trace.causes();
    let mut lines = Lines::about("BLOCKED by guard", &causes, tool);
    lines.field("At stake:", stake_of_causes(trace, context));
    let instead = causes.first().and_then(|hit| hit.instead.as_deref());
    lines.field("Instead:", &advice(instead.unwrap_or_default()));
    for line in causes.first().iter().flat_map(|hit| &hit.answer) {
        lines.add(printable(line));
    }
    if let Some(dir) = causes
        .first()
        .and_then(|hit| trace.left_in_by_failed_cd(hit))
    {
        let dir = prose(&as_text(dir));
        lines.add(format!(
            "A cd before it can fail, and then it runs in {dir}. Join the two with &&."
        ));
    }
    if trace.script.not_parsed {
        lines.add("Part of this command did not parse, so guard judged it word by word. Fix or simplify it.");
    }
    if refusal == Refusal::ShortReason {
        lines.add(format!(
            "The override's reason is too short: it needs {MIN_REASON_CHARS} characters or more."
        ));
    }
    let beyond_undo = trace.is_beyond_undo();
    let dialect = tool.shell().map_or(Dialect::Posix, |(_, dialect)| dialect);
    let comment = dialect.override_comment();
    lines.ending_with(&way_forward(
        refusal,
        beyond_undo,
        context.config.overrides,
        comment,
    ))
}

fn way_forward(refusal: Refusal, beyond_undo: bool, overrides: Overrides, comment: &str) -> String {
    const STAY: &str = "Do not work around this.";
    match refusal {
        Refusal::NotAShell => format!("{STAY} If it is needed, ask the user to do it."),
        Refusal::OverridesOff => {
            format!("{STAY} Overrides are off here: if it must run, ask the user to run it.")
        }
        _ if beyond_undo => format!(
            "No snapshot can undo this. {STAY} If the user wants it, add a comment, and they are asked:  {comment}"
        ),
        _ if overrides == Overrides::Ask => format!(
            "If it must run, add a comment, and guard takes a snapshot and asks the user:  {comment}"
        ),
        _ => format!("If it must run, add a comment, and guard takes a snapshot first:  {comment}"),
    }
}

/// The person's one line on a denial.
pub fn blocked_line(trace: &Trace, context: Context) -> String {
    let Some(hit) = trace.causes().into_iter().next() else {
        return String::new();
    };
    let line = format!("guard blocked {} ({})", quoted(&hit.subject), hit.label());
    match stake_of_causes(trace, context) {
        "" => line,
        stake => format!("{line}. At stake: {stake}"),
    }
}

fn stake_of_causes<'a>(trace: &'a Trace, context: Context) -> &'a str {
    trace.stake_in_words.get_or_init(|| {
        // Another rule may have let the command's other targets pass.
        let causes = trace.causes();
        let is_of_a_cause = |hit: &&FiredRule| {
            causes.iter().any(|it| {
                !it.stakes.is_empty()
                    && it.invocation == hit.invocation
                    && it.subject == hit.subject
            })
        };
        at_stake(trace.hits.iter().filter(is_of_a_cause), context)
    })
}

/// Why something that had to be saved is not.
pub struct Shortfall {
    pub cause: anyhow::Error,
    /// The id of the snapshot of all else.
    pub rest: Option<String>,
}

/// A call that only the person can let through.
pub struct Question<'a> {
    pub trace: &'a Trace,
    pub tool: &'a Tool,
    /// The snapshot, if one was tried.
    pub saved: Option<&'a Result<Saved, Shortfall>>,
}

impl Question<'_> {
    pub fn for_person(&self) -> String {
        self.lines("guard asks").ending_with(match self.saved {
            Some(Err(Shortfall { rest: None, .. })) => "If you allow it, guard cannot undo it.",
            Some(Err(_)) => "If you allow it, guard cannot undo all of it.",
            _ if self.trace.is_beyond_undo() => {
                "guard cannot undo all that this does. Allow it only if you meant it to happen."
            }
            _ if self.trace.causes().iter().any(|hit| hit.class == Class::Asks) => "If you allow it, guard saves all of that first, and prints the command that brings it back.",
            _ => "Your config asks you to approve each override.",
        })
    }

    pub fn as_denial(&self) -> String {
        let plan = Vec::from_iter(
            self.trace
                .causes()
                .iter()
                .flat_map(|hit| &hit.plan)
                .map(|line| shortened(line, 4000)),
        );
        if !plan.is_empty() {
            let mut lines = self.lines("BLOCKED by guard");
            lines.0.extend(plan);
            return lines.ending_with(
                "guard cannot ask the user here. Ask them before you name a marked file.",
            );
        }
        let by_hand = match self.tool.shell() {
            Some(_) => "run the command in their own terminal",
            None => "make the change by hand",
        };
        self.lines("BLOCKED by guard").ending_with(&format!(
            "This needs the user's approval, and guard cannot ask for it here. Do not work around this. Tell the user: they can {by_hand}."
        ))
    }

    fn lines(&self, opening: &str) -> Lines {
        let mut lines = Lines::about(opening, &self.trace.causes(), self.tool);
        if let Some(Permit::Comment(reason)) = &self.trace.decision.permit {
            lines.field("Reason:", &quoted(reason));
        }
        match self.saved {
            Some(Err(Shortfall { cause, rest })) => {
                let cause = sentence(&format!("{cause:#}"));
                lines.add(format!("guard could not take a snapshot first: {cause}"));
                lines.0.extend(
                    rest.iter().map(|id| {
                        format!("What it could save comes back with: guard restore {id}")
                    }),
                );
            }
            Some(Ok(taken)) if taken.id.is_some() => lines.add(saved(taken, self.trace)),
            Some(Ok(taken)) => lines.0.extend(unsaved(taken)),
            None => {}
        }
        lines
    }
}

/// One line on an override's snapshot, with all that it does not cover.
pub fn saved(saved: &Saved, trace: &Trace) -> String {
    saved_line(
        format!("guard saved {}.", prose(&saved.summary)),
        saved,
        trace,
    )
}

/// The same for the person, who has not seen the command or its reason.
pub fn overridden(command: &str, permit: &Permit, taken: &Saved, trace: &Trace) -> String {
    let command = command
        .rsplit_once("# OVERRIDE:")
        .map_or(command, |(command, _)| command.trim_end());
    let stake = format!(
        "It destroys or replaces {}, which guard saved.",
        prose(&taken.stake)
    );
    let stake = if taken.stake == "nothing" {
        "It destroys nothing that git does not hold.".to_owned()
    } else {
        stake
    };
    format!(
        "guard let `{}` run ({}). {}",
        quoted(command),
        quoted(&permit.reason()),
        saved_line(stake, taken, trace)
    )
}

fn saved_line(opening: String, saved: &Saved, trace: &Trace) -> String {
    let is_push = |stake: &Stake| {
        matches!(
            stake,
            Stake::Git {
                part: GitStake::Remote { .. },
                ..
            }
        )
    };
    let causes = trace.causes();
    let is_custom = causes.iter().any(|hit| hit.origin.is_some());
    let pushes = causes.iter().flat_map(|hit| &hit.stakes).any(is_push);
    let mut sentences = vec![match &saved.id {
        Some(_) => opening,
        None => "guard found nothing to save.".to_owned(),
    }];
    if saved.id.is_some() && (is_custom || pushes) {
        sentences.push("Only local state is saved.".to_owned());
    }
    sentences.extend(saved.caveats.iter().take(5).map(|caveat| sentence(caveat)));
    sentences.extend(unsaved(saved));
    sentences.extend(
        saved
            .id
            .iter()
            .map(|id| format!("Undo: guard restore {id}")),
    );
    sentences.join(" ")
}

pub fn unsaved(saved: &Saved) -> Option<String> {
    let what = some_of(saved.unsaved.iter().map(|what| prose(what)));
    (!what.is_empty()).then(|| format!("guard could not save {}.", what.trim_end_matches('.')))
}

pub fn override_line(command: &str, reason: &str) -> String {
    format!("guard: OVERRIDE ({}): {}", quoted(reason), quoted(command))
}

pub fn warning(rule: &CustomRule) -> String {
    format!(
        "guard warning ({}): {}",
        rule.origin,
        message(&rule.message)
    )
}

pub fn blocked_prompt(id: &str, findings: &[Finding]) -> String {
    let files = some_of(findings.iter().map(|finding| quoted(&finding.subject)));
    format!(
        "BLOCKED by guard ({id}): this prompt would send {files} to the model.\n\
         Name the file without the @ and do not attach it. If it holds no secret, add it to secrets.allow in guard's config."
    )
}

pub fn uncommitted(paths: &[PathBuf]) -> String {
    let names = some_of(paths.iter().map(|path| shortened(&as_text(path), 100)));
    format!(
        "guard (commitGuard): there are uncommitted changes in {} ({names}).\n\
         Commit your work. If it should stay uncommitted, say why and include {UNCOMMITTED_OK} in your last message.",
        count(paths.len(), "file")
    )
}

pub fn uncommitted_unknown(error: &anyhow::Error) -> String {
    let cause = sentence(&format!("{error:#}"));
    format!("guard (commitGuard) could not look for uncommitted changes: {cause}")
}

pub fn config_problems(on_loading: &[String], on_matching: &[String]) -> Option<String> {
    const SHOWN: usize = 5;
    let total = on_loading.len() + on_matching.len();
    if total == 0 {
        return None;
    }
    let mut lines = Lines::default();
    lines.add(format!(
        "guard's config has {}. Its other rules still apply.",
        count(total, "problem")
    ));
    let problems = on_matching.iter().chain(on_loading).take(SHOWN);
    lines
        .0
        .extend(problems.map(|problem| format!("  {problem}")));
    if total > SHOWN {
        lines.add("  `guard doctor` lists them all.");
    }
    Some(lines.0.join("\n"))
}

pub fn disabled(variable: &str) -> String {
    format!(
        "guard: {variable} is set, so destructive commands run after a snapshot, and secrets are not protected."
    )
}

pub fn loosened(ways: &[String]) -> String {
    let ways = some_of(ways.iter().cloned());
    format!("guard: this project's config loosens the rules: {ways}.")
}

pub fn taken_back(reverts: &[String]) -> String {
    let lines = reverts.iter().map(|line| shortened(line, 2000));
    format!(
        "guard: since the last prompt, some work here was taken back, so what you remember of it is out of date.\n{}\nRead those files again before you rely on them, and do not put the work back unless the user asks.",
        Vec::from_iter(lines).join("\n")
    )
}
