//! Which paths a git stake covers, for the denial that names them and the save alike.

use std::path::Path;

use anyhow::Result;

use crate::git::pathspec::Pathspec;
use crate::git::{Item, Repo, Unlisted};
use crate::model::stake::GitStake;

pub struct Coverage {
    pub spec: Pathspec,
    is_of_ignored: bool,
    has_nested: bool,
}

impl Coverage {
    pub fn of(repo: &Repo, dir: &Path, stake: &GitStake) -> Result<Self> {
        let (pathspecs, has_nested) = match stake {
            GitStake::Edits { pathspecs, .. }
            | GitStake::Tracked { pathspecs }
            | GitStake::Staged { pathspecs }
            | GitStake::Submodules { pathspecs } => (&pathspecs[..], false),
            GitStake::Untracked { pathspecs, nested } | GitStake::Ignored { pathspecs, nested } => {
                (&pathspecs[..], *nested)
            }
            _ => (&[][..], false),
        };
        Ok(Self {
            spec: Pathspec::new(repo, dir, pathspecs)?,
            is_of_ignored: !matches!(stake, GitStake::Untracked { .. }),
            has_nested,
        })
    }

    /// `in_part` adds the ignored folders of which the stake may cover only some files.
    pub fn unlisted<'a>(&mut self, found: &'a Unlisted, in_part: bool) -> Vec<&'a Item> {
        let is_covered = |item: &&Item| {
            let (spec, path, is_folder) = (&mut self.spec, &item.path, item.stat.is_folder());
            let mut above = path.ancestors().skip(1).filter(|it| *it != Path::new(""));
            (self.has_nested || !item.is_repository)
                && (spec.matches(path, is_folder)
                    || above.any(|folder| spec.matches(folder, true))
                    || (in_part && self.is_of_ignored && is_folder && spec.may_match_below(path)))
        };
        if self.is_of_ignored {
            found.ignored.iter().filter(is_covered).collect()
        } else {
            found.untracked.iter().filter(is_covered).collect()
        }
    }
}
