//! Takes the secrets out of URLs, for storing and comparing.

use url::Url;

use super::edit::{self, Edit};
use super::query::{is_literal_secret, queries_in, secret_parameters};
use super::userinfo::urls_in;
use super::variables::is_variable;

/// The user in `ssh://git@host`, which is the same for everybody and so no secret.
pub const PUBLIC_USER: &str = "git";

/// What services ask for beside a token, where that does not look like a name.
const FIXED_USERS: [&str; 2] = ["oauth2accesstoken", "VssSessionToken"];
const FIXED_PASSWORDS: [&str; 2] = ["", "x-oauth-basic"];

/// A word in a user's name that is longer than this is taken for a token.
const MAX_NAME_WORD: usize = 15;

/// `https://me:secret@host/?token=secret` becomes `https://host/`.
pub fn strip_credentials(text: &str) -> String {
    let edits = urls_in(text).filter_map(|url| {
        let userinfo = url.userinfo().filter(|&user| user != PUBLIC_USER)?;
        Some(Edit::new(url.start..url.start + userinfo.len() + 1, ""))
    });
    strip_secret_parameters(&edit::apply(text, edits))
}

/// For writing a URL into a file: strips its credentials, unless they give nothing away.
///
/// Those that stay are a secret that is a `${VARIABLE}`, and an ssh user.
pub fn strip_literal_credentials(text: &str) -> String {
    let edits = urls_in(text).filter_map(|url| {
        let userinfo = url.userinfo()?;
        let end = url.start + userinfo.len();
        match userinfo.split_once(':') {
            Some((user, password)) if url.is_ssh && !is_variable(password) => {
                Some(Edit::new(url.start + user.len()..end, ""))
            }
            _ if url.is_ssh || gives_nothing_away(userinfo) => None,
            _ => Some(Edit::new(url.start..end + 1, "")),
        }
    });
    strip_secret_parameters(&edit::apply(text, edits))
}

/// Is a password or a token written out in `text`? A user's name alone is neither.
pub fn has_literal_secret(text: &str) -> bool {
    let in_userinfo = urls_in(text).any(|url| match url.userinfo() {
        Some(userinfo) if userinfo.contains(':') => !gives_nothing_away(userinfo),
        Some(user) => !url.is_ssh && !is_variable(user) && !looks_like_a_name(user),
        None => false,
    });
    in_userinfo || !secret_parameters(text).is_empty()
}

/// The URL without any user or password.
pub fn strip_url_credentials(url: &Url) -> Url {
    let mut stripped = url.clone();
    // These fail only for a URL that cannot hold credentials, such as a `file:` one.
    let _ = stripped.set_username("");
    let _ = stripped.set_password(None);
    stripped
}

fn strip_secret_parameters(text: &str) -> String {
    let edits = queries_in(text).filter_map(|query| {
        let (secret, kept): (Vec<_>, Vec<_>) = query
            .text
            .split('&')
            .partition(|parameter| is_literal_secret(parameter));
        if secret.is_empty() {
            return None;
        }
        let mark = if kept.is_empty() { "" } else { "?" };
        let range = query.start - 1..query.start + query.text.len();
        Some(Edit::new(range, format!("{mark}{}", kept.join("&"))))
    });
    edit::apply(text, edits)
}

fn gives_nothing_away(userinfo: &str) -> bool {
    match userinfo.split_once(':') {
        None => is_variable(userinfo) || userinfo == PUBLIC_USER,
        Some((user, password)) if is_variable(user) => {
            is_variable(password) || FIXED_PASSWORDS.contains(&password)
        }
        Some((user, password)) => is_variable(password) && looks_like_a_name(user),
    }
}

/// Names are made of words, such as `gitlab-ci-token` and `Jo.Doe42`. A token is not.
fn looks_like_a_name(user: &str) -> bool {
    let user = user.replace("%40", "@");
    let mut words = user.split(|character: char| !character.is_alphanumeric());
    FIXED_USERS.contains(&user.as_str()) || words.all(is_word)
}

fn is_word(word: &str) -> bool {
    let letters = word.trim_end_matches(|character: char| character.is_ascii_digit());
    let is_abbreviation = letters.len() <= 4 && letters.chars().all(char::is_uppercase);
    let is_plain =
        letters.chars().all(char::is_alphabetic) && letters.chars().skip(1).all(char::is_lowercase);
    word.len() <= MAX_NAME_WORD && (is_plain || is_abbreviation)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_url_in_a_text_is_stripped() {
        assert_eq!(
            strip_credentials("https://token@one/a?sig=s and http://mé:a/b@two/?key=k&ref=1#x"),
            "https://one/a and http://two/?ref=1#x"
        );
    }

    #[test]
    fn a_manifest_keeps_variables_and_ssh_users() {
        for text in [
            "https://${TOKEN}@host/a",
            "https://me:${TOKEN}@host/a",
            "https://__token__:${TOKEN}@host/a",
            "https://gitlab+deploy-token-123:${TOKEN}@host/a",
            "https://Jo.Doe%40example.org:${TOKEN}@host/a",
            "https://${TOKEN}:x-oauth-basic@host/a",
            "https://host/a?private_token=${TOKEN}",
            "git+ssh://me@host/a",
        ] {
            assert_eq!(strip_literal_credentials(text), text);
        }
    }

    #[test]
    fn a_manifest_loses_every_literal_secret() {
        for userinfo in [
            "${USER}:secret",
            "ghp_a1B2c3D4:${PASS}",
            "token",
            "me:a${B}",
        ] {
            let url = format!("https://{userinfo}@host/a?token=abc");
            assert_eq!(strip_literal_credentials(&url), "https://host/a", "{url}");
        }
    }

    #[test]
    fn a_name_alone_is_no_literal_secret_and_a_token_is() {
        assert!(!has_literal_secret("https://jo.doe@host/a"));
        assert!(has_literal_secret("https://ghp_a1B2c3D4@host/a"));
    }

    #[test]
    fn an_ssh_url_loses_its_password_and_keeps_its_user() {
        assert_eq!(
            strip_literal_credentials("git+ssh://me:secret@host/a@v1"),
            "git+ssh://me@host/a@v1"
        );
    }

    #[test]
    fn a_parsed_url_loses_its_user_and_password() {
        let url: Url = "https://me:secret@host/a".parse().unwrap();
        assert_eq!(strip_url_credentials(&url).as_str(), "https://host/a");
    }
}
