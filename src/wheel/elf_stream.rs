//! Reads a library from a stream, in little memory.
//!
//! An ELF file's section headers come last, so a stream cannot tell which bytes matter until they
//! are gone. [`ElfStream`] therefore keeps every range that *could* matter, which it recognises by
//! byte patterns, in a sparse file. The ordinary parser then reads that as it would the real one.

use std::ops::Range;

use memchr::memmem::Finder;

use super::binary::Binary;
use super::cubin::{MAX_EMPTY_SIZE, MAX_SAMPLE_SIZE};
use super::elf::{self, MAX_LIBRARY_NAME};
use super::errors::ElfError;
use super::fatbin::{self, CodeKind, ENTRY_HEADER_SIZE, FatbinEntry, HEADER_SIZE};
use super::sparse::{BLOCK_SIZE, SparseFile};

/// How far a kept range may reach before and after the offset at which it was noticed.
const LOOK_BEHIND: u64 = 8 << 10;
const LOOK_AHEAD: u64 = MAX_SAMPLE_SIZE + (8 << 10);
/// A library of which more would have to be kept is unreadable.
const MAX_BLOCKS: usize = (56 << 20) / BLOCK_SIZE as usize;
/// Beyond this, only those payloads are kept that are small enough to be empty.
const MAX_BLOCKS_WITH_SAMPLES: usize = MAX_BLOCKS / 3;

const MAX_PATTERN_LENGTH: u64 = 16;
/// The entry `DT_SYMENT = 24`, which every dynamic section holds.
const DT_SYMENT_ENTRY: [u8; 16] = [11, 0, 0, 0, 0, 0, 0, 0, 24, 0, 0, 0, 0, 0, 0, 0];

/// Bytes that mark something that the parser reads.
struct Pattern {
    finder: Finder<'static>,
    /// How many bytes to keep on either side.
    margin: u64,
}

impl Pattern {
    fn new(needle: &'static [u8], margin: u64) -> Self {
        Self {
            finder: Finder::new(needle),
            margin,
        }
    }
}

/// The part of the stream that is still in memory.
#[derive(Default)]
struct Window {
    bytes: Vec<u8>,
    start: u64,
}

impl Window {
    fn end(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }

    /// As much of `range` as the window holds.
    fn slice(&self, range: Range<u64>) -> &[u8] {
        let index = |offset: u64| (offset.clamp(self.start, self.end()) - self.start) as usize;
        &self.bytes[index(range.start)..index(range.end)]
    }

    fn discard_before(&mut self, offset: u64) {
        self.bytes.drain(..(offset - self.start) as usize);
        self.start = offset;
    }

    /// Copies the blocks that `range` touches. A block at the window's end is short, and is
    /// replaced if it is copied again later.
    fn copy_to(&self, kept: &mut SparseFile, range: Range<u64>) {
        let first = range.start.max(self.start) / BLOCK_SIZE;
        let end = range.end.min(self.end()).div_ceil(BLOCK_SIZE);
        for number in first..end {
            if kept.block_count() >= MAX_BLOCKS {
                return;
            }
            let start = number * BLOCK_SIZE;
            kept.set_block(number, self.slice(start..start + BLOCK_SIZE));
        }
    }
}

/// The fatbin in which the cursor stands.
struct OpenFatbin {
    end: u64,
    seen_cubin: bool,
    seen_ptx: bool,
}

impl OpenFatbin {
    /// Notes an entry, and tells whether it may be the fatbin's sample: its first cubin or PTX.
    fn note_entry(&mut self, kind: CodeKind) -> bool {
        let seen = match kind {
            CodeKind::Cubin => &mut self.seen_cubin,
            CodeKind::Ptx(_) => &mut self.seen_ptx,
            CodeKind::Other => return false,
        };
        let is_first = !*seen;
        *seen = true;
        is_first
    }
}

pub struct ElfStream {
    patterns: [Pattern; 5],
    fatbin_finder: Finder<'static>,
    window: Window,
    /// The first byte not yet looked at.
    cursor: u64,
    fatbin: Option<OpenFatbin>,
    section_headers: Option<Range<u64>>,
    kept: SparseFile,
}

impl ElfStream {
    pub fn new() -> Self {
        Self {
            patterns: [
                // The names of the sections that hold fatbins.
                Pattern::new(b"fatbin\0", 16),
                // The name of the section with the constants.
                Pattern::new(b".rodata\0", 16),
                // Symbol versions.
                Pattern::new(b"GLIBC_2.", 16),
                // The names of the libraries that it needs or opens.
                Pattern::new(b".so", MAX_LIBRARY_NAME),
                Pattern::new(&DT_SYMENT_ENTRY, LOOK_BEHIND),
            ],
            fatbin_finder: Finder::new(&fatbin::MAGIC),
            window: Window::default(),
            cursor: 0,
            fatbin: None,
            section_headers: None,
            kept: SparseFile::default(),
        }
    }

    pub fn feed(&mut self, bytes: &[u8]) {
        self.window.bytes.extend_from_slice(bytes);
        if self.window.bytes.len() as u64 > 2 * (LOOK_AHEAD + LOOK_BEHIND) {
            let limit = self.window.end() - LOOK_AHEAD;
            self.advance_to(limit);
            let first_needed_block = (limit - LOOK_BEHIND) / BLOCK_SIZE;
            self.window.discard_before(first_needed_block * BLOCK_SIZE);
        }
    }

    /// `None` for a file that is no ELF file.
    pub fn finish(mut self, path: &str) -> Option<Binary> {
        let size = self.window.end();
        self.advance_to(size);
        if self.kept.block_count() >= MAX_BLOCKS {
            return Some(Binary::unreadable(path, ElfError::TooManyFatbinEntries));
        }
        Binary::read(path, &self.kept, size)
    }

    fn advance_to(&mut self, limit: u64) {
        if self.window.start == 0 {
            self.section_headers = elf::section_headers(&self.window.bytes);
            self.keep(0..BLOCK_SIZE);
        }
        if let Some(section_headers) = self.section_headers.clone() {
            self.keep(section_headers);
        }
        while self.cursor < limit {
            match self.fatbin.take() {
                Some(fatbin) => self.step_over_entry(fatbin),
                None => self.advance_to_next_fatbin(limit),
            }
        }
    }

    /// Keeps what the patterns mark up to the next fatbin, and enters it if it is before `limit`.
    fn advance_to_next_fatbin(&mut self, limit: u64) {
        let overhang = fatbin::MAGIC.len() as u64 - 1;
        let bytes = self.window.slice(self.cursor..limit + overhang);
        let Some(found) = self.fatbin_finder.find(bytes) else {
            self.keep_matches(self.cursor..limit);
            self.cursor = limit;
            return;
        };
        let start = self.cursor + found as u64;
        self.keep_matches(self.cursor..start);

        let header = start..start + HEADER_SIZE;
        self.keep(header.clone());
        self.cursor = header.end;
        self.fatbin = fatbin::parse_end(self.window.slice(header), start).map(|end| OpenFatbin {
            end,
            seen_cubin: false,
            seen_ptx: false,
        });
    }

    /// Keeps the surroundings of each pattern that starts in `range`.
    fn keep_matches(&mut self, range: Range<u64>) {
        let bytes = self
            .window
            .slice(range.start..range.end + MAX_PATTERN_LENGTH);
        for pattern in &self.patterns {
            for found in pattern.finder.find_iter(bytes) {
                let offset = range.start + found as u64;
                let start = offset.saturating_sub(pattern.margin);
                let end = offset + MAX_PATTERN_LENGTH + pattern.margin;
                self.window.copy_to(&mut self.kept, start..end);
            }
        }
    }

    /// Keeps an entry's header, and its payload if that may be sampled. If no entry is at the
    /// cursor, the fatbin is over.
    fn step_over_entry(&mut self, mut fatbin: OpenFatbin) {
        let header = self.cursor..self.cursor + ENTRY_HEADER_SIZE;
        // What follows the last entry is kept too, so that damage there shows as in a file.
        self.keep(header.clone());
        let header = self.window.slice(header);
        let Some(entry) = FatbinEntry::parse(header, self.cursor, fatbin.end) else {
            return;
        };
        let max_payload = if self.kept.block_count() < MAX_BLOCKS_WITH_SAMPLES {
            MAX_SAMPLE_SIZE
        } else {
            MAX_EMPTY_SIZE
        };
        let may_be_sampled = fatbin.note_entry(entry.kind);
        if may_be_sampled && entry.stored_size() <= max_payload {
            self.keep(entry.payload);
        }
        self.cursor = entry.end;
        self.fatbin = Some(fatbin);
    }

    fn keep(&mut self, range: Range<u64>) {
        self.window.copy_to(&mut self.kept, range);
    }
}
