//! What would run, when nothing does.
//!
//! Each hint is checked by solving again with its change made. Such a solve is speculative: it
//! downloads no wheel, and builds nothing.

mod hint;
mod pytorch_index;
mod release;
mod search;
mod what_if;

pub use hint::Hint;
pub use search::find_hints;
