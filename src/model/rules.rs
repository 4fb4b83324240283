//! The shape of `index/packages.toml`, which documents each key.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{
    Advisory, ExtraName, Facts, Hardware, Library, PackageName, Requirement, Version,
    VersionSpecifiers, is_pinned,
};
use crate::cuda::Toolkit;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    Framework,
    Companion,
    Extension,
    Library,
    /// A meta-package whose pins count as its framework's.
    Bundle,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(rename_all = "kebab-case", default, deny_unknown_fields)]
pub struct PackageRules {
    pub role: Option<Role>,
    pub pytorch_index: bool,
    pub nightly: bool,
    pub gpu_code: Option<VersionSpecifiers>,
    pub no_jit: Option<VersionSpecifiers>,
    pub any_minor: Option<VersionSpecifiers>,
    pub compiler: bool,
    pub per_toolkit: bool,
    pub toolkit_is_version: bool,
    pub loads_first: Option<String>,
    pub preloads: bool,
    pub opens: Vec<String>,
    pub trial: Option<String>,
    decides: Vec<String>,
    pub record: Record,
    bounds: Vec<Bound>,
}

/// The files in which a build describes itself.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(rename_all = "kebab-case", default, deny_unknown_fields)]
pub struct Record {
    pub flags: Option<String>,
    pub version: Option<String>,
    pub abi: Option<String>,
    pub built_for: Option<String>,
}

impl Record {
    pub fn files(&self) -> impl Iterator<Item = &str> {
        [&self.flags, &self.version, &self.abi, &self.built_for]
            .into_iter()
            .flatten()
            .map(String::as_str)
    }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Bound {
    releases: VersionSpecifiers,
    #[serde(default)]
    requires: Vec<Requirement>,
    #[serde(default)]
    constrains: Vec<Requirement>,
}

impl PackageRules {
    pub fn is(&self, role: Role) -> bool {
        self.role == Some(role)
    }

    pub fn can_probe(&self) -> bool {
        self.record.flags.is_some()
    }

    /// The requirements that upstream left out.
    pub fn bounds(&self, version: &Version) -> impl Iterator<Item = &Requirement> {
        self.bounds_of(version).flat_map(|bound| &bound.requires)
    }

    /// The bounds on packages that it does not bring, and cannot work beside if they break them.
    pub fn constraints(&self, version: &Version) -> impl Iterator<Item = &Requirement> {
        self.bounds_of(version).flat_map(|bound| &bound.constrains)
    }

    fn bounds_of(&self, version: &Version) -> impl Iterator<Item = &Bound> {
        let release = version.clone().without_local();
        self.bounds
            .iter()
            .filter(move |bound| bound.releases.contains(&release))
    }

    /// The libraries that must all run. None means that any library may do.
    pub fn deciding<'a>(&self, facts: &'a Facts) -> Vec<&'a Library> {
        facts
            .libraries
            .iter()
            .filter(|library| library.name.is_empty() || self.decides(&library.name))
            .collect()
    }

    /// Does the library at this path of a wheel decide?
    pub fn decides(&self, path: &str) -> bool {
        let file_name = path.rsplit('/').next().unwrap_or_default();
        let mut patterns = self
            .decides
            .iter()
            .filter_map(|pattern| glob::Pattern::new(pattern).ok());
        patterns.any(|pattern| {
            pattern.matches(if pattern.as_str().contains('/') {
                path
            } else {
                file_name
            })
        })
    }
}

/// A name that means "the build for my GPU".
#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct Family {
    /// Whether a dependency's request means that too, or only the manifest's.
    pub transitive: bool,
    /// Whether the plain package serves a CPU target.
    pub runs_on_cpu: bool,
    /// A manifest that asks for one of these extras has made the choice itself.
    #[serde(default)]
    pub extras: Vec<ExtraName>,
    /// The preferred one first.
    pub members: Vec<Member>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct Member {
    pub package: PackageName,
    #[serde(default)]
    pub extras: Vec<ExtraName>,
    #[serde(default = "VersionSpecifiers::empty")]
    pub releases: VersionSpecifiers,
    pub cuda: Option<Toolkit>,
    #[serde(default)]
    pub requires: Vec<Requirement>,
    pub warning: Option<String>,
}

/// All that gpuenv knows of particular packages, apart from their builds.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(rename_all = "kebab-case", default, deny_unknown_fields)]
pub struct Rules {
    /// The framework that companions and extensions are compiled against.
    #[serde(rename = "host")]
    pub primary_framework: Option<PackageName>,
    #[serde(rename = "host-libraries")]
    pub framework_libraries: Vec<String>,
    #[serde(rename = "host-symbols")]
    pub framework_symbols: Vec<String>,
    #[serde(rename = "host-build-requires")]
    pub framework_build_requires: Vec<super::Dependency>,
    pub cuda_libraries: Vec<String>,
    pub gpu_words: Vec<String>,
    pub vendor_prefix: String,
    /// Variables that a package's build reads its architectures from, as `80;90`.
    pub arch_variables: BTreeMap<PackageName, String>,
    pub stand_ins: Vec<Vec<PackageName>>,
    pub families: BTreeMap<PackageName, Family>,
    /// A key is one name, or several with spaces between.
    packages: BTreeMap<String, PackageRules>,
    #[serde(skip)]
    pub advisories: Vec<Advisory>,
    /// All that any package `constrains`, each once.
    #[serde(skip)]
    pub constraints: Vec<Requirement>,
    #[serde(skip)]
    none: PackageRules,
}

impl Rules {
    /// Gives each name of a shared key an entry of its own.
    pub fn split_keys(mut self) -> Self {
        let split = |(names, rules): (String, PackageRules)| {
            names
                .split_whitespace()
                .map(|name| (name.to_owned(), rules.clone()))
                .collect::<Vec<_>>()
        };
        self.packages = self.packages.into_iter().flat_map(split).collect();
        let all = self
            .packages
            .values()
            .flat_map(|rules| &rules.bounds)
            .flat_map(|bound| &bound.constrains);
        self.constraints = all
            .cloned()
            .collect::<std::collections::BTreeSet<_>>()
            .into_iter()
            .collect();
        self
    }

    pub fn for_package(&self, name: &PackageName) -> &PackageRules {
        self.packages.get(name.as_str()).unwrap_or(&self.none)
    }

    pub fn is_primary_framework(&self, name: &PackageName) -> bool {
        self.primary_framework.as_ref() == Some(name)
    }

    /// Is `requirement`, of `parent`, a framework's pin: the one release of a library with which
    /// the framework was built and tested?
    ///
    /// Such a library is not judged by its own kernels. A bundle's pins count as its framework's.
    /// A pin on another framework does not count, since that one must run in its own right.
    pub fn is_framework_pin(&self, parent: &PackageName, requirement: &Requirement) -> bool {
        self.is_framework_pin_on(parent, requirement, &requirement.name)
    }

    /// Like [`Self::is_framework_pin`], where `package` is what meets the requirement. In a solve
    /// that may be a stand-in for the package that the requirement names.
    pub fn is_framework_pin_on(
        &self,
        parent: &PackageName,
        requirement: &Requirement,
        package: &PackageName,
    ) -> bool {
        let parent = self.for_package(parent);
        (parent.is(Role::Framework) || parent.is(Role::Bundle))
            && is_pinned(requirement)
            && !self.for_package(package).is(Role::Framework)
    }

    /// Is this one of NVIDIA's own libraries?
    pub fn is_vendor(&self, name: &PackageName) -> bool {
        self.for_package(name).is(Role::Library)
            || (!self.vendor_prefix.is_empty() && name.as_str().starts_with(&self.vendor_prefix))
    }

    pub fn is_cuda_library(&self, path: &str) -> bool {
        self.cuda_libraries.iter().any(|prefix| {
            path.rsplit('/')
                .next()
                .unwrap_or_default()
                .starts_with(prefix)
        })
    }

    pub fn links_framework(&self, facts: &Facts) -> bool {
        facts.links.iter().any(|link| {
            self.framework_libraries
                .iter()
                .any(|prefix| link.starts_with(prefix))
        })
    }

    /// Might a platform wheel with this name and these dependencies hold GPU code?
    pub fn looks_like_gpu<'a>(
        &self,
        name: &PackageName,
        mut needs: impl Iterator<Item = &'a PackageName>,
    ) -> bool {
        let is_word = |part: &str| {
            let stem = part
                .trim_end_matches('x')
                .trim_end_matches(|c: char| c.is_ascii_digit());
            self.gpu_words
                .iter()
                .any(|word| word == part || word == stem)
        };
        self.for_package(name).role.is_some()
            || name.as_str().split('-').any(is_word)
            || needs.any(|other| self.is_primary_framework(other) || self.is_vendor(other))
    }

    pub fn advisories_for<'a>(
        &'a self,
        name: &'a PackageName,
        version: &'a Version,
        toolkit: Option<Toolkit>,
        hardware: &'a Hardware,
    ) -> impl Iterator<Item = &'a Advisory> {
        self.advisories.iter().filter(move |advisory| {
            advisory.package == *name && advisory.applies(version, toolkit, hardware)
        })
    }
}
