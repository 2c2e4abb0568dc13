//! Everything that goes into the decision on a tool call. Building it has no side effect.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use super::Context;
use super::custom::{Match, Matcher};
use super::decision::{Decision, decide};
use crate::config::Severity;
use crate::model::call::Tool;
use crate::model::database::DatabaseWrites;
use crate::model::stake::Stake;
use crate::rules::{self, Class, Finding};
use crate::shell::{Invocation, Script};

#[derive(Debug)]
pub struct Trace {
    pub script: Script,
    /// Those that block come first, strictest first.
    pub hits: Vec<FiredRule>,
    pub decision: Decision,
    /// What the steps move, when one of them may lose something.
    pub touched: Vec<std::path::PathBuf>,
    pub database_writes: DatabaseWrites,
    /// The config's patterns that could not be matched against this call.
    pub problems: Vec<String>,
    /// The agent and the person are told the same, and it takes a look at the disk.
    pub(super) stake_in_words: std::cell::OnceCell<String>,
}

/// A finding of a built-in rule, or a match of one of the config's `error` rules.
#[derive(Debug)]
pub struct FiredRule {
    /// The built-in rule's id, or `custom`.
    pub id: &'static str,
    /// The file and line of a custom rule.
    pub origin: Option<String>,
    pub class: Class,
    pub protects_guard: bool,
    pub is_beyond_project_config: bool,
    pub reason: String,
    pub instead: Option<String>,
    pub subject: String,
    pub invocation: Option<usize>,
    pub scripts: Vec<String>,
    pub stakes: Vec<Stake>,
    /// Lines for a denial in place of a question: what the command would do, and the ways forward.
    pub plan: Vec<String>,
    /// Lines that tell the agent what it may know of what it asked for.
    pub answer: Vec<String>,
    pub saves_when_exempt: bool,
    /// The config entry that lifts the denial.
    pub exempted_by: Option<String>,
}

impl Trace {
    /// The findings that hold the call up: those that block, or else those that must be saved.
    pub fn causes(&self) -> Vec<&FiredRule> {
        let any_blocks = self.hits.iter().any(FiredRule::blocks);
        let is_cause = |hit: &&FiredRule| {
            if any_blocks {
                hit.blocks()
            } else {
                hit.class > Class::Lossy
            }
        };
        self.hits.iter().filter(is_cause).collect()
    }

    /// The hit's directory, if its command is harmless in another that does not exist.
    pub fn left_in_by_failed_cd(&self, hit: &FiredRule) -> Option<&Path> {
        let runs = &self.script.invocations;
        let run = runs.get(hit.invocation?)?;
        let blocked: BTreeSet<_> = self
            .causes()
            .iter()
            .filter_map(|it| it.invocation)
            .collect();
        let is_intended = |(index, other): (usize, &Invocation)| {
            other.source == run.source
                && !blocked.contains(&index)
                && other.dir.as_ref().is_some_and(|dir| !dir.is_dir())
        };
        run.dir
            .as_deref()
            .filter(|_| runs.iter().enumerate().any(is_intended))
    }

    pub fn is_beyond_undo(&self) -> bool {
        (self.hits.iter()).any(|hit| hit.blocks() && hit.class == Class::BeyondUndo)
    }
}

impl FiredRule {
    /// A built-in rule's id, or the file and line of a custom one.
    pub fn label(&self) -> &str {
        self.origin.as_deref().unwrap_or(self.id)
    }

    /// Whether it only asks that what a script destroys is in the snapshot.
    pub fn is_scripts_save(&self) -> bool {
        !self.scripts.is_empty() && self.class < Class::Destructive
    }

    pub fn blocks(&self) -> bool {
        self.class >= Class::Destructive && self.exempted_by.is_none()
    }
}

impl From<Finding> for FiredRule {
    fn from(finding: Finding) -> Self {
        let instead = finding
            .instead
            .unwrap_or_else(|| finding.rule.instead.to_owned());
        Self {
            id: finding.rule.id,
            origin: None,
            class: finding.class,
            protects_guard: finding.rule.protects_guard,
            is_beyond_project_config: finding.is_beyond_project_config,
            answer: finding.answer,
            reason: finding.rule.reason.to_owned(),
            instead: Some(instead).filter(|instead| !instead.is_empty()),
            subject: finding.subject,
            invocation: finding.invocation,
            scripts: finding.scripts,
            stakes: finding.stakes,
            plan: Vec::new(),
            saves_when_exempt: finding.rule.saves_when_exempt,
            exempted_by: None,
        }
    }
}

impl From<Match<'_>> for FiredRule {
    fn from(found: Match) -> Self {
        let message = &found.rule.message;
        Self {
            id: "custom",
            origin: Some(found.rule.origin.clone()),
            class: Class::Destructive,
            protects_guard: false,
            is_beyond_project_config: false,
            answer: Vec::new(),
            reason: if found.undecided {
                format!("The rule's pattern could not be checked, so it applies: {message}")
            } else {
                message.clone()
            },
            instead: None,
            subject: found.subject,
            invocation: found.invocation,
            scripts: Vec::new(),
            stakes: Vec::new(),
            plan: Vec::new(),
            saves_when_exempt: true,
            exempted_by: None,
        }
    }
}

pub fn trace(tool: &Tool, context: Context) -> Result<Trace> {
    let judgement = rules::judge_tool(tool, &context.config.policy, context.places, context.repos)?;
    let script = judgement.script;
    let mut matcher = Matcher::new(context);
    // The user's own words lead a denial that a built-in rule would give as well.
    let custom = matcher.rules(Severity::Error, tool, &script);
    let mut hits: Vec<FiredRule> = custom.into_iter().map(FiredRule::from).collect();
    hits.extend(judgement.findings.into_iter().map(FiredRule::from));

    for hit in &mut hits {
        if hit.blocks() && context.config.lifts(hit.id, hit.is_beyond_project_config) {
            hit.exempted_by = Some("disable".to_owned());
        }
    }
    super::own_work::spare(&mut hits, context);
    exempt_safe_commands(&mut hits, &script, &mut matcher);
    super::taking_back::keep_doubtful(&mut hits, &script);
    for hit in hits.iter_mut().filter(|hit| hit.exempted_by.is_some()) {
        hit.stakes.retain(|_| hit.saves_when_exempt);
    }
    // Before a message cuts it short, and leaves half of a secret.
    for hit in hits.iter_mut().filter(|hit| hit.class > Class::Lossy) {
        hit.subject = context.masker().mask(&hit.subject);
    }
    hits.sort_by_key(|hit| (!hit.blocks(), Reverse(hit.class), hit.protects_guard));
    Ok(Trace {
        decision: decide(&hits, tool.shell().map(|_| &script), context),
        script,
        hits,
        touched: judgement.touched,
        database_writes: judgement.database_writes,
        problems: matcher.problems,
        stake_in_words: Default::default(),
    })
}

fn exempt_safe_commands(hits: &mut [FiredRule], script: &Script, matcher: &mut Matcher) {
    let blocked = hits.iter().filter(|hit| hit.blocks());
    let safe = matcher.safe_patterns(blocked.filter_map(|hit| hit.invocation), script);
    for hit in hits.iter_mut().filter(|hit| hit.blocks()) {
        let mut patterns = hit
            .invocation
            .and_then(|index| safe.get(&index))
            .into_iter()
            .flatten();
        let applies = patterns.find(|safe| !(safe.from_project && hit.is_beyond_project_config));
        hit.exempted_by = applies.map(|safe| format!("safePatterns at {}", safe.origin));
    }
}
