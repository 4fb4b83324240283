//! A solution as the lock records it.

use std::collections::HashMap;

use super::candidates::Candidates;
use super::solve_loop::Resolver;
use crate::cuda::{ArchSet, Driver, GpuCode};
use crate::error::Result;
use crate::model::{BuildCheck, File, PackageName, Rules};
use crate::project::{LockedGpu, LockedPackage};
use crate::registry::FileDigest;
use crate::solve::{Pin, Solution, SolverTask};

/// A file that its index gives no hash for is downloaded for one.
pub fn locked_packages(
    resolver: &Resolver,
    task: &SolverTask,
    solution: &Solution,
    candidates: &Candidates,
) -> Result<Vec<LockedPackage>> {
    let sources = &candidates.sources;
    // A git checkout and a folder have no file.
    let has_file = |pin: &&Pin| {
        let revision = sources.revision(pin.name());
        revision.is_none_or(|revision| revision.is_archive())
    };
    let with_file: Vec<_> = solution.pins.iter().filter(has_file).collect();
    let files: Vec<_> = with_file.iter().map(|pin| &*pin.file).collect();
    let names = with_file.iter().map(|pin| pin.name());
    let digests: HashMap<&PackageName, _> = names.zip(digests(resolver, &files)?).collect();

    let mut packages = Vec::new();
    for pin in &solution.pins {
        let build = pin.build();
        let digest = digests.get(&build.name);
        let origin = sources.origin(&build.name);
        let revision = sources.revision(&build.name);
        packages.push(LockedPackage {
            name: build.name.clone(),
            version: build.version.clone(),
            index: build.index.clone(),
            // Its text has no credentials, and is what a later run reads from the lock.
            source: origin.and_then(|origin| origin.to_string().parse().ok()),
            commit: revision.and_then(|revision| revision.commit().map(str::to_owned)),
            file: digest.map(|_| pin.file.name.clone()),
            sha256: digest.and_then(|digest| digest.sha256),
            size: digest.and_then(|digest| digest.size),
            direct: !pin.asked_as.is_empty(),
            framework_pin: pin.framework_pin,
            only: pin.only.iter().cloned().collect(),
            dependencies: pin.dependencies.iter().cloned().collect(),
            gpu: where_it_runs(resolver.rules, pin, task),
        });
    }
    Ok(packages)
}

/// The hash and size of each file, in order.
fn digests(resolver: &Resolver, files: &[&File]) -> Result<Vec<FileDigest>> {
    let mut digests = resolver.registry.file_digests(files)?;
    let (wheels, archives): (Vec<_>, Vec<_>) = files
        .iter()
        .copied()
        .zip(&mut digests)
        .filter(|(_, digest)| digest.sha256.is_none())
        .partition(|(file, _)| file.wheel.is_some());

    let wheel_files: Vec<_> = wheels.iter().map(|&(file, _)| file).collect();
    let entries = resolver.registry.download(&wheel_files)?;
    for ((_, digest), entry) in wheels.into_iter().zip(entries) {
        digest.sha256 = Some(entry.contents.sha256);
        digest.size = Some(entry.contents.size);
    }
    for (file, digest) in archives {
        let archive = resolver.builder.fetcher.fetch_archive(file)?;
        digest.sha256 = Some(archive.sha256);
        digest.size = Some(fs_err::metadata(archive.path)?.len());
    }
    Ok(digests)
}

/// The GPUs and drivers on which a chosen wheel runs, if it has GPU code.
fn where_it_runs(rules: &Rules, pin: &Pin, task: &SolverTask) -> Option<LockedGpu> {
    let info = &pin.candidate.info;
    if pin.file.wheel.is_none() || !info.facts.uses_cuda() || !has_facts_to_lock(rules, pin, task) {
        return None;
    }
    let package_rules = rules.for_package(pin.name());
    let check = BuildCheck {
        facts: &info.facts,
        rules: package_rules,
        version: &info.build.version,
    };
    let code = if package_rules.toolkit_is_version {
        GpuCode {
            toolkit: info.facts.toolkit,
            ..GpuCode::default()
        }
    } else {
        check.summary()
    };
    let may_use_ptx = !check.jit_is_broken() && (task.policy.allow_jit || !check.is_heavy());
    Some(LockedGpu {
        cuda: code.toolkit,
        driver: code.toolkit.map(Driver::for_machine_code),
        sass: code.sass,
        ptx: if may_use_ptx {
            code.ptx
        } else {
            ArchSet::default()
        },
    })
}

/// A guess is not locked. Nor is what a probe showed in passing, of a wheel that is not judged.
/// Format 1 has no `gpu` for a package that nothing marks as a GPU one, though it was judged.
fn has_facts_to_lock(rules: &Rules, pin: &Pin, task: &SolverTask) -> bool {
    let info = &pin.candidate.info;
    let is_gpu_package = pin.build().declared().uses_cuda()
        || rules.looks_like_gpu(pin.name(), pin.dependencies.iter())
        || rules.signs.is_in_name(pin.name())
        || rules.for_package(pin.name()).has_essential_kernels();
    let is_judged =
        info.facts.is_measured() && !pin.framework_pin && !task.target.hardware.is_cpu();
    let toolkit_is_version = rules.for_package(pin.name()).toolkit_is_version;
    is_gpu_package && (info.in_catalog || toolkit_is_version || is_judged)
}
