//! The round trip: tell the hook, really run the command, restore, compare.

use std::io::Write;
use std::ops::{Deref, DerefMut};
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use super::fingerprint::{Fingerprint, walk};
use crate::sandbox::{GUARD, Ran, Sandbox, Template, run};

pub const MINUTE: i64 = 60;
pub const HOUR: i64 = 60 * MINUTE;
pub const DAY: i64 = 24 * HOUR;

/// A repository in which `main` and `other` have changed the same line of `file`.
pub const DIVERGED: &str = "git init -qb main; echo base >file; echo calm >calm
    git add -A; git commit -qm base
    git switch -qc other; echo theirs >file; echo new >added; git add -A; git commit -qm theirs
    git switch -q main; echo ours >file; git commit -qam ours";

/// Whether [`Trip::destroy`] and [`Trip::routine`] send the event after a call, as most hosts do.
/// With it a restore goes by what was observed. `GUARD_TEST_NO_AFTER=1` leaves it out, so that a
/// restore goes by the rules' stakes.
pub fn tells_of_ends() -> bool {
    std::env::var_os("GUARD_TEST_NO_AFTER").is_none()
}

pub struct Trip(Sandbox);

impl Deref for Trip {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.0
    }
}

impl DerefMut for Trip {
    fn deref_mut(&mut self) -> &mut Sandbox {
        &mut self.0
    }
}

impl Trip {
    pub fn copy_of(template: &Template) -> Self {
        Self(template.copy())
    }

    pub fn shop() -> Self {
        Self(Sandbox::shop())
    }

    pub fn empty() -> Self {
        Self(Sandbox::empty())
    }

    #[track_caller]
    pub fn with(self, set_up: &str) -> Self {
        self.sh(set_up);
        self
    }

    /// Sets the user config's `snapshots` key.
    pub fn with_limits(self, limits: Value) -> Self {
        let config = json!({ "snapshots": limits });
        self.write(self.user_config(), config.to_string());
        self
    }

    /// Puts guard's clock this many seconds ahead of the real one.
    pub fn set_clock(&mut self, seconds: i64) {
        self.env
            .push(("GUARD_TEST_CLOCK_OFFSET".into(), seconds.to_string()));
    }

    pub fn fingerprint(&self) -> Fingerprint {
        Fingerprint::of(self)
    }

    pub fn has(&self, path: &str) -> bool {
        self.project.join(path).symlink_metadata().is_ok()
    }

    pub fn override_payload(&self, command: &str) -> Value {
        let command = format!("{command} # OVERRIDE: testing the undo");
        self.payload("Bash", json!({ "command": command }))
    }

    /// Tells the hook of an overridden command, which is not run.
    pub fn ask_override(&self, command: &str) -> Ran {
        self.hook(&self.override_payload(command))
    }

    /// The id of the snapshot taken for an overridden command, which is not run.
    #[track_caller]
    pub fn save(&self, command: &str) -> String {
        let ran = self.ask_override(command);
        assert_eq!(ran.verdict(), "allow", "{ran:?}");
        undo_id(&ran.to_agent())
    }

    /// Overrides a destructive command and runs it.
    #[track_caller]
    pub fn destroy(&self, command: &str) -> Loss<'_> {
        if tells_of_ends() {
            return self.destroy_watched(command);
        }
        self.lose(command, || self.save(command))
    }

    /// As [`Self::destroy`], and tells the hook when the command has ended.
    #[track_caller]
    pub fn destroy_watched(&self, command: &str) -> Loss<'_> {
        let payload = self.override_payload(command);
        let loss = self.lose(command, || undo_id(&self.hook(&payload).to_agent()));
        self.tell_of_end(payload);
        loss
    }

    /// Runs a command that needs no override between its two hooks.
    #[track_caller]
    pub fn routine_watched(&self, command: &str) -> Loss<'_> {
        let payload = self.payload("Bash", json!({ "command": command }));
        let mut loss = self.lose(command, || {
            assert_silent(&self.hook(&payload));
            String::new()
        });
        self.tell_of_end(payload);
        loss.id = self.ids("quiet").remove(0);
        loss
    }

    pub fn tell_of_end(&self, mut payload: Value) {
        payload["hook_event_name"] = "PostToolUse".into();
        payload["tool_response"] = json!({ "stdout": "", "stderr": "" });
        self.hook(&payload).reply();
    }

    /// Runs a routine command, which the hook must save for in silence.
    #[track_caller]
    pub fn routine(&self, command: &str) -> Loss<'_> {
        let payload = self.payload("Bash", json!({ "command": command }));
        let loss = self.lose(command, || self.save_quietly(&payload));
        if tells_of_ends() {
            self.tell_of_end(payload);
        }
        loss
    }

    #[track_caller]
    pub fn save_quietly(&self, payload: &Value) -> String {
        let earlier = self.ids("quiet");
        assert_silent(&self.hook(payload));
        let mut ids = self.ids("quiet");
        ids.retain(|id| !earlier.contains(id));
        assert_eq!(ids.len(), 1, "one quiet save for {payload}");
        ids.remove(0)
    }

    /// Runs `script` after `save`, which returns the id that should undo it.
    #[track_caller]
    pub fn lose(&self, script: &str, save: impl FnOnce() -> String) -> Loss<'_> {
        let before = self.fingerprint();
        let id = save();
        self.sh(script);
        assert!(self.fingerprint() != before, "`{script}` changed nothing");
        Loss {
            trip: self,
            id,
            before,
        }
    }

    /// A whole call as a host makes it: the hook, the command, and the hook again, whose answer this is.
    #[track_caller]
    pub fn call(&self, command: &str) -> Ran {
        let payload = self.payload("Bash", json!({ "command": command }));
        let before = self.hook(&payload);
        assert_eq!(before.verdict(), "allow", "{before:?}");
        self.sh(command);
        self.hook_after(&payload)
    }

    pub fn hook_after(&self, before: &Value) -> Ran {
        let mut payload = before.clone();
        payload["hook_event_name"] = "PostToolUse".into();
        payload["tool_response"] = json!({ "stdout": "", "stderr": "" });
        self.hook(&payload)
    }

    /// Takes a manual snapshot and returns its id.
    #[track_caller]
    pub fn snapshot(&self) -> String {
        self.guard(&["snapshot"]).ok();
        self.ids("manual").remove(0)
    }

    pub fn prompt(&self) {
        assert_silent(&self.hook(&json!({
            "session_id": "s1",
            "cwd": self.project,
            "hook_event_name": "UserPromptSubmit",
            "prompt": "carry on",
        })));
    }

    /// The snapshots of every project, newest first.
    #[track_caller]
    pub fn list(&self) -> Vec<Value> {
        serde_json::from_str(&self.guard(&["list", "--all", "--json"]).ok()).unwrap()
    }

    #[track_caller]
    pub fn ids(&self, kind: &str) -> Vec<String> {
        let of_kind = self.list().into_iter().filter(|row| row["kind"] == kind);
        of_kind
            .map(|row| row["id"].as_str().unwrap().to_owned())
            .collect()
    }

    pub fn restore(&self, args: &[&str]) -> Ran {
        self.guard(&[&["restore"], args].concat())
    }

    /// A guard whose writes fail past this size of a file, as on a full disk.
    pub fn guard_with_room_for(&self, kibibytes: u32) -> Command {
        let script = format!("trap '' XFSZ; ulimit -f {kibibytes}; exec \"$0\" \"$@\"");
        let mut bash = self.command("bash");
        bash.args(["-c", &script, GUARD]);
        bash
    }

    /// What guard shows on a terminal at which `typed` is entered. None if there is no way to tell.
    #[track_caller]
    pub fn on_a_terminal(&self, args: &str, typed: &str) -> Option<String> {
        if !self.sh("script --version || true").contains("util-linux") {
            skip("util-linux's `script` is not installed");
            return None;
        }
        let mut script = self.command("script");
        script.args(["-qec", &format!("'{GUARD}' {args}"), "/dev/null"]);
        Some(run(&mut script, typed).ok())
    }

    /// Asserts that restore exits 1 and writes nothing. Returns all that it printed.
    #[track_caller]
    pub fn refuses(&self, args: &[&str]) -> String {
        let ran = self.changes_nothing(|| self.restore(args));
        assert_eq!(ran.code, Some(1), "{ran:?}");
        ran.stdout + &ran.stderr
    }

    #[track_caller]
    pub fn changes_nothing<T>(&self, action: impl FnOnce() -> T) -> T {
        let before = Fingerprint::of_disk(self);
        let result = action();
        before.assert_same(&Fingerprint::of_disk(self), "something was changed");
        result
    }

    /// Asserts that an overridden command is put to the person. Returns the cause given.
    #[track_caller]
    pub fn cannot_save(&self, command: &str) -> String {
        let ran = self.ask_override(command);
        assert_eq!(ran.verdict(), "ask", "{ran:?}");
        ran.to_agent()
    }

    #[track_caller]
    pub fn fsck(&self) {
        self.sh("if [ -e .git ]; then git fsck --strict --no-dangling; fi");
    }

    /// Every object of the project's repository, reachable or not.
    pub fn object_store(&self) -> String {
        self.sh("git cat-file --batch-all-objects --batch")
    }

    pub fn vault_bytes(&self) -> u64 {
        let entries = walk(&self.vault(), &[]).into_iter();
        let files = entries.filter(|(_, metadata)| metadata.is_file());
        files.map(|(_, metadata)| metadata.len()).sum()
    }

    /// Where the vault keeps this content.
    pub fn blob(&self, content: impl AsRef<[u8]>) -> PathBuf {
        let hash = blake3::hash(content.as_ref()).to_string();
        self.vault().join("v3/objects").join(&hash[..2]).join(hash)
    }

    pub fn lose_vault(&self) {
        std::fs::remove_dir_all(self.vault()).unwrap();
    }
}

/// Something that was destroyed, and the snapshot that should bring it back.
pub struct Loss<'a> {
    trip: &'a Trip,
    pub id: String,
    pub before: Fingerprint,
}

impl Loss<'_> {
    #[track_caller]
    pub fn then(self, script: &str) -> Self {
        self.trip.sh(script);
        self
    }

    #[track_caller]
    pub fn comes_back(&self) {
        self.comes_back_with(&[]);
    }

    #[track_caller]
    pub fn comes_back_only_by_force(&self) {
        assert_mentions(&self.trip.refuses(&[&self.id]), &["--force"]);
        self.comes_back_with(&["--force"]);
    }

    /// What the call wrote is known as its work only if its end was seen.
    #[track_caller]
    pub fn comes_back_over_what_it_wrote(&self) {
        if tells_of_ends() {
            self.comes_back()
        } else {
            self.comes_back_only_by_force()
        }
    }

    /// Restore is exact, has nothing to do a second time, and can be undone and done again.
    #[track_caller]
    pub fn comes_back_with(&self, flags: &[&str]) {
        let trip = self.trip;
        let args = [&[self.id.as_str()], flags].concat();
        let damaged = trip.fingerprint();
        let undo = undo_id(&trip.restore(&args).ok());
        self.is_back("after the restore");
        trip.fsck();
        assert_mentions(&trip.restore(&args).ok(), &["Nothing to restore"]);

        let redo = undo_id(&trip.restore(&[&undo]).ok());
        damaged.assert_same(&trip.fingerprint(), "after undoing the restore");
        trip.restore(&[&redo]).ok();
        self.is_back("after undoing the undo");
    }

    #[track_caller]
    pub fn is_back(&self, when: &str) {
        self.before.assert_same(&self.trip.fingerprint(), when);
    }
}

#[track_caller]
pub fn undo_id(text: &str) -> String {
    let Some((_, rest)) = text.rsplit_once("Undo: guard restore ") else {
        panic!("no undo command in {text:?}");
    };
    rest.chars().take(6).collect()
}

#[track_caller]
pub fn assert_silent(ran: &Ran) {
    assert!(ran.reply().is_null() && ran.stderr.is_empty(), "{ran:?}");
}

#[track_caller]
pub fn assert_mentions(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is missing from:\n{text}");
    }
}

/// Bytes that neither compress nor repeat.
pub fn noise(length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::fill(&mut bytes);
    bytes
}

/// Says that a test cannot run here. `eprintln!` would be hidden, as the test passes.
pub fn skip(why: &str) {
    let thread = std::thread::current();
    let test = thread.name().unwrap_or_default();
    let line = format!("SKIPPED {test}: {why}\n");
    std::io::stderr().write_all(line.as_bytes()).unwrap();
}
