//! SQL that is sent over HTTP, as to ClickHouse, InfluxDB or a hosted database's API.

use serde_json::Value;

use super::sql::{Flavor, Reader};
use super::target::{self, Target};
use super::transaction::Rollback;
use super::variables::Lookup;
use crate::model::database::Destroys;
use crate::programs::http::{self, Request, Url};
use crate::programs::{is_in, starts_as_sql};
use crate::rules::command::Command;
use crate::rules::forms::Tool;
use crate::rules::input;
use crate::rules::risk::Risk;

/// The fields that hold SQL. In any other it is some application's text.
const SQL_FIELDS: &str = "query queries sql stmt statement statements";

pub fn check(command: &Command) -> Option<Risk> {
    let mut targets = Vec::new();
    let lookup = || Lookup::new(command, Tool::of(command), "");
    for request in http::requests(command.name, command.args) {
        let Some(url) = request.urls.first().filter(|it| !is_search(it)) else {
            continue;
        };
        let fields = fields(command, &request);
        let mut reader = Reader::new(command, Flavor::Postgres, Rollback::Rows);
        reader.session.may_be_prose = true;
        for (_, text) in fields.iter().filter(|(name, text)| is_sql(name, text, url)) {
            reader.read_text(text);
        }
        let name = fields.iter().find(|(name, _)| is_in("db database", name));
        let name = name.map_or("", |(_, value)| value);
        let database = Target::unsaved(name, "guard cannot dump a database behind an HTTP API");
        let connected = [database.on(Some(url.host()))];
        targets.extend(target::lost(
            reader.session.losses,
            &connected,
            false,
            &lookup(),
        ));
    }
    if targets.is_empty() {
        return None;
    }
    target::risk(targets, &Destroys::default(), &lookup())
}

fn is_search(url: &Url) -> bool {
    let mut words = url.path().split(|c: char| !c.is_alphabetic());
    words.any(|word| word.starts_with("search"))
}

fn is_sql(field: &str, text: &str, url: &Url) -> bool {
    // Elsewhere `q` is a search.
    let takes_queries = ["query", "sql", "exec"]
        .iter()
        .any(|it| url.path().contains(it));
    let holds_sql = field.is_empty() || is_in(SQL_FIELDS, field) || (field == "q" && takes_queries);
    // A test for SQL injection has its SQL in the middle of a value, so it does not count.
    holds_sql && starts_as_sql(text)
}

/// Each text in the query string and the bodies, with the name of its field. A whole body has none.
fn fields(command: &Command, request: &Request) -> Vec<(String, String)> {
    let mut fields = Vec::new();
    for (_, query) in request.urls.iter().filter_map(|url| url.0.split_once('?')) {
        add_form(query, &mut fields);
    }

    for body in &request.bodies {
        let text = input::body(command, body).unwrap_or_default();
        match serde_json::from_str(text.trim_start_matches('\u{feff}')) {
            Ok(json) => add_json("", &json, &mut fields),
            Err(_) if starts_as_sql(&text) => fields.push((String::new(), text)),
            Err(_) if text.trim_start().starts_with(['{', '[']) => {
                for name in SQL_FIELDS.split(' ') {
                    let values = http::json_strings(&text, name).into_iter();
                    fields.extend(values.map(|value| (name.to_owned(), value)));
                }
            }
            Err(_) => add_form(&text, &mut fields),
        }
    }
    fields
}

fn add_form(form: &str, fields: &mut Vec<(String, String)>) {
    for field in form.split('&') {
        let name = field.split('=').next().unwrap_or(field);
        fields.extend(http::form_values(field).map(|value| (name.to_owned(), value)));
    }
}

fn add_json(name: &str, value: &Value, fields: &mut Vec<(String, String)>) {
    match value {
        Value::String(text) => fields.push((name.to_owned(), text.clone())),
        Value::Array(items) => items.iter().for_each(|it| add_json(name, it, fields)),
        Value::Object(members) => members
            .iter()
            .for_each(|(name, it)| add_json(name, it, fields)),
        _ => {}
    }
}
