//! A new manifest, from the files that a project has for other tools.
//!
//! Each format has a reader, which turns a file into the statements of `statement.rs` and knows
//! nothing of manifests. [`ManifestDraft`] collects them. On the way, whatever describes the GPU of
//! the files' author is replaced by what lets gpuenv choose, and a note tells the user so.
//!
//! To import another format, write its reader and call it from [`ManifestDraft::read`].

mod conda;
mod draft;
mod indexes;
mod line;
mod note;
mod portable;
mod requirements;
mod requirements_syntax;
mod rules;
mod statement;
mod unnamed;
mod yaml;

pub use draft::ManifestDraft;
pub use rules::ImportRules;
pub use unnamed::UnnamedRequirement;
