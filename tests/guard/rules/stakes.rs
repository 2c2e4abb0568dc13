//! What each kind of command puts at stake: complete, and no wider than it is.

use guard::rules::Policy;
use guard::stake::Stake;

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
    insta::assert_snapshot!(transcript(&Sandbox::shop(), &commands), @"");
}

#[test]
fn after_earlier_commands() {
    let commands = [
        "git add -A && git reset --hard",
        "git switch topic && git reset --hard v1",
        "git stash -u && git stash drop",
        "git rm -r --cached docs && git clean -fd",
        "rm .gitignore && git clean -fd",
        "mv notes old && rm -rf old",
        "mv notes old && rm old/todo.md",
    ];
    insta::assert_snapshot!(transcript(&Sandbox::shop(), &commands), @"");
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
        "find notes -delete",
        "find . -maxdepth 1 -type d -name 'no*' | xargs rm -r",
    ];
    insta::assert_snapshot!(transcript(&sandbox, &commands), @"");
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
    insta::assert_snapshot!(text.replace(sandbox.root.to_str().unwrap(), "/tmp"), @"");
}
