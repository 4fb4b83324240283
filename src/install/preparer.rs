//! Getting locked packages into the store: from the cache, by a download, or by a build.

use std::convert::Infallible;
use std::path::Path;

use super::direct_url::direct_url;
use super::locator::Locator;
use super::verify::verify_wheel;
use crate::build::{BuildRequest, BuiltWheel, SourceBuilder};
use crate::context::Context;
use crate::env::{PackageFiles, PackageIdentity, PreparedPackage};
use crate::error::{Error, ErrorCode, Result};
use crate::model::{File, Rules, Sha256, Warning};
use crate::project::{LockedPackage, LockedTool};
use crate::registry::{CachePolicy, Registry};
use crate::store::{DownloadRequest, StoreEntry, StoreLookup};
use crate::{disk, settings};

#[derive(Clone, Copy)]
pub struct Preparer<'a> {
    pub context: &'a Context,
    pub registry: &'a Registry<'a>,
    pub rules: &'a Rules,
    pub locator: Locator<'a>,
    pub builder: SourceBuilder<'a>,
}

#[derive(Default)]
pub struct Prepared {
    /// In order of name.
    pub packages: Vec<PreparedPackage>,
    pub warnings: Vec<Warning>,
    /// The compiler that the first build to need one got from conda-forge.
    pub fetched_tools: Vec<LockedTool>,
}

impl Preparer<'_> {
    /// Gets `packages` into the store, and refuses any that does not run on the request's target.
    pub fn prepare(&self, request: &BuildRequest, packages: &[&LockedPackage]) -> Result<Prepared> {
        let (wheels, sources): (Vec<&LockedPackage>, Vec<_>) =
            packages.iter().partition(|package| package.is_wheel());
        let mut prepared = Prepared::default();
        for (package, entry) in self.wheels(&wheels)? {
            self.add(&mut prepared, request, package, entry)?;
        }
        for package in sources {
            let wheel = self.build(request, package)?;
            let entry = self.store_local_wheel(&wheel.path)?;
            if prepared.fetched_tools.is_empty() {
                prepared.fetched_tools = wheel.fetched_tools;
            }
            self.add(&mut prepared, request, package, entry)?;
        }
        prepared
            .packages
            .sort_by(|a, b| a.identity.name.cmp(&b.identity.name));
        Ok(prepared)
    }

    /// What an environment would record of a package. It needs no download and no build.
    pub fn identity(
        &self,
        request: &BuildRequest,
        package: &LockedPackage,
    ) -> Result<PackageIdentity> {
        let id = match package.sha256 {
            Some(sha256) if package.is_wheel() => sha256,
            _ => {
                let revision = self.locator.cached_revision(package)?;
                self.builder.wheel_key(&package.name, &revision, request)?
            }
        };
        Ok(PackageIdentity {
            name: package.name.clone(),
            label: package.label(),
            id,
            seed: false,
            gpu: package.gpu.is_some(),
        })
    }

    /// Makes the next [`Self::prepare`] of these packages trust nothing that is cached.
    pub fn forget(&self, request: &BuildRequest, packages: &[&LockedPackage]) -> Result<()> {
        for package in packages {
            match package.sha256 {
                Some(sha256) if package.is_wheel() => self.context.store()?.recheck(sha256)?,
                _ => {
                    let revision = self.locator.cached_revision(package)?;
                    self.builder
                        .forget_wheel(&package.name, &revision, request)?;
                }
            }
        }
        Ok(())
    }

    /// The text of a package's `direct_url.json`, if no index serves it.
    pub fn direct_url(&self, package: &LockedPackage) -> Option<String> {
        direct_url(package, self.locator.fetcher.root)
    }

    /// Takes a wheel on this machine into the store.
    pub fn store_local_wheel(&self, path: &Path) -> Result<StoreEntry> {
        let url = settings::parse_url(&path.to_string_lossy(), Path::new(""))?;
        let file = File::at(&url, disk::file_name(path));
        Ok(self.registry.download(&[&file])?.remove(0))
    }

    fn add(
        &self,
        prepared: &mut Prepared,
        request: &BuildRequest,
        package: &LockedPackage,
        entry: StoreEntry,
    ) -> Result<()> {
        let warnings = verify_wheel(self.registry, self.rules, request, package, &entry)?;
        prepared.warnings.extend(warnings);
        prepared.packages.push(PreparedPackage {
            identity: self.identity(request, package)?,
            files: PackageFiles::Store(entry.folder),
            contents: entry.contents,
            direct_url: self.direct_url(package),
        });
        Ok(())
    }

    /// The store's entry for each wheel: first those that it had, then those that were downloaded.
    fn wheels<'p>(
        &self,
        wheels: &[&'p LockedPackage],
    ) -> Result<Vec<(&'p LockedPackage, StoreEntry)>> {
        let store = self.context.store()?;
        let find =
            |sha256: Option<Sha256>| sha256.map_or(StoreLookup::Absent, |hash| store.find(hash));
        let Ok(lookups) =
            disk::in_parallel(wheels, |package| Ok::<_, Infallible>(find(package.sha256)));

        let mut entries = Vec::new();
        let mut missing = Vec::new();
        for (&package, lookup) in wheels.iter().zip(lookups) {
            match lookup {
                StoreLookup::Intact(entry) => entries.push((package, entry)),
                StoreLookup::Absent => missing.push(package),
                StoreLookup::Damaged(member) => {
                    self.context.progress.note(&format!(
                        "{member} of {} was changed or lost in the cache, \
                         so the wheel is fetched again",
                        package.name
                    ));
                    missing.push(package);
                }
            }
        }
        if !missing.is_empty() {
            let downloaded = self.download(&missing)?;
            entries.extend(missing.into_iter().zip(downloaded));
        }
        Ok(entries)
    }

    /// A cached page may link to where a file no longer is. The index is then asked once more.
    fn download(&self, wheels: &[&LockedPackage]) -> Result<Vec<StoreEntry>> {
        match self.locate_and_download(wheels, CachePolicy::CacheFirst) {
            Err(error) if is_gone(&error) => {}
            outcome => return outcome,
        }
        self.locate_and_download(wheels, CachePolicy::Refresh)
            .map_err(|error| {
                let failed = wheels
                    .iter()
                    .find(|package| error.file.is_some() && package.file == error.file);
                match failed {
                    Some(package) if is_gone(&error) && self.locator.may_have_vanished(package) => {
                        self.locator.vanished(package)
                    }
                    _ => error,
                }
            })
    }

    fn locate_and_download(
        &self,
        wheels: &[&LockedPackage],
        lookup: CachePolicy,
    ) -> Result<Vec<StoreEntry>> {
        let files = self.locator.files(wheels, lookup)?;
        let requests: Vec<_> = files.iter().map(DownloadRequest::for_file).collect();
        let store = self.context.store()?;
        store.fetch(self.context.client()?, &requests, &self.context.progress)
    }

    fn build(&self, request: &BuildRequest, package: &LockedPackage) -> Result<BuiltWheel> {
        let store = self.context.store()?;
        let revision = if package
            .sha256
            .is_some_and(|sha256| store.has_archive(sha256))
        {
            self.locator.cached_revision(package)?
        } else {
            self.locator.revision(package)?
        };
        self.builder.wheel(&package.name, &revision, request)
    }
}

/// The PyTorch index answers 403 for a file that it lacks.
fn is_gone(error: &Error) -> bool {
    matches!(error.code, ErrorCode::NotFound | ErrorCode::Forbidden)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Workspace, target};

    /// Prepares from a folder index, with a builder that can run no build.
    fn prepare(workspace: &Workspace, package: &LockedPackage) -> Result<Prepared> {
        let registry = workspace.context.registry(None)?;
        let target = target();
        let policy = Default::default();
        let preferences = Default::default();
        let request = BuildRequest::new(&target, &policy, &preferences);
        workspace.preparer(&registry).prepare(&request, &[package])
    }

    #[test]
    fn a_locked_wheel_is_unpacked_into_the_store() {
        let workspace = Workspace::new();
        let package = workspace.publish("lib", "1", &[]);
        let prepared = prepare(&workspace, &package).unwrap();
        let contents = &prepared.packages[0].contents;
        assert_eq!(Some(contents.sha256), package.sha256);
        assert_eq!(contents.dist_info().unwrap(), "lib-1.dist-info");
    }

    #[test]
    fn a_wheel_that_changed_since_it_was_locked_is_refused() {
        let workspace = Workspace::new();
        let package = workspace.publish("lib", "1", &["a"]);
        workspace.publish("lib", "1", &["b"]);
        let error = prepare(&workspace, &package).err().unwrap();
        assert_eq!(error.code, ErrorCode::HashMismatch);
    }

    #[test]
    fn a_wheel_that_its_index_no_longer_lists_has_vanished() {
        let package = Workspace::new().publish("lib", "1", &[]);
        let workspace = Workspace::new();
        workspace.publish("lib", "2", &[]);
        let error = prepare(&workspace, &package).err().unwrap();
        assert_eq!(error.code, ErrorCode::Vanished);
    }
}
