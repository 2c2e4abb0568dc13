//! Django and Alembic.

use std::path::{Path, PathBuf};

use super::{Parts, Targets, by_url};
use crate::rules::packs::database::source::{self, Source};
use crate::rules::packs::database::variables::{Doubt, Loading, Lookup};
use crate::secrets::content;

const SETTINGS_VARIABLE: &str = "DJANGO_SETTINGS_MODULE";
const MAX_IMPORTS: usize = 4;

pub fn django(lookup: &Lookup) -> Targets {
    let dir = lookup.dir()?;
    let manage = match lookup.tool.path {
        Some(word) if lookup.tool.name == "manage.py" => dir.join(lookup.text(word)),
        _ => dir.join("manage.py"),
    };
    let root = manage.parent().unwrap_or(dir);
    let manage = Source::read(lookup, &manage);
    let module = match lookup
        .option("settings")
        .or_else(|| lookup.variable(SETTINGS_VARIABLE))
    {
        Some(module) => module,
        None => default_settings(manage.as_ref()?)?,
    };
    let mut settings = settings_with_databases(lookup, root, &module)?;
    let loaders = manage.map_or(String::new(), |it| it.text) + &settings.text;
    settings.files = source::files_loaded_by(&loaders, root);
    if settings.files.loading != Loading::Perhaps {
        // The loaders look beside the settings first.
        settings
            .files
            .paths
            .push(settings.path.with_file_name(".env"));
    }

    let alias = lookup.option("database").unwrap_or("default".to_owned());
    let whole = |text| source::bracketed(text).filter(|(_, rest)| rest.is_empty());
    let (databases, _) =
        whole(settings.assigned("DATABASES")?).ok_or_else(|| settings.unclear())?;
    let entry = settings.entry(databases, ",", &alias)?;
    let entry = entry.ok_or_else(|| settings.unclear())?;
    let Some((block, _)) = whole(entry) else {
        return by_url(url_of_call(&settings, entry)?, lookup);
    };
    let options = settings.entry(block, ",", "OPTIONS")?.unwrap_or_default();
    if ["service", "read_default", "socket", "host"]
        .iter()
        .any(|it| options.contains(it))
    {
        return Err(settings.unclear());
    }
    let parts = Parts {
        driver: &settings.value_in(block, "ENGINE")?.unwrap_or_default(),
        keys: ["NAME", "HOST", "PORT", "USER", "PASSWORD", "SOCKET"],
        uses_socket: true,
    };
    parts.read(lookup, dir, |key| settings.value_in(block, key))
}

/// The module in `os.environ.setdefault("DJANGO_SETTINGS_MODULE", "shop.settings")`.
fn default_settings(manage: &Source) -> Result<String, Doubt> {
    if manage
        .lookup
        .setting(SETTINGS_VARIABLE, &manage.files, true)
        .is_some()
    {
        return Err(manage.unclear());
    }
    let module = match manage.text.split(SETTINGS_VARIABLE).collect::<Vec<_>>()[..] {
        [_, after] => after.split_once(',').and_then(|(_, it)| it.split_once(')')),
        _ => None,
    };
    let module = module.map_or(Ok(None), |(it, _)| {
        manage.value(it.trim().trim_end_matches(','))
    })?;
    module.ok_or_else(|| manage.unclear())
}

/// Follows `from .base import *` to the one file that sets `DATABASES`.
fn settings_with_databases<'a>(
    lookup: &'a Lookup<'a>,
    root: &Path,
    module: &str,
) -> Result<Source<'a>, Doubt> {
    let mut settings = Source::read(lookup, &module_path(root, module))?;
    for _ in 0..MAX_IMPORTS {
        let pieces: Vec<_> = settings.text.split("DATABASES").collect();
        let imports = settings.text.lines().filter(|it| it.contains("import *"));
        let imports: Vec<_> = imports
            .filter_map(|it| it.split_whitespace().nth(1))
            .collect();
        let path = match (&pieces[..], &imports[..]) {
            ([_, after], _) if !after.contains("import *") => return Ok(settings),
            ([_], [module]) => match module.strip_prefix('.') {
                Some(relative) => module_path(&settings.path.with_file_name(""), relative),
                None => module_path(root, module),
            },
            _ => break,
        };
        let importer = settings.text;
        settings = Source::read(lookup, &path)?;
        // What the importer loads or sets before the import can change what is read here.
        if ["environ", "dotenv", "read_env"].iter().any(|it| {
            importer
                .split("import *")
                .next()
                .is_some_and(|before| before.contains(it))
        }) {
            break;
        }
    }
    Err(settings.unclear())
}

fn module_path(root: &Path, module: &str) -> PathBuf {
    let path = root.join(module.replace('.', "/"));
    if path.is_dir() {
        path.join("__init__.py")
    } else {
        path.with_extension("py")
    }
}

/// The URL of `dj_database_url.config()`, `dj_database_url.parse(URL)` or django-environ's `env.db()`.
fn url_of_call(settings: &Source, text: &str) -> Result<Option<String>, Doubt> {
    let call = source::call(text).filter(|(.., rest)| rest.is_empty());
    let (function, arguments, _) = call.ok_or_else(|| settings.unclear())?;
    let first = source::split(arguments, ",").into_iter().next();
    let first = first.filter(|it| {
        !it.split(['(', '"', '\''])
            .next()
            .unwrap_or(it)
            .contains('=')
    });
    let first = first.map_or(Ok(None), |it| settings.value(it))?;
    match function {
        "dj_database_url.parse" => Ok(first),
        "dj_database_url.config" | "env.db" | "env.db_url" => {
            let variable = first.or(settings.value_in(arguments, "env")?);
            let variable = variable.as_deref().unwrap_or("DATABASE_URL");
            let has_default = settings.entry(arguments, ",", "default")?.is_some();
            match settings
                .lookup
                .setting(variable, &settings.files, has_default)
            {
                None => settings.value_in(arguments, "default"),
                url => Ok(url),
            }
        }
        _ => Err(settings.unclear()),
    }
}

pub fn alembic(lookup: &Lookup) -> Targets {
    const URL: &str = "sqlalchemy.url";
    let dir = lookup.dir()?;
    let name = lookup
        .option("config")
        .or_else(|| lookup.variable("ALEMBIC_CONFIG"));
    let path = dir.join(name.as_deref().unwrap_or("alembic.ini"));
    lookup.note_if_rewritten(&path);
    let ini = content::read_text(&path).map_err(|_| "guard finds no alembic.ini")?;
    let section = format!(
        "[{}]",
        lookup.option("name").as_deref().unwrap_or("alembic")
    );
    let setting = |key: &str| {
        let lines = ini.lines().map(str::trim);
        let lines = lines.skip_while(|line| *line != section).skip(1);
        let lines = lines.take_while(|line| !line.starts_with('['));
        let mut pairs = lines.filter_map(|line| line.split_once('='));
        let (_, value) = pairs.find(|(name, _)| name.trim() == key)?;
        let here = path.parent()?.to_string_lossy();
        Some(value.trim().replace("%(here)s", &here).replace("%%", "%"))
    };
    let scripts = setting("script_location").ok_or("alembic.ini has no script_location")?;
    let env = Source::read(lookup, &dir.join(scripts).join("env.py"))?;
    // The template reads the URL once, for offline mode. Any other mention may change it.
    let mentions = env.text.match_indices(URL).map(|(at, _)| at);
    let before = |at: usize| env.text[..at].trim_end_matches(['"', '\'', ' ', '\n', '\r']);
    let changes: Vec<_> = mentions
        .filter(|at| !before(*at).ends_with("get_main_option("))
        .collect();
    let makes_engine = ["create_engine(", "create_async_engine(", " url=get"];
    let online = env.text.split_once("engine_from_config(").map(|(_, it)| it);
    let is_plain = online.is_some_and(|it| !it.split("with ").next().unwrap_or(it).contains("url"))
        && !makes_engine.iter().any(|it| env.text.contains(it));
    match changes[..] {
        [] if is_plain => by_url(setting(URL), lookup),
        [at] if is_plain && before(at).ends_with("\nconfig.set_main_option(") => {
            let arguments = source::bracketed(&env.text[before(at).len() - 1..]);
            let arguments = source::split(arguments.map_or("", |(inner, _)| inner), ",");
            by_url(
                env.value(arguments.get(1).ok_or_else(|| env.unclear())?)?,
                lookup,
            )
        }
        _ => Err(env.unclear()),
    }
}
