//! A new manifest, from the files that a project has for other tools.
//!
//! Each format has a reader, which turns a file into the statements of `statement.rs` and knows
//! nothing of manifests. [`ManifestDraft`] collects them. On the way, whatever describes the GPU of
//! the files' author is replaced by what lets gpuenv choose, and a note tells the user so.
//!
//! To import another format, write its reader and call it from [`ManifestDraft::read`].

mod code_imports;
mod conda;
mod discover;
mod draft;
mod format;
mod indexes;
mod line;
mod note;
mod package;
mod pipfile;
mod portable;
mod requirements;
mod requirements_syntax;
mod rules;
mod settings;
mod source_flags;
mod statement;
mod trim;
mod unnamed;
mod yaml;

pub use code_imports::CodeImports;
pub use conda::CondaMap;
pub use discover::{DependencyFiles, dependency_files};
pub use draft::{ImportTables, ManifestDraft};
pub use note::ChangeReason;
pub use requirements_syntax::package_selection;
pub use settings::DraftSettings;
pub use source_flags::SourceFlags;
pub use unnamed::UnnamedRequirement;
