//! Adds and removes keys, in whichever of TOML's ways their table is written: under a header, by
//! dotted keys, or inline.

use std::ops::Range;

use toml_edit::{Item, Key};

use super::brackets::Brackets;
use super::items::{children, extent, has_header, is_dotted, is_section, value_ends};
use super::order::Order;
use super::source::{Source, Splice};

/// Where a new key goes among the others of its table.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Placement {
    Last,
    /// In its place if they are sorted, and else last.
    InOrder,
}

#[derive(Clone, Copy)]
pub enum NewItem<'a> {
    EmptyTable,
    /// As it is to be written.
    Value(&'a str),
}

/// The innermost table that exists on the way to a key.
pub struct Parent<'a> {
    source: &'a Source,
    keys: &'a [String],
    table: Step<'a>,
    /// The innermost with a header or braces of its own. A dotted key starts from there.
    owner: Step<'a>,
}

#[derive(Clone, Copy)]
struct Step<'a> {
    item: &'a Item,
    /// How many keys lead to it.
    depth: usize,
}

struct Sibling<'a> {
    name: &'a str,
    extent: Range<usize>,
}

impl<'a> Parent<'a> {
    /// `None` if something other than a table is in the way.
    pub fn find(source: &'a Source, root: &'a Item, keys: &'a [String]) -> Option<Self> {
        let mut table = Step {
            item: root,
            depth: 0,
        };
        let mut owner = table;
        for key in keys.split_last()?.1 {
            let Some(item) = table.item.get(key) else {
                break;
            };
            item.as_table_like()?;
            let depth = table.depth + 1;
            table = Step { item, depth };
            if has_header(item) || (item.is_value() && !is_dotted(item)) {
                owner = table;
            }
        }
        Some(Self {
            source,
            keys,
            table,
            owner,
        })
    }

    /// Adds the key, which the table must lack.
    pub fn insert(&self, new: NewItem, placement: Placement) -> Vec<Splice> {
        let value = match new {
            NewItem::EmptyTable => "{}",
            NewItem::Value(value) => value,
        };
        let pair = format!("{} = {value}", dotted(&self.keys[self.owner.depth..]));
        if let Some(braces) = self.braces() {
            return braces.insert(value_ends(self.owner.item).len(), &[pair]);
        }
        let name = match (&self.keys[self.table.depth..], placement) {
            ([name], Placement::InOrder) => Some(name.as_str()),
            _ => None,
        };
        if self.takes_line(new) {
            return vec![self.insert_line(&pair, name)];
        }
        let (header, line) = match (new, self.keys) {
            (NewItem::Value(_), [parents @ .., last]) => {
                (parents, format!("{} = {value}\n", Key::new(last)))
            }
            _ => (self.keys, String::new()),
        };
        let section = format!("[{}]\n{line}", dotted(header));
        let sections = self.siblings(is_section);
        // `[tool.gpuenv]` reads best before `[tool.gpuenv.targets.a]`.
        let next = if header.len() == self.table.depth {
            sections.first()
        } else {
            first_after(&sections, name)
        };
        match next {
            Some(next) => vec![self.insert_above(next, &section)],
            None => vec![self.append_section(&section)],
        }
    }

    /// Removes the key, whose value is `item`.
    pub fn remove(&self, item: &Item) -> Vec<Splice> {
        let Some(braces) = self.braces() else {
            return remove_lines(self.source, item);
        };
        let all = value_ends(self.owner.item);
        let removed = if is_dotted(item) {
            value_ends(item)
        } else {
            Vec::from_iter(item.span().map(|span| span.end))
        };
        braces.remove(|index| all.get(index).is_some_and(|end| removed.contains(end)))
    }

    pub fn is_inline(&self) -> bool {
        self.owner.item.is_value()
    }

    fn braces(&self) -> Option<Brackets<'a>> {
        let span = self.owner.item.as_value()?.span()?;
        let ends = value_ends(self.owner.item);
        Some(Brackets::new(self.source, span, &ends))
    }

    /// Is the new key written as a line of this table, and not under a header of its own?
    fn takes_line(&self, new: NewItem) -> bool {
        let is_own_table = self.table.depth + 1 == self.keys.len();
        let follows_style = match new {
            NewItem::Value(_) => true,
            NewItem::EmptyTable => {
                self.siblings(is_section).is_empty() && !value_ends(self.table.item).is_empty()
            }
        };
        is_dotted(self.table.item)
            || (is_own_table && self.owner.depth == self.table.depth && follows_style)
    }

    fn insert_line(&self, pair: &str, name: Option<&str>) -> Splice {
        let source = self.source;
        let lines = self.siblings(|item| !is_section(item));
        if let Some(next) = first_after(&lines, name) {
            let start = next.extent.start;
            let line = format!("{}{pair}\n", source.indent(start));
            return Splice::insert(source.above_comments(start), line);
        }
        if let (Some(last), Some(end)) = (lines.last(), value_ends(self.table.item).pop()) {
            let line = format!("{}{pair}\n", source.indent(last.extent.start));
            return source.insert_lines(source.next_line(end), &line);
        }
        if self.table.depth > 0 {
            let header = self.table.item.span().unwrap_or_default();
            return source.insert_lines(source.next_line(header.start), &format!("{pair}\n"));
        }
        match self.siblings(is_section).first() {
            Some(first) => self.insert_above(first, &format!("{pair}\n")),
            None => source.insert_lines(source.plain().len(), &format!("{pair}\n")),
        }
    }

    fn append_section(&self, section: &str) -> Splice {
        let source = self.source;
        let at = match extent(self.table.item) {
            Some(extent) if self.table.depth > 0 => source.next_line(extent.end),
            _ => source.plain().len(),
        };
        let needs_gap = at > 0 && source.above_blank_line(at) == at;
        let gap = if needs_gap { "\n" } else { "" };
        source.insert_lines(at, &format!("{gap}{section}"))
    }

    fn insert_above(&self, next: &Sibling, lines: &str) -> Splice {
        let at = self.source.above_comments(next.extent.start);
        Splice::insert(at, format!("{lines}\n"))
    }

    /// The table's keys of one kind, in the order of the file.
    fn siblings(&self, is_of_kind: impl Fn(&Item) -> bool) -> Vec<Sibling<'a>> {
        let mut siblings = Vec::new();
        for (name, item) in children(self.table.item).filter(|(_, item)| is_of_kind(item)) {
            siblings.extend(extent(item).map(|extent| Sibling { name, extent }));
        }
        siblings.sort_by_key(|sibling| sibling.extent.start);
        siblings
    }
}

/// The sibling before which `name` belongs, if they are sorted.
fn first_after<'s, 'a>(siblings: &'s [Sibling<'a>], name: Option<&str>) -> Option<&'s Sibling<'a>> {
    let names: Vec<_> = siblings.iter().map(|sibling| sibling.name).collect();
    siblings.get(Order::of(&names)?.position(name?))
}

/// A header goes with the comments right above it, and with one blank line.
fn remove_lines(source: &Source, item: &Item) -> Vec<Splice> {
    let span = item.span().unwrap_or_default();
    if item.is_value() {
        return vec![Splice::delete(source.lines(span))];
    }
    let mut splices = Vec::new();
    if has_header(item) {
        let start = source.above_blank_line(source.above_comments(span.start));
        let end = value_ends(item).pop().unwrap_or(span.start);
        splices.push(Splice::delete(start..source.next_line(end)));
    }
    splices.extend(children(item).flat_map(|(_, child)| remove_lines(source, child)));
    splices
}

fn dotted(keys: &[String]) -> String {
    let keys: Vec<_> = keys.iter().map(|key| Key::new(key).to_string()).collect();
    keys.join(".")
}
