//! A project's environments: each target's generations, and the links that say which one is live.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::generation::Generation;
use super::v1::{self, CURRENT_LINK, GenerationName, PREVIOUS_LINK};
use crate::disk::{self, Lease, ProcessId};
use crate::error::Result;
use crate::model::{Warning, WarningCode};

// A process on another host cannot be asked whether it lives, so it is taken for dead after a time.

/// How long a process may use a generation. Few queues let a job run longer.
const LONGEST_JOB: Duration = Duration::from_secs(30 * 24 * 3600);
/// How long a process may take to build a generation.
const LONGEST_BUILD: Duration = Duration::from_secs(24 * 3600);
/// How long a process may take between sealing a generation and swapping the link to it.
const LONGEST_SWAP: Duration = Duration::from_secs(60);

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

    pub fn project_name(&self) -> &str {
        disk::file_name(&self.project)
    }

    /// The path by which a target's environment is known, whichever generation is live.
    pub fn link(&self, target: &str) -> PathBuf {
        self.folder.join(target).join(CURRENT_LINK)
    }

    fn previous_link(&self, target: &str) -> PathBuf {
        self.folder.join(target).join(PREVIOUS_LINK)
    }

    /// The live generation.
    pub fn current(&self, target: &str) -> Option<Generation> {
        Generation::open(&self.link(target))
    }

    /// The live generation, which is then kept for as long as this process lives.
    pub fn hold(&self, target: &str) -> Option<Generation> {
        for _ in 0..HOLD_ATTEMPTS {
            if let Some(generation) = self.current(target) {
                generation.hold();
                if v1::state_file(&generation.path).exists() {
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
            .filter(|path| path.is_dir() && !disk::file_name(path).starts_with('.'))
            .map(|path| disk::file_name(path).to_owned())
            .collect()
    }

    /// Waits for any other install in this project, which would only do the same work.
    pub fn lease(&self, on_wait: impl FnOnce()) -> Result<Lease> {
        let lease = Lease::take(&v1::lease_file(&self.folder), on_wait)?;
        let gitignore = self.folder.join(".gitignore");
        if !gitignore.exists() {
            fs_err::write(gitignore, "*\n")?;
        }
        Ok(lease)
    }

    /// A canonical path for a new generation. Its name says that this process is building it.
    pub fn new_generation_path(&self, target: &str) -> Result<PathBuf> {
        let folder = self.folder.join(target);
        fs_err::create_dir_all(&folder)?;
        let last_number = disk::children(&folder)
            .iter()
            .filter_map(|path| GenerationName::parse(path))
            .map(|name| name.number)
            .max();
        let name = GenerationName {
            number: last_number.unwrap_or(0) + 1,
            builder: ProcessId::current().clone(),
        };
        Ok(folder.canonicalize()?.join(name.to_file_name()))
    }

    /// Makes `generation` live. It may be another target's, if the two have the same packages.
    pub fn make_current(&self, target: &str, generation: &Path) -> Result<()> {
        fs_err::create_dir_all(self.folder.join(target))?;
        let link = self.link(target);
        let new = relative_link(target, generation);
        if let Ok(old) = std::fs::read_link(&link) {
            if old == new {
                return Ok(());
            }
            disk::swap_link(&self.previous_link(target), &old)?;
        }
        Ok(disk::swap_link(&link, &new)?)
    }

    /// Points the project's `.venv` at a target, or warns that it could not.
    pub fn link_venv(&self, target: &str) -> Option<Warning> {
        let venv = self.project.join(".venv");
        let link = self.link(target);
        let wanted = link.strip_prefix(&self.project).unwrap_or(&link);
        let old = std::fs::read_link(&venv).ok();
        if old.as_deref() == Some(wanted) {
            return None;
        }
        let is_ours = old.is_some_and(|old| old.ends_with(CURRENT_LINK));
        let cause = if is_ours || venv.symlink_metadata().is_err() {
            match disk::swap_link(&venv, wanted) {
                Ok(()) => return None,
                Err(error) => error.to_string(),
            }
        } else {
            "gpuenv did not make it, and leaves it alone".to_owned()
        };
        let message = format!(
            ".venv is not this environment: {cause}. The environment is {}",
            link.display()
        );
        Some(Warning::new(WarningCode::Venv, message))
    }

    pub fn remove_target(&self, target: &str) -> Result<()> {
        disk::remove(&self.link(target))?;
        disk::remove(&self.previous_link(target))?;
        self.remove_unused_generations();
        Ok(())
    }

    /// Removes all generations but the current and previous ones, and those in use or being built.
    pub fn remove_unused_generations(&self) {
        disk::remove_stale_temp_files(&self.project);
        disk::remove_stale_temp_files(&self.folder);
        let target_folders: Vec<_> = self
            .targets()
            .iter()
            .filter_map(|target| self.folder.join(target).canonicalize().ok())
            .collect();
        for folder in &target_folders {
            disk::remove_stale_temp_files(folder);
            for generation in disk::children(folder) {
                let Some(name) = GenerationName::parse(&generation) else {
                    continue;
                };
                let users = prune_users(&generation);
                // The links are read last: a builder that has ended may just have set one.
                if users == 0
                    && !is_being_built(&generation, &name.builder)
                    && !is_linked(&generation, &target_folders)
                {
                    let _ = disk::discard(&generation);
                }
            }
        }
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

/// Removes the markers of this process and of those that have ended. Returns how many are left.
fn prune_users(generation: &Path) -> usize {
    let mut left = 0;
    for marker in disk::children(&v1::users_folder(generation)) {
        match disk::file_name(&marker).parse::<ProcessId>() {
            Ok(user) if user == *ProcessId::current() || user.is_gone(&marker, LONGEST_JOB) => {
                let _ = disk::remove(&marker);
            }
            _ => left += 1,
        }
    }
    left
}

/// Is another process still at work on it?
fn is_being_built(generation: &Path, builder: &ProcessId) -> bool {
    let timeout = if v1::state_file(generation).exists() {
        LONGEST_SWAP
    } else {
        LONGEST_BUILD
    };
    builder != ProcessId::current() && !builder.is_gone(generation, timeout)
}

fn is_linked(generation: &Path, target_folders: &[PathBuf]) -> bool {
    target_folders
        .iter()
        .flat_map(|folder| [folder.join(CURRENT_LINK), folder.join(PREVIOUS_LINK)])
        .any(|link| link.canonicalize().is_ok_and(|path| path == generation))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::env::testing::Sandbox;

    fn install(environments: &Environments, target: &str) -> PathBuf {
        let generation = environments.new_generation_path(target).unwrap();
        fs::create_dir_all(v1::users_folder(&generation)).unwrap();
        environments.make_current(target, &generation).unwrap();
        generation
    }

    #[test]
    fn only_the_current_and_previous_generations_are_kept() {
        let sandbox = Sandbox::new();
        let environments = Environments::new(&sandbox.root, None);
        let generations = [(); 3].map(|()| install(&environments, "a"));
        environments.remove_unused_generations();
        assert_eq!(generations.map(|path| path.exists()), [false, true, true]);
    }

    #[test]
    fn a_generation_that_a_job_on_another_host_holds_is_kept() {
        let sandbox = Sandbox::new();
        let environments = Environments::new(&sandbox.root, None);
        let held = install(&environments, "a");
        fs::write(v1::users_folder(&held).join("otherhost-7-7"), "").unwrap();
        environments.remove_target("a").unwrap();
        assert!(held.exists());
    }

    #[test]
    fn a_generation_that_another_host_is_building_is_kept() {
        let sandbox = Sandbox::new();
        let file = sandbox.write(".gpuenv/a/gen-1-otherhost-7-7/pyvenv.cfg", "");
        Environments::new(&sandbox.root, None).remove_unused_generations();
        assert!(file.exists());
    }

    #[test]
    fn a_shared_generation_outlives_the_target_that_built_it() {
        let sandbox = Sandbox::new();
        let environments = Environments::new(&sandbox.root, None);
        let shared = install(&environments, "a");
        environments.make_current("b", &shared).unwrap();
        environments.remove_target("a").unwrap();
        assert_eq!(environments.link("b").canonicalize().unwrap(), shared);
    }

    #[test]
    fn the_venv_link_follows_the_last_target() {
        let sandbox = Sandbox::new();
        let environments = Environments::new(&sandbox.root, None);
        assert!(environments.link_venv("a").is_none());
        assert!(environments.link_venv("b").is_none());
        let link = fs::read_link(sandbox.root.join(".venv")).unwrap();
        assert_eq!(link, Path::new(".gpuenv/b/current"));
    }

    #[test]
    fn a_venv_that_the_user_made_is_left_alone() {
        let sandbox = Sandbox::new();
        let config = sandbox.write(".venv/pyvenv.cfg", "");
        let warning = Environments::new(&sandbox.root, None).link_venv("a");
        assert_eq!(warning.unwrap().code, WarningCode::Venv);
        assert!(config.exists());
    }
}
