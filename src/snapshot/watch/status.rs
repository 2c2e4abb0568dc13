//! What the last look at a project covered, and what it did not.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::News;
use crate::git::{Repo, common_dir_of};
use crate::model::places::Places;
use crate::model::rebuildable::{is_by_product, is_rebuildable};
use crate::platform::{OrLog, clock, disk};
use crate::secrets::content;
use crate::secrets::inventory::{Inventory, Version};
use crate::snapshot::capture::{self, Look};
use crate::snapshot::context::SaveContext;
use crate::snapshot::model::{Content, Gap, GapKind, Part, State};
use crate::snapshot::progress::Progress;
use crate::snapshot::store::mirror::Mirror;
use crate::snapshot::store::vault::{Vault, read_json};

const MOST_LISTED: usize = 100;
const SLOW: Duration = Duration::from_secs(1);
/// A slow project spends at most one part in this many of its time being looked at.
const REST_FACTOR: u32 = 30;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct WatchStatus {
    pub time: Timestamp,
    /// By absolute paths, less the harmless ones.
    pub gaps: Vec<Gap>,
    pub ignored_files: usize,
    pub ignored_bytes: u64,
    /// Why the mirror does not have all of `.git`.
    pub history: Option<String>,
    /// Two looks in a row took over a second, so not every call gets one.
    pub is_slow: bool,
    /// Why the project could not be looked at.
    pub failure: Option<String>,
    was_slow: bool,
    rests_until: Option<Timestamp>,
    has_saved_ignored: bool,
    /// The newest state that has a snapshot of its own, and that one's id.
    listed: Option<(String, State)>,
}

impl WatchStatus {
    pub(super) fn load(vault: &Vault, root: &Path) -> Option<Self> {
        read_json(&vault.note(root, "status"))
    }

    /// Without `news` there is no one to tell.
    pub(super) fn after(
        look: &Look,
        vault: &Vault,
        root: &Path,
        context: SaveContext<'_>,
        news: Option<&mut News>,
    ) -> Self {
        let last = Self::load(vault, root).unwrap_or_default();
        let parts = || look.parts.iter().filter(|part| part.is_watched);
        let gaps = parts().flat_map(|part| {
            let gaps = part.gaps.iter().filter(|gap| gap.kind.is_uncovered());
            gaps.map(|gap| Gap {
                path: part.locate(&gap.path),
                ..gap.clone()
            })
        });
        let files = parts().flat_map(|part| {
            let files = part
                .files
                .iter()
                .filter(|entry| entry.value.is_file_or_link())
                .map(|entry| {
                    (
                        &entry.path,
                        entry.value.content().and_then(Content::in_vault),
                    )
                });
            let excluded = part
                .gaps
                .iter()
                .filter(|gap| gap.kind == GapKind::Excluded)
                .map(|gap| (&gap.path, None));
            files.chain(excluded).map(|(path, saved)| Version {
                path: part.locate(path),
                saved,
            })
        });
        let candidates = files.filter(|it| context.secrets.may_be_secret(&it.path, context.places));
        Inventory::update(root, candidates.collect(), context.secrets, context.places).or_log();
        let was_slow = look.search_time > SLOW;
        let is_slow = was_slow && last.was_slow;
        let has_saved_ignored = !last.has_saved_ignored
            && news.is_some()
            && look.ignored.files > 0
            && parts().any(has_more_than_output);
        if has_saved_ignored && let Some(news) = news {
            // Its linked worktrees are the same project.
            let repository = common_dir_of(root).map_or(root.to_owned(), |(folder, _)| folder);
            news.saved_ignored_first |=
                disk::create_private(&vault.note(repository, "told")).is_ok();
        }
        Self {
            time: clock::now(),
            gaps: gaps.take(MOST_LISTED).collect(),
            ignored_files: look.ignored.files,
            ignored_bytes: look.ignored.bytes,
            is_slow,
            was_slow,
            rests_until: is_slow.then(|| clock::now() + look.search_time * REST_FACTOR),
            failure: look.failure.clone(),
            has_saved_ignored: last.has_saved_ignored || has_saved_ignored,
            ..last
        }
    }

    pub(super) fn with_mirrors(self, look: &Look, vault: &Vault) -> Self {
        Self {
            history: refresh_mirrors(&look.watched, vault),
            ..self
        }
    }

    pub(super) fn listed_state(&self) -> Option<&State> {
        self.listed.as_ref().map(|(_, state)| state)
    }

    /// Notes that this snapshot lists a state. False if an earlier one still does.
    pub(super) fn lists(&mut self, id: &str, state: &State, vault: &Vault) -> bool {
        let is_new = self
            .listed
            .as_ref()
            .is_none_or(|(id, listed)| listed != state || !vault.manifest_path(id).exists());
        if is_new {
            self.listed = Some((id.to_owned(), state.clone()));
        }
        is_new
    }

    pub(super) fn save(self, vault: &Vault, root: &Path) -> Self {
        if vault
            .replace_json(&vault.note(root, "status"), &self)
            .or_log()
            .is_some()
        {
            disk::if_present(disk::remove_file(vault.note(root, "failure"))).or_log();
        }
        self
    }
}

/// Whether it holds an ignored file that a person may not want copied.
fn has_more_than_output(part: &Part) -> bool {
    let files = part
        .files
        .iter()
        .filter(|it| it.ignored && it.value.content().is_some() && !it.path.ends_with(".git"));
    let groups = part
        .groups
        .iter()
        .filter(|it| it.file_count > 0 && part.git.is_some());
    let mut paths = files.map(|it| &it.path).chain(groups.map(|it| &it.last));
    paths.any(|path| !is_by_product(path, true) && !path.file_name().is_some_and(is_rebuildable))
}

/// Returns the cause, and whether the look before this one was saved. A full disk may still take an empty file.
pub(super) fn note_failure(vault: &Vault, root: &Path, error: &anyhow::Error) -> (String, bool) {
    let (cause, file) = (format!("{error:#}"), vault.note(root, "failure"));
    log::warn!("the look at {} failed: {cause}", root.display());
    let created = disk::create_private(&file).or_log();
    let is_first = created.is_some();
    created.and_then(|mut file| file.write_all(cause.as_bytes()).or_log());
    (cause, is_first)
}

/// Fails, with the cause, if a look could not be saved now. It makes no vault where there is none.
pub fn check_vault(places: &Places) -> anyhow::Result<()> {
    if places.vault.exists() {
        Vault::of(places).check_writable()
    } else {
        Ok(())
    }
}

pub(super) fn is_resting(vault: &Vault, root: &Path) -> bool {
    WatchStatus::load(vault, root)
        .and_then(|status| status.rests_until)
        .is_some_and(|time| clock::now() < time)
}

pub fn watch_status(places: &Places) -> Option<WatchStatus> {
    let vault = Vault::of(places);
    let last = WatchStatus::load(&vault, &places.project);
    let Ok(cause) = fs::read_to_string(vault.note(&places.project, "failure")) else {
        return last;
    };
    let cause = if cause.is_empty() {
        "the vault did not take the last look".to_owned()
    } else {
        cause
    };
    Some(WatchStatus {
        failure: Some(cause),
        ..last.unwrap_or_default()
    })
}

/// What the project's secret files held lately, where they hold something else now.
pub fn earlier_secret_files(places: &Places) -> Vec<(PathBuf, Vec<u8>)> {
    let earlier = |version: &Version| {
        let saved = version.saved?;
        let is_current = content::read(&version.path).is_ok_and(|it| blake3::hash(&it) == saved);
        if is_current {
            return None;
        }
        let bytes = Vault::of(places).read(&saved).ok()?;
        Some((version.path.clone(), bytes))
    };
    Inventory::of(&places.project, places)
        .versions()
        .filter_map(earlier)
        .collect()
}

/// Returns what the mirrors cannot cover.
fn refresh_mirrors(repos: &[std::rc::Rc<Repo>], vault: &Vault) -> Option<String> {
    let progress = Progress::within(capture::TIME_OTHERWISE);
    let refresh = |repo: &std::rc::Rc<Repo>| match Mirror::of(vault, &repo.common_dir)
        .refresh(repo, &progress)
    {
        Ok(limit) => limit.map(str::to_owned),
        Err(error) => Some(format!("its copy of .git is behind: {error:#}")),
    };
    // Unlike `find_map`, this goes on to refresh the others.
    repos.iter().filter_map(refresh).reduce(|first, _| first)
}
