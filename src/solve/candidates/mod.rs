//! A package's builds as the solver sees them: each judged once for the target, and put in the
//! order in which they are tried.

mod candidate;
mod file_choice;
mod list;
mod order;
mod rank;
mod rejection;
mod set;
mod timing;

pub use candidate::Candidate;
pub use list::CandidateList;
pub(super) use list::GpuFit;
pub use rejection::Rejection;
pub(super) use set::CandidateSet;
pub use timing::Timing;
