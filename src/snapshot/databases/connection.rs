//! A database that guard has reached, and what either engine can do with it.

use std::io::Read;

use anyhow::{Context, Result, anyhow, bail};

use super::route::{self, Consent};
use super::script::Script;
use super::{mysql, postgres};
use crate::model::database::{Database, Engine};
use crate::snapshot::client::{Client, Patience, is_timeout};
use crate::snapshot::engine;

/// What a server said when guard reached it.
pub struct Connection {
    /// With the address and user that the client's defaults led to.
    pub database: Database,
    pub exists: bool,
    /// PostgreSQL's, as a number.
    pub version: u32,
    /// Tells the running server from any other, by whatever address it is reached.
    pub server: String,
    /// It differs if anything may have been written.
    pub stamp: String,
    /// What a dump will not show.
    pub unseen: Vec<String>,
}

pub fn in_its_container(client: Client, database: &Database) -> Client {
    match &database.container {
        Some(it) => engine::inside(client, &it.engine, &it.id, it.user.as_deref()),
        None => client,
    }
}

impl Connection {
    /// If its server is down, that is None with [`Consent::Unasked`], and else an error.
    pub fn open(
        named: &Database,
        consent: Consent<'_>,
        patience: Patience,
    ) -> Result<Option<Self>> {
        let mut named = route::into_container(named, patience)?;
        if named.engine == Engine::MySql {
            named = mysql::with_defaults(&named, patience)?;
        }
        let mut failure = None;
        for database in route::ways_to(&named, consent, patience)? {
            match Self::at(&database, patience) {
                Ok(connection) => {
                    // The client's own defaults may have led it to a tunnel.
                    if database.container.is_none()
                        && !connection.database.is_same_as(&database)
                        && matches!(consent, Consent::Asked)
                    {
                        route::ways_to(&connection.database, consent, patience)?;
                    }
                    return Ok(Some(connection));
                }
                Err(error) if is_timeout(&error) => return Err(error),
                Err(error) => failure = failure.or(Some(error)),
            }
        }
        failure.map_or(Ok(None), Err)
    }

    /// For an address that is known to be this machine's.
    pub fn at(database: &Database, patience: Patience) -> Result<Self> {
        match database.engine {
            Engine::Postgres => postgres::connect(database, patience),
            Engine::MySql => mysql::connect(database, patience),
        }
    }

    /// Tries the container that a saved database was in. One that still has its id is the one that was checked then.
    /// None after any failure but a timeout, so that the caller can look for the container again.
    pub fn in_saved_container(database: &Database, patience: Patience) -> Result<Option<Self>> {
        match Self::at(database, patience) {
            Ok(connection) => Ok(Some(connection)),
            Err(error) if is_timeout(&error) => Err(error),
            Err(_) => Ok(None),
        }
    }

    /// Plain SQL that creates the database and all that is in it, and what that does not show.
    pub fn dump(&self, patience: Patience) -> Result<(Box<dyn Read + Send>, Vec<String>)> {
        match self.database.engine {
            Engine::Postgres => Ok((
                Box::new(postgres::dump(&self.database, patience)?),
                self.unseen.clone(),
            )),
            Engine::MySql => mysql::dump(&self.database, patience),
        }
    }

    /// The database as it is now. Empty if it does not exist.
    pub fn script(&self) -> Result<Script> {
        if !self.exists {
            return Ok(Script::default());
        }
        let read = self
            .dump(Patience::ENDLESS)
            .and_then(|(dump, _)| Ok(Script::read(self.database.engine, dump)?));
        read.map_err(explain)
            .with_context(|| format!("cannot dump {} as it is now", self.database))
    }

    /// Fails if this user could not put back what the command destroys.
    pub fn check_can_restore(
        &self,
        saved: &Script,
        caveats: &mut Vec<String>,
        patience: Patience,
    ) -> Result<()> {
        let obstacle = match self.database.engine {
            Engine::Postgres => postgres::obstacle(&self.database, saved, caveats, patience)?,
            Engine::MySql => mysql::obstacle(&self.database, saved, patience)?,
        };
        match obstacle {
            Some(obstacle) => bail!("{obstacle}, so guard could not put it back"),
            None => Ok(()),
        }
    }

    /// The objects that differ, and that this user cannot change.
    pub fn beyond_reach(
        &self,
        saved: &Script,
        unsaved: &[String],
        now: &Script,
    ) -> Result<Vec<String>> {
        match self.database.engine {
            _ if !self.exists => Ok(Vec::new()),
            Engine::Postgres => postgres::beyond_reach(&self.database, saved, unsaved, now),
            Engine::MySql => mysql::beyond_reach(&self.database, saved, unsaved, now),
        }
    }

    /// Makes the objects that differ what a dump has. Returns notes on what did not come back.
    pub fn load<R: Read>(
        &self,
        saved: &Script,
        unsaved: &[String],
        dump: impl Fn() -> R,
    ) -> Result<Vec<String>> {
        let database = &self.database;
        match database.engine {
            _ if self.exists => {}
            Engine::Postgres => postgres::create(self, saved)?,
            Engine::MySql => mysql::create(database, saved)?,
        }
        let now = Self::at(database, Patience::ENDLESS)?.script()?;
        match database.engine {
            Engine::Postgres => postgres::load(self, saved, unsaved, &now, dump),
            Engine::MySql => {
                mysql::load(database, saved, unsaved, &now, dump()).map(|()| Vec::new())
            }
        }
    }

    pub fn remove(&self) -> Result<()> {
        match self.database.engine {
            Engine::Postgres => postgres::remove(&self.database),
            Engine::MySql => mysql::remove(&self.database),
        }
    }
}

/// The dump programs speak of a lock only as a timeout.
pub fn explain(error: anyhow::Error) -> anyhow::Error {
    let text = format!("{error:#}");
    if text.contains("due to statement timeout") || text.contains("Lock wait timeout") {
        anyhow!("another session holds a lock on a table")
    } else {
        error
    }
}
