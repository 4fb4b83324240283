//! Adds to and removes from a TOML list, keeping its layout and its comments.
//!
//! `toml_edit` stores the text between two entries as the prefix of the second. A comment at the
//! end of a line therefore belongs to the entry on the next line, or to the list's trailing text.

use toml_edit::{Array, RawString, Value};

const DEFAULT_INDENT: &str = "    ";

/// Appends an entry: on a line of its own, if the list is written over several lines.
pub fn push(list: &mut Array, entry: &str) {
    let Some(indent) = indent(list) else {
        list.push(entry);
        return;
    };
    // Without a final comma, a comment after the last entry is that entry's suffix.
    let mut after_last = String::new();
    if let Some(last) = list.iter_mut().last() {
        after_last.push_str(as_text(last.decor().suffix()));
        last.decor_mut().set_suffix("");
    }
    after_last.push_str(trailing(list));
    let (comments, before_bracket) = after_last.rsplit_once('\n').unwrap_or_default();

    let mut value = Value::from(entry);
    value
        .decor_mut()
        .set_prefix(format!("{comments}\n{indent}"));
    list.set_trailing(format!("\n{before_bracket}"));
    list.set_trailing_comma(true);
    list.push_formatted(value);
}

/// The indent for a new line, if the last entry or the closing bracket starts a line.
fn indent(list: &Array) -> Option<String> {
    let last_prefix = list.iter().last().map(prefix).unwrap_or_default();
    match last_prefix.rsplit_once('\n') {
        Some((_, indent)) => Some(indent.to_owned()),
        None if trailing(list).contains('\n') => Some(DEFAULT_INDENT.to_owned()),
        None => None,
    }
}

/// Removes an entry, with the comment on its own line and no other.
pub fn remove(list: &mut Array, index: usize) {
    let removed = list.remove(index);
    let before = prefix(&removed);
    if let Some(next) = list.get_mut(index) {
        let joined = close_gap(before, prefix(next));
        next.decor_mut().set_prefix(joined);
    } else if before.contains('\n') {
        let after = format!("{}\n", trailing(list).trim_end());
        list.set_trailing(close_gap(before, &after));
    }
}

/// Joins the text that stood before a removed entry to the text that stood after it.
fn close_gap(before: &str, after: &str) -> String {
    let Some(line_end) = after.find('\n') else {
        return before.to_owned();
    };
    match before.rsplit_once('\n') {
        Some((earlier_lines, _indent)) => format!("{earlier_lines}{}", &after[line_end..]),
        None => after.to_owned(),
    }
}

fn prefix(value: &Value) -> &str {
    as_text(value.decor().prefix())
}

fn trailing(list: &Array) -> &str {
    as_text(Some(list.trailing()))
}

fn as_text(raw: Option<&RawString>) -> &str {
    raw.and_then(RawString::as_str).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edited(written: &str, edit: impl FnOnce(&mut Array)) -> String {
        let mut value: Value = written.parse().unwrap();
        edit(value.as_array_mut().unwrap());
        value.to_string()
    }

    #[test]
    fn a_list_on_one_line_stays_on_one_line() {
        assert_eq!(edited("['a']", |list| push(list, "b")), "['a', \"b\"]");
    }

    #[test]
    fn a_new_line_has_the_same_indent_and_leaves_the_comment_above() {
        for written in ["[\n  'a', # why\n]", "[\n  'a' # why\n]"] {
            let list = edited(written, |list| push(list, "b"));
            assert_eq!(list, "[\n  'a', # why\n  \"b\",\n]");
        }
    }

    #[test]
    fn a_removed_entry_takes_only_its_own_comment() {
        let written = "[\n  'a', # one\n  'b', # two\n  'c', # three\n]";
        assert_eq!(
            edited(written, |list| remove(list, 1)),
            "[\n  'a', # one\n  'c', # three\n]"
        );
        assert_eq!(
            edited(written, |list| remove(list, 2)),
            "[\n  'a', # one\n  'b', # two\n]"
        );
    }
}
