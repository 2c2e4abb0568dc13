//! Saves databases that no rule has put at stake. It dumps only what has changed, and never fails a call.

use std::cell::OnceCell;
use std::time::Duration;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::login::reconnect;
use super::route::{Consent, may_be_a_service};
use super::{Connection, Dump};
use crate::model::database::Database;
use crate::model::places::Places;
use crate::model::text::{bytes, printable};
use crate::platform::{OrLog, clock};
use crate::rules::own_databases;
use crate::snapshot::client::{Patience, is_timeout};
use crate::snapshot::context::SaveContext;
use crate::snapshot::model::{Attachment, Role};
use crate::snapshot::root_kind::TooLarge;
use crate::snapshot::store::vault::{Batch, Vault, read_json};

const LARGEST: u64 = 256 << 20;
const MOST_REMEMBERED: usize = 12;
/// For how long ordinary calls leave alone a database that took all its time, and one that is too large.
const REST_IF_SLOW: SignedDuration = SignedDuration::from_mins(15);
const REST_IF_LARGE: SignedDuration = SignedDuration::from_hours(6);
const NOTE: &str = "databases";

/// What guard remembers of a project's databases.
#[derive(Default, Clone, PartialEq, Serialize, Deserialize)]
struct Memory {
    /// Newest last.
    saves: Vec<Save>,
    troubles: Vec<Trouble>,
    /// The project's own, as it names them.
    own: Vec<String>,
    has_told: bool,
}

impl Memory {
    fn load(vault: &Vault, places: &Places) -> Self {
        read_json(&vault.note(&places.project, NOTE)).unwrap_or_default()
    }

    fn last_dump(&self, name: &str) -> Option<Dump> {
        let save = self.saves.iter().find(|it| it.name == name)?;
        Dump::of(&save.attachment).ok()
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Save {
    /// As the project or a command names it.
    name: String,
    attachment: Attachment,
    stamp: String,
    /// The snapshot that keeps the dump in the vault.
    holder: Option<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Trouble {
    name: String,
    cause: String,
    is_too_large: bool,
    rests_until: Option<Timestamp>,
}

/// What the person has yet to hear.
#[derive(Debug, Default)]
pub struct DatabaseNews {
    /// The project's first database was saved.
    pub first_save: Option<String>,
    /// Each database that could not be saved, with the cause.
    pub failures: Vec<(String, String)>,
}

#[derive(Default)]
pub struct DatabaseCoverage {
    pub covered: Vec<String>,
    pub uncovered: Vec<String>,
}

pub struct Observer<'a> {
    context: SaveContext<'a>,
    vault: Vault,
    memory: Memory,
    as_loaded: Memory,
    own: OnceCell<Vec<Database>>,
    /// Those that the call names, for their passwords.
    pub named: Vec<Database>,
    /// The call is known to write to a database, or a person waits. That is worth another try, and a check of the last dump.
    pub is_thorough: bool,
    pub patience: Patience,
    pub told: DatabaseNews,
}

impl<'a> Observer<'a> {
    /// The caller has entered the vault.
    pub fn new(context: SaveContext<'a>) -> Self {
        let vault = Vault::of(context.places);
        let mut memory = Memory::load(&vault, context.places);
        memory.saves.retain(|it| {
            it.holder
                .as_ref()
                .is_some_and(|id| vault.manifest_path(id).exists())
        });
        let patience = Patience {
            silence: Duration::from_secs(3),
            lock_wait: Duration::from_millis(500),
            ..Patience::within(Duration::from_secs(10))
        };
        Self {
            context,
            vault,
            as_loaded: memory.clone(),
            memory,
            own: OnceCell::new(),
            named: Vec::new(),
            is_thorough: false,
            patience,
            told: DatabaseNews::default(),
        }
    }

    fn own(&self) -> &[Database] {
        self.own.get_or_init(|| own_databases(self.context.places))
    }

    /// Each of the project's own by its name, less those that `is_saved` knows, with its dump if its server is up.
    pub fn save_own(
        &mut self,
        is_saved: impl Fn(&str) -> bool,
    ) -> Vec<(String, Option<Attachment>)> {
        let own = self.own().to_vec();
        let is_here = |it: &Database| it.is_local() || may_be_a_service(it);
        self.memory.own = own.iter().map(Database::to_string).collect();
        let mut found = Vec::new();
        for database in &own {
            let name = database.to_string();
            if !is_here(database) {
                self.note_trouble(Trouble {
                    name,
                    cause: "it is on another machine".to_owned(),
                    is_too_large: false,
                    rests_until: None,
                });
                continue;
            }
            if is_saved(&name) {
                continue;
            }
            let saved = self.save_unasked(&name, database);
            if saved.is_some() && !self.memory.has_told {
                self.memory.has_told = true;
                self.told.first_save = Some(name.clone());
            }
            found.push((name, saved));
        }
        found
    }

    fn save_unasked(&mut self, name: &str, database: &Database) -> Option<Attachment> {
        let project = &self.context.places.project;
        let last = self.memory.last_dump(name).map(|it| it.about.database);
        self.observe(name, false, |patience| {
            // Finding a container takes longer than asking the server in it.
            if let Some(last) = last.filter(|it| it.container.is_some()) {
                let login = Database {
                    password: database.password.clone(),
                    user: database.user.clone(),
                    ..last
                };
                if let Some(connection) = Connection::in_saved_container(&login, patience)? {
                    return Ok(Some(connection));
                }
            }
            Connection::open(database, Consent::Unasked(project), patience)
        })
    }

    /// One that a command is about to write to. None if it is one of `saved` under another address.
    pub fn save_written(
        &mut self,
        database: &Database,
        saved: &[Attachment],
    ) -> Option<Attachment> {
        // If guard cannot connect, the command seldom can, and says so itself.
        let connection = Connection::open(database, Consent::Asked, self.patience).or_log()??;
        if saved
            .iter()
            .flat_map(Dump::of)
            .any(|it| it.is_of(&connection))
        {
            return None;
        }
        self.observe(&connection.database.to_string(), false, |_| {
            Ok(Some(connection))
        })
    }

    /// A saved database as it is now. None if its server is down, or it cannot be dumped.
    pub fn look_again(&mut self, saved: &Attachment) -> Option<Attachment> {
        let project = &self.context.places.project;
        let database = Dump::of(saved).or_log()?.about.database;
        let known = self
            .memory
            .saves
            .iter()
            .find(|it| is_same_login(&it.attachment, &database));
        let name = known.map_or_else(|| database.to_string(), |it| it.name.clone());
        let named = [&self.named, self.own()].concat();
        let consent = if saved.role == Role::Watched {
            Consent::Unasked(project)
        } else {
            Consent::Asked
        };
        let failures = self.told.failures.len();
        let now = self.observe(&name, true, |patience| {
            reconnect(&database, &named, project, consent, patience)
        });
        // What was at stake can be restored without this look, so its failure is not worth a warning.
        if saved.role == Role::AtStake {
            self.told.failures.truncate(failures);
        }
        now
    }

    fn observe(
        &mut self,
        name: &str,
        may_be_gone: bool,
        connect: impl FnOnce(Patience) -> Result<Option<Connection>>,
    ) -> Option<Attachment> {
        let is_resting = |it: &Trouble| {
            it.name == name
                && (it.is_too_large || !self.is_thorough)
                && it.rests_until.is_some_and(|time| clock::now() < time)
        };
        if self.memory.troubles.iter().any(is_resting) {
            return None;
        }
        let dumped = connect(self.patience).and_then(|connection| match connection {
            Some(it) if it.exists || may_be_gone => self.dump(name, &it).map(Some),
            _ => Ok(None),
        });
        match dumped {
            Ok(saved) => {
                self.memory.troubles.retain(|it| it.name != name);
                saved
            }
            Err(error) => {
                self.note_failure(name, &error);
                None
            }
        }
    }

    /// Only the first of several failures in a row is told.
    fn note_failure(&mut self, name: &str, error: &anyhow::Error) {
        let is_too_large = error.is::<TooLarge>();
        let rest = if is_too_large {
            Some(REST_IF_LARGE)
        } else {
            is_timeout(error).then_some(REST_IF_SLOW)
        };
        let cause = if is_too_large {
            format!("it is over {}", bytes(self.room()))
        } else {
            self.context.masker().redact(&format!("{error:#}"))
        };
        let is_first = self.note_trouble(Trouble {
            name: name.to_owned(),
            cause: cause.clone(),
            is_too_large,
            rests_until: rest.map(|it| clock::now() + it),
        });
        if is_first {
            self.told.failures.push((name.to_owned(), cause));
        }
    }

    fn room(&self) -> u64 {
        LARGEST.min(self.context.limits.max_bytes)
    }

    /// False if it had one already.
    fn note_trouble(&mut self, trouble: Trouble) -> bool {
        let troubles = &mut self.memory.troubles;
        let is_first = troubles.iter().all(|it| it.name != trouble.name);
        troubles.retain(|it| it.name != trouble.name);
        troubles.push(trouble);
        troubles.drain(..troubles.len().saturating_sub(MOST_REMEMBERED));
        is_first
    }

    fn dump(&mut self, name: &str, connection: &Connection) -> Result<Attachment> {
        let stamp = format!(
            "{} {} {}",
            connection.server, connection.exists, connection.stamp
        );
        let known = self
            .memory
            .saves
            .iter()
            .position(|it| is_same_login(&it.attachment, &connection.database));
        let last = known.map(|at| self.memory.saves.remove(at));
        let is_whole = |it: &Save| {
            !self.is_thorough
                || it
                    .attachment
                    .content
                    .in_vault()
                    .is_some_and(|it| self.vault.verify(&it).is_ok())
        };
        let save = match last {
            Some(last) if last.stamp == stamp && is_whole(&last) => last,
            last => {
                let batch = Batch::new(&self.vault);
                let (dump, _) = Dump::take(connection, &batch, self.room(), self.patience)?;
                let attachment = dump.attachment()?.in_role(Role::Watched);
                batch.commit()?;
                let holder = last
                    .filter(|it| it.attachment.content == attachment.content)
                    .and_then(|it| it.holder);
                Save {
                    name: name.to_owned(),
                    attachment,
                    stamp,
                    holder,
                }
            }
        };
        let attachment = save.attachment.clone();
        let saves = &mut self.memory.saves;
        saves.push(save);
        saves.drain(..saves.len().saturating_sub(MOST_REMEMBERED));
        Ok(attachment)
    }

    /// Notes which dumps this snapshot keeps.
    pub fn held_by(&mut self, operation_id: &str, attachments: &[Attachment]) {
        let held = Vec::from_iter(attachments.iter().flat_map(Attachment::contents));
        for save in self
            .memory
            .saves
            .iter_mut()
            .filter(|it| held.contains(&it.attachment.content))
        {
            save.holder = Some(operation_id.to_owned());
        }
    }

    pub fn finish(self) -> DatabaseNews {
        if self.memory != self.as_loaded {
            self.vault
                .replace_json(
                    &self.vault.note(&self.context.places.project, NOTE),
                    &self.memory,
                )
                .or_log();
        }
        self.told
    }
}

pub fn first_save_in_words(name: &str) -> String {
    format!(
        "guard now keeps dumps of {} in its private vault on this machine, so that a turn can be undone with its data. To opt out, set snapshots.databases to false in your guard config.",
        printable(name)
    )
}

fn is_same_login(saved: &Attachment, database: &Database) -> bool {
    Dump::of(saved).is_ok_and(|it| {
        it.about.database.is_same_as(database) && it.about.database.user == database.user
    })
}

/// Of the project's own databases, as of the last look.
pub fn coverage(places: &Places) -> DatabaseCoverage {
    let memory = Memory::load(&Vault::of(places), places);
    let mut coverage = DatabaseCoverage::default();
    for name in &memory.own {
        let trouble = memory.troubles.iter().find(|it| it.name == *name);
        match (trouble, memory.last_dump(name)) {
            (Some(trouble), _) => coverage
                .uncovered
                .push(printable(&format!("{name}: {}", trouble.cause))),
            (None, Some(dump)) => coverage
                .covered
                .push(printable(&format!("{name} ({})", bytes(dump.about.bytes)))),
            (None, None) => coverage.uncovered.push(printable(&format!(
                "{name}: it was not there, or its server was down"
            ))),
        }
    }
    coverage
}
