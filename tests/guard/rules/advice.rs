//! What a denial suggests in place of the command.

use crate::sandbox::Sandbox;

#[test]
fn the_alternative_fits_the_command_and_runs() {
    let sandbox = Sandbox::shop();
    let advice = |command: &str| {
        let denial = sandbox.ask(command).to_agent();
        let line = denial.lines().find_map(|it| it.strip_prefix("Instead:"));
        let advice = line.unwrap().trim();
        for suggested in advice.split('`').skip(1).step_by(2) {
            assert_eq!(sandbox.ask(suggested).verdict(), "allow", "{suggested}");
        }
        format!("{command}\n    {advice}\n")
    };
    let commands = [
        "git checkout HEAD -- src/main.rs src/util.rs",
        "git -C src restore main.rs",
        "git restore '*.rs'",
        "git rm -f src/main.rs",
        "git checkout -f topic",
        "git branch -D topic",
        "git branch -M trunk",
        "git clean -fdx",
        "rm -rf dist src",
        "rm -rf node_modules draft.txt",
        "rm -rf dist/*",
        "rm -rf \"$OUT\"",
        "head .e*",
        "source .env",
        "cd docs && cat ../.env",
    ];
    insta::assert_snapshot!(commands.map(advice).concat(), @r#"
    git checkout HEAD -- src/main.rs src/util.rs
        `git stash push -- src/main.rs src/util.rs`
    git -C src restore main.rs
        `git stash push -- PATH`
    git restore '*.rs'
        `git stash push -- '*.rs'`
    git rm -f src/main.rs
        `git rm --cached src/main.rs`, or `git stash push -- src/main.rs` first
    git checkout -f topic
        `git stash`, then `git checkout topic`
    git branch -D topic
        `git branch -d topic`, which refuses when commits would be lost
    git branch -M trunk
        `git branch -m trunk`, which never replaces one
    git clean -fdx
        preview with `git clean -ndx`, then delete what should go by name
    rm -rf dist src
        `git stash push -- src`, then `git rm -r src` for what git tracks
    rm -rf node_modules draft.txt
        `rm -f draft.txt` on its own, since only a folder needs -r
    rm -rf dist/*
        `rm -rf dist`, if the whole build folder may go
    rm -rf "$OUT"
        spell the path out, so that guard can see what it holds
    head .e*
        name the files that you need, since .e* matches .env; `guard env list` shows its names, and which are set
    source .env
        `guard env run -- COMMAND` runs a program with its variables
    cd docs && cat ../.env
        `guard env list` shows its names, and which are set
    "#);
}

#[test]
fn a_denial_says_when_a_failed_cd_is_the_cause() {
    let sandbox = Sandbox::shop();
    let blames_cd = |command| {
        sandbox
            .ask(command)
            .to_agent()
            .contains("cd before it can fail")
    };
    assert!(blames_cd("cd /tmp/no-such-folder-71; rm -rf src"));
    assert!(!blames_cd("cd no-such-folder; rm -rf src"));
    assert!(!blames_cd("rm -rf src"));
}

#[test]
fn a_worktrees_stake_is_its_uncommitted_files_and_unmerged_commits() {
    let sandbox = Sandbox::shop();
    sandbox.sh("git worktree add -q ../other topic; cd ../other; echo new | tee new.txt README.md");
    for command in ["git worktree remove --force ../other", "rm -rf ../other"] {
        let line = sandbox.ask(command).reply()["systemMessage"].to_string();
        let stake = "other with 2 uncommitted files (README.md, new.txt) and 1 commit that is on no other branch\"";
        assert!(line.ends_with(stake), "{line}");
    }
}

#[test]
fn cleaning_ignored_files_puts_no_others_at_stake() {
    let sandbox = Sandbox::shop();
    for command in ["git clean -fdX", "git clean -fdX -e '!.env'"] {
        let denial = sandbox.ask(command).to_agent();
        assert!(
            denial.contains("ignored paths") && !denial.contains("untracked"),
            "{denial}"
        );
    }
}
