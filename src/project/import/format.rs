//! The formats of the files that can be imported.

use std::path::Path;

use crate::disk;

/// Where a repository has several, the first says best what its authors ran.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Format {
    Requirements,
    Conda,
    Pipfile,
    PyProject,
    SetupCfg,
    SetupPy,
}

impl Format {
    /// By its name.
    pub fn of(file: &Path) -> Self {
        match disk::file_name(file).to_lowercase().as_str() {
            "pipfile" => Self::Pipfile,
            "pyproject.toml" => Self::PyProject,
            "setup.cfg" => Self::SetupCfg,
            "setup.py" => Self::SetupPy,
            name if name.ends_with(".yml") || name.ends_with(".yaml") => Self::Conda,
            _ => Self::Requirements,
        }
    }

    /// Does such a file describe a package that can be installed?
    pub fn is_of_package(self) -> bool {
        matches!(self, Self::PyProject | Self::SetupCfg | Self::SetupPy)
    }
}
