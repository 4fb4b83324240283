//! Solving for the requirements, so that as much as can of what is installed stays.

use std::collections::BTreeSet;

use uv_pep440::VersionSpecifier;
use uv_pep508::MarkerEnvironment;

use super::installed::{Installed, as_build};
use super::removal::{Consequences, is_new};
use crate::doctor::InstalledPackage;
use crate::error::{Error, ErrorCode, ErrorKind, Result};
use crate::model::{
    Dependency, IndexName, PackageName, Requirement, Role, Warning, WarningCode, requirement_on,
};
use crate::project::{LockedPackage, Manifest};
use crate::resolver::{
    Candidates, Hint, Resolver, find_hints, held_back_warnings, library_warnings, locked_packages,
    manifest_origins,
};
use crate::solve::{Outcome, Pin, PreferredBuild, Solution, SolverTask};

pub struct PipSolver<'a> {
    pub resolver: &'a Resolver<'a>,
    pub manifest: &'a Manifest,
    /// With the requirements as its roots, and no preferences.
    pub task: &'a SolverTask,
    pub markers: &'a MarkerEnvironment,
    pub installed: &'a Installed<'a>,
    pub upgrade: bool,
    pub reinstall: bool,
}

pub struct Solved {
    pub solution: Solution,
    /// The solution's packages that are not installed yet.
    pub new: Vec<LockedPackage>,
    pub warnings: Vec<Warning>,
}

struct Attempt<'a> {
    task: SolverTask,
    candidates: Candidates<'a>,
    outcome: Outcome,
}

/// Which builds of an installed package a solve may take.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    /// So a requirement that is met takes no request.
    InstalledOnly,
    Indexes,
}

impl<'a> PipSolver<'a> {
    pub fn solve(&self) -> Result<Solved> {
        let mut attempt = self.first_attempt()?;
        let mut tried = BTreeSet::new();
        let mut joined = Vec::new();
        while let Ok(solution) = &attempt.outcome
            && let Some(package) = self.next_disturbed(solution, &tried)
        {
            tried.insert(&package.name);
            joined.push(self.requirement_to_keep(package));
            match self.attempt(&joined, Reach::Indexes) {
                Ok(wider) if wider.outcome.is_ok() => attempt = wider,
                Err(error) if error.kind != ErrorKind::Refusal => return Err(error),
                // As with pip, the request wins, and a warning names what it breaks.
                _ => drop(joined.pop()),
            }
        }
        self.finish(attempt)
    }

    fn first_attempt(&self) -> Result<Attempt<'a>> {
        let is_installed = |root: &Requirement| self.installed.get(&root.name).is_some();
        if !self.upgrade && !self.reinstall && self.task.requirements().all(is_installed) {
            let attempt = self.attempt(&[], Reach::InstalledOnly)?;
            if attempt.outcome.as_ref().is_ok_and(is_without_compromise) {
                return Ok(attempt);
            }
        }
        self.attempt(&[], Reach::Indexes)
    }

    fn attempt(&self, joined: &[Requirement], reach: Reach) -> Result<Attempt<'a>> {
        let rules = self.resolver.rules;
        let mut task = self.task.clone();
        task.roots.extend(joined.iter().cloned().map(Into::into));
        let origins = manifest_origins(self.manifest, &task.target, &[], &[])?;
        let mut candidates = self.resolver.candidates(origins);
        for package in self.installed.whole() {
            let is_asked_for = self.is_asked_for(&package.name);
            if !(self.reinstall && is_asked_for) {
                let mut build = as_build(package, self.resolver.scanner.catalog)?;
                build.is_only_choice =
                    reach == Reach::InstalledOnly || (package.is_users_own(rules) && !is_asked_for);
                candidates.installed.insert(package.name.clone(), build);
            }
        }
        for (&name, package) in &self.installed.visible {
            if self.upgrade && self.is_asked_for(name) {
                continue;
            }
            let preferred = PreferredBuild {
                version: package.version.clone(),
                index: IndexName::Installed,
            };
            task.preferences.locked.insert(name.clone(), preferred);
            if rules.for_package(name).is(Role::Framework) {
                let major = package.facts.toolkit.map(|toolkit| toolkit.major);
                task.preferences.major = task.preferences.major.or(major);
            }
        }
        let outcome = self.resolver.solve(&mut task, &candidates)?;
        Ok(Attempt {
            task,
            candidates,
            outcome,
        })
    }

    fn is_asked_for(&self, name: &PackageName) -> bool {
        let family = self.resolver.rules.family_name(name);
        let mut roots = self.task.requirements();
        roots.any(|root| root.name == *name || root.name == *family)
    }

    /// The GPU's packages come first, since they leave the least choice.
    fn next_disturbed(
        &self,
        solution: &Solution,
        tried: &BTreeSet<&PackageName>,
    ) -> Option<&'a InstalledPackage> {
        let rules = self.resolver.rules;
        let consequences = Consequences::new(rules, self.markers, self.installed, solution);
        let disturbed = consequences.disturbed().into_iter();
        disturbed
            .filter(|package| !tried.contains(&package.name) && !self.is_asked_for(&package.name))
            .min_by_key(|package| !rules.is_about_gpus(&package.name))
    }

    /// Only the GPU is a reason to take an older release of a package that nobody has named.
    fn requirement_to_keep(&self, package: &InstalledPackage) -> Requirement {
        let rules = self.resolver.rules;
        if rules.is_about_gpus(&package.name) || package.links_framework(rules) {
            return Dependency::bare(rules.family_name(&package.name)).requirement;
        }
        let floor = VersionSpecifier::greater_than_equal_version(package.release());
        requirement_on(&package.name, floor)
    }

    fn finish(&self, attempt: Attempt) -> Result<Solved> {
        let Attempt {
            task,
            candidates,
            outcome,
        } = attempt;
        let solution = outcome.map_err(|refusal| {
            let message = format!("{}\n\n{}", refusal.headline, refusal.body());
            let mut error = Error::refusal(ErrorCode::NoSolution, message);
            let hints = find_hints(self.resolver, &task, &candidates, &refusal, None);
            error
                .hints
                .extend(hints.iter().filter_map(without_manifest));
            error
        })?;
        let mut changed = solution.clone();
        changed.pins.retain(is_new);
        let mut warnings = Vec::new();
        if !changed.pins.is_empty() {
            warnings = held_back_warnings(self.resolver, &task, &solution, &candidates)?;
            warnings.extend(solution.warnings.iter().cloned());
            warnings.extend(library_warnings(self.resolver, &task, &solution)?);
        }
        Ok(Solved {
            new: locked_packages(self.resolver, &task, &changed, &candidates)?,
            solution,
            warnings,
        })
    }
}

/// The solver takes a CPU build or breaks a partner's bound where it has no other choice.
fn is_without_compromise(solution: &Solution) -> bool {
    let mut warnings = solution.warnings.iter();
    let does_not_run = |pin: &Pin| !pin.framework_pin && pin.incompatibility().is_some();
    !solution.has_plain_family
        && !solution.pins.iter().any(does_not_run)
        && warnings.all(|warning| warning.code != WarningCode::CompanionMismatch)
}

/// A hint in words, unless it takes a manifest.
fn without_manifest(hint: &Hint) -> Option<String> {
    match hint {
        Hint::EnablePytorchIndex { .. } | Hint::NewerDriver { .. } => Some(hint.to_string()),
        Hint::OtherReleases { pins, .. } => Some(format!("{} would run", crate::text::list(pins))),
        Hint::OtherPython { python, .. } => Some(format!(
            "an environment with Python {python} would have a solution"
        )),
        Hint::ChangeSetting { .. } | Hint::AssumeRuns(_) => {
            Some(format!("in a project (`gpuenv init`): {hint}"))
        }
        _ => None,
    }
}
