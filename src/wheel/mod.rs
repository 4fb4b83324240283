//! From a wheel's bytes to facts about it: zip archives, metadata, ELF files and fatbins.
//!
//! A wheel is read in one pass, so that it can be unpacked while it downloads. Its
//! [`CentralDirectory`] is fetched and checked first, and [`walk`] then inflates each member as it
//! comes by. A shared library among them becomes a [`Binary`], from a file or through an
//! `ElfStream`. A [`Scan`] holds a package's binaries and build record, and gives its facts.
//!
//! All of this reads bytes from outside, so every length is checked before it is used.

mod binary;
mod cubin;
mod directory;
mod elf;
mod elf_stream;
mod errors;
mod exports;
mod fatbin;
mod file_ends;
#[cfg(any(test, fuzzing))]
mod fuzz;
mod hashing;
mod library_names;
mod linkage;
mod loaded;
mod main_code;
mod member;
mod metadata;
mod record;
mod remote;
mod scan;
mod sparse;
#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;
mod unpack;

pub use binary::Binary;
pub use directory::{CentralDirectory, MAX_MEMBERS, MAX_UNPACKED_BYTES};
pub use elf::{Dynamic, Elf, SymbolKind};
pub use exports::for_each_framework_export;
#[cfg(any(test, fuzzing))]
pub use fuzz::read_anything;
pub use hashing::HashingReader;
pub use loaded::loadable;
pub use member::Member;
pub use metadata::{METADATA_LIMIT, dist_info, parse_metadata, read_metadata};
pub use record::record_facts;
pub use remote::RemoteWheel;
pub use scan::Scan;
pub use unpack::walk;
