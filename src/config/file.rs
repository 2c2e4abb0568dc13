//! Reads typed values out of one JSON file, and reports each wrong one with its line.

use std::fmt::Display;
use std::path::Path;

use jsonc_parser::ast::{ObjectProp, Value};
use jsonc_parser::common::Ranged;
use jsonc_parser::errors::ParseError;
use jsonc_parser::{CollectOptions, ParseOptions};

use super::Config;
use crate::model::text;
use crate::platform::disk;
use crate::secrets::content;

/// JSON as editors' settings have it.
const WITH_COMMENTS: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_loose_object_property_names: false,
    allow_trailing_commas: true,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

impl Config {
    pub(super) fn merge_file(
        &mut self,
        path: &Path,
        name: &str,
        from_project: bool,
        built_in: super::RuleLookup,
    ) {
        let ignored = |place: &str, cause: &dyn Display| {
            format!("{name}{place}: {cause}. The whole file is ignored")
        };
        // A cloned repository can hold a link to a device or a pipe, which this refuses.
        let content = match disk::if_present(content::read_text(path)) {
            Ok(Some(content)) => content,
            Ok(None) => return,
            Err(error) => return self.problems.push(ignored("", &error)),
        };
        match jsonc_parser::parse_to_ast(&content, &CollectOptions::default(), &WITH_COMMENTS) {
            Ok(parsed) => {
                let mut file = File {
                    config: self,
                    name,
                    from_project,
                    built_in,
                    line_ends: content.match_indices('\n').map(|(at, _)| at).collect(),
                };
                if let Some(root) = &parsed.value {
                    file.merge(root);
                }
            }
            Err(error) => {
                let place = format!(":{}:{}", error.line_display(), error.column_display());
                self.problems.push(ignored(&place, &syntax_cause(&error)));
            }
        }
    }
}

fn syntax_cause(error: &ParseError) -> String {
    let cause = error.kind().to_string().to_lowercase();
    let hint = if cause.contains("escape") {
        r"; in JSON, a regex's \s is written \\s"
    } else {
        ""
    };
    format!("not valid JSON ({}{hint})", text::printable(&cause))
}

/// One file being merged into `config`. Each reader gives nothing for a wrong value.
pub(super) struct File<'a> {
    pub config: &'a mut Config,
    pub from_project: bool,
    pub built_in: super::RuleLookup,
    name: &'a str,
    line_ends: Vec<usize>,
}

impl File<'_> {
    pub fn origin(&self, node: &impl Ranged) -> String {
        let line = self.line_ends.partition_point(|end| *end < node.start()) + 1;
        format!("{}:{line}", self.name)
    }

    pub fn report(&mut self, node: &impl Ranged, cause: impl Display) {
        let cause = text::shortened(&cause.to_string(), 300);
        let problem = format!("{}: {cause}", self.origin(node));
        self.config.problems.push(problem);
    }

    fn expect<T>(&mut self, found: Option<T>, field: &ObjectProp, kind: &str) -> Option<T> {
        if found.is_none() {
            let key = field.name.as_str();
            self.report(&field.value, format!("\"{key}\" must be {kind}"));
        }
        found
    }

    /// The fields of an object that are among `keys`. `what` names the object in messages.
    pub fn fields<'v>(
        &mut self,
        value: &'v Value<'v>,
        what: &str,
        keys: &[&str],
    ) -> Vec<&'v ObjectProp<'v>> {
        let Some(object) = value.as_object() else {
            self.report(value, format!("{what} must be an object"));
            return Vec::new();
        };
        let mut known = Vec::with_capacity(object.properties.len());
        for field in &object.properties {
            let key = field.name.as_str();
            if keys.contains(&key) {
                known.push(field);
            } else {
                let (key, keys) = (text::shortened(key, 40), keys.join(", "));
                self.report(
                    field,
                    format!("unknown key \"{key}\" ({what} takes {keys})"),
                );
            }
        }
        known
    }

    pub fn list<'v>(&mut self, field: &'v ObjectProp<'v>) -> &'v [Value<'v>] {
        let list = self.expect(field.value.as_array(), field, "a list");
        list.map_or(&[], |list| &list.elements)
    }

    /// Each string of a list, with its node.
    pub fn strings<'v>(&mut self, field: &'v ObjectProp<'v>) -> Vec<(&'v str, &'v Value<'v>)> {
        let mut strings = Vec::new();
        for item in self.list(field) {
            match filled_string(item) {
                Some(string) => strings.push((string, item)),
                None => {
                    let key = field.name.as_str();
                    let cause = format!("each entry of \"{key}\" must be a string with text in it");
                    self.report(item, cause);
                }
            }
        }
        strings
    }

    pub fn string<'v>(&mut self, field: &'v ObjectProp<'v>) -> Option<&'v str> {
        let found = filled_string(&field.value);
        self.expect(found, field, "a string with text in it")
    }

    pub fn boolean(&mut self, field: &ObjectProp) -> Option<bool> {
        let found = field.value.as_boolean_lit().map(|literal| literal.value);
        self.expect(found, field, "true or false")
    }

    /// Also reads `1e9`, `10.0` and `"10"`.
    pub fn whole_number(&mut self, field: &ObjectProp, least: u64) -> Option<u64> {
        let digits = field.value.as_number_lit().map(|literal| literal.value);
        let found = (digits.or_else(|| filled_string(&field.value)))
            .and_then(|digits| digits.parse::<f64>().ok())
            .filter(|number| number.fract() == 0.0 && *number >= least as f64);
        let kind = format!("a whole number, {least} or more");
        self.expect(found, field, &kind).map(|number| number as u64)
    }

    pub fn choice<T: Copy>(&mut self, field: &ObjectProp, choices: &[(&str, T)]) -> Option<T> {
        let given = filled_string(&field.value).unwrap_or_default().trim();
        let is_given = |(name, _): &&(&str, T)| name.eq_ignore_ascii_case(given);
        if let Some((_, choice)) = choices.iter().find(is_given) {
            return Some(*choice);
        }
        let names: Vec<_> = choices
            .iter()
            .map(|(name, _)| format!("{name:?}"))
            .collect();
        self.expect(None, field, &format!("one of {}", names.join(", ")))
    }
}

fn filled_string<'v>(value: &'v Value) -> Option<&'v str> {
    let string = value.as_string_lit().map(|literal| &*literal.value);
    string.filter(|string| !string.is_empty())
}
