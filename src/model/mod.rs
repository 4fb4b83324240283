//! The vocabulary that the other folders share. No I/O.

mod advisory;
mod build;
mod facts;
mod indexes;
mod label;
mod origin;
mod platform;
mod policy;
mod python;
mod rules;
mod sha256;
mod target;
mod verdict;
mod warning;

pub use advisory::Advisory;
pub use build::{Build, BuildInfo, File, IndexName, Metadata, Variant, parse_wheel_name};
pub use facts::{Facts, Library, Provenance};
pub use indexes::{Indexes, NamedIndex, subfolder};
pub use label::Label;
pub use origin::{Dependency, Location, Origin};
pub use platform::{Glibc, Platform};
pub use policy::{ExcludeNewer, ExtraOrGroup, PackageSelection, Policy};
pub use python::{PythonRequest, PythonVersion};
pub use rules::{Family, Member, PackageRules, Role, Rules};
pub use sha256::Sha256;
pub use target::{Gpu, Hardware, Target, distinct};
pub use uv_normalize::{ExtraName, GroupName, PackageName};
pub use uv_pep440::{Version, VersionSpecifiers};
pub use verdict::{BuildCheck, IncompatibleBuild, Verdict};
pub use warning::{Warning, WarningCode};

pub type Requirement = uv_pep508::Requirement<uv_pypi_types::VerbatimParsedUrl>;

/// The versions that a requirement accepts. A bare name or an address accepts all.
pub fn specifiers(requirement: &Requirement) -> VersionSpecifiers {
    match &requirement.version_or_url {
        Some(uv_pep508::VersionOrUrl::VersionSpecifier(specifiers)) => specifiers.clone(),
        _ => VersionSpecifiers::empty(),
    }
}

/// Does the requirement name one release, with `==`?
pub fn is_pinned(requirement: &Requirement) -> bool {
    use uv_pep440::Operator;
    specifiers(requirement)
        .iter()
        .any(|specifier| match specifier.operator() {
            Operator::Equal | Operator::ExactEqual => true,
            // NVIDIA's meta-package pins as `==13.1.0.3.*`.
            Operator::EqualStar => specifier.version().release().len() >= 3,
            _ => false,
        })
}
