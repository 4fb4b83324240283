//! A git checkout as an archive in a mirror, which is tied to the locked commit.
//!
//! The lock has no hash of the archive, and needs none: the archive has the repository's objects,
//! and the commit's hash leads through them to the hash of every file. Checking that takes no `git`,
//! which a mirror's users may lack, and which would obey the archive's own configuration.

mod compare;
mod conversion;
mod git_folder;
mod objects;
mod pack;

use std::path::{Path, PathBuf};

use super::cache::BuildCache;
use crate::error::{Error, ErrorCode, Result};
use crate::{archive, disk};

/// Packs a checkout of `commit`, without what tells of the machine that made it.
pub fn pack_commit(checkout: &Path, commit: &str, destination: &Path) -> Result<()> {
    compare::check(checkout, commit).map_err(|cause| {
        let message = format!("the checkout of {commit} cannot be mirrored: {cause}");
        error(cause, message).hint("a git hook or filter of this machine may have changed it")
    })?;
    archive::pack(checkout, destination)
}

/// Unpacks an archive into `folder`, and refuses it unless it holds exactly the files of `commit`.
/// Returns their top.
pub fn unpack_commit(archive: &Path, commit: &str, folder: &Path) -> Result<PathBuf> {
    let top = archive::unpack(archive, folder)?;
    compare::check(&top, commit).map_err(|cause| {
        let name = disk::file_name(archive);
        let message = format!("the mirror's {name} does not hold the locked commit: {cause}");
        error(cause, message)
            .hint("run `gpuenv mirror` on it again, with this lock and without GPUENV_MIRROR")
    })?;
    Ok(top)
}

/// Would [`unpack_commit`] accept the archive?
pub fn is_archive_of_commit(archive: &Path, commit: &str, cache: &Path) -> Result<bool> {
    let folder = BuildCache::new(cache).work_folder()?;
    match unpack_commit(archive, commit, &folder.path().join("source")) {
        Ok(_) => Ok(true),
        Err(error) if matches!(error.code, ErrorCode::Io | ErrorCode::DiskFull) => Err(error),
        Err(_) => Ok(false),
    }
}

fn error(cause: compare::Mismatch, message: String) -> Error {
    match cause {
        compare::Mismatch::Io(error) => error.into(),
        _ => Error::system(ErrorCode::HashMismatch, message),
    }
}
