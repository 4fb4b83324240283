//! The user's files in a generation: all that gpuenv cannot prove that it made.

use std::convert::Infallible;
use std::fs::Metadata;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rustc_hash::FxHashMap;

use super::layout::site_packages;
use super::made::{Authorship, MadeFiles};
use super::old::OldGeneration;
use super::record::{RecordedFile, recorded_files};
use super::transfer::has_same_bytes;
use super::v1;
use super::walk::{Entry, EntryKind, Folder, walk};
use crate::disk;
use crate::model::{PackageName, Sha256};

/// How many entries a thread examines at a time.
const BATCH_SIZE: usize = 1024;
const BYTECODE_FOLDER: &str = "__pycache__";

/// All paths are relative to the generation.
pub struct Inventory {
    /// In order of path.
    pub files: Vec<UserFile>,
    pub bytecode: Vec<Bytecode>,
    /// gpuenv's folders whose modes the user has changed.
    pub changed_folders: Vec<PathBuf>,
}

/// A file, a link, or a folder that is empty or closed.
pub struct UserFile {
    pub path: PathBuf,
    pub kind: EntryKind,
    pub origin: FileOrigin,
    pub metadata: Metadata,
}

pub enum FileOrigin {
    /// It belongs to a package that the user installed.
    Package(PackageFile),
    /// It was added to this folder of a package that gpuenv installed.
    Stray {
        top_level: PathBuf,
    },
    Loose,
    /// It is gpuenv's file with the user's changes, or it may be.
    Edited,
}

#[derive(Clone)]
pub struct PackageFile {
    pub package: PackageName,
    /// `None` if the package's `RECORD` does not list it.
    recorded: Option<RecordedFile>,
    installed: Option<SystemTime>,
}

/// What Python, or a compiler like it, derived from a source file. It is made again on demand.
pub struct Bytecode {
    pub path: PathBuf,
    pub source: PathBuf,
}

enum Finding {
    File(Box<UserFile>),
    Bytecode(Bytecode),
}

impl Inventory {
    pub fn take(generation: &OldGeneration) -> io::Result<Self> {
        let examiner = Examiner::new(generation)?;
        let listing = walk(&generation.path)?;
        let batches: Vec<_> = listing.entries.chunks(BATCH_SIZE).collect();
        let Ok(findings) = disk::in_parallel(&batches, |batch| {
            let findings = batch.iter().map(|entry| examiner.examine(entry));
            Ok::<Vec<_>, Infallible>(findings.filter_map(Result::transpose).collect())
        });

        let mut inventory = Self {
            files: Vec::new(),
            bytecode: Vec::new(),
            changed_folders: examiner.changed_folders(listing.folders),
        };
        for finding in findings.into_iter().flatten() {
            match finding? {
                Finding::File(file) => inventory.files.push(*file),
                Finding::Bytecode(bytecode) => inventory.bytecode.push(bytecode),
            }
        }
        inventory.files.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(inventory)
    }
}

impl UserFile {
    /// Changes when the file is written to.
    pub fn fingerprint(&self) -> Sha256 {
        let file = &self.metadata;
        let state = format!("{} {} {} ", file.size(), file.mtime(), file.mtime_nsec());
        Sha256::of([state.as_bytes(), self.path.as_os_str().as_encoded_bytes()].concat())
    }

    pub fn is_in_bin(&self) -> bool {
        self.path.parent() == Some(Path::new("bin"))
    }

    /// Does it tell Python where an editable package is, or Jupyter where a kernel's Python is?
    pub fn is_list_of_paths(&self) -> bool {
        let name = disk::file_name(&self.path);
        let folder = self.path.parent().unwrap_or(&self.path);
        if folder.ends_with("site-packages") {
            return name.ends_with(".pth")
                || name.ends_with(".egg-link")
                || name.starts_with("__editable__");
        }
        folder.starts_with("share/jupyter/kernels") && name == "kernel.json"
    }

    /// Is it a package's file that nobody has edited, so that installing the package gives it back?
    pub fn is_as_installed(&self) -> bool {
        let FileOrigin::Package(file) = &self.origin else {
            return false;
        };
        let Some(recorded) = &file.recorded else {
            return false;
        };
        // This saves hashing gigabytes. A file that was carried may name a path of another length.
        let is_older = self.metadata.modified().ok() <= file.installed;
        let has_its_size = recorded.size == Some(self.metadata.len());
        (is_older && (has_its_size || self.is_in_bin() || self.is_list_of_paths()))
            || recorded.describes(&recorded.path)
    }
}

struct Examiner<'a> {
    root: &'a Path,
    site: PathBuf,
    made: MadeFiles<'a>,
    /// The files of the user's packages, and the folders of their metadata.
    package_files: FxHashMap<PathBuf, PackageFile>,
    /// Could a folder in `site-packages` be what is left of a package whose lists are lost?
    has_doubts: bool,
}

impl<'a> Examiner<'a> {
    fn new(generation: &'a OldGeneration) -> io::Result<Self> {
        let made = MadeFiles::read(generation)?;
        let mut examiner = Self {
            root: &generation.path,
            site: site_packages(generation.python).into(),
            has_doubts: made.is_incomplete,
            made,
            package_files: FxHashMap::default(),
        };
        for package in generation.user_packages() {
            examiner.add_package(package.name, &package.dist_info);
        }
        Ok(examiner)
    }

    fn add_package(&mut self, package: PackageName, dist_info: &Path) {
        let installed = dist_info.join("RECORD").metadata();
        let unlisted = PackageFile {
            package,
            recorded: None,
            installed: installed.and_then(|record| record.modified()).ok(),
        };
        for recorded in recorded_files(dist_info).unwrap_or_default() {
            if let Ok(path) = recorded.path.strip_prefix(self.root).map(Path::to_owned) {
                let file = PackageFile {
                    recorded: Some(recorded),
                    ..unlisted.clone()
                };
                self.package_files.insert(path, file);
            }
        }
        let folder = self.site.join(disk::file_name(dist_info));
        self.package_files.insert(folder, unlisted);
    }

    /// `None` for what can be deleted without loss.
    fn examine(&self, entry: &Entry) -> io::Result<Option<Finding>> {
        if let Some(source) = self.source_of(&entry.path) {
            let path = entry.path.clone();
            return Ok(Some(Finding::Bytecode(Bytecode { path, source })));
        }
        let origin = match entry.kind {
            EntryKind::File => self.origin_of_file(&entry.path),
            EntryKind::EmptyFolder => self.origin_of_empty_folder(&entry.path),
            EntryKind::ClosedFolder if is_another_users_scratch(&entry.path) => None,
            EntryKind::ClosedFolder => Some(FileOrigin::Loose),
        };
        let Some(origin) = origin else {
            return Ok(None);
        };
        match fs_err::symlink_metadata(self.root.join(&entry.path)) {
            Ok(metadata) => Ok(Some(Finding::File(Box::new(UserFile {
                path: entry.path.clone(),
                kind: entry.kind,
                origin,
                metadata,
            })))),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error),
        }
    }

    fn origin_of_file(&self, path: &Path) -> Option<FileOrigin> {
        if let Some(twin) = twin_in_lib(path) {
            let is_copy = self.authorship(path, &twin) == Authorship::Gpuenv
                || has_same_bytes(&self.root.join(path), &self.root.join(twin));
            if is_copy {
                return None;
            }
            return Some(FileOrigin::Edited);
        }
        if let Some(file) = self.package_files.get(path) {
            return Some(FileOrigin::Package(file.clone()));
        }
        match self.authorship(path, path) {
            Authorship::Gpuenv => None,
            Authorship::Edited => Some(FileOrigin::Edited),
            Authorship::Unknown => Some(self.origin_by_folder(path)),
        }
    }

    fn authorship(&self, path: &Path, place: &Path) -> Authorship {
        match (path.to_str(), place.to_str()) {
            (Some(path), Some(place)) => self.made.authorship(path, place),
            _ => Authorship::Unknown,
        }
    }

    fn origin_of_empty_folder(&self, path: &Path) -> Option<FileOrigin> {
        // A purge takes files, and leaves their folders.
        let may_be_purged = self.has_doubts || !v1::state_file(self.root).exists();
        let is_disposable = self.made.has_folder(path)
            || path.ends_with(BYTECODE_FOLDER)
            || path.starts_with(v1::PRIVATE_FOLDER)
            || twin_in_lib(path).is_some()
            || (may_be_purged && path.starts_with(&self.site));
        if is_disposable {
            return None;
        }
        Some(self.origin_by_folder(path))
    }

    fn origin_by_folder(&self, path: &Path) -> FileOrigin {
        let in_site = path.strip_prefix(&self.site).ok();
        let Some(first) = in_site.and_then(|path| path.iter().next()) else {
            return FileOrigin::Loose;
        };
        let top_level = self.site.join(first);
        if let Some(file) = self.package_files.get(&top_level) {
            FileOrigin::Package(file.clone())
        } else if self.has_doubts && top_level != path {
            FileOrigin::Edited
        } else if self.made.has_folder(&top_level) {
            FileOrigin::Stray { top_level }
        } else {
            FileOrigin::Loose
        }
    }

    /// `a/b.py` for `a/__pycache__/b.cpython-311.pyc`. `None` for a file that is not bytecode.
    fn source_of(&self, path: &Path) -> Option<PathBuf> {
        let folder = path.parent()?;
        if !folder.ends_with(BYTECODE_FOLDER) {
            return None;
        }
        let mut parts = disk::file_name(path).split('.');
        let source = folder.with_file_name(format!("{}.py", parts.next()?));
        // JIT compilers cache there too, under the module's name and with suffixes of their own.
        let is_derived = parts.clone().any(|part| part == "pyc")
            || (parts.count() > 1 && self.root.join(&source).exists());
        is_derived.then_some(source)
    }

    /// gpuenv makes all its folders with one mode, which its private folder still has.
    fn changed_folders(&self, folders: Vec<Folder>) -> Vec<PathBuf> {
        let Ok(private) = self.root.join(v1::PRIVATE_FOLDER).metadata() else {
            return Vec::new();
        };
        folders
            .into_iter()
            .filter(|folder| folder.mode != private.mode() && self.made.has_folder(&folder.path))
            .map(|folder| folder.path)
            .collect()
    }
}

/// Any user's job may make these folders, under any umask.
fn is_another_users_scratch(folder: &Path) -> bool {
    folder.ends_with(BYTECODE_FOLDER) || folder == v1::users_folder(Path::new(""))
}

/// `lib/a` for `lib64/a`. A walk finds such a path only where a copy has made a folder of the link.
fn twin_in_lib(path: &Path) -> Option<PathBuf> {
    let rest = path.strip_prefix("lib64").ok()?;
    if rest.as_os_str().is_empty() {
        return None;
    }
    Some(Path::new("lib").join(rest))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::env::testing::{SITE, Sandbox};

    /// The user's files, in a generation with the package `a`, after `change` was called on it.
    fn found_after(change: impl FnOnce(&Sandbox, &Path)) -> Vec<String> {
        let sandbox = Sandbox::new();
        let files = [
            ("a/m.py", "one"),
            ("a-1.data/scripts/text", "#!python\npass"),
            ("a-1.data/scripts/program", "ELF"),
        ];
        let package = sandbox.package("a", &files);
        let path = sandbox.generation("env", &[package]).path;
        change(&sandbox, &path);
        let inventory = Inventory::take(&OldGeneration::open(&path).unwrap()).unwrap();
        let name = |file: &UserFile| disk::file_name(&file.path).to_owned();
        inventory.files.iter().map(name).collect()
    }

    #[test]
    fn a_fresh_generation_has_no_file_of_the_users() {
        assert_eq!(found_after(|_, _| ()), [""; 0]);
    }

    #[test]
    fn either_list_is_enough_to_know_a_packages_members() {
        for lost in ["gpuenv/a/contents.json", "gpuenv/state.json"] {
            let found = found_after(|_, path| fs::remove_file(path.join(lost)).unwrap());
            assert_eq!(found, [""; 0], "{lost}");
        }
    }

    #[test]
    fn an_edit_makes_any_file_of_gpuenvs_the_users() {
        for file in [&format!("{SITE}/a/m.py"), "bin/text", "bin/program"] {
            let found = found_after(|sandbox, _| drop(sandbox.write(&format!("env/{file}"), "2")));
            assert_eq!(found, [disk::file_name(Path::new(file))]);
        }
    }

    #[test]
    fn only_what_a_module_gave_rise_to_is_bytecode() {
        let found = found_after(|sandbox, _| {
            for name in ["gone.cpython-311.pyc", "m.f-3.py311.nbi", "notes.txt"] {
                sandbox.write(&format!("env/{SITE}/a/__pycache__/{name}"), "");
            }
        });
        assert_eq!(found, ["notes.txt"]);
    }

    #[test]
    fn a_file_of_the_users_among_gpuenvs_own_is_found() {
        let found = found_after(|sandbox, _| drop(sandbox.write("env/gpuenv/notes.txt", "")));
        assert_eq!(found, ["notes.txt"]);
    }
}
