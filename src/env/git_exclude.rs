//! Keeping a link out of git, through the repository's own `info/exclude`.
//!
//! The usual `.venv/` in a `.gitignore` matches only a folder, and that file is the user's.

use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// Has the repository that holds `file` ignore it. `file` is in a canonical folder.
pub fn exclude(file: &Path) -> io::Result<()> {
    let mut folders = file.ancestors().skip(1);
    let Some(work_tree) = folders.find(|folder| folder.join(".git").exists()) else {
        return Ok(());
    };
    let repository = common_folder(&work_tree.join(".git"))?;
    let pattern = file.strip_prefix(work_tree).ok().and_then(pattern_for);
    match pattern {
        Some(pattern) if repository.join("HEAD").exists() && is_trusted(work_tree, file)? => {
            add_line(&repository.join("info/exclude"), &pattern)
        }
        _ => Ok(()),
    }
}

/// In a submodule or a linked work tree, `.git` is a file that names a folder. A work tree's folder
/// in turn names the one that all work trees share.
fn common_folder(dot_git: &Path) -> io::Result<PathBuf> {
    let mut folder = dot_git.to_owned();
    if dot_git.is_file() {
        let text = fs_err::read_to_string(dot_git)?;
        let named = text.trim_end().strip_prefix("gitdir: ");
        folder.pop();
        folder.push(named.ok_or(io::ErrorKind::InvalidData)?);
    }
    if let Ok(common) = std::fs::read_to_string(folder.join("commondir")) {
        folder.push(common.trim_end());
    }
    Ok(folder)
}

/// Like git, this passes over a repository that a stranger has put in a folder such as `/tmp`.
fn is_trusted(work_tree: &Path, file: &Path) -> io::Result<bool> {
    let owner = fs_err::symlink_metadata(work_tree.join(".git"))?.uid();
    let project = fs_err::metadata(file.parent().unwrap_or(file))?;
    Ok(owner == project.uid() || owner == rustix::process::geteuid().as_raw())
}

/// The pattern that matches only this path of a work tree.
fn pattern_for(path: &Path) -> Option<String> {
    let mut pattern = String::from("/");
    for character in path.to_str()?.chars() {
        match character {
            // No pattern can hold a line break, but `?` matches one.
            '\n' | '\r' => pattern.push('?'),
            '\\' | '*' | '?' | '[' => pattern.extend(['\\', character]),
            _ => pattern.push(character),
        }
    }
    Some(pattern)
}

fn add_line(file: &Path, line: &str) -> io::Result<()> {
    let old = match std::fs::read(file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        outcome => outcome?,
    };
    let old = String::from_utf8_lossy(&old);
    if old.lines().any(|old| old == line) {
        return Ok(());
    }
    let is_at_line_start = old.is_empty() || old.ends_with('\n');
    let separator = if is_at_line_start { "" } else { "\n" };
    fs_err::create_dir_all(file.parent().unwrap_or(file))?;
    let mut options = fs_err::OpenOptions::new();
    let mut file = options.append(true).create(true).open(file)?;
    file.write_all(format!("{separator}{line}\n").as_bytes())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::env::testing::Sandbox;

    #[test]
    fn the_line_is_added_once_and_apart_from_an_unfinished_one() {
        let sandbox = Sandbox::new();
        sandbox.write(".git/HEAD", "");
        let file = sandbox.write(".git/info/exclude", "*.log");
        for _ in 0..2 {
            exclude(&sandbox.root.join(".venv")).unwrap();
        }
        assert_eq!(fs::read_to_string(file).unwrap(), "*.log\n/.venv\n");
    }

    #[test]
    fn a_folder_that_is_only_named_git_is_not_written_to() {
        let sandbox = Sandbox::new();
        sandbox.write(".git/notes", "");
        exclude(&sandbox.root.join(".venv")).unwrap();
        assert!(!sandbox.root.join(".git/info").exists());
    }

    #[test]
    fn wildcards_in_a_folders_name_stay_text() {
        let pattern = pattern_for(Path::new("a[1]*/.venv"));
        assert_eq!(pattern.unwrap(), r"/a\[1]\*/.venv");
    }
}
