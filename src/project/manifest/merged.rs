//! The manifest with all its tables merged, and what it says of each target.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::forks;
use super::pyproject::PyProject;
use super::schema::{ProjectTable, TargetTable};
use crate::error::{Error, ErrorCode};
use crate::model::{
    Dependency, EditableMode, ExtraOrGroup, IndexName, Origin, PackageName, Policy, PythonRequest,
    Version, Warning,
};
use crate::project::lock::LockedPackage;
use crate::project::target_name::TargetName;
use crate::settings::ProjectIndexes;
use crate::{disk, text};

#[derive(Debug, Clone, Default)]
pub struct Manifest {
    pub path: PathBuf,
    /// The text, for errors that show a line.
    pub(super) source: String,
    /// gpuenv's own keys, with what other tables of a `pyproject.toml` add to them.
    pub table: ProjectTable,
    /// The project's own name, if it has one.
    pub name: Option<PackageName>,
    pub version: Option<Version>,
    /// Whether it has a build system, and so is installed itself.
    pub installable: bool,
    /// Each with the extra or group that it is in, if it is not a main dependency.
    pub dependencies: Vec<(Option<ExtraOrGroup>, Dependency)>,
    /// Where packages come from if they turn out to be needed. A source may hold for one extra or
    /// group only.
    pub sources: Vec<(Option<ExtraOrGroup>, Dependency)>,
    pub extras_and_groups: BTreeSet<ExtraOrGroup>,
    /// Sets of extras and groups of which only one can be installed at a time.
    pub conflicts: Vec<Vec<ExtraOrGroup>>,
    /// What was read and is not followed.
    pub warnings: Vec<Warning>,
}

impl Manifest {
    pub fn is_pyproject(&self) -> bool {
        disk::file_name(&self.path) == PyProject::FILE
    }

    /// The project's folder.
    pub fn root(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new("."))
    }

    /// The project as a package to install, if it is one.
    pub fn own_package(&self) -> Option<LockedPackage> {
        // One that lists itself, as after `add -e .`, is among the locked packages.
        let is_itself = |(list, dependency): &(Option<ExtraOrGroup>, Dependency)| {
            list.is_none()
                && dependency.origin.is_some()
                && Some(dependency.name()) == self.name.as_ref()
        };
        if !self.installable || self.dependencies.iter().any(is_itself) {
            return None;
        }
        let version = self.version.clone().unwrap_or(Version::new([0]));
        Some(LockedPackage {
            source: Some(Origin::from_path(".", EditableMode::Editable)),
            ..LockedPackage::bare(self.name.clone()?, version, IndexName::Direct)
        })
    }

    /// Its `[indexes]` table.
    pub fn indexes(&self) -> ProjectIndexes<'_> {
        ProjectIndexes {
            entries: &self.table.indexes,
            folder: self.root(),
        }
    }

    /// The table of the target with this name, if the manifest declares one.
    pub fn declared(&self, target: &str) -> Option<&TargetTable> {
        self.table.targets.get(&target.parse::<TargetName>().ok()?)
    }

    pub fn python(&self, target: &str) -> Option<&PythonRequest> {
        let own = self
            .declared(target)
            .and_then(|table| table.python.as_ref());
        own.or(self.table.python.as_ref())
    }

    /// The project's options, with the target's own on top.
    pub fn policy(&self, target: &str) -> Policy {
        let mut policy = Policy::default();
        self.table.apply(&mut policy);
        if let Some(table) = self.declared(target) {
            table.apply(&mut policy);
        }
        // A package that depends on the project must not bring an index's copy of it.
        if let Some(name) = &self.name
            && !self.all_dependencies().any(|other| other.name() == name)
        {
            policy.exclude.insert(name.clone());
        }
        policy
    }

    pub(super) fn all_dependencies(&self) -> impl Iterator<Item = &Dependency> {
        self.dependencies.iter().map(|(_, dependency)| dependency)
    }

    /// Everything with a URL or a path, apart from what is in the extras and groups of `without`.
    /// In order of precedence: the target's overrides, the project's, dependencies, then sources.
    pub fn origins<'a>(
        &'a self,
        target: &str,
        without: &'a [ExtraOrGroup],
    ) -> impl Iterator<Item = &'a Dependency> {
        let of_target = self
            .declared(target)
            .into_iter()
            .flat_map(|table| &table.overrides);
        let others = self
            .dependencies
            .iter()
            .chain(&self.sources)
            .filter(|(list, _)| list.as_ref().is_none_or(|list| !without.contains(list)))
            .map(|(_, dependency)| dependency);
        of_target
            .chain(&self.table.overrides)
            .chain(others)
            .filter(|dependency| dependency.origin.is_some())
    }

    /// For each way to choose among conflicting extras and groups, those that it leaves out.
    pub fn forks(&self) -> Vec<Vec<ExtraOrGroup>> {
        forks::forks(&self.conflicts)
    }

    /// An error that shows the first line with `needle` in it.
    pub fn error_at(&self, needle: &str, message: &str) -> Error {
        let mut lines = self.source.lines();
        let found =
            lines.position(|line| line.contains(needle) && !line.trim_start().starts_with('#'));
        let located = match found {
            Some(index) => text::at_line(&self.source, index + 1, self.path.display(), message),
            None => format!("{}: {message}", self.path.display()),
        };
        Error::input(ErrorCode::BadManifest, located)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::project::lock::Asked;
    use crate::project::manifest::testing::{parse, pyproject};

    #[test]
    fn the_python_of_a_target_beats_requires_python() {
        let source = "project.requires-python = '>=3.9'\n\
                      tool.gpuenv.targets.lab = { gpus = [], python = '3.11' }";
        let manifest = pyproject(source).unwrap();
        assert_eq!(manifest.python("lab").unwrap().to_string(), "3.11");
        assert_eq!(manifest.python("other").unwrap().to_string(), ">=3.9");
    }

    #[test]
    fn only_a_project_with_a_build_system_is_installed() {
        let own_package = |source| pyproject(source).unwrap().own_package();
        assert!(own_package("project.name = 'app'").is_none());
        assert!(own_package("project.name = 'app'\n[build-system]").is_some());
    }

    #[test]
    fn the_project_is_excluded_without_that_being_recorded() {
        let manifest = pyproject("project.name = 'app'").unwrap();
        assert_eq!(text::list(manifest.policy("lab").exclude), "app");
        assert_eq!(manifest.asked("lab"), Asked::default());
    }

    #[test]
    fn an_override_comes_before_a_dependency_among_the_origins() {
        let source = "dependencies = ['a @ ./plain', 'b']\noverrides = ['a @ ./patched']";
        let origins = text::join(parse(source).unwrap().origins("lab", &[]), ", ");
        assert_eq!(origins, "a @ ./patched, a @ ./plain");
    }
}
