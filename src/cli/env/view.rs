//! `guard env list` and `guard env diff`.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};

use super::{read, read_if_present, shown};
use crate::cli::table::{self, BOLD, DIM, PLAIN};
use crate::secrets::{listing, templates_of};

pub fn list(path: &Path) -> Result<()> {
    let rows = listing::rows(&read(path)?.0, path);
    let mut out = anstream::stdout().lock();
    if rows.is_empty() {
        writeln!(out, "{} has no variables.", shown(path))?;
    }
    Ok(table::write(
        &mut out,
        [("", BOLD), ("", DIM), ("", PLAIN)],
        &rows,
    )?)
}

pub fn diff(path: &Path) -> Result<()> {
    let no_template = || format!("{0} has no template, such as {0}.example", shown(path));
    let template_path = templates_of(path).next().with_context(no_template)?;
    let (template, _) = read(&template_path)?;
    let file = read_if_present(path)?
        .map(|(file, _)| file)
        .unwrap_or_default();
    let mut rows = Vec::new();
    for (one, other, place) in [
        (&template, &file, &*template_path),
        (&file, &template, path),
    ] {
        let own = one.names().into_iter().filter(|it| other.get(it).is_none());
        rows.extend(own.map(|name| [name.to_owned(), format!("only in {}", shown(place))]));
    }
    let mut out = anstream::stdout().lock();
    if rows.is_empty() {
        let file = shown(path);
        let template = shown(&template_path);
        writeln!(out, "{file} and {template} have the same names.")?;
    }
    Ok(table::write(&mut out, [("", BOLD), ("", PLAIN)], &rows)?)
}
