//! A file to download, and what is expected of it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use url::Url;

use super::v1;
use crate::error::{Error, ErrorCode, Result};
use crate::model::{File, Sha256};
use crate::net::ProgressCallback;
use crate::progress::Progress;

#[derive(Debug, Clone)]
pub struct DownloadRequest {
    pub name: String,
    pub url: Url,
    pub sha256: Option<Sha256>,
    pub size: Option<u64>,
}

impl DownloadRequest {
    pub fn for_file(file: &File) -> Self {
        Self {
            name: file.name.clone(),
            url: file.url(),
            sha256: file.sha256,
            size: file.size,
        }
    }

    /// Where in `folder` its unfinished bytes, or the lease on them, are kept.
    pub(super) fn partial_path(&self, folder: &Path, extension: &str) -> PathBuf {
        folder.join(v1::partial_file_name(self.sha256, &self.url, extension))
    }

    pub(super) fn progress_callback(&self, progress: &Arc<dyn Progress>) -> ProgressCallback {
        let progress = progress.clone();
        let name = self.name.clone();
        let size = self.size.unwrap_or(0);
        Arc::new(move |position| progress.advance(&name, position, size))
    }

    /// Any hash passes if none is expected.
    pub(super) fn check_hash(&self, found: Sha256) -> Result<()> {
        let Some(expected) = self.sha256.filter(|&expected| expected != found) else {
            return Ok(());
        };
        let message =
            format!("its sha256 is not the expected one\n\nexpected {expected}\nfound    {found}");
        Err(Error::system(ErrorCode::HashMismatch, message).hint(
            "nothing of it was kept, so run the command again; if that fails too, the index \
             serves another file under this name",
        ))
    }
}
