//! Everything that goes into the decision on a tool call. Building it has no side effect.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use super::Context;
use super::custom::{Match, Matcher};
use super::decision::{Decision, decide};
use crate::call::Tool;
use crate::config::{Severity, protects_guard};
use crate::rules::{self, Class, Finding};
use crate::shell::{Invocation, Script};
use crate::stake::Stake;

#[derive(Debug)]
pub struct Trace {
    pub script: Script,
    /// Those that block come first, strictest first.
    pub hits: Vec<Hit>,
    pub decision: Decision,
    /// A routine command loses data, and guard cannot tell where.
    pub has_unknown_target: bool,
    /// The config's patterns that could not be matched against this call.
    pub problems: Vec<String>,
}

/// A finding of a built-in rule, or a match of one of the config's `error` rules.
#[derive(Debug)]
pub struct Hit {
    /// The built-in rule's id, or `custom`.
    pub id: &'static str,
    /// The file and line of a custom rule.
    pub origin: Option<String>,
    pub class: Class,
    pub reason: String,
    pub instead: Option<String>,
    pub subject: String,
    pub invocation: Option<usize>,
    pub stakes: Vec<Stake>,
    /// The config entry that lifts the denial.
    pub exempted_by: Option<String>,
}

impl Trace {
    /// The findings that hold the call up: those that block, or else those that must be saved.
    pub fn causes(&self) -> Vec<&Hit> {
        let any_blocks = self.hits.iter().any(Hit::blocks);
        let is_cause = |hit: &&Hit| match any_blocks {
            true => hit.blocks(),
            false => hit.class > Class::Lossy,
        };
        self.hits.iter().filter(is_cause).collect()
    }

    /// The hit's directory, if its command is harmless in another that does not exist.
    pub fn left_in_by_failed_cd(&self, hit: &Hit) -> Option<&Path> {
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

impl Hit {
    /// A built-in rule's id, or the file and line of a custom one.
    pub fn label(&self) -> &str {
        self.origin.as_deref().unwrap_or(self.id)
    }

    pub fn blocks(&self) -> bool {
        self.class >= Class::Destructive && self.exempted_by.is_none()
    }
}

impl From<Finding> for Hit {
    fn from(finding: Finding) -> Self {
        let instead = finding
            .instead
            .unwrap_or_else(|| finding.rule.instead.to_owned());
        Self {
            id: finding.rule.id,
            origin: None,
            class: finding.class,
            reason: finding.rule.reason.to_owned(),
            instead: Some(instead).filter(|instead| !instead.is_empty()),
            subject: finding.subject,
            invocation: finding.invocation,
            stakes: finding.stakes,
            exempted_by: None,
        }
    }
}

impl From<Match<'_>> for Hit {
    fn from(found: Match) -> Self {
        let message = &found.rule.message;
        Self {
            id: "custom",
            origin: Some(found.rule.origin.clone()),
            class: Class::Destructive,
            reason: match found.undecided {
                true => {
                    format!("The rule's pattern could not be checked, so it applies: {message}")
                }
                false => message.clone(),
            },
            instead: None,
            subject: found.subject,
            invocation: found.invocation,
            stakes: Vec::new(),
            exempted_by: None,
        }
    }
}

pub fn trace(tool: &Tool, context: Context) -> Result<Trace> {
    let judgement = rules::judge_tool(tool, &context.config.policy, context.places)?;
    let script = judgement.script;
    let mut matcher = Matcher::new(context);
    // The user's own words lead a denial that a built-in rule would give as well.
    let custom = matcher.rules(Severity::Error, tool, &script);
    let mut hits: Vec<Hit> = custom.into_iter().map(Hit::from).collect();
    hits.extend(judgement.findings.into_iter().map(Hit::from));

    for hit in &mut hits {
        if hit.blocks() && context.config.is_disabled(hit.id) {
            hit.exempted_by = Some("disable".to_owned());
        }
    }
    exempt_safe_commands(&mut hits, &script, &mut matcher);
    hits.sort_by_key(|hit| (!hit.blocks(), Reverse(hit.class), protects_guard(hit.id)));
    Ok(Trace {
        decision: decide(&hits, tool.shell().map(|_| &script), context),
        script,
        hits,
        has_unknown_target: judgement.has_unknown_target,
        problems: matcher.problems,
    })
}

fn exempt_safe_commands(hits: &mut [Hit], script: &Script, matcher: &mut Matcher) {
    let blocked = hits.iter().filter(|hit| hit.blocks());
    let safe = matcher.safe_patterns(blocked.filter_map(|hit| hit.invocation), script);
    for hit in hits.iter_mut().filter(|hit| hit.blocks()) {
        let mut patterns = hit
            .invocation
            .and_then(|index| safe.get(&index))
            .into_iter()
            .flatten();
        let applies = patterns.find(|safe| !(safe.from_project && protects_guard(hit.id)));
        hit.exempted_by = applies.map(|safe| format!("safePatterns at {}", safe.origin));
    }
}
