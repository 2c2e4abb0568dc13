//! Which objects a restore drops and makes again: those that differ, and what depends on them.

use std::collections::HashSet;

use anyhow::{Result, bail};
use gix::bstr::ByteSlice;

use super::NO_PUBLIC;
use super::catalog::Catalog;
use super::scan::Address;
use crate::snapshot::databases::script::{
    DATABASE, Entry, Key, LARGE_OBJECTS, ROWS, Script, TABLE,
};

const DEFAULT_GRANTS: &str = "DEFAULT ACL";
const DROP_LARGE_OBJECTS: &str =
    "SELECT format('SELECT lo_unlink(%s)', oid) FROM pg_largeobject_metadata \\gexec";

#[derive(Default)]
pub struct Plan {
    /// The statements that clear the way.
    pub clearing: Vec<String>,
    /// Those that take back a grant, a comment or a setting, which this user may not be allowed to.
    pub resets: Vec<String>,
    /// The entries of the dump to run.
    pub runs: HashSet<Key>,
    /// The schemas that are there, and get only their owner.
    pub standing: HashSet<Key>,
    /// What differs and is not this user's to change.
    pub foreign: Vec<String>,
}

/// An extension of the database that keeps its own catalog of the tables, which a plain load would break.
pub fn unsupported_extension(script: &Script) -> Option<&'static str> {
    ["timescaledb", "citus"]
        .into_iter()
        .find(|it| script.get(&Key::new("EXTENSION", "", it)).is_some())
}

impl Plan {
    /// `unsaved` is what the saved dump does not show.
    pub fn new(
        saved: &Script,
        unsaved: &[String],
        now: &Script,
        catalog: &Catalog,
    ) -> Result<Self> {
        let mut plan = Self::default();
        let differs = |key: &Key| !saved.agrees_on(key, now);
        if let Some(extension) = unsupported_extension(saved) {
            bail!(
                "{extension} needs its own way of restoring. To get the dump as a file: guard restore ID --to DIR"
            );
        }
        let is_foreign = |key: &Key| {
            [saved, now]
                .iter()
                .filter_map(|it| it.get(key))
                .any(|it| !catalog.is_own(it))
        };
        let (mut to_drop, mut refilled) = (Vec::new(), Vec::new());
        for Entry { key, .. } in now
            .entries
            .iter()
            .filter(|it| differs(&it.key) && !is_foreign(&it.key))
        {
            match key.kind.as_str() {
                ROWS => refilled.extend(catalog.relation(key).map(|it| (key, it))),
                LARGE_OBJECTS => plan.clearing.push(DROP_LARGE_OBJECTS.to_owned()),
                "SCHEMA" if key.name == "public" || saved.get(key).is_some() => {
                    plan.standing.insert(key.clone());
                }
                "SEQUENCE SET" | "MATERIALIZED VIEW DATA" | "SECURITY LABEL" | DATABASE => {}
                _ if reset(now, key).is_some() => {}
                _ => to_drop.extend(catalog.subject(key)),
            }
        }
        to_drop.extend(
            refilled
                .iter()
                .filter(|(_, (table, _))| catalog.condition(*table).is_none())
                .flat_map(|(_, (table, _))| catalog.row_checks(*table)),
        );
        let gone = with_partitions(to_drop, saved, now, catalog);
        let is_gone = |key: &Key| catalog.subject(key).is_some_and(|it| gone.contains(&it));
        if let Some(entry) = now
            .entries
            .iter()
            .find(|it| is_gone(&it.key) && !catalog.is_own(it))
        {
            bail!(
                "that would drop the {}, which this user could not make again",
                entry.key.label()
            );
        }
        plan.clearing.extend(catalog.drops(&gone));
        let standing = refilled.iter().filter(|(key, _)| !is_gone(key));
        plan.clearing.extend(
            standing.map(|(_, (table, name))| match catalog.condition(*table) {
                Some(condition) => format!("DELETE FROM ONLY {name} {condition};"),
                None => format!("TRUNCATE ONLY {name};"),
            }),
        );

        let is_wanted = |key: &&Key| (differs(key) || is_gone(key)) && !is_foreign(key);
        plan.runs = saved
            .entries
            .iter()
            .map(|it| &it.key)
            .filter(is_wanted)
            .cloned()
            .collect();
        // Default grants would apply to what the restore makes, so they go first and come back last.
        let makes_any = plan
            .runs
            .iter()
            .any(|it| !it.has_rows() && it.kind != "SEQUENCE SET");
        let is_in_the_way = |it: &Entry| {
            it.key.kind == DEFAULT_GRANTS
                && makes_any
                && catalog.is_own(&Entry {
                    owner: it.owner.clone(),
                    ..Entry::default()
                })
        };
        plan.runs.extend(
            saved
                .entries
                .iter()
                .filter(|it| is_in_the_way(it))
                .map(|it| it.key.clone()),
        );
        let outdated = now
            .entries
            .iter()
            .filter(|it| !is_gone(&it.key) && (differs(&it.key) || is_in_the_way(it)));
        plan.resets = outdated.filter_map(|it| reset(now, &it.key)).collect();
        if unsaved.iter().any(|it| it == NO_PUBLIC) {
            plan.resets.push("DROP SCHEMA IF EXISTS public;".to_owned());
        } else {
            plan.reset_public(saved, now, catalog);
        }

        plan.foreign = saved
            .keys_with(now)
            .filter(|it| differs(it) && is_foreign(it))
            .map(Key::label)
            .collect();
        Ok(plan)
    }

    /// A dump holds only how `public` differs from that of a new database.
    fn reset_public(&mut self, saved: &Script, now: &Script, catalog: &Catalog) {
        let key = Key::new("SCHEMA", "", "public");
        let is_missing = !catalog.facts.has_public;
        if is_missing {
            self.clearing.push("CREATE SCHEMA public;".to_owned());
            self.resets.push("GRANT USAGE ON SCHEMA public TO PUBLIC; COMMENT ON SCHEMA public IS 'standard public schema';".to_owned());
        }
        if saved.get(&key).is_none() && (is_missing || now.get(&key).is_some()) {
            let owner = "IF current_setting('server_version_num')::int >= 150000 THEN EXECUTE 'ALTER SCHEMA public OWNER TO pg_database_owner'; END IF;";
            self.resets.push(owner.to_owned());
        }
    }
}

/// A partition gets indexes as it joins a table that has some, so the two are only made together.
fn with_partitions(
    mut to_drop: Vec<Address>,
    saved: &Script,
    now: &Script,
    catalog: &Catalog,
) -> HashSet<Address> {
    let entries = saved
        .entries
        .iter()
        .chain(&now.entries)
        .filter(|it| it.key.kind.starts_with(TABLE));
    let partitions = Vec::from_iter(entries.filter_map(|entry| {
        let (start, _) = entry.text.split_once_str(" ATTACH PARTITION ")?;
        let (_, whole) = start.rsplit_once_str("ALTER TABLE ONLY ")?;
        Some((&entry.key, catalog.relation_named(&whole.to_str_lossy())?))
    }));
    let mut gone = HashSet::new();
    loop {
        catalog.take_along(to_drop, &mut gone);
        let is_touched = |key: &Key| {
            !saved.agrees_on(key, now) || catalog.subject(key).is_some_and(|it| gone.contains(&it))
        };
        to_drop = partitions
            .iter()
            .filter(|(key, whole)| is_touched(key) && !gone.contains(whole))
            .map(|(_, whole)| *whole)
            .collect();
        if to_drop.is_empty() {
            return gone;
        }
    }
}

/// The statements that take back an entry that makes no object of its own.
fn reset(script: &Script, key: &Key) -> Option<String> {
    let text = script.get(key)?.text.to_str_lossy();
    match key.kind.as_str() {
        "COMMENT" if key.name == "SCHEMA public" => {
            Some("COMMENT ON SCHEMA public IS 'standard public schema';".to_owned())
        }
        "COMMENT" => Some(format!("{} IS NULL;", split_unquoted(&text, " IS ")?.0)),
        "ACL" | DEFAULT_GRANTS => Some(text.lines().rev().filter_map(opposite_grant).collect()),
        "DATABASE PROPERTIES" => {
            let opposite = |line: &str| {
                let (subject, setting) = split_unquoted(line, " SET ")?;
                Some(format!(
                    "{subject} RESET {};\n",
                    split_unquoted(setting, " TO ")?.0
                ))
            };
            Some(text.lines().filter_map(opposite).collect())
        }
        _ => None,
    }
}

fn opposite_grant(line: &str) -> Option<String> {
    let line = line.strip_suffix(';')?;
    let line = format!(
        " {}",
        line.strip_suffix(" WITH GRANT OPTION").unwrap_or(line)
    );
    let turned = |verb: &str, link: &str| {
        let (start, rest) = split_unquoted(&line, verb)?;
        split_unquoted(rest, link).map(|(what, whom)| (start, what, whom))
    };
    if let Some((start, what, whom)) = turned(" GRANT ", " TO ") {
        return Some(format!("{start} REVOKE {what} FROM {whom} CASCADE;\n"));
    }
    let (start, what, whom) = turned(" REVOKE ", " FROM ")?;
    Some(format!("{start} GRANT {what} TO {whom};\n"))
}

/// At the first place that is in no quoted name.
fn split_unquoted<'a>(text: &'a str, word: &str) -> Option<(&'a str, &'a str)> {
    let is_outside = |at: &usize| text[..*at].matches('"').count().is_multiple_of(2);
    let at = text
        .match_indices(word)
        .map(|(at, _)| at)
        .find(is_outside)?;
    Some((&text[..at], &text[at + word.len()..]))
}
