//! What uv's settings say of indexes. `uv.toml` and `[tool.uv]` share these keys.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;

use super::index_entry::{ERROR_STATUSES, IndexEntry};
use crate::error::{ErrorCode, Result};
use crate::model::IndexRole;
use crate::text;

pub const UV_TOML: &str = "uv.toml";

/// The keys that decide how uv reaches or chooses among indexes, and that gpuenv does not follow.
const UNFOLLOWED_KEYS: [&str; 3] = ["index-strategy", "keyring-provider", "allow-insecure-host"];
/// The same among the keys of one index.
const UNFOLLOWED_INDEX_KEYS: [&str; 2] = ["authenticate", "exclude-newer"];
/// The values of such keys that ask for what gpuenv does anyway.
pub(super) const USUAL_VALUES: [&str; 3] = ["first-index", "disabled", "auto"];

/// A `uv.toml`.
#[derive(Debug, Default, Deserialize)]
pub struct UvConfig {
    #[serde(flatten)]
    pub keys: UvIndexKeys,
    /// The settings of `uv pip`.
    #[serde(default)]
    pub pip: UvIndexKeys,
    #[serde(flatten)]
    others: BTreeMap<String, toml::Value>,
}

/// The keys that declare indexes.
#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "kebab-case", default)]
pub struct UvIndexKeys {
    index: Vec<IndexTable>,
    index_url: Option<String>,
    extra_index_url: Vec<String>,
    find_links: Vec<String>,
    /// Switches off all but `find-links`.
    pub no_index: bool,
}

/// One `[[index]]`.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
struct IndexTable {
    name: Option<String>,
    url: String,
    format: Option<String>,
    #[serde(default)]
    explicit: bool,
    #[serde(default)]
    default: bool,
    #[serde(default)]
    ignore_error_codes: Vec<u16>,
    #[serde(flatten)]
    others: BTreeMap<String, toml::Value>,
}

/// An index, under whichever key it is declared.
#[derive(Debug, Clone)]
pub struct UvIndex {
    /// Such as `index` or `find-links`.
    pub key: &'static str,
    pub name: Option<String>,
    pub entry: IndexEntry,
    pub is_default: bool,
    pub unfollowed_keys: Vec<&'static str>,
}

impl UvConfig {
    pub fn parse(path: &Path, source: &str) -> Result<Self> {
        text::parse_toml(source, path.display(), ErrorCode::BadConfig)
    }

    /// The keys that bear on indexes without declaring one, and ask for something unusual.
    pub fn unfollowed_keys(&self) -> Vec<&'static str> {
        unusual_keys(&UNFOLLOWED_KEYS, &self.others)
    }
}

impl UvIndexKeys {
    /// In the order in which uv searches them, were there no default one among them.
    pub fn indexes(&self) -> Vec<UvIndex> {
        let mut indexes: Vec<_> = self.index.iter().map(IndexTable::index).collect();
        for url in &self.extra_index_url {
            indexes.push(UvIndex::unnamed("extra-index-url", IndexEntry::at(url)));
        }
        for location in &self.find_links {
            let entry = IndexEntry {
                links: Some(location.clone()),
                ..IndexEntry::default()
            };
            indexes.push(UvIndex::unnamed("find-links", entry));
        }
        if let Some(url) = &self.index_url {
            indexes.push(UvIndex {
                is_default: true,
                ..UvIndex::unnamed("index-url", IndexEntry::at(url))
            });
        }
        indexes
    }
}

impl IndexTable {
    fn index(&self) -> UvIndex {
        let mut entry = IndexEntry {
            ignore_error_codes: self.ignore_error_codes.clone(),
            // Unlike `find-links`, a flat index hides the later ones.
            uv_role: Some(if self.explicit {
                IndexRole::PinnedOnly
            } else {
                IndexRole::Hides
            }),
            ..IndexEntry::default()
        };
        entry
            .ignore_error_codes
            .retain(|code| ERROR_STATUSES.contains(code));
        if self.default {
            entry.uv_name.clone_from(&self.name);
        }
        if self.format.as_deref() == Some("flat") {
            entry.links = Some(self.url.clone());
        } else {
            entry.url = Some(self.url.clone());
        }
        UvIndex {
            key: "index",
            name: self.name.clone(),
            entry,
            is_default: self.default,
            unfollowed_keys: unusual_keys(&UNFOLLOWED_INDEX_KEYS, &self.others),
        }
    }
}

impl UvIndex {
    fn unnamed(key: &'static str, entry: IndexEntry) -> Self {
        Self {
            key,
            name: None,
            entry,
            is_default: false,
            unfollowed_keys: Vec::new(),
        }
    }

    /// Does it serve only the packages whose source names it?
    pub fn is_explicit(&self) -> bool {
        self.entry.role() == IndexRole::PinnedOnly
    }

    /// Puts `folder`, that of the file which declares it, before a relative path.
    pub fn rebased(mut self, folder: &Path) -> Self {
        let location = self.entry.location().trim();
        if !location.contains("://") && !location.starts_with(['~', '$']) {
            let path = folder.join(location).display().to_string();
            self.entry.set_location(path);
        }
        self
    }
}

fn unusual_keys(keys: &[&'static str], table: &BTreeMap<String, toml::Value>) -> Vec<&'static str> {
    let is_usual = |value: &toml::Value| {
        value
            .as_str()
            .is_some_and(|text| USUAL_VALUES.contains(&text))
    };
    let is_unusual = |key: &&str| table.get(*key).is_some_and(|value| !is_usual(value));
    keys.iter().copied().filter(is_unusual).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(source: &str) -> UvConfig {
        UvConfig::parse(Path::new(UV_TOML), source).unwrap()
    }

    #[test]
    fn index_tables_come_before_the_older_keys() {
        let config = parse("index-url = 'c'\nextra-index-url = ['b']\nindex = [{ url = 'a' }]");
        let indexes = config.keys.indexes();
        assert_eq!(
            text::join(indexes.iter().map(|index| index.entry.location()), ""),
            "abc"
        );
    }

    #[test]
    fn a_key_that_asks_for_what_gpuenv_does_anyway_is_not_named() {
        let config = parse("index-strategy = 'first-index'\nkeyring-provider = 'subprocess'");
        assert_eq!(config.unfollowed_keys(), ["keyring-provider"]);
    }

    #[test]
    fn a_relative_path_starts_at_the_files_folder() {
        let indexes = parse("find-links = ['wheels', '/srv', '~/x', 'http://a']")
            .keys
            .indexes();
        let rebased = indexes
            .into_iter()
            .map(|index| index.rebased(Path::new("/uv")));
        let locations: Vec<_> = rebased.map(|index| index.entry.links.unwrap()).collect();
        assert_eq!(locations, ["/uv/wheels", "/srv", "~/x", "http://a"]);
    }
}
