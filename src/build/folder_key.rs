//! The key of a revision, which for a local folder covers every file that its build may read.
//!
//! Format 1 hashes a folder's Python files and what it compiles. The other files are added to that
//! key, so a folder that has none keeps its key, its cached wheel and its environments.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::folder_files::{FileStates, unignored_files};
use super::folder_history::FolderHistory;
use super::revision::{SourceKind, SourceRevision};
use super::tree::source_files;
use super::v1;
use crate::disk;
use crate::model::Sha256;

/// Format 1 hashes these at the top of a folder, without their comments and gpuenv's own table.
const METADATA_FILES: [&str; 4] = [
    "pyproject.toml",
    "requirements.txt",
    "setup.cfg",
    "setup.py",
];
/// Files that steer a compiler.
const BUILD_SCRIPTS: [&str; 7] = [
    "CMakeLists.txt",
    "Cargo.lock",
    "Cargo.toml",
    "Makefile",
    "meson.build",
    "meson.options",
    "meson_options.txt",
];
/// What a build compiles or includes, beside [`v1::COMPILED`].
const ALSO_COMPILED: [&str; 14] = [
    "cl", "cmake", "f", "f90", "hh", "hip", "hxx", "i", "inc", "inl", "ipp", "pxi", "pyf", "tpp",
];

/// A hash that changes whenever a revision must be built again.
pub fn revision_key(revision: &SourceRevision, cache: &Path) -> Sha256 {
    let SourceKind::Folder { path, editable } = &revision.kind else {
        return v1::revision_key(revision, &[]);
    };
    let sources = source_files(path);
    let key = v1::revision_key(revision, &sources);
    // Most editable projects are plain Python, and every install comes this way.
    if *editable
        && revision.subdirectory.is_none()
        && !sources.iter().any(|file| is_compiler_input(file))
    {
        return key;
    }

    let history = FolderHistory::read(cache, path);
    let mut files: BTreeSet<PathBuf> = unignored_files(path).into_iter().collect();
    if *editable {
        let is_metadata = |file: &Path| METADATA_FILES.contains(&disk::file_name(file));
        files.retain(|file| is_compiler_input(file) || is_metadata(file));
    } else {
        files.extend(history.packaged_files());
    }
    for file in sources.iter().filter(|file| v1::hashes(file, revision)) {
        files.remove(file);
    }
    for name in METADATA_FILES {
        files.remove(&path.join(name));
    }

    let mut lines = String::new();
    let mut states = FileStates::new();
    for file in files {
        if !history.is_output(&file)
            && let Some(state) = states.of(&file)
        {
            lines += &format!("\n{} {state}", file.display());
        }
    }
    if lines.is_empty() {
        return key;
    }
    Sha256::of(format!("{key}{lines}"))
}

fn is_compiler_input(file: &Path) -> bool {
    let name = disk::file_name(file);
    let extension = name.rsplit_once('.').map(|(_, extension)| extension);
    BUILD_SCRIPTS.contains(&name)
        || extension.is_some_and(|end| v1::COMPILED.contains(&end) || ALSO_COMPILED.contains(&end))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::folder_with;

    /// Does writing `file` change the key of a folder that has a C file?
    fn changes_key(file: &str, editable: bool) -> bool {
        let cache = tempfile::tempdir().unwrap();
        let folder = folder_with(&[("pyproject.toml", ""), ("a.c", "")]);
        let path = folder.path().to_owned();
        let revision = SourceRevision {
            kind: SourceKind::Folder { path, editable },
            subdirectory: None,
        };
        let before = revision_key(&revision, cache.path());
        disk::write(&folder.path().join(file), b"# text").unwrap();
        revision_key(&revision, cache.path()) != before
    }

    #[test]
    fn data_counts_unless_the_folder_is_editable() {
        assert!(changes_key("lib/a.yaml", false));
        assert!(!changes_key("lib/a.yaml", true));
    }

    #[test]
    fn what_steers_a_compiler_counts_in_an_editable_folder() {
        for file in ["CMakeLists.txt", "csrc/a.inl", "csrc/target/a.cu"] {
            assert!(changes_key(file, true), "{file}");
        }
    }

    #[test]
    fn neither_a_lock_nor_a_comment_in_pyproject_toml_counts() {
        assert!(!changes_key("gpuenv.lock", false));
        assert!(!changes_key("pyproject.toml", false));
    }
}
