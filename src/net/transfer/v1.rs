//! The frozen format of a `.pieces` file.
//!
//! It opens with a journal of 16-byte slots, each a pair of little-endian numbers. The first slot
//! holds the size of the download and of a piece. Then comes one slot for each piece, with the
//! start and end of the range that has arrived of it. The download's bytes follow the journal.

use std::ops::Range;

pub const JOURNAL_SIZE: u64 = 64 << 10;
const SLOT_SIZE: usize = 16;

type Slot = [u8; SLOT_SIZE];

pub struct Journal {
    pub piece_size: u64,
    /// The range in each piece's slot.
    pub ranges: Vec<Range<u64>>,
}

/// With smaller pieces, the journal would have too few slots.
pub fn smallest_piece_size(file_size: u64) -> u64 {
    let slots = JOURNAL_SIZE / SLOT_SIZE as u64 - 1;
    file_size.div_ceil(slots).max(1)
}

pub fn encode_header(file_size: u64, piece_size: u64) -> Slot {
    encode_slot(file_size, piece_size)
}

pub fn encode_range(range: &Range<u64>) -> Slot {
    encode_slot(range.start, range.end)
}

/// Where the slot of the piece with this index is.
pub fn slot_offset(piece: usize) -> u64 {
    ((piece + 1) * SLOT_SIZE) as u64
}

/// `None` if the journal is that of another download.
pub fn decode_journal(journal: &[u8], file_size: u64) -> Option<Journal> {
    let (slots, _) = journal.as_chunks::<SLOT_SIZE>();
    let (header, ranges) = slots.split_first()?;
    let [size, piece_size] = decode_slot(header);
    if size != file_size || piece_size < smallest_piece_size(file_size) {
        return None;
    }
    let ranges = ranges.iter().map(decode_slot);
    Some(Journal {
        piece_size,
        ranges: ranges.map(|[start, end]| start..end).collect(),
    })
}

fn encode_slot(first: u64, second: u64) -> Slot {
    let mut slot = [0; SLOT_SIZE];
    slot[..8].copy_from_slice(&first.to_le_bytes());
    slot[8..].copy_from_slice(&second.to_le_bytes());
    slot
}

fn decode_slot(slot: &Slot) -> [u64; 2] {
    let (numbers, _) = slot.as_chunks::<8>();
    [numbers[0], numbers[1]].map(u64::from_le_bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_journal_has_a_slot_for_every_piece_of_a_huge_file() {
        let size: u64 = 1 << 40;
        let pieces = size.div_ceil(smallest_piece_size(size));
        assert!(slot_offset(pieces as usize) <= JOURNAL_SIZE);
    }

    #[test]
    fn a_header_with_empty_pieces_is_refused() {
        assert!(decode_journal(&encode_header(100, 0), 100).is_none());
    }
}
