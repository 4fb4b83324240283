//! Which of gpuenv's own rules keeps two builds out of one environment.

use std::fmt;

use pubgrub::VersionSet;

use crate::cuda::Toolkit;
use crate::model::partner::{BoundSource, PartnerBound};
use crate::model::{Build, BuildInfo, PackageName, Rules, specifiers};
use crate::solve::agreement::{self, Demand};
use crate::solve::solution::Pin;
use crate::solve::task::SolverTask;

/// All that gpuenv's rules make a build ask of the other packages.
pub struct Commitments<'a> {
    build: &'a Build,
    demands: Vec<Demand>,
    bounds: Vec<PartnerBound>,
}

/// Why one build cannot join `other`.
#[derive(Clone)]
pub enum Disagreement<'a> {
    /// `other` is outside its bound.
    Needs {
        bound: PartnerBound,
        other: &'a Build,
    },
    /// It is outside a bound of `other`.
    RuledOut {
        bound: PartnerBound,
        other: &'a Build,
    },
    /// Each is built for something else, such as `CUDA 12`.
    BuiltFor {
        own: String,
        others: String,
        other: &'a Build,
    },
}

impl<'a> Commitments<'a> {
    pub fn of(pin: &'a Pin, task: &SolverTask, rules: &Rules) -> Self {
        let build = pin.build();
        let package_rules = rules.for_package(&build.name);
        let built_for = agreement::framework_requirement(&pin.candidate, rules);
        let overrides = &task.policy.overrides;
        let from_catalog = package_rules
            .bounds(&build.version)
            .chain(package_rules.constraints(&build.version))
            .map(|requirement| (requirement, BoundSource::Catalog));
        let from_build = built_for.iter().map(|own| (own, BoundSource::Libraries));
        let requirements = from_catalog
            .chain(from_build)
            .filter(|(requirement, _)| overrides.iter().all(|other| other.name != requirement.name))
            .map(|(requirement, source)| PartnerBound {
                on: requirement.name.clone(),
                alternatives: vec![specifiers(requirement)],
                source,
            });
        let mut demands = agreement::gpu_demands(&pin.candidate, rules, &task.target.hardware);
        demands.extend(library_demand(pin, task, rules));
        Self {
            build,
            demands,
            bounds: requirements.chain(pin.partner_bounds.clone()).collect(),
        }
    }

    pub fn build(&self) -> &'a Build {
        self.build
    }

    /// Does the build ask nothing of any other?
    pub fn is_empty(&self) -> bool {
        self.demands.is_empty() && self.bounds.is_empty()
    }

    /// Its own bound that `other` breaks, if there is one.
    pub fn unmet_by(&self, other: &'a Build) -> Option<Disagreement<'a>> {
        let bound = self.bound_against(other)?.clone();
        Some(Disagreement::Needs { bound, other })
    }

    /// The packages that it has bounds on.
    pub fn partners(&self) -> impl Iterator<Item = &PackageName> {
        self.bounds.iter().map(|bound| &bound.on)
    }

    /// What `other` asks, and this build does not give.
    pub fn refused_by(&self, other: &Self, rules: &Rules) -> Option<Disagreement<'a>> {
        if other.build.name == self.build.name {
            return None;
        }
        if let Some(bound) = other.bound_against(self.build) {
            return Some(Disagreement::RuledOut {
                bound: bound.clone(),
                other: other.build,
            });
        }
        self.demands.iter().find_map(|own| {
            let mut demands = other.demands.iter();
            let others = demands.find(|others| {
                others.topic == own.topic && others.values.is_disjoint(&own.values)
            })?;
            Some(Disagreement::BuiltFor {
                own: agreement::describe(own.topic, &own.values, rules),
                others: agreement::describe(own.topic, &others.values, rules),
                other: other.build,
            })
        })
    }

    fn bound_against(&self, other: &Build) -> Option<&PartnerBound> {
        let mut bounds = self.bounds.iter();
        bounds.find(|bound| bound.on == other.name && !bound.accepts(&other.version))
    }
}

/// The CUDA major of the libraries that are locked for a wheel which does not declare them.
fn library_demand(pin: &Pin, task: &SolverTask, rules: &Rules) -> Option<Demand> {
    if task.target.hardware.is_cpu() || pin.file.wheel.is_none() {
        return None;
    }
    let BuildInfo { build, facts, .. } = &pin.candidate.info;
    let needs = rules.library_needs(&build.name, &build.version, facts, pin.dependencies.iter())?;
    needs.requirements().next()?;
    Some(Demand::cuda_major(Toolkit {
        major: needs.cuda,
        minor: None,
    }))
}

/// The rest of a sentence about the build that cannot join.
impl fmt::Display for Disagreement<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Needs { bound, other } => write!(f, "needs {bound}, and the lock has {other}"),
            Self::RuledOut { bound, other } => {
                write!(f, "does not go with {other}, which needs {bound}")
            }
            Self::BuiltFor { own, others, other } => {
                write!(f, "is built for {own}, and {other} for {others}")
            }
        }
    }
}
