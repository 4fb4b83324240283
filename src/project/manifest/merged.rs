//! The manifest with all its tables merged, and what it says of each target.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::checks::ManifestText;
use super::inputs::{origin_inputs, policy_inputs};
use super::pyproject::{DependencyList, PyProject};
use super::schema::{ProjectTable, TargetTable};
use super::uv_table::DefaultGroups;
use super::{discovery, forks, uv_sources};
use crate::error::{Error, ErrorCode, Result};
use crate::model::{
    Dependency, EditableMode, ExtraOrGroup, IndexName, Origin, PackageName, Policy, PythonRequest,
    Template, VariableName, Version, Warning,
};
use crate::project::lock::{Asked, Input, LockedPackage};
use crate::project::target_name::TargetName;
use crate::settings::ProjectIndexes;
use crate::{disk, text};

/// Each fork is solved and locked separately, for every target.
const MAX_FORKS: usize = 64;

#[derive(Debug, Clone, Default)]
pub struct Manifest {
    pub path: PathBuf,
    /// The text, for errors that show a line.
    source: String,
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
    /// uv's `default-groups`. `None` means `dev` alone.
    default_groups: Option<DefaultGroups>,
    /// What was read and is not followed.
    pub warnings: Vec<Warning>,
    /// Set for a script and for `run --with`, whose lock and environments are in the cache.
    pub cache_folder: Option<PathBuf>,
}

/// Reading.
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
            return Err(manifest.text().conflict_error().unwrap_or(error));
        }
        manifest.finish()
    }

    /// For the script at `path`, which has this block of metadata.
    pub fn of_script(path: &Path, block: String) -> Result<Self> {
        let mut manifest = Self {
            path: path.to_owned(),
            source: block,
            ..Self::default()
        };
        manifest.add_pyproject(&PyProject::of_script(path, &manifest.source)?)?;
        manifest.finish()
    }

    fn finish(mut self) -> Result<Self> {
        for list in dependency_lists(&self.table) {
            self.add_dependencies(list);
        }
        self.text().check_targets(&self.table)?;
        self.text().check_index_names(&self.table)?;
        self.warnings.extend(self.text().secret_warning());
        Ok(self)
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
        self.default_groups.clone_from(&uv.default_groups);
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
}

/// What it says.
impl Manifest {
    pub fn is_pyproject(&self) -> bool {
        disk::file_name(&self.path) == PyProject::FILE
    }

    /// The project's folder.
    pub fn root(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new("."))
    }

    /// The folder that has its lock and its environments.
    pub fn lock_folder(&self) -> &Path {
        self.cache_folder.as_deref().unwrap_or(self.root())
    }

    pub fn source(&self) -> &str {
        &self.source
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

    /// The project's `env`, and then the target's own, each in the order written.
    pub fn env(&self, target: &str) -> Vec<(VariableName, Template)> {
        let own = self
            .declared(target)
            .into_iter()
            .flat_map(|table| &table.env);
        let all = self.table.env.iter().chain(own);
        all.map(|(name, value)| (name.clone(), value.clone()))
            .collect()
    }

    fn all_dependencies(&self) -> impl Iterator<Item = &Dependency> {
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

    /// The groups that are installed unasked.
    pub fn default_groups(&self) -> Vec<ExtraOrGroup> {
        let is_default = |one: &&ExtraOrGroup| match (one, &self.default_groups) {
            (ExtraOrGroup::Extra(_), _) => false,
            (ExtraOrGroup::Group(name), None) => name.as_str() == "dev",
            (ExtraOrGroup::Group(name), Some(DefaultGroups::Named(names))) => names.contains(name),
            (ExtraOrGroup::Group(_), Some(DefaultGroups::Word(word))) => word == "all",
        };
        self.extras_and_groups
            .iter()
            .filter(is_default)
            .cloned()
            .collect()
    }

    /// For each way to choose among conflicting extras and groups, those that it leaves out.
    pub fn forks(&self) -> Vec<Vec<ExtraOrGroup>> {
        forks::forks(&self.conflicts)
    }

    /// All that it asks of one target apart from its hardware. Indexes' URLs are left out, so that
    /// a lock stays valid behind a mirror.
    pub fn asked(&self, target: &str) -> Asked {
        let policy = self.policy(target);
        let mut inputs = policy_inputs(&policy, self.name.as_ref());
        if let Some(request) = self.python(target) {
            inputs.push(Input::Python(request));
        }
        for (extra_or_group, dependency) in &self.dependencies {
            inputs.push(Input::Dependency {
                extra_or_group: extra_or_group.as_ref(),
                dependency,
            });
        }
        let origins = self.origins(target, &[]);
        inputs.extend(origin_inputs(self.root(), self.all_dependencies(), origins));
        if self.table.same_versions {
            inputs.push(Input::SameVersions);
        }
        inputs.extend(self.conflicts.iter().map(|set| Input::Conflict(set)));
        for (index, entry) in &self.table.indexes {
            for package in &entry.packages {
                inputs.push(Input::IndexPackage { index, package });
            }
        }
        Asked::new(&inputs)
    }

    /// An error that shows the first line with `needle` in it.
    pub fn error_at(&self, needle: &str, message: &str) -> Error {
        self.text().error_at(needle, message)
    }

    fn text(&self) -> ManifestText<'_> {
        ManifestText {
            path: &self.path,
            source: &self.source,
        }
    }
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
    use super::*;

    fn parse(source: &str) -> Result<Manifest> {
        Manifest::parse(Path::new("/absent/gpuenv.toml"), source.to_owned())
    }

    fn pyproject(source: &str) -> Result<Manifest> {
        Manifest::parse(Path::new("/absent/pyproject.toml"), source.to_owned())
    }

    fn asked(source: &str) -> Asked {
        parse(source).unwrap().asked("lab")
    }

    #[test]
    fn order_spelling_and_index_urls_do_not_change_what_is_asked() {
        assert_eq!(
            asked("dependencies = ['Foo_Bar >= 1', 'b']\nindexes.default = './one'"),
            asked("dependencies = ['b', 'foo-bar>=1']\nindexes.default = './two'")
        );
    }

    #[test]
    fn every_option_changes_what_is_asked() {
        for option in [
            "python = '3.11'",
            "dependencies = ['a']",
            "groups.dev = ['a']",
            "channel = 'nightly'",
            "cuda = '12'",
            "allow-jit = true",
            "prerelease = true",
            "exclude-newer = 2024-05-01",
            "constraints = ['a<2']",
            "overrides = ['a==1']",
            "exclude = ['a']",
            "tools = ['ffmpeg']",
            "prebuilt = true",
            "as-of = 2023-04-15",
            "no-build = true",
            "no-binary = ['a']",
            "indexes.corp = { url = './corp', packages = ['a'] }",
        ] {
            assert_eq!(asked(option).added_since(&asked("")).len(), 1, "{option}");
        }
    }

    #[test]
    fn the_metadata_of_a_path_dependency_changes_what_is_asked() {
        let folder = tempfile::tempdir().unwrap();
        let source = format!("dependencies = ['lib @ {}']", folder.path().display());
        let before = asked(&source);
        fs_err::write(folder.path().join("setup.py"), "setup()").unwrap();
        assert_ne!(asked(&source), before);
    }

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
