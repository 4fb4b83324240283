//! One build, judged for the target.

use std::sync::Arc;

use super::file_choice::FileChoice;
use super::rank::Rank;
use super::rejection::Rejection;
use super::timing::Timing;
use crate::cuda::GpuCode;
use crate::model::{
    BuildCheck, BuildInfo, FamilyMember, File, IncompatibleBuild, IndexName, KernelWeight,
    PackageName, Role, Rules, Verdict, Version, Waiver,
};
use crate::solve::task::SolverTask;

#[derive(Debug, Clone)]
pub struct Candidate {
    pub info: BuildInfo,
    /// Its version without the local part: 2.4.1 for `2.4.1+cu121`.
    pub release: Version,
    /// The file for the target. Beside a rejection, it may be one that nearly suits.
    pub file: Option<Arc<File>>,
    pub verdict: Verdict,
    pub rejection: Option<Rejection>,
    pub rank: Rank,
    /// Why a verdict against its kernels does not reject it.
    pub waiver: Option<Waiver>,
    pub timing: Timing,
    /// It would be compiled, although it has wheels for other Pythons on the target's platform.
    pub lacks_wheel: bool,
    /// Set only in a family's list.
    pub(in crate::solve) membership: Option<Membership>,
}

/// Where a family's candidate comes from.
#[derive(Debug, Clone, Copy)]
pub struct Membership {
    /// An index into the family's members.
    pub member: usize,
    /// The build's index in the list of the member's own package.
    pub own_index: u32,
}

impl Candidate {
    pub(super) fn judge(
        task: &SolverTask,
        rules: &Rules,
        info: &BuildInfo,
        choice: FileChoice,
        weight: KernelWeight,
    ) -> Self {
        let file = choice.file.as_deref();
        let verdict = verdict(task, rules, info, file);
        let waiver = match weight {
            KernelWeight::Decides => None,
            KernelWeight::Warns(waiver) => Some(waiver),
        };
        let platform = task.target.hardware.platform;
        let has_other_wheel = |file: &Arc<File>| file.is_platform_wheel() && file.is_for(platform);
        Self {
            timing: Timing::default(),
            lacks_wheel: file.is_some_and(|file| file.wheel.is_none())
                && info.build.files.iter().any(has_other_wheel)
                && !task.policy.no_binary.contains(&info.build.name),
            info: info.clone(),
            release: info.build.release(),
            rank: Rank::of(info, file, &verdict, rules, &task.target.hardware),
            rejection: choice
                .rejection
                .or_else(|| gpu_rejection(task, rules, info, &verdict, weight)),
            file: choice.file,
            verdict,
            waiver,
            membership: None,
        }
    }

    /// This build as a family's candidate, which `rejection` rules out if nothing else has.
    pub(super) fn in_family(&self, membership: Membership, rejection: Option<&Rejection>) -> Self {
        let mut candidate = self.clone();
        candidate.membership = Some(membership);
        if candidate.rejection.is_none() {
            candidate.rejection = rejection.cloned();
        }
        candidate
    }

    /// The member that it stands for, if it comes from the list of `family`.
    pub(in crate::solve) fn member<'r>(
        &self,
        rules: &'r Rules,
        family: &PackageName,
    ) -> Option<&'r FamilyMember> {
        let index = self.membership?.member;
        rules.families.get(family)?.members.get(index)
    }

    /// Why it would not run on the target's hardware, if that is what rules it out.
    pub fn incompatibility(&self) -> Option<&IncompatibleBuild> {
        self.rejection.as_ref()?.incompatibility()
    }

    pub(in crate::solve) fn is_stable_and_usable(&self) -> bool {
        self.rejection.is_none() && self.release.is_stable()
    }
}

fn verdict(task: &SolverTask, rules: &Rules, info: &BuildInfo, file: Option<&File>) -> Verdict {
    let BuildInfo { build, facts, .. } = info;
    let hardware = &task.target.hardware;
    let package_rules = rules.for_package(&build.name);
    let is_gpu_package = package_rules.role.is_some() || facts.built_for.is_some();
    if is_gpu_package && !hardware.is_cpu() && build.is_labelled_cpu() {
        return Verdict::No(IncompatibleBuild::CpuBuild);
    }
    // What is known of a build's wheels says nothing of its source archive.
    if file.is_some_and(|file| file.wheel.is_none()) {
        let why = rules.sources.incompatibility(build, hardware);
        return why.map_or(Verdict::Cpu, Verdict::No);
    }
    // Upstream compiles the same source, so no download is needed to rule its wheel out.
    if build.index == IndexName::Prebuilt
        && let Some(why) = rules.sources.incompatibility(build, hardware)
    {
        return Verdict::No(why);
    }
    build_check(rules, info).verdict(hardware, task.policy.jit())
}

fn build_check<'a>(rules: &'a Rules, info: &'a BuildInfo) -> BuildCheck<'a> {
    BuildCheck {
        facts: &info.facts,
        rules: rules.for_package(&info.build.name),
        version: &info.build.version,
    }
}

/// What rules out a build that has a file for the target.
fn gpu_rejection(
    task: &SolverTask,
    rules: &Rules,
    info: &BuildInfo,
    verdict: &Verdict,
    weight: KernelWeight,
) -> Option<Rejection> {
    if breaks_cuda_pin(task, rules, info) {
        return Some(Rejection::NotPinnedCuda);
    }
    match verdict {
        Verdict::No(reason) if reason.is_about_kernels() && weight != KernelWeight::Decides => {
            let glibc = build_check(rules, info).check_glibc(&task.target.hardware);
            glibc.err().map(Rejection::Incompatible)
        }
        Verdict::No(incompatibility) => Some(Rejection::Incompatible(incompatibility.clone())),
        Verdict::Unreadable if rules.looks_like_gpu(&info.build.name, [].iter()) => {
            Some(Rejection::Corrupt)
        }
        _ => None,
    }
}

/// The manifest's `cuda` holds the primary framework to its version, and the others to its major.
fn breaks_cuda_pin(task: &SolverTask, rules: &Rules, info: &BuildInfo) -> bool {
    let (Some(pin), Some(toolkit)) = (task.policy.cuda, info.facts.toolkit) else {
        return false;
    };
    let name = &info.build.name;
    if task.target.hardware.is_cpu() || !rules.for_package(name).is(Role::Framework) {
        return false;
    }
    if rules.is_primary_framework(name) {
        !pin.matches(toolkit)
    } else {
        pin.major != toolkit.major
    }
}

/// What rules out every build of a family's member, going by the CUDA version that it is for.
pub(super) fn member_rejection(task: &SolverTask, member: &FamilyMember) -> Option<Rejection> {
    let hardware = &task.target.hardware;
    let toolkit_only = GpuCode {
        toolkit: member.cuda,
        ..GpuCode::default()
    };
    for gpu in hardware.capabilities() {
        if let Err(code) = toolkit_only.runs_on(gpu, hardware.driver) {
            return Some(Rejection::Incompatible(IncompatibleBuild::Code(code)));
        }
    }
    let breaks_pin = task.policy.cuda?.major != member.cuda?.major && !hardware.is_cpu();
    breaks_pin.then_some(Rejection::NotPinnedCuda)
}
