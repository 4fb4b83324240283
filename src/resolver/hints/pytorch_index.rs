//! The hint to switch the PyTorch index on. The catalog knows its builds without asking it.

use uv_pep440::VersionSpecifier;

use super::hint::Hint;
use super::what_if::RefusedTask;
use crate::catalog::BuildRecord;
use crate::cuda::Driver;
use crate::model::{
    BuildCheck, Hardware, JitPolicy, PackageName, Verdict, Version, requirement_on, specifiers,
};

pub fn enable_pytorch_index(refused: &RefusedTask) -> Option<Hint> {
    let resolver = refused.resolver;
    let framework = resolver.rules.primary_framework.as_ref()?;
    if resolver.registry.indexes().pytorch.is_some()
        || !refused.refusal.involved.contains(framework)
    {
        return None;
    }
    let hardware = &refused.task.target.hardware;
    let runs_natively = |record: &&BuildRecord| {
        let check = BuildCheck {
            facts: &record.facts,
            rules: resolver.rules.for_package(framework),
            version: &record.version,
        };
        check.verdict(hardware, JitPolicy::Deny) == Verdict::Native
    };
    let known = resolver.scanner.catalog.builds(framework).ok()?;
    let best = known
        .builds
        .iter()
        .filter(|record| record.platform == hardware.platform && record.variant.is_some())
        .filter(|record| is_wanted(refused, framework, record))
        .filter(runs_natively)
        .max_by_key(|record| {
            (
                &record.version,
                driver_supports(record, hardware),
                record.variant,
            )
        })?;
    if !is_named(refused, framework, best) && is_ruled_out(refused, framework, &best.version) {
        return None;
    }
    Some(Hint::EnablePytorchIndex {
        framework: framework.clone(),
        version: best.version.clone(),
        variant: best.variant?,
    })
}

/// Would the project take this variant? It would if only the hardware ruled out its release, or if
/// the manifest names it, as in `torch==1.9.0+cu111`.
fn is_wanted(refused: &RefusedTask, framework: &PackageName, record: &BuildRecord) -> bool {
    let was_incompatible = refused.incompatible().any(|(candidate, _)| {
        candidate.info.build.name == *framework && candidate.release == record.version
    });
    was_incompatible || is_named(refused, framework, record)
}

/// Do the project's other packages refuse this release, whatever the hardware?
fn is_ruled_out(refused: &RefusedTask, framework: &PackageName, release: &Version) -> bool {
    let solve = |task| {
        let resolver = refused.resolver;
        resolver.solve_for_any_hardware(task, refused.candidates)
    };
    let mut pinned = refused.task.clone();
    let pin = VersionSpecifier::equals_version(release.clone());
    let constraints = &mut pinned.policy.constraints;
    constraints.push(requirement_on(framework, pin));
    // Such a solve builds nothing, so its failure counts only if the pin is the cause.
    matches!(solve(&pinned), Ok(None)) && matches!(solve(refused.task), Ok(Some(_)))
}

fn is_named(refused: &RefusedTask, framework: &PackageName, record: &BuildRecord) -> bool {
    let Some(variant) = record.variant else {
        return false;
    };
    let Ok(version) = format!("{}+{variant}", record.version).parse::<Version>() else {
        return false;
    };
    let roots = refused.task.requirements();
    roots.filter(|root| root.name == *framework).any(|root| {
        let specifiers = specifiers(root);
        let names_variant = specifiers
            .iter()
            .any(|specifier| specifier.version().is_local());
        names_variant && specifiers.contains(&version)
    })
}

/// Does the driver support all of the build's CUDA, and not only its machine code?
fn driver_supports(record: &BuildRecord, hardware: &Hardware) -> bool {
    match (record.facts.toolkit, hardware.driver) {
        (Some(toolkit), Some(driver)) => driver.at_least(Driver::for_level(toolkit)),
        _ => true,
    }
}
