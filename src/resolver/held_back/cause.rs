//! Why a newer release was not taken.

use std::fmt;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::cuda::Toolkit;
use crate::model::{Build, IncompatibleBuild, PackageName, Rules};
use crate::solve::{Commitments, Disagreement, Pin, Solution, SolverTask};
use crate::text::Number;

/// How long a chain of packages that hold each other back is followed: bitsandbytes holds torch,
/// which holds transformers.
const MAX_CHAIN: usize = 4;

pub enum Cause<'a> {
    DoesNotRun(&'a IncompatibleBuild),
    NeedsWhatDoesNotRun(&'a Build, &'a IncompatibleBuild),
    Disagrees(Disagreement<'a>),
    NeedsWhatDisagrees(&'a Build, Disagreement<'a>),
    /// With the manifest's `cuda`.
    PinnedCuda(Toolkit),
    Unknown,
}

impl<'a> Cause<'a> {
    /// What keeps `pin`, or the nearest package below it, from running.
    pub fn of_hardware(pin: &'a Pin, solution: &'a Solution) -> Option<Self> {
        if let Some(why) = pin.incompatibility() {
            return Some(Self::DoesNotRun(why));
        }
        let mut below = solution.below(pin).filter(|other| !other.framework_pin);
        below.find_map(|other| {
            let why = other.incompatibility()?;
            Some(Self::NeedsWhatDoesNotRun(other.build(), why))
        })
    }

    pub fn is_cpu_build(&self) -> bool {
        matches!(
            self,
            Self::DoesNotRun(IncompatibleBuild::CpuBuild)
                | Self::NeedsWhatDoesNotRun(_, IncompatibleBuild::CpuBuild)
        )
    }
}

impl fmt::Display for Cause<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::DoesNotRun(why) => f.write_str(&why.describe(Number::Singular)),
            Self::NeedsWhatDoesNotRun(build, why) => {
                write!(f, "needs {build}, which {}", why.describe(Number::Singular))
            }
            Self::Disagrees(why) => why.fmt(f),
            Self::NeedsWhatDisagrees(build, why) => write!(f, "needs {build}, which {why}"),
            Self::PinnedCuda(toolkit) => {
                write!(
                    f,
                    "has no build that goes with CUDA {toolkit}, which `cuda` pins"
                )
            }
            Self::Unknown => {
                f.write_str("has no build that goes with the other GPU packages that run here")
            }
        }
    }
}

/// What keeps the builds of an unrestricted solution out of the real one.
pub struct Causes<'a> {
    unrestricted: &'a Solution,
    disagreements: FxHashMap<&'a PackageName, Disagreement<'a>>,
}

impl<'a> Causes<'a> {
    /// Only a *settled* package is blamed: one that is at its newest release, or has a cause of its
    /// own. Else torch and torchvision would blame each other, and a package that merely stays
    /// locked would be blamed too.
    pub fn new(
        task: &SolverTask,
        rules: &Rules,
        real: &'a Solution,
        unrestricted: &'a Solution,
    ) -> Self {
        let mut settled = FxHashSet::default();
        let mut open = Vec::new();
        for pin in &unrestricted.pins {
            let chosen = real.get(pin.name());
            if chosen.is_some_and(|chosen| is_as_new_as_can_be(chosen, pin)) {
                settled.insert(pin.name());
            }
            if chosen.is_none_or(|chosen| chosen.candidate.release != pin.candidate.release) {
                open.push(Commitments::of(pin, task, rules));
            }
        }
        let committed = committed(task, rules, real);
        let mut disagreements = FxHashMap::default();
        for _ in 0..MAX_CHAIN {
            let judge = Judge {
                task,
                rules,
                real,
                committed: &committed,
                settled: &settled,
            };
            for build in &open {
                let name = &build.build().name;
                if !disagreements.contains_key(name)
                    && let Some(why) = judge.disagreement(build)
                {
                    disagreements.insert(name, why);
                }
            }
            settled.extend(disagreements.keys());
        }
        Self {
            unrestricted,
            disagreements,
        }
    }

    /// `newer` is a pin of the unrestricted solution. What is wrong with it comes before what is
    /// wrong below it, except that another CUDA version is mostly the hardware's doing.
    pub fn of(&self, newer: &'a Pin) -> Option<Cause<'a>> {
        let own = self.disagreements.get(newer.name()).cloned();
        if matches!(own, Some(Disagreement::Needs { .. })) && newer.incompatibility().is_none() {
            return own.map(Cause::Disagrees);
        }
        Cause::of_hardware(newer, self.unrestricted)
            .or(own.map(Cause::Disagrees))
            .or_else(|| self.below(newer))
    }

    fn below(&self, newer: &'a Pin) -> Option<Cause<'a>> {
        self.unrestricted.below(newer).find_map(|other| {
            let why = self.disagreements.get(other.name())?;
            Some(Cause::NeedsWhatDisagrees(other.build(), why.clone()))
        })
    }
}

fn is_as_new_as_can_be(chosen: &Pin, unrestricted: &Pin) -> bool {
    chosen.candidate.release >= unrestricted.candidate.release
        || unrestricted.incompatibility().is_some()
}

/// The builds that ask something of the others. The primary framework is first, as the best known.
fn committed<'a>(task: &SolverTask, rules: &Rules, real: &'a Solution) -> Vec<Commitments<'a>> {
    let all = real
        .pins
        .iter()
        .map(|pin| Commitments::of(pin, task, rules));
    let mut committed: Vec<_> = all.filter(|build| !build.is_empty()).collect();
    committed.sort_by_key(|other| !rules.is_primary_framework(&other.build().name));
    committed
}

struct Judge<'j, 'a> {
    task: &'j SolverTask,
    rules: &'j Rules,
    real: &'a Solution,
    committed: &'j [Commitments<'a>],
    settled: &'j FxHashSet<&'a PackageName>,
}

impl<'a> Judge<'_, 'a> {
    /// How `build` disagrees with a settled package of the real solution.
    fn disagreement(&self, build: &Commitments<'a>) -> Option<Disagreement<'a>> {
        // A partner that is chosen afresh is as new as it can be, whatever holds it.
        let locked = &self.task.preferences.locked;
        let is_to_blame =
            |name: &&PackageName| self.settled.contains(name) || !locked.contains_key(name);
        let mut partners = build.partners().filter(is_to_blame);
        let unmet = partners.find_map(|name| build.unmet_by(self.real.get(name)?.build()));
        unmet.or_else(|| {
            self.committed
                .iter()
                .filter(|other| self.settled.contains(&other.build().name))
                .find_map(|other| build.refused_by(other, self.rules))
        })
    }
}
