//! Text as people save it, and as they like to read it.

use std::fmt::Display;
use std::io::Read;
use std::path::Path;

use serde::de::DeserializeOwned;

use crate::error::{Error, ErrorCode, Result};

/// The largest manifest, settings file or pasted report.
pub const LIMIT: u64 = 10 << 20;

/// Gives a type with `Display` and `FromStr` its serde form: that same string.
macro_rules! serde_as_text {
    ($($type:ty),+) => {$(
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }
        $crate::text::deserialize_as_text!($type);
    )+};
}
macro_rules! deserialize_as_text {
    ($($type:ty),+) => {$(
        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
                deserializer.deserialize_str($crate::text::Parser(std::marker::PhantomData))
            }
        }
    )+};
}
pub(crate) use {deserialize_as_text, serde_as_text};

pub struct Parser<T>(pub std::marker::PhantomData<T>);

impl<T: std::str::FromStr<Err: Display>> serde::de::Visitor<'_> for Parser<T> {
    type Value = T;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("text in quotes")
    }

    fn visit_str<E: serde::de::Error>(self, text: &str) -> Result<T, E> {
        text.parse().map_err(E::custom)
    }

    // `driver = 470` can mean one thing only. `python = 3.10` cannot, so floats stay an error.
    fn visit_i64<E: serde::de::Error>(self, number: i64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }
}

/// Decodes UTF-8 or UTF-16, with or without a byte order mark, else Windows-1252. Lines end in `\n`, and the
/// no-break spaces that a web page leaves in copied text are spaces.
pub fn decode(bytes: &[u8]) -> String {
    let encoding = match bytes {
        [first, 0, _, 0, ..] if *first != 0 => encoding_rs::UTF_16LE,
        [0, second, 0, ..] if *second != 0 => encoding_rs::UTF_16BE,
        _ if std::str::from_utf8(bytes).is_ok() => encoding_rs::UTF_8,
        _ => encoding_rs::WINDOWS_1252,
    };
    // A byte order mark overrides the guess.
    let (text, ..) = encoding.decode(bytes);
    text.trim_start_matches('\u{feff}')
        .replace("\r\n", "\n")
        .replace('\r', "\n")
        .replace('\u{a0}', " ")
}

pub fn read(path: &Path, limit: u64) -> Result<String> {
    let file = fs_err::File::open(path).map_err(|error| match error.kind() {
        std::io::ErrorKind::NotFound => Error::input(
            ErrorCode::MissingFile,
            format!("{} does not exist", path.display()),
        ),
        _ => error.into(),
    })?;
    read_from(file, &path.display().to_string(), limit)
}

pub fn read_from(source: impl Read, name: &str, limit: u64) -> Result<String> {
    let mut bytes = Vec::new();
    source.take(limit + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit {
        return Err(Error::input(
            ErrorCode::TooLarge,
            format!("{name} is larger than the limit of {}", size(limit)),
        ));
    }
    Ok(decode(&bytes))
}

/// Parses TOML. An error names the file, shows the line, and suggests the nearest known key.
pub fn parse_toml<T: DeserializeOwned>(
    text: &str,
    file: impl Display,
    code: ErrorCode,
) -> Result<T> {
    toml::from_str(text).map_err(|error| {
        let mut message = error.message().trim().to_owned();
        let mut hint = None;
        if let Some(rest) = message.strip_prefix("unknown field ") {
            let mut quoted = rest.split('`').skip(1).step_by(2);
            let key = quoted.next().unwrap_or_default();
            let known: Vec<_> = quoted.collect();
            hint = nearest(key, known.iter().copied())
                .map(|near| format!("the nearest known key is `{near}`"));
            message = format!("unknown key `{key}`");
        }
        let before = error.span().and_then(|span| text.get(..span.start));
        let mut error = Error::input(
            code,
            match before {
                Some(before) => at_line(text, before.matches('\n').count() + 1, &file, &message),
                None => format!("{file}: {message}"),
            },
        );
        error.hints.extend(hint);
        error
    })
}

/// Writes TOML that reads well in a diff: the tables under `inline` keys on one line each, and lists of them, and
/// of anything long, one item to a line.
pub fn write_toml(value: &impl serde::Serialize, inline: &[&str]) -> Result<String> {
    use toml_edit::{Item, Table, Value};
    fn tidy(table: &mut Table, inline: &[&str]) {
        for (mut key, item) in table.iter_mut() {
            if inline.contains(&key.get()) {
                *item = std::mem::take(item)
                    .into_value()
                    .map_or_else(|item| item, Item::Value);
                key.leaf_decor_mut().clear();
            }
            match item {
                Item::Table(table) => tidy(table, inline),
                Item::ArrayOfTables(tables) => {
                    tables.iter_mut().for_each(|table| tidy(table, inline))
                }
                Item::Value(Value::Array(list))
                    if list.len() > 1 && list.to_string().len() > 60 =>
                {
                    list.iter_mut()
                        .for_each(|value| value.decor_mut().set_prefix("\n    "));
                    list.set_trailing_comma(true);
                    list.set_trailing("\n");
                }
                _ => {}
            }
        }
    }
    let failed =
        |error: &dyn Display| Error::system(ErrorCode::Io, format!("cannot write TOML: {error}"));
    let plain = toml::to_string(value).map_err(|error| failed(&error))?;
    let mut document: toml_edit::DocumentMut = plain.parse().map_err(|error| failed(&error))?;
    tidy(&mut document, inline);
    Ok(document.to_string())
}

/// `file:3: message`, and the line itself.
pub fn at_line(text: &str, number: usize, file: impl Display, message: &str) -> String {
    let line = text.lines().nth(number - 1).unwrap_or_default();
    let line: String = without_credentials(line).chars().take(160).collect();
    let (first, rest) = message.split_once('\n').unwrap_or((message, ""));
    let shown = format!("{file}:{number}: {first}\n\n{number} | {line}\n{rest}");
    without_credentials(shown.trim_end())
}

/// Hides the `user:password@` of every address in `text`.
pub fn without_credentials(text: &str) -> String {
    let mut parts = text.split("://");
    let mut clean = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let authority = part
            .find(|c: char| c == '/' || c == '"' || c.is_whitespace())
            .unwrap_or(part.len());
        clean.push_str("://");
        match part[..authority].rfind('@') {
            Some(at) if &part[..at] != "git" => clean.extend(["***", &part[at..]]),
            _ => clean.push_str(part),
        }
    }
    clean
}

/// An address for a manifest: without its login, unless the secret in that is a `${VARIABLE}`.
pub fn fit_to_write(text: &str) -> String {
    let is_variable = regex!(r"://([^/@:]*:)?\$\{\w+\}@|ssh://[^/@:]*@").is_match(text);
    if is_variable {
        text.to_owned()
    } else {
        without_credentials(text).replace("://***@", "://")
    }
}

pub fn nearest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    let likeness = |other: &str| strsim::jaro_winkler(&word, other);
    known
        .into_iter()
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
}

pub fn size(bytes: u64) -> String {
    match bytes {
        0..1024 => format!("{bytes} B"),
        1024..0x10_0000 => format!("{} KiB", bytes >> 10),
        0x10_0000..0x4000_0000 => format!("{} MiB", bytes >> 20),
        _ => format!("{:.1} GiB", bytes as f64 / f64::from(1 << 30)),
    }
}

pub fn join(items: impl IntoIterator<Item = impl Display>, separator: &str) -> String {
    items
        .into_iter()
        .map(|item| item.to_string())
        .collect::<Vec<_>>()
        .join(separator)
}

/// `a`, `a and b`, `a, b and c`.
pub fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    let mut items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    match items.pop() {
        Some(last) if !items.is_empty() => format!("{} and {last}", items.join(", ")),
        last => last.unwrap_or_default(),
    }
}

/// `1 wheel`, `2 wheels`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Text that cannot move a terminal's cursor, change its colours or reorder what it shows.
pub fn printable(text: &str) -> String {
    let is_harmful = |c: char| {
        (c.is_control() && c != '\n' && c != '\t')
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    text.replace(is_harmful, "\u{fffd}")
}

/// A pattern that is written in the source, compiled on first use.
macro_rules! regex {
    ($pattern:literal) => {{
        static REGEX: std::sync::LazyLock<::regex::Regex> = std::sync::LazyLock::new(|| {
            ::regex::Regex::new($pattern).expect("the pattern is sound")
        });
        &*REGEX
    }};
}
pub(crate) use regex;

/// One word for a POSIX shell, whatever it holds.
pub fn shell_quote(text: &str) -> String {
    let plain = |c: char| c.is_ascii_alphanumeric() || "-_./:=+,@".contains(c);
    if !text.is_empty() && text.chars().all(plain) {
        text.to_owned()
    } else {
        format!("'{}'", text.replace('\'', "'\"'\"'"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_encoding_reads_like_a_clean_file() {
        let utf16 = |text: &str| {
            text.encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect::<Vec<_>>()
        };
        for bytes in [
            "a = é\r\n".into(),
            "\u{feff}a = é\n".into(),
            "a =\u{a0}é\r".into(),
            utf16("\u{feff}a = é\r\n"),
            utf16("a = é\r\n"),
            b"a = \xe9\n".to_vec(),
        ] {
            assert_eq!(decode(&bytes), "a = é\n");
        }
    }

    #[test]
    fn passwords_are_hidden() {
        assert_eq!(
            without_credentials("x = \"https://me:p@ss@host/a@b\" ssh://git@host"),
            "x = \"https://***@host/a@b\" ssh://git@host"
        );
    }
}
