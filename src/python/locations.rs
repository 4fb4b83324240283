//! Where Pythons are looked for: the folders on `PATH`, and those of gpuenv, pyenv, uv and conda.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use crate::disk;
use crate::settings::variables;

/// Where conda's installers put it, in the home folder.
const CONDA_FOLDERS: [&str; 6] = [
    "miniconda3",
    "anaconda3",
    "miniforge3",
    "mambaforge",
    "micromamba",
    ".conda",
];

/// In order of preference. `own` is where gpuenv keeps the Pythons that it fetched.
pub fn bin_folders(own: Option<&Path>) -> Vec<PathBuf> {
    let mut folders = without_shims(variables::search_path());
    let managers = [own.map(Path::to_owned), pyenv_versions(), uv_pythons()];
    for parent in managers.iter().flatten() {
        folders.extend(installations_in(parent));
    }
    folders.extend(conda_bin_folders());
    folders
}

/// Replaces a folder of pyenv's shims with the installations behind it.
///
/// A shim takes a tenth of a second to start, and works only for the versions that are switched on.
fn without_shims(search_path: Vec<PathBuf>) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    for folder in search_path {
        let versions = folder.with_file_name("versions");
        if folder.ends_with("shims") && versions.is_dir() {
            folders.extend(installations_in(&versions));
        } else {
            folders.push(folder);
        }
    }
    folders
}

/// The `bin/` of each folder in `parent`, the newest first.
fn installations_in(parent: &Path) -> Vec<PathBuf> {
    let mut folders = disk::children(parent);
    folders.retain(|folder| !disk::file_name(folder).starts_with('.'));
    // By length first, so that `3.11.10` is newer than `3.11.9`.
    folders.sort_by_key(|folder| Reverse((folder.as_os_str().len(), folder.clone())));
    folders.iter().map(|folder| folder.join("bin")).collect()
}

fn in_home(path: &str) -> Option<PathBuf> {
    Some(variables::home()?.join(path))
}

fn pyenv_versions() -> Option<PathBuf> {
    let root = variables::pyenv_root().or_else(|| in_home(".pyenv"))?;
    Some(root.join("versions"))
}

fn uv_pythons() -> Option<PathBuf> {
    variables::uv_python_folder().or_else(|| Some(variables::data_home()?.join("uv/python")))
}

/// The active environment, those that conda has listed, the base ones, and then all others.
fn conda_bin_folders() -> Vec<PathBuf> {
    let roots = conda_roots();
    let mut prefixes = Vec::from_iter(variables::conda_prefix());
    if let Some(list) = in_home(".conda/environments.txt")
        && let Ok(list) = std::fs::read_to_string(list)
    {
        prefixes.extend(list.lines().map(PathBuf::from));
    }
    prefixes.extend_from_slice(&roots);
    let mut folders: Vec<_> = prefixes.iter().map(|prefix| prefix.join("bin")).collect();
    for root in &roots {
        folders.extend(installations_in(&root.join("envs")));
    }
    folders
}

/// The folders in which conda or mamba may be installed.
fn conda_roots() -> Vec<PathBuf> {
    let mut roots = Vec::new();
    // The program is `<root>/bin/conda`.
    if let Some(program) = variables::conda_executable()
        && let Some(root) = program.ancestors().nth(2)
    {
        roots.push(root.to_owned());
    }
    roots.extend(variables::mamba_root());
    roots.extend(CONDA_FOLDERS.into_iter().filter_map(in_home));
    roots
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shims_give_way_to_the_installations_with_the_newest_first() {
        let root = tempfile::tempdir().unwrap();
        let versions = root.path().join("versions");
        for name in ["3.11.9", "3.11.10", ".partial"] {
            std::fs::create_dir_all(versions.join(name)).unwrap();
        }
        assert_eq!(
            without_shims(vec![root.path().join("shims")]),
            [versions.join("3.11.10/bin"), versions.join("3.11.9/bin")]
        );
    }

    #[test]
    fn shims_without_versions_beside_them_are_searched() {
        let root = tempfile::tempdir().unwrap();
        let search_path = vec![root.path().join("shims")];
        assert_eq!(without_shims(search_path.clone()), search_path);
    }
}
