//! Removing the generations that nothing uses, without losing a file or a path of the user's.
//!
//! A generation first gives its name to a link to `current`, so that a path which a program has
//! recorded keeps working, and nothing more is written to it. The user's files that are nowhere
//! else are then set aside, and only the rest goes to the trash.

use std::io;
use std::path::{Path, PathBuf};

use super::environments::Environments;
use super::inventory::Inventory;
use super::old::OldGeneration;
use super::relocation::Relocation;
use super::trash::Trash;
use super::v1::{CURRENT_LINK, GenerationName};
use super::v2::{self, Receipt};
use super::{copies, kept, prefixes, unused};
use crate::disk::{self, Lease};
use crate::error::Result;
use crate::model::Warning;
use crate::progress::Progress;

pub struct Retirer<'a> {
    environments: &'a Environments,
    trash: Trash,
}

impl<'a> Retirer<'a> {
    pub fn new(environments: &'a Environments, cache: Option<&Path>) -> Self {
        // The cache of `--no-cache` is itself about to be deleted.
        let cache = cache.filter(|cache| !cache.starts_with(&environments.folder));
        Self {
            environments,
            trash: Trash::new(cache),
        }
    }

    /// Retires what is unused, unless another install is at work, which then does. Returns a warning
    /// for the files that have been set aside since the user was last told.
    pub fn tidy(&self) -> Vec<Warning> {
        let environments = self.environments;
        disk::remove_stale_temp_files(environments.project());
        disk::remove_stale_temp_files(&environments.folder);
        let folders = environments.target_folders().unwrap_or_default();
        for folder in &folders {
            disk::remove_stale_temp_files(folder);
        }
        if unused::find(&folders).is_ok_and(|unused| !unused.is_empty())
            && let Some(lease) = environments.try_lease()
        {
            self.retire_unused(&lease);
        }
        self.trash.empty(&folders);
        kept::report(&environments.folder)
    }

    /// Frees the space that killed installs and ended jobs have left, before a generation is built.
    pub fn make_room(&self, lease: &Lease) {
        self.retire_unused(lease);
        let folders = self.environments.target_folders();
        self.trash.empty(&folders.unwrap_or_default());
    }

    /// What cannot be retired now is tried again by the next install.
    fn retire_unused(&self, lease: &Lease) {
        let folders = self.environments.target_folders();
        let unused = folders.and_then(|folders| unused::find(&folders));
        for generation in unused.unwrap_or_default() {
            let _ = self.retire(&generation);
        }
        let _ = prefixes::remove_unused_prefixes(self.environments, lease);
    }

    /// Removes a generation that this process has failed to finish.
    pub fn abandon(&self, generation: &Path) {
        if !self.environments.is_live(generation) && !generation.is_symlink() {
            let _ = self.trash.put(generation);
        }
        let folder = generation.parent().map(Path::to_owned);
        self.trash.empty(folder.as_slice());
    }

    /// Removes a target's environment, as far as no other target and no job uses it.
    pub fn remove_target(&self, target: &str, progress: &dyn Progress) -> Result<Vec<Warning>> {
        let environments = self.environments;
        let folder = environments.folder.join(target);
        if !folder.exists() {
            return Ok(Vec::new());
        }
        let lease = environments.lease(progress)?;
        copies::adopt_copies(environments, target, &lease)?;
        let sharer = environments.sharer_of(target);
        environments.unlink(target)?;
        self.retire_unused(&lease);
        redirect_retired_links(&folder, sharer.as_deref())?;
        drop(lease);

        let warnings = self.tidy();
        let _ = std::fs::remove_dir(folder);
        Ok(warnings)
    }

    fn retire(&self, generation: &Path) -> io::Result<()> {
        if v2::path_before_retiring(generation).is_some() {
            return self.dispose(generation);
        }
        // It was never live, so all that is in it was put there by its install.
        if v2::unfinished_file(generation).exists() {
            return self.trash.put(generation);
        }
        let retiring = v2::retiring_path(generation);
        match self.successor(generation) {
            Some(target) => {
                let link = link_to_current(generation, &target);
                replace_by_link(generation, &retiring, &link)?;
            }
            None => fs_err::rename(generation, &retiring)?,
        }
        self.dispose(&retiring)
    }

    fn dispose(&self, retiring: &Path) -> io::Result<()> {
        // A process was killed just before this link was to take a generation's place.
        if retiring.is_symlink() {
            return fs_err::remove_file(retiring);
        }
        match self.salvage(retiring) {
            Ok(()) => self.trash.put(retiring),
            Err(_) => kept::set_aside_whole(&self.environments.folder, owner(retiring), retiring),
        }
    }

    /// Sets aside the user's files that no install has seen to, as those that a job wrote later.
    fn salvage(&self, retiring: &Path) -> io::Result<()> {
        let old = OldGeneration::open(retiring).ok_or(io::ErrorKind::InvalidData)?;
        let mut files = Inventory::take(&old)?.files;
        if let Some(receipt) = Receipt::read(retiring) {
            files.retain(|file| !receipt.settled.contains(&file.fingerprint()));
        }
        let successor = self.successor(retiring);
        let links = successor
            .iter()
            .flat_map(|target| self.environments.links(target));
        for newer in links.filter_map(|link| OldGeneration::open(&link)) {
            let relocation = Relocation::new(&old.path, &old.built_at, &newer.built_at);
            files.retain(|file| !relocation.is_in(file, &newer.path));
        }
        let target = successor.as_deref().unwrap_or(owner(retiring));
        kept::set_aside(&self.environments.folder, target, &old, &files)
    }

    /// The target that built the generation, or if that has been removed, the last that shared it.
    fn successor(&self, generation: &Path) -> Option<String> {
        let is_installed = |target: &String| self.environments.link(target).is_symlink();
        Some(owner(generation).to_owned())
            .filter(is_installed)
            .or_else(|| Some(Receipt::read(generation)?.target).filter(is_installed))
    }
}

/// The target in whose folder a generation is.
fn owner(generation: &Path) -> &str {
    generation.parent().map_or("", disk::file_name)
}

/// The text of a link that stands at `place`, and leads to `target`'s live generation.
fn link_to_current(place: &Path, target: &str) -> PathBuf {
    if owner(place) == target {
        PathBuf::from(CURRENT_LINK)
    } else {
        Path::new("..").join(target).join(CURRENT_LINK)
    }
}

/// Moves `folder` to `aside`, and leaves a link in its place: in one step, where that can be done.
fn replace_by_link(folder: &Path, aside: &Path, link: &Path) -> io::Result<()> {
    fs_err::os::unix::fs::symlink(link, aside)?;
    if exchange(folder, aside).is_ok() {
        return Ok(());
    }
    fs_err::remove_file(aside)?;
    fs_err::rename(folder, aside)?;
    fs_err::os::unix::fs::symlink(link, folder)
}

fn exchange(first: &Path, second: &Path) -> rustix::io::Result<()> {
    use rustix::fs::{CWD, RenameFlags, renameat_with};

    renameat_with(CWD, first, CWD, second, RenameFlags::EXCHANGE)
}

/// Points the links that a removed target's generations left at the target that shared its
/// environment. With none, they are removed.
fn redirect_retired_links(folder: &Path, sharer: Option<&str>) -> io::Result<()> {
    for path in disk::children(folder) {
        let leads_here = path
            .read_link()
            .is_ok_and(|link| link == Path::new(CURRENT_LINK));
        if leads_here && GenerationName::parse(&path).is_some() {
            match sharer {
                Some(target) => disk::swap_link(&path, &link_to_current(&path, target))?,
                None => fs_err::remove_file(&path)?,
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::env::testing::Sandbox;

    struct Silent;

    impl Progress for Silent {}

    fn install(environments: &Environments, target: &str) -> PathBuf {
        let generation = environments.start_generation(target).unwrap();
        environments.make_current(target, &generation).unwrap();
        generation
    }

    #[test]
    fn all_but_the_current_and_previous_generations_become_links_to_current() {
        let sandbox = Sandbox::new();
        let environments = Environments::new(&sandbox.root, None);
        let generations = [(); 3].map(|()| install(&environments, "a"));
        Retirer::new(&environments, None).tidy();
        let [_, previous, current] = generations.clone();
        let found = generations.map(|path| path.canonicalize().unwrap());
        assert_eq!(found, [current.clone(), previous, current]);
    }

    #[test]
    fn a_generation_that_was_never_live_leaves_nothing() {
        let sandbox = Sandbox::new();
        let environments = Environments::new(&sandbox.root, None);
        let generation = environments.start_generation("a").unwrap();
        fs::write(generation.join("half-written"), "").unwrap();
        assert_eq!(Retirer::new(&environments, None).tidy(), []);
        assert!(disk::children(&environments.folder.join("a")).is_empty());
    }

    #[test]
    fn a_retirement_that_was_interrupted_is_finished() {
        let sandbox = Sandbox::new();
        let environments = Environments::new(&sandbox.root, None);
        sandbox.write(".gpuenv/a/.retiring-gen-1-other-7-7/gpuenv/notes", "");
        assert_eq!(Retirer::new(&environments, None).tidy().len(), 1);
        assert!(environments.folder.join("_kept/a-1/gpuenv/notes").exists());
    }

    #[test]
    fn a_shared_generation_and_the_old_paths_outlive_the_target_that_built_them() {
        let sandbox = Sandbox::new();
        let environments = Environments::new(&sandbox.root, None);
        let retirer = Retirer::new(&environments, None);
        let [first, _, shared] = [(); 3].map(|()| install(&environments, "a"));
        retirer.tidy();
        environments.make_current("b", &shared).unwrap();
        retirer.remove_target("a", &Silent).unwrap();
        assert_eq!(environments.link("b").canonicalize().unwrap(), shared);
        assert_eq!(first.canonicalize().unwrap(), shared);
    }
}
