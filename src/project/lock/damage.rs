//! Why a lock cannot be parsed, where the resolver can write it anew from what is left.

use std::fmt;
use std::path::Path;

use crate::error::{Error, ErrorCode};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Damage {
    /// With the line of the first.
    ConflictMarkers(usize),
    CutOff,
}

impl Damage {
    pub fn is_conflict(self) -> bool {
        matches!(self, Self::ConflictMarkers(_))
    }

    /// The error of a command that does not mend it.
    pub fn error(self, path: &Path) -> Error {
        let message = match self {
            Self::ConflictMarkers(line) => format!("{}:{line}: the lock {self}", path.display()),
            Self::CutOff => format!("{} {self}", path.display()),
        };
        Error::input(ErrorCode::BadLock, message)
            .hint("run `gpuenv resolve`, which mends it and keeps the pins that it can")
    }
}

/// Continues a sentence whose subject is the lock.
impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::ConflictMarkers(_) => "has git's conflict markers",
            Self::CutOff => "is cut off before its end",
        })
    }
}
