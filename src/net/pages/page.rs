//! A page as its readers see it, and as the cache knows it.

use url::Url;

#[derive(Clone)]
pub struct Page {
    /// Where it was found, after redirects.
    pub url: Url,
    pub body: Vec<u8>,
}

/// What the cache holds for a URL.
#[derive(Debug, PartialEq, Eq)]
pub enum CacheEntry {
    Found(CachedPage),
    /// The server had no such page. Only an offline run believes that later.
    Missing,
}

#[derive(Debug, PartialEq, Eq)]
pub struct CachedPage {
    /// Where it was found, after redirects.
    pub url: String,
    pub etag: Option<String>,
    pub last_modified: Option<String>,
    /// In seconds since the Unix epoch.
    pub fresh_until: u64,
    pub body: Vec<u8>,
}
