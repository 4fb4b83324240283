//! A TOML text that can be asked for its values, and edited.

use std::collections::{BTreeMap, BTreeSet};

use toml_edit::{Array, Document, Item, Value};

use super::brackets::Brackets;
use super::order::Order;
use super::source::{Source, Splice};
use super::tables::{NewItem, Parent, Placement};

/// Each edit parses the text again, so make many changes to one list in one call. An error is the
/// cause alone, without the file's name.
pub struct TomlText {
    source: Source,
    document: Document<String>,
}

impl TomlText {
    pub fn parse(text: String) -> Result<Self, String> {
        let source = Source::new(text);
        let document = Document::parse(source.plain().to_owned());
        Ok(Self {
            document: document.map_err(|error| error.message().to_owned())?,
            source,
        })
    }

    pub fn text(&self) -> &str {
        self.source.text()
    }

    pub fn get(&self, keys: &[String]) -> Option<&Item> {
        let root = self.document.as_item();
        keys.iter().try_fold(root, |item, key| item.get(key))
    }

    /// The strings of a list, by their index in it. An absent list has none.
    pub fn strings(&self, keys: &[String]) -> BTreeMap<usize, &str> {
        let values = self.get(keys).and_then(Item::as_array).into_iter();
        let indexed = values.flatten().enumerate();
        indexed
            .filter_map(|(index, value)| Some((index, value.as_str()?)))
            .collect()
    }

    /// Is the key set to `value`, in whatever spelling?
    pub fn holds(&self, keys: &[String], value: &Value) -> bool {
        let meaning = |written: &str| written.parse::<toml::Value>().ok();
        let span = self
            .get(keys)
            .and_then(Item::as_value)
            .and_then(Value::span);
        span.is_some_and(|span| meaning(&self.source.plain()[span]) == meaning(&written(value)))
    }

    pub fn set(&mut self, keys: &[String], value: &Value) -> Result<(), String> {
        if self.holds(keys, value) {
            return Ok(());
        }
        let Some(old) = self.get(keys) else {
            return self.insert(keys, NewItem::Value(&written(value)), Placement::Last);
        };
        let span = old.as_value().and_then(Value::span);
        let span = span.ok_or_else(|| wrong_type(keys, "value"))?;
        self.apply(vec![Splice::replace(span, written(value))])
    }

    /// Puts comment lines above a key. One in an inline table can have none.
    pub fn comment_above(&mut self, keys: &[String], comment: &str) -> Result<(), String> {
        let Some(span) = self
            .get(keys)
            .and_then(Item::as_value)
            .and_then(Value::span)
        else {
            return Ok(());
        };
        let text = self.text();
        let start = text[..span.start].rfind('\n').map_or(0, |end| end + 1);
        let before = &text[start..span.start];
        if before.contains('{') {
            return Ok(());
        }
        let indent = &before[..before.len() - before.trim_start().len()];
        let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
        let lines = comment
            .lines()
            .map(|line| format!("{indent}# {line}{newline}"));
        self.apply(vec![Splice::replace(
            start..start,
            lines.collect::<String>(),
        )])
    }

    /// Adds an empty table, in order, unless it is there.
    pub fn ensure_table(&mut self, keys: &[String]) -> Result<(), String> {
        match self.get(keys) {
            Some(_) => Ok(()),
            None => self.insert(keys, NewItem::EmptyTable, Placement::InOrder),
        }
    }

    /// False if there is no such key.
    pub fn remove(&mut self, keys: &[String]) -> Result<bool, String> {
        let Some(item) = self.get(keys) else {
            return Ok(false);
        };
        self.apply(self.parent(keys)?.remove(item))?;
        Ok(true)
    }

    /// Adds strings to a list: each in its place if the list is sorted, and else at the end.
    /// `placement` is that of the list itself, should it be new.
    pub fn add_strings(
        &mut self,
        keys: &[String],
        new: Vec<String>,
        placement: Placement,
    ) -> Result<(), String> {
        if new.is_empty() {
            return Ok(());
        }
        if self.get(keys).is_none() {
            self.insert(keys, NewItem::Value("[]"), placement)?;
        }
        // git merges by lines. But an inline table is meant to stay on one.
        if !self.parent(keys)?.is_inline() {
            self.apply(self.brackets(keys)?.unfold())?;
        }
        let brackets = self.brackets(keys)?;
        let quote = self.usual_quote(keys)?;
        let mut splices = Vec::new();
        for (position, strings) in self.positions(keys, new)? {
            let literals: Vec<_> = strings.iter().map(|new| literal(new, quote)).collect();
            splices.extend(brackets.insert(position, &literals));
        }
        self.apply(splices)
    }

    /// Replaces strings of a list, by index.
    pub fn replace_strings(
        &mut self,
        keys: &[String],
        new: &BTreeMap<usize, String>,
    ) -> Result<(), String> {
        let mut splices = Vec::new();
        for (&index, text) in new {
            if let Some(old) = self.list(keys)?.get(index)
                && let Some(span) = old.span()
            {
                splices.push(Splice::replace(span, literal(text, self.quote_of(old))));
            }
        }
        self.apply(splices)
    }

    pub fn remove_entries(
        &mut self,
        keys: &[String],
        indices: &BTreeSet<usize>,
    ) -> Result<(), String> {
        if indices.is_empty() {
            return Ok(());
        }
        self.apply(
            self.brackets(keys)?
                .remove(|index| indices.contains(&index)),
        )
    }

    /// The new strings, by how many of the list's entries come before them.
    fn positions(
        &self,
        keys: &[String],
        mut new: Vec<String>,
    ) -> Result<BTreeMap<usize, Vec<String>>, String> {
        let length = self.list(keys)?.len();
        let (indices, old): (Vec<_>, Vec<_>) = self.strings(keys).into_iter().unzip();
        let Some(order) = Order::of(&old) else {
            return Ok(BTreeMap::from([(length, new)]));
        };
        order.sort(&mut new);
        let mut positions: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for text in new {
            // Entries that are no strings, such as `{ include-group = "a" }`, stay at their end.
            let next = indices.get(order.position(&text)).copied();
            let after_last = indices.last().map_or(length, |last| last + 1);
            let position = next.unwrap_or(after_last);
            positions.entry(position).or_default().push(text);
        }
        Ok(positions)
    }

    fn usual_quote(&self, keys: &[String]) -> Result<Quote, String> {
        let strings = self.list(keys)?.iter().filter(|value| value.is_str());
        let mut quotes = strings.map(|value| self.quote_of(value)).peekable();
        if quotes.peek().is_some() && quotes.all(|quote| quote == Quote::Single) {
            return Ok(Quote::Single);
        }
        Ok(Quote::Double)
    }

    fn quote_of(&self, string: &Value) -> Quote {
        match string.span() {
            Some(span) if self.source.plain()[span.start..].starts_with('\'') => Quote::Single,
            _ => Quote::Double,
        }
    }

    fn list(&self, keys: &[String]) -> Result<&Array, String> {
        let list = self.get(keys).and_then(Item::as_array);
        list.ok_or_else(|| wrong_type(keys, "list"))
    }

    fn brackets(&self, keys: &[String]) -> Result<Brackets<'_>, String> {
        let list = self.list(keys)?;
        let span = list.span().ok_or_else(|| wrong_type(keys, "list"))?;
        let spans = list.iter().filter_map(Value::span);
        let ends: Vec<_> = spans.map(|span| span.end).collect();
        Ok(Brackets::new(&self.source, span, &ends))
    }

    fn parent<'a>(&'a self, keys: &'a [String]) -> Result<Parent<'a>, String> {
        Parent::find(&self.source, self.document.as_item(), keys)
            .ok_or_else(|| wrong_type(keys, "key of a table"))
    }

    fn insert(
        &mut self,
        keys: &[String],
        new: NewItem,
        placement: Placement,
    ) -> Result<(), String> {
        self.apply(self.parent(keys)?.insert(new, placement))
    }

    fn apply(&mut self, splices: Vec<Splice>) -> Result<(), String> {
        if !splices.is_empty() {
            *self = Self::parse(self.source.spliced(splices))?;
        }
        Ok(())
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Quote {
    Single,
    Double,
}

/// A string in TOML's syntax, in the `preferred` quotes if those can hold it.
fn literal(text: &str, preferred: Quote) -> String {
    if preferred == Quote::Single && !text.contains(|c: char| c == '\'' || c.is_control()) {
        format!("'{text}'")
    } else {
        Value::from(text).to_string()
    }
}

/// Without any white space around it.
fn written(value: &Value) -> String {
    value.clone().decorated("", "").to_string()
}

fn wrong_type(keys: &[String], expected: &str) -> String {
    format!("`{}` is not a {expected}", keys.join("."))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn keys(dotted: &str) -> Vec<String> {
        dotted.split('.').map(str::to_owned).collect()
    }

    fn edited<T>(source: &str, edit: impl FnOnce(&mut TomlText) -> Result<T, String>) -> String {
        let mut toml = TomlText::parse(source.to_owned()).unwrap();
        edit(&mut toml).unwrap();
        toml.text().to_owned()
    }

    fn added(source: &str, list: &str, new: &[&str]) -> String {
        let new = new.iter().map(ToString::to_string).collect();
        edited(source, |toml| {
            toml.add_strings(&keys(list), new, Placement::InOrder)
        })
    }

    fn with_table(source: &str, table: &str) -> String {
        edited(source, |toml| {
            toml.ensure_table(&keys(table))?;
            toml.set(&keys(&format!("{table}.k")), &1.into())
        })
    }

    fn without(source: &str, key: &str) -> String {
        edited(source, |toml| toml.remove(&keys(key)))
    }

    #[test]
    fn strings_go_in_order_and_in_the_quotes_of_the_list() {
        assert_eq!(
            added("l = ['b', { x = 1 }]", "l", &["c", "a"]),
            "l = [\n    'a',\n    'b',\n    'c',\n    { x = 1 },\n]"
        );
    }

    #[test]
    fn a_list_in_an_inline_table_stays_on_its_line() {
        assert_eq!(
            added("t = { a.l = ['b'] }\n", "t.a.l", &["a"]),
            "t = { a.l = ['a', 'b'] }\n"
        );
        assert_eq!(
            added("t = { a.l = [] }\n", "t.a.m", &["a"]),
            "t = { a.l = [], a.m = [\"a\"] }\n"
        );
    }

    #[test]
    fn a_new_key_goes_in_order_and_above_the_comment_on_the_next() {
        assert_eq!(
            added("[t]\na = []\n# why\nc = []\n", "t.b", &["x"]),
            "[t]\na = []\nb = [\n    \"x\",\n]\n# why\nc = []\n"
        );
    }

    #[test]
    fn a_key_of_the_root_goes_before_the_first_header() {
        let set = edited("# Ours\n\n[t]\n", |toml| toml.set(&keys("k"), &1.into()));
        assert_eq!(set, "# Ours\n\nk = 1\n\n[t]\n");
    }

    #[test]
    fn a_table_gets_its_header_before_those_of_its_children() {
        let set = edited("[t.a]\n", |toml| toml.set(&keys("t.k"), &1.into()));
        assert_eq!(set, "[t]\nk = 1\n\n[t.a]\n");
    }

    #[test]
    fn a_new_table_is_written_like_its_siblings() {
        for (source, expected) in [
            ("[t.a]\n\n[t.c]\n", "[t.a]\n\n[t.b]\nk = 1\n\n[t.c]\n"),
            ("[t.a]\n\n[u]\n", "[t.a]\n\n[t.b]\nk = 1\n\n[u]\n"),
            ("[t]\na = {}\n", "[t]\na = {}\nb = {k = 1}\n"),
            ("t.a.k = 0\nu = 0", "t.a.k = 0\nt.b = {k = 1}\nu = 0"),
            ("t = { a = {} }", "t = { a = {}, b = {k = 1} }"),
            ("u = 0", "u = 0\n\n[t.b]\nk = 1\n"),
        ] {
            assert_eq!(with_table(source, "t.b"), expected);
        }
    }

    #[test]
    fn a_table_is_removed_however_it_is_written() {
        for (source, expected) in [
            (
                "u = 0\n\n# b\n[t.b]\nk = 1\n\n# v\n[v]\n",
                "u = 0\n\n# v\n[v]\n",
            ),
            ("t.b.k = 1\nu = 0\nt.b.l = [\n]\n", "u = 0\n"),
            ("[t]\nb = { k = 1 } # b\nc = 1\n", "[t]\nc = 1\n"),
            ("t = { b.k = 1, c = 1, b.l = 2 }", "t = { c = 1 }"),
        ] {
            assert_eq!(without(source, "t.b"), expected);
        }
    }

    #[test]
    fn a_value_that_is_there_keeps_its_spelling() {
        let source = "k = [ 'a', # why\n]\n";
        let value = Value::from_iter(["a"]);
        assert_eq!(edited(source, |toml| toml.set(&keys("k"), &value)), source);
    }
}
