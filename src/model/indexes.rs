//! The indexes that a project uses, and which packages each serves.

use url::Url;
use uv_normalize::PackageName;

use super::{IndexName, IndexPin, Warning};
use crate::error::Error;

/// Where packages come from. No URL here holds credentials.
#[derive(Debug, Clone)]
pub struct Indexes {
    pub default: DefaultIndex,
    /// `None` when it is off.
    pub pytorch: Option<Url>,
    /// In the order in which they count.
    pub named: Vec<Index>,
    /// Stands for every host of `index/prebuilt.toml`.
    pub prebuilt_host: Option<Url>,
    /// Set when all of the above lie in one mirror.
    pub mirror: Option<Url>,
    /// What uv's and pip's settings say, and these indexes do not reflect.
    pub not_followed: Vec<Warning>,
}

/// The index that is searched last.
#[derive(Debug, Clone)]
pub enum DefaultIndex {
    At(Box<Index>),
    Off,
    /// A file that may name it is malformed. Only a command that needs the index fails.
    Unknown(Box<Error>),
}

/// The default index, or a named one.
#[derive(Debug, Clone)]
pub struct Index {
    pub name: IndexName,
    pub url: Url,
    /// One page or folder for all packages, instead of a page for each.
    pub flat: bool,
    pub role: IndexRole,
    /// The packages that come from this index alone.
    pub pins: Vec<IndexPin>,
    /// The HTTP statuses by which it says that it lacks a package, beside 404 and 410.
    pub missing_statuses: Vec<u16>,
}

/// What an index does for a package that is pinned to none.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum IndexRole {
    /// If it has the package, it hides the indexes after it.
    Hides,
    /// Its files are offered beside those of the other indexes.
    Adds,
    /// It is not searched.
    PinnedOnly,
}

impl Indexes {
    /// The named indexes in their order, then the default one.
    pub fn all(&self) -> impl Iterator<Item = &Index> {
        let default = match &self.default {
            DefaultIndex::At(index) => Some(&**index),
            DefaultIndex::Off | DefaultIndex::Unknown(_) => None,
        };
        self.named.iter().chain(default)
    }

    pub fn named(&self, name: &IndexName) -> Option<&Index> {
        self.named.iter().find(|index| index.name == *name)
    }

    /// Each pin of `package` with its index, wherever it holds.
    pub fn pins<'a>(
        &'a self,
        package: &'a PackageName,
    ) -> impl Iterator<Item = (&'a Index, &'a IndexPin)> {
        let pins = self
            .all()
            .flat_map(|index| index.pins.iter().map(move |pin| (index, pin)));
        pins.filter(move |(_, pin)| pin.package == *package)
    }
}

/// `base` with a folder added: `…/whl` and `cu111` give `…/whl/cu111/`.
pub fn subfolder(base: &Url, name: &str) -> Url {
    let mut url = base.clone();
    url.set_path(&format!("{}/{name}/", base.path().trim_end_matches('/')));
    url
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_subfolder_is_the_same_whether_or_not_the_base_ends_in_a_slash() {
        for base in ["https://example.org/whl", "https://example.org/whl/"] {
            let url = subfolder(&base.parse().unwrap(), "cu111");
            assert_eq!(url.as_str(), "https://example.org/whl/cu111/");
        }
    }
}
