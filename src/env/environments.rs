//! A project's environments: each target's generations, and the links that say which one is live.

use std::io;
use std::path::{Path, PathBuf};

use super::generation::Generation;
use super::v1::{self, CURRENT_LINK, GenerationName, PREVIOUS_LINK};
use super::{users, v2};
use crate::disk::{self, Lease, ProcessId};
use crate::error::{Error, ErrorCode, Result};
use crate::progress::Progress;
use crate::project::TargetName;

/// An install may remove a generation between the moments when it is opened and held.
const HOLD_ATTEMPTS: usize = 3;

pub struct Environments {
    /// Holds a folder for each target.
    pub folder: PathBuf,
    project: PathBuf,
}

impl Environments {
    pub fn new(project: &Path, env_root: Option<&Path>) -> Self {
        let project = project
            .canonicalize()
            .unwrap_or_else(|_| project.to_owned());
        Self {
            folder: v1::environments_folder(&project, env_root),
            project,
        }
    }

    /// A canonical path.
    pub fn project(&self) -> &Path {
        &self.project
    }

    pub(super) fn venv(&self) -> PathBuf {
        self.project.join(".venv")
    }

    /// The text of a `.venv` that leads to the target.
    pub(super) fn venv_link(&self, target: &str) -> PathBuf {
        let link = self.link(target);
        link.strip_prefix(&self.project).unwrap_or(&link).to_owned()
    }

    /// The path by which a target's environment is known, whichever generation is live.
    pub fn link(&self, target: &str) -> PathBuf {
        self.folder.join(target).join(CURRENT_LINK)
    }

    /// A target's `current` and `previous`.
    pub(super) fn links(&self, target: &str) -> [PathBuf; 2] {
        [CURRENT_LINK, PREVIOUS_LINK].map(|link| self.folder.join(target).join(link))
    }

    /// The live generation.
    pub fn current(&self, target: &str) -> Option<Generation> {
        Generation::open(&self.link(target))
    }

    /// Where the live generation is, whether or not it can be opened.
    pub fn current_path(&self, target: &str) -> Option<PathBuf> {
        self.link(target).canonicalize().ok()
    }

    /// The live generation, which is then kept for as long as this process lives.
    pub fn hold(&self, target: &str) -> Option<Generation> {
        for _ in 0..HOLD_ATTEMPTS {
            if let Some(generation) = self.current(target) {
                users::hold(&generation.path);
                if !generation.path.is_symlink() && v1::state_file(&generation.path).exists() {
                    return Some(generation);
                }
            }
        }
        None
    }

    /// The names of the targets that have a folder.
    pub fn targets(&self) -> Vec<String> {
        disk::children(&self.folder)
            .iter()
            .filter(|path| may_name_target(path) && path.is_dir())
            .map(|path| disk::file_name(path).to_owned())
            .collect()
    }

    /// The targets' folders as canonical paths, or an error if one might be missing from them.
    pub(super) fn target_folders(&self) -> io::Result<Vec<PathBuf>> {
        let mut folders = Vec::new();
        for entry in fs_err::read_dir(&self.folder)? {
            let path = entry?.path();
            if !may_name_target(&path) {
                continue;
            }
            match fs_err::metadata(&path) {
                Ok(found) if found.is_dir() => folders.push(fs_err::canonicalize(path)?),
                Err(error) if !users::is_absent(&error) => return Err(error),
                _ => {}
            }
        }
        Ok(folders)
    }

    /// Is the generation any target's current one?
    pub(super) fn is_live(&self, generation: &Path) -> bool {
        let has_it = |target: &String| self.current_path(target).as_deref() == Some(generation);
        self.targets().iter().any(has_it)
    }

    /// Another target that has the same current generation.
    pub(super) fn sharer_of(&self, target: &str) -> Option<String> {
        let generation = self.current_path(target)?;
        let mut others = self.targets().into_iter().filter(|other| other != target);
        others.find(|other| self.current_path(other).as_ref() == Some(&generation))
    }

    /// Waits for any other install in this project, which would only do the same work.
    pub fn lease(&self, progress: &dyn Progress) -> Result<Lease> {
        let lease = Lease::take(&v1::lease_file(&self.folder), || {
            progress.note("Waiting for another gpuenv, which is installing in this project");
        })?;
        self.ignore_in_git()?;
        Ok(lease)
    }

    /// `None` if another process has the lease, or the folder cannot be written.
    pub(super) fn try_lease(&self) -> Option<Lease> {
        Lease::try_take(&v1::lease_file(&self.folder)).ok()?
    }

    pub(super) fn ignore_in_git(&self) -> io::Result<()> {
        let gitignore = self.folder.join(".gitignore");
        if gitignore.exists() {
            return Ok(());
        }
        disk::write(&gitignore, b"*\n")
    }

    /// A canonical path for a new generation. Its name says that this process is building it.
    pub(super) fn new_generation_path(&self, target: &str) -> io::Result<PathBuf> {
        let folder = self.folder.join(target);
        fs_err::create_dir_all(&folder)?;
        let last_number = disk::children(&folder)
            .into_iter()
            .map(|path| v2::path_before_retiring(&path).unwrap_or(path))
            .filter_map(|path| GenerationName::parse(&path))
            .map(|name| name.number)
            .max();
        let name = GenerationName {
            number: last_number.unwrap_or(0) + 1,
            builder: ProcessId::current().clone(),
        };
        Ok(folder.canonicalize()?.join(name.to_file_name()))
    }

    /// Makes the folder of a new generation, which is marked as unfinished until it goes live.
    pub fn start_generation(&self, target: &str) -> Result<PathBuf> {
        let generation = self.new_generation_path(target)?;
        fs_err::create_dir_all(generation.join(v1::PRIVATE_FOLDER))?;
        fs_err::write(v2::unfinished_file(&generation), "")?;
        Ok(generation)
    }

    /// Makes `generation` live. It may be another target's, if the two have the same packages.
    pub fn make_current(&self, target: &str, generation: &Path) -> Result<()> {
        fs_err::create_dir_all(self.folder.join(target))?;
        let [current, previous] = self.links(target);
        let new = relative_link(target, generation);
        let old = read_own_link(&current)?;
        if old.as_ref() == Some(&new) {
            return Ok(());
        }
        if let Some(old) = old {
            read_own_link(&previous)?;
            disk::swap_link(&previous, &old)?;
        }
        disk::remove(&v2::unfinished_file(generation))?;
        Ok(disk::swap_link(&current, &new)?)
    }

    /// Leaves the target without an environment.
    pub(super) fn unlink(&self, target: &str) -> io::Result<()> {
        for link in self.links(target).iter().filter(|link| link.is_symlink()) {
            fs_err::remove_file(link)?;
        }
        Ok(())
    }
}

/// Not so `_kept`, or the `lost+found` of a file system that is mounted here.
pub(super) fn may_name_target(path: &Path) -> bool {
    disk::file_name(path).parse::<TargetName>().is_ok()
}

/// Fails if something of the user's stands where gpuenv keeps a link.
fn read_own_link(link: &Path) -> Result<Option<PathBuf>> {
    match fs_err::read_link(link) {
        Ok(text) => Ok(Some(text)),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) if error.kind() == io::ErrorKind::InvalidInput => {
            let message = format!("{} is not gpuenv's link, and is in its way", link.display());
            Err(Error::system(ErrorCode::Io, message).hint("move it elsewhere, and install again"))
        }
        Err(error) => Err(error.into()),
    }
}

/// The path to a generation from a target's folder, which holds when the project is moved.
fn relative_link(target: &str, generation: &Path) -> PathBuf {
    let name = disk::file_name(generation);
    let owner = generation.parent().map_or("", disk::file_name);
    if owner == target {
        PathBuf::from(name)
    } else {
        Path::new("..").join(owner).join(name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::env::testing::Sandbox;

    #[test]
    fn a_file_of_the_users_is_not_replaced_by_a_link() {
        let sandbox = Sandbox::new();
        let file = sandbox.write(".gpuenv/a/current", "mine");
        let environments = Environments::new(&sandbox.root, None);
        let generation = environments.start_generation("a").unwrap();
        assert!(environments.make_current("a", &generation).is_err());
        assert_eq!(std::fs::read(file).unwrap(), b"mine");
    }

    #[test]
    fn the_name_of_a_retired_generation_is_not_given_again() {
        let sandbox = Sandbox::new();
        sandbox.write(".gpuenv/a/.retiring-gen-7-host-1-1/file", "");
        let environments = Environments::new(&sandbox.root, None);
        let path = environments.new_generation_path("a").unwrap();
        assert_eq!(GenerationName::parse(&path).unwrap().number, 8);
    }
}
