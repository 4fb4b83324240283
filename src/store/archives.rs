//! Files that the store keeps as they are, such as source archives and Python's archives.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::download::{download, hash_file};
use super::layout::CacheLayout;
use super::request::DownloadRequest;
use super::v1;
use crate::disk::{self, Lease};
use crate::error::Result;
use crate::model::Sha256;
use crate::net::Client;
use crate::progress::Progress;

pub struct StoredArchive {
    pub path: PathBuf,
    pub sha256: Sha256,
}

/// The stored file that has this hash. This reads all of it.
pub fn find(layout: &CacheLayout, sha256: Sha256) -> Option<PathBuf> {
    let mut files = disk::children(&layout.archive(sha256)).into_iter();
    files.find(|path| hash_file(path).is_ok_and(|found| found == sha256))
}

pub fn fetch(
    layout: &CacheLayout,
    client: &Client,
    request: &DownloadRequest,
    progress: &Arc<dyn Progress>,
) -> Result<StoredArchive> {
    let partial = request.partial_path(&layout.partial(), v1::WHOLE_EXTENSION);
    let lease = Lease::take(&partial.with_extension(v1::LEASE_EXTENSION), || {
        let name = &request.name;
        progress.note(&format!(
            "Waiting for another gpuenv, which is fetching {name}"
        ));
    })?;
    if let Some(sha256) = request.sha256
        && let Some(path) = find(layout, sha256)
    {
        return Ok(StoredArchive { path, sha256 });
    }
    let downloaded = client.block_on(download(&client.http, request, &partial, progress));
    // Without the lease, another process may have written to the file since it was hashed.
    lease.check()?;
    let sha256 = downloaded?;
    // The name came from outside, so any folders in it are left out.
    let name = Path::new(&request.name).file_name();
    let folder = layout.archive(sha256);
    let path = folder.join(name.unwrap_or("archive".as_ref()));
    fs_err::create_dir_all(&folder)?;
    fs_err::rename(partial, &path)?;
    Ok(StoredArchive { path, sha256 })
}
