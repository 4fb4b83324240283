//! URLs as a user writes them in a setting, where a path may stand for one.

use std::path::{self, Path};

use url::Url;

use super::expand::{expand, fill_in, note_url_variables, read_variable};
use super::variables::VariableReader;
use crate::error::{Error, Result};
use crate::text::{self, UrlParts};

/// In a variable that holds a whole URL, a folder's name of this length may be a token. One of half
/// that length may be too, unless it is a plain word.
const TOKEN_LENGTH: usize = 16;

/// Reads `http(s)://`, `file://` or a path that the user wrote. A relative path starts at `base`.
///
/// A path has its `~` and its `${VARIABLES}` filled in. An HTTP URL has only those of its host: the
/// others stay until a request is sent, once the URL has been through `Credentials::take_from`.
pub fn parse_url(written: &str, base: &Path) -> Result<Url> {
    parse_with(written.trim(), base, &read_variable)
}

fn parse_with(written: &str, base: &Path, lookup: VariableReader) -> Result<Url> {
    let invalid = || {
        let shown = text::redact_credentials(written);
        Error::usage(format!(
            "`{shown}` is not an http(s):// or file:// URL, or a path"
        ))
    };
    let opened = text::escape_credentials(&open_leading_variable(written, lookup)?);
    let Some(parts) = UrlParts::of(&opened) else {
        let path = expand(written)?;
        if text::lacks_scheme(&path) {
            return Err(invalid().hint("a URL starts with https://"));
        }
        return Url::from_file_path(path::absolute(base.join(path))?).map_err(|()| invalid());
    };
    let url = if parts.scheme.eq_ignore_ascii_case("file") {
        fill_in(&opened, written, lookup)?
    } else {
        note_url_variables(written);
        let userinfo = parts.userinfo.map(|userinfo| format!("{userinfo}@"));
        // A variable in the place of the host may bring credentials with it.
        text::escape_credentials(&format!(
            "{}://{}{}{}",
            parts.scheme,
            userinfo.unwrap_or_default(),
            fill_in(parts.host, written, lookup)?,
            split_deep_variables(parts.tail, lookup)?
        ))
    };
    let url = Url::parse(&url).ok();
    url.filter(|url| matches!(url.scheme(), "http" | "https" | "file"))
        .ok_or_else(invalid)
}

/// Fills in a variable that the text starts with, since it decides whether this is a URL at all.
fn open_leading_variable(written: &str, lookup: VariableReader) -> Result<String> {
    let Some(variable) = text::variables_in(written).find(|found| found.range.start == 0) else {
        return Ok(written.to_owned());
    };
    let (leading, rest) = written.split_at(variable.range.end);
    let value = fill_in(leading, written, lookup)?;
    Ok(hide_tokens(value.trim(), variable.name) + rest)
}

/// Puts `${NAME.4}` for each folder of the URL `value` that may be a token. The others stay, so that
/// an export from an index without a token has URLs that work.
fn hide_tokens(value: &str, name: &str) -> String {
    let Some(parts) = UrlParts::of(value) else {
        return value.to_owned();
    };
    let head = &value[..value.len() - parts.tail.len()];
    if head.contains(['?', '#']) {
        // The parts of a value are counted only up to these.
        return value.to_owned();
    }
    let path = parts.tail.split(['?', '#']).next().unwrap_or_default();
    let first_number = head.split('/').count() + 1;
    let mut hidden = head.to_owned();
    for (number, segment) in (first_number..).zip(path.split('/').skip(1)) {
        if may_be_token(segment) {
            hidden += &format!("/${{{name}.{number}}}");
        } else {
            hidden += &format!("/{segment}");
        }
    }
    hidden + &parts.tail[path.len()..]
}

fn may_be_token(segment: &str) -> bool {
    let is_word = !segment
        .contains(|character: char| character.is_ascii_digit() || character.is_ascii_uppercase());
    segment.len() >= TOKEN_LENGTH || (segment.len() >= TOKEN_LENGTH / 2 && !is_word)
}

/// Gives a variable whose value spans several folders as many segments of the path.
fn split_deep_variables(tail: &str, lookup: VariableReader) -> Result<String> {
    let (path, query) = tail.split_at(tail.find(['?', '#']).unwrap_or(tail.len()));
    let path = text::replace_variables(path, |name| {
        Ok::<_, Error>(lookup(name).and_then(|value| in_parts(name, value.trim())))
    })?;
    Ok(path + query)
}

/// `None` for a value within one segment.
fn in_parts(name: &str, value: &str) -> Option<String> {
    let folders = value.trim_end_matches('/');
    if !value.contains('/') || value.contains(['?', '#']) || folders.is_empty() {
        return None;
    }
    let mut parts = String::new();
    for number in 1..folders.split('/').count() {
        parts += &format!("${{{name}.{number}}}/");
    }
    let slashes = &value[folders.len()..];
    Some(format!("{parts}${{{name}.last}}{slashes}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(written: &str) -> Result<String> {
        let lookup = |name: &str| {
            let value = match name {
                "HOST" => "example.org:8080",
                "DEEP" => "a/b/c",
                "URL" => "https://me:p/w@example.org/Zx81kQ2m/simple",
                "TOKEN" => "secret",
                _ => return None,
            };
            Some(value.to_owned())
        };
        let url = parse_with(written, Path::new("/project"), &lookup)?;
        Ok(text::decode_variables(url.as_str()))
    }

    #[test]
    fn a_relative_path_starts_at_the_base() {
        let url = parse_url(" my wheels ", Path::new("/project")).unwrap();
        assert_eq!(url.as_str(), "file:///project/my%20wheels");
    }

    #[test]
    fn only_the_variables_of_the_host_are_filled_in() {
        assert_eq!(
            parse("https://me:${TOKEN}@${HOST}/${TOKEN}/x?t=${UNSET}").unwrap(),
            "https://me:${TOKEN}@example.org:8080/${TOKEN}/x?t=${UNSET}"
        );
    }

    #[test]
    fn a_value_with_slashes_keeps_the_depth_of_the_path() {
        assert_eq!(
            parse("https://example.org/${DEEP}/x").unwrap(),
            "https://example.org/${DEEP.1}/${DEEP.2}/${DEEP.last}/x"
        );
    }

    #[test]
    fn a_whole_url_in_a_variable_keeps_what_may_be_a_token_hidden() {
        assert_eq!(
            parse("${URL}").unwrap(),
            "https://me:p%2Fw@example.org/${URL.5}/simple"
        );
    }

    #[test]
    fn what_is_no_url_is_refused_without_showing_the_password() {
        for written in ["ftp://me:secret@example.org", "me:secret@example.org/x"] {
            let error = parse(written).unwrap_err();
            assert!(error.message.contains("***@example.org"), "{error}");
        }
    }
}
