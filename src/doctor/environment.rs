//! A venv, a conda environment or a system Python, and where it imports from.

use std::collections::HashSet;
use std::fmt;
use std::path::{self, Path, PathBuf};
use std::time::Duration;

use super::inventory;
use super::package::InstalledPackage;
use crate::env::{self, Move};
use crate::error::{Error, ErrorCode, Result};
use crate::model::{PythonVersion, Rules};
use crate::settings::variables;
use crate::{disk, process, python};

const QUERY_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Debug, Clone)]
pub struct Environment {
    pub prefix: PathBuf,
    pub python: Option<PythonVersion>,
    /// Its interpreter.
    pub program: Option<PathBuf>,
    /// The folders of `sys.path` that exist, with links resolved.
    pub path: Vec<PathBuf>,
    /// Whether gpuenv made it for a project in another place.
    pub moved: Option<Move>,
}

impl Environment {
    /// `location` is an environment's folder, its interpreter, or its `site-packages`.
    pub fn open(location: &Path) -> Result<Self> {
        let location = path::absolute(location)?;
        let prefix = prefix_of(&location)?;
        let programs = [
            location.clone(),
            prefix.join("bin/python"),
            prefix.join("bin/python3"),
        ];
        let program = programs.into_iter().find(|path| disk::is_executable(path));

        let sites = site_folders(&prefix);
        // `bin/python` may be a link to an interpreter that knows nothing of this environment.
        let reported = program
            .as_deref()
            .and_then(ImportPath::ask_interpreter)
            .filter(|reported| sites.is_empty() || reported.reaches_into(&prefix));
        let Some(import_path) = reported.or_else(|| ImportPath::guess(&prefix, sites)) else {
            let message = format!("{} is no Python environment", location.display());
            return Err(Error::input(ErrorCode::NoEnvironment, message)
                .hint("give the folder that has bin/python, or that program itself"));
        };
        Ok(Self {
            prefix,
            python: import_path.python,
            program,
            path: import_path.existing_folders(),
            moved: Move::of_environment(folder_of(&location)),
        })
    }

    pub fn kind(&self) -> EnvironmentKind {
        if env::names_gpuenv(&self.prefix) {
            EnvironmentKind::Gpuenv
        } else if self.prefix.join("pyvenv.cfg").is_file() {
            EnvironmentKind::Venv
        } else if self.prefix.join("conda-meta").is_dir() {
            EnvironmentKind::Conda
        } else {
            EnvironmentKind::System
        }
    }

    /// Every package, in the order of the path, with its libraries read.
    pub fn packages(&self, rules: &Rules) -> Vec<InstalledPackage> {
        inventory::read_packages(&self.prefix, &self.path, rules)
    }
}

/// The tool that made an environment.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EnvironmentKind {
    Gpuenv,
    Venv,
    Conda,
    System,
}

impl EnvironmentKind {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Gpuenv => "gpuenv",
            Self::Venv => "venv",
            Self::Conda => "conda",
            Self::System => "system",
        }
    }
}

impl fmt::Display for EnvironmentKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// The environment's folder, by the path that was given.
fn folder_of(location: &Path) -> &Path {
    if location.is_file() {
        // PREFIX/bin/python
        location.ancestors().nth(2).unwrap_or(location)
    } else {
        location
    }
}

fn prefix_of(location: &Path) -> Result<PathBuf> {
    folder_of(location).canonicalize().map_err(|_| {
        let message = format!("{} does not exist", location.display());
        Error::input(ErrorCode::NoEnvironment, message)
    })
}

/// The folders such as `lib/python3.12/site-packages` below a prefix, Debian's included.
fn site_folders(prefix: &Path) -> Vec<PathBuf> {
    ["lib", "local/lib"]
        .iter()
        .flat_map(|lib| disk::children(&prefix.join(lib)))
        .filter(|folder| disk::file_name(folder).starts_with("python3"))
        .flat_map(|folder| [folder.join("site-packages"), folder.join("dist-packages")])
        .filter(|site| site.is_dir())
        .collect()
}

/// The folders that some Python imports from.
struct ImportPath {
    python: Option<PythonVersion>,
    entries: Vec<PathBuf>,
}

impl ImportPath {
    /// Only Python knows its own folders. It runs none of the environment's code for this.
    fn ask_interpreter(program: &Path) -> Option<Self> {
        let mut command = python::isolated_command(program);
        command.args(["-c", include_str!("import_path.py")]);
        command.arg(program).current_dir("/");
        let output = process::run(&mut command, QUERY_TIMEOUT).ok()?;
        let (python, entries) = serde_json::from_str(output.stdout.lines().last()?).ok()?;
        Some(Self {
            python: Some(python),
            entries: [variables::python_path(), entries].concat(),
        })
    }

    /// `PYTHONPATH`, then `sites`, then the prefix itself if packages lie directly in it. `None`
    /// if the prefix has no folder for packages at all.
    fn guess(prefix: &Path, mut sites: Vec<PathBuf>) -> Option<Self> {
        let python = sites
            .iter()
            .find_map(|site| disk::file_name(site.parent()?).parse().ok());
        let holds_packages = disk::children(prefix)
            .iter()
            .any(|path| disk::file_name(path).ends_with(".dist-info"));
        if holds_packages {
            sites.push(prefix.to_owned());
        }
        if sites.is_empty() {
            return None;
        }
        let entries = [variables::python_path(), sites].concat();
        Some(Self { python, entries })
    }

    fn reaches_into(&self, prefix: &Path) -> bool {
        self.real_entries().any(|entry| entry.starts_with(prefix))
    }

    fn existing_folders(&self) -> Vec<PathBuf> {
        let mut seen = HashSet::new();
        let mut folders = Vec::new();
        for entry in self.real_entries() {
            if entry.is_dir() && seen.insert(entry.clone()) {
                folders.push(entry);
            }
        }
        folders
    }

    fn real_entries(&self) -> impl Iterator<Item = PathBuf> {
        self.entries
            .iter()
            .filter_map(|entry| entry.canonicalize().ok())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::doctor::testing::folder_with;

    const METADATA: (&str, &str) = ("lib/python3.9/site-packages/a-1.dist-info/METADATA", "");

    fn kind_with(file: (&str, &str)) -> EnvironmentKind {
        let folder = folder_with(&[METADATA, file]);
        Environment::open(folder.path()).unwrap().kind()
    }

    #[test]
    fn without_an_interpreter_the_folders_name_gives_the_python() {
        let folder = folder_with(&[METADATA]);
        let environment = Environment::open(folder.path()).unwrap();
        assert_eq!(environment.python, Some("3.9".parse().unwrap()));
    }

    #[test]
    fn a_site_packages_folder_opens_by_itself() {
        let folder = folder_with(&[("a-1.dist-info/METADATA", "")]);
        let environment = Environment::open(folder.path()).unwrap();
        assert_eq!(environment.path.last(), Some(&environment.prefix));
    }

    #[test]
    fn a_folder_without_packages_is_no_environment() {
        let folder = folder_with(&[("notes.txt", "")]);
        let error = Environment::open(folder.path()).unwrap_err();
        assert_eq!(error.code, ErrorCode::NoEnvironment);
    }

    #[test]
    fn gpuenvs_own_venv_is_told_from_others_by_its_key() {
        let own = kind_with(("pyvenv.cfg", "home = /usr\ngpuenv = 0.1.0\n"));
        assert_eq!(own, EnvironmentKind::Gpuenv);
        let other = kind_with(("pyvenv.cfg", "home = /home/gpuenv\n"));
        assert_eq!(other, EnvironmentKind::Venv);
    }

    #[test]
    fn conda_is_known_by_its_records() {
        assert_eq!(
            kind_with(("conda-meta/history", "")),
            EnvironmentKind::Conda
        );
    }
}
