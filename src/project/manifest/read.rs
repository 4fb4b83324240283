//! Reads a manifest's tables into one [`Manifest`], and refuses what no command could use.

use std::path::{Path, PathBuf};

use super::merged::Manifest;
use super::pyproject::{DependencyList, PyProject};
use super::schema::ProjectTable;
use super::{discovery, uv_sources};
use crate::error::{Error, ErrorCode, Result};
use crate::model::{ExtraOrGroup, PackageName, Warning, WarningCode};
use crate::project::lock::first_marker;
use crate::{disk, text};

/// Each fork is solved and locked separately, for every target.
const MAX_FORKS: usize = 64;

impl Manifest {
    pub const FILE: &str = discovery::GPUENV_TOML;

    /// The path of the manifest in `folder` or the nearest folder above.
    pub fn locate(folder: &Path) -> Option<PathBuf> {
        discovery::locate(folder)
    }

    /// Like [`Self::locate`], for a command that cannot do without one.
    pub fn require(folder: &Path) -> Result<PathBuf> {
        Self::locate(folder).ok_or_else(|| discovery::no_project(folder))
    }

    /// Reads the manifest in `folder` or the nearest folder above.
    pub fn find(folder: &Path) -> Result<Self> {
        let path = Self::require(folder)?;
        Self::parse(&path, text::read(&path, text::LIMIT)?)
    }

    /// The file name in `path` decides the format.
    pub fn parse(path: &Path, source: String) -> Result<Self> {
        let mut manifest = Self {
            path: path.to_owned(),
            source,
            ..Self::default()
        };
        if let Err(error) = manifest.add_tables() {
            return Err(manifest.conflict_error().unwrap_or(error));
        }
        for list in dependency_lists(&manifest.table) {
            manifest.add_dependencies(list);
        }
        manifest.check_targets()?;
        manifest.check_index_names()?;
        manifest
            .warnings
            .extend(secret_warning(&manifest.path, &manifest.source));
        Ok(manifest)
    }

    fn add_tables(&mut self) -> Result<()> {
        if self.is_pyproject() {
            return self.add_pyproject(&PyProject::parse(&self.path, &self.source)?);
        }
        self.table = text::parse_toml(&self.source, self.path.display(), ErrorCode::BadManifest)?;
        let root = self.root().to_owned();
        self.warnings = uv_sources::follow_uv_toml(&root, &mut self.table.indexes)?;
        Ok(())
    }

    /// The parser would speak of a missing comma.
    fn conflict_error(&self) -> Option<Error> {
        let line = first_marker(&self.source)?;
        // A description may underline a heading with the same signs.
        if self.source.parse::<toml::Table>().is_ok() {
            return None;
        }
        let path = self.path.display();
        let message = format!("{path}:{line}: the manifest has git's conflict markers");
        let hint = "settle the conflict there, and then run `gpuenv resolve`, which mends the lock";
        Some(Error::input(ErrorCode::BadManifest, message).hint(hint))
    }

    fn add_pyproject(&mut self, pyproject: &PyProject) -> Result<()> {
        let project = &pyproject.project;
        self.name = project.name.clone();
        self.version = project.version.as_ref().and_then(|text| text.parse().ok());
        self.installable = pyproject.is_installable();
        self.table = pyproject.tool.gpuenv.clone();
        if self.table.python.is_none() {
            self.table.python = pyproject.python()?;
        }
        for list in pyproject.dependency_lists()? {
            self.add_dependencies(list);
        }

        let uv = &pyproject.tool.uv;
        uv.add_to(&mut self.table);
        self.conflicts = uv.conflicts();
        let sizes = self.conflicts.iter().map(Vec::len);
        if sizes.fold(1, usize::saturating_mul) > MAX_FORKS {
            return Err(pyproject.error(format!(
                "[tool.uv] conflicts leaves more than {MAX_FORKS} combinations to lock"
            )));
        }
        let root = self.root().to_owned();
        let followed = uv_sources::follow(pyproject, &root, &mut self.table.indexes)?;
        self.sources = followed.sources;
        self.warnings = uv.warnings();
        self.warnings.extend(followed.warnings);
        Ok(())
    }

    fn add_dependencies(&mut self, list: DependencyList) {
        for dependency in list.dependencies {
            self.dependencies
                .push((list.extra_or_group.clone(), dependency));
        }
        if let Some(extra_or_group) = list.extra_or_group {
            self.extras_and_groups.insert(extra_or_group);
        }
    }

    fn check_targets(&self) -> Result<()> {
        for (name, target) in &self.table.targets {
            let header = format!("targets.{name}");
            let Some(gpus) = &target.gpus else {
                let error = self.error_at(&header, &format!("target {name} has no `gpus`"));
                return Err(error.hint("write `gpus = []` for CPU builds"));
            };
            if !gpus.is_empty() && target.platform.is_some_and(|platform| !platform.is_linux()) {
                let message = format!("target {name} has GPUs, and macOS has no CUDA");
                return Err(self.error_at(&header, &message).hint("write `gpus = []`"));
            }
        }
        Ok(())
    }

    fn check_index_names(&self) -> Result<()> {
        for name in self.table.indexes.keys() {
            // In a lock, `direct` stands for no index.
            if name == "direct" || name.parse::<PackageName>().is_err() {
                return Err(self.error_at(name, &format!("`{name}` cannot name an index")));
            }
        }
        Ok(())
    }
}

/// A manifest is meant to be shared.
fn secret_warning(path: &Path, source: &str) -> Option<Warning> {
    let number = source.lines().position(text::has_literal_secret)? + 1;
    let message = format!(
        "{}:{number} has a password or a token written out; write ${{VARIABLE}} in its place, or \
         use ~/.netrc",
        disk::file_name(path)
    );
    Some(Warning::new(WarningCode::Credentials, message))
}

/// The main dependencies of gpuenv's own table, then each group's.
fn dependency_lists(table: &ProjectTable) -> Vec<DependencyList> {
    let mut lists = vec![DependencyList {
        extra_or_group: None,
        dependencies: table.dependencies.clone(),
    }];
    for (name, dependencies) in &table.groups {
        lists.push(DependencyList {
            extra_or_group: Some(ExtraOrGroup::Group(name.clone())),
            dependencies: dependencies.clone(),
        });
    }
    lists
}

#[cfg(test)]
mod tests {
    use crate::project::manifest::testing::{parse, pyproject};

    #[test]
    fn a_target_without_gpus_is_reported_with_its_line() {
        let error = parse("# [targets.lab]\n[targets.lab]\n").unwrap_err();
        assert_eq!(
            error.headline(),
            "/absent/gpuenv.toml:2: target lab has no `gpus`"
        );
    }

    #[test]
    fn a_macos_target_with_gpus_is_refused() {
        let error =
            parse("targets.mac = { gpus = ['A100'], platform = 'macos-arm64' }").unwrap_err();
        assert!(error.headline().ends_with("macOS has no CUDA"), "{error}");
    }

    #[test]
    fn conflict_markers_are_named_with_their_line() {
        let source = "dependencies = [\n<<<<<<< HEAD\n'a',\n=======\n'b',\n>>>>>>> topic\n]";
        assert_eq!(
            parse(source).unwrap_err().headline(),
            "/absent/gpuenv.toml:2: the manifest has git's conflict markers"
        );
    }

    #[test]
    fn an_index_cannot_be_called_direct() {
        let error = parse("indexes.direct = './wheels'").unwrap_err();
        assert!(
            error.headline().ends_with("cannot name an index"),
            "{error}"
        );
    }

    #[test]
    fn too_many_conflicts_are_refused() {
        let sets = "[{ extra = 'a' }, { extra = 'b' }],";
        let with_sets = |count| pyproject(&format!("tool.uv.conflicts = [{}]", sets.repeat(count)));
        assert!(with_sets(6).is_ok());
        assert!(with_sets(7).is_err());
    }
}
