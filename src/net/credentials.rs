use std::collections::HashMap;
use std::sync::{Mutex, OnceLock};

use percent_encoding::percent_decode_str;
use url::{Origin, Url};

type Login = (String, Option<String>);

/// Logins, each tied to one origin. Addresses travel through the rest of gpuenv without them.
#[derive(Default)]
pub struct Credentials {
    by_origin: Mutex<HashMap<Origin, Login>>,
    netrc: OnceLock<Option<uv_netrc::Netrc>>,
}

impl Credentials {
    /// Remembers the login in `url`, and returns the address without it.
    pub fn take_from(&self, url: &Url) -> Url {
        let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let mut bare = url.clone();
        if !url.username().is_empty() || url.password().is_some() {
            self.add(url, decode(url.username()), url.password().map(decode));
            let _ = (bare.set_username(""), bare.set_password(None));
        }
        bare
    }

    pub fn add(&self, url: &Url, user: String, password: Option<String>) {
        if let Ok(mut logins) = self.by_origin.lock() {
            logins.insert(url.origin(), (user, password));
        }
    }

    pub(super) fn login_for(&self, url: &Url) -> Option<Login> {
        let given = self.by_origin.lock().ok()?.get(&url.origin()).cloned();
        if matches!(given, Some((_, Some(_)))) {
            return given;
        }
        // A `default` entry is left alone: it would go to every host that a page links to.
        let netrc = self
            .netrc
            .get_or_init(|| uv_netrc::Netrc::new().ok())
            .as_ref();
        let entry = netrc.and_then(|netrc| netrc.hosts.get(url.host_str()?));
        let entry =
            entry.filter(|entry| given.as_ref().is_none_or(|(user, _)| *user == entry.login));
        entry
            .map(|entry| (entry.login.clone(), Some(entry.password.clone())))
            .or(given)
    }
}
