//! `guard doctor --full`. `tests/systems/` runs it on other disks and systems.

use super::doctor::with_claude;
use crate::sandbox::Sandbox;

fn lines_of<'a>(report: &'a str, status: &str, section: &str) -> Vec<&'a str> {
    let is_wanted = |line: &&str| line.split_whitespace().take(2).eq([status, section]);
    report.lines().filter(is_wanted).collect()
}

fn everything_in(sandbox: &Sandbox) -> Vec<std::path::PathBuf> {
    let found = guard::platform::disk::walk(&sandbox.root).unwrap();
    found.into_iter().map(|(path, _)| path).collect()
}

#[test]
fn it_runs_the_main_job_and_leaves_nothing_behind() {
    let mut sandbox = with_claude();
    // A temporary folder in a repository must not make the trials write refs there.
    sandbox.write("tmp/.keep", "");
    let temporary = sandbox.project.join("tmp").display().to_string();
    sandbox.env.push(("TMPDIR".into(), temporary));
    // git is a shim that needs the home folder, and the person's own settings would fail the trials.
    sandbox.sh(r#"mkdir ~/real; cp -P ~/bin/git ~/real/git; printf '#!/bin/sh\nexec ~/real/git "$@"\n' >~/shim; chmod +x ~/shim
        ln -sf ~/shim ~/bin/git; mkdir -p ~/.config/git; echo '*.ts' >~/.config/git/ignore
        git config --global core.excludesFile ~/.config/git/ignore"#);
    let before = everything_in(&sandbox);
    let report = sandbox.guard(&["doctor", "--full"]).ok();
    for section in [
        "deny", "restore", "undo", "case", "unicode", "links", "locks",
    ] {
        assert!(lines_of(&report, "ok", section).len() > 1, "{report}");
    }
    assert!(report.contains("a file too large to copy is cloned"));
    let system = lines_of(&report, "note", "system").concat();
    for fact in [
        env!("CARGO_PKG_VERSION"),
        std::env::consts::ARCH,
        sandbox.sh("git --version").trim(),
        "the disk of ~/code ",
    ] {
        assert!(system.contains(fact), "{fact}: {system}");
    }
    assert_eq!(everything_in(&sandbox), before);
}

#[test]
fn a_git_that_misbehaves_fails_its_trials_and_the_report_holds_no_secret() {
    const SECRET: &str = "q8Zt3vLw0Xr7Kp2Mn5Bc";
    let sandbox = with_claude();
    sandbox.write(".env", format!("API_KEY={SECRET}\n"));
    let real = sandbox.sh("command -v git");
    let shim = format!(
        "#!/bin/sh\ncase \"$*\" in *' init '*|*' add '*|*' commit '*|*' config '*|*--version) exec {} \"$@\";; esac\n\
        echo 'broken by {SECRET}' >&2; exit 3\n",
        std::fs::read_link(real.trim()).unwrap().display()
    );
    std::fs::remove_file(real.trim()).unwrap();
    sandbox.sh(&format!(
        "cat >~/bin/git <<'END'\n{shim}END\nchmod +x ~/bin/git"
    ));
    let ran = sandbox.guard(&["doctor", "--full"]);
    assert_eq!(ran.code, Some(1));
    let problem = lines_of(&ran.stdout, "PROBLEM", "restore")[0];
    assert!(
        problem.contains("git fsck") && problem.contains("broken by [masked:API_KEY]"),
        "{problem}"
    );
    assert!(!ran.stdout.contains(SECRET) && !ran.stdout.contains(sandbox.home.to_str().unwrap()));
}

#[test]
fn a_missing_git_is_named() {
    let sandbox = with_claude();
    std::fs::remove_file(sandbox.home.join("bin/git")).unwrap();
    let ran = sandbox.guard(&["doctor", "--full"]);
    assert_eq!(ran.code, Some(1));
    assert!(lines_of(&ran.stdout, "PROBLEM", "system")[0].contains("git init"));
    assert!(ran.stdout.contains("put git on PATH"));
}
