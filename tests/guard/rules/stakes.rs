//! What each kind of command puts at stake: complete, and no wider than it is.

use guard::config::Policy;
use guard::model::stake::Stake;

use super::{findings, shell};
use crate::sandbox::Sandbox;

/// Each finding's rule and stakes, with paths relative to the project.
fn at_stake(sandbox: &Sandbox, command: &str) -> String {
    let describe = |stake: &Stake| match stake {
        Stake::Git { dir, part } if *dir == sandbox.project => format!("{part:?}"),
        Stake::Unknown(_) => "Unknown".to_owned(),
        other => format!("{other:?}"),
    };
    let lines = findings(sandbox, &Policy::default(), shell(command))
        .into_iter()
        .map(|finding| {
            let mut stakes: Vec<_> = finding.stakes.iter().map(describe).collect();
            stakes.sort();
            format!("    {}: {}\n", finding.rule.id, stakes.join(", "))
        });
    let text = format!("{command}\n{}", lines.collect::<String>());
    let text = text.replace(&format!("{}/", sandbox.project.display()), "");
    text.replace(sandbox.home.to_str().unwrap(), "~")
        .replace('"', "")
}

fn transcript(sandbox: &Sandbox, commands: &[&str]) -> String {
    commands.iter().map(|it| at_stake(sandbox, it)).collect()
}

#[test]
fn of_git_commands() {
    let commands = [
        "git reset --hard",
        "git reset --hard v1",
        "git reset HEAD src",
        "git checkout -f topic",
        "git checkout -B topic",
        "git checkout v1 README.md",
        "git switch topic",
        "git branch -M trunk",
        "git branch -Dr origin/main",
        "git -C src clean -ffdx",
        "git reflog expire --all",
        "git push -f origin HEAD:topic",
        "git push -f origin $BRANCH",
        "git --work-tree=.. reset --hard",
        "git checkout --theirs $FILE",
    ];
    insta::assert_snapshot!(transcript(&Sandbox::shop(), &commands), @r"
    git reset --hard
        git.reset-hard: Edits { pathspecs: [], source: None }, Operation
    git reset --hard v1
        git.reset-hard: CurrentBranch, Edits { pathspecs: [], source: Some(v1) }, Operation
    git reset HEAD src
        git.unstage: Staged { pathspecs: [src] }
    git checkout -f topic
        git.checkout-force: Edits { pathspecs: [], source: Some(topic) }, Head, Operation
        git.overwrite-ignored: IgnoredInTheWayOf(topic)
    git checkout -B topic
        git.checkout-reset-branch: Head, Ref(refs/heads/topic)
    git checkout v1 README.md
        git.replace-path: Edits { pathspecs: [README.md], source: Some(v1) }
    git switch topic
        git.overwrite-ignored: IgnoredInTheWayOf(topic)
    git branch -M trunk
        git.branch-force: Head, Ref(refs/heads/main), Ref(refs/heads/trunk)
    git branch -Dr origin/main
        git.branch-delete: Ref(refs/remotes/origin/main)
    git -C src clean -ffdx
        git.clean: Git { dir: src, part: Ignored { pathspecs: [.], nested: true } }, Git { dir: src, part: Untracked { pathspecs: [.], nested: true } }
    git reflog expire --all
        git.reflog-expire: Stash, Unreachable
    git push -f origin HEAD:topic
        git.push-force: Remote { remote: Some(origin), refspecs: [HEAD:topic], every_ref: false, mirror: false }
    git push -f origin $BRANCH
        git.push-force: Remote { remote: Some(origin), refspecs: [], every_ref: true, mirror: false }
    git --work-tree=.. reset --hard
        git.reset-hard: Unknown
    git checkout --theirs $FILE
    ");
}

#[test]
fn after_earlier_commands() {
    let commands = [
        "git switch topic && git reset --hard v1",
        "mv notes old && rm -rf old",
        "mv notes build && rm -r build",
        "ln -s notes link && rm -rf link/*",
    ];
    insta::assert_snapshot!(transcript(&Sandbox::shop(), &commands), @r"
    git switch topic && git reset --hard v1
        git.overwrite-ignored: IgnoredInTheWayOf(topic)
        git.reset-hard: CurrentBranch, Edits { pathspecs: [], source: Some(v1) }, Operation, Ref(refs/heads/topic)
    mv notes old && rm -rf old
        files.rm-rf: Path(notes), Path(old)
    mv notes build && rm -r build
        files.rm-recursive: Path(build), Path(notes)
    ln -s notes link && rm -rf link/*
        files.rm-rf: Path(link/*), Path(notes)
    ");
}

#[test]
fn of_file_commands() {
    let sandbox = Sandbox::shop();
    sandbox.sh(
        "ln -s notes link; ln -s draft.txt alias; mkdir -p new/src; touch new/src/{lib,other}.rs",
    );
    let commands = [
        "rm -r link",
        "rm -r link/",
        "rm -rf dist notes",
        "echo x > alias",
        "echo x > absent 2> /dev/null",
        "mv README.md alias",
        "mv new/src/lib.rs new/src/other.rs src",
        "cp -r new/src .",
        "cp -n README.md draft.txt",
        "mv notes /tmp/scratch",
        "sed -i '' -e s/a/b/ draft.txt",
        "rsync -a --delete docs notes",
        "rsync -a --delete docs/ notes",
        "find . -name '*.md' -not -path './docs/*' -delete",
        "find . -path ./src -prune -o -name '*.rs' -mtime +1 -exec rm {} +",
        "find . -depth -path ./src -prune -o -name lib.rs -exec rm {} +",
        "find notes -delete",
        "find . -maxdepth 1 -type d -name 'no*' | xargs rm -r",
    ];
    insta::assert_snapshot!(transcript(&sandbox, &commands), @r"
    rm -r link
        files.rm-recursive: Path(link)
    rm -r link/
        files.rm-recursive: Path(notes)
    rm -rf dist notes
        files.rm-rf: Path(notes)
        files.rm-rebuildable: Path(dist)
    echo x > alias
        files.overwrite: Content(draft.txt)
    echo x > absent 2> /dev/null
    mv README.md alias
        files.overwrite: Content(alias), Path(README.md)
    mv new/src/lib.rs new/src/other.rs src
        files.overwrite: Content(src/lib.rs), Path(new/src/lib.rs)
    cp -r new/src .
        files.overwrite: Content(src/lib.rs)
    cp -n README.md draft.txt
    mv notes /tmp/scratch
        files.move-to-scratch: Path(notes)
    sed -i '' -e s/a/b/ draft.txt
        files.edit-in-place: Content(draft.txt)
    rsync -a --delete docs notes
        files.rsync-delete: Path(notes/docs)
    rsync -a --delete docs/ notes
        files.rsync-delete: Path(notes)
    find . -name '*.md' -not -path './docs/*' -delete
        files.find-delete: Path(README.md), Path(notes/todo.md)
    find . -path ./src -prune -o -name '*.rs' -mtime +1 -exec rm {} +
        files.find-delete: Path(new/src/lib.rs), Path(new/src/other.rs)
    find . -depth -path ./src -prune -o -name lib.rs -exec rm {} +
        files.find-delete: Path(new/src/lib.rs), Path(src/lib.rs)
    find notes -delete
        files.find-delete: Path(notes)
    find . -maxdepth 1 -type d -name 'no*' | xargs rm -r
        files.find-delete: Path(node_modules), Path(notes)
    ");
}

#[test]
fn of_inline_code_that_lists_files() {
    let walk = "os.remove(os.path.join(r, f)) for r, _, fs in os.walk('src') for f in fs";
    let commands: [&str; 5] = [
        &format!("python3 -c \"[{walk} if f.endswith('n.rs')]\""),
        &format!("python3 -c \"[{walk} if not f.endswith('n.rs')]\""),
        "python3 -c \"[os.remove(f) for f in glob.glob('*.txt')]\"",
        "ruby -e 'File.delete(*Dir[\"notes/**/*.{md,txt}\"])'",
        "perl -e 'finddepth(sub { unlink }, \"notes\", \"docs\")'",
    ];
    let text = transcript(&Sandbox::shop(), &commands);
    let stakes: Vec<_> = text
        .lines()
        .filter_map(|it| it.strip_prefix("    "))
        .collect();
    assert_eq!(
        stakes,
        [
            "files.find-delete: Path(src/main.rs)",
            "files.find-delete: Path(src/lib.rs), Path(src/main.rs), Path(src/util.rs)",
            "files.rm: Path(draft.txt)",
            "files.find-delete: Path(notes/todo.md)",
            "files.find-delete: Path(docs), Path(notes)",
        ]
    );
}

#[test]
fn of_a_patch_sent_as_a_command() {
    let command = "cd notes && apply_patch <<'E'\n*** Begin Patch\n*** Delete File: todo.md\n\
                   *** Add File: ../draft.txt\n+new\n*** End Patch\nE";
    let text = at_stake(&Sandbox::shop(), command);
    assert_eq!(
        text.strip_prefix(command).unwrap(),
        "\n    files.rm: Path(notes/todo.md)\n    files.overwrite: Content(draft.txt)\n"
    );
}

#[test]
fn in_linked_worktrees_and_submodules() {
    let sandbox = Sandbox::shop();
    sandbox.sh("git worktree add -q ../../../side/tree topic
        git -c protocol.file.allow=always submodule add -q -b main \"$PWD/../origin.git\" lib");
    let commands = [
        "git worktree remove tree",
        "rm -rf ../../../side",
        "rm -rf ../../../other",
        "git reset --hard --recurse-submodules",
    ];
    let text = transcript(&sandbox, &commands);
    insta::assert_snapshot!(text.replace(sandbox.root.to_str().unwrap(), "/tmp"), @r"
    git worktree remove tree
        git.worktree-remove: Worktree(/tmp/side/tree)
    rm -rf ../../../side
        files.rm-rf: Path(/tmp/side)
    rm -rf ../../../other
    git reset --hard --recurse-submodules
        git.reset-hard: Edits { pathspecs: [], source: None }, Git { dir: lib, part: CurrentBranch }, Git { dir: lib, part: Edits { pathspecs: [], source: None } }, Operation
    ");
}
