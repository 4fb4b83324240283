//! Calling the hooks of a build backend (PEP 517 and 660), through `hook.py`.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use serde::de::DeserializeOwned;

use super::failure::FailureCause;
use super::folder_lease::FolderLease;
use super::package::SourcePackage;
use super::variables::{inherited, mask_secrets};
use crate::catalog::Catalog;
use crate::disk;
use crate::error::{Error, ErrorCode, Result};
use crate::model::{Cures, Dependency};
use crate::process::{self, Finished, Stderr};
use crate::settings::variables;
use crate::store::CacheLayout;
use crate::tools::Prefix;

/// The backend of a package that names none.
const DEFAULT_BACKEND: &str = "setuptools.build_meta:__legacy__";
const SHOWN_LOG_LINES: usize = 20;

/// What a backend is asked to make.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BuildKind {
    Metadata,
    Wheel,
    Editable,
}

pub struct Backend<'a> {
    pub package: SourcePackage<'a>,
    /// The venv that has the build's requirements.
    pub environment: &'a Path,
    /// Set on top of those that the build inherits.
    pub variables: &'a BTreeMap<String, String>,
    /// The tools' folders. The last comes first on `PATH`.
    pub prefixes: &'a [Prefix],
    pub work_folder: &'a Path,
    /// Keeps the log of a failure.
    pub cache: &'a Path,
    pub catalog: &'a Catalog,
    /// Held while the tree is the user's own folder, with what earlier builds left in it.
    pub lease: Option<&'a FolderLease>,
}

impl Backend<'_> {
    /// What it requires beyond what its files declare.
    pub fn dynamic_requirements(&self, kind: BuildKind) -> Result<Vec<Dependency>> {
        let hook = match kind {
            BuildKind::Editable => "get_requires_for_build_editable",
            BuildKind::Metadata | BuildKind::Wheel => "get_requires_for_build_wheel",
        };
        Ok(self.call(hook, &[])?.unwrap_or_default())
    }

    /// Makes a `.dist-info` folder or a wheel. `None` if the backend lacks the hook for that.
    pub fn build(&self, kind: BuildKind) -> Result<Option<PathBuf>> {
        let output = self.work_folder.join("output");
        fs_err::create_dir_all(&output)?;
        let hook = match kind {
            BuildKind::Metadata => "prepare_metadata_for_build_wheel",
            BuildKind::Wheel => "build_wheel",
            BuildKind::Editable => "build_editable",
        };
        let made: Option<PathBuf> = self.call(hook, &[&output.to_string_lossy()])?;
        Ok(made.map(|made| output.join(disk::file_name(&made))))
    }

    /// The hook's answer comes back in a file, since backends print what they like.
    fn call<T: DeserializeOwned>(&self, hook: &str, arguments: &[&str]) -> Result<Option<T>> {
        let script = self.work_folder.join("hook.py");
        let answer_file = self.work_folder.join("answer.json");
        fs_err::write(&script, include_str!("hook.py"))?;
        disk::remove(&answer_file)?;

        let system = self.package.tree.pyproject.build_system.as_ref();
        let backend = system.and_then(|system| system.build_backend.as_deref());
        let backend_path = system.map_or(&[][..], |system| &system.backend_path);
        let request = serde_json::json!({
            "backend": backend.unwrap_or(DEFAULT_BACKEND),
            "path": backend_path,
            "hook": hook,
            "arguments": arguments,
            "settings": self.package.settings.config_settings,
            "answer": answer_file.to_string_lossy(),
        });
        let mut command = self.python();
        if self.lease.is_some() && hook == "build_wheel" {
            self.stage_in_work_folder(&mut command)?;
        }
        command.arg(script).arg(request.to_string());
        let output = self.run(&mut command)?;
        if !output.succeeded() {
            return Err(self.failure(&output));
        }
        let answer = std::fs::read(&answer_file).map_err(|error| self.bad_answer(hook, error))?;
        serde_json::from_slice(&answer).map_err(|error| self.bad_answer(hook, error))
    }

    fn run(&self, command: &mut Command) -> Result<Finished> {
        let Some(lease) = self.lease else {
            return Ok(process::spawn(command, Stderr::Merged)?.finish(Duration::MAX)?);
        };
        lease.check()?;
        let running = process::spawn(command, Stderr::Merged)?;
        lease.record_backend(&running);
        let output = running.finish_while(|| Ok(lease.check()?))?;
        lease.check()?;
        Ok(output)
    }

    /// The build environment's Python, in the source tree.
    fn python(&self) -> Command {
        let mut path = vec![self.environment.join("bin")];
        path.extend(self.prefixes.iter().rev().map(Prefix::programs));
        if let Some(cuda_home) = self.variables.get("CUDA_HOME") {
            path.push(Path::new(cuda_home).join("bin"));
        }
        path.extend(variables::search_path());

        let mut command = Command::new(self.environment.join("bin/python"));
        command
            .current_dir(&self.package.tree.folder)
            .env_clear()
            .envs(inherited())
            .env("PATH", std::env::join_paths(path).unwrap_or_default())
            .env("VIRTUAL_ENV", self.environment)
            .env("NETRC", "/dev/null")
            .envs(self.variables);
        process::keep_family_together(&mut command);
        command
    }

    /// setuptools gathers a wheel's files in `build/lib`, and never empties that, so a file that the
    /// user has deleted would stay in every later wheel. Its objects remain in `build/temp.*`.
    fn stage_in_work_folder(&self, command: &mut Command) -> Result<()> {
        const VARIABLE: &str = "DIST_EXTRA_CONFIG";
        if variables::has_dist_extra_config() || self.variables.contains_key(VARIABLE) {
            return Ok(());
        }
        let staging = self.work_folder.join("staging");
        disk::remove(&staging)?;
        // The file's reader gives `%` a meaning.
        let staging = staging.to_string_lossy().replace('%', "%%");
        let config = self.work_folder.join("setuptools.cfg");
        let text = format!(
            "[build]\nbuild_lib = {staging}/lib\nbuild_scripts = {staging}/scripts\n\
             [bdist]\nbdist_base = {staging}/bdist\n"
        );
        fs_err::write(&config, text)?;
        command.env(VARIABLE, config);
        Ok(())
    }

    fn bad_answer(&self, hook: &str, cause: impl Display) -> Error {
        let name = self.package.name;
        Error::refusal(
            ErrorCode::BuildFailed,
            format!("the build backend of {name} gave a bad answer to {hook}: {cause}"),
        )
    }

    fn failure(&self, output: &Finished) -> Error {
        let name = self.package.name;
        // A secret may have several lines, so it is masked before the log is cut.
        let log = mask_secrets(&output.stdout, &self.package.settings.env);
        let log_file = CacheLayout::new(self.cache).build_log(name);
        // The cache of `--no-cache` is gone before anyone could look into it.
        let is_kept =
            !disk::is_temporary(self.cache) && disk::write(&log_file, log.as_bytes()).is_ok();
        let message = if is_kept {
            let end = process::last_lines(&log, SHOWN_LOG_LINES);
            format!("the build of {name} failed. The end of its log:\n\n{end}")
        } else {
            format!("the build of {name} failed. Its log:\n\n{}", log.trim())
        };
        let mut error = Error::refusal(ErrorCode::BuildFailed, message);
        let cures = self
            .catalog
            .table::<Cures>("cures.toml")
            .unwrap_or_default();
        let cure = cures.for_log(name, &log);
        error
            .hints
            .extend(cure.or_else(|| Some(FailureCause::of(output)?.hint(name))));
        if is_kept {
            error = error.hint(format!("the whole log is in {}", log_file.display()));
        }
        error
    }
}
