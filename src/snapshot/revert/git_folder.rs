//! A `.git` folder that stands where a restore puts another, or none. Two are never merged.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::Result;
use gix::ObjectId;
use gix::bstr::ByteSlice;

use super::wanted::Want;
use crate::git::Repo;
use crate::platform::disk::{self, Stat};
use crate::snapshot::model::Value;
use crate::snapshot::store::reader::Reader;

pub struct InTheWay {
    pub path: PathBuf,
    /// Another takes its place, and it moves inside that one. Otherwise only the way back keeps it.
    pub is_replaced: bool,
    /// Its tips that the one in the snapshot never knew.
    pub unknown_tips: BTreeSet<ObjectId>,
}

/// Takes from `wanted` what should not be written to a `.git` that is still the snapshot's own.
pub fn find(
    wanted: &mut BTreeMap<PathBuf, Want>,
    reader: &Reader,
    stat: impl Fn(&Path) -> io::Result<Option<Stat>>,
) -> Result<Vec<InTheWay>> {
    let named: Vec<_> = wanted
        .iter()
        .filter(|(path, want)| {
            path.ends_with(".git") && !(want.is_implied() && want.value.is_folder())
        })
        .map(|(path, want)| (path.clone(), want.clone()))
        .collect();
    let mut found = Vec::<InTheWay>::new();
    for (path, want) in named {
        let is_inside_another = found.iter().any(|outer| path.starts_with(&outer.path));
        if is_inside_another || !stat(&path)?.is_some_and(|stat| stat.is_folder()) {
            continue;
        }
        let saved: Vec<_> = wanted
            .range(path.clone()..)
            .take_while(|(file, _)| file.starts_with(&path))
            .map(|(file, want)| (file.as_path(), &want.value))
            .collect();
        let likeness = if want.value.is_folder() {
            compare(&path, &saved, reader)?
        } else {
            Likeness::Other
        };
        match likeness {
            Likeness::Incomplete => {}
            Likeness::SameBut(index) => _ = wanted.remove(&index),
            Likeness::Other => {
                let left = saved.iter().map(|(file, _)| (*file, &wanted[*file].left));
                let known = tips_in(&path, saved.iter().copied().chain(left), reader);
                let tips = Repo::at(&path)
                    .and_then(|repo| Ok(repo.refs()?.tips()))
                    .unwrap_or_default();
                let unknown_tips = tips.difference(&known).copied().collect();
                found.push(InTheWay {
                    path,
                    is_replaced: want.value.is_folder(),
                    unknown_tips,
                });
            }
        }
    }
    Ok(found)
}

enum Likeness {
    /// The saved one, perhaps with files missing, as after a restore that was cut short.
    Incomplete,
    /// The saved one, with an index that git has written since.
    SameBut(PathBuf),
    Other,
}

fn compare(folder: &Path, saved: &[(&Path, &Value)], reader: &Reader) -> Result<Likeness> {
    let index = folder.join("index");
    let mut lacks_files = false;
    let mut has_other_index = false;
    for (file, content) in saved
        .iter()
        .filter_map(|(file, value)| Some((*file, value.content()?)))
    {
        match Stat::of(file)? {
            None => lacks_files = true,
            Some(stat) if reader.is_in(file, &stat, content) => {}
            Some(_) if file == index => has_other_index = true,
            Some(_) => return Ok(Likeness::Other),
        }
    }
    let is_saved = |file: &Path| saved.binary_search_by_key(&file, |(file, _)| file).is_ok();
    let refs = [
        disk::walk(&folder.join("refs"))?,
        disk::walk(&folder.join("packed-refs"))?,
    ]
    .concat();
    let is_new_ref = |(file, stat): &(PathBuf, Stat)| {
        stat.is_file() && !is_saved(file) && !super::write_files::is_temporary(file)
    };
    Ok(match (lacks_files, has_other_index) {
        (true, _) if has_other_index || refs.iter().any(is_new_ref) => Likeness::Other,
        (false, true) => Likeness::SameBut(index),
        _ => Likeness::Incomplete,
    })
}

/// Every object that the refs and reflogs of a saved `.git` name.
fn tips_in<'a>(
    folder: &Path,
    saved: impl Iterator<Item = (&'a Path, &'a Value)>,
    reader: &Reader,
) -> BTreeSet<ObjectId> {
    let places = ["HEAD", "refs", "packed-refs", "logs"].map(|name| folder.join(name));
    let of_refs = saved.filter(|(file, _)| places.iter().any(|place| file.starts_with(place)));
    let mut tips = BTreeSet::new();
    for text in of_refs.filter_map(|(_, value)| reader.bytes(value.content()?).ok()) {
        tips.extend(
            text.fields()
                .filter_map(|word| ObjectId::from_hex(word).ok()),
        );
    }
    tips
}

/// Where a replaced `.git` ends up.
pub fn aside(folder: &Path, undo_id: &str) -> PathBuf {
    folder.join(format!("guard-aside-{undo_id}"))
}
