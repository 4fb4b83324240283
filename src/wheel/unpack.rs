//! A wheel's members, inflated from one pass over its bytes.

use std::io::BufRead;

use flate2::{Decompress, FlushDecompress, Status};

use super::{CentralDirectory, Member, malformed};
use crate::error::{Error, Result};

const LOCAL_HEADER: usize = 30;

/// Hands each member to `visit`, which may read it or not, and then reads `source` to its end.
///
/// The table of contents came by another way than the stream, so the two are compared at the end. After that, a hash
/// of the stream vouches for both.
pub fn walk<R: BufRead>(
    source: R,
    directory: &CentralDirectory,
    mut visit: impl FnMut(&Member, &mut Content<R>) -> Result<()>,
) -> Result<()> {
    let mut content = Content::new(source, 0, 512 << 10);
    for member in &directory.members {
        content.start(member)?;
        visit(member, &mut content)?;
    }
    content.pass(directory.start.saturating_sub(content.position), |_| ())?;
    let mut table = crc32fast::Hasher::new();
    content.pass(directory.size.saturating_sub(directory.start), |bytes| {
        table.update(bytes)
    })?;
    if table.finalize() != directory.crc || !content.source.fill_buf()?.is_empty() {
        return Err(malformed("its table of contents changed while it was read"));
    }
    Ok(())
}

/// The bytes of the member at hand.
pub struct Content<R> {
    source: R,
    position: u64,
    inflater: Decompress,
    buffer: Vec<u8>,
    member: Option<Member>,
    /// Where the member's compressed bytes end.
    end: u64,
    produced: u64,
    crc: crc32fast::Hasher,
}

impl<R: BufRead> Content<R> {
    /// `source` starts at `position` of the archive.
    pub(super) fn new(source: R, position: u64, buffer: usize) -> Self {
        let (inflater, crc) = (Decompress::new(false), crc32fast::Hasher::new());
        Self {
            source,
            position,
            inflater,
            buffer: vec![0; buffer],
            member: None,
            end: 0,
            produced: 0,
            crc,
        }
    }

    pub(super) fn start(&mut self, member: &Member) -> Result<()> {
        let gap = member
            .offset
            .checked_sub(self.position)
            .ok_or_else(|| corrupt(member, "overlaps the member before"))?;
        self.pass(gap, |_| ())?;
        let mut header = Vec::with_capacity(LOCAL_HEADER);
        self.pass(LOCAL_HEADER as u64, |bytes| header.extend_from_slice(bytes))?;
        if !header.starts_with(b"PK\x03\x04") {
            return Err(corrupt(member, "is not where the table of contents says"));
        }
        let length = |at: usize| u64::from(u16::from_le_bytes([header[at], header[at + 1]]));
        self.pass(length(26) + length(28), |_| ())?;
        self.inflater.reset(false);
        self.crc.reset();
        (self.member, self.end, self.produced) =
            (Some(member.clone()), self.position + member.compressed, 0);
        Ok(())
    }

    fn pass(&mut self, mut length: u64, mut see: impl FnMut(&[u8])) -> Result<()> {
        while length > 0 {
            let bytes = self.source.fill_buf()?;
            let taken = bytes
                .len()
                .min(usize::try_from(length).unwrap_or(usize::MAX));
            if taken == 0 {
                return Err(malformed("it is cut off"));
            }
            see(&bytes[..taken]);
            self.source.consume(taken);
            self.position += taken as u64;
            length -= taken as u64;
        }
        Ok(())
    }

    /// The next bytes, or `None` after the last. The size and the CRC are checked before the last bytes are given.
    pub fn next_chunk(&mut self) -> Result<Option<&[u8]>> {
        let Some(member) = &self.member else {
            return Ok(None);
        };
        let (mut filled, mut ended) = (0, false);
        while filled < self.buffer.len() && !ended {
            let left = usize::try_from(self.end - self.position).unwrap_or(usize::MAX);
            let input = if left == 0 {
                &[]
            } else {
                self.source.fill_buf()?
            };
            let (input, output) = (&input[..input.len().min(left)], &mut self.buffer[filled..]);
            let (read, written) = if member.deflated && member.compressed > 0 {
                let before = (self.inflater.total_in(), self.inflater.total_out());
                let status = self
                    .inflater
                    .decompress(input, output, FlushDecompress::None);
                ended =
                    status.map_err(|_| corrupt(member, "does not inflate"))? == Status::StreamEnd;
                (
                    (self.inflater.total_in() - before.0) as usize,
                    (self.inflater.total_out() - before.1) as usize,
                )
            } else {
                let length = input.len().min(output.len());
                output[..length].copy_from_slice(&input[..length]);
                ended = length == left;
                (length, length)
            };
            if read + written == 0 && !ended {
                return Err(corrupt(member, "is cut off"));
            }
            self.source.consume(read);
            self.position += read as u64;
            filled += written;
        }
        self.produced += filled as u64;
        self.crc.update(&self.buffer[..filled]);
        if self.produced > member.size || (ended && self.produced < member.size) {
            return Err(corrupt(
                member,
                "has another size than the table of contents says",
            ));
        }
        if ended {
            if self.crc.clone().finalize() != member.crc {
                return Err(corrupt(member, "fails its CRC"));
            }
            self.member = None;
        }
        Ok(Some(&self.buffer[..filled]))
    }

    /// The whole member, which the caller knows to be small.
    pub fn read_all(&mut self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        while let Some(chunk) = self.next_chunk()? {
            bytes.extend_from_slice(chunk);
        }
        Ok(bytes)
    }
}

fn corrupt(member: &Member, how: &str) -> Error {
    malformed(format!("{} {how}", member.path))
}
