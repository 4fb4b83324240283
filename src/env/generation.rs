//! A generation that has been built, and whether it is still as it was built.

use std::convert::Infallible;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::layout::{Handles, Layout, OURS, site_packages, stretches};
use crate::disk::{self, ProcessId};
use crate::model::{ExtraOrGroup, PackageName, Sha256};
use crate::python::Interpreter;
use crate::store::WheelContents;

/// Written last, so a generation that has it is whole.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct GenerationState {
    /// Where it was built. Its scripts name this path.
    pub path: PathBuf,
    pub python: Interpreter,
    #[serde(rename = "parts")]
    pub extras_and_groups: Vec<ExtraOrGroup>,
    /// A hash of the locked packages that it was made from.
    pub locked: Sha256,
    pub compiled: bool,
    pub packages: Vec<PackageRecord>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PackageIdentity {
    pub name: PackageName,
    pub label: String,
    /// The wheel's hash, or for a source package, that of all that went into its build.
    pub id: Sha256,
    /// It is there only because a venv has pip, and the user may replace it.
    pub seed: bool,
    pub gpu: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PackageRecord {
    #[serde(flatten)]
    pub identity: PackageIdentity,
    pub dist_info: String,
    /// Files that the install made, from the generation's root.
    pub written: Vec<String>,
    /// Members whose place another package has.
    pub lost: Vec<String>,
}

#[derive(Debug, Clone)]
pub struct Generation {
    pub path: PathBuf,
    pub state: GenerationState,
}

/// A package that the user installed.
pub struct UserPackage {
    pub name: PackageName,
    pub version: String,
    pub dist_info: PathBuf,
}

impl Generation {
    pub(super) fn state_file(path: &Path) -> PathBuf {
        path.join(OURS).join("state.json")
    }

    pub(super) fn users(path: &Path) -> PathBuf {
        path.join(OURS).join(".users")
    }

    pub fn open(path: &Path) -> Option<Self> {
        let path = path.canonicalize().ok()?;
        Some(Self {
            state: serde_json::from_slice(&std::fs::read(Self::state_file(&path)).ok()?).ok()?,
            path,
        })
    }

    pub fn site(&self) -> PathBuf {
        self.path.join(site_packages(self.state.python.version))
    }

    /// Says that this process uses it, also after `exec`. One that cannot write there does without.
    pub fn hold(&self) {
        let _ = std::fs::create_dir(Self::users(&self.path));
        let _ = std::fs::write(
            Self::users(&self.path).join(ProcessId::current().to_string()),
            "",
        );
    }

    /// Is it still where it was built, with its interpreter and the files that make it a venv?
    pub fn is_in_place(&self) -> bool {
        self.state.path == self.path
            && super::skeleton::FILES
                .iter()
                .all(|file| self.path.join(file).exists())
    }

    pub(super) fn contents(&self, name: &PackageName) -> Option<WheelContents> {
        WheelContents::read(
            &self
                .path
                .join(OURS)
                .join(name.as_str())
                .join(WheelContents::FILE),
        )
    }

    /// Has no other installer taken its place?
    pub fn still_has(&self, package: &PackageRecord) -> bool {
        std::fs::read(self.site().join(&package.dist_info).join("INSTALLER"))
            .is_ok_and(|installer| installer == b"gpuenv\n")
    }

    /// For each package, its list of files if every one of them is there and unchanged.
    pub fn check(&self) -> Vec<Option<WheelContents>> {
        let (packages, python) = (&self.state.packages, self.state.python.version);
        let Ok(handles) = Handles::open(&self.path, python) else {
            return vec![None; packages.len()];
        };
        let Ok(mut lists) = disk::in_parallel(packages, |package| {
            let is_there = self.still_has(package)
                && package
                    .written
                    .iter()
                    .all(|path| self.path.join(path).exists());
            Ok::<_, Infallible>(
                is_there
                    .then(|| self.contents(&package.identity.name))
                    .flatten(),
            )
        });
        let layouts: Vec<_> = packages
            .iter()
            .zip(&lists)
            .map(|(package, list)| Layout::new(&package.identity.name, list.as_ref()?, python).ok())
            .collect();
        let work = stretches(
            lists
                .iter()
                .map(|list| list.as_ref().map_or(0, |list| list.members.len())),
        );
        let Ok(damaged) = disk::in_parallel(&work, |(index, members)| {
            let is_whole = lists[*index]
                .as_ref()
                .zip(layouts[*index].as_ref())
                .is_some_and(|(list, layout)| {
                    list.members[members.clone()].iter().all(|member| {
                        let spot = layout.spot(&member.path);
                        let (folder, path) = handles.at(&spot);
                        // Python rewrites the bytecode that some wheels ship.
                        member.is_at(folder, path, list.stamp)
                            || path.contains("__pycache__/")
                            || packages[*index].lost.contains(&member.path)
                    })
                });
            Ok::<_, Infallible>((!is_whole).then_some(*index))
        });
        damaged
            .into_iter()
            .flatten()
            .for_each(|index| lists[index] = None);
        lists
    }

    pub fn user_packages(&self) -> Vec<UserPackage> {
        let is_ours = |file: &str| {
            self.state
                .packages
                .iter()
                .any(|package| package.dist_info == file && self.still_has(package))
        };
        let read = |path: PathBuf| {
            let file = disk::file_name(&path);
            let stem = [".dist-info", ".egg-info", ".egg-link"]
                .iter()
                .find_map(|end| file.strip_suffix(end))
                .filter(|_| !is_ours(file))?;
            let mut parts = stem.split('-');
            Some(UserPackage {
                name: parts.next()?.parse().ok()?,
                version: parts.next().unwrap_or_default().to_owned(),
                dist_info: path.clone(),
            })
        };
        disk::children(&self.site())
            .into_iter()
            .filter_map(read)
            .collect()
    }
}
