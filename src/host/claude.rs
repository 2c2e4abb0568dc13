//! Claude Code.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};

use super::payload::Fields;
use super::reply::Reply;
use super::setup::{Launch, Layout, Problem, Registration, Scope, Settings, Setup, Syntax, Wiring};
use super::tools::{Actions, Tools};
use super::{Host, Moment, Protocol, claude_mod, common, output};
use crate::config;
use crate::model::call::{Action, Answer, Call, Dialect, Event, Tool, Verdict};
use crate::model::places::{Places, worktree_of};
use crate::model::settings_files::SettingsFiles;

#[derive(Debug)]
pub struct Claude;

impl Host for Claude {
    fn setup(&self) -> &'static Setup {
        &SETUP
    }

    fn plugin(&self, places: &Places) -> Option<Registration> {
        plugin(places)
    }
}

impl Protocol for Claude {
    fn moment(&self, payload: Fields<'_>) -> Moment {
        match common::event_name(payload) {
            // From the mod.
            "Output" => Moment::Output,
            _ => common::moment(payload),
        }
    }

    fn tools(&self) -> &'static Tools {
        &TOOLS
    }

    /// Claude Code sends the original unless a built-in tool's result has that tool's whole shape.
    fn mend_result(&self, payload: &mut Value) {
        let tool = Fields(payload).label_or_empty("tool_name");
        let Some(result) = payload.get_mut("tool_response") else {
            return;
        };
        *result = match tool.as_str() {
            "Bash" | "PowerShell" => json!({ "stdout": "…", "stderr": "", "interrupted": false }),
            // The mod names no tool.
            "" => return,
            _ if tool.starts_with("mcp__") => "…".into(),
            _ => Value::Null,
        };
    }

    fn call(&self, payload: Fields<'_>, moment: Moment) -> Result<Call> {
        let mut call = common::call(payload, moment, &TOOLS)?;
        match &mut call.event {
            Event::BeforeTool(tool) | Event::AfterTool { tool, .. } => {
                if let Some(command) = worktree_removal(payload) {
                    let name = std::mem::take(&mut tool.name);
                    *tool = Tool {
                        name,
                        ..Tool::shell_command(command, Dialect::Posix)
                    };
                }
            }
            Event::Prompt { text, .. } => {
                if let Some(summary) = notification_summary(text) {
                    *text = summary.to_owned();
                }
            }
            _ => {}
        }
        Ok(call)
    }

    fn reply(&self, payload: Fields<'_>, moment: Moment, answer: &Answer) -> Reply {
        if let Some(output) = output::replaced((TOOLS.output)(payload), answer) {
            let inner = Reply::default().with("updatedToolOutput", Some(output));
            let event = common::event_name(payload);
            return (Reply::default().nesting(event, inner.noting_agent(answer)))
                .noting_person(answer);
        }
        let mut answer = answer.clone();
        if let Verdict::Deny(reason) = &mut answer.verdict
            && let Some(command) = worktree_removal(payload)
            && reason.contains("OVERRIDE")
        {
            *reason += &format!(
                "\nExitWorktree takes no comment. To override, call it with action \"keep\", then run: \
                 {command} # OVERRIDE: <reason>"
            );
        }
        common::reply(payload, moment, &answer)
    }
}

pub const TOOLS: Tools = Tools {
    actions,
    inert: "Agent Task AskUserQuestion WebFetch WebSearch TodoWrite TaskCreate TaskGet TaskList \
        TaskUpdate TaskOutput TaskStop BashOutput KillShell EnterPlanMode ExitPlanMode Skill \
        SlashCommand ToolSearch SendMessage ListAgents Workflow CronCreate CronDelete CronList \
        ScheduleWakeup PushNotification ReadNotifications ReportFindings LSP ListMcpResourcesTool \
        ReadMcpResourceTool ExitWorktree",
    output: |payload| payload.get("tool_response"),
    unmaskable: |payload| {
        if !payload.has("error") || payload.cwd().is_ok_and(|cwd| claude_mod::is_loaded(&cwd)) {
            return Fields::NONE;
        }
        payload.get("error")
    },
    runs_on: |payload| payload.get("tool_response").has("backgroundTaskId"),
    ..Tools::NONE
};

pub fn actions(tool: &str, input: Fields<'_>) -> Actions {
    Some(match tool {
        "Bash" => input.shell("command", Dialect::of_login_shell()),
        // It can also watch a socket, with no command.
        "Monitor" if !input.has("ws") || input.has("command") => {
            input.shell("command", Dialect::of_login_shell())
        }
        "PowerShell" => input.shell("command", Dialect::PowerShell),
        "Read" => input.read("file_path"),
        "Write" => input.write("file_path", "content"),
        "Edit" | "MultiEdit" => input.edit("file_path", "old_string", "new_string"),
        "NotebookEdit" => input.edit("notebook_path", "old_source", "new_source"),
        "Glob" => input.glob("path", "pattern"),
        "Grep" => grep(input),
        _ => return None,
    })
}

fn grep(input: Fields<'_>) -> Result<Vec<Action>> {
    Ok(vec![Action::Search {
        paths: input.texts("path")?,
        globs: split_globs(input.optional("glob")?.unwrap_or_default()),
        shows: input.shows(),
    }])
}

/// The git command that does what this `ExitWorktree` call does. Afterwards `cwd` has left.
fn worktree_removal(payload: Fields<'_>) -> Option<String> {
    let input = payload.get("tool_input");
    if payload.label("tool_name")? != "ExitWorktree" || input.label("action")? != "remove" {
        return None;
    }
    let cwd = payload.cwd().ok()?;
    let current = worktree_of(&cwd).unwrap_or(&cwd).to_string_lossy();
    let path = payload.get("tool_response").label("worktreePath");
    let path = shlex::try_quote(path.unwrap_or(&current)).ok()?;
    Some(if input.flag("discard_changes") {
        format!("git worktree remove --force {path}")
    } else {
        format!("git worktree remove {path}")
    })
}

/// A background task that ends starts a turn with a prompt in XML.
fn notification_summary(prompt: &str) -> Option<&str> {
    let body = prompt.strip_prefix("<task-notification>")?;
    let rest = body.trim_end().strip_suffix("</task-notification>")?;
    Some(rest.split_once("<summary>")?.1.split_once("</summary>")?.0)
}

/// Grep takes several globs in one string: `*.js,*.env *.{ts,tsx}`.
fn split_globs(list: &str) -> Vec<String> {
    (list.split_whitespace())
        .flat_map(|word| word.split(|c| c == ',' && !word.contains('{')))
        .filter(|glob| !glob.is_empty())
        .map(str::to_owned)
        .collect()
}

pub const SETUP: Setup = Setup {
    program: "claude",
    files: SettingsFiles {
        folder: ".claude",
        moved_by: Some(("CLAUDE_CONFIG_DIR", ".claude")),
        user: ".claude/settings.json",
        project: &[".claude/settings.local.json", ".claude/settings.json"],
        others: &[
            claude_mod::SCRIPT,
            claude_mod::MODULE_LIST,
            claude_mod::MANIFEST,
        ],
    },
    wiring: Wiring::Entries(Layout {
        reads_bom: true,
        events: common::EVENTS_WITH_FAILURE,
        handler: common::failing_closed,
        ..common::LAYOUT
    }),
    status_line: Some((".claude/settings.json", &["statusLine"])),
    next_step: |scope| {
        (scope == Scope::Project).then_some(
            "Claude Code loads this mod only if you trust the project and start it in the top folder.",
        )
    },
    obstacles,
    ..common::SETUP
};

/// The settings in force, strongest first. A broken file is reported where its hooks are read.
pub fn layers(places: &Places) -> Vec<(PathBuf, Value)> {
    let files = [Scope::Project, Scope::User].map(|scope| SETUP.files(scope, places));
    let read = |it: PathBuf| Some((it.clone(), Settings::read(&it, Syntax::Json).ok()?.value));
    files.into_iter().flatten().filter_map(read).collect()
}

fn obstacles(registration: &Registration, places: &Places) -> Result<Vec<Problem>> {
    let layers = layers(places);
    let in_force = |pointer: &str| {
        (layers.iter())
            .find_map(|(file, settings)| Some((file.display(), settings.pointer(pointer)?)))
    };
    let mut problems = Vec::new();
    if let Some((file, Value::Bool(true))) = in_force("/disableAllHooks") {
        let what = format!("{file} sets disableAllHooks");
        problems.push(Problem::new(what, "remove that key"));
    }
    for name in config::DISABLING_VARIABLES {
        if let Some((file, value)) = in_force(&format!("/env/{name}"))
            && config::is_on(value.to_string().trim_matches('"'))
        {
            let what = format!("{file} sets {name}, so destructive commands run");
            problems.push(Problem::new(what, "remove it from `env`"));
        }
    }
    problems.extend(claude_mod::problem(registration.scope, places));
    Ok(problems)
}

/// guard's plugin, if it is installed and enabled.
pub fn plugin(places: &Places) -> Option<Registration> {
    let list = SETUP.folder(places).join("plugins/installed_plugins.json");
    let installed = Settings::read(&list, Syntax::Json).ok()?.value;
    let layers = layers(places);
    let is_enabled = |id: &str| {
        let mut choices = layers.iter().map(|(_, it)| &it["enabledPlugins"][id]);
        choices.find_map(Value::as_bool) == Some(true)
    };
    let script = (installed["plugins"].as_object()?.iter())
        .filter(|(id, _)| id.starts_with("guard@") && is_enabled(id))
        .filter_map(|(_, copies)| copies[0]["installPath"].as_str())
        .map(|root| format!("{root}/hooks/run-guard.sh"))
        .find(|script| Path::new(script).is_file())?;
    let launch = Launch {
        program: "sh".to_owned(),
        args: vec![script.clone(), "PreToolUse".to_owned()],
        optional: false,
    };
    Some(Registration {
        remedy: Some("put guard on PATH or in ~/.cargo/bin"),
        ..Registration::new(Path::new(&script), Scope::User, launch)
    })
}
