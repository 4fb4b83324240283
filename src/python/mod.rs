//! Finding, asking and fetching interpreters.

mod find;
mod interpreter;
pub mod provision;
mod standalone;

pub use find::PythonFinder;
pub use interpreter::Interpreter;
pub use provision::{provide, serves};
pub use standalone::{Standalone, Standalones};
