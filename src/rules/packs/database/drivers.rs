//! SQL that inline code hands to a driver, or that a tool is given, and the database that it means.

use super::sql::{Flavor, Reader};
use super::target::{self, Target, existing};
use super::transaction::Rollback;
use super::variables::{Doubt, Lookup};
use crate::model::database::Engine;
use crate::rules::command::Command;
use crate::rules::forms::Tool;
use crate::rules::input;
use crate::rules::risk::Risk;

const NOT_KNOWN: &str = "guard cannot tell which database gets this SQL";

pub fn check(command: &Command) -> Option<Risk> {
    let lookup = Lookup::new(command, Tool::of(command), "file= unsure");
    let addresses = lookup.options.operands.iter().map(|it| lookup.text(it));
    let addresses: Vec<_> = addresses.collect();
    let flavor = match &addresses[..] {
        [only] => flavor_of(only),
        _ => None,
    };
    let rollback = match flavor {
        Some(Flavor::Postgres | Flavor::Sqlite) => Rollback::Everything,
        _ => Rollback::Rows,
    };
    let mut reader = Reader::new(command, flavor.unwrap_or(Flavor::Postgres), rollback);
    reader.session.may_be_prose = true;
    if let Some(stdin) = input::stdin(command) {
        reader.read(stdin);
    }
    for file in lookup.options.values("file") {
        reader.read_file(file.text);
    }
    if reader.session.losses.is_empty() {
        return None;
    }
    if lookup.options.has("unsure") || command.run.env_unsure {
        lookup.doubt("it cannot follow how the code connects");
    }
    let mut connected = Vec::new();
    for address in &addresses {
        connected.extend(locate(address, &lookup).unwrap_or_else(|it| vec![Target::unknown(it)]));
    }
    if addresses.is_empty() {
        connected.push(Target::unknown(NOT_KNOWN));
    }
    let is_file = flavor == Some(Flavor::Sqlite);
    let lost = target::lost(reader.session.losses, &connected, is_file, &lookup);
    target::risk(lost, &reader.session.destroys, &lookup)
}

fn flavor_of(address: &str) -> Option<Flavor> {
    if file_of(address).is_some() {
        return Some(Flavor::Sqlite);
    }
    let (scheme, _) = address.split_once(':')?;
    Engine::named(scheme).map(|engine| match engine {
        Engine::Postgres => Flavor::Postgres,
        Engine::MySql => Flavor::MySql,
    })
}

/// The file of SQLite's own `file:a.db`, PDO's `sqlite:a.db` or DBI's `dbi:SQLite:dbname=a.db`.
fn file_of(address: &str) -> Option<&str> {
    if address.contains(":memory:") || address == "sqlite://" {
        return Some(":memory:");
    }
    if address.starts_with("file:") {
        return Some(address);
    }
    let file = address
        .strip_prefix("sqlite:")
        .or(address.strip_prefix("dbi:SQLite:"))?;
    let file = file.rsplit('=').next().unwrap_or(file);
    (!address.contains("://")).then_some(file)
}

fn locate(address: &str, lookup: &Lookup) -> Result<Vec<Target>, Doubt> {
    if let Some(file) = file_of(address) {
        return Ok(existing(file, lookup));
    }
    if address.contains("://") {
        let mut targets = Target::of_url(address, &[lookup.dir().unwrap_or("".as_ref())], lookup)?;
        // A file that is not there yet holds nothing to lose.
        let is_here = lookup.first_doubt().is_none() && lookup.dir().is_ok();
        targets.retain(|it| !matches!(it, Target::File(path) if is_here && !path.is_file()));
        return Ok(targets);
    }
    // Drivers differ in their defaults, so these settings serve only to recognise a test database.
    let setting = |keys: &[&str]| {
        let mut pairs = address
            .split([' ', ';', ':'])
            .filter_map(|it| it.split_once('='));
        pairs
            .find(|(key, _)| keys.contains(key))
            .map(|(_, value)| value)
    };
    let name = setting(&["dbname", "database", "db"]).ok_or(NOT_KNOWN)?;
    let cause = "guard dumps a database that code opens only when it is given a whole URL";
    Ok(vec![Target::unsaved(name, cause).on(setting(&["host"]))])
}
