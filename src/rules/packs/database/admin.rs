//! The programs that drop a database without being given any SQL.

use super::clients::{self, MYSQL};
use super::target::{self, Target};
use super::variables::Lookup;
use crate::model::database::{Depth, Destroys};
use crate::rules::command::Command;
use crate::rules::forms;
use crate::rules::risk::Risk;

const DROPDB: &str = "h|host= p|port= U|username|user= maintenance-db= cluster=";
const PG_RESTORE: &str = "d|dbname|database= h|host= p|port= U|username|user= c|clean C|create \
    l|list f|file= F|format= j|jobs= I|index= L|use-list= n|schema= N= P= S= t|table= T= role= \
    section= cluster= schema-only";
const MYSQLIMPORT: &str = "d|delete h|host= P|port= S|socket= u|user= p|password? protocol= \
    c|columns= fields-terminated-by= fields-enclosed-by= fields-optionally-enclosed-by= \
    fields-escaped-by= lines-terminated-by= ignore ignore-lines= default-character-set=";

type Dropped = fn(&Lookup) -> Option<Target>;

fn program(tool: &str) -> Option<(&'static str, Dropped)> {
    Some(match tool {
        "dropdb" => (DROPDB, dropdb),
        "pg_restore" => (PG_RESTORE, pg_restore),
        "pg_dropcluster" => ("", pg_dropcluster),
        "mysqladmin" | "mariadb-admin" => (MYSQL, mysqladmin),
        "mysqlimport" | "mariadb-import" => (MYSQLIMPORT, mysqlimport),
        _ => return None,
    })
}

pub fn check(command: &Command) -> Option<Risk> {
    let (tool, (syntax, dropped)) = forms::find(command, program)?;
    let lookup = Lookup::new(command, tool, syntax);
    let target = tool.matches(&["!--version"]).then(|| dropped(&lookup))??;
    let depth = match tool.name {
        "pg_restore" => Depth::Objects,
        "mysqlimport" | "mariadb-import" => Depth::Rows,
        _ => Depth::Database,
    };
    target::risk(vec![target], &Destroys::any(depth), &lookup)
}

fn dropdb(lookup: &Lookup) -> Option<Target> {
    let name = lookup.operand(0)?;
    let through = lookup.option("maintenance-db");
    let server = clients::postgres(
        lookup,
        through.or(Some(name.clone())),
        lookup.option("user"),
    );
    Some(Target::Server(server).renamed(&name))
}

fn pg_restore(lookup: &Lookup) -> Option<Target> {
    let options = &lookup.options;
    let name = lookup.option("database");
    let name = name.filter(|_| options.has("clean") && !options.has("list"))?;
    Some(if options.has("create") {
        Target::unknown("the archive names the database that it drops")
    } else {
        Target::Server(clients::postgres(lookup, Some(name), lookup.option("user")))
    })
}

fn pg_dropcluster(lookup: &Lookup) -> Option<Target> {
    (lookup.operand(1)).map(|_| Target::unknown("guard dumps no whole server"))
}

fn mysqlimport(lookup: &Lookup) -> Option<Target> {
    let name = lookup.operand(0).filter(|_| lookup.options.has("delete"))?;
    Some(Target::Server(clients::mysql_server(lookup, Some(name))))
}

fn mysqladmin(lookup: &Lookup) -> Option<Target> {
    let operands = lookup.options.operands.iter().enumerate();
    let mut drops = operands.filter(|(_, word)| word.text.eq_ignore_ascii_case("drop"));
    let name = lookup.operand(drops.next()?.0 + 1)?;
    Some(match drops.next() {
        Some(_) => Target::unknown("it drops several databases: drop one at a time"),
        None => Target::Server(clients::mysql_server(lookup, Some(name))),
    })
}
