//! Error messages that quote the line at fault.

use std::fmt::Display;

use super::credentials::{redact_credentials, redact_line};

/// How many characters of a line are quoted.
const MAX_QUOTED_CHARS: usize = 160;

/// `file:3: message`, followed by that line of `text`, with credentials redacted.
///
/// Lines count from 1. Any further lines of `message` come after the quoted line.
pub fn at_line(text: &str, number: usize, file: impl Display, message: &str) -> String {
    let line = text.lines().nth(number - 1).unwrap_or_default();
    // Redact before cutting: a cut could drop the `@` by which credentials are found.
    let line: String = redact_line(line).chars().take(MAX_QUOTED_CHARS).collect();
    let (headline, detail) = message.split_once('\n').unwrap_or((message, ""));
    let excerpt = format!("{file}:{number}: {headline}\n\n{number} | {line}\n{detail}");
    redact_credentials(excerpt.trim_end())
}

/// The number of the line that holds the byte at `offset`. The first is 1.
pub fn line_of(text: &str, offset: usize) -> usize {
    text.bytes()
        .take(offset)
        .filter(|byte| *byte == b'\n')
        .count()
        + 1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_line_stands_between_the_headline_and_the_detail() {
        assert_eq!(
            at_line("a\nb\nc", 2, "list.txt", "wrong\ndetail"),
            "list.txt:2: wrong\n\n2 | b\ndetail"
        );
    }

    #[test]
    fn a_password_longer_than_the_quote_is_still_hidden() {
        let line = format!("https://me:{}@host", "s".repeat(MAX_QUOTED_CHARS));
        assert_eq!(
            at_line(&line, 1, "list.txt", "wrong"),
            "list.txt:1: wrong\n\n1 | https://***@host"
        );
    }
}
