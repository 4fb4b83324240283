//! A generation that has been built, and whether it is still where it was built.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use super::layout::{Layout, site_packages};
use super::state::{GenerationState, PackageRecord};
use super::transfer::is_same_folder;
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
        is_same_folder(&self.path, &self.state.path)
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

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::env::testing::{SITE, Sandbox};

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
