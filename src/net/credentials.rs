//! Which user name and password a request is sent with.

use std::collections::HashMap;
use std::sync::{Mutex, OnceLock};

use percent_encoding::percent_decode_str;
use url::{Origin, Url};
use uv_netrc::Netrc;

use crate::text;

#[derive(Clone)]
pub(super) struct BasicAuth {
    pub username: String,
    pub password: Option<String>,
}

/// Credentials, each tied to one origin. URLs travel through the rest of gpuenv without them.
#[derive(Default)]
pub struct Credentials {
    by_origin: Mutex<HashMap<Origin, BasicAuth>>,
    netrc: OnceLock<Option<Netrc>>,
}

impl Credentials {
    /// Remembers the credentials in `url`, and returns the URL without them.
    pub fn take_from(&self, url: &Url) -> Url {
        if text::url_has_credentials(url) {
            self.add(url, decode(url.username()), url.password().map(decode));
        }
        text::strip_url_credentials(url)
    }

    /// Sets the credentials for every URL with the scheme, host and port of `url`.
    pub fn add(&self, url: &Url, username: String, password: Option<String>) {
        if let Ok(mut by_origin) = self.by_origin.lock() {
            by_origin.insert(url.origin(), BasicAuth { username, password });
        }
    }

    /// What was given for the origin comes first. `.netrc` fills in the password of the same
    /// user, or both if nothing was given.
    pub(super) fn for_url(&self, url: &Url) -> Option<BasicAuth> {
        let given = self.by_origin.lock().ok()?.get(&url.origin()).cloned();
        let Some(given) = given else {
            return self.netrc_entry(url);
        };
        if given.password.is_none()
            && let Some(entry) = self.netrc_entry(url)
            && entry.username == given.username
        {
            return Some(entry);
        }
        Some(given)
    }

    /// A `default` entry is never used: it would go to every host that a page links to.
    fn netrc_entry(&self, url: &Url) -> Option<BasicAuth> {
        let netrc = self.netrc.get_or_init(|| Netrc::new().ok()).as_ref()?;
        let entry = netrc.hosts.get(url.host_str()?)?;
        Some(BasicAuth {
            username: entry.login.clone(),
            password: Some(entry.password.clone()),
        })
    }
}

fn decode(encoded: &str) -> String {
    percent_decode_str(encoded).decode_utf8_lossy().into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    const NETRC: &str = "machine a.test login me password stored";

    fn credentials(netrc: &str, given: &[&str]) -> Credentials {
        let credentials = Credentials {
            netrc: OnceLock::from(Some(netrc.parse().unwrap())),
            ..Credentials::default()
        };
        for url in given {
            credentials.take_from(&url.parse().unwrap());
        }
        credentials
    }

    fn sent_to(credentials: &Credentials, url: &str) -> Option<String> {
        let auth = credentials.for_url(&url.parse().unwrap())?;
        let password = auth.password.unwrap_or_default();
        Some(format!("{}:{password}", auth.username))
    }

    #[test]
    fn taking_credentials_strips_them_from_the_url() {
        let url = "https://me:pw@a.test/simple".parse().unwrap();
        let stripped = credentials("", &[]).take_from(&url);
        assert_eq!(stripped.as_str(), "https://a.test/simple");
    }

    #[test]
    fn credentials_go_decoded_to_every_path_of_their_origin() {
        let credentials = credentials("", &["https://me:p%40ss@a.test/simple"]);
        let sent = sent_to(&credentials, "https://a.test/files/x");
        assert_eq!(sent.unwrap(), "me:p@ss");
    }

    #[test]
    fn credentials_go_to_no_other_scheme_host_or_port() {
        let credentials = credentials("", &["https://me:pw@a.test/"]);
        for url in ["http://a.test/", "https://b.a.test/", "https://a.test:8/"] {
            assert_eq!(sent_to(&credentials, url), None, "{url}");
        }
    }

    #[test]
    fn a_given_password_beats_netrc() {
        let credentials = credentials(NETRC, &["https://me:given@a.test/"]);
        assert_eq!(
            sent_to(&credentials, "https://a.test/").unwrap(),
            "me:given"
        );
    }

    #[test]
    fn netrc_fills_in_the_password_of_the_same_user() {
        let credentials = credentials(NETRC, &["https://me@a.test/"]);
        assert_eq!(
            sent_to(&credentials, "https://a.test/").unwrap(),
            "me:stored"
        );
    }

    #[test]
    fn netrc_does_not_replace_another_user() {
        let credentials = credentials(NETRC, &["https://you@a.test/"]);
        assert_eq!(sent_to(&credentials, "https://a.test/").unwrap(), "you:");
    }

    #[test]
    fn the_default_entry_of_netrc_is_not_sent() {
        let credentials = credentials("default login me password stored", &[]);
        assert_eq!(sent_to(&credentials, "https://a.test/"), None);
    }
}
