//! Follows uv's sources and indexes through a project, its workspace and its path dependencies.
//!
//! They must be followed, since the same name on the default index may be other code.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::slice;

use uv_pep508::MarkerTree;

use super::pyproject::PyProject;
use super::uv_table::{Index, UvSource, Workspace};
use crate::error::Result;
use crate::model::{
    Dependency, EditableMode, ExtraOrGroup, Origin, PackageName, Warning, WarningCode,
};
use crate::project::pytorch_url::is_pytorch_url;
use crate::project::relative_path::relative_path;
use crate::settings::{self, IndexEntries, IndexEntry};

/// What all those files declare, apart from their indexes.
#[derive(Debug, Default)]
pub struct UvSources {
    pub sources: Vec<(Option<ExtraOrGroup>, Dependency)>,
    pub warnings: Vec<Warning>,
}

/// Starts at `pyproject`, the file in `root`. Adds the indexes whose names `indexes` lacks.
pub fn follow(pyproject: &PyProject, root: &Path, indexes: &mut IndexEntries) -> Result<UvSources> {
    let mut collector = Collector {
        root,
        project_name: pyproject.project.name.as_ref(),
        members: BTreeMap::new(),
        pending: Vec::new(),
        indexes,
        found: UvSources::default(),
    };
    for folder in root.ancestors() {
        if let Some(workspace) = workspace_in(folder) {
            collector.members = members(folder, &workspace);
            collector.pending.push(folder.to_owned());
            break;
        }
    }
    collector.read(pyproject, root)?;
    let mut seen = BTreeSet::from([root.canonicalize().unwrap_or_else(|_| root.to_owned())]);
    while let Some(folder) = collector.pending.pop() {
        if let Ok(real) = folder.canonicalize()
            && seen.insert(real)
        {
            collector.read(&PyProject::in_folder(&folder)?, &folder)?;
        }
    }
    Ok(collector.found)
}

struct Collector<'a> {
    root: &'a Path,
    project_name: Option<&'a PackageName>,
    /// The folder of each member of the workspace.
    members: BTreeMap<PackageName, PathBuf>,
    /// Local folders whose own files may declare more.
    pending: Vec<PathBuf>,
    indexes: &'a mut IndexEntries,
    found: UvSources,
}

/// The packages whose source is an index, by the name of that index.
type PackagesByIndex = BTreeMap<String, Vec<PackageName>>;

impl Collector<'_> {
    /// Adds the sources and indexes of the file in `folder`.
    fn read(&mut self, pyproject: &PyProject, folder: &Path) -> Result<()> {
        let uv = &pyproject.tool.uv;
        let mut by_index = PackagesByIndex::new();
        for (name, value) in &uv.sources {
            let values = value
                .as_array()
                .map_or(slice::from_ref(value), Vec::as_slice);
            for value in values {
                let added = self.add_source(name, value, folder, &mut by_index);
                added.map_err(|cause| {
                    pyproject.error(format!(
                        "the source of {name} in [tool.uv.sources]: {cause}"
                    ))
                })?;
            }
        }
        for (number, index) in (1..).zip(&uv.index) {
            let name = index
                .name
                .clone()
                .unwrap_or_else(|| format!("index-{number}"));
            let packages = by_index.remove(&name).unwrap_or_default();
            self.add_index(name, index, packages);
        }
        if folder == self.root
            && let Some(name) = by_index
                .keys()
                .find(|name| !self.indexes.contains_key(*name))
        {
            return Err(pyproject.error(format!(
                "[tool.uv.sources] names the index `{name}`, which no [[tool.uv.index]] defines"
            )));
        }
        Ok(())
    }

    fn add_source(
        &mut self,
        name: &PackageName,
        value: &toml::Value,
        folder: &Path,
        by_index: &mut PackagesByIndex,
    ) -> Result<(), String> {
        let source = value.clone().try_into::<UvSource>();
        let source = source.map_err(|error| error.message().to_owned())?;
        let Some(mut origin) = self.origin(name, &source, folder)? else {
            let Some(index) = source.index else {
                return Err("it needs `git`, `url`, `path`, `workspace` or `index`".to_owned());
            };
            by_index.entry(index).or_default().push(name.clone());
            return Ok(());
        };
        origin.subdirectory = source.subdirectory.or(origin.subdirectory);
        if let Some(path) = settings::local_path(&origin, self.root)
            && path.is_dir()
        {
            self.pending.push(path);
        }
        let marker = match source.marker {
            Some(marker) => marker
                .parse::<MarkerTree>()
                .map_err(|error| error.to_string())?,
            None => MarkerTree::TRUE,
        };
        if self.project_name != Some(name) {
            let dependency = Dependency {
                origin: Some(origin),
                ..Dependency::bare(name)
            };
            let only = source.only.extra_or_group();
            self.found.sources.push((only, dependency.only_if(marker)));
        }
        Ok(())
    }

    /// The repository, URL or path that a source names, if any. A path starts at the project.
    fn origin(
        &self,
        name: &PackageName,
        source: &UvSource,
        folder: &Path,
    ) -> Result<Option<Origin>, String> {
        let origin = if let Some(repository) = &source.git {
            let repository = repository.trim_start_matches("git+");
            match &source.rev {
                Some(revision) => format!("git+{repository}@{revision}").parse()?,
                None => format!("git+{repository}").parse()?,
            }
        } else if let Some(url) = &source.url {
            url.parse()?
        } else if let Some(path) = &source.path {
            let mode = editable_mode(source, EditableMode::NonEditable);
            Origin::from_path(path, mode).rebased(&relative_path(self.root, folder))
        } else if source.workspace {
            let member = self
                .members
                .get(name)
                .ok_or("it is no member of a workspace")?;
            let mode = editable_mode(source, EditableMode::Editable);
            Origin::from_path(".", mode).rebased(&relative_path(self.root, member))
        } else {
            return Ok(None);
        };
        Ok(Some(origin))
    }

    fn add_index(&mut self, name: String, index: &Index, packages: Vec<PackageName>) {
        if is_pytorch_url(&index.url) {
            let message = format!(
                "the index `{name}` in [tool.uv] is one variant of the PyTorch index, and gpuenv \
                 chooses the variant for each target"
            );
            self.found
                .warnings
                .push(Warning::new(WarningCode::NotFollowed, message));
            return;
        }
        if index.explicit && packages.is_empty() {
            return;
        }
        let name = if index.default && packages.is_empty() {
            "default".to_owned()
        } else if name == "pytorch" || name == "direct" {
            // These two names have a meaning of their own under [indexes].
            format!("{name}-index")
        } else {
            name
        };
        let mut entry = IndexEntry {
            packages,
            ..IndexEntry::default()
        };
        if index.format.as_deref() == Some("flat") {
            entry.links = Some(index.url.clone());
        } else {
            entry.url = Some(index.url.clone());
        }
        self.indexes.entry(name).or_insert(entry);
    }
}

fn editable_mode(source: &UvSource, default: EditableMode) -> EditableMode {
    match source.editable {
        Some(true) => EditableMode::Editable,
        Some(false) => EditableMode::NonEditable,
        None => default,
    }
}

fn workspace_in(folder: &Path) -> Option<Workspace> {
    PyProject::in_folder(folder).ok()?.tool.uv.workspace
}

/// The folder of each member of the workspace at `root`, which is a member too.
fn members(root: &Path, workspace: &Workspace) -> BTreeMap<PackageName, PathBuf> {
    let excluded = matching_paths(root, &workspace.exclude);
    let mut folders = matching_paths(root, &workspace.members);
    folders.retain(|folder| !excluded.contains(folder));
    folders.push(root.to_owned());
    let mut members = BTreeMap::new();
    for folder in folders {
        if let Ok(pyproject) = PyProject::in_folder(&folder)
            && let Some(name) = pyproject.project.name
        {
            members.insert(name, folder);
        }
    }
    members
}

fn matching_paths(root: &Path, patterns: &[String]) -> Vec<PathBuf> {
    let root = glob::Pattern::escape(&root.to_string_lossy());
    patterns
        .iter()
        .filter_map(|pattern| glob::glob(&format!("{root}/{pattern}")).ok())
        .flat_map(|paths| paths.filter_map(Result::ok))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug)]
    struct Followed {
        sources: Vec<String>,
        indexes: IndexEntries,
        warnings: Vec<Warning>,
    }

    /// Writes each folder's `pyproject.toml`, and follows the first.
    fn follow_files(files: &[(&str, &str)]) -> Result<Followed> {
        let temp = tempfile::tempdir().unwrap();
        for (folder, source) in files {
            let folder = temp.path().join(folder);
            fs_err::create_dir_all(&folder).unwrap();
            fs_err::write(folder.join(PyProject::FILE), source).unwrap();
        }
        let root = temp.path().join(files[0].0);
        let mut indexes = IndexEntries::new();
        let found = follow(&PyProject::in_folder(&root)?, &root, &mut indexes)?;
        let sources = found.sources.iter().map(|(_, source)| source.to_string());
        Ok(Followed {
            sources: sources.collect(),
            indexes,
            warnings: found.warnings,
        })
    }

    #[test]
    fn a_tag_becomes_the_revision() {
        let source = "tool.uv.sources.a = { git = 'https://example.org/a', tag = 'v1' }";
        let followed = follow_files(&[("app", source)]).unwrap();
        assert_eq!(followed.sources, ["a @ git+https://example.org/a@v1"]);
    }

    #[test]
    fn the_sources_of_a_path_dependency_are_followed_from_its_folder() {
        let followed = follow_files(&[
            ("app", "tool.uv.sources.a = { path = 'libs/a' }"),
            ("app/libs/a", "tool.uv.sources.b = { path = 'b' }"),
        ]);
        assert_eq!(
            followed.unwrap().sources,
            ["a @ ./libs/a", "b @ ./libs/a/b"]
        );
    }

    #[test]
    fn a_member_of_the_workspace_is_editable() {
        let followed = follow_files(&[
            ("all/app", "tool.uv.sources.lib = { workspace = true }"),
            ("all/lib", "project.name = 'lib'"),
            ("all", "tool.uv.workspace.members = ['*']"),
        ]);
        assert_eq!(followed.unwrap().sources, ["-e lib @ ./../lib"]);
    }

    #[test]
    fn an_explicit_index_counts_only_if_a_source_names_it() {
        let source = "
            [tool.uv]
            sources.a = { index = 'used' }
            index = [
                { name = 'used', url = 'https://example.org/1', explicit = true },
                { name = 'idle', url = 'https://example.org/2', explicit = true },
            ]";
        let indexes = follow_files(&[("app", source)]).unwrap().indexes;
        assert_eq!(indexes.keys().collect::<Vec<_>>(), ["used"]);
        assert_eq!(indexes["used"].packages, ["a".parse().unwrap()]);
    }

    #[test]
    fn a_variant_of_the_pytorch_index_becomes_a_warning() {
        let source = "tool.uv.index = [{ url = 'https://example.org/whl/cu121' }]";
        let followed = follow_files(&[("app", source)]).unwrap();
        assert!(followed.indexes.is_empty());
        assert_eq!(followed.warnings[0].code, WarningCode::NotFollowed);
    }

    #[test]
    fn a_source_that_names_an_undefined_index_is_refused() {
        let error = follow_files(&[("app", "tool.uv.sources.a = { index = 'corp' }")]).unwrap_err();
        assert!(error.message.contains("names the index `corp`"), "{error}");
    }
}
