//! What a finding on files or git means inside a script, which a person may have written on purpose.

use super::command::Command;
use super::paths::target::{self, Reach};
use super::rule::{Class, Finding};
use crate::model::location::Mount;
use crate::model::stake::Stake;

/// In a script, a command whose loss can be saved needs only that save. Any other is judged as if
/// it were typed, unless its target is not known.
pub fn adjust(mut finding: Finding, command: &Command) -> Option<Finding> {
    if command.run.scripts.is_empty() || finding.rule.in_scripts {
        return Some(finding);
    }
    if command.run.is_remote() || finding.class == Class::BeyondUndo {
        let has_known_targets = command.operands().iter().all(|word| word.is_known());
        return (has_known_targets && !mounts_only_the_project(command)).then_some(finding);
    }
    finding
        .stakes
        .retain(|stake| !matches!(stake, Stake::Unknown(_)));
    finding.class = finding.class.min(Class::MustSave);
    (!finding.stakes.is_empty()).then_some(finding)
}

/// The checkpoint covers what a new container does there.
fn mounts_only_the_project(command: &Command) -> bool {
    let is_in_project = |mount: &Mount| {
        let source = target::locate(&mount.source, None, Reach::Content, false);
        source
            .path()
            .is_some_and(|path| path.starts_with(&command.call.places.project))
    };
    command
        .run
        .location
        .mounts()
        .is_some_and(|mounts| mounts.iter().all(is_in_project))
}
