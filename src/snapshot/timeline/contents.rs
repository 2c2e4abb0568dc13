//! Stored content, for showing and searching. Each view reads through here, so none sees a secret.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io::Read;
use std::mem::discriminant;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;

use crate::config::Config;
use crate::git::merge::{self, OnConflict};
use crate::git::{Repo, Repos, as_bytes};
use crate::model::places::Places;
use crate::platform::OrLog;
use crate::secrets::Secrets;
use crate::snapshot::find::Snapshots;
use crate::snapshot::model::{Content, Operation, Value, is_in_git_folder};
use crate::snapshot::store::reader::{LARGEST_IN_MEMORY, Reader, text_from};
use crate::snapshot::store::sources::Sources;
use crate::snapshot::store::vault::identity_of;

const LINK: u32 = 0o120_000;

/// A file or link as git would have it.
#[derive(Debug, PartialEq, Eq)]
pub struct Version {
    pub mode: u32,
    pub bytes: Vec<u8>,
}

pub enum Shown<T> {
    Is(T),
    Secret,
    TooLarge,
}

pub struct Contents<'a> {
    pub(super) snapshots: &'a Snapshots<'a>,
    pub(super) repos: Repos,
    /// By project, as a snapshot's own may call more files secret than the one at hand.
    policies: RefCell<HashMap<PathBuf, (Secrets, Places)>>,
    /// By root.
    readers: RefCell<HashMap<PathBuf, Rc<Reader>>>,
    /// The last snapshot that had to be opened whole.
    opened: RefCell<Option<(String, Sources)>>,
}

impl<'a> Contents<'a> {
    pub fn new(snapshots: &'a Snapshots<'a>) -> Self {
        Self {
            snapshots,
            repos: Repos::default(),
            policies: RefCell::default(),
            readers: RefCell::default(),
            opened: RefCell::default(),
        }
    }

    pub fn repo(&self, root: &Path) -> Option<Rc<Repo>> {
        self.repos.at(root).ok()
    }

    /// `bytes` are those of the stored version. What is in a `.git` counts, as its config can hold credentials.
    pub fn is_secret(&self, operation: &Operation, file: &Path, bytes: &[u8]) -> Result<bool> {
        for folder in operation.roots().chain([&self.snapshots.places.project]) {
            let mut policies = self.policies.borrow_mut();
            if !policies.contains_key(folder) {
                let places = Places::of(folder)?;
                let secrets = Config::load(&places, crate::rules::lookup).policy.secrets;
                policies.insert(folder.clone(), (secrets, places));
            }
            let (secrets, places) = &policies[folder];
            if secrets.is_secret_with(file, bytes, places) {
                return Ok(true);
            }
        }
        Ok(is_in_git_folder(file))
    }

    /// None for a folder, and where nothing was.
    pub fn version(
        &self,
        operation: &Operation,
        file: &Path,
        value: &Value,
    ) -> Result<Shown<Option<Version>>> {
        let version = match value {
            Value::Folder { .. } | Value::Absent => return Ok(Shown::Is(None)),
            Value::Unknown => return Ok(Shown::TooLarge),
            Value::Link { target } => Version {
                mode: LINK,
                bytes: as_bytes(target).to_vec(),
            },
            Value::File { mode, content } => {
                let mut bytes = Vec::new();
                self.open(operation, file, *content)?
                    .take(LARGEST_IN_MEMORY + 1)
                    .read_to_end(&mut bytes)?;
                Version {
                    mode: if mode & 0o100 == 0 {
                        0o100_644
                    } else {
                        0o100_755
                    },
                    bytes,
                }
            }
        };
        Ok(if self.is_secret(operation, file, &version.bytes)? {
            Shown::Secret
        } else if version.bytes.len() as u64 > LARGEST_IN_MEMORY {
            Shown::TooLarge
        } else {
            Shown::Is(Some(version))
        })
    }

    /// A file of any size. None for a secret.
    pub fn stream(
        &self,
        operation: &Operation,
        file: &Path,
        value: &Value,
    ) -> Result<Option<Box<dyn Read>>> {
        Ok(
            match (self.version(operation, file, value)?, value.content()) {
                (Shown::TooLarge, Some(content)) => Some(self.open(operation, file, content)?),
                (Shown::Is(Some(version)), _) => {
                    Some(Box::new(std::io::Cursor::new(version.bytes)))
                }
                _ => None,
            },
        )
    }

    /// For a merge, so it reads a secret too. None for all but a text file.
    pub(super) fn text(
        &self,
        operation: &Operation,
        file: &Path,
        value: &Value,
    ) -> Option<Vec<u8>> {
        text_from(self.open(operation, file, value.content()?).or_log()?).or_log()?
    }

    /// The same for the same bytes, whether git or the vault holds them.
    pub(super) fn hash(
        &self,
        operation: &Operation,
        file: &Path,
        content: Content,
    ) -> Result<blake3::Hash> {
        Ok(match content {
            Content::Vault(hash) => identity_of(hash),
            _ => blake3::Hasher::new()
                .update_reader(self.open(operation, file, content)?)?
                .finalize(),
        })
    }

    /// `now` without the change from `before` to `left`, and whether that merged cleanly. None unless all are text files.
    pub(super) fn revert(
        &self,
        operation: &Operation,
        file: &Path,
        sides: [&Value; 3],
    ) -> Option<(Value, bool)> {
        let [
            Value::File { mode: now_mode, .. },
            Value::File {
                mode: left_mode, ..
            },
            Value::File { mode, .. },
        ] = sides
        else {
            return None;
        };
        let [now, left, before] = sides.map(|it| self.text(operation, file, it));
        let merged = merge::revert(&now?, &left?, &before?, OnConflict::TakeOldSide)?;
        let mode = merge::revert_mode(*now_mode, *left_mode, *mode);
        let content = self.snapshots.vault.hold(merged.bytes);
        Some((Value::File { mode, content }, merged.conflicts.is_none()))
    }

    pub(super) fn is_same(
        &self,
        file: &Path,
        one: (&Operation, &Value),
        other: (&Operation, &Value),
    ) -> bool {
        match (one.1, other.1) {
            // A commit moves content from the vault to git.
            (
                Value::File { mode, content },
                Value::File {
                    mode: other_mode,
                    content: other_content,
                },
            ) if mode == other_mode && discriminant(content) != discriminant(other_content) => {
                let hashes = (
                    self.hash(one.0, file, *content),
                    self.hash(other.0, file, *other_content),
                );
                matches!(hashes, (Ok(one), Ok(other)) if one == other)
            }
            (one, other) => one == other,
        }
    }

    /// Reads from the vault, and from today's objects of the repository that the file was in.
    pub(super) fn reader(&self, operation: &Operation, file: &Path) -> Rc<Reader> {
        let root = operation
            .roots()
            .filter(|root| file.starts_with(root))
            .max()
            .unwrap_or(&operation.project);
        let open = || {
            Rc::new(Reader::new(
                &self.snapshots.vault,
                self.repo(root).as_deref(),
            ))
        };
        self.readers
            .borrow_mut()
            .entry(root.clone())
            .or_insert_with(open)
            .clone()
    }

    fn open(&self, operation: &Operation, file: &Path, content: Content) -> Result<Box<dyn Read>> {
        if let Ok(stream) = self.reader(operation, file).open(content) {
            return Ok(stream);
        }
        // git has lost it, and the snapshot may hold a copy of its objects.
        let mut opened = self.opened.borrow_mut();
        let sources = match opened.take().filter(|(id, _)| *id == operation.id) {
            Some((_, sources)) => sources,
            None => self.snapshots.open_whole(&operation.id)?.1,
        };
        let (_, sources) = opened.insert((operation.id.clone(), sources));
        sources.reader.open(content)
    }
}
