//! Finds the `user:password@` of URLs, even where the password was not percent-encoded.

use std::net::Ipv4Addr;
use std::ops::Range;

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use super::variables::is_variable;

const SEPARATOR: &str = "://";

/// What would end the credentials early, for the parser of a URL or of a requirement.
const DELIMITERS: &AsciiSet = &CONTROLS.add(b'/').add(b'?').add(b'#').add(b'\\').add(b' ');

/// A URL somewhere in a text.
pub struct FoundUrl<'a> {
    /// Where `rest` starts in the text.
    pub start: usize,
    /// What follows `://`, up to the next URL or the end of the line.
    pub rest: &'a str,
    pub is_ssh: bool,
}

pub fn urls_in(text: &str) -> impl Iterator<Item = FoundUrl<'_>> {
    text.match_indices(SEPARATOR).map(|(index, _)| {
        let start = index + SEPARATOR.len();
        let until_next = text[start..].split(SEPARATOR).next().unwrap_or_default();
        FoundUrl {
            start,
            rest: until_next.split('\n').next().unwrap_or_default(),
            is_ssh: text[..index].ends_with("ssh"),
        }
    })
}

impl<'a> FoundUrl<'a> {
    /// Its `user:password`. A URL that is valid as it stands is read by the standard.
    pub fn userinfo(&self) -> Option<&'a str> {
        let standard = self.standard_userinfo();
        let host = Host::at(self.after(standard));
        let repaired = if !host.has_valid_port() {
            // In `ssh://git@host:repo@branch/name`, what follows the last `@` is no host.
            self.until_later(|host| host.is_qualified() && host.has_path)
                .or_else(|| self.until_later(|host| standard.is_none() && host.has_path))
                .or_else(|| self.until_later(Host::is_qualified))
        } else if host.is_bare() {
            self.until_later(|host| host.port.is_some() && host.has_path)
        } else {
            None
        };
        repaired.or(standard)
    }

    /// All that may be its `user:password`. `https://me:12/34@example.org/` is a valid URL of the
    /// host `me`, and is hardly meant as one.
    pub fn possible_userinfo(&self) -> Option<&'a str> {
        let userinfo = self.userinfo();
        let host = Host::at(self.after(userinfo));
        if !host.is_bare() {
            return userinfo;
        }
        let has_colon = userinfo.is_some() || host.port.is_some();
        let longer = self.until_later(|host| host.has_path && (has_colon || host.is_qualified()));
        longer
            .filter(|longer| !longer.contains(char::is_whitespace))
            .max(userinfo)
    }

    /// What follows `userinfo` and its `@`.
    pub fn after(&self, userinfo: Option<&str>) -> &'a str {
        &self.rest[userinfo.map_or(0, |userinfo| userinfo.len() + 1)..]
    }

    /// Where in the text a `:` is followed by something other than a port, as in a URL that was cut
    /// off before its `@`.
    pub fn false_port(&self) -> Option<Range<usize>> {
        let host = Host::at(self.rest);
        if self.userinfo().is_some() || host.has_valid_port() {
            return None;
        }
        Some(self.start + host.name.len() + 1..self.start + self.rest.len())
    }

    fn standard_userinfo(&self) -> Option<&'a str> {
        // A password may hold an `@` of its own, so the last one ends the credentials.
        let (userinfo, _host) = authority(self.rest).rsplit_once('@')?;
        let user = userinfo.split(':').next().unwrap_or_default();
        // In `"https://host",me@mail` the URL ends at the quote.
        (!user.contains("\",")).then_some(userinfo)
    }

    /// Up to the first `@` beyond the authority that such a host follows.
    fn until_later(&self, accept: impl Fn(&Host<'a>) -> bool) -> Option<&'a str> {
        let rest = self.rest;
        let beyond = authority(rest).len();
        let mut position = beyond;
        let mut pieces = rest[beyond..].split('@');
        position += pieces.next()?.len();
        for piece in pieces {
            let host = Host::at(piece);
            if !host.name.is_empty() && host.has_valid_port() && accept(&host) {
                return Some(&rest[..position]);
            }
            position += piece.len() + 1;
        }
        None
    }
}

fn authority(rest: &str) -> &str {
    let is_end =
        |character: char| matches!(character, '/' | '?' | '#') || character.is_whitespace();
    rest.split(is_end).next().unwrap_or_default()
}

/// The `host:port` with which some text starts.
pub struct Host<'a> {
    name: &'a str,
    port: Option<&'a str>,
    has_path: bool,
}

impl<'a> Host<'a> {
    pub fn at(text: &'a str) -> Self {
        let authority = authority(text);
        let has_path = text[authority.len()..].starts_with('/');
        // An IPv6 address has colons of its own.
        let after_address = match authority.find(']') {
            Some(end) if authority.starts_with('[') => end,
            _ => 0,
        };
        let length = authority[after_address..].find([':', '"', '\'', '`', ',']);
        let (name, rest) =
            authority.split_at(length.map_or(authority.len(), |n| after_address + n));
        Self {
            name,
            // In a sentence, a colon may follow a URL.
            port: rest
                .strip_prefix(':')
                .filter(|port| has_path || !port.is_empty()),
            has_path,
        }
    }

    fn has_valid_port(&self) -> bool {
        let Some(port) = self.port else { return true };
        let mut before_punctuation = port.split([':', '"', '\'', '`', ',', ';', ')', '>', '.']);
        let number = if self.has_path {
            port
        } else {
            before_punctuation.next().unwrap_or_default()
        };
        number.parse::<u16>().is_ok() || is_variable(number)
    }

    /// Is it surely a host, and not a piece of a password or the name of a branch?
    pub fn is_qualified(&self) -> bool {
        let has_domain = self.name.rsplit_once('.').is_some_and(|(_, last)| {
            last.len() > 1 && last.bytes().all(|byte| byte.is_ascii_alphabetic())
        });
        has_domain
            || self.name == "localhost"
            || self.name.starts_with(['[', '$'])
            || self.name.parse::<Ipv4Addr>().is_ok()
    }

    fn is_bare(&self) -> bool {
        !self.name.is_empty() && !self.is_qualified()
    }
}

/// One URL as it was written, which may hold variables anywhere.
pub struct UrlParts<'a> {
    pub scheme: &'a str,
    pub userinfo: Option<&'a str>,
    /// With its port.
    pub host: &'a str,
    /// The path, the query and the fragment.
    pub tail: &'a str,
}

impl<'a> UrlParts<'a> {
    /// `None` if it has no `://`.
    pub fn of(url: &'a str) -> Option<Self> {
        let found = urls_in(url).next()?;
        let userinfo = found.userinfo();
        let rest = &url[found.start + userinfo.map_or(0, |userinfo| userinfo.len() + 1)..];
        let (host, tail) = rest.split_at(authority(rest).len());
        Some(Self {
            scheme: &url[..found.start - SEPARATOR.len()],
            userinfo,
            host,
            tail,
        })
    }
}

/// Percent-encodes what a URL's credentials may not hold, such as the `/` of a password.
pub fn escape_credentials(url: &str) -> String {
    let Some(UrlParts {
        scheme,
        userinfo: Some(userinfo),
        host,
        tail,
    }) = UrlParts::of(url)
    else {
        return url.to_owned();
    };
    let userinfo = utf8_percent_encode(userinfo, DELIMITERS);
    format!("{scheme}://{userinfo}@{host}{tail}")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn userinfo(text: &str) -> Option<&str> {
        urls_in(text).next()?.userinfo()
    }

    #[test]
    fn a_password_may_hold_any_delimiter() {
        for password in [
            "a/b", "/a", "a@b", "a\"b", "a#b", "a?b", "a b", "a/b@c/d", "a:b/c",
        ] {
            for host in ["example.org/x@v1", "localhost:8080/x", "[::1]:80/"] {
                let url = format!("https://me:{password}@{host}");
                assert_eq!(userinfo(&url), Some(&*format!("me:{password}")), "{url}");
            }
        }
    }

    #[test]
    fn a_password_with_a_slash_is_found_before_a_host_without_a_domain() {
        assert_eq!(userinfo("https://me:a/b@nexus/x@v1"), Some("me:a/b"));
    }

    #[test]
    fn an_at_sign_after_the_authority_is_not_credentials() {
        for text in [
            "git+https://host/repo@v1",
            "git+https://host:8080/repo@feature/x",
            "https://nexus:8081/me@example.org/simple",
            "https://host:${PORT}/me@example.org/",
            "file:///home/me@example.org/",
            "https://host me@mail",
            "https://host:80: ask me@example.org",
            "\"https://host\",me@mail",
        ] {
            assert_eq!(userinfo(text), None, "{text}");
        }
    }

    #[test]
    fn a_branch_is_not_taken_for_the_host_of_a_mistyped_ssh_url() {
        assert_eq!(userinfo("ssh://git@host:a/b@feature/x"), Some("git"));
    }

    #[test]
    fn escaping_leaves_all_but_the_credentials() {
        assert_eq!(
            escape_credentials("https://${U}:a/b#c%40@example.org/x?y#z"),
            "https://${U}:a%2Fb%23c%40@example.org/x?y#z"
        );
    }
}
