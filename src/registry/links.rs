//! The links on an index page, which is HTML (PEP 503, or any list of links) or JSON (PEP 691).

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::fmt::Display;

use serde::{Deserialize, Deserializer};
use serde_json::Value;
use url::Url;

use crate::error::{Error, ErrorCode, Result};
use crate::net;

const BYTE_ORDER_MARK: char = '\u{feff}';

pub struct Links<'a> {
    /// What relative links are relative to.
    pub base: Url,
    pub links: Vec<Link<'a>>,
}

#[derive(Deserialize)]
struct JsonPage<'a> {
    #[serde(borrow)]
    files: Vec<Link<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Link<'a> {
    #[serde(borrow)]
    pub filename: Cow<'a, str>,
    #[serde(borrow)]
    pub url: Cow<'a, str>,
    #[serde(default, rename = "hashes", deserialize_with = "sha256_among_hashes")]
    pub sha256: Option<String>,
    pub requires_python: Option<String>,
    pub size: Option<u64>,
    pub upload_time: Option<String>,
    #[serde(default, deserialize_with = "flag")]
    pub yanked: bool,
    #[serde(default, deserialize_with = "flag")]
    core_metadata: bool,
    /// The older name of `core_metadata`.
    #[serde(default, deserialize_with = "flag")]
    dist_info_metadata: bool,
}

impl Link<'_> {
    /// Whether the index serves the file's metadata beside it (PEP 658).
    pub fn has_metadata(&self) -> bool {
        self.core_metadata || self.dist_info_metadata
    }
}

fn sha256_among_hashes<'de, D: Deserializer<'de>>(json: D) -> Result<Option<String>, D::Error> {
    Ok(BTreeMap::<String, String>::deserialize(json)?.remove("sha256"))
}

/// A boolean, or something more that means yes, such as the reason why a file was yanked.
fn flag<'de, D: Deserializer<'de>>(json: D) -> Result<bool, D::Error> {
    let value = Value::deserialize(json)?;
    Ok(!matches!(value, Value::Null | Value::Bool(false)))
}

/// Parses the text of the page at `url`. Its first character tells the format, since a static
/// server or a local folder has no content type to go by.
pub fn parse<'a>(url: &Url, text: &'a str) -> Result<Links<'a>> {
    let text = text.trim_start_matches(BYTE_ORDER_MARK).trim_start();
    if text.starts_with(['{', '[']) {
        let page: JsonPage =
            serde_json::from_str(text).map_err(|error| invalid_page(url, error))?;
        return Ok(Links {
            base: url.clone(),
            links: page.files,
        });
    }
    if !text.is_empty() && (!text.contains('<') || text.contains('\0')) {
        return Err(invalid_page(
            url,
            "from line 1, it is neither HTML nor JSON",
        ));
    }
    parse_html(url, text)
}

pub fn invalid_page(url: &Url, cause: impl Display) -> Error {
    let url = net::display_url(url);
    Error::system(
        ErrorCode::BadIndex,
        format!("{url} is not a valid index page: {cause}"),
    )
}

fn parse_html(url: &Url, html: &str) -> Result<Links<'static>> {
    let document =
        tl::parse(html, tl::ParserOptions::default()).map_err(|error| invalid_page(url, error))?;
    let mut base = url.clone();
    let mut links = Vec::new();
    for tag in document.nodes().iter().filter_map(tl::Node::as_tag) {
        let attributes = Attributes::of(tag);
        let Some(href) = attributes.get("href") else {
            continue;
        };
        match tag.name().as_utf8_str().to_lowercase().as_str() {
            "a" => links.push(link_from_anchor(href, &attributes)),
            "base" => {
                // A page must not send gpuenv to the local disk.
                if let Ok(named) = url.join(&href)
                    && named.scheme() != "file"
                {
                    base = named;
                }
            }
            _ => {}
        }
    }
    Ok(Links { base, links })
}

fn link_from_anchor(href: String, attributes: &Attributes) -> Link<'static> {
    Link {
        // The text of a link may be cut short, or hold a folder, so the name comes from the URL.
        filename: net::file_name(&href).into(),
        sha256: sha256_in_fragment(&href).map(str::to_owned),
        requires_python: attributes.get("data-requires-python"),
        size: attributes
            .get("data-size")
            .and_then(|size| size.parse().ok()),
        upload_time: attributes.get("data-upload-time"),
        yanked: attributes.flag("data-yanked"),
        core_metadata: attributes.flag("data-core-metadata"),
        dist_info_metadata: attributes.flag("data-dist-info-metadata"),
        url: href.into(),
    }
}

fn sha256_in_fragment(href: &str) -> Option<&str> {
    let (_, rest) = href.split_once("#sha256=")?;
    rest.split('&').next()
}

/// A tag's attributes, by their names in lower case.
struct Attributes<'a>(HashMap<String, Option<Cow<'a, str>>>);

impl<'a> Attributes<'a> {
    fn of(tag: &'a tl::HTMLTag) -> Self {
        let attributes = tag.attributes().iter();
        Self(
            attributes
                .map(|(name, value)| (name.to_lowercase(), value))
                .collect(),
        )
    }

    /// An attribute without a value is empty.
    fn get(&self, name: &str) -> Option<String> {
        let value = self.0.get(name)?.as_deref().unwrap_or_default();
        Some(html_escape::decode_html_entities(value).into_owned())
    }

    fn flag(&self, name: &str) -> bool {
        self.get(name).is_some_and(|value| value != "false")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_text(text: &str) -> Result<Links<'_>> {
        parse(&"https://a.test/simple/a/".parse().unwrap(), text)
    }

    fn only_link(text: &str) -> Link<'_> {
        let mut links = parse_text(text).unwrap().links;
        assert_eq!(links.len(), 1);
        links.remove(0)
    }

    #[test]
    fn an_html_link_is_named_by_its_url_and_not_its_text() {
        let link = only_link(r#"<a href="../a-1%2Bcpu.whl">a-1...</a>"#);
        assert_eq!(link.filename, "a-1+cpu.whl");
    }

    #[test]
    fn the_hash_of_an_html_link_is_in_its_fragment() {
        let link = only_link(r#"<a href="a.whl#sha256=abc&amp;md5=def"></a>"#);
        assert_eq!(link.sha256.unwrap(), "abc");
    }

    #[test]
    fn attributes_are_decoded_and_may_be_in_upper_case() {
        let link = only_link(r#"<A HREF="a.whl" DATA-REQUIRES-PYTHON="&gt;=3.9"></A>"#);
        assert_eq!(link.requires_python.unwrap(), ">=3.9");
    }

    #[test]
    fn an_html_flag_is_set_unless_it_says_false() {
        let link = only_link(r#"<a data-yanked="" data-core-metadata="false" href="a.whl"></a>"#);
        assert!(link.yanked);
        assert!(!link.has_metadata());
    }

    #[test]
    fn a_json_flag_may_be_a_reason_or_a_table_of_hashes() {
        let link = only_link(
            r#"{"files": [{"filename": "a.whl", "url": "a.whl",
                "yanked": "broken", "dist-info-metadata": {"sha256": "abc"}}]}"#,
        );
        assert!(link.yanked);
        assert!(link.has_metadata());
    }

    #[test]
    fn of_the_hashes_in_json_the_sha256_is_taken() {
        let link = only_link(
            r#"{"files": [{"filename": "a.whl", "url": "a.whl",
                "hashes": {"md5": "def", "sha256": "abc"}}]}"#,
        );
        assert_eq!(link.sha256.unwrap(), "abc");
    }

    #[test]
    fn a_base_tag_moves_the_base() {
        let links = parse_text(r#"<base href="/files/">"#).unwrap();
        assert_eq!(links.base.as_str(), "https://a.test/files/");
    }

    #[test]
    fn a_base_tag_cannot_point_at_the_local_disk() {
        let links = parse_text(r#"<base href="file:///srv/">"#).unwrap();
        assert_eq!(links.base.as_str(), "https://a.test/simple/a/");
    }

    #[test]
    fn an_empty_page_has_no_links() {
        assert!(parse_text("\u{feff}\n").unwrap().links.is_empty());
    }

    #[test]
    fn plain_text_and_broken_json_are_invalid() {
        for text in ["Service unavailable", r#"{"files": ["#] {
            assert_eq!(parse_text(text).err().unwrap().code, ErrorCode::BadIndex);
        }
    }
}
