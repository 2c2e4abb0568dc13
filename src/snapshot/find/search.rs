//! Looks through many states, and reads a piece that they share only once.

use std::collections::hash_map::Entry::{Occupied, Vacant};
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;
use blake3::Hash;
use gix::bstr::ByteSlice;

use crate::snapshot::model::{Entry, Group, StoredPart};
use crate::snapshot::store::vault::{Object, Vault, parse_lines};

pub struct StateSearch<'a> {
    vault: &'a Vault,
    by_path: HashMap<PathBuf, HashMap<Hash, Rc<[Entry]>>>,
    ignored: HashMap<Hash, Rc<[Entry]>>,
    visited: HashSet<Hash>,
    groups: HashMap<Option<Hash>, Vec<Group>>,
}

impl<'a> StateSearch<'a> {
    pub fn new(vault: &'a Vault) -> Self {
        Self {
            vault,
            by_path: HashMap::new(),
            ignored: HashMap::new(),
            visited: HashSet::new(),
            groups: HashMap::new(),
        }
    }

    /// `path` is relative to the part's root.
    pub fn at_or_below(&mut self, part: &StoredPart, path: &Path) -> Result<Vec<Entry>> {
        // Only a line that has the last name, as JSON spells it, is worth parsing.
        let name = path.file_name().and_then(|name| name.to_str());
        let quoted = serde_json::to_string(name.unwrap_or_default())?;
        let finder = gix::bstr::Finder::new(&quoted[1..quoted.len() - 1]);
        let is_candidate =
            |text: &[u8]| finder.find(text).is_some() || text.contains_str("\"path\":[");
        let pick = |text: &[u8]| {
            if !is_candidate(text) {
                return Ok(Vec::new());
            }
            let mut entries: Vec<Entry> =
                parse_lines(text.lines().filter(|line| is_candidate(line)))?;
            entries.retain(|entry| entry.path.starts_with(path));
            Ok(entries)
        };
        let known = self.by_path.entry(path.to_owned()).or_default();
        let mut entries = gather(self.vault, part.files, &pick, known)?.to_vec();
        for group in groups(self.vault, part, &mut self.groups)? {
            let first = group.first.as_path();
            let last = group.last.as_path();
            if path <= last && (first <= path || first.starts_with(path)) {
                entries.extend_from_slice(&gather(self.vault, group.files, &pick, known)?);
            }
        }
        Ok(entries)
    }

    pub fn ignored(&mut self, part: &StoredPart) -> Result<Vec<Rc<[Entry]>>> {
        let pick = |text: &[u8]| {
            parse_lines(
                text.lines()
                    .filter(|line| line.contains_str("\"ignored\":true")),
            )
        };
        let texts = self.texts(part)?.into_iter();
        texts
            .map(|text| gather(self.vault, text, &pick, &mut self.ignored))
            .collect()
    }

    /// The hashes of the texts that list the part's entries.
    fn texts(&mut self, part: &StoredPart) -> Result<Vec<Hash>> {
        let groups = groups(self.vault, part, &mut self.groups)?.iter();
        Ok(groups
            .map(|group| group.files)
            .chain([part.files])
            .collect())
    }

    /// The entries of the pieces that no earlier call of this returned.
    pub fn unseen(&mut self, part: &StoredPart) -> Result<Vec<Entry>> {
        let mut found = Vec::new();
        let mut queue = self.texts(part)?;
        while let Some(hash) = queue.pop() {
            if self.visited.insert(hash) {
                match self.vault.object(&hash)? {
                    Object::Pieces(pieces) => queue.extend(pieces.into_iter().rev()),
                    whole => found.extend(parse_lines(whole.into_bytes()?.lines())?),
                }
            }
        }
        Ok(found)
    }
}

fn groups<'k>(
    vault: &Vault,
    part: &StoredPart,
    known: &'k mut HashMap<Option<Hash>, Vec<Group>>,
) -> Result<&'k [Group]> {
    Ok(match known.entry(part.groups) {
        Occupied(slot) => slot.into_mut(),
        Vacant(slot) => slot.insert(vault.groups(part)?),
    })
}

fn gather(
    vault: &Vault,
    hash: Hash,
    pick: &impl Fn(&[u8]) -> Result<Vec<Entry>>,
    known: &mut HashMap<Hash, Rc<[Entry]>>,
) -> Result<Rc<[Entry]>> {
    if let Some(entries) = known.get(&hash) {
        return Ok(entries.clone());
    }
    let mut entries = Vec::new();
    match vault.object(&hash)? {
        Object::Pieces(pieces) => {
            for piece in pieces {
                entries.extend_from_slice(&gather(vault, piece, pick, known)?);
            }
        }
        whole => entries = pick(&whole.into_bytes()?)?,
    }
    Ok(known.entry(hash).or_insert(entries.into()).clone())
}
