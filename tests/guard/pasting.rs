//! Each command that guard prints is pasted into `sh`, in a subfolder, and does what it says.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::sandbox::{GUARD, Ran, Sandbox, run};

const NAMES: [&[u8]; 14] = [
    b"two words",
    b"it's \"so\"",
    b"$HOME $(touch ran)!",
    b"`touch ran`",
    b"[id].tsx",
    b"*",
    b":x",
    b"-n",
    b"~",
    br"back\slash 100%s",
    b"one\ntwo",
    b"-\x1b[2J\t%s'\\",
    "résumé \u{202e}.md".as_bytes(),
    b"caf\xe9",
];

/// What `[id].tsx` and `*` would match as patterns.
const BYSTANDER: &str = "i.tsx";

fn names() -> impl Iterator<Item = &'static Path> {
    // macOS has no names that are not UTF-8.
    let is_possible = |name: &&[u8]| !cfg!(target_os = "macos") || str::from_utf8(name).is_ok();
    let names = NAMES.into_iter().filter(is_possible);
    names.map(|name| Path::new(OsStr::from_bytes(name)))
}

/// A shell in a subfolder of a repository.
struct Shell {
    sandbox: Sandbox,
    folder: PathBuf,
}

impl Shell {
    fn new() -> Self {
        let mut sandbox = Sandbox::empty();
        let programs = Path::new(GUARD).parent().unwrap().display();
        let path = format!("{programs}:{}", std::env::var("PATH").unwrap());
        sandbox.env.push(("PATH".to_owned(), path));
        let folder = sandbox.project.join("sub");
        sandbox.write(folder.join(BYSTANDER), "committed");
        sandbox.sh("git init -qb main; git add -A; git commit -qm first");
        Self { sandbox, folder }
    }

    /// The script has `name` as `$1`.
    fn run(&self, script: &str, name: &Path) -> Ran {
        let mut sh = self.sandbox.command("sh");
        sh.current_dir(&self.folder).args(["-ec", script, "sh"]);
        run(sh.arg(name), "")
    }

    #[track_caller]
    fn paste(&self, command: &str) -> String {
        let drives_terminal = |c: char| c.is_control() || c == '\u{202e}';
        assert!(!command.contains(drives_terminal), "{command:?}");
        let ran = self.run(command, Path::new(""));
        assert_eq!(ran.code, Some(0), "{command}: {ran:?}");
        assert!(!self.folder.join("ran").exists(), "{command}");
        ran.stdout
    }

    fn write(&self, name: impl AsRef<Path>, content: &str) {
        self.sandbox.write(self.folder.join(name), content);
    }

    fn read(&self, name: impl AsRef<Path>) -> Option<String> {
        fs::read_to_string(self.folder.join(name)).ok()
    }

    /// The `Instead` line of a command's denial.
    #[track_caller]
    fn advice(&self, command: &str) -> String {
        let mut payload = self.sandbox.payload("Bash", json!({ "command": command }));
        payload["cwd"] = json!(self.folder);
        after("Instead:", &self.sandbox.hook(&payload).to_agent())
    }

    /// The commands in it.
    #[track_caller]
    fn advised(&self, command: &str) -> Vec<String> {
        let advice = self.advice(command);
        let commands = advice.split('`').skip(1).step_by(2);
        commands.map(str::to_owned).collect()
    }
}

/// The rest of the line.
#[track_caller]
fn after(label: &str, text: &str) -> String {
    let rest = text.lines().find_map(|line| line.split_once(label));
    let (_, rest) = rest.unwrap_or_else(|| panic!("no {label} in {text}"));
    rest.trim().to_owned()
}

/// As an agent would type it. A name that is not UTF-8 takes a glob.
fn typed(name: &Path) -> String {
    match name.to_str() {
        Some(text) => format!("'{}'", text.replace('\'', r"'\''")),
        None => "caf?*".to_owned(),
    }
}

#[test]
fn commands_that_show_and_bring_back_a_file() {
    for name in names() {
        let shell = Shell::new();
        shell.write(name, "work\n");
        shell.write(BYSTANDER, "edited");
        shell.run(r#"guard snapshot; rm "./$1""#, name).ok();
        shell.write(BYSTANDER, "later");
        let listed = shell.run(r#"guard list -- "$1""#, name).ok();
        assert_eq!(shell.paste(&after("To print one:", &listed)), "work\n");
        shell.paste(&after("To bring back:", &listed));
        assert_eq!(shell.read(name).unwrap(), "work\n");

        for script in [
            r#"guard restore -n -- "$1""#,
            r#"guard rewind -n "$(guard list --json | grep -om1 '"id": *"[^"]*' | head -1 | cut -d'"' -f4)" -- "$1""#,
        ] {
            shell.run(r#"guard snapshot; rm "./$1""#, name).ok();
            shell.paste(&after("To go ahead:", &shell.run(script, name).ok()));
            assert_eq!(shell.read(name).unwrap(), "work\n");
        }
        assert_eq!(shell.read(BYSTANDER).unwrap(), "later");
    }
}

#[test]
fn commands_that_restore_into_a_folder() {
    for name in names() {
        let shell = Shell::new();
        shell.write("draft", "work");
        let script = r#"guard snapshot; guard restore -n --to="$1" -- draft"#;
        shell.paste(&after("To go ahead:", &shell.run(script, name).ok()));
        assert_eq!(shell.read(name.join("sub/draft")).unwrap(), "work");
    }
}

#[test]
fn advice_in_place_of_deleting_a_file_or_a_folder() {
    for name in names() {
        let shell = Shell::new();
        let delete = format!("rm -rf -- {}", typed(name));
        shell.write(name, "work");
        shell.paste(&shell.advised(&delete)[0]);
        assert_eq!(shell.read(name), None);

        shell.write(name.join("file"), "work");
        assert_eq!(
            shell.paste(&shell.advised(&delete)[0]).lines().last(),
            Some("file")
        );

        shell.paste("git add -A; git commit -qm second");
        shell.write(name.join("file"), "edited");
        shell.write(BYSTANDER, "edited");
        let [stash, remove] = &shell.advised(&delete)[..] else {
            panic!("{}", shell.advice(&delete));
        };
        shell.paste(stash);
        shell.paste(remove);
        assert_eq!(shell.read(name.join("file")), None);
        assert!(shell.paste("git stash show -p").contains("+edited"));
        assert_eq!(shell.read(BYSTANDER).unwrap(), "edited");
    }
}

#[test]
fn advice_in_place_of_discarding_an_edit() {
    // The rules for git read a pathspec as text.
    for name in names().filter(|name| name.to_str().is_some()) {
        let shell = Shell::new();
        shell.write(name, "committed");
        shell.paste("git add -A; git commit -qm second");
        shell.write(name, "edited");
        shell.paste(&shell.advised(&format!("git restore ./{}", typed(name)))[0]);
        assert_eq!(shell.read(name).unwrap(), "committed");
    }
}

#[test]
fn advice_on_an_env_file() {
    for name in names() {
        let shell = Shell::new();
        let file = name.join(".env");
        shell.write(&file, "API_KEY=canary-7d2e91b4\n");
        let typed = format!("./{}/.env", typed(name));
        let list = &shell.advised(&format!("cat {typed}"))[0];
        assert_eq!(shell.paste(list), "API_KEY  set\n");
        shell.paste(&shell.advised(&format!("echo A=1 >>{typed}"))[0]);
        assert!(shell.read(&file).unwrap().ends_with("\nNAME=VALUE\n"));

        let said = shell
            .run(r#"guard env set --file="$1/.env" a.b=1"#, name)
            .ok();
        let command = after("Use `", &said).replace("COMMAND` instead.", "printenv NAME");
        assert_eq!(shell.paste(&command).lines().count(), 1);

        shell.paste("git add -A");
        shell.paste(&shell.advised("git commit -m second")[0]);
        assert_eq!(shell.paste("git ls-files"), format!("{BYSTANDER}\n"));
    }
}

#[test]
fn advice_on_a_branch() {
    for name in [
        "it's",
        "a$(touch${IFS}ran)",
        "`x`",
        "a;b&c",
        "{a,b}",
        "#1",
        "é",
    ]
    .map(Path::new)
    {
        let shell = Shell::new();
        let script = r#"git init -q --bare ~/origin; git remote add origin ~/origin
            git switch -qc "$1"; git commit -q --allow-empty -m work; git push -qu origin "$1"
            git commit -q --amend --allow-empty -m reworded"#;
        shell.run(script, name).ok();
        shell.paste(&shell.advised("git push -f")[0]);
        assert_eq!(shell.paste("git log -1 --format=%s @{u}"), "reworded\n");

        shell.paste("git switch -q main");
        shell.write(BYSTANDER, "edited");
        shell.paste(
            &shell
                .advised(&format!("git checkout -f {}", typed(name)))
                .join("; "),
        );
        assert_eq!(
            shell.paste("git branch --show-current").trim_end(),
            name.to_str().unwrap()
        );
    }
}

#[test]
fn a_push_is_reversed_from_outside_its_repository() {
    let mut shell = Shell::new();
    let script = "git init -q --bare ~/origin; git remote add origin ~/origin
        git push -qu origin main; git commit -q --amend -m reworded";
    shell.run(script, Path::new("")).ok();
    let said = shell
        .sandbox
        .ask("git push -f # OVERRIDE: the user wants this history");
    let undo = after("Undo:", &said.to_agent());
    shell.paste("git push -qf");
    shell.folder = shell.sandbox.home.clone();
    let restored = shell.paste(&undo);
    shell.paste(restored.lines().last().unwrap());
    assert_eq!(shell.paste("git -C origin log --format=%s main"), "first\n");
}

#[test]
fn a_command_for_another_folder_names_that_folder() {
    let shell = Shell::new();
    shell.write("my app/dist/a.js", "built");
    shell.write("my app/dist/b.js", "built");
    let advice = shell.advice("cd 'my app' && rm -rf dist/*");
    assert!(advice.starts_with("in 'my app': `rm -rf dist`"), "{advice}");

    shell.write("../requirements.txt", "flask\n");
    let said =
        shell.paste("guard snapshot; rm ../requirements.txt; guard restore -- ../requirements.txt");
    let expected = format!(
        "{}: pip install -r requirements.txt",
        shell.sandbox.project.display()
    );
    assert_eq!(after("To install them in", &said), expected);
}

#[test]
fn long_names_are_not_cut() {
    let shell = Shell::new();
    let names = ["a", "b", "c"].map(|letter| letter.repeat(200));
    names.iter().for_each(|name| shell.write(name, "work"));
    shell.paste(&shell.advised(&format!("rm -rf {}", names.join(" ")))[0]);
    assert_eq!(shell.paste("ls"), format!("{BYSTANDER}\n"));
}

#[test]
fn a_name_that_ends_in_a_newline_is_pasted_into_bash() {
    let shell = Shell::new();
    let name = Path::new("line\n\n");
    shell.write(name, "work");
    let listed = shell
        .run(r#"guard snapshot; guard list -- "$1""#, name)
        .ok();
    let paste = r#"bash -c "$1""#;
    let shown = shell.run(paste, Path::new(&after("To print one:", &listed)));
    assert_eq!(shown.ok(), "work");
}
