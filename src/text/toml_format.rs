//! TOML for people: errors that point at the line, and output that reads well in a diff.

use std::fmt::Display;

use serde::Serialize;
use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::{DeTable, DeValue, Deserializer};
use toml_edit::{Array, DocumentMut, Item, Table, Value};

use super::{at_line, nearest};
use crate::error::{Error, ErrorCode, Result};

/// The parser holds brackets to this, and the parts of a key too, but not the two together.
const MAX_DEPTH: usize = 80;
/// A list that is longer than this on one line is written one item to a line.
const MAX_LIST_WIDTH: usize = 60;

/// Parses TOML. An error names the file, shows the line, and suggests the nearest known key.
pub fn parse_toml<T: DeserializeOwned>(
    text: &str,
    file: impl Display,
    code: ErrorCode,
) -> Result<T> {
    let explain = |error| parse_error(&error, text, &file, code);
    let table = DeTable::parse(text).map_err(explain)?;
    if table
        .get_ref()
        .values()
        .any(|value| is_deeper(value.get_ref(), MAX_DEPTH))
    {
        let message = format!("{file} is nested deeper than the limit of {MAX_DEPTH}");
        return Err(Error::input(code, message));
    }
    T::deserialize(Deserializer::from(table)).map_err(explain)
}

fn is_deeper(value: &DeValue, limit: usize) -> bool {
    let is_too_deep =
        |inner: &Spanned<DeValue>| limit == 0 || is_deeper(inner.get_ref(), limit - 1);
    match value {
        DeValue::Table(table) => table.values().any(is_too_deep),
        DeValue::Array(list) => list.iter().any(is_too_deep),
        _ => false,
    }
}

fn parse_error(error: &toml::de::Error, text: &str, file: &dyn Display, code: ErrorCode) -> Error {
    let locate = |message: &str| match error.span().and_then(|span| text.get(..span.start)) {
        Some(before) => at_line(text, before.matches('\n').count() + 1, file, message),
        None => format!("{file}: {message}"),
    };
    let message = error.message().trim();
    let Some(unknown) = parse_serde_unknown_field(message) else {
        return Error::input(code, locate(message));
    };
    let error = Error::input(code, locate(&format!("unknown key `{}`", unknown.key)));
    match nearest(unknown.key, unknown.known_keys) {
        Some(key) => error.hint(format!("the nearest known key is `{key}`")),
        None => error,
    }
}

struct UnknownField<'a> {
    key: &'a str,
    known_keys: Vec<&'a str>,
}

/// Reads serde's "unknown field `a`, expected one of `b`, `c`".
///
/// This takes a sentence apart because serde hands these names to the TOML parser's error type,
/// which keeps them in no other form.
fn parse_serde_unknown_field(message: &str) -> Option<UnknownField<'_>> {
    let rest = message.strip_prefix("unknown field ")?;
    let mut quoted = rest.split('`').skip(1).step_by(2);
    Some(UnknownField {
        key: quoted.next().unwrap_or_default(),
        known_keys: quoted.collect(),
    })
}

/// Writes TOML in which a small change touches few lines.
///
/// Each table under one of `inline_keys` takes one line, and a long list has a line for each item.
pub fn write_toml(value: &impl Serialize, inline_keys: &[&str]) -> Result<String> {
    let plain = toml::to_string(value).map_err(write_error)?;
    let mut document: DocumentMut = plain.parse().map_err(write_error)?;
    lay_out(&mut document, inline_keys);
    Ok(document.to_string())
}

fn write_error(cause: impl Display) -> Error {
    Error::system(ErrorCode::Io, format!("cannot write TOML: {cause}"))
}

fn lay_out(table: &mut Table, inline_keys: &[&str]) {
    for (mut key, item) in table.iter_mut() {
        if inline_keys.contains(&key.get()) {
            make_inline(item);
            key.leaf_decor_mut().clear();
        }
        match item {
            Item::Table(table) => lay_out(table, inline_keys),
            Item::ArrayOfTables(tables) => {
                for table in tables.iter_mut() {
                    lay_out(table, inline_keys);
                }
            }
            Item::Value(Value::Array(list)) => wrap_if_long(list),
            Item::Value(_) | Item::None => {}
        }
    }
}

fn make_inline(item: &mut Item) {
    *item = match std::mem::take(item).into_value() {
        Ok(value) => Item::Value(value),
        Err(unchanged) => unchanged,
    };
}

fn wrap_if_long(list: &mut Array) {
    if list.len() > 1 && list.to_string().len() > MAX_LIST_WIDTH {
        for value in list.iter_mut() {
            value.decor_mut().set_prefix("\n    ");
        }
        list.set_trailing_comma(true);
        list.set_trailing("\n");
    }
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;
    use serde_json::json;

    use super::*;

    #[derive(Debug, Default, Serialize, Deserialize)]
    #[serde(default, deny_unknown_fields)]
    struct Settings {
        python: String,
        driver: String,
    }

    fn misspelled_key() -> Error {
        let text = "python = '3.12'\ndirver = '470'";
        parse_toml::<Settings>(text, "a.toml", ErrorCode::BadConfig).unwrap_err()
    }

    #[test]
    fn an_error_quotes_its_line() {
        assert_eq!(
            misspelled_key().message,
            "a.toml:2: unknown key `dirver`\n\n2 | dirver = '470'"
        );
    }

    #[test]
    fn an_unknown_key_gets_the_nearest_known_one_as_a_hint() {
        assert_eq!(
            misspelled_key().hints,
            ["the nearest known key is `driver`"]
        );
    }

    #[test]
    fn dotted_keys_and_brackets_count_towards_one_depth() {
        let half = "a.".repeat(MAX_DEPTH / 2 + 1);
        let text = format!("{half}a = {{ {half}a = 1 }}");
        let error = parse_toml::<toml::Table>(&text, "a.toml", ErrorCode::BadConfig).unwrap_err();
        assert_eq!(
            error.message,
            "a.toml is nested deeper than the limit of 80"
        );
    }

    #[test]
    fn a_table_under_an_inline_key_takes_one_line() {
        let value = json!({ "gpu": { "name": "K40" } });
        assert_eq!(
            write_toml(&value, &["gpu"]).unwrap(),
            "gpu = { name = \"K40\" }\n"
        );
    }

    #[test]
    fn only_a_long_list_has_a_line_for_each_item() {
        let word = "x".repeat(MAX_LIST_WIDTH);
        let value = json!({ "long": [word, "b"], "short": ["a", "b"] });
        assert_eq!(
            write_toml(&value, &[]).unwrap(),
            format!("long = [\n    \"{word}\",\n    \"b\",\n]\nshort = [\"a\", \"b\"]\n")
        );
    }
}
