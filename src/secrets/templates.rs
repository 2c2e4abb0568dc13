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

/// Each value and each secret part of one. A random secret that is not committed there was pasted by mistake, and is left out.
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
            if parts
                .iter()
                .all(|it| !looks_random(it) || committed.contains(it))
            {
                public.extend(parts.into_iter().chain([value]));
            }
        }
    }
    public
}

pub fn read(template: &Path) -> EnvFile {
    EnvFile::from_bytes(&content::read(template).unwrap_or_default())
}
