//! Solving one entry of the lock, with the first Python that has a solution.

mod pins;
mod tools;

pub use pins::earlier_entry;
pub use tools::SolvedTools;

use self::pins::PinKeeper;
use self::tools::ToolResolver;
use super::as_of::as_of_warnings;
use super::candidates::Candidates;
use super::entries::locked_packages;
use super::held_back::held_back_warnings;
use super::hints::find_hints;
use super::library_warnings::library_warnings;
use super::options::ResolveOptions;
use super::prebuilt::{held_for_prebuilt, prebuilt_hint};
use super::python::PythonChoice;
use super::python_ranking::{PythonRanker, Ranking};
use super::relax::{Relaxation, Relaxer};
use super::solve_loop::Resolver;
use super::task::{kept_packages, locked_preferences, manifest_origins, manifest_task};
use crate::error::{Error, ErrorCode, Result};
use crate::lock_check::{self, CheckPurpose};
use crate::model::{
    ExtraOrGroup, PythonRequest, PythonVersion, Requirement, Target, Warning, WarningCode,
};
use crate::project::{ForeignLock, LockedPackage, LockedTarget, Manifest};
use crate::solve::{Outcome, Preferences, Refusal, Solution, SolveMode, SolverTask};
use crate::target::{LocalTarget, TargetSpec, target_specs};
use crate::text;
use crate::tools::Toolbox;

const MAX_NAMED_MOVES: usize = 3;

/// Whether a refusal is worth the solves that find its hints.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Hints {
    Find,
    Skip,
}

/// Why a target is solved.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SolveReason {
    /// It is new, or out of date.
    Update,
    /// Its entry is wrong in itself. Nobody asked for a change, so as few pins as possible move.
    Mend,
}

#[derive(Clone, Copy)]
pub struct TargetResolver<'a> {
    pub resolver: &'a Resolver<'a>,
    pub manifest: &'a Manifest,
    pub options: &'a ResolveOptions,
    pub purpose: CheckPurpose,
    pub spec: &'a TargetSpec,
    pub reason: SolveReason,
    /// The conflicting extras and groups that this entry leaves out.
    pub without: &'a [ExtraOrGroup],
    /// The most alike entry of the old lock.
    pub before: Option<&'a LockedTarget>,
    /// The entries that the new lock has so far.
    pub others: &'a [LockedTarget],
    /// The pins of another tool's lock, for a first lock to keep.
    pub foreign: Option<&'a ForeignLock>,
    /// Constraints beyond the manifest's, by which targets come to agree.
    pub bounds: &'a [Requirement],
    pub solved_tools: &'a SolvedTools,
}

/// A solve for one Python, with what it takes to go on from its outcome.
struct Attempt<'a, T> {
    task: SolverTask,
    candidates: Candidates<'a>,
    outcome: T,
}

impl<'a> TargetResolver<'a> {
    /// `fixed_python` is that of the target's earlier entry, since all its entries share one.
    pub fn resolve(
        &self,
        fixed_python: Option<PythonVersion>,
        hints: Hints,
    ) -> Result<LockedTarget> {
        self.despite_foreign_pins(|resolver| {
            let solved = resolver.solve(fixed_python)?;
            solved.map_err(|refused| resolver.no_solution(&refused, hints))
        })
    }

    /// `None` if the target needs none, or if no move would help.
    pub fn relaxation(&self) -> Result<Option<Relaxation>> {
        self.despite_foreign_pins(|resolver| match resolver.solve(None)? {
            Ok(_) => Ok(None),
            Err(refused) => Relaxer {
                confirms: true,
                ..resolver.relaxer(&refused)
            }
            .find(),
        })
    }

    /// Another tool's pins are a preference, and must not stop a project that can do without them.
    fn despite_foreign_pins<T>(&self, work: impl Fn(&Self) -> Result<T>) -> Result<T> {
        match (work(self), self.foreign) {
            (Err(error), Some(foreign)) if error.code == ErrorCode::BuildFailed => {
                self.resolver.context.progress.note(&format!(
                    "Starting again without the pins of {}, since that build failed",
                    foreign.file
                ));
                work(&TargetResolver {
                    foreign: None,
                    ..*self
                })
            }
            (outcome, _) => outcome,
        }
    }

    /// A refusal is that on the best Python.
    fn solve(
        &self,
        fixed_python: Option<PythonVersion>,
    ) -> Result<Result<LockedTarget, Box<Attempt<'a, Refusal>>>> {
        let choice = self.python_choice();
        let pythons = match fixed_python {
            Some(python) => vec![python],
            None => {
                choice.in_order(&self.resolver.context.python_finder()?, self.resolver.rules)?
            }
        };
        let Some(&usual) = pythons.first() else {
            return Err(Error::usage("there is no Python to solve for"));
        };
        let (task, candidates) = self.prepare(usual, &self.kept())?;
        let ranker = PythonRanker {
            resolver: self.resolver,
            task: &task,
            candidates: &candidates,
        };
        let Ranking {
            pythons,
            mut reason,
        } = if choice.is_locked() {
            Ranking {
                pythons,
                reason: None,
            }
        } else {
            ranker.rank(pythons)?
        };

        let mut first_refused: Option<Attempt<Refusal>> = None;
        for python in pythons {
            if first_refused.is_some() && !ranker.may_solve(python) {
                continue;
            }
            let Attempt {
                task,
                candidates,
                outcome,
            } = match self.attempt(python) {
                Ok(attempt) => attempt,
                Err(error) if first_refused.is_some() && is_costly_dead_end(&error) => continue,
                Err(error) if error.code == ErrorCode::NoGpu => {
                    return self.resolve_for_detected_gpu(error).map(Ok);
                }
                Err(error) => return Err(error),
            };
            match outcome {
                Ok(solution) => {
                    let warning = reason.map(|reason| python_warning(python, &reason));
                    return self.entry(&task, &solution, &candidates, warning).map(Ok);
                }
                Err(outcome) if first_refused.is_none() => {
                    reason = Some(outcome.headline.clone());
                    first_refused = Some(Attempt {
                        task,
                        candidates,
                        outcome,
                    });
                }
                Err(_) => {}
            }
        }
        let refused =
            first_refused.ok_or_else(|| Error::usage("there is no Python to solve for"))?;
        Ok(Err(Box::new(refused)))
    }

    fn relaxer<'r>(&'r self, refused: &'r Attempt<'r, Refusal>) -> Relaxer<'r> {
        Relaxer {
            resolver: self.resolver,
            task: &refused.task,
            candidates: &refused.candidates,
            may_change_python: self.spec.python.is_none(),
            confirms: false,
        }
    }

    fn python_choice(&self) -> PythonChoice<'a> {
        PythonChoice {
            manifest: self.manifest,
            spec: self.spec,
            before: self.before,
            others: self.others,
        }
    }

    fn kept(&self) -> Vec<&'a LockedPackage> {
        match self.before {
            Some(before) => kept_packages(self.resolver.rules, before, &self.options.upgrade),
            None => Vec::new(),
        }
    }

    fn prepare(
        &self,
        python: PythonVersion,
        kept: &[&LockedPackage],
    ) -> Result<(SolverTask, Candidates<'a>)> {
        let context = self.resolver.context;
        let target = Target {
            name: self.spec.name.to_string(),
            hardware: self.spec.hardware.clone(),
            python,
        };
        let origins = manifest_origins(self.manifest, &target, self.without, kept)?;
        let mut candidates = self.resolver.candidates(origins);
        self.guard_private_packages(&mut candidates);
        let indexes = &mut candidates.indexes;
        indexes.set_entry(self.without, self.before, &self.options.upgrade);
        let mut task = manifest_task(context, self.manifest, target, self.without);
        task.preferences = self.preferences(kept);
        task.policy.constraints.extend_from_slice(self.bounds);
        if !self.spec.gpus_known {
            task.mode = SolveMode::GpuUnknown;
        }
        Ok((task, candidates))
    }

    fn attempt(&self, python: PythonVersion) -> Result<Attempt<'a, Outcome>> {
        let context = self.resolver.context;
        let kept = self.kept();
        let (mut task, candidates) = self.prepare(python, &kept)?;
        let mut outcome = self.resolver.solve(&mut task, &candidates)?;
        if self.reason == SolveReason::Mend
            && !self.has_new_gpus()
            && let Ok(solution) = &outcome
            && PinKeeper::new(self.resolver, &kept).restore(&mut task, &candidates, solution)?
        {
            outcome = self.resolver.solve(&mut task, &candidates)?;
        }

        // `3.9` is solved for as 3.9.0, which some packages exclude. Unless the user named that
        // version, the patch release of the interpreter at hand counts instead.
        let is_named = matches!(
            self.python_choice().request(),
            Some(PythonRequest::Version(_))
        );
        if python.patch.is_none() && !is_named && later_patch_would_help(&outcome, python) {
            let finder = context.python_finder()?;
            if let Some(found) = finder.find(python.minor, |found| found.patch > Some(0)) {
                return self.attempt(found.version);
            }
        }
        Ok(Attempt {
            task,
            candidates,
            outcome,
        })
    }

    /// A locked package's index may be in a teammate's own settings. Only `resolve` is the user's
    /// word that a public package of the same name will do.
    fn guard_private_packages(&self, candidates: &mut Candidates) {
        if let Some(before) = self.before
            && self.purpose != CheckPurpose::Resolve
        {
            let registry = || Some(self.resolver.registry);
            for package in lock_check::undeclared(self.manifest, before, registry) {
                candidates
                    .undeclared
                    .insert(package.name.clone(), package.index.clone());
            }
        }
    }

    fn has_new_gpus(&self) -> bool {
        self.before.is_some_and(|before| {
            let old = before.hardware();
            !old.capabilities().eq(self.spec.hardware.capabilities())
        })
    }

    fn preferences(&self, kept: &[&LockedPackage]) -> Preferences {
        let mut preferences = locked_preferences(self.resolver.rules, kept.iter().copied());
        // New GPUs get their own choice of GPU packages, and of the libraries that those pin. So
        // the locked versions become shared ones, which count only for packages that no GPU
        // affects.
        if let Some(before) = self.before
            && self.has_new_gpus()
        {
            for (name, build) in std::mem::take(&mut preferences.locked) {
                preferences.shared.insert(name, build.version);
            }
            if !before.is_cpu() {
                preferences.major = None;
            }
        }
        if let Some(foreign) = self.foreign {
            preferences.foreign = foreign.pins_apart_from_gpus(self.resolver.rules);
        }
        for package in self.others.iter().flat_map(|other| &other.packages) {
            // One with GPU code may be held back for that target's GPUs.
            if package.source.is_none() && package.gpu.is_none() {
                let shared = preferences.shared.entry(package.name.clone());
                shared.or_insert_with(|| package.version.clone());
            }
        }
        preferences
    }

    /// The lock was made while no package cared about the GPU, and now one does. If this machine
    /// has a GPU, the target becomes this machine. Otherwise `error` stands.
    fn resolve_for_detected_gpu(&self, error: Error) -> Result<LockedTarget> {
        let context = self.resolver.context;
        if context.machine()?.gpus().is_empty() {
            return Err(error);
        }
        let flags = &self.options.flags;
        let specs = target_specs(context, self.manifest, None, flags, LocalTarget::Redetect)?;
        let detected = specs
            .iter()
            .find(|spec| spec.name == self.spec.name && spec.gpus_known);
        match detected {
            Some(spec) => TargetResolver { spec, ..*self }.resolve(None, Hints::Find),
            None => Err(error),
        }
    }

    fn entry(
        &self,
        task: &SolverTask,
        solution: &Solution,
        candidates: &Candidates,
        python_warning: Option<Warning>,
    ) -> Result<LockedTarget> {
        let mut warnings = held_back_warnings(self.resolver, task, solution, candidates)?;
        warnings.extend(solution.warnings.iter().cloned());
        warnings.extend(library_warnings(self.resolver, task, solution)?);
        warnings.extend(held_for_prebuilt(self.resolver.rules, task, solution));
        warnings.extend(as_of_warnings(
            self.resolver.rules,
            task,
            solution,
            candidates,
        )?);
        warnings.extend(python_warning);
        warnings.extend(candidates.empty_index_warning());
        let hardware = &self.spec.hardware;
        let mut entry = LockedTarget {
            name: self.spec.name.clone(),
            without: self.without.to_vec(),
            python: task.target.python,
            platform: hardware.platform,
            glibc: hardware.glibc,
            driver: hardware.driver,
            gpus: self.spec.gpus_known.then_some(hardware.gpus.clone()),
            asked: self.manifest.asked(self.spec.name.as_str()),
            warnings,
            packages: locked_packages(self.resolver, task, solution, candidates)?,
            tools: Vec::new(),
            build_tools: Vec::new(),
        };
        let tools = ToolResolver {
            solved: self.solved_tools,
            toolbox: Toolbox {
                context: self.resolver.context,
                manifest: Some(self.manifest),
            },
            rules: self.resolver.rules,
            policy: &task.policy,
            upgrade: &self.options.upgrade,
            before: self.before,
        };
        tools.add_to(&mut entry)?;
        Ok(entry)
    }

    fn no_solution(&self, refused: &Attempt<Refusal>, hints: Hints) -> Error {
        let refusal = &refused.outcome;
        let flags = match self.manifest.declared(self.spec.name.as_str()) {
            Some(_) => None,
            None => Some(&self.options.flags),
        };
        let message = format!("{}\n\n{}", refusal.headline, refusal.body());
        let mut error = Error::refusal(ErrorCode::NoSolution, message);
        if hints == Hints::Skip {
            return error;
        }
        for hint in find_hints(
            self.resolver,
            &refused.task,
            &refused.candidates,
            refusal,
            flags,
        ) {
            error = error.hint(hint.to_string());
        }
        if self.manifest.cache_folder.is_none()
            && let Ok(Some(relaxation)) = self.relaxer(refused).find()
        {
            error = error.hint(relax_hint(&relaxation));
        }
        error
            .hints
            .extend(prebuilt_hint(self.resolver.rules, &refused.task, refusal));
        if let Some(warning) = refused.candidates.empty_index_warning() {
            error = error.hint(warning.message);
        }
        error
    }
}

/// A fallback Python is tried only while that costs no more than a solve. If it would take an
/// interpreter, a build or more downloads, the first Python's refusal is the better answer.
fn is_costly_dead_end(error: &Error) -> bool {
    matches!(
        error.code,
        ErrorCode::NoPython | ErrorCode::BuildFailed | ErrorCode::DownloadLimit
    )
}

fn later_patch_would_help(outcome: &Outcome, python: PythonVersion) -> bool {
    match outcome {
        Ok(solution) => solution.wants_patch,
        Err(refusal) => {
            refusal.has_rejection(|rejection| rejection.is_fixed_by_python_patch(python))
        }
    }
}

fn python_warning(chosen: PythonVersion, reason: &str) -> Warning {
    Warning::new(
        WarningCode::Python,
        format!("Python {chosen} was chosen, because {reason}"),
    )
}

fn relax_hint(relaxation: &Relaxation) -> String {
    let mut changes = relaxation.changes();
    if changes.len() > MAX_NAMED_MOVES + 1 {
        let more = changes.split_off(MAX_NAMED_MOVES).len();
        changes.push(format!("{more} more pins"));
    }
    format!(
        "the same command with --relax would move {}",
        text::list(changes)
    )
}
