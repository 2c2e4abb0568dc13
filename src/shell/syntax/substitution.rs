//! Reads what starts with `$` or a backquote.

use super::tokens::Lexer;
use super::{Node, Parameter, Part, is_name_char};
use crate::shell::escapes::find_unescaped;

const OPERATORS: [&str; 19] = [
    ":-", ":=", ":+", ":?", ":", "-", "=", "+", "?", "##", "#", "%%", "%", "//", "/", "^^", ",,",
    "^", ",",
];
const SPECIAL_NAMES: [&str; 7] = ["@", "*", "#", "?", "$", "!", "-"];

impl<'a> Lexer<'a> {
    /// None for a `$` that stands for itself.
    pub fn dollar(&mut self, quoted: bool) -> Option<Part> {
        let start = self.at;
        self.at += 1;
        if let Some(parts) = self.arithmetic() {
            return Some(Part::Opaque(parts, self.since(start)));
        }
        if self.eat("(") {
            return Some(Part::Command(self.substitution(), self.since(start)));
        }
        if self.eat("[") {
            return Some(Part::Opaque(self.bracketed(']', true), self.since(start)));
        }
        if self.eat("{") {
            return Some(self.braced_parameter(start, quoted));
        }
        let splits = self.zsh_splitting();
        let rest = self.rest();
        let name = if rest.starts_with(|c: char| c.is_ascii_digit()) {
            self.at += 1;
            &rest[..1]
        } else {
            self.parameter_name()
        };
        if name.is_empty() {
            self.at = start;
            return None;
        }
        let is_indexed = self.is_zsh && self.rest().starts_with('[') && self.rest().contains(']');
        let subscript = if is_indexed && self.eat("[") {
            self.bracketed(']', true)
        } else {
            Vec::new()
        };
        let modifiers = self.zsh_modifiers();
        Some(Part::Parameter(Box::new(Parameter {
            name: name.to_owned(),
            splits,
            subscript,
            operator: if modifiers.is_empty() { "" } else { ":" },
            operand: Vec::from_iter(modifiers.get(1..).map(|it| Part::Bare(it.to_owned()))),
            source: self.since(start),
        })))
    }

    fn zsh_splitting(&mut self) -> bool {
        let is_flagged = self.is_zsh
            && self
                .rest()
                .trim_start_matches(['=', '~'])
                .starts_with(is_name_char);
        is_flagged && self.eat_one_of(&["=~", "~=", "=", "~"]).is_some()
    }

    /// The `:h:t` of `$file:h:t`.
    fn zsh_modifiers(&mut self) -> &'a str {
        let start = self.at;
        while self.is_zsh
            && matches!(self.rest().as_bytes(), [b':', letter, ..] if b"htrelaAPu".contains(letter))
        {
            self.at += 2;
        }
        &self.text[start..self.at]
    }

    fn parameter_name(&mut self) -> &'a str {
        match self.eat_one_of(&SPECIAL_NAMES) {
            Some(name) => name,
            None => self.eat_while(is_name_char),
        }
    }

    fn braced_parameter(&mut self, start: usize, quoted: bool) -> Part {
        // `${ command; }` is newer than the grammar: its words are left to the scan.
        if self.rest().starts_with([' ', '\t', '\n', '|']) {
            self.broken = true;
            return Part::Bare(String::new());
        }
        let splits = self.zsh_splitting();
        let mut name = self.parameter_name().to_owned();
        let subscript = if self.eat("[") {
            self.bracketed(']', true)
        } else {
            Vec::new()
        };
        let operator = self.eat_one_of(&OPERATORS).unwrap_or_default();
        let is_pattern = operator.starts_with(['#', '%', '/']);
        let operand = self.bracketed('}', quoted && !is_pattern);
        if operator.is_empty() && !operand.is_empty() {
            name.clear();
        }
        Part::Parameter(Box::new(Parameter {
            name,
            splits,
            subscript,
            operator,
            operand,
            source: self.since(start),
        }))
    }

    /// Reads `((...))`, unless it is a subshell that starts with another.
    pub fn arithmetic(&mut self) -> Option<Vec<Part>> {
        if self.ran_out || !self.rest().strip_prefix("((").is_some_and(closes_doubled) {
            return None;
        }
        self.at += 2;
        let parts = self.bracketed(')', true);
        self.broken |= !self.eat(")");
        Some(parts)
    }

    /// Reads commands up to and past a `)`.
    pub fn substitution(&mut self) -> Box<Node> {
        let outer = std::mem::take(&mut self.heredocs);
        let tree = self.script(true);
        let unread = std::mem::replace(&mut self.heredocs, outer);
        self.heredocs.extend(unread);
        Box::new(tree)
    }

    pub fn backquoted(&mut self, in_double_quotes: bool) -> Part {
        let start = self.at;
        self.at += 1;
        let mut text = String::new();
        let mut chars = self.escaped_until('`').chars().peekable();
        while let Some(c) = chars.next() {
            let escaped =
                |next: &char| "$`\\".contains(*next) || (in_double_quotes && *next == '"');
            text.push(
                chars
                    .next_if(|next| c == '\\' && escaped(next))
                    .unwrap_or(c),
            );
        }
        let tree = self.within(&text, |inner| inner.script(false));
        Part::Command(Box::new(tree), self.since(start))
    }
}

/// Whether the first `)` that closes nothing in `text` is followed by another.
fn closes_doubled(mut text: &str) -> bool {
    let mut depth = 0_usize;
    while let Some(at) = text.find(['(', ')', '\'', '"', '\\']) {
        let c = char::from(text.as_bytes()[at]);
        text = &text[at + 1..];
        let skipped = match c {
            ')' if depth == 0 => return text.starts_with(')'),
            ')' | '(' => {
                depth = if c == '(' { depth + 1 } else { depth - 1 };
                continue;
            }
            '\\' => text.chars().next().map(char::len_utf8),
            '\'' => text.find(c).map(|end| end + 1),
            _ => find_unescaped(text, c).map(|end| end + 1),
        };
        text = &text[skipped.unwrap_or(text.len())..];
    }
    false
}
