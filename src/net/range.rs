//! Parts of a file.

use std::ops::Range;
use std::os::unix::fs::MetadataExt;

use fs_err::os::unix::fs::FileExt;
use reqwest::{Response, StatusCode, header};
use url::Url;

use super::http::{ClientKind, Http, cut_short, header_text};
use super::retry::Failure;
use super::{display_url, local_path, page};
use crate::error::{Error, ErrorCode, Result};

/// From a server that ignores ranges, a file up to this size is read whole.
const SMALL: u64 = 8 << 20;

/// What tells one state of a file from the next.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Stamp {
    pub size: Option<u64>,
    pub validator: Option<String>,
}

pub struct Span {
    pub start: u64,
    pub bytes: Vec<u8>,
    /// The size of the whole file.
    pub size: u64,
}

pub enum Reply {
    /// The part that was asked for, or more.
    Span(Span),
    /// The server only sends whole files, and this one is large.
    NoRanges,
}

impl Http {
    /// The size and validator of a file. This is a one-byte GET, as signed links often refuse HEAD.
    pub async fn stamp(&self, url: &Url) -> Result<Stamp> {
        if let Some(path) = local_path(url) {
            let file = path.metadata().map_err(|_| page::missing(url))?;
            return Ok(Stamp {
                size: Some(file.len()),
                validator: Some(format!("{}.{}", file.mtime(), file.mtime_nsec())),
            });
        }
        let attempt = || async {
            let response = self.get_range(ClientKind::Small, url, "0-0".into()).await?;
            let size =
                content_range(&response).map_or(response.content_length(), |(_, size)| Some(size));
            let validator = header_text(&response, header::ETAG)
                .or_else(|| header_text(&response, header::LAST_MODIFIED));
            Ok(Stamp { size, validator })
        };
        self.persist(attempt).await
    }

    pub async fn range(&self, url: &Url, range: Range<u64>) -> Result<Reply> {
        if let Some(path) = local_path(url) {
            let file = fs_err::File::open(path)?;
            let size = file.metadata()?.len();
            let mut bytes = vec![0; range.end.min(size).saturating_sub(range.start) as usize];
            file.read_exact_at(&mut bytes, range.start)?;
            return Ok(Reply::Span(Span {
                start: range.start,
                bytes,
                size,
            }));
        }
        let attempt = || async {
            let response = self
                .get_range(
                    ClientKind::Small,
                    url,
                    format!("{}-{}", range.start, range.end.max(1) - 1),
                )
                .await?;
            match (response.status(), content_range(&response)) {
                (StatusCode::PARTIAL_CONTENT, Some((start, size))) if start == range.start => {
                    let bytes = self.body(url, response, range.end - range.start).await?;
                    if start + (bytes.len() as u64) < range.end.min(size) {
                        return Err(cut_short(url));
                    }
                    Ok(Reply::Span(Span { start, bytes, size }))
                }
                (StatusCode::OK, _)
                    if response.content_length().is_some_and(|size| size <= SMALL) =>
                {
                    let bytes = self.body(url, response, SMALL).await?;
                    Ok(Reply::Span(Span {
                        start: 0,
                        size: bytes.len() as u64,
                        bytes,
                    }))
                }
                _ => Ok(Reply::NoRanges),
            }
        };
        self.persist(attempt).await
    }

    pub(super) async fn get_range(
        &self,
        lane: ClientKind,
        url: &Url,
        range: String,
    ) -> Result<Response, Failure> {
        let headers = [
            (header::RANGE, format!("bytes={range}")),
            (header::ACCEPT_ENCODING, "identity".to_owned()),
        ];
        self.get(lane, url, &headers).await
    }

    /// Opens `range` of a file that is known to have `size` bytes, on a server that is known to serve ranges.
    pub(super) async fn open_range(
        &self,
        url: &Url,
        range: Range<u64>,
        size: u64,
    ) -> Result<Response, Failure> {
        let response = self
            .get_range(
                ClientKind::Bulk,
                url,
                format!("{}-{}", range.start, range.end - 1),
            )
            .await?;
        let whole = range == (0..size)
            && response.status() == StatusCode::OK
            && response.content_length() == Some(size);
        if whole || content_range(&response) == Some((range.start, size)) {
            Ok(response)
        } else {
            Err(Error::system(
                ErrorCode::Changed,
                format!("{} changed during the download", display_url(url)),
            )
            .into())
        }
    }
}

/// The first offset and the total size in `Content-Range: bytes 0-99/1234`.
pub(super) fn content_range(response: &Response) -> Option<(u64, u64)> {
    let value = header_text(response, header::CONTENT_RANGE)?;
    let (span, size) = value.strip_prefix("bytes ")?.split_once('/')?;
    Some((
        span.split_once('-')?.0.trim().parse().ok()?,
        size.trim().parse().ok()?,
    ))
}
