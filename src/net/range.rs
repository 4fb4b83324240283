//! Range requests: small parts of a file, and its size, without the rest of it.

use std::ops::Range;
use std::os::unix::fs::MetadataExt;

use fs_err::os::unix::fs::FileExt;
use reqwest::StatusCode;
use reqwest::header::{ETAG, LAST_MODIFIED};
use url::Url;

use super::http::{ClientKind, Http};
use super::retry::Failure;
use super::urls::local_path;
use super::{errors, headers};
use crate::error::Result;

/// From a server that ignores ranges, a file up to this size is read whole.
const MAX_WHOLE_FILE: u64 = 8 << 20;

/// What tells the file at a URL from one that replaces it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FileVersion {
    pub size: Option<u64>,
    /// Its `ETag`, or else the time at which it was modified.
    pub validator: Option<String>,
}

pub struct FilePart {
    pub start: u64,
    pub bytes: Vec<u8>,
    pub file_size: u64,
}

impl FilePart {
    pub fn whole(bytes: Vec<u8>) -> Self {
        Self {
            start: 0,
            file_size: bytes.len() as u64,
            bytes,
        }
    }

    pub fn end(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }
}

/// This is a one-byte GET, as signed URLs often refuse HEAD.
pub async fn fetch_version(http: &Http, url: &Url) -> Result<FileVersion> {
    let Some(path) = local_path(url) else {
        return http.with_retries(|| request_version(http, url)).await;
    };
    let metadata = path.metadata().map_err(|_| errors::not_found(url))?;
    Ok(FileVersion {
        size: Some(metadata.len()),
        // A wheel that is built again may keep its size and its mtime, but not its ctime.
        validator: Some(format!(
            "{}.{} {}.{}",
            metadata.mtime(),
            metadata.mtime_nsec(),
            metadata.ctime(),
            metadata.ctime_nsec()
        )),
    })
}

async fn request_version(http: &Http, url: &Url) -> Result<FileVersion, Failure> {
    let response = http.get_range(ClientKind::Small, url, 0, Some(0)).await?;
    let size = match headers::content_range(response.headers()) {
        Some(range) => Some(range.file_size),
        None => response.content_length(),
    };
    let validator = headers::text(response.headers(), ETAG)
        .or_else(|| headers::text(response.headers(), LAST_MODIFIED))
        .map(str::to_owned);
    Ok(FileVersion { size, validator })
}

/// The bytes of `range`, or more. `None` if the server sends only whole files, and this is large.
pub async fn fetch_range(http: &Http, url: &Url, range: Range<u64>) -> Result<Option<FilePart>> {
    let Some(path) = local_path(url) else {
        return http.with_retries(|| request_range(http, url, &range)).await;
    };
    let file = fs_err::File::open(path)?;
    let file_size = file.metadata()?.len();
    let length = range.end.min(file_size).saturating_sub(range.start);
    let mut bytes = vec![0; length as usize];
    file.read_exact_at(&mut bytes, range.start)?;
    Ok(Some(FilePart {
        start: range.start,
        bytes,
        file_size,
    }))
}

async fn request_range(
    http: &Http,
    url: &Url,
    range: &Range<u64>,
) -> Result<Option<FilePart>, Failure> {
    let last = range.end.saturating_sub(1);
    let response = http
        .get_range(ClientKind::Small, url, range.start, Some(last))
        .await?;
    if response.status() == StatusCode::PARTIAL_CONTENT
        && let Some(sent) = headers::content_range(response.headers())
        && sent.start == range.start
    {
        let part = FilePart {
            start: range.start,
            bytes: http.body(url, response, range.end - range.start).await?,
            file_size: sent.file_size,
        };
        if part.end() < range.end.min(part.file_size) {
            return Err(Failure::transient(errors::cut_short(url)));
        }
        return Ok(Some(part));
    }
    if response.status() == StatusCode::OK
        && let Some(size) = response.content_length()
        && size <= MAX_WHOLE_FILE
    {
        let bytes = http.body(url, response, MAX_WHOLE_FILE).await?;
        return Ok(Some(FilePart::whole(bytes)));
    }
    Ok(None)
}
