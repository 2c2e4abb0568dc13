//! `guard undo --patch`: asks for each hunk whether it goes.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;

use crate::cli::question::ask;
use crate::cli::table::{BOLD, NOTABLE};
use crate::cli::view::hunks::{Piece, pieces_of, portion_of};
use crate::cli::view::patch::styled_lines;
use crate::model::text::path_from;
use crate::snapshot::model::Value;
use crate::snapshot::timeline::{Contents, Narrowing, Portion, Ready};

const KEYS: &str = "y  take it back
n  keep it
a  take back this and the rest of the file
d  keep this and the rest of the file
q  keep all the rest, and take back what was chosen";

/// The chosen portion of each file that has one.
pub fn choose(
    ready: &Ready<'_>,
    contents: &Contents<'_>,
    narrowing: &Narrowing,
) -> Result<Vec<(PathBuf, Portion)>> {
    let named = Vec::from_iter(narrowing.only.iter().map(|(path, _)| path.clone()));
    let mut chosen = Vec::new();
    let mut out = anstream::stdout();
    writeln!(out, "What goes of {}?", ready.title)?;
    for (file, change) in ready
        .net
        .edits()
        .filter(|(file, _)| ready.plan.changes_file(file))
    {
        let mark = if change.doubt.is_any() {
            " (doubtful: it may hold a person's work)"
        } else {
            ""
        };
        writeln!(
            out,
            "\n{BOLD}{}{BOLD:#}{NOTABLE}{mark}{NOTABLE:#}",
            path_from(&ready.plan.operation().project, file)
        )?;
        let whole = match (&change.before, &change.after) {
            (Value::Absent, _) => "Remove this new file",
            (_, Value::Absent) => "Bring this file back",
            _ => "Take back all of this change",
        };
        let pieces = pieces_of(contents, change, &named)?;
        let (taken, is_over) = choose_among(&pieces, whole)?;
        chosen.extend((!taken.is_empty()).then(|| (file.clone(), portion_of(taken))));
        if is_over {
            break;
        }
    }
    Ok(chosen)
}

/// Also returns whether the person has quit.
fn choose_among<'a>(pieces: &'a [Piece], whole: &str) -> Result<(Vec<&'a Piece>, bool)> {
    let mut taken = Vec::new();
    for (at, piece) in pieces.iter().enumerate() {
        for (style, line) in styled_lines(&piece.patch) {
            writeln!(anstream::stdout(), "{style}{line}{style:#}")?;
        }
        let action = if piece.hunk.is_some() {
            "Take back this hunk"
        } else {
            whole
        };
        let question = format!("({}/{}) {action} [y,n,a,d,q,?]?", at + 1, pieces.len());
        loop {
            match ask(&question)?.as_deref() {
                Some("y" | "yes") => taken.push(piece),
                Some("n" | "no") => {}
                Some("a") => return Ok((taken.into_iter().chain(&pieces[at..]).collect(), false)),
                Some("d") => return Ok((taken, false)),
                Some("q") | None => return Ok((taken, true)),
                Some(_) => {
                    println!("{KEYS}");
                    continue;
                }
            }
            break;
        }
    }
    Ok((taken, false))
}
