//! The smallest move of a project's pins, and of its Python, that gives a refused task a solution.
//!
//! Pins are let go one round at a time, the GPU's first if it is the obstacle. One that has been let go still stays where it
//! can, and otherwise takes the oldest later release that has a wheel. `allow-jit` is the last resort.

use std::collections::BTreeMap;
use std::fmt;

use super::candidates::Candidates;
use super::solve_loop::Resolver;
use crate::error::{ErrorCode, ErrorKind, Result};
use crate::model::{
    Break, IncompatibleBuild, PackageName, PythonVersion, Requirement, Version, VersionSpecifiers,
    specifiers,
};
use crate::solve::{Rejection, RootCandidates, Solution, SolveMode, SolverTask, root_candidates};
use crate::text;

/// How many Pythons that have a solution are compared for the one that compiles nothing.
const MAX_COMPARED: usize = 3;

#[derive(Debug, Clone)]
pub struct Relaxation {
    pub target: String,
    /// The old Python, if the new one is another.
    pub old_python: Option<PythonVersion>,
    pub python: PythonVersion,
    /// The GPU's packages come first.
    pub moves: Vec<Move>,
    pub breaks: Vec<Break>,
    /// Whether it sets `allow-jit`, since no release has machine code for the GPU.
    pub allows_jit: bool,
}

#[derive(Debug, Clone)]
pub struct Move {
    /// As the manifest has it.
    pub requirement: Requirement,
    pub release: Version,
}

impl Move {
    /// The entry of `overrides` that makes it.
    pub fn as_override(&self) -> String {
        let Requirement { name, extras, .. } = &self.requirement;
        match &extras[..] {
            [] => format!("{name}=={}", self.release),
            extras => format!("{name}[{}]=={}", text::join(extras, ","), self.release),
        }
    }
}

impl fmt::Display for Move {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pin = specifiers(&self.requirement);
        write!(f, "{}{pin} to {}", self.requirement.name, self.release)
    }
}

impl Relaxation {
    /// Each change in a few words, Python's first.
    pub fn changes(&self) -> Vec<String> {
        let python = self
            .old_python
            .map(|old| format!("Python {} to {}", old.without_patch(), self.python));
        python
            .into_iter()
            .chain(self.moves.iter().map(ToString::to_string))
            .chain(self.allows_jit.then(|| "allow-jit to true".to_owned()))
            .collect()
    }
}

pub struct Relaxer<'a> {
    pub resolver: &'a Resolver<'a>,
    pub task: &'a SolverTask,
    pub candidates: &'a Candidates<'a>,
    pub may_change_python: bool,
    /// Whether to read wheels and build for metadata, so that the answer can be locked.
    pub confirms: bool,
}

struct Search {
    /// What the solve for each Python starts from.
    task: SolverTask,
    /// Whether a build was passed over that `allow-jit` would accept.
    met_heavy_jit: bool,
}

struct Found {
    task: SolverTask,
    solution: Solution,
}

impl Found {
    fn compiled(&self) -> usize {
        self.solution
            .pins
            .iter()
            .filter(|pin| pin.candidate.lacks_wheel)
            .count()
    }
}

impl Relaxer<'_> {
    pub fn find(&self) -> Result<Option<Relaxation>> {
        let mut search = Search {
            task: self.task.clone(),
            met_heavy_jit: false,
        };
        let mut best = self.best(&mut search)?;
        if best.is_none() && search.met_heavy_jit {
            search.task.policy.allow_jit = true;
            best = self.best(&mut search)?;
        }
        match best {
            Some(best) => self.describe(&best),
            None => Ok(None),
        }
    }

    fn best(&self, search: &mut Search) -> Result<Option<Found>> {
        let mut found: Vec<Found> = Vec::new();
        for python in self.pythons() {
            let Some(next) = self.on_python(search, python)? else {
                continue;
            };
            let is_enough = next.compiled() == 0 || found.len() + 1 == MAX_COMPARED;
            found.push(next);
            if is_enough {
                break;
            }
        }
        Ok(found.into_iter().min_by_key(Found::compiled))
    }

    /// The target's own, and then the others, the nearest first.
    fn pythons(&self) -> Vec<PythonVersion> {
        let own = self.task.target.python;
        let others = own
            .nearest_minors()
            .into_iter()
            .filter(|_| self.may_change_python);
        [own].into_iter().chain(others).collect()
    }

    fn on_python(&self, search: &mut Search, python: PythonVersion) -> Result<Option<Found>> {
        let mut task = search.task.clone();
        task.target.python = python;
        task.mode = SolveMode::Survey;
        let hopeless = root_candidates(&task, self.resolver.rules, self.candidates)?
            .into_iter()
            .filter(|root| {
                root.usable
                    .as_ref()
                    .is_none_or(|usable| usable.lacks_wheel && self.is_new(python))
            });
        self.let_go(&mut task, hopeless.map(|root| root.name).collect());
        let mut solution = self.settle(search, &mut task)?;
        if solution.is_some() && self.confirms {
            task.mode = self.task.mode;
            self.candidates.forget_listings();
            solution = match self.settle(search, &mut task) {
                // The caller tries again without another tool's pins.
                Err(error)
                    if error.code == ErrorCode::BuildFailed
                        && !task.preferences.foreign.is_empty() =>
                {
                    return Err(error);
                }
                Err(error) if error.kind == ErrorKind::Refusal => None,
                outcome => outcome?,
            };
        }
        Ok(solution.map(|solution| Found { task, solution }))
    }

    /// Lets go of more pins until there is a solution, or none is left that could help.
    fn settle(&self, search: &mut Search, task: &mut SolverTask) -> Result<Option<Solution>> {
        loop {
            let refusal = match self.resolver.solve(task, self.candidates)? {
                Ok(solution) => return Ok(Some(solution)),
                Err(refusal) => refusal,
            };
            search.met_heavy_jit |= refusal.has_rejection(|rejection| {
                matches!(
                    rejection,
                    Rejection::Incompatible(IncompatibleBuild::HeavyJit { .. })
                )
            });
            let is_about_hardware = refusal.has_rejection(|rejection| {
                matches!(
                    rejection,
                    Rejection::Incompatible(_) | Rejection::NoGpuBuild
                )
            });
            // Where the framework runs as it is, it is the last to move.
            let (first, second) = refusal
                .involved
                .into_iter()
                .partition(|name| self.resolver.rules.is_about_gpus(name) == is_about_hardware);
            if !self.let_go(task, first) && !self.let_go(task, second) {
                return Ok(None);
            }
        }
    }

    /// Returns whether any of `names` was pinned until now. The framework takes its companions along.
    fn let_go(&self, task: &mut SolverTask, names: Vec<PackageName>) -> bool {
        let rules = self.resolver.rules;
        let moves_framework = names.iter().any(|name| rules.is_primary_framework(name));
        let before = task.relaxed.len();
        for (name, pin) in self.pins() {
            if names.contains(&name) || (moves_framework && rules.for_package(&name).pytorch_index)
            {
                task.relaxed.insert(name, pin);
            }
        }
        task.relaxed.len() > before
    }

    /// The project's requirements that bound a version, and hold on the target. An override is the
    /// user's last word, or that of an earlier move, and counts in place of what it overrides.
    fn pinned(&self) -> Vec<&Requirement> {
        let markers = self.task.target.markers().ok();
        let holds = |requirement: &&Requirement| {
            markers
                .as_ref()
                .is_none_or(|markers| requirement.marker.evaluate(markers, &[]))
        };
        let overrides = &self.task.policy.overrides;
        let roots = self
            .task
            .requirements()
            .filter(|root| overrides.iter().all(|other| other.name != root.name));
        let own_overrides = overrides
            .iter()
            .filter(|other| self.task.requirements().any(|root| root.name == other.name));
        let all = roots.chain(own_overrides).filter(holds);
        all.filter(|requirement| !specifiers(requirement).is_empty())
            .collect()
    }

    fn pins(&self) -> BTreeMap<PackageName, VersionSpecifiers> {
        let mut bounds: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for requirement in self.pinned() {
            bounds
                .entry(requirement.name.clone())
                .or_default()
                .extend(specifiers(requirement));
        }
        bounds
            .into_iter()
            .map(|(name, bounds)| (name, bounds.into_iter().collect()))
            .collect()
    }

    fn is_new(&self, python: PythonVersion) -> bool {
        python.minor != self.task.target.python.minor
    }

    /// `None` if nothing has moved, so that the task was refused for something that only a build shows.
    fn describe(&self, found: &Found) -> Result<Option<Relaxation>> {
        let mut moves: Vec<Move> = Vec::new();
        for requirement in self.pinned() {
            let name = &requirement.name;
            let pin = found
                .solution
                .pins
                .iter()
                .find(|pin| pin.asked_as.contains(name));
            if let Some(pin) = pin.or(found.solution.get(name))
                && found.task.relaxed.contains_key(name)
                && !specifiers(requirement).contains(&pin.build().version)
                && moves.iter().all(|other| other.requirement.name != *name)
            {
                moves.push(Move {
                    requirement: requirement.clone(),
                    release: pin.candidate.release.clone(),
                });
            }
        }
        moves.sort_by_key(|moved| !self.resolver.rules.is_about_gpus(&moved.requirement.name));
        let python = found.task.target.python;
        let allows_jit = found.task.policy.allow_jit && !self.task.policy.allow_jit;
        if moves.is_empty() && !self.is_new(python) && !allows_jit {
            return Ok(None);
        }
        Ok(Some(Relaxation {
            target: self.task.target.name.clone(),
            old_python: self.is_new(python).then_some(self.task.target.python),
            python,
            moves,
            breaks: self.breaks(&found.solution)?,
            allows_jit,
        }))
    }

    /// Those between what the project asked for, or what that release needed, and `solution`.
    fn breaks(&self, solution: &Solution) -> Result<Vec<Break>> {
        let rules = self.resolver.rules;
        let asked = root_candidates(self.task, rules, self.candidates)?;
        let was_before = |known: &Break| {
            asked.iter().any(|RootCandidates { name, wanted, .. }| {
                let Some(wanted) = wanted else {
                    return false;
                };
                let mut bounds = rules.for_package(name).constraints(&wanted.release);
                (*name == known.package && wanted.release < known.since)
                    || bounds.any(|bound| {
                        bound.name == known.package && !specifiers(bound).contains(&known.since)
                    })
            })
        };
        let is_past = |known: &Break| {
            solution
                .get(&known.package)
                .is_some_and(|pin| pin.candidate.release >= known.since)
        };
        let crossed = rules
            .time
            .breaks
            .iter()
            .filter(|known| is_past(known) && was_before(known));
        Ok(crossed.cloned().collect())
    }
}
