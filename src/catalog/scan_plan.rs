//! `scan.toml`: the packages, releases and platforms that a scan measures.

use serde::Deserialize;

use crate::model::{PackageName, Platform, VersionSpecifiers};

const MEGABYTE: u64 = 1_000_000;

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct ScanPlan {
    /// Whether to measure again what an older scanner recorded.
    #[serde(default)]
    pub renew: bool,
    #[serde(default)]
    pub newest_for: NewestFor,
    pub symbols: Option<SymbolPlan>,
    scan: Vec<Step>,
}

/// Which of the primary framework's symbols go into `symbols.toml`.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct SymbolPlan {
    pub releases: VersionSpecifiers,
    /// Parts of the names of those that extensions seldom need.
    #[serde(default)]
    leave_out: Vec<String>,
}

impl SymbolPlan {
    pub fn keeps(&self, symbol: &[u8]) -> bool {
        let mut parts = self.leave_out.iter();
        parts.all(|part| memchr::memmem::find(symbol, part.as_bytes()).is_none())
    }
}

/// What keeps people from a package's newest release. For each value of it, the newest release that
/// has the value is measured.
#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case", default, deny_unknown_fields)]
pub struct NewestFor {
    /// The Pythons and the glibc that a release has wheels for.
    pub tags: bool,
    /// The first number of its version.
    pub major: bool,
    /// What it requires of each of these packages.
    pub requirement_on: Vec<PackageName>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
struct Step {
    /// Names, with white space between them.
    packages: String,
    #[serde(default = "VersionSpecifiers::empty")]
    releases: VersionSpecifiers,
    #[serde(default = "default_platforms")]
    platforms: Vec<Platform>,
    max_megabytes: Option<u64>,
    #[serde(default)]
    every_release: bool,
}

fn default_platforms() -> Vec<Platform> {
    vec![Platform::LinuxX86_64]
}

/// What to measure of one package.
pub struct PackageScan {
    pub name: PackageName,
    pub releases: VersionSpecifiers,
    pub platforms: Vec<Platform>,
    /// The most that one run downloads of it, on all its platforms together.
    pub max_bytes: u64,
    /// Whether none is to be declared like its neighbours.
    pub every_release: bool,
}

impl ScanPlan {
    /// The scans for `names`, or the whole plan if there are none.
    ///
    /// A name that the plan lacks comes last, with all of its releases.
    pub fn select(&self, names: &[PackageName]) -> Vec<PackageScan> {
        let mut scans = Vec::new();
        for step in &self.scan {
            let megabytes = step.max_megabytes.unwrap_or(u64::MAX);
            let listed = step.packages.split_whitespace();
            for name in listed.filter_map(|name| name.parse().ok()) {
                if names.is_empty() || names.contains(&name) {
                    scans.push(PackageScan {
                        name,
                        releases: step.releases.clone(),
                        platforms: step.platforms.clone(),
                        max_bytes: megabytes.saturating_mul(MEGABYTE),
                        every_release: step.every_release,
                    });
                }
            }
        }
        let unplanned: Vec<_> = names
            .iter()
            .filter(|name| !scans.iter().any(|scan| scan.name == **name))
            .collect();
        for name in unplanned {
            scans.push(PackageScan {
                name: name.clone(),
                releases: VersionSpecifiers::empty(),
                platforms: default_platforms(),
                max_bytes: u64::MAX,
                every_release: false,
            });
        }
        scans
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalog::CatalogFiles;

    fn select(names: &[&str]) -> Vec<String> {
        let plan: ScanPlan =
            toml::from_str("[[scan]]\npackages = 'a b'\nreleases = '>=2'").unwrap();
        let names: Vec<_> = names.iter().map(|name| name.parse().unwrap()).collect();
        let scans = plan.select(&names).into_iter();
        scans
            .map(|scan| format!("{}{}", scan.name, scan.releases))
            .collect()
    }

    #[test]
    fn without_names_the_whole_plan_is_scanned() {
        assert_eq!(select(&[]), ["a>=2", "b>=2"]);
    }

    #[test]
    fn an_unplanned_package_comes_last_with_all_its_releases() {
        assert_eq!(select(&["z", "b"]), ["b>=2", "z"]);
    }

    #[test]
    fn the_built_in_plan_downloads_under_100_gigabytes() {
        let plan: ScanPlan = CatalogFiles::BuiltIn.parse("scan.toml").unwrap();
        let limits = plan.select(&[]).into_iter().map(|scan| scan.max_bytes);
        let total = limits.fold(0, u64::saturating_add);
        assert!(total < 100_000 * MEGABYTE, "{total}");
    }
}
