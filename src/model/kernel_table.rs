//! The shape of `index/kernels.toml`, whose comments explain each key.

use serde::Deserialize;
use serde::de::IgnoredAny;
use uv_normalize::PackageName;

use super::Rules;
use super::package_rules::{DefaultLibrary, KernelUse};

#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case", default, deny_unknown_fields)]
pub struct KernelTable {
    other_vendor_libraries: Vec<String>,
    packages: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
struct Entry {
    names: Vec<PackageName>,
    kernels: Option<KernelUse>,
    #[serde(default)]
    decides_on: Vec<DefaultLibrary>,
    /// Every entry must have it, for those who read the file.
    #[serde(rename = "evidence")]
    _evidence: IgnoredAny,
}

impl KernelTable {
    pub fn add_to(self, rules: &mut Rules) {
        rules.other_vendor_libraries = self.other_vendor_libraries;
        for entry in self.packages {
            for name in &entry.names {
                let package = rules.package_mut(name);
                package.kernels = entry.kernels.or(package.kernels);
                package.decides_on.extend_from_slice(&entry.decides_on);
            }
        }
    }
}
