//! A download on disk, in pieces that fill side by side and survive the process.
//!
//! A range is entered in the journal after its bytes are written, so a killed process leaves a
//! true journal. After a power cut it may be wrong, and the download then fails its hash.

use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

use fs_err::os::unix::fs::FileExt;
use fs_err::{File, OpenOptions};

use super::v1;

// The reader waits for a whole piece over one connection before it sees what the other connections
// have fetched, so large pieces leave the cores idle. Small ones cost a round trip each.
const MIN_PIECE_SIZE: u64 = 4 << 20;
const MAX_PIECE_SIZE: u64 = 8 << 20;
/// Enough to give a dozen connections work.
const PREFERRED_PIECES: u64 = 12;

/// Which ranges of a partial file have arrived.
pub struct PartialFile {
    path: PathBuf,
    size: u64,
    piece_size: u64,
    /// One range for each piece.
    saved: Vec<Range<u64>>,
}

impl PartialFile {
    /// Picks up what an earlier run left at `path`, or removes it if it is of no use.
    pub fn resume(path: &Path, size: u64) -> Self {
        Self::load(path, size).unwrap_or_else(|| {
            let _ = std::fs::remove_file(path);
            Self::empty(path, size, choose_piece_size(size))
        })
    }

    fn empty(path: &Path, size: u64, piece_size: u64) -> Self {
        let saved = (0..size.div_ceil(piece_size))
            .map(|index| index * piece_size..index * piece_size)
            .collect();
        Self {
            path: path.to_owned(),
            size,
            piece_size,
            saved,
        }
    }

    /// The file keeps the size of piece that it was begun with.
    fn load(path: &Path, size: u64) -> Option<Self> {
        let file = File::open(path).ok()?;
        let mut bytes = vec![0; v1::JOURNAL_SIZE as usize];
        file.read_exact_at(&mut bytes, 0).ok()?;
        let journal = v1::decode_journal(&bytes, size)?;
        let mut partial = Self::empty(path, size, journal.piece_size);
        let ranges = journal.ranges.into_iter().take(partial.saved.len());
        for (index, range) in ranges.enumerate() {
            let piece = partial.piece(index);
            // A range that starts inside its piece is left by a run that turned from direct to
            // pieces there. The bytes before it went to that run's reader, and were not saved.
            if range.start == piece.start && (piece.start..=piece.end).contains(&range.end) {
                partial.saved[index] = range;
            }
        }
        Some(partial)
    }

    /// Opens the file, and creates it if need be.
    pub fn open(&self) -> io::Result<File> {
        let file = OpenOptions::new()
            .read(true)
            .write(true)
            .create(true)
            .truncate(false)
            .open(&self.path)?;
        file.write_all_at(&v1::encode_header(self.size, self.piece_size), 0)?;
        Ok(file)
    }

    fn piece(&self, index: usize) -> Range<u64> {
        let start = index as u64 * self.piece_size;
        start..self.size.min(start + self.piece_size)
    }

    fn piece_index(&self, position: u64) -> usize {
        (position / self.piece_size) as usize
    }

    pub fn bytes_saved(&self) -> u64 {
        self.saved.iter().map(|range| range.end - range.start).sum()
    }

    /// What is missing from `start` on, one range for each piece.
    pub fn missing_from(&self, start: u64) -> Vec<Range<u64>> {
        self.saved
            .iter()
            .enumerate()
            .map(|(index, saved)| saved.end.max(start)..self.piece(index).end)
            .filter(|missing| !missing.is_empty())
            .collect()
    }

    /// How many bytes can be read at `position`.
    pub fn available_at(&self, position: u64) -> u64 {
        match self.saved.get(self.piece_index(position)) {
            Some(saved) if saved.contains(&position) => saved.end - position,
            _ => 0,
        }
    }

    /// Records that [`write_at`] has put `written` on disk.
    pub fn mark_saved(&mut self, file: &File, mut written: Range<u64>) -> io::Result<()> {
        while !written.is_empty() {
            let index = self.piece_index(written.start);
            let end = written.end.min(self.piece(index).end);
            let Some(saved) = self.saved.get_mut(index) else {
                break;
            };
            if saved.end != written.start {
                saved.start = written.start;
            }
            saved.end = end;
            file.write_all_at(&v1::encode_range(saved), v1::slot_offset(index))?;
            written.start = end;
        }
        Ok(())
    }
}

fn choose_piece_size(file_size: u64) -> u64 {
    let preferred = (file_size / PREFERRED_PIECES).clamp(MIN_PIECE_SIZE, MAX_PIECE_SIZE);
    preferred.max(v1::smallest_piece_size(file_size))
}

/// Writes bytes of the download. This takes no [`PartialFile`], so that no lock is held meanwhile.
pub fn write_at(file: &File, position: u64, bytes: &[u8]) -> io::Result<()> {
    file.write_all_at(bytes, v1::JOURNAL_SIZE + position)
}

pub fn read_at(file: &File, position: u64, bytes: &mut [u8]) -> io::Result<()> {
    file.read_exact_at(bytes, v1::JOURNAL_SIZE + position)
}

#[cfg(test)]
mod tests {
    use tempfile::NamedTempFile;

    use super::*;

    const MIB: u64 = 1 << 20;
    /// Three pieces: two of 4 MiB, and the rest.
    const SIZE: u64 = 9_437_611;

    fn with_saved(file: &NamedTempFile, range: Range<u64>) -> PartialFile {
        let mut partial = PartialFile::resume(file.path(), SIZE);
        let file = partial.open().unwrap();
        let bytes = vec![7; (range.end - range.start) as usize];
        write_at(&file, range.start, &bytes).unwrap();
        partial.mark_saved(&file, range).unwrap();
        partial
    }

    #[test]
    fn the_bytes_on_disk_are_those_of_0_1_0() {
        let file = NamedTempFile::new().unwrap();
        with_saved(&file, 0..MIB);
        let bytes = std::fs::read(file.path()).unwrap();
        let journal = "ab01900000000000000040000000000000000000000000000000100000000000";
        assert_eq!(hex::encode(&bytes[..32]), journal);
        assert_eq!(bytes.len(), 1_114_112);
    }

    #[test]
    fn a_later_run_fetches_only_what_is_missing() {
        let file = NamedTempFile::new().unwrap();
        with_saved(&file, 0..5 * MIB);
        let missing = PartialFile::resume(file.path(), SIZE).missing_from(0);
        assert_eq!(missing, [5 * MIB..8 * MIB, 8 * MIB..SIZE]);
    }

    #[test]
    fn a_download_in_the_larger_pieces_of_0_1_0_is_resumed() {
        let file = NamedTempFile::new().unwrap();
        let size = 384 * MIB;
        let mut old = PartialFile::empty(file.path(), size, 32 * MIB);
        let opened = old.open().unwrap();
        write_at(&opened, 0, &[7]).unwrap();
        old.mark_saved(&opened, 0..20 * MIB).unwrap();
        let missing = PartialFile::resume(file.path(), size).missing_from(0);
        assert_eq!(missing[..2], [20 * MIB..32 * MIB, 32 * MIB..64 * MIB]);
    }

    #[test]
    fn what_the_reader_already_has_is_not_missing() {
        let file = NamedTempFile::new().unwrap();
        let missing = with_saved(&file, 0..MIB).missing_from(6 * MIB);
        assert_eq!(missing, [6 * MIB..8 * MIB, 8 * MIB..SIZE]);
    }

    #[test]
    fn a_range_inside_a_piece_serves_only_the_run_that_saved_it() {
        let file = NamedTempFile::new().unwrap();
        assert_eq!(with_saved(&file, MIB..2 * MIB).available_at(MIB), MIB);
        assert_eq!(PartialFile::resume(file.path(), SIZE).bytes_saved(), 0);
    }

    #[test]
    fn the_leftovers_of_a_file_of_another_size_are_removed() {
        let file = NamedTempFile::new().unwrap();
        with_saved(&file, 0..MIB);
        assert_eq!(PartialFile::resume(file.path(), SIZE + 1).bytes_saved(), 0);
        assert!(!file.path().exists());
    }
}
