//! Where a push goes, going by its arguments and git's config.

use std::collections::BTreeSet;

use gix::ObjectId;
use gix::bstr::BStr;

use super::refspec::{Refspec, short};
use crate::git::Repo;
use crate::git::refs::Target;
use crate::rules::command::Command;
use crate::shell::Word;

pub fn named_remote(command: &Command) -> Option<Word> {
    let operand = command.operands().first().map(|word| (*word).clone());
    operand.or_else(|| Some(command.options.value("repo")?.to_word()))
}

/// Its name, or the URL that was typed.
pub fn remote(command: &Command) -> String {
    let of_branch = |key| command.config(&format!("branch.{}.{key}", command.branch()?));
    named_remote(command)
        .map(|word| word.text)
        .or_else(|| of_branch("pushRemote"))
        .or_else(|| command.config("remote.pushDefault"))
        .or_else(|| of_branch("remote"))
        .unwrap_or_else(|| "origin".to_owned())
}

/// As typed, with what the config adds. None at all stands for the current branch under its own name.
pub fn refspecs(command: &Command) -> Vec<String> {
    let mut typed: Vec<_> = command
        .options
        .operands_from(1)
        .iter()
        .map(|word| word.text.clone())
        .collect();
    if command.name == "git send-pack" {
        let piped = command.run.stdin.iter().filter(|_| command.has("stdin"));
        typed.extend(piped.flat_map(|text| text.lines().map(str::to_owned)));
        return if typed.is_empty() {
            vec![":".to_owned()]
        } else {
            typed
        };
    }
    let configured = command.config_values(&format!("remote.{}.push", remote(command)));
    let default = command.config("push.default").unwrap_or_default();
    let to_upstream = |branch: &str| {
        let follows = matches!(&*default, "upstream" | "tracking");
        let upstream =
            follows.then(|| command.config(&format!("branch.{}.merge", short(branch))))??;
        Some(format!("{branch}:{upstream}"))
    };
    // git completes a bare name from the config, with the `+` that is there.
    let complete = |name: &str| {
        let full = ["", "refs/heads/", "refs/tags/"].map(|start| format!("{start}{name}"));
        let full = full
            .iter()
            .find(|it| it.starts_with("refs/") && command.facts().is_revision(it))?;
        let mapped = configured
            .iter()
            .map(|it| Refspec::parse(it))
            .find_map(|refspec| {
                let plus = if refspec.is_forced { "+" } else { "" };
                Some(format!("{plus}{full}:{}", refspec.map(full)?))
            });
        mapped.or_else(|| to_upstream(name))
    };
    let is_bare = |name: &str| !name.contains([':', '+']) && !command.has("delete");
    match &typed[..] {
        [] if command.options.has_any(&["all", "tags", "mirror"]) => Vec::new(),
        [] if !configured.is_empty() => configured,
        [] if default == "matching" => vec![":".to_owned()],
        [] => Vec::from_iter(command.branch().and_then(|branch| to_upstream(&branch))),
        _ => typed
            .into_iter()
            .map(|it| is_bare(&it).then(|| complete(&it)).flatten().unwrap_or(it))
            .collect(),
    }
}

/// The commits that it sends, going by what was last fetched.
pub fn unpushed_commits(command: &Command, repo: &Repo) -> Option<Vec<ObjectId>> {
    if command.options.has_any(&["dry-run", "delete"]) {
        return None;
    }
    let named = &repo.refs().ok()?.named;
    let tips_below = |start: &str| {
        let refs = named
            .iter()
            .filter(|(name, _)| name.starts_with(start.as_bytes()));
        BTreeSet::from_iter(refs.filter_map(|(_, target)| target.object()))
    };
    let mut refspecs = refspecs(command);
    for (option, refspec) in [
        ("all", "refs/heads/*"),
        ("tags", "refs/tags/*"),
        ("mirror", "refs/*"),
    ] {
        refspecs.extend(command.has(option).then(|| refspec.to_owned()));
    }
    if refspecs.is_empty() {
        refspecs.push("HEAD".to_owned());
    }
    let mut tips =
        BTreeSet::from_iter(command.call.steps.borrow().merged_or_tagged.iter().copied());
    for refspec in &refspecs {
        let from = Refspec::parse(refspec).from;
        match from.split_once('*') {
            Some((start, _)) => tips.extend(tips_below(start)),
            None if refspec == ":" => tips.extend(tips_below("refs/heads/")),
            None if from.is_empty() => {}
            None => {
                let switched_to = if from == "HEAD" {
                    command.branch()
                } else {
                    None
                };
                let tip = switched_to
                    .and_then(|it| repo.revision(&it))
                    .or_else(|| repo.revision(from));
                // A branch that an earlier step makes, or a name in a variable, is most likely the current one.
                tips.extend(tip.or_else(|| repo.revision("HEAD")));
            }
        }
    }
    let mut fetched = tips_below(&format!("refs/remotes/{}/", remote(command)));
    if fetched.is_empty() {
        fetched = tips_below("refs/remotes/");
    }
    repo.commits_only_on(&tips, &fetched).ok()
}

/// A local branch that a push takes to a branch of the remote.
pub struct Update {
    pub remote: String,
    pub from: String,
    pub to: String,
    /// The remote's branch as last fetched.
    pub fetched: Option<ObjectId>,
}

impl Update {
    /// None unless all that is pushed is such a branch.
    pub fn all(command: &Command) -> Option<Vec<Self>> {
        let is_wide = command
            .options
            .has_any(&["all", "tags", "mirror", "prune", "delete"]);
        let is_known = command
            .operands()
            .iter()
            .all(|word| super::text(word).is_ok());
        if !is_known || is_wide {
            return None;
        }
        let repo = command.repo()?;
        let remote = remote(command);
        let mut refspecs = refspecs(command);
        if refspecs.is_empty() {
            refspecs.push("HEAD".to_owned());
        }
        let update = |text: &String| {
            let refspec = Refspec::parse(text);
            let from = match refspec.from {
                "HEAD" | "@" => command.branch()?,
                name => short(name).to_owned(),
            };
            repo.refs()
                .ok()?
                .named
                .get(BStr::new(&format!("refs/heads/{from}")))?;
            let to = refspec.to.map_or(&*from, short).to_owned();
            let fetched = repo.revision(&format!("refs/remotes/{remote}/{to}"));
            Some(Self {
                remote: remote.clone(),
                from,
                to,
                fetched,
            })
        };
        refspecs.iter().map(update).collect()
    }

    /// Whether other people build on the remote's branch.
    pub fn is_to_shared_branch(&self, command: &Command) -> bool {
        let head = format!("refs/remotes/{}/HEAD", self.remote);
        let tracking = Target::Symbolic(format!("refs/remotes/{}/{}", self.remote, self.to).into());
        let repo = command.repo();
        let refs = repo.as_ref().and_then(|repo| repo.refs().ok());
        matches!(&*self.to, "main" | "master" | "trunk" | "develop")
            || self.to.starts_with("release")
            || refs.is_none_or(|refs| refs.named.get(BStr::new(&head)) == Some(&tracking))
    }

    /// Every commit that the local branch has been on.
    pub fn own_tips(&self, command: &Command) -> BTreeSet<ObjectId> {
        let name = format!("refs/heads/{}", self.from);
        command
            .repo()
            .map(|repo| repo.past_tips(&name))
            .unwrap_or_default()
    }

    /// Whether a force push would replace only this branch's own earlier state.
    pub fn replaces_own_work(&self, command: &Command) -> bool {
        !self.is_to_shared_branch(command)
            && self
                .fetched
                .is_some_and(|tip| self.own_tips(command).contains(&tip))
    }
}
