//! `pyproject.toml`: the standard tables, and `[tool.gpuenv]`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::Manifest;
use super::schema::Table;
use super::uv_table::UvTable;
use crate::error::{Error, ErrorCode, Result};
use crate::model::{
    Dependency, ExtraName, ExtraOrGroup, GroupName, Origin, PackageName, PythonRequest,
    Requirement, VersionSpecifiers,
};
use crate::text;

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "kebab-case", default)]
pub struct PyProject {
    #[serde(skip)]
    pub(super) path: PathBuf,
    pub project: Project,
    pub build_system: Option<BuildSystem>,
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
    gpuenv: Table,
    pub uv: UvTable,
}

impl Project {
    /// Does this table tell all the dependencies, so that no build backend need be asked?
    pub fn is_static(&self) -> bool {
        self.name.is_some() && !self.dynamic.iter().any(|key| key.ends_with("dependencies"))
    }
}

impl PyProject {
    pub const FILE: &str = "pyproject.toml";

    /// An absent file reads as an empty one.
    pub fn in_folder(folder: &Path) -> Result<Self> {
        let path = folder.join(Self::FILE);
        Self::parse(
            &path,
            &if path.is_file() {
                text::read(&path, text::LIMIT)?
            } else {
                String::new()
            },
        )
    }

    /// Somebody else's package, of whose file only the standard tables count. Where `[project]` is malformed, its build
    /// backend may still make sense of it.
    pub fn of_package(folder: &Path) -> Result<Self> {
        let path = folder.join(Self::FILE);
        let source = if path.is_file() {
            text::read(&path, text::LIMIT)?
        } else {
            String::new()
        };
        let mut tables: toml::Table =
            text::parse_toml(&source, Self::FILE, ErrorCode::BadMetadata)?;
        let bad = |error: toml::de::Error| {
            Error::input(
                ErrorCode::BadMetadata,
                format!("[build-system] in its {}: {}", Self::FILE, error.message()),
            )
        };
        let build_system = tables
            .remove("build-system")
            .map(toml::Value::try_into)
            .transpose()
            .map_err(bad)?;
        let project = tables
            .remove("project")
            .and_then(|project| project.try_into().ok())
            .unwrap_or_default();
        Ok(Self {
            path,
            project,
            build_system,
            ..Self::default()
        })
    }

    pub(super) fn parse(path: &Path, source: &str) -> Result<Self> {
        Ok(Self {
            path: path.to_owned(),
            ..text::parse_toml(source, path.display(), ErrorCode::BadManifest)?
        })
    }

    pub(super) fn bad(&self, message: impl std::fmt::Display) -> Error {
        Error::input(
            ErrorCode::BadManifest,
            format!("{}: {message}", self.path.display()),
        )
    }

    pub(super) fn fill(mut self, manifest: &mut Manifest) -> Result<()> {
        manifest.table = std::mem::take(&mut self.tool.gpuenv);
        manifest.name.clone_from(&self.project.name);
        manifest.version = self
            .project
            .version
            .as_ref()
            .and_then(|version| version.parse().ok());
        manifest.installable = self.project.name.is_some()
            && self.tool.uv.package.unwrap_or(self.build_system.is_some());
        if let (None, Some(range)) = (&manifest.table.python, &self.project.requires_python) {
            let range = Some(range)
                .filter(|range| !range.is_empty())
                .map(|range| range.to_string().parse::<PythonRequest>());
            manifest.table.python = range.transpose().map_err(|cause| self.bad(cause))?;
        }
        let mut needs = vec![(None, self.project.dependencies.clone())];
        needs.extend(
            self.project
                .optional_dependencies
                .iter()
                .map(|(name, needs)| (Some(ExtraOrGroup::Extra(name.clone())), needs.clone())),
        );
        for name in self.dependency_groups.keys() {
            needs.push((
                Some(ExtraOrGroup::Group(name.clone())),
                self.group(name, &mut Vec::new())?,
            ));
        }
        if let Some(name) = self
            .project
            .name
            .as_ref()
            .filter(|_| !self.project.is_static())
        {
            // Only its build backend knows what it needs, so it is a dependency like any other.
            needs.push((
                None,
                vec![Dependency {
                    origin: Some(Origin::folder(".", true)),
                    ..Dependency::bare(name)
                }],
            ));
            manifest.installable = false;
        }
        for (part, needs) in needs {
            manifest.extras_and_groups.extend(part.clone());
            manifest.dependencies.extend(
                self.expand(&needs, &mut Vec::new())
                    .into_iter()
                    .map(|need| (part.clone(), need)),
            );
        }
        self.follow_uv(manifest)
    }

    fn group(&self, name: &GroupName, within: &mut Vec<GroupName>) -> Result<Vec<Dependency>> {
        if within.contains(name) {
            return Err(self.bad(format!("the dependency group {name} includes itself")));
        }
        let entries = self
            .dependency_groups
            .get(name)
            .ok_or_else(|| self.bad(format!("there is no dependency group {name}")))?;
        within.push(name.clone());
        let mut needs = Vec::new();
        for entry in entries {
            match (
                entry.as_str(),
                entry
                    .get("include-group")
                    .and_then(|name| name.as_str()?.parse().ok()),
            ) {
                (Some(need), _) => needs.push(
                    need.parse()
                        .map_err(|cause| self.bad(format!("group {name}: {cause}")))?,
                ),
                (_, Some(included)) => {
                    let fresh: Vec<_> = self
                        .group(&included, within)?
                        .into_iter()
                        .filter(|need| !needs.contains(need))
                        .collect();
                    needs.extend(fresh);
                }
                _ => {
                    return Err(self.bad(format!(
                        "group {name}: {entry} is neither a requirement nor an include-group"
                    )));
                }
            }
        }
        within.pop();
        Ok(needs)
    }

    /// Replaces the project's requests for its own extras with what those hold.
    fn expand(&self, needs: &[Dependency], seen: &mut Vec<ExtraName>) -> Vec<Dependency> {
        let mut expanded = Vec::new();
        for need in needs {
            if Some(need.name()) != self.project.name.as_ref() || !self.project.is_static() {
                expanded.push(need.clone());
                continue;
            }
            for (extra, needs) in &self.project.optional_dependencies {
                if need.requirement.extras.contains(extra) && !seen.contains(extra) {
                    seen.push(extra.clone());
                    for inner in self.expand(needs, seen) {
                        expanded.push(inner.only_if(need.requirement.marker));
                    }
                }
            }
        }
        expanded
    }

    /// The requirements as a wheel's metadata would list them, each with its origin.
    pub fn requires_dist(&self) -> Vec<Dependency> {
        let of_extra = |(extra, needs): (&ExtraName, &Vec<Dependency>)| {
            let marker = format!("x; extra == '{extra}'")
                .parse::<Requirement>()
                .map(|it| it.marker)
                .unwrap_or_default();
            needs
                .iter()
                .map(|need| need.clone().only_if(marker))
                .collect::<Vec<_>>()
        };
        self.project
            .dependencies
            .iter()
            .cloned()
            .chain(self.project.optional_dependencies.iter().flat_map(of_extra))
            .collect()
    }
}
