//! Looking for the changes that would give a refused task a solution, the easiest first.

use std::collections::BTreeSet;

use super::hint::{Gpus, Hint, Setting, TargetEdit};
use super::pytorch_index::enable_pytorch_index;
use super::release::other_releases;
use super::what_if::RefusedTask;
use crate::cuda::IncompatibleCode::{DriverTooOld, PtxTooNew};
use crate::model::{
    AskedBy, IncompatibleBuild, KernelWeight, PackageName, PackageSelection, Policy, PythonRequest,
    PythonVersion,
};
use crate::resolver::candidates::Candidates;
use crate::resolver::solve_loop::Resolver;
use crate::solve::{Refusal, Rejection, SolverTask};
use crate::target::TargetFlags;

const MAX_HINTS: usize = 4;

/// No minor version of Python has had this many patch releases.
const MAX_PATCHES: u8 = 30;

/// `flags` are given for the target `local`, whose hints are commands, not manifest lines.
pub fn find_hints(
    resolver: &Resolver,
    task: &SolverTask,
    candidates: &Candidates,
    refusal: &Refusal,
    flags: Option<&TargetFlags>,
) -> Vec<Hint> {
    let refused = RefusedTask {
        resolver,
        task,
        candidates,
        refusal,
    };
    // Each takes a solve or several, so none runs once there are hints enough.
    let searches: [&dyn Fn() -> Option<Hint>; 7] = [
        &|| enable_pytorch_index(&refused),
        &|| change_setting(&refused),
        &|| other_releases(&refused),
        &|| drop_gpu(&refused, flags),
        &|| other_python(&refused, flags),
        &|| newer_driver(&refused).or_else(|| newer_glibc(&refused, flags)),
        &|| assume_runs(&refused),
    ];
    let found = searches.iter().filter_map(|search| search());
    let mut hints: Vec<_> = found.take(MAX_HINTS).collect();

    // A GPU that is too old for the nightlies often needs a stable release and an older Python.
    if hints.is_empty() && task.policy.nightly {
        let mut stable = task.clone();
        stable.policy.nightly = false;
        if let Some(hint) = other_python(
            &RefusedTask {
                task: &stable,
                ..refused
            },
            flags,
        ) {
            hints.push(Hint::OnStableChannel(Box::new(hint)));
        }
    }
    hints
}

/// One of the manifest's own settings may be all that is in the way.
fn change_setting(refused: &RefusedTask) -> Option<Hint> {
    let settings = [
        Setting::AllowJit,
        Setting::StableChannel,
        Setting::NoCudaPin,
        Setting::NoExcludeNewer,
        Setting::AllowBuilds,
        Setting::NoConstraints,
    ];
    let mut relevant = settings
        .into_iter()
        .filter(|&setting| could_help(setting, refused));
    relevant.find_map(|setting| {
        let solution = refused.what_if(|task| apply(setting, &mut task.policy))?;
        let benefit = refused.benefit(&solution);
        Some(Hint::ChangeSetting { setting, benefit })
    })
}

fn could_help(setting: Setting, refused: &RefusedTask) -> bool {
    let policy = &refused.task.policy;
    let refusal = refused.refusal;
    match setting {
        Setting::AllowJit => refused
            .incompatible()
            .any(|(_, why)| matches!(why, IncompatibleBuild::HeavyJit { .. })),
        Setting::StableChannel => policy.nightly,
        Setting::NoCudaPin => policy.cuda.is_some(),
        Setting::NoExcludeNewer => refusal.has_rejection(|why| *why == Rejection::TooNew),
        Setting::AllowBuilds => refusal.has_rejection(|why| *why == Rejection::NoBuild),
        Setting::NoConstraints => policy
            .constraints
            .iter()
            .any(|constraint| refusal.involved.contains(&constraint.name)),
    }
}

fn apply(setting: Setting, policy: &mut Policy) {
    match setting {
        Setting::AllowJit => policy.allow_jit = true,
        Setting::StableChannel => policy.nightly = false,
        Setting::NoCudaPin => policy.cuda = None,
        Setting::NoExcludeNewer => policy.exclude_newer = None,
        Setting::AllowBuilds => policy.no_build = PackageSelection::None,
        Setting::NoConstraints => policy.constraints.clear(),
    }
}

/// It is not offered for a package of which the catalog knows that it needs its kernels.
fn assume_runs(refused: &RefusedTask) -> Option<Hint> {
    let rules = refused.resolver.rules;
    let assumed = &refused.task.policy.assume_runs;
    let may_do_without = |name: &PackageName| {
        KernelWeight::of(rules, assumed, name, AskedBy::Dependency) != KernelWeight::Decides
    };
    let (candidate, _) = refused.incompatible().find(|(candidate, why)| {
        why.is_about_kernels() && may_do_without(&candidate.info.build.name)
    })?;
    let name = &candidate.info.build.name;
    refused.what_if(|task| task.policy.assume_runs.extend([name.clone()]))?;
    Some(Hint::AssumeRuns(name.clone()))
}

fn drop_gpu(refused: &RefusedTask, flags: Option<&TargetFlags>) -> Option<Hint> {
    let gpus = &refused.task.target.hardware.gpus;
    let blamed: BTreeSet<_> = refused
        .incompatible()
        .filter_map(|(_, why)| why.gpu())
        .collect();
    let mut obstacles = gpus.iter().filter(|gpu| blamed.contains(&gpu.capability));
    obstacles.find_map(|obstacle| {
        let mut rest = gpus.clone();
        rest.retain(|gpu| gpu.capability != obstacle.capability);
        if rest.is_empty() {
            return None;
        }
        let names: Vec<_> = rest.iter().map(|gpu| gpu.name.clone()).collect();
        let solution = refused.what_if(|task| task.target.hardware.gpus = rest)?;
        let line = format!("gpus = {}", toml_edit::Value::from_iter(&names));
        Some(Hint::DropGpu {
            obstacle: obstacle.clone(),
            benefit: refused.benefit_on(&solution, Gpus::Only(names.clone())),
            edit: edit(refused, flags, line, |flags| flags.gpus = names),
        })
    })
}

fn other_python(refused: &RefusedTask, flags: Option<&TargetFlags>) -> Option<Hint> {
    if !python_may_matter(refused) {
        return None;
    }
    other_pythons(refused).into_iter().find_map(|python| {
        let solution = refused.what_if(|task| task.target.python = python)?;
        let standalones = refused.resolver.context.standalones();
        let can_fetch = standalones.is_ok_and(|standalones| {
            let mut versions = standalones
                .pythons
                .iter()
                .map(|standalone| standalone.version);
            versions.any(|version| version.minor == python.minor)
        });
        let line = format!("python = \"{python}\"");
        let request = PythonRequest::Version(python);
        Some(Hint::OtherPython {
            python,
            benefit: refused.benefit(&solution),
            edit: edit(refused, flags, line, |flags| flags.python = Some(request)),
            can_fetch,
        })
    })
}

/// Where the hardware is the cause, an older release for an older Python may still run.
fn python_may_matter(refused: &RefusedTask) -> bool {
    let is_about_python = |why: &Rejection| {
        matches!(
            why,
            Rejection::NoWheelForPython | Rejection::RequiresPython(_)
        )
    };
    refused.task.policy.nightly
        || refused.incompatible().next().is_some()
        || refused.refusal.has_rejection(is_about_python)
        || refused.refusal.mentions_python()
}

/// A later patch release that some build asks for, then the other minors.
fn other_pythons(refused: &RefusedTask) -> Vec<PythonVersion> {
    let current = refused.task.target.python;
    let is_asked_for = |python: &PythonVersion| {
        refused.refusal.has_rejection(
            |why| matches!(why, Rejection::RequiresPython(range) if python.meets(range)),
        )
    };
    let later_patch = (1..MAX_PATCHES)
        .map(|patch| PythonVersion {
            patch: Some(patch),
            ..current
        })
        .filter(|python| *python > current)
        .find(is_asked_for);
    let minors = current.nearest_minors();
    later_patch.into_iter().chain(minors).collect()
}

/// The oldest driver that helps, among those that still drive the target's GPUs.
fn newer_driver(refused: &RefusedTask) -> Option<Hint> {
    let gpus = refused.task.target.hardware.capabilities();
    let last_branch = gpus.filter_map(|gpu| gpu.last_driver_branch()).min();
    let mut drivers = BTreeSet::new();
    for (_, why) in refused.incompatible() {
        if let IncompatibleBuild::Code(DriverTooOld { needs, .. } | PtxTooNew { needs, .. }) = why
            && last_branch.is_none_or(|last| needs.branch <= last)
        {
            drivers.insert(*needs);
        }
    }
    drivers.into_iter().find_map(|driver| {
        let solution = refused.what_if(|task| task.target.hardware.driver = Some(driver))?;
        let benefit = refused.benefit(&solution);
        Some(Hint::NewerDriver { driver, benefit })
    })
}

fn newer_glibc(refused: &RefusedTask, flags: Option<&TargetFlags>) -> Option<Hint> {
    let mut glibcs = BTreeSet::new();
    for (_, why) in refused.incompatible() {
        if let IncompatibleBuild::Glibc { needs, .. } = why {
            glibcs.insert(*needs);
        }
    }
    glibcs.into_iter().find_map(|glibc| {
        let solution = refused.what_if(|task| task.target.hardware.glibc = glibc)?;
        let line = format!("glibc = \"{glibc}\"");
        Some(Hint::NewerGlibc {
            glibc,
            benefit: refused.benefit(&solution),
            edit: edit(refused, flags, line, |flags| flags.glibc = Some(glibc)),
        })
    })
}

/// One change in both its forms: `line` for a declared target, and `change` for the target `local`.
fn edit(
    refused: &RefusedTask,
    flags: Option<&TargetFlags>,
    line: String,
    change: impl FnOnce(&mut TargetFlags),
) -> TargetEdit {
    let Some(mut flags) = flags.cloned() else {
        let target = refused.task.target.name.clone();
        return TargetEdit::ManifestLine { target, line };
    };
    change(&mut flags);
    TargetEdit::Command(flags)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::resolver::origins::Origins;
    use crate::testing::{Workspace, target};

    /// The hints for a declared target, where the index has lib 1 and lib 2.
    fn hints(requirement: &str, policy: Policy) -> Vec<String> {
        let workspace = Workspace::new();
        workspace.publish("lib", "1", &[]);
        workspace.publish("lib", "2", &[]);
        let registry = workspace.context.registry(None).unwrap();
        let resolver = workspace.resolver(&registry);
        let candidates = resolver.candidates(Origins::default());
        let mut task = SolverTask::new(target(), policy, [requirement.parse().unwrap()]);
        let refusal = resolver.solve(&mut task, &candidates).unwrap().unwrap_err();
        let hints = find_hints(&resolver, &task, &candidates, &refusal, None);
        hints.iter().map(Hint::to_string).collect()
    }

    #[test]
    fn a_release_that_does_not_exist_gets_one_that_does() {
        let expected = "with \"lib==2\" in the manifest, there is a solution";
        assert_eq!(hints("lib==3", Policy::default()), [expected]);
    }

    #[test]
    fn a_constraint_that_is_in_the_way_is_named() {
        let policy = Policy {
            constraints: vec!["lib<1".parse().unwrap()],
            ..Policy::default()
        };
        assert_eq!(
            hints("lib", policy),
            ["without the `constraints`, there is a solution"]
        );
    }

    #[test]
    fn no_hint_is_given_that_would_not_work() {
        assert!(hints("absent==1", Policy::default()).is_empty());
    }
}
