//! Reading a payload's fields and building a reply, with errors that name the field.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use serde_json::{Map, Value};

use super::Moment;
use crate::call::{Action, Answer, Dialect, Event, Tool, Verdict};

/// A JSON object in which null means absent. Anything else has no fields.
#[derive(Debug, Clone, Copy)]
pub struct Fields<'a>(pub &'a Value);

impl<'a> Fields<'a> {
    pub fn get(self, key: &str) -> Self {
        Self(&self.0[key])
    }

    pub fn has(self, key: &str) -> bool {
        self.0.get(key).is_some()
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

    pub fn prompt(self, attachments: Vec<PathBuf>) -> Result<Event> {
        Ok(Event::Prompt {
            text: self.text_or_empty("prompt")?,
            attachments,
        })
    }

    pub fn shell(self, key: &str, dialect: Dialect) -> Result<Vec<Action>> {
        let command = self.text(key)?.to_owned();
        Ok(vec![Action::Shell { command, dialect }])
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
        }])
    }

    /// A search by name, where the pattern is the glob.
    pub fn glob(self, paths: &str, pattern: &str) -> Result<Vec<Action>> {
        self.text(pattern)?;
        self.search(paths, pattern)
    }
}

/// The path of a `file://` URL.
pub fn file_url_path(url: &str) -> Option<PathBuf> {
    let encoded = url.strip_prefix("file://")?.split(['?', '#']).next()?;
    let path = percent_encoding::percent_decode_str(encoded).decode_utf8_lossy();
    Some(PathBuf::from(&*path))
}

/// The event for a tool, with `actions` as the host reads that tool's arguments.
pub fn tool_event(moment: Moment, name: &str, actions: Result<Vec<Action>>) -> Result<Event> {
    let tool = Tool {
        name: name.to_owned(),
        actions: actions.with_context(|| format!("bad arguments for the tool {name}"))?,
    };
    Ok(match moment {
        Moment::AfterTool => Event::AfterTool(tool),
        _ => Event::BeforeTool(tool),
    })
}

/// A short name for what a tool call does, the same before and after it.
pub fn fingerprint(tool: &Tool) -> String {
    let hash = blake3::hash(format!("{:?}", tool.actions).as_bytes());
    hash.to_hex()[..16].to_owned()
}

/// For a host that gives calls no id but shows every hook entry one `timestamp`.
pub fn call_id_from_time(payload: Fields<'_>, event: &Event) -> Option<String> {
    let (Event::BeforeTool(tool) | Event::AfterTool(tool)) = event else {
        return None;
    };
    Some(format!("{}-{}", payload.milliseconds()?, fingerprint(tool)))
}

/// A JSON object that leaves out what is absent. An empty one is not printed.
#[derive(Debug, Default)]
pub struct Reply(Map<String, Value>);

impl Reply {
    pub fn with(mut self, key: &str, value: Option<impl Into<Value>>) -> Self {
        self.0
            .extend(value.map(|value| (key.to_owned(), value.into())));
        self
    }

    /// `decision` and `reason`, the common way to say no. `word` is the host's for it.
    pub fn refusing(word: &str, answer: &Answer) -> Self {
        let reason = refusal(answer);
        Self::default()
            .with("decision", reason.map(|_| word))
            .with("reason", reason)
    }

    /// `permissionDecision` and its reason, for a host that can ask.
    pub fn permission(answer: &Answer) -> Self {
        let decision = match answer.verdict {
            Verdict::NoOpinion => None,
            Verdict::Deny(_) => Some("deny"),
            Verdict::Ask(_) => Some("ask"),
        };
        Self::default()
            .with("permissionDecision", decision)
            .with("permissionDecisionReason", refusal(answer))
    }

    pub fn noting_agent(self, answer: &Answer) -> Self {
        self.with("additionalContext", answer.to_agent.as_deref())
    }

    pub fn noting_person(self, answer: &Answer) -> Self {
        self.with("systemMessage", answer.to_person.as_deref())
    }

    /// Adds `inner` as `hookSpecificOutput`, unless it is empty.
    pub fn nesting(self, event: &str, inner: Self) -> Self {
        let nested = (!inner.0.is_empty()).then(|| {
            let mut nested = Self::default().with("hookEventName", Some(event)).0;
            nested.extend(inner.0);
            nested
        });
        self.with("hookSpecificOutput", nested)
    }

    pub fn into_json(self) -> Option<String> {
        (!self.0.is_empty()).then(|| Value::Object(self.0).to_string())
    }
}

/// Why the call may not simply go ahead.
pub fn refusal(answer: &Answer) -> Option<&str> {
    match &answer.verdict {
        Verdict::NoOpinion => None,
        Verdict::Deny(reason) | Verdict::Ask(reason) => Some(reason),
    }
}
