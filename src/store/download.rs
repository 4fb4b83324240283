//! Downloads a file as it is, without unpacking it, and checks its hash.

use std::io::{self, BufReader};
use std::path::Path;
use std::sync::Arc;

use fs_err::File;

use super::request::DownloadRequest;
use crate::disk;
use crate::error::{Error, ErrorCode, Result};
use crate::model::Sha256;
use crate::net::{self, Http};
use crate::progress::Progress;
use crate::wheel::{CentralDirectory, HashingReader};

pub(super) const READ_BUFFER_SIZE: usize = 256 << 10;

pub fn hash_file(path: &Path) -> Result<Sha256> {
    let reader = BufReader::with_capacity(READ_BUFFER_SIZE, File::open(path)?);
    Ok(HashingReader::new(reader).finish()?)
}

/// Fetches a file to `partial`, resuming after what is there. Wrong bytes are not kept.
pub async fn download(
    http: &Http,
    request: &DownloadRequest,
    partial: &Path,
    progress: &Arc<dyn Progress>,
) -> Result<Sha256> {
    fs_err::create_dir_all(partial.with_file_name(""))?;
    if request.sha256.is_none() {
        // Nothing could tell whether the old bytes still belong to this URL.
        disk::remove(partial)?;
    }
    let is_resumed = partial.exists();
    let outcome = match download_once(http, request, partial, progress).await {
        // The old bytes may have been the wrong ones, and they are gone now.
        Err(error) if is_resumed && error.code == ErrorCode::HashMismatch => {
            download_once(http, request, partial, progress).await
        }
        outcome => outcome,
    };
    outcome.map_err(|error| error.about(&request.name))
}

async fn download_once(
    http: &Http,
    request: &DownloadRequest,
    partial: &Path,
    progress: &Arc<dyn Progress>,
) -> Result<Sha256> {
    if let Some(source) = net::local_path(&request.url) {
        copy_local(&source, partial)?;
    } else {
        let limit = CentralDirectory::MAX_WHEEL_SIZE;
        let on_progress = request.progress_callback(progress);
        net::download_to(http, &request.url, partial, limit, on_progress).await?;
    }
    let found = hash_file(partial)?;
    if let Err(mismatch) = request.check_hash(found) {
        let _ = disk::remove(partial);
        return Err(mismatch);
    }
    Ok(found)
}

/// Copies the bytes, and not the permissions: the source may be read-only.
fn copy_local(source: &Path, destination: &Path) -> Result<()> {
    if !source.exists() {
        let message = format!("{} does not exist", source.display());
        return Err(Error::system(ErrorCode::NotFound, message));
    }
    io::copy(&mut File::open(source)?, &mut File::create(destination)?)?;
    Ok(())
}
