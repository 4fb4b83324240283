//! From a lock to an environment.

pub mod cost;
pub mod lock;
pub mod prepare;
pub mod sync;
