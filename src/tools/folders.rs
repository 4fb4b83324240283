//! Making paths inside a folder without ever leaving it, whatever links a package has made there.

use std::path::{Component, Path, PathBuf};

use rustc_hash::FxHashSet;

use crate::error::{Error, ErrorCode, Result};

pub struct Confined {
    /// A canonical path.
    root: PathBuf,
    checked: FxHashSet<PathBuf>,
}

impl Confined {
    pub fn create(root: &Path) -> Result<Self> {
        fs_err::create_dir_all(root)?;
        Ok(Self {
            root: fs_err::canonicalize(root)?,
            checked: FxHashSet::default(),
        })
    }

    /// The full path for a new file at `relative`, whose folders are made.
    pub fn place(&mut self, relative: &Path) -> Result<PathBuf> {
        check_stays_inside(relative)?;
        let mut folder = self.root.clone();
        for component in relative.parent().into_iter().flat_map(Path::components) {
            folder.push(component);
            if self.checked.contains(&folder) {
                continue;
            }
            if folder.symlink_metadata().is_err() {
                fs_err::create_dir(&folder)?;
            }
            if !folder
                .canonicalize()
                .is_ok_and(|real| real.starts_with(&self.root))
            {
                return Err(leaves_its_folder(relative));
            }
            self.checked.insert(folder.clone());
        }
        Ok(self.root.join(relative))
    }
}

pub fn check_stays_inside(relative: &Path) -> Result<()> {
    let is_plain = |part| matches!(part, Component::Normal(_) | Component::CurDir);
    if relative.components().all(is_plain) {
        return Ok(());
    }
    Err(leaves_its_folder(relative))
}

/// Refuses a symbolic link at `relative` whose text leads out of the package.
pub fn check_link(relative: &Path, target: &Path) -> Result<()> {
    let is_name = |part: &Component| matches!(part, Component::Normal(_));
    let mut depth = relative
        .components()
        .filter(is_name)
        .count()
        .saturating_sub(1);
    for component in target.components() {
        depth = match component {
            Component::Normal(_) => depth + 1,
            Component::CurDir => depth,
            Component::ParentDir if depth > 0 => depth - 1,
            _ => return Err(leaves_its_folder(relative)),
        };
    }
    Ok(())
}

pub fn leaves_its_folder(path: &Path) -> Error {
    let message = format!("the path {} leaves its folder", path.display());
    Error::input(ErrorCode::BadArchive, message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_may_climb_to_the_top_of_its_package_and_no_further() {
        let check = |target: &str| check_link(Path::new("a/b/link"), Path::new(target));
        assert!(check("../../lib/x").is_ok());
        assert!(check("../../../x").is_err());
        assert!(check("/etc/passwd").is_err());
    }

    #[test]
    fn nothing_is_placed_behind_a_link_that_leads_out() {
        let outside = tempfile::tempdir().unwrap();
        let root = outside.path().join("root");
        let mut confined = Confined::create(&root).unwrap();
        std::os::unix::fs::symlink("..", root.join("up")).unwrap();
        assert!(confined.place(Path::new("up/new/file")).is_err());
        assert!(!outside.path().join("new").exists());
    }
}
