//! What a user can see of a MySQL database, and make again in it.

use std::collections::BTreeSet;

use anyhow::Result;
use gix::bstr::ByteSlice;

use super::scan::TRIGGERS;
use super::{MYSQL, as_sql, settled};
use crate::model::database::{Database, Depth};
use crate::snapshot::client::Patience;
use crate::snapshot::databases::script::{Entry, Script, TABLE};

const ALL: &str = "ALL PRIVILEGES";
/// Without the right to triggers, a dump would not even show them.
const FOR_TABLES: [&str; 6] = [
    "SELECT",
    "INSERT",
    "CREATE",
    "DROP",
    "REFERENCES",
    "TRIGGER",
];
const FOR_OTHER_DEFINERS: [&str; 4] = ["SUPER", "SET USER", "SET_USER_ID", "SET_ANY_DEFINER"];
pub const ROUTINES: &str = "routines";
pub const EVENTS: &str = "events";

#[derive(Default)]
pub struct Rights {
    /// As a dump spells a definer.
    account: String,
    /// With the binary log on, only a superuser may make a function or a trigger.
    guards_functions: bool,
    global: BTreeSet<String>,
    here: BTreeSet<String>,
    /// What mysqldump would fail on: each view whose table is gone, as "view NAME", or all routines or events.
    pub unseen: Vec<String>,
}

impl Rights {
    pub fn read(database: &Database, patience: Patience) -> Result<Self> {
        let (name, wait) = (as_sql(&database.name), patience.lock_wait.as_secs().max(1));
        let questions = format!(
            "--execute=SET lock_wait_timeout = {wait};
            SELECT 'account', CURRENT_USER(); SELECT 'guarded', @@log_bin AND NOT @@log_bin_trust_function_creators;
            SELECT 'view', table_name FROM information_schema.tables WHERE table_schema = {name} AND table_type = 'VIEW'
                AND (table_comment LIKE '%invalid%' OR table_name NOT IN (SELECT table_name FROM information_schema.columns WHERE table_schema = {name}));
            SELECT DISTINCT 'hidden', '' FROM information_schema.routines WHERE routine_schema = {name} AND routine_definition IS NULL;
            SHOW GRANTS"
        );
        let args = [
            "--batch",
            "--raw",
            "--skip-column-names",
            "--default-character-set=utf8mb4",
            &questions,
        ];
        let mut rights = Self::default();
        for line in settled(MYSQL, database, &args).text(patience)?.lines() {
            match line.split_once('\t') {
                Some(("account", account)) => {
                    let (user, host) = account.rsplit_once('@').unwrap_or_default();
                    rights.account = format!("`{}`@`{host}`", user.replace('`', "``"));
                }
                Some(("guarded", value)) => rights.guards_functions = value == "1",
                Some(("view", name)) => rights.unseen.push(format!("view {name}")),
                Some(("hidden", _)) => rights.unseen.push(ROUTINES.to_owned()),
                _ => drop(rights.add_grant(line, &database.name)),
            }
        }
        if !rights.has("EVENT") {
            rights.unseen.push(EVENTS.to_owned());
        }
        Ok(rights)
    }

    fn add_grant(&mut self, line: &str, database: &str) -> Option<()> {
        let (rights, rest) = line.strip_prefix("GRANT ")?.split_once(" ON ")?;
        let (scope, _) = rest.split_once(".* TO ")?;
        let rights = rights.split(',').map(|it| it.trim().to_owned());
        let pattern = scope.trim_matches(['`', '"']).replace("\\_", "_");
        if scope == "*" {
            self.global.extend(rights);
        } else if pattern
            .strip_suffix('%')
            .map_or(pattern == database, |start| database.starts_with(start))
        {
            self.here.extend(rights);
        }
        Some(())
    }

    fn has(&self, right: &str) -> bool {
        [&self.global, &self.here]
            .iter()
            .any(|it| it.contains(right) || it.contains(ALL))
    }

    fn has_globally(&self, rights: &[&str]) -> bool {
        self.global.contains(ALL) || rights.iter().any(|it| self.global.contains(*it))
    }

    pub fn can_make(&self, entry: &Entry) -> bool {
        let kind = entry.key.kind.as_str();
        let right = match kind {
            "VIEW" => "CREATE VIEW",
            "FUNCTION" | "PROCEDURE" => "CREATE ROUTINE",
            "EVENT" => "EVENT",
            TRIGGERS => "TRIGGER",
            _ => return true,
        };
        let mut definers = entry.text.split_str(" DEFINER=").skip(1);
        self.has(right)
            && (self.has_globally(&FOR_OTHER_DEFINERS)
                || definers.all(|it| it.starts_with_str(&self.account)))
            && (self.has_globally(&["SUPER"])
                || !self.guards_functions
                || !matches!(kind, "FUNCTION" | TRIGGERS))
    }

    /// Why this user could not put back what the command destroys.
    pub fn obstacle(&self, database: &Database, saved: &Script) -> Option<String> {
        if let Some(right) = FOR_TABLES.iter().find(|it| !self.has(it)) {
            return Some(format!("its user lacks the right {right}"));
        }
        let is_whole = database.destroys.depth > Depth::Tables;
        if let Some(unseen) = self
            .unseen
            .iter()
            .find(|it| is_whole && (*it != EVENTS || database.destroys.depth == Depth::Database))
        {
            return Some(format!("its user cannot dump the {unseen}"));
        }
        let touched = tables_touched(database, saved);
        let is_destroyed = |it: &&Entry| {
            is_whole
                || (matches!(it.key.kind.as_str(), TABLE | TRIGGERS)
                    && touched.contains(it.key.name.as_str()))
        };
        let is_lost = |it: &&Entry| !self.can_make(it) || keeps_history(it);
        let lost = saved.entries.iter().filter(is_destroyed).find(is_lost)?;
        Some(format!(
            "its user could not make the {} again",
            lost.key.label()
        ))
    }
}

/// Those that the command names, and those that it reaches through a view, a trigger, a routine or a foreign key.
fn tables_touched<'a>(database: &Database, saved: &'a Script) -> BTreeSet<&'a str> {
    let names = || saved.entries.iter().map(|it| it.key.name.as_str());
    let mut queue = Vec::from_iter(names().filter(|it| database.destroys.may_name(it)));
    let mut touched = BTreeSet::from_iter(queue.iter().copied());
    if database.destroys.depth != Depth::Rows {
        return touched;
    }
    while let Some(name) = queue.pop() {
        let reference = format!("REFERENCES `{name}`");
        let follows = |line: &[u8]| line.contains_str(&reference) && line.contains_str(" ON ");
        let mut reached = Vec::new();
        for entry in &saved.entries {
            if entry.key.kind == TABLE {
                if entry.text.lines().any(follows) {
                    reached.push(entry.key.name.as_str());
                }
            } else if entry.key.name == name {
                reached.extend(names().filter(|it| entry.text.contains_str(it)));
            }
        }
        queue.extend(reached.into_iter().filter(|it| touched.insert(it)));
    }
    touched
}

/// A dump has only the present rows of such a table.
pub fn keeps_history(entry: &Entry) -> bool {
    entry.key.kind == TABLE && entry.text.contains_str("WITH SYSTEM VERSIONING")
}
