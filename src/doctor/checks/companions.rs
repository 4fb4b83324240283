//! Does each package go with the framework, and the other partners, that are installed beside it?

mod partners;

use crate::cuda::Toolkit;
use crate::doctor::check_context::CheckContext;
use crate::doctor::finding::{Finding, FindingCode, Severity};
use crate::doctor::package::InstalledPackage;
use crate::model::{
    CudaAgreement, PackageRules, Requirement, Role, Version, is_cpu_framework, is_extension,
    specifiers,
};

pub fn check(context: &CheckContext) -> Vec<Finding> {
    let framework = context.framework();
    let mut findings = Vec::new();
    for package in context.importable_packages() {
        findings.extend(broken_constraints(context, package));
        findings.extend(partners::broken_bounds(context, package));
        if let Some(framework) = framework
            && framework.name != package.name
        {
            if is_tied_to_framework(context, package) {
                findings.extend(mismatch(context.rules_for(package), package, framework));
            }
            findings.extend(partners::missing_toolkit(context, package, framework));
        }
    }
    findings
}

/// The catalog's constraints, such as `numpy<2` for an old torch, that the environment breaks.
fn broken_constraints(context: &CheckContext, package: &InstalledPackage) -> Vec<Finding> {
    let mut findings = Vec::new();
    for constraint in context.rules_for(package).constraints(&package.version) {
        if let Some(other) = context.package(&constraint.name)
            && !specifiers(constraint).contains(&other.version)
        {
            let message =
                format!("{package} is compiled for {constraint}, and {other} is installed");
            let fix = format!("pip install '{constraint}'");
            findings.push(Finding::error(constraint_code(constraint), message).with_fix(fix));
        }
    }
    findings
}

/// Only NumPy has a code of its own.
fn constraint_code(constraint: &Requirement) -> FindingCode {
    if constraint.name.as_str() == "numpy" {
        FindingCode::NumpyAbi
    } else {
        FindingCode::VersionConflict
    }
}

/// A package with one library for each toolkit picks the right one itself.
fn is_tied_to_framework(context: &CheckContext, package: &InstalledPackage) -> bool {
    let rules = context.rules_for(package);
    let is_compiled_against_it =
        rules.is(Role::Companion) || is_extension(context.rules, &package.name, &package.facts);
    is_compiled_against_it && !package.build_check(context.rules).has_library_per_toolkit()
}

fn mismatch(
    rules: &PackageRules,
    package: &InstalledPackage,
    framework: &InstalledPackage,
) -> Option<Finding> {
    let unmet = unmet_requirement(rules, package, framework);
    let mut severity = Severity::Error;
    let built_for = if let Some(release) = other_release(package, framework) {
        format!("{} {release}", framework.name)
    } else if let Some(toolkit) = other_cuda(rules, package, framework) {
        // Some releases refuse another minor of CUDA on import, and others run with it.
        let only_minor_differs = framework
            .facts
            .toolkit
            .is_some_and(|own| own.major == toolkit.major);
        if only_minor_differs && unmet.is_none() && package.facts.built_for.is_none() {
            severity = Severity::Warning;
        }
        format!("CUDA {toolkit}")
    } else if has_other_abi(package, framework) {
        "the other C++ ABI".to_owned()
    } else {
        unmet?.to_string()
    };
    let message = format!(
        "{} {} is built for {built_for}, and the installed one is {framework}",
        package.name, package.version
    );
    Some(Finding::new(severity, FindingCode::CompanionMismatch, message).replacing(&package.name))
}

/// The framework release that the package says it was compiled against, if its major or minor
/// differs from the installed one's.
fn other_release<'p>(
    package: &'p InstalledPackage,
    framework: &InstalledPackage,
) -> Option<&'p Version> {
    let built_for = package.facts.built_for.as_ref()?;
    let wanted = built_for.release();
    let installed = framework.version.release();
    let differs = wanted
        .iter()
        .zip(installed.iter())
        .take(2)
        .any(|(a, b)| a != b);
    differs.then_some(built_for)
}

/// The package's CUDA version, if that does not go with the framework's.
fn other_cuda(
    rules: &PackageRules,
    package: &InstalledPackage,
    framework: &InstalledPackage,
) -> Option<Toolkit> {
    let toolkit = package.facts.toolkit?;
    let disagrees = match framework.facts.toolkit {
        Some(frameworks) => {
            !CudaAgreement::required_by(rules, &package.version).holds(toolkit, frameworks)
        }
        None => {
            rules.is(Role::Companion)
                && is_cpu_framework(&framework.name, &framework.version, &framework.facts)
        }
    };
    disagrees.then_some(toolkit)
}

fn has_other_abi(package: &InstalledPackage, framework: &InstalledPackage) -> bool {
    match (package.facts.cxx11abi, framework.facts.cxx11abi) {
        (Some(own), Some(frameworks)) => own != frameworks,
        _ => false,
    }
}

/// A requirement on the framework, from the package's metadata or the catalog, that is not met.
/// A nightly or a vendor's build, such as `2.4.0a0+git`, meets what its final release would.
fn unmet_requirement<'a>(
    rules: &'a PackageRules,
    package: &'a InstalledPackage,
    framework: &InstalledPackage,
) -> Option<&'a Requirement> {
    let final_release = framework.release().only_release();
    let unconditional = package
        .requires
        .iter()
        .filter(|requirement| requirement.marker.is_true());
    unconditional
        .chain(rules.bounds(&package.version))
        .filter(|requirement| requirement.name == framework.name)
        .find(|requirement| {
            let accepted = specifiers(requirement);
            !accepted.contains(&framework.version) && !accepted.contains(&final_release)
        })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::doctor::testing::{Case, codes, cuda_package, package};

    fn torch(version: &str) -> InstalledPackage {
        cuda_package("torch", version, "12.1", &[])
    }

    fn torchvision(cuda: &str) -> InstalledPackage {
        let mut package = cuda_package("torchvision", "0.19.0", cuda, &[]);
        package.requires = vec!["torch==2.4.0".parse().unwrap()];
        package
    }

    fn severities(packages: [InstalledPackage; 2]) -> Vec<Severity> {
        let findings = check(&Case::with(packages).context());
        findings.iter().map(|finding| finding.severity).collect()
    }

    #[test]
    fn another_cuda_major_is_an_error() {
        assert_eq!(
            severities([torch("2.4.0"), torchvision("11.8")]),
            [Severity::Error]
        );
    }

    #[test]
    fn another_cuda_minor_alone_is_a_warning() {
        assert_eq!(
            severities([torch("2.4.0"), torchvision("12.4")]),
            [Severity::Warning]
        );
    }

    #[test]
    fn an_unmet_pin_on_the_framework_is_an_error() {
        assert_eq!(
            severities([torch("2.5.0"), torchvision("12.1")]),
            [Severity::Error]
        );
    }

    #[test]
    fn a_pre_release_of_the_framework_meets_the_pin_on_its_release() {
        assert_eq!(severities([torch("2.4.0a0+git"), torchvision("12.1")]), []);
    }

    #[test]
    fn a_cuda_companion_does_not_go_with_a_cpu_framework() {
        let cpu_torch = package("torch", "2.4.0+cpu");
        assert_eq!(
            severities([cpu_torch, torchvision("12.1")]),
            [Severity::Error]
        );
    }

    #[test]
    fn an_extension_is_tied_to_the_frameworks_minor_and_not_its_patch() {
        let mut extension = package("ops", "1");
        extension.facts.built_for = Some("2.4.0".parse().unwrap());
        assert_eq!(severities([torch("2.4.1"), extension.clone()]), []);
        assert_eq!(severities([torch("2.5.0"), extension]), [Severity::Error]);
    }

    #[test]
    fn an_old_torch_does_not_go_with_numpy_2() {
        let case = Case::with([torch("2.2.0"), package("numpy", "2.0.0")]);
        assert_eq!(codes(&check(&case.context())), [FindingCode::NumpyAbi]);
    }
}
