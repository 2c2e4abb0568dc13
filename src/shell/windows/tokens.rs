//! Cuts PowerShell and `cmd` text into commands and words.

use super::Flavor;
use crate::shell::limits::{Limit, MAX_NESTING, MAX_TOKENS};

/// A block repeats the text of the commands in it, so what is kept of each is bounded.
const MAX_SOURCE_CHARS: usize = 2_000;

pub struct Command {
    pub words: Vec<Vec<Piece>>,
    /// Its input is the output of the command before it.
    pub piped: bool,
    pub source: String,
}

pub enum Piece {
    Bare(String),
    Quoted(String),
    Variable(String),
    /// `(...)`, `$(...)` or `{...}`.
    Block(Vec<Command>),
}

pub struct Scanner<'a> {
    text: &'a str,
    at: usize,
    flavor: Flavor,
    depth: usize,
    count: usize,
    pub comments: Vec<String>,
    pub unclosed: bool,
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str, flavor: Flavor) -> Self {
        Self {
            text,
            at: 0,
            flavor,
            depth: 0,
            count: 0,
            comments: Vec::new(),
            unclosed: false,
        }
    }

    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn next(&mut self) -> Option<char> {
        let c = self.rest().chars().next()?;
        self.at += c.len_utf8();
        Some(c)
    }

    fn eat(&mut self, prefix: &str) -> bool {
        let found = self.rest().starts_with(prefix);
        self.at += if found { prefix.len() } else { 0 };
        found
    }

    fn until(&mut self, close: &str) -> &'a str {
        let rest = self.rest();
        let length = rest.find(close);
        self.unclosed |= length.is_none() && close != "\n";
        self.at += length.unwrap_or(rest.len());
        if close != "\n" {
            self.eat(close);
        }
        &rest[..length.unwrap_or(rest.len())]
    }

    /// Reads to the end of the text or past a closing bracket.
    pub fn commands(&mut self) -> Result<Vec<Command>, Limit> {
        self.depth += 1;
        if self.depth > MAX_NESTING {
            return Err(Limit::Nesting);
        }
        let mut commands = Vec::new();
        let mut piped = false;
        loop {
            let start = self.at;
            let words = self.words()?;
            if !words.is_empty() {
                let source = self.text[start..self.at]
                    .trim()
                    .chars()
                    .take(MAX_SOURCE_CHARS)
                    .collect();
                commands.push(Command {
                    words,
                    piped,
                    source,
                });
                piped = false;
            }
            match self.next() {
                Some('|') => piped = !self.eat("|"),
                Some(')' | '}') if self.depth > 1 => break,
                None => break,
                Some(_) => {}
            }
        }
        self.depth -= 1;
        Ok(commands)
    }

    fn words(&mut self) -> Result<Vec<Vec<Piece>>, Limit> {
        let is_powershell = self.flavor == Flavor::PowerShell;
        let mut words = Vec::new();
        let mut word = Vec::new();
        while let Some(c) = self.rest().chars().next() {
            if "\n|&)".contains(c) || (is_powershell && ";}".contains(c)) {
                if c != '&'
                    || !matches!(word.last(), Some(Piece::Bare(text)) if text.ends_with('>'))
                {
                    break;
                }
            } else if is_powershell && word.is_empty() && self.comment() {
                continue;
            }
            if words.is_empty() && matches!(word[..], [Piece::Variable(_)]) && self.eat("=") {
                words.extend([std::mem::take(&mut word), vec![Piece::Bare("=".into())]]);
                continue;
            }
            let is_blank = ["`\n", "`\r\n", "^\n", " ", "\t", "\r", ","]
                .iter()
                .any(|blank| self.eat(blank));
            let is_arrow =
                |word: &[Piece]| matches!(word, [Piece::Bare(text)] if text.ends_with('>'));
            let starts_arrow =
                c == '>' && !matches!(&word[..], [Piece::Bare(text)] if text.len() == 1);
            let ends_arrow = is_arrow(&word) && c != '>';
            if (is_blank || starts_arrow || ends_arrow) && !word.is_empty() {
                words.push(std::mem::take(&mut word));
                self.count += 1;
            }
            if self.count > MAX_TOKENS {
                return Err(Limit::Tokens);
            }
            if !is_blank {
                self.piece(&mut word, false)?;
            }
        }
        words.extend((!word.is_empty()).then_some(word));
        self.count += 1;
        Ok(words)
    }

    fn comment(&mut self) -> bool {
        let comment = match () {
            () if self.eat("<#") => self.until("#>"),
            () if self.eat("#") => self.until("\n"),
            () => return false,
        };
        self.comments.push(comment.trim_end().to_owned());
        true
    }

    fn piece(&mut self, word: &mut Vec<Piece>, quoted: bool) -> Result<(), Limit> {
        let Some(c) = self.next() else {
            return Ok(());
        };
        let piece = match (self.flavor, c) {
            (_, '"') if !quoted => return self.double_quoted(word),
            (_, '(') if !quoted => Piece::Block(self.commands()?),
            (Flavor::PowerShell, '{') if !quoted => Piece::Block(self.commands()?),
            (Flavor::PowerShell, '$') if self.eat("(") => Piece::Block(self.commands()?),
            (Flavor::PowerShell, '$') if self.eat("{") => {
                Piece::Variable(self.until("}").to_lowercase())
            }
            (Flavor::PowerShell, '$') => Piece::Variable(self.name()),
            (Flavor::PowerShell, '\'') if !quoted => Piece::Quoted(self.until("'").to_owned()),
            (Flavor::PowerShell, '@') if !quoted && self.eat("'") => {
                Piece::Quoted(self.until("\n'@").to_owned())
            }
            (Flavor::PowerShell, '@') if !quoted && self.eat("\"") => {
                Piece::Quoted(self.until("\n\"@").to_owned())
            }
            (Flavor::PowerShell, '`') | (Flavor::Cmd, '^') => {
                Piece::Quoted(self.next().into_iter().collect())
            }
            (Flavor::Cmd, '%') => {
                let name = self.name();
                self.eat("%");
                Piece::Variable(format!("env:{name}"))
            }
            _ => match (word.last_mut(), quoted) {
                (Some(Piece::Quoted(text)), true) | (Some(Piece::Bare(text)), false) => {
                    text.push(c);
                    return Ok(());
                }
                (_, true) => Piece::Quoted(c.into()),
                (_, false) => Piece::Bare(c.into()),
            },
        };
        word.push(piece);
        self.count += 1;
        Ok(())
    }

    fn double_quoted(&mut self, word: &mut Vec<Piece>) -> Result<(), Limit> {
        word.push(Piece::Quoted(String::new()));
        while !self.eat("\"") {
            if self.rest().is_empty() || self.count > MAX_TOKENS {
                self.unclosed = true;
                break;
            }
            self.piece(word, true)?;
        }
        Ok(())
    }

    fn name(&mut self) -> String {
        let rest = self.rest();
        let length = rest
            .find(|c: char| !c.is_alphanumeric() && c != '_' && c != ':')
            .unwrap_or(rest.len());
        self.at += length;
        rest[..length].to_lowercase()
    }
}
