//! `list`: one target's packages, with their sizes.

use super::existing_lock::{read_lock_to_show, target_to_show};
use crate::context::Context;
use crate::env::UserPackage;
use crate::error::Result;
use crate::project::{LockedPackage, LockedTarget};

pub struct Listing {
    pub target: LockedTarget,
    pub packages: Vec<ListedPackage>,
    /// What another installer has put into the environment.
    pub added: Vec<UserPackage>,
}

pub struct ListedPackage {
    pub locked: LockedPackage,
    /// The bytes of its files, if the environment or the cache has it.
    pub unpacked_size: Option<u64>,
}

pub fn list(context: &Context, target: Option<&str>) -> Result<Listing> {
    let manifest = context.manifest()?;
    let lock = read_lock_to_show(context, &manifest)?;
    let mut target = target_to_show(context, &lock, target)?;
    let generation = context
        .environments(manifest.root())
        .current(target.name.as_str());
    if let Some(generation) = &generation {
        let installed = generation.state.extras_and_groups.iter().cloned().collect();
        target = lock.entry_with(&target.name, &installed).unwrap_or(target);
    }
    let contents_of = |package: &LockedPackage| {
        let installed = generation
            .as_ref()
            .and_then(|generation| generation.contents(&package.name));
        let is_locked_file = |sha256| !package.is_wheel() || package.sha256 == Some(sha256);
        installed
            .filter(|contents| is_locked_file(contents.sha256))
            .or_else(|| context.store().ok()?.contents(package.sha256?))
    };
    let listed = |package: &LockedPackage| ListedPackage {
        locked: package.clone(),
        unpacked_size: contents_of(package).map(|contents| contents.inflated_size()),
    };
    Ok(Listing {
        packages: target.packages.iter().map(listed).collect(),
        added: generation
            .iter()
            .flat_map(|generation| generation.user_packages())
            .collect(),
        target: target.clone(),
    })
}
