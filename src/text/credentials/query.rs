//! Finds the parameters of a URL's query that hold a secret, by their names.

use std::ops::Range;

use super::userinfo::{FoundUrl, urls_in};
use super::variables::is_variable;

/// A name that holds one of these is a secret's: `private_token`, `X-Amz-Signature`.
const SECRET_PARTS: [&str; 8] = [
    "token",
    "secret",
    "passw",
    "signature",
    "credential",
    "apikey",
    "accesskey",
    "authoriz",
];
/// These count only as a name's last word, since `author` and `design` are harmless.
const SECRET_WORDS: [&str; 7] = ["key", "sig", "auth", "pass", "pwd", "pat", "jwt"];

/// A query, without its `?`.
pub struct Query<'a> {
    /// Where it starts in the text.
    pub start: usize,
    pub text: &'a str,
}

fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let last_word = name.rsplit(['_', '-', '.']).next().unwrap_or_default();
    SECRET_PARTS.iter().any(|part| name.contains(part)) || SECRET_WORDS.contains(&last_word)
}

/// Is this `name=value` a secret that is written out?
pub fn is_literal_secret(parameter: &str) -> bool {
    parameter.split_once('=').is_some_and(|(name, value)| {
        is_secret_name(name) && !value.is_empty() && !is_variable(value)
    })
}

pub fn queries_in(text: &str) -> impl Iterator<Item = Query<'_>> {
    urls_in(text).filter_map(|url| query_of(&url))
}

fn query_of<'a>(url: &FoundUrl<'a>) -> Option<Query<'a>> {
    let from_host = url.after(url.userinfo());
    let (before, query) = until_end_of_url(from_host).split_once('?')?;
    Some(Query {
        start: url.start + (url.rest.len() - from_host.len()) + before.len() + 1,
        text: query,
    })
}

/// A quote ends a URL, unless it stands inside a word.
fn until_end_of_url(text: &str) -> &str {
    let end = text
        .char_indices()
        .find(|&(index, character)| match character {
            '"' | '\'' => !text[index + 1..].starts_with(char::is_alphanumeric),
            _ => matches!(character, '#' | '`' | '<' | '>') || character.is_whitespace(),
        });
    &text[..end.map_or(text.len(), |(index, _)| index)]
}

/// Where their values are, for every URL in `text`. A value that is a variable is no secret.
pub fn secret_parameters(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    for query in queries_in(text) {
        let mut start = query.start;
        for parameter in query.text.split('&') {
            if is_literal_secret(parameter)
                && let Some((name, _)) = parameter.split_once('=')
            {
                found.push(start + name.len() + 1..start + parameter.len());
            }
            start += parameter.len() + 1;
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_names_that_services_give_their_tokens_are_known() {
        for name in ["private_token", "X-Amz-Signature", "sig", "api_key", "JWT"] {
            assert!(is_secret_name(name), "{name}");
        }
    }

    #[test]
    fn names_that_only_resemble_them_are_not() {
        for name in ["author", "design", "path", "monkey", "ref", "download"] {
            assert!(!is_secret_name(name), "{name}");
        }
    }

    #[test]
    fn only_a_value_that_is_written_out_is_found() {
        let text = "'https://me:a?b@a.test/x?ref=1&token=${T}&sig=abc#key=1', key=2";
        let found = secret_parameters(text);
        assert_eq!(found.len(), 1);
        assert_eq!(&text[found[0].clone()], "abc");
    }
}
