//! A zip file's table of contents, which is read and checked before any member is.

use std::collections::HashSet;
use std::io;

use rawzip::{ReaderAt, ZipArchive, ZipLocator};

use super::malformed;
use crate::error::{Error, ErrorCode, Result};
use crate::net::Span;
use crate::text;

pub const MAX_MEMBERS: u64 = 500_000;
pub const MAX_UNPACKED_BYTES: u64 = 32 << 30;
const LARGEST_DIRECTORY: u64 = 128 << 20;

#[derive(Debug, Clone)]
pub struct Member {
    /// Relative, with no `.` or `..`.
    pub path: String,
    /// Where its local header is.
    pub offset: u64,
    pub compressed: u64,
    pub size: u64,
    pub crc: u32,
    pub deflated: bool,
    pub executable: bool,
}

pub struct CentralDirectory {
    /// Files, not folders, in the order of the archive.
    pub members: Vec<Member>,
    /// Where the table starts, and the CRC of all from there on. A stream is checked against it.
    pub(super) start: u64,
    pub(super) crc: u32,
    pub size: u64,
}

/// The end of a file, posing as all of it.
struct Tail<'a>(&'a Span);

impl ReaderAt for Tail<'_> {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let Some(inside) = offset.checked_sub(self.0.start) else {
            let gap = buffer
                .len()
                .min(usize::try_from(self.0.start - offset).unwrap_or(usize::MAX));
            buffer[..gap].fill(0);
            return Ok(gap);
        };
        self.0.bytes.as_slice().read_at(buffer, inside)
    }
}

impl CentralDirectory {
    /// The largest wheel: its members' limit, stored, with room for headers.
    pub const LARGEST_WHEEL: u64 = MAX_UNPACKED_BYTES + (1 << 30);

    /// How much of the end of a file to read first. It holds the whole table of most wheels, and their metadata too.
    pub fn tail_start(size: u64) -> u64 {
        size.saturating_sub((size / 64).clamp(128 << 10, 384 << 10))
    }

    /// Where the table starts, given the end of the file.
    pub fn locate(tail: &Span) -> Result<u64> {
        let archive = open(tail)?;
        let start = archive.directory_offset();
        if archive.entries_hint() > MAX_MEMBERS
            || tail.size.saturating_sub(start) > LARGEST_DIRECTORY
        {
            return Err(past_limit(format!("more than {MAX_MEMBERS} members")));
        }
        Ok(start)
    }

    pub fn read_file(file: &fs_err::File) -> Result<Self> {
        let size = file.metadata()?.len();
        let from = |start: u64| -> Result<Span> {
            let mut bytes = vec![0; size.saturating_sub(start) as usize];
            fs_err::os::unix::fs::FileExt::read_exact_at(file, &mut bytes, start)?;
            Ok(Span { start, bytes, size })
        };
        let tail = from(Self::tail_start(size))?;
        match Self::locate(&tail)? {
            start if start < tail.start => Self::parse(&from(start)?),
            _ => Self::parse(&tail),
        }
    }

    /// `tail` must hold the whole table.
    pub fn parse(tail: &Span) -> Result<Self> {
        let archive = open(tail)?;
        let start = archive.directory_offset();
        let table = start
            .checked_sub(tail.start)
            .and_then(|inside| tail.bytes.get(inside as usize..));
        let crc = crc32fast::hash(
            table.ok_or_else(|| malformed("its table of contents lies outside the file"))?,
        );
        let mut buffer = vec![0; 256 << 10];
        let mut entries = archive.entries(&mut buffer);
        let (mut members, mut total, mut seen) = (Vec::new(), 0u64, 0);
        while let Some(entry) = entries.next_entry().map_err(malformed)? {
            let name = String::from_utf8_lossy(entry.file_path().as_ref()).into_owned();
            let path = safe_path(&name)?;
            seen += 1;
            total = total.saturating_add(entry.uncompressed_size_hint());
            if total > MAX_UNPACKED_BYTES {
                return Err(past_limit(format!(
                    "more than {} inflated",
                    text::size(MAX_UNPACKED_BYTES)
                )));
            } else if seen > MAX_MEMBERS {
                return Err(past_limit(format!("more than {MAX_MEMBERS} members")));
            } else if entry.is_dir() || path.is_empty() {
                continue;
            }
            let method = entry.compression_method().as_u16();
            if entry.flags().is_encrypted() || !matches!(method, 0 | 8) {
                return Err(malformed(format!(
                    "{name} is encrypted, or neither stored nor deflated"
                )));
            }
            members.push(Member {
                path,
                offset: entry.local_header_offset(),
                compressed: entry.compressed_size_hint(),
                size: entry.uncompressed_size_hint(),
                crc: entry.crc32(),
                deflated: method == 8,
                executable: entry.external_attributes() >> 16 & 0o111 != 0,
            });
        }
        members.sort_by_key(|member| member.offset);
        check_layout(&members, start)?;
        // Some real wheels hold a name twice. As with pip, the later one counts.
        let mut names = HashSet::new();
        members.reverse();
        members.retain(|member| names.insert(member.path.clone()));
        members.reverse();
        if let Some(file) = members
            .iter()
            .flat_map(|member| folders(&member.path))
            .find(|folder| names.contains(*folder))
        {
            return Err(malformed(format!("{file} is both a file and a folder")));
        }
        Ok(Self {
            members,
            start,
            crc,
            size: tail.size,
        })
    }

    pub fn inflated_size(&self) -> u64 {
        self.members.iter().map(|member| member.size).sum()
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.members.iter().map(|member| member.path.as_str())
    }
}

fn open(tail: &Span) -> Result<ZipArchive<Tail<'_>>> {
    let locator = ZipLocator::new().max_search_space(96 << 10);
    locator
        .locate_in_reader(Tail(tail), &mut vec![0; 64 << 10], tail.size)
        .map_err(|_| malformed("it is not a zip file, or is cut off"))
}

fn past_limit(what: String) -> Error {
    Error::input(
        ErrorCode::TooLarge,
        format!("the wheel is past gpuenv's limits: it has {what}"),
    )
}

fn folders(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(end, _)| &path[..end])
}

fn safe_path(name: &str) -> Result<String> {
    let parts: Vec<_> = name
        .split('/')
        .filter(|part| !matches!(*part, "" | "."))
        .collect();
    if name.starts_with('/') || name.split(['/', '\\']).any(|part| part == "..") {
        return Err(malformed(format!("the path {name} leaves its folder")));
    }
    if name.contains(['\0', '\n']) {
        return Err(malformed(format!(
            "the path {name:?} holds a control character"
        )));
    }
    Ok(parts.join("/"))
}

/// Members that overlap are how a small file inflates without end.
fn check_layout(members: &[Member], table: u64) -> Result<()> {
    let ends = members
        .iter()
        .skip(1)
        .map(|member| member.offset)
        .chain([table]);
    match members
        .iter()
        .zip(ends)
        .find(|(member, end)| member.offset.saturating_add(member.compressed) >= *end)
    {
        Some((member, _)) => Err(malformed(format!(
            "{} overlaps what follows it",
            member.path
        ))),
        None => Ok(()),
    }
}
