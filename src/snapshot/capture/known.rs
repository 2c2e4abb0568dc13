//! What earlier looks learnt of a worktree, so that the next reads only what changed.

use std::path::{Path, PathBuf};

use blake3::Hash;
use foldhash::HashMap;
use jiff::Timestamp;

use crate::platform::OrLog;
use crate::platform::clock;
use crate::platform::disk::Stat;
use crate::platform::paths::as_bytes;
use crate::snapshot::store::vault::Vault;

/// By then the system has written the content out, or has crashed.
const WRITTEN_OUT: i64 = 120;
const FACTS_LAST: i64 = 86_400;
const MOST_STALE: usize = 20;

/// Something costly to find out about a path.
#[derive(Debug, Clone, Copy)]
pub enum Fact {
    HasTooManyEntries,
    HasTooManyBytes,
    TakesTooLong,
}

#[derive(Clone, Copy, PartialEq)]
struct Line {
    content: Option<Hash>,
    size: u64,
    /// When it was learnt. Zero once the content is sure to be on disk.
    since: i64,
}

/// Stored as lines of a key, a hash, a time and a size. Pruning drops the lines whose content it removes.
pub struct Known {
    vault: Vault,

    file: PathBuf,
    started: Timestamp,
    /// The lines of the file, of which later ones replace earlier ones.
    lines: usize,
    old: HashMap<u128, Line>,
    new: HashMap<u128, Line>,
}

impl Known {
    /// `started` is from before any file was looked at.
    pub fn load(vault: Vault, root: &Path, started: Timestamp) -> Self {
        let file = vault.note(root, "known");
        let text = std::fs::read_to_string(&file).unwrap_or_default();
        let size_of = vault.sizes();
        let parse = |line: &str| {
            let mut words = line.split(' ');
            let key = u128::from_str_radix(words.next()?, 16).ok()?;
            let (content, since) = (words.next()?.parse().ok(), words.next()?.parse().ok()?);
            let size = words.next()?.parse().ok()?;
            // What was not synced is missing or short after a crash.
            let is_whole = |hash: Hash| since == 0 || size_of(&hash).ok() == Some(size);
            content.is_none_or(is_whole).then_some((
                key,
                Line {
                    content,
                    size,
                    since,
                },
            ))
        };
        Self {
            vault,
            file,
            started,
            lines: text.lines().count(),
            old: text.lines().filter_map(parse).collect(),
            new: HashMap::default(),
        }
    }

    /// The content of a file that has not changed since it was saved.
    pub fn recall(&mut self, path: &Path, stat: &Stat) -> Option<Hash> {
        let key = key(path, stat.version());
        let mut line = *self.old.get(&key)?;
        let content = line.content?;
        if self.started.as_second() - line.since > WRITTEN_OUT {
            line.since = 0;
        }
        self.new.insert(key, line);
        Some(content)
    }

    /// Passes over a file so new that it could change again and keep its times.
    pub fn learn(&mut self, path: &Path, stat: &Stat, content: Hash) {
        if !stat.has_changed_since(clock::as_system_time(self.started)) {
            let line = Line {
                content: Some(content),
                size: stat.size,
                since: self.started.as_second(),
            };
            self.new.insert(key(path, stat.version()), line);
        }
    }

    pub fn recalls(&mut self, path: &Path, fact: Fact) -> bool {
        let key = key(path, (fact as u64).to_le_bytes().into());
        let line = self
            .old
            .get(&key)
            .filter(|line| self.started.as_second() - line.since < FACTS_LAST);
        line.map(|line| self.new.insert(key, *line)).is_some()
    }

    pub fn learn_that(&mut self, path: &Path, fact: Fact) {
        let line = Line {
            content: None,
            size: 0,
            since: self.started.as_second(),
        };
        self.new
            .insert(key(path, (fact as u64).to_le_bytes().into()), line);
    }

    /// Keeps what this look used or learnt. Its content must have been committed.
    pub fn save(&self) {
        let is_news = |(key, line): &(&u128, &Line)| self.old.get(key) != Some(line);
        let news = Vec::from_iter(self.new.iter().filter(is_news));
        // A few lines for versions that are gone do no harm, but a fact that no longer holds does.
        let mut facts = self.old.iter().filter(|(_, line)| line.content.is_none());
        let has_stale_fact = facts.any(|(key, _)| !self.new.contains_key(key));
        if has_stale_fact || self.lines + news.len() > self.new.len() + MOST_STALE {
            // Without it, the next look only takes longer.
            self.vault.replace(&self.file, &text_of(&self.new)).or_log();
        } else if !news.is_empty() {
            self.vault.append(&self.file, &text_of(news));
        }
    }
}

fn key(path: &Path, mut bytes: Vec<u8>) -> u128 {
    bytes.extend_from_slice(&as_bytes(path));
    u128::from_le_bytes(
        *blake3::hash(&bytes)
            .as_bytes()
            .first_chunk()
            .expect("a hash has 32 bytes"),
    )
}

fn text_of<'a>(lines: impl IntoIterator<Item = (&'a u128, &'a Line)>) -> Vec<u8> {
    let text = lines.into_iter().map(|(key, line)| {
        let content = line.content.map(|hash| hash.to_hex());
        let content = content.as_deref().unwrap_or("-");
        format!("{key:x} {content} {} {}\n", line.since, line.size)
    });
    text.collect::<String>().into_bytes()
}
