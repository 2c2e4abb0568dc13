//! Finds where a heredoc ends, and what in it is expanded.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::rc::Rc;

use super::tokens::Lexer;
use super::words::Within;
use super::{Part, Token};

/// A heredoc whose body starts on the next line.
pub struct Pending {
    delimiter: String,
    expands: bool,
    strips_tabs: bool,
    body: Rc<OnceCell<Vec<Part>>>,
}

impl<'a> Lexer<'a> {
    pub fn expect_heredoc(&mut self, word: &Token, strips_tabs: bool) -> Rc<OnceCell<Vec<Part>>> {
        let written = word.source.as_str();
        let body = Rc::new(OnceCell::new());
        self.heredocs.push(Pending {
            delimiter: shlex::Shlex::new(written).next().unwrap_or_default(),
            expands: !written.contains(['\'', '"', '\\']),
            strips_tabs,
            body: body.clone(),
        });
        body
    }

    pub fn read_heredocs(&mut self, in_substitution: bool) {
        for heredoc in std::mem::take(&mut self.heredocs) {
            let text = self.heredoc_text(&heredoc, in_substitution);
            let comments = self.comments.len();
            let parts = if heredoc.expands {
                self.within(&text, |inner| inner.parts(Within::Heredoc))
            } else {
                vec![Part::Quoted(text)]
            };
            self.comments.truncate(comments);
            heredoc.body.get_or_init(|| parts);
        }
    }

    fn heredoc_text(&mut self, heredoc: &Pending, in_substitution: bool) -> String {
        let mut text = String::new();
        while !self.rest().is_empty() {
            if heredoc.strips_tabs {
                self.eat_while(|c| c == '\t');
            }
            let after_delimiter = self.rest().strip_prefix(&heredoc.delimiter);
            if in_substitution && after_delimiter.is_some_and(|rest| rest.starts_with(')')) {
                self.at += heredoc.delimiter.len();
                break;
            }
            let line = self.heredoc_line(heredoc.expands);
            if line.trim_end_matches('\r') == heredoc.delimiter {
                break;
            }
            text.push_str(&line);
            text.push('\n');
        }
        text
    }

    fn heredoc_line(&mut self, joins_lines: bool) -> Cow<'a, str> {
        let mut line = Cow::Borrowed("");
        loop {
            let piece = self.eat_while(|c| c != '\n');
            let backslashes = piece.len() - piece.trim_end_matches('\\').len();
            if !(self.eat("\n") && joins_lines && backslashes % 2 == 1) {
                return line + piece;
            }
            line += &piece[..piece.len() - 1];
        }
    }
}
