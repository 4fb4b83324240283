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

pub use directory::{CentralDirectory, MAX_MEMBERS, MAX_UNPACKED_BYTES, Member};
pub use elf::{Dynamic, Elf, SymbolKind};
pub use facts::{Scan, is_library, record_facts};
pub use hashing::Hashing;
pub use library::Binary;
pub use metadata::{METADATA_LIMIT, dist_info, parse_metadata, read_metadata};
pub use remote::RemoteWheel;
pub use sieve::ElfStream;
pub use unpack::{Content, walk};

use crate::error::{Error, ErrorCode};

/// Gives any bytes to every parser here, as a wheel and as a library. Returns what a file and a stream make of the library.
#[cfg(any(test, fuzzing))]
pub fn read_anything(bytes: &[u8]) -> [Option<Binary>; 2] {
    struct Memory<'a>(&'a [u8]);
    impl elf::ReadAt for Memory<'_> {
        fn fill(&self, buffer: &mut [u8], offset: u64) -> std::io::Result<()> {
            std::io::Read::read_exact(
                &mut self.0.get(offset as usize..).unwrap_or_default(),
                buffer,
            )
        }
    }
    if let Ok(directory) = CentralDirectory::parse(&crate::net::Span {
        start: 0,
        size: bytes.len() as u64,
        bytes: bytes.to_vec(),
    }) {
        let _ = Scan::from_stream(bytes, &directory, &Default::default());
    }
    if let Ok(Some(elf)) = Elf::open(&Memory(bytes), bytes.len() as u64) {
        let _ = elf.for_each_symbol(|_, _| ());
    }
    let mut sieve = sieve::ElfStream::new();
    bytes.chunks(1000).for_each(|chunk| sieve.feed(chunk));
    [
        Binary::read("x.so", &Memory(bytes), bytes.len() as u64),
        sieve.finish("x.so"),
    ]
}

fn malformed(cause: impl std::fmt::Display) -> Error {
    Error::input(ErrorCode::BadWheel, format!("not a sound wheel: {cause}"))
}

#[deprecated(note = "use CentralDirectory")]
pub type Directory = CentralDirectory;
#[deprecated(note = "use MAX_UNPACKED_BYTES")]
pub const MOST_BYTES: u64 = MAX_UNPACKED_BYTES;
#[deprecated(note = "use MAX_MEMBERS")]
pub const MOST_MEMBERS: u64 = MAX_MEMBERS;
#[deprecated(note = "use read_metadata")]
pub fn metadata_of(wheel: &std::path::Path) -> crate::error::Result<Vec<u8>> {
    read_metadata(wheel)
}
