//! What a person has marked to keep. The marks last while the screen is open.

use std::collections::HashSet;
use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::cli::view::hunks::Piece;

/// A turn, one of its files, or one of that file's hunks.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Spot {
    turn: String,
    file: Option<PathBuf>,
    /// Its old lines, which stay the same when another hunk goes.
    hunk: Option<Range<usize>>,
}

impl Spot {
    pub fn new(turn: &str, file: Option<&Path>, piece: Option<&Piece>) -> Self {
        let hunk = piece.and_then(|it| Some(it.hunk.as_ref()?.old.clone()));
        Self {
            turn: turn.to_owned(),
            file: file.map(Path::to_owned),
            hunk,
        }
    }
}

#[derive(Default)]
pub struct Kept(HashSet<Spot>);

impl Kept {
    /// Returns whether it is marked now.
    pub fn toggle(&mut self, spot: Spot) -> bool {
        !self.0.remove(&spot) && self.0.insert(spot)
    }

    /// It is marked, or its file or its turn is.
    pub fn has(&self, spot: &Spot) -> bool {
        let file = Spot {
            hunk: None,
            ..spot.clone()
        };
        self.0.contains(spot)
            || self.0.contains(&file)
            || self.0.contains(&Spot { file: None, ..file })
    }

    pub fn has_some_of(&self, turn: &str, file: &Path) -> bool {
        self.0
            .iter()
            .any(|it| it.turn == turn && it.file.as_deref().is_none_or(|it| it == file))
    }
}
