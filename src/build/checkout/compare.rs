//! Compares a checkout's files with the trees of its commit.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::Permissions;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::conversion::{is_filtered, is_form_of};
use super::git_folder::{self, Tracked};
use super::objects::{Mode, ObjectId, Objects, TreeEntry};
use crate::disk;

const GIT_FOLDER: &str = ".git";

/// Paths are from the top of the checkout.
#[derive(Debug, thiserror::Error)]
pub enum Mismatch {
    #[error("its history lacks the object {0}")]
    NoObject(String),
    #[error("{} is missing", .0.display())]
    Missing(PathBuf),
    #[error("{} was changed", .0.display())]
    Changed(PathBuf),
    #[error("{} was added", .0.display())]
    Added(PathBuf),
    #[error(transparent)]
    Io(#[from] io::Error),
}

type Result<T = ()> = std::result::Result<T, Mismatch>;

/// Checks that `top` has the files of `commit` and no others, and rewrites its `.git`.
pub fn check(top: &Path, commit: &str) -> Result {
    let id = ObjectId::parse(commit).ok_or_else(|| Mismatch::NoObject(commit.to_owned()))?;
    let top = fs_err::canonicalize(top)?;
    let git_folder = top.join(GIT_FOLDER);
    if git_folder.is_symlink() || !git_folder.is_dir() {
        return Err(Mismatch::Missing(GIT_FOLDER.into()));
    }
    Repository::check(&top, &top, &git_folder, id)
}

/// The checkout, or one of its submodules.
struct Repository<'a> {
    top: &'a Path,
    /// The top of this repository's own files.
    root: &'a Path,
    objects: Objects,
    tracked: Vec<Tracked>,
}

impl<'a> Repository<'a> {
    fn check(top: &'a Path, root: &'a Path, git_folder: &Path, commit: ObjectId) -> Result {
        let mut repository = Self {
            top,
            root,
            objects: Objects::open(git_folder),
            tracked: Vec::new(),
        };
        let tree = repository.objects.tree_of_commit(commit);
        repository.check_folder(root, tree.ok_or_else(|| no_object(commit))?)?;
        Ok(git_folder::rewrite(
            git_folder,
            commit,
            &repository.tracked,
        )?)
    }

    fn check_folder(&mut self, folder: &Path, tree: ObjectId) -> Result {
        let entries = self.objects.tree(tree).ok_or_else(|| no_object(tree))?;
        let mut unclaimed: BTreeSet<PathBuf> = disk::list(folder)?.into_iter().collect();
        if folder == self.root {
            unclaimed.remove(&folder.join(GIT_FOLDER));
        }
        for entry in entries {
            let path = folder.join(OsStr::from_bytes(&entry.name));
            if unclaimed.remove(&path) {
                self.check_entry(&path, &entry)?;
            } else if entry.id != ObjectId::of("tree", b"") {
                return Err(Mismatch::Missing(relative(&path, self.top)));
            }
        }
        match unclaimed.first() {
            Some(path) => Err(Mismatch::Added(relative(path, self.top))),
            None => Ok(()),
        }
    }

    fn check_entry(&mut self, path: &Path, entry: &TreeEntry) -> Result {
        let &TreeEntry { mode, id, .. } = entry;
        let kind = fs_err::symlink_metadata(path)?.file_type();
        let is_same = match mode {
            Mode::Folder if kind.is_dir() => return self.check_folder(path, id),
            Mode::Submodule if kind.is_dir() => self.is_submodule(path, id)?,
            Mode::Link if kind.is_symlink() => {
                ObjectId::of("blob", fs_err::read_link(path)?.as_os_str().as_bytes()) == id
            }
            Mode::File | Mode::Executable if kind.is_file() => {
                set_mode(path, mode)?;
                self.is_file(path, id)?
            }
            _ => false,
        };
        if !is_same {
            return Err(Mismatch::Changed(relative(path, self.top)));
        }
        let path = relative(path, self.root);
        self.tracked.push(Tracked { path, mode, id });
        Ok(())
    }

    fn is_file(&self, path: &Path, id: ObjectId) -> Result<bool> {
        if ObjectId::of_file(path)? == id {
            return Ok(true);
        }
        let Some(blob) = self.objects.blob(id) else {
            return Ok(false);
        };
        if is_form_of(path, &blob).map_err(io::Error::from)? {
            return Ok(true);
        }
        // What a filter made of a file cannot be checked, so the build gets what was committed.
        // A changed `.gitattributes` gains nothing by this.
        if !self.has_filter(path) {
            return Ok(false);
        }
        disk::write(path, &blob)?;
        Ok(true)
    }

    fn has_filter(&self, file: &Path) -> bool {
        let folders = file.ancestors().skip(1);
        let mut folders = folders.take_while(|folder| folder.starts_with(self.root));
        folders.any(|folder| is_filtered(&read_text(&folder.join(".gitattributes")), folder, file))
    }

    fn is_submodule(&self, folder: &Path, commit: ObjectId) -> Result<bool> {
        if disk::list(folder)?.is_empty() {
            return Ok(!self.checks_out(folder));
        }
        let pointer = read_text(&folder.join(GIT_FOLDER));
        let modules = self.top.join(GIT_FOLDER).join("modules");
        let git_folder = pointer
            .strip_prefix("gitdir: ")
            .and_then(|path| folder.join(path.trim_end()).canonicalize().ok())
            .filter(|git_folder| git_folder.starts_with(modules));
        let Some(git_folder) = git_folder else {
            return Ok(false);
        };
        Repository::check(self.top, folder, &git_folder, commit)?;
        Ok(true)
    }

    /// git leaves a submodule empty that `.gitmodules` lacks, or gives `update = none`.
    fn checks_out(&self, submodule: &Path) -> bool {
        let path = relative(submodule, self.root);
        let modules = read_text(&self.root.join(".gitmodules"));
        modules.split("[submodule").any(|section| {
            let setting = |key: &str| {
                let mut settings = section.lines().filter_map(|line| line.split_once('='));
                let (_, value) = settings.find(|(name, _)| name.trim() == key)?;
                Some(value.trim().trim_matches('"'))
            };
            setting("path") == path.to_str() && setting("update") != Some("none")
        })
    }
}

/// Some file systems keep no modes, so a wrong one is corrected and not refused.
fn set_mode(file: &Path, mode: Mode) -> io::Result<()> {
    let bits = match mode {
        Mode::Executable => 0o755,
        _ => 0o644,
    };
    match fs_err::set_permissions(file, Permissions::from_mode(bits)) {
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => Ok(()),
        outcome => outcome,
    }
}

fn read_text(path: &Path) -> String {
    crate::text::read(path, crate::text::LIMIT).unwrap_or_default()
}

fn relative(path: &Path, base: &Path) -> PathBuf {
    path.strip_prefix(base).unwrap_or(path).to_owned()
}

fn no_object(id: ObjectId) -> Mismatch {
    Mismatch::NoObject(id.to_string())
}
