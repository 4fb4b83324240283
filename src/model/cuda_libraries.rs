//! Which of NVIDIA's wheels hold the CUDA libraries that a build loads.
//!
//! This is the shape of `index/libraries.toml`, whose comments explain each key.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::shared_library::library_stem;
use super::{Dependency, Facts, PackageName, Requirement, ToolSpec, Version, VersionSpecifiers};

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CudaLibraries {
    providers: Vec<Provider>,
    packages: Vec<LoadingRules>,
}

/// Releases of one of NVIDIA's packages that have the same sonames.
#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct Provider {
    /// The CUDA major.
    pub cuda: u8,
    wheel: Dependency,
    pub sonames: Vec<String>,
    /// Whether those who only name it can do without it.
    #[serde(default)]
    optional: bool,
    /// Whether the primary framework never brings it.
    #[serde(default)]
    beyond_framework: bool,
}

/// How some releases of a package load their libraries, where their bytes do not show it.
#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct LoadingRules {
    names: Vec<PackageName>,
    #[serde(default = "VersionSpecifiers::empty")]
    releases: VersionSpecifiers,
    /// Whether it declares NVIDIA's wheels, and finds them unless `LD_LIBRARY_PATH` interferes.
    #[serde(default)]
    pub finds_own: bool,
    /// Whether it opens NVIDIA's wheels by their paths, before the loader is asked.
    #[serde(default)]
    pub preloads: bool,
    /// All that it cannot do without, in place of what its bytes say: sonames, or their stems.
    pub needs: Option<Vec<String>>,
    /// The library of its own from which it opens them.
    pub opened_by: Option<String>,
    /// NVIDIA's packages that it needs for something other than a library.
    #[serde(default)]
    requires: Vec<Dependency>,
    /// What it must find in its environment. `{site}` stands for `site-packages`.
    #[serde(default)]
    pub variables: BTreeMap<String, String>,
    /// conda-forge's packages of the libraries that have no wheels.
    #[serde(default)]
    pub tools: Vec<ToolSpec>,
    /// The sonames that it opens, of those that `tools` hold.
    #[serde(default)]
    pub opens_in_tools: Vec<String>,
}

/// What a build needs of CUDA's toolkit.
#[derive(Debug, Default)]
pub struct LibraryNeeds<'a> {
    pub cuda: u8,
    /// Each provider once, with the first library for which it is needed.
    pub provided: Vec<ProvidedLibrary<'a>>,
    /// The libraries of which NVIDIA has no wheel for this CUDA major.
    pub unprovided: Vec<&'a str>,
    other_requirements: &'a [Dependency],
}

#[derive(Debug)]
pub struct ProvidedLibrary<'a> {
    pub soname: &'a str,
    pub provider: &'a Provider,
}

impl Provider {
    pub fn requirement(&self) -> &Requirement {
        &self.wheel.requirement
    }

    /// Its soname that `name` stands for: itself, `libcublas.so` or `libcublas`.
    fn soname_for(&self, name: &str) -> Option<&str> {
        let is_versioned = name.contains(".so.");
        let mut sonames = self.sonames.iter().map(String::as_str);
        sonames.find(|soname| {
            *soname == name || (!is_versioned && library_stem(soname) == library_stem(name))
        })
    }
}

impl LibraryNeeds<'_> {
    pub fn requirements(&self) -> impl Iterator<Item = &Requirement> {
        let providers = self.provided.iter().map(|need| need.provider.requirement());
        let others = self.other_requirements.iter();
        providers.chain(others.map(|other| &other.requirement))
    }

    /// What is left for a package that is imported after the primary framework. Old releases of
    /// that hold their own copies, beside which NVIDIA's wheels would be a second toolkit.
    pub fn beyond_framework(mut self) -> Self {
        self.provided.retain(|need| need.provider.beyond_framework);
        self.unprovided.clear();
        self
    }
}

impl CudaLibraries {
    pub fn loading_rules(&self, name: &PackageName, version: &Version) -> Option<&LoadingRules> {
        let release = version.clone().without_local();
        let mut packages = self.packages.iter();
        packages.find(|rules| rules.names.contains(name) && rules.releases.contains(&release))
    }

    /// Every library that NVIDIA's wheels have for a CUDA major.
    pub fn sonames_for(&self, cuda: u8) -> Vec<&str> {
        let providers = self
            .providers
            .iter()
            .filter(|provider| provider.cuda == cuda);
        providers
            .flat_map(|provider| &provider.sonames)
            .map(String::as_str)
            .collect()
    }

    /// The wheel that has a library, by its soname or stem.
    pub fn wheel_with(&self, cuda: u8, library: &str) -> Option<&Dependency> {
        Some(&self.find(cuda, library)?.provider.wheel)
    }

    pub fn is_provider(&self, name: &PackageName) -> bool {
        let mut providers = self.providers.iter();
        providers.any(|provider| provider.requirement().name == *name)
    }

    /// The sonames that come in one wheel with `soname`, and that it may open by names that it
    /// builds at run time.
    pub fn siblings<'a>(&'a self, soname: &'a str) -> impl Iterator<Item = &'a str> {
        self.providers
            .iter()
            .filter(move |provider| provider.sonames.iter().any(|own| own == soname))
            .flat_map(|provider| provider.sonames.iter().map(String::as_str))
    }

    /// `None` for a build that sees to its own libraries, or is for no known CUDA major.
    pub fn needs<'a>(
        &'a self,
        name: &PackageName,
        version: &Version,
        facts: &'a Facts,
    ) -> Option<LibraryNeeds<'a>> {
        let rules = self.loading_rules(name, version);
        if self.is_provider(name) || rules.is_some_and(|rules| rules.finds_own) {
            return None;
        }
        let mut needs = LibraryNeeds {
            cuda: self.cuda_major(facts)?,
            other_requirements: rules.map_or(&[], |rules| &rules.requires),
            ..LibraryNeeds::default()
        };
        if let Some(listed) = rules.and_then(|rules| rules.needs.as_ref()) {
            for library in listed {
                self.require(library, &mut needs);
            }
            return Some(needs);
        }
        for library in &facts.links {
            self.require(library, &mut needs);
        }
        // A name is weaker evidence than a link: code that probes for CUDA names every major.
        for library in &facts.opens {
            let found = self.find(needs.cuda, library);
            if found.is_some_and(|found| !found.provider.optional) {
                self.require(library, &mut needs);
            }
        }
        Some(needs)
    }

    /// A library that no provider has in any version, such as TensorRT's, is taken to be optional.
    fn require<'a>(&'a self, library: &'a str, needs: &mut LibraryNeeds<'a>) {
        let Some(found) = self.find(needs.cuda, library) else {
            if self.has_any_version_of(library) {
                needs.unprovided.push(library);
            }
            return;
        };
        let package = &found.provider.requirement().name;
        if !needs.requirements().any(|other| other.name == *package) {
            needs.provided.push(found);
        }
    }

    fn find(&self, cuda: u8, library: &str) -> Option<ProvidedLibrary<'_>> {
        let mut providers = self.providers.iter().filter(|other| other.cuda == cuda);
        providers.find_map(|provider| {
            let soname = provider.soname_for(library)?;
            Some(ProvidedLibrary { soname, provider })
        })
    }

    fn has_any_version_of(&self, library: &str) -> bool {
        let mut providers = self.providers.iter();
        providers.any(|provider| provider.soname_for(library_stem(library)).is_some())
    }

    /// That of its toolkit, or else the only one that has all the libraries that it links.
    fn cuda_major(&self, facts: &Facts) -> Option<u8> {
        if let Some(toolkit) = facts.toolkit {
            return Some(toolkit.major);
        }
        let mut libraries: Vec<_> = facts.links.iter().collect();
        if facts.uses_cuda() {
            libraries.extend(&facts.opens);
        }
        libraries.retain(|library| self.has_any_version_of(library));
        let mut majors: Vec<_> = self.providers.iter().map(|other| other.cuda).collect();
        majors.sort_unstable();
        majors.dedup();
        majors.retain(|&cuda| libraries.iter().all(|name| self.find(cuda, name).is_some()));
        match majors[..] {
            [cuda] if !libraries.is_empty() => Some(cuda),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn table() -> CudaLibraries {
        toml::from_str(include_str!("../../index/libraries.toml")).unwrap()
    }

    /// `package` is `name version`. A library with `+` before it is only named.
    fn requirements(package: &str, cuda: Option<&str>, libraries: &str) -> String {
        let mut facts = Facts {
            toolkit: cuda.map(|cuda| cuda.parse().unwrap()),
            ..Facts::default()
        };
        for library in libraries.split_whitespace() {
            match library.strip_prefix('+') {
                Some(named) => facts.opens.insert(named.to_owned()),
                None => facts.links.insert(library.to_owned()),
            };
        }
        let (name, version) = package.split_once(' ').unwrap();
        let table = table();
        let needs = table.needs(&name.parse().unwrap(), &version.parse().unwrap(), &facts);
        let needs = needs.unwrap_or_default();
        let mut words: Vec<_> = needs.requirements().map(ToString::to_string).collect();
        words.extend(needs.unprovided.iter().map(|name| format!("!{name}")));
        words.join(" ")
    }

    #[test]
    fn one_soname_has_another_wheel_in_each_cuda_major() {
        let provider = |cuda| requirements("a 1", Some(cuda), "libcusolver.so.11");
        assert_eq!(provider("11.8"), "nvidia-cusolver-cu11");
        assert_eq!(provider("12.4"), "nvidia-cusolver-cu12");
    }

    #[test]
    fn a_part_of_cudnn_names_its_major() {
        let found = requirements("a 1", Some("12.2"), "+libcudnn_ops_infer.so.8");
        assert_eq!(found, "nvidia-cudnn-cu12==8.*");
    }

    #[test]
    fn nccl_is_needed_if_it_is_linked_and_not_if_it_is_only_named() {
        assert_eq!(requirements("a 1", Some("12"), "+libnccl.so.2"), "");
        let linked = requirements("a 1", Some("12"), "libnccl.so.2");
        assert_eq!(linked, "nvidia-nccl-cu12");
    }

    #[test]
    fn the_names_of_other_majors_are_only_probes() {
        let found = requirements("a 1", Some("12"), "+libcublas.so.12 +libcublas.so.13");
        assert_eq!(found, "nvidia-cublas-cu12");
    }

    #[test]
    fn a_wheel_without_gpu_code_needs_nothing_that_it_only_names() {
        assert_eq!(requirements("a 1", None, "+libcublas.so.12"), "");
    }

    #[test]
    fn the_links_of_a_wheel_without_kernels_give_its_major() {
        let found = requirements("a 1", None, "libcublas.so.12 libcuda.so.1");
        assert_eq!(found, "nvidia-cublas-cu12");
    }

    #[test]
    fn a_toolkit_from_before_nvidias_wheels_is_unprovided() {
        let found = requirements("a 1", Some("10.2"), "libcudart.so.10.2 libnvinfer.so.7");
        assert_eq!(found, "!libcudart.so.10.2");
    }

    #[test]
    fn the_catalogs_list_replaces_what_a_wheel_links() {
        let found = requirements("cupy-cuda12x 13.0", Some("12"), "libcudnn.so.8");
        assert!(found.contains("nvidia-cuda-nvrtc-cu12") && !found.contains("cudnn"));
    }

    #[test]
    fn every_listed_library_is_one_that_some_provider_has() {
        let table = table();
        let listed = table.packages.iter().flat_map(|rules| &rules.needs);
        for library in listed.flatten() {
            assert!(table.has_any_version_of(library), "{library}");
        }
    }
}
