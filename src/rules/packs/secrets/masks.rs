//! A write that would put a mask where the value that it hides belongs.

use crate::model::call::Action;
use crate::programs::is_in;
use crate::rules::command::Command;
use crate::rules::paths::target::Target;
use crate::rules::paths::{Change, How};
use crate::rules::risk::Risk;
use crate::secrets::content;
use crate::shell::{Invocation, RedirectKind, Stdout, Word};

pub fn check(command: &Command) -> Option<Risk> {
    if pipes_masks_into_a_file(command) {
        let advice = "put the pipe inside, as in `guard env run -- sh -c 'COMMAND | FILTER > FILE'`, which writes the real values";
        return Some(Risk::default().advising(advice.to_owned()));
    }
    let is_written = |mask: &&String| match command.action {
        Some(Action::Write { content, .. }) => content.contains(*mask),
        Some(Action::Edit { replacements, .. }) => {
            replacements.iter().any(|(_, new)| new.contains(*mask))
        }
        Some(_) => false,
        // The text can reach the file through a pipe, a variable or a script.
        None => command.call.text.contains(*mask),
    };
    // A file that has the mask already, such as a test of guard's, is about masks.
    let gains = |change: &Change, mask: &str| {
        let held = change.target.path().map(content::read_text);
        matches!(change.how, How::Alter | How::EditInPlace | How::Overwrite)
            && !matches!(change.target, Target::Device(_))
            && !held.is_some_and(|held| held.is_ok_and(|text| text.contains(mask)))
    };
    let mut masks = command.call.policy.shown_masks.iter().filter(is_written);
    let writes = masks.any(|mask| command.changes.iter().any(|it| gains(it, mask)));
    writes.then(Risk::default)
}

/// `guard env run` cannot tell the agent's pipe from the host's, so it masks both. A log may have masks.
fn pipes_masks_into_a_file(command: &Command) -> bool {
    let (Stdout::Piped(readers), Some((_, later))) = (&command.run.stdout, command.neighbours())
    else {
        return false;
    };
    let is_kept = |word: &Word| {
        let is_log = word.text.starts_with("/dev/") || word.text.ends_with(".log");
        !is_log
            && !word.text.starts_with('-')
            && !command.call.is_scratch(&command.redirect_target(word))
    };
    let writes = |run: &Invocation| {
        let redirected = run
            .redirects
            .iter()
            .filter(|it| it.kind != RedirectKind::Read);
        let copied = run
            .args
            .iter()
            .filter(|_| is_in("tee sponge", &run.program));
        redirected.map(|it| &it.target).chain(copied).any(is_kept)
    };
    // The wrapped command is the next invocation, and has the same readers.
    let mut stages = later
        .iter()
        .skip_while(|it| it.stdout == command.run.stdout)
        .take(readers.len());
    let is_run = command.name == "guard"
        && command.verb() == "env"
        && command.args.iter().any(|it| it.text == "run");
    is_run && stages.any(writes)
}
