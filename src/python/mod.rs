//! Finding, asking and fetching interpreters.

mod find;
mod interpreter;
mod standalone;

pub use find::Finder;
pub use interpreter::Interpreter;
pub use standalone::{Standalone, Standalones};
