//! A trial of `guard doctor --full`, and the folder and disk that the trials run on.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::project::Project;
use super::{Check, failed};
use crate::model::places::{Places, existing_part, resolve, worktree_of};
use crate::model::text::and_list;
use crate::platform::disk::{self, Stat};
use crate::platform::paths::{folds_case, ignores_unicode_form};

pub struct Trial {
    /// What holds if it passes.
    pub proves: &'static str,
    pub needs: Option<Ability>,
    pub run: fn(&Project) -> Result<()>,
}

impl Trial {
    pub const fn new(proves: &'static str, run: fn(&Project) -> Result<()>) -> Self {
        Self {
            proves,
            needs: None,
            run,
        }
    }

    pub const fn needing(self, ability: Ability) -> Self {
        Self {
            needs: Some(ability),
            ..self
        }
    }
}

/// What some disks do and others do not.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ability {
    IgnoreCase,
    MindCase,
    IgnoreUnicodeForm,
    Symlink,
    HardLink,
    Clone,
}

impl Ability {
    const ALL: [Self; 6] = [
        Self::IgnoreCase,
        Self::MindCase,
        Self::IgnoreUnicodeForm,
        Self::Symlink,
        Self::HardLink,
        Self::Clone,
    ];

    fn in_words(self) -> &'static str {
        match self {
            Self::IgnoreCase => "ignores case",
            Self::MindCase => "minds case",
            Self::IgnoreUnicodeForm => "ignores Unicode form",
            Self::Symlink => "makes symlinks",
            Self::HardLink => "makes hard links",
            Self::Clone => "clones files",
        }
    }

    /// `file` has an accent in its name.
    fn is_shown_by(self, file: &Path) -> bool {
        let copy = file.with_extension((self as u8).to_string());
        match self {
            Self::IgnoreCase => folds_case(file),
            Self::MindCase => !folds_case(file),
            Self::IgnoreUnicodeForm => ignores_unicode_form(file),
            Self::Symlink => disk::symlink(file, &copy).is_ok() && copy.is_symlink(),
            Self::HardLink => fs::hard_link(file, copy).is_ok(),
            Self::Clone => reflink_copy::reflink(file, copy).is_ok(),
        }
    }
}

/// Where the trials run, and what its disk and git are like.
pub struct Site<'a> {
    folder: PathBuf,
    places: &'a Places,
    abilities: Vec<Ability>,
    git: String,
}

impl<'a> Site<'a> {
    pub fn survey(places: &'a Places) -> Result<Self> {
        let folder = folder_on_same_disk(places);
        let project = Project::new(&folder, places)?;
        project.write("résumé", "text\n")?;
        let is_shown = |ability: &Ability| ability.is_shown_by(&project.path("résumé"));
        let keys = r"^core\.(autocrlf|filemode|ignorecase|precomposeunicode|symlinks)$";
        let settings = project.git(&["config", "--get-regexp", keys])?;
        let version = project.git(&["--version"])?;
        Ok(Self {
            abilities: Ability::ALL.into_iter().filter(is_shown).collect(),
            git: Vec::from_iter(version.lines().chain(settings.lines())).join(", "),
            folder,
            places,
        })
    }

    pub fn facts(&self) -> Vec<String> {
        let abilities = Vec::from_iter(self.abilities.iter().map(|it| it.in_words().to_owned()));
        let mut facts = vec![
            self.git.clone(),
            format!(
                "the disk of {} {}",
                self.folder.display(),
                and_list(&abilities)
            ),
        ];
        for (name, path) in [
            ("current folder", &self.places.cwd),
            ("vault", &self.places.vault),
        ] {
            if device_of(path) != device_of(&self.folder) {
                facts.push(format!(
                    "your {name} is on another disk, which is not tried"
                ));
            }
        }
        facts
    }

    pub fn run(&self, trial: &Trial) -> Check {
        if let Some(ability) = trial.needs.filter(|it| !self.abilities.contains(it)) {
            return Check::Note(format!(
                "only where a disk {}: {}",
                ability.in_words(),
                trial.proves
            ));
        }
        match Project::new(&self.folder, self.places).and_then(|project| (trial.run)(&project)) {
            Ok(()) => Check::Passed(trial.proves.to_owned()),
            Err(error) => failed(
                format!("expected that {}, but: {error:#}", trial.proves),
                "report it as a bug, with all of this output",
            ),
        }
    }
}

/// Never one in a repository, which a trial's snapshots would write refs to.
fn folder_on_same_disk(places: &Places) -> PathBuf {
    let temporary = std::env::temp_dir();
    let mut candidates = std::iter::once(temporary.as_path()).chain(places.cwd.ancestors());
    let fits = |folder: &&Path| {
        worktree_of(folder).is_none()
            && device_of(folder) == device_of(&places.cwd)
            && disk::can_write(folder)
    };
    candidates.find(fits).unwrap_or(&temporary).to_owned()
}

fn device_of(path: &Path) -> Option<u64> {
    let resolved = resolve(existing_part(path));
    Some(Stat::of(&resolved).ok()??.device)
}
