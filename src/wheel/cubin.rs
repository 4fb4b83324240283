//! A look into one small payload of a fatbin.

use std::io::Read;

use memchr::memmem::find;

use super::Elf;
use super::fatbin::{Entry, Kind, LARGEST_SAMPLE, Packing};
use crate::cuda::Toolkit;

const LARGEST_UNPACKED: u64 = 2 << 20;
/// Code that is stored in more bytes than this is taken to hold kernels.
pub const LARGEST_EMPTY: u64 = 4 << 10;

/// `None` when the payload is large, or packed in a way that is not known here.
fn unpack(elf: &Elf, entry: &Entry) -> Option<Vec<u8>> {
    if entry.stored_size() > LARGEST_SAMPLE || entry.unpacked_size > LARGEST_UNPACKED {
        return None;
    }
    let stored = elf.bytes(entry.payload.clone()).ok()?;
    let mut bytes = vec![0; entry.unpacked_size as usize];
    match entry.packing {
        Packing::Plain => bytes = stored,
        Packing::Lz4 => drop(lz4_flex::block::decompress_into(&stored, &mut bytes).ok()?),
        Packing::Zstd => {
            let mut decoder = zstd::stream::Decoder::with_buffer(stored.as_slice()).ok()?;
            decoder.window_log_max(24).ok()?;
            decoder.read_exact(&mut bytes).ok()?;
        }
        Packing::Unknown => return None,
    }
    let looks_right = if entry.kind == Kind::Cubin {
        bytes.starts_with(b"\x7fELF")
    } else {
        find(&bytes, b".version").is_some()
    };
    looks_right.then_some(bytes)
}

/// Is this what nvcc leaves for a source file without any device function?
pub fn is_empty(elf: &Elf, entry: &Entry) -> bool {
    let marks: &[&[u8]] = if entry.kind == Kind::Cubin {
        &[b".text."]
    } else {
        &[b".entry", b".func"]
    };
    entry.stored_size() <= LARGEST_EMPTY
        && unpack(elf, entry)
            .is_some_and(|bytes| marks.iter().all(|mark| find(&bytes, mark).is_none()))
}

/// The toolkit that compiled a cubin. Newer ones say so in a note; older ones use the ELF header's version field.
pub fn toolkit(elf: &Elf, entry: &Entry) -> Option<Toolkit> {
    const NOTE: &[u8] = b"compilation tools, release ";
    let bytes = unpack(elf, entry).filter(|_| entry.kind == Kind::Cubin)?;
    match find(&bytes, NOTE) {
        Some(found) => std::str::from_utf8(
            bytes[found + NOTE.len()..]
                .split(|&byte| byte == b',')
                .next()?,
        )
        .ok()?
        .parse()
        .ok(),
        None => bytes
            .get(20)
            .filter(|&&number| number >= 70)
            .and_then(|number| Toolkit::from_digits(&number.to_string())),
    }
}
