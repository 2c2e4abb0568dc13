//! The values that guard has read from secret files and the environment, and finding them in text.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use gix::bstr::ByteSlice;

use super::lead::Lead;
use super::spellings::spellings;
use super::{Basis, Found, label_of};
use crate::secrets::env_file::{self, Entry, EnvFile};
use crate::secrets::randomness::looks_random;
use crate::secrets::settings::settings;
use crate::secrets::values::{self, LINE_START, Part, Source};
use crate::secrets::variables::{Name, is_secret_name};
use crate::secrets::{has_env_format, templates};

/// If this many bytes of a random value's start or end appear in a text, that is not by chance.
const PIECE: usize = 10;

/// Holds secrets, so it has no `Debug`.
#[derive(Default, Clone)]
pub struct Known {
    /// By each way to spell it.
    values: BTreeMap<String, Value>,
    env_files: BTreeSet<PathBuf>,
    /// The values in their templates, which anyone can read.
    public: OnceLock<BTreeSet<String>>,
}

#[derive(Clone)]
struct Value {
    label: String,
    /// It is secret only after one of these. None if it is secret anywhere.
    leads: Option<Vec<Lead>>,
    /// Its start or its end alone is masked too, as where a test runner shortens it.
    is_found_in_pieces: bool,
    /// It is a stand-in, is made for browsers, or may be no secret at all.
    is_publishable: bool,
}

impl Known {
    pub fn add_environment(&mut self) {
        for (name, value) in std::env::vars_os() {
            let (name, value) = (name.to_string_lossy(), value.to_string_lossy());
            self.add(
                &name,
                values::secret_parts(&name, &value, Source::Environment),
            );
        }
    }

    /// A version of the file at `path`.
    pub fn add_content(&mut self, bytes: &[u8], path: &Path) -> io::Result<()> {
        let file = EnvFile::from_bytes(bytes);
        if has_env_format(path) && file.text().contains('\0') {
            // Its values would never be found.
            return Err(io::Error::new(
                io::ErrorKind::InvalidData,
                env_file::NOT_TEXT,
            ));
        }
        let mut rest = settings(file.text());
        if has_env_format(path) || file.unread_lines.is_empty() {
            for entry in &file.entries {
                self.add(&entry.name, parts_of_entry(entry));
            }
            // The rest may be a key that was commented out.
            let read: BTreeSet<_> = file.entries.iter().map(|it| &it.value).collect();
            rest.retain(|(_, value)| !read.contains(value));
            self.env_files.insert(path.to_owned());
            self.public.take();
        }
        for (name, value) in rest {
            self.add(&label_for(&name, path), parts_of_setting(&name, &value));
        }
        Ok(())
    }

    fn add(&mut self, name: &str, parts: Vec<Part>) {
        for part in parts {
            self.add_part(&label_of(name), &part);
        }
    }

    fn add_part(&mut self, label: &str, part: &Part) {
        let is_stand_in = values::is_stand_in(&part.text);
        let is_publishable = !(part.is_distinctive || part.is_conclusive)
            || is_stand_in
            || Name::of(label).is_for_browsers();
        // Keys, JWTs and URLs start as others of their kind do.
        let has_common_start =
            part.lead == LINE_START || part.text.starts_with("eyJ") || part.text.contains(':');
        let is_found_in_pieces =
            !has_common_start && part.text.len() > PIECE + 4 && looks_random(&part.text);
        for spelling in spellings(&part.text) {
            let is_found_in_pieces = is_found_in_pieces && spelling == part.text;
            let value = self.values.entry(spelling).or_insert_with(|| Value {
                label: label.to_owned(),
                leads: Some(Vec::new()),
                is_found_in_pieces,
                is_publishable,
            });
            value.is_publishable &= is_publishable;
            let Some(leads) = &mut value.leads else {
                continue;
            };
            if part.is_distinctive {
                value.label = label.to_owned();
                value.leads = None;
            } else if !part.lead.is_empty() {
                let is_common_word = is_stand_in && part.text.chars().all(char::is_lowercase);
                leads.push(Lead {
                    text: part.lead.clone(),
                    label: label.to_owned(),
                    is_conclusive: part.is_conclusive && !is_common_word,
                });
            }
        }
    }

    /// Whether a template has the value. Most output holds none, and then no template is read.
    pub fn is_public(&self, value: &str) -> bool {
        let read = || {
            let values = templates::public_values(self.env_files.iter().map(PathBuf::as_path));
            values.iter().flat_map(|it| spellings(it)).collect()
        };
        self.public.get_or_init(read).contains(value)
    }

    pub fn find(&self, text: &[u8], found: &mut Vec<Found>) {
        for (spelling, value) in &self.values {
            for start in text.find_iter(spelling) {
                let range = start..start + spelling.len();
                let (label, basis) = match &value.leads {
                    None => (&value.label, Basis::KnownValue),
                    Some(leads) => match leads.iter().find(|lead| lead.is_before(text, &range)) {
                        Some(lead) => (&lead.label, Basis::KnownLine),
                        None => continue,
                    },
                };
                if self.is_public(spelling) {
                    break;
                }
                found.push(Found::new(range, label, basis));
            }
        }
    }

    /// The start or the end of a random value that was cut short.
    pub fn find_pieces(&self, text: &[u8], found: &mut Vec<Found>) {
        for (spelling, value) in self.values.iter().filter(|(_, it)| it.is_found_in_pieces) {
            for piece in pieces_of(spelling.as_bytes(), text) {
                if looks_random(&text[piece.clone()].to_str_lossy()) && !self.is_public(spelling) {
                    found.push(Found::new(piece, &value.label, Basis::KnownValue));
                }
            }
        }
    }

    /// Whether it knows a value that must stay out of git.
    pub fn has_unpublishable(&self) -> bool {
        self.values.values().any(|it| !it.is_publishable)
    }

    pub fn is_publishable(&self, spelling: &[u8]) -> bool {
        self.values
            .get(&*spelling.to_str_lossy())
            .is_none_or(|it| it.is_publishable)
    }

    /// Where a value starts that more text could complete.
    pub fn unfinished(&self, text: &[u8]) -> Option<usize> {
        let starts = self.values.iter().filter_map(|(spelling, value)| {
            // What follows a plain value decides whether it is one.
            let longest = spelling.len() - usize::from(value.leads.is_none());
            let is_led = |at: usize| {
                let follows = |lead: &Lead| lead.is_before(text, &(at..text.len()));
                value
                    .leads
                    .as_ref()
                    .is_none_or(|leads| leads.iter().any(follows))
            };
            let mut starts = text.len().saturating_sub(longest)..text.len();
            starts.find(|at| spelling.as_bytes().starts_with(&text[*at..]) && is_led(*at))
        });
        starts.min()
    }
}

/// Where `text` has the start or the end of `whole`, but not all of it.
fn pieces_of<'a>(whole: &'a [u8], text: &'a [u8]) -> impl Iterator<Item = Range<usize>> + 'a {
    let same = |(a, b): &(&u8, &u8)| a == b;
    // A prefix such as `sk_live_` is no secret, so 8 more bytes must follow it.
    let prefix_end = whole[..PIECE + 4].rfind_byteset(b"_-");
    let shortest_start = prefix_end.map_or(0, |at| at + 9);
    let starts = text.find_iter(&whole[..PIECE]).map(move |start| {
        let pairs = text[start..].iter().zip(whole);
        start..start + pairs.take_while(same).count()
    });
    let ends = text
        .find_iter(&whole[whole.len() - PIECE..])
        .map(move |at| {
            let end = at + PIECE;
            let pairs = text[..end].iter().rev().zip(whole.iter().rev());
            end - pairs.take_while(same).count()..end
        });
    starts
        .filter(move |it| it.len() >= shortest_start)
        .chain(ends)
        .filter(move |it| it.len() < whole.len())
}

/// The name for a mask. A line of a key can hold an `=`, and then its "name" is half of the secret,
/// so the file's name takes the place of any that does not look like a variable's.
pub fn label_for(name: &str, file: &Path) -> String {
    let is_variable =
        name.len() < 40 && (name.contains('_') || name.bytes().all(|it| it.is_ascii_uppercase()));
    if env_file::is_name(name) && (is_secret_name(name) || is_variable) {
        return name.to_owned();
    }
    file.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

/// For a line that may be a comment, where `Note: the key is here` sets nothing.
pub fn parts_of_setting(name: &str, value: &str) -> Vec<Part> {
    let is_prose = value.contains(' ') && !Name::of(name).is_conclusive();
    values::secret_parts(if is_prose { "" } else { name }, value, Source::SecretFile)
}

/// As each loader reads it.
fn parts_of_entry(entry: &Entry) -> Vec<Part> {
    let parts_of = |value: &str| values::secret_parts(&entry.name, value, Source::SecretFile);
    let mut parts = parts_of(&entry.value);
    let is_read_alike = |byte: u8| byte.is_ascii_alphanumeric() || b"-_./:@=+".contains(&byte);
    if !parts.is_empty() && !entry.value.bytes().all(is_read_alike) {
        // A reading that only adds the quotes or the comment needs no mask of its own.
        let differs = |it: &String| !it.contains(&entry.value) && !it.starts_with(['"', '\'']);
        for reading in entry.readings().into_iter().filter(differs) {
            parts.extend(parts_of(&reading));
        }
    }
    parts
}
