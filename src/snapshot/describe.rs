//! Words what is at stake right now, for a denial.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::Result;
use gix::bstr::{BStr, ByteSlice};

use crate::git::pathspec::Pathspec;
use crate::git::{Repo, Repos, in_progress};
use crate::model::places::Places;
use crate::model::rebuildable::is_cache;
use crate::model::stake::{GitStake, Stake};
use crate::model::text::{self, count, path_from, printable, some_of};
use crate::platform::OrLog;
use crate::platform::disk::{self, Stat};
use crate::platform::paths::as_text;
use crate::snapshot::coverage::Coverage;
use crate::snapshot::model::summary::ref_name;
use crate::snapshot::remote;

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
    std::thread::Builder::new()
        .spawn(move || {
            let repos = Repos::default();
            asked
                .iter()
                .try_for_each(|topic| sender.send(topic.in_detail(&repos, &project)))
        })
        .or_log();
    let mut items = Vec::new();
    for topic in &topics {
        let detail = receiver.recv_timeout(deadline.saturating_duration_since(Instant::now()));
        let words = detail
            .ok()
            .and_then(Result::ok)
            .unwrap_or_else(|| Some(topic.in_brief(&places.project)));
        items.extend(words.filter(|words| !words.is_empty() && !items.contains(words)));
    }
    if items.is_empty() && !stakes.is_empty() {
        "nothing that guard can see right now".to_owned()
    } else {
        items.join(", ")
    }
}

#[derive(Clone, PartialEq)]
enum Topic {
    Paths(Vec<PathBuf>),
    Git(PathBuf, GitStake),
    /// Known in full without a look.
    Named(String),
    Worktree(PathBuf),
}

impl Topic {
    fn all_in(stakes: &[Stake]) -> Vec<Self> {
        const MOST: usize = 12;
        let (mut topics, mut paths) = (Vec::new(), BTreeSet::new());
        for stake in stakes {
            let topic = match stake {
                Stake::Git {
                    part: GitStake::Worktree(root),
                    ..
                } => Self::Worktree(root.clone()),
                Stake::Path(root) if topics.len() < MOST && is_linked_worktree(root) => {
                    Self::Worktree(root.clone())
                }
                Stake::Path(path) | Stake::Content(path) => {
                    paths.insert(path.clone());
                    continue;
                }
                Stake::Git { dir, part } => Self::Git(dir.clone(), part.clone()),
                Stake::Database(database) => Self::Named(database.to_string()),
                Stake::Volumes(volumes) => Self::Named(volumes.to_string()),
                Stake::Unknown(cause) => Self::Named(format!("unknown ({cause})")),
            };
            if topics.len() < MOST && !topics.contains(&topic) {
                topics.push(topic);
            }
        }
        if !paths.is_empty() {
            topics.insert(0, Self::Paths(paths.into_iter().collect()));
        }
        topics
    }

    fn in_brief(&self, project: &Path) -> String {
        let words = match self {
            Self::Paths(paths) => {
                return some_of(paths.iter().map(|path| path_from(project, path)));
            }
            Self::Named(words) => return printable(words),
            Self::Worktree(root) => return format!("the worktree {}", path_from(project, root)),
            Self::Git(_, stake) => match stake {
                GitStake::Edits { .. } | GitStake::Tracked { .. } => "any uncommitted edits",
                GitStake::Staged { .. } => "what is staged",
                GitStake::Untracked { .. } => "untracked files",
                GitStake::Ignored { .. } => "ignored files",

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
            Self::Named(_) => return Ok(Some(self.in_brief(project))),
            Self::Worktree(root) => {
                return Ok(of_worktree(root)?
                    .map(|work| format!("{} with {work}", self.in_brief(project))));
            }
            Self::Git(dir, stake) => (dir, stake),
        };
        let Some(repo) = repos.containing(dir)? else {
            return Ok(None);
        };
        let mut covered = Coverage::of(&repo, dir, stake)?;
        Ok(match stake {
            GitStake::Edits { .. } | GitStake::Tracked { .. } => {
                listed(&repo.changed(&mut covered.spec)?, "file")
                    .map(|files| format!("edits in {files}"))
            }
            GitStake::Untracked { .. } => listed(&unlisted(&repo, &mut covered)?, "untracked file"),
            GitStake::Ignored { .. } => listed(&unlisted(&repo, &mut covered)?, "ignored path"),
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
                in_progress::is_under_way(&repo).then(|| "the merge or rebase under way".to_owned())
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
    let names = some_of(paths.iter().map(|path| printable(&as_text(path))));
    (!paths.is_empty()).then(|| format!("{} ({names})", count(paths.len(), noun)))
}

fn of_paths(paths: &[PathBuf], project: &Path) -> Result<Option<String>> {
    let (start, mut queue) = (Instant::now(), paths.to_vec());
    let (mut files, mut bytes) = (0, 0);
    while start.elapsed() < TIME_TO_COUNT
        && let Some(path) = queue.pop()
    {
        match Stat::of(&path)? {
            Some(stat) if stat.is_folder() => {
                queue.extend(disk::list(&path)?.iter().map(|name| path.join(name)))
            }
            Some(stat) => {
                files += 1;
                bytes += stat.size;
            }
            None => {}
        }
    }
    let present = Vec::from_iter(paths.iter().filter(|path| path.symlink_metadata().is_ok()));
    let names = some_of(present.iter().map(|path| path_from(project, path)));
    let over = if queue.is_empty() { "" } else { "over " };
    let history = if paths
        .iter()
        .any(|path| path.ends_with(".git") || path.join(".git").is_dir())
    {
        ", with a repository's history"
    } else {
        ""
    };
    Ok((!present.is_empty()).then(|| {
        format!(
            "{names} ({over}{}, {}{history})",
            count(files, "file"),
            text::bytes(bytes)
        )
    }))
}

fn unlisted(repo: &Repo, covered: &mut Coverage) -> Result<Vec<PathBuf>> {
    let mut found = repo.sort_out(&repo.survey()?.unlisted, usize::MAX)?;
    (found.untracked).retain(|item| item.is_repository || !item.stat.is_folder());
    let items = covered.unlisted(&found, false);
    Ok(items.iter().map(|item| item.path.clone()).collect())
}

fn is_linked_worktree(root: &Path) -> bool {
    root.join(".git").is_file() && Repo::at(root).is_ok_and(|repo| repo.is_linked_worktree())
}

/// Its committed files are in the repository, which stays.
fn of_worktree(root: &Path) -> Result<Option<String>> {
    if !root.exists() {
        return Ok(None);
    }
    let repo = Repo::at(root)?;
    let found = repo.sort_out(&repo.survey()?.unlisted, usize::MAX)?;
    let untracked = found
        .untracked
        .into_iter()
        .filter(|it| it.is_repository || !it.stat.is_folder());
    let mut uncommitted = repo.changed(&mut Pathspec::everything(&repo)?)?;
    uncommitted.extend(untracked.map(|it| it.path));
    let mut ignored: Vec<_> = found.ignored.into_iter().map(|it| it.path).collect();
    ignored.retain(|path| !is_cache(&root.join(path)));
    let commits = only_on(&repo, repo.refs()?.current_branch())?;
    let parts = [
        listed(&uncommitted, "uncommitted file"),
        listed(&ignored, "ignored path"),
        commits,
    ];
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    Ok(Some(if parts.is_empty() {
        "no uncommitted file and no unmerged commit".to_owned()
    } else {
        text::and_list(&parts)
    }))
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
    let remote = printable(&crate::secrets::redact(&remote));
    if tips.is_empty() {
        return Ok(Some(format!("whatever this push overwrites on {remote}")));
    }
    let names = some_of(tips.iter().map(|tip| ref_name(tip.name.as_str().into())));
    Ok(Some(match remote::dropped(repo, &tips, refspecs)? {
        None => format!("{names} on {remote}, and any commit pushed there since the last fetch"),
        Some(commits) => format!("{names} on {remote}, which would lose {commits}"),
    }))
}
