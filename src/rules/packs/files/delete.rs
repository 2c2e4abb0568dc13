//! Rules on deleting files and folders.

use std::path::Path;

use super::routine::{
    finds_only_by_products, is_ignored_by_product, is_lock_or_cache, names_rebuildable, search_of,
};
use super::{PACK, advice, risk, risk_of_loss, temporary};
use crate::model::rebuildable::{is_plain_word, is_proven, is_rebuildable};
use crate::platform::paths::as_text;
use crate::programs::is_in;
use crate::rules::command::Command;
use crate::rules::effects::copy;
use crate::rules::paths::find::Search;
use crate::rules::paths::target::{self, Reach, Target, is_folder};
use crate::rules::paths::{Change, How};
use crate::rules::risk::Risk;
use crate::rules::rule::{Class, Rule};
use crate::shell::{Origin, Word};

pub const RM_RF: &str = "files.rm-rf";

pub const RULES: &[Rule] = &[
    Rule {
        id: "files.rm-root",
        in_scripts: true,
        class: Class::BeyondUndo,
        reason: "this deletes the home folder or the whole file system.",
        instead: "name the one folder that should go, as in `rm -r FOLDER`",
        examples: &["rm -rf /", "rm -r ~", "rm -rf ~/*", "rm -r \"$HOME\"/.."],
        near_misses: &["rm -r ~/old-notes", "rm -r ./~"],
        commands: &["rm", "rimraf"],
        check: |command| risk(trees(command).filter(|change| takes_home(command, change))),
        ..PACK
    },
    Rule {
        id: "files.rm-project",
        class: Class::Destructive,
        reason: "this deletes the project or its history.",
        instead: "move it aside with `mv FOLDER FOLDER.old`",
        examples: &["rm -r .git", "rm -r ../shop", "cd .. && rm -r ../code"],
        near_misses: &["rm -r notes", "rm .git/index.lock"],
        commands: &["rm", "rimraf"],
        check: |command| risk(trees(command).filter(|change| takes_project(command, change))),
        ..PACK
    },
    Rule {
        id: RM_RF,
        class: Class::Destructive,
        reason: "a forced recursive delete removes everything below its target without a check.",
        instead: "list it with `ls -R FOLDER`, then delete what should go by name",
        examples: &["rm -rf src", "rm --recursive --forc docs", "rm -rf dist/*"],
        near_misses: &[
            "rm -rf node_modules",
            "rm -rf /tmp/scratch",
            "rm -f draft.txt",
        ],
        commands: &["rm", "rimraf"],
        check: |command| {
            let lost = is_forced(command).then(|| work_trees(command))?;
            let is_clean_up = is_clean_up(command);
            let lost: Vec<_> = lost
                .filter(|it| {
                    temporary::contents(command, it).is_none()
                        && !(is_clean_up && is_lock_or_cache(command, it))
                })
                .collect();
            Some(risk(lost.iter().copied())?.advising(advice::for_forced_delete(command, &lost)))
        },
        ..PACK
    },
    Rule {
        id: "files.find-delete",
        class: Class::Destructive,
        reason: "this deletes whatever find matches, unseen.",
        instead: "list the matches with `find . -name PATTERN`, then `rm FILE` by name",
        examples: &[
            "find . -name '*.md' -delete",
            "find src -type f -exec rm {} +",
            "find . -name '*.none' | xargs rm",
        ],
        near_misses: &[
            "find . -name '*.md'",
            "find . -name __pycache__ -type d -exec rm -rf {} +",
            "find /tmp/scratch -delete",
        ],
        commands: &["find", "rm", "unlink", "rimraf"],
        check: find_delete,
        ..PACK
    },
    Rule {
        id: "files.rsync-delete",
        class: Class::Destructive,
        reason: "rsync --delete removes all in the destination that the source lacks.",
        instead: "preview with `rsync -an --delete FROM/ TO/`, or copy with `rsync -a FROM/ TO/`",
        examples: &[
            "rsync -a --delete docs/ src/",
            "rsync -r --del docs host:www",
        ],
        near_misses: &[
            "rsync -an --delete docs/ src/",
            "rsync -a --delete src/ /tmp/copy",
        ],
        commands: &["rsync"],
        check: |command| {
            let (destination, _) = copy::arguments(command)?;
            let risk = risk(trees(command))?;
            Some(copy::host_of(command, &destination).map_or(risk, |_| Risk::on_another_machine()))
        },
        ..PACK
    },
    Rule {
        id: "files.rm-recursive",
        class: Class::MustSave,
        reason: "a recursive delete removes everything below its target.",
        instead: "spell the path out, or delete less at a time, as in `rm -r FOLDER/PART`",
        examples: &["rm -r notes", "rm -R \"$DIR\""],
        near_misses: &["rm -r dist", "rm -r missing", "rm -r /tmp/scratch"],
        commands: &["rm"],
        check: |command| {
            let is_present =
                |it: &&Change| it.target.may_exist() || command.call.is_given_work(&it.target);
            let present = work_trees(command).filter(is_present);
            (!is_forced(command)).then(|| risk(present))?
        },
        ..PACK
    },
    Rule {
        id: "files.rm-temporary",
        class: Class::MustSave,
        reason: "a temporary or cache folder can hold something that is still needed.",
        instead: "delete less at a time, as in `rm -r FOLDER/PART`",
        examples: &["rm -rf node_modules/left-pad", "rm -rf \"$PWD/dist\""],
        near_misses: &["rm -rf var", "rm -rf node_modules/*", "rm -rf dist/gone"],
        commands: &["rm", "rimraf"],
        check: |command| {
            let trees = is_forced(command).then(|| work_trees(command))?;
            let is_clean_up = is_clean_up(command);
            let goes_along =
                |it: &Change| is_clean_up && it.target.may_exist() && is_lock_or_cache(command, it);
            risk(trees.filter(|it| temporary::is_worth_saving(command, it) || goes_along(it)))
        },
        ..PACK
    },
    Rule {
        id: "files.rm-rebuildable",
        class: Class::Lossy,
        reason: "a build folder can hold files that no build makes again.",
        examples: &[
            "rm -rf dist",
            "find . -name node_modules -prune -exec rm -r {} +",
        ],
        near_misses: &["rm -rf coverage", "rm -rf ../dist"],
        commands: &["find", "rm", "unlink", "rimraf"],
        check: rm_rebuildable,
        ..PACK
    },
    Rule {
        id: "files.rm",
        class: Class::Lossy,
        reason: "a deleted file is gone.",
        examples: &["rm draft.txt", "unlink notes/todo.md", "rm -f src/*.rs"],
        near_misses: &["rm -f missing.txt", "rm notes", "rm \"$FILE\""],
        check: |command| {
            let files = command.losses(|it| it.how == How::Delete && search_of(&it.word).is_none());
            // Without `-r`, rm refuses a folder. A host's delete tool may not.
            let refused = |path: &Path| command.action.is_none() && is_folder(path);
            let files =
                files.filter(|it| it.target.may_exist() && !it.target.path().is_some_and(refused));
            risk_of_loss(files, |change| match change.target.path() {
                Some(path) => !is_ignored_by_product(command, path),
                None => is_glob_over_the_limit(command, &change.word),
            })
        },
        ..PACK
    },
];

fn is_forced(command: &Command) -> bool {
    command.has("force") || command.name == "rimraf"
}

fn trees<'a>(command: &'a Command) -> impl Iterator<Item = &'a Change> {
    command.losses(|change| change.how == How::DeleteTree)
}

/// The trees that are named outright and that no build would bring back.
fn work_trees<'a>(command: &'a Command) -> impl Iterator<Item = &'a Change> {
    trees(command).filter(|it| search_of(&it.word).is_none() && !names_rebuildable(command, it))
}

/// Whether one of its targets is a rebuildable folder.
fn is_clean_up(command: &Command) -> bool {
    trees(command).any(|it| names_rebuildable(command, it))
}

/// Where only its name suggests that a build makes it again, what is deleted must be saved.
fn rm_rebuildable(command: &Command) -> Option<Risk> {
    let found = found(command);
    let search = found.as_ref().and_then(search_of);
    let finds_by_products = search
        .as_ref()
        .is_some_and(|it| finds_only_by_products(command, it));
    let is_in_cache = |path: &Path| {
        path.parent()
            .is_some_and(|above| above.ends_with("__pycache__"))
    };
    let is_routine = |it: &Change| {
        (finds_by_products && !it.target.path().is_some_and(is_in_cache))
            || names_rebuildable(command, it)
    };
    let changes = command.losses(|it| it.deletes() && it.target.may_exist() && is_routine(it));
    // A search of known folders leaves a target unknown only when its time is up.
    let has_known_roots = command.dir.is_some()
        && search
            .as_ref()
            .is_some_and(|it| it.roots().iter().all(Word::is_known));
    risk_of_loss(changes, |change| match change.target.path() {
        Some(path) if path.file_name().is_some_and(is_rebuildable) => {
            path.file_name().is_some_and(is_plain_word) && !is_proven(path)
        }
        Some(path) => !is_ignored_by_product(command, path),
        None => has_known_roots,
    })
}

/// A glob with nothing unknown in it is left as it was written only when too many files match.
fn is_glob_over_the_limit(command: &Command, word: &Word) -> bool {
    command.dir.is_some()
        && !word.is_known()
        && word.text.contains('*')
        && !word.text.contains(['$', '`', '…', '{', '%', '('])
}

/// The folder that goes, or that `folder/*` empties.
fn emptied(change: &Change) -> Option<&Path> {
    let path = change.target.path()?;
    match &change.word.origin {
        Origin::Glob(glob) if Path::new(glob).ends_with("*") => path.parent(),
        _ => Some(path),
    }
}

fn takes_home(command: &Command, change: &Change) -> bool {
    let holds_home = |folder: &Path| command.call.places.home.starts_with(folder);
    emptied(change).is_some_and(holds_home)
        || (command.run.is_remote() && matches!(change.word.text.as_str(), "/" | "/*"))
}

fn takes_project(command: &Command, change: &Change) -> bool {
    let project = &command.call.places.project;
    change.target.path().is_some_and(|path| {
        let inside = path.strip_prefix(project).ok().map(as_text);
        project.starts_with(path)
            || inside.is_some_and(|it| is_in(".git .git/objects .git/refs", &it))
    })
}

/// The word that stands for what a `find` selects for this command to delete.
fn found(command: &Command) -> Option<Word> {
    match command.name {
        "find" => Search::parse(command.args)
            .deletes()
            .then(|| command.found()),
        "rm" | "unlink" | "rimraf" => {
            let mut operands = command.operands().iter().copied();
            let direct = operands.find(|word| search_of(word).is_some()).cloned();
            // In `find ... | sed ... | xargs rm` the names are no longer known, but they come from find.
            let piped = || command.call.steps.borrow().found.clone();
            direct.or_else(|| is_fed_by(command, "xargs find").then(piped)?)
        }
        _ => None,
    }
}

/// Whether one of these programs runs the command, with operands that are not known.
fn is_fed_by(command: &Command, programs: &str) -> bool {
    let first = command.run.source.split(' ').next().unwrap_or_default();
    is_in(programs, first) && !command.operands().iter().all(|word| word.is_known())
}

/// It fires even when nothing matches now, unless the search stays in scratch space.
fn find_delete(command: &Command) -> Option<Risk> {
    if is_fed_by(command, "fd fdfind") {
        return risk(command.losses(Change::deletes));
    }
    let Origin::Found(find) = found(command)?.origin else {
        return None;
    };
    let (call, remote) = (command.call, command.run.is_remote());
    let search = Search::parse(&find.args);
    let dir = find.dir.as_deref().filter(|_| !remote);
    let in_scratch = search.roots().iter().all(|root| {
        match target::locate(root, dir, Reach::Entry, remote) {
            // A temporary folder may hold the project. The matches say whether it is spared.
            Target::Path(root) if call.is_temporary_root(&root) => !call.policy.strict,
            root => call.is_scratch(&root),
        }
    });
    if finds_only_by_products(command, &search) {
        return None;
    }
    let lost = command.losses(|it| it.deletes() && !names_rebuildable(command, it));
    if in_scratch || search.selects_only_folders(is_rebuildable) {
        risk(lost.filter(|change| !matches!(change.target, Target::Unknown { .. })))
    } else {
        // What an earlier step moves there does not match yet.
        let roots = search
            .roots()
            .into_iter()
            .map(|it| target::locate(&it, dir, Reach::Entry, remote));
        let is_filled = |root: &Target| !root.may_exist() && call.is_given_work(root);
        let filled = roots.filter(is_filled).filter_map(Target::into_stake);
        Some(lost.filter_map(Change::stake).chain(filled).collect())
    }
}
