//! Does a library ask for an executable stack, where glibc refuses that?

use crate::doctor::check_context::CheckContext;
use crate::doctor::finding::{Finding, FindingCode, Severity};
use crate::doctor::package::InstalledPackage;
use crate::model::RefusedStack;

pub fn check(context: &CheckContext) -> Vec<Finding> {
    if context.variables.allows_executable_stack {
        return Vec::new();
    }
    let packages = context.importable_packages();
    packages
        .filter_map(|package| refused_stack(context, package))
        .collect()
}

fn refused_stack(context: &CheckContext, package: &InstalledPackage) -> Option<Finding> {
    let stack = RefusedStack::of(&package.facts, context.machine.glibc?)?;
    // A library with kernels is what a GPU package is for. Any other may never be loaded.
    let mut with_kernels = package.facts.libraries.iter();
    let refused = &package.facts.executable_stack;
    let is_needed = context.rules.is_primary_framework(&package.name)
        || with_kernels.any(|library| refused.contains(library.file_name()));
    let severity = if is_needed {
        Severity::Error
    } else {
        Severity::Warning
    };
    let fix = format!(
        "take a newer release of {}\nor: export GLIBC_TUNABLES={}",
        package.name,
        RefusedStack::TUNABLE
    );
    Some(Finding::new(severity, FindingCode::Advisory, stack.describe(package)).with_fix(fix))
}
