//! The manifest, the settings and the lock: reading, writing, import and export.

mod conda;
mod edit;
mod export;
mod import;
mod lock;
mod manifest;
mod other_tools;
mod pyproject;
mod requirements;
mod schema;
mod settings;
mod uv_table;

pub use edit::Editor;
pub use export::{Located, pylock, requirements_txt};
pub use import::{Draft, ImportRules};
pub use lock::{Lock, LockedGpu, LockedPackage, LockedTarget};
pub use manifest::{Manifest, fingerprint};
pub use pyproject::PyProject;
pub use schema::{Recipe, TargetName};
pub use settings::{Flags, LinkMode, Settings, address};
