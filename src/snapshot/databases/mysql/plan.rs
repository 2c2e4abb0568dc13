//! Which objects a restore drops and makes again. Each stands by itself, but a table takes its triggers along.

use std::collections::HashSet;
use std::io::{self, Read, Write};

use gix::bstr::ByteSlice;

use super::quoted;
use super::rights::{EVENTS, ROUTINES, Rights, keeps_history};
use super::scan::{STAND_IN, TRIGGERS, split_at_counter};
use crate::model::database::Engine;
use crate::snapshot::databases::script::{DATABASE, Key, Piece, ROWS, Reading, Script, TABLE};

#[derive(Default)]
pub struct Plan {
    /// The drops, and what changes an object in place.
    clearing: Vec<String>,
    runs: HashSet<Key>,
    /// What differs and is not this user's to change.
    pub foreign: Vec<String>,
}

/// The entries that make up one object.
fn parts(key: &Key) -> Vec<Key> {
    let kinds: &[&str] = match key.kind.as_str() {
        TABLE => &[TABLE, ROWS, TRIGGERS],
        "VIEW" => &["VIEW", STAND_IN],
        ROWS | TRIGGERS | STAND_IN => &[],
        kind => &[kind],
    };
    kinds.iter().map(|it| key.of_kind(it)).collect()
}

fn is_among(key: &Key, unseen: &[String]) -> bool {
    let group = match key.kind.as_str() {
        "FUNCTION" | "PROCEDURE" => ROUTINES.to_owned(),
        "EVENT" => EVENTS.to_owned(),
        _ => key.label(),
    };
    unseen.contains(&group)
}

impl Plan {
    /// `unsaved` is what the saved dump had to leave out.
    pub fn new(saved: &Script, unsaved: &[String], now: &Script, rights: &Rights) -> Self {
        let mut plan = Self::default();
        for key in saved.keys_with(now).filter(|it| !is_among(it, unsaved)) {
            let (parts, name) = (parts(key), quoted(&key.name));
            let differs = |key: &&Key| match (saved.get(key), now.get(key)) {
                (None, None) => false,
                (Some(old), Some(new)) if key.kind == TABLE => old.definition() != new.definition(),
                _ => key.kind != STAND_IN && !saved.agrees_on(key, now),
            };
            if !parts.iter().any(|it| differs(&it)) {
                // Only the table's counter may differ.
                if key.kind == TABLE
                    && !saved.agrees_on(key, now)
                    && let Some(table) = saved.get(key)
                {
                    let counter = match table.text.lines().find_map(split_at_counter) {
                        Some([_, counter, _]) => counter.to_str_lossy(),
                        None => " AUTO_INCREMENT=1".into(),
                    };
                    plan.clearing.push(format!("ALTER TABLE {name}{counter};"));
                }
                continue;
            }
            let is_foreign =
                |script: &Script, key: &Key| script.get(key).is_some_and(|it| !rights.can_make(it));
            let is_hidden = is_among(key, &rights.unseen);
            if parts.iter().any(|it| is_foreign(now, it))
                || now.get(key).is_some_and(keeps_history)
                || is_foreign(saved, key)
            {
                // A view whose table is gone works again once that is back.
                if !is_hidden {
                    plan.foreign.push(key.label());
                }
            } else if key.kind == DATABASE {
                let text = saved
                    .get(key)
                    .map(|it| it.text.to_str_lossy())
                    .unwrap_or_default();
                if let Some((_, options)) = text.split_once(&name) {
                    plan.clearing
                        .push(format!("ALTER DATABASE {name}{options}"));
                }
            } else {
                if now.get(key).is_some() {
                    plan.clearing
                        .push(format!("DROP {} IF EXISTS {name};", key.kind));
                }
                let (foreign, own): (Vec<_>, Vec<_>) =
                    parts.into_iter().partition(|it| is_foreign(saved, it));
                plan.foreign.extend(foreign.iter().map(Key::label));
                if saved.get(key).is_some_and(keeps_history) {
                    plan.foreign.push(format!("the history of {}", key.name));
                }
                plan.runs.extend(own);
            }
        }
        plan
    }

    pub fn write(&self, dump: impl Read, mysql: &mut dyn Write) -> io::Result<()> {
        writeln!(
            mysql,
            "SET SESSION lock_wait_timeout = 10, foreign_key_checks = 0;"
        )?;
        self.clearing
            .iter()
            .try_for_each(|it| writeln!(mysql, "{it}"))?;
        let mut dump = Reading::new(Engine::MySql, dump, false);
        let mut is_wanted = false;
        while let Some(piece) = dump.next_line()? {
            if piece == Piece::Start {
                is_wanted = dump.entry().is_some_and(|it| self.runs.contains(&it.key));
            }
            if piece == Piece::Setting || (is_wanted && piece != Piece::Noise) {
                mysql.write_all(&dump.line)?;
            }
        }
        writeln!(mysql, "COMMIT;")
    }
}
