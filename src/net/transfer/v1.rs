//! The frozen format of a `.pieces` file.
//!
//! It opens with a journal of 16-byte slots, each a pair of little-endian numbers. The first slot
//! holds the size of the download and of a piece. Then comes one slot for each piece, with the
//! start and end of the range that has arrived of it. The download's bytes follow the journal.

use std::ops::Range;

pub const JOURNAL_SIZE: u64 = 64 << 10;
const SLOT_SIZE: usize = 16;
const MAX_PIECES: u64 = JOURNAL_SIZE / SLOT_SIZE as u64 - 1;

// Pieces are small enough that the first ones come soon and a dozen connections have work, and
// large enough to be few.
const PREFERRED_PIECES: u64 = 12;
const MIN_PIECE_SIZE: u64 = 4 << 20;
const MAX_PIECE_SIZE: u64 = 32 << 20;

type Slot = [u8; SLOT_SIZE];

/// A file that was cut into pieces of another size cannot be resumed.
pub fn piece_size(file_size: u64) -> u64 {
    let preferred = (file_size / PREFERRED_PIECES).clamp(MIN_PIECE_SIZE, MAX_PIECE_SIZE);
    preferred.max(file_size.div_ceil(MAX_PIECES))
}

pub fn encode_header(file_size: u64) -> Slot {
    encode_slot(file_size, piece_size(file_size))
}

pub fn encode_range(range: &Range<u64>) -> Slot {
    encode_slot(range.start, range.end)
}

/// Where the slot of the piece with this index is.
pub fn slot_offset(piece: usize) -> u64 {
    ((piece + 1) * SLOT_SIZE) as u64
}

/// The range in each piece's slot. `None` if the journal is that of another download.
pub fn decode_journal(journal: &[u8], file_size: u64) -> Option<impl Iterator<Item = Range<u64>>> {
    let (slots, _) = journal.as_chunks::<SLOT_SIZE>();
    let (header, ranges) = slots.split_first()?;
    if *header != encode_header(file_size) {
        return None;
    }
    Some(ranges.iter().map(decode_range))
}

fn encode_slot(first: u64, second: u64) -> Slot {
    let mut slot = [0; SLOT_SIZE];
    slot[..8].copy_from_slice(&first.to_le_bytes());
    slot[8..].copy_from_slice(&second.to_le_bytes());
    slot
}

fn decode_range(slot: &Slot) -> Range<u64> {
    let (numbers, _) = slot.as_chunks::<8>();
    u64::from_le_bytes(numbers[0])..u64::from_le_bytes(numbers[1])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn piece_sizes_are_frozen() {
        assert_eq!(piece_size(9_437_611), 4 << 20);
        assert_eq!(piece_size(120 << 20), 10 << 20);
        assert_eq!(piece_size(2 << 30), 32 << 20);
    }

    #[test]
    fn the_journal_has_a_slot_for_every_piece_of_a_huge_file() {
        let size: u64 = 1 << 40;
        let pieces = size.div_ceil(piece_size(size));
        assert!(slot_offset(pieces as usize) <= JOURNAL_SIZE);
    }
}
