//! The lease by which commands that write a project's manifest or lock wait for each other.

use std::io;
use std::path::{Path, PathBuf};

use crate::disk::{Lease, ProcessId};
use crate::error::{Error, ErrorCode, Result};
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
        let lease = match wait_for(&folder.join(LEASE_FILE), progress) {
            Ok(lease) => lease,
            Err(error) if is_read_only(&error) => {
                return Ok(Self {
                    folder,
                    lease: None,
                });
            }
            Err(error) => {
                let _ = std::fs::remove_dir(&folder);
                return Err(error.into());
            }
        };
        // Whoever may write to the project must be able to take over from a killed holder.
        if let Ok(project) = root.metadata() {
            let _ = std::fs::set_permissions(&folder, project.permissions());
        }
        let _ = std::fs::write(folder.join(GITIGNORE), "*\n");
        Ok(Self {
            folder,
            lease: Some(lease),
        })
    }

    /// Fails if another process has taken over. Call it just before writing.
    pub fn ensure_held(&self) -> Result<()> {
        let is_held = |lease: &Lease| {
            std::fs::read_to_string(lease.path())
                .is_ok_and(|holder| holder == ProcessId::current().to_string())
        };
        if self.lease.as_ref().is_none_or(is_held) {
            return Ok(());
        }
        let message = "another gpuenv took over this project while this one was suspended";
        Err(Error::system(ErrorCode::LeaseLost, message).hint("run the command again"))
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

fn wait_for(path: &Path, progress: &dyn Progress) -> io::Result<Lease> {
    let mut has_told = false;
    loop {
        match Lease::try_take(path) {
            Ok(Some(lease)) => return Ok(lease),
            Ok(None) if !has_told => {
                progress.note("Waiting for another gpuenv, which is changing this project");
                has_told = true;
            }
            Ok(None) => {}
            // The last holder removed the folder between two of our steps.
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => return Err(error),
        }
        std::thread::sleep(Lease::POLL);
    }
}

fn is_read_only(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem
    )
}
