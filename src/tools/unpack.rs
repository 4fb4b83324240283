//! From a `.conda` or `.tar.bz2` file to a folder.

use std::io::{self, BufReader, Read};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use fs_err::os::unix::fs::OpenOptionsExt;
use fs_err::{File, OpenOptions};
use rattler_conda_types::package::{PathsEntry, PathsJson};
use tar::EntryType;

use super::folders::{Confined, check_link, check_stays_inside};
use crate::error::{Error, ErrorCode, Result};
use crate::wheel::{MAX_MEMBERS, MAX_UNPACKED_BYTES};
use crate::{archive, disk, text};

/// Unpacks into a new folder below `work`, and returns that.
pub fn unpack(package: &Path, work: &Path) -> Result<PathBuf> {
    let folder = work.join("package");
    let mut unpacker = Unpacker {
        folder: Confined::create(&folder)?,
        links: Vec::new(),
        members: 0,
        bytes: 0,
    };
    if disk::file_name(package).ends_with(".tar.bz2") {
        unpacker.add(bzip2::bufread::MultiBzDecoder::new(BufReader::new(
            File::open(package)?,
        )))?;
    } else {
        // A zip file, with one archive for `info/` and one for the rest.
        for part in disk::list(&archive::unpack(package, &work.join("parts"))?)? {
            if disk::file_name(&part).ends_with(".tar.zst") {
                unpacker.add(zstd::Decoder::new(File::open(part)?)?)?;
            }
        }
    }
    unpacker.make_links()?;
    listed_paths(&folder)?;
    Ok(folder)
}

/// What an unpacked package says that it installs.
pub fn listed_paths(folder: &Path) -> Result<Vec<PathsEntry>> {
    let listed = PathsJson::from_package_directory_with_deprecated_fallback(folder)
        .map_err(|error| corrupt(format!("its list of files cannot be read: {error}")))?;
    for entry in &listed.paths {
        check_stays_inside(&entry.relative_path)?;
    }
    Ok(listed.paths)
}

struct Unpacker {
    folder: Confined,
    /// Each symbolic link with its text. They come last, so that no file is written through one.
    links: Vec<(PathBuf, PathBuf)>,
    members: u64,
    bytes: u64,
}

impl Unpacker {
    fn add(&mut self, tar: impl Read) -> Result<()> {
        for entry in tar::Archive::new(tar).entries().map_err(corrupt)? {
            let mut entry = entry.map_err(corrupt)?;
            self.count(entry.size())?;
            let path = entry.path().map_err(corrupt)?.into_owned();
            check_stays_inside(&path)?;
            let target = entry
                .link_name()
                .map_err(corrupt)?
                .unwrap_or_default()
                .into_owned();
            match entry.header().entry_type() {
                EntryType::Symlink => {
                    check_link(&path, &target)?;
                    self.links.push((path, target));
                }
                EntryType::Link => {
                    fs_err::copy(self.folder.place(&target)?, self.folder.place(&path)?)?;
                }
                EntryType::Regular | EntryType::Continuous => {
                    let is_executable = entry.header().mode().map_err(corrupt)? & 0o100 != 0;
                    let mut file = OpenOptions::new()
                        .write(true)
                        .create(true)
                        .truncate(true)
                        .mode(if is_executable { 0o777 } else { 0o666 })
                        .open(self.folder.place(&path)?)?;
                    io::copy(&mut entry, &mut file)?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn count(&mut self, size: u64) -> Result<()> {
        self.members += 1;
        self.bytes = self.bytes.saturating_add(size);
        if self.members <= MAX_MEMBERS && self.bytes <= MAX_UNPACKED_BYTES {
            return Ok(());
        }
        let bytes = text::size(MAX_UNPACKED_BYTES);
        let message = format!("it is past the limit of {bytes} or {MAX_MEMBERS} files");
        Err(Error::input(ErrorCode::TooLarge, message))
    }

    fn make_links(mut self) -> Result<()> {
        for (path, target) in &self.links {
            symlink(target, self.folder.place(path)?)
                .map_err(|error| corrupt(format!("{}: {error}", path.display())))?;
        }
        Ok(())
    }
}

fn corrupt(cause: impl std::fmt::Display) -> Error {
    Error::input(
        ErrorCode::BadArchive,
        format!("not a valid conda package: {cause}"),
    )
}
