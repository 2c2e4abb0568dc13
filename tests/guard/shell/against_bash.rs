//! Runs generated shell in real bash, and compares what ran with what guard saw.
//!
//! The only program is `mark`, which notes its arguments. `GUARD_SEEDS=5000` tries more seeds.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;

use fastrand::Rng;

use super::Shell;
use crate::sandbox::run;

/// `C` is a command, `Q` a command in single quotes, `B` one in backquotes, `W` a word, `M` a new
/// number, and `#K` is a probe that may or may not be a comment.
#[rustfmt::skip]
const COMMANDS: &[&str] = &[
    "C; C", "C\nC", "C && C", "C || C", "C | C", "{ C; }", "( C )", "(C\n)", "! { C; }", "! ! { C; }", "{ C; } & wait", "time { C; }",
    "if C; then C; else C; fi", "if ! { C; }\nthen C\nelif C; then C; fi", "for v in a b; do C; done", "for ((iM=0; iM<1; iM++)) do C; done",
    "while C; do C; break; done", "until ! { C; }; do C; break; done", "case W in x) C;; (*) C;; esac", "case a in a|esac) C\nesac",
    "fM() { C; }; fM", "function fM { C; }\nfM W", "(trap Q EXIT)", "eval Q", "bash -c Q", "env A=1 nice bash -ec Q _ W", "echo Q | bash",
    "printf '%s\\n' Q | bash -s", "bash <<< Q", "{ bash <<'EM'\nC\nEM\n}", "{ cat <<\\EM | bash\nC\nEM\n}", ". <(echo Q)", "echo Q > sM; bash sM",
    "echo a | xargs bash -c Q", "find . -maxdepth 0 -exec bash -c Q \\;", "v=W", "v=(W W)", "export v=W", ": W W", "echo W >/dev/null",
    "[[ W == W || -n W ]]", "(( $(C; echo 1) ))", "cat <(C)", "cat <<< W", "{ cat <<EM\na ' $(C) \" B\nEM\n}", "{ cat <<-EM\n\t$(C)\n\tEM\n}",
    "{ cat <<'EM'\n$(mark M) ' (\nEM\n}", "v='mark M'; $v", "ma\\\nrk M", "m'ar'\"k\" M", "{mark,M}", "command mark M", "echo M | xargs mark", "echo {a; C",
    "{ C #K\n}", "{ (C)#K\n}", "{ C;#K\n}", "{ : a#K\n}", "{ : {}\\ #K\n}", "{ : \\\n#K\n}", "{ : a\\\n#K\n}", "{ : $(:)#K\n}", "{ : \"\"#K\n}",
    "{ : <<EM #K\na\\\nEM\n#K\nEM\n}", "v=(a #K\n)",
];
#[rustfmt::skip]
const WORDS: &[&str] = &[
    "a", "'a;b'", "\"a ' )\"", "\\;", "\\{}", "$'\\''", "$v", "$( C )", "\"$( C )\"", "$(C\n)", "B", "\"B\"", "${u:-W}", "\"${u:-$( C )}\"", "${u:-<( C )}",
    "$(( $( C ) + 1 ))", "$((C) )", "a{b,c}W", "'$(mark M)'", "\"\\$(mark M)\"", "' #K'", "\" #K\"", "${u:- #K}", "${v#W}", "${#v}",
];

struct Generator {
    rng: Rng,
    numbers: u32,
    /// Probes in text that another shell reads are not comments of the command itself.
    in_text: bool,
}

impl Generator {
    fn fill(&mut self, shapes: &[&str], depth: u32) -> String {
        let shape = self.rng.choice(shapes).unwrap();
        self.numbers += 1;
        let number = self.numbers.to_string();
        let outer = self.in_text;
        let mut text = String::new();

        for c in shape.chars() {
            self.in_text =
                outer || c == 'Q' || (shape.contains("<<") && c != 'K' && !shape.contains("<<<"));
            match c {
                'C' => text += &self.command(depth),
                'Q' => text += &format!("'{}'", self.command(depth).replace('\'', r"'\''")),
                'B' => {
                    text += &format!(
                        "`{}\n`",
                        self.command(depth.min(1))
                            .replace('\\', r"\\")
                            .replace('`', r"\`")
                    )
                }
                'W' if depth == 0 => text += "a",
                'W' => text += &self.fill(WORDS, depth - 1),
                'M' => text += &number,
                'K' if self.in_text => text += "text",
                'K' => {
                    self.numbers += 1;
                    text += &format!("probe{}_", self.numbers);
                }
                _ => text.push(c),
            }
        }
        self.in_text = outer;
        text
    }

    fn command(&mut self, depth: u32) -> String {
        if depth == 0 || self.rng.u8(..5) == 0 {
            return self.fill(&["mark M"], 0);
        }
        self.fill(COMMANDS, depth - 1)
    }
}

fn probes(text: &str) -> BTreeSet<String> {
    let after = text.split("probe").skip(1);
    after
        .filter_map(|rest| Some(rest.split_once('_')?.0.to_owned()))
        .collect()
}

/// The marks that ran, and whether bash found a syntax error.
fn marks_in_bash(shell: &Shell, command: &str) -> (BTreeSet<String>, bool) {
    let sandbox = &shell.sandbox;
    let log = sandbox.root.join("marks");
    sandbox.write(&log, "");
    // A script that an earlier seed wrote would run in place of one that this seed skips writing.
    for script in sandbox.project.read_dir().unwrap() {
        let script = script.unwrap().path();
        if script.is_file() {
            std::fs::remove_file(script).unwrap();
        }
    }
    let path = format!(
        "{}:{}",
        sandbox.root.join("bin").display(),
        std::env::var("PATH").unwrap()
    );
    let ran = run(
        sandbox
            .command("bash")
            .env("PATH", path)
            .env("MARKS", &log)
            .args(["-c", command]),
        "",
    );
    (
        sandbox.read(&log).lines().map(str::to_owned).collect(),
        ran.stderr.contains("syntax error"),
    )
}

/// bash prints a function back without its comments. It keeps those in backquotes and in `$((a) )`,
/// which it parses only when they run.
fn comments_in_bash(shell: &Shell, command: &str) -> Option<BTreeSet<String>> {
    let script = format!("f() {{\n{command}\n}}\ndeclare -f f");
    let ran = run(shell.sandbox.command("bash").args(["-c", &script]), "");
    let is_exact = ran.code == Some(0)
        && !command.contains('`')
        && !command.contains("$((")
        && !command.contains("(( $(");
    is_exact.then(|| &probes(command) - &probes(&ran.stdout))
}

#[test]
fn sees_every_command_that_bash_runs() {
    let shell = Shell::new();
    let mark = shell.sandbox.root.join("bin/mark");
    shell
        .sandbox
        .write(&mark, "#!/bin/sh\necho \"$1\" >> \"$MARKS\"\n");
    std::fs::set_permissions(&mark, std::fs::Permissions::from_mode(0o755)).unwrap();
    // Before 5.2, bash prints the comments in `$(...)` back too.
    let drops_all_comments =
        comments_in_bash(&shell, ": $(: #probe1_\n)").is_some_and(|found| found.len() == 1);
    let seeds = std::env::var("GUARD_SEEDS").map_or(100, |seeds| seeds.parse().unwrap());
    let (mut marks, mut comments, mut given_up) = (0, 0, 0);
    for seed in 0..seeds {
        let mut generator = Generator {
            rng: Rng::with_seed(seed),
            numbers: 0,
            in_text: false,
        };
        let command = generator.fill(&["C\nC\nC"], 4);
        let script = shell.script(&command);
        let (ran, is_invalid) = marks_in_bash(&shell, &command);
        if script.not_parsed {
            given_up += u64::from(!is_invalid);
            continue;
        }
        let calls = script
            .invocations
            .iter()
            .filter(|each| each.program == "mark");
        let seen: BTreeSet<_> = calls.map(|mark| mark.args[0].text.clone()).collect();
        assert!(
            ran.is_subset(&seen),
            "seed {seed} missed {:?} in\n{command}",
            &ran - &seen
        );
        marks += ran.len();
        if let Some(expected) = comments_in_bash(&shell, &command)
            .filter(|_| drops_all_comments || !command.contains(['$', '<']))
        {
            assert_eq!(
                probes(&script.comments.join("\n")),
                expected,
                "seed {seed}:\n{command}"
            );
            comments += expected.len();
        }
    }
    println!("{seeds} seeds: {marks} marks, {comments} comments, {given_up} valid but not parsed");
    assert!(marks > 0 && comments > 0 && given_up * 50 <= seeds);
}
