//! The symbols that a wheel of the primary framework exports.

use std::io::BufRead;

use super::directory::CentralDirectory;
use super::elf::{Elf, SymbolKind};
use super::errors::invalid_wheel;
use super::file_ends::FileEnds;
use super::unpack::walk;
use crate::error::Result;
use crate::model::{Rules, is_shared_library};

/// Enough for the tables of `libtorch_cpu.so`.
const KEPT_BYTES: u64 = 64 << 20;

/// Calls `visit` with each of them. It fails rather than leave any out, since a symbol that seems
/// to be missing rules the release out.
pub fn for_each_framework_export(
    source: impl BufRead,
    directory: &CentralDirectory,
    rules: &Rules,
    mut visit: impl FnMut(&[u8]),
) -> Result<()> {
    walk(source, directory, |member, reader| {
        let file_name = member.path.rsplit('/').next().unwrap_or_default();
        if !is_shared_library(file_name) || !rules.is_framework_library(file_name) {
            return Ok(());
        }
        let mut ends = FileEnds::new(member.size, KEPT_BYTES);
        while let Some(chunk) = reader.next_chunk()? {
            ends.feed(chunk);
        }
        let unreadable = |cause| invalid_wheel(format!("{}: {cause}", member.path));
        let Some(elf) = Elf::open(&ends, member.size).map_err(unreadable)? else {
            return Ok(());
        };
        elf.for_each_symbol(|symbol, kind| {
            if kind == SymbolKind::Exported && rules.is_framework_symbol(symbol) {
                visit(symbol);
            }
        })
        .map_err(unreadable)
    })
}
