//! The `nvcc` family: the compiler of the framework's CUDA version, a g++ that it accepts, and the
//! sysroot of the target's glibc. The libraries' headers come from NVIDIA's wheels.

use std::collections::BTreeSet;

use super::channel::subdir_of;
use super::repodata::Repodata;
use super::solve::Root;
use crate::cuda::Toolkit;
use crate::error::{Error, ErrorCode, Result};
use crate::model::{Glibc, NVCC, NvccRequest, Role, Rules, ToolSpec};
use crate::project::{LockedPackage, LockedTool};
use crate::text;

/// `cuda-nvcc` adds only activation scripts, which are not run, and a second compiler.
pub(super) const COMPILER: &str = "cuda-nvcc-impl";
/// torch needs 9. From 13, what g++ makes needs its own libstdc++ even to start.
const HOST_COMPILER: &str = "gxx >=9,<13";

/// The CUDA version that a compiler must go with: the primary framework's, or else that of another
/// framework or of the locked runtime.
pub fn wanted_toolkit(rules: &Rules, packages: &[LockedPackage]) -> Option<Toolkit> {
    let with_toolkit = packages.iter().filter_map(|package| {
        let package_rules = rules.for_package(&package.name);
        let is_framework = package_rules.is(Role::Framework);
        let precedence = (rules.is_primary_framework(&package.name), is_framework);
        let toolkit = package.gpu.as_ref()?.cuda?;
        (is_framework || package_rules.toolkit_is_version).then_some((precedence, toolkit))
    });
    Some(with_toolkit.max()?.1)
}

/// `None` if the family is not among `tools`.
pub fn nvcc_version(tools: &[LockedTool]) -> Option<Toolkit> {
    major_and_minor(&LockedTool::find(tools, COMPILER)?.version)
}

/// The glibc that the programs which a compiler among `tools` makes may need.
pub fn sysroot_glibc(tools: &[LockedTool]) -> Option<Glibc> {
    let sysroot = tools
        .iter()
        .find(|tool| tool.name.starts_with("sysroot_"))?;
    sysroot.version.parse().ok()
}

fn major_and_minor(version: &str) -> Option<Toolkit> {
    text::join(version.split('.').take(2), ".").parse().ok()
}

/// What `asked`, which is `nvcc` with any bound, stands for. `others` are the manifest's other tools.
pub fn members(
    repodata: &Repodata,
    asked: &ToolSpec,
    others: &[ToolSpec],
    request: NvccRequest,
) -> Result<Vec<Root>> {
    let toolkit = choose_toolkit(repodata, asked, request)?;
    let subdir = subdir_of(request.hardware.platform);
    let specs = [
        format!("{COMPILER} {toolkit}.*"),
        // The stub of the driver's library, to link with.
        format!("cuda-driver-dev_{subdir}"),
        HOST_COMPILER.to_owned(),
        format!("sysroot_{subdir} >=2.17"),
        "ninja".to_owned(),
    ];
    let mut members = Vec::new();
    for spec in specs {
        let spec: ToolSpec = spec.parse().map_err(Error::usage)?;
        if spec.name == COMPILER || others.iter().all(|other| other.name != spec.name) {
            let asked_as = NVCC.to_owned();
            members.push(Root { spec, asked_as });
        }
    }
    Ok(members)
}

/// The framework's own minor, else the nearest older one, else the nearest newer one. Without a
/// framework, the newest that serves the target.
fn choose_toolkit(repodata: &Repodata, asked: &ToolSpec, request: NvccRequest) -> Result<Toolkit> {
    let bound = asked.match_spec().version;
    let mut listed = BTreeSet::new();
    let mut allowed = BTreeSet::new();
    for record in repodata.records(COMPILER) {
        let version = &record.package_record.version;
        let Some(toolkit) = major_and_minor(&version.to_string()) else {
            continue;
        };
        listed.insert(toolkit);
        if request.suits(toolkit) && bound.as_ref().is_none_or(|bound| bound.matches(version)) {
            allowed.insert(toolkit);
        }
    }
    let best = match request.exact_framework_toolkit() {
        Some(wanted) => allowed.range(..=wanted).next_back().or(allowed.first()),
        None => allowed.last(),
    };
    best.copied()
        .ok_or_else(|| none_suits(asked, request, &listed))
}

fn none_suits(asked: &ToolSpec, request: NvccRequest, listed: &BTreeSet<Toolkit>) -> Error {
    let purpose = match request.framework_toolkit {
        Some(toolkit) => format!("CUDA {toolkit}, which the locked packages are built for"),
        None => request.hardware.to_string(),
    };
    let mut message = format!("conda-forge has no {asked} that suits {purpose}");
    if !listed.is_empty() {
        message += &format!("; it has {}", text::list(listed));
    }
    let mut error = Error::refusal(ErrorCode::NoNvcc, message);
    if let Some(suitable) = listed.iter().rfind(|&&toolkit| request.suits(toolkit)) {
        return error.hint(format!(
            "\"nvcc={suitable}\" would do, and so would plain \"nvcc\""
        ));
    }
    let for_any_framework = NvccRequest {
        framework_toolkit: None,
        ..request
    };
    if let Some(oldest) = listed
        .iter()
        .find(|&&toolkit| for_any_framework.suits(toolkit))
    {
        let major = oldest.major;
        error = error.hint(format!(
            "with `cuda = \"{major}\"` in the manifest, and a framework that has such a build, its nvcc would do"
        ));
    }
    error
}
