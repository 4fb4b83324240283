//! Takes objects out of a git pack with an index of version 2, as gitformat-pack(5) describes them.
//!
//! Nothing here checks what it reads beyond what its own safety needs: the caller hashes the result.

use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use flate2::bufread::ZlibDecoder;

pub const ID_BYTES: usize = 20;
/// Files are hashed where they lie, so only trees and converted files are read from the objects.
pub const MAX_OBJECT_BYTES: u64 = 256 << 20;
/// git's own limit on `--depth`.
const MAX_DELTAS: usize = 4095;

const INDEX_MAGIC: &[u8] = b"\xfftOc\0\0\0\x02";
/// 256 running totals of four bytes each. The last is the number of objects.
const FAN_OUT_BYTES: usize = 1024;
const LARGE_OFFSET_FLAG: u32 = 1 << 31;
const OFFSET_DELTA: u8 = 6;
const REFERENCE_DELTA: u8 = 7;
const TOP_BIT: u8 = 0x80;
/// What a copy of length zero stands for.
const LONGEST_PLAIN_COPY: usize = 0x10000;

pub struct Pack {
    file: File,
    index: Vec<u8>,
}

struct PackEntry {
    /// The offset of the entry that `data` is a delta of.
    base: Option<u64>,
    data: Vec<u8>,
}

impl Pack {
    pub fn open(index: &Path) -> Option<Self> {
        Some(Self {
            file: File::open(index.with_extension("pack")).ok()?,
            index: std::fs::read(index).ok()?,
        })
    }

    pub fn read(&self, id: &[u8; ID_BYTES]) -> Option<Vec<u8>> {
        let mut entry = self.entry(self.offset_of(id)?)?;
        let mut deltas = Vec::new();
        let mut bytes = 0;
        while let Some(base) = entry.base {
            bytes += entry.data.len() as u64;
            deltas.push(entry.data);
            if deltas.len() > MAX_DELTAS || bytes > MAX_OBJECT_BYTES {
                return None;
            }
            entry = self.entry(base)?;
        }
        let mut deltas = deltas.iter().rev();
        deltas.try_fold(entry.data, |base, delta| apply_delta(&base, delta))
    }

    fn offset_of(&self, id: &[u8; ID_BYTES]) -> Option<u64> {
        let tables = self.index.strip_prefix(INDEX_MAGIC)?;
        let (fan_out, tables) = tables.split_at_checked(FAN_OUT_BYTES)?;
        let count = u32::from_be_bytes(*fan_out.last_chunk()?) as usize;
        let (ids, tables) = tables.split_at_checked(count * ID_BYTES)?;
        let (_checksums, tables) = tables.split_at_checked(count * 4)?;
        let (offsets, large_offsets) = tables.split_at_checked(count * 4)?;

        let position = ids.as_chunks().0.binary_search(id).ok()?;
        let offset = u32::from_be_bytes(*offsets.as_chunks().0.get(position)?);
        if offset & LARGE_OFFSET_FLAG == 0 {
            return Some(offset.into());
        }
        let position = (offset & !LARGE_OFFSET_FLAG) as usize;
        let large = large_offsets.as_chunks().0.get(position)?;
        Some(u64::from_be_bytes(*large))
    }

    fn entry(&self, offset: u64) -> Option<PackEntry> {
        let mut reader = BufReader::new(&self.file);
        reader.seek(SeekFrom::Start(offset)).ok()?;
        let first = read_byte(&mut reader)?;
        if first & TOP_BIT != 0 {
            skip_number(&mut reader)?;
        }
        let base = match (first >> 4) & 7 {
            OFFSET_DELTA => Some(offset.checked_sub(read_distance(&mut reader)?)?),
            REFERENCE_DELTA => {
                let mut id = [0; ID_BYTES];
                reader.read_exact(&mut id).ok()?;
                Some(self.offset_of(&id)?)
            }
            _ => None,
        };
        let mut data = Vec::new();
        let mut inflated = ZlibDecoder::new(reader).take(MAX_OBJECT_BYTES);
        inflated.read_to_end(&mut data).ok()?;
        Some(PackEntry { base, data })
    }
}

/// A delta is two sizes, and then instructions that copy from the base or insert their own bytes.
fn apply_delta(base: &[u8], mut delta: &[u8]) -> Option<Vec<u8>> {
    skip_number(&mut delta)?;
    skip_number(&mut delta)?;
    let mut result = Vec::new();
    while let Some(instruction) = read_byte(&mut delta) {
        let piece = if instruction & TOP_BIT == 0 {
            delta.split_off(..usize::from(instruction))?
        } else {
            let start = read_sparse_number(&mut delta, instruction & 0xf)?;
            let length = match read_sparse_number(&mut delta, (instruction >> 4) & 7)? {
                0 => LONGEST_PLAIN_COPY,
                length => length,
            };
            base.get(start..start + length)?
        };
        result.extend_from_slice(piece);
        if result.len() as u64 > MAX_OBJECT_BYTES {
            return None;
        }
    }
    Some(result)
}

fn read_byte(reader: &mut impl Read) -> Option<u8> {
    let mut byte = [0];
    reader.read_exact(&mut byte).ok()?;
    Some(byte[0])
}

/// Each byte of a number but the last has its top bit set.
fn skip_number(reader: &mut impl Read) -> Option<()> {
    while read_byte(reader)? & TOP_BIT != 0 {}
    Some(())
}

/// How far before a delta its base lies.
fn read_distance(reader: &mut impl Read) -> Option<u64> {
    let mut distance = 0_u64;
    loop {
        let byte = read_byte(reader)?;
        distance |= u64::from(byte & !TOP_BIT);
        if byte & TOP_BIT == 0 {
            return Some(distance);
        }
        distance = distance.checked_add(1)?.checked_mul(TOP_BIT.into())?;
    }
}

/// A little-endian number, of which only the bytes whose bits are set in `present` are written.
fn read_sparse_number(reader: &mut impl Read, present: u8) -> Option<usize> {
    let mut number = 0;
    for position in 0..4 {
        if present & (1 << position) != 0 {
            number |= usize::from(read_byte(reader)?) << (8 * position);
        }
    }
    Some(number)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_delta_copies_from_its_base_and_inserts() {
        let delta = [6, 5, 0x91, 1, 3, 2, b'x', b'y'];
        assert_eq!(apply_delta(b"abcdef", &delta).unwrap(), b"bcdxy");
    }

    #[test]
    fn a_delta_that_reads_past_its_base_or_its_own_end_is_damaged() {
        assert_eq!(apply_delta(b"ab", &[2, 3, 0x91, 1, 3]), None);
        assert_eq!(apply_delta(b"ab", &[2, 3, 3, b'x']), None);
    }

    #[test]
    fn a_distance_of_two_bytes_starts_at_128() {
        assert_eq!(read_distance(&mut [0x80, 0].as_slice()), Some(128));
    }
}
