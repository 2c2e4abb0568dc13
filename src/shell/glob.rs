//! Matches shell patterns against text and against the files on disk.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use gix::glob::wildmatch;

use super::escapes::find_unescaped;
use super::limits::MAX_GLOB_ENTRIES;
use super::state::State;
use super::walk::Walker;

pub fn matches(pattern: &str, text: &[u8]) -> bool {
    wildmatch(pattern.into(), text.into(), wildmatch::Mode::empty())
}

/// Whether a pattern, in which quoted characters are escaped, can match more than itself.
pub fn is_pattern(pattern: &str) -> bool {
    let has_class = find_unescaped(pattern, '[').is_some_and(|at| pattern[at..].contains(']'));
    has_class || find_unescaped(pattern, '*').or(find_unescaped(pattern, '?')).is_some()
}

fn unescaped(pattern: &str) -> String {
    let mut escaped = false;
    let kept = |c: &char| {
        escaped = *c == '\\' && !escaped;
        !escaped
    };
    pattern.chars().filter(kept).collect()
}

impl Walker {
    /// The names that match, in order. None when there are too many to look through.
    pub fn glob(&mut self, pattern: &str, state: &State) -> Option<Vec<PathBuf>> {
        let is_absolute = pattern.starts_with('/');
        let base = if is_absolute { Some(Path::new("/")) } else { state.dir.as_deref() };
        let Some(base) = base.filter(|_| !state.remote) else {
            return Some(Vec::new());
        };
        let mut found = vec![PathBuf::from(if is_absolute { "/" } else { "" })];
        let mut unchecked = false;
        for component in pattern.trim_start_matches('/').split('/') {
            unchecked = !is_pattern(component);
            self.budget.spend(found.len() * (component.len() + 1));
            if unchecked {
                let name = unescaped(component);
                found.iter_mut().for_each(|path| path.push(&name));
                continue;
            }
            for folder in std::mem::take(&mut found) {
                let names = self.matching_names(&base.join(&folder), component, state)?;
                found.extend(names.iter().map(|name| folder.join(name)));
            }
        }
        found.retain(|path| !unchecked || base.join(path).symlink_metadata().is_ok());
        found.sort();
        Some(found)
    }

    fn matching_names(&mut self, folder: &Path, pattern: &str, state: &State) -> Option<Vec<OsString>> {
        let sees_dot_files = state.globs_dot_files || pattern.starts_with('.');
        let mut names = Vec::new();
        self.glob_entries += 1;
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            self.glob_entries += 1;
            if self.glob_entries > MAX_GLOB_ENTRIES || !self.budget.can_spare(pattern.len()) {
                return None;
            }
            let name = entry.file_name();
            let bytes = name.as_bytes();
            if (sees_dot_files || !bytes.starts_with(b".")) && matches(pattern, bytes) {
                names.push(name);
            }
        }
        Some(names)
    }
}
