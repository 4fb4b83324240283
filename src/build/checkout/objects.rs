//! Reads a repository's objects, and trusts none that does not have the hash it was asked by.

use std::fmt;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use flate2::bufread::ZlibDecoder;
use sha1::{Digest, Sha1};

use super::pack::{ID_BYTES, MAX_OBJECT_BYTES, Pack};
use crate::disk;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ObjectId(pub [u8; ID_BYTES]);

impl ObjectId {
    pub fn parse(hex: impl AsRef<[u8]>) -> Option<Self> {
        hex::decode(hex).ok()?.try_into().ok().map(Self)
    }

    /// The id of a `blob`, `tree` or `commit` with these contents.
    pub fn of(kind: &str, contents: &[u8]) -> Self {
        let hasher = hasher(kind, contents.len() as u64).chain_update(contents);
        Self(hasher.finalize().into())
    }

    /// The id of a file as a blob. It may be too large to hold in memory.
    pub fn of_file(path: &Path) -> io::Result<Self> {
        let mut file = fs_err::File::open(path)?;
        let mut hasher = hasher("blob", file.metadata()?.len());
        let mut buffer = [0; 16 << 10];
        loop {
            match file.read(&mut buffer)? {
                0 => return Ok(Self(hasher.finalize().into())),
                read => hasher.update(&buffer[..read]),
            }
        }
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

fn hasher(kind: &str, size: u64) -> Sha1 {
    Sha1::new().chain_update(format!("{kind} {size}\0"))
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Folder,
    File,
    Executable,
    Link,
    Submodule,
}

pub struct TreeEntry {
    pub mode: Mode,
    pub name: Vec<u8>,
    pub id: ObjectId,
}

/// A repository's `objects` folder. Each method gives `None` for what is missing or damaged.
pub struct Objects {
    folder: PathBuf,
    packs: Vec<Pack>,
}

impl Objects {
    pub fn open(git_folder: &Path) -> Self {
        let folder = git_folder.join("objects");
        let files = disk::children(&folder.join("pack"));
        let indexes = files
            .iter()
            .filter(|path| disk::file_name(path).ends_with(".idx"));
        let packs = indexes.filter_map(|index| Pack::open(index)).collect();
        Self { folder, packs }
    }

    pub fn tree_of_commit(&self, commit: ObjectId) -> Option<ObjectId> {
        let text = self.read("commit", commit)?;
        ObjectId::parse(text.strip_prefix(b"tree ")?.get(..2 * ID_BYTES)?)
    }

    pub fn tree(&self, id: ObjectId) -> Option<Vec<TreeEntry>> {
        let contents = self.read("tree", id)?;
        let mut rest = contents.as_slice();
        let mut entries = Vec::new();
        while !rest.is_empty() {
            let (mode, after_mode) = split_at_byte(rest, b' ')?;
            let (name, after_name) = split_at_byte(after_mode, 0)?;
            let (id, after_id) = after_name.split_first_chunk()?;
            entries.push(TreeEntry {
                mode: parse_mode(mode),
                name: name.to_vec(),
                id: ObjectId(*id),
            });
            rest = after_id;
        }
        Some(entries)
    }

    pub fn blob(&self, id: ObjectId) -> Option<Vec<u8>> {
        self.read("blob", id)
    }

    fn read(&self, kind: &str, id: ObjectId) -> Option<Vec<u8>> {
        let packed = || self.packs.iter().find_map(|pack| pack.read(&id.0));
        let contents = self.read_loose(id).or_else(packed)?;
        (ObjectId::of(kind, &contents) == id).then_some(contents)
    }

    fn read_loose(&self, id: ObjectId) -> Option<Vec<u8>> {
        let hex = id.to_string();
        let (folder, name) = hex.split_at(2);
        let file = std::fs::File::open(self.folder.join(folder).join(name)).ok()?;
        let mut inflated = ZlibDecoder::new(BufReader::new(file)).take(MAX_OBJECT_BYTES);
        let mut bytes = Vec::new();
        inflated.read_to_end(&mut bytes).ok()?;
        let (_header, contents) = split_at_byte(&bytes, 0)?;
        Some(contents.to_vec())
    }
}

fn parse_mode(octal: &[u8]) -> Mode {
    match octal {
        b"40000" | b"040000" => Mode::Folder,
        b"120000" => Mode::Link,
        b"160000" => Mode::Submodule,
        [b'1', b'0', b'0', b'7', ..] => Mode::Executable,
        _ => Mode::File,
    }
}

fn split_at_byte(bytes: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    let position = memchr::memchr(separator, bytes)?;
    Some((&bytes[..position], &bytes[position + 1..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_empty_blob_has_the_id_that_git_gives_it() {
        let id = ObjectId::of("blob", b"").to_string();
        assert_eq!(id, "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391");
    }
}
