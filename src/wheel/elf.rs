//! The parts of a 64-bit little-endian ELF file that matter here, read by offset. Every length is
//! checked against the file before anything is allocated for it.

use std::ffi::CStr;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use memchr::memmem;
use object::elf::{self, Dyn64, FileHeader64, ProgramHeader64, SectionHeader64, Sym64};
use object::{LittleEndian as LE, Pod, pod};

use super::errors::ElfError;
use crate::model::Glibc;

pub(super) const MAGIC: &[u8] = b"\x7fELF";
/// The magic number, then the class and the byte order.
const MAGIC_32_BIT: &[u8] = b"\x7fELF\x01";
const MAGIC_64_BIT_LITTLE_ENDIAN: &[u8] = b"\x7fELF\x02\x01";
const HEADER_SIZE: u64 = size_of::<FileHeader64<LE>>() as u64;
const SECTION_HEADER_SIZE: u64 = size_of::<SectionHeader64<LE>>() as u64;
const PROGRAM_HEADER_SIZE: u64 = size_of::<ProgramHeader64<LE>>() as u64;

// Longer names are cut off.
pub(super) const MAX_LIBRARY_NAME: u64 = 256;
const MAX_SECTION_NAME: u64 = 32;
const MAX_SEARCH_PATH: u64 = 16 << 10;

const MAX_TABLE_SIZE: u64 = 256 << 20;
const MAX_DYNAMIC_SECTION_SIZE: u64 = 64 << 10;

/// A string table is searched in steps, which overlap by more than a symbol version's length.
const SEARCH_STEP: u64 = 1 << 20;
const SEARCH_OVERLAP: u64 = 32;

pub trait ReadAt {
    /// Fills `buffer` from `offset`, which the caller has checked against the size.
    fn fill(&self, buffer: &mut [u8], offset: u64) -> io::Result<()>;
}

impl ReadAt for File {
    fn fill(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        self.read_exact_at(buffer, offset)
    }
}

pub struct Elf<'a> {
    source: &'a dyn ReadAt,
    size: u64,
    /// `e_machine`.
    pub machine: u16,
    sections: Vec<Section>,
    /// The string table with the sections' names.
    section_names: Range<u64>,
}

struct Section {
    name_offset: u32,
    kind: u32,
    /// The index of a related section, such as its string table.
    link: u32,
    range: Range<u64>,
}

/// A section, and the string table that its entries refer to.
struct TableWithStrings {
    entries: Range<u64>,
    strings: Range<u64>,
}

/// What the loader reads to find the libraries that a file needs.
#[derive(Debug, Clone, Default)]
pub struct Dynamic {
    pub needed: Vec<String>,
    pub soname: Option<String>,
    pub rpath: Option<String>,
    pub runpath: Option<String>,
}

/// What a dynamic symbol is to the file that lists it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SymbolKind {
    Exported,
    /// Undefined and not weak: the file cannot load without it.
    Required,
}

fn file_header(start: &[u8]) -> Option<&FileHeader64<LE>> {
    if !start.starts_with(MAGIC_64_BIT_LITTLE_ENDIAN) {
        return None;
    }
    let (header, _) = pod::from_bytes(start).ok()?;
    Some(header)
}

/// Where the section headers are, given the start of a file.
pub(super) fn section_headers(start: &[u8]) -> Option<Range<u64>> {
    let header = file_header(start)?;
    let offset = header.e_shoff.get(LE);
    let length = u64::from(header.e_shnum.get(LE)) * SECTION_HEADER_SIZE;
    Some(offset..offset.checked_add(length)?)
}

impl Section {
    fn parse(header: &SectionHeader64<LE>, file_size: u64) -> Result<Self, ElfError> {
        let kind = header.sh_type.get(LE).0;
        let offset = header.sh_offset.get(LE);
        // Such a section, like `.bss`, takes no room in the file.
        let length = if kind == elf::SHT_NOBITS.0 {
            0
        } else {
            header.sh_size.get(LE)
        };
        let end = offset.checked_add(length).ok_or(ElfError::Truncated)?;
        if length > 0 && end > file_size {
            return Err(ElfError::Truncated);
        }
        Ok(Self {
            name_offset: header.sh_name.get(LE),
            kind,
            link: header.sh_link.get(LE),
            range: offset..end,
        })
    }
}

impl<'a> Elf<'a> {
    /// `None` for a file that is no 64-bit ELF file at all, such as a linker script named `.so`.
    pub fn open(source: &'a dyn ReadAt, size: u64) -> Result<Option<Self>, ElfError> {
        let mut file = Self {
            source,
            size,
            machine: 0,
            sections: Vec::new(),
            section_names: 0..0,
        };
        let start = file.bytes(0..size.min(HEADER_SIZE))?;
        if !start.starts_with(MAGIC) || start.starts_with(MAGIC_32_BIT) {
            return Ok(None);
        }
        let header = file_header(&start).ok_or(ElfError::CorruptHeader)?;
        let section_headers = section_headers(&start).ok_or(ElfError::CorruptHeader)?;
        for section_header in file.table::<SectionHeader64<LE>>(section_headers)? {
            file.sections.push(Section::parse(&section_header, size)?);
        }
        let names_index = usize::from(header.e_shstrndx.get(LE).0);
        file.section_names = match file.sections.get(names_index) {
            Some(names) if names.kind == elf::SHT_STRTAB.0 => names.range.clone(),
            _ => return Err(ElfError::CorruptSectionHeaders),
        };
        file.machine = header.e_machine.get(LE).0;
        Ok(Some(file))
    }

    pub fn dynamic(&self) -> Result<Dynamic, ElfError> {
        let mut dynamic = Dynamic::default();
        let Some(TableWithStrings { entries, strings }) = self.find_table(elf::SHT_DYNAMIC.0)
        else {
            return Ok(dynamic);
        };
        for entry in self.table::<Dyn64<LE>>(prefix(&entries, MAX_DYNAMIC_SECTION_SIZE))? {
            let value = |max_length| self.string(&strings, entry.d_val.get(LE), max_length);
            match entry.d_tag.get(LE) {
                elf::DT_NULL => break,
                elf::DT_NEEDED => dynamic.needed.push(value(MAX_LIBRARY_NAME)?),
                elf::DT_SONAME => dynamic.soname = value(MAX_LIBRARY_NAME).ok(),
                elf::DT_RPATH => dynamic.rpath = Some(value(MAX_SEARCH_PATH)?),
                elf::DT_RUNPATH => dynamic.runpath = Some(value(MAX_SEARCH_PATH)?),
                _ => {}
            }
        }
        Ok(dynamic)
    }

    /// The newest glibc that the file needs. The only dynamic strings of the form `GLIBC_2.n` are
    /// the versions of the symbols that it uses.
    pub fn glibc(&self) -> Result<Option<Glibc>, ElfError> {
        let Some(TableWithStrings { strings, .. }) = self.find_table(elf::SHT_DYNAMIC.0) else {
            return Ok(None);
        };
        let mut newest = None;
        for start in strings.clone().step_by(SEARCH_STEP as usize) {
            let bytes = self.bytes(prefix(&(start..strings.end), SEARCH_STEP + SEARCH_OVERLAP))?;
            for found in memmem::find_iter(&bytes, b"\0GLIBC_2.") {
                let version = &bytes[found + b"\0GLIBC_".len()..];
                newest = newest.max(parse_glibc(version));
            }
        }
        Ok(newest)
    }

    /// Does the file ask the loader to make the stack executable?
    pub fn has_executable_stack(&self) -> Result<bool, ElfError> {
        let start = self.bytes(0..HEADER_SIZE)?;
        let header = file_header(&start).ok_or(ElfError::CorruptHeader)?;
        let offset = header.e_phoff.get(LE);
        let length = u64::from(header.e_phnum.get(LE)) * PROGRAM_HEADER_SIZE;
        let segments = self.table::<ProgramHeader64<LE>>(offset..offset.saturating_add(length))?;
        Ok(segments.iter().any(|segment| {
            segment.p_type.get(LE) == elf::PT_GNU_STACK
                && segment.p_flags.get(LE).0 & elf::PF_X.0 != 0
        }))
    }

    /// Calls `visit` with the name of each dynamic symbol, apart from weak undefined ones.
    pub fn for_each_symbol(
        &self,
        mut visit: impl FnMut(&[u8], SymbolKind),
    ) -> Result<(), ElfError> {
        let Some(table) = self.find_table(elf::SHT_DYNSYM.0) else {
            return Ok(());
        };
        let strings = self.bytes(table.strings)?;
        for symbol in self.table::<Sym64<LE>>(table.entries)? {
            let name_offset = symbol.st_name.get(LE) as usize;
            let rest = strings.get(name_offset..).unwrap_or_default();
            let name = &rest[..memchr::memchr(0, rest).unwrap_or(0)];
            if name.is_empty() {
                continue;
            }
            if symbol.st_shndx.get(LE) != elf::SHN_UNDEF {
                visit(name, SymbolKind::Exported);
            } else if symbol.st_bind() != elf::STB_WEAK {
                visit(name, SymbolKind::Required);
            }
        }
        Ok(())
    }

    /// Where the sections with any of these names are.
    pub(super) fn sections_named(&self, names: &[&str]) -> Result<Vec<Range<u64>>, ElfError> {
        let mut ranges = Vec::new();
        for section in &self.sections {
            let name_offset = section.name_offset.into();
            let name = self.string(&self.section_names, name_offset, MAX_SECTION_NAME)?;
            if names.contains(&name.as_str()) {
                ranges.push(section.range.clone());
            }
        }
        Ok(ranges)
    }

    pub(super) fn bytes(&self, range: Range<u64>) -> Result<Vec<u8>, ElfError> {
        if range.start > range.end || range.end > self.size {
            return Err(ElfError::Truncated);
        }
        let length = range.end - range.start;
        if length > MAX_TABLE_SIZE {
            return Err(ElfError::TableTooLarge);
        }
        let mut bytes = vec![0; length as usize];
        self.source
            .fill(&mut bytes, range.start)
            .map_err(|_| ElfError::Io)?;
        Ok(bytes)
    }

    fn table<T: Pod>(&self, range: Range<u64>) -> Result<Vec<T>, ElfError> {
        let bytes = self.bytes(range)?;
        let entries = pod::slice_from_all_bytes(&bytes).map_err(|()| ElfError::CorruptTable)?;
        Ok(entries.to_vec())
    }

    fn string(&self, table: &Range<u64>, offset: u64, max_length: u64) -> Result<String, ElfError> {
        let start = table
            .start
            .checked_add(offset)
            .filter(|&start| start < table.end)
            .ok_or(ElfError::NameOutOfBounds)?;
        let bytes = self.bytes(prefix(&(start..table.end), max_length))?;
        let string = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
        Ok(String::from_utf8_lossy(string).into_owned())
    }

    /// The first section of a kind.
    fn find_table(&self, kind: u32) -> Option<TableWithStrings> {
        let section = self.sections.iter().find(|section| section.kind == kind)?;
        let strings = self.sections.get(section.link as usize)?;
        Some(TableWithStrings {
            entries: section.range.clone(),
            strings: strings.range.clone(),
        })
    }
}

/// The first `length` offsets of `range`, or all of it if it is shorter.
pub(super) fn prefix(range: &Range<u64>, length: u64) -> Range<u64> {
    range.start..range.end.min(range.start.saturating_add(length))
}

/// The version in bytes that start like `2.17\0`.
fn parse_glibc(bytes: &[u8]) -> Option<Glibc> {
    let version = CStr::from_bytes_until_nul(bytes).ok()?;
    version.to_str().ok()?.parse().ok()
}
