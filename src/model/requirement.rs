//! PEP 508 requirements.

use uv_normalize::PackageName;
use uv_pep440::{Operator, Version, VersionSpecifier, VersionSpecifiers};
use uv_pep508::VersionOrUrl;
use uv_pypi_types::VerbatimParsedUrl;
use version_ranges::Ranges;

pub type Requirement = uv_pep508::Requirement<VerbatimParsedUrl>;

/// A requirement such as `torch==2.4.1`, without extras or a marker.
pub fn requirement_on(name: &PackageName, specifier: VersionSpecifier) -> Requirement {
    Requirement {
        name: name.clone(),
        extras: Box::default(),
        version_or_url: Some(VersionOrUrl::VersionSpecifier(specifier.into())),
        marker: Default::default(),
        origin: None,
    }
}

/// The versions that a requirement accepts. A bare name or a URL accepts all.
pub fn specifiers(requirement: &Requirement) -> VersionSpecifiers {
    match &requirement.version_or_url {
        Some(VersionOrUrl::VersionSpecifier(specifiers)) => specifiers.clone(),
        Some(VersionOrUrl::Url(_)) | None => VersionSpecifiers::empty(),
    }
}

/// The same as a set. uv's ranges get local versions right: `==1.9.0` holds `1.9.0+cu111`.
pub fn version_range(requirement: &Requirement) -> Ranges<Version> {
    Ranges::from(specifiers(requirement))
}

/// Is there no version that both accept? Names and markers are not compared.
pub fn are_disjoint(first: &Requirement, second: &Requirement) -> bool {
    version_range(first).is_disjoint(&version_range(second))
}

/// Does the requirement name one release, with `==`?
pub fn is_pinned(requirement: &Requirement) -> bool {
    specifiers(requirement).iter().any(names_one_release)
}

fn names_one_release(specifier: &VersionSpecifier) -> bool {
    match specifier.operator() {
        Operator::Equal | Operator::ExactEqual => true,
        // NVIDIA's meta-package writes its pins as `==13.1.0.3.*`.
        Operator::EqualStar => specifier.version().release().len() >= 3,
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pins(requirement: &str) -> bool {
        is_pinned(&requirement.parse().unwrap())
    }

    #[test]
    fn only_equality_pins() {
        assert!(pins("a==1.0"));
        assert!(pins("a===1.0"));
        assert!(!pins("a>=1.0"));
        assert!(!pins("a"));
    }

    #[test]
    fn a_wildcard_pins_only_after_three_numbers() {
        assert!(pins("a==13.1.0.*"));
        assert!(!pins("a==13.1.*"));
    }
}
