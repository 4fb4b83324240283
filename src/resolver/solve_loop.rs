//! Solving until the answer rests on measurements, with the PyTorch index only where it matters.

use super::candidates::Candidates;
use super::origins::Origins;
use super::scanner::{ChosenWheel, Scanner};
use super::unread::UnreadWheels;
use crate::build::{BuildStack, SourceBuilder};
use crate::context::Context;
use crate::error::Result;
use crate::model::{IndexName, Rules};
use crate::registry::Registry;
use crate::solve::{self, Effort, Outcome, Pin, Preferences, Solution, SolveMode, SolverTask};

#[derive(Clone, Copy)]
pub struct Resolver<'a> {
    pub context: &'a Context,
    pub registry: &'a Registry<'a>,
    pub rules: &'a Rules,
    pub scanner: Scanner<'a>,
    pub builder: SourceBuilder<'a>,
}

/// Whether another solve may follow this one.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Pass {
    /// Without the PyTorch index. A solution that it could beat is not worth a download.
    Provisional,
    Final,
}

impl<'a> Resolver<'a> {
    /// The candidates for a top-level solve.
    pub fn candidates(&self, origins: Origins) -> Candidates<'a> {
        Candidates::new(self.builder, self.scanner, origins, BuildStack::default())
    }

    /// Solves `task`, and records in it whether the PyTorch index was used.
    ///
    /// That index takes a dozen requests for each package, so it is asked only when the default
    /// index's answer could be bettered.
    pub fn solve(&self, task: &mut SolverTask, candidates: &Candidates) -> Result<Outcome> {
        let has_pytorch_index = self.registry.indexes().pytorch.is_some();
        task.uses_pytorch_index =
            task.policy.nightly || (has_pytorch_index && needs_variants(task));
        if has_pytorch_index && !task.uses_pytorch_index {
            let outcome = self.solve_and_confirm(task, candidates, Pass::Provisional)?;
            let variants_could_help = match &outcome {
                Ok(solution) => self.variant_could_rank_higher(task, solution, candidates)?,
                Err(refusal) => refusal
                    .involved
                    .iter()
                    .any(|name| self.rules.for_package(name).pytorch_index),
            };
            if !variants_could_help {
                return Ok(outcome);
            }
            task.uses_pytorch_index = true;
        }
        self.solve_and_confirm(task, candidates, Pass::Final)
    }

    /// What the project would get if every build ran.
    pub fn solve_for_any_hardware(
        &self,
        task: &SolverTask,
        candidates: &Candidates,
    ) -> Result<Option<Solution>> {
        let task = SolverTask {
            mode: SolveMode::AnyHardware,
            preferences: Preferences::default(),
            ..task.clone()
        };
        Ok(solve::solve(&task, self.rules, candidates)?.ok())
    }

    pub(super) fn unread_wheels<'t>(&'t self, task: &'t SolverTask) -> UnreadWheels<'t> {
        UnreadWheels {
            scanner: self.scanner,
            rules: self.rules,
            task,
        }
    }

    /// Each round scans the chosen wheels of which nothing is measured, or else gives the chosen
    /// framework to the source packages that wait for one. It ends when neither is left to do.
    fn solve_and_confirm(
        &self,
        task: &SolverTask,
        candidates: &Candidates,
        pass: Pass,
    ) -> Result<Outcome> {
        loop {
            self.announce(task);
            let outcome = solve::solve(task, self.rules, candidates)?;
            self.report_effort(&outcome);
            let solution = match outcome {
                Ok(solution) if !task.is_speculative() => solution,
                outcome => return Ok(outcome),
            };
            let unmeasured = self.wheels_to_read(task, &solution)?;
            if unmeasured.is_empty() && !candidates.sources.awaits_framework() {
                return Ok(Ok(solution));
            }
            if pass == Pass::Provisional
                && self.variant_could_rank_higher(task, &solution, candidates)?
            {
                return Ok(Ok(solution));
            }
            if unmeasured.is_empty() {
                candidates.sources.provide_framework(&solution);
            } else {
                self.scanner.read(&unmeasured, task)?;
            }
            candidates.forget_listings();
        }
    }

    fn announce(&self, task: &SolverTask) {
        let with = if task.uses_pytorch_index {
            "with"
        } else {
            "without"
        };
        self.context.progress.detail(&format!(
            "Solving for {} and Python {}, {with} the PyTorch index",
            task.target.hardware, task.target.python
        ));
    }

    fn report_effort(&self, outcome: &Outcome) {
        let (found, effort): (_, &Effort) = match outcome {
            Ok(solution) => ("a solution", &solution.effort),
            Err(refusal) => ("no solution", &refusal.effort),
        };
        let message = format!("Found {found} ({effort})");
        self.context.progress.detail(&message);
    }

    fn wheels_to_read<'s>(
        &self,
        task: &SolverTask,
        solution: &'s Solution,
    ) -> Result<Vec<ChosenWheel<'s>>> {
        let mut wheels = Vec::new();
        for pin in &solution.pins {
            if self.unread_wheels(task).must_read(pin)? {
                wheels.push(ChosenWheel {
                    build: &pin.candidate.info.build,
                    file: &pin.file,
                });
            }
        }
        Ok(wheels)
    }

    /// Could a variant on the PyTorch index rank above what the default index gave? It could if a
    /// chosen build is less than ideal, or if the hardware ruled out a newer release.
    fn variant_could_rank_higher(
        &self,
        task: &SolverTask,
        solution: &Solution,
        candidates: &Candidates,
    ) -> Result<bool> {
        if !task.target.hardware.platform.is_linux() {
            return Ok(false);
        }
        // Another variant of the framework may agree with the family's GPU packages.
        if solution.has_plain_family {
            return Ok(true);
        }
        let replaceable: Vec<_> = solution
            .pins
            .iter()
            .filter(|pin| self.has_variants(pin) && !stays_locked(pin, task))
            .collect();
        if replaceable
            .iter()
            .any(|pin| !pin.candidate.rank.is_ideal() || leaves_installed_release(pin, task))
        {
            return Ok(true);
        }
        if !replaceable.iter().any(|pin| pin.has_newer) {
            return Ok(false);
        }
        let Some(unrestricted) = self.solve_for_any_hardware(task, candidates)? else {
            return Ok(true);
        };
        Ok(replaceable.iter().any(|pin| {
            let other = unrestricted.get(pin.name());
            other.is_some_and(|other| other.candidate.release > pin.candidate.release)
        }))
    }

    fn has_variants(&self, pin: &Pin) -> bool {
        let package_rules = self.rules.for_package(pin.name());
        package_rules.pytorch_index
            && package_rules.role.is_some()
            && pin.build().index == IndexName::Default
    }
}

/// Is it plain before any solve that the default index will not do?
fn needs_variants(task: &SolverTask) -> bool {
    let hardware = &task.target.hardware;
    let wants_cpu_builds =
        hardware.is_cpu() && hardware.platform.is_linux() && task.mode != SolveMode::GpuUnknown;
    let mut locked = task.preferences.locked.values();
    wants_cpu_builds || task.policy.cuda.is_some() || locked.any(|build| build.index.is_pytorch())
}

/// Another variant of the installed release would change less.
fn leaves_installed_release(pin: &Pin, task: &SolverTask) -> bool {
    task.preferences
        .locked
        .get(pin.name())
        .is_some_and(|preferred| {
            preferred.index == IndexName::Installed
                && preferred.version.clone().without_local() != pin.candidate.release
        })
}

/// Does the lock hold this version already, with nothing wrong with it?
fn stays_locked(pin: &Pin, task: &SolverTask) -> bool {
    let locked = task.preferences.locked.get(pin.name());
    locked.is_some_and(|locked| locked.version == pin.build().version)
        && pin.candidate.rank.is_ideal()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Policy;
    use crate::testing::{Workspace, target};
    use crate::text;

    /// Solves against a folder index, with a builder that can run no build.
    fn solve(workspace: &Workspace, requirement: &str) -> Outcome {
        let registry = workspace.context.registry(None).unwrap();
        let resolver = workspace.resolver(&registry);
        let roots = [requirement.parse().unwrap()];
        let mut task = SolverTask::new(target(), Policy::default(), roots);
        let candidates = resolver.candidates(Origins::default());
        resolver.solve(&mut task, &candidates).unwrap()
    }

    #[test]
    fn a_wheels_own_requirements_are_followed() {
        let workspace = Workspace::new();
        workspace.publish("app", "1", &["lib<2"]);
        workspace.publish("lib", "1", &[]);
        workspace.publish("lib", "2", &[]);
        let solution = solve(&workspace, "app").unwrap();
        let builds = solution.pins.iter().map(Pin::build);
        assert_eq!(text::join(builds, ", "), "app 1, lib 1");
    }

    #[test]
    fn a_missing_package_is_a_refusal_and_not_an_error() {
        let workspace = Workspace::new();
        workspace.publish("app", "1", &["absent"]);
        let refusal = solve(&workspace, "app").unwrap_err();
        assert!(refusal.involved.contains(&"absent".parse().unwrap()));
    }

    #[test]
    fn a_cuda_pin_goes_straight_to_the_pytorch_index() {
        let mut task = SolverTask::new(target(), Policy::default(), []);
        assert!(!needs_variants(&task));
        task.policy.cuda = "12.6".parse().ok();
        assert!(needs_variants(&task));
    }
}
