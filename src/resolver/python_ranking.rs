//! Putting first the Python for which the fewest compiled packages lack wheels, before anything is built.

use super::candidates::Candidates;
use super::solve_loop::Resolver;
use crate::error::Result;
use crate::model::{Build, PythonVersion, Target};
use crate::solve::{self, Outcome, RootCandidates, SolveMode, SolverTask, Timing, root_candidates};

/// Each takes the metadata of another set of wheels.
const MAX_SURVEYS: usize = 4;

pub struct PythonRanker<'a> {
    pub resolver: &'a Resolver<'a>,
    /// For any of the Pythons.
    pub task: &'a SolverTask,
    pub candidates: &'a Candidates<'a>,
}

pub struct Ranking {
    pub pythons: Vec<PythonVersion>,
    /// What spoke against the Python that would have been first.
    pub reason: Option<String>,
}

/// How many of the project's own requirements fare badly. The fields stand in order of weight.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Cost {
    without_file: usize,
    compiled: usize,
    /// Those that must leave the project's time, or their pin in another tool's lock.
    later: usize,
}

impl PythonRanker<'_> {
    /// Equally good Pythons keep their order.
    pub fn rank(&self, pythons: Vec<PythonVersion>) -> Result<Ranking> {
        let [usual, _, ..] = pythons[..] else {
            return Ok(Ranking {
                pythons,
                reason: None,
            });
        };
        let (cost, mut reason) = self.cost(usual)?;
        let mut costs = vec![(cost, usual)];
        let mut lacking = Vec::new();
        if cost == Cost::default() {
            lacking = self.lacking_wheels(usual).unwrap_or_default();
            let Some(build) = lacking.first() else {
                return Ok(Ranking { pythons, reason });
            };
            reason = Some(no_wheel(build, usual));
        }
        for &python in &pythons[1..] {
            costs.push((self.cost(python)?.0, python));
        }
        costs.sort_by_key(|(cost, _)| *cost);
        let least = costs[0].0;
        let mut pythons: Vec<_> = costs.iter().map(|(_, python)| *python).collect();
        if cost != Cost::default() {
            lacking = self.lacking_wheels(pythons[0]).unwrap_or_default();
        }
        let as_good = costs.iter().take_while(|(cost, _)| {
            (cost.without_file, cost.compiled) == (least.without_file, least.compiled)
        });
        let best = self.with_most_wheels(&pythons[..as_good.count()], lacking);
        pythons[..=best].rotate_right(1);
        let reason = reason.filter(|_| pythons[0] != usual);
        Ok(Ranking { pythons, reason })
    }

    /// The position of the best of `pythons`. `lacking` is what the first would compile.
    fn with_most_wheels(&self, pythons: &[PythonVersion], mut lacking: Vec<Build>) -> usize {
        let mut best = 0;
        let mut surveys = 0;
        for (position, &python) in pythons.iter().enumerate().skip(1) {
            if surveys == MAX_SURVEYS || !self.has_wheel_of_any(python, &lacking) {
                continue;
            }
            surveys += 1;
            if let Some(fewer) = self
                .lacking_wheels(python)
                .filter(|other| other.len() < lacking.len())
            {
                best = position;
                lacking = fewer;
            }
        }
        best
    }

    /// False only if a solve would fail even if no source package needed anything.
    pub fn may_solve(&self, python: PythonVersion) -> bool {
        !matches!(self.survey(python), Ok(Err(_)))
    }

    fn cost(&self, python: PythonVersion) -> Result<(Cost, Option<String>)> {
        let mut cost = Cost::default();
        let mut reason = None;
        let is_dated = self.task.policy.as_of.is_some();
        let leaves_pin = |build: &Build| {
            let pins = self.task.preferences.foreign.get(&build.name);
            pins.is_some_and(|pins| !pins.contains(&build.version))
        };
        for RootCandidates {
            wanted,
            usable,
            has_incompatible,
            ..
        } in root_candidates(&self.task_for(python), self.resolver.rules, self.candidates)?
        {
            let Some(wanted) = wanted else {
                continue;
            };
            let (count, blamed) = match &usable {
                None if !has_incompatible => (&mut cost.without_file, &wanted),
                Some(usable) if usable.lacks_wheel => (&mut cost.compiled, usable),
                Some(usable)
                    if usable.timing == Timing::Later || leaves_pin(&usable.info.build) =>
                {
                    (&mut cost.later, &wanted)
                }
                None if is_dated => (&mut cost.later, &wanted),
                _ => continue,
            };
            *count += 1;
            if blamed.incompatibility().is_none()
                && (blamed.lacks_wheel || blamed.rejection.is_some())
            {
                reason.get_or_insert_with(|| no_wheel(&blamed.info.build, python));
            }
        }
        Ok((cost, reason))
    }

    /// `None` if there is no solution. An error is left for the real solve to report.
    fn lacking_wheels(&self, python: PythonVersion) -> Option<Vec<Build>> {
        let solution = self.survey(python).ok()?.ok()?;
        let lacking = solution.pins.iter().filter(|pin| pin.candidate.lacks_wheel);
        Some(lacking.map(|pin| pin.build().clone()).collect())
    }

    fn survey(&self, python: PythonVersion) -> Result<Outcome> {
        let mut task = self.task_for(python);
        task.mode = SolveMode::Survey;
        // Such a project has no use for the PyTorch index.
        if self.task.mode == SolveMode::GpuUnknown {
            return solve::solve(&task, self.resolver.rules, self.candidates);
        }
        self.resolver.solve(&mut task, self.candidates)
    }

    fn has_wheel_of_any(&self, python: PythonVersion, builds: &[Build]) -> bool {
        let Ok(tags) = self.task_for(python).target.tags() else {
            return false;
        };
        let files = builds.iter().flat_map(|build| &build.files);
        files
            .filter_map(|file| file.wheel.as_ref())
            .any(|wheel| wheel.is_compatible(&tags))
    }

    fn task_for(&self, python: PythonVersion) -> SolverTask {
        SolverTask {
            target: Target {
                python: python.latest_patch(),
                ..self.task.target.clone()
            },
            ..self.task.clone()
        }
    }
}

fn no_wheel(build: &Build, python: PythonVersion) -> String {
    format!("{build} has no wheel for Python {}", python.without_patch())
}
