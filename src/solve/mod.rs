//! Chooses one build of each package for a target, or explains why there is no such choice.
//!
//! [`solve`] does no I/O. It takes a [`SolverTask`] and the catalog's rules, asks a
//! [`CandidateSource`] for builds and metadata, and returns a [`Solution`] or a [`Refusal`].
//!
//! # The search
//!
//! The algorithm is PubGrub, as in uv. It picks an undecided package, tries its best version, and
//! adds that version's dependencies. When they conflict with earlier decisions, it works out which
//! decisions are to blame, remembers never to combine them again, and backtracks. If it finds that
//! the project itself is to blame, what it has remembered is a proof that there is no solution.
//!
//! PubGrub knows only packages, versions and ranges. GPUs are fitted into that in four ways.
//!
//! **A version is a build.** torch 2.4.1 has a build for each CUDA version, and old ones even share
//! a version number. So a package's builds stand in a [`CandidateList`], the oldest first, and what
//! PubGrub takes for a version is an index into it. Each [`Candidate`] is judged once for the
//! target. One that cannot serve stays in the list, with a [`Rejection`] for the refusal to quote.
//!
//! **An agreement is a package.** All GPU packages must share a CUDA major, and those compiled
//! against torch must share its CUDA version and C++ ABI. Each such topic is a virtual package: a
//! build for CUDA 12.4 "depends on" version 12 of the CUDA major. Two builds that disagree are then
//! an ordinary conflict. Their metadata is read in a later step, so a build that disagrees costs no
//! request.
//!
//! **A family is a package.** `cupy` means "whichever of cupy-cuda12x, cupy-cuda13x and so on suits
//! my GPU". Its list merges those of its members, and each entry depends on that member's build.
//!
//! **The order of decisions matters.** vllm caps torch, so it is decided first, then torch, then
//! torchvision, then the rest. To know in time which packages lead to a framework, a prefetcher
//! runs ahead along the likeliest builds, which also keeps many requests in flight.
//!
//! PubGrub starts again, with all that has been fetched, in four cases: the source revises what it
//! knows of a package, a package that keeps backtracking is moved ahead of the others, the
//! solution holds two packages that own the same files, of which one must stand in for both, or a
//! package's bound on a partner is to be enforced or waived.
//!
//! The steps grow with the number of builds that must be read, and not with its square. [`Effort`]
//! counts them, and keeps restarts and repeated decisions in proportion.
//!
//! # The files
//!
//! | Step | Files |
//! |---|---|
//! | The question | `task`, `source`, `problem`, `filter`, `bounds`, `extras` |
//! | Candidates | `candidates/`, `list_name`, `list_cache`, `prefetch`, `fetcher` |
//! | The graph | `node`, `edge`, `agreement`, `unavailable`, `dependencies`, `family`, `libraries`, `partners/` |
//! | The search | `solver` (start here), `fallback`, `search`, `trail`, `provider`, `state` |
//! | Its order | `priority`, `backtracking`, `effort` |
//! | The answer | `solution`, `extract`, `warnings`, `explain/` |

mod agreement;
mod backtracking;
mod bounds;
mod candidates;
mod dependencies;
mod edge;
mod effort;
mod explain;
mod extract;
mod extras;
mod fallback;
mod family;
mod fetcher;
mod filter;
mod libraries;
mod list_cache;
mod list_name;
mod node;
mod partners;
mod prefetch;
mod priority;
mod problem;
mod provider;
mod root_candidates;
mod search;
mod solution;
mod solver;
mod source;
mod state;
mod task;
mod trail;
mod unavailable;
mod warnings;

#[cfg(test)]
mod tests;

pub use candidates::{Candidate, Rejection, Timing};
pub use effort::Effort;
pub use explain::{ExplanationLine, Refusal};
pub use filter::RequirementFilter;
pub use partners::{Commitments, Disagreement};
pub use root_candidates::{RootCandidates, root_candidates};
pub use solution::{Pin, Solution};
pub use solver::{Outcome, candidate_list, solve};
pub use source::{CandidateSource, MetadataPurpose, MetadataResponse};
pub use task::{Preferences, PreferredBuild, Root, SolveMode, SolverTask};
