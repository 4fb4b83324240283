//! What the catalog knows of packages that are published as source alone: `index/sources.toml`.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use uv_normalize::{ExtraName, PackageName};
use uv_pep440::VersionSpecifiers;

use super::requirement_limits::deserialize_requirements;
use super::{Build, Hardware, IncompatibleBuild, IndexName, Metadata, Requirement};
use crate::cuda::{Arch, ArchSet, IncompatibleCode};

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(transparent)]
pub struct SourcePackages(BTreeMap<PackageName, SourcePackage>);

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
struct SourcePackage {
    /// Every entry must name it, and only people read it.
    #[serde(rename = "evidence")]
    _evidence: IgnoredAny,
    #[serde(default)]
    kernels: Vec<Kernels>,
    #[serde(default)]
    requirements: Vec<Requirements>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
struct Kernels {
    releases: VersionSpecifiers,
    oldest_gpu: Arch,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Requirements {
    releases: VersionSpecifiers,
    extra: Option<ExtraName>,
    #[serde(deserialize_with = "deserialize_requirements")]
    requires: Vec<Requirement>,
}

impl SourcePackages {
    /// What the build's backend would say of its source archive, if the catalog knows.
    pub fn metadata(&self, build: &Build) -> Option<Metadata> {
        let listed = self.package_of(build)?.requirements.iter();
        let lists: Vec<_> = listed
            .filter(|list| list.releases.contains(&build.version))
            .collect();
        if lists.iter().all(|list| list.extra.is_some()) {
            return None;
        }
        let mut requires = Vec::new();
        for list in &lists {
            for requirement in list.requires.iter().cloned() {
                requires.push(match &list.extra {
                    Some(extra) => requirement.with_extra_marker(extra.clone()),
                    None => requirement,
                });
            }
        }
        Some(Metadata {
            requires,
            extras: Some(lists.iter().filter_map(|list| list.extra.clone()).collect()),
            ..Metadata::default()
        })
    }

    pub fn is_known_to_compile_kernels(&self, name: &PackageName) -> bool {
        self.0
            .get(name)
            .is_some_and(|package| !package.kernels.is_empty())
    }

    /// Why the build's source archive would give nothing that runs on `hardware`.
    pub fn incompatibility(&self, build: &Build, hardware: &Hardware) -> Option<IncompatibleBuild> {
        let mut listed = self.package_of(build)?.kernels.iter();
        let kernels = listed.find(|kernels| kernels.releases.contains(&build.release()))?;
        let gpu = hardware.capabilities().min()?;
        if gpu >= kernels.oldest_gpu.capability {
            return None;
        }
        let has = ArchSet::from_iter([kernels.oldest_gpu]);
        Some(IncompatibleCode::NoKernels { gpu, has }.into())
    }

    /// A repository, a folder or a local version may be a fork, of which nothing is known.
    fn package_of(&self, build: &Build) -> Option<&SourcePackage> {
        let is_upstreams = build.index == IndexName::Prebuilt;
        if build.index == IndexName::Direct || (build.version.is_local() && !is_upstreams) {
            return None;
        }
        self.0.get(&build.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::tests::hardware;

    fn packages() -> SourcePackages {
        let text = "[ops]
            evidence = 'its setup.py'
            kernels = [{ releases = '>=2', oldest-gpu = '8.0' }]
            requirements = [
                { releases = '==2', requires = ['torch'] },
                { releases = '>=1', extra = 'fast', requires = ['triton'] },
            ]";
        toml::from_str(text).unwrap()
    }

    fn build(version: &str) -> Build {
        Build {
            name: "ops".parse().unwrap(),
            version: version.parse().unwrap(),
            index: IndexName::Default,
            files: Vec::new(),
        }
    }

    #[test]
    fn an_extras_requirements_get_its_marker() {
        let requires = packages().metadata(&build("2")).unwrap().requires;
        let texts: Vec<_> = requires.iter().map(ToString::to_string).collect();
        assert_eq!(texts, ["torch", "triton ; extra == 'fast'"]);
    }

    #[test]
    fn a_release_of_which_only_an_extra_is_listed_is_unknown() {
        assert!(packages().metadata(&build("3")).is_none());
    }

    #[test]
    fn only_a_gpu_below_the_oldest_is_refused() {
        let is_refused = |gpus| {
            let why = packages().incompatibility(&build("3"), &hardware(gpus, ""));
            why.is_some()
        };
        assert_eq!(
            ["7.0 9.0", "8.0", "12.0", ""].map(is_refused),
            [true, false, false, false]
        );
    }

    #[test]
    fn a_fork_is_not_judged() {
        let why = packages().incompatibility(&build("2+volta"), &hardware("7.0", ""));
        assert_eq!(why, None);
    }
}
