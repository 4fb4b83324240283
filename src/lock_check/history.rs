//! What git and the files' times tell of how a lock came to be.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use crate::process;
use crate::project::{Lock, Manifest};
use crate::settings::UV_TOML;

const GIT_TIME_LIMIT: Duration = Duration::from_secs(10);

pub fn is_under_git(root: &Path) -> bool {
    let root = root.canonicalize().unwrap_or_else(|_| root.to_owned());
    root.ancestors().any(|folder| folder.join(".git").exists())
}

/// Is it known that the files which declare indexes have not changed since the lock was written?
pub fn is_manifest_older_than_lock(manifest: &Manifest) -> bool {
    let root = manifest.root();
    let mut files = vec![manifest.path.clone(), root.join(UV_TOML)];
    files.retain(|file| file.exists());
    let lock = Lock::path(manifest.lock_folder());
    let modified = |file: &Path| file.metadata().and_then(|stat| stat.modified()).ok();
    files.iter().all(|file| modified(file) < modified(&lock))
        || is_unchanged_since_commit_of(root, &lock, &files)
}

/// A checkout gives all files the same time, and a shallow one the same commit too.
fn is_unchanged_since_commit_of(root: &Path, lock: &Path, files: &[PathBuf]) -> bool {
    let git = |command: &mut Command| {
        let finished = process::run(command.current_dir(root), GIT_TIME_LIMIT).ok()?;
        finished.succeeded().then_some(finished.stdout)
    };
    let log = ["log", "-1", "--format=%H", "--"];
    let Some(commit) = git(Command::new("git").args(log).arg(lock)) else {
        return false;
    };
    let is_tracked = ["ls-files", "--error-unmatch", "--"];
    let is_unchanged = ["diff", "--quiet", commit.trim(), "--"];
    git(Command::new("git").args(is_tracked).args(files)).is_some()
        && git(Command::new("git").args(is_unchanged).args(files)).is_some()
}
