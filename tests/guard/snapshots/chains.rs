//! Round trips where an earlier command of a call changes what a later one destroys.

use super::trip::Trip;

macro_rules! trips {
    ($($name:ident: $command:expr;)*) => {$(
        #[test]
        fn $name() {
            Trip::shop().destroy($command).comes_back();
        }
    )*};
}

trips! {
    stashed_then_dropped: "git stash -u && git stash drop";
    added_stashed_then_cleared: "git add -A && git stash && git stash clear";
    popped_then_reset: "git stash pop && git reset --hard && git clean -fd";
    added_then_reset: "git add -A && git reset --hard";
    ignored_added_then_reset: "git add -f var && git reset --hard";
    committed_then_reset: "git add -A && git commit -m wip && git reset --hard HEAD~2";
    uncommitted_then_reset: "git reset --soft HEAD~2 && git reset --hard";
    switched_then_reset: "git checkout -f topic && git reset --hard HEAD~1";
    renamed_then_deleted: "git branch -m topic old && git branch -D old";
    moved_then_deleted: "mv notes old && rm -rf old";
    moved_twice_then_deleted: "mv notes a && mv a b && rm -rf b";
    moved_under_a_glob: "mv notes old && rm -rf ol*";
    moved_under_a_find: "mv notes old && find old -delete";
    moved_to_a_rebuildable_name: "mv notes build && rm -rf build";
    moved_to_scratch: "mv notes \"$TMPDIR/old\" && rm -rf \"$TMPDIR/old\"";
    ignored_moved_then_cleaned: "mv var/app.db app.db && git clean -fd";
    deleted_through_a_new_link: "ln -s \"$PWD\" \"$TMPDIR/to\" && rm -rf \"$TMPDIR/to/notes\" && rm \"$TMPDIR/to\"";
}

#[test]
fn a_reset_of_another_branch_comes_back() {
    // `HEAD~3` names no commit until the switch.
    let trip = Trip::shop().with("git stash -qu; git switch -qc other; git commit -qm more --allow-empty; git switch -q main");
    trip.destroy("git checkout other && git reset --hard HEAD~3")
        .comes_back();
}

#[test]
fn work_committed_to_a_deleted_branch_comes_back() {
    let command = "git switch -c wip && git commit -am wip && git switch main && git branch -D wip";
    Trip::shop().destroy(command).comes_back();
}

#[test]
fn an_unknown_step_is_not_passed_over() {
    let trip = Trip::shop();
    for (command, unknown) in [
        (
            "git checkout \"$BRANCH\" && git reset --hard HEAD~1",
            "$BRANCH",
        ),
        ("git checkout - && git reset --hard HEAD~1", "`-`"),
        ("mv \"$DIR\" old && rm -rf old", "$DIR"),
        ("mv \"$FILE\" notes/ && rm -rf notes", "$FILE"),
    ] {
        assert!(trip.cannot_save(command).contains(unknown), "{command}");
    }
}
