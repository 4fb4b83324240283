//! The trait through which the solver learns of builds and their metadata.

use std::sync::Arc;
use std::task::Poll;

use super::task::SolverTask;
use crate::error::{Error, Result};
use crate::model::{BuildInfo, File, Metadata, PackageName};

/// Answers the solver without blocking, so that many requests can be in flight at once.
///
/// A method may be asked the same thing many times. It must give the same answer each time, until
/// it says [`MetadataResponse::Revised`].
pub trait CandidateSource {
    /// A package's builds, the oldest first.
    fn builds(&self, task: &SolverTask, name: &PackageName) -> Poll<Result<Arc<[BuildInfo]>>>;

    /// The metadata of one file of a build.
    fn metadata(
        &self,
        task: &SolverTask,
        info: &BuildInfo,
        file: &Arc<File>,
        purpose: MetadataPurpose,
    ) -> Poll<Result<MetadataResponse>>;

    /// Does the project name a URL or a path for this package?
    fn is_direct(&self, name: &PackageName) -> bool;

    /// Blocks until something that was pending may be ready.
    fn wait(&self);
}

/// Why the solver asks for a build's metadata.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MetadataPurpose {
    /// It may need the answer later. The source must not download a wheel or run a build.
    Prefetch,
    /// It has chosen the build, and cannot go on without the answer.
    Decide,
}

pub enum MetadataResponse {
    Metadata(Arc<Metadata>),
    /// The metadata is malformed, so this build is passed over.
    Unreadable(Error),
    /// The file is not where it was expected, so this build is passed over.
    Absent,
    /// Only a download or a build can tell.
    Costly,
    /// Reading the file has changed what is known of the package's builds, so they must be asked
    /// for again.
    Revised,
}
