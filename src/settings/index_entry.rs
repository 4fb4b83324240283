//! An entry of `[indexes]`, which the manifest and the config file share.

use std::fmt;

use indexmap::IndexMap;
use serde::Deserialize;
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, Deserializer, MapAccess, Visitor};

use crate::model::PackageName;

/// An `[indexes]` table, in the order in which it is written.
pub type IndexEntries = IndexMap<String, IndexEntry>;

/// An index as it is written. It has exactly one of `url` and `links`.
#[derive(Debug, Clone, Default, Deserialize)]
// `remote` makes the derived code a plain function, for the `Deserialize` below to call.
#[serde(default, deny_unknown_fields, remote = "Self")]
pub struct IndexEntry {
    /// An index with a page for each package.
    pub url: Option<String>,
    /// One page or folder for all packages, as for pip's `--find-links`.
    pub links: Option<String>,
    /// The packages that come from this index alone.
    pub packages: Vec<PackageName>,
}

impl IndexEntry {
    /// Its URL or path, under whichever key.
    pub(super) fn location(&self) -> &str {
        let location = self.url.as_deref().or(self.links.as_deref());
        location.unwrap_or_default()
    }
}

/// A URL alone stands for `{ url = "…" }`.
impl<'de> Deserialize<'de> for IndexEntry {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(UrlOrTable)
    }
}

struct UrlOrTable;

impl<'de> Visitor<'de> for UrlOrTable {
    type Value = IndexEntry;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a URL, or a table with `url` or `links`")
    }

    fn visit_str<E: de::Error>(self, url: &str) -> Result<IndexEntry, E> {
        Ok(IndexEntry {
            url: Some(url.to_owned()),
            ..IndexEntry::default()
        })
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<IndexEntry, A::Error> {
        let entry = IndexEntry::deserialize(MapAccessDeserializer::new(map))?;
        if entry.url.is_some() == entry.links.is_some() {
            return Err(de::Error::custom("an index needs either `url` or `links`"));
        }
        Ok(entry)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn an_index_needs_exactly_one_of_url_and_links() {
        for source in ["a = {}", "a = { url = 'x', links = 'y' }"] {
            let error = toml::from_str::<BTreeMap<String, IndexEntry>>(source).unwrap_err();
            assert_eq!(error.message(), "an index needs either `url` or `links`");
        }
    }
}
