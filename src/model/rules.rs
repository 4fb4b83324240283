//! All that the catalog knows of particular packages, apart from their builds.
//!
//! This is the shape of `index/packages.toml`, whose comments explain each key.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use uv_normalize::PackageName;
use uv_pep440::Version;

use super::partner::PartnerRules;
use super::shared_library::is_driver_library;
use super::time::TimeRules;
use super::{
    Advisory, Compiling, CudaLibraries, Dependency, Facts, Family, GpuSigns, Hardware,
    LibraryNeeds, PackageRules, PrebuiltSources, Requirement, Role, SourcePackages, is_pinned,
};
use crate::cuda::Toolkit;

/// How C++ starts the mangled name of a const method, a function, a vtable and a type's info.
/// The namespace follows.
const MANGLING_PREFIXES: [&[u8]; 4] = [b"_ZNK", b"_ZN", b"_ZTVN", b"_ZTIN"];

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(rename_all = "kebab-case", default, deny_unknown_fields)]
pub struct Rules {
    /// The framework that companions and extensions are compiled against.
    #[serde(rename = "host")]
    pub primary_framework: Option<PackageName>,
    /// How the names of its libraries start.
    #[serde(rename = "host-libraries")]
    pub framework_libraries: Vec<String>,
    /// How the symbols that it exports start.
    #[serde(rename = "host-symbols")]
    pub framework_symbols: Vec<String>,
    /// What its build helpers need and do not declare.
    #[serde(rename = "host-build-requires")]
    pub framework_build_requires: Vec<Dependency>,
    /// How the names of CUDA's libraries start.
    pub cuda_libraries: Vec<String>,
    /// Words in a package's name that suggest GPU code.
    pub gpu_words: Vec<String>,
    /// How the names of NVIDIA's packages start.
    pub vendor_prefix: String,
    /// Variables that a package's build reads its architectures from, as `80;90`.
    pub arch_variables: BTreeMap<PackageName, String>,
    /// Sets of packages that own the same files. The first that is wanted is installed for all.
    pub stand_ins: Vec<Vec<PackageName>>,
    pub families: BTreeMap<PackageName, Family>,
    /// Until [`Self::split_keys`], a key may be several names with spaces between.
    packages: BTreeMap<String, PackageRules>,
    /// These have a file of their own in the catalog.
    #[serde(skip)]
    pub advisories: Vec<Advisory>,
    /// From `libraries.toml`.
    #[serde(skip)]
    pub libraries: CudaLibraries,
    /// From `partners.toml`.
    #[serde(skip)]
    pub partners: PartnerRules,
    /// From `signs.toml`.
    #[serde(skip)]
    pub signs: GpuSigns,
    /// From `sources.toml`.
    #[serde(skip)]
    pub sources: SourcePackages,
    /// From `time.toml`.
    #[serde(skip)]
    pub time: TimeRules,
    /// From `compiling.toml`.
    #[serde(skip)]
    pub compiling: Compiling,
    /// From `prebuilt.toml`.
    #[serde(skip)]
    pub prebuilt: PrebuiltSources,
    /// How the names of other GPU vendors' runtimes start, from `kernels.toml`.
    #[serde(skip)]
    pub other_vendor_libraries: Vec<String>,
    /// All that any package `constrains`, each once.
    #[serde(skip)]
    pub constraints: Vec<Requirement>,
    /// The rules of a package that has no entry.
    #[serde(skip)]
    unlisted: PackageRules,
}

impl Rules {
    /// Completes rules that were just parsed: gives each name in a shared key an entry of its own,
    /// and gathers [`Self::constraints`].
    pub fn split_keys(self) -> Self {
        let mut packages = BTreeMap::new();
        for (names, rules) in &self.packages {
            for name in names.split_whitespace() {
                packages.insert(name.to_owned(), rules.clone());
            }
        }
        let constraints: BTreeSet<_> = packages
            .values()
            .flat_map(PackageRules::constraints_of_any_release)
            .cloned()
            .collect();
        Self {
            packages,
            constraints: constraints.into_iter().collect(),
            ..self
        }
    }

    pub fn for_package(&self, name: &PackageName) -> &PackageRules {
        self.packages.get(name.as_str()).unwrap_or(&self.unlisted)
    }

    /// For the catalog's other files to add to.
    pub(super) fn package_mut(&mut self, name: &PackageName) -> &mut PackageRules {
        self.packages.entry(name.to_string()).or_default()
    }

    pub fn is_primary_framework(&self, name: &PackageName) -> bool {
        self.primary_framework.as_ref() == Some(name)
    }

    /// The name by which to ask for the right build: `cupy` for `cupy-cuda12x`, `jax` for
    /// `jax-cuda12-plugin`, and for most packages their own.
    pub fn family_name<'n>(&'n self, package: &'n PackageName) -> &'n PackageName {
        let is_plugin_of =
            |name: &&PackageName| package.as_str().starts_with(&format!("{name}-cuda"));
        self.family_with_member(package)
            .or_else(|| self.families.keys().find(is_plugin_of))
            .unwrap_or(package)
    }

    pub fn family_with_member(&self, package: &PackageName) -> Option<&PackageName> {
        let mut families = self.families.iter();
        let (name, _) = families.find(|(_, family)| {
            family
                .members
                .iter()
                .any(|member| member.package == *package)
        })?;
        Some(name)
    }

    /// Does the choice of its release or its build follow from the GPU?
    pub fn is_about_gpus(&self, name: &PackageName) -> bool {
        let own = self.for_package(name);
        own.role.is_some() || own.pytorch_index || self.families.contains_key(name)
    }

    /// Whether `as-of` passes it by. NVIDIA's libraries keep their interface within a major version, and need one another's newest.
    pub fn is_always_current(&self, name: &PackageName) -> bool {
        self.time.always_current.contains(name) || self.for_package(name).is(Role::Library)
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

    /// Is this one of NVIDIA's own packages?
    pub fn is_vendor(&self, name: &PackageName) -> bool {
        self.for_package(name).is(Role::Library)
            || (!self.vendor_prefix.is_empty() && name.as_str().starts_with(&self.vendor_prefix))
    }

    /// Does the path name one of CUDA's libraries?
    pub fn is_cuda_library(&self, path: &str) -> bool {
        let file_name = path.rsplit('/').next().unwrap_or_default();
        starts_with_any(file_name, &self.cuda_libraries)
    }

    /// Is this a library of the CUDA toolkit? `libcuda` is not: it comes with the driver.
    pub fn is_toolkit_library(&self, name: &str) -> bool {
        self.is_cuda_library(name) && !is_driver_library(name)
    }

    /// Does a build with these facts load one of the primary framework's libraries?
    pub fn links_framework(&self, facts: &Facts) -> bool {
        let mut links = facts.links.iter();
        links.any(|library| self.is_framework_library(library))
    }

    pub fn is_framework_library(&self, file_name: &str) -> bool {
        starts_with_any(file_name, &self.framework_libraries)
    }

    /// Is the symbol's outermost namespace one of the primary framework's?
    pub fn is_framework_symbol(&self, symbol: &[u8]) -> bool {
        let name = MANGLING_PREFIXES
            .iter()
            .find_map(|prefix| symbol.strip_prefix(*prefix))
            .unwrap_or(symbol);
        let mut namespaces = self.framework_symbols.iter();
        namespaces.any(|namespace| name.starts_with(namespace.as_bytes()))
    }

    /// What a build needs of NVIDIA's wheels. `dependencies` are those that it declares.
    pub fn library_needs<'a, 'd>(
        &'a self,
        name: &PackageName,
        version: &Version,
        facts: &'a Facts,
        mut dependencies: impl Iterator<Item = &'d PackageName>,
    ) -> Option<LibraryNeeds<'a>> {
        let needs = self.libraries.needs(name, version, facts)?;
        let role = self.for_package(name).role;
        let follows_framework = matches!(role, Some(Role::Companion | Role::Extension))
            || self.links_framework(facts)
            || dependencies.any(|other| self.is_primary_framework(other));
        if follows_framework {
            return Some(needs.beyond_framework());
        }
        Some(needs)
    }

    /// Might a platform wheel with this name and these dependencies hold GPU code?
    pub fn looks_like_gpu<'a>(
        &self,
        name: &PackageName,
        mut dependencies: impl Iterator<Item = &'a PackageName>,
    ) -> bool {
        self.for_package(name).role.is_some()
            || name.as_str().split('-').any(|word| self.is_gpu_word(word))
            || dependencies.any(|other| self.is_primary_framework(other) || self.is_vendor(other))
    }

    /// A version may follow the word, as in `cu12` and `cuda11x`.
    fn is_gpu_word(&self, word: &str) -> bool {
        let stem = word
            .trim_end_matches('x')
            .trim_end_matches(|c: char| c.is_ascii_digit());
        self.gpu_words
            .iter()
            .any(|known| known == word || known == stem)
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

fn starts_with_any(name: &str, prefixes: &[String]) -> bool {
    prefixes.iter().any(|prefix| name.starts_with(prefix))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rules() -> Rules {
        let text = r#"
            host = "torch"
            host-symbols = ["3c10", "2at"]
            gpu-words = ["cuda"]
            packages.toolkit.role = "bundle"
            packages.vision.role = "companion"

            [packages."torch flow"]
            role = "framework"
            bounds = [{ releases = "<2", constrains = ["numpy<2"] }]
        "#;
        toml::from_str::<Rules>(text).unwrap().split_keys()
    }

    fn name(text: &str) -> PackageName {
        text.parse().unwrap()
    }

    fn pins(parent: &str, requirement: &str) -> bool {
        rules().is_framework_pin(&name(parent), &requirement.parse().unwrap())
    }

    #[test]
    fn each_name_in_a_shared_key_gets_the_rules() {
        assert!(rules().for_package(&name("flow")).is(Role::Framework));
    }

    #[test]
    fn a_constraint_of_several_packages_is_listed_once() {
        assert_eq!(rules().constraints, ["numpy<2".parse().unwrap()]);
    }

    #[test]
    fn only_a_framework_or_a_bundle_makes_a_framework_pin() {
        let parents = ["torch", "toolkit", "vision"];
        assert_eq!(
            parents.map(|parent| pins(parent, "cudnn==9")),
            [true, true, false]
        );
    }

    #[test]
    fn a_range_is_not_a_framework_pin() {
        assert!(!pins("torch", "cudnn>=9"));
    }

    #[test]
    fn a_pin_on_another_framework_is_not_a_framework_pin() {
        assert!(!pins("torch", "flow==1"));
    }

    #[test]
    fn a_pin_that_a_framework_stands_in_for_is_not_a_framework_pin() {
        let requirement = "flow-cpu==1".parse().unwrap();
        assert!(!rules().is_framework_pin_on(&name("torch"), &requirement, &name("flow")));
    }

    #[test]
    fn a_symbol_is_the_frameworks_by_its_outermost_namespace() {
        assert!(rules().is_framework_symbol(b"_ZNK3c106SymInt9guard_intEPKcl"));
        assert!(!rules().is_framework_symbol(b"_ZN5flash3runERN2at6TensorE"));
    }

    #[test]
    fn a_gpu_word_may_carry_a_version_but_must_be_a_whole_word() {
        let looks_like_gpu = |text| rules().looks_like_gpu(&name(text), [].iter());
        assert!(looks_like_gpu("cupy-cuda12x"));
        assert!(!looks_like_gpu("barracuda"));
    }

    #[test]
    fn a_package_that_depends_on_the_framework_may_hold_gpu_code() {
        assert!(rules().looks_like_gpu(&name("scatter"), [name("torch")].iter()));
    }
}
