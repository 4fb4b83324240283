//! The frozen format of the files in the cache's `pages-v1`: one line of JSON, then the page.

use serde::{Deserialize, Serialize};
use url::Url;

use super::page::{CacheEntry, CachedPage};
use crate::model::Sha256;

#[derive(Default, Serialize, Deserialize)]
struct Head {
    url: String,
    etag: Option<String>,
    modified: Option<String>,
    fresh_until: u64,
    missing: bool,
}

pub fn file_name(url: &Url) -> String {
    hex::encode(&Sha256::of(url.as_str()).0[..16])
}

pub fn encode_page(page: &CachedPage) -> serde_json::Result<Vec<u8>> {
    let head = Head {
        url: page.url.clone(),
        etag: page.etag.clone(),
        modified: page.last_modified.clone(),
        fresh_until: page.fresh_until,
        missing: false,
    };
    encode(&head, &page.body)
}

pub fn encode_missing() -> serde_json::Result<Vec<u8>> {
    let head = Head {
        missing: true,
        ..Head::default()
    };
    encode(&head, &[])
}

fn encode(head: &Head, body: &[u8]) -> serde_json::Result<Vec<u8>> {
    let head = serde_json::to_vec(head)?;
    Ok([head.as_slice(), b"\n", body].concat())
}

pub fn decode(mut bytes: Vec<u8>) -> Option<CacheEntry> {
    let newline = memchr::memchr(b'\n', &bytes)?;
    let head: Head = serde_json::from_slice(&bytes[..newline]).ok()?;
    if head.missing {
        return Some(CacheEntry::Missing);
    }
    bytes.drain(..=newline);
    Some(CacheEntry::Found(CachedPage {
        url: head.url,
        etag: head.etag,
        last_modified: head.modified,
        fresh_until: head.fresh_until,
        body: bytes,
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    // These bytes were written by gpuenv 0.1.0.
    const URL: &str = "http://127.0.0.1:18431/simple/a/";
    const PAGE: &str = concat!(
        r#"{"url":"http://127.0.0.1:18431/simple/a/","etag":"W/\"it's\\1\"","modified":null,"#,
        r#""fresh_until":1798204224,"missing":false}"#,
        "\n",
        r#"<a href="/a-1.0-py3-none-any.whl">x</a>"#,
    );
    const MISSING: &str = concat!(
        r#"{"url":"","etag":null,"modified":null,"fresh_until":0,"missing":true}"#,
        "\n",
    );

    fn page() -> CachedPage {
        CachedPage {
            url: URL.to_owned(),
            etag: Some(r#"W/"it's\1""#.to_owned()),
            last_modified: None,
            fresh_until: 1_798_204_224,
            body: br#"<a href="/a-1.0-py3-none-any.whl">x</a>"#.to_vec(),
        }
    }

    #[test]
    fn the_file_name_is_frozen() {
        let name = file_name(&URL.parse().unwrap());
        assert_eq!(name, "060026d6beb86fcb397c3a9421064cff");
    }

    #[test]
    fn the_form_of_a_page_is_frozen() {
        assert_eq!(encode_page(&page()).unwrap(), PAGE.as_bytes());
        assert_eq!(decode(PAGE.into()), Some(CacheEntry::Found(page())));
    }

    #[test]
    fn the_form_of_a_missing_page_is_frozen() {
        assert_eq!(encode_missing().unwrap(), MISSING.as_bytes());
        assert_eq!(decode(MISSING.into()), Some(CacheEntry::Missing));
    }

    #[test]
    fn a_file_that_is_cut_off_in_its_head_is_ignored() {
        assert_eq!(decode(PAGE[..40].into()), None);
    }
}
