//! Installing into an environment that gpuenv did not make, with no manifest and no lock.
//!
//! 1. [`Destination`] finds the environment's folders, and refuses one that is not ours to change.
//! 2. `solve.rs` solves for the requirements, with the installed packages as the preferred builds.
//!    An installed package that the answer would disturb joins the next solve.
//! 3. `removal.rs` adds the GPU wheels that the new ones leave useless, or would clash with.
//! 4. The wheels are fetched, checked, and laid out in the folder of a [`Transaction`].
//! 5. `files.rs` works out which files go and which come, and the transaction moves them.
//!
//! Only the last step touches the environment, and it can be undone at any point.

mod destination;
mod files;
mod hooks;
mod install;
mod installed;
mod removal;
mod solve;
mod transaction;

pub use destination::{Destination, EnvironmentChoice, ExternallyManaged};
pub use install::{PipReport, PipRequest, install};
