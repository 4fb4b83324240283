//! Small documents, cached with revalidation.

use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use reqwest::{StatusCode, header};
use serde::{Deserialize, Serialize};
use sha2::Digest;
use url::Url;

use super::http::{ClientKind, Http, header_text, offline, too_large};
use super::{display_url, local_path};
use crate::disk;
use crate::error::{Error, ErrorCode, Result};

const LIMIT: u64 = 128 << 20;
const ACCEPT: &str = "application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html;q=0.2, text/html;q=0.1, */*;q=0.01";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Freshness {
    /// Any cached copy will do.
    Any,
    /// A cached copy will do for as long as the server said.
    Fresh,
    /// Ask the server.
    Revalidate,
}

pub struct Page {
    /// Where it was found, after redirects.
    pub url: Url,
    pub body: Vec<u8>,
}

/// The first line of a cache file. The body follows.
#[derive(Default, Serialize, Deserialize)]
struct Head {
    url: String,
    etag: Option<String>,
    modified: Option<String>,
    fresh_until: u64,
    /// The server had no such page. Only an offline run believes that later.
    missing: bool,
}

impl Http {
    /// A folder on disk stands for its `index.html`, or else for a page that links to all that is in it.
    pub async fn page(&self, url: &Url, cache: &Path, freshness: Freshness) -> Result<Page> {
        if let Some(path) = local_path(url) {
            return local_page(url, &path);
        }
        let path = cache.join(hex::encode(&sha2::Sha256::digest(url.as_str())[..16]));
        let cached = load(&path).filter(|(head, _)| !head.missing || self.is_offline());
        let usable = |head: &Head| match freshness {
            Freshness::Any => true,
            Freshness::Fresh => self.is_offline() || head.fresh_until > now(),
            Freshness::Revalidate => self.is_offline(),
        };
        let (head, body) = match cached {
            Some((head, _)) if head.missing => return Err(missing(url)),
            Some((head, body)) if usable(&head) => (head, body),
            None if self.is_offline() => return Err(offline(url)),
            cached => {
                let fetched = self.revalidate(url, cached).await;
                match &fetched {
                    Ok((head, body)) => store(&path, head, body),
                    Err(error)
                        if matches!(error.code, ErrorCode::NotFound | ErrorCode::Forbidden)
                            && !path.exists() =>
                    {
                        store(
                            &path,
                            &Head {
                                missing: true,
                                ..Head::default()
                            },
                            &[],
                        );
                    }
                    Err(_) => {}
                }
                fetched?
            }
        };
        Ok(Page {
            url: head.url.parse().unwrap_or_else(|_| url.clone()),
            body,
        })
    }

    /// A small file, not cached.
    pub async fn bytes(&self, url: &Url, limit: u64) -> Result<Vec<u8>> {
        match local_path(url) {
            Some(path) => read_local(url, &path, limit),
            None => {
                self.persist(|| async {
                    self.body(url, self.get(ClientKind::Small, url, &[]).await?, limit)
                        .await
                })
                .await
            }
        }
    }

    async fn revalidate(
        &self,
        url: &Url,
        cached: Option<(Head, Vec<u8>)>,
    ) -> Result<(Head, Vec<u8>)> {
        let mut headers = vec![(header::ACCEPT, ACCEPT.to_owned())];
        if let Some((head, _)) = &cached {
            let etag = head.etag.clone().map(|etag| (header::IF_NONE_MATCH, etag));
            headers.extend(etag.or_else(|| {
                head.modified
                    .clone()
                    .map(|date| (header::IF_MODIFIED_SINCE, date))
            }));
        }
        let attempt = || async {
            let response = self.get(ClientKind::Small, url, &headers).await?;
            let head = Head {
                url: self.credentials().take_from(response.url()).into(),
                etag: header_text(&response, header::ETAG),
                modified: header_text(&response, header::LAST_MODIFIED),
                fresh_until: now()
                    + header_text(&response, header::CACHE_CONTROL)
                        .map_or(0, |value| lifetime(&value)),
                missing: false,
            };
            let changed = response.status() != StatusCode::NOT_MODIFIED;
            Ok((
                head,
                if changed {
                    Some(self.body(url, response, LIMIT).await?)
                } else {
                    None
                },
            ))
        };
        match (self.persist(attempt).await?, cached) {
            ((head, Some(body)), _) => Ok((head, body)),
            ((head, None), Some((old, body))) => Ok((
                Head {
                    fresh_until: head.fresh_until,
                    ..old
                },
                body,
            )),
            ((_, None), None) => Err(Error::system(
                ErrorCode::Network,
                format!("{} answered 304 unasked", display_url(url)),
            )),
        }
    }
}

/// Seconds of freshness that a `Cache-Control` header grants, an hour at most.
fn lifetime(value: &str) -> u64 {
    let age = value
        .split(',')
        .find_map(|part| part.trim().strip_prefix("max-age=")?.parse::<u64>().ok());
    age.filter(|_| !value.contains("no-cache") && !value.contains("no-store"))
        .unwrap_or(0)
        .min(3600)
}

fn now() -> u64 {
    SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .map_or(0, |time| time.as_secs())
}

fn load(path: &Path) -> Option<(Head, Vec<u8>)> {
    let mut bytes = std::fs::read(path).ok()?;
    let end = memchr::memchr(b'\n', &bytes)?;
    let head = serde_json::from_slice(&bytes[..end]).ok()?;
    bytes.drain(..=end);
    Some((head, bytes))
}

/// A cache that cannot be written only costs time.
fn store(path: &Path, head: &Head, body: &[u8]) {
    if let Ok(head) = serde_json::to_vec(head) {
        let _ = disk::write(path, &[&head, &b"\n"[..], body].concat());
    }
}

pub(super) fn missing(url: &Url) -> Error {
    Error::system(
        ErrorCode::NotFound,
        format!("{} does not exist", display_url(url)),
    )
}

fn read_local(url: &Url, path: &Path, limit: u64) -> Result<Vec<u8>> {
    match path.metadata() {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Err(missing(url)),
        Ok(metadata) if metadata.len() > limit => Err(too_large(url, limit)),
        _ => Ok(fs_err::read(path)?),
    }
}

fn local_page(url: &Url, path: &Path) -> Result<Page> {
    if !path.is_dir() {
        return Ok(Page {
            url: url.clone(),
            body: read_local(url, path, LIMIT)?,
        });
    }
    let url = Url::from_directory_path(path).unwrap_or_else(|()| url.clone());
    if path.join("index.html").is_file() {
        return Ok(Page {
            body: read_local(&url, &path.join("index.html"), LIMIT)?,
            url,
        });
    }
    let mut body = String::from("<html>");
    for child in disk::children(path) {
        let name = percent_encoding::utf8_percent_encode(
            disk::file_name(&child),
            percent_encoding::NON_ALPHANUMERIC,
        );
        body += &format!(
            "<a href=\"{name}{}\"></a>",
            if child.is_dir() { "/" } else { "" }
        );
    }
    Ok(Page {
        url,
        body: body.into_bytes(),
    })
}
