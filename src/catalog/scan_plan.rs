//! `scan.toml`: the packages, releases and platforms that a scan measures.

use serde::Deserialize;

use crate::model::{PackageName, Platform, VersionSpecifiers};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ScanPlan {
    scan: Vec<Step>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Step {
    /// Names, with white space between them.
    packages: String,
    #[serde(default = "VersionSpecifiers::empty")]
    releases: VersionSpecifiers,
    #[serde(default = "default_platforms")]
    platforms: Vec<Platform>,
}

fn default_platforms() -> Vec<Platform> {
    vec![Platform::LinuxX86_64]
}

/// What to measure of one package.
pub struct PackageScan {
    pub name: PackageName,
    pub releases: VersionSpecifiers,
    pub platforms: Vec<Platform>,
}

impl ScanPlan {
    /// The scans for `names`, or the whole plan if there are none.
    ///
    /// A name that the plan lacks comes last, with all of its releases.
    pub fn select(&self, names: &[PackageName]) -> Vec<PackageScan> {
        let mut scans = Vec::new();
        for step in &self.scan {
            let listed = step.packages.split_whitespace();
            for name in listed.filter_map(|name| name.parse().ok()) {
                if names.is_empty() || names.contains(&name) {
                    scans.push(PackageScan {
                        name,
                        releases: step.releases.clone(),
                        platforms: step.platforms.clone(),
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
            });
        }
        scans
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
}
