//! NVIDIA's container for GPU code. A section holds fatbins back to back; a fatbin holds one entry for each
//! architecture, as machine code (a cubin) or as PTX. Headers are never compressed. All numbers are little-endian.

use std::ops::Range;

use super::Elf;
use super::elf::Flaw;
use crate::cuda::{Arch, Capability, PtxVersion, Suffix};

/// The magic number, version 1, and a header of 16 bytes. The size of the entries follows.
pub const MAGIC: [u8; 8] = [0x50, 0xed, 0x55, 0xba, 1, 0, 16, 0];
pub const HEADER: u64 = 16;
pub const ENTRY_HEADER: u64 = 64;
/// A larger payload is never read.
pub const LARGEST_SAMPLE: u64 = 48 << 10;
const MOST_ENTRIES: usize = 250_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Ptx(PtxVersion),
    Cubin,
    /// Link-time or Tile IR, which no driver runs as it is.
    Other,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Packing {
    Plain,
    Lz4,
    Zstd,
    Unknown,
}

#[derive(Debug, Clone)]
pub struct Entry {
    pub kind: Kind,
    /// `None` only for other kinds.
    pub arch: Option<Arch>,
    pub packing: Packing,
    pub payload: Range<u64>,
    pub unpacked_size: u64,
    /// Where the next entry starts.
    pub end: u64,
}

fn number<const N: usize>(bytes: &[u8], offset: usize) -> Option<u64> {
    let mut wide = [0; 8];
    wide[..N].copy_from_slice(bytes.get(offset..offset + N)?);
    Some(u64::from_le_bytes(wide))
}

/// Where the fatbin whose header lies at `offset` ends.
pub fn container_end(header: &[u8], offset: u64) -> Option<u64> {
    header
        .starts_with(&MAGIC)
        .then(|| (offset + HEADER).checked_add(number::<8>(header, 8)?))?
}

impl Entry {
    /// Reads the header that lies at `offset`, in a fatbin that ends at `limit`.
    pub fn parse(header: &[u8], offset: u64, limit: u64) -> Option<Self> {
        let header_size = number::<4>(header, 4).filter(|size| (48..1 << 20).contains(size))?;
        let (padded, flags) = (number::<8>(header, 8)?, number::<8>(header, 40)?);
        let start = offset + header_size;
        let end = start.checked_add(padded).filter(|&end| end <= limit)?;
        let kind = match number::<2>(header, 0)? {
            0 => return None,
            1 => Kind::Ptx(PtxVersion(
                number::<1>(header, 26)? as u8,
                number::<1>(header, 24)? as u8,
            )),
            2 => Kind::Cubin,
            _ => Kind::Other,
        };
        let suffix = match flags & 0x30_0000 {
            0 => Suffix::Plain,
            0x10_0000 => Suffix::Exact,
            _ => Suffix::Family,
        };
        let arch = Capability::from_number(number::<4>(header, 28)? as u32)
            .map(|capability| Arch { capability, suffix });
        let packing = match flags & 0xf000 {
            0 => Packing::Plain,
            0x2000 => Packing::Lz4,
            0x8000 => Packing::Zstd,
            _ => Packing::Unknown,
        };
        let (stored, unpacked_size) = match packing {
            Packing::Plain => (padded, padded),
            _ => (
                number::<4>(header, 16)?.min(padded),
                number::<8>(header, 56).unwrap_or(u64::MAX),
            ),
        };
        (arch.is_some() || kind == Kind::Other).then_some(Self {
            kind,
            arch,
            packing,
            payload: start..start + stored,
            unpacked_size,
            end,
        })
    }

    pub fn stored_size(&self) -> u64 {
        self.payload.end - self.payload.start
    }
}

pub struct Fatbin {
    pub entries: Vec<Entry>,
    pub size: u64,
}

impl Fatbin {
    /// The one entry whose payload may be looked into: the first cubin, else the first PTX.
    pub fn sample(&self) -> Option<&Entry> {
        let first = |wanted: fn(Kind) -> bool| self.entries.iter().find(|entry| wanted(entry.kind));
        first(|kind| kind == Kind::Cubin).or_else(|| first(|kind| matches!(kind, Kind::Ptx(_))))
    }
}

pub fn read(elf: &Elf) -> Result<Vec<Fatbin>, Flaw> {
    let (mut fatbins, mut count) = (Vec::new(), 0);
    for section in elf.sections_named(&[".nv_fatbin", "__nv_relfatbin"])? {
        let mut offset = section.start;
        while let Some(start) = after_padding(elf, offset..section.end)? {
            let header = elf.bytes(start..section.end.min(start + HEADER))?;
            let end = container_end(&header, start)
                .filter(|&end| end <= section.end)
                .ok_or("a fatbin is corrupt or cut off")?;
            let mut entries = Vec::new();
            offset = start + HEADER;
            while offset < end {
                let header = elf.bytes(offset..end.min(offset + ENTRY_HEADER))?;
                let entry =
                    Entry::parse(&header, offset, end).ok_or("an entry of a fatbin is corrupt")?;
                offset = entry.end;
                entries.push(entry);
                if count + entries.len() > MOST_ENTRIES {
                    break;
                }
            }
            count += entries.len().max(1);
            if count > MOST_ENTRIES {
                return Err("it has too many fatbin entries");
            }
            fatbins.push(Fatbin {
                entries,
                size: end - start,
            });
        }
    }
    Ok(fatbins)
}

/// Linkers may align fatbins with a few zeros. A long run of them is damage.
fn after_padding(elf: &Elf, span: Range<u64>) -> Result<Option<u64>, Flaw> {
    for longest in [HEADER, 1024] {
        let bytes = elf.bytes(span.start..span.end.min(span.start.saturating_add(longest)))?;
        match bytes.iter().position(|&byte| byte != 0) {
            Some(zeros) => return Ok(Some(span.start + zeros as u64)),
            None if span.start + bytes.len() as u64 == span.end => return Ok(None),
            None => {}
        }
    }
    Err("a fatbin is corrupt or cut off")
}
