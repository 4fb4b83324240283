//! The lease by which commands that write a project's manifest or lock wait for each other.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::disk::Lease;
use crate::error::Result;
use crate::progress::Progress;

/// It is there only while the lease is held. It is apart from the environments' folder, which may
/// be elsewhere for each user.
const FOLDER: &str = ".gpuenv-lease";
const LEASE_FILE: &str = "holder";
/// Keeps the folder out of git, should an interrupted command leave it behind.
const GITIGNORE: &str = ".gitignore";

/// The right to write a project's manifest and lock. Take it before reading what is to be changed,
/// and before the environments' lease.
pub struct ProjectLease {
    folder: PathBuf,
    /// `None` in a read-only project, where there is nothing to wait for.
    lease: Option<Lease>,
}

impl ProjectLease {
    /// Waits for the lease of the project in the folder `root`.
    pub fn take(root: &Path, progress: &dyn Progress) -> Result<Self> {
        let folder = root.join(FOLDER);
        let lease = match wait_for(&folder, progress) {
            Ok(lease) => Some(lease),
            Err(error) if is_read_only(&error) => None,
            Err(error) => {
                let _ = std::fs::remove_dir(&folder);
                return Err(error.into());
            }
        };
        if lease.is_some() {
            furnish(&folder, root);
        }
        Ok(Self { folder, lease })
    }

    /// Fails if another process has taken over. Call it just before writing.
    pub fn ensure_held(&self) -> Result<()> {
        self.lease.as_ref().map_or(Ok(()), Lease::check)
    }
}

impl Drop for ProjectLease {
    fn drop(&mut self) {
        if self.lease.is_none() || self.ensure_held().is_err() {
            return;
        }
        let _ = std::fs::remove_file(self.folder.join(GITIGNORE));
        self.lease = None;
        // This fails if the next holder is in there already.
        let _ = std::fs::remove_dir(&self.folder);
    }
}

fn wait_for(folder: &Path, progress: &dyn Progress) -> io::Result<Lease> {
    let mut has_told = false;
    loop {
        // A link could lead out of the project.
        if folder.symlink_metadata().is_ok_and(|found| !found.is_dir()) {
            let message = format!("{} is not a folder: remove it", folder.display());
            return Err(io::Error::other(message));
        }
        match Lease::try_take(&folder.join(LEASE_FILE)) {
            Ok(Some(lease)) => return Ok(lease),
            Ok(None) if !has_told => {
                progress.note("Waiting for another gpuenv, which is changing this project");
                has_told = true;
            }
            Ok(None) => {}
            Err(error) if was_removed_meanwhile(&error, folder) => {}
            Err(error) => return Err(error),
        }
        std::thread::sleep(Lease::POLL);
    }
}

/// The lease works without any of this, so failures are ignored.
fn furnish(folder: &Path, root: &Path) {
    // Whoever may write to the project must be able to take over from a killed holder.
    if let Ok(project) = root.metadata() {
        let _ = std::fs::set_permissions(folder, project.permissions());
    }
    if let Ok(mut gitignore) = std::fs::File::create_new(folder.join(GITIGNORE)) {
        let _ = gitignore.write_all(b"*\n");
    }
}

/// Did the last holder remove the folder between two steps of taking the lease?
fn was_removed_meanwhile(error: &io::Error, folder: &Path) -> bool {
    let is_race = matches!(
        error.kind(),
        io::ErrorKind::NotFound
            | io::ErrorKind::AlreadyExists
            | io::ErrorKind::StaleNetworkFileHandle
    );
    is_race && folder.parent().is_some_and(Path::is_dir)
}

fn is_read_only(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem
    )
}
