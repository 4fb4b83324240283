//! The doctor's table of GPU packages.

use super::check_context::CheckContext;
use super::code_summary::CodeSummary;
use super::package::InstalledPackage;
use crate::model::{JitPolicy, PackageName, VerdictKind};

/// One GPU package, and whether it runs. The fields are keys of `--json`.
pub struct PackageSummary {
    pub name: PackageName,
    pub version: String,
    pub installer: Option<String>,
    pub code: CodeSummary,
    /// `None` when no GPU is known, or nothing of the build's code.
    pub verdict: Option<VerdictKind>,
    /// Whether it is one of NVIDIA's libraries.
    pub is_library: bool,
}

/// The packages that use CUDA, or that the catalog gives a role.
pub fn summarize_packages(context: &CheckContext) -> Vec<PackageSummary> {
    context
        .importable_packages()
        .filter(|package| context.is_gpu_package(package))
        .map(|package| summarize(context, package))
        .collect()
}

fn summarize(context: &CheckContext, package: &InstalledPackage) -> PackageSummary {
    let build = package.build_check(context.rules);
    let is_code_known = package.facts.is_measured() || !package.facts.libraries.is_empty();
    let verdict = match context.hardware {
        Some(hardware) if is_code_known => Some(build.verdict(hardware, JitPolicy::Deny).kind()),
        _ => None,
    };
    PackageSummary {
        name: package.name.clone(),
        version: if package.has_version() {
            package.version.to_string()
        } else {
            "unknown".to_owned()
        },
        installer: package.installer.clone(),
        code: build.into(),
        verdict,
        is_library: context.rules.is_vendor(&package.name),
    }
}
