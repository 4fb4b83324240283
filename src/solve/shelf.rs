//! A package's builds, each judged for the target, and the order in which they are tried.

use std::cmp::Reverse;
use std::sync::Arc;

use jiff::Timestamp;
use pubgrub::VersionSet;
use uv_platform_tags::{TagCompatibility, Tags};

use super::picks::CandidateSet;
use super::{SolveMode, SolverTask};
use crate::cuda::{Driver, GpuCode, Toolkit};
use crate::model::{
    BuildCheck, BuildInfo, Family, File, Glibc, IncompatibleBuild, IndexName, PackageName,
    PackageRules, Role, Rules, Verdict, Version, VersionSpecifiers, is_pinned, specifiers,
};

#[derive(Debug, Clone)]
pub struct Candidate {
    pub info: BuildInfo,
    pub release: Version,
    /// The file for the target. With a flaw, it may be one that nearly suits.
    pub file: Option<Arc<File>>,
    pub verdict: Verdict,
    pub rejection: Option<Rejection>,
    pub rank: Rank,
    /// On a family's shelf: which member it is, and its place on that package's own shelf.
    pub(super) member: Option<(usize, u32)>,
}

/// Why a build is passed over.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Rejection {
    Incompatible(IncompatibleBuild),
    /// A library that could decide is corrupt.
    Corrupt,
    NoWheelForPython,
    NoWheelForPlatform,
    RequiresPython(Arc<VersionSpecifiers>),
    Yanked,
    TooNew,
    NotPinnedCuda,
    NoBuild,
    NoSource,
    /// A release of a family that no member covers.
    NoGpuBuild,
}

impl Rejection {
    pub fn is_fixed_by_python_patch(&self, python: crate::model::PythonVersion) -> bool {
        matches!(self, Self::RequiresPython(range) if crate::model::PythonVersion { patch: Some(u8::MAX), ..python }.meets(range))
    }
}

/// What ranks the builds of one release, the weightiest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    is_wheel: bool,
    /// A CPU build for a CPU target, or any other for a GPU.
    right_kind: bool,
    native: bool,
    no_advisory: bool,
    knows_gpu: bool,
    driver_supports: bool,
    /// The default index's build, or for a CPU target, the one that says it is for CPUs.
    usual: bool,
    toolkit: Option<Toolkit>,
}

impl Rank {
    /// Could no other variant of the release rank above it?
    pub fn is_ideal(self) -> bool {
        self.right_kind && self.native && self.no_advisory && self.knows_gpu && self.driver_supports
    }
}

pub struct CandidateList {
    pub candidates: Vec<Candidate>,
    /// Places, the most wanted first.
    order: Vec<u32>,
    any_hardware: bool,
}

impl CandidateList {
    pub fn of_package(
        task: &SolverTask,
        book: &Rules,
        tags: &Tags,
        name: &PackageName,
        offers: &[BuildInfo],
    ) -> Self {
        let rules = book.for_package(name);
        let platform = task.target.hardware.platform;
        let is_gpu_wheel = |offer: &BuildInfo| {
            offer.facts.uses_cuda() && offer.build.files.iter().any(|file| file.is_for(platform))
        };
        let pinned = task
            .roots
            .iter()
            .map(|(_, root)| root)
            .chain(&task.policy.constraints)
            .chain(&task.policy.overrides);
        let judge = Judging {
            task,
            book,
            rules,
            tags,
            offers,
            ships_gpu_wheels: rules.role.is_some() || offers.iter().any(is_gpu_wheel),
            pinned: pinned
                .filter(|root| root.name == *name && is_pinned(root))
                .map(specifiers)
                .collect(),
        };
        let candidates = offers.iter().map(|offer| judge.candidate(offer)).collect();
        let cpu_first = task.target.hardware.is_cpu()
            && book.is_primary_framework(name)
            && task.mode != SolveMode::AnyHardware;
        let takes_prereleases = task.policy.prerelease || (task.policy.nightly && rules.nightly);
        Self::sorted(task, candidates, |candidate| {
            let build = &candidate.info.build;
            let stable = takes_prereleases || candidate.release.is_stable();
            let cpu = cpu_first && build.is_labelled_cpu();
            (
                is_locked(task, candidate),
                stable,
                cpu,
                candidate.release.clone(),
                candidate.rejection.is_none(),
                candidate.rank,
                build.version.clone(),
            )
        })
    }

    /// The releases of each member side by side. `own` is the shelf of the package that has the family's name.
    pub fn of_family(
        task: &SolverTask,
        family: &Family,
        members: &[&CandidateList],
        own: Option<&CandidateList>,
    ) -> Self {
        let hardware = &task.target.hardware;
        let mut candidates = Vec::new();
        for (index, (member, shelf)) in family.members.iter().zip(members).enumerate() {
            let bare = GpuCode {
                toolkit: member.cuda,
                ..GpuCode::default()
            };
            let misfit = hardware
                .capabilities()
                .find_map(|gpu| bare.runs_on(gpu, hardware.driver).err());
            let other_cuda = task
                .policy
                .cuda
                .zip(member.cuda)
                .is_some_and(|(pin, cuda)| pin.major != cuda.major && !hardware.is_cpu());
            for (place, candidate) in (0..)
                .zip(&shelf.candidates)
                .filter(|(_, it)| member.releases.contains(&it.release))
            {
                let mut candidate = Candidate {
                    member: Some((index, place)),
                    ..candidate.clone()
                };
                if candidate.rejection.is_none() {
                    candidate.rejection = misfit
                        .clone()
                        .map(|misfit| Rejection::Incompatible(IncompatibleBuild::Code(misfit)))
                        .or(other_cuda.then_some(Rejection::NotPinnedCuda));
                }
                candidates.push(candidate);
            }
        }
        let uncovered = own.iter().flat_map(|shelf| &shelf.candidates).filter(|it| {
            !family
                .members
                .iter()
                .any(|member| member.releases.contains(&it.release))
        });
        candidates.extend(uncovered.map(|it| Candidate {
            rejection: Some(Rejection::NoGpuBuild),
            ..it.clone()
        }));
        candidates.sort_by(|a, b| a.release.cmp(&b.release));
        Self::sorted(task, candidates, |candidate| {
            let index = candidate.member.map(|(index, _)| index);
            let major = index.and_then(|index| Some(family.members.get(index)?.cuda?.major));
            let locked = is_locked(task, candidate);
            let stable = task.policy.prerelease || candidate.release.is_stable();
            (
                locked,
                locked.0 && major == task.preferences.major,
                stable,
                candidate.release.clone(),
                candidate.rejection.is_none(),
                Reverse(index),
            )
        })
    }

    fn sorted<K: Ord>(
        task: &SolverTask,
        candidates: Vec<Candidate>,
        rank: impl Fn(&Candidate) -> K,
    ) -> Self {
        let mut order: Vec<u32> = (0..candidates.len() as u32).collect();
        order.sort_by_cached_key(|&place| Reverse(rank(&candidates[place as usize])));
        Self {
            candidates,
            order,
            any_hardware: task.mode == SolveMode::AnyHardware,
        }
    }

    pub fn at(&self, place: u32) -> &Candidate {
        &self.candidates[place as usize]
    }

    pub(super) fn matching(&self, specifiers: &VersionSpecifiers) -> CandidateSet {
        // uv's ranges, because they get local versions right: `==1.9.0` holds `1.9.0+cu111`.
        let range = version_ranges::Ranges::<Version>::from(specifiers.clone());
        let is_unknown = |candidate: &Candidate| candidate.info.build.is_provisional();
        (0..)
            .zip(&self.candidates)
            .filter(|(_, it)| range.contains(&it.info.build.version) || is_unknown(it))
            .map(|(place, _)| place)
            .collect()
    }

    /// The places in `picks` that can serve, the most wanted first. With `lenient`, a build need not suit the GPU.
    pub(super) fn usable<'a>(
        &'a self,
        picks: &'a CandidateSet,
        lenient: bool,
    ) -> impl Iterator<Item = u32> + 'a {
        self.order.iter().copied().filter(move |place| {
            picks.contains(place)
                && match &self.at(*place).rejection {
                    Some(Rejection::Incompatible(IncompatibleBuild::Glibc { .. })) => {
                        self.any_hardware
                    }
                    Some(Rejection::Incompatible(_)) => lenient || self.any_hardware,
                    flaw => flaw.is_none(),
                }
        })
    }
}

fn is_locked(task: &SolverTask, candidate: &Candidate) -> (bool, bool) {
    let build = &candidate.info.build;
    // A target that moves to another GPU keeps its release, if not its variant.
    task.preferences
        .locked
        .get(&build.name)
        .map_or((false, false), |(version, index)| {
            (
                version.clone().without_local() == candidate.release,
                *version == build.version && *index == build.index,
            )
        })
}

struct Judging<'a> {
    task: &'a SolverTask,
    book: &'a Rules,
    rules: &'a PackageRules,
    tags: &'a Tags,
    offers: &'a [BuildInfo],
    ships_gpu_wheels: bool,
    /// The manifest's `==` pins, which may take a yanked file.
    pinned: Vec<VersionSpecifiers>,
}

impl Judging<'_> {
    fn candidate(&self, offer: &BuildInfo) -> Candidate {
        let (hardware, build, facts) = (&self.task.target.hardware, &offer.build, &offer.facts);
        let (file, flaw) = self.file(offer);
        let is_wheel = file.as_ref().is_some_and(|file| file.wheel.is_some());
        let verdict = if build.is_labelled_cpu()
            && !hardware.is_cpu()
            && (self.rules.role.is_some() || facts.built_for.is_some())
        {
            Verdict::No(IncompatibleBuild::CpuBuild)
        } else if file.is_some() && !is_wheel {
            Verdict::Cpu
        } else {
            BuildCheck {
                facts,
                rules: self.rules,
                version: &build.version,
            }
            .verdict(hardware, self.task.policy.allow_jit)
        };
        let flaw = flaw.or_else(|| match &verdict {
            _ if self.is_other_cuda(offer) => Some(Rejection::NotPinnedCuda),
            Verdict::No(unfit) => Some(Rejection::Incompatible(unfit.clone())),
            Verdict::Unreadable if self.book.looks_like_gpu(&build.name, [].iter()) => {
                Some(Rejection::Corrupt)
            }
            _ => None,
        });
        let toolkit = facts.toolkit.filter(|_| !hardware.is_cpu());
        let merit = Rank {
            is_wheel,
            right_kind: if hardware.is_cpu() {
                !facts.uses_cuda()
            } else {
                !build.is_labelled_cpu()
            },
            native: matches!(verdict, Verdict::Native | Verdict::Cpu),
            no_advisory: self
                .book
                .advisories_for(&build.name, &build.version, facts.toolkit, hardware)
                .next()
                .is_none(),
            knows_gpu: toolkit
                .is_none_or(|toolkit| hardware.capabilities().all(|gpu| toolkit.knows(gpu))),
            driver_supports: toolkit
                .zip(hardware.driver)
                .is_none_or(|(toolkit, driver)| driver.at_least(Driver::for_level(toolkit))),
            usual: if hardware.is_cpu() && self.rules.pytorch_index {
                build.is_labelled_cpu()
            } else {
                build.index == IndexName::Default
            },
            toolkit,
        };
        Candidate {
            info: offer.clone(),
            release: build.release(),
            file,
            verdict,
            rejection: flaw,
            rank: merit,
            member: None,
        }
    }

    fn is_other_cuda(&self, offer: &BuildInfo) -> bool {
        let Some((pin, toolkit)) = self.task.policy.cuda.zip(offer.facts.toolkit) else {
            return false;
        };
        let differs = if self.book.is_primary_framework(&offer.build.name) {
            !pin.matches(toolkit)
        } else {
            pin.major != toolkit.major
        };
        differs && self.rules.is(Role::Framework) && !self.task.target.hardware.is_cpu()
    }

    /// The best file, or the reason why none will do.
    fn file(&self, offer: &BuildInfo) -> (Option<Arc<File>>, Option<Rejection>) {
        let (build, policy, target) = (&offer.build, &self.task.policy, &self.task.target);
        let is_direct = build.index == IndexName::Direct;
        let may_be_yanked = is_locked_version(self.task, offer)
            || self.pinned.iter().any(|pin| pin.contains(&build.version));
        let objection = |file: &File| match &file.requires_python {
            _ if policy.exclude_newer.is_some_and(|cutoff| {
                self.date(offer, file).is_some_and(|date| date > cutoff.0)
            }) =>
            {
                Some(Rejection::TooNew)
            }
            Some(range) if !target.python.meets(range) => {
                Some(Rejection::RequiresPython(range.clone()))
            }
            _ => (file.yanked && !may_be_yanked).then_some(Rejection::Yanked),
        };
        let no_binary = policy.no_binary.contains(&build.name) && !is_direct;
        let wheels = || {
            build
                .files
                .iter()
                .filter(|_| !no_binary)
                .filter_map(|file| Some((file, file.wheel.as_ref()?)))
        };
        let suitable = wheels().filter_map(|(file, wheel)| match wheel.compatibility(self.tags) {
            TagCompatibility::Compatible(priority) => Some((
                file,
                (file.variant_label().is_none(), priority, wheel.build_tag()),
            )),
            TagCompatibility::Incompatible(_) => None,
        });
        let wheel = suitable
            .max_by_key(|&(file, rank)| (objection(file).is_none(), rank))
            .map(|(file, _)| file);
        if let Some(file) = wheel.filter(|file| objection(file).is_none()) {
            return (Some(file.clone()), None);
        }
        // Compiling NumPy because its wheel needs a newer glibc helps nobody: an older release's wheel does.
        let too_new = wheels()
            .filter(|(file, _)| objection(file).is_none())
            .filter_map(|(file, _)| Some((self.needs_glibc(file)?, file)));
        if let Some((needs, file)) = too_new.min_by_key(|(needs, _)| *needs) {
            return (
                Some(file.clone()),
                Some(Rejection::Incompatible(IncompatibleBuild::Glibc {
                    needs,
                    has: target.hardware.glibc,
                })),
            );
        }
        let source = build
            .files
            .iter()
            .filter(|file| file.wheel.is_none())
            .min_by_key(|file| (objection(file).is_some(), !file.name.ends_with(".gz")));
        let reason = match (wheel, source) {
            (_, Some(file)) if is_direct || no_binary || !self.ships_gpu_wheels => {
                // A folder of the user's own with static metadata can be locked without running anything.
                let forbidden = policy.no_build.contains(&build.name) && !is_direct;
                return (
                    Some(file.clone()),
                    objection(file).or(forbidden.then_some(Rejection::NoBuild)),
                );
            }
            (Some(file), _) => objection(file),
            _ if no_binary => Some(Rejection::NoSource),
            _ if build
                .files
                .iter()
                .any(|file| file.is_for(target.hardware.platform)) =>
            {
                Some(Rejection::NoWheelForPython)
            }
            _ => Some(Rejection::NoWheelForPlatform),
        };
        let is_late = |file: &Arc<File>| objection(file) == Some(Rejection::TooNew);
        (
            None,
            if build.files.iter().all(is_late) {
                Some(Rejection::TooNew)
            } else {
                reason
            },
        )
    }

    /// The glibc of a wheel that would suit but for that.
    fn needs_glibc(&self, file: &File) -> Option<Glibc> {
        let (wheel, hardware) = (file.wheel.as_ref()?, &self.task.target.hardware);
        let needs = file
            .glibc()
            .filter(|&needs| needs > hardware.glibc && file.is_for(hardware.platform))?;
        let suits = |python, abi| self.tags.is_compatible_abi(python, abi);
        wheel
            .python_tags()
            .iter()
            .any(|&python| wheel.abi_tags().iter().any(|&abi| suits(python, abi)))
            .then_some(needs)
    }

    /// A variant is as old as its release on the default index, and a nightly carries its date in its version.
    fn date(&self, offer: &BuildInfo, file: &File) -> Option<Timestamp> {
        let build = &offer.build;
        if !build.index.is_pytorch() {
            return file.uploaded;
        }
        let nightly = build
            .version
            .dev()
            .and_then(|day| format!("{day}T000000Z").parse().ok());
        let release = build.release();
        let twins = self.offers.iter().filter(|other| {
            other.build.index == IndexName::Default && other.build.version >= release
        });
        nightly.or_else(|| {
            twins
                .take(1)
                .flat_map(|other| &other.build.files)
                .filter_map(|file| file.uploaded)
                .min()
        })
    }
}

fn is_locked_version(task: &SolverTask, offer: &BuildInfo) -> bool {
    task.preferences
        .locked
        .get(&offer.build.name)
        .is_some_and(|(version, _)| *version == offer.build.version)
}
