//! The parts of a URL that are shown, or that name a file.

use std::path::PathBuf;

use percent_encoding::percent_decode_str;
use url::Url;

use crate::text;

/// The path of a `file://` URL.
pub fn local_path(url: &Url) -> Option<PathBuf> {
    if url.scheme() != "file" {
        return None;
    }
    url.to_file_path().ok()
}

/// A URL as it may be shown: without credentials, and without its query, which can hold a token.
pub fn display_url(url: &Url) -> String {
    match local_path(url) {
        Some(path) => path.display().to_string(),
        None => url.origin().ascii_serialization() + &text::show_variables(url.path()),
    }
}

/// The last segment of an absolute or relative URL, decoded.
pub fn file_name(link: &str) -> String {
    let path = link.split(['#', '?']).next().unwrap_or_default();
    let segment = path.rsplit('/').next().unwrap_or_default();
    percent_decode_str(segment).decode_utf8_lossy().into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_displayed_url_holds_no_secret() {
        let url = "https://me:pw@a.test/x/y.whl?token=t".parse().unwrap();
        assert_eq!(display_url(&url), "https://a.test/x/y.whl");
    }

    #[test]
    fn a_file_url_is_displayed_as_its_path() {
        let url = "file:///srv/my%20wheels".parse().unwrap();
        assert_eq!(display_url(&url), "/srv/my wheels");
    }

    #[test]
    fn a_file_name_is_decoded_and_has_no_query_or_fragment() {
        assert_eq!(file_name("../a-1%2Bcpu.whl?x=1/2#y"), "a-1+cpu.whl");
    }
}
