//! Walks from a project through its workspace and its path dependencies, and collects their sources.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::{Path, PathBuf};
use std::slice;

use uv_pep508::MarkerTree;

use super::indexes::{self, IndexFile, NamedPin, Owner};
use super::{outside, workspace};
use crate::error::Result;
use crate::model::{
    Dependency, EditableMode, ExtraOrGroup, IndexPin, Origin, PackageName, Warning, WarningCode,
    parse_marker,
};
use crate::project::manifest::pyproject::PyProject;
use crate::project::manifest::uv_table::UvSource;
use crate::project::relative_path::relative_path;
use crate::settings::{self, IndexEntries, UV_TOML, UvConfig};
use crate::text;

/// What all those files declare, apart from their indexes.
#[derive(Debug, Default)]
pub struct UvSources {
    pub sources: Vec<(Option<ExtraOrGroup>, Dependency)>,
    pub warnings: Vec<Warning>,
}

/// Starts at `pyproject`, the file in `root`. Adds the indexes after those that `indexes` has.
pub fn follow(pyproject: &PyProject, root: &Path, indexes: &mut IndexEntries) -> Result<UvSources> {
    let mut collector = Collector::new(root);
    collector.project_name = pyproject.project.name.as_ref();
    let mut top = root.to_owned();
    if let Some(workspace) = workspace::find(pyproject, root)? {
        collector.members = workspace.members;
        top = workspace.root;
    }
    collector.read_uv_toml(root)?;
    collector.read(pyproject, root, Owner::Project)?;
    if top != root {
        collector.read_uv_toml(&top)?;
        collector.read(&PyProject::in_folder(&top)?, &top, Owner::Project)?;
    }
    let own = [root, &top].into_iter();
    let mut seen: BTreeSet<_> = own
        .filter_map(|folder| folder.canonicalize().ok())
        .collect();
    while let Some(folder) = collector.pending.pop_front() {
        if let Ok(real) = folder.canonicalize()
            && seen.insert(real)
        {
            collector.read(&PyProject::in_folder(&folder)?, &folder, Owner::Dependency)?;
        }
    }
    collector.finish(&top, indexes)
}

/// The same for a project in `root` whose manifest is no `pyproject.toml`, and so has no sources.
pub fn follow_uv_toml(root: &Path, indexes: &mut IndexEntries) -> Result<Vec<Warning>> {
    let mut collector = Collector::new(root);
    collector.read_uv_toml(root)?;
    Ok(collector.finish(root, indexes)?.warnings)
}

struct Collector<'a> {
    root: &'a Path,
    project_name: Option<&'a PackageName>,
    /// The folder of each member of the workspace.
    members: BTreeMap<PackageName, PathBuf>,
    /// Local folders whose own files may declare more.
    pending: VecDeque<PathBuf>,
    files: Vec<IndexFile>,
    found: UvSources,
}

impl<'a> Collector<'a> {
    fn new(root: &'a Path) -> Self {
        Self {
            root,
            project_name: None,
            members: BTreeMap::new(),
            pending: VecDeque::new(),
            files: Vec::new(),
            found: UvSources::default(),
        }
    }

    /// `top` is the root of the workspace, or else of the project.
    fn finish(mut self, top: &Path, indexes: &mut IndexEntries) -> Result<UvSources> {
        let warnings = &mut self.found.warnings;
        warnings.extend(indexes::merge(&self.files, self.root, indexes)?);
        let followed: Vec<_> = self.files.iter().map(|file| file.path.as_path()).collect();
        warnings.extend(outside::warning(top, &followed, indexes, self.root));
        Ok(self.found)
    }

    fn read_uv_toml(&mut self, folder: &Path) -> Result<()> {
        let path = folder.join(UV_TOML);
        if path.symlink_metadata().is_err() {
            return Ok(());
        }
        let config = UvConfig::parse(&path, &text::read(&path, text::LIMIT)?)?;
        let mut unfollowed = config.unfollowed_keys();
        // uv does not apply these to a project either.
        if config.pip.no_index || !config.pip.indexes().is_empty() {
            unfollowed.push("pip");
        }
        for key in unfollowed {
            let message = format!("gpuenv does not follow `{key}` in {}", path.display());
            self.found
                .warnings
                .push(Warning::new(WarningCode::NotFollowed, message));
        }
        self.files.push(IndexFile {
            path,
            owner: Owner::Project,
            indexes: config.keys.indexes(),
            no_index: config.keys.no_index,
            is_poetrys: false,
            pins: Vec::new(),
        });
        Ok(())
    }

    /// Adds the sources and indexes of the file in `folder`.
    fn read(&mut self, pyproject: &PyProject, folder: &Path, owner: Owner) -> Result<()> {
        let uv = &pyproject.tool.uv;
        let mut pins = Vec::new();
        for (name, value) in &uv.sources {
            let values = value
                .as_array()
                .map_or(slice::from_ref(value), Vec::as_slice);
            for value in values {
                let added = self.add_source(name, value, folder, &mut pins);
                added.map_err(|cause| {
                    pyproject.error(format!(
                        "the source of {name} in [tool.uv.sources]: {cause}"
                    ))
                })?;
            }
        }
        let mut indexes = uv.indexes.indexes();
        if owner == Owner::Dependency {
            // The other keys are settings for whoever works on that package.
            indexes.retain(|index| index.key == "index");
        }
        self.files.push(IndexFile {
            path: folder.join(PyProject::FILE),
            owner,
            indexes,
            no_index: uv.indexes.no_index,
            is_poetrys: uv.indexes_are_poetrys,
            pins,
        });
        Ok(())
    }

    fn add_source(
        &mut self,
        name: &PackageName,
        value: &toml::Value,
        folder: &Path,
        pins: &mut Vec<NamedPin>,
    ) -> Result<(), String> {
        let source = value.clone().try_into::<UvSource>();
        let source = source.map_err(|error| error.message().to_owned())?;
        let marker = match &source.marker {
            Some(marker) => parse_marker(marker)?,
            None => MarkerTree::TRUE,
        };
        let only = source.only.extra_or_group();
        let Some(mut origin) = self.origin(name, &source, folder)? else {
            let Some(index) = source.index else {
                return Err("it needs `git`, `url`, `path`, `workspace` or `index`".to_owned());
            };
            let pin = IndexPin {
                package: name.clone(),
                marker,
                // Another file's extras and groups are not the project's, whatever their names.
                only: if folder == self.root { only } else { None },
            };
            pins.push(NamedPin { index, pin });
            return Ok(());
        };
        if let Some(subdirectory) = source.subdirectory {
            check_subdirectory(&subdirectory)?;
            origin.subdirectory = Some(subdirectory).filter(|folder| !folder.is_empty());
        }
        if let Some(path) = settings::local_path(&origin, self.root)
            && path.is_dir()
        {
            self.pending.push_back(path);
        }
        if self.project_name != Some(name) {
            let dependency = Dependency {
                origin: Some(origin),
                ..Dependency::bare(name)
            };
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
}

/// A lock holds the folder in a URL's fragment, so it must be one that reads back from there.
fn check_subdirectory(subdirectory: &str) -> Result<(), String> {
    let origin = format!("./package#subdirectory={subdirectory}").parse::<Origin>();
    match origin.map(|origin| origin.subdirectory.unwrap_or_default()) {
        Ok(read) if read == subdirectory => Ok(()),
        Ok(_) => Err(format!(
            "the subdirectory `{subdirectory}` cannot stand in a URL"
        )),
        Err(_) => Err(format!(
            "the subdirectory `{subdirectory}` leaves its folder"
        )),
    }
}

fn editable_mode(source: &UvSource, default: EditableMode) -> EditableMode {
    match source.editable {
        Some(true) => EditableMode::Editable,
        Some(false) => EditableMode::NonEditable,
        None => default,
    }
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
        let source = "tool.uv.index = [{ url = 'https://download.pytorch.org/whl/cu121' }]";
        let followed = follow_files(&[("app", source)]).unwrap();
        assert!(followed.indexes.values().all(|entry| entry.url.is_none()));
        assert_eq!(followed.warnings[0].code, WarningCode::NotFollowed);
    }

    #[test]
    fn a_source_that_names_an_undefined_index_is_refused() {
        let error = follow_files(&[("app", "tool.uv.sources.a = { index = 'corp' }")]).unwrap_err();
        assert!(error.message.contains("names the index `corp`"), "{error}");
    }
}
