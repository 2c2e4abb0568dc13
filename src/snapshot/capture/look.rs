//! Reads drafts into the vault, as a state that may or may not become a snapshot.

use std::fs::File;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result};

use super::draft::{Capture, Draft, FileTotal};
use super::fill::{Filled, fill};
use super::seal::PlannedRef;
use crate::git::Repo;
use crate::model::text::some_of;
use crate::snapshot::context::Saved;
use crate::snapshot::git_write::ref_pack::RefPack;
use crate::snapshot::kinds;
use crate::snapshot::model::{Attachment, Part, State, WholeStake, summary};
use crate::snapshot::progress::Progress;
use crate::snapshot::store::rescue;
use crate::snapshot::store::saver::{FileSaver, LARGE};
use crate::snapshot::store::vault::Vault;

/// A project as it was just now. Its content is in the vault, and stays there while this lives.
#[derive(Default)]
pub struct Look {
    pub parts: Vec<Part>,
    pub state: State,
    pub attachments: Vec<Attachment>,
    /// It has no id until it is sealed.
    pub saved: Saved,
    /// The repositories that were looked at whole.
    pub watched: Vec<Rc<Repo>>,
    /// Why a root could not be looked at.
    pub failure: Option<String>,
    /// The roots of which a look with more time would hold more.
    pub unfinished: Vec<PathBuf>,
    /// The ignored files that it holds.
    pub ignored: FileTotal,
    /// What finding the files took, before any was read.
    pub search_time: Duration,
    pub(super) refs: Vec<PlannedRef>,
    /// Those whose `refs/guard/` the command would publish or rewrite.
    pub(super) endangered: Vec<Rc<Repo>>,
    _in_use: Option<File>,
}

impl Look {
    pub(super) fn read(
        drafts: Vec<Draft>,
        in_use: File,
        [progress, time_for_the_rest]: [&Progress; 2],
        capture: &Capture<'_>,
    ) -> Result<Self> {
        let vault = Vault::of(capture.places);
        let saver = FileSaver::new(&vault, progress);
        let pendings = drafts.iter().flat_map(|draft| draft.pending.values());
        let costs: Vec<_> = pendings
            .map(|pending| pending.cost())
            .filter(|cost| *cost > 0)
            .collect();
        progress.expect("Saving", costs.len(), costs.iter().sum());

        let mut look = Self {
            _in_use: Some(in_use),
            ..Self::default()
        };
        let (mut skipped, mut caches) = (Vec::new(), Vec::new());
        for mut draft in drafts {
            look.add(&mut draft, &saver, time_for_the_rest, &vault)?;
            if draft.gaps.wants_more_time {
                look.unfinished.push(draft.root.clone());
            }
            look.saved.unsaved.append(&mut draft.gaps.unsaved);
            look.saved.caveats.append(&mut draft.gaps.caveats);
            skipped.append(&mut draft.gaps.skipped);
            caches.extend(draft.known);
        }
        skipped.dedup();
        if !skipped.is_empty() {
            look.saved
                .caveats
                .push(format!("Not saved: {}.", some_of(skipped.into_iter())));
        }
        look.saved.summary = summary::of_all(&look.parts);
        if !capture.is_routine {
            look.saved.stake = summary::names_at_stake(&look.parts, &capture.places.project);
        }
        let stored = saver
            .batch
            .add_state(&mut look.parts)
            .and_then(|state| Ok(saver.batch.commit().map(|()| state)?));
        look.state = stored.context("cannot write the snapshot")?;
        caches.iter().for_each(|known| known.save());
        Ok(look)
    }

    fn add(
        &mut self,
        draft: &mut Draft,
        saver: &FileSaver<'_>,
        time_for_the_rest: &Progress,
        vault: &Vault,
    ) -> Result<()> {
        let can_have_ref = draft.wants_ref
            && draft.relies_on_git
            && !draft.endangers_refs
            && !would_keep_a_secret(draft)?;
        let pack = match &draft.repo {
            Some(repo) if can_have_ref => {
                RefPack::open(repo).context("cannot write to the repository")?
            }
            _ => None,
        };
        let Filled { mut part, in_tree } = fill(draft, saver, pack.as_ref(), time_for_the_rest)?;
        self.ignored.files += draft.ignored_saved.files;
        self.ignored.bytes += draft.ignored_saved.bytes;
        if let (Some(repo), Some(state)) = (draft.repo.clone(), &part.git) {
            if draft.is_watched {
                self.watched.push(repo.clone());
            }
            if draft.endangers_refs {
                self.endangered.push(repo.clone());
            }
            if let Some(pack) = pack {
                let (part, tips) = (self.parts.len(), std::mem::take(&mut draft.tips));
                self.refs.push(PlannedRef {
                    part,
                    repo,
                    pack,
                    in_tree,
                    tips,
                });
            } else if draft.has_git_stake
                && draft.relies_on_git
                && !part.stakes.has(WholeStake::Unreachable)
            {
                let objects = rescue::endangered(&repo, state, &part.stakes, &draft.tips)?;
                part.stakes
                    .archive
                    .extend(rescue::archive(&repo, &objects, vault, saver)?);
            }
        }
        let has_any =
            !part.files.is_empty() || part.git.is_some() || !part.stakes.skipped.is_empty();
        if has_any || part.is_watched {
            self.parts.push(part);
        }
        Ok(())
    }

    /// Adds roots that are not files, and has the summaries name them.
    pub(super) fn attach(&mut self, attachments: Vec<Attachment>) -> Result<()> {
        let names = attachments
            .iter()
            .map(|it| Ok(kinds::describe(it)?.long))
            .collect::<Result<Vec<_>>>()?;
        if !names.is_empty() {
            for words in [&mut self.saved.summary, &mut self.saved.stake] {
                *words = summary::with_others(words, names.iter().cloned());
            }
        }
        self.attachments.extend(attachments);
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        let is_empty =
            |part: &Part| part.files.is_empty() && part.git.is_none() && !part.is_watched;
        self.attachments.is_empty() && self.parts.iter().all(is_empty)
    }

    pub fn has_stake(&self) -> bool {
        !self.attachments.is_empty() || self.parts.iter().any(|part| !part.stakes.is_empty())
    }
}

/// Whether a ref would keep a known secret that is staged, or in a stash or a commit that is about
/// to go. Such a snapshot is in the vault alone.
fn would_keep_a_secret(draft: &Draft) -> Result<bool> {
    let masker = draft.capture.masker();
    if !masker.knows_unpublishable_values() {
        return Ok(false);
    }
    let (Some(repo), Some(state)) = (&draft.repo, &draft.state) else {
        return Ok(false);
    };
    let objects = rescue::endangered(repo, state, &draft.stakes, &draft.tips)?;
    let mut blobs = objects
        .into_iter()
        .filter_map(|id| repo.small_blob(id, LARGE));
    Ok(blobs.any(|bytes| !masker.unpublishable_in(&bytes).is_empty()))
}
