//! Making one target's environment match the lock.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use super::changes::compare;
use super::cost::estimate_cost;
use super::current::CheckedGeneration;
use super::direct_url::direct_url;
use super::options::InstallOptions;
use super::preparer::Preparer;
use super::report::InstallReport;
use super::seed::{pip_name, prepare_pip};
use super::wanted::WantedEnvironment;
use crate::build::BuildRequest;
use crate::context::Context;
use crate::disk::{self, Lease};
use crate::env::{
    self, Environments, Generation, GenerationState, PreparedPackage, UserFiles, VenvSpec,
};
use crate::error::{ErrorCode, Result};
use crate::model::{Dependency, ExtraOrGroup, Warning, WarningCode};
use crate::process;
use crate::project::{LockedTarget, Manifest};
use crate::python::{self, Interpreter};
use crate::resolver::locked_preferences;
use crate::settings::LinkMode;

/// Installs `target` with the `selected` extras and groups.
pub fn sync_target(
    preparer: &Preparer,
    manifest: &Manifest,
    options: &InstallOptions,
    target: &LockedTarget,
    selected: &BTreeSet<ExtraOrGroup>,
) -> Result<InstallReport> {
    let name = target.name.as_str();
    let request = BuildRequest {
        target: &target.target(),
        policy: &manifest.policy(name),
        preferences: &locked_preferences(preparer.rules, &target.packages),
        framework_origin: framework_origin(preparer, target),
        stack: Default::default(),
    };
    let sync = TargetSync {
        context: preparer.context,
        preparer,
        environments: preparer.context.environments(manifest.root()),
        name,
        selected,
        wanted: WantedEnvironment::new(preparer, manifest, options, target, selected, &request)?,
        request,
    };
    if options.dry_run {
        sync.dry_run()
    } else {
        sync.run()
    }
}

fn framework_origin(preparer: &Preparer, target: &LockedTarget) -> Option<Dependency> {
    let framework = target.get(preparer.rules.primary_framework.as_ref()?)?;
    Some(Dependency {
        origin: Some(
            preparer
                .locator
                .with_credentials(framework.source.as_ref()?),
        ),
        ..Dependency::bare(&framework.name)
    })
}

struct TargetSync<'a> {
    context: &'a Context,
    preparer: &'a Preparer<'a>,
    environments: Environments,
    /// The target's.
    name: &'a str,
    selected: &'a BTreeSet<ExtraOrGroup>,
    request: BuildRequest<'a>,
    wanted: WantedEnvironment,
}

impl TargetSync<'_> {
    fn dry_run(&self) -> Result<InstallReport> {
        let old = CheckedGeneration::current(&self.environments, self.name);
        let mut missing = Vec::new();
        if !self.is_up_to_date(old.as_ref()) {
            missing = self.wanted.missing_from(old.as_ref());
        }
        let folder = &self.environments.folder;
        let cost = estimate_cost(self.context, &self.preparer.locator, &missing, folder)?;
        Ok(InstallReport {
            cost: Some(cost),
            ..self.report(old.as_ref())
        })
    }

    fn run(&self) -> Result<InstallReport> {
        let mut old = CheckedGeneration::current(&self.environments, self.name);
        if self.is_up_to_date(old.as_ref()) {
            return Ok(self.report(old.as_ref()));
        }

        let lease = self.environments.lease(|| {
            let message = "Waiting for another gpuenv, which is installing in this project";
            self.context.progress.note(message);
        })?;
        let renew = Lease::keep_alive(vec![lease.path().to_owned()]);
        let _renewal = self.context.client()?.spawn(renew);
        self.environments.remove_unused_generations();

        // Whoever had the lease may have done the work.
        let current = self
            .environments
            .current(self.name)
            .map(|current| current.path);
        if current.as_ref() != old.as_ref().map(|old| &old.generation.path) {
            old = CheckedGeneration::current(&self.environments, self.name);
        }
        let mut report = self.report(old.as_ref());
        if self.is_up_to_date(old.as_ref()) {
            return Ok(report);
        }
        if report.kept.is_empty()
            && let Some((other, generation)) = self.identical_environment()
        {
            self.environments
                .make_current(self.name, &generation.path)?;
            report.shares = Some(other);
            return Ok(report);
        }
        self.replace(old.as_ref(), &mut report)?;
        Ok(report)
    }

    fn is_up_to_date(&self, old: Option<&CheckedGeneration>) -> bool {
        old.is_some_and(|old| self.wanted.is_met_by(old))
    }

    fn report(&self, old: Option<&CheckedGeneration>) -> InstallReport {
        InstallReport {
            target: self.name.to_owned(),
            environment: self.environments.link(self.name),
            ..compare(old, &self.wanted)
        }
    }

    /// Another target, and its generation, if that has just what this one wants.
    fn identical_environment(&self) -> Option<(String, Generation)> {
        for other in self.environments.targets() {
            if other != self.name
                && let Some(generation) = self.environments.hold(&other)
                && generation.state.locked == self.wanted.lock_digest
            {
                let checked = CheckedGeneration::new(generation);
                if self.wanted.is_met_by(&checked) {
                    return Some((other, checked.generation));
                }
            }
        }
        None
    }

    /// Builds a new generation, and makes it the current one.
    fn replace(&self, old: Option<&CheckedGeneration>, report: &mut InstallReport) -> Result<()> {
        // This keeps `cache prune` from removing a wheel between its download and its linking.
        let _busy = self.context.store()?.mark_busy();
        let python = self.interpreter(old)?;
        let old = old.filter(|old| self.wanted.can_reuse(old));
        let mut packages = self.gather_packages(old, report)?;
        packages.extend(self.seed(old, &python, report)?);
        packages.sort_by(|a, b| a.identity.name.cmp(&b.identity.name));

        let folder = self.environments.new_generation_path(self.name)?;
        let outcome = self
            .build_generation(&folder, python, &packages, old, report)
            .and_then(|()| self.environments.make_current(self.name, &folder));
        if outcome.is_err() {
            let _ = disk::discard(&folder);
        }
        outcome
    }

    /// The environment keeps its interpreter for as long as that serves.
    fn interpreter(&self, old: Option<&CheckedGeneration>) -> Result<Interpreter> {
        if let Some(old) = old
            && let Some(python) = Interpreter::query(
                &old.generation.state.python.executable,
                self.context.cache()?,
            )
            && self.wanted.accepts_python(python.version)
        {
            return Ok(python);
        }
        python::provide(
            self.context,
            self.wanted.python,
            self.wanted.python_request.as_ref(),
        )
    }

    /// Each wanted package: from the old generation if it is whole there, else from the store.
    fn gather_packages(
        &self,
        old: Option<&CheckedGeneration>,
        report: &mut InstallReport,
    ) -> Result<Vec<PreparedPackage>> {
        let prepared = self
            .preparer
            .prepare(&self.request, &self.wanted.missing_from(old))?;
        report.warnings.extend(prepared.warnings);
        let mut packages = prepared.packages;
        for wanted in &self.wanted.packages {
            if let Some(mut package) = old.and_then(|old| old.supply(&wanted.identity)) {
                package.direct_url = direct_url(&wanted.locked, self.preparer.locator.fetcher.root);
                packages.push(package);
            }
        }
        Ok(packages)
    }

    /// A pip, unless the lock or the user brings one. The environment works without it, so failing
    /// to get one only warns.
    fn seed(
        &self,
        old: Option<&CheckedGeneration>,
        python: &Interpreter,
        report: &mut InstallReport,
    ) -> Result<Option<PreparedPackage>> {
        let pip = pip_name();
        if self.wanted.has(&pip) || report.kept.iter().any(|kept| kept.name == pip) {
            return Ok(None);
        }
        if let Some(package) = old.and_then(CheckedGeneration::supply_seed) {
            return Ok(Some(package));
        }
        match prepare_pip(self.preparer, &self.request, python) {
            Ok(package) => Ok(Some(package)),
            Err(error) if error.code == ErrorCode::DiskFull => Err(error),
            Err(error) => {
                let cause = error.headline();
                let message =
                    format!("the environment has no pip: this Python brings none, and {cause}");
                report
                    .warnings
                    .push(Warning::new(WarningCode::NoPip, message));
                Ok(None)
            }
        }
    }

    fn build_generation(
        &self,
        folder: &Path,
        python: Interpreter,
        packages: &[PreparedPackage],
        old: Option<&CheckedGeneration>,
        report: &mut InstallReport,
    ) -> Result<()> {
        let venv = VenvSpec {
            folder,
            python: &python,
            known_as: &report.environment,
            prompt: self.environments.project_name(),
        };
        let link_mode = self.context.settings.link_mode;
        let assembled = env::assemble_venv(&venv, packages, self.preparer.rules, link_mode)?;
        report.warnings.extend(assembled.warnings);
        report.link_modes = assembled.modes.into_iter().collect();
        let state = GenerationState {
            path: folder.to_owned(),
            python,
            extras_and_groups: self.selected.iter().cloned().collect(),
            locked: self.wanted.lock_digest,
            compiled: self.wanted.compile_bytecode,
            packages: assembled.packages,
        };
        if let Some(old) = old {
            let link_mode = report
                .link_modes
                .first()
                .copied()
                .unwrap_or(LinkMode::Hardlink);
            let user_files = if self.wanted.exact {
                UserFiles::Drop
            } else {
                UserFiles::Keep
            };
            env::carry_over(&old.generation, &state, user_files, link_mode)?;
        }
        if state.compiled {
            self.context.progress.note("Compiling bytecode");
            compile_bytecode(folder)?;
        }
        Generation::seal(state)?;
        Ok(())
    }
}

/// Many wheels hold a file or two that do not compile, so the exit code says nothing.
fn compile_bytecode(generation: &Path) -> Result<()> {
    let mut command = Command::new(generation.join("bin/python"));
    command
        .args(["-I", "-m", "compileall", "-qq"])
        .args(["-j", &disk::workers().to_string()])
        .arg(generation.join("lib"));
    process::run(&mut command, Duration::MAX)?;
    Ok(())
}
