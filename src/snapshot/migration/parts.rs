//! A part of formats 1 and 2, which had what was at stake as flags among its values.

use std::path::PathBuf;

use gix::ObjectId;
use gix::bstr::BString;
use serde::Deserialize;
use serde_with::{DisplayFromStr, serde_as};

use crate::git::refs::{StashEntry, Target};
use crate::model::encoding::Text;
use crate::snapshot::model::{
    Content, Entry, Gap, GapKind, GitState, MirroredAs, Part, RemoteTip, Section, Stage, Stakes,
    Value, WholeStake,
};

#[serde_as]
#[derive(Deserialize)]
pub struct OldPart {
    #[serde_as(as = "Text")]
    root: PathBuf,
    #[serde_as(as = "Option<Text>")]
    repository: Option<PathBuf>,
    pub files: Vec<OldEntry>,
    git: Option<OldGit>,
    skipped: Vec<String>,
    /// The hashes of what a restore wrote.
    #[serde(default)]
    pub brought_back: Vec<String>,
    #[serde(default)]
    is_watched: bool,
    #[serde(default)]
    gaps: Vec<Gap>,
    mirrored_as: Option<MirroredAs>,
}

#[serde_as]
#[derive(Deserialize)]
pub struct OldEntry {
    #[serde(flatten)]
    entry: Entry,
    #[serde(default)]
    at_stake: bool,
    /// The vault's name for content that went into a ref.
    #[serde_as(as = "Option<DisplayFromStr>")]
    copy: Option<blake3::Hash>,
}

#[serde_as]
#[derive(Deserialize)]
struct OldGit {
    scope: OldScope,
    head: Target,
    #[serde_as(as = "Option<DisplayFromStr>")]
    head_commit: Option<ObjectId>,
    umask: u32,
    index: Vec<IndexPath>,
    refs: Vec<Ref>,
    stash: Vec<StashEntry>,
    config: Vec<OldSection>,
    operation: Vec<OldEntry>,
    archive: Vec<Entry>,
    remote: Vec<RemoteTip>,
}

#[derive(Deserialize)]
struct OldScope {
    whole: bool,
    head: bool,
    stash: bool,
    operation: bool,
    unreachable: bool,
    history: bool,
}

#[serde_as]
#[derive(Deserialize)]
struct IndexPath {
    #[serde_as(as = "Text")]
    path: PathBuf,
    stages: Vec<Stage>,
    at_stake: bool,
}

#[serde_as]
#[derive(Deserialize)]
struct Ref {
    #[serde_as(as = "Text")]
    name: BString,
    target: Option<Target>,
    at_stake: bool,
}

#[serde_as]
#[derive(Deserialize)]
struct OldSection {
    kind: String,
    #[serde_as(as = "Text")]
    name: BString,
    values: Section,
    at_stake: bool,
}

impl OldPart {
    pub fn convert(mut self) -> Part {
        let mut stakes = Stakes {
            skipped: self.skipped,
            ..Stakes::default()
        };
        let at_stake = self.files.iter().filter(|it| it.at_stake);
        stakes.files = at_stake.map(|it| it.entry.path.clone()).collect();
        for gap in self
            .gaps
            .iter_mut()
            .filter(|gap| gap.cause == "a linked worktree")
        {
            gap.kind = GapKind::Worktree;
        }
        Part {
            root: self.root,
            repository: self.repository,
            files: entries(self.files, &mut stakes),
            git: self.git.map(|git| git.convert(&mut stakes)),
            groups: Vec::new(),
            is_watched: self.is_watched,
            gaps: self.gaps,
            mirrored_as: self.mirrored_as,
            stakes,
        }
    }
}

fn entries(old: Vec<OldEntry>, stakes: &mut Stakes) -> Vec<Entry> {
    let convert = |OldEntry {
                       mut entry, copy, ..
                   }| {
        if let (Value::File { content, .. }, Some(copy)) = (&mut entry.value, copy) {
            stakes.in_ref.extend(content.blob().map(|id| (copy, id)));
            *content = Content::Vault(copy);
        }
        entry
    };
    let mut entries: Vec<_> = old.into_iter().map(convert).collect();
    entries.sort_by(|a, b| a.path.cmp(&b.path));
    entries
}

impl OldGit {
    fn convert(self, stakes: &mut Stakes) -> GitState {
        let wholes = [
            (self.scope.head, WholeStake::Head),
            (self.scope.stash, WholeStake::Stash),
            (self.scope.operation, WholeStake::InProgress),
            (self.scope.unreachable, WholeStake::Unreachable),
            (self.scope.history, WholeStake::History),
        ];
        stakes.whole = wholes
            .into_iter()
            .filter(|it| it.0)
            .map(|it| it.1)
            .collect();
        stakes.archive = self.archive;
        stakes.remote = self.remote;
        let key = |it: &OldSection| (it.kind.clone(), it.name.clone());
        stakes.index = self
            .index
            .iter()
            .filter(|it| it.at_stake)
            .map(|it| it.path.clone())
            .collect();
        stakes.refs = self
            .refs
            .iter()
            .filter(|it| it.at_stake)
            .map(|it| it.name.clone())
            .collect();
        stakes.config = self
            .config
            .iter()
            .filter(|it| it.at_stake)
            .map(key)
            .collect();
        let sections = self.config.into_iter().filter(|it| !it.values.0.is_empty());
        GitState {
            is_whole: self.scope.whole,
            head: self.head,
            head_commit: self.head_commit,
            umask: self.umask,
            crlf: false,
            index: self
                .index
                .into_iter()
                .map(|it| (it.path, it.stages))
                .collect(),
            refs: self
                .refs
                .into_iter()
                .filter_map(|it| Some((it.name, it.target?)))
                .collect(),
            stash: self.stash,
            config: sections.map(|it| (key(&it), it.values)).collect(),
            in_progress: entries(self.operation, stakes),
        }
    }
}
