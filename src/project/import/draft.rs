//! The manifest that is being put together from imported files.

use std::collections::{BTreeSet, HashSet};
use std::fmt::Display;
use std::path::Path;

use indexmap::IndexSet;
use toml_edit::Value;

use super::conda;
use super::indexes::{ImportedIndex, IndexOptions};
use super::note::Note;
use super::portable::make_portable;
use super::requirements::{NameFinder, RequirementsReader};
use super::rules::ImportRules;
use super::statement::{IndexKind, RequirementKind, Statement};
use crate::error::Result;
use crate::model::{
    Dependency, EditableMode, Origin, PackageName, PackageSelection, PythonRequest, Role, Rules,
    is_pinned,
};
use crate::project::relative_path::relative_path;
use crate::settings::PytorchUrls;

pub struct ManifestDraft<'a> {
    /// The folder that will hold the manifest.
    root: &'a Path,
    import_rules: &'a ImportRules,
    rules: &'a Rules,
    pytorch: PytorchUrls,
    requirements: RequirementsReader<'a>,
    pub python: Option<PythonRequest>,
    pub dependencies: Vec<Dependency>,
    /// The day on which the imported files were last committed, if that is long ago.
    pub written_on: Option<String>,
    /// What was changed or left out, as sentences for the user.
    pub notes: IndexSet<String>,
    constraints: Vec<Dependency>,
    /// Each dependency and constraint as it will be written.
    listed: HashSet<(RequirementKind, String)>,
    indexes: IndexOptions,
    nightly: bool,
    prerelease: bool,
    no_build: PackageSelection,
    no_binary: PackageSelection,
}

impl<'a> ManifestDraft<'a> {
    pub fn new(
        root: &'a Path,
        import_rules: &'a ImportRules,
        rules: &'a Rules,
        pytorch: PytorchUrls,
        find_name: NameFinder<'a>,
    ) -> Self {
        Self {
            root,
            import_rules,
            rules,
            pytorch,
            requirements: RequirementsReader::new(find_name),
            python: None,
            dependencies: Vec::new(),
            written_on: None,
            notes: IndexSet::new(),
            constraints: Vec::new(),
            listed: HashSet::new(),
            indexes: IndexOptions::default(),
            nightly: false,
            prerelease: false,
            no_build: PackageSelection::default(),
            no_binary: PackageSelection::default(),
        }
    }

    /// Adds what a file says. Its extension decides the format.
    pub fn read(&mut self, file: &Path) -> Result<()> {
        let extension = file.extension().unwrap_or_default();
        let statements = match extension.to_string_lossy().to_lowercase().as_str() {
            "yml" | "yaml" => conda::read(file, self.import_rules, &mut self.requirements)?,
            _ => self.requirements.read(file)?,
        };
        for statement in statements {
            self.apply(statement);
        }
        Ok(())
    }

    fn apply(&mut self, statement: Statement) {
        match statement {
            Statement::Requirement(dependency, kind) => self.add_requirement(*dependency, kind),
            Statement::Python(request) => self.python = request,
            Statement::Index {
                kind,
                location,
                folder,
            } => self.add_index(kind, &location, &folder),
            Statement::NoIndex => self.indexes.only_links = true,
            Statement::Prerelease => self.prerelease = true,
            Statement::NoBuild(packages) => extend(&mut self.no_build, packages),
            Statement::NoBinary(packages) => extend(&mut self.no_binary, packages),
            Statement::Skipped(note) => self.note(note),
        }
    }

    fn note(&mut self, note: Note) {
        self.notes.insert(note.to_string());
    }

    fn add_requirement(&mut self, mut dependency: Dependency, kind: RequirementKind) {
        if self.import_rules.is_on_no_index(dependency.name()) {
            self.note(Note::OnNoIndex(Box::new(dependency)));
            return;
        }
        for note in make_portable(&mut dependency, self.rules, &self.pytorch) {
            self.note(note);
        }
        // A manifest's constraints can have no URL or path.
        let kind = match dependency.origin {
            Some(_) => RequirementKind::Dependency,
            None => kind,
        };
        if self.listed.insert((kind, dependency.written())) {
            match kind {
                RequirementKind::Dependency => self.dependencies.push(dependency),
                RequirementKind::Constraint => self.constraints.push(dependency),
            }
        }
    }

    /// `written` is a URL, or a path in a file in `folder`.
    fn add_index(&mut self, kind: IndexKind, written: &str, folder: &Path) {
        if self.pytorch.contains(written) {
            self.nightly |= written.contains("nightly");
            self.indexes.links_to_pytorch |= kind == IndexKind::Links;
            self.note(Note::PytorchIndex {
                url: written.to_owned(),
            });
            return;
        }
        let location = if written.contains("://") || written.starts_with("${") {
            written.to_owned()
        } else {
            let written = written.strip_prefix("file:").unwrap_or(written);
            // pip looks beside the file first, and then where it is run.
            let is_in_root = !folder.join(written).exists() && self.root.join(written).exists();
            let base = if is_in_root { self.root } else { folder };
            let origin = Origin::from_path(written, EditableMode::NonEditable);
            origin.rebased(&relative_path(self.root, base)).to_string()
        };
        self.indexes.add(ImportedIndex { kind, location });
    }

    /// Takes the steps that need every file to have been read.
    pub fn finish(&mut self) {
        self.drop_framework_libraries();
        for note in self.indexes.to_table().notes {
            self.note(note);
        }
    }

    /// Drops `-e .`, for a project that is installed without being asked for.
    pub fn drop_project(&mut self, name: &PackageName) {
        self.dependencies.retain(|dependency| {
            dependency.name() != name || !dependency.requirement.extras.is_empty()
        });
    }

    /// Drops the pinned CUDA libraries that `pip freeze` lists beside a framework. They suit the
    /// author's build of it, and the build that gpuenv chooses brings its own.
    fn drop_framework_libraries(&mut self) {
        let has_framework = self.dependencies.iter().any(|dependency| {
            self.brings_libraries(dependency) && !self.is_pinned_library(dependency)
        });
        if !has_framework {
            return;
        }
        let all = self.dependencies.iter().chain(&self.constraints);
        let dropped: BTreeSet<_> = all
            .filter(|dependency| self.is_pinned_library(dependency))
            .map(|dependency| dependency.name().clone())
            .collect();
        let is_kept = |dependency: &Dependency| !dropped.contains(dependency.name());
        self.dependencies.retain(is_kept);
        self.constraints.retain(is_kept);
        if !dropped.is_empty() {
            self.note(Note::FrameworkLibraries(dropped));
        }
    }

    fn brings_libraries(&self, dependency: &Dependency) -> bool {
        let name = dependency.name();
        let role = self.rules.for_package(name).role;
        self.rules.families.contains_key(name) || role.is_some_and(|role| role != Role::Library)
    }

    fn is_pinned_library(&self, dependency: &Dependency) -> bool {
        let name = dependency.name();
        is_pinned(&dependency.requirement)
            && (self.rules.for_package(name).is(Role::Library)
                || self.import_rules.is_brought_by_framework(name))
    }

    /// The text of `gpuenv.toml`.
    pub fn to_toml(&self) -> String {
        let mut toml = String::new();
        if let Some(python) = &self.python {
            toml += &format!("python = \"{python}\"\n");
        }
        toml += &list(
            "dependencies",
            self.dependencies.iter().map(Dependency::written),
        );
        if !self.constraints.is_empty() {
            toml += &list(
                "constraints",
                self.constraints.iter().map(Dependency::written),
            );
        }
        if self.nightly {
            toml += "channel = \"nightly\"\n";
        } else if self.prerelease {
            toml += "prerelease = true\n";
        }
        toml += &selection("no-build", &self.no_build);
        toml += &selection("no-binary", &self.no_binary);
        if let Some(day) = &self.written_on {
            toml += "\n# For the versions that its authors had:\n";
            toml += &format!("# exclude-newer = \"{day}\"\n");
        }
        let indexes = self.indexes.to_table().lines;
        if !indexes.is_empty() {
            toml += &format!("\n[indexes]\n{}\n", indexes.join("\n"));
        }
        toml
    }
}

/// As for pip, names add up over several `--no-binary` options, and `:none:` starts again.
fn extend(selection: &mut PackageSelection, more: PackageSelection) {
    match (selection, more) {
        (PackageSelection::Only(names), PackageSelection::Only(more)) => names.extend(more),
        (PackageSelection::All, PackageSelection::Only(_)) => {}
        (selection, more) => *selection = more,
    }
}

/// A key whose value is a list, with one item to a line.
fn list(key: &str, items: impl IntoIterator<Item = impl Display>) -> String {
    let mut lines = String::new();
    for item in items {
        lines += &format!("    {},\n", Value::from(item.to_string()));
    }
    if lines.is_empty() {
        format!("{key} = []\n")
    } else {
        format!("{key} = [\n{lines}]\n")
    }
}

fn selection(key: &str, packages: &PackageSelection) -> String {
    match packages {
        PackageSelection::None => String::new(),
        PackageSelection::All => format!("{key} = true\n"),
        PackageSelection::Only(names) => list(key, names),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Imported {
        toml: String,
        notes: Vec<String>,
    }

    fn import(requirements: &str) -> Imported {
        let root = tempfile::tempdir().unwrap();
        let file = root.path().join("requirements.txt");
        fs_err::write(&file, requirements).unwrap();
        let rules: Rules = toml::from_str(include_str!("../../../index/packages.toml")).unwrap();
        let rules = rules.split_keys();
        let import_rules = ImportRules::built_in();
        let find_name = |origin: &Origin| panic!("{origin} has a name");
        let mut pytorch = PytorchUrls::default();
        pytorch.add_mirror("https://example.org/whl");
        let mut draft = ManifestDraft::new(root.path(), &import_rules, &rules, pytorch, &find_name);
        draft.read(&file).unwrap();
        draft.finish();
        Imported {
            toml: draft.to_toml(),
            notes: draft.notes.into_iter().collect(),
        }
    }

    #[test]
    fn pinned_libraries_beside_a_framework_are_dropped() {
        let imported = import("torch==2.1.0\nnvidia-cublas-cu12==12.1.3.1\ntriton==2.1.0");
        assert_eq!(
            imported.toml,
            "dependencies = [\n    \"torch==2.1.0\",\n]\n"
        );
    }

    #[test]
    fn a_pinned_library_without_a_framework_is_kept() {
        assert!(
            import("nvidia-cublas-cu12==12.1.3.1")
                .toml
                .contains("nvidia-cublas-cu12")
        );
    }

    #[test]
    fn what_no_index_has_is_dropped_with_one_note() {
        let imported = import("pkg-resources==0.0.0\npkg_resources==0.0.0");
        assert_eq!(imported.toml, "dependencies = []\n");
        assert_eq!(
            imported.notes,
            ["Left out pkg-resources==0.0.0: no index has it"]
        );
    }

    #[test]
    fn the_nightly_pytorch_index_becomes_the_channel() {
        let imported = import("--pre -i https://example.org/whl/nightly/cu121");
        assert_eq!(imported.toml, "dependencies = []\nchannel = \"nightly\"\n");
    }

    #[test]
    fn packages_that_are_built_from_source_add_up() {
        let imported = import("--no-binary a\n--no-binary b");
        assert!(imported.toml.ends_with("[\n    \"a\",\n    \"b\",\n]\n"));
    }

    #[test]
    fn each_index_is_named_once() {
        let imported = import("-i ./old\n-i ./new\n-f wheels\n-f wheels\n--extra-index-url ./more");
        let expected =
            "default = \"./new\"\nlinks-2 = { links = \"./wheels\" }\nextra-3 = \"./more\"\n";
        assert_eq!(imported.toml.split_once("[indexes]\n").unwrap().1, expected);
    }

    #[test]
    fn the_credentials_of_an_index_give_way_to_variables() {
        let imported = import("--extra-index-url https://me:secret@example.org/simple");
        assert!(imported.toml.ends_with("\"https://example.org/simple\"\n"));
        let advice = "GPUENV_INDEX_EXTRA_1_PASSWORD, or write ${VARIABLE} in their place";
        assert!(imported.notes[0].ends_with(advice));
    }

    #[test]
    fn a_variable_in_place_of_a_password_is_kept() {
        let imported = import("-i https://me:${TOKEN}@example.org/simple");
        assert!(imported.toml.contains("me:${TOKEN}@"));
        assert!(imported.notes.is_empty());
    }
}
