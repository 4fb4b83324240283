use std::io::{self, BufRead, Read};

use sha2::Digest;

use crate::model::Sha256;

/// Hashes what passes through, a whole buffer at a time.
pub struct Hashing<R> {
    source: R,
    hasher: sha2::Sha256,
    /// Bytes of the source's buffer that are hashed but not yet consumed.
    ahead: usize,
}

impl<R: BufRead> Hashing<R> {
    pub fn new(source: R) -> Self {
        Self {
            source,
            hasher: sha2::Sha256::new(),
            ahead: 0,
        }
    }

    /// Reads to the end, and gives the hash of it all.
    pub fn finish(mut self) -> io::Result<Sha256> {
        loop {
            match self.fill_buf()?.len() {
                0 => return Ok(Sha256(self.hasher.finalize().into())),
                length => self.consume(length),
            }
        }
    }
}

impl<R: BufRead> BufRead for Hashing<R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        let bytes = self.source.fill_buf()?;
        self.hasher
            .update(bytes.get(self.ahead..).unwrap_or_default());
        self.ahead = bytes.len();
        Ok(bytes)
    }

    fn consume(&mut self, amount: usize) {
        self.source.consume(amount);
        self.ahead -= amount;
    }
}

impl<R: BufRead> Read for Hashing<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.fill_buf()?.read(buffer)?;
        self.consume(read);
        Ok(read)
    }
}
