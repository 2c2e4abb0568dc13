//! Reads the options in front of a program's operands.

use super::Word;

pub struct Options<'a> {
    given: Vec<(String, Option<&'a str>)>,
    /// Everything from the first word that is not an option.
    pub operands: &'a [Word],
}

/// Whether a list of names with spaces between holds this one.
pub fn listed(names: &str, name: &str) -> bool {
    names.contains(name) && names.split_ascii_whitespace().any(|each| each == name)
}

impl<'a> Options<'a> {
    /// `valued` lists the options that take a value, such as `"-u --user"`.
    pub fn parse(args: &'a [Word], valued: &str) -> Self {
        let mut options = Self {
            given: Vec::new(),
            operands: args,
        };
        while let [first, rest @ ..] = options.operands
            && first.text.starts_with('-')
            && first.text != "-"
        {
            options.operands = rest;
            match first.text.split_once('=') {
                _ if first.text == "--" => break,
                Some((name, value)) if name.starts_with("--") => {
                    options.given.push((name.to_owned(), Some(value)))
                }
                _ if listed(valued, &first.text) => options.add_valued(first.text.clone(), ""),
                _ if first.text.starts_with("--") => options.given.push((first.text.clone(), None)),
                _ => options.add_cluster(&first.text[1..], valued),
            }
        }
        options
    }

    fn add_cluster(&mut self, letters: &'a str, valued: &str) {
        for (at, letter) in letters.char_indices() {
            let name = format!("-{letter}");
            if listed(valued, &name) {
                return self.add_valued(name, &letters[at + letter.len_utf8()..]);
            }
            if !self.has(&name) && letter.is_ascii() {
                self.given.push((name, None));
            }
        }
    }

    fn add_valued(&mut self, name: String, attached: &'a str) {
        let mut value = attached;
        if let ("", [next, rest @ ..]) = (attached, self.operands) {
            value = &next.text;
            self.operands = rest;
        }
        self.given.push((name, Some(value)));
    }

    pub fn has(&self, names: &str) -> bool {
        self.given.iter().any(|(name, _)| listed(names, name))
    }

    pub fn value(&self, names: &str) -> Option<&'a str> {
        self.values(names).last()
    }

    pub fn values(&self, names: &str) -> impl Iterator<Item = &'a str> {
        let given = self
            .given
            .iter()
            .filter(move |(name, _)| listed(names, name));
        given.filter_map(|(_, value)| *value)
    }
}
