//! The parts of a 64-bit little-endian ELF file that matter here, read by offset. Every length is checked against the
//! file before anything is allocated for it.

use std::ops::Range;

use object::elf::{self, Dyn64, FileHeader64, SectionHeader64, Sym64};
use object::{LittleEndian as LE, Pod, pod};

use crate::model::Glibc;

/// Why a file is unreadable.
pub type Flaw = &'static str;

pub(super) const LONGEST_NAME: usize = 256;

pub trait ReadAt {
    /// Fills `buffer` from `offset`, which the caller has checked against the size.
    fn fill(&self, buffer: &mut [u8], offset: u64) -> std::io::Result<()>;
}

impl ReadAt for std::fs::File {
    fn fill(&self, buffer: &mut [u8], offset: u64) -> std::io::Result<()> {
        std::os::unix::fs::FileExt::read_exact_at(self, buffer, offset)
    }
}

pub struct Elf<'a> {
    source: &'a dyn ReadAt,
    size: u64,
    /// `e_machine`.
    pub machine: u16,
    sections: Vec<Section>,
    names: Range<u64>,
}

struct Section {
    name: u32,
    kind: u32,
    link: u32,
    span: Range<u64>,
}

/// What a dynamic symbol is to the file that lists it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SymbolKind {
    Exported,
    /// Undefined and not weak: the file cannot load without it.
    Required,
}

/// What the loader reads.
#[derive(Debug, Clone, Default)]
pub struct Dynamic {
    pub needed: Vec<String>,
    pub rpath: Option<String>,
    pub runpath: Option<String>,
}

fn header(bytes: &[u8]) -> Option<&FileHeader64<LE>> {
    pod::from_bytes(bytes)
        .ok()
        .map(|(header, _)| header)
        .filter(|_| bytes.starts_with(b"\x7fELF\x02\x01"))
}

/// Where the section headers are, given the start of a file.
pub(super) fn section_table(start: &[u8]) -> Option<Range<u64>> {
    let header = header(start)?;
    let offset = header.e_shoff.get(LE);
    Some(
        offset
            ..offset.checked_add(
                u64::from(header.e_shnum.get(LE)) * size_of::<SectionHeader64<LE>>() as u64,
            )?,
    )
}

impl<'a> Elf<'a> {
    /// `None` for a file that is no 64-bit ELF file at all, such as a linker script named `.so`.
    pub fn open(source: &'a dyn ReadAt, size: u64) -> Result<Option<Self>, Flaw> {
        let mut elf = Self {
            source,
            size,
            machine: 0,
            sections: Vec::new(),
            names: 0..0,
        };
        let start = elf.bytes(0..size.min(64))?;
        if !start.starts_with(b"\x7fELF") || start.get(4) == Some(&1) {
            return Ok(None);
        }
        let (header, table) = header(&start)
            .zip(section_table(&start))
            .ok_or("its ELF header is corrupt")?;
        for raw in elf.table::<SectionHeader64<LE>>(table)? {
            let (kind, offset) = (raw.sh_type.get(LE).0, raw.sh_offset.get(LE));
            let length = if kind == elf::SHT_NOBITS.0 {
                0
            } else {
                raw.sh_size.get(LE)
            };
            let end = offset
                .checked_add(length)
                .filter(|&end| length == 0 || end <= size)
                .ok_or("it is cut off")?;
            elf.sections.push(Section {
                name: raw.sh_name.get(LE),
                kind,
                link: raw.sh_link.get(LE),
                span: offset..end,
            });
        }
        let names = elf
            .sections
            .get(usize::from(header.e_shstrndx.get(LE).0))
            .filter(|names| names.kind == elf::SHT_STRTAB.0);
        elf.names = names
            .ok_or("its section headers are missing or corrupt")?
            .span
            .clone();
        elf.machine = header.e_machine.get(LE).0;
        Ok(Some(elf))
    }

    pub(super) fn bytes(&self, span: Range<u64>) -> Result<Vec<u8>, Flaw> {
        if span.start > span.end || span.end > self.size {
            return Err("it is cut off");
        } else if span.end - span.start > 256 << 20 {
            return Err("one of its tables is too large");
        }
        let mut bytes = vec![0; (span.end - span.start) as usize];
        self.source
            .fill(&mut bytes, span.start)
            .map_err(|_| "it cannot be read")?;
        Ok(bytes)
    }

    fn table<T: Pod>(&self, span: Range<u64>) -> Result<Vec<T>, Flaw> {
        let bytes = self.bytes(span)?;
        Ok(pod::slice_from_all_bytes(&bytes)
            .map_err(|()| "one of its tables is corrupt")?
            .to_vec())
    }

    fn string(&self, table: &Range<u64>, offset: u64, longest: usize) -> Result<String, Flaw> {
        let start = table
            .start
            .checked_add(offset)
            .filter(|&start| start < table.end)
            .ok_or("a name lies outside its table")?;
        let bytes = self.bytes(start..table.end.min(start + longest as u64))?;
        Ok(
            String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or_default())
                .into_owned(),
        )
    }

    pub(super) fn sections_named(&self, names: &[&str]) -> Result<Vec<Range<u64>>, Flaw> {
        let mut spans = Vec::new();
        for section in &self.sections {
            if names.contains(&self.string(&self.names, section.name.into(), 32)?.as_str()) {
                spans.push(section.span.clone());
            }
        }
        Ok(spans)
    }

    /// The first section of a kind, and the strings that it refers to.
    fn with_strings(&self, kind: u32) -> Option<(Range<u64>, Range<u64>)> {
        let section = self.sections.iter().find(|section| section.kind == kind)?;
        Some((
            section.span.clone(),
            self.sections.get(section.link as usize)?.span.clone(),
        ))
    }

    pub fn dynamic(&self) -> Result<Dynamic, Flaw> {
        let mut dynamic = Dynamic::default();
        let Some((span, strings)) = self.with_strings(elf::SHT_DYNAMIC.0) else {
            return Ok(dynamic);
        };
        for entry in
            self.table::<Dyn64<LE>>(span.start..span.end.min(span.start.saturating_add(64 << 10)))?
        {
            let text = |longest| self.string(&strings, entry.d_val.get(LE), longest);
            match entry.d_tag.get(LE) {
                elf::DT_NULL => break,
                elf::DT_NEEDED => dynamic.needed.push(text(LONGEST_NAME)?),
                elf::DT_RPATH => dynamic.rpath = Some(text(16 << 10)?),
                elf::DT_RUNPATH => dynamic.runpath = Some(text(16 << 10)?),
                _ => {}
            }
        }
        Ok(dynamic)
    }

    /// The newest `GLIBC_2.n` among the dynamic strings, where only the symbol versions that it needs put one.
    pub fn glibc(&self) -> Result<Option<Glibc>, Flaw> {
        const STEP: u64 = 1 << 20;
        let Some((_, strings)) = self.with_strings(elf::SHT_DYNAMIC.0) else {
            return Ok(None);
        };
        let mut newest = None;
        for start in (strings.start..strings.end).step_by(STEP as usize) {
            let bytes = self.bytes(start..strings.end.min(start + STEP + 32))?;
            for found in memchr::memmem::find_iter(&bytes, b"\0GLIBC_2.") {
                let version = std::ffi::CStr::from_bytes_until_nul(&bytes[found + 7..]).ok();
                newest =
                    newest.max(version.and_then(|version| version.to_str().ok()?.parse().ok()));
            }
        }
        Ok(newest)
    }

    #[deprecated(note = "use for_each_symbol")]
    pub fn symbols(&self, mut see: impl FnMut(&[u8], bool)) -> Result<(), Flaw> {
        self.for_each_symbol(|name, kind| see(name, kind == SymbolKind::Exported))
    }

    pub fn for_each_symbol(&self, mut see: impl FnMut(&[u8], SymbolKind)) -> Result<(), Flaw> {
        let Some((span, strings)) = self.with_strings(elf::SHT_DYNSYM.0) else {
            return Ok(());
        };
        let strings = self.bytes(strings)?;
        for symbol in self.table::<Sym64<LE>>(span)? {
            let rest = strings
                .get(symbol.st_name.get(LE) as usize..)
                .unwrap_or_default();
            let name = &rest[..memchr::memchr(0, rest).unwrap_or(0)];
            let defined = symbol.st_shndx.get(LE) != elf::SHN_UNDEF;
            if !name.is_empty() && (defined || symbol.st_bind() != elf::STB_WEAK) {
                see(
                    name,
                    if defined {
                        SymbolKind::Exported
                    } else {
                        SymbolKind::Required
                    },
                );
            }
        }
        Ok(())
    }
}
