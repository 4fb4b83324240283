//! Bytes to facts: zip archives, metadata, ELF files and fatbins.

mod cubin;
mod directory;
mod elf;
mod facts;
mod fatbin;
mod hashing;
mod library;
mod metadata;
mod remote;
mod sieve;
mod unpack;

#[cfg(test)]
mod tests;

pub use directory::{Directory, Member};
pub use elf::Elf;
pub use facts::{Scan, is_library, record_facts};
pub use hashing::Hashing;
pub use library::Binary;
pub use metadata::{METADATA_LIMIT, dist_info, parse_metadata};
pub use remote::RemoteWheel;
pub use sieve::Sieve;
pub use unpack::{Content, walk};

use crate::error::Error;

fn malformed(cause: impl std::fmt::Display) -> Error {
    Error::input("bad-wheel", format!("not a sound wheel: {cause}"))
}
