//! Which files are secret, by their names.

use std::path::Path;

use gix::glob::wildmatch::Mode;

use crate::places::Places;

/// The built-in names, plus the config's `deny` globs, less its `allow` globs.
#[derive(Debug, Clone, Default)]
pub struct Secrets {
    pub deny: Vec<String>,
    pub allow: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Env,
    Credentials,
    Configured,
}

impl Secrets {
    /// Judges an absolute path by its name alone, without touching the disk.
    pub fn is_secret(&self, path: &Path, places: &Places) -> bool {
        self.kind_of(path, places).is_some()
    }

    pub(super) fn kind_of(&self, path: &Path, places: &Places) -> Option<Kind> {
        let listed = |globs: &[String]| globs.iter().any(|glob| covers(glob, path, places));
        let kind = built_in(path).or_else(|| listed(&self.deny).then_some(Kind::Configured));
        kind.filter(|_| !listed(&self.allow))
    }
}

/// Case is ignored, because `.ENV` opens `.env` on macOS.
fn built_in(path: &Path) -> Option<Kind> {
    let name = path.file_name()?.to_string_lossy().to_ascii_lowercase();
    let folder = path.parent().and_then(Path::file_name).unwrap_or_default();
    // An editor's backup holds the same.
    let name = name.trim_end_matches('~');
    if is_template(name) {
        return None;
    }
    if name.starts_with(".env.") || name.ends_with(".env") {
        return Some(Kind::Env);
    }
    let credentials = matches!(name, ".netrc" | "_netrc" | ".git-credentials")
        || (folder.eq_ignore_ascii_case(".aws") && name == "credentials")
        || (name == "credentials" && is_git_config_folder(path.parent()?))
        || is_private_key(name, folder.eq_ignore_ascii_case(".ssh"));
    credentials.then_some(Kind::Credentials)
}

fn is_git_config_folder(folder: &Path) -> bool {
    let above = folder
        .parent()
        .and_then(Path::file_name)
        .unwrap_or_default();
    let above = above.to_string_lossy();
    // As written in `${XDG_CONFIG_HOME:-$HOME/.config}`, too.
    folder.ends_with("git") && (above.starts_with(".config") || above.contains("XDG_CONFIG_HOME"))
}

/// `.env.example`, a backup of it, and also `app.example.env`.
fn is_template(name: &str) -> bool {
    let name = match name.rsplit_once('.') {
        Some((original, "bak" | "backup" | "old" | "orig" | "new" | "tmp")) => original,
        _ => name,
    };
    let stem = name.strip_suffix(".env").unwrap_or(name);
    let ending = stem.rsplit_once('.').map(|(_, ending)| ending);
    matches!(ending, Some("example" | "sample" | "template" | "dist"))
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

/// As in `.gitignore`: a glob with no `/` matches a name at any depth, any other starts from the
/// project (or `~`, or the root), and a folder's glob covers what is in it.
fn covers(glob: &str, path: &Path, places: &Places) -> bool {
    let glob = glob.trim_end_matches('/');
    let matches = |glob: &str, path: &Path| {
        let mode = Mode::NO_MATCH_SLASH_LITERAL | Mode::IGNORE_CASE;
        gix::glob::wildmatch(
            glob.into(),
            path.as_os_str().as_encoded_bytes().into(),
            mode,
        )
    };
    let below = |base: &Path, glob: &str| {
        let rest = path.strip_prefix(base);
        rest.is_ok_and(|rest| rest.ancestors().any(|rest| matches(glob, rest)))
    };
    let (root, project) = (Path::new("/"), places.project.as_path());
    if let Some(glob) = glob.strip_prefix("~/") {
        below(&places.home, glob)
    } else if let Some(glob) = glob.strip_prefix('/') {
        below(root, glob) || below(project, glob)
    } else if glob.contains('/') && !glob.starts_with("**/") {
        below(project, glob.trim_start_matches("./"))
    } else {
        // The folders above the project say nothing about what is in it.
        let base = if path.starts_with(project) {
            project
        } else {
            root
        };
        below(base, &format!("**/{glob}"))
    }
}
