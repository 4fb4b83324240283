//! Holds an installed package to its bounds on its partners, as the solver would have.

use std::collections::BTreeSet;

use crate::doctor::check_context::CheckContext;
use crate::doctor::finding::{Finding, FindingCode, Severity};
use crate::doctor::package::InstalledPackage;
use crate::model::is_extension;
use crate::model::partner::{AnyMachine, BoundSource, PartnerBound};
use crate::text;

pub fn broken_bounds(context: &CheckContext, package: &InstalledPackage) -> Vec<Finding> {
    let InstalledPackage { name, version, .. } = package;
    let rules = &context.rules.partners;
    let framework = context.rules.primary_framework.as_ref();
    let mut bounds = rules.known_bounds(name, version, &package.facts, framework);
    bounds.extend(rules.declared_bounds(name, version, &package.requires, &AnyMachine));
    let finding = |bound: &PartnerBound| {
        let partner = context.package(&bound.on)?;
        if bound.accepts(&partner.version) {
            return None;
        }
        Some(report(context, package, bound, partner))
    };
    bounds.iter().filter_map(finding).collect()
}

fn report(
    context: &CheckContext,
    package: &InstalledPackage,
    bound: &PartnerBound,
    partner: &InstalledPackage,
) -> Finding {
    let InstalledPackage { name, version, .. } = package;
    let message = format!("{name} {version} needs {bound}, and the installed one is {partner}");
    let severity = severity(bound, partner);
    if partner.name.as_str() == "numpy" {
        let finding = Finding::new(severity, FindingCode::NumpyAbi, message);
        return finding.with_fix(pip_install(bound));
    }
    let finding = Finding::new(severity, FindingCode::CompanionMismatch, message);
    // A framework, and what it pins, were chosen for the GPU. So it is the package that must go.
    let is_gpu_choice = context.rules_for(partner).role.is_some()
        || context.rules.families.contains_key(&partner.name)
        || context.is_framework_pin(partner);
    if is_gpu_choice {
        finding.replacing(name)
    } else {
        finding.with_fix(pip_install(bound))
    }
}

fn pip_install(bound: &PartnerBound) -> String {
    format!("pip install '{}'", bound.versions())
}

/// A cap under an extra is often only caution, and a feature may be unused.
fn severity(bound: &PartnerBound, partner: &InstalledPackage) -> Severity {
    match bound.source {
        BoundSource::Catalog | BoundSource::Libraries => Severity::Error,
        BoundSource::FrameworkExtra(_) if !bound.is_exceeded_by(&partner.version) => {
            Severity::Error
        }
        BoundSource::FrameworkExtra(_) | BoundSource::OtherExtra(_) | BoundSource::Symbols => {
            Severity::Warning
        }
    }
}

/// For a package with one library for each toolkit: has it none for the framework's?
pub fn missing_toolkit(
    context: &CheckContext,
    package: &InstalledPackage,
    framework: &InstalledPackage,
) -> Option<Finding> {
    let InstalledPackage {
        name,
        version,
        facts,
        ..
    } = package;
    let wanted = framework.facts.toolkit?;
    let is_extension = is_extension(context.rules, name, facts);
    if !is_extension || !package.build_check(context.rules).has_library_per_toolkit() {
        return None;
    }
    let rules = &context.rules.partners;
    let served: BTreeSet<_> = facts
        .libraries
        .iter()
        .filter_map(|library| rules.served_by(name, version, facts, library))
        .collect();
    if served.is_empty() || served.iter().any(|toolkit| toolkit.matches(wanted)) {
        return None;
    }
    let served = text::list(served);
    let message = format!(
        "{name} {version} has libraries for CUDA {served}, and none for that of {framework}"
    );
    Some(Finding::error(FindingCode::CompanionMismatch, message).replacing(name))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::doctor::testing::{Case, package};

    /// For a package with this requirement, beside torch 2.4.0.
    fn severities(requirement: &str) -> Vec<Severity> {
        let mut models = package("models", "1");
        models.requires = vec![requirement.parse().unwrap()];
        let case = Case::with([package("torch", "2.4.0"), models.clone()]);
        let findings = broken_bounds(&case.context(), &models);
        findings.iter().map(|finding| finding.severity).collect()
    }

    #[test]
    fn a_framework_that_is_too_old_for_its_extra_is_an_error() {
        assert_eq!(
            severities("torch>=2.6; extra == 'torch'"),
            [Severity::Error]
        );
    }

    #[test]
    fn a_framework_past_the_cap_of_its_extra_is_a_warning() {
        assert_eq!(
            severities("torch<2.4; extra == 'torch'"),
            [Severity::Warning]
        );
    }

    #[test]
    fn a_bound_for_another_machine_is_left_alone() {
        assert_eq!(
            severities("torch>=2.6; extra == 'torch' and os_name == 'nt'"),
            []
        );
    }
}
