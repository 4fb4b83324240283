//! A zip file's central directory: its table of contents, read and checked before any member is.

use std::io;

use fs_err::File;
use fs_err::os::unix::fs::FileExt;
use rawzip::{ReaderAt, ZipArchive, ZipLocator};

use super::errors::invalid_wheel;
use super::member::{self, Member};
use crate::error::{Error, ErrorCode, Result};
use crate::net::FilePart;
use crate::text;

pub const MAX_MEMBERS: u64 = 500_000;
pub const MAX_UNPACKED_BYTES: u64 = 32 << 30;
const MAX_DIRECTORY_SIZE: u64 = 128 << 20;

/// The end of a file that is read first is this fraction of it, within these bounds.
const TAIL_DIVISOR: u64 = 64;
const MIN_TAIL_SIZE: u64 = 128 << 10;
const MAX_TAIL_SIZE: u64 = 384 << 10;

/// The record that locates the directory is followed only by a comment of up to 64 KiB.
const END_RECORD_SEARCH_SPACE: u64 = 96 << 10;
const SEARCH_BUFFER_SIZE: usize = 64 << 10;
const ENTRY_BUFFER_SIZE: usize = 256 << 10;

const METHOD_STORED: u16 = 0;
const METHOD_DEFLATED: u16 = 8;

pub struct CentralDirectory {
    /// Files, not folders, in the order of the archive.
    pub members: Vec<Member>,
    /// Where the directory starts.
    pub(super) start: u64,
    /// The CRC of all from `start` on. A stream of the archive is checked against it.
    pub(super) crc: u32,
    /// The size of the whole archive.
    pub size: u64,
}

impl CentralDirectory {
    /// The members' limit without compression, and room for their headers.
    pub const MAX_WHEEL_SIZE: u64 = MAX_UNPACKED_BYTES + (1 << 30);

    /// From where to read the end of a file first. That holds the whole directory of most wheels,
    /// and their metadata too.
    pub(super) fn tail_start(file_size: u64) -> u64 {
        let tail_size = (file_size / TAIL_DIVISOR).clamp(MIN_TAIL_SIZE, MAX_TAIL_SIZE);
        file_size.saturating_sub(tail_size)
    }

    /// Where the directory starts, given the end of the file.
    pub(super) fn locate(tail: &FilePart) -> Result<u64> {
        let archive = open(tail)?;
        let start = archive.directory_offset();
        let directory_size = tail.file_size.saturating_sub(start);
        if archive.entries_hint() > MAX_MEMBERS || directory_size > MAX_DIRECTORY_SIZE {
            return Err(too_many_members());
        }
        Ok(start)
    }

    pub fn read_file(file: &File) -> Result<Self> {
        let file_size = file.metadata()?.len();
        let tail = read_tail(file, Self::tail_start(file_size), file_size)?;
        let start = Self::locate(&tail)?;
        if start < tail.start {
            Self::parse(&read_tail(file, start, file_size)?)
        } else {
            Self::parse(&tail)
        }
    }

    /// `tail` must hold the whole directory.
    pub(super) fn parse(tail: &FilePart) -> Result<Self> {
        let archive = open(tail)?;
        let start = archive.directory_offset();
        let bytes = start
            .checked_sub(tail.start)
            .and_then(|offset| tail.bytes.get(offset as usize..))
            .ok_or_else(|| invalid_wheel("its table of contents lies outside the file"))?;
        let mut members = read_members(&archive)?;
        members.sort_by_key(|member| member.offset);
        member::check_no_overlap(&members, start)?;
        member::resolve_path_conflicts(&mut members)?;
        Ok(Self {
            members,
            start,
            crc: crc32fast::hash(bytes),
            size: tail.file_size,
        })
    }

    pub fn inflated_size(&self) -> u64 {
        self.members.iter().map(|member| member.size).sum()
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.members.iter().map(|member| member.path.as_str())
    }
}

/// The end of a file, with zeros in place of the rest, since the zip parser wants a whole file.
struct PaddedTail<'a>(&'a FilePart);

impl ReaderAt for PaddedTail<'_> {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let tail = self.0;
        if offset >= tail.start {
            return tail.bytes.as_slice().read_at(buffer, offset - tail.start);
        }
        let gap = usize::try_from(tail.start - offset).unwrap_or(usize::MAX);
        let length = buffer.len().min(gap);
        buffer[..length].fill(0);
        Ok(length)
    }
}

fn read_tail(file: &File, start: u64, file_size: u64) -> io::Result<FilePart> {
    let mut bytes = vec![0; file_size.saturating_sub(start) as usize];
    file.read_exact_at(&mut bytes, start)?;
    Ok(FilePart {
        start,
        bytes,
        file_size,
    })
}

fn open(tail: &FilePart) -> Result<ZipArchive<PaddedTail<'_>>> {
    let mut buffer = vec![0; SEARCH_BUFFER_SIZE];
    ZipLocator::new()
        .max_search_space(END_RECORD_SEARCH_SPACE)
        .locate_in_reader(PaddedTail(tail), &mut buffer, tail.file_size)
        .map_err(|_| invalid_wheel("it is not a zip file, or is cut off"))
}

fn read_members(archive: &ZipArchive<PaddedTail<'_>>) -> Result<Vec<Member>> {
    let mut buffer = vec![0; ENTRY_BUFFER_SIZE];
    let mut entries = archive.entries(&mut buffer);
    let mut members = Vec::new();
    let mut entry_count = 0;
    let mut unpacked_bytes: u64 = 0;
    while let Some(entry) = entries.next_entry().map_err(invalid_wheel)? {
        let name = String::from_utf8_lossy(entry.file_path().as_ref()).into_owned();
        let path = member::safe_path(&name)?;
        unpacked_bytes = unpacked_bytes.saturating_add(entry.uncompressed_size_hint());
        if unpacked_bytes > MAX_UNPACKED_BYTES {
            let limit = text::size(MAX_UNPACKED_BYTES);
            return Err(past_limit(&format!("more than {limit} inflated")));
        }
        entry_count += 1;
        if entry_count > MAX_MEMBERS {
            return Err(too_many_members());
        }
        if entry.is_dir() || path.is_empty() {
            continue;
        }
        let method = entry.compression_method().as_u16();
        if entry.flags().is_encrypted() || !matches!(method, METHOD_STORED | METHOD_DEFLATED) {
            let cause = format!("{name} is encrypted, or neither stored nor deflated");
            return Err(invalid_wheel(cause));
        }
        let unix_mode = entry.external_attributes() >> 16;
        members.push(Member {
            path,
            offset: entry.local_header_offset(),
            compressed_size: entry.compressed_size_hint(),
            size: entry.uncompressed_size_hint(),
            crc: entry.crc32(),
            deflated: method == METHOD_DEFLATED,
            executable: unix_mode & 0o111 != 0,
        });
    }
    Ok(members)
}

fn too_many_members() -> Error {
    past_limit(&format!("more than {MAX_MEMBERS} members"))
}

fn past_limit(excess: &str) -> Error {
    let message = format!("the wheel is past gpuenv's limits: it has {excess}");
    Error::input(ErrorCode::TooLarge, message)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wheel::testing::zip;

    #[test]
    fn folders_are_not_members() {
        let archive = FilePart::whole(zip(&[("a/", ""), ("a/b.py", "x")]));
        let directory = CentralDirectory::parse(&archive).unwrap();
        assert_eq!(directory.paths().collect::<Vec<_>>(), ["a/b.py"]);
    }

    #[test]
    fn the_end_of_the_file_is_enough_to_read_the_directory() {
        let mut tail = FilePart::whole(zip(&[("a", "12345"), ("b", "678")]));
        tail.start = CentralDirectory::locate(&tail).unwrap();
        tail.bytes.drain(..tail.start as usize);
        assert_eq!(CentralDirectory::parse(&tail).unwrap().inflated_size(), 8);
    }

    #[test]
    fn an_archive_that_is_cut_off_is_not_a_valid_wheel() {
        let mut bytes = zip(&[("a", "12345")]);
        bytes.truncate(bytes.len() - 10);
        let error = CentralDirectory::locate(&FilePart::whole(bytes)).unwrap_err();
        assert_eq!(error.code, ErrorCode::BadWheel);
    }
}
