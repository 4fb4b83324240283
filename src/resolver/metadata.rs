//! What a build requires: from its index, from its wheel, or from its source.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;
use std::task::{Poll, ready};

use url::Url;

use super::scanner::{ChosenWheel, Scanner};
use super::sources::SourceState;
use crate::build::SourceFetcher;
use crate::error::{ErrorCode, Result};
use crate::model::{Build, BuildInfo, Dependency, File, IndexName, Metadata, PackageName, Rules};
use crate::registry::{Probe, Registry};
use crate::solve::{MetadataPurpose, MetadataResponse, SolveMode, SolverTask};
use crate::wheel;

/// The metadata that took a download or a build to learn. The registry remembers the rest.
pub type CostlyMetadata = RefCell<HashMap<(PackageName, Url), Arc<Metadata>>>;

pub struct MetadataReader<'a> {
    pub sources: &'a SourceState<'a>,
    pub fetcher: SourceFetcher<'a>,
    pub registry: &'a Registry<'a>,
    pub rules: &'a Rules,
    pub scanner: Scanner<'a>,
    pub costly: &'a CostlyMetadata,
}

impl MetadataReader<'_> {
    /// The answer is `Revised` if reading it has also shown more of the build's GPU code.
    pub fn poll(
        &self,
        task: &SolverTask,
        info: &BuildInfo,
        file: &Arc<File>,
        purpose: MetadataPurpose,
    ) -> Poll<Result<MetadataResponse>> {
        match self.recall(&info.build.name, file) {
            Some(metadata) => Poll::Ready(Ok(MetadataResponse::Metadata(metadata))),
            None if file.wheel.is_none() => {
                Poll::Ready(self.source_metadata(task, &info.build, file, purpose))
            }
            None => self.poll_wheel_metadata(task, info, file, purpose),
        }
    }

    fn source_metadata(
        &self,
        task: &SolverTask,
        build: &Build,
        file: &File,
        purpose: MetadataPurpose,
    ) -> Result<MetadataResponse> {
        if let Some(metadata) = self.rules.sources.metadata(build) {
            return Ok(MetadataResponse::Metadata(Arc::new(metadata)));
        }
        if purpose == MetadataPurpose::Prefetch {
            return Ok(MetadataResponse::Costly);
        }
        if task.mode == SolveMode::Survey {
            return Ok(MetadataResponse::Metadata(Arc::default()));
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
            ..Metadata::default()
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
                        .remember_probe(build, task.target.hardware.platform, facts);
                    MetadataResponse::Revised
                }
                _ => {
                    let metadata = self.sources.wheel_metadata(task, build, fetched.metadata)?;
                    MetadataResponse::Metadata(metadata)
                }
            },
            // The server has neither metadata files nor ranges.
            Ok(None) => self.unserved_metadata(task, info, file, purpose)?,
            Err(error) if error.code == ErrorCode::BadMetadata => {
                MetadataResponse::Unreadable(error)
            }
            // No page lists some of upstream's wheels, so only asking shows whether one is there.
            Err(error)
                if error.code == ErrorCode::NotFound && build.index == IndexName::Prebuilt =>
            {
                MetadataResponse::Absent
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

    /// What to do about a wheel whose metadata only a download of it would give.
    fn unserved_metadata(
        &self,
        task: &SolverTask,
        info: &BuildInfo,
        file: &File,
        purpose: MetadataPurpose,
    ) -> Result<MetadataResponse> {
        let build = &info.build;
        let records = self.scanner.catalog.builds(&build.name)?;
        if let Some(headers) = records.metadata(build, task.target.hardware.platform) {
            return self.parse_and_remember(task, build, file, headers.as_bytes());
        }
        if purpose == MetadataPurpose::Decide && task.mode == SolveMode::Survey {
            return Ok(MetadataResponse::Metadata(Arc::default()));
        }
        if purpose != MetadataPurpose::Decide || task.is_speculative() {
            return Ok(MetadataResponse::Costly);
        }
        if self.probe_for(task, info) == Probe::ReadRecord {
            self.scanner.read(&[ChosenWheel { build, file }], task)?;
            return Ok(MetadataResponse::Revised);
        }
        match self.registry.download(&[file])?.first() {
            Some(entry) => self.parse_and_remember(task, build, file, &entry.metadata()?),
            None => Ok(MetadataResponse::Costly),
        }
    }

    fn parse_and_remember(
        &self,
        task: &SolverTask,
        build: &Build,
        file: &File,
        bytes: &[u8],
    ) -> Result<MetadataResponse> {
        let metadata = match wheel::parse_metadata(bytes, &build.name) {
            Ok(metadata) => Arc::new(metadata),
            Err(error) => return Ok(MetadataResponse::Unreadable(error.about(&file.name))),
        };
        let metadata = self.sources.wheel_metadata(task, build, metadata)?;
        self.remember(&build.name, file, metadata.clone());
        Ok(MetadataResponse::Metadata(metadata))
    }

    pub fn remember(&self, name: &PackageName, file: &File, metadata: Arc<Metadata>) {
        let mut known = self.costly.borrow_mut();
        known.insert((name.clone(), file.url()), metadata);
    }

    fn recall(&self, name: &PackageName, file: &File) -> Option<Arc<Metadata>> {
        let known = self.costly.borrow();
        // Most solves have none, and making the key means parsing a URL.
        if known.is_empty() {
            return None;
        }
        known.get(&(name.clone(), file.url())).cloned()
    }
}
