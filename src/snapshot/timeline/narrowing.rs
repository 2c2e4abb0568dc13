//! Cuts what would be taken back down to some files or hunks.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::{Contents, Net, NetFile};
use crate::git::merge::{self, Hunk, Standing};
use crate::model::places::Places;
use crate::model::text::path_from;
use crate::platform::disk;
use crate::programs::guard::{TakingBack, Undo};
use crate::snapshot::model::{Change, Doubt, GitChange, Move, Stage, Value};
use crate::snapshot::revert::digest_of;
use crate::snapshot::store::reader::text_from;

/// How much of the change at a path.
#[derive(Debug, Clone, PartialEq)]
pub enum Portion {
    /// With all below it.
    All,
    /// The hunks that touch these lines of today's file, which count from 1.
    Lines(RangeInclusive<usize>),
    Hunks(Vec<Hunk>),
}

/// Paths are absolute.
#[derive(Debug, Clone, Default)]
pub struct Narrowing {
    /// Unless it is empty, all else is left for a later undo.
    pub only: Vec<(PathBuf, Portion)>,
    /// What stays for good.
    pub kept: Vec<(PathBuf, Portion)>,
    pub keeps_doubtful: bool,
}

/// What is left to take back.
pub(super) struct Narrowed<'a> {
    pub net: Net<'a>,
    /// The digest of the named paths, if any were named. The way back stores it.
    pub only: Option<String>,
    /// The files of which only some hunks go, and whose staged versions are to lose the same.
    pub in_part: BTreeSet<PathBuf>,
    pub notes: Vec<String>,
}

impl Net<'_> {
    /// Whether it changed this file, or something in this folder.
    pub(super) fn touches(&self, path: &Path) -> bool {
        let staged = self
            .git
            .values()
            .flat_map(|git| git.index.keys().map(|it| git.root.join(it)));
        self.below(path).next().is_some()
            || self
                .moves
                .iter()
                .any(|it| it.from.starts_with(path) || it.to.starts_with(path))
            || staged.into_iter().any(|it| it.starts_with(path))
    }

    pub(super) fn below(&self, path: &Path) -> impl Iterator<Item = &NetFile<'_>> {
        let from_here = self.files.range(path.to_owned()..);
        from_here
            .take_while(move |(file, _)| file.starts_with(path))
            .map(|(_, file)| file)
    }
}

impl Narrowing {
    /// The paths and lines that a command names.
    pub fn of(request: &TakingBack, places: &Places) -> Result<Self> {
        let portion = match request {
            TakingBack::Undo(Undo {
                lines: Some(lines),
                paths,
                ..
            }) => {
                ensure!(paths.len() == 1, "--lines takes one file");
                Portion::Lines(lines.clone())
            }
            _ => Portion::All,
        };
        let only = request
            .paths()
            .iter()
            .map(|path| (crate::git::locate(places, path), portion.clone()));
        Ok(Self {
            only: only.collect(),
            ..Self::default()
        })
    }

    pub(super) fn is_none(&self) -> bool {
        self.only.is_empty() && !self.keeps_some()
    }

    pub(super) fn keeps_some(&self) -> bool {
        !self.kept.is_empty() || self.keeps_doubtful
    }

    pub(super) fn apply<'a>(&self, net: Net<'a>, contents: &Contents<'_>) -> Result<Narrowed<'a>> {
        let mut narrowed = Narrowed {
            net,
            only: None,
            in_part: BTreeSet::new(),
            notes: Vec::new(),
        };
        if !self.only.is_empty() {
            narrowed.keep_only(&self.only, contents)?;
            narrowed.net.roots.clear();
        }
        let renames = narrowed.net.renames();
        for (path, portion) in &self.kept {
            match (portion, narrowed.net.files.get_mut(path)) {
                (Portion::Hunks(kept), Some(file)) => {
                    narrow_to_hunks(file, contents, |all, _| {
                        Ok(all.into_iter().filter(|it| !kept.contains(it)).collect())
                    })?;
                }
                _ => _ = narrowed.net.files.remove(path),
            }
        }
        if self.keeps_doubtful {
            leave_doubtful(&mut narrowed.net);
        }
        // A new name goes only if the old one comes back.
        for Move { from, to } in renames {
            if !narrowed.net.files.contains_key(&from) {
                narrowed.net.files.remove(&to);
            }
        }
        Ok(narrowed)
    }
}

impl Narrowed<'_> {
    fn keep_only(&mut self, only: &[(PathBuf, Portion)], contents: &Contents<'_>) -> Result<()> {
        let net = &mut self.net;
        let places = contents.snapshots.places;
        let mut chosen = BTreeSet::new();
        for (path, portion) in only {
            let name = path_from(&places.cwd, path);
            ensure!(
                net.touches(path),
                "nothing was changed: {name} has no change to take back"
            );
            // An ignored file goes back if it is named, or its folder has nothing else.
            let is_all_ignored = net.below(path).all(|it| !it.is_work() || !it.is_of_file());
            let below = Vec::from_iter(net.below(path).map(|it| it.path.clone()));
            for file in &below {
                let NetFile { change, .. } = net.files.get_mut(file).expect("it was just listed");
                change.named |= is_all_ignored;
                if file == path {
                    vouch_for(&mut change.doubt);
                }
            }
            chosen.extend(below);

            if *portion != Portion::All {
                let file = net.files.get_mut(path).filter(|it| it.is_of_file());
                let file = file.with_context(|| {
                    format!("nothing was changed: {name} is no file with changed lines")
                })?;
                if narrow_to_hunks(file, contents, |all, sides| portion.among(all, path, sides))
                    .with_context(|| format!("nothing was changed in {name}"))?
                {
                    self.in_part.insert(path.clone());
                }
            }
        }
        let mut old_names = net.renames();
        old_names.retain(|it| chosen.contains(&it.to) && !self.in_part.contains(&it.to));
        chosen.extend(old_names.iter().map(|it| it.from.clone()));
        // The folders that were made for a file, or went with it, go back with it.
        let above: BTreeSet<_> = chosen
            .iter()
            .flat_map(|it| it.ancestors().skip(1))
            .collect();
        let holds_chosen = |it: &NetFile<'_>| {
            let was_replaced =
                it.before.is_file_or_link() || (it.before.is_folder() && it.after.is_folder());
            above.contains(it.path.as_path()) && !was_replaced
        };
        net.files
            .retain(|path, it| chosen.contains(path) || holds_chosen(it));
        let whole: BTreeSet<_> = only
            .iter()
            .map(|(path, _)| path.as_path())
            .chain(old_names.iter().map(|it| it.from.as_path()))
            .filter(|it| !self.in_part.contains(*it))
            .collect();
        let is_whole = |file: &Path| file.ancestors().any(|it| whole.contains(it));
        net.moves
            .retain(|it| is_whole(&it.from) || is_whole(&it.to));
        for git in net.git.values_mut() {
            if keep_staged(git, is_whole, |file| whole.contains(file), contents)? {
                self.notes.push("The commits and branches stay as they are, so what went back shows as uncommitted".to_owned());
            }
        }
        net.git.retain(|_, it| !it.is_empty());
        self.only = Some(digest_of(only.iter().map(|(path, _)| path)));
        Ok(())
    }
}

/// A person who names a path wants its change gone, whoever made it. An edit between two calls still conflicts.
fn vouch_for(doubt: &mut Doubt) {
    doubt.is_opaque = false;
    doubt.is_unsure = false;
}

/// Leaves of a change only what is staged for the chosen files. Returns whether it had moved HEAD.
fn keep_staged(
    git: &mut GitChange,
    is_chosen: impl Fn(&Path) -> bool,
    is_named: impl Fn(&Path) -> bool,
    contents: &Contents<'_>,
) -> Result<bool> {
    let root = git.root.clone();
    let mut index = std::mem::take(&mut git.index);
    index.retain(|path, _| is_chosen(&root.join(path)));
    let mut has_moved = false;
    if let Some(repo) = contents.repo(&root)
        && git.moves_head(repo.refs()?)
    {
        has_moved = true;
        // The commit stays, so an index entry that equals the committed one stays too.
        let is_committed = |path: &Path| {
            Some(
                Stage::all_of(repo.stages(path).ok()?)
                    == Stage::of_leaf(repo.committed(path).ok()?),
            )
        };
        index.retain(|path, _| is_committed(path) != Some(true));
    }
    for (_, staged) in index
        .iter_mut()
        .filter(|(path, _)| is_named(&root.join(path)))
    {
        vouch_for(&mut staged.doubt);
    }
    *git = GitChange {
        index,
        ..GitChange::at(&root)
    };
    Ok(has_moved)
}

impl Portion {
    /// Picks this portion from all of a file's hunks. The sides are as [`sides_of`] gives them.
    fn among(
        &self,
        all: Vec<Hunk>,
        file: &Path,
        [before, left]: &[Vec<u8>; 2],
    ) -> Result<Vec<Hunk>> {
        let lines = match self {
            Self::All => return Ok(all),
            Self::Hunks(chosen) => {
                ensure!(
                    chosen.iter().all(|it| all.contains(it)),
                    "the turn has changed it again meanwhile"
                );
                return Ok(all.into_iter().filter(|it| chosen.contains(it)).collect());
            }
            Self::Lines(lines) => lines,
        };
        let now =
            text_from(disk::open(file).context("it has no lines now")?.0)?.context(NOT_TEXT)?;
        let touches = |Standing { lines_now, .. }: &Standing| match lines_now.len() {
            // Removed lines touch the line before them and the one after.
            0 => (lines.start() - 1..=*lines.end()).contains(&lines_now.start),
            _ => lines_now.start < *lines.end() && *lines.start() <= lines_now.end,
        };
        let standing = merge::standing_hunks(&now, left, before).into_iter();
        let hunks = Vec::from_iter(standing.filter(touches).map(|it| it.hunk));
        if hunks.is_empty() {
            bail!(
                "no change to take back touches lines {}-{}\nTo see the changes: guard diff",
                lines.start(),
                lines.end()
            );
        }
        Ok(hunks)
    }
}

const NOT_TEXT: &str = "it is binary or too large to merge, so it goes back only whole";

/// Before and after. Where there was no file, there were no lines.
fn sides_of(file: &NetFile<'_>, contents: &Contents<'_>) -> Result<[Vec<u8>; 2]> {
    let text = |value: &Value, call| match value {
        Value::Absent => Ok(Vec::new()),
        _ => contents.text(call, &file.path, value).context(NOT_TEXT),
    };
    Ok([
        text(&file.before, file.first_call)?,
        text(&file.after, file.last_call)?,
    ])
}

/// Makes the file's change only the hunks that `choose` takes of all. Returns whether that left any out.
fn narrow_to_hunks(
    file: &mut NetFile<'_>,
    contents: &Contents<'_>,
    choose: impl FnOnce(Vec<Hunk>, &[Vec<u8>; 2]) -> Result<Vec<Hunk>>,
) -> Result<bool> {
    let sides = sides_of(file, contents)?;
    let [before, left] = &sides;
    let all = merge::hunks(before, left);
    let count = all.len();
    let chosen = choose(all, &sides)?;
    if chosen.len() == count {
        return Ok(false);
    }
    file.change.checkout_of = None;
    file.change.before = match file.after {
        Value::File { mode, .. } => Value::File {
            mode,
            content: contents
                .snapshots
                .vault
                .hold(merge::without_hunks(before, left, &chosen)),
        },
        _ => file.after.clone(),
    };
    Ok(true)
}

fn leave_doubtful(net: &mut Net<'_>) {
    fn is_doubtful<T>(change: &Change<T>) -> bool {
        change.doubt.is_any()
    }
    net.files.retain(|_, it| !it.doubt.is_any());
    net.roots.retain(|it| !it.doubt.is_any());
    for git in net.git.values_mut() {
        git.stash.take_if(|it| is_doubtful(it));
        git.index.retain(|_, it| !is_doubtful(it));
        // HEAD, the branches and all that follows them go back together or not at all.
        if git.head.iter().any(is_doubtful) || git.refs.values().any(is_doubtful) {
            net.files
                .retain(|path, it| !(it.follows_head && path.starts_with(&git.root)));
            *git = GitChange {
                stash: git.stash.take(),
                ..GitChange::at(&git.root)
            };
        }
    }
    net.git.retain(|_, it| !it.is_empty());
}
