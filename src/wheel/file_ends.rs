//! The two ends of a file that passes as a stream.
//!
//! The tables that the loader reads are at the start of a library, or at its end once `patchelf`
//! has moved them. Its section headers are at the end.

use std::io;

use super::elf::ReadAt;

pub struct FileEnds {
    head: Vec<u8>,
    tail: Vec<u8>,
    head_end: u64,
    tail_start: u64,
    position: u64,
}

impl FileEnds {
    /// Keeps `length` bytes at either end of a file of `size` bytes.
    pub fn new(size: u64, length: u64) -> Self {
        let head_end = if size <= 2 * length { size } else { length };
        Self {
            head: Vec::new(),
            tail: Vec::new(),
            head_end,
            tail_start: size.saturating_sub(length).max(head_end),
            position: 0,
        }
    }

    pub fn feed(&mut self, bytes: &[u8]) {
        let index = |offset: u64| offset.saturating_sub(self.position).min(bytes.len() as u64);
        let head_end = index(self.head_end) as usize;
        let tail_start = index(self.tail_start) as usize;
        self.head.extend_from_slice(&bytes[..head_end]);
        self.tail.extend_from_slice(&bytes[tail_start..]);
        self.position += bytes.len() as u64;
    }
}

impl ReadAt for FileEnds {
    /// Fails for bytes that were not kept.
    fn fill(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        let (kept, start) = match offset.checked_sub(self.tail_start) {
            Some(start) => (&self.tail, start as usize),
            None => (&self.head, offset as usize),
        };
        let bytes = kept.get(start..start + buffer.len());
        buffer.copy_from_slice(bytes.ok_or(io::ErrorKind::NotFound)?);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(size: u8, offset: u64) -> Option<[u8; 3]> {
        let bytes: Vec<_> = (0..size).collect();
        let mut ends = FileEnds::new(size.into(), 10);
        for chunk in bytes.chunks(7) {
            ends.feed(chunk);
        }
        let mut buffer = [0; 3];
        ends.fill(&mut buffer, offset).ok()?;
        Some(buffer)
    }

    #[test]
    fn both_ends_are_kept_and_the_middle_is_not() {
        assert_eq!(read(100, 7), Some([7, 8, 9]));
        assert_eq!(read(100, 90), Some([90, 91, 92]));
        assert_eq!(read(100, 8), None);
        assert_eq!(read(100, 89), None);
    }

    #[test]
    fn a_short_file_is_kept_whole() {
        assert_eq!(read(20, 9), Some([9, 10, 11]));
    }
}
