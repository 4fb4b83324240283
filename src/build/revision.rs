//! A source package in one definite state.

use std::path::{Path, PathBuf};

use crate::model::File;

/// An archive with its hash, a commit, or a folder as it is now.
#[derive(Debug, Clone)]
pub struct SourceRevision {
    pub kind: SourceKind,
    /// Where the package lies within that, from `#subdirectory=`.
    pub subdirectory: Option<String>,
}

#[derive(Debug, Clone)]
pub enum SourceKind {
    Archive(Box<File>),
    Git { repository: String, commit: String },
    Folder { path: PathBuf, editable: bool },
}

impl SourceRevision {
    pub fn is_archive(&self) -> bool {
        matches!(self.kind, SourceKind::Archive(_))
    }

    pub fn is_editable(&self) -> bool {
        matches!(self.kind, SourceKind::Folder { editable: true, .. })
    }

    /// The user's own folder, unless the build gets a copy of the files.
    pub fn folder(&self) -> Option<&Path> {
        match &self.kind {
            SourceKind::Folder { path, .. } => Some(path),
            SourceKind::Archive(_) | SourceKind::Git { .. } => None,
        }
    }

    pub fn commit(&self) -> Option<&str> {
        match &self.kind {
            SourceKind::Git { commit, .. } => Some(commit),
            SourceKind::Archive(_) | SourceKind::Folder { .. } => None,
        }
    }
}
