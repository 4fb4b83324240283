//! Reads every stored file, and throws out the wheels in which one fails its checksum.

use std::io;
use std::path::Path;

use super::contents::WheelContents;
use super::entry::StoreEntry;
use super::layout::CacheLayout;
use super::ownership::EntryKind;
use crate::disk;
use crate::error::Result;

pub struct Verified {
    pub wheels: usize,
    pub tools: usize,
    /// Each one that was thrown out, with its first damaged member.
    pub damaged: Vec<String>,
}

pub fn verify(layout: &CacheLayout) -> Result<Verified> {
    let folders = EntryKind::HashedFolder.list(&layout.wheels())?;
    let damage = disk::in_parallel(&folders, |folder| discard_if_damaged(folder))?;
    Ok(Verified {
        wheels: folders.len(),
        tools: 0,
        damaged: damage.into_iter().flatten().collect(),
    })
}

fn discard_if_damaged(folder: &Path) -> Result<Option<String>> {
    let damage = describe_damage(folder)?;
    if damage.is_some() {
        disk::discard(folder)?;
    }
    Ok(damage)
}

fn describe_damage(folder: &Path) -> io::Result<Option<String>> {
    let Some(entry) = StoreEntry::read(folder) else {
        check_is_readable(&folder.join(WheelContents::FILE))?;
        let name = disk::file_name(folder);
        return Ok(Some(format!("{name}: its list of files")));
    };
    let Some(member) = entry.first_corrupt_member() else {
        return Ok(None);
    };
    check_is_readable(&entry.files().join(member))?;
    Ok(Some(format!("{}: {member}", entry.contents.file)))
}

/// A file that is lost is damage. One that cannot be read just now, or by this user, may be whole.
fn check_is_readable(file: &Path) -> io::Result<()> {
    use io::ErrorKind::{IsADirectory, NotADirectory, NotFound};
    let read = fs_err::File::open(file).and_then(|mut file| io::copy(&mut file, &mut io::sink()));
    match read {
        Err(error) if !matches!(error.kind(), NotFound | NotADirectory | IsADirectory) => {
            Err(error)
        }
        _ => Ok(()),
    }
}
