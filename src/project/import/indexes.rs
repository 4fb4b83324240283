//! Turns pip's index options into an `[indexes]` table that finds the same packages.

use indexmap::IndexSet;
use toml_edit::Value;

use super::note::Note;
use super::statement::IndexKind;
use crate::settings::{PYTORCH_URL, is_public_index};
use crate::text;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct ImportedIndex {
    pub kind: IndexKind,
    /// A URL with any credentials, or a path from the manifest's folder.
    pub location: String,
}

/// The options as they were read.
#[derive(Default)]
pub struct IndexOptions {
    /// In the order written.
    pub indexes: IndexSet<ImportedIndex>,
    /// As for pip, the last `--index-url` counts.
    pub last_default: Option<String>,
    /// Whether `--no-index` was given.
    pub only_links: bool,
    /// Whether a `--find-links` named a page of the PyTorch index.
    pub links_to_pytorch: bool,
    pub keeps_credentials: bool,
}

/// The lines of `[indexes]`, and what to tell the user of them.
#[derive(Default)]
pub struct IndexTable {
    pub lines: Vec<String>,
    pub notes: Vec<Note>,
}

impl IndexOptions {
    pub fn add(&mut self, index: ImportedIndex) {
        if index.kind == IndexKind::Default {
            self.last_default = Some(index.location.clone());
        }
        self.indexes.insert(index);
    }

    pub fn to_table(&self) -> IndexTable {
        let mut table = IndexTable::default();
        // Every other index hides the default one. So where the public index is the extra one, it
        // must become the default, or a public package would hide a private one of its name.
        let has_public_extra = self.indexes.iter().any(ImportedIndex::is_public_extra);
        for index in self.indexes.iter().filter(|index| self.counts(index)) {
            let url = index.location.clone();
            if self.only_links && index.kind != IndexKind::Links {
                table.notes.push(Note::SwitchedOffIndex { url });
            } else if index.is_public_extra() {
                table.notes.push(Note::PublicIndex { url });
            } else if has_public_extra && index.kind == IndexKind::Default && !is_public_index(&url)
            {
                self.add_line(&mut table, IndexKind::Extra, &url);
            } else {
                self.add_line(&mut table, index.kind, &url);
            }
        }
        if !self.only_links && !has_public_extra {
            table.notes.extend(self.order_notes());
        }
        if self.only_links {
            table.lines.push("default = \"off\"".to_owned());
            if self.links_to_pytorch {
                table.lines.push(format!("pytorch = \"{PYTORCH_URL}\""));
            }
        }
        table
    }

    fn add_line(&self, table: &mut IndexTable, kind: IndexKind, written: &str) {
        let number = table.lines.len() + 1;
        let url = if self.keeps_credentials {
            written.to_owned()
        } else {
            text::strip_literal_credentials(written)
        };
        let (name, value) = match kind {
            IndexKind::Default => ("default".to_owned(), Value::from(&url)),
            IndexKind::Extra => (format!("extra-{number}"), Value::from(&url)),
            IndexKind::Links => (
                format!("links-{number}"),
                Value::from_iter([("links", &url)]),
            ),
        };
        table.lines.push(format!("{name} = {value}"));
        if url != written {
            table.notes.push(Note::IndexCredentials { name, url });
        }
    }

    /// pip would take the newest release from any index, so the file does not say which of them is
    /// the private one.
    fn order_notes(&self) -> Vec<Note> {
        let default = match &self.last_default {
            Some(default) if !is_public_index(default) => default,
            _ => return Vec::new(),
        };
        self.indexes
            .iter()
            .filter(|index| index.kind == IndexKind::Extra && self.counts(index))
            .map(|index| Note::SearchedFirst {
                extra: text::strip_credentials(&index.location),
                default: text::strip_credentials(default),
            })
            .collect()
    }

    /// Not so an `--index-url` that a later one replaces, or an extra index that repeats it.
    fn counts(&self, index: &ImportedIndex) -> bool {
        let is_default = self.last_default.as_ref() == Some(&index.location);
        match index.kind {
            IndexKind::Default => is_default,
            IndexKind::Extra => !is_default,
            IndexKind::Links => true,
        }
    }
}

impl ImportedIndex {
    fn is_public_extra(&self) -> bool {
        self.kind == IndexKind::Extra && is_public_index(&self.location)
    }
}

#[cfg(test)]
mod tests {
    use uv_distribution_types::IndexLocations;

    use super::*;
    use IndexKind::{Default as Main, Extra, Links};

    fn options(written: &[(IndexKind, &str)]) -> IndexOptions {
        let mut options = IndexOptions::default();
        for &(kind, location) in written {
            let location = location.to_owned();
            options.add(ImportedIndex { kind, location });
        }
        options
    }

    fn lines(options: &IndexOptions) -> String {
        options.to_table().lines.join("; ").replace('"', "")
    }

    #[test]
    fn an_index_that_is_extra_first_still_becomes_the_default() {
        let options = options(&[(Main, "./a"), (Extra, "./b"), (Main, "./b")]);
        assert_eq!(lines(&options), "default = ./b");
    }

    #[test]
    fn the_public_index_never_hides_a_private_one() {
        let built_in = IndexLocations::default();
        let public = format!("{}/", built_in.default_index().unwrap().url());
        let options = options(&[(Main, "./a"), (Extra, &public), (Extra, "./b")]);
        assert_eq!(lines(&options), "extra-1 = ./a; extra-2 = ./b");
    }

    #[test]
    fn without_an_index_only_the_links_are_left() {
        let mut options = options(&[(Main, "./a"), (Extra, "./b"), (Links, "./c")]);
        options.only_links = true;
        assert_eq!(lines(&options), "links-1 = { links = ./c }; default = off");
    }
}
