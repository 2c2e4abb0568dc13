//! The texts in a tool's result, whatever its shape, and putting others in their place.

use serde_json::Value;

use super::payload::Fields;
use crate::model::call::Answer;
use crate::programs::listed;
use crate::secrets::variables::Name;

pub fn texts(result: Fields<'_>) -> Vec<String> {
    let mut texts = Vec::new();
    each_text(&mut result.0.clone(), "", &mut |key, text| {
        text.insert_str(0, &name_prefix(key));
        texts.push(std::mem::take(text));
    });
    texts
}

/// `password: ` for a member of that name. The masker sees only texts, and without the name it
/// could not tell that this one is a secret.
fn name_prefix(key: &str) -> String {
    if Name::of(key).is_conclusive() {
        format!("{key}: ")
    } else {
        String::new()
    }
}

/// The result in its own shape, if the answer replaces its texts.
pub fn replaced(result: Fields<'_>, answer: &Answer) -> Option<Value> {
    let mut texts = answer.output.as_ref()?.iter();
    let mut result = result.0.clone();
    each_text(&mut result, "", &mut |key, text| {
        let new = texts.next().map_or("", String::as_str);
        new.strip_prefix(&name_prefix(key))
            .unwrap_or(new)
            .clone_into(text);
    });
    Some(result)
}

/// Texts to take the place of a result's, with `notice` for the longest. None if it has none.
pub fn withheld(result: Fields<'_>, notice: &str) -> Option<Vec<String>> {
    let mut texts = Vec::new();
    let mut longest = None;
    each_text(&mut result.0.clone(), "", &mut |key, text| {
        // A host checks these against its schema, or acts on them.
        if listed("mode status filePath backgroundTaskId agentId", key) {
            texts.push(std::mem::take(text));
            return;
        }
        longest = longest.max(Some((text.len(), texts.len())));
        // A model's API refuses a part with no text.
        texts.push(if text.is_empty() { "" } else { "[withheld]" }.to_owned());
    });
    notice.clone_into(&mut texts[longest?.1]);
    Some(texts)
}

/// For a host that takes one text.
pub fn joined(answer: &Answer) -> Option<String> {
    Some(answer.output.as_ref()?.join("\n"))
}

/// For a host that gives the model the new text as an error, and drops any note.
pub fn as_error(answer: &Answer) -> Option<String> {
    let text = joined(answer)?;
    let note = answer.to_agent.as_deref().unwrap_or_default();
    let text =
        format!("The call ran. guard changed its result to keep secrets out:\n{text}\n{note}");
    Some(text.trim_end().to_owned())
}

/// `visit` also gets the name of the nearest member that holds the text.
fn each_text(value: &mut Value, key: &str, visit: &mut impl FnMut(&str, &mut String)) {
    match value {
        Value::String(text) => visit(key, text),
        Value::Array(items) => items
            .iter_mut()
            .for_each(|item| each_text(item, key, visit)),
        _ if is_media(value) => {}
        Value::Object(members) => (members.iter_mut())
            .filter(|(name, _)| *name != "type")
            .for_each(|(name, member)| each_text(member, name, visit)),
        _ => {}
    }
}

fn is_media(part: &Value) -> bool {
    matches!(part["type"].as_str(), Some("image" | "audio" | "pdf"))
        || part["isImage"] == true
        || part["inlineData"].is_object()
}
