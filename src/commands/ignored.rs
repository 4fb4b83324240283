//! Leaves out the warnings that the manifest's `ignore-warnings` names.
//!
//! The lock keeps them all, so that a change of that key needs no solve.

use crate::model::{PackageName, Warning};
use crate::project::{LockedTarget, Manifest};

/// Of a target's warnings, those that are to be shown.
pub(super) fn shown_for_target(
    manifest: &Manifest,
    target: &LockedTarget,
    mut warnings: Vec<Warning>,
) -> Vec<Warning> {
    let own = manifest.declared(target.name.as_str());
    let own = own.into_iter().flat_map(|table| &table.ignore_warnings);
    let is_package = |name: &PackageName| {
        let mut dependencies = manifest.dependencies.iter();
        target.get(name).is_some() || dependencies.any(|(_, other)| other.name() == name)
    };
    for ignored in manifest.table.ignore_warnings.iter().chain(own) {
        warnings.retain(|warning| !ignored.covers(warning, is_package));
    }
    warnings
}

/// The manifest's own warnings and `others` about the whole project, as far as they are to be shown.
pub(super) fn shown_for_project(
    manifest: &Manifest,
    others: impl IntoIterator<Item = Warning>,
) -> Vec<Warning> {
    let mut warnings = manifest.warnings.clone();
    warnings.extend(others);
    for ignored in &manifest.table.ignore_warnings {
        warnings.retain(|warning| !ignored.covers(warning, |_| false));
    }
    warnings
}
