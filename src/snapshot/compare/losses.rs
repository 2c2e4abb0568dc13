//! Tells a loss from an edit, a move, a commit or a build's own housekeeping.

use std::collections::{BTreeSet, HashSet};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;
use blake3::Hash;
use gix::ObjectId;
use gix::bstr::{BStr, ByteSlice};
use gix::objs::Exists;

use super::git::stashed_paths;
use super::view::{PartView, View};
use super::{CallFacts, SeenChange, database};
use crate::git::{Digest, in_progress};
use crate::model::rebuildable::{
    is_by_product, is_code, is_lock_file, is_tools_file, is_tools_folder,
};
use crate::platform::disk::{self, Stat};
use crate::secrets::content::has_only_plain_settings;
use crate::secrets::env_file::loses_a_value;
use crate::snapshot::context::SaveContext;
use crate::snapshot::model::{Content, is_in_git_folder};
use crate::snapshot::sqlite;
use crate::snapshot::store::vault::{CLONED_FROM, Vault, identity_of};

/// What is not found in history by then counts as lost, which costs only a notice.
const TIME_TO_SEARCH: Duration = Duration::from_millis(300);
const LARGEST_TEXT: u64 = 4 << 20;
/// A smaller file holds a setting or a token, and its length says little.
const SMALLEST_DATA: u64 = 256;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Harm {
    Deleted,
    Emptied,
    /// Under half of an ignored file is left.
    CutShort,
    /// Committed content took its place.
    Reverted,
    ReplacedDatabase,
    ChangedSecret,
}

#[derive(Debug, Clone)]
pub struct LostFile {
    pub path: PathBuf,
    pub harm: Harm,
    pub content: Hash,
    pub is_named: bool,
}

/// Sets `lost` on the changes that were losses, and returns those.
pub fn mark(
    seen: &mut [SeenChange],
    old: &View<'_>,
    new: &View<'_>,
    facts: &CallFacts<'_>,
    context: SaveContext<'_>,
) -> Result<Vec<LostFile>> {
    let judge = Judge {
        vault: Vault::of(context.places),
        changed: seen.iter().map(|it| it.change.path.clone()).collect(),
        facts,
        context,
    };
    let mut lost = Vec::new();
    for it in seen.iter() {
        let root = old
            .holder(&it.change.path)
            .map_or(&context.places.project, |(view, _)| &view.part.root);
        let content = it.uncommitted.filter(|hash| *hash != blake3::hash(b""));
        if let Some((content, harm)) =
            content.and_then(|content| Some((content, judge.harm(it, content, root)?)))
        {
            let (path, is_named) = (it.change.path.clone(), it.change.named);
            lost.push(LostFile {
                path,
                harm,
                content,
                is_named,
            });
        }
    }
    if !lost.is_empty() {
        let saved = new.entries()?.filter_map(|entry| entry.value.in_vault());
        let elsewhere: HashSet<_> = saved.map(identity_of).collect();
        lost.retain(|file| !elsewhere.contains(&identity_of(file.content)));
        for present in new.parts.iter().filter(|view| view.git.is_some()) {
            judge.spare_what_git_has(&mut lost, old.at_root(&present.part.root), present)?;
        }
    }
    let paths: HashSet<_> = lost.iter().map(|file| &file.path).collect();
    seen.iter_mut()
        .for_each(|it| it.change.lost |= paths.contains(&it.change.path));
    Ok(lost)
}

struct Judge<'a> {
    vault: Vault,
    changed: HashSet<PathBuf>,
    facts: &'a CallFacts<'a>,
    context: SaveContext<'a>,
}

impl Judge<'_> {
    fn harm(&self, seen: &SeenChange, old: Hash, root: &Path) -> Option<Harm> {
        let (change, file) = (&seen.change, &seen.change.path);
        let is_by_product = match file.strip_prefix(root) {
            Ok(inside) => is_by_product(inside, change.ignored),
            Err(_) => {
                let mut folders = file
                    .strip_prefix(&self.context.places.home)
                    .unwrap_or(file)
                    .iter();
                is_tools_file(file.file_name()?, change.ignored) || folders.any(is_tools_folder)
            }
        };
        if is_by_product
            || is_in_git_folder(file)
            || (change.ignored && is_compiled(self.vault.open(&old)))
        {
            return None;
        }
        let now = Stat::of(file).ok()?.filter(Stat::is_file);
        if let Some(database) = sqlite::database_of(file) {
            return self.harm_to_log(file, &database, old, now);
        }
        let counter = sqlite::change_counter(self.vault.open(&old));
        let is_secret = self.context.secrets.is_secret(file, self.context.places);
        let is_precious = is_secret || counter.is_some() || sqlite::is_named_like_a_database(file);
        if change.ignored && !is_precious && (self.facts.was_made_by_agent)(file) {
            return None;
        }
        let Some(now) = now else {
            return Some(Harm::Deleted);
        };
        if change.after.content() == Some(Content::Vault(old)) {
            return None;
        }
        let texts = || {
            Some((
                read_text(self.vault.open(&old))?,
                read_text(disk::open(file).ok()?.0)?,
            ))
        };
        if is_secret && self.facts.call.edits_secrets {
            None
        } else if now.size == 0 {
            Some(Harm::Emptied)
        } else if seen.is_committed_now {
            let is_formatting = texts().is_some_and(|(old, new)| words(&old).eq(words(&new)));
            (!is_formatting && !self.is_written_by_an_install(file)).then_some(Harm::Reverted)
        } else if let Some(counter) = counter {
            database::is_replaced(file, counter, self.facts.call.started)
                .then_some(Harm::ReplacedDatabase)
        } else if is_secret {
            texts()
                .is_some_and(|(old, new)| {
                    loses_a_value(&old, &new) && !self.is_plain_and_committed(file, &old)
                })
                .then_some(Harm::ChangedSecret)
        } else {
            let has_shrunk = |old: u64, new: u64| old >= SMALLEST_DATA && new < old / 2;
            // Writing the same data without its indentation loses nothing.
            let content = |text: &[u8]| words(text).map(|(_, rest)| rest.len() as u64).sum::<u64>();
            (change.ignored
                && !is_code(file)
                && has_shrunk(self.vault.size_of(&old).ok()?, now.size)
                && texts().is_none_or(|(old, new)| content(&new) < content(&old) / 2))
            .then_some(Harm::CutShort)
        }
    }

    /// For a file that belongs to `database`. Only a log can hold data that the database lacks.
    fn harm_to_log(
        &self,
        file: &Path,
        database: &Path,
        old: Hash,
        now: Option<Stat>,
    ) -> Option<Harm> {
        // If the database changed too, that change speaks for both.
        if self.changed.contains(database) {
            return None;
        }
        let is_gone = now.is_none_or(|now| now.size == 0);
        // DuckDB writes its log into the database before it deletes that.
        if file == sqlite::beside(database, ".wal") {
            return is_gone.then_some(Harm::Deleted);
        }
        if file != sqlite::beside(database, "-wal") {
            return None;
        }
        let harm = if is_gone {
            Harm::Deleted
        } else if database::is_born_since(database, self.facts.call.started) {
            Harm::ReplacedDatabase
        } else {
            return None;
        };
        let old_log = self.vault.open_seeking(&old).ok()?;
        database::has_unwritten_pages(old_log, database)
            .ok()?
            .then_some(harm)
    }

    fn is_plain_and_committed(&self, file: &Path, bytes: &[u8]) -> bool {
        has_only_plain_settings(bytes) && self.context.repos.committed_bytes(file).is_some()
    }

    /// A lock file, or the manifest beside one that changed.
    fn is_written_by_an_install(&self, file: &Path) -> bool {
        const MANIFESTS: &str =
            "package.json Cargo.toml pyproject.toml Pipfile Gemfile composer.json go.mod";
        let is_its_lock = |other: &PathBuf| other.parent() == file.parent() && is_lock_file(other);
        is_lock_file(file)
            || (MANIFESTS.split(' ').any(|name| file.ends_with(name))
                && self.changed.iter().any(is_its_lock))
    }

    fn spare_what_git_has(
        &self,
        lost: &mut Vec<LostFile>,
        past: Option<&PartView<'_>>,
        present: &PartView<'_>,
    ) -> Result<()> {
        let Some((repo, after, _)) = &present.git else {
            return Ok(());
        };
        let before = past.and_then(|past| past.git.as_ref());
        // Stashed or committed, perhaps after an edit or through a filter.
        let mut put_away = BTreeSet::new();
        if let Some((old_repo, before, old_tree)) = before {
            let stashed = (after.stash.iter().map(|entry| entry.id))
                .filter(|id| before.stash.iter().all(|it| it.id != *id));
            let set_aside = in_progress::autostash(repo).filter(|_| !before.is_under_way());
            for id in stashed.chain(set_aside) {
                put_away.extend(stashed_paths(repo, id)?);
            }
            // What a merge or a rebase wrote goes when it is given up.
            if before.is_under_way() && !in_progress::is_under_way(repo) {
                put_away.extend(before.index.keys().cloned());
            }
            let old_tip = |name: &BStr| before.refs.get(name)?.object();
            let branches = after.refs.iter().filter_map(|(name, target)| {
                let (name, tip) = (name.as_bstr(), target.object()?);
                (name.starts_with(b"refs/heads/") && old_tip(name) != Some(tip))
                    .then(|| (name, old_tip(name), Some(tip)))
            });
            for (name, old, new) in
                branches.chain([("HEAD".into(), before.head_commit, after.head_commit)])
            {
                let actions = repo.actions_since(name, old.unwrap_or(repo.hash().null()));
                if actions.iter().any(|it| it.starts_with("commit")) || before.head_commit.is_none()
                {
                    let base = old.map_or(Ok(*old_tree), |_| old_repo.trees.of_commit(old))?;
                    let differences = old_repo.trees.diff(base, old_repo.trees.of_commit(new)?)?;
                    let written = differences.into_iter().filter(|it| it.new.is_some());
                    put_away.extend(written.map(|it| it.path));
                }
            }
        }
        lost.retain(|file| {
            !file
                .path
                .strip_prefix(&repo.root)
                .is_ok_and(|path| put_away.contains(path))
        });

        let blob_of = |file: &LostFile| {
            // Reading a larger one would hold the call up.
            let size = self
                .vault
                .size_of(&file.content)
                .ok()
                .filter(|size| *size <= CLONED_FROM)?;
            let id = Digest::of_stream(self.vault.open(&file.content), size, Some(repo.hash()))
                .ok()?
                .git?;
            repo.objects.exists(&id).then_some(id)
        };
        let blobs: Vec<Option<ObjectId>> = lost.iter().map(blob_of).collect();
        let mut missing: HashSet<_> = blobs.iter().flatten().copied().collect();
        if !missing.is_empty() {
            for entry in repo.index()?.entries() {
                missing.remove(&entry.id);
            }
            let (tips, deadline) = (repo.refs()?.tips(), Instant::now() + TIME_TO_SEARCH);
            let old_tips: BTreeSet<_> = before
                .iter()
                .flat_map(|(_, state, _)| state.tips())
                .collect();
            repo.discard_reachable(&mut missing, &(&tips - &old_tips), deadline)?;
            repo.discard_reachable(&mut missing, &tips, deadline)?;
        }
        let mut blobs = blobs.into_iter();
        lost.retain(|_| {
            blobs
                .next()
                .flatten()
                .is_none_or(|id| missing.contains(&id))
        });
        Ok(())
    }
}

/// Whether it starts as a program or a library does on Linux or macOS.
fn is_compiled(mut content: impl Read) -> bool {
    let mut start = [0; 4];
    content.read_exact(&mut start).is_ok() && matches!(&start, b"\x7fELF" | b"\xcf\xfa\xed\xfe")
}

fn read_text(content: impl Read) -> Option<Vec<u8>> {
    let mut text = Vec::new();
    content.take(LARGEST_TEXT).read_to_end(&mut text).ok()?;
    (text.len() < LARGEST_TEXT as usize).then_some(text)
}

/// Each line's indentation, and its text without what a formatter adds or takes away.
fn words(text: &[u8]) -> impl Iterator<Item = (&[u8], Vec<u8>)> {
    let lines = text.lines().map(|line| {
        let (indentation, rest) = line.split_at(line.len() - line.trim_ascii_start().len());
        let is_content = |byte: &u8| !byte.is_ascii_whitespace() && !b"'\"`;,".contains(byte);
        (
            indentation,
            Vec::from_iter(rest.iter().copied().filter(is_content)),
        )
    });
    lines.filter(|(_, rest)| !rest.is_empty())
}
