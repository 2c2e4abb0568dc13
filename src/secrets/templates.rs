//! The values that an env file shares with its template, which anyone can read.

use std::collections::BTreeSet;
use std::path::Path;

use super::env_file::EnvFile;
use super::randomness::looks_random;
use super::settings::settings;
use super::values::{Source, secret_parts};
use super::{content, templates_of};
use crate::git::Repos;
use crate::model::text_file;

/// The values in the templates of these files, and the secret-like parts of those values.
/// One that looks random and is not committed may be a real secret, pasted by mistake, and is left out.
pub fn public_values<'a>(env_files: impl IntoIterator<Item = &'a Path>) -> BTreeSet<String> {
    let mut public = BTreeSet::new();
    for path in BTreeSet::from_iter(env_files.into_iter().flat_map(templates_of)) {
        let template = read(&path);
        let entries = template
            .entries
            .iter()
            .map(|it| (it.name.clone(), it.value.clone()));
        let committed = std::cell::LazyCell::new(|| {
            text_file::decode(&Repos::default().committed_bytes(&path).unwrap_or_default())
                .into_owned()
        });
        for (name, value) in entries.chain(settings(template.text())) {
            let parts = secret_parts(&name, &value, Source::SecretFile);
            let parts = Vec::from_iter(parts.into_iter().map(|it| it.text));
            let is_harmless = |part: &String| !looks_random(part) || committed.contains(part);
            if parts.iter().all(is_harmless) {
                public.extend(parts.into_iter().chain([value]));
            }
        }
    }
    public
}

pub fn read(template: &Path) -> EnvFile {
    EnvFile::from_bytes(&content::read(template).unwrap_or_default())
}
