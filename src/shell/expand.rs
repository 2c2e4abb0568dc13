//! Expands words as far as can be known, following the commands inside them on the way.

use super::braces::{self, Atom};
use super::holes::{UNKNOWN, is_known};
use super::limits::STEP;
use super::state::State;
use super::syntax::{Node, Part, Token, is_name};
use super::walk::Walker;
use super::{Origin, Word, glob};

#[derive(Default)]
pub struct Field {
    pub text: String,
    /// The text with its quoted glob characters escaped.
    pub pattern: String,
    expanded: bool,
    /// Quotes make a word even of nothing.
    exists: bool,
}

/// The words that one word is turning into.
#[derive(Default)]
pub struct Fields {
    done: Vec<Field>,
    current: Field,
    /// Off in an assignment or a heredoc, where the result is one string.
    splits: bool,
}

impl Fields {
    fn push(&mut self, text: &str, quoted: bool) {
        let field = &mut self.current;
        field.exists |= quoted || !text.is_empty();
        field.text.push_str(text);
        for c in text.chars() {
            if c == '\\' || (quoted && matches!(c, '*' | '?' | '[' | ']')) {
                field.pattern.push('\\');
            }
            field.pattern.push(c);
        }
    }

    fn end_field(&mut self) {
        let field = std::mem::take(&mut self.current);
        self.done.extend(field.exists.then_some(field));
    }

    /// Adds what a variable or a substitution gave. Several values make a word each.
    pub fn push_values(&mut self, values: &[String], quoted: bool, state: &State) {
        let separators = state.value("IFS").unwrap_or(" \t\n");
        let separates = |c| self.splits && !quoted && separators.contains(c);
        let pieces: Vec<_> = values
            .iter()
            .flat_map(|value| value.split(separates))
            .collect();
        for (index, piece) in pieces.into_iter().enumerate() {
            match index {
                0 => {}
                _ if self.splits => self.end_field(),
                _ => self.push(" ", true),
            }
            self.push(piece, quoted);
            self.current.expanded = true;
        }
    }
}

impl Walker {
    pub fn expand_words(&mut self, tokens: &[Token], state: &mut State) -> Vec<Word> {
        let mut words = Vec::with_capacity(tokens.len());
        for token in tokens {
            let mut fields = Fields {
                splits: true,
                ..Fields::default()
            };
            if braces::may_expand(&token.parts) {
                self.expand_braces(token, &mut fields, state);
            } else {
                self.expand_parts(&token.parts, false, &mut fields, state);
            }
            fields.end_field();
            self.budget.spend(fields.done.len() * STEP / 4);
            for field in fields.done {
                self.push_matches(field, state, &mut words);
            }
        }
        words
    }

    pub fn expand_values(&mut self, tokens: &[Token], state: &mut State) -> Vec<String> {
        let words = self.expand_words(tokens, state);
        words.into_iter().map(|word| word.text).collect()
    }

    /// Expands to one string, with no splitting and no globbing.
    pub fn expand_text(&mut self, parts: &[Part], state: &mut State) -> Field {
        let mut fields = Fields::default();
        self.expand_parts(parts, false, &mut fields, state);
        fields.current
    }

    fn expand_braces(&mut self, token: &Token, fields: &mut Fields, state: &mut State) {
        let Some(words) = braces::expand(&token.parts, &mut self.budget) else {
            let whole = self.expand_text(&token.parts, state).text;
            let (before, braces) = whole.split_at(whole.find('{').unwrap_or(0));
            return fields.push(&format!("{before}{}", self.holes.written(braces)), true);
        };
        for word in words {
            let mut bare = String::new();
            for atom in word {
                match atom {
                    Atom::Char(c) => bare.push(c),
                    Atom::Part(part) => {
                        self.push_bare(&std::mem::take(&mut bare), fields, state);
                        self.expand_part(part, false, fields, state);
                    }
                }
            }
            self.push_bare(&bare, fields, state);
            fields.end_field();
        }
    }

    pub fn expand_parts(
        &mut self,
        parts: &[Part],
        quoted: bool,
        fields: &mut Fields,
        state: &mut State,
    ) {
        for part in parts {
            if self.budget.spend(1) {
                self.expand_part(part, quoted, fields, state);
            }
        }
    }

    fn expand_part(&mut self, part: &Part, quoted: bool, fields: &mut Fields, state: &mut State) {
        let values = match part {
            Part::Bare(text) => {
                self.budget.spend(text.len());
                return self.push_bare(text, fields, state);
            }
            Part::Quoted(text) => {
                self.budget.spend(text.len());
                return fields.push(text, true);
            }
            Part::DoubleQuoted(parts) if parts.is_empty() => return fields.push("", true),
            Part::DoubleQuoted(parts) => return self.expand_parts(parts, true, fields, state),
            Part::Parameter(parameter) => {
                return self.expand_parameter(parameter, quoted, fields, state);
            }
            Part::GlobGroup(parts) => {
                self.expand_text(parts, state);
                return widen_glob_group(&mut fields.current);
            }
            Part::Command(body, source) => vec![self.substitute(body, source.as_str(), state)],
            Part::Process(body) => vec![self.substitute_process(body, state)],
            Part::Array(items) => self.expand_values(items, state),
            Part::Opaque(parts, source) => {
                self.expand_text(parts, state);
                state.forget_counters(source.as_str());
                vec![self.holes.written(source.as_str()).into()]
            }
        };
        fields.push_values(&values, quoted, state);
    }

    fn push_bare(&mut self, mut text: &str, fields: &mut Fields, state: &State) {
        // As in `of=~/disk.img`, which bash treats like an assignment.
        if let Some((name, _)) = text.split_once("=~").filter(|(name, _)| is_name(name)) {
            fields.push(&text[..=name.len()], false);
            text = &text[name.len() + 1..];
        } else if fields.current.exists || !text.starts_with('~') {
            return fields.push(text, false);
        }
        let (tilde, rest) = text.split_at(text.find('/').unwrap_or(text.len()));
        let variable = match tilde {
            "~" => "HOME",
            "~+" => "PWD",
            "~-" => "OLDPWD",
            _ => "",
        };
        let folder = self.values_of(variable, state);
        let folder = folder.unwrap_or_else(|| vec![self.holes.written(tilde).into()]);
        fields.push_values(&folder, true, state);
        fields.push(rest, false);
    }

    fn substitute(&mut self, body: &Node, written: &str, state: &State) -> String {
        let output = self.output_of(body, state);
        self.budget.spend(output.len());
        let output = output.trim_end_matches('\n');
        if is_known(output) {
            return output.to_owned();
        }
        output.replace(UNKNOWN, &self.holes.written(written).to_string())
    }

    fn substitute_process(&mut self, body: &Node, state: &State) -> String {
        let output = self.output_of(body, state);
        self.made_up_names += 1;
        let name = format!("/dev/fd/{}", 62 + self.made_up_names);
        self.files.insert(name.clone().into(), output);
        name
    }

    fn push_matches(&mut self, field: Field, state: &State, words: &mut Vec<Word>) {
        if !glob::is_pattern(&field.pattern) || !is_known(&field.text) {
            let origin = if field.expanded {
                Origin::Expanded
            } else {
                Origin::Literal
            };
            return words.push(Word::new(field.text, origin));
        }
        words.extend(self.glob_words(&field.text, &field.pattern, state));
    }
}

/// Takes `!(a|b)` and its kin as `*`, which matches at least as much, and drops a zsh qualifier.
fn widen_glob_group(field: &mut Field) {
    if field.pattern.ends_with(['!', '@', '+', '?', '*']) {
        for text in [&mut field.text, &mut field.pattern] {
            text.pop();
            text.push('*');
        }
    }
}
