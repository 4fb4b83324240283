//! What a package that is compiled against the framework needs of the framework's build.
//!
//! The solver chooses builds by these rules, and the doctor checks installed ones against them.

use uv_normalize::PackageName;
use uv_pep440::Version;

use super::{Facts, Label, PackageRules, Role, Rules};
use crate::cuda::Toolkit;

/// How closely a package's CUDA version must match the framework's.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CudaAgreement {
    SameMinor,
    SameMajor,
}

impl CudaAgreement {
    /// A companion needs the same minor, except in its `any-minor` releases. For any other package
    /// the same major is enough.
    pub fn required_by(rules: &PackageRules, version: &Version) -> Self {
        let accepts_any_minor = rules
            .any_minor
            .as_ref()
            .is_some_and(|releases| releases.contains(&version.clone().without_local()));
        if rules.is(Role::Companion) && !accepts_any_minor {
            Self::SameMinor
        } else {
            Self::SameMajor
        }
    }

    /// Do the two versions agree this closely? An unknown minor agrees with any.
    pub fn holds(self, package: Toolkit, framework: Toolkit) -> bool {
        match self {
            Self::SameMinor => package.matches(framework),
            Self::SameMajor => package.major == framework.major,
        }
    }
}

/// Is this build compiled against the framework, by the catalog's word or by its own facts?
///
/// A companion is an extension only if its facts say so. The solver treats the two roles
/// differently, so a caller that means either also asks for [`Role::Companion`].
pub fn is_extension(rules: &Rules, name: &PackageName, facts: &Facts) -> bool {
    rules.for_package(name).is(Role::Extension)
        || facts.built_for.is_some()
        || rules.links_framework(facts)
}

/// Is this build of the framework for CPUs only, by its `+cpu` label or by measurement?
///
/// Ask it of the framework alone: a companion may have no CUDA code and still be built for a CUDA
/// framework. An installed package does not say which index it came from, so only the solver can
/// also go by that, with `Build::is_labelled_cpu`.
pub fn is_cpu_framework(name: &PackageName, version: &Version, facts: &Facts) -> bool {
    Label::read(name, version).cpu || (facts.is_measured() && !facts.uses_cuda())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Provenance;

    fn rules() -> Rules {
        let text = r#"
            host-libraries = ["libtorch"]
            packages.vision = { role = "companion", any-minor = ">=2" }
            packages.attention = { role = "extension" }
        "#;
        toml::from_str(text).unwrap()
    }

    fn required_by(name: &str, version: &str) -> CudaAgreement {
        let rules = rules();
        let package = rules.for_package(&name.parse().unwrap());
        CudaAgreement::required_by(package, &version.parse().unwrap())
    }

    fn is_cpu_torch(version: &str, provenance: Provenance) -> bool {
        let facts = Facts {
            provenance,
            ..Facts::default()
        };
        is_cpu_framework(&"torch".parse().unwrap(), &version.parse().unwrap(), &facts)
    }

    #[test]
    fn a_companion_needs_the_same_minor_until_its_any_minor_releases() {
        assert_eq!(required_by("vision", "1+cu126"), CudaAgreement::SameMinor);
        assert_eq!(required_by("vision", "2+cu126"), CudaAgreement::SameMajor);
    }

    #[test]
    fn an_extension_needs_only_the_same_major() {
        assert_eq!(required_by("attention", "1"), CudaAgreement::SameMajor);
    }

    #[test]
    fn another_minor_breaks_only_the_closer_agreement() {
        let package = Toolkit::new(12, 6);
        let framework = Toolkit::new(12, 8);
        assert!(!CudaAgreement::SameMinor.holds(package, framework));
        assert!(CudaAgreement::SameMajor.holds(package, framework));
    }

    #[test]
    fn linking_the_framework_makes_any_package_an_extension() {
        let name = "unlisted".parse().unwrap();
        let mut facts = Facts::default();
        assert!(!is_extension(&rules(), &name, &facts));
        facts.links.insert("libtorch_cpu.so".to_owned());
        assert!(is_extension(&rules(), &name, &facts));
    }

    #[test]
    fn a_cpu_label_needs_no_measurement() {
        assert!(is_cpu_torch("2.4.0+cpu", Provenance::Declared));
    }

    #[test]
    fn a_lack_of_cuda_counts_only_once_it_is_measured() {
        assert!(!is_cpu_torch("2.4.0", Provenance::Declared));
        assert!(is_cpu_torch("2.4.0", Provenance::Scanned));
    }
}
