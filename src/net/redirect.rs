//! The hops of a request: where each one goes, and with which credentials.

use std::collections::VecDeque;

use reqwest::StatusCode;
use reqwest::header::{HeaderMap, LOCATION};
use url::Url;

use super::auth::{Credentials, Login, LoginChoice};
use super::errors::cannot_fetch;
use crate::error::Result;
use crate::text;

const MAX_REDIRECTS: u32 = 10;

pub struct Hop<'a> {
    /// The URL that was asked for, by which errors name the request.
    requested: &'a Url,
    /// With the values of its variables, and without a user or password.
    pub url: Url,
    pub login: Option<Login>,
    /// What to try if the server refuses `login`.
    other_logins: VecDeque<LoginChoice>,
    /// Whether the user gave no login for `url`, so that the others are those of its neighbours.
    borrows: bool,
    /// What the server answered to the first login, or to none.
    first_status: Option<StatusCode>,
    redirects: u32,
    /// Whether an earlier hop went over HTTPS.
    was_encrypted: bool,
}

impl<'a> Hop<'a> {
    pub fn first(credentials: &Credentials, requested: &'a Url) -> Result<Self> {
        let url = credentials.fill_in(requested)?;
        Self::new(credentials, requested, &url, credentials.choose(&url, None))
    }

    fn new(
        credentials: &Credentials,
        requested: &'a Url,
        url: &Url,
        logins: Vec<LoginChoice>,
    ) -> Result<Self> {
        let mut hop = Self {
            requested,
            url: text::strip_url_credentials(url),
            login: None,
            borrows: logins.first() == Some(&LoginChoice::Netrc),
            other_logins: logins.into(),
            first_status: None,
            redirects: 0,
            was_encrypted: false,
        };
        if let Some(choice) = hop.other_logins.pop_front() {
            hop.login = credentials.login(&choice, &hop.url)?;
        }
        Ok(hop)
    }

    /// False if `status` is the server's last word, or all the logins that may be meant for this URL
    /// have been tried.
    pub fn try_other_login(
        &mut self,
        credentials: &Credentials,
        status: StatusCode,
    ) -> Result<bool> {
        let is_refused = matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN);
        // Some servers give strangers a 404, or send them to sign in. A login that changes the
        // answer has been accepted, so a 404 after a 401 is a true one.
        let is_unchanged = *self.first_status.get_or_insert(status) == status;
        let may_be_hidden = self.borrows
            && is_unchanged
            && (status == StatusCode::NOT_FOUND || is_redirect(status));
        if !is_refused && !may_be_hidden {
            return Ok(false);
        }
        while let Some(choice) = self.other_logins.pop_front() {
            let login = credentials.login(&choice, &self.url)?;
            if login != self.login {
                self.login = login;
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The next hop, or `None` if the response is no redirect. Its URL is the server's, so no
    /// variable in it is filled in.
    pub fn redirect(
        &self,
        credentials: &Credentials,
        status: StatusCode,
        headers: &HeaderMap,
    ) -> Result<Option<Self>> {
        let location = match headers.get(LOCATION) {
            Some(location) if is_redirect(status) => location,
            _ => return Ok(None),
        };
        if self.redirects == MAX_REDIRECTS {
            return Err(cannot_fetch(self.requested, "too many redirects"));
        }
        let url = self.url.join(&String::from_utf8_lossy(location.as_bytes()));
        let url = url
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or_else(|| cannot_fetch(self.requested, "it redirects to no http(s):// URL"))?;

        let was_encrypted = self.was_encrypted || self.url.scheme() == "https";
        let logins = if was_encrypted && url.scheme() == "http" {
            Vec::new()
        } else {
            credentials.remember_from_redirect(&url);
            if url.origin() == self.url.origin() {
                credentials.choose(&url, self.login.as_ref())
            } else {
                credentials.choose(&url, None)
            }
        };
        Ok(Some(Self {
            redirects: self.redirects + 1,
            was_encrypted,
            ..Self::new(credentials, self.requested, &url, logins)?
        }))
    }
}

fn is_redirect(status: StatusCode) -> bool {
    matches!(status.as_u16(), 301 | 302 | 303 | 307 | 308)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The user that each hop is sent as, for a request to the first URL that is redirected along
    /// the others.
    fn users(given: &[&str], urls: &[&str]) -> Result<Vec<String>> {
        let netrc = "machine a.test login stored password pw";
        let credentials = Credentials::for_tests(netrc, given);
        let requested = urls[0].parse().unwrap();
        let user = |hop: &Hop| {
            let login = hop.login.as_ref();
            login
                .map_or("-", |login| login.username.expose())
                .to_owned()
        };
        let mut hop = Hop::first(&credentials, &requested)?;
        let mut users = vec![user(&hop)];
        for url in &urls[1..] {
            let headers = HeaderMap::from_iter([(LOCATION, url.parse().unwrap())]);
            let next = hop.redirect(&credentials, StatusCode::FOUND, &headers)?;
            hop = next.unwrap();
            users.push(user(&hop));
        }
        Ok(users)
    }

    #[test]
    fn each_hop_gets_the_credentials_of_its_own_url() {
        let given = ["https://a:1@a.test/", "https://b:2@b.test/"];
        let urls = [
            "https://a.test/",
            "https://c.test/",
            "/x",
            "https://b.test/",
        ];
        assert_eq!(users(&given, &urls).unwrap(), ["a", "-", "-", "b"]);
    }

    #[test]
    fn nothing_is_sent_in_the_clear_after_https() {
        let given = ["https://a:1@a.test/", "http://plain:2@a.test/"];
        let urls = ["https://a.test/", "http://a.test/", "/again"];
        assert_eq!(users(&given, &urls).unwrap(), ["a", "-", "-"]);
    }

    #[test]
    fn a_shared_path_gets_the_credentials_of_the_index_that_led_there() {
        let given = ["https://a:1@a.test/a/", "https://b:2@a.test/b/"];
        let urls = ["https://a.test/b/x", "/files/x"];
        assert_eq!(users(&given, &urls).unwrap(), ["b", "b"]);
    }

    #[test]
    fn a_redirect_cannot_lead_to_the_local_disk() {
        let error = users(&[], &["https://a.test/", "file:///x"]).unwrap_err();
        assert!(error.message.ends_with("no http(s):// URL"), "{error}");
    }

    #[test]
    fn a_loop_of_redirects_ends() {
        let error = users(&[], &["https://a.test/"; 12]).unwrap_err();
        assert!(error.message.ends_with("too many redirects"), "{error}");
    }
}
