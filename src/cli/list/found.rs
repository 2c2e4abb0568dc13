//! The versions of files that a path or a search led to.

use std::io::{self, Write};

use crate::cli::table::{self, BOLD, DIM, NOTABLE, PLAIN};
use crate::cli::view::patch::harmless;
use crate::model::places::Places;
use crate::model::text::{self, path_from, printable, quoted_path_from, shortened};
use crate::snapshot::timeline::Found;

pub fn write(out: &mut Vec<u8>, found: &[Found<'_>], places: &Places) -> io::Result<()> {
    let row = |found: &Found<'_>| {
        let operation = found.operation;
        let name = path_from(&places.cwd, &found.path);
        let prompt = operation.turn.as_ref().map(|turn| turn.prompt.as_str());
        let occasions = [
            operation.occasion(),
            prompt.unwrap_or_default(),
            operation.kind.name(),
        ];
        let occasion = occasions
            .into_iter()
            .find(|it| !it.is_empty())
            .unwrap_or_default();
        let (file, line) = match &found.line {
            Some((_, line)) if line.contains(&0) => (name, "(binary)".to_owned()),
            Some((number, line)) => (format!("{name}:{number}"), shortened(&harmless(line), 100)),
            None => (name, String::new()),
        };
        [
            printable(&operation.id),
            text::ago(operation.time),
            shortened(occasion, 32),
            file,
            line,
        ]
    };
    let Some(newest) = found
        .iter()
        .find(|found| !found.is_current())
        .or(found.first())
    else {
        return Ok(());
    };
    let line = if newest.line.is_some() { "LINE" } else { "" };
    let columns = [
        ("ID", NOTABLE),
        ("WHEN", DIM),
        ("BEFORE", PLAIN),
        ("FILE", BOLD),
        (line, PLAIN),
    ];
    table::write(out, columns, &found.iter().map(row).collect::<Vec<_>>())?;
    let path = quoted_path_from(&places.cwd, &newest.path);
    let id = printable(&newest.operation.id);
    writeln!(
        out,
        "\nTo print one:  guard show {id} -- {path}\nTo bring back: guard restore {id} -- {path}"
    )
}
