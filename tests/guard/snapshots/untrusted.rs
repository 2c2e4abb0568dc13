//! Restore writes only where it should, whatever the worktree or a fetched ref has become.

use serde_json::Value;

use super::trip::Trip;
use crate::sandbox::run;

#[test]
fn never_writes_through_a_link_that_replaced_a_folder() {
    for command in ["rm -rf notes", "rm -rf notes/todo.md"] {
        let trip = Trip::shop().with("mkdir ../elsewhere");
        let id = trip.destroy(command).id;
        trip.sh("rm -rf notes; ln -s ../elsewhere notes");
        trip.refuses(&[&id]);
        trip.restore(&[&id, "--force"]).ok();
        assert_eq!(trip.sh("ls -A ../elsewhere; cat notes/todo.md"), "todo\n");
    }
}

#[test]
fn never_writes_through_a_link_that_replaced_a_file() {
    for link in ["ln -s", "ln"] {
        let trip = Trip::shop().with("echo mine >../victim");
        let id = trip.destroy("git clean -fd").id;
        trip.sh(&format!("{link} ../victim draft.txt"));
        trip.restore(&[&id, "--force"]).ok();
        assert_eq!(trip.sh("cat ../victim draft.txt"), "mine\ndraft\n");
    }
}

#[test]
fn fetched_ref_restores_into_the_repository_that_fetched_it() {
    let mut trip = Trip::shop().with("git clone -q . ../clone");
    let id = trip.destroy("git clean -fd").id;
    trip.lose_vault();
    trip.project.set_file_name("clone");
    trip.sh("git fetch -q origin 'refs/guard/*:refs/guard/*'");
    trip.restore(&[&id]).ok();
    assert!(trip.has("draft.txt") && !trip.has("../shop/draft.txt"));
}

/// Leaves only a ref, whose manifest has `path` where the real one had `draft.txt`.
fn snapshot_naming(trip: &Trip, path: &str) -> String {
    let id = trip.destroy("git clean -fd").id;
    trip.lose_vault();
    let holder = trip.sh(&format!("git rev-parse refs/guard/{id}^@ | tail -1"));
    let holder = holder.trim();
    let manifest = trip.sh(&format!("git show {holder}:manifest.jsonl"));
    let (body, _checksum) = manifest.trim_end().rsplit_once('\n').unwrap();
    assert!(body.contains("\"draft.txt\""), "{body}");
    let body = body.replace("\"draft.txt\"", &Value::from(path).to_string()) + "\n";
    let checksum = blake3::hash(body.as_bytes());

    let rewrite = format!(
        r#"swap() {{ sed "s/$1/$2/"; }}; store() {{ git hash-object -w --stdin -t $1; }}
        blob=$(store blob)
        tree=$(git ls-tree {holder} | swap $(git rev-parse {holder}:manifest.jsonl) $blob | git mktree)
        holder=$(git cat-file commit {holder} | swap $(git rev-parse {holder}:) $tree | store commit)
        git update-ref refs/guard/{id} $(git cat-file commit refs/guard/{id} | swap {holder} $holder | store commit)"#
    );
    let manifest = format!("{body}{{\"checksum\":\"{checksum}\"}}\n");
    run(trip.command("bash").args(["-ec", &rewrite]), manifest).ok();
    id
}

/// Without this, the tests below could pass because the rewrite itself is broken.
#[test]
fn rewritten_ref_with_a_harmless_path_is_restored() {
    let trip = Trip::shop();
    let id = snapshot_naming(&trip, "renamed.txt");
    trip.restore(&[&id, "--all", "--force"]).ok();
    assert_eq!(trip.read("renamed.txt"), "draft\n");
}

#[test]
fn foreign_ref_cannot_write_outside_the_worktree_or_into_git() {
    for path in [
        "../planted",
        "notes/../../planted",
        "CODE/planted",
        ".git/hooks/planted",
        "./.git/hooks/planted",
        ".GIT/planted",
        "notes/.git/planted",
        "a-link-out/planted",
        "a-link-to-git/planted",
    ] {
        let trip = Trip::shop().with("ln -s .. a-link-out; ln -s .git/hooks a-link-to-git");
        let path = path.replace("CODE", trip.home.join("code").to_str().unwrap());
        let id = snapshot_naming(&trip, &path);
        for flags in [&[][..], &["--to", "../copy"]] {
            let ran = trip.restore(&[&[&id, "--all", "--force"], flags].concat());
            assert_eq!(ran.code, Some(1), "{path}: {ran:?}");
            assert_eq!(trip.sh("find ../.. -name planted"), "", "{path}");
        }
    }
}

#[test]
fn ref_that_is_no_snapshot_is_refused_and_hides_no_other() {
    let trip = Trip::shop().with("git update-ref refs/guard/abc234 HEAD");
    let id = trip.save("git reset --hard");
    assert_eq!(trip.ids("override"), [id]);
    trip.refuses(&["abc234", "--force"]);
}
