//! Interpreters on `PATH`, and in the folders of gpuenv, pyenv, conda and uv.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::Interpreter;
use crate::disk;
use crate::model::PythonVersion;

pub struct PythonFinder<'a> {
    pub cache: &'a Path,
    /// Where gpuenv keeps the Pythons that it fetched.
    pub own: Option<&'a Path>,
}

impl PythonFinder<'_> {
    /// What `python3` or `python` starts.
    pub fn on_path(&self) -> Option<Interpreter> {
        let programs = crate::settings::variables::search_path()
            .into_iter()
            .flat_map(|folder| [folder.join("python3"), folder.join("python")]);
        programs
            .filter(|path| disk::is_executable(path))
            .find_map(|path| Interpreter::query(&path, self.cache))
    }

    /// The first that `accepts` takes, among those of one minor version.
    pub fn find(&self, minor: u8, accepts: impl Fn(PythonVersion) -> bool) -> Option<Interpreter> {
        let named = self
            .folders()
            .into_iter()
            .map(|folder| folder.join(format!("python3.{minor}")))
            .filter(|path| disk::is_executable(path));
        let suits = |interpreter: &Interpreter| {
            interpreter.version.minor == minor && accepts(interpreter.version)
        };
        named
            .filter_map(|path| Interpreter::query(&path, self.cache))
            .find(suits)
            .or_else(|| self.on_path().filter(suits))
    }

    /// Every one, the newest first.
    pub fn all(&self) -> Vec<Interpreter> {
        let is_python = |path: &PathBuf| {
            disk::file_name(path)
                .strip_prefix("python3.")
                .is_some_and(|minor| minor.parse::<u8>().is_ok())
        };
        let programs = self
            .folders()
            .into_iter()
            .flat_map(|folder| disk::children(&folder))
            .filter(is_python);
        let mut seen = HashSet::new();
        let mut all: Vec<_> = programs
            .filter_map(|path| Interpreter::query(&path, self.cache))
            .chain(self.on_path())
            .filter(|it| seen.insert(it.executable.clone()))
            .collect();
        all.sort_by_key(|interpreter| std::cmp::Reverse(interpreter.version));
        all
    }

    fn folders(&self) -> Vec<PathBuf> {
        let variable = |name: &str| std::env::var_os(name).map(PathBuf::from);
        let in_home = |path: &str| Some(crate::settings::variables::home()?.join(path));
        // The newest first: `3.11.10` is longer than `3.11.9`.
        let installs = |parent: &Path| {
            let mut folders = disk::children(parent);
            folders.retain(|folder| !disk::file_name(folder).starts_with('.'));
            folders.sort_by_key(|folder| {
                std::cmp::Reverse((folder.as_os_str().len(), folder.clone()))
            });
            folders
                .into_iter()
                .map(|folder| folder.join("bin"))
                .collect::<Vec<_>>()
        };
        let mut folders = Vec::new();
        for folder in crate::settings::variables::search_path() {
            // A shim takes a tenth of a second to start, and works only for the versions that are switched on.
            let versions = folder.with_file_name("versions");
            folders.extend(if folder.ends_with("shims") && versions.is_dir() {
                installs(&versions)
            } else {
                vec![folder]
            });
        }
        let conda_base =
            variable("CONDA_EXE").and_then(|program| Some(program.parent()?.parent()?.to_owned()));
        let conda_homes = [
            "miniconda3",
            "anaconda3",
            "miniforge3",
            "mambaforge",
            "micromamba",
            ".conda",
        ]
        .map(in_home);
        let condas: Vec<_> = [conda_base, variable("MAMBA_ROOT_PREFIX")]
            .into_iter()
            .chain(conda_homes)
            .flatten()
            .collect();
        let pyenv = variable("PYENV_ROOT")
            .or(in_home(".pyenv"))
            .map(|root| root.join("versions"));
        let uv = variable("UV_PYTHON_INSTALL_DIR")
            .or(crate::settings::variables::data_home().map(|data| data.join("uv/python")));
        folders.extend(
            [self.own.map(Path::to_owned), pyenv, uv]
                .iter()
                .flatten()
                .flat_map(|parent| installs(parent)),
        );
        let listed = in_home(".conda/environments.txt")
            .and_then(|path| std::fs::read_to_string(path).ok())
            .unwrap_or_default();
        folders.extend(
            variable("CONDA_PREFIX")
                .into_iter()
                .chain(listed.lines().map(PathBuf::from))
                .chain(condas.clone())
                .map(|prefix| prefix.join("bin")),
        );
        folders.extend(condas.iter().flat_map(|root| installs(&root.join("envs"))));
        folders
    }
}
