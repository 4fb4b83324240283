//! What the catalog knows of one package: a table under `[packages]` in `index/packages.toml`.

use glob::Pattern;
use serde::Deserialize;
use uv_pep440::{Version, VersionSpecifiers};

use super::requirement_limits::deserialize_requirements;
use super::{Facts, Library, Requirement};
use crate::cuda::Capability;

/// What a package is among the GPU packages of an environment.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    /// It is decided before the rest, and shares a CUDA major with the other frameworks.
    Framework,
    /// It is released with the primary framework, and built for exactly its CUDA version.
    Companion,
    /// It is compiled against the primary framework, and shares its CUDA major.
    Extension,
    /// One of NVIDIA's libraries.
    Library,
    /// A meta-package whose pins count as its framework's.
    Bundle,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(rename_all = "kebab-case", default, deny_unknown_fields)]
pub struct PackageRules {
    pub role: Option<Role>,
    /// Whether it may come from the PyTorch index.
    pub pytorch_index: bool,
    /// Whether the nightly channel applies to it.
    pub nightly: bool,
    /// Releases that are wanted for their GPU code, so that a build without any is refused.
    pub gpu_code: Option<VersionSpecifiers>,
    /// Releases whose PTX is of no use.
    pub no_jit: Option<VersionSpecifiers>,
    /// Releases of a companion that work with any framework build of their CUDA major.
    pub any_minor: Option<VersionSpecifiers>,
    /// Whether it compiles for the GPU at run time, so that its toolkit must know the GPU.
    pub compiler: bool,
    /// Whether it has a library for each CUDA version, and loads the framework's.
    pub per_toolkit: bool,
    /// Whether its version is its CUDA version.
    pub toolkit_is_version: bool,
    /// The library that it loads before all others.
    pub loads_first: Option<String>,
    /// Whether it finds NVIDIA's wheels by itself, before the loader is asked.
    pub preloads: bool,
    /// The CUDA libraries that it opens by name at run time, and cannot do without.
    pub opens: Vec<String>,
    /// Python code that starts one kernel, for `doctor --run`.
    pub trial: Option<String>,
    /// Globs for the libraries that must all run.
    decides: Vec<String>,
    pub record: Record,
    bounds: Vec<Bound>,
    /// This and the next come from `index/kernels.toml`.
    #[serde(skip)]
    pub(super) kernels: Option<KernelUse>,
    #[serde(skip)]
    pub(super) decides_on: Vec<DefaultLibrary>,
}

/// Whether a package is of use without its kernels.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum KernelUse {
    Optional,
    Essential,
}

/// A library that a package uses by default on some GPUs, and can do without on the others.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct DefaultLibrary {
    /// A glob, as in `decides`.
    library: String,
    /// Of those GPUs' compute capabilities.
    majors: Vec<u8>,
}

/// The paths in a wheel of the files in which a build describes itself.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(rename_all = "kebab-case", default, deny_unknown_fields)]
pub struct Record {
    /// The compiler's flags, which name the architectures.
    pub flags: Option<String>,
    /// The CUDA version.
    pub version: Option<String>,
    /// The C++ string ABI.
    pub abi: Option<String>,
    /// The framework release that it was compiled against.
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

/// What some releases need, and their metadata does not say.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Bound {
    releases: VersionSpecifiers,
    #[serde(default, deserialize_with = "deserialize_requirements")]
    requires: Vec<Requirement>,
    #[serde(default, deserialize_with = "deserialize_requirements")]
    constrains: Vec<Requirement>,
}

impl PackageRules {
    pub fn is(&self, role: Role) -> bool {
        self.role == Some(role)
    }

    /// Can a build's architectures be read from its record, without a scan of its libraries?
    pub fn can_probe(&self) -> bool {
        self.record.flags.is_some()
    }

    /// The requirements that this release's metadata leaves out.
    pub fn bounds(&self, version: &Version) -> impl Iterator<Item = &Requirement> {
        self.bounds_of(version).flat_map(|bound| &bound.requires)
    }

    /// This release's bounds on packages that it does not require. They hold only if something
    /// else brings such a package in.
    pub fn constraints(&self, version: &Version) -> impl Iterator<Item = &Requirement> {
        self.bounds_of(version).flat_map(|bound| &bound.constrains)
    }

    pub(super) fn constraints_of_any_release(&self) -> impl Iterator<Item = &Requirement> {
        self.bounds.iter().flat_map(|bound| &bound.constrains)
    }

    fn bounds_of(&self, version: &Version) -> impl Iterator<Item = &Bound> {
        let release = version.clone().without_local();
        self.bounds
            .iter()
            .filter(move |bound| bound.releases.contains(&release))
    }

    /// The libraries that must all run. If there are none, any one that runs is enough.
    ///
    /// A library without a name stands for the whole build, so it always decides.
    pub fn deciding<'a>(&self, facts: &'a Facts) -> Vec<&'a Library> {
        facts
            .libraries
            .iter()
            .filter(|library| library.name.is_empty() || self.decides(&library.name))
            .collect()
    }

    /// Must the library at this path of a wheel run? A glob without a `/` matches in any folder.
    pub fn decides(&self, path: &str) -> bool {
        self.decides.iter().any(|glob| matches_glob(glob, path))
    }

    /// Is the library at this path one that the package uses by default on `gpu`?
    pub(super) fn decides_on(&self, path: &str, gpu: Capability) -> bool {
        let mut defaults = self.decides_on.iter();
        defaults.any(|one| one.majors.contains(&gpu.major) && matches_glob(&one.library, path))
    }

    /// Does it work without the libraries that hold its kernels?
    pub fn has_optional_kernels(&self) -> bool {
        self.kernels == Some(KernelUse::Optional)
    }

    pub fn has_essential_kernels(&self) -> bool {
        self.kernel_use() == Some(KernelUse::Essential)
    }

    /// `None` if the catalog does not say, not even by a role or by deciding libraries.
    pub(super) fn kernel_use(&self) -> Option<KernelUse> {
        let is_gpu_package =
            self.role.is_some() || self.gpu_code.is_some() || !self.decides.is_empty();
        let implied = is_gpu_package.then_some(KernelUse::Essential);
        self.kernels.or(implied)
    }
}

fn matches_glob(glob: &str, path: &str) -> bool {
    let file_name = path.rsplit('/').next().unwrap_or_default();
    let subject = if glob.contains('/') { path } else { file_name };
    Pattern::new(glob).is_ok_and(|pattern| pattern.matches(subject))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rules(text: &str) -> PackageRules {
        toml::from_str(text).unwrap()
    }

    #[test]
    fn a_glob_without_a_slash_matches_in_any_folder() {
        assert!(rules("decides = ['_C*.so']").decides("a/b/_C.abi3.so"));
    }

    #[test]
    fn a_glob_with_a_slash_matches_the_whole_path() {
        let rules = rules("decides = ['a/_C.so']");
        assert!(rules.decides("a/_C.so"));
        assert!(!rules.decides("b/a/_C.so"));
    }

    #[test]
    fn bounds_hold_for_every_build_of_their_releases_and_for_no_other() {
        let rules = rules("bounds = [{ releases = '<=1', requires = ['torch<2'] }]");
        let count = |version: &str| rules.bounds(&version.parse().unwrap()).count();
        assert_eq!(count("1+cu118"), 1);
        assert_eq!(count("2"), 0);
    }
}
