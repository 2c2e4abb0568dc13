//! Rails.

use std::collections::BTreeMap;

use super::{Parts, Targets, by_url};
use crate::model::text_file;
use crate::rules::packs::database::source::Source;
use crate::rules::packs::database::variables::{Doubt, EnvFiles, Loading, Lookup};

/// Each scalar of `database.yml` by its path, such as `development.primary.host`.
type Settings<'a> = BTreeMap<String, &'a str>;

pub fn rails(lookup: &Lookup) -> Targets {
    let dir = lookup.dir()?;
    let mut args = lookup.tool.args.iter().map(|word| word.text.as_str());
    if args.any(|it| (it.starts_with("db:") && it.ends_with(":all")) || it.contains("DATABASE")) {
        return Err("its arguments reach beyond one environment's databases".to_owned());
    }
    let mut args = lookup.tool.args.iter();
    let given = args.find_map(|word| word.text.strip_prefix("RAILS_ENV="));
    let environment = (given
        .map(str::to_owned)
        .or_else(|| lookup.option("environment")))
    .or_else(|| lookup.variable("RAILS_ENV"))
    .or_else(|| lookup.variable("RACK_ENV"))
    .unwrap_or("development".to_owned());

    let gemfile = text_file::read(dir.join("Gemfile")).unwrap_or_default();
    let loading = if gemfile.contains("dotenv") {
        Loading::FirstWins
    } else {
        Loading::Perhaps
    };
    let (own, local) = (
        format!(".env.{environment}"),
        format!(".env.{environment}.local"),
    );
    let mut names = vec![&local, ".env.local", &own, ".env"];
    names.retain(|name| environment != "test" || *name != ".env.local");
    let files = EnvFiles::new(dir, &names, loading);
    let url = lookup.setting("DATABASE_URL", &files, true);
    let config = match Source::read(lookup, &dir.join("config/database.yml")) {
        Err(_) if url.is_some() => return by_url(url, lookup),
        config => Source { files, ..config? },
    };
    let settings = settings(&config.text).ok_or_else(|| config.unclear())?;

    let mut targets = databases(&config, &settings, &environment, url.clone())?;
    // In development, these tasks take the test database along.
    if environment == "development"
        && url.is_none()
        && lookup
            .options
            .operands
            .iter()
            .any(|it| it.text.starts_with("db:"))
    {
        targets.extend(databases(&config, &settings, "test", None).unwrap_or_default());
    }
    Ok(targets)
}

fn databases(
    config: &Source,
    settings: &Settings,
    environment: &str,
    mut url: Option<String>,
) -> Targets {
    let lookup = config.lookup;
    let groups = settings.keys().filter_map(|path| {
        let (group, key) = path.rsplit_once('.')?;
        let is_inside = group.split('.').next() == Some(environment);
        (is_inside && matches!(key, "database" | "url")).then_some(group)
    });
    let mut groups: Vec<_> = groups.collect();
    groups.dedup();
    // DATABASE_URL stands for the primary database.
    groups.sort_by_key(|group| !group.ends_with(".primary"));
    if groups.is_empty() {
        return url.map_or(Err(config.unclear()), |url| by_url(Some(url), lookup));
    }
    let mut targets = Vec::new();
    for group in groups {
        let value_of = |key: &str| {
            let text = settings.get(&format!("{group}.{key}"));
            text.map(|text| scalar(config, text)).transpose()
        };
        let name = group.rsplit('.').next().unwrap_or(group).to_uppercase();
        let named = lookup.setting(&format!("{name}_DATABASE_URL"), &config.files, true);
        let by_variable = named.filter(|_| group != environment).or(url.take());
        match value_of("url")?.filter(|it| !it.is_empty()).or(by_variable) {
            // Rails takes from the file what a URL leaves out.
            Some(url) if url.contains(":///") && value_of("host")?.is_some() => {
                return Err(config.unclear());
            }
            Some(url) => targets.extend(by_url(Some(url), lookup)?),
            None => {
                let parts = Parts {
                    driver: &value_of("adapter")?.unwrap_or_default(),
                    keys: ["database", "host", "port", "username", "password", "socket"],
                    uses_socket: true,
                };
                targets.extend(parts.read(lookup, lookup.dir()?, value_of)?);
            }
        }
    }
    Ok(targets)
}

/// The value without its quotes, and with each `<%= ... %>` filled in.
fn scalar(config: &Source, text: &str) -> Result<String, Doubt> {
    let (mut value, mut rest) = (String::new(), text.trim_matches(['"', '\'']));
    while let Some((before, after)) = rest.split_once("<%=") {
        let expression;
        (expression, rest) = after.split_once("%>").ok_or_else(|| config.unclear())?;
        value = value + before + &config.value(expression)?.unwrap_or_default();
    }
    Ok(value + rest)
}

/// Reads nested maps with anchors and merges. The file is a template, which a YAML parser would
/// refuse. None if it has Ruby statements.
fn settings(text: &str) -> Option<Settings<'_>> {
    let (mut settings, mut anchors) = (Settings::new(), BTreeMap::new());
    let mut open: Vec<(usize, &str)> = Vec::new();
    for line in text.lines().filter(|line| !line.trim().is_empty()) {
        if line.trim_start().starts_with("<%") {
            return None;
        }
        let Some((key, value)) = line.split_once(':') else {
            continue;
        };
        let (indent, value) = (key.len() - key.trim_start().len(), value.trim());
        open.retain(|(outer, _)| *outer < indent);
        if key.trim() != "<<" {
            open.push((indent, key.trim()));
        }
        let path = open
            .iter()
            .map(|(_, key)| *key)
            .collect::<Vec<_>>()
            .join(".");
        if let Some(anchor) = value.strip_prefix('&') {
            anchors.insert(anchor, path);
        } else if let Some(anchor) = value.strip_prefix('*') {
            let from = format!("{}.", anchors.get(anchor)?);
            for (key, value) in settings.clone() {
                if let Some(rest) = key.strip_prefix(&from) {
                    settings.entry(format!("{path}.{rest}")).or_insert(value);
                }
            }
        } else if !value.is_empty() {
            settings.insert(path, value);
        }
    }
    Some(settings)
}
