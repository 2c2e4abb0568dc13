//! Which files are secret: by their names, and for a few names by their content.

use std::hash::BuildHasher;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::content::{self, Test};
use super::logins::{ends_with, is_login};
use super::mask::Masker;
use crate::model::globs::Globs;
use crate::model::places::{self, Places};
use crate::model::text::listed;
use crate::model::text_file;

/// The built-in names, plus the config's `deny` globs, less its `allow` globs.
#[derive(Debug, Clone, Default)]
pub struct Secrets {
    pub deny: Globs,
    pub allow: Globs,
    /// From the project's config, which opens nothing outside the project.
    pub project_allow: Globs,
    masker: OnceLock<Arc<Masker>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Env,
    Credentials,
    Configured,
}

#[derive(Debug, Clone)]
pub struct Secret {
    pub kind: Kind,
    pub path: PathBuf,
}

const TEMPLATE_ENDINGS: [&str; 4] = ["example", "sample", "template", "dist"];

impl Secrets {
    /// Knows the values of the project's secret files and of the environment, as they are when first asked.
    pub fn masker(&self, places: &Places) -> &Masker {
        (self.masker).get_or_init(|| Arc::new(Masker::for_project(self, places)))
    }

    /// Whether to keep the file at an absolute path out of refs and views. Only the few names that
    /// depend on content are read, and one that cannot be read counts as secret.
    pub fn is_secret(&self, path: &Path, places: &Places) -> bool {
        let on_disk = |test: Test| content::read_text(path).map_or(true, |text| test(&text));
        self.judge(path, places, on_disk).is_some()
    }

    /// The same for a stored version of the file.
    pub fn is_secret_with(&self, path: &Path, content: &[u8], places: &Places) -> bool {
        self.judge(path, places, |test| test(&text_file::decode(content)))
            .is_some()
    }

    /// Whether some version of the file could be secret. It reads no file.
    pub fn may_be_secret(&self, path: &Path, places: &Places) -> bool {
        self.judge(path, places, |_| true).is_some()
    }

    /// What the file is now. A `server.key` that does not exist yet holds no key.
    pub fn kind_of(&self, path: &Path, places: &Places) -> Option<Kind> {
        let on_disk = |test: Test| content::read_text(path).is_ok_and(|text| test(&text));
        self.judge(path, places, on_disk)
    }

    /// Changes when the config makes other files secret.
    pub fn fingerprint(&self) -> u64 {
        foldhash::quality::FixedState::default().hash_one((
            &self.deny,
            &self.allow,
            &self.project_allow,
        ))
    }

    fn judge(&self, path: &Path, places: &Places, holds: impl Fn(Test) -> bool) -> Option<Kind> {
        let is_among = |globs: &Globs| globs.covers(path, &places.project, &places.home);
        let kind =
            built_in(path, holds).or_else(|| is_among(&self.deny).then_some(Kind::Configured))?;
        let is_allowed = is_among(&self.allow)
            || is_among(&self.project_allow) && places::resolve(path).starts_with(&places.project);
        (!is_allowed).then_some(kind)
    }
}

/// Case is ignored, because `.ENV` opens `.env` on macOS. An editor's backup holds the same.
fn folded_name(path: &Path) -> Option<String> {
    let name = path.file_name()?.to_string_lossy();
    Some(name.trim_end_matches('~').to_ascii_lowercase())
}

fn built_in(path: &Path, holds: impl Fn(Test) -> bool) -> Option<Kind> {
    let (name, folder) = (folded_name(path)?, path.parent()?);
    if names_template(&name) {
        return None;
    }
    if names_env_file(&name) || may_name_env_file(&name) && holds(content::has_secret_setting) {
        return Some(Kind::Env);
    }
    let name = without_backup_ending(&name);
    let credentials = is_login(name, folder)
        || is_private_key(name, ends_with(folder, ".ssh"))
        || content::test_for(name, folder).is_some_and(holds);
    credentials.then_some(Kind::Credentials)
}

fn names_env_file(name: &str) -> bool {
    let starts = [".env.", ".env-", ".env_", ".dev.vars"];
    starts.iter().any(|start| name.starts_with(start)) && !name.ends_with(".d.ts")
        || without_backup_ending(name).ends_with(".env")
}

/// As `.envrc` or `env.backup`, but not `env.ts`.
fn may_name_env_file(name: &str) -> bool {
    const ENDINGS: &str =
        "bak backup txt copy save saved local dev development test staging prod production";
    let name = without_backup_ending(name);
    let ending = name
        .strip_prefix("env")
        .and_then(|it| it.strip_prefix(['.', '-', '_']));
    name.starts_with(".envrc")
        || matches!(name, "env" | ".flaskenv" | ".secrets")
        || ending.is_some_and(|ending| listed(ENDINGS, ending))
}

fn without_backup_ending(name: &str) -> &str {
    match name.rsplit_once('.') {
        Some((original, "bak" | "backup" | "old" | "orig" | "new" | "tmp")) => original,
        _ => name,
    }
}

/// Whether the name is that of a `.env` file or of a template, secret or not.
pub fn has_env_format(path: &Path) -> bool {
    folded_name(path).is_some_and(|name| names_env_file(&name) || name.contains(".env."))
}

/// The templates that exist beside a `.env` file, its own before the folder's `.env.example`.
pub fn templates_of(path: &Path) -> impl Iterator<Item = PathBuf> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let stem = name.strip_suffix(".env").filter(|stem| !stem.is_empty());
    let mut names = Vec::from(TEMPLATE_ENDINGS.map(|ending| format!("{name}.{ending}")));
    if let Some(stem) = stem {
        names.extend(TEMPLATE_ENDINGS.map(|ending| format!("{stem}.{ending}.env")));
    }
    if name != ".env" {
        names.extend(TEMPLATE_ENDINGS.map(|ending| format!(".env.{ending}")));
    }
    // A link may lead to the secret itself.
    let is_file = |path: &PathBuf| path.symlink_metadata().is_ok_and(|meta| meta.is_file());
    let paths = names.into_iter().map(|name| path.with_file_name(name));
    paths.filter(is_file)
}

pub fn is_template(path: &Path) -> bool {
    folded_name(path).is_some_and(|name| names_template(&name))
}

/// `.env.example`, a backup of it, and also `app.example.env`.
fn names_template(name: &str) -> bool {
    let name = without_backup_ending(name);
    let stem = name.strip_suffix(".env").unwrap_or(name);
    let marks: &[char] = if name.starts_with(".env") {
        &['.', '-', '_']
    } else {
        &['.']
    };
    let ending = stem.rsplit_once(marks).map(|(_, ending)| ending);
    ending.is_some_and(|ending| TEMPLATE_ENDINGS.contains(&ending))
}

/// A key in `.ssh` can have any name, so there only the files known to be public are left out.
fn is_private_key(name: &str, in_ssh_folder: bool) -> bool {
    const KEYS: [&str; 4] = ["id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"];
    const PUBLIC: [&str; 5] = [
        "config",
        "known_hosts",
        "authorized_keys",
        "allowed_signers",
        "rc",
    ];
    if name.ends_with(".pub") {
        return false;
    }
    if in_ssh_folder {
        return !PUBLIC.iter().any(|public| name.starts_with(public));
    }
    !name.contains('.') && KEYS.iter().any(|key| name.starts_with(key))
}
