//! Finds the manifest that governs a folder.

use std::path::{Path, PathBuf};

use super::pyproject::PyProject;
use crate::error::{Error, ErrorCode};
use crate::text;

pub const GPUENV_TOML: &str = "gpuenv.toml";

/// A `pyproject.toml` without any of these tables only configures tools, such as a linter.
const PROJECT_TABLES: [&str; 5] = [
    "[project",
    "[tool.gpuenv",
    "[dependency-groups",
    "[tool.uv.workspace",
    "[tool.poetry",
];

/// The manifest in `folder` or the nearest folder above.
pub fn locate(folder: &Path) -> Option<PathBuf> {
    folder.ancestors().find_map(manifest_in)
}

fn manifest_in(folder: &Path) -> Option<PathBuf> {
    let ours = folder.join(GPUENV_TOML);
    if ours.exists() {
        return Some(ours);
    }
    let pyproject = folder.join(PyProject::FILE);
    describes_project(&pyproject).then_some(pyproject)
}

fn describes_project(pyproject: &Path) -> bool {
    if !pyproject.is_file() {
        return false;
    }
    match text::read(pyproject, text::LIMIT) {
        Ok(source) => {
            PROJECT_TABLES.iter().any(|table| source.contains(table)) || has_project_key(&source)
        }
        // Taking it makes the error known, where skipping it might select another project.
        Err(_) => true,
    }
}

/// For TOML's other spellings of those tables, such as `[ project ]` and `project.name = "a"`.
fn has_project_key(source: &str) -> bool {
    let Ok(root) = text::parse_toml::<toml::Value>(source, PyProject::FILE, ErrorCode::BadManifest)
    else {
        return false;
    };
    PROJECT_TABLES.iter().any(|header| {
        let mut keys = header.trim_start_matches('[').split('.');
        keys.try_fold(&root, |table, key| table.get(key)).is_some()
    })
}

/// The error for a folder that no manifest governs.
pub fn no_project(folder: &Path) -> Error {
    let message = format!(
        "there is no {GPUENV_TOML} or pyproject.toml in {} or above it",
        folder.display()
    );
    Error::input(ErrorCode::NoProject, message).hint("start one: gpuenv init")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gpuenv_toml_beats_a_pyproject_beside_it() {
        let root = tempfile::tempdir().unwrap();
        let ours = root.path().join("gpuenv.toml");
        fs_err::write(&ours, "").unwrap();
        fs_err::write(root.path().join("pyproject.toml"), "[project]").unwrap();
        assert_eq!(locate(root.path()), Some(ours));
    }

    #[test]
    fn a_pyproject_that_only_configures_tools_is_skipped() {
        let root = tempfile::tempdir().unwrap();
        let outer = root.path().join("pyproject.toml");
        let inner = root.path().join("scripts");
        fs_err::write(&outer, "[project]").unwrap();
        fs_err::create_dir(&inner).unwrap();
        fs_err::write(inner.join("pyproject.toml"), "[tool.ruff]").unwrap();
        assert_eq!(locate(&inner), Some(outer));
    }
}
