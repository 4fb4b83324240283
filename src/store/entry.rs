//! One unpacked wheel in the store.

use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use super::contents::{StoredMember, WheelContents};
use super::v1;
use crate::disk;
use crate::error::Result;
use crate::model::{PackageRules, Rules};
use crate::wheel::Scan;

#[derive(Debug, Clone)]
pub struct StoreEntry {
    pub folder: PathBuf,
    pub contents: WheelContents,
}

impl StoreEntry {
    /// Reads the entry's list of contents, and does not check its files.
    pub(super) fn read(folder: &Path) -> Option<Self> {
        Some(Self {
            folder: folder.to_owned(),
            contents: WheelContents::read(&folder.join(WheelContents::FILE))?,
        })
    }

    /// The folder that holds the wheel's members.
    pub fn files(&self) -> PathBuf {
        Self::files_in(&self.folder)
    }

    /// The same, for the entry at `folder`.
    pub fn files_in(folder: &Path) -> PathBuf {
        folder.join(v1::FILES_FOLDER)
    }

    pub fn metadata(&self) -> Result<Vec<u8>> {
        let dist_info = self.files().join(self.contents.dist_info()?);
        Ok(fs_err::read(dist_info.join("METADATA"))?)
    }

    pub fn scan(&self, package_rules: &PackageRules, rules: &Rules) -> Scan {
        Scan::from_folder(
            &self.files(),
            self.contents.binaries.clone(),
            package_rules,
            rules,
        )
    }

    /// The first member that was changed or lost, as far as a `stat` of each can tell.
    pub(super) fn first_changed_member(&self) -> Option<&str> {
        self.first_failing(|member, files| member.is_at(files, &member.path, self.contents.stamp))
    }

    /// The first member whose bytes differ from the wheel's. This reads every file.
    pub(super) fn first_corrupt_member(&self) -> Option<&str> {
        self.first_failing(|member, files| member.crc_matches(files, &member.path))
    }

    fn first_failing(&self, is_intact: impl Fn(&StoredMember, &OwnedFd) -> bool) -> Option<&str> {
        let Ok(files) = disk::open_folder(&self.files()) else {
            return Some(v1::FILES_FOLDER);
        };
        let mut members = self.contents.members.iter();
        let failing = members.find(|member| !is_intact(member, &files))?;
        Some(&failing.path)
    }
}
