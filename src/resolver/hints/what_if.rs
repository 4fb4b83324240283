//! Trying a change to a task that was refused.

use rustc_hash::FxHashSet;

use super::hint::{Benefit, Gpus};
use crate::model::IncompatibleBuild;
use crate::resolver::candidates::Candidates;
use crate::resolver::solve_loop::Resolver;
use crate::solve::{Candidate, Pin, Refusal, Rejection, Solution, SolveMode, SolverTask};

#[derive(Clone, Copy)]
pub struct RefusedTask<'a> {
    pub resolver: &'a Resolver<'a>,
    pub task: &'a SolverTask,
    pub candidates: &'a Candidates<'a>,
    pub refusal: &'a Refusal,
}

impl RefusedTask<'_> {
    /// The solution after a change. One that rests on a GPU package of which nothing is known would
    /// be a guess, and does not count.
    pub fn what_if(&self, change: impl FnOnce(&mut SolverTask)) -> Option<Solution> {
        let mut task = self.task.clone();
        task.mode = SolveMode::WhatIf;
        change(&mut task);
        let solution = match self.resolver.solve(&mut task, self.candidates).ok()? {
            Ok(solution) => solution,
            // What is left in the way may be only a source package that nobody has asked yet.
            Err(next) if self.is_another_matter(&next) => {
                task.mode = SolveMode::Survey;
                let solution = self.resolver.solve(&mut task, self.candidates).ok()?.ok()?;
                Some(solution).filter(|solution| !solution.has_plain_family)?
            }
            Err(_) => return None,
        };
        let is_unknown = |pin: &Pin| {
            self.refusal.involved.contains(pin.name())
                && self
                    .resolver
                    .unread_wheels(&task)
                    .is_unmeasured_gpu_package(pin)
                && pin.candidate.info.facts.libraries.is_empty()
        };
        if solution.pins.iter().any(is_unknown) {
            return None;
        }
        Some(solution)
    }

    fn is_another_matter(&self, next: &Refusal) -> bool {
        let mut involved = next.involved.iter();
        involved.all(|name| !self.refusal.involved.contains(name))
    }

    /// The builds that were passed over because they do not run on the target.
    pub fn incompatible(&self) -> impl Iterator<Item = (&Candidate, &IncompatibleBuild)> {
        let passed_over = self.refusal.passed_over.iter();
        passed_over.filter_map(|candidate| match &candidate.rejection {
            Some(Rejection::Incompatible(why)) => Some((candidate, why)),
            _ => None,
        })
    }

    /// What `solution` has in place of the builds that were passed over.
    pub fn benefit(&self, solution: &Solution) -> Benefit {
        match self.task.target.hardware.gpus.len() {
            ..=1 => self.benefit_on(solution, Gpus::TheOnlyOne),
            _ => self.benefit_on(solution, Gpus::All),
        }
    }

    /// Of several such builds, it names the framework, else one with GPU code.
    pub fn benefit_on(&self, solution: &Solution, on: Gpus) -> Benefit {
        let passed_over = self.refusal.passed_over.iter();
        let passed_over: FxHashSet<_> = passed_over.map(|other| &other.info.build.name).collect();
        let was_passed_over = |pin: &&Pin| passed_over.contains(pin.name());
        let importance = |pin: &&Pin| {
            let is_framework = self.resolver.rules.is_primary_framework(pin.name());
            (is_framework, pin.candidate.info.facts.uses_cuda())
        };
        let Some(pin) = solution
            .pins
            .iter()
            .filter(was_passed_over)
            .max_by_key(importance)
        else {
            return Benefit::AnySolution;
        };
        let build = pin.build().clone();
        match pin.candidate.info.facts.toolkit {
            Some(toolkit) if !self.task.target.hardware.is_cpu() => {
                Benefit::Runs { build, toolkit, on }
            }
            _ => Benefit::Suits(build),
        }
    }
}
