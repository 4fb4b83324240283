//! The imports in a project's Python files, which are read and never run.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use ignore::{DirEntry, WalkBuilder};
use serde::Deserialize;

use super::statement::Statement;
use crate::error::Result;
use crate::{disk, process, python};

pub const MAX_SOURCES: usize = 20_000;
/// A larger file is generated data.
const MAX_SOURCE_BYTES: u64 = 2 << 20;
const FILES_PER_PROCESS: usize = 400;
const LIST_TIMEOUT: Duration = Duration::from_secs(120);

/// Folders of what was installed or built.
const NOT_SOURCES: [&str; 5] = [
    "site-packages",
    "dist-packages",
    "node_modules",
    "build",
    "dist",
];

/// The files and folders whose imports a project needs only for some side task.
const SIDE_TASKS: [&str; 12] = [
    "benchmarks",
    "conftest.py",
    "demo",
    "doc",
    "docs",
    "examples",
    "noxfile.py",
    "setup.py",
    "test",
    "tests",
    "third_party",
    "vendor",
];

pub struct Source {
    /// From the project's folder.
    pub path: PathBuf,
    pub listing: Listing,
}

/// A line from `list_imports.py`.
#[derive(Default, Deserialize)]
pub struct Listing {
    /// If not, its imports were taken from the lines that look like one.
    pub parsed: bool,
    pub imports: Vec<SourceImport>,
}

#[derive(Deserialize)]
pub struct SourceImport {
    #[serde(flatten)]
    pub statement: Statement,
    pub line: usize,
    /// Whether it runs with the file, and not in a function or under a condition.
    pub always: bool,
}

/// Where a project has a module of some name.
#[derive(Debug, PartialEq, Eq)]
pub enum OwnModule {
    /// Where Python looks first, so it hides any installed one.
    OnPath,
    /// In another folder, which the code may put on the path itself.
    Elsewhere,
}

#[derive(Default)]
pub struct Sources {
    pub files: Vec<Source>,
    /// Whether there are more than [`MAX_SOURCES`].
    pub is_cut_short: bool,
    paths: HashSet<PathBuf>,
    /// The names of the files, and of the folders above them.
    names: HashSet<String>,
}

impl Sources {
    pub fn read(root: &Path, python: &Path) -> Result<Self> {
        let mut paths = python_files(root);
        let is_cut_short = paths.len() > MAX_SOURCES;
        paths.truncate(MAX_SOURCES);
        let mut sources = Self {
            is_cut_short,
            ..Self::default()
        };
        let mut rest = paths.as_slice();
        while !rest.is_empty() {
            let batch = &rest[..rest.len().min(FILES_PER_PROCESS)];
            let mut listings = list_imports(root, python, batch)?;
            // A file that crashes the parser ends the batch, and is passed over.
            if listings.len() < batch.len() {
                listings.push(Listing::default());
            }
            let (done, later) = rest.split_at(listings.len());
            for (path, listing) in done.iter().zip(listings) {
                sources.add(path, listing);
            }
            rest = later;
        }
        Ok(sources)
    }

    fn add(&mut self, path: &Path, listing: Listing) {
        let module = path.with_extension("");
        self.names.extend(
            module
                .iter()
                .map(|part| part.to_string_lossy().into_owned()),
        );
        self.paths.insert(path.to_owned());
        self.files.push(Source {
            path: path.to_owned(),
            listing,
        });
    }

    /// Is the top-level `module`, which `importer` imports, one of the project's own?
    pub fn own_module(&self, module: &str, importer: &Path) -> Option<OwnModule> {
        if !self.names.contains(module) {
            return None;
        }
        // A script's folder is on the path, and a package's is not.
        let script_folder = importer
            .parent()
            .filter(|folder| !self.paths.contains(&folder.join("__init__.py")));
        let mut folders = [Path::new(""), Path::new("src")]
            .into_iter()
            .chain(script_folder);
        let is_on_path = folders.any(|folder| {
            self.paths.contains(&folder.join(format!("{module}.py")))
                || self
                    .paths
                    .contains(&folder.join(module).join("__init__.py"))
        });
        Some(if is_on_path {
            OwnModule::OnPath
        } else {
            OwnModule::Elsewhere
        })
    }
}

pub fn is_for_side_task(path: &Path) -> bool {
    let mut parts = path.iter().filter_map(|part| part.to_str());
    parts.any(|part| SIDE_TASKS.contains(&part) || part.starts_with("test_"))
}

/// Up to one more than the limit, short of what is hidden, ignored or installed.
fn python_files(root: &Path) -> Vec<PathBuf> {
    let walk = WalkBuilder::new(root)
        .require_git(false)
        .parents(false)
        .git_global(false)
        .max_filesize(Some(MAX_SOURCE_BYTES))
        .sort_by_file_name(Ord::cmp)
        .filter_entry(|entry| !holds_no_sources(entry))
        .build();
    walk.flatten()
        .filter(|entry| disk::file_name(entry.path()).ends_with(".py") && entry.path().is_file())
        .filter_map(|entry| Some(entry.path().strip_prefix(root).ok()?.to_owned()))
        .take(MAX_SOURCES + 1)
        .collect()
}

fn holds_no_sources(entry: &DirEntry) -> bool {
    let folder = entry.path();
    entry.file_type().is_some_and(|kind| kind.is_dir())
        && (NOT_SOURCES.contains(&disk::file_name(folder))
            || folder.join("pyvenv.cfg").exists()
            || folder.join("conda-meta").exists())
}

/// One for each of the first files, and for all unless the parser has crashed.
fn list_imports(root: &Path, python: &Path, files: &[PathBuf]) -> Result<Vec<Listing>> {
    let mut command = python::isolated_command(python);
    command.args(["-c", include_str!("list_imports.py")]);
    command.args(files).current_dir(root);
    let finished = process::run(&mut command, LIST_TIMEOUT)?;
    let lines = finished.stdout.lines().take(files.len());
    Ok(lines
        .map(|line| serde_json::from_str(line).unwrap_or_default())
        .collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn own_module(files: &[&str], importer: &str) -> Option<OwnModule> {
        let mut sources = Sources::default();
        for file in files {
            sources.add(Path::new(file), Listing::default());
        }
        sources.own_module("datasets", Path::new(importer))
    }

    #[test]
    fn a_module_beside_a_script_hides_an_installed_one() {
        assert_eq!(
            own_module(&["tools/datasets.py"], "tools/train.py"),
            Some(OwnModule::OnPath)
        );
    }

    #[test]
    fn a_module_inside_a_package_does_not() {
        let files = ["app/__init__.py", "app/datasets.py"];
        assert_eq!(
            own_module(&files, "app/train.py"),
            Some(OwnModule::Elsewhere)
        );
    }

    #[test]
    fn venvs_and_ignored_files_are_no_sources() {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in [
            ("a.py", ""),
            ("env/pyvenv.cfg", ""),
            ("env/bin/b.py", ""),
            (".gitignore", "out"),
            ("out/c.py", ""),
        ] {
            disk::write(&folder.path().join(name), text.as_bytes()).unwrap();
        }
        assert_eq!(python_files(folder.path()), [Path::new("a.py")]);
    }
}
