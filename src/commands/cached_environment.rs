//! The environment of a script or of `run --with`, which is kept in the cache.
//!
//! It is a project's environment in all but its place. Its folder is named by all that it was made
//! from, so that a second run finds it with no solve and no request.

use std::path::{Path, PathBuf};

use super::install::{InstallOutcome, install_manifest};
use super::no_gpu::with_flags_hint;
use crate::context::Context;
use crate::env::{self, Environments};
use crate::error::Result;
use crate::install::InstallOptions;
use crate::model::{Dependency, Location, Sha256};
use crate::project::{Lock, Manifest};
use crate::store::CacheLayout;
use crate::target;
use crate::text;

pub(super) struct CachedRequest {
    pub manifest: Manifest,
    /// What `--with` adds to it.
    pub added: Vec<Dependency>,
    pub options: InstallOptions,
    /// The project's entries, whose pins stay where they can.
    pub pins: Option<Lock>,
    /// The hash of the lock that has them.
    pub lock_digest: Option<Sha256>,
}

pub(super) struct CachedEnvironment {
    pub folder: PathBuf,
    pub target: Option<String>,
    /// `None` if it was ready.
    pub installed: Option<InstallOutcome>,
}

impl CachedRequest {
    pub fn new(manifest: Manifest, added: Vec<Dependency>, options: InstallOptions) -> Self {
        Self {
            manifest,
            added,
            options,
            pins: None,
            lock_digest: None,
        }
    }

    /// Narrows a project to the target that `run` would take, as it is locked and installed.
    pub fn follow_project(&mut self, context: &Context) -> Result<()> {
        let root = self.manifest.root().to_owned();
        let Some(lock) = Lock::read(&root)? else {
            return Ok(());
        };
        self.lock_digest = lock.digest();
        if self.options.resolve.flags.any() {
            self.manifest.table.targets.clear();
            self.pins = Some(lock);
            return Ok(());
        }
        let environments = context.environments(&root);
        let target = target::select_installed(
            context,
            &lock,
            self.options.target.as_deref(),
            &environments,
        )?;
        self.manifest
            .table
            .targets
            .retain(|name, _| *name == target.name);
        self.options.target = Some(target.name.to_string());
        if let Some(generation) = environments.current(target.name.as_str()) {
            let mut named = generation.state.extras_and_groups;
            named.retain(|one| self.manifest.extras_and_groups.contains(one));
            self.options.extras_and_groups.named = named;
        }
        self.pins = Some(Lock::new(lock.entries_of(&target.name).to_vec()));
        Ok(())
    }

    /// The environment, which is then kept for as long as this process lives.
    pub fn provide(mut self, context: &mut Context) -> Result<CachedEnvironment> {
        // They are about projects.
        context.settings.env_root = None;
        context.settings.target = None;
        let layout = CacheLayout::new(context.cache()?);
        let folder = layout.environments().join(self.key(context)?.to_string());
        let added = self.added.into_iter().map(|dependency| (None, dependency));
        self.manifest.dependencies.extend(added);
        if !has_local_sources(&self.manifest)
            && let Some(target) = hold(&folder)
        {
            return Ok(CachedEnvironment {
                folder,
                target: Some(target),
                installed: None,
            });
        }

        let _lease = env::lease_cached(&folder, &*context.progress)?;
        fs_err::create_dir_all(&folder)?;
        if let Some(pins) = self.pins.filter(|_| !Lock::path(&folder).exists()) {
            pins.save(&folder)?;
        }
        self.manifest.cache_folder = Some(folder.clone());
        let installed =
            install_manifest(context, self.manifest, &self.options).map_err(|error| {
                // What is left of a failure is of no use.
                let _ = std::fs::remove_dir(&folder);
                with_flags_hint(error, "gpuenv run")
            })?;
        Ok(CachedEnvironment {
            target: hold(&folder),
            folder,
            installed: Some(installed),
        })
    }

    /// A cache on a shared home serves machines with other GPUs too.
    fn key(&self, context: &Context) -> Result<Sha256> {
        let machine = context.machine()?;
        let options = &self.options;
        let parts = [
            self.manifest.root().display().to_string(),
            self.manifest.source().trim().to_owned(),
            text::join(self.added.iter().map(Dependency::written), "\n"),
            text::join(self.lock_digest, ""),
            text::join(&options.target, ""),
            text::join(&options.extras_and_groups.named, "\n"),
            options.resolve.flags.words().join(" "),
            text::join(machine.gpus().iter().map(|gpu| gpu.capability), " "),
            text::join(machine.effective_driver(), ""),
            text::join(machine.glibc, ""),
            text::join(machine.platform, ""),
        ];
        Ok(Sha256::of(parts.join("\0")))
    }
}

/// Only an install sees whether their files have changed.
fn has_local_sources(manifest: &Manifest) -> bool {
    let dependencies = manifest.dependencies.iter().chain(&manifest.sources);
    let mut origins = dependencies.filter_map(|(_, dependency)| dependency.origin.as_ref());
    origins.any(|origin| matches!(origin.location, Location::Path(_)))
}

/// The name of the one target that is installed in `folder`, if that is whole.
fn hold(folder: &Path) -> Option<String> {
    let environments = Environments::new(folder, None);
    let is_whole = |target: &String| {
        let generation = environments.hold(target);
        generation.is_some_and(|generation| generation.is_in_place())
    };
    let target = environments.targets().into_iter().find(is_whole)?;
    Lock::path(folder).exists().then_some(target)
}
