//! Words what the looks around a call or a turn have found.

use super::wording::{self, prose, quoted};
use super::{Context, memory};
use crate::model::call::{Answer, Call};
use crate::model::text::{add_line, bytes, count, path_from, some_of};
use crate::snapshot;
use crate::snapshot::model::GapKind;
use crate::snapshot::watch::{Loss, News};

/// Adds each loss for both, and for the person what is newly saved or left out.
pub fn tell(news: News, answer: &mut Answer, call: &Call, context: Context) {
    let is_news = |fact: &str| memory::is_news(fact, call, context.places);
    // Losses go first, since they are about earlier calls than the rest of the answer.
    for loss in news.losses.iter().rev() {
        for note in [&mut answer.to_agent, &mut answer.to_person] {
            if let Some(rest) = note.replace(notice(loss)) {
                add_line(note, &rest);
            }
        }
    }
    if !news.taken_back.is_empty() {
        add_line(&mut answer.to_agent, &wording::taken_back(&news.taken_back));
    }
    if let Some((cause, is_first)) = &news.failure {
        // Asked in any case, since asking also notes that it was told.
        let is_new_cause = is_news(&format!(
            "not saved: {} {cause}",
            context.places.project.display()
        ));
        if is_new_cause || *is_first {
            let line = format!(
                "guard could not save this project, so what happens now cannot be undone: {}. More: guard status",
                prose(cause)
            );
            add_line(&mut answer.to_person, &line);
        }
    }
    if news.has_needless_overrides {
        add_line(
            &mut answer.to_person,
            "guard: the last overrides lost nothing. With \"override\": \"auto\" in your guard config, such commands run after the same snapshot, with no denial first.",
        );
    }
    if let Some(name) = &news.databases.first_save {
        add_line(&mut answer.to_person, &snapshot::first_save_in_words(name));
    }
    for (name, cause) in &news.databases.failures {
        let line = format!(
            "guard could not save {}, so it may miss what happens to it: {}. More: guard status",
            prose(name),
            prose(cause)
        );
        add_line(&mut answer.to_person, &line);
    }
    let Some(status) = news.status else { return };
    if news.saved_ignored_first {
        let (files, size) = (
            count(status.ignored_files, "ignored file"),
            bytes(status.ignored_bytes),
        );
        add_line(
            &mut answer.to_person,
            &format!(
                "guard now keeps copies of this project's ignored files, secrets too, in its private vault on this machine ({files}, {size}). To opt out, set snapshots.exclude or snapshots.ignored in your guard config."
            ),
        );
    }
    let project = &context.places.project;
    let unsaved = status
        .gaps
        .iter()
        .filter(|gap| gap.kind == GapKind::Unsaved);
    let unsaved = unsaved.map(|gap| (path_from(project, &gap.path), &gap.cause));
    let whole = [
        ("this project", &status.failure),
        ("all of .git", &status.history),
    ];
    let whole = whole
        .into_iter()
        .filter_map(|(name, cause)| Some((name.to_owned(), cause.as_ref()?)));
    let names: Vec<_> = (whole.chain(unsaved))
        .filter(|(name, _)| is_news(&format!("not covered: {} {name}", project.display())))
        .map(|(name, cause)| format!("{name} ({})", prose(cause)))
        .collect();
    if !names.is_empty() {
        let line = format!(
            "guard's checkpoints do not cover {}. More: guard status",
            some_of(names.into_iter())
        );
        add_line(&mut answer.to_person, &line);
    }
}

fn notice(loss: &Loss) -> String {
    let (command, what) = (quoted(&loss.command), &loss.what);
    let undo = loss
        .id
        .as_ref()
        .map(|id| format!(" Undo: guard restore {id}"))
        .unwrap_or_default();
    let undo = match &loss.earlier[..] {
        [] => undo,
        commands => format!("{undo}\nTo bring back what it has: {}", commands.join("; ")),
    };
    match loss.is_unsure {
        _ if command.is_empty() => format!("guard: something in this turn {what}.{undo}"),
        true => format!("guard: `{command}`, or something that ran beside it, {what}.{undo}"),
        false => format!("guard: `{command}` {what}.{undo}"),
    }
}
