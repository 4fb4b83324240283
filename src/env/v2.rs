//! What format 2 adds to an environment on disk. All of it may be absent, as in format 1.
//!
//! No name here can be a target's, a generation's or a package's, since none of those starts with
//! `.` or `_`.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::v1::PRIVATE_FOLDER;
use crate::disk::{self, ProcessId};
use crate::model::Sha256;

const RETIRING_PREFIX: &str = ".retiring-";
const TRASH_PREFIX: &str = ".trash-";
const UNREPORTED_PREFIX: &str = ".unreported-";

/// Is there from a generation's first moment until just before it goes live.
pub fn unfinished_file(generation: &Path) -> PathBuf {
    generation.join(PRIVATE_FOLDER).join(".unfinished")
}

/// Holds a generation's [`Receipt`].
pub fn receipt_file(generation: &Path) -> PathBuf {
    generation.join(PRIVATE_FOLDER).join(".receipt.json")
}

/// The name of a generation that nothing uses, while the user's files are taken out of it.
pub fn retiring_path(generation: &Path) -> PathBuf {
    generation.with_file_name(format!("{RETIRING_PREFIX}{}", disk::file_name(generation)))
}

/// Undoes [`retiring_path`]. `None` for any other path.
pub fn path_before_retiring(path: &Path) -> Option<PathBuf> {
    let name = disk::file_name(path).strip_prefix(RETIRING_PREFIX)?;
    Some(path.with_file_name(name))
}

/// The name of a folder that only waits to be deleted.
pub fn trash_name(number: u64) -> String {
    format!("{TRASH_PREFIX}{}.{number}", ProcessId::current())
}

pub fn is_trash(path: &Path) -> bool {
    disk::file_name(path)
        .strip_prefix(TRASH_PREFIX)
        .and_then(|rest| rest.split_once('.'))
        .is_some_and(|(process, _)| process.parse::<ProcessId>().is_ok())
}

/// Holds a folder for each time that files of the user's were set aside.
pub fn kept_folder(environments: &Path) -> PathBuf {
    environments.join("_kept")
}

/// Is there until the user has been told of the folder `kept`.
pub fn unreported_file(kept: &Path) -> PathBuf {
    kept.with_file_name(format!("{UNREPORTED_PREFIX}{}", disk::file_name(kept)))
}

/// Undoes [`unreported_file`]. `None` for any other path.
pub fn unreported_folder(file: &Path) -> Option<PathBuf> {
    let name = disk::file_name(file).strip_prefix(UNREPORTED_PREFIX)?;
    Some(file.with_file_name(name))
}

/// What the install that replaced a generation did for the user's files in it.
#[derive(Serialize, Deserialize)]
pub struct Receipt {
    /// The target that was the last to use the generation.
    pub target: String,
    /// For each file that was carried, set aside or uninstalled, a hash of its path, size and time.
    pub settled: BTreeSet<Sha256>,
}

impl Receipt {
    pub fn read(generation: &Path) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(receipt_file(generation)).ok()?).ok()
    }

    pub fn write(&self, generation: &Path) -> io::Result<()> {
        disk::write(&receipt_file(generation), &serde_json::to_vec(self)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_retiring_name_gives_back_the_generations() {
        let generation = Path::new("/a/gen-1-host-2-3");
        let retiring = retiring_path(generation);
        assert_eq!(path_before_retiring(&retiring).unwrap(), generation);
        assert_eq!(path_before_retiring(generation), None);
    }

    #[test]
    fn only_a_name_with_a_process_in_it_is_trash() {
        assert!(is_trash(Path::new(&trash_name(0))));
        assert!(!is_trash(Path::new(".trash-1000")));
        assert!(!is_trash(Path::new(".trash-old.tar")));
    }
}
