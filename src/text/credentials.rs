//! Finds, masks and strips the `user:password@` of URLs.
//!
//! The functions on text take any text, such as an error message or a build log, and treat every
//! URL in it. They do not parse the URLs, since one that is malformed holds a secret all the same.

use std::ops::Range;

use url::Url;

use super::regex;

/// The user in `ssh://git@host`, which is the same for everybody and so no secret.
const PUBLIC_USER: &str = "git";

/// Does any URL in `text` hold credentials?
pub fn has_credentials(text: &str) -> bool {
    find_credentials(text).next().is_some()
}

/// For showing: `https://me:secret@host` becomes `https://***@host`.
pub fn redact_credentials(text: &str) -> String {
    replace_credentials(text, "***@")
}

/// For storing and comparing: `https://me:secret@host` becomes `https://host`.
pub fn strip_credentials(text: &str) -> String {
    replace_credentials(text, "")
}

/// For writing a URL into a manifest: strips its credentials, unless they give nothing away.
///
/// Those that stay are a secret that is a `${VARIABLE}`, and an ssh user without a password.
pub fn strip_literal_credentials(text: &str) -> String {
    if regex!(r"://([^/@:]*:)?\$\{\w+\}@|ssh://[^/@:]*@").is_match(text) {
        text.to_owned()
    } else {
        strip_credentials(text)
    }
}

/// Does the URL name a user or a password? Here `git` counts too: an HTTP server would be sent it.
pub fn url_has_credentials(url: &Url) -> bool {
    !url.username().is_empty() || url.password().is_some()
}

/// The URL without any user or password.
pub fn strip_url_credentials(url: &Url) -> Url {
    let mut stripped = url.clone();
    // These fail only for a URL that cannot hold credentials, such as a `file:` one.
    let _ = stripped.set_username("");
    let _ = stripped.set_password(None);
    stripped
}

/// The position of each `user:password@` in `text`, with its `@`.
fn find_credentials(text: &str) -> impl Iterator<Item = Range<usize>> {
    text.match_indices("://").filter_map(|(index, separator)| {
        let start = index + separator.len();
        let authority = text[start..].split(ends_authority).next()?;
        // A password may hold an `@` of its own, so the last one ends the credentials.
        let (credentials, _host) = authority.rsplit_once('@')?;
        (credentials != PUBLIC_USER).then_some(start..start + credentials.len() + 1)
    })
}

fn ends_authority(character: char) -> bool {
    character == '/' || character == '"' || character.is_whitespace()
}

fn replace_credentials(text: &str, replacement: &str) -> String {
    let mut replaced = String::with_capacity(text.len());
    let mut copied = 0;
    for credentials in find_credentials(text) {
        replaced.push_str(&text[copied..credentials.start]);
        replaced.push_str(replacement);
        copied = credentials.end;
    }
    replaced.push_str(&text[copied..]);
    replaced
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn passwords_are_hidden() {
        assert_eq!(
            redact_credentials("x = \"https://me:p@ss@host/a@b\" ssh://git@host"),
            "x = \"https://***@host/a@b\" ssh://git@host"
        );
    }

    #[test]
    fn every_url_in_a_text_is_stripped() {
        assert_eq!(
            strip_credentials("https://token@one/a and http://mé:secret@two"),
            "https://one/a and http://two"
        );
    }

    #[test]
    fn a_token_without_a_password_is_credentials() {
        assert!(has_credentials("https://token@host/simple"));
    }

    #[test]
    fn an_at_sign_after_the_authority_is_not_credentials() {
        for text in [
            "git+https://host/repo@v1",
            "https://host me@mail",
            "\"https://host\",me@mail",
        ] {
            assert!(!has_credentials(text), "{text}");
        }
    }

    #[test]
    fn a_manifest_keeps_variables_and_ssh_users() {
        for text in [
            "https://${TOKEN}@host/a",
            "https://me:${TOKEN}@host/a",
            "git+ssh://me@host/a",
        ] {
            assert_eq!(strip_literal_credentials(text), text);
        }
    }

    #[test]
    fn a_manifest_loses_a_literal_password() {
        assert_eq!(
            strip_literal_credentials("https://${USER}:secret@host/a"),
            "https://host/a"
        );
    }

    #[test]
    fn a_parsed_url_loses_its_user_and_password() {
        let url: Url = "https://me:secret@host/a".parse().unwrap();
        assert_eq!(strip_url_credentials(&url).as_str(), "https://host/a");
    }

    #[test]
    fn a_parsed_url_has_credentials_if_it_has_a_user_or_a_password() {
        for (url, expected) in [
            ("https://git@host/", true),
            ("https://:secret@host/", true),
            ("https://host/a@b", false),
        ] {
            let url = url.parse().unwrap();
            assert_eq!(url_has_credentials(&url), expected, "{url}");
        }
    }
}
