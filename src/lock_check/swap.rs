//! The last check of a lock, once its packages are on this machine and before any is installed.

use std::path::PathBuf;
use std::sync::Arc;

use super::flaw::{TargetFlaw, flawed_lock};
use super::metadata::{foreign_hash, read_metadata};
use super::requirements::{self, KnownMetadata};
use super::resolution::Resolution;
use crate::context::Context;
use crate::env::{Generation, PackageFiles, PreparedPackage};
use crate::error::Result;
use crate::install::InstallOptions;
use crate::model::Metadata;
use crate::project::{LockedTarget, Manifest};
use crate::target::BuiltCode;

#[derive(Clone, Copy)]
pub struct SwapCheck<'a> {
    pub context: &'a Context,
    pub manifest: &'a Manifest,
    pub options: &'a InstallOptions,
    /// The entry that is being installed.
    pub target: &'a LockedTarget,
}

impl SwapCheck<'_> {
    /// Refuses packages whose own requirements the lock does not meet. If the target was chosen for
    /// this machine, it also refuses a package that was built without kernels for it.
    pub fn run(&self, packages: &[PreparedPackage]) -> Result<()> {
        self.check_requirements(packages)?;
        if let Some(built) = self.built_code() {
            built.refuse(built.first_unsuited_of(packages))?;
        }
        Ok(())
    }

    /// The second half of [`Self::run`], for an environment that was up to date already.
    pub fn run_on_installed(&self) -> Result<()> {
        match self.built_code() {
            Some(built) => built.refuse(built.first_unsuited_installed(self.context)),
            None => Ok(()),
        }
    }

    fn built_code(&self) -> Option<BuiltCode<'_>> {
        let options = self.options;
        let is_named = options.all_targets
            || options.target.is_some()
            || options.resolve.flags.any()
            || self.context.settings.target.is_some();
        if is_named {
            return None;
        }
        BuiltCode::here(self.context, self.target)
    }

    fn check_requirements(&self, packages: &[PreparedPackage]) -> Result<()> {
        let resolution = Resolution::new(self.manifest, self.context.rules()?, self.target)?;
        let mut flaws = Vec::new();
        let mut known = KnownMetadata::new();
        let mut site = None;
        for prepared in packages {
            let name = &prepared.identity.name;
            let Some(locked) = resolution.packages.get(name) else {
                continue;
            };
            if locked.is_wheel() {
                flaws.extend(foreign_hash(locked, &prepared.contents));
            }
            if let Some(metadata) = metadata_of(prepared, &mut site) {
                known.insert(name.clone(), Arc::new(metadata));
            }
        }
        flaws.extend(requirements::flaws(self.manifest, &resolution, &known));
        if flaws.is_empty() {
            return Ok(());
        }
        let in_target = |flaw| TargetFlaw {
            target: self.target.name.clone(),
            flaw,
        };
        let flaws: Vec<_> = flaws.into_iter().map(in_target).collect();
        Err(flawed_lock(&flaws).hint("the environment is unchanged"))
    }
}

/// `site` remembers the `site-packages` of the old generation, of which there is only one.
fn metadata_of(package: &PreparedPackage, site: &mut Option<PathBuf>) -> Option<Metadata> {
    let name = &package.identity.name;
    let dist_info = package.contents.dist_info().ok()?;
    let folder = match &package.files {
        PackageFiles::Store(folder) => folder.join("files"),
        PackageFiles::Generation(path) => {
            if site.is_none() {
                *site = Some(Generation::open(path)?.site());
            }
            site.clone()?
        }
    };
    read_metadata(&folder.join(dist_info).join("METADATA"), name)
}
