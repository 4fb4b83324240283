//! The `${VARIABLES}` of a URL, which stand in for their values wherever it is shown or stored.
//!
//! A suffix names a form of the value. A value with slashes is `${NAME.1}/${NAME.2}/${NAME.last}`,
//! so that `../` in a link climbs as far as it would in the real URL. `${NAME.encoded}` is the
//! value as a server wrote it back, percent-encoded.

use std::borrow::Cow;
use std::ops::Range;

use super::edit::{self, Edit};
use crate::text::pattern::regex;

pub struct Variable<'a> {
    /// With its braces.
    pub range: Range<usize>,
    pub name: &'a str,
}

pub fn variables_in(text: &str) -> impl Iterator<Item = Variable<'_>> {
    between(text, "${", "}")
}

/// Is the text one variable, and nothing else?
pub fn is_variable(text: &str) -> bool {
    variables_in(text).any(|variable| variable.range.len() == text.len())
}

fn between<'a>(text: &'a str, open: &'a str, close: &'a str) -> impl Iterator<Item = Variable<'a>> {
    text.match_indices(open).filter_map(move |(start, _)| {
        let rest = &text[start + open.len()..];
        let length = rest.find(|character| !is_in_name(character))?;
        let end = start + open.len() + length + close.len();
        (length > 0 && rest[length..].starts_with(close)).then_some(Variable {
            range: start..end,
            name: &rest[..length],
        })
    })
}

fn is_in_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '.' | '-')
}

/// Puts what `value_of` gives in the place of each variable. One that gets `None` stays.
pub fn replace_variables<E>(
    text: &str,
    mut value_of: impl FnMut(&str) -> Result<Option<String>, E>,
) -> Result<String, E> {
    let mut edits = Vec::new();
    for variable in variables_in(text) {
        if let Some(value) = value_of(variable.name)? {
            edits.push(Edit::new(variable.range, value));
        }
    }
    Ok(edit::apply(text, edits))
}

/// `$%7BNAME%7D`, as a parsed URL has it, becomes `${NAME}`.
pub fn decode_variables(text: &str) -> String {
    let edits = between(text, "$%7B", "%7D")
        .map(|variable| Edit::new(variable.range, format!("${{{}}}", variable.name)));
    edit::apply(text, edits)
}

/// For a package's metadata on its way to uv's parser, which would fill in `${NAME}`, and quote the
/// value in its errors. `$%7BNAME%7D` means the same in a URL. `${PROJECT_ROOT}` is a folder.
pub fn encode_variables(metadata: &[u8]) -> Cow<'_, [u8]> {
    if memchr::memmem::find(metadata, b"${").is_none() {
        return Cow::Borrowed(metadata);
    }
    let text = String::from_utf8_lossy(metadata);
    let edits = variables_in(&text)
        .filter(|variable| variable.name != "PROJECT_ROOT")
        .map(|variable| Edit::new(variable.range, format!("$%7B{}%7D", variable.name)));
    Cow::Owned(edit::apply(&text, edits).into_bytes())
}

/// A parsed URL's text, with each variable as the user wrote it.
pub fn show_variables(url: &str) -> String {
    if !url.contains('$') {
        return url.to_owned();
    }
    let decoded = decode_variables(url).replace(".encoded}", "}");
    let in_parts = regex!(r"\$\{(\w+)\.1\}(?:/\$\{\w+\.\d+\})*/\$\{\w+\.last\}");
    in_parts.replace_all(&decoded, "$${$1}").into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_name_in_braces_is_a_variable() {
        let names: Vec<_> = variables_in("$A ${} ${B C} ${D} ${E").collect();
        assert_eq!(names.len(), 1);
        assert_eq!(names[0].name, "D");
    }

    #[test]
    fn decoding_undoes_encoding() {
        let encoded = encode_variables(b"/${A}/%7B/${B}");
        let encoded = String::from_utf8_lossy(&encoded);
        assert_eq!(encoded, "/$%7BA%7D/%7B/$%7BB%7D");
        assert_eq!(decode_variables(&encoded), "/${A}/%7B/${B}");
    }

    #[test]
    fn the_forms_of_a_value_are_shown_as_its_variable() {
        let url = "/$%7BA.1%7D/$%7BA.2%7D/$%7BA.last%7D/x?t=${B.encoded}";
        assert_eq!(show_variables(url), "/${A}/x?t=${B}");
    }
}
