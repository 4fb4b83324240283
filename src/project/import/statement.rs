//! What an imported file says, whatever its format.

use std::path::PathBuf;

use super::note::Note;
use crate::model::{Dependency, PackageSelection, PythonRequest, ToolSpec};

#[derive(Debug, PartialEq)]
pub enum Statement {
    Requirement(Box<Dependency>, RequirementKind),
    /// A requirement in the terms of conda's releases.
    CondaPackage(Box<Dependency>),
    Tool(ToolSpec),
    /// `None` is any Python.
    Python(Option<PythonRequest>),
    Index {
        kind: IndexKind,
        /// A URL, or a path that starts at `folder`.
        location: String,
        folder: PathBuf,
    },
    /// pip's `--no-index`.
    NoIndex,
    Prerelease,
    NoBuild(PackageSelection),
    NoBinary(PackageSelection),
    /// Something that a manifest has no use for.
    Skipped(Note),
}

impl Statement {
    pub fn dependency(dependency: Dependency) -> Self {
        Self::Requirement(Box::new(dependency), RequirementKind::Dependency)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum RequirementKind {
    Dependency,
    Constraint,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum IndexKind {
    /// pip's `--index-url`.
    Default,
    /// pip's `--extra-index-url`.
    Extra,
    /// pip's `--find-links`.
    Links,
}
