//! A download on disk, in pieces that fill side by side and survive the process.
//!
//! The file opens with a journal: the size, then for each piece the span that it holds. The bytes follow. A span is
//! written after its bytes, so a killed process leaves a true journal. After a power cut it may lie; the hash tells.

use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

use fs_err::File;
use fs_err::os::unix::fs::FileExt;

const JOURNAL: u64 = 64 << 10;
const SLOT: u64 = 16;

pub struct Spool {
    path: PathBuf,
    size: u64,
    piece: u64,
    held: Vec<Range<u64>>,
}

impl Spool {
    /// Picks up what an earlier run left at `path`.
    pub fn new(path: &Path, size: u64) -> Self {
        // Small enough that the first pieces come soon and a dozen connections have work; large enough to be few.
        let piece = (size / 12)
            .clamp(4 << 20, 32 << 20)
            .max(size.div_ceil(JOURNAL / SLOT - 1));
        let held = (0..size.div_ceil(piece))
            .map(|index| index * piece..index * piece)
            .collect();
        let mut spool = Self {
            path: path.to_owned(),
            size,
            piece,
            held,
        };
        if spool.read_journal().is_none() {
            let _ = std::fs::remove_file(path);
        }
        spool
    }

    fn read_journal(&mut self) -> Option<()> {
        let mut journal = vec![0; JOURNAL as usize];
        File::open(&self.path)
            .ok()?
            .read_exact_at(&mut journal, 0)
            .ok()?;
        let mut numbers = journal
            .as_chunks::<8>()
            .0
            .iter()
            .map(|bytes| u64::from_le_bytes(*bytes));
        (numbers.next()? == self.size && numbers.next()? == self.piece).then_some(())?;
        for index in 0..self.held.len() {
            let (span, bounds) = (numbers.next()?..numbers.next()?, self.bounds(index));
            // A span that starts inside its piece was enough for the run that wrote it, which had the rest in hand.
            if span.start == bounds.start && (bounds.start..=bounds.end).contains(&span.end) {
                self.held[index] = span;
            }
        }
        Some(())
    }

    pub fn open(&self) -> io::Result<File> {
        let file = fs_err::OpenOptions::new()
            .read(true)
            .write(true)
            .create(true)
            .truncate(false)
            .open(&self.path)?;
        file.write_all_at(
            [self.size.to_le_bytes(), self.piece.to_le_bytes()].as_flattened(),
            0,
        )?;
        Ok(file)
    }

    fn bounds(&self, index: usize) -> Range<u64> {
        let start = index as u64 * self.piece;
        start..self.size.min(start + self.piece)
    }

    pub fn bytes_held(&self) -> u64 {
        self.held.iter().map(|span| span.end - span.start).sum()
    }

    /// What is missing from `start` on, one range for each piece.
    pub fn missing_from(&self, start: u64) -> Vec<Range<u64>> {
        let missing =
            |(index, span): (usize, &Range<u64>)| span.end.max(start)..self.bounds(index).end;
        self.held
            .iter()
            .enumerate()
            .map(missing)
            .filter(|range| !range.is_empty())
            .collect()
    }

    /// How many bytes can be read at `position`.
    pub fn ready_at(&self, position: u64) -> u64 {
        let span = self.held.get((position / self.piece) as usize);
        span.filter(|span| span.contains(&position))
            .map_or(0, |span| span.end - position)
    }

    pub fn write(file: &File, position: u64, bytes: &[u8]) -> io::Result<()> {
        file.write_all_at(bytes, JOURNAL + position)
    }

    pub fn read(file: &File, position: u64, bytes: &mut [u8]) -> io::Result<()> {
        file.read_exact_at(bytes, JOURNAL + position)
    }

    /// Records that `written` is on disk.
    pub fn mark(&mut self, file: &File, mut written: Range<u64>) -> io::Result<()> {
        while !written.is_empty() {
            let index = (written.start / self.piece) as usize;
            let end = written.end.min(self.bounds(index).end);
            let Some(span) = self.held.get_mut(index) else {
                break;
            };
            *span = if span.end == written.start {
                span.start..end
            } else {
                written.start..end
            };
            file.write_all_at(
                [span.start.to_le_bytes(), span.end.to_le_bytes()].as_flattened(),
                SLOT * (index as u64 + 1),
            )?;
            written.start = end;
        }
        Ok(())
    }
}
