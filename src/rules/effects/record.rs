//! Notes what a command does to files, for the verdicts on the steps after it.

use super::copy;
use crate::model::places::resolve;
use crate::model::rebuildable::is_rebuildable;
use crate::rules::command::Command;
use crate::rules::paths::target::{self, Reach, Target};
use crate::rules::paths::{Change, How};

pub fn note(command: &Command) {
    command
        .changes
        .iter()
        .for_each(|change| note_change(command, change));
    match command.name {
        "mkdir" => note_folders(command),
        "git init" => {
            let root = command
                .dir
                .as_ref()
                .map(|dir| resolve(&dir.join(command.verb())));
            root.inspect(|root| {
                command
                    .call
                    .steps
                    .borrow_mut()
                    .written
                    .add(root.join(".git"))
            });
        }
        "ln" if command.has("symbolic") => note_links(command),
        "find" => command.call.steps.borrow_mut().found = Some(command.found()),
        _ => {}
    }
}

fn note_change(command: &Command, change: &Change) {
    let steps = &command.call.steps;
    if let How::MoveTo(to) = &change.how
        && holds_work(command, &change.target)
    {
        let mut steps = steps.borrow_mut();
        if steps.moved.insert(change.target.clone()) {
            steps.unclaimed.push(change.target.clone());
        }
        to.start().inspect(|to| steps.given_work.add(to));
    }
    let loses = match change.how {
        How::Delete | How::DeleteTree => holds_work(command, &change.target),
        How::Overwrite | How::EditInPlace => command.call.is_given_work(&change.target),
        How::Alter | How::MoveTo(_) => false,
    };
    steps.borrow_mut().may_lose |= loses;
    let Some(path) = change.target.path() else {
        return;
    };
    match change.how {
        // What git puts back or removes is no uncommitted work.
        How::Alter if command.name.starts_with("git ") => {}
        How::Alter | How::EditInPlace | How::Overwrite => steps.borrow_mut().written.add(path),
        How::Delete | How::DeleteTree | How::MoveTo(_) => steps.borrow_mut().removed.add(path),
    }
}

fn holds_work(command: &Command, target: &Target) -> bool {
    let is_output = target
        .path()
        .and_then(|it| it.file_name())
        .is_some_and(is_rebuildable);
    command.call.is_given_work(target) || !(is_output || command.call.is_scratch(target))
}

fn note_folders(command: &Command) {
    for word in command.operands() {
        if let Target::Path(folder) = command.locate(word, Reach::Entry) {
            let mut steps = command.call.steps.borrow_mut();
            // With `-p`, the folders above it are new too.
            let top = target::first_missing(&folder);
            top.inspect(|it| steps.made.add(it));
        }
    }
}

fn note_links(command: &Command) {
    let sources = copy::arguments(command).map_or(&[][..], |(_, sources)| sources);
    for (source, change) in sources.iter().zip(&command.changes) {
        let link = change.target.path().filter(|_| source.is_known());
        if let Some((link, folder)) = link.and_then(|it| Some((it, it.parent()?))) {
            let leads_to = resolve(&folder.join(target::path_of(source)));
            let mut steps = command.call.steps.borrow_mut();
            steps.links.insert(link.to_owned(), leads_to);
        }
    }
}
