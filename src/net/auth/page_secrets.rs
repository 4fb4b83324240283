//! The secrets that a server writes back into a page's links, or into a redirect.
//!
//! Each becomes a placeholder before the page is cached or read, and is filled in again for that
//! link alone. The server had the value, so it learns nothing by naming another host. A `${NAME}`
//! that the server itself wrote is percent-encoded first, and so never counts.

use std::cmp::Reverse;
use std::ops::Range;

use memchr::memmem;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use url::Url;

use super::credentials::Credentials;
use super::placeholders::{Value, name_for_secret};
use super::scope::Scope;
use crate::error::Result;
use crate::text::{Secret, UrlParts};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

/// A value of this length is in no page by chance, as `test` or `1` may be.
const DISTINCT_LENGTH: usize = 12;
/// How far a link is followed to either side of a secret in it.
const MAX_LINK_REACH: usize = 4096;

/// The secrets with which one page is asked for.
pub struct PageSecrets<'a> {
    credentials: &'a Credentials,
    requested: &'a Url,
    /// The longest first, since one may hold another.
    spellings: Vec<Spelling>,
}

/// One way in which a page may write a secret.
struct Spelling {
    name: String,
    value: Secret,
    source: SecretSource,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum SecretSource {
    Url,
    Login,
}

impl<'a> PageSecrets<'a> {
    pub fn new(credentials: &'a Credentials, requested: &'a Url) -> Result<Self> {
        let mut secrets = Self {
            credentials,
            requested,
            spellings: Vec::new(),
        };
        for (name, value) in credentials.placeholders().for_url(requested) {
            if let Ok(value) = value.read(requested) {
                secrets.add(name, value, SecretSource::Url);
            }
        }
        let url = credentials.fill_in(requested)?;
        for (index, choice) in credentials.choose(&url, None).iter().enumerate() {
            if let Ok(Some(login)) = credentials.login(choice, &url) {
                let name = name_for_secret(requested, index) + "-login";
                secrets.add(&name, login.token().clone(), SecretSource::Login);
            }
        }
        let spellings = &mut secrets.spellings;
        spellings.sort_by_key(|spelling| Reverse(spelling.value.expose().len()));
        Ok(secrets)
    }

    fn add(&mut self, name: &str, value: Secret, source: SecretSource) {
        if value.expose().is_empty() || name.ends_with(".encoded") {
            return;
        }
        let encoded = Secret::new(utf8_percent_encode(value.expose(), RESERVED).to_string());
        if encoded != value {
            self.spellings.push(Spelling {
                name: format!("{name}.encoded"),
                value: encoded,
                source,
            });
        }
        self.spellings.push(Spelling {
            name: name.to_owned(),
            value,
            source,
        });
    }

    /// The URL at which the page was found, as it may be stored.
    pub fn conceal_url(&self, found_at: &Url) -> String {
        if self.credentials.fill_in(self.requested).ok().as_ref() == Some(found_at) {
            return self.requested.to_string();
        }
        // Links do not inherit the query, which may hold a signature.
        let mut url = found_at.clone();
        url.set_query(None);
        let mut bytes = String::from(url).into_bytes();
        self.conceal_received(&mut bytes);
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// For text as it came from the server.
    pub fn conceal_received(&self, page: &mut Vec<u8>) {
        if memmem::find(page, b"${").is_some() {
            let opened = memmem::find_iter(page, b"${").map(|start| start + 1..start + 2);
            *page = replace(page, opened, b"%7B");
        }
        if let Some(concealed) = self.concealed(page) {
            *page = concealed;
        }
    }

    /// `None` if it holds no secret.
    pub fn concealed(&self, page: &[u8]) -> Option<Vec<u8>> {
        let mut concealed: Option<Vec<u8>> = None;
        for spelling in &self.spellings {
            let page = concealed.as_deref().unwrap_or(page);
            let value = spelling.value.expose();
            let found: Vec<_> = memmem::find_iter(page, value)
                .map(|start| start..start + value.len())
                .filter(|range| Occurrence::new(page, range.clone()).is_secret(spelling))
                .collect();
            if !found.is_empty() {
                concealed = Some(replace(page, found, spelling.placeholder().as_bytes()));
            }
        }
        concealed
    }

    /// Lets each link that has a placeholder be requested. `base` is where relative links start.
    pub fn allow_links(&self, base: &Url, page: &[u8]) {
        for spelling in &self.spellings {
            let placeholder = spelling.placeholder();
            for start in memmem::find_iter(page, &placeholder) {
                let occurrence = Occurrence::new(page, start..start + placeholder.len());
                let link = format!("{}{placeholder}{}", occurrence.before, occurrence.after);
                let Ok(url) = base.join(&link) else { continue };
                // With the folder in scope, so is the metadata beside the file.
                let folder = url.join(".").unwrap_or_else(|_| url.clone());
                let scope = Scope::of(&url).through(&placeholder);
                let scope = scope.unwrap_or_else(|| Scope::of(&folder));
                let value = Value::Known(spelling.value.clone());
                let mut placeholders = self.credentials.placeholders();
                placeholders.add(scope, &spelling.name, value);
            }
        }
    }
}

impl Spelling {
    fn placeholder(&self) -> String {
        format!("${{{}}}", self.name)
    }
}

/// The rest of the word, which may be a link, in which a page has some value.
struct Occurrence {
    before: String,
    after: String,
}

impl Occurrence {
    fn new(page: &[u8], range: Range<usize>) -> Self {
        let is_inside = |byte: &&u8| !b"\"'<>".contains(byte) && !byte.is_ascii_whitespace();
        let earlier = page[..range.start].iter().rev().take(MAX_LINK_REACH);
        let later = page[range.end..].iter().take(MAX_LINK_REACH);
        let start = range.start - earlier.take_while(is_inside).count();
        let end = range.end + later.take_while(is_inside).count();
        // JSON may escape a slash, and HTML need not quote a link.
        let text = |range: Range<usize>| String::from_utf8_lossy(&page[range]).replace("\\/", "/");
        Self {
            before: text(start..range.start)
                .trim_start_matches("href=")
                .to_owned(),
            after: text(range.end..end),
        }
    }

    /// A short value may be anything. It counts only in those parts of a link that are used for
    /// nothing but the request, which gets the same bytes back in any case.
    fn is_secret(&self, spelling: &Spelling) -> bool {
        let is_distinct = spelling.value.expose().len() >= DISTINCT_LENGTH;
        let is_in_placeholder = self.before.rfind("${") > self.before.rfind('}');
        if is_in_placeholder || self.before.contains('#') || !(is_distinct || self.stands_alone()) {
            return false;
        }
        let rest_of_path = self.after.split(['?', '#']).next().unwrap_or_default();
        if self.before.contains('?') {
            true
        } else if UrlParts::of(&self.before).is_some_and(|url| url.tail.is_empty()) {
            // It may stand in the credentials, and a host must stay as it is.
            let rest_of_authority = rest_of_path.split('/').next().unwrap_or_default();
            rest_of_authority.contains('@')
        } else if rest_of_path.contains('/') {
            is_distinct || spelling.source == SecretSource::Url
        } else {
            // A file's name must stay too.
            is_distinct && !rest_of_path.contains('.')
        }
    }

    fn stands_alone(&self) -> bool {
        let continues = |character: char| character.is_alphanumeric() || character == '%';
        let follows_escape = self
            .before
            .rfind('%')
            .is_some_and(|at| at + 3 == self.before.len());
        (follows_escape || !self.before.ends_with(continues))
            && !self.after.starts_with(char::is_alphanumeric)
            && !self.after.starts_with("://")
    }
}

fn replace(page: &[u8], ranges: impl IntoIterator<Item = Range<usize>>, with: &[u8]) -> Vec<u8> {
    let mut replaced = Vec::with_capacity(page.len());
    let mut copied = 0;
    for range in ranges {
        replaced.extend_from_slice(&page[copied..range.start]);
        replaced.extend_from_slice(with);
        copied = range.end;
    }
    replaced.extend_from_slice(&page[copied..]);
    replaced
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text;

    /// cargo sets this variable to `gpuenv` for tests.
    const INDEX: &str = "https://me:p+w@a.test/${CARGO_PKG_NAME}/simple/";

    struct Link {
        stored: String,
        requested: String,
    }

    fn follow(link: &str) -> Link {
        let credentials = Credentials::for_tests("", &[INDEX]);
        let url = text::strip_url_credentials(&INDEX.parse().unwrap());
        let secrets = PageSecrets::new(&credentials, &url).unwrap();
        let mut page = format!("<a href=\"{link}\">").into_bytes();
        secrets.conceal_received(&mut page);
        secrets.allow_links(&url, &page);
        let page = String::from_utf8(page).unwrap();
        let stored = page.split('"').nth(1).unwrap();
        let requested = credentials.fill_in(&url.join(stored).unwrap()).unwrap();
        Link {
            stored: stored.to_owned(),
            requested: requested.into(),
        }
    }

    #[test]
    fn a_link_is_stored_without_a_secret_and_requested_with_it() {
        for link in [
            "https://a.test/gpuenv/files/x.whl",
            "https://cdn.test/t-gpuenv/x.whl",
            "https://cdn.test/x.whl?t=gpuenv&p=p%2Bw",
            "https://me:p+w@cdn.test/x.whl",
        ] {
            let Link { stored, requested } = follow(link);
            assert!(!stored.contains("gpuenv"), "{stored}");
            assert!(
                !stored.contains("p+w") && !stored.contains("p%2Bw"),
                "{stored}"
            );
            assert_eq!(requested, link);
        }
    }

    #[test]
    fn hosts_file_names_and_longer_words_stay_as_they_are() {
        let link = "https://gpuenv.test/gpuenvs/gpuenv-1.tar.gz#egg=gpuenv";
        assert_eq!(follow(link).stored, link);
    }

    #[test]
    fn a_placeholder_that_the_server_wrote_is_not_filled_in() {
        let stored = follow("https://a.test/x.whl?p=p+w").stored;
        let link = stored.replace("a.test", "b.test/${CARGO_PKG_NAME}");
        let requested = follow(&link).requested;
        assert!(!requested.contains("gpuenv") && !requested.contains("p+w"));
    }
}
