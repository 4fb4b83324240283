//! Running a build backend.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use serde::de::DeserializeOwned;

use super::SourceTree;
use crate::error::{Error, ErrorCode, Result};
use crate::model::{Dependency, PackageName};
use crate::text::regex;
use crate::{disk, process, text};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Hook {
    Metadata,
    Wheel,
    Editable,
}

pub struct Backend<'a> {
    pub name: &'a PackageName,
    pub tree: &'a SourceTree,
    /// The venv that has the build's requirements.
    pub environment: &'a Path,
    pub variables: &'a BTreeMap<String, String>,
    /// A folder for this build alone.
    pub scratch: &'a Path,
    /// Where the log of a failure is kept.
    pub log: &'a Path,
}

impl Backend<'_> {
    /// What it needs beyond what its files say.
    pub fn more_requires(&self, hook: Hook) -> Result<Vec<Dependency>> {
        let name = if hook == Hook::Editable {
            "get_requires_for_build_editable"
        } else {
            "get_requires_for_build_wheel"
        };
        Ok(self.call(name, None)?.unwrap_or_default())
    }

    /// The `.dist-info` folder or the wheel that `hook` made. `None` if the backend lacks that hook.
    pub fn make(&self, hook: Hook) -> Result<Option<PathBuf>> {
        let output = self.scratch.join("output");
        fs_err::create_dir_all(&output)?;
        let name = match hook {
            Hook::Metadata => "prepare_metadata_for_build_wheel",
            Hook::Wheel => "build_wheel",
            Hook::Editable => "build_editable",
        };
        Ok(self
            .call::<PathBuf>(name, Some(&output))?
            .map(|made| output.join(disk::file_name(&made))))
    }

    fn call<T: DeserializeOwned>(&self, hook: &str, argument: Option<&Path>) -> Result<Option<T>> {
        let system = self.tree.pyproject.build_system.as_ref();
        let (script, answer) = (
            self.scratch.join("hook.py"),
            self.scratch.join("answer.json"),
        );
        fs_err::write(&script, include_str!("hook.py"))?;
        disk::remove(&answer)?;
        let request = serde_json::json!({
            "backend": system.and_then(|system| system.build_backend.as_deref()).unwrap_or("setuptools.build_meta:__legacy__"),
            "path": system.map(|system| system.backend_path.clone()).unwrap_or_default(),
            "hook": hook,
            "arguments": Vec::from_iter(argument.map(Path::to_string_lossy)),
            "answer": answer.to_string_lossy(),
        });
        let path = [self.environment.join("bin")]
            .into_iter()
            .chain(
                self.variables
                    .get("CUDA_HOME")
                    .map(|home| Path::new(home).join("bin")),
            )
            .chain(crate::settings::variables::search_path());
        let mut command = Command::new(self.environment.join("bin/python"));
        command
            .arg(script)
            .arg(request.to_string())
            .current_dir(&self.tree.folder)
            .env_clear();
        command.envs(
            std::env::vars_os().filter(|(name, value)| {
                may_pass(&name.to_string_lossy(), &value.to_string_lossy())
            }),
        );
        command
            .env("PATH", std::env::join_paths(path).unwrap_or_default())
            .env("VIRTUAL_ENV", self.environment)
            .env("NETRC", "/dev/null");
        let output = process::start(command.envs(self.variables), true)?.finish(Duration::MAX)?;
        if !output.succeeded() {
            return Err(self.failure(&output));
        }
        let unsound = |cause: String| {
            Error::refusal(
                ErrorCode::BuildFailed,
                format!(
                    "the build backend of {} gave a bad answer to {hook}: {cause}",
                    self.name
                ),
            )
        };
        serde_json::from_slice(&std::fs::read(&answer).map_err(|error| unsound(error.to_string()))?)
            .map_err(|error| unsound(error.to_string()))
    }

    fn failure(&self, output: &process::Finished) -> Error {
        let (name, log) = (self.name, &output.stdout);
        let mut error = Error::refusal(
            ErrorCode::BuildFailed,
            format!(
                "the build of {name} failed. The end of its log:\n\n{}",
                output.last_lines(20)
            ),
        );
        let was_killed = output.status.is_some_and(|status| status.code().is_none());
        let missing = regex!(r"No module named '?(\w+)")
            .captures_iter(log)
            .last()
            .map(|found| found[1].to_owned());
        let cause = if was_killed
            || log.contains("Killed signal terminated program")
            || regex!(r"(?m)^Killed$").is_match(log)
        {
            Some(format!(
                "it was killed, probably for lack of memory: set `env = {{ MAX_JOBS = \"1\" }}` under [build.{name}]"
            ))
        } else if let Some(module) = missing {
            let package = if module == "pkg_resources" { "setuptools<81" } else { &module };
            Some(format!(
                "its build imports {module} without saying so: add `requires = [\"{package}\"]` under [build.{name}]"
            ))
        } else if log.contains("Python.h: No such file") {
            Some("this Python has no C headers: `gpuenv python install` fetches one that does".to_owned())
        } else if let Some(found) = regex!(r"fatal error: (\S+): No such file").captures(log) {
            Some(format!(
                "the header {} is missing: install the library that has it, for example from conda-forge, and add its include folder to CPATH",
                &found[1]
            ))
        } else if log.contains("unsupported GNU version") {
            Some("this nvcc does not accept the system's gcc: point CC and CXX at an older one".to_owned())
        } else if regex!(
            r"CUDA_HOME environment variable is not set|nvcc was not found|No such file or directory: '\S*nvcc'"
        )
        .is_match(log)
        {
            Some(
                "it needs nvcc: `micromamba create -p ~/cuda -c conda-forge cuda-nvcc`, and set CUDA_HOME=~/cuda"
                    .to_owned(),
            )
        } else {
            let absent = regex!(r"command '\S*(cc|\+\+)' failed: No such file|unable to execute '\S*(cc|\+\+)'|No such file or directory: '\S*(cc|\+\+)'").is_match(log);
            absent.then(|| {
                "there is no C compiler on PATH: load one (`module load gcc`), or get conda-forge's `compilers`"
                    .to_owned()
            })
        };
        error.hints.extend(cause);
        error.hints.extend(
            disk::write(self.log, text::without_credentials(log).as_bytes())
                .ok()
                .map(|()| format!("the whole log is in {}", self.log.display())),
        );
        error
    }
}

/// A package's build sees no login, and nothing that would break the isolation of its environment.
fn may_pass(name: &str, value: &str) -> bool {
    let name = name.to_uppercase();
    !["GPUENV_", "UV_INDEX", "UV_PUBLISH"]
        .iter()
        .any(|prefix| name.starts_with(prefix))
        && ![
            "PASSWORD",
            "PASSWD",
            "TOKEN",
            "SECRET",
            "CREDENTIAL",
            "API_KEY",
        ]
        .iter()
        .any(|word| name.contains(word))
        && !["PYTHONPATH", "PYTHONHOME"].contains(&name.as_str())
        && text::without_credentials(value) == value
        && !crate::settings::was_expanded(value)
}
