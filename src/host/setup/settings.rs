//! A host's JSON file, edited so that everything else in it stays as it was typed.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::CstRootNode;
use serde_json::{Map, Value};

use super::json_edit::update_object;
use crate::model::places;
use crate::model::text_file::{self, Storage};
use crate::platform::disk;

/// What the host's own parser accepts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    Json,
    JsonWithComments,
}

pub struct Settings {
    path: PathBuf,
    storage: Storage,
    tree: CstRootNode,
    /// Whether the file starts with a byte order mark. Clear it to get UTF-8 without one.
    pub bom: bool,
    /// Always an object. Change it, then [`Self::save`].
    pub value: Value,
}

impl Settings {
    /// A missing or empty file has no settings.
    pub fn read(path: &Path, syntax: Syntax) -> Result<Self> {
        let (json, storage) = read_to_edit(path)?.unwrap_or_default();
        let invalid = || format!("{} is not valid JSON", path.display());
        if syntax == Syntax::Json && !json.trim().is_empty() {
            serde_json::from_str::<Value>(&json).with_context(invalid)?;
        }
        let options = ParseOptions {
            allow_missing_commas: false,
            allow_loose_object_property_names: false,
            allow_single_quoted_strings: false,
            ..ParseOptions::default()
        };
        let tree = CstRootNode::parse(&json, &options).with_context(invalid)?;
        let value = tree.to_serde_value().unwrap_or_else(|| Map::new().into());
        if !value.is_object() {
            bail!("{} does not hold a JSON object", path.display());
        }
        Ok(Self {
            path: path.to_owned(),
            bom: storage.has_bom(),
            storage,
            tree,
            value,
        })
    }

    /// Returns whether there was anything to write.
    pub fn save(self) -> Result<bool> {
        let Some(text) = self.changed_text()? else {
            return Ok(false);
        };
        self.write(&text)?;
        Ok(true)
    }

    /// Saves after a removal. A file with nothing left in it goes too, unless it is a link.
    pub fn save_or_delete(self) -> Result<bool> {
        let Some(text) = self.changed_text()? else {
            return Ok(false);
        };
        let rest: String = text.split_whitespace().collect();
        if matches!(&*rest, "{}" | r#"{"version":1}"#) && !self.path.is_symlink() {
            remove_file(&self.path)?;
        } else {
            self.write(&text)?;
        }
        Ok(true)
    }

    fn write(mut self, text: &str) -> Result<()> {
        if !self.bom {
            self.storage.remove_bom();
        }
        write(&self.path, &self.storage.encode(text))
    }

    fn changed_text(&self) -> Result<Option<String>> {
        let before = self.tree.to_serde_value();
        if before.unwrap_or_else(|| Map::new().into()) == self.value
            && self.bom == self.storage.has_bom()
        {
            return Ok(None);
        }
        if let Value::Object(members) = &self.value {
            update_object(&self.tree.object_value_or_set(), members);
        }
        let text = self.tree.to_string();
        let edited = CstRootNode::parse(&text, &ParseOptions::default())?;
        // A repeated key can make the edit land on the copy that the host ignores.
        if edited.to_serde_value().as_ref() != Some(&self.value) {
            bail!("{} has a key twice: remove one", self.path.display());
        }
        Ok(Some(text))
    }
}

pub fn read_if_present(path: &Path) -> Result<Option<String>> {
    Ok(read_to_edit(path)?.map(|(text, _)| text))
}

fn read_to_edit(path: &Path) -> Result<Option<(String, Storage)>> {
    let bytes = disk::if_present(fs::read(path));
    let bytes = bytes.with_context(|| format!("cannot read {}", path.display()))?;
    Ok(bytes.map(|bytes| text_file::decode_to_edit(&bytes)))
}

pub fn remove_file(path: &Path) -> Result<()> {
    fs::remove_file(path).with_context(|| format!("cannot remove {}", path.display()))
}

/// Removes up to `levels` folders above a file that is gone, if they are empty.
pub fn remove_empty_folders_above(file: &Path, levels: usize) {
    for folder in file.ancestors().skip(1).take(levels) {
        // It fails on a folder that holds anything.
        let _ = fs::remove_dir(folder);
    }
}

/// Keeps the file's encoding, and any invalid bytes that came into `text` from [`read_if_present`].
pub fn replace_file(path: &Path, text: &str) -> Result<()> {
    let (_, storage) = read_to_edit(path)?.unwrap_or_default();
    write(path, &storage.encode(text))
}

/// A link stays a link.
fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let target = places::link_target(path);
    fs::create_dir_all(target.with_file_name(""))
        .and_then(|()| disk::replace(&target, bytes, &disk::usual_temporary()))
        .with_context(|| format!("cannot write {}", path.display()))
}
