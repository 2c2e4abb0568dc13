//! `core.precomposeUnicode`. git follows it only on macOS, so git itself is given the composed names.
//! `guard doctor --full` has the cases that need a disk that ignores the form.

use serde_json::json;

use super::trip::{Trip, assert_mentions};

const COMPOSED: &str = "r\u{e9}sum\u{e9}";
const DECOMPOSED: &str = "re\u{301}sume\u{301}";

fn edited() -> Trip {
    Trip::empty().with(&format!(
        "git init -qb main; git config core.precomposeUnicode true
        mkdir {COMPOSED}; echo one | tee {COMPOSED}.md {COMPOSED}/a.txt; git add -A; git commit -qm one
        echo two | tee -a {COMPOSED}.md {COMPOSED}/a.txt"
    ))
}

#[test]
fn a_decomposed_argument_names_the_tracked_file() {
    let trip = edited();
    let absolute = format!("git restore {}/NAME.md", trip.project.display());
    for command in [
        "git checkout -- NAME.md",
        "git checkout HEAD NAME.md",
        "git restore NAME",
        "git restore 'NAME/*.txt'",
        "git restore ':(literal)NAME.md'",
        "git rm -f NAME.md",
        &absolute,
    ] {
        let [composed, decomposed] = [COMPOSED, DECOMPOSED].map(|it| command.replace("NAME", it));
        let [expected, found] = [&composed, &decomposed].map(|it| trip.ask(it).verdict());
        assert_eq!(found, expected, "{command}");
        trip.lose(&composed, || {
            trip.ask_override(&decomposed);
            trip.list()[0]["id"].as_str().unwrap().to_owned()
        })
        .comes_back();
    }
    assert_eq!(
        trip.ask(&format!("git checkout {DECOMPOSED}.md")).verdict(),
        "deny"
    );
}

#[test]
fn a_decomposed_argument_names_the_branch() {
    let trip = edited().with(&format!(
        "git branch cv-{COMPOSED} $(git commit-tree -m only HEAD^{{tree}})"
    ));
    let save = || trip.save(&format!("git branch -D cv-{DECOMPOSED}"));
    trip.lose(&format!("git branch -D cv-{COMPOSED}"), save)
        .comes_back();
}

#[test]
fn a_composed_argument_names_a_decomposed_file() {
    let trip = edited().with(&format!("echo draft >{DECOMPOSED}.txt"));
    let ran = trip.ask(&format!("git clean -f {COMPOSED}.txt"));
    assert_mentions(&ran.to_agent(), &[&format!("({DECOMPOSED}.txt)")]);
}

#[test]
fn a_composed_ignore_rule_keeps_a_decomposed_file_out_of_the_ref() {
    let trip = edited().with(&format!(
        "echo {COMPOSED}.log >.gitignore; echo private >{DECOMPOSED}.log"
    ));
    let id = trip.snapshot();
    let in_ref = trip.sh(&format!("git ls-tree -r --name-only refs/guard/{id}"));
    assert!(
        in_ref.contains(".gitignore") && !in_ref.contains(".log"),
        "{in_ref}"
    );
}

#[test]
fn a_glob_of_the_config_matches_either_form() {
    for (listed, stored) in [(COMPOSED, DECOMPOSED), (DECOMPOSED, COMPOSED)] {
        let trip = Trip::empty().with(&format!("git init -q; echo private >{stored}.txt"));
        let config = json!({ "secrets": { "deny": [format!("{listed}.*")] } });
        trip.write(trip.user_config(), config.to_string());
        assert_eq!(trip.ask(&format!("cat {stored}.txt")).verdict(), "deny");
    }
}

#[test]
fn without_the_setting_the_two_forms_are_two_names() {
    let trip = edited().with("git config core.precomposeUnicode false");
    assert_eq!(
        trip.ask(&format!("git checkout -- {DECOMPOSED}.md"))
            .verdict(),
        "allow"
    );
    let with_option = format!("git -c core.precomposeunicode=true checkout -- {DECOMPOSED}.md");
    assert_eq!(trip.ask(&with_option).verdict(), "deny");
}
