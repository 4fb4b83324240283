//! A generation that has been built, and whether it is still as it was built.

use std::convert::Infallible;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use super::batch::{self, Batch};
use super::layout::{Layout, OpenFolders, is_bytecode, site_packages};
use super::state::{GenerationState, PackageRecord};
use super::transfer::is_same_file;
use super::user_package::UserPackage;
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

    pub fn is_from_this_process(&self) -> bool {
        let name = v1::GenerationName::parse(&self.state.path);
        name.is_some_and(|name| name.builder == *ProcessId::current())
    }

    /// A second path to the folder where it was built, such as a bind mount, is the same place.
    pub fn is_where_built(&self) -> bool {
        let is_same_folder = || match (self.path.metadata(), self.state.path.metadata()) {
            (Ok(here), Ok(there)) => is_same_file(&here, &there),
            _ => false,
        };
        self.path == self.state.path || is_same_folder()
    }

    /// Is it still where it was built, with its interpreter and the files that make it a venv?
    pub fn is_in_place(&self) -> bool {
        let python = &self.state.python;
        let versioned = format!("bin/python3.{}", python.version.minor);
        let is_there = |file: &str| {
            let found = self.path.join(file).metadata();
            found.is_ok_and(|found| found.is_dir() || found.len() > 0)
        };
        let interpreter = self.path.join("bin/python").read_link();
        self.is_where_built()
            && interpreter.is_ok_and(|link| link == python.executable)
            && venv::ESSENTIAL_FILES.iter().copied().all(is_there)
            && [&versioned, "lib64"].into_iter().all(is_there)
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

    /// Gives a package's files back their time, which a copy of the project has changed. Without
    /// it, every later check would have to read them.
    pub fn restore_times(&self, name: &PackageName, contents: &WheelContents) -> Result<()> {
        let layout = Layout::new(name, contents, self.state.python.version)?;
        let stamp = UNIX_EPOCH + Duration::from_secs(contents.stamp);
        for member in &contents.members {
            let path = self.path.join(layout.path_from_root(&member.path));
            let time = path.metadata().and_then(|file| file.modified());
            if time.is_ok_and(|time| time != stamp) {
                File::open(path)?.set_modified(stamp)?;
            }
        }
        Ok(())
    }

    /// The packages in `site-packages` that another installer put there.
    pub fn user_packages(&self) -> Vec<UserPackage> {
        let packages = &self.state.packages;
        UserPackage::find(&self.site(), |dist_info| {
            packages.iter().any(|own| own.dist_info == dist_info)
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
