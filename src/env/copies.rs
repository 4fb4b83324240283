//! Restoring the links that a copy of the project turned into folders, as `cp -rL` does.
//!
//! Each such folder is a generation under another name, and the user may since have added to it.
//! So the one that was in use becomes the current generation, and the others are retired.

use std::io;
use std::path::Path;

use super::environments::{Environments, may_name_target};
use super::old::{OldGeneration, is_generation};
use super::v1::GenerationName;
use super::{config, v2};
use crate::disk::{self, Lease};
use crate::error::Result;

/// Does a copy of a generation stand where gpuenv keeps a link?
pub fn has_copies(environments: &Environments) -> bool {
    let targets = environments.targets();
    let mut links = targets.iter().flat_map(|target| environments.links(target));
    is_copied_venv(&environments.venv()) || links.any(|link| is_copy(&link))
}

/// `target` is the one that is about to be used.
pub fn adopt_copies(environments: &Environments, target: &str, _lease: &Lease) -> Result<()> {
    if is_copied_venv(&environments.venv()) {
        adopt_venv(environments, target)?;
    }
    for target in environments.targets() {
        let [current, previous] = environments.links(&target);
        if is_copy(&previous) {
            retire(environments, &target, &previous)?;
        }
        if is_copy(&current) {
            let generation = environments.new_generation_path(&target)?;
            fs_err::rename(current, &generation)?;
            environments.make_current(&target, &generation)?;
        }
    }
    Ok(())
}

fn is_copy(link: &Path) -> bool {
    is_folder(link) && is_generation(link)
}

/// Another tool that makes a venv in the same folder writes its own `pyvenv.cfg`.
fn is_copied_venv(venv: &Path) -> bool {
    is_folder(venv) && config::names_gpuenv(venv)
}

fn is_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.is_dir())
}

fn adopt_venv(environments: &Environments, target: &str) -> Result<()> {
    let venv = environments.venv();
    let target = target_of_venv(environments, target);
    // A folder cannot be renamed onto another file system. In the project it is treated like the
    // environment of a project that this one was copied from.
    let in_project = Environments::new(environments.project(), None);
    let environments = if disk::same_device(&venv, &environments.folder) {
        environments
    } else {
        in_project.ignore_in_git()?;
        &in_project
    };

    let generation = environments.new_generation_path(&target)?;
    if std::fs::rename(&venv, &generation).is_err() {
        // It may be a mount point. The user is told that it is not the environment.
        return Ok(());
    }
    let current = environments.current(&target);
    if current.is_some_and(|current| current.is_where_built()) {
        retire(environments, &target, &generation)?;
    } else {
        for link in environments.links(&target) {
            if is_copy(&link) {
                retire(environments, &target, &link)?;
            }
        }
        environments.make_current(&target, &generation)?;
    }
    Ok(disk::swap_link(&venv, &environments.venv_link(&target))?)
}

/// The target whose generation `.venv` is a copy of. Where targets shared it, `preferred` wins.
fn target_of_venv(environments: &Environments, preferred: &str) -> String {
    let built_at = |path: &Path| Some(OldGeneration::open(path)?.built_at);
    let venv = built_at(&environments.venv());
    if venv != built_at(&environments.link(preferred))
        && let Some(venv) = venv
        && GenerationName::parse(&venv).is_some()
        && let Some(owner) = venv.parent()
        && may_name_target(owner)
    {
        return disk::file_name(owner).to_owned();
    }
    preferred.to_owned()
}

/// No program has recorded the copy's new name, so it needs to leave no link.
fn retire(environments: &Environments, target: &str, copy: &Path) -> io::Result<()> {
    let generation = environments.new_generation_path(target)?;
    fs_err::rename(copy, v2::retiring_path(&generation))
}
