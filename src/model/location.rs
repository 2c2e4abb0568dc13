//! Where a command runs.

use std::path::PathBuf;
use std::rc::Rc;

use super::containers::Exec;
use super::word::Word;

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub enum Location {
    #[default]
    Here,
    /// Holds all that it can write to outside itself, which can be known only of a new container.
    Container(Option<Rc<[Mount]>>),
    /// In a running container that guard can enter in the same way.
    Entered(Rc<Exec>),
    AnotherMachine,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Mount {
    /// A path outside the container, or the name of a volume.
    pub source: Word,
    pub destination: PathBuf,
}

impl Location {
    /// Its paths are not this machine's.
    pub fn is_remote(&self) -> bool {
        *self != Self::Here
    }

    pub fn is_a_container(&self) -> bool {
        matches!(self, Self::Container(_) | Self::Entered(_))
    }

    pub fn exec(&self) -> Option<&Exec> {
        match self {
            Self::Entered(exec) => Some(exec),
            _ => None,
        }
    }

    pub fn mounts(&self) -> Option<&[Mount]> {
        match self {
            Self::Container(mounts) => mounts.as_deref(),
            _ => None,
        }
    }
}
