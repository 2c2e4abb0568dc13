//! Reading a payload's fields, with errors that name the field.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use serde_json::Value;

use crate::model::call::{Action, Dialect, Shows};
use crate::platform::paths::IS_WINDOWS;
use crate::programs::listed;

/// The shell of a host that uses PowerShell on Windows.
pub const SYSTEM_SHELL: Dialect = if IS_WINDOWS {
    Dialect::PowerShell
} else {
    Dialect::Posix
};

/// A JSON object in which null means absent. Anything else has no fields.
#[derive(Debug, Clone, Copy)]
pub struct Fields<'a>(pub &'a Value);

impl<'a> Fields<'a> {
    pub const NONE: Self = Self(&Value::Null);

    pub fn get(self, key: &str) -> Self {
        Self(&self.0[key])
    }

    pub fn has(self, key: &str) -> bool {
        self.0.get(key).is_some()
    }

    /// The first of these keys that is present, or else the first.
    pub fn key_among<'k>(self, keys: &[&'k str]) -> &'k str {
        keys.iter().find(|key| self.has(key)).unwrap_or(&keys[0])
    }

    /// The first of these fields that is present.
    pub fn any_of(self, keys: &[&str]) -> Self {
        self.get(self.key_among(keys))
    }

    pub fn flag(self, key: &str) -> bool {
        self.0[key] == true
    }

    /// For a field that guard can do without.
    pub fn label(self, key: &str) -> Option<&'a str> {
        self.0[key].as_str()
    }

    pub fn label_or_empty(self, key: &str) -> String {
        self.label(key).unwrap_or_default().to_owned()
    }

    pub fn optional(self, key: &str) -> Result<Option<&'a str>> {
        match &self.0[key] {
            Value::Null => Ok(None),
            Value::String(text) => Ok(Some(text)),
            _ => bail!("`{key}` is not a string"),
        }
    }

    pub fn text(self, key: &str) -> Result<&'a str> {
        self.optional(key)?
            .with_context(|| format!("`{key}` is missing"))
    }

    fn text_or_empty(self, key: &str) -> Result<String> {
        Ok(self.optional(key)?.unwrap_or_default().to_owned())
    }

    /// No string, one, or a list of them.
    pub fn texts<T: From<&'a str>>(self, key: &str) -> Result<Vec<T>> {
        let Value::Array(items) = &self.0[key] else {
            return Ok(self.optional(key)?.into_iter().map(T::from).collect());
        };
        let texts: Option<_> = items.iter().map(|it| it.as_str().map(T::from)).collect();
        texts.with_context(|| format!("`{key}` is not a list of strings"))
    }

    pub fn items(self, key: &str) -> impl Iterator<Item = Self> + use<'a> {
        self.0[key].as_array().into_iter().flatten().map(Self)
    }

    /// The `timestamp`, which is a date or already a count of milliseconds.
    pub fn milliseconds(self) -> Option<i64> {
        match &self.0["timestamp"] {
            Value::String(time) => Some(time.parse::<jiff::Timestamp>().ok()?.as_millisecond()),
            other => other.as_i64(),
        }
    }

    /// The payload's `cwd`, or else the folder that the host started guard in.
    pub fn cwd(self) -> Result<PathBuf> {
        let cwd = self.optional("cwd")?.filter(|cwd| !cwd.is_empty());
        std::path::absolute(cwd.unwrap_or(".")).context("cannot find the current directory")
    }

    pub fn shell(self, key: &str, dialect: Dialect) -> Result<Vec<Action>> {
        let command = self.text(key)?.to_owned();
        Ok(vec![Action::Shell { command, dialect }])
    }

    /// For a shell that on Windows may be PowerShell or Git Bash. The command is judged as both.
    pub fn any_shell(self, key: &str) -> Result<Vec<Action>> {
        let mut actions = self.shell(key, Dialect::Posix)?;
        if IS_WINDOWS {
            actions.splice(..0, self.shell(key, Dialect::PowerShell)?);
        }
        Ok(actions)
    }

    /// As [`Self::any_shell`], for a host that elsewhere uses the person's own shell.
    pub fn login_shell(self, key: &str) -> Result<Vec<Action>> {
        if IS_WINDOWS {
            self.any_shell(key)
        } else {
            self.shell(key, Dialect::of_login_shell())
        }
    }

    pub fn read(self, path: &str) -> Result<Vec<Action>> {
        let path = self.text(path)?.into();
        Ok(vec![Action::Read { path }])
    }

    pub fn write(self, path: &str, content: &str) -> Result<Vec<Action>> {
        Ok(vec![Action::Write {
            path: self.text(path)?.into(),
            content: self.text_or_empty(content)?,
        }])
    }

    pub fn delete(self, path: &str) -> Result<Vec<Action>> {
        let path = self.text(path)?.into();
        Ok(vec![Action::Delete { path }])
    }

    /// One replacement, or a list of them under `edits`.
    pub fn edit(self, path: &str, old: &str, new: &str) -> Result<Vec<Action>> {
        let single = (!self.has("edits")).then_some(self);
        let replacements = (self.items("edits").chain(single))
            .map(|edit| Ok((edit.text_or_empty(old)?, edit.text_or_empty(new)?)));
        Ok(vec![Action::Edit {
            path: self.text(path)?.into(),
            replacements: replacements.collect::<Result<_>>()?,
        }])
    }

    pub fn search(self, paths: &str, globs: &str) -> Result<Vec<Action>> {
        Ok(vec![Action::Search {
            paths: self.texts(paths)?,
            globs: self.texts(globs)?,
            shows: self.shows(),
        }])
    }

    /// The hosts' search tools share their arguments' names. One that guard does not know may add lines.
    pub fn shows(self) -> Shows {
        const ADD_NO_LINES: &str = "pattern path paths file_path dir_path glob glob_pattern include \
            include_pattern exclude_pattern type output_mode head_limit limit offset -n -i ignoreCase \
            case_insensitive case_sensitive line_numbers names_only";
        let mode = self.label("output_mode").unwrap_or_default();
        if listed("files_with_matches file_paths count count_matches", mode)
            || self.flag("names_only")
        {
            return Shows::NamesOrCounts;
        }
        let mut arguments = self.0.as_object().into_iter().flatten();
        let is_plain = arguments.all(|(name, value)| {
            listed(ADD_NO_LINES, name) || value.is_null() || *value == false || *value == 0
        });
        match self.label("pattern") {
            Some(pattern) if is_plain => Shows::LinesMatching(pattern.to_owned()),
            _ => Shows::Anything,
        }
    }

    /// A search by name, where the pattern is the glob.
    pub fn glob(self, paths: &str, pattern: &str) -> Result<Vec<Action>> {
        self.text(pattern)?;
        Ok(vec![Action::Search {
            paths: self.texts(paths)?,
            globs: self.texts(pattern)?,
            shows: Shows::Listing,
        }])
    }
}

/// The path of a `file://` URL.
pub fn file_url_path(url: &str) -> Option<PathBuf> {
    let encoded = url.strip_prefix("file://")?.split(['?', '#']).next()?;
    let path = percent_encoding::percent_decode_str(encoded).decode_utf8_lossy();
    Some(url_path(&path).into())
}

/// In a URL, a Windows path is written `/c:/code`.
pub fn url_path(path: &str) -> &str {
    let rest = path.strip_prefix('/');
    (rest.filter(|it| IS_WINDOWS && it.get(1..2) == Some(":"))).unwrap_or(path)
}

pub fn snake_case(name: &str) -> String {
    let spaced = name.chars().map(|letter| {
        if letter.is_ascii_uppercase() {
            format!("_{}", letter.to_ascii_lowercase())
        } else {
            letter.to_string()
        }
    });
    String::from_iter(spaced).trim_start_matches('_').to_owned()
}
