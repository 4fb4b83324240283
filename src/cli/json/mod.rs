//! The objects that `--json` prints.
//!
//! Scripts depend on these keys, so they are spelled out here, apart from the types that the rest
//! of gpuenv works with: renaming a field there cannot change the output. Values with a text form
//! of their own, such as versions, drivers and platforms, appear as that text.
//!
//! Keys are printed in alphabetical order, whatever the order of the fields. An `Option` is printed
//! as `null`, unless its field says to skip it.

mod lock;
mod warning;

pub use lock::{LockedTarget, Tree, Why};
pub use warning::warnings;
