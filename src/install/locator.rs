//! Where a locked package is to be had now. The lock holds names and hashes, and no index's URL.

use std::sync::Arc;

use crate::build::{SourceFetcher, SourceKind, SourceRevision};
use crate::error::{Error, ErrorCode, Result};
use crate::model::{
    Build, Dependency, File, IndexName, Location, Origin, mirror_folders, subfolder,
};
use crate::net;
use crate::project::LockedPackage;
use crate::registry::{CachePolicy, LockedFile, Probe, Registry};

#[derive(Clone, Copy)]
pub struct Locator<'a> {
    pub registry: &'a Registry<'a>,
    pub fetcher: SourceFetcher<'a>,
}

impl Locator<'_> {
    /// The file of each package, in order, with the lock's hash.
    pub fn files(&self, packages: &[&LockedPackage], lookup: CachePolicy) -> Result<Vec<File>> {
        let from_indexes: Vec<_> = packages
            .iter()
            .filter_map(|package| listed_as(package))
            .collect();
        let mut found = self
            .registry
            .locate_files(&from_indexes, lookup)
            .into_iter();
        self.recover_credentials(packages);
        let mut files = Vec::new();
        for package in packages {
            let file = match &package.source {
                Some(origin) => self.direct_file(package, origin)?,
                None => match found.next().transpose()?.flatten() {
                    Some(file) => Arc::unwrap_or_clone(file),
                    None => return Err(self.vanished(package)),
                },
            };
            files.push(File {
                sha256: package.sha256,
                size: package.size.or(file.size),
                ..file
            });
        }
        Ok(files)
    }

    pub fn file(&self, package: &LockedPackage) -> Result<File> {
        let mut files = self.files(&[package], CachePolicy::CacheFirst)?;
        files.pop().ok_or_else(|| self.vanished(package))
    }

    /// A source package's revision, from which it can be fetched.
    pub fn revision(&self, package: &LockedPackage) -> Result<SourceRevision> {
        if package.file.is_none() {
            return self.checkout_or_folder(package);
        }
        Ok(archive_revision(package, self.file(package)?))
    }

    /// The same without asking an index. An archive then has its hash and no true URL, which is
    /// enough to identify it, or to find it in the cache.
    pub fn cached_revision(&self, package: &LockedPackage) -> Result<SourceRevision> {
        let Some(name) = &package.file else {
            return self.checkout_or_folder(package);
        };
        let file = File {
            sha256: package.sha256,
            ..File::unlocated(name)
        };
        Ok(archive_revision(package, file))
    }

    /// Is a failed download of this package best explained by [`Self::vanished`]? The PyTorch index
    /// and mirrors are known to lack files that were once there.
    pub fn may_have_vanished(&self, package: &LockedPackage) -> bool {
        package.index.is_pytorch() || self.registry.indexes().mirror.is_some()
    }

    /// The error for a locked file that is no longer there.
    pub fn vanished(&self, package: &LockedPackage) -> Error {
        let file = package.file.as_deref().unwrap_or_default();
        if let Some(mirror) = &self.registry.indexes().mirror {
            let message = format!("the mirror {} lacks {file}", net::display_url(mirror));
            return Error::system(ErrorCode::NotInMirror, message).hint(
                "run `gpuenv mirror` on it again, with this lock and without GPUENV_MIRROR, \
                 where the indexes can be reached",
            );
        }
        let name = &package.name;
        let upgrade = format!("`gpuenv resolve --upgrade {name}` locks what is there now");
        if let IndexName::Pytorch { nightly: true, .. } = package.index {
            let message = format!(
                "the locked nightly {file} has vanished from the index, which keeps only \
                 recent ones"
            );
            return Error::system(ErrorCode::Vanished, message)
                .hint(upgrade)
                .hint(
                    "`gpuenv mirror DIR` keeps a nightly for good; other targets are not affected",
                );
        }
        let message = format!("the index `{}` no longer lists {file}", package.index);
        Error::system(ErrorCode::Vanished, message).hint(upgrade)
    }

    /// The lock leaves out the secret of a URL that only another wheel names. That wheel's metadata
    /// still has it. If it cannot be read, the download is tried without, and reports the failure.
    fn recover_credentials(&self, packages: &[&LockedPackage]) {
        if self.registry.indexes().mirror.is_some() {
            return;
        }
        let written = self.fetcher.written_origins();
        let direct = packages.iter().filter(|package| package.source.is_some());
        let (mut parents, mut others): (Vec<&LockedPackage>, Vec<_>) =
            direct.partition(|package| package.source.iter().any(|origin| written.has(origin)));
        while let Some(parent) = parents.pop() {
            let is_child = |other: &mut &LockedPackage| parent.dependencies.contains(&other.name);
            let children: Vec<_> = others.extract_if(.., is_child).collect();
            if !children.is_empty() {
                for origin in self.origins_named_by(parent).unwrap_or_default() {
                    written.add_foreign(&origin);
                }
            }
            parents.extend(children);
        }
    }

    /// `None` for all but a wheel whose metadata can be had without downloading it.
    fn origins_named_by(&self, package: &LockedPackage) -> Option<Vec<Origin>> {
        if !package.is_wheel() {
            return None;
        }
        let origin = package.source.as_ref()?;
        let file = Arc::new(self.fetcher.file_at(origin).ok()?);
        let build = Build {
            files: vec![file.clone()],
            ..package.build()
        };
        let fetched = self.registry.wheel_metadata(&build, &file, Probe::Skip);
        let metadata = fetched.ok()??.metadata;
        let requirements = metadata.requires.iter();
        let origins = requirements.filter_map(|required| Dependency::of(required).ok()?.origin);
        Some(origins.collect())
    }

    /// A mirror keeps the file of a URL dependency under its hash.
    fn direct_file(&self, package: &LockedPackage, origin: &Origin) -> Result<File> {
        if let Location::Url(_) = origin.location
            && let Some(mirror) = &self.registry.indexes().mirror
            && let Some(sha256) = package.sha256
        {
            let name = package.file.as_deref().unwrap_or_default();
            let folder = subfolder(mirror, &format!("{}/{sha256}", mirror_folders::FILES));
            return Ok(File {
                link: format!("./{name}"),
                ..File::at(&folder, name)
            });
        }
        self.fetcher.file_at(origin)
    }

    fn checkout_or_folder(&self, package: &LockedPackage) -> Result<SourceRevision> {
        let Some(origin) = &package.source else {
            let message = format!("the lock has no file for {}", package.name);
            return Err(Error::input(ErrorCode::BadLock, message));
        };
        self.fetcher
            .revision_at(origin, package.commit.as_deref())
            .map_err(|error| error.about(&package.name))
    }
}

/// `None` for a package that no index lists.
fn listed_as(package: &LockedPackage) -> Option<LockedFile<'_>> {
    if package.source.is_some() {
        return None;
    }
    Some(LockedFile {
        package: &package.name,
        index: &package.index,
        file: package.file.as_ref()?,
        sha256: package.sha256?,
    })
}

fn archive_revision(package: &LockedPackage, file: File) -> SourceRevision {
    let origin = package.source.as_ref();
    SourceRevision {
        kind: SourceKind::Archive(Box::new(file)),
        subdirectory: origin.and_then(|origin| origin.subdirectory.clone()),
    }
}
