//! A file of which only some small blocks are known. The rest reads as zeros.

use std::collections::BTreeMap;
use std::io;

use super::elf::ReadAt;

pub const BLOCK_SIZE: u64 = 128;

#[derive(Default)]
pub struct SparseFile {
    /// For each block number, its place in `blocks`. The blocks are not in the map itself, whose
    /// half-empty nodes would double the memory that they take.
    slots: BTreeMap<u64, u32>,
    blocks: Vec<[u8; BLOCK_SIZE as usize]>,
}

impl SparseFile {
    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }

    /// Sets or replaces a block. If `bytes` is shorter than a block, the rest is zeros.
    pub fn set_block(&mut self, number: u64, bytes: &[u8]) {
        let mut block = [0; BLOCK_SIZE as usize];
        block[..bytes.len()].copy_from_slice(bytes);
        match self.slots.get(&number) {
            Some(&slot) => self.blocks[slot as usize] = block,
            None => {
                self.slots.insert(number, self.blocks.len() as u32);
                self.blocks.push(block);
            }
        }
    }
}

impl ReadAt for SparseFile {
    fn fill(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        buffer.fill(0);
        let end = offset + buffer.len() as u64;
        for (&number, &slot) in self
            .slots
            .range(offset / BLOCK_SIZE..end.div_ceil(BLOCK_SIZE))
        {
            let block_start = number * BLOCK_SIZE;
            let from = block_start.max(offset);
            let to = (block_start + BLOCK_SIZE).min(end);
            let in_block = (from - block_start) as usize..(to - block_start) as usize;
            let in_buffer = (from - offset) as usize..(to - offset) as usize;
            buffer[in_buffer].copy_from_slice(&self.blocks[slot as usize][in_block]);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_read_gives_the_known_bytes_and_zeros_around_them() {
        let mut file = SparseFile::default();
        file.set_block(1, &[7, 8]);
        let mut buffer = [9; 5];
        file.fill(&mut buffer, BLOCK_SIZE - 2).unwrap();
        assert_eq!(buffer, [0, 0, 7, 8, 0]);
    }
}
