//! Drafts a SQLite database together with the files beside it.

use anyhow::Result;

use super::draft::{Draft, EntryList, Need};
use crate::platform::disk::Stat;
use crate::snapshot::model::GapKind;
use crate::snapshot::sqlite::{LOGS, beside, database_of, has_pages};

/// Puts at stake the companions of each database that is, and leaves out the `-shm` of any.
pub fn complete_units(draft: &mut Draft) -> Result<()> {
    let files = draft
        .pending
        .iter()
        .filter(|((list, _), _)| *list == EntryList::Files);
    let (mut staked, mut shared_memory) = (Vec::new(), Vec::new());
    for ((_, path), pending) in files {
        if (pending.need > Need::Extra || pending.is_observed)
            && pending
                .stat
                .is_some_and(|stat| stat.size > 0 && has_pages(&stat))
        {
            staked.extend(
                LOGS.iter()
                    .map(|ending| (beside(path, ending), pending.need)),
            );
        }
        let is_of_a_database = |database| draft.pending.contains_key(&(EntryList::Files, database));
        if pending.need == Need::Extra
            && pending.is_ignored
            && path.as_os_str().as_encoded_bytes().ends_with(b"-shm")
            && database_of(path).is_some_and(is_of_a_database)
        {
            shared_memory.push(path.clone());
        }
    }
    for (path, need) in staked {
        if let Some(stat) = Stat::of(&draft.root.join(&path))?.filter(Stat::is_file) {
            draft.add(&path, Some(stat), need);
        }
    }
    for path in shared_memory {
        draft.leave_out(&path, GapKind::Harmless, "SQLite makes it again");
        draft.pending.remove(&(EntryList::Files, path));
    }
    Ok(())
}
