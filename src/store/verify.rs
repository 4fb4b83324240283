//! Reads every stored file, and throws out the wheels in which one fails its checksum.

use std::path::Path;

use super::entry::StoreEntry;
use super::layout::CacheLayout;
use crate::disk;
use crate::error::Result;

pub struct Verified {
    pub wheels: usize,
    /// Each wheel that was thrown out, with its first damaged member.
    pub damaged: Vec<String>,
}

pub fn verify(layout: &CacheLayout) -> Result<Verified> {
    let folders = layout.list_wheels();
    let damage = disk::in_parallel(&folders, |folder| discard_if_damaged(folder))?;
    Ok(Verified {
        wheels: folders.len(),
        damaged: damage.into_iter().flatten().collect(),
    })
}

fn discard_if_damaged(folder: &Path) -> Result<Option<String>> {
    let damage = describe_damage(folder);
    if damage.is_some() {
        disk::discard(folder)?;
    }
    Ok(damage)
}

fn describe_damage(folder: &Path) -> Option<String> {
    let Some(entry) = StoreEntry::read(folder) else {
        return Some(format!("{}: its list of files", disk::file_name(folder)));
    };
    let member = entry.first_corrupt_member()?;
    Some(format!("{}: {member}", entry.contents.file))
}
