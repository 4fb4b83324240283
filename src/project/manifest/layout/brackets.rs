//! Adds to and removes from what stands between brackets: a list, or an inline table.

use std::ops::Range;

use super::source::{Source, Splice};

const INDENT: &str = "    ";

pub struct Brackets<'a> {
    source: &'a Source,
    /// With the brackets themselves.
    span: Range<usize>,
    entries: Vec<Entry>,
}

struct Entry {
    start: usize,
    end: usize,
    comma: Option<usize>,
}

impl Entry {
    /// Its end, with its comma.
    fn tail(&self) -> usize {
        self.comma.map_or(self.end, |comma| comma + 1)
    }
}

impl<'a> Brackets<'a> {
    /// `ends` are where the entries end, in order.
    pub fn new(source: &'a Source, span: Range<usize>, ends: &[usize]) -> Self {
        let mut entries: Vec<Entry> = Vec::new();
        for &end in ends {
            let after_previous = entries.last().map_or(span.start + 1, Entry::tail);
            let next = source.next_token(end);
            entries.push(Entry {
                start: source.next_token(after_previous),
                end,
                comma: source.plain()[next..].starts_with(',').then_some(next),
            });
        }
        Self {
            source,
            span,
            entries,
        }
    }

    /// Gives each entry a line of its own, if all are on one line.
    pub fn unfold(&self) -> Vec<Splice> {
        if !self.source.is_one_line(self.span.clone()) {
            return Vec::new();
        }
        let outer = self.source.indent(self.span.start);
        let mut splices = Vec::new();
        let mut gap_start = self.span.start + 1;
        let mut comma = "";
        for entry in &self.entries {
            let gap = format!("{comma}\n{outer}{INDENT}");
            splices.push(Splice::replace(gap_start..entry.start, gap));
            gap_start = entry.end;
            comma = ",";
        }
        let gap = format!("{comma}\n{outer}");
        splices.push(Splice::replace(gap_start..self.span.end - 1, gap));
        splices
    }

    /// Puts `new` entries after the first `position` old ones, and before any comment on the next.
    pub fn insert(&self, position: usize, new: &[String]) -> Vec<Splice> {
        let previous = self.entries.iter().take(position).next_back();
        let next = self.entries.get(position);
        let tail = previous.map_or(self.span.start + 1, Entry::tail);
        if self.source.ends_line(tail) {
            let indent = self.indent_like(previous.or(next));
            let lines: String = new.iter().map(|new| format!("{indent}{new},\n")).collect();
            let lacks_comma = previous.filter(|previous| previous.comma.is_none());
            let mut splices = Vec::from_iter(lacks_comma.map(|last| Splice::insert(last.end, ",")));
            splices.push(Splice::insert(self.source.next_line(tail), lines));
            return splices;
        }
        let splice = match (previous, next) {
            (Some(previous), _) => self.insert_beside(previous, new),
            (None, Some(next)) => Splice::insert(next.start, new.join(", ") + ", "),
            (None, None) => Splice::insert(tail, new.join(", ")),
        };
        vec![splice]
    }

    /// For where another entry, or the closing bracket, follows `previous` on its line.
    fn insert_beside(&self, previous: &Entry, new: &[String]) -> Splice {
        let space = if self.source.starts_line(previous.start) {
            format!("\n{}", self.source.indent(previous.start))
        } else {
            " ".to_owned()
        };
        let joined = new.join(&format!(",{space}"));
        match previous.comma {
            Some(_) => Splice::insert(previous.tail(), format!("{space}{joined},")),
            None => Splice::insert(previous.tail(), format!(",{space}{joined}")),
        }
    }

    fn indent_like(&self, neighbour: Option<&Entry>) -> String {
        match neighbour.map(|entry| entry.start) {
            Some(start) if self.source.line_start(start) > self.span.start => {
                self.source.indent(start).to_owned()
            }
            _ => format!("{}{INDENT}", self.source.indent(self.span.start)),
        }
    }

    /// Removes entries, by index. One that has a line to itself takes the comment on that line along.
    pub fn remove(&self, is_removed: impl Fn(usize) -> bool) -> Vec<Splice> {
        let source = self.source;
        let mut splices = Vec::new();
        let mut last_kept = None;
        for (index, entry) in self.entries.iter().enumerate() {
            if !is_removed(index) {
                last_kept = Some(entry);
            } else if self.has_own_line(entry) {
                splices.push(Splice::delete(source.lines(entry.start..entry.end)));
            } else {
                splices.extend(self.remove_from_line(entry, last_kept));
            }
        }
        splices
    }

    fn has_own_line(&self, entry: &Entry) -> bool {
        self.source.starts_line(entry.start)
            && self.source.is_one_line(entry.end..entry.tail())
            && self.source.ends_line(entry.tail())
    }

    fn remove_from_line(&self, entry: &Entry, last_kept: Option<&Entry>) -> Vec<Splice> {
        let source = self.source;
        let Some(comma) = entry.comma else {
            // The new last entry gets no comma either, where it is on the same line.
            let beside = last_kept.filter(|kept| source.is_one_line(kept.end..entry.start));
            let start = beside.map_or(entry.start, |kept| kept.end);
            return vec![Splice::delete(start..entry.end)];
        };
        if source.ends_line(comma + 1) {
            let start = source.before_blanks(entry.start);
            return vec![
                Splice::delete(start..entry.end),
                Splice::delete(comma..comma + 1),
            ];
        }
        vec![
            Splice::delete(entry.start..entry.end),
            Splice::delete(comma..source.after_blanks(comma + 1)),
        ]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The list after `edit`. Its entries are single letters in quotes.
    fn edited(written: &str, edit: impl FnOnce(&Brackets) -> Vec<Splice>) -> String {
        let source = Source::new(written.to_owned());
        let quotes = written.match_indices('\'').map(|(index, _)| index + 1);
        let ends: Vec<_> = quotes.skip(1).step_by(2).collect();
        source.spliced(edit(&Brackets::new(&source, 0..written.len(), &ends)))
    }

    fn inserted(written: &str, position: usize) -> String {
        edited(written, |list| list.insert(position, &["'x'".to_owned()]))
    }

    fn removed(written: &str, indices: &[usize]) -> String {
        edited(written, |list| {
            list.remove(|index| indices.contains(&index))
        })
    }

    #[test]
    fn a_new_line_has_the_same_indent_and_leaves_the_comment_above() {
        for written in ["[\n  'a', # why\n]", "[\n  'a' # why\n]"] {
            assert_eq!(inserted(written, 1), "[\n  'a', # why\n  'x',\n]");
        }
    }

    #[test]
    fn a_comment_above_an_entry_stays_with_it() {
        assert_eq!(
            inserted("[\n\t# why\n\t'z',\n]", 0),
            "[\n\t'x',\n\t# why\n\t'z',\n]"
        );
    }

    #[test]
    fn an_entry_goes_beside_others_that_share_a_line() {
        assert_eq!(inserted("['a', 'b']", 0), "['x', 'a', 'b']");
        assert_eq!(inserted("['a', 'b']", 1), "['a', 'x', 'b']");
        assert_eq!(inserted("['a',\n 'b']", 2), "['a',\n 'b',\n 'x']");
    }

    #[test]
    fn only_a_list_on_one_line_is_unfolded() {
        let unfolded = |written| edited(written, |list| list.unfold());
        assert_eq!(unfolded("[ 'a','b', ]"), "[\n    'a',\n    'b',\n]");
        assert_eq!(unfolded("[]"), "[\n]");
        assert_eq!(unfolded("['a',\n'b']"), "['a',\n'b']");
    }

    #[test]
    fn a_removed_entry_takes_only_its_own_comment() {
        let written = "[\n  'a', # one\n  # two\n  'b', # three\n  'c' # four\n]";
        assert_eq!(removed(written, &[1, 2]), "[\n  'a', # one\n  # two\n]");
    }

    #[test]
    fn a_removed_entry_leaves_no_gap_in_its_line() {
        assert_eq!(removed("['a', 'b', 'c']", &[0]), "['b', 'c']");
        assert_eq!(removed("['a', 'b', 'c']", &[1, 2]), "['a']");
        assert_eq!(removed("['a', 'b', # why\n]", &[1]), "['a', # why\n]");
    }
}
