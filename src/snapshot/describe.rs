//! Words what is at stake right now, for a denial.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::Result;
use gix::bstr::{BStr, ByteSlice};

use super::capture::covers;
use super::summary::ref_name;
use super::{operation, remote};
use crate::disk::{self, Stat};
use crate::places::Places;
use crate::repo::pathspec::Pathspec;
use crate::repo::{Repo, Repos};
use crate::stake::{GitStake, Stake};
use crate::text::{self, count, path_from, printable, some_of};

const PATIENCE: Duration = Duration::from_millis(240);
/// Counting stops here, with time left to say "over".
const TIME_TO_COUNT: Duration = Duration::from_millis(40);

/// It gives less detail rather than take 300 ms.
pub fn describe(stakes: &[Stake], places: &Places) -> String {
    let deadline = Instant::now() + PATIENCE;
    let topics = Topic::all_in(stakes);
    let (sender, receiver) = mpsc::channel();
    let (asked, project) = (topics.clone(), places.project.clone());
    // The thread is left behind when time is up. It only reads, and ends with the process.
    let _ = std::thread::Builder::new().spawn(move || {
        let repos = Repos::default();
        asked
            .iter()
            .try_for_each(|topic| sender.send(topic.in_detail(&repos, &project)))
    });
    let mut items = Vec::new();
    for topic in &topics {
        let detail = receiver.recv_timeout(deadline.saturating_duration_since(Instant::now()));
        let words = detail
            .ok()
            .and_then(Result::ok)
            .unwrap_or_else(|| Some(topic.in_brief(&places.project)));
        items.extend(words.filter(|words| !words.is_empty() && !items.contains(words)));
    }
    match items.is_empty() && !stakes.is_empty() {
        true => "nothing that guard can see right now".to_owned(),
        false => items.join(", "),
    }
}

#[derive(Clone, PartialEq)]
enum Topic {
    Paths(Vec<PathBuf>),
    Git(PathBuf, GitStake),
    Unknown(String),
}

impl Topic {
    fn all_in(stakes: &[Stake]) -> Vec<Self> {
        const MOST: usize = 12;
        let (mut topics, mut paths) = (Vec::new(), BTreeSet::new());
        for stake in stakes {
            let topic = match stake {
                Stake::Path(path)
                | Stake::Content(path)
                | Stake::Git {
                    part: GitStake::Worktree(path),
                    ..
                } => {
                    paths.insert(path.clone());
                    continue;
                }
                Stake::Git { dir, part } => Self::Git(dir.clone(), part.clone()),
                Stake::Unknown(cause) => Self::Unknown(cause.clone()),
            };
            if topics.len() < MOST && !topics.contains(&topic) {
                topics.push(topic);
            }
        }
        (!paths.is_empty())
            .then(|| Self::Paths(paths.into_iter().collect()))
            .into_iter()
            .chain(topics)
            .collect()
    }

    fn in_brief(&self, project: &Path) -> String {
        let words = match self {
            Self::Paths(paths) => {
                return some_of(paths.iter().map(|path| path_from(project, path)));
            }
            Self::Unknown(cause) => return format!("unknown ({})", printable(cause)),
            Self::Git(_, stake) => match stake {
                GitStake::Edits { .. } | GitStake::Tracked { .. } => "any uncommitted edits",
                GitStake::Staged { .. } => "what is staged",
                GitStake::Untracked { .. } => "untracked files",
                GitStake::Ignored { .. } => "ignored files",
                GitStake::PerhapsIgnored { .. } => "any file that stops being ignored",
                GitStake::Stash => "the stash",
                GitStake::CurrentBranch => "commits of the current branch",
                GitStake::Ref(name) => return ref_name(name.as_str().into()),
                GitStake::Unreachable => "reflogs, and commits that only they keep",
                GitStake::History => "every branch and tag, and all history",
                GitStake::StaleWorktrees => "git's records of worktrees whose folders are missing",
                GitStake::Submodules { .. } => "the submodules' files and edits",
                GitStake::Remote { .. } => "commits on the remote",
                GitStake::Head
                | GitStake::Operation
                | GitStake::IgnoredInTheWayOf(_)
                | GitStake::Worktree(_) => "",
            },
        };
        words.to_owned()
    }

    /// None when the stake is empty just now.
    fn in_detail(&self, repos: &Repos, project: &Path) -> Result<Option<String>> {
        let (dir, stake) = match self {
            Self::Paths(paths) => return of_paths(paths, project),
            Self::Unknown(_) => return Ok(Some(self.in_brief(project))),
            Self::Git(dir, stake) => (dir, stake),
        };
        let Some(repo) = repos.containing(dir)? else {
            return Ok(None);
        };
        let spec = |pathspecs: &[String]| Pathspec::new(&repo, dir, pathspecs);
        Ok(match stake {
            GitStake::Edits { pathspecs, .. } | GitStake::Tracked { pathspecs } => {
                listed(&repo.changed(&mut spec(pathspecs)?)?, "file")
                    .map(|files| format!("edits in {files}"))
            }
            GitStake::Untracked { pathspecs, nested } => listed(
                &unlisted(&repo, &mut spec(pathspecs)?, false, *nested)?,
                "untracked file",
            ),
            GitStake::Ignored { pathspecs, nested } => listed(
                &unlisted(&repo, &mut spec(pathspecs)?, true, *nested)?,
                "ignored path",
            ),
            GitStake::Stash => of_stash(&repo)?,
            GitStake::CurrentBranch => only_on(&repo, repo.refs()?.current_branch())?,
            GitStake::Ref(name) => repo.refs()?.named.contains_key(BStr::new(name)).then(|| {
                let commits = only_on(&repo, Some(name.as_str().into())).ok().flatten();
                format!(
                    "{}{}",
                    self.in_brief(project),
                    commits
                        .map(|commits| format!(" with {commits}"))
                        .unwrap_or_default()
                )
            }),
            GitStake::Operation => {
                operation::is_under_way(&repo).then(|| "the merge or rebase under way".to_owned())
            }
            GitStake::Remote {
                remote,
                refspecs,
                every_ref,
                ..
            } => of_remote(&repo, remote.as_deref(), refspecs, *every_ref)?,
            GitStake::Staged { .. } => None,
            _ => Some(self.in_brief(project)),
        })
    }
}

fn listed(paths: &[PathBuf], noun: &str) -> Option<String> {
    let names = some_of(paths.iter().map(|path| printable(&path.to_string_lossy())));
    (!paths.is_empty()).then(|| format!("{} ({names})", count(paths.len(), noun)))
}

fn of_paths(paths: &[PathBuf], project: &Path) -> Result<Option<String>> {
    let (start, mut queue) = (Instant::now(), paths.to_vec());
    let (mut files, mut bytes) = (0, 0);
    while let Some(path) = queue.pop_if(|_| start.elapsed() < TIME_TO_COUNT) {
        match Stat::of(&path)? {
            Some(stat) if stat.is_folder() => {
                queue.extend(disk::list(&path)?.iter().map(|name| path.join(name)))
            }
            Some(stat) => (files, bytes) = (files + 1, bytes + stat.size),
            None => {}
        }
    }
    let names = some_of(paths.iter().map(|path| path_from(project, path)));
    let over = if queue.is_empty() { "" } else { "over " };
    let history = if paths
        .iter()
        .any(|path| path.ends_with(".git") || path.join(".git").is_dir())
    {
        ", with a repository's history"
    } else {
        ""
    };
    let exists = paths.iter().any(|path| path.symlink_metadata().is_ok());
    Ok(exists.then(|| {
        format!(
            "{names} ({over}{}, {}{history})",
            count(files, "file"),
            text::bytes(bytes)
        )
    }))
}

fn unlisted(repo: &Repo, spec: &mut Pathspec, ignored: bool, nested: bool) -> Result<Vec<PathBuf>> {
    let found = repo.sort_out(&repo.survey()?.unlisted, usize::MAX)?;
    let items = if ignored {
        found.ignored
    } else {
        found.untracked
    };
    let lost = items.into_iter().filter(|item| {
        if item.is_repository {
            nested
        } else {
            ignored || !item.stat.is_folder()
        }
    });
    Ok(lost
        .filter(|item| covers(spec, &item.path, item.stat.is_folder()))
        .map(|item| item.path)
        .collect())
}

fn of_stash(repo: &Repo) -> Result<Option<String>> {
    let stash = &repo.refs()?.stash;
    let messages = some_of(
        stash
            .iter()
            .rev()
            .map(|entry| text::shortened(&entry.message.to_str_lossy(), 40)),
    );
    Ok((!stash.is_empty()).then(|| format!("{} ({messages})", count(stash.len(), "stash"))))
}

/// The commits that only this ref has, or with none, only a detached HEAD.
fn only_on(repo: &Repo, name: Option<&BStr>) -> Result<Option<String>> {
    let refs = repo.refs()?;
    let tip = name
        .map_or(Some(&refs.head), |name| refs.named.get(name))
        .and_then(|target| target.object());
    let others = refs
        .named
        .iter()
        .filter(|(other, _)| Some(other.as_bstr()) != name)
        .filter_map(|(_, target)| target.object());
    Ok(
        match repo
            .commits_only_on(&tip.into_iter().collect(), &others.collect())?
            .len()
        {
            0 => None,
            1 => Some("1 commit that is on no other branch".to_owned()),
            commits => Some(format!("{commits} commits that are on no other branch")),
        },
    )
}

fn of_remote(
    repo: &Repo,
    remote: Option<&str>,
    refspecs: &[String],
    every_ref: bool,
) -> Result<Option<String>> {
    let (remote, tips) = remote::tips(repo, remote, refspecs, every_ref)?;
    let remote = printable(&crate::redact::redact(&remote));
    if tips.is_empty() {
        return Ok(Some(format!("whatever this push overwrites on {remote}")));
    }
    let local = repo
        .refs()?
        .named
        .iter()
        .filter(|(name, _)| name.starts_with(b"refs/heads/"));
    let commits = repo.commits_only_on(
        &tips.iter().map(|tip| tip.id).collect(),
        &local.filter_map(|(_, target)| target.object()).collect(),
    )?;
    let names = some_of(tips.iter().map(|tip| ref_name(tip.name.as_str().into())));
    Ok(Some(match commits.len() {
        0 => format!("{names} on {remote}, and any commit pushed there since the last fetch"),
        commits => format!(
            "{names} on {remote}, with {} that no local branch has",
            count(commits, "commit")
        ),
    }))
}
