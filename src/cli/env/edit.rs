//! `guard env set` and `guard env unset`. No message repeats an argument that may be a value.

use std::io::{self, IsTerminal, Write};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::{read_if_present, shown};
use crate::config::Config;
use crate::decide::journal;
use crate::git::Repos;
use crate::model::places::{self, Places};
use crate::model::stake::Stake;
use crate::model::text;
use crate::model::text_file::BOM;
use crate::platform::disk;
use crate::secrets::env_file::{self, EnvFile};
use crate::secrets::{has_env_format, mask};
use crate::snapshot::{self, Kind, Request, SaveContext};

pub fn set(path: &Path, settings: &[String], generate: bool) -> Result<()> {
    let mut names = Vec::new();
    let mut values = Vec::new();
    for setting in settings {
        let given = setting.split_once('=');
        let name = valid_name(given.map_or(setting, |(name, _)| name))?;
        let value = match given {
            Some(_) if generate => bail!("--generate takes names with no value"),
            Some((_, value)) => value.to_owned(),
            None if generate => random_value()?,
            None if settings.len() == 1 => ask(name)?,
            None => bail!("write each setting as NAME=VALUE, in quotes if it has a space"),
        };
        if let Some(mask) = mask::masks_in(&value).next() {
            bail!("{mask} only stands for a value that guard hid, so {name} was not set");
        }
        names.push(name.to_owned());
        values.push(value);
    }
    let mut differ_in_a_shell = Vec::new();
    let undo = rewrite(path, &format!("set {}", names.join(" ")), |mut file| {
        for (name, value) in names.iter().zip(&values) {
            let refusal = || format!("cannot set {name}, so {} is as it was", shown(path));
            file = EnvFile::parse(file.with(name, value).with_context(refusal)?);
            if !file.is_same_in_a_shell(name) {
                differ_in_a_shell.push(name.clone());
            }
        }
        Ok(file)
    })?;
    let mut out = io::stdout();
    let file = shown(path);
    writeln!(out, "Set {} in {file}.{undo}", text::and_list(&names))?;
    if !differ_in_a_shell.is_empty() {
        let names = text::and_list(&differ_in_a_shell);
        let option = env_file::file_option(path);
        writeln!(
            out,
            "A shell's `source` would misread {names}. Use `guard env run{option} -- COMMAND` instead."
        )?;
    }
    Ok(())
}

pub fn unset(path: &Path, names: &[String]) -> Result<()> {
    names.iter().try_for_each(|it| valid_name(it).map(drop))?;
    let mut present = Vec::new();
    let mut absent = Vec::new();
    let undo = rewrite(path, &format!("unset {}", names.join(" ")), |file| {
        (present, absent) = names.iter().cloned().partition(|it| file.get(it).is_some());
        Ok((names.iter()).fold(file, |file, name| EnvFile::parse(file.without(name))))
    })?;
    let mut out = io::stdout();
    let file = shown(path);
    if !absent.is_empty() {
        writeln!(out, "{file} has no {}.", absent.join(" or "))?;
    }
    if !present.is_empty() {
        let names = text::and_list(&present);
        writeln!(out, "Removed {names} from {file}.{undo}")?;
    }
    Ok(())
}

fn valid_name(name: &str) -> Result<&str> {
    ensure!(
        env_file::is_name(name),
        "a name has only letters, digits, `_`, `.` and `-`"
    );
    Ok(name)
}

fn random_value() -> Result<String> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).context("the system gave no random bytes")?;
    Ok(bytes.map(|byte| format!("{byte:02x}")).concat())
}

fn ask(name: &str) -> Result<String> {
    ensure!(
        io::stdin().is_terminal(),
        "there is no terminal to ask at. Give {name}=VALUE or --generate, \
         or have the user run this in their own terminal"
    );
    let value = rpassword::prompt_password(format!("{name} (not shown as you type): "))?;
    ensure!(
        !value.is_empty(),
        "nothing was typed, so {name} was not set"
    );
    Ok(value)
}

/// Saves the file and replaces it with what `change` makes of it. Returns the words on its undo.
fn rewrite(
    path: &Path,
    action: &str,
    change: impl FnOnce(EnvFile) -> Result<EnvFile>,
) -> Result<String> {
    let places = Places::here()?;
    // Agents run calls side by side, and each edit must start from the one before.
    let _lock = journal::open_private(&places.vault.join("env.lock"))
        .with_context(|| format!("cannot write in {}", places.vault.display()))?;
    let old = read_if_present(path)?;
    let exists = old.is_some();
    let (mut old, mut storage) = old.unwrap_or_default();
    ensure!(
        has_env_format(path) || old.unread_lines.is_empty(),
        "{} is not a .env file, and was left as it is",
        shown(path)
    );
    if storage.is_utf8() && storage.has_bom() {
        // Loaders see this mark as part of the text, so an edit has to see it too.
        storage.remove_bom();
        old = EnvFile::parse(format!("{BOM}{}", old.text()));
    }
    let old_text = old.text().to_owned();
    let new = change(old)?;
    if new.text() == old_text {
        return Ok(String::new());
    }
    let real = places::link_target(&places.cwd.join(path));
    let unchanged = |step: &str| format!("cannot {step} {}, so it is as it was", shown(path));
    let id = if exists {
        save(&real, action, &places).with_context(|| unchanged("save"))?
    } else {
        None
    };
    // A temporary file is its owner's alone, which is also right for a new `.env`. Its name keeps
    // it a secret to guard, should it be left behind.
    let mut temporary = tempfile::Builder::new();
    temporary.prefix(".env.");
    disk::replace(&real, &storage.encode(new.text()), &temporary)
        .with_context(|| unchanged("write"))?;
    Ok(id.map_or_else(String::new, |id| {
        format!(" Undo: guard restore {id} --force")
    }))
}

fn save(path: &Path, action: &str, places: &Places) -> Result<Option<String>> {
    let config = Config::load(places, crate::rules::lookup);
    let repos = Repos::default();
    let request = Request {
        kind: Kind::Quiet,
        required: &[Stake::Content(path.to_owned())],
        optional: &[],
        unless_covered: &[],
        command: &format!("guard env {action}"),
        reason: "",
        call_id: None,
    };
    Ok(snapshot::take(request, SaveContext::new(places, &config, &repos))?.id)
}
