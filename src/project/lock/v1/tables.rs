//! Cuts the text of a lock at its headers, so that it can be parsed a table at a time.
//!
//! A TOML parser may take a hundred times the memory of its input, and gives up at the first error.

use std::path::Path;

use crate::error::{Error, ErrorCode, Result};
use crate::text;

pub const TARGET_HEADER: &str = "[[targets]]";
const PACKAGE_HEADER: &str = "[[targets.packages]]";

/// By [`weight`]. The largest table in practice is a target's, with a line for each dependency.
const MAX_TABLE_BYTES: usize = 1 << 20;
/// The parser's memory goes by tokens, and a string on a line of its own is four, however long.
const LISTED_STRING_WEIGHT: usize = 4;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TableKind {
    /// What stands before the first header.
    Head,
    Target,
    Package,
}

#[derive(Debug, Clone, Copy)]
pub struct Table<'a> {
    pub kind: TableKind,
    /// With its header.
    pub text: &'a str,
    /// Counted from 1.
    pub first_line: usize,
}

/// The head, which may be empty, and then each target and package.
pub fn tables(source: &str) -> impl Iterator<Item = Table<'_>> {
    let mut next = Some(table_at(source, TableKind::Head, 1));
    let mut rest = source;
    std::iter::from_fn(move || {
        let table = next?;
        rest = &rest[table.text.len()..];
        let first_line = table.first_line + table.text.lines().count();
        let kind = rest.lines().next().and_then(header_kind);
        next = kind.map(|kind| table_at(rest, kind, first_line));
        Some(table)
    })
}

/// The table with which `text` starts.
fn table_at(text: &str, kind: TableKind, first_line: usize) -> Table<'_> {
    let mut length = 0;
    for line in text.split_inclusive('\n') {
        let is_own_header = length == 0 && kind != TableKind::Head;
        if header_kind(line).is_some() && !is_own_header {
            break;
        }
        length += line.len();
    }
    Table {
        kind,
        text: &text[..length],
        first_line,
    }
}

fn header_kind(line: &str) -> Option<TableKind> {
    match line.trim() {
        TARGET_HEADER => Some(TableKind::Target),
        PACKAGE_HEADER => Some(TableKind::Package),
        _ => None,
    }
}

/// Refuses a text with a table that is too large to parse.
pub fn check_sizes(source: &str, path: &Path) -> Result<()> {
    if source.len() <= MAX_TABLE_BYTES {
        return Ok(());
    }
    let mut large = tables(source).filter(|table| table.text.len() > MAX_TABLE_BYTES);
    let Some(table) = large.find(|table| weight(table.text) > MAX_TABLE_BYTES) else {
        return Ok(());
    };
    let message = format!(
        "{}:{}: this table is larger than the limit of {}",
        path.display(),
        table.first_line,
        text::size(MAX_TABLE_BYTES as u64)
    );
    Err(Error::input(ErrorCode::TooLarge, message))
}

/// The size of a table, in which the lines of a list such as `asked` count for little.
fn weight(table: &str) -> usize {
    let line_weight = |line: &str| {
        if is_listed_string(line) {
            LISTED_STRING_WEIGHT
        } else {
            line.len()
        }
    };
    table.split_inclusive('\n').map(line_weight).sum()
}

fn is_listed_string(line: &str) -> bool {
    let rest = line.trim().strip_prefix('"');
    let inner = rest.and_then(|rest| rest.strip_suffix("\","));
    // Either would end a string, and let other tokens into the line.
    inner.is_some_and(|inner| !inner.contains('"') && !inner.contains("'''"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_line_with_a_single_string_counts_for_less_than_its_size() {
        assert_eq!(weight("    \"dependency: a\",\n"), LISTED_STRING_WEIGHT);
        let several = "    \"a\", [], [], \"b\",\n";
        assert_eq!(weight(several), several.len());
    }

    #[test]
    fn each_header_starts_a_table() {
        let source = "version = 1\n\n[[targets]]\n  [[targets.packages]]\nname = 'a'";
        let found: Vec<_> = tables(source)
            .map(|table| (table.kind, table.first_line, table.text))
            .collect();
        let expected = [
            (TableKind::Head, 1, "version = 1\n\n"),
            (TableKind::Target, 3, "[[targets]]\n"),
            (TableKind::Package, 4, "  [[targets.packages]]\nname = 'a'"),
        ];
        assert_eq!(found, expected);
    }

    #[test]
    fn a_text_that_starts_with_a_header_has_an_empty_head() {
        let texts: Vec<_> = tables("[[targets]]\n").map(|table| table.text).collect();
        assert_eq!(texts, ["", "[[targets]]\n"]);
    }
}
