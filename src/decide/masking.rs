//! Masks the secrets in a call's output and in guard's own messages, and tells of those that it could not.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::{Context, memory, script_of, shown_masks};
use crate::model::call::{Action, Answer, Call, Tool, ToolKind, Verdict};
use crate::model::places;
use crate::model::text::{self, add_line};
use crate::programs::{family, http, is_in};
use crate::secrets::has_env_format;
use crate::secrets::mask::{Basis, Found, Masker, with_masks};
use crate::shell::{Invocation, Word};

const EXPLANATION: &str = "guard replaced secret values in this output with masks such as \
    [masked:NAME]. Files and programs still have the real values. Never copy a mask into a file.";

/// Gives the answer an output if this one holds a secret.
pub fn mask(output: &[String], call: &Call, context: Context, answer: &mut Answer) {
    let found = secrets_in(output, call, context, answer);
    let masks = BTreeSet::from_iter(found.iter().flatten().map(Found::mask));
    if masks.is_empty() {
        return;
    }
    let texts = output.iter().zip(&found);
    answer.output = Some(texts.map(|(text, found)| with_masks(text, found)).collect());
    shown_masks::note(&masks, context.places);
    if call.tool().is_some() && memory::is_news(EXPLANATION, call, context.places) {
        add_line(&mut answer.to_agent, EXPLANATION);
    }
}

/// For texts that the host sends to the model as they are. Each secret is named once a conversation.
pub fn tell_of_exposure(texts: &[String], call: &Call, context: Context, answer: &mut Answer) {
    let mut exposed = BTreeSet::new();
    for (text, found) in texts.iter().zip(secrets_in(texts, call, context, answer)) {
        let sure = found.iter().filter(|it| it.basis <= Basis::Format);
        exposed.extend(sure.map(|it| it.described(text)));
    }
    exposed.retain(|name| memory::is_news(&format!("exposed {name}"), call, context.places));
    if !exposed.is_empty() {
        let names = text::and_list(&Vec::from_iter(exposed.iter().cloned()));
        let them = if exposed.len() == 1 { "it" } else { "them" };
        let notice = format!(
            "guard could not mask a call's output in this agent, so the model has seen {names}. Rotate {them}."
        );
        add_line(&mut answer.to_person, &notice);
        // Some hosts show the person nothing.
        let note = format!(
            "This output holds {names}, which guard could not mask. Do not repeat {them}, and tell the user."
        );
        add_line(&mut answer.to_agent, &note);
    }
}

/// A message can quote a command, a reason or a line of a script.
pub fn in_messages(mut answer: Answer, context: Context) -> Answer {
    let verdict = match &mut answer.verdict {
        Verdict::Deny(text) | Verdict::Ask(text) => Some(text),
        Verdict::NoOpinion => None,
    };
    for text in [verdict, answer.to_agent.as_mut(), answer.to_person.as_mut()]
        .into_iter()
        .flatten()
    {
        *text = context.masker().mask(text);
    }
    answer
}

/// For each text. Empty where masking does not apply.
fn secrets_in(
    texts: &[String],
    call: &Call,
    context: Context,
    answer: &mut Answer,
) -> Vec<Vec<Found>> {
    let applies = context.config.mask_secrets && context.disabled_by.is_none();
    if !applies || texts.iter().all(String::is_empty) {
        return Vec::new();
    }
    let (tool, masker) = (call.tool(), masker_for(call.tool(), context));
    for (path, cause) in &masker.unread {
        let file = text::path_from(&context.places.project, path);
        let notice = format!("guard cannot mask the values in {file}: {cause}");
        if memory::is_news(&notice, call, context.places) {
            add_line(&mut answer.to_person, &notice);
        }
    }
    let mut found = Vec::from_iter(texts.iter().map(|it| masker.find(it.as_bytes())));
    let Some(tool) = tool else {
        return found;
    };
    if found.iter().all(Vec::is_empty) {
        return found;
    }
    if is_on_tracked_files(tool, context) {
        return Vec::new();
    }
    let is_handed_out = |it: &Found| it.basis >= Basis::Session;
    if found.iter().flatten().any(is_handed_out) && is_reply_from_loopback(tool, context) {
        found
            .iter_mut()
            .for_each(|found| found.retain(|it| !is_handed_out(it)));
    }
    found
}

/// The project's masker, which also knows what its secret files held before, and the env files that the command names.
fn masker_for<'a>(tool: Option<&Tool>, context: Context<'a>) -> Cow<'a, Masker> {
    let (mut masker, places) = (Cow::Borrowed(context.masker()), context.places);
    for (path, bytes) in crate::snapshot::earlier_secret_files(places) {
        masker.to_mut().add_content(&bytes, &path);
    }
    for path in tool
        .map(|tool| env_files_elsewhere(tool, context))
        .unwrap_or_default()
    {
        masker.to_mut().add_file(&path);
    }
    masker
}

/// The env files that a command names by a path, or that are in a folder that it goes to.
fn env_files_elsewhere(tool: &Tool, context: Context) -> BTreeSet<PathBuf> {
    let places = context.places;
    let command = tool.shell().map_or("", |(text, _)| text);
    let words = command.split(|c: char| c.is_whitespace() || "'\"=;&|<>()".contains(c));
    let mut names = BTreeSet::from_iter(words.filter(|it| has_env_format(it.as_ref())));
    let mut paths = BTreeSet::from_iter(
        names
            .iter()
            .filter(|it| it.contains('/'))
            .map(|it| places.tool_path(it.as_ref())),
    );
    names.extend([".env", ".env.local"]);
    let script =
        (command.contains("cd ") || command.contains("pushd ")).then(|| script_of(tool, context));
    let folders = script
        .flatten()
        .into_iter()
        .flat_map(|it| it.invocations)
        .filter_map(|it| it.dir);
    for folder in BTreeSet::from_iter(folders.filter(|it| *it != places.cwd)) {
        paths.extend(names.iter().map(|name| folder.join(name)));
    }
    paths.retain(|it| it.is_file() && context.config.policy.secrets.kind_of(it, places).is_some());
    paths
}

/// An edit must quote a tracked file exactly, and the model could read it in git anyway.
fn is_on_tracked_files(tool: &Tool, context: Context) -> bool {
    let is_tracked = |path: &Path| {
        let path = places::resolve(&context.places.cwd.join(path));
        context.repos.owning(&path).is_some_and(|repo| {
            let inside = path.strip_prefix(&repo.root).unwrap_or(&path);
            repo.tracks(inside)
        })
    };
    let is_on_tracked_file = |action: &Action| match action {
        Action::Read { path } | Action::Write { path, .. } | Action::Edit { path, .. } => {
            is_tracked(path)
        }
        _ => false,
    };
    tool.kind == ToolKind::File
        && !tool.actions.is_empty()
        && tool.actions.iter().all(is_on_tracked_file)
}

/// A token from the server under development is one that the agent needs for its next request.
fn is_reply_from_loopback(tool: &Tool, context: Context) -> bool {
    const FILTERS: &str = "jq head tail grep sed awk cut tr tee";
    let places = context.places;
    let Some(script) = script_of(tool, context) else {
        return false;
    };
    let asks_loopback = |run: &Invocation| {
        let urls = Vec::from_iter(
            http::requests(&run.program, &run.args)
                .into_iter()
                .flat_map(|it| it.urls),
        );
        !run.is_remote() && !urls.is_empty() && urls.iter().all(http::Url::is_loopback)
    };
    let adds_nothing = |run: &Invocation| {
        // To jq, `.` is no folder.
        let names_file = |word: &Word| {
            !word.text.is_empty()
                && places.cwd.join(&word.text).exists()
                && (&*run.program, &*word.text) != ("jq", ".")
        };
        let is_filter = is_in(FILTERS, family(&run.program)) || run.source.contains("-m json.tool");
        is_filter && !run.args.iter().any(names_file)
            || is_in("echo printf sleep cd true test [", &run.program)
            || run.program.is_empty() && !run.may_do_more
    };
    let runs = &script.invocations;
    runs.iter().any(asks_loopback)
        && runs
            .iter()
            .all(|run| asks_loopback(run) || adds_nothing(run))
}
