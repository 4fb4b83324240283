//! The steps of an install into an existing environment, in their order.

use super::destination::Destination;
use super::files::{FileChanges, FileOwners};
use super::hooks::HookWriter;
use super::installed::Installed;
use super::removal::{Consequences, is_new};
use super::solve::{PipSolver, Solved};
use super::transaction::Transaction;
use crate::build::BuildRequest;
use crate::context::Context;
use crate::dispatch::BuildDispatch;
use crate::doctor::{Environment, InstalledPackage};
use crate::env;
use crate::error::{ErrorCode, Result};
use crate::install::PackageChange;
use crate::model::{PackageName, Target, Warning, WarningCode};
use crate::project::{LockedPackage, Manifest};
use crate::resolver::{Coverage, manifest_task};
use crate::solve::{Preferences, Solution, SolveMode, SolverTask};
use crate::target::TargetSpec;

pub struct PipRequest<'a> {
    pub destination: &'a Destination,
    /// Holds the requirements, and is never saved.
    pub manifest: &'a Manifest,
    pub spec: &'a TargetSpec,
    /// Take the newest releases of the requirements.
    pub upgrade: bool,
    /// Install the requirements again, although they are there.
    pub reinstall: bool,
    pub dry_run: bool,
}

pub struct PipReport {
    pub target: Target,
    /// In order of name.
    pub changes: Vec<PackageChange>,
    /// What is installed anew.
    pub packages: Vec<LockedPackage>,
    /// What the requirements need, and was there already.
    pub kept: Vec<PackageName>,
    /// The packages that a framework pins, among all that are needed.
    pub framework_pins: Vec<PackageName>,
    /// Whether any file has changed. A hook may have, although no package has.
    pub has_changed: bool,
    pub warnings: Vec<Warning>,
}

pub fn install(context: &Context, request: &PipRequest) -> Result<PipReport> {
    let dispatch = BuildDispatch::new(context, Some(request.manifest))?;
    let installer = Installer {
        context,
        dispatch: &dispatch,
        request,
    };
    let outcome = match installer.run() {
        // The wheel has just been read, so a new solve knows what this one did not.
        Err(error) if error.code == ErrorCode::DoesNotRun => {
            let note = format!("{}; solving again", error.headline());
            context.progress.note(&note);
            dispatch.resolver().scanner.start_target(Coverage::Every);
            installer.run()
        }
        outcome => outcome,
    };
    outcome.map_err(|mut error| {
        if error.code == ErrorCode::DoesNotRun {
            error.hints = vec!["the environment is unchanged".to_owned()];
        }
        error
    })
}

struct Installer<'a> {
    context: &'a Context,
    dispatch: &'a BuildDispatch<'a>,
    request: &'a PipRequest<'a>,
}

impl Installer<'_> {
    fn run(&self) -> Result<PipReport> {
        let PipRequest { destination, .. } = *self.request;
        let transaction = self.begin()?;
        let rules = self.context.rules()?;
        let environment = destination.environment()?;
        let packages = environment.packages(rules);
        let installed = Installed::new(&packages, rules);
        let task = self.task();
        let markers = task.target.markers()?;
        let solver = PipSolver {
            resolver: &self.dispatch.resolver(),
            manifest: self.request.manifest,
            task: &task,
            markers: &markers,
            installed: &installed,
            upgrade: self.request.upgrade,
            reinstall: self.request.reinstall,
        };
        let solved = solver.solve()?;
        let consequences = Consequences::new(rules, &markers, &installed, &solved.solution);
        let mut report = self.report(&task, &solved, &installed, &consequences);
        report
            .warnings
            .extend(self.shadow_warnings(&environment, &consequences));

        let is_leaving = |package: &&InstalledPackage| {
            let mut changes = report.changes.iter();
            destination.holds(package) && changes.any(|change| change.name == package.name)
        };
        let (leaving, staying): (Vec<_>, Vec<_>) = packages.iter().partition(is_leaving);
        let owners = FileOwners::new(destination, staying.into_iter());
        let mut changes = FileChanges::default();
        for package in leaving {
            changes.removed.extend(owners.files_to_remove(package)?);
            if let Some(warning) = owners.conda_warning(package) {
                self.context.progress.warn(&warning);
            }
        }
        if let Some(transaction) = transaction {
            let kept: Vec<_> = report
                .kept
                .iter()
                .filter_map(|name| installed.get(name))
                .collect();
            let stager = Stager {
                installer: self,
                task: &task,
                owners: &owners,
                transaction: &transaction,
            };
            report
                .warnings
                .extend(stager.stage(&solved, &kept, &mut changes)?);
            for warning in owners.check_overwritten(&changes, rules)? {
                self.context.progress.warn(&warning);
            }
            report.has_changed = !changes.added.is_empty() || !changes.removed.is_empty();
            if report.has_changed {
                transaction.commit(&changes)?;
            }
        }
        Ok(report)
    }

    /// `None` for a dry run.
    fn begin(&self) -> Result<Option<Transaction<'_>>> {
        let progress = &*self.context.progress;
        if !self.request.dry_run {
            return Transaction::begin(self.request.destination, progress).map(Some);
        }
        if Transaction::was_interrupted(self.request.destination) {
            progress.note("An install here is under way or was interrupted, and a real run would first undo that");
        }
        Ok(None)
    }

    fn task(&self) -> SolverTask {
        let PipRequest {
            spec,
            manifest,
            destination,
            ..
        } = *self.request;
        let target = Target {
            name: spec.name.to_string(),
            hardware: spec.hardware.clone(),
            python: destination.python.version,
        };
        let mut task = manifest_task(self.context, manifest, target, &[]);
        if !spec.gpus_known {
            task.mode = SolveMode::GpuUnknown;
        }
        task
    }

    fn report(
        &self,
        task: &SolverTask,
        solved: &Solved,
        installed: &Installed,
        consequences: &Consequences,
    ) -> PipReport {
        let mut changes = Vec::new();
        for package in &solved.new {
            changes.push(PackageChange {
                name: package.name.clone(),
                old: installed
                    .get(&package.name)
                    .map(|old| old.version.to_string()),
                new: Some(package.label()),
            });
        }
        for package in &consequences.removed {
            if self.request.destination.holds(package) {
                changes.push(PackageChange {
                    name: package.name.clone(),
                    old: Some(package.version.to_string()),
                    new: None,
                });
            }
        }
        changes.sort();
        let pins = || solved.solution.pins.iter();
        PipReport {
            target: task.target.clone(),
            changes,
            packages: solved.new.clone(),
            kept: pins()
                .filter(|pin| !is_new(pin))
                .map(|pin| pin.name().clone())
                .collect(),
            framework_pins: pins()
                .filter(|pin| pin.framework_pin)
                .map(|pin| pin.name().clone())
                .collect(),
            has_changed: false,
            warnings: [solved.warnings.clone(), consequences.warnings()].concat(),
        }
    }

    /// For the replaced packages that lie elsewhere, and come first on Python's path.
    fn shadow_warnings(
        &self,
        environment: &Environment,
        consequences: &Consequences,
    ) -> Vec<Warning> {
        let destination = self.request.destination;
        let earlier = || {
            environment
                .path
                .iter()
                .take_while(|folder| **folder != destination.site)
        };
        let mut warnings = Vec::new();
        for package in &consequences.replaced {
            if !destination.holds(package) && earlier().any(|folder| *folder == package.site) {
                let message = format!(
                    "{} {} in {} comes first on Python's path, and hides the new one until it is removed",
                    package.name,
                    package.version,
                    package.site.display()
                );
                warnings.push(Warning::new(WarningCode::PackageShadowed, message));
            }
        }
        warnings
    }
}

/// Gets the new files into a transaction's folder.
struct Stager<'a> {
    installer: &'a Installer<'a>,
    task: &'a SolverTask,
    owners: &'a FileOwners<'a>,
    transaction: &'a Transaction<'a>,
}

impl Stager<'_> {
    fn stage(
        &self,
        solved: &Solved,
        kept: &[&InstalledPackage],
        changes: &mut FileChanges,
    ) -> Result<Vec<Warning>> {
        let Installer {
            context,
            dispatch,
            request,
        } = *self.installer;
        let rules = context.rules()?;
        let destination = request.destination;
        let _busy = context.store()?.mark_busy();
        let preferences = preferences_for(&solved.solution);
        let build = BuildRequest::new(&self.task.target, &self.task.policy, &preferences);
        let preparer = dispatch.preparer();
        let packages: Vec<_> = solved.new.iter().collect();
        let prepared = preparer.prepare(&build, &packages)?;

        let staging = self.transaction.staging();
        let spec = env::StagingSpec {
            folder: &staging,
            python: destination.python.version,
            program: &destination.program,
        };
        let mut warnings = prepared.warnings;
        let link_mode = context.settings.link_mode;
        warnings.extend(env::stage_packages(
            &spec,
            &prepared.packages,
            rules,
            link_mode,
        )?);
        changes.added = self.owners.files_to_add(&staging, &prepared.packages)?;
        let hooks = HookWriter {
            rules,
            destination,
            staging: &staging,
        };
        hooks.stage(&prepared.packages, kept, changes)?;
        Ok(warnings)
    }
}

/// So that a source package is built against the framework that it will run with.
fn preferences_for(solution: &Solution) -> Preferences {
    let mut preferences = Preferences::default();
    for pin in &solution.pins {
        preferences.prefer(pin.build());
    }
    preferences
}
