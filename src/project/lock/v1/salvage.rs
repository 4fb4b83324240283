//! Reads what it can of a lock in format 1 that does not parse as a whole.

use std::path::Path;

use serde::de::DeserializeOwned;

use super::parse::{package_in, parse_by_table, target_in};
use super::tables::{TARGET_HEADER, Table, TableKind, tables};
use super::wire::{HEADING, VERSION};
use crate::model::IndexName;
use crate::project::lock::package::LockedPackage;
use crate::project::lock::target::LockedTarget;

/// A merge breaks a few tables. Past this many the text is junk, and the rest is not read.
const MAX_BROKEN_TABLES: usize = 1000;

/// The keys that a table which does not parse can end with, if it has merely lost its other lines.
const EARLY_KEYS: [&str; 11] = [
    "name", "without", "python", "platform", "glibc", "driver", "gpus", "version", "index",
    "source", "file",
];

/// The targets whose own tables parse. A package whose table does not is kept as a bare pin.
pub fn targets(source: &str) -> Vec<LockedTarget> {
    let mut targets = Vec::new();
    let mut current: Option<LockedTarget> = None;
    let mut broken = 0;
    for table in tables(source) {
        match table.kind {
            TableKind::Head => {}
            TableKind::Target => {
                targets.extend(current.take());
                current = target_in(whole_lines(table));
                broken += usize::from(current.is_none());
            }
            TableKind::Package => {
                if let Some(target) = &mut current {
                    let package = package_in(whole_lines(table));
                    broken += usize::from(package.is_none());
                    target.packages.extend(package.or_else(|| pin(table.text)));
                }
            }
        }
        if broken > MAX_BROKEN_TABLES {
            break;
        }
    }
    targets.extend(current);
    targets
}

/// Is this text, which does not parse, the start of a lock that would?
pub fn is_cut_off(source: &str) -> bool {
    let Some(last) = tables(source).last() else {
        return false;
    };
    if last.kind == TableKind::Head {
        return format!("{HEADING}\nversion = {VERSION}\n\n{TARGET_HEADER}").starts_with(source);
    }
    let before = &source[..source.len() - last.text.len()];
    ends_early(last.text) && parse_by_table(before, Path::new("")).is_ok()
}

/// Does the text end within a size, whose last digits may be lost though it parses?
pub fn ends_in_size(source: &str) -> bool {
    let last_line = source.rsplit('\n').next().unwrap_or_default();
    key(last_line) == "size"
}

fn ends_early(table: &str) -> bool {
    let last_line = table.lines().last().unwrap_or_default();
    !table.ends_with('\n')
        || last_line.starts_with("[[")
        || last_line.ends_with(['[', ','])
        || EARLY_KEYS.contains(&key(last_line))
}

/// The table without a last line that has no end.
fn whole_lines(table: Table) -> Table {
    let length = table.text.rfind('\n').map_or(0, |index| index + 1);
    Table {
        text: &table.text[..length],
        ..table
    }
}

fn pin(table: &str) -> Option<LockedPackage> {
    let index = value(table, "index").unwrap_or(IndexName::Default);
    let bare = LockedPackage::bare(value(table, "name")?, value(table, "version")?, index);
    Some(bare)
}

/// The value on the first line with this key.
fn value<T: DeserializeOwned>(table: &str, wanted: &str) -> Option<T> {
    let line = table.lines().find(|line| key(line) == wanted)?;
    let (_, quoted) = line.split_once('=')?;
    let text = quoted.trim().strip_prefix('"')?.strip_suffix('"')?;
    toml::Value::from(text).try_into().ok()
}

fn key(line: &str) -> &str {
    line.split('=').next().unwrap_or_default().trim()
}
