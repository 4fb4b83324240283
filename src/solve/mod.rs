//! PubGrub over builds, and its explanations. No I/O: it asks a [`CandidateSource`] for candidates.
//!
//! A package's builds stand on a *shelf*, in order of version, and a PubGrub version is a place on that shelf. So two
//! builds can share a version, and a range has no gaps between neighbours. Each candidate is judged once, for the
//! target; one that cannot serve keeps its place, with a typed reason for the explanation to read.
//!
//! What packages must agree on (one CUDA major, the host's CUDA version and C++ ABI) is a virtual package on which
//! each of them depends. For such a package, choosing a build and reading its metadata are two steps, so that a build
//! which disagrees costs no request.
//!
//! A *scout* runs ahead along the likeliest choices. It keeps many requests in flight, and finds the packages that
//! lead to a framework, which are decided before it.

mod agreement;
mod edges;
mod explain;
mod picks;
mod provider;
mod scout;
mod shelf;
mod solution;

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::task::Poll;

use pubgrub::PubGrubError;

pub use explain::{ExplanationLine, Refusal};
use provider::{Node, Solver, Stop};
pub use shelf::{Candidate, CandidateList, Rejection};
pub use solution::{Pin, Solution};

use crate::error::{Error, Result};
use crate::model::{
    BuildInfo, ExtraOrGroup, File, IndexName, Metadata, PackageName, Policy, Requirement, Rules,
    Target, Version,
};

#[derive(Debug, Clone)]
pub struct SolverTask {
    pub target: Target,
    pub policy: Policy,
    pub roots: Vec<(Option<ExtraOrGroup>, Requirement)>,
    pub preferences: Preferences,
    /// Whether the PyTorch index's builds are candidates.
    pub uses_pytorch_index: bool,
    pub mode: SolveMode,
}

/// The builds to prefer to newer ones.
#[derive(Debug, Clone, Default)]
pub struct Preferences {
    pub locked: BTreeMap<PackageName, (Version, IndexName)>,
    /// The CUDA major of the locked frameworks.
    pub major: Option<u8>,
    /// What other targets have. It counts only for packages that the hardware does not touch.
    pub shared: BTreeMap<PackageName, Version>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SolveMode {
    Real,
    /// Nobody has said what GPU there is, so needing a GPU package is an error.
    GpuUnknown,
    /// A question for a hint. Nothing is downloaded or built for it.
    WhatIf,
    /// Like `WhatIf`, and as if every build ran. It shows what the hardware holds back.
    AnyHardware,
}

impl SolverTask {
    pub fn new(
        target: Target,
        policy: Policy,
        roots: impl IntoIterator<Item = Requirement>,
    ) -> Self {
        let roots = roots
            .into_iter()
            .map(|requirement| (None, requirement))
            .collect();
        Self {
            target,
            policy,
            roots,
            preferences: Preferences::default(),
            uses_pytorch_index: false,
            mode: SolveMode::Real,
        }
    }

    pub fn is_speculative(&self) -> bool {
        matches!(self.mode, SolveMode::WhatIf | SolveMode::AnyHardware)
    }
}

/// Every method may be asked the same thing many times, and gives the same answer until it says [`MetadataResponse::Revised`].
pub trait CandidateSource {
    /// A package's builds, the oldest first.
    fn builds(&self, task: &SolverTask, name: &PackageName) -> Poll<Result<Arc<[BuildInfo]>>>;
    fn metadata(
        &self,
        task: &SolverTask,
        info: &BuildInfo,
        file: &Arc<File>,
        purpose: MetadataPurpose,
    ) -> Poll<Result<MetadataResponse>>;
    /// Does the project name an address or a path for it?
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
    /// The package's metadata is malformed, so this build is passed over.
    Unreadable(Error),
    /// Only a download or a build can tell.
    Costly,
    /// A probe has changed the package's offers.
    Revised,
}

pub type Outcome = std::result::Result<Solution, Refusal>;

pub fn solve(task: &SolverTask, book: &Rules, source: &dyn CandidateSource) -> Result<Outcome> {
    let mut solver = Solver::new(task, book, source)?;
    loop {
        match pubgrub::resolve(&solver, Node::Root, 0_u32) {
            Ok(chosen) => {
                let solution = Solution::of(&solver, &chosen);
                if !solver.replace_stand_ins(&solution) {
                    return Ok(Ok(solution));
                }
            }
            Err(PubGrubError::NoSolution(proof)) => return Refusal::of(&solver, &proof).map(Err),
            Err(
                PubGrubError::ErrorRetrievingDependencies { source: stop, .. }
                | PubGrubError::ErrorChoosingVersion { source: stop, .. }
                | PubGrubError::ErrorInShouldCancel(stop),
            ) => match stop {
                Stop::Again => {}
                Stop::Failed(error) => return Err(error),
            },
        }
        solver.start_over();
    }
}
