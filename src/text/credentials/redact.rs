//! Masks the secrets in text that is shown. Where it is in doubt, it masks.

use std::ops::Range;

use super::edit::{self, Edit};
use super::query::secret_parameters;
use super::strip::PUBLIC_USER;
use super::userinfo::{Host, urls_in};
use crate::text::pattern::regex;

const MASK: &str = "***";

/// Does any URL in `text` hold credentials?
pub fn has_credentials(text: &str) -> bool {
    redact_credentials(text) != text
}

/// `https://me:secret@host/?token=secret` becomes `https://***@host/?token=***`.
pub fn redact_credentials(text: &str) -> String {
    let userinfos = urls_in(text).filter_map(|url| {
        let userinfo = url.possible_userinfo()?;
        let is_public = userinfo == PUBLIC_USER || (url.is_ssh && !userinfo.contains(':'));
        (!is_public).then_some(url.start..url.start + userinfo.len())
    });
    let text = mask(text, userinfos);
    let text = mask(&text, secret_parameters(&text));
    mask(&text, userinfos_without_scheme(&text))
}

/// For quoting a line of a file that could not be read. This also masks `password = "…"`, and what
/// follows the user in a URL that breaks off.
pub fn redact_line(line: &str) -> String {
    let line = redact_credentials(line);
    let line = mask(&line, urls_in(&line).filter_map(|url| url.false_port()));
    let setting = regex!(concat!(
        r"(?i)(?:\b|_)(?:password|passwd|token|secret|api[_-]?key|credentials?|auth)",
        r#"["']?\s*[=:]\s*("(?:[^"\\]|\\.)*"?|'[^']*'?|[^\s=*$]\S*)"#
    ));
    let values = setting
        .captures_iter(&line)
        .filter_map(|found| found.get(1));
    mask(&line, values.map(|value| value.range()))
}

/// Does it start like `me:secret@example.org`, a URL with credentials whose scheme was forgotten?
pub fn lacks_scheme(text: &str) -> bool {
    let userinfos = userinfos_without_scheme(text);
    userinfos.first().is_some_and(|range| range.start == 0)
}

/// Proxies are often written so.
fn userinfos_without_scheme(text: &str) -> Vec<Range<usize>> {
    if !text.contains('@') || !text.contains(':') {
        return Vec::new();
    }
    let userinfo = regex!(r"[\w.%-]+:[^\s/:@][^\s/]*@");
    let found = userinfo.find_iter(text).filter(|found| {
        let host = text[found.end()..].split('@').next().unwrap_or_default();
        Host::at(host).is_qualified()
    });
    found.map(|found| found.start()..found.end() - 1).collect()
}

fn mask(text: &str, ranges: impl IntoIterator<Item = Range<usize>>) -> String {
    edit::apply(text, ranges.into_iter().map(|range| Edit::new(range, MASK)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn passwords_and_tokens_are_masked() {
        assert_eq!(
            redact_credentials("x = \"https://me:p@ss@host/a@b?a=1&token=t\" ssh://me:pw@host"),
            "x = \"https://***@host/a@b?a=1&token=***\" ssh://***@host"
        );
    }

    #[test]
    fn a_password_that_leaves_the_url_valid_is_masked_whole() {
        for userinfo in ["me:12/34", "me:a@b/c", "to/ken"] {
            let url = format!("https://{userinfo}@example.org/a");
            assert_eq!(redact_credentials(&url), "https://***@example.org/a");
        }
    }

    #[test]
    fn credentials_are_masked_without_a_scheme() {
        assert_eq!(
            redact_credentials("proxy me:secret@example.org:3128"),
            "proxy ***@example.org:3128"
        );
    }

    #[test]
    fn text_without_a_secret_has_no_credentials() {
        for text in [
            "git+ssh://me@host/repo@v1",
            "git+https://example.org:8080/repo@feature/x",
            "https://example.org/a?token=${TOKEN}",
            "/opt/python@3.11/bin:/usr/bin",
            "ask: me@example.org",
        ] {
            assert!(!has_credentials(text), "{text}");
        }
    }

    #[test]
    fn a_quoted_line_loses_the_value_of_a_secret_key() {
        assert_eq!(
            redact_line("lab = { url = 'https://a.test', password = \"a b\", x = 1 }"),
            "lab = { url = 'https://a.test', password = ***, x = 1 }"
        );
    }

    #[test]
    fn a_quoted_line_loses_the_password_of_a_url_that_breaks_off() {
        assert_eq!(redact_line("a = \"https://me:sec"), "a = \"https://me:***");
    }

    #[test]
    fn a_requirement_on_tokenizers_is_no_secret() {
        for line in ["tokenizers==0.20", "  - tokenizers=0.20", "tiktoken = '1'"] {
            assert_eq!(redact_line(line), line);
        }
    }
}
