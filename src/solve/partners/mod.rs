//! Keeps a solution to the bounds that packages have on their partners.
//!
//! Such a bound holds only if its package is in the environment, and most solutions break none. So
//! the first solve leaves them all out. If its solution breaks one on torch, the next has an edge
//! for every bound on torch. If that leaves no solution, the bound to blame is waived, and becomes
//! a warning. The number of solves thus does not grow with the project.

mod disagreement;
mod enforcement;
mod review;

pub use disagreement::{Commitments, Disagreement};
pub use enforcement::{HeldBound, Partners};
pub use review::{Review, review};
