//! Setting aside the user's files that no environment holds, and telling the user of them once.
//!
//! gpuenv never deletes what it has put here.

use std::collections::{BTreeMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};

use super::inventory::UserFile;
use super::old::{OldGeneration, Owner};
use super::record::record_paths;
use super::transfer::{Method, Transfer};
use super::user_package::UserPackage;
use super::v2;
use super::walk::{EntryKind, walk};
use crate::disk::{self, TempPath};
use crate::model::{Warning, WarningCode};
use crate::text;

/// A folder with more files than this is named in their place.
const MAX_FILES_NAMED_IN_FOLDER: usize = 5;
const MAX_NAMES: usize = 30;

/// Puts `files` into a new folder, at the paths that they have in `generation`.
pub(super) fn set_aside(
    environments: &Path,
    target: &str,
    generation: &OldGeneration,
    files: &[UserFile],
) -> io::Result<()> {
    if files.is_empty() {
        return Ok(());
    }
    let temp = TempPath::folder(&v2::kept_folder(environments))?;
    let method = match generation.owner {
        Owner::ThisProject => Method::Link,
        Owner::Original => Method::Copy,
    };
    let mut transfer = Transfer::new(&generation.path, temp.path(), method);
    for file in files {
        match file.kind {
            EntryKind::File => transfer.file(&file.path, &file.metadata)?,
            EntryKind::EmptyFolder => transfer.folder(&file.path)?,
            EntryKind::ClosedFolder => {
                let path = file.path.display();
                let message = format!("{path} cannot be read, or is a mount point");
                return Err(io::Error::other(message));
            }
        }
    }
    transfer.finish();
    fs_err::rename(temp.path(), announce_folder(environments, target)?)
}

/// Keeps all of a retired generation, whose files could not be sorted out.
pub(super) fn set_aside_whole(environments: &Path, target: &str, folder: &Path) -> io::Result<()> {
    let kept = announce_folder(environments, target)?;
    fs_err::create_dir(&kept)?;
    let generation = v2::path_before_retiring(folder).unwrap_or_else(|| folder.to_owned());
    let moved = fs_err::rename(folder, kept.join(disk::file_name(&generation)));
    if moved.is_err() {
        let _ = std::fs::remove_dir(&kept);
    }
    moved
}

/// An unused path, which is reported as soon as there is a folder. So an install that fails or is
/// killed leaves the telling to the next.
fn announce_folder(environments: &Path, target: &str) -> io::Result<PathBuf> {
    let parent = v2::kept_folder(environments);
    fs_err::create_dir_all(&parent)?;
    let prefix = format!("{target}-");
    let number_of = |path: &PathBuf| {
        let number = disk::file_name(path).strip_prefix(&prefix)?;
        number.parse::<u32>().ok()
    };
    let last = disk::children(&parent).iter().filter_map(number_of).max();
    let kept = parent.join(format!("{prefix}{}", u64::from(last.unwrap_or(0)) + 1));
    fs_err::write(v2::unreported_file(&kept), "")?;
    Ok(kept)
}

/// A warning for each folder of which the user has not been told.
pub(super) fn report(environments: &Path) -> Vec<Warning> {
    let parent = v2::kept_folder(environments);
    disk::remove_stale_temp_files(&parent);
    let mut warnings = Vec::new();
    for marker in disk::children(&parent) {
        if let Some(kept) = v2::unreported_folder(&marker)
            && let Ok(names) = describe(&kept)
            && std::fs::remove_file(&marker).is_ok()
        {
            let message = format!(
                "no longer in the environment, and kept in {} until you delete it: {names}",
                kept.display()
            );
            warnings.push(Warning::new(WarningCode::NotKept, message));
        }
    }
    warnings
}

/// The packages in a folder by their names, and then its other files.
fn describe(kept: &Path) -> io::Result<String> {
    let mut names = Vec::new();
    let mut in_packages = HashSet::new();
    for python in disk::children(&kept.join("lib")) {
        for package in UserPackage::find(&python.join("site-packages"), |_| false) {
            if let Some(paths) = record_paths(&package.dist_info) {
                in_packages.extend(paths);
                names.push(format!("{} {}", package.name, package.version));
            }
        }
    }
    let paths = walk(kept)?.entries.into_iter().map(|entry| entry.path);
    let others: Vec<_> = paths
        .filter(|path| !in_packages.contains(&kept.join(path)))
        .collect();
    if !others.is_empty() {
        names.push(summary(others));
    }
    Ok(names.join(", "))
}

/// `logs/ (12 files), pip.conf`. The paths are relative to a generation.
pub(super) fn summary(mut paths: Vec<PathBuf>) -> String {
    paths.sort();
    let mut groups: BTreeMap<PathBuf, Vec<PathBuf>> = BTreeMap::new();
    for path in paths {
        groups.entry(top_level(&path)).or_default().push(path);
    }
    let mut names = Vec::new();
    for (folder, paths) in groups {
        if paths.len() > MAX_FILES_NAMED_IN_FOLDER {
            let files = text::count(paths.len(), "file");
            names.push(format!("{}/ ({files})", folder.display()));
        } else {
            names.extend(paths.iter().map(|path| path.display().to_string()));
        }
    }
    if names.len() > MAX_NAMES {
        let more = names.split_off(MAX_NAMES).len();
        names.push(format!("and {more} more"));
    }
    // A line break in a name would pass for another line of output.
    names.join(", ").replace('\n', "\\n")
}

/// The entry of `site-packages` that holds `path`, or else that of the generation.
fn top_level(path: &Path) -> PathBuf {
    let is_in_site = path
        .iter()
        .nth(2)
        .is_some_and(|name| name == "site-packages");
    path.iter().take(if is_in_site { 4 } else { 1 }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::env::testing::{SITE, Sandbox};

    #[test]
    fn a_folder_with_many_files_is_named_in_their_place() {
        let mut paths: Vec<_> = (0..6).map(|n| format!("logs/{n}").into()).collect();
        paths.extend(["pip.conf".into(), format!("{SITE}/a/m.py").into()]);
        assert_eq!(
            summary(paths),
            format!("{SITE}/a/m.py, logs/ (6 files), pip.conf")
        );
    }

    #[test]
    fn a_long_list_is_cut_short() {
        let paths = (0..MAX_NAMES + 2).map(|n| n.to_string().into());
        assert!(summary(paths.collect()).ends_with(", and 2 more"));
    }

    #[test]
    fn a_package_is_named_in_place_of_its_files() {
        let sandbox = Sandbox::new();
        let record = "tool.py,,\ntool-2.dist-info/RECORD,,\n";
        sandbox.write(&format!("{SITE}/tool-2.dist-info/RECORD"), record);
        sandbox.write(&format!("{SITE}/tool.py"), "");
        sandbox.write("notes", "");
        assert_eq!(describe(&sandbox.root).unwrap(), "tool 2, notes");
    }

    #[test]
    fn a_folder_is_reported_once() {
        let sandbox = Sandbox::new();
        sandbox.write("gen/notes", "");
        set_aside_whole(&sandbox.root, "a", &sandbox.root.join("gen")).unwrap();
        let counts = [(); 2].map(|()| report(&sandbox.root).len());
        assert_eq!(counts, [1, 0]);
    }
}
