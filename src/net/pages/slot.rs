//! The file in which one page is cached, and the secrets that must not go there with it.

use std::path::{Path, PathBuf};

use url::Url;

use super::page::{CacheEntry, CachedPage, Page};
use super::v1;
use crate::disk;
use crate::error::Result;
use crate::net::auth::{Credentials, PageSecrets};

/// What the pages of a cache are.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Content {
    /// Text whose links are followed, and may hold secrets.
    Links,
    /// Bytes that must stay as they are, such as a compressed file's.
    Data,
}

pub struct Slot<'a> {
    pub url: &'a Url,
    pub content: Content,
    pub secrets: PageSecrets<'a>,
    credentials: &'a Credentials,
    path: PathBuf,
}

impl<'a> Slot<'a> {
    pub fn new(
        folder: &Path,
        url: &'a Url,
        content: Content,
        credentials: &'a Credentials,
    ) -> Result<Self> {
        // The name is a hash of the real URL, since a variable may choose among indexes.
        let name = v1::file_name(&credentials.fill_in(url)?);
        Ok(Self {
            url,
            content,
            credentials,
            path: folder.join(name),
            secrets: PageSecrets::new(credentials, url)?,
        })
    }

    /// A copy that holds a secret, as those of 0.1.0 may, is written again without it.
    pub fn load(&self) -> Option<CacheEntry> {
        let mut entry = v1::decode(std::fs::read(&self.path).ok()?)?;
        if let CacheEntry::Found(page) = &mut entry {
            let url = self.secrets.concealed(page.url.as_bytes());
            let body = match self.content {
                Content::Links => self.secrets.concealed(&page.body),
                Content::Data => None,
            };
            let held_secret = url.is_some() || body.is_some();
            if let Some(url) = url {
                page.url = String::from_utf8_lossy(&url).into_owned();
            }
            if let Some(body) = body {
                page.body = body;
            }
            if held_secret {
                save(&self.path, v1::encode_page(page));
            }
        }
        Some(entry)
    }

    pub fn open(&self, page: CachedPage) -> Page {
        let stored_url = page.url;
        let page = Page {
            url: stored_url.parse().unwrap_or_else(|_| self.url.clone()),
            body: page.body,
        };
        self.secrets.allow_links(&page.url, stored_url.as_bytes());
        if self.content == Content::Links {
            self.secrets.allow_links(&page.url, &page.body);
            self.credentials.remember_page(self.url, &page.body);
        }
        page
    }

    pub fn keep_if_parsed<T>(
        &self,
        page: CachedPage,
        parse: impl Fn(&Page) -> Result<T>,
    ) -> Result<T> {
        let encoded = v1::encode_page(&page);
        let parsed = parse(&self.open(page))?;
        save(&self.path, encoded);
        Ok(parsed)
    }

    /// A page that was there once stays, for offline runs.
    pub fn keep_missing(&self) {
        if !self.path.exists() {
            save(&self.path, v1::encode_missing());
        }
    }
}

/// Errors are ignored: a cache that cannot be written only costs time.
fn save(path: &Path, encoded: serde_json::Result<Vec<u8>>) {
    if let Ok(bytes) = encoded {
        let _ = disk::write(path, &bytes);
    }
}
