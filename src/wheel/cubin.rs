//! What one small payload of a fatbin shows: whether it has kernels, and what compiled it.

use std::io::Read;

use memchr::memmem;

use super::elf::{self, Elf};
use super::fatbin::{Compression, FatbinEntry};
use crate::cuda::Toolkit;

/// A payload that is stored in more bytes than this is never read.
pub const MAX_SAMPLE_SIZE: u64 = 48 << 10;
/// A payload that is stored in more bytes than this is taken to hold kernels.
pub const MAX_EMPTY_SIZE: u64 = 4 << 10;
const MAX_UNCOMPRESSED_SIZE: u64 = 2 << 20;
/// Limits the memory that a zstd frame can ask for to 16 MiB.
const MAX_ZSTD_WINDOW_LOG: u32 = 24;

/// Newer cubins name their toolkit after these words.
const RELEASE_NOTE: &[u8] = b"compilation tools, release ";
/// Older ones put its digits into the ELF header's `e_version`: 102 for CUDA 10.2.
const E_VERSION_OFFSET: usize = 20;
const OLDEST_TOOLKIT_DIGITS: u8 = 70;

/// Is this what nvcc leaves for a source file without any device function?
pub fn is_empty(elf: &Elf, entry: &FatbinEntry) -> bool {
    if entry.stored_size() > MAX_EMPTY_SIZE {
        return false;
    }
    let Some(payload) = read_payload(elf, entry) else {
        return false;
    };
    if entry.is_cubin() {
        !contains(&payload, b".text.")
    } else {
        !contains(&payload, b".entry") && !contains(&payload, b".func")
    }
}

/// The toolkit that compiled a cubin.
pub fn toolkit(elf: &Elf, entry: &FatbinEntry) -> Option<Toolkit> {
    if !entry.is_cubin() {
        return None;
    }
    let payload = read_payload(elf, entry)?;
    if let Some(note) = memmem::find(&payload, RELEASE_NOTE) {
        let rest = &payload[note + RELEASE_NOTE.len()..];
        let release = rest.split(|&byte| byte == b',').next()?;
        return str::from_utf8(release).ok()?.parse().ok();
    }
    let digits = *payload.get(E_VERSION_OFFSET)?;
    if digits < OLDEST_TOOLKIT_DIGITS {
        return None;
    }
    Toolkit::from_digits(&digits.to_string())
}

/// `None` when the payload is large, compressed in an unknown way, or not what its header says.
fn read_payload(elf: &Elf, entry: &FatbinEntry) -> Option<Vec<u8>> {
    if entry.stored_size() > MAX_SAMPLE_SIZE || entry.uncompressed_size > MAX_UNCOMPRESSED_SIZE {
        return None;
    }
    let stored = elf.bytes(entry.payload.clone()).ok()?;
    let size = entry.uncompressed_size as usize;
    let payload = match entry.compression {
        Compression::None => stored,
        Compression::Lz4 => decompress_lz4(&stored, size)?,
        Compression::Zstd => decompress_zstd(&stored, size)?,
        Compression::Unknown => return None,
    };
    let is_valid = if entry.is_cubin() {
        payload.starts_with(elf::MAGIC)
    } else {
        contains(&payload, b".version")
    };
    is_valid.then_some(payload)
}

fn decompress_lz4(stored: &[u8], size: usize) -> Option<Vec<u8>> {
    let mut bytes = vec![0; size];
    lz4_flex::block::decompress_into(stored, &mut bytes).ok()?;
    Some(bytes)
}

fn decompress_zstd(stored: &[u8], size: usize) -> Option<Vec<u8>> {
    let mut decoder = zstd::stream::Decoder::with_buffer(stored).ok()?;
    decoder.window_log_max(MAX_ZSTD_WINDOW_LOG).ok()?;
    let mut bytes = vec![0; size];
    decoder.read_exact(&mut bytes).ok()?;
    Some(bytes)
}

fn contains(bytes: &[u8], needle: &[u8]) -> bool {
    memmem::find(bytes, needle).is_some()
}
