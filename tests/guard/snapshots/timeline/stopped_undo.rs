//! An undo that is killed or fails is finished by the same command, which spares the turn before.
//!
//! `GUARD_TEST_EVERY_WRITE=1 cargo test --test guard stopped_undo` stops it at every write.

use crate::sandbox::run;
use crate::snapshots::trip::{Trip, noise, undo_id};

#[test]
fn undo_that_ran_out_of_room_is_finished_by_running_it_again() {
    for by_id in [false, true] {
        let trip = Trip::shop();
        trip.turn("good", &["echo good >keep.txt"]);
        trip.write("big.bin", noise(300 << 10));
        let before = trip.fingerprint();
        trip.program_turn("rm big.bin; echo bad >new.txt");
        let (id, after) = (trip.id_of("some-program"), trip.fingerprint());
        let args: &[&str] = if by_id { &["undo", &id] } else { &["undo"] };

        let failed = run(trip.guard_with_room_for(100).args(args), "");
        assert_eq!(failed.code, Some(1), "{failed:?}");
        let (stopped, peek) = (trip.ids("restore").remove(0), trip.root.join("peek"));
        trip.restore(&[&stopped, "--to", peek.to_str().unwrap()])
            .ok();
        std::fs::remove_dir_all(peek).unwrap();
        let printed = trip.guard(args).ok();
        before.assert_same(&trip.fingerprint(), &printed);

        trip.restore(&[&undo_id(&printed)]).ok();
        after.assert_same(&trip.fingerprint(), "the way back covers both tries");
        trip.guard(&["undo"]).ok();
        before.assert_same(&trip.fingerprint(), "the turn stood again");

        trip.guard(&["undo"]).ok();
        assert!(!trip.has("keep.txt"), "the next undo takes the turn before");
    }
}

#[test]
fn a_stopped_merge_redo_or_rewind_is_finished_by_running_it_again() {
    let trip = Trip::shop().with(super::NUMBERED);
    let [old, new] = [0, 1].map(|_| noise(300 << 10));
    trip.write("z.bin", &old);
    let id = trip.snapshot();
    trip.agent("s1").during("./tool", || {
        trip.sh("sed -i '2s/.*/agent/; 20s/.*/agent/' list.txt");
        trip.write("z.bin", &new);
    });
    trip.sh("sed -i 20s/.*/mine/ list.txt");
    let marked = "20:<<<<<<< now 21:mine 22:======= 24:>>>>>>> taken back";
    let steps: [(&[&str], _, _); 4] = [
        (
            &["undo", "--merge", "--", "list.txt", "z.bin"],
            marked,
            &old,
        ),
        (&["redo"], "2:agent 20:mine", &new),
        (&["rewind", &id], "", &old),
        (&["redo"], "2:agent 20:mine", &new),
    ];
    for (args, edits, bytes) in steps {
        // The vault's pieces fit, and the whole file does not.
        let failed = run(trip.guard_with_room_for(200).args(args), "");
        assert!(
            failed.stderr.contains("stopped part of the way"),
            "{args:?}: {failed:?}"
        );
        trip.guard(args).ok();
        assert_eq!(trip.edits(), edits, "{args:?}");
        assert!(
            std::fs::read(trip.project.join("z.bin")).unwrap() == *bytes,
            "{args:?}"
        );
    }
    super::refuses(&trip, &["redo"]);
}

#[cfg(target_os = "linux")]
mod at_each_write {
    use std::collections::BTreeMap;
    use std::panic::catch_unwind;
    use std::sync::LazyLock;

    use rayon::prelude::*;

    use crate::sandbox::{GUARD, Ran, Template, run};
    use crate::snapshots::fingerprint::{Fingerprint, walk};
    use crate::snapshots::trip::Trip;

    const START: &str = "git init -qb main --template=; git config maintenance.auto false
        mkdir old; for file in edited staged stashed old/gone; do echo base >$file; done
        git add -A; git commit -qm base; echo draft >draft";

    const BAD_TURN: &str = "echo idea >>stashed; git stash -q
        echo work >>edited; rm -r old; git commit -qam work
        echo more >>staged; git add staged; rm draft; mkdir new; echo new >new/file";

    /// Creating a file is not among them: one of these always follows it.
    const WRITES: &str = "/^(p?write|rename|unlink|link|symlink|mkdir|rmdir|f?chmod|ftruncate)";
    const WRITES_THAT_NEED_ROOM: &str = "/^(p?write|rename|link|mkdir)";

    /// A system call, and which of one thread's calls to it.
    type Write = (String, usize);

    struct TwoTurns {
        trip: Trip,
        at_the_start: Fingerprint,
        after_the_good_turn: Fingerprint,
    }

    impl TwoTurns {
        fn new() -> Self {
            static PROJECT: LazyLock<Template> = LazyLock::new(|| Template::built_by(START));
            let trip = Trip::copy_of(&PROJECT);
            let at_the_start = trip.fingerprint();
            trip.turn("good", &["echo good >keep"]);
            let after_the_good_turn = trip.fingerprint();
            trip.program_turn(BAD_TURN);
            Self {
                trip,
                at_the_start,
                after_the_good_turn,
            }
        }

        /// Follows guard's threads, but not the programs that it starts.
        fn traced_undo(&self, expressions: &[String]) -> Ran {
            let mut strace = self.trip.command("strace");
            strace.args(["-f", "-b", "execve", "-o"]);
            strace.arg(self.trip.root.join("trace"));
            for expression in expressions {
                strace.args(["-e", expression]);
            }
            run(strace.args([GUARD, "undo"]), "")
        }

        fn git_locks(&self) -> Vec<std::path::PathBuf> {
            let entries = walk(&self.trip.project.join(".git"), &["guard"]).into_iter();
            let paths = entries.map(|(path, _)| path);
            paths
                .filter(|path| path.extension().is_some_and(|end| end == "lock"))
                .collect()
        }

        /// Says whether the fault stopped the undo.
        fn stop_and_finish(&self, (call, nth): &Write, fault: &str) -> bool {
            let stopped = self.traced_undo(&[
                format!("trace={call}"),
                format!("inject={call}:{fault}:when={nth}"),
            ]);
            let left = self.trip.fingerprint();
            if stopped.code == Some(0) {
                self.after_the_good_turn.assert_same(&left, &stopped.stdout);
                return false;
            }
            let was_done = left == self.after_the_good_turn && self.git_locks().is_empty();
            let printed = self.trip.guard(&["undo"]).ok();
            let found = self.trip.fingerprint();
            // An undo that had written all of the project may count as done.
            if !(was_done && found == self.at_the_start) {
                self.after_the_good_turn.assert_same(&found, &printed);
            }
            assert!(self.git_locks().is_empty(), "{:?}", self.git_locks());
            self.trip.fsck();
            true
        }
    }

    /// The writes of an undo that nothing stops, in their order.
    fn writes_of_an_undo(calls: &str) -> Vec<Write> {
        let turns = TwoTurns::new();
        turns.traced_undo(&[format!("trace={calls}")]).ok();
        let trace = turns.trip.read(turns.trip.root.join("trace"));
        let mut counts = BTreeMap::new();
        let mut writes = Vec::new();
        for line in trace.lines() {
            let (thread, rest) = line.split_once(' ').unwrap();
            let Some((call, _)) = rest.trim_start().split_once('(') else {
                continue;
            };
            if !call.chars().all(|letter| letter.is_ascii_alphanumeric()) {
                continue;
            }
            let count = counts.entry((thread, call)).or_insert(0);
            *count += 1;
            let write = (call.to_owned(), *count);
            // A call that fails changes nothing.
            if !line.contains(" = -1 ") && !writes.contains(&write) {
                writes.push(write);
            }
        }
        writes
    }

    /// By default at most `most` writes are tried, spread evenly.
    fn stop_at_each(calls: &str, fault: &str, most: usize) {
        let mut writes = writes_of_an_undo(calls);
        if std::env::var_os("GUARD_TEST_EVERY_WRITE").is_none() {
            let step = writes.len().div_ceil(most);
            writes = writes.into_iter().step_by(step).collect();
        }
        let attempt = |write| catch_unwind(|| TwoTurns::new().stop_and_finish(write, fault)).ok();
        let outcomes: Vec<_> = writes.par_iter().map(attempt).collect();
        let failed: Vec<_> = (writes.iter().zip(&outcomes))
            .filter(|(_, outcome)| outcome.is_none())
            .map(|(write, _)| write)
            .collect();
        let tried = writes.len();
        assert!(failed.is_empty(), "of {tried} writes, failed: {failed:?}");
        let stopped = outcomes.iter().filter(|it| **it == Some(true)).count();
        assert!(stopped > tried / 4, "only {stopped} of {tried} stopped it");
    }

    #[test]
    fn killed_undo_is_finished_by_running_it_again() {
        stop_at_each(WRITES, "signal=KILL", 36);
    }

    #[test]
    fn failed_undo_is_finished_by_running_it_again() {
        stop_at_each(WRITES_THAT_NEED_ROOM, "error=ENOSPC", 12);
    }
}
