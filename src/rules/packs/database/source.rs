//! Reads a value out of a config that is code, in Python, Ruby, JavaScript, PHP or Elixir.
//!
//! It runs nothing. It knows literals, look-ups of the environment with their defaults, and names
//! that are assigned once. All else is a doubt.

use std::path::{Path, PathBuf};

use super::variables::{Doubt, EnvFiles, Loading, Lookup};
use crate::programs::is_in;
use crate::secrets::content;

const READS_VARIABLE: &str = "os.environ os.environ.get os.getenv environ environ.get getenv env \
    env.str env.int config ENV.fetch System.get_env System.fetch_env! process.env Deno.env.get";
const CONVERTS: &str = "str int String Number parseInt String.to_integer";
const MAX_DEPTH: usize = 8;

pub struct Source<'a> {
    pub lookup: &'a Lookup<'a>,
    pub path: PathBuf,
    /// Without comments.
    pub text: String,
    pub files: EnvFiles,
}

impl<'a> Source<'a> {
    pub fn read(lookup: &'a Lookup<'a>, path: &Path) -> Result<Self, Doubt> {
        lookup.note_if_rewritten(path);
        let text = content::read_text(path).map_err(|_| {
            let name = path.file_name().unwrap_or_default().display();
            format!("guard cannot read {name}, which says which database is meant")
        })?;
        Self::new(lookup, path, &text)
    }

    pub fn new(lookup: &'a Lookup<'a>, path: &Path, text: &str) -> Result<Self, Doubt> {
        let markers: &[_] = match path.extension().and_then(|it| it.to_str()) {
            Some("py" | "exs" | "yml") => &["#"],
            Some("php") => &["#", "//", "/*"],
            _ => &["//", "/*"],
        };
        let text = without_comments(text, markers);
        Ok(Self {
            files: files_loaded_by(&text, lookup.dir()?),
            lookup,
            path: path.to_owned(),
            text,
        })
    }

    pub fn unclear(&self) -> Doubt {
        let name = self.path.file_name().unwrap_or_default().display();
        format!("guard cannot tell from {name} which database is meant")
    }

    /// What is in the brackets after `word`, which must occur just once.
    pub fn block_after(&self, word: &str) -> Result<&str, Doubt> {
        let found = match self.text.split(word).collect::<Vec<_>>()[..] {
            [_, after] => after.split_at_checked(after.find('{').unwrap_or(usize::MAX)),
            _ => None,
        };
        let is_plain = |c: char| c.is_alphanumeric() || c.is_whitespace() || "_:=\"'".contains(c);
        let found = found.filter(|(between, _)| between.chars().all(is_plain));
        let block = found.and_then(|(_, rest)| bracketed(rest));
        block.map(|(inner, _)| inner).ok_or_else(|| self.unclear())
    }

    /// The expression of `key` among the entries of a block, which `separator` divides.
    pub fn entry<'t>(
        &self,
        block: &'t str,
        separator: &str,
        key: &str,
    ) -> Result<Option<&'t str>, Doubt> {
        let mut found = None;
        for entry in split(block, separator) {
            if entry.starts_with("...") || entry.starts_with("**") {
                return Err(self.unclear());
            }
            let rest = entry.trim_start_matches(['"', '\'']).strip_prefix(key);
            let rest = rest.map(|rest| rest.trim_start_matches(['"', '\'']).trim_start());
            let value = rest.and_then(|rest| match rest {
                "" => Some(entry),
                _ => ["=>", "=", ":"].iter().find_map(|it| rest.strip_prefix(it)),
            });
            found = value.map(str::trim).or(found);
        }
        Ok(found)
    }

    /// The value of `key` in a block of entries with commas between them.
    pub fn value_in(&self, block: &str, key: &str) -> Result<Option<String>, Doubt> {
        (self.entry(block, ",", key)?).map_or(Ok(None), |expression| self.value(expression))
    }

    /// The expression that a name is given, if it is given just one.
    pub fn assigned(&self, name: &str) -> Result<&str, Doubt> {
        let expressions = split(&self.text, "\n").into_iter().filter_map(|statement| {
            let (left, right) = statement.split_once('=')?;
            let left = left.split(':').next()?.trim_end_matches(['+', '|']);
            (left.split_whitespace().next_back() == Some(name)).then_some(right.trim())
        });
        match expressions.collect::<Vec<_>>()[..] {
            [only] => Ok(only),
            _ => Err(self.unclear()),
        }
    }

    /// None for a null, or a variable that is not set.
    pub fn value(&self, expression: &str) -> Result<Option<String>, Doubt> {
        self.evaluate(expression, false, 0)
    }

    fn evaluate(
        &self,
        expression: &str,
        has_fallback: bool,
        depth: usize,
    ) -> Result<Option<String>, Doubt> {
        let text = expression.trim().trim_end_matches(';');
        let text = text.trim_end_matches(" as string").trim_end_matches('!');
        let inner = |text, has_fallback| self.evaluate(text, has_fallback, depth + 1);
        if depth > MAX_DEPTH {
            return Err(self.unclear());
        }
        for operator in ["||", "??", " or ", "?:"] {
            if let [first, _, ..] = split(text, operator)[..] {
                let rest = text[first.len()..].trim_start();
                return match inner(first, true)?.filter(|value| !value.is_empty()) {
                    None => inner(&rest[operator.trim().len()..], has_fallback),
                    value => Ok(value),
                };
            }
        }
        if let steps @ [_, _, ..] = &split(text, "/")[..] {
            let step =
                |path, name: &&'_ str| Ok(Some(join(path, self.evaluate(name, false, depth + 1)?)));
            return steps.iter().try_fold(None, step);
        }
        let quoted = text.strip_prefix('f').unwrap_or(text);
        if string_length(quoted) == Some(quoted.len()) {
            return self.string(quoted, quoted != text, depth).map(Some);
        }
        let is_name = |text: &str| text.chars().all(|c| c.is_alphanumeric() || c == '_');
        if let Some((object, name)) = text.rsplit_once('.')
            && is_in("process.env Bun.env env", object)
            && is_name(name)
        {
            return Ok(self.lookup.setting(name, &self.files, has_fallback));
        }
        match text {
            "None" | "null" | "nil" | "undefined" => return Ok(None),
            _ if text.chars().all(|c| c.is_ascii_digit()) => return Ok(Some(text.to_owned())),
            _ if is_name(text) => return inner(self.assigned(text)?, has_fallback),
            _ if text.contains("__file__") && !text.contains(['"', '\'']) => {
                let steps = text.matches(".parent").count() + text.matches("dirname(").count();
                let folder = self.path.ancestors().nth(steps);
                let folder = folder.filter(|_| !text.contains(".parents"));
                return Ok(Some(
                    folder.ok_or_else(|| self.unclear())?.display().to_string(),
                ));
            }
            _ => {}
        }
        let (function, arguments, rest) = call(text).ok_or_else(|| self.unclear())?;
        // Ruby gives a default as a block.
        let block = bracketed(rest).filter(|(_, after)| after.is_empty());
        match split(arguments, ",")[..] {
            _ if !rest.is_empty() && block.is_none() => Err(self.unclear()),
            [name, ref others @ ..] if is_in(READS_VARIABLE, function) => {
                let default = others.iter().find(|it| !it.starts_with("cast"));
                let default = default.map(|it| {
                    it.trim_start_matches("default")
                        .trim_start_matches([' ', '='])
                });
                let default = default.or(block.map(|(inner, _)| inner));
                let name = inner(name, false)?.unwrap_or_default();
                match self
                    .lookup
                    .setting(&name, &self.files, has_fallback || default.is_some())
                {
                    None => default.map_or(Ok(None), |it| inner(it, has_fallback)),
                    value => Ok(value),
                }
            }
            [value, ..] if is_in(CONVERTS, function) => inner(value, has_fallback),
            [name] if function == "database_path" => {
                Ok(Some(join(Some("database".to_owned()), inner(name, false)?)))
            }
            [folder, name] if function == "os.path.join" => {
                Ok(Some(join(inner(folder, false)?, inner(name, false)?)))
            }
            _ => Err(self.unclear()),
        }
    }

    fn string(&self, quoted: &str, is_formatted: bool, depth: usize) -> Result<String, Doubt> {
        let opening = match &quoted[..1] {
            _ if is_formatted => "{",
            "`" => "${",
            "\"" => "#{",
            _ => "\n",
        };
        let (mut text, mut rest) = (String::new(), &quoted[1..quoted.len() - 1]);
        while let Some((before, after)) = rest.split_once(opening) {
            let expression;
            (expression, rest) = after.split_once('}').ok_or_else(|| self.unclear())?;
            text = text
                + before
                + &self
                    .evaluate(expression, false, depth + 1)?
                    .unwrap_or_default();
        }
        if quoted.contains('\\') {
            Err(self.unclear())
        } else {
            Ok(text + rest)
        }
    }
}

/// Goes by the loaders and the file names that the code mentions.
pub fn files_loaded_by(text: &str, folder: &Path) -> EnvFiles {
    let mentions = |words: &[&str]| words.iter().any(|word| text.contains(word));
    let quoted = text.split(['"', '\'', '`']);
    let is_env_file = |it: &&str| it.contains(".env") && !it.contains([' ', '\n', '(', ')']);
    let mut names: Vec<_> = quoted.filter(is_env_file).collect();
    names.push(".env");
    let loading = if !mentions(&["dotenv", "read_env", "decouple", "loadEnv"]) {
        Loading::Perhaps
    } else if mentions(&["override", "overwrite"]) {
        Loading::Overriding
    } else {
        Loading::InSomeOrder
    };
    if loading == Loading::Perhaps || mentions(&["loadEnv", "dotenv-flow"]) {
        names.extend([".env.local", ".env.development"]);
    }
    EnvFiles::new(folder, &names, loading)
}

fn join(folder: Option<String>, name: Option<String>) -> String {
    let path = Path::new(&folder.unwrap_or_default()).join(name.unwrap_or_default());
    path.display().to_string()
}

/// The function of `f(a, b) rest` or `f[a]`, its arguments, and what follows them.
pub fn call(text: &str) -> Option<(&str, &str, &str)> {
    let (function, rest) = text.split_at(text.find(['(', '['])?);
    let (arguments, rest) = bracketed(rest)?;
    Some((function, arguments, rest))
}

/// What is inside the bracket that `text` starts with, and what follows it.
pub fn bracketed(text: &str) -> Option<(&str, &str)> {
    let mut chars = code_chars(text).skip(1);
    let (end, ..) = chars.find(|(.., depth)| *depth == 0)?;
    (text.starts_with(['(', '[', '{'])).then(|| (&text[1..end], text[end + 1..].trim()))
}

/// Splits where `separator` is outside all strings and brackets. Empty pieces are left out.
pub fn split<'t>(text: &'t str, separator: &str) -> Vec<&'t str> {
    let (mut pieces, mut start) = (Vec::new(), 0);
    for (at, _, depth) in code_chars(text) {
        if depth == 0 && at >= start && text[at..].starts_with(separator) {
            pieces.push(text[start..at].trim());
            start = at + separator.len();
        }
    }
    pieces.push(text[start..].trim());
    pieces.retain(|piece| !piece.is_empty());
    pieces
}

/// Each character outside strings, with its position and how many brackets are open after it.
/// A string counts as its opening quote.
pub fn code_chars(text: &str) -> impl Iterator<Item = (usize, char, usize)> {
    let (mut at, mut depth) = (0, 0usize);
    std::iter::from_fn(move || {
        let (start, c) = (at, text[at..].chars().next()?);
        at += string_length(&text[at..]).unwrap_or(c.len_utf8());
        depth = (depth + usize::from("([{".contains(c))).saturating_sub(")]}".contains(c).into());
        Some((start, c, depth))
    })
}

/// The length of the string that `text` starts with, quotes included.
fn string_length(text: &str) -> Option<usize> {
    let quotes = ["\"\"\"", "'''", "\"", "'", "`"];
    let quote = quotes.into_iter().find(|quote| text.starts_with(quote))?;
    let (bytes, mut at) = (text.as_bytes(), quote.len());
    while !bytes.get(at..)?.starts_with(quote.as_bytes()) {
        at += match bytes[at..] {
            [b'\n', ..] if matches!(quote, "\"" | "'") => return None,
            [b'\\', ..] => 2,
            // What Ruby and Elixir interpolate can have quotes of its own.
            [b'#', b'{', ..] => text[at..].find('}')?,
            _ => 1,
        };
    }
    Some(at + quote.len())
}

pub fn without_comments(mut text: &str, markers: &[&str]) -> String {
    let mut code = String::new();
    while let Some(c) = text.chars().next() {
        let comment = markers.iter().find(|marker| text.starts_with(**marker));
        let length = match comment {
            Some(&"/*") => text.find("*/").map_or(text.len(), |at| at + 2),
            Some(_) => text.find('\n').unwrap_or(text.len()),
            None => string_length(text).unwrap_or(c.len_utf8()),
        };
        if comment.is_none() {
            code.push_str(&text[..length]);
        }
        text = &text[length..];
    }
    code
}
