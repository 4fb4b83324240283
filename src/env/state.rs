//! What a generation records of how it was built.

use std::path::PathBuf;

use crate::model::{ExtraOrGroup, PackageName, Sha256};
use crate::python::Interpreter;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct GenerationState {
    /// Where it was built. Its scripts name this path.
    pub path: PathBuf,
    pub python: Interpreter,
    pub extras_and_groups: Vec<ExtraOrGroup>,
    /// A hash of the locked packages that it was made from.
    pub locked: Sha256,
    /// Whether its bytecode was compiled during the install.
    pub compiled: bool,
    pub packages: Vec<PackageRecord>,
}

/// Which build of which package is meant.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PackageIdentity {
    pub name: PackageName,
    /// The version, as reports show it.
    pub label: String,
    /// The wheel's hash, or for a source package, that of all that went into its build.
    pub id: Sha256,
    /// It is there only because a venv has pip, and the user may replace it.
    pub seed: bool,
    /// Whether the lock says where its GPU code runs.
    pub gpu: bool,
}

/// A package that gpuenv installed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PackageRecord {
    pub identity: PackageIdentity,
    /// The name of its `.dist-info` folder.
    pub dist_info: String,
    /// The files that the install generated, such as scripts, relative to the generation.
    pub written: Vec<String>,
    /// The wheel's members that were left out, since another package has a different file there.
    pub lost: Vec<String>,
}
