//! Tells git a repository's URL and login through its environment, which `ps` does not show.

use std::process::Command;

use crate::error::Result;
use crate::net::Login;
use crate::settings;
use crate::text::{self, Secret, UrlParts};

/// The name by which git's arguments refer to the repository.
pub const REMOTE: &str = "gpuenv-source";

/// This is how git passes `-c` on. `GIT_CONFIG_COUNT` is unknown to the git of older clusters.
const CONFIG_VARIABLE: &str = "GIT_CONFIG_PARAMETERS";

/// `printf` is built into the shell, so the password is no process's argument.
const HELPER: &str = "!f() { test \"$1\" != get || printf 'username=%s\\npassword=%s\\n' \
                      \"$GPUENV_GIT_USERNAME\" \"$GPUENV_GIT_PASSWORD\"; }; f";

/// A value of this length is in no word by chance.
const DISTINCT_LENGTH: usize = 8;

/// Who is asked for the password.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PasswordSource {
    /// The URL alone. The user's credential helpers stay out of it, or they would store it.
    Url,
    /// The user's credential helpers, for the user name in the URL.
    UsersHelpers,
}

/// All that git needs in order to reach one repository, with the variables filled in.
pub struct Access {
    /// Without an HTTP login.
    url: Secret,
    with_login: Secret,
    /// `https://host`, to which alone the login goes.
    site: String,
    login: Option<Login>,
    /// The URL's variables, and their values.
    variables: Vec<FilledIn>,
    /// The URL up to its last variable, with which the URLs of relative submodules start too.
    prefix: Option<FilledIn>,
}

struct FilledIn {
    written: String,
    value: Secret,
}

impl Access {
    pub fn new(written: &Secret) -> Result<Self> {
        let shown = text::strip_credentials(written.expose());
        let fill_in = |part: &str| -> Result<FilledIn> {
            Ok(FilledIn {
                written: part.to_owned(),
                value: settings::expand_secret(part, &shown)?,
            })
        };
        let mut url = written.expose().to_owned();
        let mut site = String::new();
        let mut login = None;
        if let Some(parts) = UrlParts::of(written.expose()) {
            let UrlParts { scheme, host, .. } = parts;
            site = format!("{scheme}://{}", fill_in(host)?.value.expose());
            let mut user = String::new();
            match parts.userinfo {
                Some(userinfo) if scheme.to_lowercase().starts_with("http") => {
                    login = Some(Login::from_written(userinfo, &shown)?);
                }
                // ssh takes no password, and git would pass it on as a part of the user's name.
                Some(userinfo) => user = format!("{}@", userinfo.split(':').next().unwrap_or("")),
                None => {}
            }
            url = format!("{scheme}://{user}{host}{}", parts.tail);
        }
        let ranges: Vec<_> = text::variables_in(&url).map(|found| found.range).collect();
        let variables = ranges.iter().map(|range| fill_in(&url[range.clone()]));
        let prefix = ranges.last().map(|last| fill_in(&url[..last.end]));
        let with_login = if login.is_some() {
            written.expose()
        } else {
            &url
        };
        Ok(Self {
            url: fill_in(&url)?.value,
            with_login: fill_in(with_login)?.value,
            site,
            login,
            variables: variables.collect::<Result<_>>()?,
            prefix: prefix.transpose()?,
        })
    }

    /// Has git print the URL, login and all, as the user's `insteadOf` rules make it. Such a rule may
    /// name the login, so it would not match the URL that [`Self::grant`] gives.
    pub fn ask_for_rewritten_url(&self, command: &mut Command) {
        let config = setting(&format!("remote.{REMOTE}.url"), self.with_login.expose());
        command
            .args(["ls-remote", "--get-url", REMOTE])
            .env(CONFIG_VARIABLE, config);
    }

    /// The access to what git printed for [`Self::ask_for_rewritten_url`].
    pub fn rewritten_to(self, url: &Secret) -> Result<Self> {
        if *url == self.with_login {
            return Ok(self);
        }
        Ok(Self {
            variables: self.variables,
            prefix: self.prefix,
            ..Self::new(url)?
        })
    }

    pub fn has_login(&self) -> bool {
        self.login.is_some()
    }

    /// Has the URL a user name alone?
    pub fn lacks_password(&self) -> bool {
        let login = self.login.as_ref();
        login.is_some_and(|login| login.password.is_none())
    }

    /// Makes [`REMOTE`] lead to the repository, for this command and those that it starts.
    pub fn grant(&self, command: &mut Command, source: PasswordSource) {
        let mut config = vec![setting(&format!("remote.{REMOTE}.url"), self.url.expose())];
        if let Some(prefix) = &self.prefix {
            let key = format!("url.{}.insteadOf", prefix.value.expose());
            config.push(setting(&key, &prefix.written));
        }
        if let Some(Login { username, password }) = &self.login {
            // The longest rule counts, so none that was meant for URLs without a login applies.
            let url = self.url.expose();
            config.push(setting(&format!("url.{url}.insteadOf"), url));
            let key = |name| format!("credential.{}.{name}", self.site);
            let username = one_line(username);
            match source {
                PasswordSource::Url => {
                    // An empty helper clears the list of them.
                    config.extend([setting(&key("helper"), ""), setting(&key("helper"), HELPER)]);
                    let password = password.as_ref().map(one_line);
                    command
                        .env("GPUENV_GIT_USERNAME", username)
                        .env("GPUENV_GIT_PASSWORD", password.unwrap_or_default());
                }
                PasswordSource::UsersHelpers => config.push(setting(&key("username"), &username)),
            }
        }
        command.env(CONFIG_VARIABLE, config.join(" "));
    }

    /// What git or the server said, without the secrets that it may repeat.
    pub fn conceal(&self, message: &str) -> String {
        let mut message = text::redact_credentials(message);
        let variables = self.variables.iter();
        let variables = variables.map(|variable| (&variable.value, variable.written.as_str()));
        let token = self.login.as_ref().map(|login| (login.token(), "***"));
        for (secret, replacement) in variables.chain(token) {
            message = replace_word(&message, secret.expose(), replacement);
        }
        message
    }
}

/// A short value, such as the user `me`, is also a part of other words, which must stay.
fn replace_word(text: &str, word: &str, replacement: &str) -> String {
    if word.is_empty() {
        return text.to_owned();
    }
    if word.len() >= DISTINCT_LENGTH {
        return text.replace(word, replacement);
    }
    let mut replaced = String::new();
    let mut copied = 0;
    for (start, _) in text.match_indices(word) {
        let end = start + word.len();
        if !text[..start].ends_with(char::is_alphanumeric)
            && !text[end..].starts_with(char::is_alphanumeric)
        {
            replaced += &text[copied..start];
            replaced += replacement;
            copied = end;
        }
    }
    replaced + &text[copied..]
}

/// A line break would start another field of the helper's answer.
fn one_line(secret: &Secret) -> String {
    secret.expose().replace(char::is_control, "")
}

/// One entry of `GIT_CONFIG_PARAMETERS`. Only git 2.31 and later can take a key with a `=`.
fn setting(key: &str, value: &str) -> String {
    let quote = |text: &str| format!("'{}'", text.replace('\'', r"'\''"));
    if key.contains('=') {
        format!("{}={}", quote(key), quote(value))
    } else {
        quote(&format!("{key}={value}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn access(url: &str) -> Access {
        Access::new(&Secret::new(url)).unwrap()
    }

    #[test]
    fn an_http_login_is_kept_apart_from_the_url() {
        let access = access("https://me:a%2Fb@example.org/r");
        assert_eq!(access.url.expose(), "https://example.org/r");
        assert_eq!(access.login.unwrap().token().expose(), "a/b");
    }

    #[test]
    fn an_ssh_url_keeps_only_its_user() {
        let access = access("ssh://me:${UNSET}@example.org/r");
        assert_eq!(access.url.expose(), "ssh://me@example.org/r");
    }

    #[test]
    fn a_message_names_the_variable_and_not_its_value() {
        let access = access("https://example.org/${CARGO_PKG_NAME}/r");
        assert_eq!(
            access.conceal("'https://example.org/gpuenv/r' not found"),
            "'https://example.org/${CARGO_PKG_NAME}/r' not found"
        );
    }
}
