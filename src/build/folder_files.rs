//! Which files of a local source folder go into its build, and what state each is in.

use std::ffi::OsStr;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use ignore::{DirEntry, WalkBuilder};

/// A project's folder may hold a data set. What a wheel takes from beyond these counts all the same.
const MAX_FILES: usize = 50_000;
/// A larger file is known by its size and time, and not by its bytes.
const LARGEST_READ_FILE: u64 = 1 << 20;
/// So is every file, once this much of a folder has been read.
const MAX_READ_BYTES: u64 = 32 << 20;
const OWNER_EXECUTES: u32 = 0o100;

/// Where backends write, at the top of a package.
const OUTPUT_FOLDERS: [&str; 3] = ["build", "dist", "_skbuild"];
/// What tools leave at any depth.
const TOOL_FILES: [&str; 6] = [
    ".git",
    ".gpuenv",
    ".ipynb_checkpoints",
    "__pycache__",
    "gpuenv.lock",
    "node_modules",
];
/// A folder with one of these is a cache, such as cargo's, a build tree or an environment.
const GENERATED_FOLDER_MARKS: [&str; 5] = [
    "CACHEDIR.TAG",
    "CMakeCache.txt",
    "build.ninja",
    "conda-meta",
    "pyvenv.cfg",
];

/// The files and links below `root` that neither git's ignore files nor the lists above rule out.
pub fn unignored_files(root: &Path) -> Vec<PathBuf> {
    // An ignore file above the folder counts only within a repository.
    let is_in_repository = root.ancestors().any(|folder| folder.join(".git").exists());
    let walk = WalkBuilder::new(root)
        .standard_filters(false)
        .git_ignore(true)
        .git_exclude(true)
        .parents(is_in_repository)
        .require_git(is_in_repository)
        .sort_by_file_name(OsStr::cmp)
        .filter_entry(|entry| !is_generated(entry))
        .build();
    let files = walk.flatten().filter(|entry| !is_folder(entry));
    files.take(MAX_FILES).map(DirEntry::into_path).collect()
}

fn is_folder(entry: &DirEntry) -> bool {
    entry.file_type().is_some_and(|kind| kind.is_dir())
}

fn is_generated(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    let is_at_top = entry.depth() == 1;
    if TOOL_FILES.contains(&&*name) || (is_at_top && name.starts_with('.')) {
        return true;
    }
    let has = |file: &str| entry.path().join(file).exists();
    is_folder(entry)
        && (name.ends_with(".egg-info")
            || (is_at_top && OUTPUT_FOLDERS.contains(&&*name) && !has("__init__.py"))
            || GENERATED_FOLDER_MARKS.into_iter().any(has))
}

/// Describes files by text that changes when they do, or when what a link leads to does.
///
/// It goes by their bytes as far as a budget allows, so that a `touch` or a checkout builds nothing.
pub struct FileStates {
    unread_bytes: u64,
}

impl FileStates {
    pub fn new() -> Self {
        Self {
            unread_bytes: MAX_READ_BYTES,
        }
    }

    /// `None` if the file is not there.
    pub fn of(&mut self, path: &Path) -> Option<String> {
        let Some(stat) = path.metadata().ok().filter(|stat| stat.is_file()) else {
            return Some(format!("link {}", path.read_link().ok()?.display()));
        };
        let size_and_mode = format!("{} {}", stat.len(), stat.mode() & OWNER_EXECUTES != 0);
        if stat.len() <= LARGEST_READ_FILE.min(self.unread_bytes)
            && let Ok(bytes) = std::fs::read(path)
        {
            self.unread_bytes -= stat.len();
            return Some(format!("{size_and_mode} {:x}", crc32fast::hash(&bytes)));
        }
        let modified = format!("{}.{}", stat.mtime(), stat.mtime_nsec());
        Some(format!("{size_and_mode} {modified}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::folder_with;

    /// Does the file count, in a folder that also has `others`?
    fn counts(file: &str, others: &[(&str, &str)]) -> bool {
        let folder = folder_with(&[&[(file, "")], others].concat());
        unignored_files(folder.path()).contains(&folder.path().join(file))
    }

    #[test]
    fn a_folder_named_target_counts_unless_it_is_cargos() {
        assert!(counts("target/a.py", &[]));
        assert!(!counts("target/a.py", &[("target/CACHEDIR.TAG", "")]));
    }

    #[test]
    fn a_folder_named_build_counts_below_the_top() {
        assert!(counts("lib/build/a.py", &[]));
        assert!(!counts("build/lib/a.py", &[]));
    }

    #[test]
    fn a_hidden_file_counts_below_the_top() {
        assert!(counts("lib/.defaults.yaml", &[]));
        assert!(!counts(".coverage", &[]));
    }

    #[test]
    fn an_ignore_file_counts_without_a_repository() {
        assert!(!counts("runs/1.log", &[(".gitignore", "runs/\n")]));
    }
}
