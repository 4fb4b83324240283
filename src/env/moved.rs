//! Noticing an environment that was made for a project in another place.
//!
//! Its scripts name the old place, so `pip install` in a copy would change the original.

use std::fmt;
use std::path::{Path, PathBuf};

use super::activation::recorded_project;
use super::generation::Generation;
use super::transfer::is_same_folder;
use super::v1;

/// An environment that a project has from before it was moved or copied.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Move {
    /// The folder of environments that it still leads to.
    pub old_place: PathBuf,
}

impl Move {
    /// Was the generation built in another folder?
    pub fn of_generation(generation: &Generation) -> Option<Self> {
        if generation.is_where_built() {
            return None;
        }
        let old_place = generation.state.path.ancestors().nth(2)?.to_owned();
        Some(Self { old_place })
    }

    /// The same for any path to an environment. A project's `.venv` may also lead to a generation
    /// that is in its place, and is the original's.
    pub fn of_environment(location: &Path) -> Option<Self> {
        let generation = Generation::open(location)?;
        Self::of_generation(&generation).or_else(|| Self::of_link(location, &generation))
    }

    /// The other project that a generation in its place was made for. A copy has one if `.gpuenv`
    /// is the user's link to another folder. No install can part the two, and they may mean to share.
    pub fn other_owner(generation: &Generation, project: &Path) -> Option<PathBuf> {
        let owner = recorded_project(&generation.path)?;
        (!is_same_folder(&owner, project) && owner.exists()).then_some(owner)
    }

    /// Under `GPUENV_ENV_ROOT`, environments stay behind, and `.venv` is an absolute link to them.
    fn of_link(venv: &Path, generation: &Generation) -> Option<Self> {
        let project = venv.parent()?.canonicalize().ok()?;
        let target = std::fs::read_link(venv).ok()?;
        let folder = target.ancestors().nth(2)?;
        let is_link_to_env_root = venv.ends_with(".venv")
            && project.join("gpuenv.lock").exists()
            && target.is_absolute()
            && target.ends_with(v1::CURRENT_LINK)
            && !folder.ends_with(".gpuenv")
            && is_same_folder(folder, generation.path.ancestors().nth(2)?);
        let is_own = folder == v1::environments_folder(&project, folder.parent())
            || recorded_project(&generation.path)
                .is_some_and(|owner| is_same_folder(&owner, &project));
        if !is_link_to_env_root || is_own {
            return None;
        }
        Some(Self {
            old_place: folder.to_owned(),
        })
    }
}

impl fmt::Display for Move {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "the project was moved or copied, and its environment still leads to {}",
            self.old_place.display()
        )
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;
    use crate::env::testing::Sandbox;

    /// The project `old` was installed, and is called `new` since.
    fn renamed() -> Sandbox {
        let sandbox = Sandbox::new();
        sandbox.generation("old/.gpuenv/a/gen", &[]);
        fs::rename(sandbox.root.join("old"), sandbox.root.join("new")).unwrap();
        sandbox
    }

    #[test]
    fn a_moved_generation_names_its_old_place() {
        let sandbox = renamed();
        let found = Move::of_environment(&sandbox.root.join("new/.gpuenv/a/gen"));
        assert_eq!(found.unwrap().old_place, sandbox.root.join("old/.gpuenv"));
    }

    #[test]
    fn a_link_at_the_old_place_undoes_the_move() {
        let sandbox = renamed();
        symlink("new", sandbox.root.join("old")).unwrap();
        let found = Move::of_environment(&sandbox.root.join("new/.gpuenv/a/gen"));
        assert_eq!(found, None);
    }
}
