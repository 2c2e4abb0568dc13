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
    /// The subagent that makes the call, where the host names it.
    pub agent: Option<String>,
    /// The host's id for this tool call, the same before and after it.
    pub call_id: Option<String>,
    /// In milliseconds, from a host that gives calls no id. Each hook entry is told the same time.
    pub sent_at: Option<i64>,
    /// Whether the host can put a question to the person.
    pub can_ask: bool,
}

impl Call {
    pub fn tool(&self) -> Option<&Tool> {
        match &self.event {
            Event::BeforeTool(tool) | Event::AfterTool { tool, .. } => Some(tool),
            _ => None,
        }
    }

    /// The same before and after one tool call. Without an id, also for a repeat of that call.
    pub fn pair_key(&self) -> Option<String> {
        let by_content = || self.tool().map(Tool::fingerprint);
        self.call_id.clone().or_else(by_content)
    }

    /// The same for each hook entry that sees this tool event, and for no other call.
    pub fn dedup_key(&self) -> Option<String> {
        let by_time = || Some(format!("{}-{}", self.sent_at?, self.tool()?.fingerprint()));
        self.call_id.clone().or_else(by_time)
    }
}

#[derive(Debug, Clone)]
pub enum Event {
    BeforeTool(Tool),
    /// The tool succeeded or failed. No such event may come, as after an interrupt.
    AfterTool {
        tool: Tool,
        /// The command went to the background, or outlived its time limit.
        still_running: bool,
        /// The texts of the result. Empty where the host does not let guard replace them.
        output: Vec<String>,
        /// The texts of the result that reach the model as they are, since nothing can replace them.
        unmaskable: Vec<String>,
    },
    /// Texts that are about to reach the model, and that no tool event could replace.
    Output(Vec<String>),
    /// The person sent a prompt. `attachments` are files that the host has attached.
    Prompt {
        text: String,
        attachments: Vec<PathBuf>,
        /// Whether an `@path` in the text may still attach that file.
        mentions_attach: bool,
    },
    /// The agent wants to finish. With `repeated`, it is not to be sent back.
    Stop {
        last_message: String,
        repeated: bool,
    },
    /// The turn was interrupted or the session ends. Some hosts wait only a second.
    End,
    /// An event that guard has no use for.
    Other,
}

#[derive(Debug, Clone)]
pub struct Tool {
    /// As the host spells it, such as `Bash` or `mcp__github__delete_file`.
    pub name: String,
    pub kind: ToolKind,
    /// A patch has one action a file. An unknown tool has one for each command and path that it is given.
    pub actions: Vec<Action>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ToolKind {
    Shell,
    /// It touches only the paths in its actions.
    File,
    /// It writes no project file, or only hands work to an agent whose calls guard sees.
    Inert,
    /// It may write anything, as an MCP server's tool can.
    Unknown,
}

impl Tool {
    pub fn shell_command(command: impl Into<String>, dialect: Dialect) -> Self {
        let command = command.into();
        Self {
            name: "Bash".to_owned(),
            kind: ToolKind::Shell,
            actions: vec![Action::Shell { command, dialect }],
        }
    }

    /// One host can show a tool under two names, so the name counts only when there is nothing else.
    fn fingerprint(&self) -> String {
        let name = self.actions.is_empty().then_some(&self.name);
        let hash = blake3::hash(format!("{:?}", (name, &self.actions)).as_bytes());
        hash.to_hex()[..16].to_owned()
    }

    /// The command, when the tool is a shell or is given something to run.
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
        shows: Shows,
    },
}

/// What a search tool prints of the files that it selects.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Shows {
    /// It selects them by name alone.
    Listing,
    /// The call explicitly asks only which files match, or how often.
    NamesOrCounts,
    /// At most the lines that match this pattern, in any case.
    LinesMatching(String),
    Anything,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    /// bash, and the shells that it can stand for.
    Posix,
    Zsh,
    PowerShell,
    Cmd,
    /// As `Posix`, written out from a list of arguments, where a comment has no place.
    Argv,
    /// As `Posix`, on another machine.
    Remote,
    Code(Language),
    Sql,
}

/// A language whose inline code guard reads.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Python,
    JavaScript,
    Ruby,
    Perl,
    Php,
}

impl Language {
    /// By the name of an interpreter.
    pub fn of(program: &str) -> Option<Self> {
        match program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
            "python" | "pypy" | "py" => Some(Self::Python),
            "node" | "nodejs" | "bun" | "deno" | "tsx" | "ts-node" => Some(Self::JavaScript),
            "ruby" => Some(Self::Ruby),
            "perl" => Some(Self::Perl),
            "php" => Some(Self::Php),
            _ => None,
        }
    }
}

impl Dialect {
    /// How an override is written, for a denial to show.
    pub fn override_comment(self) -> &'static str {
        match self {
            // cmd would take a `#` and what follows for more arguments.
            Self::Cmd => "& REM OVERRIDE: <reason>",
            Self::Argv => r#"["sh", "-c", "<command>  # OVERRIDE: <reason>"]"#,
            Self::Code(Language::JavaScript) => "// OVERRIDE: <reason>",
            Self::Sql => "-- OVERRIDE: <reason>",
            _ => "# OVERRIDE: <reason>",
        }
    }

    /// For a host that runs commands in the person's own shell, where that is bash or zsh.
    pub fn of_login_shell() -> Self {
        if std::env::var_os("SHELL").is_some_and(|it| PathBuf::from(it).ends_with("zsh")) {
            Self::Zsh
        } else {
            Self::Posix
        }
    }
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
    /// What the model reads in place of the event's output: as many texts, in the same order.
    pub output: Option<Vec<String>>,
}
