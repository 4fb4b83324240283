//! One unpacked wheel, and the list by which a change to it is noticed.

use std::io::{BufRead, Read, Write};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use fs_err::os::unix::fs::OpenOptionsExt;
use rustix::fs::{AtFlags, Mode, OFlags};
use serde::{Deserialize, Serialize};

use crate::disk;
use crate::error::Result;
use crate::model::{PackageRules, Sha256};
use crate::wheel::{self, Binary, CentralDirectory, Scan};

#[derive(Debug, Clone)]
pub struct StoreEntry {
    pub folder: PathBuf,
    pub contents: WheelContents,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct WheelContents {
    pub file: String,
    pub sha256: Sha256,
    pub size: u64,
    /// The modification time that every member was given, in seconds. An edit through a hard link changes it.
    pub stamp: u64,
    pub members: Vec<Stored>,
    pub binaries: Vec<Binary>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(from = "(String, u64, u32)", into = "(String, u64, u32)")]
pub struct Stored {
    pub path: String,
    pub size: u64,
    pub crc: u32,
}

impl From<(String, u64, u32)> for Stored {
    fn from((path, size, crc): (String, u64, u32)) -> Self {
        Self { path, size, crc }
    }
}

impl From<Stored> for (String, u64, u32) {
    fn from(member: Stored) -> Self {
        (member.path, member.size, member.crc)
    }
}

impl Stored {
    /// Is the file at `path` in `folder` still this member? A `stat` tells, unless only its time differs, as after `cp`.
    pub fn is_at(&self, folder: &OwnedFd, path: &str, stamp: u64) -> bool {
        let Ok(file) = rustix::fs::statat(folder, path, AtFlags::SYMLINK_NOFOLLOW) else {
            return false;
        };
        file.st_size as u64 == self.size
            && (file.st_mtime as u64 == stamp || self.has_its_bytes_at(folder, path))
    }

    pub fn has_its_bytes_at(&self, folder: &OwnedFd, path: &str) -> bool {
        let Ok(file) = rustix::fs::openat(
            folder,
            path,
            OFlags::RDONLY | OFlags::CLOEXEC,
            Mode::empty(),
        ) else {
            return false;
        };
        let (mut file, mut crc) = (std::fs::File::from(file), crc32fast::Hasher::new());
        let mut buffer = vec![0; self.size.clamp(1, 256 << 10) as usize];
        loop {
            match file.read(&mut buffer) {
                Ok(0) => return crc.finalize() == self.crc,
                Ok(read) => crc.update(&buffer[..read]),
                Err(_) => return false,
            }
        }
    }
}

impl WheelContents {
    pub const FILE: &str = "contents.json";

    pub fn read(path: &Path) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(path).ok()?).ok()
    }

    /// The bytes of [`Self::FILE`].
    pub fn to_json(&self) -> std::io::Result<Vec<u8>> {
        Ok(serde_json::to_vec(self)?)
    }

    pub fn dist_info(&self) -> Result<&str> {
        wheel::dist_info(self.members.iter().map(|member| member.path.as_str()))
            .map_err(|error| error.about(&self.file))
    }

    pub fn inflated_size(&self) -> u64 {
        self.members.iter().map(|member| member.size).sum()
    }

    pub fn time(&self) -> SystemTime {
        UNIX_EPOCH + Duration::from_secs(self.stamp)
    }

    /// Writes a wheel's members below `files`, and reads its libraries while they are still in memory. The caller
    /// fills in the hash.
    pub(super) fn unpack(
        file: &str,
        source: impl BufRead,
        directory: &CentralDirectory,
        files: &Path,
    ) -> Result<Self> {
        wheel::dist_info(directory.paths())?;
        // In the past, so that no later edit has the same time; even, as some file systems round to two seconds.
        let stamp = SystemTime::now()
            .duration_since(UNIX_EPOCH)
            .map_or(0, |now| now.as_secs().saturating_sub(2) & !1);
        let (members, binaries) = (Vec::with_capacity(directory.members.len()), Vec::new());
        let mut contents = Self {
            file: file.to_owned(),
            sha256: Sha256([0; 32]),
            size: directory.size,
            stamp,
            members,
            binaries,
        };
        let mut last_folder = PathBuf::new();
        wheel::walk(source, directory, |member, content| {
            let path = files.join(&member.path);
            if let Some(folder) = path.parent().filter(|folder| *folder != last_folder) {
                fs_err::create_dir_all(folder)?;
                last_folder = folder.to_owned();
            }
            let mode = if member.executable { 0o777 } else { 0o666 };
            let mut output = fs_err::OpenOptions::new()
                .read(true)
                .write(true)
                .create_new(true)
                .mode(mode)
                .open(&path)?;
            while let Some(chunk) = content.next_chunk()? {
                output.write_all(chunk)?;
            }
            output.set_modified(contents.time())?;
            if wheel::is_library(&member.path) {
                contents
                    .binaries
                    .extend(Binary::read(&member.path, output.file(), member.size));
            }
            contents.members.push(Stored {
                path: member.path.clone(),
                size: member.size,
                crc: member.crc,
            });
            Ok(())
        })?;
        Ok(contents)
    }
}

impl StoreEntry {
    pub(super) fn read(folder: &Path) -> Option<Self> {
        Some(Self {
            folder: folder.to_owned(),
            contents: WheelContents::read(&folder.join(WheelContents::FILE))?,
        })
    }

    pub fn files(&self) -> PathBuf {
        self.folder.join("files")
    }

    /// The first member that is no longer as it was stored.
    pub(super) fn damage(&self) -> Option<&str> {
        self.first_that_fails(|member, files| {
            member.is_at(files, &member.path, self.contents.stamp)
        })
    }

    pub(super) fn first_that_fails(
        &self,
        check: impl Fn(&Stored, &OwnedFd) -> bool,
    ) -> Option<&str> {
        let Ok(files) = disk::open_folder(&self.files()) else {
            return Some("files");
        };
        self.contents
            .members
            .iter()
            .find(|member| !check(member, &files))
            .map(|member| member.path.as_str())
    }

    pub fn metadata(&self) -> Result<Vec<u8>> {
        Ok(fs_err::read(
            self.files()
                .join(self.contents.dist_info()?)
                .join("METADATA"),
        )?)
    }

    pub fn scan(&self, rules: &PackageRules) -> Scan {
        Scan::from_folder(&self.files(), self.contents.binaries.clone(), rules)
    }
}
