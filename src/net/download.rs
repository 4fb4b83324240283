//! A whole file over one connection, into memory or onto the disk.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use fs_err::OpenOptions;
use reqwest::StatusCode;
use reqwest::header::ACCEPT_ENCODING;
use url::Url;

use super::http::{ClientKind, Http};
use super::retry::Failure;
use super::urls::local_path;
use super::{errors, headers, local};
use crate::error::Result;

/// Is told how many bytes of a file have arrived so far.
pub type ProgressCallback = Arc<dyn Fn(u64) + Send + Sync>;

/// A small file. It is not cached.
pub async fn fetch_bytes(http: &Http, url: &Url, limit: u64) -> Result<Vec<u8>> {
    if let Some(path) = local_path(url) {
        return local::read(url, &path, limit);
    }
    http.with_retries(|| async {
        let response = http.get(ClientKind::Small, url, &[]).await?;
        http.body(url, response, limit).await
    })
    .await
}

/// Resumes after what `path` already holds, where the server allows. The caller checks the hash.
pub async fn download_to(
    http: &Http,
    url: &Url,
    path: &Path,
    limit: u64,
    on_progress: ProgressCallback,
) -> Result<()> {
    let _connection = http.connections.acquire().await;
    let mut retries = http.retries(bytes_on_disk(path));
    while let Err(failure) = append_rest(http, url, path, limit, &on_progress).await {
        retries.wait(failure, bytes_on_disk(path)).await?;
    }
    Ok(())
}

fn bytes_on_disk(path: &Path) -> u64 {
    path.metadata().map_or(0, |metadata| metadata.len())
}

async fn append_rest(
    http: &Http,
    url: &Url,
    path: &Path,
    limit: u64,
    on_progress: &ProgressCallback,
) -> Result<(), Failure> {
    let on_disk = bytes_on_disk(path);
    let mut response = if on_disk == 0 {
        let headers = [(ACCEPT_ENCODING, "identity".to_owned())];
        http.get(ClientKind::Bulk, url, &headers).await?
    } else {
        http.get_range(ClientKind::Bulk, url, on_disk, None).await?
    };
    if on_disk > 0 && response.status() == StatusCode::RANGE_NOT_SATISFIABLE {
        // The file has no bytes beyond those on disk.
        return Ok(());
    }
    // A server that ignores ranges sends the file from its start.
    let range = headers::content_range(response.headers());
    let mut position = range.map_or(0, |range| range.start.min(on_disk));
    let mut file = OpenOptions::new().create(true).append(true).open(path)?;
    file.set_len(position)?;
    let announced_end = position + response.content_length().unwrap_or(0);
    while announced_end.max(position) <= limit {
        let Some(chunk) = http.chunk(url, &mut response).await? else {
            return Ok(());
        };
        file.write_all(&chunk)?;
        position += chunk.len() as u64;
        on_progress(position);
    }
    Err(errors::too_large(url, limit).into())
}
