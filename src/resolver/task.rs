//! What the solver is given for a target: the manifest's requirements, and the lock's choices.

use super::origins::Origins;
use crate::context::Context;
use crate::error::Result;
use crate::model::{ExtraOrGroup, PackageSelection, Role, Rules, Target};
use crate::project::{LockedPackage, LockedTarget, Manifest};
use crate::solve::{Preferences, Root, SolverTask};

/// The task for a target, without the extras and groups in `without`. It has no preferences yet.
pub fn manifest_task(
    context: &Context,
    manifest: &Manifest,
    target: Target,
    without: &[ExtraOrGroup],
) -> SolverTask {
    let mut policy = manifest.policy(&target.name);
    if context.no_build {
        policy.no_build = PackageSelection::All;
    }
    let mut task = SolverTask::new(target, policy, []);
    for (owner, dependency) in &manifest.dependencies {
        if owner.as_ref().is_none_or(|owner| !without.contains(owner)) {
            task.roots.push(Root {
                owner: owner.clone(),
                requirement: dependency.requirement.clone(),
            });
        }
    }
    task
}

/// The origins for the same task, with git held at the commits of the `kept` packages.
pub fn manifest_origins(
    manifest: &Manifest,
    target: &Target,
    without: &[ExtraOrGroup],
    kept: &[&LockedPackage],
) -> Result<Origins> {
    let mut origins = Origins::new(target, manifest.origins(&target.name, without))?;
    for package in kept {
        if let Some(origin) = &package.source
            && let Some(commit) = &package.commit
        {
            origins.lock_commit(origin, commit);
        }
    }
    Ok(origins)
}

/// The packages of a locked target that are not to be upgraded. Upgrading a family, such as `cupy`,
/// upgrades whichever member the lock has.
pub fn kept_packages<'l>(
    rules: &Rules,
    locked: &'l LockedTarget,
    upgrade: &PackageSelection,
) -> Vec<&'l LockedPackage> {
    let upgraded_members: Vec<_> = rules
        .families
        .iter()
        .filter(|(name, _)| upgrade.contains(name))
        .flat_map(|(_, family)| &family.members)
        .map(|member| &member.package)
        .collect();
    let is_kept = |package: &&LockedPackage| {
        !upgrade.contains(&package.name) && !upgraded_members.contains(&&package.name)
    };
    locked.packages.iter().filter(is_kept).collect()
}

/// Preferences for the builds that a lock has chosen.
pub fn locked_preferences<'l>(
    rules: &Rules,
    packages: impl IntoIterator<Item = &'l LockedPackage>,
) -> Preferences {
    let mut preferences = Preferences::default();
    for package in packages {
        preferences.prefer(&package.build());
        if preferences.major.is_none() && rules.for_package(&package.name).is(Role::Framework) {
            let toolkit = package.gpu.as_ref().and_then(|gpu| gpu.cuda);
            preferences.major = toolkit.map(|toolkit| toolkit.major);
        }
    }
    preferences
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Workspace, locked_target};

    fn kept_after_upgrading(name: &str) -> Vec<String> {
        let workspace = Workspace::new();
        let locked = locked_target(&["cupy-cuda12x 13.0", "numpy 2.0"]);
        let upgrade = PackageSelection::Only([name.parse().unwrap()].into());
        let kept = kept_packages(workspace.context.rules().unwrap(), &locked, &upgrade);
        kept.iter()
            .map(|package| package.name.to_string())
            .collect()
    }

    #[test]
    fn upgrading_one_package_keeps_the_others() {
        assert_eq!(kept_after_upgrading("numpy"), ["cupy-cuda12x"]);
    }

    #[test]
    fn upgrading_a_family_frees_its_locked_member() {
        assert_eq!(kept_after_upgrading("cupy"), ["numpy"]);
    }
}
