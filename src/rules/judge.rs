//! Runs the rules over a call.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};

use super::command::Command;
use super::context::CallContext;
use super::effects::{self, disposable};
use super::git_call::{self, Resolved};
use super::packs::{database, git, secrets, strict, system};
use super::paths::target::Target;
use super::risk::Risk;
use super::rule::{Class, Finding, Harm, Judgement, Rule};
use crate::config::Policy;
use crate::git::Repos;
use crate::model::call::{Action, Dialect, Tool};
use crate::model::location::Location;
use crate::model::patch;
use crate::model::places::{Places, worktree_of};
use crate::model::stake::Stake;
use crate::model::text::quoted_path_from;
use crate::platform::paths::typed;
use crate::programs;
use crate::programs::is_in;
use crate::programs::wrappers::unknown;
use crate::shell::{self, Invocation, Script, Word};

/// How many shells one call may start from git aliases and unknown wrappers, nested or not.
const MAX_INNER_SCRIPTS: usize = 64;
/// Some hosts let a call run when its hook times out, so guard gives up first.
const TIME_LIMIT: Duration = Duration::from_secs(8);

/// Applies the built-in rules to a tool call. It changes nothing.
pub fn judge_tool(
    tool: &Tool,
    policy: &Policy,
    places: &Places,
    repos: &Repos,
) -> Result<Judgement> {
    let mut judgement = Judgement::default();
    for action in &tool.actions {
        match action {
            Action::Shell { command, dialect } => {
                let script = shell::analyze(command, *dialect, &places.cwd, places)?;
                let mut call = CallContext::new(places, repos, policy, command);
                call.invocations = &script.invocations;
                judge_script(&call, &script, &mut judgement)?;
                judgement.script.append(script);
            }
            _ => judgement
                .findings
                .extend(judge_action(action, policy, places, repos)),
        }
    }
    Ok(judgement)
}

/// Finds the secrets that a prompt mentions with `@` or attaches.
pub fn judge_prompt(
    text: &str,
    attachments: &[PathBuf],
    policy: &Policy,
    places: &Places,
    repos: &Repos,
) -> Vec<Finding> {
    let mut seen = HashSet::new();
    let paths = secrets::mentions(text).chain(attachments.iter().cloned());
    paths
        .filter(|path| seen.insert(places.cwd.join(path)))
        .flat_map(|path| judge_action(&Action::Read { path }, policy, places, repos))
        .collect()
}

fn judge_action(action: &Action, policy: &Policy, places: &Places, repos: &Repos) -> Vec<Finding> {
    let call = CallContext::new(places, repos, policy, "");
    let run = Invocation {
        dir: Some(places.cwd.clone()),
        source: subject_of(action),
        ..Invocation::default()
    };
    check_action(&call, &run, action)
}

fn check_action(call: &CallContext, run: &Invocation, action: &Action) -> Vec<Finding> {
    let mut command = Command::new(call, run, "", &[]);
    command.action = Some(action);
    check(command)
}

/// `apply_patch` as a shell command, which does what the tool of that name does.
fn judge_patch(call: &CallContext, run: &Invocation) -> Vec<Finding> {
    let text = run
        .args
        .first()
        .map(|word| &word.text)
        .or(run.stdin.as_ref());
    let actions = text.and_then(|text| patch::actions(text).ok());
    let run = Invocation {
        dir: run.dir.clone(),
        source: run.source.clone(),
        location: run.location.clone(),
        ..Invocation::default()
    };
    let mut findings = Vec::new();
    for mut action in actions.unwrap_or_default() {
        if let Action::Write { path, .. } | Action::Edit { path, .. } | Action::Delete { path } =
            &mut action
            && let Some(dir) = &run.dir
        {
            *path = typed(dir, &path);
        }
        findings.extend(check_action(call, &run, &action));
    }
    findings
}

fn subject_of(action: &Action) -> String {
    match action {
        Action::Shell { command, .. } => command.clone(),
        Action::Read { path }
        | Action::Write { path, .. }
        | Action::Edit { path, .. }
        | Action::Delete { path } => path.display().to_string(),
        Action::Search { paths, globs, .. } => {
            let paths = paths.iter().map(|path| path.display().to_string());
            paths.chain(globs.clone()).collect::<Vec<_>>().join(" ")
        }
    }
}

fn judge_script(call: &CallContext, script: &Script, judgement: &mut Judgement) -> Result<()> {
    let mut judge = Judge::new(call);
    for (index, run) in script.invocations.iter().enumerate() {
        let invocation = Some(judgement.script.invocations.len() + index);
        let findings = match judge.invocation(run) {
            // A limit cuts the reading of a script short, and denies nothing.
            Err(_) if !run.scripts.is_empty() => continue,
            findings => findings?.into_iter(),
        };
        judgement.findings.extend(findings.map(|finding| Finding {
            invocation,
            scripts: run.scripts.clone(),
            ..finding
        }));
    }
    if script.fork_bomb {
        let finding = Finding::new(&system::FORK_BOMB, call.text, Risk::default());
        judgement.findings.push(finding);
    }
    if call.policy.strict {
        strict::add_mentions(call, script, judgement);
    }
    let steps = call.steps.borrow();
    let moved = steps.moved_before_a_loss(!judgement.findings.is_empty());
    judgement.touched.extend(moved);
    judgement
        .database_writes
        .append(call.database_writes.take());

    Ok(())
}

pub struct Judge<'a> {
    call: &'a CallContext<'a>,
    inner_scripts: usize,
}

impl<'a> Judge<'a> {
    pub fn new(call: &'a CallContext<'a>) -> Self {
        Self {
            call,
            inner_scripts: 0,
        }
    }

    pub fn invocation(&mut self, run: &Invocation) -> Result<Vec<Finding>> {
        ensure!(
            self.call.started.elapsed() < TIME_LIMIT,
            "checking the command takes over {TIME_LIMIT:?}: split it into smaller calls"
        );
        if matches!(&*run.program, "git" | "hub") {
            return self.git(run, &run.args);
        }
        let name = match &run.args[..] {
            [only] if is_in("--help --version", &only.text) => "",
            // As in `$RM -rf src`.
            [first, ..] if run.program.is_empty() && is_in("-rf -fr", &first.text) => "rm",
            _ => programs::family(&run.program),
        };
        let mut findings = check(Command::new(self.call, run, name, &run.args));
        if matches!(name, "apply_patch" | "applypatch") {
            findings.extend(judge_patch(self.call, run));
        } else if let Some(args) = unknown::git(name, &run.args, &run.source) {
            let git = self.git(run, args)?.into_iter();
            findings.extend(git.filter(|finding| finding.rule.pack == git::PACK.pack));
        } else if let Some(dir) = &run.dir
            && let Some(args) = unknown::delete(name, &run.args, dir)
        {
            let rm = check(Command::new(self.call, run, "rm", args));
            findings.extend(rm.into_iter().filter(|it| it.rule.commands.contains(&"rm")));
        } else if let Some(text) = unknown::shell_text(name, &run.args) {
            findings.extend(self.inner_script(run, text, run.dir.as_deref())?);
        }
        Ok(findings)
    }

    fn git(&mut self, run: &Invocation, args: &[Word]) -> Result<Vec<Finding>> {
        let git = git_call::resolve(self.call, run, args);
        let (name, args) = match &git.resolved {
            Resolved::Subcommand { name, args } => (name.as_str(), &args[..]),
            _ => ("git", &[][..]),
        };
        let mut command = Command::new(self.call, run, name, args);
        command.dir = git.dir.clone();
        command.git = git.setup;
        let mut findings = check(command);
        if let Resolved::Shell(text) = &git.resolved {
            // git runs such an alias at the top of the worktree.
            let top = git
                .dir
                .as_deref()
                .map(|dir| worktree_of(dir).unwrap_or(dir));
            findings.extend(self.inner_script(run, text, top)?);
        }
        Ok(findings)
    }

    fn inner_script(
        &mut self,
        run: &Invocation,
        text: &str,
        dir: Option<&Path>,
    ) -> Result<Vec<Finding>> {
        self.inner_scripts += 1;
        ensure!(
            self.inner_scripts <= MAX_INNER_SCRIPTS,
            "the command starts over {MAX_INNER_SCRIPTS} shells from git aliases or unknown programs: split it up"
        );
        let places = self.call.places;
        let script = shell::analyze(text, Dialect::Posix, dir.unwrap_or(&places.cwd), places)?;
        let bomb = || Finding::new(&system::FORK_BOMB, &run.source, Risk::default());
        let mut findings = Vec::from_iter(script.fork_bomb.then(bomb));
        for inner in script.invocations {
            findings.extend(self.invocation(&Invocation {
                dir: inner.dir.filter(|_| dir.is_some()),
                source: run.source.clone(),
                scripts: [&run.scripts[..], &inner.scripts].concat(),
                env_unsure: true,
                location: match inner.location {
                    Location::Here => run.location.clone(),
                    elsewhere => elsewhere,
                },
                ..inner
            })?);
        }
        Ok(findings)
    }
}

fn check(mut command: Command) -> Vec<Finding> {
    command.changes = effects::of(&command);
    for change in &mut command.changes {
        if let Target::Path(path) | Target::Within(path) = &mut change.target {
            *path = command.call.repos.as_indexed(std::mem::take(path));
        }
    }
    let is_disposable = disposable::drop_changes(&mut command);
    let command = &command;
    let applies = |rule: &&Rule| rule.commands.is_empty() || rule.commands.contains(&command.name);
    let is_trial = git::trial::is_one(command);
    let is_harmless_here = |rule: &Rule| {
        (is_disposable && rule.harm == Harm::WhereItRuns)
            || (is_trial && rule.pack == git::PACK.pack)
    };
    let findings = super::packs::all()
        .filter(|rule| rule.in_scripts || rule.saves_in_scripts || command.run.scripts.is_empty())
        .filter(applies)
        .filter(|rule| !is_harmless_here(rule))
        .filter_map(|rule| Some(findings(rule, (rule.check)(command)?, command)))
        .flatten()
        .filter_map(|finding| super::scripts::adjust(finding, command))
        .collect();
    if command.run.scripts.is_empty() {
        effects::record::note(command);
    }
    git::record::note(command);
    findings
}

/// What a lossy rule must have saved is a finding of its own.
fn findings(
    rule: &'static Rule,
    mut risk: Risk,
    command: &Command,
) -> impl Iterator<Item = Finding> {
    let must_save =
        Risk::if_any(std::mem::take(&mut risk.must_save)).filter(|_| !command.run.is_remote());
    let must_save = must_save.map(|risk| Finding {
        class: Class::MustSave,
        ..Finding::new(rule, &command.run.source, risk)
    });
    must_save.into_iter().chain(finding(rule, risk, command))
}

/// Adjusts a risk for what a snapshot can do about it.
fn finding(rule: &'static Rule, mut risk: Risk, command: &Command) -> Option<Finding> {
    let run = command.run;
    // A database's stake says by itself which container it is in.
    let is_followed = run.location.exec().is_some() && rule.pack == database::PACK.pack;
    let remote = run.is_remote() && !is_followed;

    if rule.class == Class::Lossy {
        // A routine command is not worth a warning each time that its target is a variable.
        risk.stakes
            .retain(|stake| !matches!(stake, Stake::Unknown(_)));
        if remote || risk.stakes.is_empty() {
            return None;
        }
    } else if remote && rule.harm != Harm::Disclosure {
        risk = Risk {
            advice: risk.advice,
            ..Risk::on_another_machine()
        };
    } else if run.guessed && !risk.stakes.is_empty() {
        let cause = "the command does not parse: mend or simplify it";
        risk.stakes.push(Stake::Unknown(cause.to_owned()));
    }
    if rule.class > Class::Lossy {
        command
            .call
            .steps
            .borrow_mut()
            .claim_moved(&mut risk.stakes);
    }
    let is_raised = (remote || risk.is_beyond_undo) && rule.class == Class::Destructive;
    let mut finding = Finding::new(rule, &run.source, risk);
    finding.instead = in_its_folder(finding.instead.take(), rule, command);
    if is_raised {
        finding.class = Class::BeyondUndo;
    }
    Some(finding)
}

/// Advice on another repository, or with paths from another folder, must not be run where the agent is.
fn in_its_folder(advice: Option<String>, rule: &Rule, command: &Command) -> Option<String> {
    let places = command.call.places;
    let text = advice.as_deref().unwrap_or(rule.instead);
    let has_command = text.contains('`');
    let is_elsewhere = |dir: &Path| {
        let is_fitted = text != rule.instead;
        (is_fitted && command.run.dir.as_ref() != Some(&places.cwd))
            || worktree_of(dir) != worktree_of(&places.cwd)
    };
    match &command.dir {
        Some(dir) if has_command && rule.harm != Harm::Disclosure && is_elsewhere(dir) => {
            Some(format!("in {}: {text}", quoted_path_from(&places.cwd, dir)))
        }
        _ => advice,
    }
}
