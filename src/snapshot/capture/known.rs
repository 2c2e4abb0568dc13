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
const SECONDS_UNTIL_ON_DISK: i64 = 120;
const SECONDS_A_FACT_LASTS: i64 = 86_400;
const MOST_STALE_LINES: usize = 20;

/// Something costly to find out about a path.
#[derive(Debug, Clone, Copy)]
pub enum Fact {
    HasTooManyEntries,
    TakesTooLong,
}

/// A digest of what a line is about.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Key(u128);

impl Key {
    pub fn of(bytes: &[u8]) -> Self {
        let hash = blake3::hash(bytes);
        Self(u128::from_le_bytes(
            *hash.as_bytes().first_chunk().expect("a hash has 32 bytes"),
        ))
    }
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
    /// It counts the lines that later ones replace too.
    line_count: usize,
    old: HashMap<Key, Line>,
    new: HashMap<Key, Line>,
}

impl Known {
    /// `started` is from before any file was looked at.
    pub fn load(vault: Vault, root: &Path, started: Timestamp) -> Self {
        let file = vault.note(root, "known");
        let text = std::fs::read_to_string(&file).unwrap_or_default();
        let size_of = vault.sizes();
        let parse = |line: &str| {
            let mut words = line.split(' ');
            let key = Key(u128::from_str_radix(words.next()?, 16).ok()?);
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
            line_count: text.lines().count(),
            old: text.lines().filter_map(parse).collect(),
            new: HashMap::default(),
        }
    }

    /// The content of a file that has not changed since it was saved.
    pub fn recall(&mut self, path: &Path, stat: &Stat) -> Option<Hash> {
        self.content(key(path, stat.version()))
    }

    /// The text of a group in which nothing has changed since it was saved.
    pub fn recall_group(&mut self, key: Key) -> Option<Hash> {
        let since = self.old.get(&key)?.since;
        // Checking each of its files in the vault would cost as much as the look.
        let may_have_crashed =
            since != 0 && self.started.as_second() - since >= clock::uptime().as_secs();
        if may_have_crashed {
            None
        } else {
            self.content(key)
        }
    }

    fn content(&mut self, key: Key) -> Option<Hash> {
        let mut line = *self.old.get(&key)?;
        let content = line.content?;
        if self.started.as_second() - line.since > SECONDS_UNTIL_ON_DISK {
            line.since = 0;
        }
        self.new.insert(key, line);
        Some(content)
    }

    /// Passes over a file so new that it could change again and keep its times.
    pub fn learn(&mut self, path: &Path, stat: &Stat, content: Hash) {
        if !stat.has_changed_since(clock::as_system_time(self.started)) {
            self.add(key(path, stat.version()), Some(content), stat.size);
        }
    }

    pub fn learn_group(&mut self, key: Key, text: Hash, length: u64) {
        self.add(key, Some(text), length);
    }

    fn add(&mut self, key: Key, content: Option<Hash>, size: u64) {
        let since = self.started.as_second();
        self.new.insert(
            key,
            Line {
                content,
                size,
                since,
            },
        );
    }

    pub fn has(&self, path: &Path, fact: Fact) -> bool {
        let line = self.old.get(&key_of_fact(path, fact));
        line.is_some_and(|line| self.started.as_second() - line.since < SECONDS_A_FACT_LASTS)
    }

    /// Like [`Known::has`], and keeps the fact for the next look.
    pub fn recalls(&mut self, path: &Path, fact: Fact) -> bool {
        let (key, has) = (key_of_fact(path, fact), self.has(path, fact));
        if has {
            self.new.insert(key, self.old[&key]);
        }
        has
    }

    pub fn learn_that(&mut self, path: &Path, fact: Fact) {
        self.add(key_of_fact(path, fact), None, 0);
    }

    /// Keeps what this look used or learnt. Its content must have been committed.
    pub fn save(&self) {
        let is_news = |(key, line): &(&Key, &Line)| self.old.get(key) != Some(line);
        let news = Vec::from_iter(self.new.iter().filter(is_news));
        // A few lines for versions that are gone do no harm, but a fact that no longer holds does.
        let mut facts = self.old.iter().filter(|(_, line)| line.content.is_none());
        let has_stale_fact = facts.any(|(key, _)| !self.new.contains_key(key));
        if has_stale_fact || self.line_count + news.len() > self.new.len() + MOST_STALE_LINES {
            // Without it, the next look only takes longer.
            self.vault.replace(&self.file, &text_of(&self.new)).or_log();
        } else if !news.is_empty() {
            self.vault.append(&self.file, &text_of(news));
        }
    }
}

fn key(path: &Path, mut bytes: Vec<u8>) -> Key {
    bytes.extend_from_slice(&as_bytes(path));
    Key::of(&bytes)
}

fn key_of_fact(path: &Path, fact: Fact) -> Key {
    key(path, (fact as u64).to_le_bytes().into())
}

fn text_of<'a>(lines: impl IntoIterator<Item = (&'a Key, &'a Line)>) -> Vec<u8> {
    let text = lines.into_iter().map(|(key, line)| {
        let content = line.content.map(|hash| hash.to_hex());
        let content = content.as_deref().unwrap_or("-");
        format!("{:x} {content} {} {}\n", key.0, line.since, line.size)
    });
    text.collect::<String>().into_bytes()
}
