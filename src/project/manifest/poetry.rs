//! `[tool.poetry]`, in the terms of the standard tables.

use std::collections::BTreeMap;

use serde::Deserialize;
use toml::Spanned;

use super::uv_table::{DefaultGroups, UvTable};
use crate::model::{Dependency, ExtraName, GroupName, PackageName, VersionSpecifiers};
use crate::project::table_entry::{TableEntry, parse_python};

type Entries = BTreeMap<Spanned<String>, toml::Value>;

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "kebab-case", default)]
pub struct PoetryTable {
    pub name: Option<String>,
    pub version: Option<String>,
    /// False for a project that is not installed itself.
    pub package_mode: Option<bool>,
    dependencies: Entries,
    dev_dependencies: Entries,
    group: BTreeMap<GroupName, Group>,
    extras: BTreeMap<ExtraName, Vec<String>>,
    source: Vec<Source>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Group {
    optional: bool,
    dependencies: Entries,
}

#[derive(Debug, Deserialize)]
struct Source {
    name: String,
    /// The public index has none.
    url: Option<String>,
    priority: Option<String>,
}

#[derive(Default)]
pub struct PoetryLists {
    pub python: Option<VersionSpecifiers>,
    pub dependencies: Vec<Dependency>,
    pub extras: BTreeMap<ExtraName, Vec<Dependency>>,
    pub groups: BTreeMap<GroupName, Vec<Dependency>>,
    /// Each package that must come from one index, with that index's name.
    sources: BTreeMap<PackageName, String>,
}

pub struct EntryError {
    /// In the file's text.
    pub offset: usize,
    pub cause: String,
}

impl PoetryTable {
    pub fn lists(&self) -> Result<PoetryLists, EntryError> {
        let mut lists = PoetryLists::default();
        for (dependency, is_optional) in read(&self.dependencies, &mut lists)? {
            let names_it = |name: &String| {
                name.parse()
                    .is_ok_and(|name: PackageName| name == *dependency.name())
            };
            let extras: Vec<_> = self
                .extras
                .iter()
                .filter(|(_, names)| names.iter().any(names_it))
                .collect();
            for (extra, _) in &extras {
                lists
                    .extras
                    .entry((*extra).clone())
                    .or_default()
                    .push(dependency.clone());
            }
            // Poetry takes one that an extra names for optional, whatever it says itself.
            if !is_optional && extras.is_empty() {
                lists.dependencies.push(dependency);
            }
        }
        for (name, entries) in self.groups() {
            let dependencies = read(entries, &mut lists)?
                .into_iter()
                .map(|(dependency, _)| dependency);
            lists.groups.entry(name).or_default().extend(dependencies);
        }
        Ok(lists)
    }

    fn groups(&self) -> impl Iterator<Item = (GroupName, &Entries)> {
        let legacy = "dev"
            .parse()
            .ok()
            .filter(|_| !self.dev_dependencies.is_empty());
        let groups = self
            .group
            .iter()
            .map(|(name, group)| (name.clone(), &group.dependencies));
        groups.chain(legacy.map(|name| (name, &self.dev_dependencies)))
    }

    /// Its indexes and default groups become uv's, unless the project has uv's own.
    pub fn add_to(&self, lists: &PoetryLists, uv: &mut UvTable) -> Result<(), String> {
        if self.groups().next().is_some() && uv.default_groups.is_none() {
            let names = self.groups().map(|(name, _)| name);
            let defaults =
                names.filter(|name| self.group.get(name).is_none_or(|group| !group.optional));
            uv.default_groups = Some(DefaultGroups::Named(defaults.collect()));
        }
        if self.source.is_empty() || !uv.indexes.indexes().is_empty() {
            return Ok(());
        }
        let mut indexes = Vec::new();
        for Source {
            name,
            url,
            priority,
        } in &self.source
        {
            let Some(url) = url else {
                continue;
            };
            let explicit = priority.as_deref() == Some("explicit");
            let (index, url) = (name.as_str(), url.as_str());
            indexes.push(toml::toml! { name = index url = url explicit = explicit });
            for (package, _) in lists
                .sources
                .iter()
                .filter(|(_, source)| source.eq_ignore_ascii_case(name))
            {
                uv.sources
                    .insert(package.clone(), toml::toml! { index = index }.into());
            }
        }
        let keys = toml::toml! { index = indexes }.try_into();
        uv.indexes = keys.map_err(|error: toml::de::Error| {
            format!("[[tool.poetry.source]]: {}", error.message())
        })?;
        uv.indexes_are_poetrys = true;
        Ok(())
    }
}

/// Each dependency, and whether it is optional. The Python and the sources go into `lists`.
fn read(entries: &Entries, lists: &mut PoetryLists) -> Result<Vec<(Dependency, bool)>, EntryError> {
    let mut dependencies = Vec::new();
    for (name, value) in entries {
        let at_entry = |cause| EntryError {
            offset: name.span().start,
            cause,
        };
        if let ("python", Some(range)) = (name.get_ref().as_str(), value.as_str()) {
            lists.python = Some(parse_python(range).map_err(at_entry)?);
            continue;
        }
        for entry in TableEntry::all_in(value).map_err(at_entry)? {
            let dependency = entry.dependency(name.get_ref()).map_err(at_entry)?;
            if let Some(source) = entry.source {
                lists.sources.insert(dependency.name().clone(), source);
            }
            dependencies.push((dependency, entry.optional));
        }
    }
    Ok(dependencies)
}
