//! The environments in the cache, for scripts and `run --with`. Each folder is like a project's.

use std::io;
use std::path::{Path, PathBuf};

use super::environments::Environments;
use super::users;
use crate::disk::{self, Lease};
use crate::progress::Progress;

/// Keeps other installs and `cache prune` off the folder.
pub fn lease_cached(folder: &Path, progress: &dyn Progress) -> io::Result<Lease> {
    Lease::take(&lease_file(folder), || {
        progress.note("Waiting for another gpuenv, which is installing the same environment");
    })
}

fn lease_file(folder: &Path) -> PathBuf {
    folder.with_extension("lease")
}

/// Removes the folder, unless a process runs in it or is installing it. Returns whether it did.
pub fn prune_cached(folder: &Path) -> io::Result<bool> {
    let Some(_lease) = Lease::try_take(&lease_file(folder))? else {
        return Ok(false);
    };
    if is_in_use(folder) {
        return Ok(false);
    }
    // A `run` that finds the environment ready takes no lease. It leaves its mark and then looks
    // again, so after the rename it has either been seen or starts afresh.
    let aside = folder.with_extension("pruned");
    disk::remove(&aside)?;
    fs_err::rename(folder, &aside)?;
    if is_in_use(&aside) {
        fs_err::rename(&aside, folder)?;
        return Ok(false);
    }
    disk::discard(&aside)?;
    Ok(true)
}

fn is_in_use(folder: &Path) -> bool {
    let environments = Environments::new(folder, None);
    let targets = environments.targets().into_iter();
    let mut generations =
        targets.flat_map(|target| disk::children(&environments.folder.join(target)));
    generations.any(|path| path.is_dir() && (users::is_marked(&path) || users::is_locked(&path)))
}
