//! `pyproject.toml`, and what its standard tables declare.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use uv_pep508::MarkerTree;

use super::inclusion::{Groups, InclusionBudget, OwnExtras};
use super::poetry::PoetryTable;
use super::schema::ProjectTable;
use super::uv_table::UvTable;
use crate::error::{Error, ErrorCode, Result};
use crate::model::{
    Dependency, EditableMode, ExtraName, ExtraOrGroup, GroupName, Origin, PackageName,
    PythonRequest, VersionSpecifiers,
};
use crate::text;

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "kebab-case", default)]
pub struct PyProject {
    #[serde(skip)]
    path: PathBuf,
    pub project: Project,
    pub build_system: Option<BuildSystem>,
    /// Each entry is a requirement, or `{ include-group = "NAME" }`.
    dependency_groups: BTreeMap<GroupName, Vec<toml::Value>>,
    pub(super) tool: Tool,
}

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "kebab-case", default)]
pub struct Project {
    pub name: Option<PackageName>,
    pub version: Option<String>,
    pub requires_python: Option<VersionSpecifiers>,
    pub dependencies: Vec<Dependency>,
    pub optional_dependencies: BTreeMap<ExtraName, Vec<Dependency>>,
    /// The keys whose values only the build backend knows.
    pub dynamic: Vec<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "kebab-case", default)]
pub struct BuildSystem {
    pub requires: Vec<Dependency>,
    pub build_backend: Option<String>,
    pub backend_path: Vec<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Tool {
    pub gpuenv: ProjectTable,
    pub uv: UvTable,
    poetry: Option<PoetryTable>,
}

/// The keys of a script's block (PEP 723).
#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case", default, deny_unknown_fields)]
struct ScriptBlock {
    requires_python: Option<VersionSpecifiers>,
    dependencies: Vec<Dependency>,
    tool: Tool,
}

/// The main dependencies, or those of one extra or group.
pub(super) struct DependencyList {
    pub extra_or_group: Option<ExtraOrGroup>,
    pub dependencies: Vec<Dependency>,
}

impl Project {
    /// Does this table tell all the dependencies, so that no build backend need be asked?
    pub fn is_static(&self) -> bool {
        self.name.is_some() && !self.dynamic.iter().any(|key| key.ends_with("dependencies"))
    }

    /// A list, with what the project's own extras hold in place of each request for them.
    fn with_own_extras(
        &self,
        list: &[Dependency],
        budget: &mut InclusionBudget,
    ) -> Result<Vec<Dependency>, String> {
        match &self.name {
            Some(project) if self.is_static() => {
                let extras = &self.optional_dependencies;
                OwnExtras { project, extras }.expand(list, budget)
            }
            _ => Ok(list.to_vec()),
        }
    }
}

impl PyProject {
    pub const FILE: &str = "pyproject.toml";

    /// The file of one of the user's own folders. An absent one reads as empty.
    pub(in crate::project) fn in_folder(folder: &Path) -> Result<Self> {
        let path = folder.join(Self::FILE);
        Self::parse(&path, &read_or_empty(&path)?)
    }

    /// The file of somebody else's package, of which only the standard tables count. A malformed
    /// `[project]` reads as empty, since the build backend may still make sense of it.
    pub fn of_package(folder: &Path) -> Result<Self> {
        let path = folder.join(Self::FILE);
        let source = read_or_empty(&path)?;
        let mut tables: toml::Table =
            text::parse_toml(&source, Self::FILE, ErrorCode::BadMetadata)?;
        let build_system = tables.remove("build-system").map(toml::Value::try_into);
        let build_system = build_system.transpose().map_err(|error| {
            let message = format!("[build-system] in its {}: {}", Self::FILE, error.message());
            Error::input(ErrorCode::BadMetadata, message)
        })?;
        let project = tables
            .remove("project")
            .and_then(|project| project.try_into().ok());
        Ok(Self {
            path,
            project: project.unwrap_or_default(),
            build_system,
            ..Self::default()
        })
    }

    pub(super) fn parse(path: &Path, source: &str) -> Result<Self> {
        let mut pyproject: Self = text::parse_toml(source, path.display(), ErrorCode::BadManifest)?;
        pyproject.path = path.to_owned();
        if let Some(poetry) = pyproject.tool.poetry.take() {
            pyproject.add_poetry(&poetry, source)?;
        }
        Ok(pyproject)
    }

    pub(super) fn of_script(path: &Path, block: &str) -> Result<Self> {
        let block: ScriptBlock = text::parse_toml(block, path.display(), ErrorCode::BadManifest)?;
        Ok(Self {
            path: path.to_owned(),
            project: Project {
                requires_python: block.requires_python,
                dependencies: block.dependencies,
                ..Project::default()
            },
            tool: block.tool,
            ..Self::default()
        })
    }

    /// What the standard tables say stands, as it does for Poetry 2.
    fn add_poetry(&mut self, poetry: &PoetryTable, source: &str) -> Result<()> {
        let lists = poetry.lists().map_err(|error| {
            let line = text::line_of(source, error.offset);
            Error::input(
                ErrorCode::BadManifest,
                text::at_line(source, line, self.path.display(), &error.cause),
            )
        })?;
        poetry
            .add_to(&lists, &mut self.tool.uv)
            .map_err(|cause| self.error(cause))?;
        self.tool.uv.package = self
            .tool
            .uv
            .package
            .or(poetry.package_mode.filter(|mode| !mode));
        let project = &mut self.project;
        project.name = project
            .name
            .take()
            .or_else(|| poetry.name.as_ref()?.parse().ok());
        project.version = project.version.take().or_else(|| poetry.version.clone());
        project.requires_python = project.requires_python.take().or(lists.python);
        if project.dependencies.is_empty() && !lists.dependencies.is_empty() {
            project.dependencies = lists.dependencies;
            project.dynamic.retain(|key| !key.ends_with("dependencies"));
        }
        if project.optional_dependencies.is_empty() {
            project.optional_dependencies = lists.extras;
        }
        for (name, dependencies) in lists.groups {
            let written = dependencies
                .iter()
                .map(|dependency| dependency.written().into());
            self.dependency_groups
                .entry(name)
                .or_default()
                .extend(written);
        }
        Ok(())
    }

    /// An error that names this file.
    pub(super) fn error(&self, message: impl fmt::Display) -> Error {
        Error::input(
            ErrorCode::BadManifest,
            format!("{}: {message}", self.path.display()),
        )
    }

    /// Is the project installed beside its dependencies? One whose dependencies are dynamic is
    /// not, since [`Self::dependency_lists`] has it among them.
    pub(super) fn is_installable(&self) -> bool {
        self.project.is_static() && self.tool.uv.package.unwrap_or(self.build_system.is_some())
    }

    /// `requires-python`, unless it is absent or empty.
    pub(super) fn python(&self) -> Result<Option<PythonRequest>> {
        match &self.project.requires_python {
            Some(range) if !range.is_empty() => {
                let request = range.to_string().parse();
                request.map(Some).map_err(|cause| self.error(cause))
            }
            _ => Ok(None),
        }
    }

    /// The main dependencies, then each extra's, then each group's.
    pub(super) fn dependency_lists(&self) -> Result<Vec<DependencyList>> {
        let mut lists = self.declared_lists().map_err(|cause| self.error(cause))?;
        if let Some(name) = &self.project.name
            && !self.project.is_static()
        {
            // Only its build backend knows what it needs, so it is a dependency like any other.
            let itself = Dependency {
                origin: Some(Origin::from_path(".", EditableMode::Editable)),
                ..Dependency::bare(name)
            };
            lists.push(DependencyList {
                extra_or_group: None,
                dependencies: vec![itself],
            });
        }
        Ok(lists)
    }

    fn declared_lists(&self) -> Result<Vec<DependencyList>, String> {
        let project = &self.project;
        let budget = &mut InclusionBudget::default();
        let mut lists = vec![DependencyList {
            extra_or_group: None,
            dependencies: project.with_own_extras(&project.dependencies, budget)?,
        }];
        for (name, written) in &project.optional_dependencies {
            lists.push(DependencyList {
                extra_or_group: Some(ExtraOrGroup::Extra(name.clone())),
                dependencies: project.with_own_extras(written, budget)?,
            });
        }
        let groups = Groups::parse(&self.dependency_groups)?;
        for name in self.dependency_groups.keys() {
            let written = groups.expand(name, budget)?;
            lists.push(DependencyList {
                extra_or_group: Some(ExtraOrGroup::Group(name.clone())),
                dependencies: project.with_own_extras(&written, budget)?,
            });
        }
        Ok(lists)
    }

    /// The requirements as a wheel's metadata would list them, each with its origin.
    pub fn requires_dist(&self) -> Vec<Dependency> {
        let mut requirements = self.project.dependencies.clone();
        for (extra, dependencies) in &self.project.optional_dependencies {
            let marker: MarkerTree = format!("extra == '{extra}'").parse().unwrap_or_default();
            for dependency in dependencies {
                requirements.push(dependency.clone().only_if(marker));
            }
        }
        requirements
    }
}

fn read_or_empty(path: &Path) -> Result<String> {
    if path.is_file() {
        text::read(path, text::LIMIT)
    } else {
        Ok(String::new())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(source: &str) -> PyProject {
        PyProject::parse(Path::new("pyproject.toml"), source).unwrap()
    }

    fn last_list(source: &str) -> Result<String> {
        let list = parse(source).dependency_lists()?.pop().unwrap();
        Ok(text::join(list.dependencies, ", "))
    }

    #[test]
    fn an_included_group_adds_what_is_not_there_yet() {
        let source = "[dependency-groups]\na = ['x', 'y']\nb = ['y', { include-group = 'a' }]";
        assert_eq!(last_list(source).unwrap(), "y, x");
    }

    #[test]
    fn a_group_that_includes_itself_is_refused() {
        let error = last_list("dependency-groups.a = [{ include-group = 'a' }]").unwrap_err();
        assert_eq!(
            error.message,
            "pyproject.toml: the dependency group a includes itself"
        );
    }

    #[test]
    fn a_request_for_an_own_extra_becomes_its_dependencies() {
        let source = r#"
            [project]
            name = "app"
            optional-dependencies = { io = ["h5py"], more = ["app[io]; os_name == 'posix'"] }
        "#;
        assert_eq!(last_list(source).unwrap(), "h5py ; os_name == 'posix'");
    }

    #[test]
    fn a_project_with_dynamic_dependencies_depends_on_itself() {
        let source = "[build-system]\n[project]\nname = 'app'\ndynamic = ['dependencies']";
        assert_eq!(last_list(source).unwrap(), "-e app @ .");
        assert!(!parse(source).is_installable());
    }

    #[test]
    fn in_metadata_an_extra_becomes_a_marker() {
        let pyproject = parse("project.optional-dependencies.io = ['h5py']");
        assert_eq!(
            text::list(pyproject.requires_dist()),
            "h5py ; extra == 'io'"
        );
    }

    #[test]
    fn a_malformed_project_table_of_another_package_is_left_to_its_backend() {
        let folder = tempfile::tempdir().unwrap();
        let source = "[project]\nname = 'lib'\ndependencies = 3";
        fs_err::write(folder.path().join(PyProject::FILE), source).unwrap();
        assert!(
            !PyProject::of_package(folder.path())
                .unwrap()
                .project
                .is_static()
        );
    }
}
