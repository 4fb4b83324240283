//! Choosing conda packages for a target, with rattler's solver.

use std::collections::BTreeSet;

use rattler_conda_types::{GenericVirtualPackage, RepoDataRecord};
use rattler_solve::{SolverImpl, SolverTask, resolvo};

use super::channel::subdir_of;
use super::repodata::{Repodata, dependency_names};
use crate::error::{Error, ErrorCode, Result};
use crate::model::{Hardware, Platform, Sha256, ToolSpec};
use crate::project::LockedTool;

/// The kernel of RHEL 7, than which no target is older.
const OLDEST_LINUX: &str = "3.10";
const OLDEST_MACOS: &str = "13.0";

/// A package to solve for.
pub struct Root {
    pub spec: ToolSpec,
    /// The entry of `tools` that it stands for.
    pub asked_as: String,
}

/// `preferred` are kept where they still fit. The result is in order of name.
pub fn solve(
    repodata: &Repodata,
    roots: &[Root],
    hardware: &Hardware,
    preferred: &[LockedTool],
) -> Result<Vec<LockedTool>> {
    let records = repodata.reachable_from(roots.iter().map(|root| root.spec.name.clone()));
    let preferred: BTreeSet<_> = preferred.iter().map(|tool| tool.file.clone()).collect();
    let is_preferred =
        |record: &&RepoDataRecord| preferred.contains(&record.identifier.to_string());
    // What a compiler makes needs the glibc of its sysroot.
    let sysroot = format!(
        "sysroot_{} <={}",
        subdir_of(hardware.platform),
        hardware.glibc
    );
    let task = SolverTask {
        specs: roots.iter().map(|root| root.spec.match_spec()).collect(),
        constraints: sysroot.parse().iter().map(ToolSpec::match_spec).collect(),
        locked_packages: records.iter().filter(is_preferred).collect(),
        virtual_packages: virtual_packages(hardware),
        ..SolverTask::from_iter([&records])
    };
    let solution = resolvo::Solver.solve(task).map_err(|error| {
        let message = format!(
            "the tools cannot be had together for {} with glibc {}\n\n{}",
            hardware.platform,
            hardware.glibc,
            error.to_string().trim()
        );
        Error::refusal(ErrorCode::NoSolution, message)
    })?;
    let names: BTreeSet<_> = solution.records.iter().map(name_of).collect();
    let records = solution.records.iter();
    let mut tools: Vec<_> = records
        .filter_map(|record| locked(record, roots, &names))
        .collect();
    tools.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(tools)
}

fn name_of(record: &RepoDataRecord) -> &str {
    record.package_record.name.as_normalized()
}

fn locked(record: &RepoDataRecord, roots: &[Root], solved: &BTreeSet<&str>) -> Option<LockedTool> {
    let package = &record.package_record;
    let name = name_of(record);
    let dependencies: BTreeSet<_> = dependency_names(record).collect();
    let root = roots.iter().find(|root| root.spec.name == name);
    Some(LockedTool {
        name: name.to_owned(),
        version: package.version.to_string(),
        subdir: package.subdir.clone(),
        file: record.identifier.to_string(),
        sha256: Sha256(package.sha256?.into()),
        size: package.size.unwrap_or(0),
        asked_as: root.map(|root| root.asked_as.clone()),
        dependencies: dependencies
            .intersection(solved)
            .map(|&name| name.to_owned())
            .collect(),
    })
}

/// What the target is known to have. `__cuda` is not among them: a tool's GPU build would bring
/// gigabytes of libraries that the wheels have already.
fn virtual_packages(hardware: &Hardware) -> Vec<GenericVirtualPackage> {
    let glibc = hardware.glibc.to_string();
    let system = match hardware.platform {
        Platform::LinuxX86_64 | Platform::LinuxAarch64 => {
            vec![("__linux", OLDEST_LINUX), ("__glibc", &glibc)]
        }
        Platform::MacosArm64 => vec![("__osx", OLDEST_MACOS)],
    };
    let package = |(name, version): (&str, &str)| {
        Some(GenericVirtualPackage {
            name: name.parse().ok()?,
            version: version.parse().ok()?,
            build_string: "0".parse().ok()?,
        })
    };
    system
        .into_iter()
        .chain([("__unix", "0")])
        .filter_map(package)
        .collect()
}
