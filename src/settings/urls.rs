//! URLs as a user writes them in a setting, where a path may stand for one.

use std::path::{self, Path};

use url::Url;

use super::expand::expand;
use crate::error::{Error, Result};
use crate::text;

/// Reads `http(s)://`, `file://` or a path, with `~` and `${VARIABLES}` filled in. A relative path
/// starts at `base`.
pub fn parse_url(written: &str, base: &Path) -> Result<Url> {
    let expanded = expand(written.trim())?;
    let url = if expanded.contains("://") {
        let url = Url::parse(&expanded).ok();
        url.filter(|url| matches!(url.scheme(), "http" | "https" | "file"))
    } else {
        Url::from_file_path(path::absolute(base.join(&expanded))?).ok()
    };
    url.ok_or_else(|| {
        Error::usage(format!(
            "`{}` is not an http(s):// or file:// URL, or a path",
            text::redact_credentials(written)
        ))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_relative_path_starts_at_the_base() {
        let url = parse_url(" my wheels ", Path::new("/project")).unwrap();
        assert_eq!(url.as_str(), "file:///project/my%20wheels");
    }

    #[test]
    fn another_scheme_is_refused_without_showing_the_password() {
        let error = parse_url("ftp://me:secret@example.org", Path::new(".")).unwrap_err();
        assert!(
            error.message.starts_with("`ftp://***@example.org` is not"),
            "{error}"
        );
    }
}
