//! When a cached page will do, and how the server is asked when it will not.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use reqwest::StatusCode;
use reqwest::header::{ACCEPT, ETAG, HeaderName, IF_MODIFIED_SINCE, IF_NONE_MATCH, LAST_MODIFIED};
use url::Url;

use super::page::{CacheEntry, CachedPage, Page};
use super::v1;
use crate::disk;
use crate::error::{Error, ErrorCode, Result};
use crate::net::http::{ClientKind, Http};
use crate::net::retry::Failure;
use crate::net::urls::{display_url, local_path};
use crate::net::{errors, headers, local};

const MAX_PAGE_SIZE: u64 = 128 << 20;
const ACCEPTED_TYPES: &str = "application/vnd.pypi.simple.v1+json, \
                              application/vnd.pypi.simple.v1+html;q=0.2, \
                              text/html;q=0.1, */*;q=0.01";

/// How recent a page must be. Offline, any cached copy will do.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Freshness {
    /// Any cached copy will do.
    Any,
    /// A cached copy will do for as long as the server said.
    Fresh,
    /// Ask the server.
    Revalidate,
}

pub struct PageCache {
    http: Arc<Http>,
    folder: PathBuf,
}

enum Answer {
    Changed(CachedPage),
    NotModified { fresh_until: u64 },
}

impl PageCache {
    pub fn new(http: Arc<Http>, folder: PathBuf) -> Self {
        Self { http, folder }
    }

    /// The page at `url`. A `file://` URL is never cached, and may name a folder.
    pub async fn get(&self, url: &Url, freshness: Freshness) -> Result<Page> {
        if let Some(path) = local_path(url) {
            return read_local(url, &path);
        }
        let path = self.folder.join(v1::file_name(url));
        let is_offline = self.http.is_offline();
        let page = match std::fs::read(&path).ok().and_then(v1::decode) {
            Some(CacheEntry::Found(page)) if is_offline || is_usable(&page, freshness) => page,
            Some(CacheEntry::Found(stale)) => self.refresh(url, &path, Some(stale)).await?,
            Some(CacheEntry::Missing) if is_offline => return Err(errors::not_found(url)),
            None if is_offline => return Err(errors::offline(url)),
            Some(CacheEntry::Missing) | None => self.refresh(url, &path, None).await?,
        };
        Ok(page.into_page(url))
    }

    /// Asks the server, and caches its answer at `path`.
    async fn refresh(
        &self,
        url: &Url,
        path: &Path,
        stale: Option<CachedPage>,
    ) -> Result<CachedPage> {
        let outcome = self.revalidate(url, stale).await;
        match &outcome {
            Ok(page) => save(path, v1::encode_page(page)),
            // A page that was there once is kept, for offline runs.
            Err(error) if means_missing(error) && !path.exists() => {
                save(path, v1::encode_missing())
            }
            Err(_) => {}
        }
        outcome
    }

    async fn revalidate(&self, url: &Url, stale: Option<CachedPage>) -> Result<CachedPage> {
        let mut headers = vec![(ACCEPT, ACCEPTED_TYPES.to_owned())];
        if let Some(condition) = stale.as_ref().and_then(conditional_header) {
            headers.push(condition);
        }
        let answer = self
            .http
            .with_retries(|| self.request(url, &headers))
            .await?;
        match (answer, stale) {
            (Answer::Changed(page), _) => Ok(page),
            (Answer::NotModified { fresh_until }, Some(stale)) => Ok(CachedPage {
                fresh_until,
                ..stale
            }),
            (Answer::NotModified { .. }, None) => {
                let message = format!("{} answered 304 unasked", display_url(url));
                Err(Error::system(ErrorCode::Network, message))
            }
        }
    }

    async fn request(
        &self,
        url: &Url,
        request_headers: &[(HeaderName, String)],
    ) -> Result<Answer, Failure> {
        let response = self
            .http
            .get(ClientKind::Small, url, request_headers)
            .await?;
        // A redirect may put credentials into the URL. They must not reach the disk.
        let final_url = self.http.credentials().take_from(response.url());
        let fresh_until = now() + headers::fresh_seconds(response.headers());
        if response.status() == StatusCode::NOT_MODIFIED {
            return Ok(Answer::NotModified { fresh_until });
        }
        let etag = headers::text(response.headers(), ETAG).map(str::to_owned);
        let last_modified = headers::text(response.headers(), LAST_MODIFIED).map(str::to_owned);
        Ok(Answer::Changed(CachedPage {
            url: final_url.into(),
            etag,
            last_modified,
            fresh_until,
            body: self.http.body(url, response, MAX_PAGE_SIZE).await?,
        }))
    }
}

fn is_usable(page: &CachedPage, freshness: Freshness) -> bool {
    match freshness {
        Freshness::Any => true,
        Freshness::Fresh => page.fresh_until > now(),
        Freshness::Revalidate => false,
    }
}

fn means_missing(error: &Error) -> bool {
    matches!(error.code, ErrorCode::NotFound | ErrorCode::Forbidden)
}

/// The header that lets the server answer 304 if `page` is still current.
fn conditional_header(page: &CachedPage) -> Option<(HeaderName, String)> {
    match &page.etag {
        Some(etag) => Some((IF_NONE_MATCH, etag.clone())),
        None => Some((IF_MODIFIED_SINCE, page.last_modified.clone()?)),
    }
}

/// Errors are ignored: a cache that cannot be written only costs time.
fn save(path: &Path, encoded: serde_json::Result<Vec<u8>>) {
    if let Ok(bytes) = encoded {
        let _ = disk::write(path, &bytes);
    }
}

fn read_local(url: &Url, path: &Path) -> Result<Page> {
    if !path.is_dir() {
        return Ok(Page {
            url: url.clone(),
            body: local::read(url, path, MAX_PAGE_SIZE)?,
        });
    }
    // Relative links resolve inside the folder only if its URL ends in a slash.
    let url = Url::from_directory_path(path).unwrap_or_else(|()| url.clone());
    let body = local::read_folder(&url, path, MAX_PAGE_SIZE)?;
    Ok(Page { url, body })
}

fn now() -> u64 {
    let since_epoch = SystemTime::now().duration_since(UNIX_EPOCH);
    since_epoch.map_or(0, |time| time.as_secs())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::net::Client;

    const URL: &str = "https://a.test/simple/a/";

    fn stale_page() -> CachedPage {
        CachedPage {
            url: URL.to_owned(),
            etag: Some("tag".to_owned()),
            last_modified: Some("yesterday".to_owned()),
            fresh_until: 0,
            body: b"cached".to_vec(),
        }
    }

    fn get_offline(url: &Url, cached: Option<Vec<u8>>) -> Result<Page> {
        let folder = tempfile::tempdir().unwrap();
        if let Some(bytes) = cached {
            std::fs::write(folder.path().join(v1::file_name(url)), bytes).unwrap();
        }
        let client = Client::offline();
        let cache = PageCache::new(client.http.clone(), folder.path().to_owned());
        client.block_on(cache.get(url, Freshness::Revalidate))
    }

    #[test]
    fn offline_a_stale_page_is_used() {
        let page = get_offline(&URL.parse().unwrap(), v1::encode_page(&stale_page()).ok());
        assert_eq!(page.unwrap().body, b"cached");
    }

    #[test]
    fn offline_a_page_that_was_missing_is_still_missing() {
        let page = get_offline(&URL.parse().unwrap(), v1::encode_missing().ok());
        assert_eq!(page.err().unwrap().code, ErrorCode::NotFound);
    }

    #[test]
    fn offline_a_page_that_was_never_fetched_blames_being_offline() {
        let page = get_offline(&URL.parse().unwrap(), None);
        assert_eq!(page.err().unwrap().code, ErrorCode::Offline);
    }

    #[test]
    fn an_expired_page_does_only_where_any_copy_will() {
        assert!(is_usable(&stale_page(), Freshness::Any));
        assert!(!is_usable(&stale_page(), Freshness::Fresh));
    }

    #[test]
    fn an_etag_is_preferred_to_a_date() {
        let header = conditional_header(&stale_page());
        assert_eq!(header, Some((IF_NONE_MATCH, "tag".to_owned())));
    }

    #[test]
    fn a_local_folder_is_a_page_of_links() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir(folder.path().join("a b")).unwrap();
        let page = get_offline(&Url::from_file_path(folder.path()).unwrap(), None);
        assert_eq!(page.unwrap().body, br#"<html><a href="a%20b/"></a>"#);
    }
}
