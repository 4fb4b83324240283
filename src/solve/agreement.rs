//! What the packages of one environment must agree on, as virtual packages that builds depend on.

use pubgrub::VersionSet;

use super::candidates::{Candidate, CandidateSet};
use crate::cuda::Toolkit;
use crate::model::{
    Build, BuildCheck, BuildInfo, Hardware, Policy, Requirement, Role, Rules, specifiers,
};
use crate::model::{CudaAgreement, is_cpu_framework, is_extension};
use crate::text;

/// A virtual package. Its versions are the values that can be agreed on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Topic {
    /// 12 for CUDA 12. NVIDIA's wheels for two majors own the same files, so there can be only one.
    CudaMajor,
    /// The primary framework's CUDA version: 1206 for 12.6, or [`CPU_BUILD`].
    FrameworkCuda,
    /// The primary framework's C++ string ABI: [`OLD_ABI`] or [`CXX11_ABI`].
    FrameworkAbi,
    /// The catalog's constraint at this index: [`BROKEN`] or [`KEPT`].
    Constraint(usize),
}

const MINORS_PER_MAJOR: u32 = 100;
const CPU_BUILD: u32 = 0;

const OLD_ABI: u32 = 0;
const CXX11_ABI: u32 = 1;

const BROKEN: u32 = 0;
const KEPT: u32 = 1;

/// The values of a topic that a build can work with.
pub struct Demand {
    pub topic: Topic,
    pub values: CandidateSet,
}

impl Demand {
    fn exactly(topic: Topic, value: u32) -> Self {
        Self {
            topic,
            values: CandidateSet::singleton(value),
        }
    }

    pub fn cuda_major(toolkit: Toolkit) -> Self {
        Self::exactly(Topic::CudaMajor, toolkit.major.into())
    }
}

/// The release of the primary framework that a build was compiled against.
pub fn framework_requirement(candidate: &Candidate, rules: &Rules) -> Option<Requirement> {
    let framework = rules.primary_framework.as_ref()?;
    let version = candidate.info.facts.built_for.as_ref()?;
    // A label such as `torch2.4` gives no patch release.
    let has_patch = version.release().len() >= 3;
    let wildcard = if has_patch { "" } else { ".*" };
    format!("{framework}=={version}{wildcard}").parse().ok()
}

/// What choosing a build commits the other GPU packages to.
pub fn gpu_demands(candidate: &Candidate, rules: &Rules, hardware: &Hardware) -> Vec<Demand> {
    let mut demands = Vec::new();
    // A source archive is built to fit whatever the others are.
    let file = candidate.file.as_ref();
    if file.is_none_or(|file| file.wheel.is_none()) {
        return demands;
    }
    let BuildInfo { build, facts, .. } = &candidate.info;
    let is_primary = rules.is_primary_framework(&build.name);
    let is_extension = is_extension(rules, &build.name, facts);
    // Without a GPU, an extension's kernels are never loaded.
    let kernels_are_idle = is_extension && !is_primary && hardware.is_cpu();
    if let Some(toolkit) = facts.toolkit
        && rules.for_package(&build.name).role.is_some()
        && !kernels_are_idle
    {
        demands.push(Demand::cuda_major(toolkit));
    }
    if let Some(values) = framework_cuda(&candidate.info, rules, hardware) {
        demands.push(Demand {
            topic: Topic::FrameworkCuda,
            values,
        });
    }
    if let Some(is_cxx11) = facts.cxx11abi
        && (is_primary || is_extension)
    {
        let abi = if is_cxx11 { CXX11_ABI } else { OLD_ABI };
        demands.push(Demand::exactly(Topic::FrameworkAbi, abi));
    }
    demands
}

/// The CUDA versions of the primary framework that a wheel works with. `None` if it does not care.
fn framework_cuda(info: &BuildInfo, rules: &Rules, hardware: &Hardware) -> Option<CandidateSet> {
    let BuildInfo { build, facts, .. } = info;
    let package_rules = rules.for_package(&build.name);
    let is_primary = rules.is_primary_framework(&build.name);
    let is_companion = package_rules.is(Role::Companion);
    let is_cpu_build = build.is_labelled_cpu()
        || (is_primary && is_cpu_framework(&build.name, &build.version, facts));
    if is_cpu_build {
        if is_primary || is_companion {
            return Some(CandidateSet::singleton(CPU_BUILD));
        }
        return None;
    }
    let is_loaded_extension = !hardware.is_cpu() && is_extension(rules, &build.name, facts);
    let check = BuildCheck {
        facts,
        rules: package_rules,
        version: &build.version,
    };
    match facts.toolkit {
        Some(toolkit) if is_primary => Some(same_minor(toolkit)),
        Some(toolkit) if is_companion || is_loaded_extension => {
            match CudaAgreement::required_by(package_rules, &build.version) {
                CudaAgreement::SameMinor => Some(same_minor(toolkit)),
                CudaAgreement::SameMajor => Some(any_minor(toolkit.major.into())),
            }
        }
        None if is_loaded_extension && check.has_library_per_toolkit() => {
            served_toolkits(info, rules, hardware)
        }
        _ => None,
    }
}

/// For a wheel with one library for each toolkit, as bitsandbytes has: the CUDA versions for which
/// it loads a library that runs on all of the GPUs.
fn served_toolkits(info: &BuildInfo, rules: &Rules, hardware: &Hardware) -> Option<CandidateSet> {
    let BuildInfo { build, facts, .. } = info;
    facts
        .libraries
        .iter()
        .filter(|library| library.glibc <= Some(hardware.glibc))
        .filter(|library| {
            let mut gpus = hardware.capabilities();
            gpus.all(|gpu| library.code.runs_on(gpu, None).is_ok())
        })
        .filter_map(|library| {
            rules
                .partners
                .served_by(&build.name, &build.version, facts, library)
        })
        .map(same_minor)
        .reduce(|all, one| all.union(&one))
}

fn any_minor(major: u32) -> CandidateSet {
    let first = major * MINORS_PER_MAJOR;
    CandidateSet::span(first..first + MINORS_PER_MAJOR)
}

/// An unknown minor may be any.
fn same_minor(toolkit: Toolkit) -> CandidateSet {
    let major = u32::from(toolkit.major);
    match toolkit.minor {
        Some(minor) => CandidateSet::singleton(major * MINORS_PER_MAJOR + u32::from(minor)),
        None => any_minor(major),
    }
}

/// The catalog's constraints that a build relies on or breaks: torch 2.2 relies on `numpy<2`, and
/// NumPy 2.0 breaks it. Unlike a dependency, this does not bring NumPy into the environment.
///
/// An override of a package lifts the constraints on it.
pub fn constraint_demands(build: &Build, rules: &Rules, policy: &Policy) -> Vec<Demand> {
    let package_rules = rules.for_package(&build.name);
    let mut demands = Vec::new();
    for (index, constraint) in rules.constraints.iter().enumerate() {
        let mut overrides = policy.overrides.iter();
        if overrides.any(|other| other.name == constraint.name) {
            continue;
        }
        let mut own_constraints = package_rules.constraints(&build.version);
        if own_constraints.any(|own| own == constraint) {
            demands.push(Demand::exactly(Topic::Constraint(index), KEPT));
        } else if constraint.name == build.name && !specifiers(constraint).contains(&build.version)
        {
            demands.push(Demand::exactly(Topic::Constraint(index), BROKEN));
        }
    }
    demands
}

pub fn breaks_constraint(topic: Topic, values: &CandidateSet) -> bool {
    matches!(topic, Topic::Constraint(_)) && !values.contains(&KEPT)
}

/// What a build that demands `values` is built for: `CUDA 12.6`, `CUDA 11 or 12`, `numpy<2`.
pub fn describe(topic: Topic, values: &CandidateSet, rules: &Rules) -> String {
    match topic {
        Topic::CudaMajor => format!("CUDA {}", text::join(values.indices(), " or ")),
        Topic::FrameworkCuda if values.contains(&CPU_BUILD) => "CPUs".to_owned(),
        Topic::FrameworkCuda => format!("CUDA {}", any_of(&cuda_versions(values))),
        Topic::FrameworkAbi if values.contains(&OLD_ABI) => "the old C++ ABI".to_owned(),
        Topic::FrameworkAbi => "the C++11 ABI".to_owned(),
        Topic::Constraint(index) => rules.constraints[index].to_string(),
    }
}

/// `11.8, 12.1 or 12.4`.
fn any_of(versions: &[String]) -> String {
    match versions {
        [first @ .., last] if !first.is_empty() => format!("{} or {last}", first.join(", ")),
        _ => versions.concat(),
    }
}

/// A major whose every minor is among `values` is named once, without a minor.
fn cuda_versions(values: &CandidateSet) -> Vec<String> {
    let mut versions = Vec::new();
    for value in values.indices() {
        let major = value / MINORS_PER_MAJOR;
        let minor = value % MINORS_PER_MAJOR;
        if !any_minor(major).subset_of(values) {
            versions.push(format!("{major}.{minor}"));
        } else if minor == 0 {
            versions.push(major.to_string());
        }
    }
    versions
}

#[cfg(test)]
mod tests {
    use super::*;

    fn describe_cuda(values: &CandidateSet) -> String {
        describe(Topic::FrameworkCuda, values, &Rules::default())
    }

    #[test]
    fn a_minor_is_described_with_its_major() {
        assert_eq!(describe_cuda(&same_minor(Toolkit::new(12, 6))), "CUDA 12.6");
    }

    #[test]
    fn several_majors_share_the_word_cuda() {
        let values = any_minor(11).union(&any_minor(12));
        assert_eq!(describe_cuda(&values), "CUDA 11 or 12");
    }
}
