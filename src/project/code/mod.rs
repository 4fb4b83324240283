//! What a project's Python files import. They are read, and never run.

mod sources;
mod statement;
mod usage;

pub use sources::{MAX_SOURCES, OwnModule, Source, Sources, is_for_side_task};
pub use statement::{Statement, root_of};
pub use usage::{ModuleUse, module_uses};
