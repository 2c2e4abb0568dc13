//! What `.gitignore` and `.gitattributes` say about a path.

use std::path::Path;

use anyhow::Result;
use gix::attrs::StateRef;
use gix::index::entry::{Flags, Mode};
use gix::worktree::stack::state::{attributes, ignore};

use super::{Repo, as_bytes};
use gix::bstr::ByteSlice;

impl Repo {
    /// Whether an ignore rule matches. git applies them only to what it does not track.
    pub fn matches_ignore_rule(&self, path: &Path, is_folder: bool) -> Result<bool> {
        let mut slot = self.ignores.borrow_mut();
        let stack = match &mut *slot {
            Some(stack) => stack,
            None => {
                let source = ignore::Source::WorktreeThenIdMappingIfNotSkipped;
                // gix goes through all of an index for its ignore files, and reads from it only those not checked out.
                let index = self.index()?;
                let is_sparse = self
                    .flagged()?
                    .any(|it| it.flags.contains(Flags::SKIP_WORKTREE));
                let empty = gix::index::State::new(self.hash());
                slot.insert(
                    self.git
                        .excludes(if is_sparse { index } else { &empty }, None, source)?
                        .detach(),
                )
            }
        };
        let mode = if is_folder { Mode::DIR } else { Mode::FILE };
        Ok(stack
            .at_entry(
                &*as_bytes(&self.as_git_reads(path)),
                Some(mode),
                &self.objects,
            )?
            .is_excluded())
    }

    /// Whether a rule matches a path that git does not track.
    pub fn ignores(&self, path: &Path, is_folder: bool) -> Result<bool> {
        Ok(path != Path::new("")
            && self.matches_ignore_rule(path, is_folder)?
            && self.stages(path)?.is_empty())
    }

    /// A test for the `filter` attribute, which git-crypt and LFS set.
    pub fn filter_test(&self) -> Result<impl FnMut(&Path) -> Result<bool>> {
        self.attribute_test(&["filter"], |_, state| state.as_bstr().is_some())
    }

    /// A test for the paths of which a checkout can differ from the blob in more than line ends.
    pub fn rewrite_test(&self) -> Result<impl FnMut(&Path) -> Result<bool>> {
        let names = &["filter", "ident", "working-tree-encoding"];
        self.attribute_test(names, |_, state| state.is_set())
    }

    /// A test for the paths whose blob a checkout runs through a filter or gives CRLF line ends.
    pub fn checkout_conversion_test(&self) -> Result<impl FnMut(&Path) -> Result<bool>> {
        let is_crlf_everywhere = self.is_enabled("core.autocrlf") == Some(true)
            || self.setting("core.eol").is_some_and(|eol| eol == "crlf");
        let mut has_attribute = self.attribute_test(&["filter", "eol"], |name, state| {
            state
                .as_bstr()
                .is_some_and(|value| name == "filter" || value == "crlf")
        })?;
        Ok(move |path: &Path| Ok(is_crlf_everywhere || has_attribute(path)?))
    }

    fn attribute_test(
        &self,
        names: &'static [&'static str],
        counts: fn(&str, StateRef<'_>) -> bool,
    ) -> Result<impl FnMut(&Path) -> Result<bool>> {
        let source = attributes::Source::WorktreeThenIdMapping;
        let mut stack = self.git.attributes_only(self.index()?, source)?;
        let mut outcome = stack.selected_attribute_matches(names.iter().copied());
        Ok(move |path: &Path| {
            stack
                .at_path(path, Some(Mode::FILE))?
                .matching_attributes(&mut outcome);
            let mut found = outcome.iter_selected().map(|found| found.assignment);
            Ok(found.any(|found| counts(found.name.as_str(), found.state)))
        })
    }

    /// Whether git may write a file with other bytes than its blob has.
    pub fn may_convert(&self) -> Result<bool> {
        let index = self.index()?;
        let mut paths = index.entries().iter().map(|entry| entry.path(index));
        Ok((index.path_backing().contains_str(".gitattributes")
            && paths.any(|path| path.ends_with(b".gitattributes")))
            || self.setting("core.autocrlf").is_some()
            || self
                .git
                .attribute_global_paths()?
                .iter()
                .any(|file| file.exists())
            || self.common_dir.join("info/attributes").exists())
    }
}
