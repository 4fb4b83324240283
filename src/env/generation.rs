//! A generation that has been built, and whether it is still as it was built.

use std::convert::Infallible;
use std::path::{Path, PathBuf};

use super::batch::{self, Batch};
use super::layout::{Layout, OpenFolders, is_bytecode, site_packages};
use super::state::{GenerationState, PackageRecord};
use super::{v1, venv};
use crate::disk::{self, ProcessId};
use crate::error::Result;
use crate::model::PackageName;
use crate::store::WheelContents;

#[derive(Debug, Clone)]
pub struct Generation {
    /// Where it is. That differs from `state.path` if the project was moved or copied.
    pub path: PathBuf,
    pub state: GenerationState,
}

/// A package that the user installed.
pub struct UserPackage {
    pub name: PackageName,
    /// Empty if the name of its metadata has none.
    pub version: String,
    pub dist_info: PathBuf,
}

impl Generation {
    /// `None` unless a complete generation is at `path`, or a link to one.
    pub fn open(path: &Path) -> Option<Self> {
        let path = path.canonicalize().ok()?;
        let json = std::fs::read(v1::state_file(&path)).ok()?;
        let state = v1::parse_state(&json)?;
        Some(Self { path, state })
    }

    /// Marks a new generation as complete.
    pub fn seal(state: GenerationState) -> Result<Self> {
        disk::save(&v1::state_file(&state.path), &v1::state_to_json(&state)?)?;
        Ok(Self {
            path: state.path.clone(),
            state,
        })
    }

    /// Its `site-packages`.
    pub fn site(&self) -> PathBuf {
        self.path.join(site_packages(self.state.python.version))
    }

    /// Keeps it from being removed while this process lives, also after `exec`.
    pub fn hold(&self) {
        // A user who may only read the environment can still run in it.
        let users = v1::users_folder(&self.path);
        let _ = std::fs::create_dir(&users);
        let _ = std::fs::write(users.join(ProcessId::current().to_string()), "");
    }

    /// Is it still where it was built, with its interpreter and the files that make it a venv?
    pub fn is_in_place(&self) -> bool {
        self.state.path == self.path
            && venv::ESSENTIAL_FILES
                .iter()
                .all(|file| self.path.join(file).exists())
    }

    /// Is gpuenv's copy of the package still installed, and not one from another installer?
    pub fn still_has(&self, package: &PackageRecord) -> bool {
        let installer = self.site().join(&package.dist_info).join("INSTALLER");
        std::fs::read(installer).is_ok_and(|installer| installer == v1::INSTALLER)
    }

    /// The list of a package's files that was saved when it was installed.
    pub fn contents(&self, name: &PackageName) -> Option<WheelContents> {
        WheelContents::read(&self.path.join(v1::private_file(name, WheelContents::FILE)))
    }

    /// For each of `state.packages`, its list of files if all of them are there and unchanged.
    pub fn check(&self) -> Vec<Option<WheelContents>> {
        let packages = &self.state.packages;
        let Ok(folders) = OpenFolders::open(&self.path, self.state.python.version) else {
            return vec![None; packages.len()];
        };
        let mut contents = map_in_parallel(packages, |package| self.contents_if_installed(package));
        for index in self.damaged_packages(&folders, &contents) {
            contents[index] = None;
        }
        contents
    }

    fn contents_if_installed(&self, package: &PackageRecord) -> Option<WheelContents> {
        let exists = |path: &String| self.path.join(path).exists();
        if !self.still_has(package) || !package.written.iter().all(exists) {
            return None;
        }
        self.contents(&package.identity.name)
    }

    /// The indexes of the packages with a missing or changed member. One may come more than once.
    fn damaged_packages(
        &self,
        folders: &OpenFolders,
        contents: &[Option<WheelContents>],
    ) -> Vec<usize> {
        let python = self.state.python.version;
        let packages = self.state.packages.iter().zip(contents);
        let checks: Vec<_> = packages
            .map(|(package, contents)| {
                let contents = contents.as_ref()?;
                Some(PackageCheck {
                    layout: Layout::new(&package.identity.name, contents, python).ok()?,
                    contents,
                    lost: &package.lost,
                })
            })
            .collect();
        let member_counts = contents
            .iter()
            .map(|contents| contents.as_ref().map_or(0, |list| list.members.len()));
        let damaged = map_in_parallel(&batch::split(member_counts), |batch| {
            match &checks[batch.package] {
                Some(check) if check.is_intact(batch, folders) => None,
                _ => Some(batch.package),
            }
        });
        damaged.into_iter().flatten().collect()
    }

    /// The packages in `site-packages` that another installer put there.
    pub fn user_packages(&self) -> Vec<UserPackage> {
        let entries = disk::children(&self.site()).into_iter();
        entries.filter_map(|path| self.user_package(path)).collect()
    }

    fn user_package(&self, path: PathBuf) -> Option<UserPackage> {
        let file_name = disk::file_name(&path);
        let stem = [".dist-info", ".egg-info", ".egg-link"]
            .iter()
            .find_map(|suffix| file_name.strip_suffix(suffix))?;
        let mut packages = self.state.packages.iter();
        if packages.any(|package| package.dist_info == file_name && self.still_has(package)) {
            return None;
        }
        let mut fields = stem.split('-');
        Some(UserPackage {
            name: fields.next()?.parse().ok()?,
            version: fields.next().unwrap_or_default().to_owned(),
            dist_info: path,
        })
    }
}

/// What one package's files are compared with.
struct PackageCheck<'a> {
    layout: Layout<'a>,
    contents: &'a WheelContents,
    lost: &'a [String],
}

impl PackageCheck<'_> {
    /// Every install runs this for each file, and one in `site-packages` costs only a `stat`.
    fn is_intact(&self, batch: &Batch, folders: &OpenFolders) -> bool {
        let members = &self.contents.members[batch.members.clone()];
        members.iter().all(|member| {
            let destination = self.layout.destination(&member.path);
            let file = folders.locate(&destination);
            member.is_at(file.folder, file.path, self.contents.stamp)
                || is_bytecode(file.path)
                || self.lost.contains(&member.path)
        })
    }
}

fn map_in_parallel<T: Sync, R: Send>(items: &[T], map: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let Ok(results) = disk::in_parallel(items, |item| Ok::<_, Infallible>(map(item)));
    results
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::env::testing::{SITE, Sandbox};

    /// Which of the packages `a` and `b` are intact after a file in `site-packages` is overwritten?
    fn intact_after_writing(file: &str) -> Vec<bool> {
        let sandbox = Sandbox::new();
        let first = sandbox.package("a", &[("a.py", "one"), ("__pycache__/a.pyc", "one")]);
        let second = sandbox.package("b", &[("b.py", "one"), ("a.py", "lost")]);
        let generation = sandbox.generation("env", &[first, second]);
        sandbox.write(&format!("env/{SITE}/{file}"), "two");
        generation.check().iter().map(Option::is_some).collect()
    }

    #[test]
    fn an_edit_of_the_same_size_damages_only_its_own_package() {
        assert_eq!(intact_after_writing("b.py"), [true, false]);
    }

    #[test]
    fn rewritten_bytecode_is_no_damage() {
        assert_eq!(intact_after_writing("__pycache__/a.pyc"), [true, true]);
    }

    #[test]
    fn a_package_that_another_installer_replaced_is_not_intact() {
        let intact = intact_after_writing("a-1.dist-info/INSTALLER");
        assert_eq!(intact, [false, true]);
    }

    #[test]
    fn only_what_gpuenv_did_not_install_is_the_users() {
        let sandbox = Sandbox::new();
        let generation = sandbox.generation("env", &[sandbox.package("a", &[])]);
        sandbox.write(&format!("env/{SITE}/my_tool-2.0.dist-info/RECORD"), "");
        let found: Vec<_> = generation
            .user_packages()
            .iter()
            .map(|package| format!("{} {}", package.name, package.version))
            .collect();
        assert_eq!(found, ["my-tool 2.0"]);
    }

    #[test]
    fn a_generation_that_was_never_sealed_does_not_open() {
        let sandbox = Sandbox::new();
        sandbox.assemble("env", &[]).unwrap();
        assert!(Generation::open(&sandbox.root.join("env")).is_none());
    }

    #[test]
    fn a_moved_generation_is_not_in_place() {
        let sandbox = Sandbox::new();
        let generation = sandbox.generation("env", &[]);
        assert!(generation.is_in_place());
        let moved = sandbox.root.join("moved");
        fs::rename(&generation.path, &moved).unwrap();
        assert!(!Generation::open(&moved).unwrap().is_in_place());
    }
}
