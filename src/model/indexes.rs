use url::Url;

use super::PackageName;

/// Where packages come from. No address here holds credentials.
#[derive(Debug, Clone)]
pub struct Indexes {
    pub default: Url,
    /// `None` when it is off.
    pub pytorch: Option<Url>,
    pub named: Vec<NamedIndex>,
    /// Set when all of the above lie in one mirror.
    pub mirror: Option<Url>,
}

#[derive(Debug, Clone)]
pub struct NamedIndex {
    pub name: String,
    pub url: Url,
    /// One page or folder for all packages, in place of a page for each.
    pub flat: bool,
    /// Made with `links`: it adds to the other indexes, where any other hides them.
    pub adds: bool,
    /// The packages that come from it alone. If there are any, no others do.
    pub packages: Vec<PackageName>,
}

/// `base` with a folder added: `…/whl` and `cu111` give `…/whl/cu111/`.
pub fn subfolder(base: &Url, name: &str) -> Url {
    let mut url = base.clone();
    url.set_path(&format!("{}/{name}/", base.path().trim_end_matches('/')));
    url
}
