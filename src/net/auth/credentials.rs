//! The secrets of all the user's URLs, and which of them a request is sent with.

use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use url::Url;
use uv_netrc::Netrc;

use super::choice::{self, LoginChoice, Source, SourceKind};
use super::listed::ListedFiles;
use super::login::{self, Login};
use super::placeholders::Placeholders;
use super::scope::Scope;
use crate::error::{Error, Result};
use crate::net::urls::display_url;
use crate::settings;
use crate::text::{self, Secret};

#[derive(Default)]
pub struct Credentials {
    given: Mutex<Vec<Given>>,
    placeholders: Mutex<Placeholders>,
    listed: Mutex<ListedFiles>,
    netrc: OnceLock<Result<Netrc>>,
}

/// A URL that the user wrote.
#[derive(Clone, PartialEq)]
struct Given {
    /// Without its secrets.
    url: Url,
    kind: SourceKind,
    userinfo: Option<Secret>,
}

/// Taking secrets in.
impl Credentials {
    /// Keeps the secrets of a URL that the user wrote, and returns the URL without them.
    pub fn take_from(&self, url: &Url) -> Url {
        self.add(url, SourceKind::Files, written_userinfo(url))
    }

    /// The same for an index, whose `login` replaces any in its URL.
    pub fn add_index(&self, url: &Url, login: Option<&Login>) -> Url {
        let userinfo = login.map(Login::to_userinfo);
        let userinfo = userinfo.or_else(|| written_userinfo(url));
        self.add(url, SourceKind::Index, userinfo)
    }

    /// A server may hand out a login by a redirect, which the links of the page there then need. It
    /// never displaces one of the user's.
    pub(in crate::net) fn remember_from_redirect(&self, url: &Url) {
        let Some(login) = Login::in_url(url) else {
            return;
        };
        let mut given = lock(&self.given);
        let is_taken =
            |other: &Given| other.url.origin() == url.origin() && other.userinfo.is_some();
        if !given.iter().any(is_taken)
            && let Ok(folder) = text::strip_url_credentials(url).join(".")
        {
            given.push(Given {
                url: folder,
                kind: SourceKind::Files,
                userinfo: Some(login.to_userinfo()),
            });
        }
    }

    /// Notes which files a page lists, if its host has several logins to choose from.
    pub(in crate::net) fn remember_page(&self, url: &Url, body: &[u8]) {
        let mut userinfos: Vec<_> = lock(&self.given)
            .iter()
            .filter(|given| given.url.origin() == url.origin())
            .map(|given| given.userinfo.clone())
            .collect();
        userinfos.dedup();
        if userinfos.len() > 1
            && let Ok(url) = self.fill_in(url)
            && let Some(login) = self.choose(&url, None).first()
        {
            lock(&self.listed).add_page(&url, body, login);
        }
    }

    fn add(&self, url: &Url, kind: SourceKind, userinfo: Option<Secret>) -> Url {
        if url.scheme() == "file" {
            return url.clone();
        }
        let url = self
            .placeholders()
            .take_from(&text::strip_url_credentials(url));
        let new = Given {
            url: url.clone(),
            kind,
            userinfo,
        };
        // A file without a login of its own may lie on an index, and need that one's.
        let mut given = lock(&self.given);
        if (kind == SourceKind::Index || new.userinfo.is_some()) && !given.contains(&new) {
            given.push(new);
        }
        url
    }

    /// Why `.netrc` gives no logins, if it is there and cannot be read.
    pub fn netrc_error(&self) -> Option<&Error> {
        self.netrc().err()
    }

    fn netrc(&self) -> Result<&Netrc, &Error> {
        self.netrc.get_or_init(settings::read_netrc).as_ref()
    }

    pub(super) fn placeholders(&self) -> MutexGuard<'_, Placeholders> {
        lock(&self.placeholders)
    }

    #[cfg(test)]
    pub fn for_tests(netrc: &str, indexes: &[&str]) -> Self {
        let credentials = Self {
            netrc: OnceLock::from(Ok(netrc.parse().unwrap())),
            ..Self::default()
        };
        for url in indexes {
            credentials.add_index(&url.parse().unwrap(), None);
        }
        credentials
    }
}

/// Handing them out, to `net/` alone.
impl Credentials {
    /// `url` with the values of its placeholders.
    pub(in crate::net) fn fill_in(&self, url: &Url) -> Result<Url> {
        self.placeholders().fill_in(url)
    }

    /// The logins to try, in order, for a URL that is filled in. `previous` is the one that led here
    /// by a redirect within the origin.
    pub(in crate::net) fn choose(&self, url: &Url, previous: Option<&Login>) -> Vec<LoginChoice> {
        if let Some(login) = Login::in_url(url) {
            return vec![LoginChoice::Known(login)];
        }
        let mut sources = Vec::new();
        for given in lock(&self.given).iter() {
            if given.url.origin() == url.origin() {
                let filled = self.fill_in(&given.url);
                let written = given.userinfo.clone().map(LoginChoice::Written);
                sources.push(Source {
                    scope: Scope::of(filled.as_ref().unwrap_or(&given.url)),
                    kind: given.kind,
                    login: written.unwrap_or(LoginChoice::Netrc),
                });
            }
        }
        let previous = previous.cloned().map(LoginChoice::Known);
        let referrer = previous.or_else(|| lock(&self.listed).login(url).cloned());
        choice::choose(sources, &Scope::of(url), referrer)
    }

    /// Reads a login for `url`. `.netrc` fills in the password of a user who was given without one.
    pub(in crate::net) fn login(&self, choice: &LoginChoice, url: &Url) -> Result<Option<Login>> {
        let given = match choice {
            LoginChoice::Netrc => return Ok(self.netrc_entry(url)),
            LoginChoice::Known(login) => login.clone(),
            LoginChoice::Written(userinfo) => {
                // The rest of the URL may hold the value of another variable.
                let root = url.join("/").unwrap_or_else(|_| url.clone());
                Login::from_written(userinfo.expose(), &display_url(&root))?
            }
        };
        if given.password.is_none()
            && let Some(entry) = self.netrc_entry(url)
            && entry.username == given.username
        {
            return Ok(Some(entry));
        }
        Ok(Some(given))
    }

    /// A `default` entry is never used: it would go to every host that a page links to.
    fn netrc_entry(&self, url: &Url) -> Option<Login> {
        let entry = self.netrc().ok()?.hosts.get(url.host_str()?)?;
        if self.is_downgrade(url) {
            return None;
        }
        Some(Login {
            username: Secret::new(&entry.login),
            password: Some(Secret::new(&entry.password)),
        })
    }

    /// Is this plain HTTP, to a host that the user knows only by HTTPS?
    fn is_downgrade(&self, url: &Url) -> bool {
        let given = lock(&self.given);
        let is_known_by = |scheme| {
            let mut urls = given.iter().map(|given| &given.url);
            urls.any(|other| other.host() == url.host() && other.scheme() == scheme)
        };
        url.scheme() == "http" && is_known_by("https") && !is_known_by("http")
    }
}

fn written_userinfo(url: &Url) -> Option<Secret> {
    let userinfo = login::userinfo(url)?;
    Some(Secret::new(text::decode_variables(userinfo.expose())))
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use super::*;

    const NETRC: &str = "machine a.test login me password stored";

    /// Each login that would be tried, with `-` for none.
    fn tried(credentials: &Credentials, url: &str) -> String {
        let url = url.parse().unwrap();
        let choices = credentials.choose(&url, None);
        let logins = choices.iter().map(|choice| {
            let Some(login) = credentials.login(choice, &url).unwrap() else {
                return "-".to_owned();
            };
            let password = login.password.as_ref().map_or("", Secret::expose);
            format!("{}:{password}", login.username.expose())
        });
        text::join(logins, " ")
    }

    fn tried_with(indexes: &[&str], url: &str) -> String {
        tried(&Credentials::for_tests("", indexes), url)
    }

    #[test]
    fn taking_credentials_strips_them_from_the_url() {
        let url = "https://me:pw@a.test/simple".parse().unwrap();
        let stripped = Credentials::default().take_from(&url);
        assert_eq!(stripped.as_str(), "https://a.test/simple");
    }

    #[test]
    fn the_longest_prefix_decides_alone() {
        let indexes = ["https://b:2@a.test/x/y", "https://a:1@a.test/x"];
        assert_eq!(tried_with(&indexes, "https://a.test/x/y/z/"), "b:2");
        assert_eq!(tried_with(&indexes, "https://a.test/x/yy/"), "a:1");
    }

    #[test]
    fn a_file_outside_every_index_gets_the_login_of_the_nearest() {
        let indexes = [
            "https://a:p%40ss@a.test/a/simple",
            "https://b:2@a.test/b/simple",
        ];
        assert_eq!(tried_with(&indexes, "https://a.test/a/files/x"), "a:p@ss");
    }

    #[test]
    fn a_file_that_is_as_near_to_two_indexes_is_tried_with_both() {
        let indexes = ["https://a:1@a.test/a", "https://b:2@a.test/b"];
        assert_eq!(tried_with(&indexes, "https://a.test/files/x"), "a:1 b:2");
    }

    #[test]
    fn an_index_without_a_login_borrows_one_only_after_trying_without() {
        let indexes = ["https://a:1@a.test/simple", "https://a.test/whl"];
        assert_eq!(tried_with(&indexes, "https://a.test/whl/x/"), "- a:1");
    }

    #[test]
    fn the_login_of_one_file_does_not_displace_its_indexs() {
        let credentials = Credentials::for_tests("", &["https://a:1@a.test/simple"]);
        credentials.take_from(&"https://b:2@a.test/files/y".parse().unwrap());
        assert_eq!(tried(&credentials, "https://a.test/files/x"), "a:1");
        assert_eq!(tried(&credentials, "https://a.test/files/y"), "b:2");
    }

    #[test]
    fn credentials_go_to_no_other_scheme_host_or_port() {
        for url in ["http://a.test/", "https://b.a.test/", "https://a.test:8/"] {
            assert_eq!(tried_with(&["https://me:pw@a.test/"], url), "-", "{url}");
        }
    }

    #[test]
    fn a_login_from_a_redirect_holds_no_variable() {
        let credentials = Credentials::for_tests("", &[]);
        credentials.remember_from_redirect(&"https://me:${PATH}@a.test/x/".parse().unwrap());
        assert_eq!(tried(&credentials, "https://a.test/x/y"), "me:${PATH}");
    }

    #[test]
    fn a_given_password_beats_netrc() {
        let credentials = Credentials::for_tests(NETRC, &["https://me:given@a.test/"]);
        assert_eq!(tried(&credentials, "https://a.test/"), "me:given");
    }

    #[test]
    fn netrc_fills_in_the_password_of_the_same_user() {
        let credentials = Credentials::for_tests(NETRC, &["https://me@a.test/"]);
        assert_eq!(tried(&credentials, "https://a.test/"), "me:stored");
    }

    #[test]
    fn netrc_does_not_replace_another_user() {
        let credentials = Credentials::for_tests(NETRC, &["https://you@a.test/"]);
        assert_eq!(tried(&credentials, "https://a.test/"), "you:");
    }

    #[test]
    fn netrc_is_not_sent_in_the_clear_to_the_host_of_an_https_index() {
        let credentials = Credentials::for_tests(NETRC, &["https://a.test/simple"]);
        assert_eq!(tried(&credentials, "https://a.test/x"), "me:stored");
        assert_eq!(tried(&credentials, "http://a.test/x"), "-");
    }

    #[test]
    fn the_default_entry_of_netrc_is_not_sent() {
        let credentials = Credentials::for_tests("default login me password stored", &[]);
        assert_eq!(tried(&credentials, "https://a.test/"), "-");
    }
}
