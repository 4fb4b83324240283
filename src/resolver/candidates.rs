//! Answers the solver's two questions: which builds a package has, and what a build requires.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::sync::Arc;
use std::task::{Poll, ready};

use url::Url;

use super::origins::Origins;
use super::scanner::Scanner;
use super::sources::SourcePackages;
use crate::build::{BuildStack, SourceBuilder, SourceFetcher};
use crate::error::{ErrorCode, Result};
use crate::model::{
    Build, BuildInfo, Dependency, File, IndexName, Metadata, Origin, PackageName, Rules, Warning,
    WarningCode,
};
use crate::registry::{Probe, Registry, Scope};
use crate::solve::{CandidateSource, MetadataPurpose, MetadataResponse, SolverTask};
use crate::wheel;

/// The builds on offer to one target. Solves that differ only in their requirements or their policy
/// can share it.
pub struct Candidates<'a> {
    pub sources: SourcePackages<'a>,
    fetcher: SourceFetcher<'a>,
    registry: &'a Registry<'a>,
    rules: &'a Rules,
    scanner: Scanner<'a>,
    listings: RefCell<HashMap<ListingKey, Arc<[BuildInfo]>>>,
    /// What took a download or a build to learn. The registry remembers the rest.
    costly_metadata: RefCell<HashMap<(PackageName, Url), Arc<Metadata>>>,
    pytorch_index_was_empty: Cell<bool>,
}

#[derive(PartialEq, Eq, Hash)]
struct ListingKey {
    name: PackageName,
    uses_pytorch_index: bool,
    nightly: bool,
}

impl<'a> Candidates<'a> {
    pub(super) fn new(
        builder: SourceBuilder<'a>,
        scanner: Scanner<'a>,
        origins: Origins,
        stack: BuildStack,
    ) -> Self {
        Self {
            sources: SourcePackages::new(builder, origins, stack),
            fetcher: builder.fetcher,
            registry: scanner.registry,
            rules: builder.rules,
            scanner,
            listings: RefCell::default(),
            costly_metadata: RefCell::default(),
            pytorch_index_was_empty: Cell::new(false),
        }
    }

    /// Drops the lists of builds, so that the next solve sees what has been learned since.
    pub fn forget_listings(&self) {
        self.listings.borrow_mut().clear();
    }

    /// A package's builds, waiting for the index if need be.
    pub fn wait_for_builds(
        &self,
        task: &SolverTask,
        name: &PackageName,
    ) -> Result<Arc<[BuildInfo]>> {
        self.registry.until_ready(|| self.builds(task, name))
    }

    /// The PyTorch index answers 403 for what it lacks, so a proxy that forbids everything looks
    /// just like an empty index.
    pub fn empty_index_warning(&self) -> Option<Warning> {
        if !self.pytorch_index_was_empty.get() {
            return None;
        }
        let framework = self.rules.primary_framework.as_ref()?;
        let message = format!(
            "the PyTorch index lists no {framework}, so only the default index's builds were \
             considered; check GPUENV_PYTORCH_URL, or set it to `off`"
        );
        Some(Warning::new(WarningCode::PytorchIndex, message))
    }

    fn direct_build(
        &self,
        task: &SolverTask,
        name: &PackageName,
        origin: &Origin,
    ) -> Result<Arc<Build>> {
        let direct = self
            .sources
            .direct_build(task, name, origin)
            .map_err(|error| error.about(format!("{name} @ {origin}")))?;
        if let Some(metadata) = direct.metadata
            && let Some(file) = direct.build.files.first()
        {
            self.remember(name, file, metadata);
        }
        Ok(Arc::new(direct.build))
    }

    fn poll_index_builds(
        &self,
        task: &SolverTask,
        name: &PackageName,
    ) -> Poll<Result<Vec<Arc<Build>>>> {
        let package_rules = self.rules.for_package(name);
        let ordinary = self.registry.poll_builds(name, Scope::Ordinary);
        if !task.uses_pytorch_index
            || !package_rules.pytorch_index
            || self.registry.is_pinned_to_index(name)
        {
            return ordinary.map_ok(|builds| builds.to_vec());
        }
        // Both requests are under way before either is waited for.
        let nightly = task.policy.nightly && package_rules.nightly;
        let variants = self.registry.poll_builds(name, Scope::Pytorch { nightly });
        let mut builds = ready!(ordinary)?.to_vec();
        let variants = ready!(variants)?;

        if variants.is_empty()
            && !nightly
            && self.rules.is_primary_framework(name)
            && self.registry.indexes().mirror.is_none()
        {
            self.pytorch_index_was_empty.set(true);
        }
        // Asking for nightlies must not end in a stable release that happens to fit.
        if nightly && package_rules.role.is_some() {
            builds.clear();
        }
        builds.extend(variants.iter().cloned());
        builds.sort_by(|a, b| (&a.version, &a.index).cmp(&(&b.version, &b.index)));
        Poll::Ready(Ok(builds))
    }

    fn source_metadata(
        &self,
        task: &SolverTask,
        build: &Build,
        file: &File,
        purpose: MetadataPurpose,
    ) -> Result<MetadataResponse> {
        if purpose == MetadataPurpose::Prefetch {
            return Ok(MetadataResponse::Costly);
        }
        // A package with an origin was asked when its build was listed.
        if build.index != IndexName::Direct {
            let revision = self.fetcher.archive_revision(file)?;
            match self.sources.archive_metadata(task, build, &revision) {
                Ok(Some(metadata)) => {
                    self.remember(&build.name, file, metadata.clone());
                    return Ok(MetadataResponse::Metadata(metadata));
                }
                Ok(None) if self.sources.awaits_framework() => {}
                Ok(None) => return Ok(MetadataResponse::Costly),
                Err(error) if error.code == ErrorCode::BadMetadata => {
                    return Ok(MetadataResponse::Unreadable(error.about(&file.name)));
                }
                Err(error) => return Err(error),
            }
        }
        // Until its backend can be asked, all that is known is that it needs the framework.
        let framework = self.rules.primary_framework.iter();
        let requires = framework.map(|name| Dependency::bare(name).requirement);
        Ok(MetadataResponse::Metadata(Arc::new(Metadata {
            requires: requires.collect(),
            requires_python: None,
        })))
    }

    fn poll_wheel_metadata(
        &self,
        task: &SolverTask,
        info: &BuildInfo,
        file: &Arc<File>,
        purpose: MetadataPurpose,
    ) -> Poll<Result<MetadataResponse>> {
        let build = &info.build;
        let is_deciding = purpose == MetadataPurpose::Decide;
        let probe = self.probe_for(task, info);
        let response = match ready!(self.registry.poll_wheel_metadata(build, file, probe)) {
            Ok(Some(fetched)) => match fetched.probed {
                Some(facts) if is_deciding && facts.is_measured() => {
                    self.scanner
                        .remember(build, task.target.hardware.platform, facts);
                    self.revise(&build.name)
                }
                _ => {
                    let metadata = self.sources.wheel_metadata(task, build, fetched.metadata)?;
                    MetadataResponse::Metadata(metadata)
                }
            },
            // The server has neither metadata files nor ranges.
            Ok(None) if is_deciding && !task.is_speculative() => {
                if probe == Probe::ReadRecord {
                    self.scanner.count_download(build, file)?;
                }
                self.download_for_metadata(task, build, file)?;
                self.revise(&build.name)
            }
            Ok(None) => MetadataResponse::Costly,
            Err(error) if error.code == ErrorCode::BadMetadata => {
                MetadataResponse::Unreadable(error)
            }
            Err(error) => return Poll::Ready(Err(error)),
        };
        Poll::Ready(Ok(response))
    }

    /// Some frameworks keep a record of their compiler flags, which is far cheaper than a scan.
    fn probe_for(&self, task: &SolverTask, info: &BuildInfo) -> Probe {
        if self.rules.for_package(&info.build.name).can_probe()
            && !info.facts.is_measured()
            && task.target.hardware.platform.is_linux()
            && !info.build.is_labelled_cpu()
        {
            Probe::ReadRecord
        } else {
            Probe::Skip
        }
    }

    fn download_for_metadata(
        &self,
        task: &SolverTask,
        build: &Arc<Build>,
        file: &File,
    ) -> Result<()> {
        for entry in self
            .scanner
            .scan(&[(build, file)], task.target.hardware.platform)?
        {
            let metadata = wheel::parse_metadata(&entry.metadata()?, &build.name)
                .map_err(|error| error.about(&file.name))?;
            let metadata = self
                .sources
                .wheel_metadata(task, build, Arc::new(metadata))?;
            self.remember(&build.name, file, metadata);
        }
        Ok(())
    }

    /// Tells the solver that more is now known of a package's builds.
    fn revise(&self, name: &PackageName) -> MetadataResponse {
        self.listings
            .borrow_mut()
            .retain(|key, _| key.name != *name);
        MetadataResponse::Revised
    }

    fn remember(&self, name: &PackageName, file: &File, metadata: Arc<Metadata>) {
        let mut known = self.costly_metadata.borrow_mut();
        known.insert((name.clone(), file.url()), metadata);
    }

    fn recall(&self, name: &PackageName, file: &File) -> Option<Arc<Metadata>> {
        let known = self.costly_metadata.borrow();
        // Most solves have none, and making the key means parsing a URL.
        if known.is_empty() {
            return None;
        }
        known.get(&(name.clone(), file.url())).cloned()
    }
}

impl CandidateSource for Candidates<'_> {
    fn builds(&self, task: &SolverTask, name: &PackageName) -> Poll<Result<Arc<[BuildInfo]>>> {
        let key = ListingKey {
            name: name.clone(),
            uses_pytorch_index: task.uses_pytorch_index,
            nightly: task.policy.nightly,
        };
        if let Some(infos) = self.listings.borrow().get(&key) {
            return Poll::Ready(Ok(infos.clone()));
        }
        let builds = match self.sources.origin(name) {
            Some(origin) => vec![self.direct_build(task, name, &origin)?],
            None => ready!(self.poll_index_builds(task, name))?,
        };
        let platform = task.target.hardware.platform;
        let infos: Arc<[_]> = self.scanner.build_infos(name, &builds, platform)?.into();
        self.listings.borrow_mut().insert(key, infos.clone());
        Poll::Ready(Ok(infos))
    }

    fn metadata(
        &self,
        task: &SolverTask,
        info: &BuildInfo,
        file: &Arc<File>,
        purpose: MetadataPurpose,
    ) -> Poll<Result<MetadataResponse>> {
        let response = match self.recall(&info.build.name, file) {
            Some(metadata) => MetadataResponse::Metadata(metadata),
            None if file.wheel.is_none() => {
                self.source_metadata(task, &info.build, file, purpose)?
            }
            None => ready!(self.poll_wheel_metadata(task, info, file, purpose))?,
        };
        // The solver may already hold an index's builds of a package that now has an origin.
        if purpose == MetadataPurpose::Decide
            && info.build.index == IndexName::Direct
            && self.sources.take_new_origins()
        {
            self.forget_listings();
            return Poll::Ready(Ok(MetadataResponse::Revised));
        }
        Poll::Ready(Ok(response))
    }

    fn is_direct(&self, name: &PackageName) -> bool {
        self.sources.origin(name).is_some()
    }

    fn wait(&self) {
        self.registry.wait();
    }
}
