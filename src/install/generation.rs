//! Building a target's next generation, from the store and from its current one.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use super::current::CheckedGeneration;
use super::preparer::Preparer;
use super::report::InstallReport;
use super::seed::{pip_name, prepare_pip};
use super::wanted::WantedEnvironment;
use crate::build::BuildRequest;
use crate::context::Context;
use crate::env::{
    self, Environments, Generation, GenerationState, PreparedPackage, UserFiles, VenvSpec,
};
use crate::error::{ErrorCode, Result};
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
}

impl GenerationBuilder<'_> {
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
        let mut packages = self.gather_packages(old, report)?;
        packages.extend(self.seed(old, &python, report)?);
        packages.sort_by(|a, b| a.identity.name.cmp(&b.identity.name));

        let folder = self.environments.new_generation_path(self.target_name)?;
        let outcome = self
            .build_generation(&folder, python, &packages, old, report)
            .and_then(|()| self.environments.make_current(self.target_name, &folder));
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
            .prepare(self.request, &self.wanted.missing_from(old))?;
        report.warnings.extend(prepared.warnings);
        let mut packages = prepared.packages;
        for wanted in &self.wanted.packages {
            if let Some(mut package) = old.and_then(|old| old.supply(&wanted.identity)) {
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
        if let Some(package) = old.and_then(CheckedGeneration::supply_seed) {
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
