//! Reads a library from a stream, in little memory.
//!
//! An ELF file's section headers come last, so a stream cannot tell which bytes matter until they are gone. The sieve
//! keeps every spot that *could* matter, which it knows by sight, and then poses as the file with zeros for the rest.
//! One parser so serves both streams and files.

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;

use memchr::memmem::Finder;

use super::elf::{self, LONGEST_NAME, ReadAt};
use super::fatbin::{self, ENTRY_HEADER, Entry, HEADER, Kind, LARGEST_SAMPLE};
use super::{Binary, cubin};

const BLOCK: u64 = 128;
/// How far a kept spot may reach before and after the place where it was noticed.
const BEHIND: u64 = 8 << 10;
const AHEAD: u64 = LARGEST_SAMPLE + (8 << 10);
const BUDGET: usize = (56 << 20) / BLOCK as usize;

/// What to look for, and how many bytes to keep on either side.
const SIGHTS: [(&[u8], u64); 4] = [
    (b"fatbin\0", 16),
    (b"GLIBC_2.", 16),
    (b".so", LONGEST_NAME as u64),
    // `DT_SYMENT = 24`, which every dynamic section holds.
    (&[11, 0, 0, 0, 0, 0, 0, 0, 24, 0, 0, 0, 0, 0, 0, 0], BEHIND),
];

pub struct ElfStream {
    finders: Vec<(Finder<'static>, u64)>,
    magic: Finder<'static>,
    window: Vec<u8>,
    window_start: u64,
    /// The first byte not yet looked at.
    cursor: u64,
    inside: Option<Inside>,
    sections: Option<Range<u64>>,
    index: BTreeMap<u64, u32>,
    blocks: Vec<[u8; BLOCK as usize]>,
}

/// The fatbin in which the cursor stands.
struct Inside {
    end: u64,
    seen_cubin: bool,
    seen_ptx: bool,
}

impl ElfStream {
    pub fn new() -> Self {
        Self {
            finders: SIGHTS
                .iter()
                .map(|&(needle, reach)| (Finder::new(needle), reach))
                .collect(),
            magic: Finder::new(&fatbin::MAGIC),
            window: Vec::new(),
            window_start: 0,
            cursor: 0,
            inside: None,
            sections: None,
            index: BTreeMap::new(),
            blocks: Vec::new(),
        }
    }

    pub fn feed(&mut self, bytes: &[u8]) {
        self.window.extend_from_slice(bytes);
        if self.window.len() as u64 > 2 * (AHEAD + BEHIND) {
            let limit = self.end() - AHEAD;
            self.advance(limit);
            let spent = (limit - BEHIND) / BLOCK * BLOCK - self.window_start;
            self.window.drain(..spent as usize);
            self.window_start += spent;
        }
    }

    /// `None` for a file that is no ELF file.
    pub fn finish(mut self, path: &str) -> Option<Binary> {
        let size = self.end();
        self.advance(size);
        if self.blocks.len() >= BUDGET {
            return Some(Binary::unreadable(path, "it has too many fatbin entries"));
        }
        Binary::read(path, &self, size)
    }

    fn end(&self) -> u64 {
        self.window_start + self.window.len() as u64
    }

    fn slice(&self, span: Range<u64>) -> &[u8] {
        let inside = |offset: u64| {
            (offset.clamp(self.window_start, self.end()) - self.window_start) as usize
        };
        &self.window[inside(span.start)..inside(span.end)]
    }

    fn advance(&mut self, limit: u64) {
        if self.window_start == 0 {
            self.sections = elf::section_table(&self.window);
            self.keep(0..BLOCK);
        }
        self.sections
            .clone()
            .into_iter()
            .for_each(|table| self.keep(table));
        while self.cursor < limit {
            match self.inside.take() {
                Some(inside) => self.step_over_entry(inside),
                None => self.search(limit),
            }
        }
    }

    /// Keeps the sights up to the next fatbin, and enters it.
    fn search(&mut self, limit: u64) {
        let start = self.cursor;
        let fatbin = self
            .magic
            .find(self.slice(start..limit + 7))
            .map(|found| start + found as u64);
        let stop = fatbin.unwrap_or(limit);
        let mut spots = Vec::new();
        for (finder, reach) in &self.finders {
            let found = finder
                .find_iter(self.slice(start..stop + 16))
                .map(|found| start + found as u64);
            spots.extend(found.map(|at| at.saturating_sub(*reach)..at + reach + 16));
        }
        spots.into_iter().for_each(|spot| self.keep(spot));
        self.cursor = stop;
        if fatbin.is_some() {
            self.keep(stop..stop + HEADER);
            let end = fatbin::container_end(self.slice(stop..stop + HEADER), stop);
            self.inside = end.map(|end| Inside {
                end,
                seen_cubin: false,
                seen_ptx: false,
            });
            self.cursor += HEADER;
        }
    }

    fn step_over_entry(&mut self, mut inside: Inside) {
        let header = self.cursor..self.cursor + ENTRY_HEADER;
        // What follows the last entry is kept too, so that damage there shows as it would in the file.
        self.keep(header.clone());
        let Some(entry) = Entry::parse(self.slice(header), self.cursor, inside.end) else {
            return;
        };
        let seen = if entry.kind == Kind::Cubin {
            &mut inside.seen_cubin
        } else {
            &mut inside.seen_ptx
        };
        let wanted = if self.blocks.len() < BUDGET / 3 {
            LARGEST_SAMPLE
        } else {
            cubin::LARGEST_EMPTY
        };
        if entry.kind != Kind::Other
            && !std::mem::replace(seen, true)
            && entry.stored_size() <= wanted
        {
            self.keep(entry.payload.clone());
        }
        self.cursor = entry.end;
        self.inside = Some(inside);
    }

    fn keep(&mut self, span: Range<u64>) {
        let (start, end) = (span.start.max(self.window_start), span.end.min(self.end()));
        for block in start / BLOCK..end.div_ceil(BLOCK) {
            if self.blocks.len() >= BUDGET {
                return;
            }
            let mut bytes = [0; BLOCK as usize];
            let held = self.slice(block * BLOCK..(block + 1) * BLOCK);
            bytes[..held.len()].copy_from_slice(held);
            // A block at the window's end was short last time.
            match self.index.get(&block) {
                Some(&slot) => self.blocks[slot as usize] = bytes,
                None => {
                    self.index.insert(block, self.blocks.len() as u32);
                    self.blocks.push(bytes);
                }
            }
        }
    }
}

impl ReadAt for ElfStream {
    fn fill(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        buffer.fill(0);
        let end = offset + buffer.len() as u64;
        for (&block, &slot) in self.index.range(offset / BLOCK..end.div_ceil(BLOCK)) {
            let (from, to) = ((block * BLOCK).max(offset), ((block + 1) * BLOCK).min(end));
            let held = &self.blocks[slot as usize]
                [(from - block * BLOCK) as usize..(to - block * BLOCK) as usize];
            buffer[(from - offset) as usize..(to - offset) as usize].copy_from_slice(held);
        }
        Ok(())
    }
}
