//! Writes a wheel's members into a temporary folder, which can then become an entry.

use std::fs::Permissions;
use std::io::{self, BufRead, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use fs_err::os::unix::fs::OpenOptionsExt;
use fs_err::{File, OpenOptions};

use super::contents::StoredMember;
use super::v1;
use crate::disk::TempPath;
use crate::error::Result;
use crate::model::is_shared_library;
use crate::wheel::{self, Binary, CentralDirectory, Member};

/// A wheel on disk whose hash is not yet known. Dropping it removes its files.
pub struct UnpackedWheel {
    pub folder: TempPath,
    /// The size of the archive.
    pub size: u64,
    /// The modification time of every member, in seconds.
    pub mtime: u64,
    pub members: Vec<StoredMember>,
    pub binaries: Vec<Binary>,
}

/// Unpacks into a new folder in `parent`. Each library is read as soon as it is written, while it
/// is still in the page cache.
pub fn unpack(
    source: impl BufRead,
    directory: &CentralDirectory,
    parent: &Path,
) -> Result<UnpackedWheel> {
    let folder = TempPath::folder(parent)?;
    // What has no metadata is no wheel, and is rejected before anything is written.
    wheel::dist_info(directory.paths())?;
    let files = folder.path().join(v1::FILES_FOLDER);
    let mtime = choose_mtime();
    let is_umask_strict = fs_err::metadata(folder.path())?.permissions().mode() & 0o044 != 0o044;
    let mut members = Vec::with_capacity(directory.members.len());
    let mut binaries = Vec::new();
    // Neighbouring members mostly share a folder, which then is created only once.
    let mut last_folder = PathBuf::new();
    wheel::walk(source, directory, |member, reader| {
        let path = files.join(&member.path);
        if let Some(member_folder) = path.parent()
            && member_folder != last_folder
        {
            fs_err::create_dir_all(member_folder)?;
            last_folder = member_folder.to_owned();
        }
        let mut output = create_file(&path, member)?;
        if is_umask_strict {
            make_readable(&output, member);
        }
        while let Some(chunk) = reader.next_chunk()? {
            output.write_all(chunk)?;
        }
        output.set_modified(UNIX_EPOCH + Duration::from_secs(mtime))?;
        if is_shared_library(&member.path) {
            binaries.extend(Binary::read(&member.path, output.file(), member.size));
        }
        members.push(StoredMember {
            path: member.path.clone(),
            size: member.size,
            crc: member.crc,
        });
        Ok(())
    })?;
    Ok(UnpackedWheel {
        folder,
        size: directory.size,
        mtime,
        members,
        binaries,
    })
}

/// A time in the past, so that no later edit has the same one. It is even, since some file systems
/// round to two seconds.
fn choose_mtime() -> u64 {
    let since_epoch = SystemTime::now().duration_since(UNIX_EPOCH);
    let past = since_epoch.unwrap_or_default().as_secs().saturating_sub(2);
    past - past % 2
}

fn create_file(path: &Path, member: &Member) -> io::Result<File> {
    let mode = if member.executable { 0o777 } else { 0o666 };
    OpenOptions::new()
        .read(true)
        .write(true)
        .create_new(true)
        .mode(mode)
        .open(path)
}

/// Environments share the file by hard link, so the cache's umask must not decide its mode. The
/// folders around it, here and in each environment, still keep others out.
fn make_readable(file: &File, member: &Member) {
    let mode = if member.executable { 0o755 } else { 0o644 };
    // Some file systems have no modes.
    let _ = file.set_permissions(Permissions::from_mode(mode));
}
