//! A user name and a password.

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use url::Url;

use crate::error::Result;
use crate::settings;
use crate::text::{self, Secret};

/// The name is a secret too, since a token often stands in its place.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Login {
    pub username: Secret,
    pub password: Option<Secret>,
}

impl Login {
    /// From the `user:password` that the user wrote into `url`, with its variables filled in.
    pub fn from_written(userinfo: &str, url: &str) -> Result<Self> {
        let expand = |part| settings::expand_secret(part, url);
        Ok(match userinfo.split_once(':') {
            Some((username, password)) => Self {
                username: decode(expand(username)?.expose()),
                password: Some(decode(expand(password)?.expose())),
            },
            // One variable may hold both.
            None => Self::parse(expand(userinfo)?.expose()),
        })
    }

    /// The one that stands in a URL, taken letter for letter.
    pub(super) fn in_url(url: &Url) -> Option<Self> {
        Some(Self::parse(userinfo(url)?.expose()))
    }

    fn parse(userinfo: &str) -> Self {
        let mut parts = userinfo.splitn(2, ':').map(decode);
        Self {
            username: parts.next().unwrap_or_else(|| Secret::new("")),
            password: parts.next(),
        }
    }

    /// As a URL would have it. Nothing in it can be taken for a variable.
    pub(super) fn to_userinfo(&self) -> Secret {
        let parts = [&self.username].into_iter().chain(&self.password);
        let encoded = parts.map(|part| utf8_percent_encode(part.expose(), NON_ALPHANUMERIC));
        Secret::new(text::join(encoded, ":"))
    }

    /// The password, or the user name if there is none.
    pub fn token(&self) -> &Secret {
        let password = self.password.as_ref();
        password
            .filter(|password| !password.expose().is_empty())
            .unwrap_or(&self.username)
    }
}

/// A URL's `user:password`, still percent-encoded.
pub(super) fn userinfo(url: &Url) -> Option<Secret> {
    match (url.username(), url.password()) {
        ("", None) => None,
        (username, None) => Some(Secret::new(username)),
        (username, Some(password)) => Some(Secret::new(format!("{username}:{password}"))),
    }
}

fn decode(encoded: &str) -> Secret {
    Secret::new(percent_decode_str(encoded).decode_utf8_lossy())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_that_looks_like_a_variable_survives_as_it_is() {
        let login = Login {
            username: Secret::new("a:b"),
            password: Some(Secret::new("${HOME}%40/")),
        };
        let written = login.to_userinfo();
        assert_eq!(Login::from_written(written.expose(), "").unwrap(), login);
    }
}
