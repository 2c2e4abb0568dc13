//! Runs the rules over a call.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};

use super::command::{Command, Scene};
use super::git::{self, Resolved};
use super::programs::is_in;
use super::{Class, Finding, Hit, Judgement, Policy, Rule};
use super::{disposable, earlier, programs, secrets, strict, system, wrapped};
use crate::call::{Action, Dialect, Tool};
use crate::patch;
use crate::places::{Places, worktree_of};
use crate::shell::{self, Invocation, Script, Word};
use crate::stake::Stake;

/// How many shells one call may start from git aliases and unknown wrappers, nested or not.
const MAX_INNER_SCRIPTS: usize = 64;
/// Some hosts let a call run when its hook times out, so guard gives up first.
const TIME_LIMIT: Duration = Duration::from_secs(8);

/// Applies the built-in rules to a tool call. It changes nothing.
pub fn judge_tool(tool: &Tool, policy: &Policy, places: &Places) -> Result<Judgement> {
    let mut judgement = Judgement::default();
    for action in &tool.actions {
        match action {
            Action::Shell { command, dialect } => {
                let scene = Scene::new(places, policy, command);
                let script = shell::analyze(command, *dialect, &places.cwd, places)?;
                judge_script(&scene, script, &mut judgement)?;
            }
            _ => judgement
                .findings
                .extend(judge_action(action, policy, places)),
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
) -> Vec<Finding> {
    let mut seen = HashSet::new();
    let paths = secrets::mentions(text).chain(attachments.iter().cloned());
    paths
        .filter(|path| seen.insert(places.cwd.join(path)))
        .flat_map(|path| judge_action(&Action::Read { path }, policy, places))
        .collect()
}

fn judge_action(action: &Action, policy: &Policy, places: &Places) -> Vec<Finding> {
    let scene = Scene::new(places, policy, "");
    let run = Invocation {
        dir: Some(places.cwd.clone()),
        source: subject_of(action),
        ..Invocation::default()
    };
    check_action(&scene, &run, action)
}

fn check_action(scene: &Scene, run: &Invocation, action: &Action) -> Vec<Finding> {
    let mut command = Command::new(scene, run, "", &[]);
    command.action = Some(action);
    check(command)
}

/// `apply_patch` as a shell command, which does what the tool of that name does.
fn judge_patch(scene: &Scene, run: &Invocation) -> Vec<Finding> {
    let text = run
        .args
        .first()
        .map(|word| &word.text)
        .or(run.stdin.as_ref());
    let actions = text.and_then(|text| patch::actions(text).ok());
    let run = Invocation {
        dir: run.dir.clone(),
        source: run.source.clone(),
        remote: run.remote,
        ..Invocation::default()
    };
    let mut findings = Vec::new();
    for mut action in actions.unwrap_or_default() {
        if let Action::Write { path, .. } | Action::Edit { path, .. } | Action::Delete { path } =
            &mut action
            && let Some(dir) = &run.dir
        {
            *path = dir.join(&path);
        }
        findings.extend(check_action(scene, &run, &action));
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
        Action::Search { paths, globs } => {
            let paths = paths.iter().map(|path| path.display().to_string());
            paths.chain(globs.clone()).collect::<Vec<_>>().join(" ")
        }
    }
}

fn judge_script(scene: &Scene, script: Script, judgement: &mut Judgement) -> Result<()> {
    let mut judge = Judge::new(scene);
    for (index, run) in script.invocations.iter().enumerate() {
        let invocation = Some(judgement.script.invocations.len() + index);
        let findings = judge.invocation(run)?.into_iter();
        judgement.findings.extend(findings.map(|finding| Finding {
            invocation,
            ..finding
        }));
    }
    if script.fork_bomb {
        let finding = Finding::new(&system::FORK_BOMB, scene.text, Hit::default());
        judgement.findings.push(finding);
    }
    if scene.policy.strict {
        strict::add_mentions(scene, &script, judgement);
    }
    judgement.has_unknown_target |= scene.has_unknown_target.get();
    let whole = &mut judgement.script;
    whole.invocations.extend(script.invocations);
    whole.comments.extend(script.comments);
    whole.not_parsed |= script.not_parsed;
    whole.fork_bomb |= script.fork_bomb;
    Ok(())
}

pub struct Judge<'a> {
    scene: &'a Scene<'a>,
    inner_scripts: usize,
}

impl<'a> Judge<'a> {
    pub fn new(scene: &'a Scene<'a>) -> Self {
        Self {
            scene,
            inner_scripts: 0,
        }
    }

    pub fn invocation(&mut self, run: &Invocation) -> Result<Vec<Finding>> {
        ensure!(
            self.scene.started.elapsed() < TIME_LIMIT,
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
        let mut findings = check(Command::new(self.scene, run, name, &run.args));
        if matches!(name, "apply_patch" | "applypatch") {
            findings.extend(judge_patch(self.scene, run));
        } else if let Some(args) = wrapped::git(name, run) {
            let git = self.git(run, args)?.into_iter();
            findings.extend(git.filter(|finding| finding.rule.id.starts_with("git.")));
        } else if let Some((name, args)) = wrapped::delete(name, run) {
            let rm = check(Command::new(self.scene, run, name, args));
            findings.extend(rm.into_iter().filter(|it| it.rule.commands.contains(&name)));
        } else if let Some(text) = wrapped::shell_text(name, run) {
            findings.extend(self.inner_script(run, text, run.dir.as_deref())?);
        }
        Ok(findings)
    }

    fn git(&mut self, run: &Invocation, args: &[Word]) -> Result<Vec<Finding>> {
        let call = git::resolve(self.scene, run, args);
        let (name, args) = match &call.resolved {
            Resolved::Subcommand { name, args } => (name.as_str(), &args[..]),
            _ => ("git", &[][..]),
        };
        let mut command = Command::new(self.scene, run, name, args);
        (command.dir, command.git) = (call.dir.clone(), call.setup);
        let mut findings = check(command);
        if let Resolved::Shell(text) = &call.resolved {
            // git runs such an alias at the top of the worktree.
            let top = call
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
        let places = self.scene.places;
        let script = shell::analyze(text, Dialect::Posix, dir.unwrap_or(&places.cwd), places)?;
        let mut findings = Vec::new();
        for inner in script.invocations {
            findings.extend(self.invocation(&Invocation {
                dir: inner.dir.filter(|_| dir.is_some()),
                source: run.source.clone(),
                remote: run.remote || inner.remote,
                mounts: if inner.remote {
                    inner.mounts
                } else {
                    run.mounts.clone()
                },
                ..inner
            })?);
        }
        Ok(findings)
    }
}

fn check(command: Command) -> Vec<Finding> {
    let mut command = command.with_changes();
    let is_disposable = disposable::drop_changes(&mut command);
    let command = &command;
    // A secret is shown, and a push arrives, wherever the command runs.
    let matters = |rule: &&Rule| {
        let reaches_out = ["secrets.", "git.push-"]
            .iter()
            .any(|it| rule.id.starts_with(it));
        !is_disposable || reaches_out
    };
    let applies = |rule: &&Rule| rule.commands.is_empty() || rule.commands.contains(&command.name);
    let findings = super::all()
        .filter(applies)
        .filter(matters)
        .filter_map(|rule| finding(rule, (rule.check)(command)?, command))
        .collect();
    earlier::note(command);
    findings
}

/// Adjusts a hit for what a snapshot can do about it.
fn finding(rule: &'static Rule, mut hit: Hit, command: &Command) -> Option<Finding> {
    let run = command.run;
    let remote = hit.remote || run.remote;
    let unknown = |cause: &str| Stake::Unknown(cause.to_owned());
    if rule.class == Class::Lossy {
        // A routine command is not worth a warning each time that its target is a variable.
        let count = hit.stakes.len();
        hit.stakes
            .retain(|stake| !matches!(stake, Stake::Unknown(_)));
        if !remote && hit.stakes.len() < count {
            command.scene.has_unknown_target.set(true);
        }
        if remote || hit.stakes.is_empty() {
            return None;
        }
    } else if remote && !rule.id.starts_with("secrets.") {
        hit.stakes = vec![unknown(
            "it is on another machine, where guard can save nothing",
        )];
    } else if run.guessed && !hit.stakes.is_empty() {
        hit.stakes
            .push(unknown("the command does not parse: mend or simplify it"));
    }
    let mut finding = Finding::new(rule, &run.source, hit);
    if remote && rule.class == Class::Destructive {
        finding.class = Class::BeyondUndo;
    }
    Some(finding)
}

impl Finding {
    pub(super) fn new(rule: &'static Rule, subject: &str, mut hit: Hit) -> Self {
        hit.stakes.dedup();
        Self {
            rule,
            class: rule.class,
            subject: subject.to_owned(),
            invocation: None,
            instead: hit.advice.fitted(rule.instead),
            stakes: hit.stakes,
        }
    }
}
