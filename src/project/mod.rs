//! The manifest, the settings and the lock: reading, writing, import and export.

mod conda;
mod edit;
mod export;
mod import;
mod lock;
mod manifest;
mod pyproject;
mod requirements;
mod schema;
mod uv_table;

pub use edit::ManifestEditor;
pub use export::{Located, pylock, requirements_txt};
pub use import::{ImportRules, ManifestDraft};
pub use lock::{Lock, LockedGpu, LockedPackage, LockedTarget};
pub use manifest::{Manifest, fingerprint};
pub use pyproject::PyProject;
pub use schema::{BuildSettings, IndexEntry, TargetName};
