//! A project's files: the manifest that a person writes, the lock that gpuenv writes, and other
//! tools' formats, which are imported into the one and exported from the other.

pub mod code;
mod export;
mod foreign_lock;
mod import;
mod lease;
mod lock;
mod manifest;
mod relative_path;
mod table_entry;
mod target_name;

pub use export::{ExportedPackage, to_pylock, to_requirements_txt};
pub use foreign_lock::ForeignLock;
pub use import::{
    ChangeReason, CodeImports, CondaMap, DependencyFiles, DraftSettings, ImportTables,
    ManifestDraft, SourceFlags, UnnamedRequirement, dependency_files, package_selection,
};
pub use lease::ProjectLease;
#[cfg(test)]
pub use lock::Asked;
pub use lock::{
    AskedEntry, IncompatibleTarget, Lock, LockedGpu, LockedPackage, LockedTarget, LockedTool,
    MissingDependency, fingerprint, is_plain_name,
};
pub use manifest::{
    BuildSettings, DeclaredHardware, DependencyEntry, Manifest, ManifestEditor, PyProject,
    script_block,
};
pub use target_name::TargetName;
