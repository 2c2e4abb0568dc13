//! HEAD, refs and the stash. gix cannot read a reftable, so there the `git` program does.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use gix::ObjectId;
use gix::bstr::{BStr, BString, ByteSlice};
use serde::{Deserialize, Serialize};
use serde_with::{DisplayFromStr, serde_as};

use super::{Repo, once};
use crate::model::encoding::Text;
use crate::model::places::resolve;
use crate::platform::disk::{self, if_present};

pub const GUARD_REFS: &str = "refs/guard/";
pub const STASH: &str = "refs/stash";
/// The state of an operation that a reftable repository keeps in its table, and others in files.
pub const OPERATION_REFS: [&str; 4] = [
    "CHERRY_PICK_HEAD",
    "REVERT_HEAD",
    "REBASE_HEAD",
    "MERGE_AUTOSTASH",
];

/// Whether a snapshot may hold a ref of this name.
pub fn is_ordinary(name: &[u8]) -> bool {
    let is_named = name.starts_with(b"refs/") && !name.starts_with(GUARD_REFS.as_bytes());
    is_named || OPERATION_REFS.iter().any(|known| known.as_bytes() == name)
}

/// Whether all worktrees have one ref of this name.
pub fn is_shared(name: &[u8]) -> bool {
    let per_worktree = ["refs/bisect/", "refs/worktree/", "refs/rewritten/"];
    name.starts_with(b"refs/")
        && !per_worktree
            .iter()
            .any(|it| name.starts_with(it.as_bytes()))
}

#[serde_as]
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    Object(#[serde_as(as = "DisplayFromStr")] ObjectId),
    Symbolic(#[serde_as(as = "Text")] BString),
}

impl Target {
    pub fn object(&self) -> Option<ObjectId> {
        match self {
            Self::Object(id) => Some(*id),
            Self::Symbolic(_) => None,
        }
    }
}

impl From<gix::refs::Target> for Target {
    fn from(target: gix::refs::Target) -> Self {
        match target {
            gix::refs::Target::Object(id) => Self::Object(id),
            gix::refs::Target::Symbolic(name) => Self::Symbolic(name.into_inner()),
        }
    }
}

#[serde_as]
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct StashEntry {
    #[serde_as(as = "DisplayFromStr")]
    pub id: ObjectId,
    /// Who and when, as in a reflog. Empty for a tip whose reflog line has expired.
    #[serde_as(as = "Text")]
    pub signature: BString,
    #[serde_as(as = "Text")]
    pub message: BString,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Refs {
    pub head: Target,
    /// All but the stash and guard's own.
    pub named: BTreeMap<BString, Target>,
    /// Oldest first.
    pub stash: Vec<StashEntry>,
}

impl Refs {
    /// The object that a target leads to. None for a branch with no commit yet.
    pub fn resolve<'a>(&'a self, target: &'a Target) -> Option<ObjectId> {
        let hops = std::iter::successors(Some(target), |target| match target {
            Target::Symbolic(name) => self.named.get(name),
            Target::Object(_) => None,
        });
        hops.take(6).find_map(Target::object)
    }

    pub fn head_commit(&self) -> Option<ObjectId> {
        self.resolve(&self.head)
    }

    pub fn current_branch(&self) -> Option<&BStr> {
        match &self.head {
            Target::Symbolic(name) => Some(name.as_bstr()),
            Target::Object(_) => None,
        }
    }

    /// Every object that these refs keep alive.
    pub fn tips(&self) -> BTreeSet<ObjectId> {
        let named = [&self.head].into_iter().chain(self.named.values());
        named
            .filter_map(Target::object)
            .chain(self.stash.iter().map(|entry| entry.id))
            .collect()
    }
}

impl Repo {
    pub fn is_reftable(&self) -> bool {
        self.setting("extensions.refStorage")
            .is_some_and(|storage| storage == "reftable")
    }

    pub fn head_commit(&self) -> Result<Option<ObjectId>> {
        if self.is_reftable() {
            return Ok(self.revision("HEAD"));
        }
        Ok(self.git.head()?.id().map(gix::Id::detach))
    }

    /// The object that a revision names, if it names one.
    pub fn revision(&self, revision: &str) -> Option<ObjectId> {
        if self.is_reftable() {
            let printed =
                self.run_git(["rev-parse", "-q", "--verify", "--end-of-options", revision]);
            return ObjectId::from_hex(printed.ok()?.trim()).ok();
        }
        Some(self.git.rev_parse_single(revision).ok()?.detach())
    }

    pub fn refs(&self) -> Result<&Refs> {
        once(&self.refs, || self.read_refs())
    }

    pub fn read_refs(&self) -> Result<Refs> {
        let (head, mut named) = if self.is_reftable() {
            self.read_reftable()?
        } else {
            self.read_ref_files()?
        };
        named.retain(|name, _| is_ordinary(name));
        let stash = match named.remove(BStr::new(STASH)).and_then(|tip| tip.object()) {
            Some(tip) => self.read_stash(tip)?,
            None => Vec::new(),
        };
        Ok(Refs { head, named, stash })
    }

    fn read_ref_files(&self) -> Result<(Target, BTreeMap<BString, Target>)> {
        let head = self
            .git
            .refs
            .find("HEAD")
            .context("cannot read HEAD")?
            .target;
        let store = self.git.refs.iter()?;
        // Like git, pass over a ref that cannot be read.
        let named = store
            .all()?
            .flatten()
            .map(|found| (found.name.into_inner(), found.target.into()));
        Ok((head.into(), named.collect()))
    }

    fn read_reftable(&self) -> Result<(Target, BTreeMap<BString, Target>)> {
        let head = match self.run_git(["symbolic-ref", "-q", "HEAD"]) {
            Ok(name) => Target::Symbolic(name.trim().into()),
            Err(_) => Target::Object(self.revision("HEAD").context("cannot read HEAD")?),
        };
        let mut named = BTreeMap::new();
        for line in self
            .run_git([
                "for-each-ref",
                "--include-root-refs",
                "--format=%(refname) %(objectname) %(symref)",
            ])?
            .lines()
        {
            match line.split_str(" ").collect::<Vec<_>>()[..] {
                [name, id, b""] => {
                    named.insert(name.into(), Target::Object(ObjectId::from_hex(id)?))
                }
                [name, _, target] => named.insert(name.into(), Target::Symbolic(target.into())),
                _ => None,
            };
        }
        Ok((head, named))
    }

    fn read_stash(&self, tip: ObjectId) -> Result<Vec<StashEntry>> {
        let log = if self.is_reftable() {
            self.run_git([
                "log",
                "-g",
                "--no-show-signature",
                "--format=- %H %gn <%ge>%x09%gs",
                STASH,
            ])?
        } else {
            if_present(std::fs::read(self.common_dir.join("logs").join(STASH)))?.unwrap_or_default()
        };
        let parse = |line: &[u8]| {
            let (_old, rest) = line.split_once_str(" ")?;
            let (id, rest) = rest.split_once_str(" ")?;
            let (signature, message) = rest.split_once_str("\t").unwrap_or((rest, b""));
            Some(StashEntry {
                id: ObjectId::from_hex(id).ok()?,
                signature: signature.into(),
                message: message.into(),
            })
        };
        let mut entries: Vec<_> = log.lines().filter_map(parse).collect();
        if self.is_reftable() {
            entries.reverse();
        }
        if entries.iter().all(|entry| entry.id != tip) {
            entries.push(StashEntry {
                id: tip,
                signature: BString::default(),
                message: BString::default(),
            });
        }
        Ok(entries)
    }

    /// Oldest first, but newest first for a reftable. The second field of a line is the new commit.
    fn reflog(&self, name: &BStr) -> Vec<u8> {
        let folder = if name == "HEAD" {
            &self.git_dir
        } else {
            &self.common_dir
        };
        let log = if self.is_reftable() {
            self.run_git([
                "log",
                "-g",
                "-n1000",
                "--format=- %H%x09%gs",
                "--end-of-options",
                &name.to_str_lossy(),
            ])
            .ok()
        } else {
            std::fs::read(folder.join("logs").join(super::as_path(name))).ok()
        };
        log.unwrap_or_default()
    }

    /// What moved a ref since it was at `old`, as its reflog words it: `commit (amend)`, `reset`.
    pub fn actions_since(&self, name: &BStr, old: ObjectId) -> Vec<String> {
        let log = self.reflog(name);
        let mut lines = Vec::from_iter(log.lines());
        if !self.is_reftable() {
            lines.reverse();
        }
        let old = old.to_string();
        let newer = lines
            .into_iter()
            .take_while(|line| line.fields().nth(1) != Some(old.as_bytes()));
        let action = |line: &[u8]| {
            Some(
                line.split_once_str("\t")?
                    .1
                    .split_str(":")
                    .next()?
                    .to_str_lossy()
                    .into_owned(),
            )
        };
        newer.filter_map(action).collect()
    }

    /// The commit that a ref is on, and those in its reflog.
    pub fn past_tips(&self, name: &str) -> BTreeSet<ObjectId> {
        let log = self.reflog(name.into());
        let new_id = |line: &[u8]| ObjectId::from_hex(line.fields().nth(1)?).ok();
        log.lines()
            .filter_map(new_id)
            .chain(self.revision(name))
            .collect()
    }

    /// The configured remote that a push to this name or URL reaches.
    pub fn remote_named_by(&self, typed: &str) -> Option<String> {
        let place = |url: &str| {
            resolve(
                &self
                    .root
                    .join(url.trim_end_matches('/').trim_end_matches(".git")),
            )
        };
        let has_url = |name: &&String| {
            self.setting(&format!("remote.{name}.url"))
                .is_some_and(|url| place(&url) == place(typed))
        };
        let names: Vec<_> = self
            .git
            .remote_names()
            .iter()
            .map(ToString::to_string)
            .collect();
        names
            .iter()
            .find(|name| *name == typed)
            .or_else(|| names.iter().find(has_url))
            .cloned()
    }

    /// Opened at their git folders, which are there even if their files are not.
    pub fn other_worktrees(&self) -> impl Iterator<Item = Self> {
        let linked = disk::children(&self.common_dir.join("worktrees")).unwrap_or_default();
        let has_main = self.is_linked_worktree() && self.is_enabled("core.bare") != Some(true);
        let git_dirs = linked
            .into_iter()
            .chain(has_main.then(|| self.common_dir.clone()));
        git_dirs
            .filter(|it| *it != self.git_dir)
            .filter_map(|it| Self::at(&it).ok())
    }

    pub fn is_on(&self, branch: &BStr) -> bool {
        self.refs()
            .is_ok_and(|refs| refs.current_branch() == Some(branch))
    }

    /// The branches that HEAD has left or come to since then, by its reflog. A reftable tells of none.
    pub fn branches_visited_since(&self, seconds: i64) -> Vec<BString> {
        let log = self.reflog("HEAD".into());
        let switches = log.lines().filter_map(|line| {
            let (who, names) = line.split_once_str("\tcheckout: moving from ")?;
            let time: i64 = who.rsplit_str(" ").nth(1)?.to_str().ok()?.parse().ok()?;
            (time >= seconds).then(|| names.split_str(" to "))
        });
        switches
            .flatten()
            .map(|name| [b"refs/heads/", name].concat().into())
            .collect()
    }

    /// The current branch's namesakes on remotes, as `origin/main`, that a push has moved since then. None with a reftable.
    pub fn pushed_since(&self, time: SystemTime) -> Vec<String> {
        let branch = self
            .refs()
            .ok()
            .and_then(|it| it.current_branch()?.strip_prefix(b"refs/heads/"));
        let logs = self.common_dir.join("logs/refs/remotes");
        let is_pushed = |name: &PathBuf| {
            let log = logs.join(name);
            log.metadata()
                .and_then(|it| it.modified())
                .is_ok_and(|it| it >= time)
                && std::fs::read(log).is_ok_and(|it| it.ends_with(b"\tupdate by push\n"))
        };
        let remotes = disk::list(&logs).unwrap_or_default();
        let names = remotes
            .iter()
            .filter_map(|remote| Some(Path::new(remote).join(super::as_path(branch?))));
        names
            .filter(is_pushed)
            .map(|name| super::as_bytes(&name).to_string())
            .collect()
    }

    /// The ids under `refs/guard/`. It opens none of the refs, as there can be thousands.
    pub fn snapshot_ids(&self) -> Result<BTreeSet<String>> {
        if self.is_reftable() {
            let names =
                self.run_git(["for-each-ref", "--format=%(refname:lstrip=2)", GUARD_REFS])?;
            return Ok(names
                .lines()
                .map(|name| name.to_str_lossy().into_owned())
                .collect());
        }
        let mut ids = BTreeSet::new();
        for entry in if_present(std::fs::read_dir(self.common_dir.join(GUARD_REFS)))?
            .into_iter()
            .flatten()
        {
            ids.extend(entry?.file_name().into_string());
        }
        if let Some(packed) = self.git.refs.cached_packed_buffer()? {
            let names = packed.iter_prefixed(GUARD_REFS.into())?.flatten();
            ids.extend(names.map(|found| found.name.as_bstr()[GUARD_REFS.len()..].to_string()));
        }
        Ok(ids)
    }

    /// Runs `git` on this repository with its hooks off, and returns what it printed.
    pub fn run_git(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<Vec<u8>> {
        let output = Command::new("git")
            .arg("--git-dir")
            .arg(&self.git_dir)
            .args([
                "-c",
                "core.hooksPath=/dev/null",
                "-c",
                "user.useConfigOnly=false",
            ])
            .args(args)
            .stdin(Stdio::null())
            .output()
            .context("cannot run git, which a reftable repository needs")?;
        ensure!(
            output.status.success(),
            "git failed: {}",
            output.stderr.trim().as_bstr()
        );
        Ok(output.stdout)
    }
}
