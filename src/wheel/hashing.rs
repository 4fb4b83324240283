//! The SHA-256 of a stream, taken while something else reads it.

use std::io::{self, BufRead, Read};

use aws_lc_rs::digest::{Context, SHA256};

use crate::model::Sha256;

/// Hashes what passes through, a whole buffer at a time.
///
/// It uses the TLS library's assembly. Where the CPU has no SHA instructions, as in most Xeons
/// before 2021, the `sha2` crate takes longer over a wheel than inflating it does.
pub struct HashingReader<R> {
    source: R,
    hasher: Context,
    /// Bytes of the source's buffer that are hashed but not yet consumed.
    hashed_ahead: usize,
}

impl<R: BufRead> HashingReader<R> {
    pub fn new(source: R) -> Self {
        Self {
            source,
            hasher: Context::new(&SHA256),
            hashed_ahead: 0,
        }
    }

    /// Reads to the end, and gives the hash of it all.
    pub fn finish(mut self) -> io::Result<Sha256> {
        loop {
            match self.fill_buf()?.len() {
                0 => break,
                length => self.consume(length),
            }
        }
        let digest = self.hasher.finish();
        let bytes = digest.as_ref().try_into().map_err(io::Error::other)?;
        Ok(Sha256(bytes))
    }
}

impl<R: BufRead> BufRead for HashingReader<R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        let bytes = self.source.fill_buf()?;
        self.hasher
            .update(bytes.get(self.hashed_ahead..).unwrap_or_default());
        self.hashed_ahead = bytes.len();
        Ok(bytes)
    }

    fn consume(&mut self, amount: usize) {
        self.source.consume(amount);
        self.hashed_ahead -= amount;
    }
}

impl<R: BufRead> Read for HashingReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.fill_buf()?.read(buffer)?;
        self.consume(read);
        Ok(read)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_byte_is_hashed_once_however_it_is_read() {
        let bytes = b"some bytes, over several buffers";
        let mut reader = HashingReader::new(io::BufReader::with_capacity(8, &bytes[..]));
        reader.fill_buf().unwrap();
        reader.read_exact(&mut [0; 11]).unwrap();
        assert_eq!(reader.finish().unwrap(), Sha256::of(bytes));
    }
}
