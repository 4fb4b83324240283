//! Whether an installed package is wanted for its kernels.

use std::collections::BTreeSet;

use crate::doctor::check_context::CheckContext;
use crate::doctor::package::InstalledPackage;
use crate::model::{AskedBy, KernelWeight};

/// An environment does not record who asked for what. So a package counts as the project's own if
/// nothing else requires it, or if the project's lock says so.
pub fn kernel_weight(context: &CheckContext, package: &InstalledPackage) -> KernelWeight {
    let mut assume_runs = BTreeSet::new();
    let mut locked = None;
    if let Some(target) = context.locked_target {
        assume_runs = target.asked.assume_runs();
        locked = target.get(&package.name);
    }
    let asked_by = match locked {
        Some(locked) => locked.asked_by(),
        None if is_required_by_another(context, package) => AskedBy::Dependency,
        None => AskedBy::Project,
    };
    KernelWeight::of(context.rules, &assume_runs, &package.name, asked_by)
}

/// What only an extra requires does not count, since nobody may have asked for that extra.
pub fn is_required_by_another(context: &CheckContext, package: &InstalledPackage) -> bool {
    let mut others = context.packages.iter();
    others.any(|other| other.name != package.name && other.always_requires(&package.name))
}
