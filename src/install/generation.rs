//! Building a target's next generation, from the store and from its current one.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use super::current::CheckedGeneration;
use super::preparer::Preparer;
use super::report::InstallReport;
use super::seed::{pip_name, prepare_pip};
use super::swap::Swap;
use super::wanted::WantedEnvironment;
use crate::build::BuildRequest;
use crate::context::Context;
use crate::env::{
    self, Environments, Generation, GenerationState, Handover, OldGeneration, PreparedPackage,
    Retirer, VenvSpec,
};
use crate::error::{ErrorCode, Result};
use crate::lock_check::SwapCheck;
use crate::model::{ExtraOrGroup, Warning, WarningCode};
use crate::python::{self, Interpreter};
use crate::settings::LinkMode;
use crate::{disk, process};

pub struct GenerationBuilder<'a> {
    pub context: &'a Context,
    pub preparer: &'a Preparer<'a>,
    pub environments: &'a Environments,
    pub target_name: &'a str,
    pub selected: &'a BTreeSet<ExtraOrGroup>,
    pub request: &'a BuildRequest<'a>,
    pub wanted: &'a WantedEnvironment,
    /// Where the user's files come from.
    pub predecessor: Option<&'a OldGeneration>,
    pub lock_check: SwapCheck<'a>,
    pub swap: &'a Swap<'a>,
    pub retirer: &'a Retirer<'a>,
}

impl<'a> GenerationBuilder<'a> {
    /// Builds a new generation, and makes it the current one.
    pub fn replace(
        &self,
        old: Option<&CheckedGeneration>,
        report: &mut InstallReport,
    ) -> Result<()> {
        // This keeps `cache prune` from removing a wheel between its download and its linking.
        let _busy = self.context.store()?.mark_busy();
        let python = self.interpreter(old)?;
        let old = old.filter(|old| self.wanted.can_reuse(old));
        let toolbox = self.preparer.builder.toolbox();
        self.wanted.tools.provide(toolbox, &self.wanted.reinstall)?;
        let mut packages = self.gather_packages(old, report)?;
        self.lock_check.run(&packages)?;
        packages.extend(self.seed(old, &python, report)?);
        packages.sort_by(|a, b| a.identity.name.cmp(&b.identity.name));

        self.swap.check()?;
        let folder = self.environments.start_generation(self.target_name)?;
        let outcome = self
            .build_generation(&folder, python, &packages, report)
            .and_then(|handover| self.swap.to(&folder, handover));
        match outcome {
            Ok(warning) => {
                report.warnings.extend(warning);
                Ok(())
            }
            Err(error) => {
                self.retirer.abandon(&folder);
                // An install that overtook this one may have removed what it was building.
                Err(self.swap.check().err().unwrap_or(error))
            }
        }
    }

    /// The environment keeps its interpreter for as long as that serves.
    fn interpreter(&self, old: Option<&CheckedGeneration>) -> Result<Interpreter> {
        if let Some(python) = old.and_then(|old| old.python.clone())
            && self.wanted.accepts_python(python.version)
        {
            python::adapt_standalone(&python);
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
        let missing = self.wanted.missing_from(old);
        let mut reinstalled = missing.clone();
        reinstalled.retain(|package| self.wanted.reinstall.contains(&package.name));
        self.preparer.forget(self.request, &reinstalled)?;
        let prepared = self.preparer.prepare(self.request, &missing)?;
        report.warnings.extend(prepared.warnings);
        report.fetched_tools = prepared.fetched_tools;
        let mut packages = prepared.packages;
        let Some(old) = old else {
            return Ok(packages);
        };
        old.restore_times();
        for wanted in &self.wanted.packages {
            if self.wanted.is_supplied_by(old, wanted)
                && let Some(mut package) = old.supply(&wanted.identity)
            {
                package.direct_url = self.preparer.direct_url(&wanted.locked);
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
        if !self.wanted.reinstall.contains(&pip)
            && let Some(package) = old.and_then(CheckedGeneration::supply_seed)
        {
            return Ok(Some(package));
        }
        match prepare_pip(self.preparer, self.request, python) {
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
        report: &mut InstallReport,
    ) -> Result<Option<Handover<'a>>> {
        let venv = VenvSpec {
            folder,
            python: &python,
            known_as: &report.environment,
            project: self.environments.project(),
            setup: &self.wanted.tools.setup,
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
        // Packages may have been copied only because the cache is on another disk.
        let mode = match report.link_modes.first() {
            Some(LinkMode::Reflink) => LinkMode::Reflink,
            _ => link_mode.max(LinkMode::Hardlink),
        };
        let carry = |old| env::carry_over(old, &state, self.wanted.user_files(), mode);
        let handover = self.predecessor.map(carry).transpose()?;
        if state.compiled {
            self.context.progress.note("Compiling bytecode");
            compile_bytecode(&state)?;
        }
        Generation::seal(state)?;
        Ok(handover)
    }
}

/// The environment's own Python would run each package's `.pth` files. Many wheels hold a file or
/// two that do not compile, so the exit code says nothing.
fn compile_bytecode(generation: &GenerationState) -> Result<()> {
    let mut command = python::isolated_command(&generation.python.executable);
    command
        .args(["-m", "compileall", "-qq"])
        .args(["-j", &disk::workers().to_string()])
        .arg(generation.path.join("lib"));
    process::run(&mut command, Duration::MAX)?;
    Ok(())
}
