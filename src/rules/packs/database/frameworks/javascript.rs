//! Prisma and Drizzle.

use std::path::{Path, PathBuf};

use super::{Parts, Targets, by_url};
use crate::model::text_file;
use crate::rules::packs::database::source::{self, Source};
use crate::rules::packs::database::target::Target;
use crate::rules::packs::database::variables::{Doubt, EnvFiles, Loading, Lookup};

/// The file that `--config` names, or else the first that exists of `STEM.ts` and its like.
fn config<'a>(lookup: &'a Lookup<'a>, stems: &[&str]) -> Result<Option<Source<'a>>, Doubt> {
    let dir = lookup.dir()?;
    let endings = ["ts", "js", "mts", "mjs", "cts", "cjs", "json"];
    let names = stems
        .iter()
        .flat_map(|stem| endings.map(|it| format!("{stem}.{it}")));
    let usual = || names.map(|name| dir.join(name)).find(|path| path.is_file());
    let path = lookup
        .option("config")
        .map(|it| dir.join(it))
        .or_else(usual);
    path.map(|path| Source::read(lookup, &path)).transpose()
}

pub fn prisma(lookup: &Lookup) -> Targets {
    if let Some(shadow) = lookup.options.value("shadow-database-url") {
        // Prisma empties whatever it is given, which is harmless if that was made for it.
        return if shadow.text.to_lowercase().contains("shadow") {
            Ok(Vec::new())
        } else {
            by_url(lookup.option("shadow-database-url"), lookup)
        };
    }
    if lookup.options.has("url") {
        return by_url(lookup.option("url"), lookup);
    }
    let dir = lookup.dir()?;
    let config = config(lookup, &["prisma.config", ".config/prisma"])?;
    let schema = prisma_schema(lookup, config.as_ref())?;
    let env_files = |schema_folder: &Path| {
        let mut files = EnvFiles::new(dir, &[".env", ".env.local"], Loading::InSomeOrder);
        files.paths.push(schema_folder.join(".env"));
        files
    };
    let schema_folder = schema.as_deref().and_then(Path::parent).unwrap_or(dir);
    let (source, separator) = match (config, &schema) {
        (Some(config), _) if config.text.contains("datasource") => (config, ","),
        (config, Some(path)) => {
            let mut schema = Source::read(lookup, path)?;
            schema.files = config.map_or_else(|| env_files(schema_folder), |it| it.files);
            (schema, "\n")
        }
        (Some(config), None) => return Err(config.unclear()),
        (None, None) => {
            let files = env_files(&dir.join("prisma"));
            return by_url(lookup.setting("DATABASE_URL", &files, false), lookup);
        }
    };
    let block = source.block_after("datasource")?;
    let direct = source.entry(block, separator, "directUrl")?;
    let url = direct.or(source.entry(block, separator, "url")?);
    let url = source.value(url.ok_or_else(|| source.unclear())?)?;
    let url = url.ok_or("guard does not see the database's URL")?;
    // A file is relative to the schema before Prisma 7, and to the config from then on.
    let folders = [source.path.parent().unwrap_or(dir), schema_folder, dir];
    Target::of_url(&url, &folders, lookup)
}

/// The file of the schema that has the `datasource`.
fn prisma_schema(lookup: &Lookup, config: Option<&Source>) -> Result<Option<PathBuf>, Doubt> {
    let dir = lookup.dir()?;
    let in_config = config.and_then(|config| {
        let (_, rest) = config.text.split_once("schema:")?;
        let named = config.value(source::split(rest, ",").first()?).ok()??;
        Some(config.path.with_file_name(named))
    });
    let in_package = || {
        let package = text_file::read(dir.join("package.json")).ok()?;
        let package: serde_json::Value = serde_json::from_str(&package).ok()?;
        Some(dir.join(package["prisma"]["schema"].as_str()?))
    };
    let usual = ["prisma/schema.prisma", "schema.prisma", "prisma/schema"].map(|it| dir.join(it));
    let named = lookup.option("schema").map(|it| dir.join(it));
    let named = named.or(in_config).or_else(in_package);
    let Some(path) = named.or_else(|| usual.into_iter().find(|it| it.exists())) else {
        return Ok(None);
    };
    let mut inside = path
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .map(|it| it.path());
    let has_datasource =
        |file: &PathBuf| Source::read(lookup, file).is_ok_and(|it| it.text.contains("datasource "));
    Ok(Some(inside.find(has_datasource).unwrap_or(path)))
}

pub fn drizzle(lookup: &Lookup) -> Targets {
    let dir = lookup.dir()?;
    let file_or_url = |url: String| {
        if url.contains(':') {
            Target::of_url(&url, &[dir], lookup)
        } else {
            Ok(Target::files(&[&url], &[dir]))
        }
    };
    if let Some(url) = lookup.option("url") {
        return file_or_url(url);
    }
    let mut config = config(lookup, &["drizzle.config"])?.ok_or("guard finds no drizzle.config")?;
    // drizzle-kit loads `.env` by itself.
    if config.files.loading == Loading::Perhaps {
        config.files.loading = Loading::InSomeOrder;
    }
    let block = config.block_after("dbCredentials")?;
    let url = config.value_in(block, "url")?;
    if let Some(url) = url.or(config.value_in(block, "connectionString")?) {
        return file_or_url(url);
    }
    let (_, dialect) = config
        .text
        .split_once("dialect")
        .ok_or_else(|| config.unclear())?;
    let parts = Parts {
        driver: dialect.split([',', '\n']).next().unwrap_or_default(),
        keys: ["database", "host", "port", "user", "password", "socketPath"],
        uses_socket: false,
    };
    if config.entry(block, ",", "host")?.is_none() {
        return Err(config.unclear());
    }
    parts.read(lookup, dir, |key| config.value_in(block, key))
}
