//! Aligned columns. Write them to `anstream::stdout()`, which keeps colour to terminals.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};

pub const PLAIN: Style = Style::new();
pub const DIM: Style = Style::new().dimmed();
pub const BOLD: Style = Style::new().bold();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const NOTABLE: Style = AnsiColor::Yellow.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();

/// Each column has a title and a style. Cells must already be [`crate::text::printable`].
pub fn write<const N: usize>(
    out: &mut impl Write,
    columns: [(&str, Style); N],
    rows: &[[String; N]],
) -> io::Result<()> {
    let titles = columns.map(|(title, _)| title.to_owned());
    let widths: [usize; N] = std::array::from_fn(|column| {
        let cells = rows.iter().chain([&titles]);
        cells
            .map(|row| row[column].chars().count())
            .max()
            .unwrap_or(0)
    });
    let mut text = Vec::new();
    let mut line = |row: &[String; N], styles: [Style; N]| -> io::Result<()> {
        let last = row.iter().rposition(|cell| !cell.is_empty()).unwrap_or(0);
        for ((cell, style), width) in row.iter().zip(styles).zip(widths).take(last) {
            write!(text, "{style}{cell:width$}{style:#}  ")?;
        }
        writeln!(text, "{0}{1}{0:#}", styles[last], row[last])
    };
    if titles.iter().any(|title| !title.is_empty()) {
        line(&titles, [DIM; N])?;
    }
    for row in rows {
        line(row, columns.map(|(_, style)| style))?;
    }
    out.write_all(&text)
}
