//! git may call a file clean whose bytes it does not hold. Undo gives back the bytes on disk.

use crate::snapshots::trip::{Trip, undo_id};

/// Keeps content where Git LFS does, and gives git a pointer to it.
const LFS: &str = r#"cat >../clean <<'END'
cat >.git/incoming
id=$(python3 -c 'import hashlib; print(hashlib.sha256(open(".git/incoming", "rb").read()).hexdigest())')
printf 'version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %d\n' $id $(wc -c <.git/incoming)
mkdir -p .git/lfs/objects/${id:0:2}/${id:2:2}
mv .git/incoming .git/lfs/objects/${id:0:2}/${id:2:2}/$id
END
cat >../smudge <<'END'
id=$(sed -n 's/^oid sha256://p')
cat .git/lfs/objects/${id:0:2}/${id:2:2}/$id
END
git config filter.lfs.clean 'bash ../clean'; git config filter.lfs.smudge 'bash ../smudge'
echo '*.dat filter=lfs diff=lfs merge=lfs -text' >.gitattributes"#;

/// As nbstripout: git never holds the outputs.
const STRIPPING: &str = "git config filter.strip.clean 'grep -v ^output'
    git config filter.strip.smudge cat; echo '*.dat filter=strip' >.gitattributes";

/// A repository with a committed `a.dat`, old enough that the index vouches for it.
fn committed(set_up: &str, content: &str) -> Trip {
    let trip = Trip::empty().with("git init -qb main").with(set_up);
    trip.write("a.dat", content);
    trip.sh("touch -t 202001010000 a.dat; git add -A; git commit -qm first");
    assert_eq!(trip.sh("git status --porcelain"), "");
    trip
}

/// The file's bytes, and what git holds for it.
fn state(trip: &Trip) -> String {
    trip.sh("cat a.dat || true; git ls-files --stage; git rev-parse HEAD")
}

#[track_caller]
fn assert_comes_back(set_up: &str, content: &str) {
    for script in [
        "echo more >>a.dat",
        "rm a.dat",
        "echo other >a.dat; git commit -qam other",
    ] {
        let trip = committed(set_up, content);
        let before = state(&trip);
        trip.program_turn(script);
        let after = state(&trip);
        let printed = trip.guard(&["undo"]).ok();
        assert_eq!(state(&trip), before, "{script}: {printed}");
        trip.restore(&[&undo_id(&printed)]).ok();
        assert_eq!(state(&trip), after, "{script}: after undoing the undo");
    }
}

#[test]
fn file_under_eol_crlf_keeps_its_line_ends() {
    assert_comes_back("echo '*.dat eol=crlf' >.gitattributes", "one\r\ntwo\r\n");
}

#[test]
fn file_under_autocrlf_keeps_its_line_ends() {
    for setting in ["true", "input"] {
        let set_up = format!("git config core.autocrlf {setting}");
        assert_comes_back(&set_up, "one\r\ntwo\r\n");
    }
}

#[test]
fn line_ends_that_a_checkout_would_not_give_are_kept() {
    for content in ["one\ntwo\n", "one\r\ntwo\n"] {
        assert_comes_back("echo '*.dat eol=crlf' >.gitattributes", content);
    }
}

#[test]
fn file_under_ident_keeps_its_keyword() {
    assert_comes_back("echo '*.dat ident' >.gitattributes", "$Id: 1234 $\n");
}

#[test]
fn encrypted_file_comes_back_as_it_was_checked_out() {
    let set_up = "for side in clean smudge; do git config filter.rot.$side 'tr a-z n-za-m'; done
        echo '*.dat filter=rot' >.gitattributes";
    assert_comes_back(set_up, "hello\n");
}

#[test]
fn lfs_file_comes_back_as_content() {
    assert_comes_back(LFS, "weights\n");
}

#[test]
fn lfs_file_whose_local_object_is_gone_comes_back_as_content() {
    let trip = committed(LFS, "weights\n").with("rm -r .git/lfs");
    trip.program_turn("rm a.dat");
    trip.guard(&["undo"]).ok();
    assert_eq!(trip.read("a.dat"), "weights\n");
}

#[test]
fn what_a_clean_filter_strips_comes_back() {
    assert_comes_back(STRIPPING, "code\noutput: nine hours\n");
}

#[test]
fn what_a_checkout_strips_comes_back() {
    let content = "code\noutput: nine hours\n";
    let trip = committed(STRIPPING, content);
    trip.program_turn("rm a.dat; git checkout -q a.dat");
    assert_eq!(trip.read("a.dat"), "code\n");
    trip.guard(&["undo"]).ok();
    assert_eq!(trip.read("a.dat"), content);
}

#[test]
fn lfs_file_is_saved_once_its_local_object_has_gone() {
    let trip = committed(LFS, "weights\n");
    trip.prompt();
    trip.sh("rm -r .git/lfs");
    trip.program_turn("true");
    trip.guard(&["prune"]).ok();
    trip.program_turn("rm a.dat");
    trip.guard(&["undo"]).ok();
    assert_eq!(trip.read("a.dat"), "weights\n");
}

#[test]
fn losing_what_a_clean_filter_strips_is_a_loss() {
    let content = "code\noutput: nine hours\n";
    let trip = committed(STRIPPING, content);
    trip.program_turn("rm a.dat; git checkout -q a.dat");
    trip.restore(&[]).ok();
    assert_eq!(trip.read("a.dat"), content);
}

#[test]
fn file_that_equals_a_blob_which_git_lacks_comes_back_after_an_override() {
    let trip = Trip::shop().with(
        "echo kept >kept; echo old >edited; git add kept edited; git commit -qm kept kept edited
        echo staged >kept; git add kept; echo kept >kept; echo new >edited
        rm .git/objects/$(git rev-parse HEAD:kept | sed 's|..|&/|'); sleep 0.1",
    );
    let agent = trip.agent("s1");
    agent.prompt("tidy up");
    agent.during("git checkout -- edited # OVERRIDE: asked for", || {
        agent.sh("git checkout -- edited; rm kept")
    });
    agent.stop();
    trip.guard(&["undo"]).ok();
    assert_eq!(
        [trip.read("kept"), trip.read("edited")],
        ["kept\n", "new\n"]
    );
}
