//! Redis and MongoDB, which guard does not dump.

use super::target::{self, Target};
use super::variables::Lookup;
use super::{redis, source};
use crate::model::database::Destroys;
use crate::programs::http::Url;
use crate::programs::listed;
use crate::rules::command::Command;
use crate::rules::forms;
use crate::rules::input::{self, text_of};
use crate::rules::risk::Risk;

const MONGO: &str = "eval= f|file= host= port= u|username= p|password= authenticationDatabase= \
    authenticationMechanism= apiVersion= tls tlsCAFile= tlsCertificateKeyFile= \
    tlsCertificateKeyFilePassword= tlsCRLFile= d|db= uri= drop dryRun";

type Emptied = fn(&Lookup) -> Option<Target>;

/// The subcommand that opens the database, the options, and what finds the loss.
fn client(tool: &str) -> Option<(&'static str, &'static str, Emptied)> {
    Some(match tool {
        _ if listed(redis::CLIENTS, tool) => ("", redis::SYNTAX, redis_cli),
        "mongosh" | "mongo" => ("", MONGO, mongo_shell),
        "mongorestore" | "mongoimport" => ("", MONGO, mongo_loader),
        "railway" => ("connect", "", hosted_shell),
        "heroku" => ("redis:cli", "", hosted_shell),
        "fly" | "flyctl" => ("redis connect", "", hosted_shell),
        _ => return None,
    })
}

pub fn check(command: &Command) -> Option<Risk> {
    let (tool, (form, syntax, emptied)) = forms::find(command, client)?;
    let lookup = Lookup::new(command, tool, syntax);
    let target = tool.matches(&[form]).then(|| emptied(&lookup))??;
    target::risk(vec![target], &Destroys::default(), &lookup)
}

fn redis_cli(lookup: &Lookup) -> Option<Target> {
    redis::empties(lookup).then(|| Target::unknown("guard cannot dump Redis"))
}

/// A hosting service's client, which starts the database's own shell on its input.
fn hosted_shell(lookup: &Lookup) -> Option<Target> {
    let empties = redis::is_flush_typed(lookup) || mongo_shell(lookup).is_some();
    empties.then(|| Target::unknown("guard cannot dump a hosted database"))
}

fn mongo_shell(lookup: &Lookup) -> Option<Target> {
    let (command, options) = (lookup.command, &lookup.options);
    let operands = options.operands.iter().copied();
    let (files, addresses): (Vec<_>, Vec<_>) =
        operands.partition(|it| it.text.ends_with(".js") || it.text.ends_with(".mongodb"));
    let files = files.iter().map(|word| word.text.as_str());
    let files = files.chain(options.values("file").map(|value| value.text));
    let files = files.filter_map(|name| input::file(command, &input::path(command, name)?));
    let mut scripts: Vec<_> = files.chain(input::stdin(command)).map(text_of).collect();
    scripts.extend(options.values("eval").map(|value| value.text.to_owned()));
    let script = source::without_comments(&scripts.join("\n"), &["//", "/*"]);
    let code = source::code_chars(&script).map(|(_, c, _)| c);
    let code: String = code.filter(|c| !c.is_whitespace()).collect();
    let calls = [
        ".dropDatabase(",
        "{dropDatabase:",
        ".drop(",
        "Command({drop:",
        ".deleteMany({})",
        ".deleteMany({},",
        ".deleteMany()",
        ".remove({})",
        ".remove({},",
        ".updateMany({},",
    ];
    if !calls.iter().any(|call| code.contains(call)) {
        return None;
    }
    let mut lines = script.lines().map(str::trim_start);
    let switches = lines.any(|line| line.starts_with("use "))
        || ["use(", "SiblingDB(", "getDB(", "connect("]
            .iter()
            .any(|it| code.contains(it));
    let address = addresses.first().filter(|_| !switches);
    Some(mongo_database(
        address.map(|word| lookup.text(word)),
        lookup,
    ))
}

fn mongo_loader(lookup: &Lookup) -> Option<Target> {
    let drops = lookup.options.has("drop") && !lookup.options.has("dryRun");
    let address = || lookup.option("db").or_else(|| lookup.option("uri"));
    drops.then(|| mongo_database(address(), lookup))
}

/// `address` is a name, `host/name` or a URL.
fn mongo_database(address: Option<String>, lookup: &Lookup) -> Target {
    let address = address.unwrap_or_default();
    let path = match address.split_once("://") {
        Some((_, rest)) => rest.split_once('/').map_or("", |(_, path)| path),
        None => address.rsplit('/').next().unwrap_or_default(),
    };
    let name = path.split('?').next().unwrap_or(path);
    let server = lookup.option("host").or_else(|| lookup.option("uri"));
    let server = server.or_else(|| address.contains('/').then(|| address.clone()));
    let server = server.map(Url);
    Target::unsaved(name, "guard cannot dump MongoDB").on(server.as_ref().map(Url::host))
}
