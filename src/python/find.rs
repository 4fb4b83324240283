//! Choosing among the interpreters that this machine has.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::path::Path;

use super::interpreter::Interpreter;
use super::locations::bin_folders;
use crate::disk;
use crate::model::PythonVersion;
use crate::settings::variables;

pub struct PythonFinder<'a> {
    pub cache: &'a Path,
    /// Where gpuenv keeps the Pythons that it fetched.
    pub own: Option<&'a Path>,
}

impl PythonFinder<'_> {
    /// What `python3` or `python` starts.
    pub fn on_path(&self) -> Option<Interpreter> {
        variables::search_path()
            .into_iter()
            .flat_map(|folder| [folder.join("python3"), folder.join("python")])
            .find_map(|program| self.query_if_executable(&program))
    }

    /// The first that `accepts` takes, among those of one minor version.
    pub fn find(&self, minor: u8, accepts: impl Fn(PythonVersion) -> bool) -> Option<Interpreter> {
        let suits = |python: &Interpreter| python.version.minor == minor && accepts(python.version);
        let name = format!("python3.{minor}");
        for folder in bin_folders(self.own) {
            if let Some(python) = self.query_if_executable(&folder.join(&name))
                && suits(&python)
            {
                return Some(python);
            }
        }
        self.on_path().filter(suits)
    }

    /// Every one, the newest first.
    pub fn all(&self) -> Vec<Interpreter> {
        let on_path = self.on_path();
        let mut pythons: Vec<_> = bin_folders(self.own)
            .iter()
            .flat_map(|folder| disk::children(folder))
            .filter(|program| is_versioned_python(program))
            .filter_map(|program| Interpreter::query(&program, self.cache))
            .chain(on_path)
            .collect();
        let mut seen = HashSet::new();
        pythons.retain(|python| seen.insert(python.executable.clone()));
        pythons.sort_by_key(|python| Reverse(python.version));
        pythons
    }

    fn query_if_executable(&self, program: &Path) -> Option<Interpreter> {
        if !disk::is_executable(program) {
            return None;
        }
        Interpreter::query(program, self.cache)
    }
}

fn is_versioned_python(program: &Path) -> bool {
    let minor = disk::file_name(program).strip_prefix("python3.");
    minor.is_some_and(|minor| minor.parse::<u8>().is_ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_minor_version_may_follow_the_name() {
        assert!(is_versioned_python(Path::new("/bin/python3.12")));
        assert!(!is_versioned_python(Path::new("/bin/python3.12-config")));
        assert!(!is_versioned_python(Path::new("/bin/python3.13t")));
    }
}
