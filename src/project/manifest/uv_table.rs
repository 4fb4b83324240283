//! The keys of `[tool.uv]`, and what they mean in gpuenv's terms.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::schema::{Constraint, ProjectTable, parse_exclude_newer};
use crate::model::{
    Dependency, ExcludeNewer, ExtraName, ExtraOrGroup, GroupName, PackageName, Warning, WarningCode,
};
use crate::settings::UvIndexKeys;

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "kebab-case", default)]
pub struct UvTable {
    /// Whether the project itself is installed.
    pub package: Option<bool>,
    /// Each value is a [`UvSource`], or a list of them.
    pub sources: BTreeMap<PackageName, toml::Value>,
    pub workspace: Option<Workspace>,
    #[serde(flatten)]
    pub indexes: UvIndexKeys,
    /// Whether `indexes` were taken from `[[tool.poetry.source]]`.
    #[serde(skip)]
    pub indexes_are_poetrys: bool,
    override_dependencies: Vec<Dependency>,
    constraint_dependencies: Vec<Constraint>,
    exclude_dependencies: Vec<PackageName>,
    dev_dependencies: Vec<Dependency>,
    conflicts: Vec<Vec<Selector>>,
    pub default_groups: Option<DefaultGroups>,
    exclude_newer: Option<toml::Value>,
    #[serde(flatten)]
    others: BTreeMap<String, toml::Value>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(untagged, expecting = "a list of groups, or \"all\"")]
pub enum DefaultGroups {
    Named(Vec<GroupName>),
    Word(String),
}

/// Glob patterns for the folders of a workspace's members.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Workspace {
    pub members: Vec<String>,
    pub exclude: Vec<String>,
}

/// Where one package comes from.
#[derive(Deserialize)]
pub struct UvSource {
    pub git: Option<String>,
    #[serde(alias = "tag", alias = "branch")]
    pub rev: Option<String>,
    pub url: Option<String>,
    pub path: Option<String>,
    pub index: Option<String>,
    pub subdirectory: Option<String>,
    pub marker: Option<String>,
    pub editable: Option<bool>,
    #[serde(default)]
    pub workspace: bool,
    #[serde(flatten)]
    pub only: Selector,
}

/// `extra = "NAME"` or `group = "NAME"`.
#[derive(Debug, Default, Deserialize)]
pub struct Selector {
    extra: Option<ExtraName>,
    group: Option<GroupName>,
}

impl Selector {
    pub fn extra_or_group(&self) -> Option<ExtraOrGroup> {
        let extra = self.extra.clone().map(ExtraOrGroup::Extra);
        extra.or_else(|| self.group.clone().map(ExtraOrGroup::Group))
    }
}

impl UvTable {
    /// Adds the keys that have a direct counterpart to gpuenv's own table.
    pub fn add_to(&self, table: &mut ProjectTable) {
        table
            .overrides
            .extend_from_slice(&self.override_dependencies);
        table
            .constraints
            .extend_from_slice(&self.constraint_dependencies);
        table.exclude.extend_from_slice(&self.exclude_dependencies);
        table.exclude_newer = table.exclude_newer.or(self.exclude_newer());
        if !self.dev_dependencies.is_empty() {
            let name = "dev".parse().expect("`dev` is a valid name");
            let group = table.groups.entry(name).or_default();
            group.extend_from_slice(&self.dev_dependencies);
        }
    }

    /// `None` too for a duration such as `1 week`, which uv takes and gpuenv does not.
    fn exclude_newer(&self) -> Option<ExcludeNewer> {
        parse_exclude_newer(self.exclude_newer.as_ref()?).ok()
    }

    /// The sets of extras and groups of which only one can be installed at a time.
    pub fn conflicts(&self) -> Vec<Vec<ExtraOrGroup>> {
        let members = |set: &Vec<Selector>| -> Vec<_> {
            set.iter().filter_map(Selector::extra_or_group).collect()
        };
        self.conflicts
            .iter()
            .map(members)
            .filter(|set| set.len() > 1)
            .collect()
    }

    /// One warning for each key that gpuenv does not follow.
    pub fn warnings(&self) -> Vec<Warning> {
        let mut keys: Vec<&str> = self.others.keys().map(String::as_str).collect();
        if self.exclude_newer.is_some() && self.exclude_newer().is_none() {
            keys.push("exclude-newer");
        }
        let not_followed = |key| {
            let message = format!("gpuenv does not follow `{key}` in [tool.uv]");
            Warning::new(WarningCode::NotFollowed, message)
        };
        keys.into_iter().map(not_followed).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text;

    fn merged(uv: &str, ours: &str) -> ProjectTable {
        let mut table = toml::from_str(ours).unwrap();
        toml::from_str::<UvTable>(uv).unwrap().add_to(&mut table);
        table
    }

    #[test]
    fn dev_dependencies_join_the_dev_group() {
        let table = merged("dev-dependencies = ['ruff']", "groups.dev = ['pytest']");
        assert_eq!(
            text::list(table.groups.values().flatten()),
            "pytest and ruff"
        );
    }

    #[test]
    fn the_cutoff_of_gpuenv_beats_that_of_uv() {
        let table = merged("exclude-newer = 2020-01-01", "exclude-newer = 2024-05-01");
        assert_eq!(table.exclude_newer, Some("2024-05-01".parse().unwrap()));
    }

    #[test]
    fn each_key_that_is_not_followed_gets_a_warning() {
        let uv: UvTable = toml::from_str("exclude-newer = '1 week'\nmanaged = true").unwrap();
        let messages: Vec<_> = uv
            .warnings()
            .into_iter()
            .map(|warning| warning.message)
            .collect();
        assert_eq!(
            messages,
            [
                "gpuenv does not follow `managed` in [tool.uv]",
                "gpuenv does not follow `exclude-newer` in [tool.uv]"
            ]
        );
    }
}
