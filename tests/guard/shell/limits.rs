//! Long commands are judged, and runaway ones get an answer.

use guard::call::Dialect;
use guard::shell::Origin;

use super::Shell;

const MEGABYTE: usize = 1 << 20;

fn ends_with_rm(shell: &Shell, start: &str) -> bool {
    let script = shell.script(&format!("{start}rm x"));
    let last = script.invocations.last().unwrap();
    last.program == "rm" && !script.not_parsed
}

#[test]
fn long_commands_are_judged_to_the_end() {
    let shell = Shell::new();
    let lines = "some text, $a and (more)\n".repeat(MEGABYTE / 25);
    assert!(ends_with_rm(&shell, &format!("cat > a <<'E'\n{lines}E\n")));
    assert!(ends_with_rm(&shell, &format!("cat > a <<E\n{lines}E\n")));
    assert!(ends_with_rm(
        &shell,
        &"touch some/folder/some-file.txt\n".repeat(MEGABYTE / 32)
    ));
    assert!(ends_with_rm(&shell, &"a && ".repeat(5_000)));
    assert!(ends_with_rm(&shell, &"a | ".repeat(5_000)));
    assert!(ends_with_rm(
        &shell,
        &format!("if a; then {}fi; ", "b; ".repeat(5_000))
    ));
    let branches: String = (0..300)
        .map(|n| format!("a && v{n}=1; cd d{n}\n"))
        .collect();
    assert!(ends_with_rm(&shell, &branches));
}

#[test]
fn explosions_become_an_unknown_word() {
    let shell = Shell::new();
    for number in 0..40 {
        std::os::unix::fs::symlink(".", shell.sandbox.project.join(format!("loop{number}")))
            .unwrap();
    }
    for command in [
        format!("rm {}", "{a,b}".repeat(60)),
        "rm {1..9999999999}".to_owned(),
        "rm */*/*/*/*/*/*/*".to_owned(),
        "for a in {1..999}; do for b in {1..999}; do for c in {1..999}; do rm $c; done; done; done"
            .to_owned(),
        "f() { rm $1; f $1/a; }; f a".to_owned(),
    ] {
        let script = shell.script(&command);
        let mut deletes = script
            .invocations
            .iter()
            .filter(|each| each.program == "rm");
        assert!(
            deletes.any(|rm| matches!(rm.args[0].origin, Origin::Unknown { .. })),
            "{command}"
        );
    }
}

#[test]
fn runaway_nesting_names_its_limit() {
    let shell = Shell::new();
    for opening in [
        "$(", "(", "\"$(", "${a:-", "<(", "$((", "a=(", "sudo ", "eval ",
    ] {
        let error = shell
            .analyze(&opening.repeat(300), Dialect::Posix)
            .unwrap_err();
        assert!(
            error.to_string().contains("nested too deeply"),
            "{opening}: {error}"
        );
    }
    assert!(
        shell
            .analyze(&"(".repeat(MEGABYTE), Dialect::PowerShell)
            .is_err()
    );
}

#[test]
fn runaway_expansion_names_its_limit() {
    let shell = Shell::new();
    let calls: String = (1..40)
        .map(|n| format!("f{n}() {{ f{0}; f{0}; }}; ", n - 1))
        .collect();
    for command in [
        format!("{calls} f39"),
        format!("a=b; {}", "a=$a$a; ".repeat(60)),
    ] {
        let error = shell.analyze(&command, Dialect::Posix).unwrap_err();
        assert!(error.to_string().contains("expands to too much"), "{error}");
    }
}
