//! Files that are secret only for what they hold: a key or a certificate, a token or a setting.

use std::io;
use std::path::Path;

use super::env_file::EnvFile;
use super::settings::settings;
use super::values::{self, Source};
use super::variables::is_secret_name;
use crate::model::text::listed;
use crate::model::{text, text_file};

const MAX_BYTES: u64 = 1 << 20;

/// Whether this text makes the file a secret.
pub type Test = fn(&str) -> bool;

/// `name` is in lower case.
pub(super) fn test_for(name: &str, folder: &Path) -> Option<Test> {
    const SETTINGS: &str = ".npmrc .pypirc .yarnrc.yml .my.cnf .pg_service.conf .terraformrc .s3cfg \
        .boto .databrickscfg secrets.toml secrets.json secrets.yml secrets.yaml credentials.toml \
        credentials.json";
    match (name, folder.file_name().and_then(|it| it.to_str())) {
        _ if listed(SETTINGS, name) => Some(has_secret_setting),
        _ if name.ends_with(".tfvars") || name.ends_with(".tfvars.json") => {
            Some(has_secret_setting)
        }
        ("config.json", Some(".copilot"))
        | ("gradle.properties", Some(".gradle"))
        | ("auth.json", Some(".composer" | "composer")) => Some(has_secret_setting),
        _ if name.ends_with(".key") && !name.contains("pub") => Some(is_key),
        _ if name.ends_with(".key") || name.ends_with(".pem") => Some(has_private_key),
        _ => None,
    }
}

/// A small file's bytes, through any link. A pipe or device would never end, and is an error.
pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    let metadata = path.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::new(
            io::ErrorKind::InvalidInput,
            "not a regular file",
        ));
    }
    if metadata.len() > MAX_BYTES {
        let cause = format!("larger than {}", text::bytes(MAX_BYTES));
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, cause));
    }
    std::fs::read(path)
}

/// The same file as text.
pub fn read_text(path: &Path) -> io::Result<String> {
    Ok(text_file::decode(&read(path)?).into_owned())
}

fn has_private_key(text: &str) -> bool {
    text.contains("PRIVATE KEY-----") || text.contains("PRIVATE KEY BLOCK-----")
}

/// Rails and WireGuard keep a key as one bare word.
fn is_key(text: &str) -> bool {
    let word = text.trim_ascii();
    let is_encoded = |c: char| c.is_ascii_alphanumeric() || "+/=_-".contains(c);
    has_private_key(text) || word.len() >= 32 && word.chars().all(is_encoded)
}

pub(super) fn has_secret_setting(text: &str) -> bool {
    // These Kubernetes objects only name or encrypt one.
    if text.contains("kind: ExternalSecret") || text.contains("kind: SealedSecret") {
        return false;
    }
    settings(text)
        .iter()
        .any(|(name, value)| values::is_surely_secret(name, value))
}

/// Whether an env file has no secret-like name, even an empty one, and no secret value.
pub fn has_only_plain_settings(bytes: &[u8]) -> bool {
    let is_plain = |(name, value): &(String, String)| {
        // A comment is prose.
        let is_variable = !name.contains(char::is_lowercase) || !value.contains(' ');
        !(is_variable && is_secret_name(name))
            && values::secret_parts(name, value, Source::SecretFile).is_empty()
    };
    let file = EnvFile::from_bytes(bytes);
    !file.text().contains('\0')
        && !file.entries.iter().any(|it| is_secret_name(&it.name))
        && settings(file.text()).iter().all(is_plain)
}
