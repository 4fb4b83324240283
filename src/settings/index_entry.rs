//! An entry of `[indexes]`, which the manifest and the config file share.

use std::fmt;
use std::ops::RangeInclusive;

use indexmap::IndexMap;
use serde::Deserialize;
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, Deserializer, MapAccess, Visitor};

use crate::model::{IndexPin, IndexRole, PackageName};

/// The statuses that an index can use to say that it lacks a package.
pub(super) const ERROR_STATUSES: RangeInclusive<u16> = 400..=599;

/// An `[indexes]` table, in the order in which it is written.
pub type IndexEntries = IndexMap<String, IndexEntry>;

/// An index as it is written, with exactly one of `url` and `links`. An entry that stands for uv's
/// settings may have neither, and then only says that the index is in use.
#[derive(Debug, Clone, Default, Deserialize)]
// `remote` makes the derived code a plain function, for the `Deserialize` below to call.
#[serde(
    rename_all = "kebab-case",
    default,
    deny_unknown_fields,
    remote = "Self"
)]
pub struct IndexEntry {
    /// An index with a page for each package.
    pub url: Option<String>,
    /// One page or folder for all packages, as for pip's `--find-links`.
    pub links: Option<String>,
    /// The packages that come from this index alone.
    pub packages: Vec<PackageName>,
    /// The HTTP statuses by which it says that it lacks a package, beside 404 and 410.
    pub ignore_error_codes: Vec<u16>,
    /// When those of its `packages` come from it that one of uv's sources names.
    #[serde(skip)]
    pub sources: Vec<IndexPin>,
    /// Set where uv's settings give it another role than the keys above would.
    #[serde(skip)]
    pub uv_role: Option<IndexRole>,
    /// What uv's settings call the default index, which names the variables of its credentials.
    #[serde(skip)]
    pub uv_name: Option<String>,
}

impl IndexEntry {
    /// The entry that switches the default index or the PyTorch index off.
    pub fn off() -> Self {
        Self::at("off")
    }

    pub(super) fn at(url: &str) -> Self {
        Self {
            url: Some(url.to_owned()),
            ..Self::default()
        }
    }

    /// Its URL or path, under whichever key.
    pub fn location(&self) -> &str {
        let location = self.url.as_deref().or(self.links.as_deref());
        location.unwrap_or_default()
    }

    pub(super) fn set_location(&mut self, location: String) {
        match &mut self.links {
            Some(links) => *links = location,
            None => self.url = Some(location),
        }
    }

    pub fn is_off(&self) -> bool {
        self.location().trim().eq_ignore_ascii_case("off")
    }

    pub fn role(&self) -> IndexRole {
        match self.uv_role {
            Some(role) => role,
            None if !self.packages.is_empty() => IndexRole::PinnedOnly,
            None if self.links.is_some() => IndexRole::Adds,
            None => IndexRole::Hides,
        }
    }

    pub(super) fn pins(&self) -> Vec<IndexPin> {
        let mut pins = self.sources.clone();
        for package in &self.packages {
            if !self.sources.iter().any(|pin| pin.package == *package) {
                pins.push(IndexPin::everywhere(package.clone()));
            }
        }
        pins
    }

    /// Pins a package for one of uv's sources, which leaves the index its role.
    pub fn add_source(&mut self, pin: IndexPin) {
        self.uv_role = Some(self.role());
        if !self.packages.contains(&pin.package) {
            self.packages.push(pin.package.clone());
        } else if !self.sources.iter().any(|old| old.package == pin.package) {
            // `packages` has it already, for every target.
            return;
        }
        self.sources.push(pin);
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
        Ok(IndexEntry::at(url))
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<IndexEntry, A::Error> {
        let entry = IndexEntry::deserialize(MapAccessDeserializer::new(map))?;
        if entry.url.is_some() == entry.links.is_some() {
            return Err(de::Error::custom("an index needs either `url` or `links`"));
        }
        let mut codes = entry.ignore_error_codes.iter();
        if let Some(code) = codes.find(|code| !ERROR_STATUSES.contains(code)) {
            return Err(de::Error::custom(format!(
                "`ignore-error-codes` takes HTTP statuses from 400 to 599, and not {code}"
            )));
        }
        Ok(entry)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn only_an_error_status_can_be_ignored() {
        let error = toml::from_str::<IndexEntry>("url = 'x'\nignore-error-codes = [403, 200]");
        assert!(error.unwrap_err().message().ends_with("and not 200"));
    }

    #[test]
    fn a_source_does_not_narrow_an_index_to_its_package() {
        let mut entry = IndexEntry::at("x");
        entry.add_source(IndexPin::everywhere("a".parse().unwrap()));
        assert_eq!(entry.role(), IndexRole::Hides);
    }

    #[test]
    fn an_index_needs_exactly_one_of_url_and_links() {
        for source in ["a = {}", "a = { url = 'x', links = 'y' }"] {
            let error = toml::from_str::<BTreeMap<String, IndexEntry>>(source).unwrap_err();
            assert_eq!(error.message(), "an index needs either `url` or `links`");
        }
    }
}
