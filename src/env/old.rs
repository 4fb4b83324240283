//! A generation that is on its way out, as far as it can still be read.
//!
//! The user's files must be found in it even after a purge or a crash has taken `state.json`.

use std::path::{Path, PathBuf};

use super::generation::Generation;
use super::layout::site_packages;
use super::user_package::UserPackage;
use super::{config, v1, v2};
use crate::disk;
use crate::model::{PackageName, PythonVersion};
use crate::store::WheelContents;

/// Stands in for the Python of a generation that has lost its `site-packages` too.
const UNKNOWN_PYTHON: PythonVersion = PythonVersion {
    minor: 0,
    patch: None,
};

pub struct OldGeneration {
    pub(super) path: PathBuf,
    /// The path that its scripts name.
    pub(super) built_at: PathBuf,
    pub python: PythonVersion,
    pub(super) interpreter: Option<PathBuf>,
    /// Those that gpuenv installed, in order of name.
    pub(super) packages: Vec<OwnPackage>,
    pub(super) owner: Owner,
}

pub(super) struct OwnPackage {
    pub name: PackageName,
    /// The name of its `.dist-info` folder.
    pub dist_info: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Owner {
    ThisProject,
    /// The project that this one was copied from. Its generation is only ever read.
    Original,
}

impl OldGeneration {
    /// `None` unless `path` leads to a folder that gpuenv made, or to a copy of one.
    pub(super) fn open(path: &Path) -> Option<Self> {
        if let Some(generation) = Generation::open(path) {
            return Some(Self::from(&generation));
        }
        let path = path.canonicalize().ok()?;
        if !is_generation(&path) {
            return None;
        }
        Some(Self::without_state(path))
    }

    fn without_state(path: PathBuf) -> Self {
        let python = python_of(&path).unwrap_or(UNKNOWN_PYTHON);
        let mut packages = listed_packages(&path);
        for package in UserPackage::find(&path.join(site_packages(python)), |_| false) {
            let installer = std::fs::read(package.dist_info.join("INSTALLER"));
            if installer.is_ok_and(|installer| installer == v1::INSTALLER)
                && !packages.iter().any(|own| own.name == package.name)
            {
                packages.push(OwnPackage {
                    dist_info: disk::file_name(&package.dist_info).to_owned(),
                    name: package.name,
                });
            }
        }
        packages.sort_by(|a, b| a.name.cmp(&b.name));
        Self {
            built_at: v2::path_before_retiring(&path).unwrap_or_else(|| path.clone()),
            interpreter: None,
            owner: Owner::ThisProject,
            path,
            python,
            packages,
        }
    }

    /// Its `site-packages`.
    pub(super) fn site(&self) -> PathBuf {
        self.path.join(site_packages(self.python))
    }

    pub fn user_packages(&self) -> Vec<UserPackage> {
        UserPackage::find(&self.site(), |dist_info| {
            self.packages.iter().any(|own| own.dist_info == dist_info)
        })
    }
}

impl From<&Generation> for OldGeneration {
    fn from(generation: &Generation) -> Self {
        let state = &generation.state;
        let packages = state.packages.iter().map(|record| OwnPackage {
            name: record.identity.name.clone(),
            dist_info: record.dist_info.clone(),
        });
        Self {
            path: generation.path.clone(),
            built_at: state.path.clone(),
            python: state.python.version,
            interpreter: Some(state.python.executable.clone()),
            packages: packages.collect(),
            owner: Owner::ThisProject,
        }
    }
}

/// Does the folder bear either of gpuenv's marks? A purge may have taken the other.
pub(super) fn is_generation(folder: &Path) -> bool {
    folder.join(v1::PRIVATE_FOLDER).is_dir() || config::names_gpuenv(folder)
}

fn python_of(generation: &Path) -> Option<PythonVersion> {
    disk::children(&generation.join("lib"))
        .iter()
        .filter(|folder| folder.join("site-packages").is_dir())
        .find_map(|folder| disk::file_name(folder).parse().ok())
}

/// The packages whose lists of files are still there.
fn listed_packages(generation: &Path) -> Vec<OwnPackage> {
    let listed = |folder: &PathBuf| {
        let contents = WheelContents::read(&folder.join(WheelContents::FILE))?;
        Some(OwnPackage {
            name: disk::file_name(folder).parse().ok()?,
            dist_info: contents.dist_info().ok()?.to_owned(),
        })
    };
    let folders = disk::children(&generation.join(v1::PRIVATE_FOLDER));
    folders.iter().filter_map(listed).collect()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::env::testing::{SITE, Sandbox};

    #[test]
    fn the_users_packages_are_told_from_gpuenvs_without_a_state() {
        let sandbox = Sandbox::new();
        let packages = [sandbox.package("a", &[]), sandbox.package("b", &[])];
        let path = sandbox.generation("env", &packages).path;
        sandbox.write(&format!("env/{SITE}/mine-2.dist-info/INSTALLER"), "pip\n");
        fs::remove_file(v1::state_file(&path)).unwrap();
        fs::remove_dir_all(path.join("gpuenv/a")).unwrap();
        fs::remove_file(path.join(SITE).join("b-1.dist-info/INSTALLER")).unwrap();

        let found = OldGeneration::open(&path).unwrap().user_packages();
        let names: Vec<_> = found.iter().map(|found| found.name.as_str()).collect();
        assert_eq!(names, ["mine"]);
    }

    #[test]
    fn another_tools_venv_is_no_generation() {
        let sandbox = Sandbox::new();
        sandbox.write("env/pyvenv.cfg", "home = /usr/bin\n");
        assert!(OldGeneration::open(&sandbox.root.join("env")).is_none());
    }
}
