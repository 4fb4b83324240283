//! Finds the metadata of locked packages, with no download and no build.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use super::flaw::Flaw;
use super::requirements::KnownMetadata;
use crate::build::{BuildRequest, MetadataEffort, MetadataOutcome, MetadataRequest};
use crate::context::Context;
use crate::dispatch::BuildDispatch;
use crate::env::Environments;
use crate::model::{File, Metadata, PackageName, Sha256, parse_wheel_name};
use crate::project::{LockedPackage, LockedTarget, Manifest};
use crate::registry::{LockedFile, Probe};
use crate::resolver::locked_preferences;
use crate::store::{StoreLookup, WheelContents};
use crate::wheel;

pub struct MetadataFinder<'a> {
    context: &'a Context,
    manifest: &'a Manifest,
    dispatch: &'a BuildDispatch<'a>,
    installed_files: HashMap<Sha256, PathBuf>,
    /// Targets share most of their wheels, so each is looked for once.
    wheels: HashMap<Sha256, Option<Arc<Metadata>>>,
}

impl<'a> MetadataFinder<'a> {
    pub fn new(
        context: &'a Context,
        manifest: &'a Manifest,
        dispatch: &'a BuildDispatch<'a>,
    ) -> Self {
        Self {
            context,
            manifest,
            dispatch,
            installed_files: installed_files(&context.environments(manifest.lock_folder())),
            wheels: HashMap::new(),
        }
    }

    /// Looks for an entry's wheels on this machine. Returns the flaws that this shows.
    pub fn read_wheels(&mut self, entry: &LockedTarget) -> Vec<Flaw> {
        let mut flaws = Vec::new();
        for (package, sha256) in wheels_of(entry) {
            if self.wheels.contains_key(&sha256) {
                continue;
            }
            let store = self.context.store().ok();
            let contents = store.and_then(|store| store.contents(sha256));
            flaws.extend(contents.and_then(|contents| foreign_hash(package, &contents)));
            let registry = self.dispatch.locator().registry;
            let metadata = registry
                .cached_metadata(&package.name, sha256)
                .or_else(|| self.installed_metadata(&package.name, sha256))
                .or_else(|| self.stored_metadata(&package.name, sha256));
            self.wheels.insert(sha256, metadata.map(Arc::new));
        }
        flaws
    }

    /// Asks the indexes about the wheels that [`Self::read_wheels`] did not find. One that cannot
    /// be reached leaves them unknown.
    pub fn fetch_wheels(&mut self, entries: &[&LockedTarget]) {
        let mut seen = HashSet::new();
        let wheels = entries.iter().flat_map(|entry| wheels_of(entry));
        let unknown: Vec<_> = wheels
            .filter(|(_, sha256)| !self.knows(*sha256) && seen.insert(*sha256))
            .map(|(package, _)| package)
            .collect();
        let located = self.locate(&unknown);
        let registry = self.dispatch.locator().registry;
        let poll = |package: &LockedPackage, file| {
            registry.poll_wheel_metadata(&package.build(), file, Probe::Skip)
        };
        for (package, file) in &located {
            // This starts the request, so that all of them are under way at once.
            let _ = poll(package, file);
        }
        for (package, file) in &located {
            if registry
                .until_ready_within(patience(self.context), || poll(package, file))
                .is_none()
            {
                break;
            }
        }
        for (package, file) in &located {
            if let Some(sha256) = package.sha256
                && let Poll::Ready(Ok(Some(fetched))) = poll(package, file)
            {
                self.wheels.insert(sha256, Some(fetched.metadata));
            }
        }
    }

    /// The size that a resolve would lock for a package's file.
    pub fn size_of(&self, package: &LockedPackage) -> Option<u64> {
        let (_, file) = self.locate(&[package]).pop()?;
        let registry = self.dispatch.locator().registry;
        registry.file_digest(&file).ok()?.size
    }

    /// How many of the wheels that were looked for are unknown.
    pub fn unknown_wheels(&self) -> usize {
        self.wheels.values().filter(|one| one.is_none()).count()
    }

    /// All that is known of an entry's packages.
    pub fn known(&self, entry: &LockedTarget) -> KnownMetadata {
        let mut known = KnownMetadata::new();
        for (package, sha256) in wheels_of(entry) {
            if let Some(Some(metadata)) = self.wheels.get(&sha256) {
                known.insert(package.name.clone(), metadata.clone());
            }
        }
        let target = entry.target();
        let policy = self.manifest.policy(&target.name);
        let preferences = locked_preferences(self.dispatch.builder().rules, &entry.packages);
        let request = BuildRequest::new(&target, &policy, &preferences);
        for package in entry.packages.iter().filter(|one| !one.is_wheel()) {
            let metadata = self
                .source_metadata(package, &request)
                .or_else(|| self.built_metadata(package, &request));
            known.extend(metadata.map(|metadata| (package.name.clone(), Arc::new(metadata))));
        }
        known
    }

    fn knows(&self, sha256: Sha256) -> bool {
        self.wheels.get(&sha256).is_some_and(Option::is_some)
    }

    /// `id` is the hash of the installed package's identity.
    fn installed_metadata(&self, name: &PackageName, id: Sha256) -> Option<Metadata> {
        read_metadata(self.installed_files.get(&id)?, name)
    }

    fn stored_metadata(&self, name: &PackageName, sha256: Sha256) -> Option<Metadata> {
        match self.context.store().ok()?.find(sha256) {
            StoreLookup::Intact(entry) => wheel::parse_metadata(&entry.metadata().ok()?, name).ok(),
            StoreLookup::Damaged(_) | StoreLookup::Absent => None,
        }
    }

    /// Each file as its index lists it. The lock's hash is not put on it, since metadata is cached
    /// under the hash, and the lock's may be wrong.
    fn locate<'p>(&self, packages: &[&'p LockedPackage]) -> Vec<(&'p LockedPackage, Arc<File>)> {
        let locator = self.dispatch.locator();
        let mut located = Vec::new();
        let mut listed = Vec::new();
        let mut files = Vec::new();
        for &package in packages {
            if package.source.is_some() {
                let unhashed = |file| {
                    Arc::new(File {
                        sha256: None,
                        size: None,
                        ..file
                    })
                };
                located.extend(locator.file(package).map(|file| (package, unhashed(file))));
            } else if let (Some(file), Some(sha256)) = (&package.file, package.sha256) {
                listed.push(package);
                files.push(LockedFile {
                    package: &package.name,
                    index: &package.index,
                    file,
                    sha256,
                });
            }
        }
        let found = locator
            .registry
            .locate_files_within(patience(self.context), &files);
        for (package, file) in listed.into_iter().zip(found) {
            if let Some(file) = file
                && file.sha256.is_none_or(|hash| Some(hash) == package.sha256)
            {
                located.push((package, file));
            }
        }
        located
    }

    /// What a resolve on this machine was told, or what a folder's files state.
    fn source_metadata(&self, package: &LockedPackage, build: &BuildRequest) -> Option<Metadata> {
        let request = MetadataRequest {
            name: &package.name,
            revision: &self.dispatch.locator().cached_revision(package).ok()?,
            listed_version: package.source.is_none().then_some(&package.version),
            build: build.clone(),
            is_framework_chosen: true,
            effort: MetadataEffort::Local,
        };
        let MetadataOutcome::Known(source) = self.dispatch.builder().metadata(&request).ok()?
        else {
            return None;
        };
        let dependencies = source.dependencies.into_iter();
        Some(Metadata {
            requires: dependencies.map(|one| one.requirement).collect(),
            ..Metadata::default()
        })
    }

    fn built_metadata(&self, package: &LockedPackage, request: &BuildRequest) -> Option<Metadata> {
        let identity = self.dispatch.preparer().identity(request, package).ok()?;
        self.installed_metadata(&package.name, identity.id)
    }
}

/// How long a check waits while no index answers. It can do without, so it gives up far sooner than
/// a download does: after 5 s, unless the user has set another timeout.
pub fn patience(context: &Context) -> Duration {
    (context.settings.http_timeout / 6).max(Duration::from_secs(1))
}

/// The `METADATA` of each package in a live generation, by its identity's hash.
fn installed_files(environments: &Environments) -> HashMap<Sha256, PathBuf> {
    let mut files = HashMap::new();
    let targets = environments.targets();
    for generation in targets.iter().filter_map(|name| environments.current(name)) {
        let site = generation.site();
        for package in &generation.state.packages {
            if generation.still_has(package) {
                let file = site.join(&package.dist_info).join("METADATA");
                files.insert(package.identity.id, file);
            }
        }
    }
    files
}

fn wheels_of(entry: &LockedTarget) -> impl Iterator<Item = (&LockedPackage, Sha256)> {
    let wheels = entry.packages.iter().filter(|package| package.is_wheel());
    wheels.filter_map(|package| Some((package, package.sha256?)))
}

pub fn read_metadata(file: &Path, name: &PackageName) -> Option<Metadata> {
    wheel::parse_metadata(&std::fs::read(file).ok()?, name).ok()
}

/// The store finds a wheel by its hash alone. Indexes list the same bytes with and without a local
/// version, and never as two releases.
pub fn foreign_hash(package: &LockedPackage, contents: &WheelContents) -> Option<Flaw> {
    let stored = parse_wheel_name(&contents.file)?;
    let is_same = stored.name == package.name
        && stored.version.without_local() == package.version.clone().without_local();
    if is_same {
        return None;
    }
    Some(Flaw::ForeignHash(package.into(), contents.file.clone()))
}
