//! Calling the hooks of a build backend (PEP 517 and 660), through `hook.py`.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use serde::de::DeserializeOwned;

use super::failure::FailureCause;
use super::tree::SourceTree;
use crate::error::{Error, ErrorCode, Result};
use crate::model::{Dependency, PackageName};
use crate::process::{self, Finished, Stderr};
use crate::settings::{self, variables};
use crate::{disk, text};

/// The backend of a package that names none.
const DEFAULT_BACKEND: &str = "setuptools.build_meta:__legacy__";

/// What a backend is asked to make.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BuildKind {
    Metadata,
    Wheel,
    Editable,
}

pub struct Backend<'a> {
    pub name: &'a PackageName,
    pub tree: &'a SourceTree,
    /// The venv that has the build's requirements.
    pub environment: &'a Path,
    /// Set on top of those that the build inherits.
    pub variables: &'a BTreeMap<String, String>,
    pub work_folder: &'a Path,
    /// Where the log of a failure is kept.
    pub log_file: &'a Path,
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

        let system = self.tree.pyproject.build_system.as_ref();
        let backend = system.and_then(|system| system.build_backend.as_deref());
        let backend_path = system.map_or(&[][..], |system| &system.backend_path);
        let request = serde_json::json!({
            "backend": backend.unwrap_or(DEFAULT_BACKEND),
            "path": backend_path,
            "hook": hook,
            "arguments": arguments,
            "answer": answer_file.to_string_lossy(),
        });
        let mut command = self.python();
        command.arg(script).arg(request.to_string());
        let output = process::spawn(&mut command, Stderr::Merged)?.finish(Duration::MAX)?;
        if !output.succeeded() {
            return Err(self.failure(&output));
        }
        let answer = std::fs::read(&answer_file).map_err(|error| self.bad_answer(hook, error))?;
        serde_json::from_slice(&answer).map_err(|error| self.bad_answer(hook, error))
    }

    /// The build environment's Python, in the source tree.
    fn python(&self) -> Command {
        let mut path = vec![self.environment.join("bin")];
        if let Some(cuda_home) = self.variables.get("CUDA_HOME") {
            path.push(Path::new(cuda_home).join("bin"));
        }
        path.extend(variables::search_path());

        let mut inherited = variables::all();
        inherited.retain(|(name, value)| {
            is_inherited(&name.to_string_lossy(), &value.to_string_lossy())
        });
        let mut command = Command::new(self.environment.join("bin/python"));
        command
            .current_dir(&self.tree.folder)
            .env_clear()
            .envs(inherited)
            .env("PATH", std::env::join_paths(path).unwrap_or_default())
            .env("VIRTUAL_ENV", self.environment)
            .env("NETRC", "/dev/null")
            .envs(self.variables);
        command
    }

    fn bad_answer(&self, hook: &str, cause: impl Display) -> Error {
        let name = self.name;
        Error::refusal(
            ErrorCode::BuildFailed,
            format!("the build backend of {name} gave a bad answer to {hook}: {cause}"),
        )
    }

    fn failure(&self, output: &Finished) -> Error {
        let name = self.name;
        let end = output.last_lines(20);
        let mut error = Error::refusal(
            ErrorCode::BuildFailed,
            format!("the build of {name} failed. The end of its log:\n\n{end}"),
        );
        if let Some(cause) = FailureCause::of(output) {
            error = error.hint(cause.hint(name));
        }
        let log = text::redact_credentials(&output.stdout);
        if disk::write(self.log_file, log.as_bytes()).is_ok() {
            error = error.hint(format!("the whole log is in {}", self.log_file.display()));
        }
        error
    }
}

/// Does a build get this variable of the user's? It gets no credentials, and nothing that would
/// break the isolation of its environment.
fn is_inherited(name: &str, value: &str) -> bool {
    const PRIVATE_PREFIXES: [&str; 3] = ["GPUENV_", "UV_INDEX", "UV_PUBLISH"];
    const SECRET_WORDS: [&str; 6] = [
        "PASSWORD",
        "PASSWD",
        "TOKEN",
        "SECRET",
        "CREDENTIAL",
        "API_KEY",
    ];
    let name = name.to_uppercase();
    let may_be_secret = PRIVATE_PREFIXES.iter().any(|start| name.starts_with(start))
        || SECRET_WORDS.iter().any(|word| name.contains(word))
        || text::has_credentials(value)
        || settings::was_expanded(value);
    !may_be_secret && name != "PYTHONPATH" && name != "PYTHONHOME"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_build_gets_the_compiler_settings() {
        assert!(is_inherited("CXXFLAGS", "-O2"));
    }

    #[test]
    fn a_build_gets_no_variable_that_is_named_like_a_secret() {
        assert!(!is_inherited("hf_token", "abc"));
    }

    #[test]
    fn a_build_gets_no_url_with_credentials() {
        assert!(!is_inherited("MY_INDEX", "https://me:pw@example.org/"));
    }

    #[test]
    fn a_build_cannot_import_from_the_users_python_path() {
        assert!(!is_inherited("PYTHONPATH", "/home/me/lib"));
    }
}
