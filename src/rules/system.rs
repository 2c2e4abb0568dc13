//! Rules on disks and on the machine itself.

use std::os::unix::fs::FileTypeExt;
use std::path::Path;

use super::command::Command;
use super::target::{Reach, Target};
use super::{Class, Hit, Rule};
use crate::stake::Stake;

/// The shell analysis finds it, since it is a shape of the script and not one command.
pub const FORK_BOMB: Rule = Rule {
    id: "system.fork-bomb",
    class: Class::BeyondUndo,
    reason: "a function that starts copies of itself without end freezes the machine.",
    instead: "start a fixed number of jobs, as in `seq 4 | xargs -P 4 -n 1 PROGRAM`",
    examples: &[":(){ :|:& };:", "boom() { boom | boom & }; boom"],
    near_misses: &["echo ':(){ :|:& };:'", "up() { uptime | cat & }; up"],
    commands: &[],
    check: |_| None,
};

pub const RULES: &[Rule] = &[
    Rule {
        id: "system.format",
        class: Class::BeyondUndo,
        reason: "formatting or wiping a disk erases all that is on it.",
        instead: "check the device with `lsblk -f`, and leave the rest to the user",
        examples: &[
            "mkfs.ext4 /dev/sdz1",
            "wipefs -a /dev/sdz",
            "diskutil eraseDisk APFS X disk9",
        ],
        near_misses: &[
            "mkfs.ext4 /tmp/scratch.img",
            "wipefs -an /dev/sdz",
            "wipefs /dev/sdz",
            "diskutil list",
        ],
        commands: &[
            "mkfs",
            "wipefs",
            "blkdiscard",
            "sgdisk",
            "parted",
            "diskutil",
        ],
        check: |command| formats(command).then(whole_disk),
    },
    Rule {
        id: "system.raw-disk",
        class: Class::BeyondUndo,
        reason: "writing to a raw disk destroys the file systems on it.",
        instead: "check the device with `lsblk -f`, and leave the rest to the user",
        examples: &[
            "cat disk.img > /dev/sdz",
            "dd if=disk.img of=/dev/nvme9n1",
            "shred /dev/rdisk9",
        ],
        near_misses: &[
            "echo hi > /dev/null",
            "echo hi > /dev/stderr",
            "head -c 512 /dev/sdz",
        ],
        commands: &[],
        check: |command| {
            let mut writes = command.changes.iter().filter(|change| !change.deletes());
            writes
                .any(|change| is_disk(&change.target))
                .then(whole_disk)
        },
    },
    FORK_BOMB,
];

fn whole_disk() -> Hit {
    Hit::from_iter([Stake::Unknown("guard cannot save a disk".to_owned())])
}

fn formats(command: &Command) -> bool {
    let has_operand = |is_it: fn(&str) -> bool| {
        let mut operands = command.operands().iter();
        operands.any(|word| is_it(&word.text.to_ascii_lowercase()))
    };
    let erases = match command.name {
        "sgdisk" => command.has("erase"),
        "wipefs" => command.options.has_any(&["all", "offset"]),
        "parted" => has_operand(|word| matches!(word, "mklabel" | "mktable" | "rm")),
        "diskutil" => has_operand(|word| {
            word.contains("erase") || matches!(word, "zerodisk" | "partitiondisk" | "reformat")
        }),
        _ => !command.operands().is_empty(),
    };
    let images = command.operands().iter().take(1);
    let mut images = images.flat_map(|word| command.targets(word, Reach::Content));
    let on_scratch_image = images.any(|image| command.scene.is_scratch(&image) && !is_disk(&image))
        && !has_operand(|word| word.starts_with("/dev/"));
    erases && !command.has("dry-run") && !on_scratch_image
}

fn is_disk(target: &Target) -> bool {
    const NAMES: [&str; 13] = [
        "sd", "hd", "vd", "xvd", "nvme", "mmcblk", "disk", "rdisk", "md", "dm-", "mapper", "loop",
        "nbd",
    ];
    let (Target::Device(path) | Target::Path(path)) = target else {
        return false;
    };
    let Some(name) = path.strip_prefix("/dev").ok().and_then(Path::to_str) else {
        return false;
    };
    NAMES.iter().any(|disk| name.starts_with(disk))
        || (name != "null"
            && path
                .metadata()
                .is_ok_and(|it| it.file_type().is_block_device()))
}
