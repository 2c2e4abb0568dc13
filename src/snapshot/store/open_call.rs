//! A call between the hook before it and the hook after it.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_with::serde_as;

use crate::model::encoding::Text;
use crate::platform::paths::key_of;
use crate::platform::{OrLog, clock, disk};
use crate::snapshot::store::vault::{Vault, read_json};

/// How long a snapshot can be shared with another hook entry that sees the same call.
const SHARING_WINDOW: Duration = Duration::from_secs(30);
pub const LONGEST_CALL: Duration = Duration::from_hours(6);
const MOST_AWAITED: usize = 20;
const MOST_EDITS_BESIDE: usize = 200;

/// It holds no word of the command: names are digests.
#[serde_as]
#[derive(Debug, Serialize, Deserialize)]
pub struct OpenCall {
    /// Of its snapshot.
    pub id: String,
    pub name: String,
    pub conversation: String,
    /// The subagent that made it.
    pub agent: Option<String>,
    /// The time before its look.
    pub announced: SystemTime,
    /// The time after its look.
    pub started: SystemTime,
    #[serde_as(as = "Vec<Text>")]
    pub roots: Vec<PathBuf>,
    /// Its project's common git folder.
    #[serde_as(as = "Option<Text>")]
    pub repository: Option<PathBuf>,
    pub fingerprint: String,
    pub named: PathSet,
    /// All that it can change, if its effects are known.
    pub owned: Option<PathSet>,
    /// What its known steps write, if it has others too.
    pub expected: PathSet,
    /// What is at stake only in its scripts, so that no one has been told of it.
    pub staked_by_scripts: PathSet,
    /// The size of each file that its look left out, by the digest of its path.
    pub unseen_sizes: HashMap<String, u64>,
    /// What its look left out, each with the identity by which it is found after a move.
    #[serde_as(as = "Vec<(Text, _)>")]
    pub unseen: Vec<(PathBuf, String)>,
    pub keeps_record: bool,
    pub is_opaque: bool,
    pub edits_secrets: bool,
    pub runs_git: bool,
    /// Through a known client or a migration tool.
    pub writes_databases: bool,
    pub migrates: bool,
    /// It runs `guard undo` or another revert.
    pub takes_back: bool,
    pub is_in_background: bool,
    /// It has an override comment that `"override": "auto"` would have spared.
    pub could_be_automatic: bool,
    /// An earlier snapshot has the same state, so this one can go if the call changes nothing.
    pub is_repeat: bool,
    /// A later look has closed it. If its own event still comes, that closes it again.
    pub is_closed: bool,
    /// Another conversation's call ran in the same worktree meanwhile.
    pub is_overlapped: bool,
    /// A call of another agent of its own conversation ran in the same worktree meanwhile.
    pub is_shared: bool,
    /// The ways back of the reverts since it began.
    pub restores: Vec<String>,
    /// The snapshots of the file tools that ran in its worktrees since it began.
    pub edits_beside: Vec<String>,
}

/// Paths, by their digests.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct PathSet {
    exact: HashSet<String>,
    with_all_below: HashSet<String>,
}

impl PathSet {
    pub fn add(&mut self, path: &Path, with_all_below: bool) {
        if with_all_below {
            self.with_all_below.insert(key_of(path))
        } else {
            self.exact.insert(key_of(path))
        };
    }

    pub fn has(&self, file: &Path) -> bool {
        self.exact.contains(&key_of(file)) || self.has_all_below(file)
    }

    pub fn has_all_below(&self, file: &Path) -> bool {
        file.ancestors()
            .any(|above| self.with_all_below.contains(&key_of(above)))
    }
}

pub fn name_of(conversation: &str, key: &str) -> String {
    key_of(Path::new(&format!("{conversation}\0{key}")))
}

impl OpenCall {
    pub fn load(vault: &Vault, conversation: &str, key: &str) -> Option<Self> {
        Self::read(&vault.folder("calls").join(name_of(conversation, key)))
    }

    fn read(file: &Path) -> Option<Self> {
        read_json(file)
    }

    /// The oldest first.
    pub fn all(vault: &Vault) -> Vec<Self> {
        let files = disk::children(&vault.folder("calls")).unwrap_or_default();
        let mut calls: Vec<_> = files.iter().filter_map(|file| Self::read(file)).collect();
        calls.sort_by_key(|call| call.started);
        calls
    }

    /// Forgets the closed ones whose events can no longer be expected.
    pub fn all_that_may_report(vault: &Vault) -> Vec<Self> {
        let mut calls = Self::all(vault);
        let mut newer = calls.len();
        calls.retain(|call| {
            newer -= 1;
            let is_old =
                newer >= MOST_AWAITED || call.started.elapsed().is_ok_and(|age| age > LONGEST_CALL);
            !(call.is_closed && is_old && call.remove(vault))
        });
        calls
    }

    fn file(&self, vault: &Vault) -> PathBuf {
        vault.folder("calls").join(&self.name)
    }

    pub fn save(&self, vault: &Vault) -> Result<()> {
        Ok(vault.replace(&self.file(vault), &serde_json::to_vec(self)?)?)
    }

    /// False if another hook entry that saw the same event was first.
    pub fn remove(&self, vault: &Vault) -> bool {
        disk::remove_file(self.file(vault)).is_ok()
    }

    /// A host can run two hook entries for one call. The second then uses the snapshot of the first.
    pub fn snapshot_of_same_call(&self, vault: &Vault) -> Option<String> {
        let other = Self::read(&self.file(vault))?;
        let is_same_call = other.fingerprint == self.fingerprint
            && other.restores.is_empty()
            && other
                .started
                .elapsed()
                .is_ok_and(|age| age < SHARING_WINDOW)
            && vault
                .load_without_state(&other.id)
                .is_ok_and(|found| found.is_some());
        is_same_call.then_some(other.id)
    }

    /// Whether under half is left of a file that its look left out.
    pub fn has_cut_short(&self, file: &Path) -> bool {
        let before = self.unseen_sizes.get(&key_of(file));
        before.is_some_and(|size| file.metadata().is_ok_and(|now| now.len() < size / 2))
    }

    /// Whether another file has taken the place of one that its look left out.
    pub fn has_replaced(&self, file: &Path) -> bool {
        let mut unseen = self.unseen.iter().filter(|(path, _)| path == file);
        unseen.any(|(_, identity)| disk::identity(file).is_some_and(|now| now != *identity))
    }

    pub fn is_near(&self, roots: &[PathBuf]) -> bool {
        // A project that has lost its `.git` is met again from a folder in it.
        let is_in = |own: &PathBuf, root: &PathBuf| {
            root == own || (root.starts_with(own) && !root.join(".git").exists())
        };
        self.roots
            .iter()
            .any(|own| roots.iter().any(|root| is_in(own, root)))
    }
}

/// Tells the calls under way that what this way back lists was guard's doing, not theirs.
pub fn note_restore(vault: &Vault, way_back: &str) {
    for mut call in OpenCall::all(vault) {
        call.restores.push(way_back.to_owned());
        call.save(vault).or_log();
    }
}

/// Tells the calls under way that what this file tool changed is not their doing.
pub fn note_edit(vault: &Vault, edit: &OpenCall) {
    for mut call in OpenCall::all(vault) {
        if call.is_near(&edit.roots) && call.edits_beside.len() < MOST_EDITS_BESIDE {
            call.edits_beside.push(edit.id.clone());
            call.save(vault).or_log();
        }
    }
}

/// The ids of the calls that no look has followed yet, less those in which an agent asks for a revert.
pub fn unfinished_calls(vault: &Vault) -> HashSet<String> {
    let calls = OpenCall::all(vault).into_iter();
    calls
        .filter(|call| call.keeps_record && !call.is_closed && !call.takes_back)
        .map(|call| call.id)
        .collect()
}

/// It is noted as an empty file's time, which even a full disk may have room for.
pub fn note_missed_call(vault: &Vault, project: &Path) {
    let file = fs::File::create(vault.note(project, "missed"));
    file.and_then(|file| file.set_modified(clock::system_now()))
        .or_log();
}

/// When a call last ran in this project without a snapshot, since none could be saved.
pub fn last_missed_call(vault: &Vault, project: &Path) -> Option<jiff::Timestamp> {
    vault
        .note(project, "missed")
        .metadata()
        .ok()?
        .modified()
        .ok()?
        .try_into()
        .ok()
}
