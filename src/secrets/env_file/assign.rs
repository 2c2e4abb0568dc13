//! Sets a variable so that every loader reads the same value. They share no escapes, so this tries
//! each way to write the line, and takes the first that all of them read back.

use anyhow::{Result, bail, ensure};

use super::loaders::{self, LOADERS};
use super::parse::without_export;
use super::quoting::Quote;
use super::{Entry, EnvFile};
use crate::model::text_file::BOM;

impl EnvFile {
    /// The text with this value in place of the old one, or on a new line. An error never repeats
    /// the value.
    pub fn with(&self, name: &str, value: &str) -> Result<String> {
        let spellings = spellings(name, value, self.entry(name).map(|entry| entry.quote))?;
        let lines = Vec::from_iter(spellings.iter().map(|it| self.line_for(name, it)));
        let placings: [&dyn Fn(&str) -> String; 3] = [
            &|line| self.with_line(name, line),
            // `node --env-file` takes a byte order mark for part of the first name.
            &|line| without_bom(&self.with_line(name, line)).to_owned(),
            // No stray line or unclosed quote can swallow the first line.
            &|line| [line, self.newline(), without_bom(&self.without(name))].concat(),
        ];
        let mut misreader = "";
        for place in placings {
            for text in lines.iter().map(|line| place(line)) {
                match self.misreader_of(&text, name, value) {
                    Some(loader) => misreader = loader,
                    None => return Ok(text),
                }
            }
        }
        bail!(
            "{misreader} would misread the file. Have the user look in it for a quote that is \
             never closed, or a line that is not NAME=VALUE"
        )
    }

    /// Whether a shell's `source` gets the value that the loaders get.
    pub fn is_same_in_a_shell(&self, name: &str) -> bool {
        let is_same = |entry: &Entry| {
            let in_shell = loaders::shell_value(&self.text[entry.written.clone()]);
            in_shell.as_ref() == Some(&entry.value)
        };
        loaders::is_shell_name(name) && self.entry(name).is_some_and(is_same)
    }

    /// The assignment without a line ending. It keeps the old one's `export` and comment.
    fn line_for(&self, name: &str, written: &str) -> String {
        let is_exported = |entry: &Entry| {
            let line = entry.source.trim_start();
            without_export(line).len() < line.len()
        };
        let export = |is_wanted| if is_wanted { "export " } else { "" };
        let Some(old) = self.entry(name) else {
            // A file that a shell sources needs the word on every line.
            let are_all = !self.entries.is_empty() && self.entries.iter().all(is_exported);
            return format!("{}{name}={written}", export(are_all));
        };
        let indent = " ".repeat(old.source.len() - old.source.trim_start_matches(' ').len());
        let after = self.text[old.written.end..old.lines.end].trim_end();
        let comment = match after.find('#') {
            Some(_) if after.starts_with(' ') && after.trim_start().starts_with('#') => {
                after.to_owned()
            }
            Some(at) => format!(" {}", &after[at..]),
            None => String::new(),
        };
        let export = export(is_exported(old));
        format!("{indent}{export}{name}={written}{comment}")
    }

    /// The text with `line` in place of the old assignment, or at the end.
    fn with_line(&self, name: &str, line: &str) -> String {
        let mut text = self.text.clone();
        if let Some(old) = self.entry(name) {
            let length = old.source.trim_end_matches(['\n', '\r']).len();
            text.replace_range(old.lines.start..old.lines.start + length, line);
            return text;
        }
        if !without_bom(&text).is_empty() && !text.ends_with(['\n', '\r']) {
            text.push_str(self.newline());
        }
        text + line + self.newline()
    }

    fn newline(&self) -> &'static str {
        if self.text.contains("\r\n") {
            "\r\n"
        } else {
            "\n"
        }
    }

    /// A loader that would not get this value from `text`, or would lose another that it gets now.
    fn misreader_of(&self, text: &str, name: &str, value: &str) -> Option<&'static str> {
        let mut wanted = self.values();
        wanted.insert(name.to_owned(), value.to_owned());
        let misreader = LOADERS.iter().find(|loader| {
            let (before, after) = ((loader.read)(&self.text), (loader.read)(text));
            wanted.iter().any(|(other, value)| {
                let matters = other == name || before.get(other) == Some(value);
                matters && after.get(other) != Some(value)
            })
        });
        let is_misread_by_guard = || Self::parse(text.to_owned()).values() != wanted;
        (misreader.map(|loader| loader.name)).or_else(|| is_misread_by_guard().then_some("guard"))
    }
}

/// The ways to write a value that every loader reads back, best first.
fn spellings(name: &str, value: &str, old_quote: Option<Quote>) -> Result<Vec<String>> {
    ensure!(
        name.is_ascii(),
        "Node's dotenv skips a name that is not ASCII"
    );
    ensure!(
        !value.contains('\r'),
        "its value has a carriage return, which `node --env-file` drops"
    );
    ensure!(
        !loaders::python_would_expand(value),
        "its value has a `${{…}}`, which Python's dotenv fills in and Node's leaves. \
         Give the whole value"
    );
    let is_plain = |c: char| c.is_alphanumeric() || "_-./:@,+=%".contains(c);
    let is_visible = |c: char| !c.is_control() && !c.is_whitespace() && c != BOM;
    let quotes = [
        old_quote.filter(|quote| *quote != Quote::None),
        value.chars().all(is_plain).then_some(Quote::None),
        Some(Quote::Single),
        Some(Quote::Double),
        value.chars().all(is_visible).then_some(Quote::None),
    ];
    let is_read_back = |quote: &Quote| {
        let written = quote.enclose(value);
        let line = format!("{name}={written}\n");
        // The value must not depend on which variables are set when guard loads it.
        let is_literal = quote.decode(&written, Some(&|_| Some(String::new()))) == value;
        // A shell may read another value, but must not run any of it.
        let is_inert = loaders::shell_value(&written).is_some();
        is_literal
            && is_inert
            && EnvFile::default()
                .misreader_of(&line, name, value)
                .is_none()
    };
    let quotes = quotes.into_iter().flatten().filter(is_read_back);
    let mut spellings = Vec::from_iter(quotes.map(|quote| quote.enclose(value)));
    ensure!(
        !spellings.is_empty(),
        "the loaders of Node and Python read its value's mix of quotes, backslashes and `$` \
         differently, or a shell would run part of it. Choose another value, or encode it"
    );
    spellings.sort_by_key(|written| loaders::shell_value(written).as_deref() != Some(value));
    Ok(spellings)
}

fn without_bom(text: &str) -> &str {
    text.trim_start_matches(BOM)
}
