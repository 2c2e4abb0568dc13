//! Tells a conversation what was taken back behind its back, so that it does not work from a false picture.

use std::collections::HashSet;
use std::path::Path;

use jiff::Timestamp;

use crate::model::installs;
use crate::model::places::Places;
use crate::model::text::{first_of, path_from, printable};
use crate::platform::OrLog;
use crate::snapshot::kinds;
use crate::snapshot::model::summary::ref_name;
use crate::snapshot::model::{Changes, Operation, Value};
use crate::snapshot::store::events::{Event, Revert, RevertByAgent};
use crate::snapshot::store::vault::Vault;

const MOST_REVERTS: usize = 10;
const MOST_NAMES: usize = 15;

/// One line for each revert since the conversation's last prompt that it did not run itself.
pub fn since(
    last_prompt: Timestamp,
    conversation: &str,
    places: &Places,
    vault: &Vault,
) -> Vec<String> {
    let project = &places.project;
    let mut events = Revert::all(vault, project);
    events.retain(|it| it.time > last_prompt);
    if events.is_empty() {
        return Vec::new();
    }
    let by_agents = RevertByAgent::all(vault, project);
    let agent_of = |id: &str| {
        by_agents
            .iter()
            .find(|it| it.way_back == id)
            .map(|it| it.conversation.as_str())
    };
    events.retain(|it| agent_of(&it.way_back) != Some(conversation));
    let stored = events
        .iter()
        .filter_map(|it| vault.load_without_state(&it.way_back).or_log()?);
    let (mut cancelled, mut lines) = (HashSet::new(), Vec::new());
    let reverts = Vec::from_iter(stored.map(|it| it.operation));
    for operation in reverts.iter().rev() {
        let Some(reverted) = &operation.reverts else {
            continue;
        };
        cancelled.extend(&reverted.finishes);
        if cancelled.contains(&operation.id) {
            continue;
        }
        // An undo and its redo leave nothing to tell.
        if reverted.only.is_none()
            && reverted.rewound_from.is_none()
            && reverts.iter().any(|it| it.id == reverted.id)
        {
            cancelled.insert(&reverted.id);
        } else if let Some(changes) = vault.changes(operation).or_log() {
            let who = if agent_of(&operation.id).is_some() {
                "Another agent's"
            } else {
                "The user's"
            };
            lines.push(format!(
                "{who} {}",
                in_words(operation, reverted.verb(), &changes, &places.cwd)
            ));
        }
    }
    let earlier = lines.len().saturating_sub(MOST_REVERTS);
    lines.truncate(MOST_REVERTS);
    lines.extend((earlier > 0).then(|| format!("And {earlier} earlier: guard list")));
    lines.reverse();
    lines
}

fn in_words(operation: &Operation, verb: &str, changes: &Changes, cwd: &Path) -> String {
    let project = &operation.project;
    let files = changes.of_files().map(|it| {
        let what = match (&it.before, &it.after) {
            (_, Value::Absent) => "removed",
            (Value::Absent, _) => "brought back",
            _ => "changed",
        };
        format!("{what} {}", path_from(project, &it.path))
    });
    let moves = changes.moves.iter().map(|it| {
        format!(
            "moved {} to {}",
            path_from(project, &it.from),
            path_from(project, &it.to)
        )
    });
    let of_git = changes.git.iter().flat_map(|git| {
        let refs = git.refs.keys().map(|name| ref_name(name.as_ref()));
        let others = [
            (git.head.is_some(), "HEAD"),
            (git.stash.is_some(), "the stash"),
            (!git.index.is_empty(), "the index"),
        ];
        let others = others
            .into_iter()
            .filter(|it| it.0)
            .map(|it| it.1.to_owned());
        refs.chain(others).map(|name| format!("changed {name}"))
    });
    let databases = operation
        .attachments
        .iter()
        .flat_map(kinds::describe)
        .map(|it| format!("changed the {}", printable(&it.short)));
    let all = Vec::from_iter(databases.chain(of_git).chain(moves).chain(files));
    let mut sentences = vec![format!(
        "`guard {verb}` {} (guard diff {}).",
        first_of(all.into_iter(), MOST_NAMES),
        operation.id
    )];
    sentences.extend(installs::advice(
        changes.of_files().map(|it| it.path.as_path()),
        project,
        cwd,
        &Path::exists,
    ));
    sentences.join(" ")
}
