//! What can be wrong with a wheel, or with a library in it.

use std::fmt::Display;

use crate::error::{Error, ErrorCode};

pub fn invalid_wheel(cause: impl Display) -> Error {
    Error::invalid(ErrorCode::BadWheel, "wheel", cause)
}

/// Why a library is unreadable. The wheel that holds it can still be installed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum ElfError {
    #[error("it cannot be read")]
    Io,
    #[error("it is cut off")]
    Truncated,
    #[error("its ELF header is corrupt")]
    CorruptHeader,
    #[error("its section headers are missing or corrupt")]
    CorruptSectionHeaders,
    #[error("one of its tables is corrupt")]
    CorruptTable,
    #[error("one of its tables is too large")]
    TableTooLarge,
    #[error("a name lies outside its table")]
    NameOutOfBounds,
    #[error("a fatbin is corrupt or cut off")]
    CorruptFatbin,
    #[error("an entry of a fatbin is corrupt")]
    CorruptFatbinEntry,
    #[error("it has too many fatbin entries")]
    TooManyFatbinEntries,
}
