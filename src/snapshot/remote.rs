//! What a push overwrites on a remote, as far as the last fetch tells, and the push that reverses it.

use std::path::{Path, PathBuf};

use anyhow::Result;
use gix::bstr::{BStr, ByteSlice};

use crate::git::Repo;
use crate::git::refs::Refs;
use crate::model::places::worktree_of;
use crate::model::text::{count, printable, quoted_path, quoted_word, shortened, some_of};
use crate::secrets::redact;
use crate::snapshot::model::RemoteTip;

/// The remote that a push goes to, and its refs that the push could overwrite or delete.
pub fn tips(
    repo: &Repo,
    remote: Option<&str>,
    refspecs: &[String],
    every_ref: bool,
) -> Result<(String, Vec<RemoteTip>)> {
    let refs = repo.refs()?;
    let branch = refs
        .current_branch()
        .and_then(|name| name.strip_prefix(b"refs/heads/"))
        .unwrap_or_default()
        .to_str_lossy();
    let defaults = [
        format!("branch.{branch}.pushRemote"),
        "remote.pushDefault".to_owned(),
        format!("branch.{branch}.remote"),
    ];
    let remote = remote
        .map(str::to_owned)
        .or_else(|| defaults.iter().find_map(|key| repo.setting(key)));
    let remote = remote.unwrap_or_else(|| "origin".to_owned());

    let mut destinations: Vec<String> = refspecs
        .iter()
        .map(|refspec| destination(refspec, &branch))
        .collect();
    if refspecs.is_empty() {
        let follows_upstream = repo
            .setting("push.default")
            .is_some_and(|mode| matches!(&*mode, "upstream" | "tracking"));
        let upstream = repo
            .setting(&format!("branch.{branch}.merge"))
            .filter(|_| follows_upstream);
        destinations.push(upstream.unwrap_or_else(|| branch.to_string()));
    }
    let is_named = |name: &str| {
        let short = name.splitn(3, '/').nth(2).unwrap_or(name);
        let matches = |pattern: &String, text: &str| {
            gix::glob::wildmatch(
                pattern.as_str().into(),
                text.into(),
                gix::glob::wildmatch::Mode::empty(),
            )
        };
        destinations.iter().any(|pattern| {
            matches(pattern, name)
                || matches(pattern, short)
                || pattern.strip_prefix("heads/") == Some(short)
        })
    };
    let configured = repo
        .remote_named_by(&remote)
        .unwrap_or_else(|| remote.clone());
    // A URL is kept for the push that reverses this one, unless it holds a password.
    let remote = if redact(&remote) == remote {
        remote
    } else {
        configured.clone()
    };
    let tips = last_fetched(refs, &configured)
        .map(|tip| RemoteTip {
            remote: remote.clone(),
            ..tip
        })
        .filter(|tip| is_named(&tip.name) || (every_ref && tip.name.starts_with("refs/heads/")));
    // A tag that is pushed by name differs from the remote's, so it cannot stand in for that.
    let is_overwritten = |tip: &RemoteTip| {
        let overwrites = |refspec: &String| {
            let has_source = refspec.starts_with('+') || refspec.find(':').is_some_and(|at| at > 0);
            has_source && tip.name.ends_with(&destination(refspec, &branch))
        };
        is_tag(&tip.name) && refspecs.iter().any(overwrites)
    };
    let tips = tips.filter(|tip| !is_overwritten(tip)).collect();
    Ok((remote, tips))
}

pub const TAGS_ARE_UNKNOWN: &str = "git keeps no record of a remote's tags: a deleted one is saved as it is here, and an overwritten one is not saved.";

pub fn is_tag(name: &str) -> bool {
    name.starts_with("refs/tags/")
}

/// What a snapshot does not cover of a push.
pub fn caveat(
    repo: &Repo,
    remote: &str,
    tips: &[RemoteTip],
    refspecs: &[String],
    every_ref: bool,
) -> Result<String> {
    let remote = printable(&redact(remote));
    if tips.is_empty() {
        return Ok(format!(
            "Nothing on {remote} is saved, as there is no fetched record of what this push overwrites."
        ));
    }
    let named = &repo.refs()?.named;
    let names_a_tag = |refspec: &String| {
        let name = destination(refspec, "");
        is_tag(&name) || named.contains_key(BStr::new(&format!("refs/tags/{name}")))
    };
    let drops = dropped(repo, tips, refspecs)?
        .map(|commits| format!("The push drops {commits}. "))
        .unwrap_or_default();
    let branches =
        format!("{drops}{remote} is saved as last fetched: newer commits there are not covered.");
    Ok(
        match (
            tips.iter().all(|tip| is_tag(&tip.name)),
            every_ref || refspecs.iter().any(names_a_tag),
        ) {
            (true, _) => TAGS_ARE_UNKNOWN.to_owned(),
            (false, true) => format!("{branches} {TAGS_ARE_UNKNOWN}"),
            (false, false) => branches,
        },
    )
}

/// The fetched commits that the push takes off the remote's branches, in words.
pub fn dropped(repo: &Repo, tips: &[RemoteTip], refspecs: &[String]) -> Result<Option<String>> {
    let branch = repo
        .refs()?
        .current_branch()
        .map(ToString::to_string)
        .unwrap_or_default();
    let source = |tip: &RemoteTip| {
        let is_to_tip = |refspec: &&String| {
            let to = destination(refspec, &branch);
            tip.name == to || tip.name.strip_prefix("refs/heads/") == Some(&to)
        };
        match refspecs.iter().find(is_to_tip) {
            Some(refspec) => repo.revision(refspec.trim_start_matches('+').split(':').next()?),
            None => repo.revision(&tip.name),
        }
    };
    let mut commits = std::collections::BTreeSet::new();
    for tip in tips.iter().filter(|tip| !is_tag(&tip.name)) {
        for id in repo.commits_only_on(&[tip.id].into(), &source(tip).into_iter().collect())? {
            commits.insert((repo.git.find_commit(id)?.time()?.seconds, id));
        }
    }
    let name = |(_, id): &(i64, gix::ObjectId)| {
        let subject = repo
            .git
            .find_commit(*id)
            .ok()
            .and_then(|it| Some(it.message().ok()?.summary().to_string()));
        format!(
            "{} {}",
            id.to_hex_with_len(7),
            shortened(&redact(&subject.unwrap_or_default()), 50)
        )
    };
    let names = some_of(commits.iter().rev().map(name));
    Ok((!commits.is_empty()).then(|| format!("{} ({names})", count(commits.len(), "commit"))))
}

fn destination(refspec: &str, current_branch: &str) -> String {
    match refspec
        .trim_start_matches('+')
        .rsplit(':')
        .next()
        .unwrap_or_default()
    {
        "HEAD" | "@" => current_branch.to_owned(),
        "" => "refs/heads/*".to_owned(),
        name => name.to_owned(),
    }
}

/// git keeps no record of a remote's tags, so the local ones stand in.
fn last_fetched<'a>(refs: &'a Refs, remote: &'a str) -> impl Iterator<Item = RemoteTip> + 'a {
    let prefix = format!("refs/remotes/{remote}/");
    let is_configured = refs
        .named
        .keys()
        .any(|name| name.starts_with(prefix.as_bytes()));
    refs.named
        .iter()
        .filter(move |_| is_configured)
        .filter_map(move |(name, target)| {
            let name = match name.strip_prefix(prefix.as_bytes()) {
                Some(branch) => format!("refs/heads/{}", BStr::new(branch)),
                None => name.starts_with(b"refs/tags/").then(|| name.to_string())?,
            };
            Some(RemoteTip {
                remote: remote.to_owned(),
                name,
                id: target.object()?,
            })
        })
}

/// A push that puts back what another overwrote.
pub struct Reversal {
    worktree: PathBuf,
    arguments: Vec<String>,
}

impl Reversal {
    /// For a person to paste in `cwd`.
    pub fn command(&self, cwd: &Path) -> String {
        let mut words = vec!["git".to_owned()];
        if worktree_of(cwd) != Some(&self.worktree) {
            words.extend(["-C".to_owned(), quoted_path(&self.worktree)]);
        }
        words.extend(self.arguments.iter().map(quoted_word));
        words.join(" ")
    }
}

/// One for each remote.
pub fn reversals(repo: &Repo, tips: &[RemoteTip]) -> Vec<Reversal> {
    let command = |tips: &[RemoteTip]| {
        let remote = &tips[0].remote;
        let mut words = Vec::new();
        if repo.is_enabled(&format!("remote.{remote}.mirror")) == Some(true) {
            words.extend(["-c".to_owned(), format!("remote.{remote}.mirror=false")]);
        }
        // A lease needs a remote-tracking ref, which a tag or a URL does not have.
        let is_url = repo.setting(&format!("remote.{remote}.url")).is_none();
        let has_no_lease = is_url || tips.iter().any(|tip| is_tag(&tip.name));
        words.extend(
            [
                "push",
                if has_no_lease {
                    "--force"
                } else {
                    "--force-with-lease"
                },
                remote,
            ]
            .map(str::to_owned),
        );
        words.extend(tips.iter().map(|tip| format!("{}:{}", tip.id, tip.name)));
        (!remote.starts_with('-')).then(|| Reversal {
            worktree: repo.root.clone(),
            arguments: words,
        })
    };
    tips.chunk_by(|a, b| a.remote == b.remote)
        .filter_map(command)
        .collect()
}
