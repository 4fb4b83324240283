//! Warnings for the CUDA libraries that a locked package loads, and that no locked package holds.

use super::solve_loop::Resolver;
use crate::error::Result;
use crate::model::{PackageName, Role, Warning, WarningCode};
use crate::registry::Probe;
use crate::solve::{Pin, Solution, SolverTask};
use crate::text;

pub fn library_warnings(
    resolver: &Resolver,
    task: &SolverTask,
    solution: &Solution,
) -> Result<Vec<Warning>> {
    let mut warnings = Vec::new();
    for pin in solution.pins.iter().filter(|pin| pin.file.wheel.is_some()) {
        warnings.extend(excluded_providers(resolver, task, pin)?);
        if !task.target.hardware.is_cpu() {
            warnings.extend(unlocked_libraries(resolver, solution, pin));
        }
    }
    Ok(warnings)
}

fn unlocked_libraries(resolver: &Resolver, solution: &Solution, pin: &Pin) -> Option<Warning> {
    // The catalog's own note on such a build says where its libraries come from.
    if !pin.advisories.is_empty() {
        return None;
    }
    let build = pin.build();
    let facts = &pin.candidate.info.facts;
    let declared = pin.dependencies.iter();
    let needs = resolver
        .rules
        .library_needs(&build.name, &build.version, facts, declared)?;
    let mut missing = needs.unprovided;
    for need in needs.provided {
        if solution.get(&need.provider.requirement().name).is_none() {
            missing.push(need.soname);
        }
    }
    if missing.is_empty() {
        return None;
    }
    let message = format!(
        "{build} loads {}, which no locked package holds, so the system must",
        text::list(missing)
    );
    Some(Warning::new(WarningCode::LibraryMissing, message))
}

/// For a framework that declares its libraries, and has lost some to `exclude`.
fn excluded_providers(
    resolver: &Resolver,
    task: &SolverTask,
    pin: &Pin,
) -> Result<Option<Warning>> {
    let rules = resolver.rules;
    let is_excluded_provider = |name: &&PackageName| {
        task.policy.exclude.contains(*name) && rules.libraries.is_provider(name)
    };
    let declares_libraries =
        rules.is_primary_framework(pin.name()) || rules.for_package(pin.name()).is(Role::Bundle);
    if !declares_libraries
        || !task
            .policy
            .exclude
            .iter()
            .any(|name| is_excluded_provider(&name))
    {
        return Ok(None);
    }
    let build = pin.build();
    let registry = resolver.registry;
    let Some(fetched) = registry.wheel_metadata(build, &pin.file, Probe::Skip)? else {
        return Ok(None);
    };
    let declared = fetched.metadata.requires.iter();
    let mut excluded: Vec<_> = declared
        .map(|requirement| &requirement.name)
        .filter(is_excluded_provider)
        .collect();
    excluded.dedup();
    if excluded.is_empty() {
        return Ok(None);
    }
    let message = format!(
        "`exclude` leaves out {}, of which {build} needs the libraries; unless the system has them, imports will fail",
        text::list(excluded)
    );
    Ok(Some(Warning::new(WarningCode::LibraryMissing, message)))
}
