//! One payload in, one reply out, whatever goes wrong in between.

use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::Value;

use super::cursor::Cursor;
use super::guests::Guest;
use super::payload::Fields;
use super::vscode::VsCode;
use super::{ALL, CLAUDE, Host, Moment, Protocol, copilot, notes, salvage, unchecked};
use crate::model::call::{Answer, Call, Verdict};

const PAYLOAD_LIMIT: usize = 16 << 20;
/// A payload after a call may be larger: to withhold a result, guard must reply in that result's shape.
pub const READ_LIMIT: usize = 128 << 20;

/// How the hook's process answers.
#[derive(Debug)]
pub enum Response {
    Silence,
    /// On standard output, with exit status 0.
    Output(String),
    /// On standard error, with exit status 2.
    Refusal(String),
}

/// The call that a payload describes.
pub fn parse(host: &dyn Host, input: &[u8]) -> Result<Call> {
    let payload = object(input)?;
    let payload = Fields(&payload);
    let host = sender(host, payload);
    host.call(payload, host.moment(payload))
}

/// A failure denies a tool call, withholds a result, and blocks nothing else.
pub fn respond(entry: &dyn Host, input: Result<&[u8]>) -> Response {
    let bytes = input.as_ref().copied().unwrap_or_default();
    let start = without_bom(&bytes[..bytes.len().min(PAYLOAD_LIMIT)]);
    let is_large = bytes.len() > PAYLOAD_LIMIT;
    let (mut payload, readable) = match input.and_then(object) {
        Ok(payload) => (payload, Ok(())),
        Err(error) => (salvage::leading_part(start, &Value::Null), Err(error)),
    };
    let host = sender(entry, Fields(&payload));
    let moment = host.moment(Fields(&payload));
    if readable.is_err() && moment.has_output() {
        payload = salvage::leading_part(start, &"…".into());
        host.mend_result(&mut payload);
    }
    let payload = Fields(&payload);
    let answer = readable
        .and_then(|()| {
            ensure!(!is_large || moment.has_output(), too_large());
            without_panic(|| answer(host, payload, moment))
        })
        .unwrap_or_else(|error| answer_to_failure(host, payload, moment, &error));
    host.response(payload, moment, &answer)
}

fn answer(host: &dyn Protocol, payload: Fields<'_>, moment: Moment) -> Result<Answer> {
    let mut call = host.call(payload, moment)?;
    let within_limit = unchecked::limit_output(&mut call);
    let mut answer = crate::decide::answer(&call, super::settings_files())?;
    if let Err(error) = within_limit
        && unchecked::is_masking_on(Some(&call))
    {
        unchecked::withhold(&mut answer, host, payload, &error);
    }
    notes::relay(&mut answer, &call, moment, host.hearing(payload));
    Ok(answer)
}

fn answer_to_failure(
    host: &dyn Protocol,
    payload: Fields<'_>,
    moment: Moment,
    error: &anyhow::Error,
) -> Answer {
    if !moment.has_output() {
        return failure(moment, error);
    }
    // Only the folder and the conversation are wanted, and `Moment::End` needs no other field.
    let call = host.call(payload, Moment::End).ok();
    let mut answer = Answer::default();
    if unchecked::is_masking_on(call.as_ref()) {
        unchecked::withhold(&mut answer, host, payload, error);
    } else {
        answer = failure(moment, error);
    }
    if let Some(call) = &call {
        notes::relay(&mut answer, call, moment, host.hearing(payload));
    }
    answer
}

/// Other hosts also run the entries that were written for Claude Code, and VS Code runs Copilot's.
fn sender<'a>(entry: &'a dyn Host, payload: Fields<'_>) -> &'a dyn Protocol {
    if entry.name() == copilot::Copilot.name() && VsCode.sent(payload) {
        return &VsCode;
    }
    if entry.name() != CLAUDE.name() {
        return entry;
    }
    // The order matters: another host's test can also match a payload of Grok or VS Code, and
    // Devin's test matches the payloads of many hosts.
    let first: [&dyn Protocol; 3] = [&Guest::Grok, &VsCode, &Cursor::ClaudesEntry];
    let hosts = ALL.map(|host| host as &dyn Protocol);
    let last: &dyn Protocol = &Guest::Devin;
    let mut candidates = first.into_iter().chain(hosts).chain([last]);
    candidates.find(|it| it.sent(payload)).unwrap_or(entry)
}

fn without_bom(input: &[u8]) -> &[u8] {
    input.strip_prefix("\u{feff}".as_bytes()).unwrap_or(input)
}

fn object(input: &[u8]) -> Result<Value> {
    ensure!(input.len() <= READ_LIMIT, too_large());
    json_object(without_bom(input))
}

fn too_large() -> String {
    format!(
        "the payload is over the limit of {} MB",
        PAYLOAD_LIMIT >> 20
    )
}

pub fn json_object(input: &[u8]) -> Result<Value> {
    let members = serde_json::from_slice(input)
        .or_else(|_| serde_json::from_slice(&without_lone_surrogates(input)));
    Ok(Value::Object(
        members.context("the payload is not a JSON object")?,
    ))
}

/// JavaScript writes half of a surrogate pair when it has cut a string in the middle of an emoji.
fn without_lone_surrogates(json: &[u8]) -> Vec<u8> {
    let unit_at = |at: usize| {
        let digits = json.get(at..at + 6)?.strip_prefix(b"\\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let mut mended = json.to_vec();
    let mut at = 0;
    while at < json.len() {
        at += match unit_at(at) {
            Some(0xd800..=0xdbff) if matches!(unit_at(at + 6), Some(0xdc00..=0xdfff)) => 12,
            Some(0xd800..=0xdfff) => {
                mended[at..at + 6].copy_from_slice(b"\\ufffd");
                6
            }
            _ if json[at] == b'\\' => 2,
            _ => 1,
        };
    }
    mended
}

fn without_panic(work: impl FnOnce() -> Result<Answer>) -> Result<Answer> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let formatted = panic.downcast_ref::<String>().map(String::as_str);
        let message = formatted.or(panic.downcast_ref::<&str>().copied());
        Err(anyhow!("internal error: {}", message.unwrap_or("a panic")))
    })
}

fn failure(moment: Moment, error: &anyhow::Error) -> Answer {
    let cause = crate::model::text::shortened(&format!("{error:#}"), 500);
    if moment != Moment::BeforeTool {
        return Answer {
            to_person: Some(format!("guard skipped a check: {cause}")),
            ..Answer::default()
        };
    }
    Answer {
        verdict: Verdict::Deny(format!(
            "BLOCKED by guard: it could not check this call: {cause}\n\
             Send a smaller or simpler call. If that fails too, ask the user to run: guard doctor"
        )),
        to_person: Some(format!(
            "guard denied a call that it could not check: {cause}"
        )),
        ..Answer::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_denial_that_names_it() {
        let error = without_panic(|| panic!("index {} is out of range", 7)).unwrap_err();
        let Verdict::Deny(reason) = failure(Moment::BeforeTool, &error).verdict else {
            panic!("not denied");
        };
        assert!(reason.contains("internal error: index 7 is out of range"));
    }
}
