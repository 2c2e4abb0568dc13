//! A file's change in the pieces that can be taken back one by one.

use std::path::PathBuf;

use anyhow::Result;
use gix::bstr::ByteSlice;

use super::changes::patch_of;
use crate::git::merge::Hunk;
use crate::snapshot::timeline::{Contents, NetFile, Portion};

pub struct Piece {
    /// None where the file goes back only whole.
    pub hunk: Option<Hunk>,
    /// Or a line that says why it is not shown.
    pub patch: Vec<u8>,
}

/// Never empty. An ignored file is shown only at or below a `named` path.
pub fn pieces_of(
    contents: &Contents<'_>,
    change: &NetFile<'_>,
    named: &[PathBuf],
) -> Result<Vec<Piece>> {
    let mut text = Vec::new();
    match patch_of(contents, &change.path, change, named)? {
        Ok(patch) if let Some(hunks) = patch.split() => {
            return Ok(hunks
                .into_iter()
                .map(|(hunk, patch)| Piece {
                    hunk: Some(hunk),
                    patch,
                })
                .collect());
        }
        Ok(patch) => patch.write(&mut text, None)?,
        Err(cause) => text = format!("# {cause}\n").into_bytes(),
    }
    // Whoever shows a piece has named its file.
    let is_name = |line: &&[u8]| {
        ["diff --git ", "--- ", "+++ "]
            .iter()
            .any(|it| line.starts_with_str(it))
    };
    let (heading, body) = text.split_at(text.find("\n@@").map_or(text.len(), |at| at + 1));
    let lines = heading
        .lines_with_terminator()
        .filter(|line| !is_name(line))
        .chain([body]);
    Ok(vec![Piece {
        hunk: None,
        patch: Vec::from_iter(lines).concat(),
    }])
}

/// What choosing these pieces of one file means.
pub fn portion_of<'a>(pieces: impl IntoIterator<Item = &'a Piece>) -> Portion {
    let hunks: Option<Vec<_>> = pieces.into_iter().map(|it| it.hunk.clone()).collect();
    hunks.map_or(Portion::All, Portion::Hunks)
}
