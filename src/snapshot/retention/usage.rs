//! Counts who uses each piece of content, and removes what no one does.
//!
//! It finds hashes in a manifest's text without parsing it, so what a damaged manifest or a newer
//! guard's still names is kept, and neither stops the rest from being collected.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use blake3::Hash;
use gix::bstr::ByteSlice;

use super::refs;
use crate::platform::disk::{self, OpenFolder, Stat, if_present};
use crate::snapshot::migration;
use crate::snapshot::model::Operation;
use crate::snapshot::progress::Progress;
use crate::snapshot::store::mirror::{self, Mirror};
use crate::snapshot::store::vault::{Object, Vault};

/// How long one round of removals keeps calls waiting.
const ROUND: Duration = Duration::from_millis(20);

/// A hash, and whether it names a text of guard's own, which names more.
type Name = (Hash, bool);

#[derive(Default)]
struct StoredObject {
    files: Vec<(PathBuf, u64)>,
    is_in_pieces: bool,
    users: u32,
    /// The project that its size is put down to.
    owner: usize,
}

struct Root {
    names: Rc<[Name]>,
    /// Of its manifest and its packs.
    size: u64,
    owner: usize,
    stat: Stat,
}

pub struct Usage {
    vault: Vault,
    objects: HashMap<Hash, StoredObject>,
    /// Each name in use, with its number of users and the names that it uses.
    names: HashMap<Name, (u32, Rc<[Name]>)>,
    roots: HashMap<String, Root>,
    /// The bytes in use, by owner. The first is for what belongs to no project.
    used: Vec<u64>,
    owners: HashMap<PathBuf, usize>,
}

impl Usage {
    pub fn measure(
        vault: &Vault,
        operations: &[Operation],
        limit: u64,
        progress: &Progress,
    ) -> Result<Self> {
        let mut usage = Self {
            vault: vault.clone(),
            objects: HashMap::new(),
            names: HashMap::new(),
            roots: HashMap::new(),
            used: vec![0],
            owners: HashMap::new(),
        };
        usage.list_objects(limit, progress)?;
        usage.used[0] = size_of_the_rest(vault)?;
        let packs = refs::pack_sizes(operations);
        for operation in operations {
            progress.check()?;
            let next = usage.used.len();
            let owner = *usage
                .owners
                .entry(project_of(operation).to_owned())
                .or_insert(next);
            usage.used.resize(next.max(owner + 1), 0);
            let packs = packs.get(&operation.id).copied().unwrap_or_default();
            usage.add_root(
                &operation.id,
                &vault.manifest_path(&operation.id),
                owner,
                packs,
            )?;
        }
        usage.catch_up().map(|()| usage)
    }

    fn list_objects(&mut self, limit: u64, progress: &Progress) -> Result<()> {
        let top = self.vault.folder("objects");
        for folder in if_present(disk::list(&top))?.unwrap_or_default() {
            progress.check()?;
            let folder = top.join(folder);
            let entries = if_present(OpenFolder::at(&folder).and_then(|it| it.entries()))?;
            for (name, stat) in entries.unwrap_or_default() {
                let file = folder.join(name);
                let hex = file.file_stem().unwrap_or_default().as_encoded_bytes();
                if let Ok(hash) = Hash::from_hex(hex) {
                    let stored = self.objects.entry(hash).or_default();
                    stored.is_in_pieces |= file.extension().is_some();
                    let size = counted_size(&file, &stat?, limit);
                    stored.files.push((file, size));
                }
            }
        }
        Ok(())
    }

    pub fn total(&self) -> u64 {
        self.used.iter().sum()
    }

    pub fn used_by(&self, project: &Path) -> u64 {
        self.owners
            .get(project)
            .map_or(0, |owner| self.used[*owner])
    }

    /// Takes in the manifests that were written since, or that the catalog cannot list.
    fn catch_up(&mut self) -> Result<()> {
        for (id, path) in self.vault.manifests()? {
            let known = self.roots.get(&id).map(|root| root.stat);
            if known.is_none() || known != Stat::of(&path)? {
                self.add_root(&id, &path, 0, 0)?;
            }
        }
        Ok(())
    }

    fn add_root(&mut self, id: &str, path: &Path, owner: usize, packs: u64) -> Result<()> {
        let (Some(stat), Some(text)) = (Stat::of(path)?, if_present(fs::read(path))?) else {
            return Ok(());
        };
        let names: Rc<[Name]> = names_in(&text).collect();
        names
            .iter()
            .try_for_each(|name| self.retain(*name, owner))?;
        let size = stat.disk_use + packs;
        self.used[owner] += size;
        self.roots.insert(
            id.to_owned(),
            Root {
                names,
                size,
                owner,
                stat,
            },
        );
        Ok(())
    }

    fn retain(&mut self, name: Name, owner: usize) -> io::Result<()> {
        if let Some((users, _)) = self.names.get_mut(&name) {
            *users += 1;
            return Ok(());
        }
        let (hash, is_text) = name;
        let stored = self.objects.get_mut(&hash);
        // One that was not listed may have been written since, and may use some that were.
        let names_more = is_text || stored.as_ref().is_none_or(|stored| stored.is_in_pieces);
        if let Some(stored) = stored {
            if stored.users == 0 {
                stored.owner = owner;
                self.used[owner] += stored.size();
            }
            stored.users += 1;
        }
        let below: Rc<[Name]> = match names_more.then(|| self.vault.object(&hash)) {
            Some(Ok(Object::Pieces(pieces))) => {
                pieces.into_iter().map(|piece| (piece, is_text)).collect()
            }
            Some(Ok(whole)) if is_text => names_in(&whole.into_bytes()?).collect(),
            Some(Err(error)) if !is_damage(&error) => return Err(error),
            _ => Rc::default(),
        };
        self.names.insert(name, (1, below.clone()));
        below.iter().try_for_each(|name| self.retain(*name, owner))
    }

    /// Counts bytes as freed that belonged to no snapshot, such as those of a mirror.
    pub fn free(&mut self, bytes: u64) {
        self.used[0] = self.used[0].saturating_sub(bytes);
    }

    /// As if the snapshot were removed.
    pub fn release(&mut self, id: &str) {
        let Some(root) = self.roots.remove(id) else {
            return;
        };
        self.used[root.owner] -= root.size;
        let mut queue = root.names.to_vec();
        while let Some(name) = queue.pop() {
            let Some((users, below)) = self.names.get_mut(&name) else {
                continue;
            };
            *users -= 1;
            if *users == 0 {
                queue.extend_from_slice(below);
                self.names.remove(&name);
                if let Some(stored) = self.objects.get_mut(&name.0).filter(|it| it.users > 0) {
                    stored.users -= 1;
                    if stored.users == 0 {
                        self.used[stored.owner] -= stored.size();
                    }
                }
            }
        }
    }

    /// Returns the bytes freed, and whether that was all. The caller has the vault alone.
    pub fn sweep_some(&mut self) -> Result<(u64, bool)> {
        ensure!(
            !migration::is_under_way(&self.vault),
            "an earlier guard's snapshots are being migrated: try again"
        );
        self.catch_up()?;
        let unused = self.objects.iter().filter(|(_, stored)| stored.users == 0);
        let unused: HashSet<Hash> = unused.map(|(hash, _)| *hash).collect();
        self.forget_in_caches(&unused)?;
        let (start, mut bytes) = (Instant::now(), 0);
        for hash in unused {
            if start.elapsed() > ROUND {
                return Ok((bytes, false));
            }
            for (file, size) in self.objects.remove(&hash).unwrap_or_default().files {
                bytes += if_present(disk::remove_file(&file))?.map_or(0, |()| size);
            }
        }
        Ok((bytes, true))
    }

    /// No look may take a file for saved once its content is gone.
    fn forget_in_caches(&self, unused: &HashSet<Hash>) -> io::Result<()> {
        let notes = self.vault.folder("notes");
        let names = disk::list(&notes)?;
        if unused.is_empty() {
            return Ok(());
        }
        for path in names
            .iter()
            .map(|name| notes.join(name))
            .filter(|it| it.extension().is_some_and(|end| end == "known"))
        {
            let text = if_present(fs::read(&path))?.unwrap_or_default();
            let is_kept = |line: &&[u8]| {
                !line
                    .fields()
                    .any(|word| Hash::from_hex(word).is_ok_and(|it| unused.contains(&it)))
            };
            let kept = Vec::from_iter(text.lines_with_terminator().filter(is_kept)).concat();
            if kept.len() < text.len() {
                self.vault.replace(&path, &kept)?;
            }
        }
        Ok(())
    }
}

impl StoredObject {
    fn size(&self) -> u64 {
        self.files.iter().map(|(_, size)| size).sum()
    }
}

/// One clone can be larger than the vault's limit, and must not cost every other snapshot its place.
fn counted_size(object: &Path, stat: &Stat, limit: u64) -> u64 {
    if !Vault::is_clone_file(object) {
        stat.disk_use
    } else if Vault::is_shared_clone(object) {
        0
    } else {
        stat.disk_use.min(limit / 4)
    }
}

/// Linked worktrees count as one.
pub fn project_of(operation: &Operation) -> &Path {
    operation.repository.as_ref().unwrap_or(&operation.project)
}

fn is_damage(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        io::ErrorKind::NotFound | io::ErrorKind::InvalidData
    )
}

/// The hashes in a JSON text. Split at its quotes, the text has each key two pieces before its value.
fn names_in(text: &[u8]) -> impl Iterator<Item = Name> {
    let mut before: [&[u8]; 2] = [b"", b""];
    text.split(|byte| *byte == b'"').filter_map(move |word| {
        let key = before[0];
        before = [before[1], word];
        let hash = (word.len() == 64).then(|| Hash::from_hex(word).ok())??;
        Some((
            hash,
            matches!(key, b"files" | b"rest" | b"groups" | b"changes"),
        ))
    })
}

/// The log, the notes, the catalog, and what a mirror does not share with its repository.
fn size_of_the_rest(vault: &Vault) -> Result<u64> {
    let mut files = Vec::new();
    let outer = ["log.jsonl", "log.1.jsonl", "sessions"].map(|name| vault.root.join(name));
    for path in outer
        .into_iter()
        .chain(["notes", "catalog.jsonl"].map(|name| vault.folder(name)))
    {
        files.extend(disk::walk(&path)?);
    }
    let sizes = Mirror::all(vault)?
        .into_iter()
        .map(|mirror| size_of_mirror(&mirror));
    Ok(disk_use(files) + sizes.sum::<io::Result<u64>>()?)
}

pub fn size_of_mirror(mirror: &Mirror) -> io::Result<u64> {
    // What a living repository has dropped is let go within hours, and is no reason to evict.
    let is_alive = mirror.living_source().is_some();
    let own = disk::walk(&mirror.folder)?.into_iter();
    Ok(disk_use(own.filter(|(path, stat)| {
        stat.links == 1 && !(is_alive && mirror::is_object(path))
    })))
}

fn disk_use(files: impl IntoIterator<Item = (PathBuf, Stat)>) -> u64 {
    files
        .into_iter()
        .filter(|(_, stat)| stat.is_file())
        .map(|(_, stat)| stat.disk_use)
        .sum()
}
