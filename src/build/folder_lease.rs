//! The right to build in a local source folder.
//!
//! Other projects may depend on the same folder, and a backend keeps its objects in it.

use std::path::{Path, PathBuf};

use super::v1;
use crate::disk::{self, Lease, ProcessId};
use crate::error::Result;
use crate::process::{self, Running};

pub struct FolderLease {
    lease: Lease,
    /// Names the backend that last ran in the folder.
    backend_file: PathBuf,
}

impl FolderLease {
    /// Waits for the lease. A holder that was suspended or killed may have left its backend running.
    /// Nobody will use its result, so it is ended.
    pub fn take(cache: &Path, folder: &Path, on_wait: impl FnOnce()) -> Result<Self> {
        let lease = Lease::take(&v1::lease_path(cache, folder), on_wait)?;
        let backend_file = v1::backend_path(cache, folder);
        if let Ok(text) = std::fs::read_to_string(&backend_file)
            && let Ok(backend) = text.parse::<ProcessId>()
        {
            process::end_family(&backend);
        }
        Ok(Self {
            lease,
            backend_file,
        })
    }

    pub fn record_backend(&self, backend: &Running) {
        if let Some(id) = backend.id() {
            let _ = disk::write(&self.backend_file, id.to_string().as_bytes());
        }
    }

    /// Without the lease, another build may be writing among this one's files.
    pub fn check(&self) -> Result<()> {
        self.lease.check()
    }
}
