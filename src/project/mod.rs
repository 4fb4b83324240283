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

pub use edit::{DeclaredHardware, ManifestEditor};
pub use export::{
    ExportedPackage, Located, pylock, requirements_txt, to_pylock, to_requirements_txt,
};
pub use import::{ImportRules, ManifestDraft};
pub use lock::{
    Asked, AskedEntry, IncompatibleTarget, Lock, LockedGpu, LockedPackage, LockedTarget,
    MissingDependency,
};
pub use manifest::{Manifest, fingerprint};
pub use pyproject::PyProject;
pub use schema::{BuildSettings, IndexEntry, TargetName};
