//! NVIDIA's container for GPU code.
//!
//! A section holds fatbins back to back. A fatbin holds one entry for each architecture, as machine
//! code (a cubin) or as PTX. Headers are never compressed, and all numbers are little-endian.

use std::ops::Range;

use super::elf::{Elf, prefix};
use super::errors::ElfError;
use crate::cuda::{Arch, Capability, PtxVersion, Suffix};

const SECTION_NAMES: [&str; 2] = [".nv_fatbin", "__nv_relfatbin"];
/// The magic number, version 1, and a header of 16 bytes. The size of the entries follows.
pub const MAGIC: [u8; 8] = [0x50, 0xed, 0x55, 0xba, 1, 0, 16, 0];
pub const HEADER_SIZE: u64 = 16;
/// The part of an entry's header that is read.
pub const ENTRY_HEADER_SIZE: u64 = 64;
const VALID_ENTRY_HEADER_SIZES: Range<u64> = 48..1 << 20;
const MAX_ENTRIES: usize = 250_000;
/// Linkers may align fatbins with a few zeros. A longer run of them is damage.
const MAX_PADDING: u64 = 1024;

/// Where a number lies in a header.
struct Field(Range<usize>);

impl Field {
    fn read(&self, header: &[u8]) -> Option<u64> {
        let bytes = header.get(self.0.clone())?;
        let mut widened = [0; 8];
        widened[..bytes.len()].copy_from_slice(bytes);
        Some(u64::from_le_bytes(widened))
    }
}

// In a fatbin's header.
const ENTRIES_SIZE: Field = Field(8..16);

// In an entry's header.
const KIND: Field = Field(0..2);
const PAYLOAD_OFFSET: Field = Field(4..8);
const PADDED_SIZE: Field = Field(8..16);
const COMPRESSED_SIZE: Field = Field(16..20);
const PTX_MINOR: Field = Field(24..25);
const PTX_MAJOR: Field = Field(26..27);
const CAPABILITY: Field = Field(28..32);
const FLAGS: Field = Field(40..48);
const UNCOMPRESSED_SIZE: Field = Field(56..64);

const KIND_INVALID: u64 = 0;
const KIND_PTX: u64 = 1;
const KIND_CUBIN: u64 = 2;

const SUFFIX_FLAGS: u64 = 0x30_0000;
const FLAG_EXACT_ARCH: u64 = 0x10_0000;
const COMPRESSION_FLAGS: u64 = 0xf000;
const FLAG_LZ4: u64 = 0x2000;
const FLAG_ZSTD: u64 = 0x8000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CodeKind {
    Ptx(PtxVersion),
    Cubin,
    /// Link-time or Tile IR, which no driver runs as it is.
    Other,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Compression {
    None,
    Lz4,
    Zstd,
    Unknown,
}

#[derive(Debug, Clone)]
pub struct FatbinEntry {
    pub kind: CodeKind,
    /// `None` only for [`CodeKind::Other`].
    pub arch: Option<Arch>,
    pub compression: Compression,
    pub payload: Range<u64>,
    pub uncompressed_size: u64,
    /// Where the next entry starts.
    pub end: u64,
}

impl FatbinEntry {
    /// Reads the header that lies at `offset`, in a fatbin that ends at `fatbin_end`.
    pub fn parse(header: &[u8], offset: u64, fatbin_end: u64) -> Option<Self> {
        let header_size = PAYLOAD_OFFSET.read(header)?;
        if !VALID_ENTRY_HEADER_SIZES.contains(&header_size) {
            return None;
        }
        let padded_size = PADDED_SIZE.read(header)?;
        let flags = FLAGS.read(header)?;
        let start = offset + header_size;
        let end = start
            .checked_add(padded_size)
            .filter(|&end| end <= fatbin_end)?;
        let kind = parse_kind(header)?;
        let arch = parse_arch(CAPABILITY.read(header)?, flags);
        if arch.is_none() && kind != CodeKind::Other {
            return None;
        }
        let compression = parse_compression(flags);
        let mut stored_size = padded_size;
        let mut uncompressed_size = padded_size;
        if compression != Compression::None {
            stored_size = COMPRESSED_SIZE.read(header)?.min(padded_size);
            uncompressed_size = UNCOMPRESSED_SIZE.read(header).unwrap_or(u64::MAX);
        }
        Some(Self {
            kind,
            arch,
            compression,
            payload: start..start + stored_size,
            uncompressed_size,
            end,
        })
    }

    pub fn stored_size(&self) -> u64 {
        self.payload.end - self.payload.start
    }

    pub fn is_cubin(&self) -> bool {
        self.kind == CodeKind::Cubin
    }

    /// `None` for an entry that is not PTX.
    pub fn ptx_version(&self) -> Option<PtxVersion> {
        match self.kind {
            CodeKind::Ptx(version) => Some(version),
            CodeKind::Cubin | CodeKind::Other => None,
        }
    }

    pub fn is_ptx(&self) -> bool {
        self.ptx_version().is_some()
    }
}

fn parse_kind(header: &[u8]) -> Option<CodeKind> {
    match KIND.read(header)? {
        KIND_INVALID => None,
        KIND_PTX => {
            let major = PTX_MAJOR.read(header)? as u8;
            let minor = PTX_MINOR.read(header)? as u8;
            Some(CodeKind::Ptx(PtxVersion(major, minor)))
        }
        KIND_CUBIN => Some(CodeKind::Cubin),
        _ => Some(CodeKind::Other),
    }
}

fn parse_arch(number: u64, flags: u64) -> Option<Arch> {
    let capability = Capability::from_number(number as u32)?;
    let suffix = match flags & SUFFIX_FLAGS {
        0 => Suffix::Plain,
        FLAG_EXACT_ARCH => Suffix::Exact,
        _ => Suffix::Family,
    };
    Some(Arch { capability, suffix })
}

fn parse_compression(flags: u64) -> Compression {
    match flags & COMPRESSION_FLAGS {
        0 => Compression::None,
        FLAG_LZ4 => Compression::Lz4,
        FLAG_ZSTD => Compression::Zstd,
        _ => Compression::Unknown,
    }
}

pub struct Fatbin {
    pub entries: Vec<FatbinEntry>,
    pub size: u64,
}

impl Fatbin {
    /// The one entry whose payload may be looked into: the first cubin, else the first PTX. A
    /// library that is read as a stream keeps no other.
    pub fn sample(&self) -> Option<&FatbinEntry> {
        let cubin = self.entries.iter().find(|entry| entry.is_cubin());
        cubin.or_else(|| self.entries.iter().find(|entry| entry.is_ptx()))
    }
}

/// Where the fatbin whose header lies at `offset` ends.
pub fn parse_end(header: &[u8], offset: u64) -> Option<u64> {
    if !header.starts_with(&MAGIC) {
        return None;
    }
    (offset + HEADER_SIZE).checked_add(ENTRIES_SIZE.read(header)?)
}

/// The headers of all fatbins in a library.
pub fn read_all(elf: &Elf) -> Result<Vec<Fatbin>, ElfError> {
    let mut fatbins = Vec::new();
    let mut entries_allowed = MAX_ENTRIES;
    for section in elf.sections_named(&SECTION_NAMES)? {
        let mut offset = section.start;
        while let Some(start) = skip_padding(elf, offset..section.end)? {
            let fatbin = read_one(elf, start..section.end, entries_allowed)?;
            // An empty fatbin counts as an entry, so that their number is bounded too.
            entries_allowed = entries_allowed
                .checked_sub(fatbin.entries.len().max(1))
                .ok_or(ElfError::TooManyFatbinEntries)?;
            offset = start + fatbin.size;
            fatbins.push(fatbin);
        }
    }
    Ok(fatbins)
}

/// The fatbin at the start of `range`.
fn read_one(elf: &Elf, range: Range<u64>, entries_allowed: usize) -> Result<Fatbin, ElfError> {
    let header = elf.bytes(prefix(&range, HEADER_SIZE))?;
    let end = parse_end(&header, range.start)
        .filter(|&end| end <= range.end)
        .ok_or(ElfError::CorruptFatbin)?;
    let mut entries = Vec::new();
    let mut offset = range.start + HEADER_SIZE;
    while offset < end {
        let header = elf.bytes(prefix(&(offset..end), ENTRY_HEADER_SIZE))?;
        let entry = FatbinEntry::parse(&header, offset, end).ok_or(ElfError::CorruptFatbinEntry)?;
        offset = entry.end;
        entries.push(entry);
        if entries.len() > entries_allowed {
            return Err(ElfError::TooManyFatbinEntries);
        }
    }
    Ok(Fatbin {
        entries,
        size: end - range.start,
    })
}

/// The offset of the first byte in `range` that is not zero. `None` if only padding is left.
fn skip_padding(elf: &Elf, range: Range<u64>) -> Result<Option<u64>, ElfError> {
    // There is seldom any padding, so a short read comes first.
    for length in [HEADER_SIZE, MAX_PADDING] {
        let bytes = elf.bytes(prefix(&range, length))?;
        if let Some(zeros) = bytes.iter().position(|&byte| byte != 0) {
            return Ok(Some(range.start + zeros as u64));
        }
        if range.start + bytes.len() as u64 == range.end {
            return Ok(None);
        }
    }
    Err(ElfError::CorruptFatbin)
}
