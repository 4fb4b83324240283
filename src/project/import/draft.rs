//! The manifest that is being put together from imported files.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::path::Path;

use toml_edit::Value;

use super::conda;
use super::note::Note;
use super::portable::make_portable;
use super::requirements::{NameFinder, RequirementsReader};
use super::rules::ImportRules;
use super::statement::{IndexKind, RequirementKind, Statement};
use crate::error::Result;
use crate::model::{
    Dependency, EditableMode, Origin, PackageSelection, PythonRequest, Role, Rules, is_pinned,
};
use crate::project::pytorch_url::is_pytorch_url;
use crate::project::relative_path::relative_path;
use crate::text;

pub struct ManifestDraft<'a> {
    /// The folder that will hold the manifest.
    root: &'a Path,
    import_rules: &'a ImportRules,
    rules: &'a Rules,
    requirements: RequirementsReader<'a>,
    pub python: Option<PythonRequest>,
    pub dependencies: Vec<Dependency>,
    /// The day on which the imported files were last committed, if that is long ago.
    pub written_on: Option<String>,
    /// What was changed or left out, as sentences for the user.
    pub notes: Vec<String>,
    constraints: Vec<Dependency>,
    indexes: Vec<DraftIndex>,
    nightly: bool,
    prerelease: bool,
    no_build: PackageSelection,
    no_binary: PackageSelection,
}

struct DraftIndex {
    name: String,
    location: String,
    is_links: bool,
}

impl<'a> ManifestDraft<'a> {
    pub fn new(
        root: &'a Path,
        import_rules: &'a ImportRules,
        rules: &'a Rules,
        find_name: NameFinder<'a>,
    ) -> Self {
        Self {
            root,
            import_rules,
            rules,
            requirements: RequirementsReader::new(find_name),
            python: None,
            dependencies: Vec::new(),
            written_on: None,
            notes: Vec::new(),
            constraints: Vec::new(),
            indexes: Vec::new(),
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
            Statement::Prerelease => self.prerelease = true,
            Statement::NoBuild(packages) => self.no_build = packages,
            Statement::NoBinary(packages) => self.no_binary = packages,
            Statement::Skipped(note) => self.note(note),
        }
    }

    fn note(&mut self, note: Note) {
        let sentence = note.to_string();
        if !self.notes.contains(&sentence) {
            self.notes.push(sentence);
        }
    }

    fn add_requirement(&mut self, mut dependency: Dependency, kind: RequirementKind) {
        if self.import_rules.is_on_no_index(dependency.name()) {
            self.note(Note::OnNoIndex(Box::new(dependency)));
            return;
        }
        for note in make_portable(&mut dependency, self.rules) {
            self.note(note);
        }
        // A manifest's constraints can have no URL or path.
        let list = if kind == RequirementKind::Constraint && dependency.origin.is_none() {
            &mut self.constraints
        } else {
            &mut self.dependencies
        };
        if !list.contains(&dependency) {
            list.push(dependency);
        }
    }

    /// `written` is a URL, or a path that starts at `folder`.
    fn add_index(&mut self, kind: IndexKind, written: &str, folder: &Path) {
        if is_pytorch_url(written) {
            self.nightly |= written.contains("nightly");
            self.note(Note::PytorchIndex {
                url: written.to_owned(),
            });
            return;
        }
        let location = if written.contains("://") {
            text::strip_literal_credentials(written)
        } else {
            let origin = Origin::from_path(written, EditableMode::NonEditable);
            origin
                .rebased(&relative_path(self.root, folder))
                .to_string()
        };
        let number = self.indexes.len() + 1;
        let name = match kind {
            IndexKind::Default => "default".to_owned(),
            IndexKind::Extra => format!("extra-{number}"),
            IndexKind::Links => format!("links-{number}"),
        };
        if text::has_credentials(written) && !location.contains('@') {
            self.note(Note::IndexCredentials {
                name: name.clone(),
                url: location.clone(),
            });
        }
        // As for pip, the last `--index-url` counts.
        self.indexes.retain(|other| other.name != name);
        let is_links = kind == IndexKind::Links;
        let is_same = |other: &DraftIndex| other.location == location && other.is_links == is_links;
        if !self.indexes.iter().any(is_same) {
            self.indexes.push(DraftIndex {
                name,
                location,
                is_links,
            });
        }
    }

    /// Drops the pinned CUDA libraries that `pip freeze` lists beside a framework. They suit the
    /// author's build of it, and the build that gpuenv chooses brings its own.
    pub fn drop_framework_libraries(&mut self) {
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
        if !self.indexes.is_empty() {
            toml += "\n[indexes]\n";
        }
        for index in &self.indexes {
            let value = if index.is_links {
                Value::from_iter([("links", &index.location)])
            } else {
                Value::from(&index.location)
            };
            toml += &format!("{} = {value}\n", index.name);
        }
        toml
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
        let mut draft = ManifestDraft::new(root.path(), &import_rules, &rules, &find_name);
        draft.read(&file).unwrap();
        draft.drop_framework_libraries();
        Imported {
            toml: draft.to_toml(),
            notes: draft.notes,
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
        assert!(imported.notes[0].ends_with("GPUENV_INDEX_EXTRA_1_PASSWORD"));
    }

    #[test]
    fn a_variable_in_place_of_a_password_is_kept() {
        let imported = import("-i https://me:${TOKEN}@example.org/simple");
        assert!(imported.toml.contains("me:${TOKEN}@"));
        assert!(imported.notes.is_empty());
    }
}
