//! Which of a lock's targets this machine takes.

use std::cmp::Reverse;

use super::built::{BuiltCode, builds_for, no_target, this_machine};
use crate::context::Context;
use crate::env::Environments;
use crate::error::{Error, ErrorCode, Result};
use crate::machine;
use crate::model::{Gpu, Hardware, PackageName, Version};
use crate::project::{Lock, LockedPackage, LockedTarget, TargetName};
use crate::text;

/// The target that `name` or the settings name, else the one that suits this machine best.
pub fn select<'l>(
    context: &Context,
    lock: &'l Lock,
    name: Option<&str>,
) -> Result<&'l LockedTarget> {
    choose(context, lock, name, None)
}

/// Like [`select`], but among the targets that run here, an installed one comes first. What was
/// built into its environment must run too.
pub fn select_installed<'l>(
    context: &Context,
    lock: &'l Lock,
    name: Option<&str>,
    environments: &Environments,
) -> Result<&'l LockedTarget> {
    choose(context, lock, name, Some(environments))
}

/// Like [`select`], but a lock's only target is taken even if it does not run here. This is for
/// commands that only read the lock.
pub fn select_only_or_suitable<'l>(
    context: &Context,
    lock: &'l Lock,
    name: Option<&str>,
) -> Result<&'l LockedTarget> {
    let targets: Vec<_> = lock.distinct_targets().collect();
    match targets[..] {
        [only] if name.is_none() && context.settings.target.is_none() => Ok(only),
        _ => select(context, lock, name),
    }
}

/// An install passes no `installed`, since it may be about to replace what was built into them.
fn choose<'l>(
    context: &Context,
    lock: &'l Lock,
    name: Option<&str>,
    installed: Option<&Environments>,
) -> Result<&'l LockedTarget> {
    if let Some(name) = name.or(context.settings.target.as_deref()) {
        return lock.named(name);
    }
    let targets: Vec<_> = lock.distinct_targets().collect();
    // A target that was locked without knowing any GPU needs no detection.
    if let [only] = targets[..]
        && only.gpus.is_none()
        && only.platform == machine::platform()
    {
        return Ok(only);
    }
    let mut here = this_machine(context)?;
    let machine = context.machine()?;
    let best = best_for(context, &targets, &here, installed);
    if best.is_ok() || machine.likely_visible.is_empty() {
        return best;
    }
    // A GPU that CUDA most likely hides is a reason to warn, and not to refuse.
    here.gpus.clone_from(&machine.likely_visible);
    best_for(context, &targets, &here, installed).or(best)
}

fn best_for<'l>(
    context: &Context,
    targets: &[&'l LockedTarget],
    here: &Hardware,
    installed: Option<&Environments>,
) -> Result<&'l LockedTarget> {
    if here.is_cpu() {
        let mut for_platform = targets.to_vec();
        for_platform.retain(|target| target.platform == here.platform);
        if !for_platform.is_empty() {
            return choose_without_gpu(&for_platform);
        }
    }
    let framework = context.rules()?.primary_framework.as_ref();
    let mut runnable = Vec::new();
    let mut reasons = Vec::new();
    for &target in targets {
        match obstacle(context, target, here, installed) {
            Some(reason) => reasons.push(format!("{}: {reason}", target.name)),
            None => runnable.push(target),
        }
    }
    if let [only] = runnable[..] {
        return Ok(only);
    }
    let best = runnable.into_iter().max_by_key(|target| TargetRank {
        is_installed: installed.is_some_and(|all| all.link(target.name.as_str()).exists()),
        gpu_match: gpu_match(context, target, here),
        builds_will_run: !may_build_for_others(target, here, framework),
        framework_release: framework_release(target, framework),
        name: Reverse(target.name.clone()),
    });
    best.ok_or_else(|| no_target(here, &reasons.join("\n")))
}

/// Why a machine with a GPU does not take a target, in words.
fn obstacle(
    context: &Context,
    target: &LockedTarget,
    here: &Hardware,
    installed: Option<&Environments>,
) -> Option<String> {
    let reason = match installed {
        Some(_) => installed_obstacle(context, target, here),
        None => target
            .incompatibility(here, || context.rules().ok())
            .map(|why| why.to_string()),
    };
    if reason.is_none() && target.is_cpu() {
        return Some("it has CPU builds, which are only taken with --target".to_owned());
    }
    reason
}

/// Why a target's wheels, or what was built into its environment, do not run here, in words.
pub fn installed_obstacle(
    context: &Context,
    target: &LockedTarget,
    here: &Hardware,
) -> Option<String> {
    if let Some(incompatibility) = target.incompatibility(here, || context.rules().ok()) {
        return Some(incompatibility.to_string());
    }
    let unsuited = BuiltCode::here(context, target)?.first_unsuited_installed(context)?;
    Some(unsuited.to_string())
}

/// A machine without a GPU, such as a login node, takes the only target, or the only CPU target.
fn choose_without_gpu<'l>(targets: &[&'l LockedTarget]) -> Result<&'l LockedTarget> {
    let mut cpu_targets = targets.to_vec();
    cpu_targets.retain(|target| target.is_cpu());
    if let ([only], _) | (_, [only]) = (targets, &cpu_targets[..]) {
        return Ok(only);
    }
    let names = text::list(targets.iter().map(|target| &target.name));
    Err(Error::input(
        ErrorCode::WhichTarget,
        format!("this machine has no GPU to choose by, and the lock has {names}"),
    )
    .hint(
        "name one with --target NAME or GPUENV_TARGET; \
         `gpuenv install --all-targets` installs them all",
    ))
}

/// Of the targets that run, the greatest is taken. The fields count in this order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct TargetRank {
    is_installed: bool,
    gpu_match: GpuMatch,
    builds_will_run: bool,
    framework_release: Option<Version>,
    name: Reverse<TargetName>,
}

/// How closely a target lists all of this machine's GPUs.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum GpuMatch {
    /// Its builds merely happen to run on them.
    None,
    Capability,
    Product,
}

fn gpu_match(context: &Context, target: &LockedTarget, here: &Hardware) -> GpuMatch {
    let locked = target.hardware().gpus;
    let lists_capability = |gpu: &Gpu| locked.iter().any(|own| own.capability == gpu.capability);
    let lists_product = |gpu: &Gpu| {
        locked.iter().any(|own| {
            own.capability == gpu.capability
                && product_name(context, own) == product_name(context, gpu)
        })
    };
    if !here.gpus.iter().all(lists_capability) {
        GpuMatch::None
    } else if here.gpus.iter().all(lists_product) {
        GpuMatch::Product
    } else {
        GpuMatch::Capability
    }
}

/// The catalog's name for a GPU, since the driver and the manifest spell one product differently.
fn product_name(context: &Context, gpu: &Gpu) -> Option<String> {
    let table = context.catalog().ok()?.gpus().ok()?;
    let product = table.find(&gpu.name.to_lowercase()).ok()?;
    Some(product.name)
}

/// The release of the primary framework, else of the first direct dependency with GPU code, else
/// of the first package with any.
fn framework_release(target: &LockedTarget, framework: Option<&PackageName>) -> Option<Version> {
    let with_gpu_code = || {
        target
            .packages
            .iter()
            .filter(|package| package.gpu.is_some())
    };
    let package = framework
        .and_then(|name| target.get(name))
        .or_else(|| with_gpu_code().find(|package| package.direct))
        .or_else(|| with_gpu_code().next())?;
    Some(package.version.clone().without_local())
}

/// Might it build a package against the framework, for other GPUs than this machine's?
fn may_build_for_others(
    target: &LockedTarget,
    here: &Hardware,
    framework: Option<&PackageName>,
) -> bool {
    let is_extension = |package: &LockedPackage| {
        !package.is_wheel() && framework.is_some_and(|name| package.dependencies.contains(name))
    };
    !builds_for(target, here) && target.packages.iter().any(is_extension)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::target::testing::{context, hardware, locked};

    /// The target that a machine with `gpus` takes, where the one named `installed` is installed.
    fn chosen(targets: &[LockedTarget], gpus: &[&str]) -> Result<String> {
        let targets: Vec<_> = targets.iter().collect();
        let project = tempfile::tempdir().unwrap();
        let installed = Environments::new(project.path(), None);
        fs_err::create_dir_all(installed.link("installed")).unwrap();
        let target = best_for(&context(), &targets, &hardware(gpus), Some(&installed))?;
        Ok(target.name.to_string())
    }

    #[test]
    fn a_target_with_this_capability_beats_one_that_merely_runs() {
        let targets = [locked("a", &["A100"]), locked("b", &["RTX 2080"])];
        assert_eq!(chosen(&targets, &["T4"]).unwrap(), "b");
    }

    #[test]
    fn a_target_with_this_product_beats_one_with_its_capability() {
        let targets = [locked("a", &["RTX 2080"]), locked("b", &["T4"])];
        assert_eq!(chosen(&targets, &["T4"]).unwrap(), "b");
    }

    #[test]
    fn an_installed_target_beats_a_closer_one() {
        let targets = [locked("a", &["T4"]), locked("installed", &["A100"])];
        assert_eq!(chosen(&targets, &["T4"]).unwrap(), "installed");
    }

    #[test]
    fn a_target_whose_extension_is_built_for_this_family_of_gpus_comes_first() {
        let mut targets = [locked("a", &["V100"]), locked("b", &["A100"])];
        for target in &mut targets {
            let mut extension = crate::commands::testing::package("ext", "1");
            extension.dependencies = vec!["torch".parse().unwrap()];
            target.packages.push(extension);
        }
        assert_eq!(chosen(&targets, &["RTX 3090"]).unwrap(), "b");
    }

    #[test]
    fn the_first_name_breaks_a_tie() {
        let targets = [locked("a", &["T4"]), locked("b", &["T4"])];
        assert_eq!(chosen(&targets, &["T4"]).unwrap(), "a");
    }

    #[test]
    fn a_machine_with_a_gpu_never_falls_back_on_cpu_builds() {
        let error = chosen(&[locked("ci", &[])], &["T4"]).unwrap_err();
        assert_eq!(error.code, ErrorCode::NoTarget);
    }

    #[test]
    fn a_machine_without_a_gpu_takes_the_only_cpu_target() {
        let targets = [locked("ci", &[]), locked("lab", &["T4"])];
        assert_eq!(chosen(&targets, &[]).unwrap(), "ci");
    }

    #[test]
    fn a_machine_without_a_gpu_cannot_choose_between_gpu_targets() {
        let targets = [locked("a", &["T4"]), locked("b", &["A100"])];
        assert_eq!(
            chosen(&targets, &[]).unwrap_err().code,
            ErrorCode::WhichTarget
        );
    }
}
