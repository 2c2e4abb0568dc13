//! Runs the rules over a call.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail, ensure};

use super::command::{Command, Scene};
use super::git::{self, Resolved};
use super::programs::is_in;
use super::{Class, Finding, Hit, Judgement, Policy, Rule};
use super::{earlier, programs, secrets, strict, system};
use crate::call::{Action, Dialect, Tool};
use crate::places::Places;
use crate::shell::{self, Invocation, Script, Word};
use crate::stake::Stake;

/// How many shell aliases one call may expand, nested or not.
const MAX_SHELL_ALIASES: usize = 64;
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
    let paths = secrets::mentions(text).chain(attachments.iter().cloned());
    paths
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
    let mut command = Command::new(&scene, &run, "", &[]);
    command.action = Some(action);
    check(&command.with_changes())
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
    let whole = &mut judgement.script;
    whole.invocations.extend(script.invocations);
    whole.comments.extend(script.comments);
    whole.not_parsed |= script.not_parsed;
    whole.fork_bomb |= script.fork_bomb;
    Ok(())
}

pub struct Judge<'a> {
    scene: &'a Scene<'a>,
    shell_aliases: usize,
}

impl<'a> Judge<'a> {
    pub fn new(scene: &'a Scene<'a>) -> Self {
        Self {
            scene,
            shell_aliases: 0,
        }
    }

    pub fn invocation(&mut self, run: &Invocation) -> Result<Vec<Finding>> {
        ensure!(
            self.scene.started.elapsed() < TIME_LIMIT,
            "checking the command takes over {TIME_LIMIT:?}: split it into smaller calls"
        );
        if run.program == "git" {
            return self.git(run, &run.args);
        }
        let name = match &run.args[..] {
            [only] if is_in("--help --version", &only.text) => "",
            // As in `$RM -rf src`.
            [first, ..] if run.program.is_empty() && is_in("-rf -fr", &first.text) => "rm",
            _ => programs::family(&run.program),
        };
        let mut findings = check(&Command::new(self.scene, run, name, &run.args).with_changes());
        if let Some(args) = wrapped_git(name, run) {
            let git = self.git(run, args)?.into_iter();
            findings.extend(git.filter(|finding| finding.rule.id.starts_with("git.")));
        } else if let Some(args) = wrapped_rm(name, run) {
            let rm = check(&Command::new(self.scene, run, "rm", args).with_changes());
            findings.extend(rm.into_iter().filter(|it| it.rule.commands.contains(&"rm")));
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
        let mut findings = check(&command.with_changes());
        if let Resolved::Shell(text) = &call.resolved {
            findings.extend(self.shell_alias(run, text, call.dir)?);
        }
        Ok(findings)
    }

    fn shell_alias(
        &mut self,
        run: &Invocation,
        text: &str,
        dir: Option<PathBuf>,
    ) -> Result<Vec<Finding>> {
        self.shell_aliases += 1;
        if self.shell_aliases > MAX_SHELL_ALIASES {
            bail!("the command runs more than {MAX_SHELL_ALIASES} git aliases that start a shell");
        }
        let places = self.scene.places;
        // git runs such an alias at the top of the worktree.
        let top = dir
            .as_deref()
            .map(|dir| crate::places::worktree_of(dir).unwrap_or(dir));
        let script = shell::analyze(text, Dialect::Posix, top.unwrap_or(&places.cwd), places)?;
        let mut findings = Vec::new();
        for inner in script.invocations {
            findings.extend(self.invocation(&Invocation {
                dir: inner.dir.filter(|_| top.is_some()),
                source: run.source.clone(),
                remote: run.remote || inner.remote,
                ..inner
            })?);
        }
        Ok(findings)
    }
}

/// The arguments of a git command that an unknown program may run, as in `rtk git reset --hard`
/// or `$GIT reset --hard`.
fn wrapped_git<'a>(name: &str, run: &'a Invocation) -> Option<&'a [Word]> {
    let args = &run.args[..];
    let is_git = |word: &Word| word.text == "git" || word.text.ends_with("/git");
    let Some(position) = args.iter().position(is_git) else {
        let stands_for_git = run.program.is_empty() && run.source.to_lowercase().contains("git");
        return stands_for_git.then_some(args);
    };
    programs::may_run_arguments(name).then(|| &args[position + 1..])
}

/// The same for `rm -rf`. Many programs have an `rm` of their own, so it must name a file here.
fn wrapped_rm<'a>(name: &str, run: &'a Invocation) -> Option<&'a [Word]> {
    let is_rm = |pair: &[Word]| pair[0].text == "rm" && is_in("-rf -fr", &pair[1].text);
    let args = &run.args[run.args.windows(2).position(is_rm)? + 1..];
    let dir = run.dir.as_ref().filter(|_| !run.program.is_empty())?;
    let names_file = args.iter().any(|word| dir.join(&word.text).exists());
    (names_file && programs::may_run_arguments(name)).then_some(args)
}

fn check(command: &Command) -> Vec<Finding> {
    let applies = |rule: &&Rule| rule.commands.is_empty() || rule.commands.contains(&command.name);
    let findings = super::all()
        .filter(applies)
        .filter_map(|rule| finding(rule, (rule.check)(command)?, command.run))
        .collect();
    earlier::note(command);
    findings
}

/// Adjusts a hit for what a snapshot can do about it.
fn finding(rule: &'static Rule, mut hit: Hit, run: &Invocation) -> Option<Finding> {
    let remote = hit.remote || run.remote;
    let unknown = |cause: &str| Stake::Unknown(cause.to_owned());
    if rule.class == Class::Lossy {
        // A routine command is not worth a warning each time that its target is a variable.
        hit.stakes
            .retain(|stake| !matches!(stake, Stake::Unknown(_)));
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
            instead: hit.instead,
            stakes: hit.stakes,
        }
    }
}
