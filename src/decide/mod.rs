//! Turns a call's findings into an answer, and takes the snapshot that the answer needs.
//!
//! [`trace`] decides and changes nothing. [`answer`] acts on it.

mod act;
mod custom;
mod decision;
mod effects;
pub(crate) mod journal;
mod masking;
mod memory;
mod news;
mod own_work;
pub(crate) mod shown_masks;
mod subject;
mod taking_back;
mod trace;
mod watching;
pub mod wording;

use anyhow::Result;

pub use decision::{Decision, Outcome, Permit, Refusal, Save};
pub use trace::{FiredRule, Trace, trace};

use crate::config::{self, Config, Severity};
use crate::git::Repos;
use crate::model::call::{Answer, Call, Event, Tool, Verdict};
use crate::model::places::Places;
use crate::model::settings_files::SettingsFiles;
use crate::model::text::add_line;
use crate::rules;
use crate::secrets::mask::Masker;
use crate::shell::{self, Script};
use crate::snapshot::{self, watch};
use journal::Record;

/// What every step of one call works from.
#[derive(Debug, Clone, Copy)]
pub struct Context<'a> {
    pub places: &'a Places,
    pub config: &'a Config,
    /// Shared, so that the rules and the snapshot read an index only once.
    pub repos: &'a Repos,
    /// The agent's conversation. Empty where there is none.
    pub conversation: &'a str,
    /// The variable that turns denials off, if one is set.
    pub disabled_by: Option<&'static str>,
}

impl<'a> Context<'a> {
    pub fn masker(self) -> &'a Masker {
        self.config.policy.secrets.masker(self.places)
    }

    fn save_context(self) -> snapshot::SaveContext<'a> {
        snapshot::SaveContext::new(self.places, self.config, self.repos)
    }
}

/// An error means that guard itself failed, and the host layer denies the tool call.
pub fn answer(call: &Call, hosts: Vec<&'static SettingsFiles>) -> Result<Answer> {
    if matches!(call.event, Event::Other) {
        return Ok(Answer::default());
    }
    let places = Places::of(&call.cwd)?
        .with_hosts(hosts)
        .keeping_launch_project()
        .running_in(call.workdir.as_deref());
    let mut config = Config::load(&places, crate::rules::lookup);
    config.policy.shown_masks = shown_masks::written_by(call, &places);
    // The process ends with its reply, which is the faster way to free an index.
    let repos = std::mem::ManuallyDrop::new(Repos::default());
    let context = Context {
        places: &places,
        config: &config,
        repos: &repos,
        conversation: &call.conversation,
        disabled_by: config::disabling_variable(),
    };
    let answer = match &call.event {
        Event::BeforeTool(tool) => {
            let mut trace = trace(tool, context)?;
            // Whether to ask about an undo depends on what the turn has done to a database so far.
            let takes_back = trace
                .script
                .invocations
                .iter()
                .any(|run| matches!(run.guard_verb(), Some("undo" | "rewind")));
            if takes_back && watch::catch_up(context.save_context()) {
                trace = self::trace(tool, context)?;
            }
            let answer = act::on(&trace, tool, call, context);
            with_notices(answer, &trace.problems, call, context)
        }
        Event::AfterTool {
            tool,
            still_running,
            output,
            unmaskable,
        } => {
            let mut answer = after_tool(tool, *still_running, call, context);
            masking::mask(output, call, context, &mut answer);
            masking::tell_of_exposure(unmaskable, call, context, &mut answer);
            answer
        }
        Event::Output(output) => {
            let mut answer = Answer::default();
            masking::mask(output, call, context, &mut answer);
            answer
        }
        Event::Prompt {
            text,
            attachments,
            mentions_attach,
        } => {
            let with_mentions = if *mentions_attach { text } else { "" };
            let mut answer = prompt(with_mentions, attachments, context);
            if answer.verdict == Verdict::NoOpinion {
                let news = watch::at_prompt(&call.conversation, text, context.save_context());
                news::tell(news, &mut answer, call, context);
            }
            with_notices(answer, &[], call, context)
        }
        Event::Stop { .. } | Event::End => end_of_turn(call, context),
        Event::Other => Answer::default(),
    };
    Ok(masking::in_messages(answer, context))
}

/// The warning rules that a call matches, before throttling, and what went wrong in matching.
pub fn warnings<'a>(
    tool: &Tool,
    script: &Script,
    context: Context<'a>,
) -> (Vec<&'a config::CustomRule>, Vec<String>) {
    let mut matcher = custom::Matcher::new(context);
    let matches = matcher.rules(Severity::Warning, tool, script);
    let mut rules: Vec<_> = matches.into_iter().map(|found| found.rule).collect();
    rules.dedup_by(|a, b| std::ptr::eq(*a, *b));
    (rules, matcher.problems)
}

/// None for a tool that is not a shell, and for a command that cannot be analyzed.
fn script_of(tool: &Tool, context: Context) -> Option<Script> {
    let (text, dialect) = tool.shell()?;
    shell::analyze(text, dialect, &context.places.cwd, context.places).ok()
}

fn after_tool(tool: &Tool, still_running: bool, call: &Call, context: Context) -> Answer {
    let needs_parse =
        context.config.rules.iter().any(|rule| {
            rule.severity == Severity::Warning && rule.target == config::Target::Command
        });
    let script = if needs_parse {
        script_of(tool, context)
    } else {
        None
    };
    let (rules, problems) = warnings(tool, &script.unwrap_or_default(), context);

    let mut answer = Answer::default();
    for rule in memory::due_warnings(rules, tool, call, context) {
        add_line(&mut answer.to_agent, &wording::warning(rule));
    }
    add_problems(&mut answer, &[], &problems);
    let key = call.pair_key().unwrap_or_default();
    match watch::after_call(
        &call.conversation,
        &key,
        still_running,
        &|| watching::named_databases(tool, context),
        context.save_context(),
    ) {
        Ok(news) => news::tell(news, &mut answer, call, context),
        Err(error) => add_line(
            &mut answer.to_person,
            &format!("guard: {}", wording::prose(&format!("{error:#}"))),
        ),
    }
    answer
}

fn prompt(text: &str, attachments: &[std::path::PathBuf], context: Context) -> Answer {
    let Context { places, config, .. } = context;
    let mut findings =
        rules::judge_prompt(text, attachments, &config.policy, places, context.repos);
    findings.retain(|finding| !config.lifts(finding.rule.id, finding.is_beyond_project_config));
    let Some(first) = findings.first().filter(|_| context.disabled_by.is_none()) else {
        return Answer::default();
    };
    // The prompt's own text is the person's, and stays out of the log.
    let record = Record {
        rules: vec![first.rule.id.to_owned()],
        command: Some(format!("prompt with {}", first.subject)),
        ..Record::new(journal::Event::Deny, places)
    };
    record.write(places);
    Answer {
        verdict: Verdict::Deny(wording::blocked_prompt(first.rule.id, &findings)),
        ..Answer::default()
    }
}

fn end_of_turn(call: &Call, context: Context) -> Answer {
    let mut answer = match &call.event {
        Event::Stop {
            last_message,
            repeated: false,
        } => commit_guard(last_message, context),
        _ => Answer::default(),
    };
    let is_hurried = matches!(call.event, Event::End);
    let news = watch::at_stop(&call.conversation, is_hurried, context.save_context());
    news::tell(news, &mut answer, call, context);
    answer
}

fn commit_guard(last_message: &str, context: Context) -> Answer {
    let Context { places, config, .. } = context;
    let applies = config.commit_guard && places.in_repository && context.disabled_by.is_none();
    let mut answer = Answer::default();
    if applies && !last_message.contains(wording::UNCOMMITTED_OK) {
        match context.repos.uncommitted_paths(&places.project) {
            Ok(paths) if paths.is_empty() => {}
            Ok(paths) => answer.verdict = Verdict::Deny(wording::uncommitted(&paths)),
            Err(error) => answer.to_person = Some(wording::uncommitted_unknown(&error)),
        }
    }
    answer
}

/// Adds what is wrong in the config, on every call, and what weakens guard, once a conversation.
fn with_notices(mut answer: Answer, problems: &[String], call: &Call, context: Context) -> Answer {
    add_problems(&mut answer, &context.config.problems, problems);
    let loosened = &context.config.loosened;
    let weakened = [
        (context.disabled_by).map(|name| (name.to_owned(), wording::disabled(name))),
        (!loosened.is_empty()).then(|| (loosened.concat(), wording::loosened(loosened))),
    ];
    for (fact, notice) in weakened.into_iter().flatten() {
        if memory::is_news(&fact, call, context.places) {
            add_line(&mut answer.to_person, &notice);
        }
    }
    answer
}

fn add_problems(answer: &mut Answer, on_loading: &[String], on_matching: &[String]) {
    if let Some(note) = wording::config_problems(on_loading, on_matching) {
        add_line(&mut answer.to_agent, &note);
        add_line(&mut answer.to_person, &note);
    }
}
