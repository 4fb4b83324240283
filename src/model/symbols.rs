//! Which releases of the primary framework export which symbols.
//!
//! A compiled extension fails to load unless the framework exports every symbol that it needs. Those
//! change with nearly every minor release, so they tell what an extension was compiled against where
//! its metadata does not.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::str::FromStr;

use uv_pep440::{Version, VersionSpecifier, VersionSpecifiers};

use super::sha256::Sha256;

const HASH_BYTES: usize = 5;

/// The start of a symbol's SHA-256, since mangled names run to hundreds of bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct SymbolHash([u8; HASH_BYTES]);

impl SymbolHash {
    pub fn of(symbol: &[u8]) -> Self {
        let mut start = [0; HASH_BYTES];
        start.copy_from_slice(&Sha256::of(symbol).0[..HASH_BYTES]);
        Self(start)
    }
}

impl fmt::Display for SymbolHash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

impl FromStr for SymbolHash {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut bytes = [0; HASH_BYTES];
        hex::decode_to_slice(text, &mut bytes)
            .map_err(|_| format!("`{text}` is not the hash of a symbol"))?;
        Ok(Self(bytes))
    }
}

/// One release stands for its whole minor, such as 2.4.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct SymbolTable {
    /// The symbols of each set of minors: those that these export, and no other does.
    pub groups: BTreeMap<BTreeSet<Version>, BTreeSet<SymbolHash>>,
}

impl SymbolTable {
    pub fn minors(&self) -> BTreeSet<&Version> {
        self.groups.keys().flatten().collect()
    }

    /// `minor` must be new to the table.
    pub fn add(&mut self, minor: &Version, mut exported: BTreeSet<SymbolHash>) {
        let mut groups = BTreeMap::new();
        for (minors, symbols) in std::mem::take(&mut self.groups) {
            let (kept, dropped) = symbols.iter().partition(|symbol| exported.remove(symbol));
            let mut with_new = minors.clone();
            with_new.insert(minor.clone());
            groups.insert(with_new, kept);
            groups.insert(minors, dropped);
        }
        groups.insert(BTreeSet::from([minor.clone()]), exported);
        groups.retain(|_, symbols| !symbols.is_empty());
        self.groups = groups;
    }

    /// The ranges of releases that export all of `needed`, as far as the table has those symbols.
    ///
    /// Empty if that says nothing: every release does, or none does, as for an extension of a nightly.
    pub fn releases_exporting(&self, needed: &BTreeSet<SymbolHash>) -> Vec<VersionSpecifiers> {
        let all: Vec<_> = self.minors().into_iter().collect();
        let mut serving: BTreeSet<_> = all.iter().copied().collect();
        for (minors, symbols) in &self.groups {
            if needed.iter().any(|symbol| symbols.contains(symbol)) {
                serving.retain(|minor| minors.contains(minor));
            }
        }
        if serving.len() == all.len() {
            return Vec::new();
        }
        let mut ranges = Vec::new();
        let mut start = 0;
        for run in all.chunk_by(|a, b| serving.contains(a) == serving.contains(b)) {
            let end = start + run.len();
            if serving.contains(run[0]) {
                // Releases beyond either end of the table are taken to be like that end.
                let lower = Some(run[0].clone()).filter(|_| start > 0);
                let upper = all.get(end).map(|&next| next.clone());
                let lower = lower.map(VersionSpecifier::greater_than_equal_version);
                let upper = upper.map(VersionSpecifier::less_than_version);
                ranges.push(lower.into_iter().chain(upper).collect());
            }
            start = end;
        }
        ranges
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text;

    fn hashes(symbols: &str) -> BTreeSet<SymbolHash> {
        let symbols = symbols.split(' ').map(str::as_bytes);
        symbols.map(SymbolHash::of).collect()
    }

    fn releases(needed: &str) -> String {
        let mut table = SymbolTable::default();
        for (minor, exported) in [
            ("2.10", "always new flaky"),
            ("2.8", "always old flaky"),
            ("2.9", "always old new"),
        ] {
            table.add(&minor.parse().unwrap(), hashes(exported));
        }
        text::join(table.releases_exporting(&hashes(needed)), " or ")
    }

    #[test]
    fn a_release_must_export_every_symbol() {
        assert_eq!(releases("always old new"), ">=2.9, <2.10");
    }

    #[test]
    fn a_range_that_reaches_an_end_of_the_table_is_open() {
        assert_eq!(releases("old"), "<2.10");
        assert_eq!(releases("new"), ">=2.9");
    }

    #[test]
    fn a_symbol_that_came_back_gives_two_ranges() {
        assert_eq!(releases("flaky"), "<2.9 or >=2.10");
    }

    #[test]
    fn a_symbol_that_the_table_lacks_rules_nothing_out() {
        assert_eq!(releases("new unknown"), ">=2.9");
    }

    #[test]
    fn symbols_that_all_releases_export_or_none_give_no_bound() {
        assert_eq!(releases("always"), "");
        assert_eq!(releases("old new flaky"), "");
    }
}
