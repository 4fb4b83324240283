//! The solver's source of builds: the indexes' listings, and the packages with an origin.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;
use std::task::{Poll, ready};

use super::index_builds::IndexBuilds;
use super::installed::InstalledBuild;
use super::metadata::{CostlyMetadata, MetadataReader};
use super::origins::Origins;
use super::scanner::Scanner;
use super::sources::SourceState;
use crate::build::{BuildStack, SourceBuilder, SourceFetcher};
use crate::error::{Error, ErrorCode, Result};
use crate::lock_check::IndexChange;
use crate::model::{Build, BuildInfo, File, IndexName, Origin, PackageName, Rules, Warning};
use crate::registry::{Registry, Scope};
use crate::solve::{CandidateSource, MetadataPurpose, MetadataResponse, SolverTask};

/// It remembers what it has learned, and any solves for the same platform and origins can share it.
pub struct Candidates<'a> {
    pub sources: SourceState<'a>,
    pub indexes: IndexBuilds<'a>,
    /// The packages that are not to be looked for, each with the unknown index that it was locked from.
    pub undeclared: HashMap<PackageName, IndexName>,
    pub installed: HashMap<PackageName, InstalledBuild>,
    fetcher: SourceFetcher<'a>,
    registry: &'a Registry<'a>,
    rules: &'a Rules,
    scanner: Scanner<'a>,
    listings: RefCell<HashMap<ListingKey, Arc<[BuildInfo]>>>,
    costly_metadata: CostlyMetadata,
}

#[derive(PartialEq, Eq, Hash)]
struct ListingKey {
    name: PackageName,
    /// A pin may hold for one Python and not for the next.
    scope: Scope,
    uses_pytorch_index: bool,
    nightly: bool,
    prebuilt: bool,
}

impl<'a> Candidates<'a> {
    pub(super) fn new(
        builder: SourceBuilder<'a>,
        scanner: Scanner<'a>,
        origins: Origins,
        stack: BuildStack,
    ) -> Self {
        Self {
            sources: SourceState::new(builder, origins, stack),
            indexes: IndexBuilds::new(scanner.registry, builder.rules),
            undeclared: HashMap::new(),
            installed: HashMap::new(),
            fetcher: builder.fetcher,
            registry: scanner.registry,
            rules: builder.rules,
            scanner,
            listings: RefCell::default(),
            costly_metadata: RefCell::default(),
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

    /// The warning for a PyTorch index that has turned out to list nothing.
    pub fn empty_index_warning(&self) -> Option<Warning> {
        self.indexes.empty_index_warning()
    }

    fn check_is_declared(&self, name: &PackageName) -> Result<()> {
        let Some(index) = self.undeclared.get(name) else {
            return Ok(());
        };
        let change = IndexChange::Undeclared(name.clone(), index.clone());
        Err(
            Error::input(ErrorCode::UnknownIndex, format!("the lock {change}"))
                .hint("declare it there; or, to use the other indexes, run `gpuenv resolve`"),
        )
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
            self.metadata_reader().remember(name, file, metadata);
        }
        Ok(Arc::new(direct.build))
    }

    fn metadata_reader(&self) -> MetadataReader<'_> {
        MetadataReader {
            sources: &self.sources,
            fetcher: self.fetcher,
            registry: self.registry,
            rules: self.rules,
            scanner: self.scanner,
            costly: &self.costly_metadata,
        }
    }
}

impl CandidateSource for Candidates<'_> {
    fn builds(&self, task: &SolverTask, name: &PackageName) -> Poll<Result<Arc<[BuildInfo]>>> {
        let key = ListingKey {
            name: name.clone(),
            scope: self.indexes.scope(task, name)?,
            uses_pytorch_index: task.uses_pytorch_index,
            nightly: task.policy.nightly,
            prebuilt: task.policy.prebuilt,
        };
        if let Some(infos) = self.listings.borrow().get(&key) {
            return Poll::Ready(Ok(infos.clone()));
        }
        let origin = self.sources.origin(name);
        let installed = self.installed.get(name).filter(|_| origin.is_none());
        let mut builds = match origin {
            Some(origin) => vec![self.direct_build(task, name, &origin)?],
            None if installed.is_some_and(|build| build.is_only_choice) => Vec::new(),
            None => {
                self.check_is_declared(name)?;
                ready!(self.indexes.poll(task, name, &key.scope))?
            }
        };
        if self.rules.for_package(name).toolkit_is_version {
            // There is no CUDA 0: such a release only reserves the name, and would suit any GPU.
            builds.retain(|build| build.version.release().first() != Some(&0));
        }
        let platform = task.target.hardware.platform;
        let mut infos = self.scanner.build_infos(name, &builds, platform)?;
        if let Some(installed) = installed {
            installed.insert_into(&mut infos);
        }
        let infos: Arc<[_]> = infos.into();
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
        if info.build.index == IndexName::Installed
            && let Some(installed) = self.installed.get(&info.build.name)
        {
            return Poll::Ready(Ok(MetadataResponse::Metadata(installed.metadata.clone())));
        }
        let response = ready!(self.metadata_reader().poll(task, info, file, purpose))?;
        if let MetadataResponse::Revised = response {
            self.listings
                .borrow_mut()
                .retain(|key, _| key.name != info.build.name);
        }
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
