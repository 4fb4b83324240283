//! How a parsed item is written, and where.

use std::ops::Range;

use toml_edit::Item;

pub fn children(item: &Item) -> impl Iterator<Item = (&str, &Item)> {
    item.as_table_like()
        .into_iter()
        .flat_map(|table| table.iter())
}

/// Is it a table that only keys such as `a.b = 1` make?
pub fn is_dotted(item: &Item) -> bool {
    item.as_table_like().is_some_and(|table| table.is_dotted())
}

pub fn has_header(item: &Item) -> bool {
    let table = item.as_table();
    table.is_some_and(|table| !table.is_dotted() && !table.is_implicit())
}

/// Is it written under headers, its own or its children's?
pub fn is_section(item: &Item) -> bool {
    !item.is_value() && !is_dotted(item)
}

/// Where each value ends that stands in the table's own lines or braces, in order.
pub fn value_ends(table: &Item) -> Vec<usize> {
    let mut ends = Vec::new();
    for (_, item) in children(table) {
        if is_dotted(item) {
            ends.extend(value_ends(item));
        } else if item.is_value() {
            ends.extend(item.span().map(|span| span.end));
        }
    }
    ends.sort_unstable();
    ends
}

/// From a place on the first line of an item, with all below it, to one on its last.
pub fn extent(item: &Item) -> Option<Range<usize>> {
    if item.is_value() && !is_dotted(item) {
        return item.span();
    }
    let mut parts: Vec<_> = children(item)
        .filter_map(|(_, child)| extent(child))
        .collect();
    if has_header(item) {
        parts.extend(item.span().map(|header| header.start..header.start));
    }
    for table in item.as_array_of_tables().into_iter().flatten() {
        parts.extend(table.span().map(|header| header.start..header.start));
        parts.extend(table.iter().filter_map(|(_, child)| extent(child)));
    }
    parts
        .into_iter()
        .reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))
}
