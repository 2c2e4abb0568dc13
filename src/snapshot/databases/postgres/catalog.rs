//! What dropping an object would take along, and whether this user could make all that again.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result};
use serde::Deserialize;

use super::scan::Address;
use super::{pg_dump, psql};
use crate::model::database::{Database, Depth, Engine};
use crate::snapshot::client::Patience;
use crate::snapshot::databases::script::{Entry, Key, LARGE_OBJECTS, ROWS, Script, TABLE};

const PG_CLASS: u32 = 1259;
const PG_NAMESPACE: u32 = 2615;
/// They have the name of the table, sequence or index that they are about.
const OF_A_RELATION: [&str; 7] = [
    ROWS,
    "TABLE ATTACH",
    "INDEX ATTACH",
    "ROW SECURITY",
    "SEQUENCE SET",
    "SEQUENCE OWNED BY",
    "MATERIALIZED VIEW DATA",
];
/// They have an entry, and go only with what they belong to.
const INSEPARABLE: [&str; 4] = [
    "DEFAULT",
    "DEFAULT ACL",
    "PUBLICATION TABLE",
    "PUBLICATION TABLES IN SCHEMA",
];

#[derive(Deserialize)]
pub struct Facts {
    pub is_superuser: bool,
    user: String,
    /// Those whose rights it has.
    roles: HashSet<String>,
    pub may_create_database: bool,
    may_create_schema: bool,
    may_run_triggers: bool,
    pub has_public: bool,
    /// Each with a role that can make nothing in it.
    closed_schemas: HashSet<(String, String)>,
    foreign_extensions: HashSet<String>,
    untrusted_extensions: HashSet<String>,
    /// The oid, the schema, the name, and the name as SQL.
    relations: Vec<(u32, String, String, String)>,
    dependencies: Vec<(Address, Address, char)>,
    row_checks: Vec<(u32, Address)>,
    conditions: Vec<(u32, String)>,
    drops: Vec<(Address, String)>,
}

/// Of the database as it is now.
pub struct Catalog {
    pub facts: Facts,
    /// A dump without rows that says which object each entry is.
    pub schema: Script,
    by_id: HashMap<u32, Address>,
    separable: HashSet<Address>,
    relations: HashMap<(String, String), usize>,
    dependents: HashMap<Address, Vec<Address>>,
    /// What each object depends on, with the letter that `pg_depend.deptype` has for that.
    needs: HashMap<Address, Vec<(Address, char)>>,
}

/// A grant, comment or setting that this user may not make must not cost the rows.
pub fn is_optional(key: &Key) -> bool {
    match key.kind.as_str() {
        "DATABASE"
        | "DATABASE PROPERTIES"
        | "COMMENT"
        | "ACL"
        | "DEFAULT ACL"
        | "SECURITY LABEL" => true,
        kind => kind == "SCHEMA" && key.name == "public",
    }
}

impl Catalog {
    pub fn read(database: &Database, patience: Patience) -> Result<Self> {
        let dump = pg_dump(database, patience).with(&["--schema-only", "--verbose"]);
        let schema = Script::read(Engine::Postgres, dump.output(patience)?)?;
        let json = psql(database, &database.name)
            .with(&["-c", include_str!("catalog.sql")])
            .text(patience)?;
        let facts: Facts = serde_json::from_str(&json)
            .context("psql gave an answer that guard does not understand")?;
        let addressed = || {
            schema
                .entries
                .iter()
                .filter_map(|it| Some((it, it.ids.address?)))
        };
        let (mut dependents, mut needs) =
            (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
        for &(dependent, needed, how) in &facts.dependencies {
            dependents.entry(needed).or_default().push(dependent);
            needs.entry(dependent).or_default().push((needed, how));
        }
        let relations = facts.relations.iter().enumerate();
        Ok(Self {
            by_id: addressed()
                .map(|(entry, address)| (entry.ids.own, address))
                .collect(),
            separable: addressed()
                .filter(|(it, _)| !INSEPARABLE.contains(&it.key.kind.as_str()))
                .map(|(_, address)| address)
                .collect(),
            relations: relations
                .map(|(at, (_, schema, name, _))| ((schema.clone(), name.clone()), at))
                .collect(),
            dependents,
            needs,
            schema,
            facts,
        })
    }

    /// The oid and the name as SQL.
    pub fn relation(&self, key: &Key) -> Option<(u32, &str)> {
        let at = self
            .relations
            .get(&(key.schema.clone(), key.name.clone()))?;
        let (oid, _, _, name) = &self.facts.relations[*at];
        Some((*oid, name))
    }

    pub fn relation_named(&self, sql: &str) -> Option<Address> {
        let found = self.facts.relations.iter().find(|(.., name)| name == sql);
        found.map(|(oid, ..)| (PG_CLASS, *oid))
    }

    /// The object that an entry makes, or is about.
    pub fn subject(&self, key: &Key) -> Option<Address> {
        if OF_A_RELATION.contains(&key.kind.as_str()) {
            return self.relation(key).map(|(oid, _)| (PG_CLASS, oid));
        }
        let ids = self.schema.get(key)?.ids;
        ids.address
            .or_else(|| self.by_id.get(&ids.subject).copied())
    }

    /// Of an extension's own table, the `WHERE` for the rows that a dump has. It may be empty.
    pub fn condition(&self, table: u32) -> Option<&str> {
        self.facts
            .conditions
            .iter()
            .find(|(it, _)| *it == table)
            .map(|(_, condition)| condition.as_str())
    }

    pub fn row_checks(&self, table: u32) -> impl Iterator<Item = Address> {
        self.facts
            .row_checks
            .iter()
            .filter(move |(it, _)| *it == table)
            .map(|(_, check)| *check)
    }

    /// Adds these to `gone`, with all that depends on them, and all that they are a part of.
    pub fn take_along(&self, mut queue: Vec<Address>, gone: &mut HashSet<Address>) {
        while let Some(address) = queue.pop() {
            if !gone.insert(address) {
                continue;
            }
            queue.extend(self.dependents.get(&address).into_iter().flatten());
            let wholes = self.needed(address, "iPe");
            if wholes.clone().next().is_some() {
                queue.extend(wholes);
            } else if !self.separable.contains(&address) {
                queue.extend(
                    self.needed(address, "a")
                        .filter(|(class, _)| *class != PG_NAMESPACE),
                );
            }
        }
    }

    fn needed(
        &self,
        address: Address,
        letters: &'static str,
    ) -> impl Iterator<Item = Address> + Clone {
        let all = self.needs.get(&address).into_iter().flatten();
        all.filter(move |(it, how)| *it != address && letters.contains(*how))
            .map(|(it, _)| *it)
    }

    /// The statements that drop them, with what depends on a thing before it.
    pub fn drops(&self, gone: &HashSet<Address>) -> Vec<String> {
        let statements: HashMap<_, _> = self
            .facts
            .drops
            .iter()
            .map(|(address, it)| (*address, it))
            .collect();
        let goes_by_itself =
            |address: &Address| self.needed(*address, "aiPSe").any(|it| gone.contains(&it));
        let addresses = self
            .schema
            .entries
            .iter()
            .rev()
            .filter_map(|it| it.ids.address);
        let own = addresses
            .filter(|it| gone.contains(it) && self.separable.contains(it) && !goes_by_itself(it));
        own.filter_map(|it| statements.get(&it).copied().cloned())
            .collect()
    }

    /// Whether this user can drop it, and make it with its owner.
    pub fn is_own(&self, entry: &Entry) -> bool {
        let facts = &self.facts;
        facts.is_superuser
            || is_optional(&entry.key)
            || match entry.key.kind.as_str() {
                "EXTENSION" => !facts.foreign_extensions.contains(&entry.key.name),
                _ => entry.owner.is_empty() || facts.roles.contains(&entry.owner),
            }
    }

    /// Whether a user who is no superuser could make it again, once all of `depth` is gone.
    fn can_make(&self, entry: &Entry, depth: Depth) -> bool {
        let (facts, key) = (&self.facts, &entry.key);
        let is_open_to = |role: &String| {
            !facts
                .closed_schemas
                .contains(&(key.schema.clone(), role.clone()))
        };
        match key.kind.as_str() {
            _ if is_optional(key) => true,
            "EXTENSION" => {
                facts.may_create_schema && !facts.untrusted_extensions.contains(&key.name)
            }
            "SCHEMA" if !facts.may_create_schema => false,
            _ if entry.owner.is_empty() => true,
            // The grant that lets another owner have it would come back too late.
            _ if depth > Depth::Tables && entry.owner != facts.user => false,
            _ => self.is_own(entry) && is_open_to(&facts.user) && is_open_to(&entry.owner),
        }
    }

    /// Why this user could not put back what the command destroys. `saved` is the whole dump.
    pub fn obstacle(&self, database: &Database, saved: &Script) -> Option<String> {
        let (facts, destroys) = (&self.facts, &database.destroys);
        let tables = || self.schema.entries.iter().filter(|it| it.key.kind == TABLE);
        let large_objects = saved
            .entries
            .iter()
            .filter(|it| it.key.kind == LARGE_OBJECTS);
        if !tables().chain(large_objects).all(|it| self.is_own(it)) {
            return Some("its user does not own every table".to_owned());
        } else if !facts.may_run_triggers {
            return Some("its user may not run a trigger's function".to_owned());
        } else if destroys.depth == Depth::Database && !facts.may_create_database {
            return Some("its user may not create a database".to_owned());
        }
        let mut gone = HashSet::new();
        if destroys.depth == Depth::Tables {
            let named = tables().filter(|it| destroys.may_name(&it.key.name));
            self.take_along(named.filter_map(|it| it.ids.address).collect(), &mut gone);
        }
        let is_destroyed = |entry: &&Entry| {
            destroys.depth > Depth::Tables
                || self
                    .subject(&entry.key)
                    .is_some_and(|it| gone.contains(&it))
        };
        let mut destroyed = self.schema.entries.iter().filter(is_destroyed);
        let foreign = destroyed.find(|it| !self.can_make(it, destroys.depth))?;
        Some(format!("its user may not make the {}", foreign.key.label()))
    }
}
