//! `[tool.uv]`. Its sources must be followed, since the same name on the default index may be other code.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};

use serde::Deserialize;
use uv_pep508::MarkerTree;

use super::import::is_pytorch_address;
use super::schema::{self, Bound, IndexEntry};
use super::{Manifest, PyProject};
use crate::error::Result;
use crate::model::{
    Dependency, ExcludeNewer, ExtraName, ExtraOrGroup, GroupName, Origin, PackageName, Warning,
    WarningCode,
};

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "kebab-case", default)]
pub(super) struct UvTable {
    pub package: Option<bool>,
    sources: BTreeMap<PackageName, toml::Value>,
    workspace: Option<Workspace>,
    index: Vec<Index>,
    override_dependencies: Vec<Dependency>,
    constraint_dependencies: Vec<Bound>,
    exclude_dependencies: Vec<PackageName>,
    dev_dependencies: Vec<Dependency>,
    conflicts: Vec<Vec<Selector>>,
    exclude_newer: Option<toml::Value>,
    #[serde(flatten)]
    others: BTreeMap<String, toml::Value>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Workspace {
    members: Vec<String>,
    exclude: Vec<String>,
}

#[derive(Debug, Deserialize)]
struct Index {
    name: Option<String>,
    url: String,
    format: Option<String>,
    #[serde(default)]
    explicit: bool,
    #[serde(default)]
    default: bool,
}

#[derive(Debug, Default, Deserialize)]
struct Selector {
    extra: Option<ExtraName>,
    group: Option<GroupName>,
}

impl Selector {
    fn part(&self) -> Option<ExtraOrGroup> {
        self.extra
            .clone()
            .map(ExtraOrGroup::Extra)
            .or(self.group.clone().map(ExtraOrGroup::Group))
    }
}

#[derive(Deserialize)]
struct Source {
    git: Option<String>,
    #[serde(alias = "tag", alias = "branch")]
    rev: Option<String>,
    url: Option<String>,
    path: Option<String>,
    index: Option<String>,
    subdirectory: Option<String>,
    marker: Option<String>,
    editable: Option<bool>,
    #[serde(default)]
    workspace: bool,
    #[serde(flatten)]
    only: Selector,
}

impl PyProject {
    pub(super) fn follow_uv(&self, manifest: &mut Manifest) -> Result<()> {
        let (uv, table) = (&self.tool.uv, &mut manifest.table);
        table
            .overrides
            .extend(uv.override_dependencies.iter().cloned());
        table
            .constraints
            .extend(uv.constraint_dependencies.iter().cloned());
        table
            .exclude
            .extend(uv.exclude_dependencies.iter().cloned());
        let cutoff: Option<ExcludeNewer> = uv
            .exclude_newer
            .clone()
            .and_then(|value| schema::cutoff(value).ok()?);
        table.exclude_newer = table.exclude_newer.or(cutoff);
        if let (false, Ok(dev)) = (uv.dev_dependencies.is_empty(), "dev".parse()) {
            table
                .groups
                .entry(dev)
                .or_default()
                .extend(uv.dev_dependencies.iter().cloned());
        }
        manifest.conflicts = uv
            .conflicts
            .iter()
            .map(|set| set.iter().filter_map(Selector::part).collect::<Vec<_>>())
            .filter(|set| set.len() > 1)
            .collect();
        if manifest
            .conflicts
            .iter()
            .try_fold(1_usize, |ways, set| ways.checked_mul(set.len()))
            .is_none_or(|ways| ways > 64)
        {
            return Err(self.bad("[tool.uv] conflicts leaves more than 64 combinations to lock"));
        }
        let unread = uv
            .exclude_newer
            .as_ref()
            .filter(|_| cutoff.is_none())
            .map(|_| "exclude-newer");
        for key in uv.others.keys().map(String::as_str).chain(unread) {
            manifest.warnings.push(Warning::new(
                WarningCode::NotFollowed,
                format!("gpuenv does not follow `{key}` in [tool.uv]"),
            ));
        }

        let root = manifest.root().to_owned();
        let workspace = root.ancestors().find_map(|folder| {
            Some((
                folder,
                PyProject::in_folder(folder).ok()?.tool.uv.workspace?,
            ))
        });
        let members = workspace
            .as_ref()
            .map(|(folder, workspace)| members(folder, workspace))
            .unwrap_or_default();
        let mut pending: Vec<PathBuf> = workspace
            .map(|(folder, _)| folder.to_owned())
            .into_iter()
            .collect();
        pending.extend(self.follow_sources(&root, &members, manifest)?);
        let mut seen = BTreeSet::from([root.canonicalize().unwrap_or(root)]);
        while let Some(folder) = pending.pop() {
            if folder
                .canonicalize()
                .is_ok_and(|folder| seen.insert(folder))
            {
                pending.extend(
                    PyProject::in_folder(&folder)?.follow_sources(&folder, &members, manifest)?,
                );
            }
        }
        Ok(())
    }

    /// Adds this file's sources and indexes. Returns the local folders that they name, which may have more.
    fn follow_sources(
        &self,
        folder: &Path,
        members: &BTreeMap<PackageName, PathBuf>,
        manifest: &mut Manifest,
    ) -> Result<Vec<PathBuf>> {
        let (mut folders, mut tied) = (Vec::new(), BTreeMap::<String, Vec<PackageName>>::new());
        for (name, value) in &self.tool.uv.sources {
            let bad = |cause: &dyn std::fmt::Display| {
                self.bad(format!(
                    "the source of {name} in [tool.uv.sources]: {cause}"
                ))
            };
            for value in value
                .as_array()
                .map_or(std::slice::from_ref(value), Vec::as_slice)
            {
                let source: Source = value
                    .clone()
                    .try_into()
                    .map_err(|error: toml::de::Error| bad(&error.message()))?;
                let origin = match &source {
                    Source {
                        git: Some(git),
                        rev,
                        ..
                    } => format!(
                        "git+{}{}",
                        git.trim_start_matches("git+"),
                        rev.as_ref().map_or(String::new(), |rev| format!("@{rev}"))
                    )
                    .parse(),
                    Source { url: Some(url), .. } => url.parse(),
                    Source {
                        path: Some(path), ..
                    } => Ok(Origin::folder(path, source.editable == Some(true))
                        .rebased(&relative(manifest.root(), folder))),
                    Source {
                        workspace: true, ..
                    } => {
                        let member = members
                            .get(name)
                            .ok_or_else(|| bad(&"it is no member of a workspace"))?;
                        Ok(Origin::folder(".", source.editable != Some(false))
                            .rebased(&relative(manifest.root(), member)))
                    }
                    Source {
                        index: Some(index), ..
                    } => {
                        tied.entry(index.clone()).or_default().push(name.clone());
                        continue;
                    }
                    _ => {
                        return Err(bad(
                            &"it needs `git`, `url`, `path`, `workspace` or `index`",
                        ));
                    }
                };
                let mut origin: Origin = origin.map_err(|cause| bad(&cause))?;
                origin.subdirectory = source.subdirectory.clone().or(origin.subdirectory);
                folders.extend(
                    crate::settings::local_path(&origin, manifest.root())
                        .filter(|path| path.is_dir()),
                );
                let marker = source
                    .marker
                    .as_ref()
                    .map(|marker| marker.parse::<MarkerTree>())
                    .transpose()
                    .map_err(|cause| bad(&cause))?;
                if manifest.name.as_ref() != Some(name) {
                    let need = Dependency {
                        origin: Some(origin),
                        ..Dependency::bare(name)
                    };
                    manifest
                        .sources
                        .push((source.only.part(), need.only_if(marker.unwrap_or_default())));
                }
            }
        }
        for (number, index) in (1..).zip(&self.tool.uv.index) {
            let name = index
                .name
                .clone()
                .unwrap_or_else(|| format!("index-{number}"));
            let packages = tied.remove(&name).unwrap_or_default();
            if is_pytorch_address(&index.url) {
                let message = format!(
                    "the index `{name}` in [tool.uv] is one variant of the PyTorch index, and gpuenv chooses the variant for each target"
                );
                manifest
                    .warnings
                    .push(Warning::new(WarningCode::NotFollowed, message));
            } else if !index.explicit || !packages.is_empty() {
                let (address, flat) = (
                    Some(index.url.clone()),
                    index.format.as_deref() == Some("flat"),
                );
                let entry = IndexEntry {
                    url: address.clone().filter(|_| !flat),
                    links: address.filter(|_| flat),
                    packages,
                };
                let name = if index.default && entry.packages.is_empty() {
                    "default".to_owned()
                } else {
                    name
                };
                // These two names have a meaning of their own under [indexes].
                let name = if matches!(name.as_str(), "pytorch" | "direct") {
                    format!("{name}-index")
                } else {
                    name
                };
                manifest.table.indexes.entry(name).or_insert(entry);
            }
        }
        match tied
            .keys()
            .find(|name| !manifest.table.indexes.contains_key(*name) && folder == manifest.root())
        {
            Some(name) => Err(self.bad(format!(
                "[tool.uv.sources] names the index `{name}`, which no [[tool.uv.index]] defines"
            ))),
            None => Ok(folders),
        }
    }
}

fn members(root: &Path, workspace: &Workspace) -> BTreeMap<PackageName, PathBuf> {
    let expand = |patterns: &[String]| -> Vec<PathBuf> {
        let base = glob::Pattern::escape(&root.to_string_lossy());
        patterns
            .iter()
            .filter_map(|pattern| glob::glob(&format!("{base}/{pattern}")).ok())
            .flatten()
            .flatten()
            .collect()
    };
    let excluded = expand(&workspace.exclude);
    let folders = expand(&workspace.members)
        .into_iter()
        .filter(|folder| !excluded.contains(folder))
        .chain([root.to_owned()]);
    folders
        .filter_map(|folder| Some((PyProject::in_folder(&folder).ok()?.project.name?, folder)))
        .collect()
}

/// The way from one folder to another.
pub(super) fn relative(from: &Path, to: &Path) -> PathBuf {
    let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let (from, to) = (real(from), real(to));
    let shared = from
        .components()
        .zip(to.components())
        .take_while(|(a, b)| a == b)
        .count();
    from.components()
        .skip(shared)
        .map(|_| Component::ParentDir)
        .chain(to.components().skip(shared))
        .collect()
}
