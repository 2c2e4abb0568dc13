//! What a host asks and what guard answers, in terms that no host owns.

use std::path::PathBuf;

#[derive(Debug, Clone)]
pub struct Call {
    pub event: Event,
    /// The agent's directory. Absolute.
    pub cwd: PathBuf,
    /// Where this one call runs, if the host lets the agent choose. It may be relative to `cwd`.
    pub workdir: Option<PathBuf>,
    /// The agent's conversation. Empty when the host names none.
    pub conversation: String,
    /// The host's id for this tool call, the same for every hook entry that sees it.
    pub call_id: Option<String>,
    /// Whether the host can put a question to the person.
    pub can_ask: bool,
}

#[derive(Debug, Clone)]
pub enum Event {
    BeforeTool(Tool),
    AfterTool(Tool),
    /// The person sent a prompt. `attachments` are files that the host attached without a mention.
    Prompt {
        text: String,
        attachments: Vec<PathBuf>,
    },
    /// The agent wants to finish. `repeated` is set when a hook has already sent it back once.
    Stop {
        last_message: String,
        repeated: bool,
    },
    /// An event that guard has no use for.
    Other,
}

#[derive(Debug, Clone)]
pub struct Tool {
    /// As the host spells it, such as `Bash` or `mcp__github__delete_file`.
    pub name: String,
    /// A patch has one action a file. A tool that guard does not know reads each path that it names.
    pub actions: Vec<Action>,
}

impl Tool {
    /// The command, when the tool is a shell.
    pub fn shell(&self) -> Option<(&str, Dialect)> {
        self.actions.iter().find_map(|action| match action {
            Action::Shell { command, dialect } => Some((command.as_str(), *dialect)),
            _ => None,
        })
    }
}

/// Paths are as the host gave them: possibly relative to the call's directory, or starting with `~`.
#[derive(Debug, Clone)]
pub enum Action {
    Shell {
        command: String,
        dialect: Dialect,
    },
    Read {
        path: PathBuf,
    },
    /// Creates a file or replaces all of it.
    Write {
        path: PathBuf,
        content: String,
    },
    /// Changes part of a file. Each pair is the old text and what replaces it.
    Edit {
        path: PathBuf,
        replacements: Vec<(String, String)>,
    },
    Delete {
        path: PathBuf,
    },
    /// Searches or lists below `paths`, in the files that match `globs`.
    Search {
        paths: Vec<PathBuf>,
        globs: Vec<String>,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Posix,
    PowerShell,
}

/// guard never approves a call, so there is no "allow".
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Verdict {
    #[default]
    NoOpinion,
    /// Deny the tool call, block the prompt, or send a stopping agent back, with this text.
    Deny(String),
    /// Put this question to the person. Given only when [`Call::can_ask`] is set.
    Ask(String),
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Answer {
    pub verdict: Verdict,
    /// A note for the model.
    pub to_agent: Option<String>,
    /// A note for the person.
    pub to_person: Option<String>,
}
