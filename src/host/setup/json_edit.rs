//! Brings a JSON syntax tree in line with a value, and leaves what did not change as it was typed.

use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject};
use serde_json::{Map, Value};

pub fn update_object(object: &CstObject, members: &Map<String, Value>) {
    for (name, value) in members {
        let Some(property) = object.get(name) else {
            continue;
        };
        let old = property.value().and_then(|old| old.to_serde_value());
        match (value, property.object_value(), property.array_value()) {
            _ if old.as_ref() == Some(value) => {}
            (Value::Object(members), Some(object), _) => update_object(&object, members),
            (Value::Array(items), _, Some(array)) => update_array(&array, items),
            _ => property.set_value(input(value)),
        }
    }
    if let Some(compact) = Compact::of(object.children()) {
        let names: Vec<_> = object
            .properties()
            .iter()
            .map(|it| it.decoded_name())
            .collect();
        let text = compact.with(members.iter().map(|(name, value)| {
            let was_at = names.iter().position(|old| old.as_ref() == Some(name));
            (was_at, format!("{}:{value}", Value::from(name.as_str())))
        }));
        // With a name twice, the caller finds the file unchanged and says so.
        if (1..names.len()).all(|at| !names[..at].contains(&names[at])) {
            object.clone().replace_with(text);
        }
        return;
    }
    for property in object.properties() {
        if !members.contains_key(&property.decoded_name().unwrap_or_default()) {
            property.remove();
        }
    }
    for (index, (name, value)) in members.iter().enumerate() {
        if object.get(name).is_none() {
            object.insert(index, name, input(value));
        }
    }
}

fn update_array(array: &CstArray, items: &[Value]) {
    if let Some(compact) = Compact::of(array.children()) {
        let mut old: Vec<_> = array
            .elements()
            .iter()
            .map(CstNode::to_serde_value)
            .collect();
        let text = compact.with(items.iter().map(|item| {
            let was_at = old.iter().position(|old| old.as_ref() == Some(item));
            (was_at.inspect(|at| old[*at] = None), item.to_string())
        }));
        array.clone().replace_with(text);
        return;
    }
    for element in array.elements() {
        if !element
            .to_serde_value()
            .is_some_and(|old| items.contains(&old))
        {
            element.remove();
        }
    }
    for (index, item) in items.iter().enumerate() {
        let old = array
            .elements()
            .get(index)
            .and_then(|it| it.to_serde_value());
        if old.as_ref() != Some(item) {
            array.insert(index, input(item));
        }
    }
    for surplus in array.elements().into_iter().skip(items.len()) {
        surplus.remove();
    }
}

/// A list or object that closes on the line of its last member. The parser's own edits would add
/// line breaks to it that they cannot take out again.
struct Compact {
    /// Each member, with the text before it.
    members: Vec<(String, String)>,
    closing: String,
}

impl Compact {
    fn of(children: Vec<CstNode>) -> Option<Self> {
        let (mut members, mut gap) = (Vec::new(), String::new());
        for child in children {
            if child.is_trivia() || child.is_token() {
                gap += &child.to_string()
            } else {
                members.push((std::mem::take(&mut gap), child.to_string()))
            }
        }
        (!members.is_empty() && !gap.contains('\n')).then_some(Self {
            members,
            closing: gap,
        })
    }

    /// Each wanted member is the position of an old one, or else its text.
    fn with(&self, wanted: impl Iterator<Item = (Option<usize>, String)>) -> CstInputValue {
        let mut text = self.members[0].0.clone();
        for (index, (was_at, new)) in wanted.enumerate() {
            if index > 0 {
                let old_gap = was_at.filter(|at| *at > 0).map(|at| &*self.members[at].0);
                text += old_gap.unwrap_or(", ");
            }
            text += was_at.map_or(&new, |at| &self.members[at].1);
        }
        // The tree prints a number's text as it is.
        CstInputValue::Number(text + &self.closing)
    }
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(members) => {
            let members = members.iter().map(|(name, it)| (name.clone(), input(it)));
            CstInputValue::Object(members.collect())
        }
    }
}
