//! What a build requires: from its index, from its wheel, or from its source.

use std::cell::RefCell;
use std::collections::HashMap;
use std::slice;
use std::sync::Arc;
use std::task::{Poll, ready};

use url::Url;

use super::scanner::Scanner;
use super::sources::SourceState;
use crate::build::SourceFetcher;
use crate::error::{ErrorCode, Result};
use crate::model::{Build, BuildInfo, Dependency, File, IndexName, Metadata, PackageName, Rules};
use crate::registry::{Probe, Registry};
use crate::solve::{MetadataPurpose, MetadataResponse, SolverTask};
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
                        .remember(build, task.target.hardware.platform, facts);
                    MetadataResponse::Revised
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
                match self.recall(&build.name, file) {
                    Some(metadata) if self.scan_changes_nothing(task, info)? => {
                        MetadataResponse::Metadata(metadata)
                    }
                    _ => MetadataResponse::Revised,
                }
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

    /// Is the build as ordinary as it was taken to be? Then the solver need not start again, which
    /// it would otherwise do for each package of such a server.
    fn scan_changes_nothing(&self, task: &SolverTask, before: &BuildInfo) -> Result<bool> {
        let build = &before.build;
        let hardware = &task.target.hardware;
        let package_rules = self.rules.for_package(&build.name);
        let builds = slice::from_ref(build);
        let after = self
            .scanner
            .build_infos(&build.name, builds, hardware.platform)?;
        let is_ordinary = |info: &BuildInfo| {
            let facts = &info.facts;
            !facts.uses_cuda()
                && facts.built_for.is_none()
                && facts.links.is_empty()
                && facts.unreadable.is_empty()
                && facts.glibc.is_none_or(|needs| needs <= hardware.glibc)
        };
        Ok(package_rules.role.is_none()
            && package_rules.gpu_code.is_none()
            && is_ordinary(before)
            && after.iter().all(is_ordinary))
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
