//! Rules on deleting and overwriting files.

mod advice;
pub mod delete;
mod routine;
mod temporary;
pub mod write;

use crate::rules::paths::Change;
use crate::rules::risk::Risk;
use crate::rules::rule::Rule;

const PACK: Rule = Rule {
    saves_in_scripts: true,
    ..Rule::in_pack("files")
};

/// The risk to these changes, whether or not their files exist now.
fn risk<'a>(changes: impl Iterator<Item = &'a Change>) -> Option<Risk> {
    Risk::if_any(changes.filter_map(Change::stake))
}

/// For a lossy rule. A failed save stops the command only for the changes that `must_be_saved` picks.
fn risk_of_loss<'a>(
    changes: impl Iterator<Item = &'a Change>,
    must_be_saved: impl Fn(&Change) -> bool,
) -> Option<Risk> {
    let (required, rest): (Vec<_>, Vec<_>) = changes.partition(|change| must_be_saved(change));
    let stakes = |changes: Vec<&Change>| changes.into_iter().filter_map(Change::stake).collect();
    (!required.is_empty() || !rest.is_empty()).then(|| Risk {
        stakes: stakes(rest),
        must_save: stakes(required),
        ..Risk::default()
    })
}
