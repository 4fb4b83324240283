//! A wheel's members, inflated in one pass over its bytes.

use std::io::BufRead;

use flate2::{Decompress, DecompressError, FlushDecompress, Status};

use super::directory::CentralDirectory;
use super::errors::invalid_wheel;
use super::member::Member;
use crate::error::{Error, Result};

const LOCAL_HEADER_MAGIC: &[u8] = b"PK\x03\x04";
const LOCAL_HEADER_SIZE: usize = 30;
/// Where a local header holds the lengths of the name and of the extra field that follow it.
const NAME_LENGTH_OFFSET: usize = 26;
const EXTRA_LENGTH_OFFSET: usize = 28;

const WALK_BUFFER_SIZE: usize = 512 << 10;
const SINGLE_MEMBER_BUFFER_SIZE: usize = 64 << 10;

/// Hands each member to `visit`, which may read it or not, and then reads `source` to its end.
///
/// `directory` came by another request than the stream, so it is compared with the stream's own at
/// the end. After that, a hash of the stream vouches for both.
pub fn walk<R: BufRead>(
    source: R,
    directory: &CentralDirectory,
    mut visit: impl FnMut(&Member, &mut MemberReader<R>) -> Result<()>,
) -> Result<()> {
    let mut reader = MemberReader::new(source, 0, WALK_BUFFER_SIZE);
    for member in &directory.members {
        reader.start(member)?;
        visit(member, &mut reader)?;
    }
    reader.skip(directory.start.saturating_sub(reader.position))?;
    let mut crc = crc32fast::Hasher::new();
    let directory_size = directory.size.saturating_sub(directory.start);
    reader.read_raw(directory_size, |bytes| crc.update(bytes))?;
    if crc.finalize() != directory.crc || !reader.source.fill_buf()?.is_empty() {
        return Err(invalid_wheel(
            "its table of contents changed while it was read",
        ));
    }
    Ok(())
}

/// One small member, from a `source` that starts at `position` of the archive.
pub(super) fn read_member(source: impl BufRead, position: u64, member: &Member) -> Result<Vec<u8>> {
    let mut reader = MemberReader::new(source, position, SINGLE_MEMBER_BUFFER_SIZE);
    reader.start(member)?;
    reader.read_all()
}

/// Reads one member after another, with one inflater and one buffer for all of them.
pub struct MemberReader<R> {
    source: R,
    /// The offset of `source` in the archive.
    position: u64,
    inflater: Decompress,
    crc: crc32fast::Hasher,
    buffer: Vec<u8>,
    current: Option<OpenMember>,
}

struct OpenMember {
    member: Member,
    /// Where its compressed bytes end.
    end: u64,
    /// How many of its bytes have been inflated.
    produced: u64,
}

/// What came of moving bytes from the source to the buffer once.
struct InflateStep {
    read: usize,
    written: usize,
    ended: bool,
}

impl<R: BufRead> MemberReader<R> {
    fn new(source: R, position: u64, buffer_size: usize) -> Self {
        let has_zlib_header = false;
        Self {
            source,
            position,
            inflater: Decompress::new(has_zlib_header),
            crc: crc32fast::Hasher::new(),
            buffer: vec![0; buffer_size],
            current: None,
        }
    }

    /// Moves on to the first compressed byte of `member`.
    fn start(&mut self, member: &Member) -> Result<()> {
        let Some(gap) = member.offset.checked_sub(self.position) else {
            return Err(corrupt(member, "overlaps the member before"));
        };
        self.skip(gap)?;
        let mut header = Vec::with_capacity(LOCAL_HEADER_SIZE);
        self.read_raw(LOCAL_HEADER_SIZE as u64, |bytes| {
            header.extend_from_slice(bytes)
        })?;
        if !header.starts_with(LOCAL_HEADER_MAGIC) {
            return Err(corrupt(member, "is not where the table of contents says"));
        }
        let length_at = |at: usize| u64::from(u16::from_le_bytes([header[at], header[at + 1]]));
        self.skip(length_at(NAME_LENGTH_OFFSET) + length_at(EXTRA_LENGTH_OFFSET))?;
        self.inflater.reset(false);
        self.crc.reset();
        self.current = Some(OpenMember {
            member: member.clone(),
            end: self.position + member.compressed_size,
            produced: 0,
        });
        Ok(())
    }

    fn skip(&mut self, length: u64) -> Result<()> {
        self.read_raw(length, |_| ())
    }

    /// Gives the archive's next `length` bytes to `sink`, as they are.
    fn read_raw(&mut self, mut length: u64, mut sink: impl FnMut(&[u8])) -> Result<()> {
        while length > 0 {
            let bytes = self.source.fill_buf()?;
            let taken = bytes
                .len()
                .min(usize::try_from(length).unwrap_or(usize::MAX));
            if taken == 0 {
                return Err(invalid_wheel("it is cut off"));
            }
            sink(&bytes[..taken]);
            self.source.consume(taken);
            self.position += taken as u64;
            length -= taken as u64;
        }
        Ok(())
    }

    /// The member's next bytes, or `None` after the last. Its size and CRC are checked before the
    /// last bytes are given.
    pub fn next_chunk(&mut self) -> Result<Option<&[u8]>> {
        let Some(current) = &mut self.current else {
            return Ok(None);
        };
        let member = &current.member;
        let mut filled = 0;
        let mut ended = false;
        while filled < self.buffer.len() && !ended {
            let remaining = usize::try_from(current.end - self.position).unwrap_or(usize::MAX);
            let input = buffered_input(&mut self.source, remaining)?;
            let output = &mut self.buffer[filled..];
            let step = if member.deflated && member.compressed_size > 0 {
                inflate(&mut self.inflater, input, output)
                    .map_err(|_| corrupt(member, "does not inflate"))?
            } else {
                copy(input, output, remaining)
            };
            if step.read == 0 && step.written == 0 && !step.ended {
                return Err(corrupt(member, "is cut off"));
            }
            self.source.consume(step.read);
            self.position += step.read as u64;
            filled += step.written;
            ended = step.ended;
        }
        let chunk = &self.buffer[..filled];
        current.produced += filled as u64;
        self.crc.update(chunk);
        if current.produced > member.size || (ended && current.produced < member.size) {
            return Err(corrupt(
                member,
                "has another size than the table of contents says",
            ));
        }
        if ended {
            if self.crc.clone().finalize() != member.crc {
                return Err(corrupt(member, "fails its CRC"));
            }
            self.current = None;
        }
        Ok(Some(chunk))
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

/// Up to `limit` of the next bytes. With a limit of 0 it does not wait for any.
fn buffered_input(source: &mut impl BufRead, limit: usize) -> Result<&[u8]> {
    if limit == 0 {
        return Ok(&[]);
    }
    let bytes = source.fill_buf()?;
    Ok(&bytes[..bytes.len().min(limit)])
}

fn inflate(
    inflater: &mut Decompress,
    input: &[u8],
    output: &mut [u8],
) -> Result<InflateStep, DecompressError> {
    let read_before = inflater.total_in();
    let written_before = inflater.total_out();
    let status = inflater.decompress(input, output, FlushDecompress::None)?;
    Ok(InflateStep {
        read: (inflater.total_in() - read_before) as usize,
        written: (inflater.total_out() - written_before) as usize,
        ended: status == Status::StreamEnd,
    })
}

/// A step through a member that is not compressed, and has `remaining` bytes left.
fn copy(input: &[u8], output: &mut [u8], remaining: usize) -> InflateStep {
    let length = input.len().min(output.len());
    output[..length].copy_from_slice(&input[..length]);
    InflateStep {
        read: length,
        written: length,
        ended: length == remaining,
    }
}

fn corrupt(member: &Member, problem: &str) -> Error {
    invalid_wheel(format!("{} {problem}", member.path))
}

#[cfg(test)]
mod tests {
    use std::io::BufReader;

    use super::*;
    use crate::net::FilePart;
    use crate::wheel::testing::zip;

    fn archive() -> Vec<u8> {
        zip(&[("a", "first"), ("empty", ""), ("b", "second")])
    }

    /// Reads `stream`, three bytes at a time, by the directory of [`archive`].
    fn contents(stream: &[u8]) -> Result<Vec<String>> {
        let directory = CentralDirectory::parse(&FilePart::whole(archive()))?;
        let mut contents = Vec::new();
        walk(
            BufReader::with_capacity(3, stream),
            &directory,
            |_, reader| {
                contents.push(String::from_utf8(reader.read_all()?).unwrap());
                Ok(())
            },
        )?;
        Ok(contents)
    }

    #[test]
    fn members_come_in_the_order_of_the_archive() {
        assert_eq!(contents(&archive()).unwrap(), ["first", "", "second"]);
    }

    #[test]
    fn a_changed_member_fails_its_crc() {
        let mut stream = archive();
        stream[LOCAL_HEADER_SIZE + 1] ^= 1;
        let error = contents(&stream).unwrap_err();
        assert_eq!(error.message, "not a valid wheel: a fails its CRC");
    }

    #[test]
    fn a_stream_with_another_directory_is_rejected() {
        let stream = zip(&[("a", "first"), ("empty", ""), ("c", "second")]);
        let error = contents(&stream).unwrap_err();
        assert!(error.message.ends_with("changed while it was read"));
    }

    #[test]
    fn a_stream_that_ends_early_is_rejected() {
        let error = contents(&archive()[..LOCAL_HEADER_SIZE + 3]).unwrap_err();
        assert_eq!(error.message, "not a valid wheel: a is cut off");
    }
}
