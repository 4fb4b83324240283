//! The Python that an environment is built on.
//!
//! [`provide`] first looks for one that this machine has, and asks each candidate what it is. If
//! none suits the lock, it fetches one of the standalone builds that the catalog lists.

mod fetch;
mod find;
mod interpreter;
mod isolated;
mod locations;
mod provision;
mod standalone;
mod sysconfig;
mod v1;

pub use fetch::{install_standalone, standalone_archive};
pub use find::PythonFinder;
pub use interpreter::Interpreter;
pub use isolated::isolated_command;
pub use provision::{provide, serves};
pub use standalone::{Standalone, Standalones, adapt_standalone};
