//! Rules on replacing what files hold.

use std::path::Path;

use super::routine::is_ignored_by_product;
use super::{PACK, risk, risk_of_loss};
use crate::rules::command::Command;
use crate::rules::effects;
use crate::rules::paths::target::{Reach, Target};
use crate::rules::paths::{Change, How};
use crate::rules::risk::Risk;
use crate::rules::rule::{Class, Rule};

const LARGE: u64 = 32 << 20;

pub const RULES: &[Rule] = &[
    Rule {
        id: "files.shred",
        class: Class::Destructive,
        reason: "shred makes a file unrecoverable.",
        instead: "`rm FILE`",
        examples: &["shred -u draft.txt", "find notes -type f -exec shred {} +"],
        near_misses: &["shred -n 3 /tmp/scratch", "shred --help"],
        commands: &["shred"],
        check: |command| {
            let redirects = &command.run.redirects;
            let is_output = |change: &Change| redirects.iter().any(|it| it.target == change.word);
            risk(command.losses(|change| !is_output(change)))
        },
        ..PACK
    },
    Rule {
        id: "files.dd",
        class: Class::Destructive,
        reason: "dd overwrites its output without a check.",
        instead: "`cp FROM TO`, or `head -c SIZE FROM > TO`",
        examples: &["dd if=/dev/zero of=disk.img count=1", "dd of=draft.txt"],
        near_misses: &[
            "dd if=draft.txt of=/dev/null",
            "dd if=draft.txt bs=1 > copy",
        ],
        commands: &["dd"],
        check: |command| {
            let output = effects::dd_output(command)?;
            risk(command.losses(|change| change.word == output))
        },
        ..PACK
    },
    Rule {
        id: "files.chmod-777",
        class: Class::Destructive,
        reason: "chmod -R 777 erases every file's permissions and lets anyone write to them.",
        instead: "`chmod -R u+rwX FOLDER`, or `chmod +x FILE`",
        examples: &["chmod -R 777 .", "chmod 0777 src -R", "chmod -R a+rwx src"],
        near_misses: &["chmod 777 tools/run.sh", "chmod -R 755 tools"],
        commands: &["chmod"],
        check: |command| {
            let mode = command.verb();
            let open_to_all = matches!(mode, "a+rwx" | "a=rwx" | "ugo+rwx" | "ugo=rwx")
                || u32::from_str_radix(mode, 8).is_ok_and(|bits| bits & 0o777 == 0o777);
            if !open_to_all || !command.has("recursive") {
                return None;
            }
            let folders = command.options.operands_from(1).iter().copied();
            let changes = command.change(How::Alter, Reach::Content, folders);
            let is_work = |it: &&Change| !command.call.is_scratch(&it.target);
            risk(changes.iter().filter(is_work))
        },
        ..PACK
    },
    Rule {
        id: "files.overwrite",
        class: Class::Lossy,
        reason: "writing over a file loses what it held.",
        examples: &[
            "echo new > draft.txt",
            "cp README.md draft.txt",
            "mv README.md notes/todo.md",
            "truncate -s 0 draft.txt",
            "date | tee draft.txt",
        ],
        near_misses: &[
            "echo more >> draft.txt",
            "echo new > new.txt",
            "cp README.md notes",
        ],
        check: overwrite,
        ..PACK
    },
    Rule {
        id: "files.edit-in-place",
        class: Class::Lossy,
        reason: "an edit in place loses what the file held.",
        examples: &["sed -i s/a/b/ draft.txt", "perl -pi -e s/a/b/ draft.txt"],
        near_misses: &["sed s/a/b/ draft.txt", "perl -Mstrict -ne print draft.txt"],
        check: |command| risk(present(command, How::EditInPlace)),
        ..PACK
    },
    Rule {
        id: "files.move-to-scratch",
        class: Class::Lossy,
        reason: "what is moved to a temporary folder is soon deleted.",
        examples: &["mv notes /tmp/old-notes", "mv draft.txt /dev/null"],
        near_misses: &["mv notes old-notes", "cp -r notes /tmp/copy"],
        commands: &["mv", "rsync"],
        check: |command| {
            let is_doomed = |to: &Target| match to {
                Target::Device(_) => true,
                _ => command.call.policy.strict || command.call.is_in_scratch_space(to),
            };
            risk(moved(command, is_doomed))
        },
        ..PACK
    },
];

fn present<'a>(command: &'a Command, how: How) -> impl Iterator<Item = &'a Change> {
    command.losses(move |change| change.how == how && change.target.may_exist())
}

fn moved<'a>(
    command: &'a Command,
    is_destination: impl Fn(&Target) -> bool,
) -> impl Iterator<Item = &'a Change> {
    command.losses(move |change| {
        matches!(&change.how, How::MoveTo(to) if is_destination(to) && change.target.may_exist())
    })
}

/// The source of a move over a file is at stake too, or a restore would leave it with no copy.
fn overwrite(command: &Command) -> Option<Risk> {
    let replaced: Vec<_> = present(command, How::Overwrite).collect();
    let sources = moved(command, |to| !replaced.is_empty() && to.may_exist());
    // Only a large file must be saved. A small one fails only when all saves do, and the person is told of that.
    let is_large = |path: &Path| {
        path.metadata().is_ok_and(|it| it.len() > LARGE) && !is_ignored_by_product(command, path)
    };
    risk_of_loss(replaced.iter().copied().chain(sources), |change| {
        change.how == How::Overwrite && change.target.path().is_some_and(is_large)
    })
}
