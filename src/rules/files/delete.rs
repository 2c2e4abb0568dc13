//! Rules on deleting files and folders.

use std::path::Path;

use super::{copy, hit};
use crate::places::worktree_of;
use crate::rules::advice::spelled;
use crate::rules::changes::{Change, How};
use crate::rules::command::Command;
use crate::rules::find::Search;
use crate::rules::programs::is_in;
use crate::rules::target::{self, Reach, Target};
use crate::rules::{Class, Hit, Rule, is_rebuildable};
use crate::shell::{Origin, Word};

pub const RULES: &[Rule] = &[
    Rule {
        id: "files.rm-root",
        class: Class::BeyondUndo,
        reason: "this deletes the home folder or the whole file system.",
        instead: "name the one folder that should go, as in `rm -r FOLDER`",
        examples: &["rm -rf /", "rm -r ~", "rm -rf ~/*", "rm -r \"$HOME\"/.."],
        near_misses: &["rm -r ~/old-notes", "rm -r ./~"],
        commands: &["rm", "rimraf"],
        check: |command| hit(trees(command).filter(|change| takes_home(command, change))),
    },
    Rule {
        id: "files.rm-project",
        class: Class::Destructive,
        reason: "this deletes the project or its history.",
        instead: "move it aside with `mv FOLDER FOLDER.old`",
        examples: &["rm -r .git", "rm -r ../shop", "cd .. && rm -r ../code"],
        near_misses: &["rm -r notes", "rm .git/index.lock"],
        commands: &["rm", "rimraf"],
        check: |command| hit(trees(command).filter(|change| takes_project(command, change))),
    },
    Rule {
        id: "files.rm-rf",
        class: Class::Destructive,
        reason: "a forced recursive delete removes everything below its target without a check.",
        instead: "`git rm -r FOLDER` for what git tracks, or `rm FILE` for single files",
        examples: &["rm -rf src", "rm --recursive --forc docs", "rm -rf dist/*"],
        near_misses: &[
            "rm -rf node_modules",
            "rm -rf /tmp/scratch",
            "rm -f draft.txt",
        ],
        commands: &["rm", "rimraf"],
        check: |command| {
            let lost: Vec<_> = is_forced(command).then(|| work_trees(command))?.collect();
            let in_worktree = |it: &&&Change| {
                it.target.may_exist() && it.target.path().and_then(worktree_of).is_some()
            };
            let words: Vec<_> = lost.iter().filter(in_worktree).map(|it| &it.word).collect();
            let hit = hit(lost.iter().copied())?.naming("FOLDER", command, &words);
            Some(hit.advising(gentler_delete(command, &lost)))
        },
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
            Some(Hit {
                remote: copy::host_of(command, &destination).is_some(),
                ..hit(trees(command))?
            })
        },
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
            let present = work_trees(command).filter(|change| change.target.may_exist());
            (!is_forced(command)).then(|| hit(present))?
        },
    },
    Rule {
        id: "files.rm-rebuildable",
        class: Class::Lossy,
        reason: "a build folder can hold files that git does not ignore.",
        instead: "",
        examples: &[
            "rm -rf dist",
            "find . -name node_modules -prune -exec rm -r {} +",
        ],
        near_misses: &["rm -rf coverage", "rm -rf ../dist"],
        commands: &["find", "rm", "rimraf"],
        check: |command| {
            let folders = command.losses(|it| it.deletes() && names_rebuildable(it));
            hit(folders.filter(|change| {
                let parent = change.target.path().and_then(Path::parent);
                change.target.may_exist() && parent.and_then(worktree_of).is_some()
            }))
        },
    },
    Rule {
        id: "files.rm",
        class: Class::Lossy,
        reason: "a deleted file is gone.",
        instead: "",
        examples: &["rm draft.txt", "unlink notes/todo.md", "rm -f src/*.rs"],
        near_misses: &["rm -f missing.txt", "rm notes", "rm \"$FILE\""],
        commands: &[],
        check: |command| {
            let files = command.losses(|it| it.how == How::Delete && search_of(&it.word).is_none());
            // Without `-r`, rm refuses a folder. A host's delete tool may not.
            let refused = |path: &Path| command.action.is_none() && is_folder(path);
            hit(files.filter(|it| it.target.may_exist() && !it.target.path().is_some_and(refused)))
        },
    },
];

fn is_forced(command: &Command) -> bool {
    command.has("force") || command.name == "rimraf"
}

fn is_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|meta| meta.is_dir())
}

fn trees<'a>(command: &'a Command) -> impl Iterator<Item = &'a Change> {
    command.losses(|change| change.how == How::DeleteTree)
}

/// The trees that are named outright and that no build would bring back.
fn work_trees<'a>(command: &'a Command) -> impl Iterator<Item = &'a Change> {
    trees(command).filter(|it| search_of(&it.word).is_none() && !names_rebuildable(it))
}

fn search_of(word: &Word) -> Option<Search<'_>> {
    match &word.origin {
        Origin::Found(find) => Some(Search::parse(&find.args)),
        _ => None,
    }
}

fn names_rebuildable(change: &Change) -> bool {
    let is_named = |path: &Path| path.file_name().is_some_and(is_rebuildable);
    let typed = target::path_of(&change.word);
    let spelled_out = match change.word.origin {
        Origin::Literal => is_named(typed) && !target::climbs(typed),
        _ => search_of(&change.word).is_some_and(|search| search.selects_only_rebuildable()),
    };
    // `dist/` can be a link to something else, and `build` can be a checkout.
    let is_output = |path: &Path| is_named(path) && !target::exists(&path.join(".git"));
    spelled_out && change.target.path().is_none_or(is_output)
}

/// What would run in place of an `rm -rf` that is not after a folder of work.
fn gentler_delete(command: &Command, lost: &[&Change]) -> Option<String> {
    let Some(paths) = lost
        .iter()
        .map(|it| it.target.path())
        .collect::<Option<Vec<_>>>()
    else {
        return (!command.run.remote)
            .then(|| "spell the path out, so that guard can see what it holds".to_owned());
    };
    let build_folder = |path: &Path| {
        let below = path.strip_prefix(command.dir.as_ref()?).ok()?;
        let folder = below
            .ancestors()
            .find(|it| it.file_name().is_some_and(is_rebuildable))?;
        let is_checkout = target::exists(&command.dir.as_ref()?.join(folder).join(".git"));
        spelled(&[&target::word(folder.to_str()?)]).filter(|_| !is_checkout)
    };
    if let Some(folder) = build_folder(paths.first()?)
        && paths
            .iter()
            .all(|path| build_folder(path).as_ref() == Some(&folder))
    {
        return Some(format!(
            "`rm -rf {folder}`, if the whole build folder may go"
        ));
    }
    let words: Vec<_> = lost.iter().map(|change| &change.word).collect();
    let are_files = paths
        .iter()
        .all(|path| target::exists(path) && !is_folder(path));
    let files = spelled(&words).unwrap_or("FILE...".to_owned());
    are_files.then(|| format!("`rm -f {files}` on its own, since only a folder needs -r"))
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
    let holds_home = |folder: &Path| command.scene.places.home.starts_with(folder);
    emptied(change).is_some_and(holds_home)
        || (command.run.remote && matches!(change.word.text.as_str(), "/" | "/*"))
}

fn takes_project(command: &Command, change: &Change) -> bool {
    let project = &command.scene.places.project;
    change.target.path().is_some_and(|path| {
        let inside = path.strip_prefix(project).ok().and_then(Path::to_str);
        project.starts_with(path)
            || inside.is_some_and(|it| is_in(".git .git/objects .git/refs", it))
    })
}

/// The word that stands for what a `find` selects for this command to delete.
pub fn found(command: &Command) -> Option<Word> {
    match command.name {
        "find" => Search::parse(command.args)
            .deletes()
            .then(|| command.found()),
        "rm" | "unlink" | "rimraf" => {
            let mut operands = command.operands().iter().copied();
            let direct = operands.find(|word| search_of(word).is_some()).cloned();
            // In `find ... | sed ... | xargs rm` the names are no longer known, but they come from find.
            let piped = || command.scene.earlier.borrow().found.clone();
            direct.or_else(|| is_fed_by(command, "xargs find").then(piped)?)
        }
        _ => None,
    }
}

/// Whether one of these programs runs the command, with operands that are not known.
fn is_fed_by(command: &Command, programs: &str) -> bool {
    let first = command.run.source.split(' ').next().unwrap_or_default();
    is_in(programs, first) && !command.operands().iter().all(|word| target::is_known(word))
}

/// It fires even when nothing matches now, unless the search stays in scratch space.
fn find_delete(command: &Command) -> Option<Hit> {
    if is_fed_by(command, "fd fdfind") {
        return hit(command.losses(Change::deletes));
    }
    let Origin::Found(find) = found(command)?.origin else {
        return None;
    };
    let (scene, remote) = (command.scene, command.run.remote);
    let search = Search::parse(&find.args);
    let dir = find.dir.as_deref().filter(|_| !remote);
    let in_scratch = search.roots().iter().all(|root| {
        match target::locate(root, dir, Reach::Entry, remote) {
            // A temporary folder may hold the project. The matches say whether it is spared.
            Target::Path(root) if scene.is_temporary_root(&root) => !scene.policy.strict,
            root => scene.is_scratch(&root),
        }
    });
    let lost = command.losses(|it| it.deletes() && !names_rebuildable(it));
    if in_scratch || search.selects_only_rebuildable() {
        hit(lost.filter(|change| !matches!(change.target, Target::Unknown { .. })))
    } else {
        Some(hit(lost).unwrap_or_default())
    }
}
