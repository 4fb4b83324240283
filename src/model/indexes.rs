//! The URLs of the indexes that a project uses.

use url::Url;
use uv_normalize::PackageName;

/// Where packages come from. No URL here holds credentials.
#[derive(Debug, Clone)]
pub struct Indexes {
    pub default: Url,
    /// `None` when it is off.
    pub pytorch: Option<Url>,
    pub named: Vec<NamedIndex>,
    /// Set when all of the above lie in one mirror.
    pub mirror: Option<Url>,
}

/// An entry of `[indexes]`.
#[derive(Debug, Clone)]
pub struct NamedIndex {
    pub name: String,
    pub url: Url,
    /// One page or folder for all packages, instead of a page for each.
    pub flat: bool,
    /// Whether it was given as `links`, whose files are offered beside those of the other indexes.
    /// Any other index that has a package hides the indexes after it.
    pub adds: bool,
    /// The packages that come from this index alone. If there are any, it serves no others.
    pub packages: Vec<PackageName>,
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
