//! When a cached page will do, and how the server is asked when it will not.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use reqwest::StatusCode;
use reqwest::header::{ACCEPT, ETAG, HeaderName, IF_MODIFIED_SINCE, IF_NONE_MATCH, LAST_MODIFIED};
use url::Url;

use super::page::{CacheEntry, CachedPage, Page};
use super::slot::{Content, Slot};
use crate::error::{Error, ErrorCode, Result};
use crate::net::http::{ClientKind, Http};
use crate::net::retry::Failure;
use crate::net::status::check_status;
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

#[derive(Clone, Copy)]
pub struct PageRequest<'a> {
    pub url: &'a Url,
    pub freshness: Freshness,
    /// Statuses that mean "no such page" on this server, beside 404 and 410.
    pub missing: &'a [u16],
}

pub struct PageCache {
    http: Arc<Http>,
    folder: PathBuf,
    content: Content,
}

enum Answer {
    Changed(CachedPage),
    NotModified { fresh_until: u64 },
}

impl PageCache {
    pub fn new(http: Arc<Http>, folder: PathBuf) -> Self {
        Self {
            http,
            folder,
            content: Content::Links,
        }
    }

    /// For files of which no link is followed, and that need not be text.
    pub fn of_data(http: Arc<Http>, folder: PathBuf) -> Self {
        Self {
            http,
            folder,
            content: Content::Data,
        }
    }

    /// What `parse` makes of a page. Only a page that it accepts is cached, so that a sign-in page
    /// does not replace the good copy. A `file://` URL is never cached, and may name a folder.
    pub async fn read<T>(
        &self,
        request: PageRequest<'_>,
        parse: impl Fn(&Page) -> Result<T>,
    ) -> Result<T> {
        let url = request.url;
        if let Some(path) = local_path(url) {
            return parse(&read_local(url, &path)?);
        }
        let slot = Slot::new(&self.folder, url, self.content, self.http.credentials())?;
        let is_offline = self.http.is_offline();
        let stale = match slot.load() {
            Some(CacheEntry::Found(page)) if is_offline => return parse(&slot.open(page)),
            Some(CacheEntry::Found(page)) if is_usable(&page, request.freshness) => {
                match parse(&slot.open(page)) {
                    Ok(parsed) => return Ok(parsed),
                    Err(_) => None,
                }
            }
            Some(CacheEntry::Found(stale)) => Some(stale),
            Some(CacheEntry::Missing) if is_offline => return Err(errors::not_found(url)),
            None if is_offline => return Err(errors::offline(url)),
            Some(CacheEntry::Missing) | None => None,
        };

        let mut answer = self.ask(&slot, request, stale.as_ref()).await?;
        if let (Answer::NotModified { fresh_until }, Some(stale)) = (&answer, stale) {
            let renewed = CachedPage {
                fresh_until: *fresh_until,
                ..stale
            };
            if let Ok(parsed) = slot.keep_if_parsed(renewed, &parse) {
                return Ok(parsed);
            }
            answer = self.ask(&slot, request, None).await?;
        }
        match answer {
            Answer::Changed(page) => slot.keep_if_parsed(page, &parse),
            Answer::NotModified { .. } => {
                let message = format!("{} answered 304 unasked", display_url(url));
                Err(Error::system(ErrorCode::Network, message))
            }
        }
    }

    /// Asks the server, which may answer that `stale` is still current.
    async fn ask(
        &self,
        slot: &Slot<'_>,
        request: PageRequest<'_>,
        stale: Option<&CachedPage>,
    ) -> Result<Answer> {
        let mut headers = vec![(ACCEPT, ACCEPTED_TYPES.to_owned())];
        headers.extend(stale.and_then(conditional_header));
        let outcome = self
            .http
            .with_retries(|| self.ask_once(slot, request.missing, &headers))
            .await;
        if let Err(error) = &outcome
            && error.code == ErrorCode::NotFound
        {
            slot.keep_missing();
        }
        outcome
    }

    async fn ask_once(
        &self,
        slot: &Slot<'_>,
        missing: &[u16],
        request_headers: &[(HeaderName, String)],
    ) -> Result<Answer, Failure> {
        let url = slot.url;
        let response = self
            .http
            .send(ClientKind::Small, url, request_headers)
            .await?;
        let status = response.status();
        let final_url = slot.secrets.conceal_url(response.url());
        if matches!(status, StatusCode::NOT_FOUND | StatusCode::GONE)
            || missing.contains(&status.as_u16())
        {
            return Err(missing_page(url, &final_url, status).into());
        }
        check_status(url, status, response.headers())?;

        let fresh_until = now() + headers::fresh_seconds(response.headers());
        if status == StatusCode::NOT_MODIFIED {
            return Ok(Answer::NotModified { fresh_until });
        }
        let etag = headers::text(response.headers(), ETAG).map(str::to_owned);
        let last_modified = headers::text(response.headers(), LAST_MODIFIED).map(str::to_owned);
        let mut body = self.http.body(url, response, MAX_PAGE_SIZE).await?;
        if slot.content == Content::Links {
            slot.secrets.conceal_received(&mut body);
        }
        Ok(Answer::Changed(CachedPage {
            url: final_url,
            etag,
            last_modified,
            fresh_until,
            body,
        }))
    }
}

/// That a sign-in page is missing says nothing of the page that led to it.
fn missing_page(url: &Url, final_url: &str, status: StatusCode) -> Error {
    let shown = display_url(url);
    match Url::parse(final_url) {
        Ok(other) if !last_segment(&other).eq_ignore_ascii_case(last_segment(url)) => {
            let other = display_url(&other);
            let message = format!("{shown} redirects to {other}, which answered {status}");
            Error::system(ErrorCode::BadIndex, message)
        }
        _ => Error::system(ErrorCode::NotFound, format!("{shown} answered {status}")),
    }
}

fn last_segment(url: &Url) -> &str {
    let mut segments = url.path().rsplit('/');
    segments.find(|name| !name.is_empty()).unwrap_or_default()
}

fn is_usable(page: &CachedPage, freshness: Freshness) -> bool {
    match freshness {
        Freshness::Any => true,
        Freshness::Fresh => page.fresh_until > now(),
        Freshness::Revalidate => false,
    }
}

/// The header that lets the server answer 304 if `page` is still current.
fn conditional_header(page: &CachedPage) -> Option<(HeaderName, String)> {
    match &page.etag {
        Some(etag) => Some((IF_NONE_MATCH, etag.clone())),
        None => Some((IF_MODIFIED_SINCE, page.last_modified.clone()?)),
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
    use crate::net::pages::v1;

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

    fn get_offline(url: &Url, cached: Option<Vec<u8>>) -> Result<Vec<u8>> {
        let folder = tempfile::tempdir().unwrap();
        if let Some(bytes) = cached {
            std::fs::write(folder.path().join(v1::file_name(url)), bytes).unwrap();
        }
        let client = Client::offline();
        let cache = PageCache::new(client.http.clone(), folder.path().to_owned());
        let request = PageRequest {
            url,
            freshness: Freshness::Revalidate,
            missing: &[],
        };
        client.block_on(cache.read(request, |page| Ok(page.body.clone())))
    }

    #[test]
    fn offline_a_stale_page_is_used() {
        let page = get_offline(&URL.parse().unwrap(), v1::encode_page(&stale_page()).ok());
        assert_eq!(page.unwrap(), b"cached");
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
        assert_eq!(page.unwrap(), br#"<html><a href="a%20b/"></a>"#);
    }
}
