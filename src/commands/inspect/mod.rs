//! `inspect`: what one build contains, and where it runs.
//!
//! `subject` reads the build that the user named, with the help of `find_wheel` if that is a
//! requirement. `inspection` then judges it for a machine.

mod find_wheel;
mod inspection;
mod subject;

pub use inspection::{Inspection, inspect};
pub use subject::InspectOptions;
