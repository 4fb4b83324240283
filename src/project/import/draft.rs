//! The manifest that is being put together from imported files.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use indexmap::IndexSet;

use super::code_imports::CodeImports;
use super::conda::{CondaMap, CondaReader};
use super::format::Format;
use super::indexes::ImportedIndex;
use super::note::{ChangeReason, Note};
use super::portable::make_portable;
use super::requirements::{NameFinder, RequirementsReader};
use super::rules::ImportRules;
use super::settings::{DraftSettings, extend};
use super::source_flags::SourceFlags;
use super::statement::{IndexKind, RequirementKind, Statement};
use super::trim::DependencyFilter;
use super::{package, pipfile};
use crate::error::Result;
use crate::model::{Dependency, EditableMode, Origin, PackageName, Rules, ToolSpec};
use crate::project::manifest::Manifest;
use crate::project::relative_path::relative_path;
use crate::settings::PytorchUrls;

/// What an import looks things up in.
#[derive(Clone, Copy)]
pub struct ImportTables<'a> {
    pub rules: &'a Rules,
    pub import_rules: &'a ImportRules,
    /// It is large, and so is read only for a conda file.
    pub conda_map: &'a dyn Fn() -> Result<CondaMap>,
    pub code: &'a CodeImports,
}

pub struct ManifestDraft<'a> {
    /// The folder that will hold the manifest.
    root: &'a Path,
    tables: ImportTables<'a>,
    pytorch: PytorchUrls,
    find_name: NameFinder<'a>,
    requirements: RequirementsReader<'a>,
    pub settings: DraftSettings,
    /// What was changed or left out, as sentences for the user.
    pub notes: IndexSet<String>,
    /// Each dependency and constraint as it will be written.
    listed: HashSet<(RequirementKind, String)>,
    of_conda: BTreeSet<PackageName>,
}

impl<'a> ManifestDraft<'a> {
    pub fn new(
        root: &'a Path,
        tables: ImportTables<'a>,
        pytorch: PytorchUrls,
        find_name: NameFinder<'a>,
    ) -> Self {
        Self {
            root,
            tables,
            pytorch,
            find_name,
            requirements: RequirementsReader::new(find_name),
            settings: DraftSettings::default(),
            notes: IndexSet::new(),
            listed: HashSet::new(),
            of_conda: BTreeSet::new(),
        }
    }

    /// Adds what a file says. Its name decides the format.
    pub fn read(&mut self, file: &Path) -> Result<()> {
        let format = Format::of(file);
        let pip = &mut self.requirements;
        let mut statements = match format {
            Format::Requirements => pip.read(file)?,
            Format::Conda => {
                let ImportTables {
                    rules,
                    import_rules,
                    conda_map,
                    code,
                } = self.tables;
                CondaReader {
                    import_rules,
                    rules,
                    map: &conda_map()?,
                    code,
                }
                .read(file, pip)?
            }
            Format::Pipfile => pipfile::read(file)?,
            Format::PyProject => package::read_pyproject(file)?,
            Format::SetupCfg => package::read_setup_cfg(file, pip)?,
            Format::SetupPy => package::read_setup_py(file, pip)?,
        };
        if format.is_of_package() {
            statements.push(self.package_itself(file)?);
        }
        for statement in statements {
            self.apply(statement);
        }
        Ok(())
    }

    /// Adds what a file for pip's `-c` says.
    pub fn read_constraints(&mut self, file: &Path) -> Result<()> {
        for statement in self
            .requirements
            .read_as(file, RequirementKind::Constraint)?
        {
            self.apply(statement);
        }
        Ok(())
    }

    pub fn add_flags(&mut self, flags: &SourceFlags) {
        for statement in flags.statements(self.root, &self.pytorch) {
            self.apply(statement);
        }
    }

    /// For a manifest that is never saved: its indexes' URLs stay as they were written.
    pub fn keep_credentials(&mut self) {
        self.settings.indexes.keeps_credentials = true;
    }

    fn package_itself(&self, file: &Path) -> Result<Statement> {
        let folder = std::path::absolute(file)?.with_file_name("");
        let origin = Origin::from_path(".", EditableMode::Editable)
            .rebased(&relative_path(self.root, &folder));
        Ok(match (self.find_name)(&origin) {
            Ok(name) => Statement::dependency(Dependency {
                origin: Some(origin),
                ..Dependency::bare(&name)
            }),
            Err(_) => Statement::Skipped(Note::NamelessPackage(origin)),
        })
    }

    /// Adds the framework and the companions that the code imports, unless they are here or in `declared`.
    pub fn add_imported(&mut self, mut declared: BTreeSet<PackageName>) {
        declared.extend(
            self.settings
                .dependencies
                .iter()
                .map(|dependency| dependency.name().clone()),
        );
        let omissions =
            self.tables
                .code
                .omissions(&declared, self.tables.import_rules, self.tables.rules);
        self.settings
            .dependencies
            .extend(omissions.added.iter().map(Dependency::bare));
        for note in omissions.notes {
            self.note(note);
        }
    }

    fn apply(&mut self, statement: Statement) {
        match statement {
            Statement::Requirement(dependency, kind) => self.add_requirement(*dependency, kind),
            Statement::CondaPackage(dependency) => {
                self.of_conda.insert(dependency.name().clone());
                self.add_requirement(*dependency, RequirementKind::Dependency);
            }
            Statement::Tool(tool) => {
                self.note(Note::Tool(tool.name.clone()));
                if !self.settings.tools.contains(&tool) {
                    self.settings.tools.push(tool);
                }
            }
            Statement::Python(request) => self.settings.python = request,
            Statement::Index {
                kind,
                location,
                folder,
            } => self.add_index(kind, &location, &folder),
            Statement::NoIndex => self.settings.indexes.only_links = true,
            Statement::Prerelease => self.settings.prerelease = true,
            Statement::NoBuild(packages) => extend(&mut self.settings.no_build, packages),
            Statement::NoBinary(packages) => extend(&mut self.settings.no_binary, packages),
            Statement::Skipped(note) => self.note(note),
        }
    }

    fn note(&mut self, note: Note) {
        self.notes.insert(note.to_string());
    }

    fn add_requirement(&mut self, mut dependency: Dependency, kind: RequirementKind) {
        if self.tables.import_rules.is_on_no_index(dependency.name()) {
            self.note(Note::OnNoIndex(Box::new(dependency)));
            return;
        }
        for note in make_portable(&mut dependency, self.tables.rules, &self.pytorch) {
            self.note(note);
        }
        // A manifest's constraints can have no URL or path.
        let kind = match dependency.origin {
            Some(_) => RequirementKind::Dependency,
            None => kind,
        };
        if self.listed.insert((kind, dependency.written())) {
            match kind {
                RequirementKind::Dependency => self.settings.dependencies.push(dependency),
                RequirementKind::Constraint => self.settings.constraints.push(dependency),
            }
        }
    }

    /// `written` is a URL, or a path in a file in `folder`.
    fn add_index(&mut self, kind: IndexKind, written: &str, folder: &Path) {
        if self.pytorch.contains(written) {
            self.settings.nightly |= written.contains("nightly");
            self.settings.indexes.links_to_pytorch |= kind == IndexKind::Links;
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
        self.settings.indexes.add(ImportedIndex { kind, location });
    }

    /// Takes the steps that need every file to have been read.
    pub fn finish(&mut self) {
        let mut filter = DependencyFilter {
            rules: self.tables.rules,
            import_rules: self.tables.import_rules,
            settings: &mut self.settings,
            notes: Vec::new(),
        };
        filter.drop_framework_libraries();
        filter.drop_overwritten();
        for note in filter.notes {
            self.note(note);
        }
        for note in self.settings.indexes.to_table().notes {
            self.note(note);
        }
    }

    pub fn is_of_conda(&self, name: &PackageName) -> bool {
        self.of_conda.contains(name)
    }

    /// Does nothing if `old` has been replaced already.
    pub fn replace(&mut self, old: &Dependency, new: Dependency, reason: ChangeReason) {
        let mut dependencies = self.settings.dependencies.iter_mut();
        if let Some(dependency) = dependencies.find(|other| *other == old) {
            *dependency = new.clone();
            self.note(Note::changed(old, &new, reason));
        }
    }

    /// For a conda package of which the default index has only later releases.
    pub fn leave_out_as_too_old(&mut self, dependency: &Dependency) {
        self.settings
            .dependencies
            .retain(|other| other != dependency);
        self.note(Note::BeforeWheels(Box::new(dependency.clone())));
    }

    /// Adds what the catalog knows that a build of `name` from source needs.
    pub fn add_tools_to_compile(&mut self, name: &PackageName) {
        let Some(tools) = self.tables.import_rules.tools_to_compile.get(name) else {
            return;
        };
        let is_replaced = |other: &ToolSpec| tools.iter().any(|tool| tool.name == other.name);
        self.settings.tools.retain(|other| !is_replaced(other));
        self.settings.tools.extend(tools.iter().cloned());
        self.note(Note::ToolsToCompile {
            name: name.clone(),
            tools: tools.clone(),
        });
    }

    /// Adds the tools that its dependencies load, or those of `existing`.
    pub fn add_tools_to_import(&mut self, existing: Option<&Manifest>) {
        let listed = existing.iter().flat_map(|manifest| &manifest.dependencies);
        let main = listed
            .filter(|(list, _)| list.is_none())
            .map(|(_, dependency)| dependency);
        let names: BTreeSet<_> = main
            .chain(&self.settings.dependencies)
            .map(Dependency::name)
            .cloned()
            .collect();
        let declared = existing.map_or(&[][..], |manifest| &manifest.table.tools);
        for (name, tools) in &self.tables.import_rules.tools_to_import {
            for tool in tools.iter().filter(|_| names.contains(name)) {
                if declared
                    .iter()
                    .chain(&self.settings.tools)
                    .all(|other| other.name != tool.name)
                {
                    self.settings.tools.push(tool.clone());
                    self.note(Note::ToolToImport {
                        name: name.clone(),
                        tool: tool.clone(),
                    });
                }
            }
        }
    }

    /// Drops `-e .`, for a project that is installed without being asked for.
    pub fn drop_project(&mut self, name: &PackageName) {
        self.settings.dependencies.retain(|dependency| {
            dependency.name() != name || !dependency.requirement.extras.is_empty()
        });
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
        let tables = ImportTables {
            rules: &rules,
            import_rules: &import_rules,
            conda_map: &|| Ok(CondaMap::default()),
            code: &CodeImports::default(),
        };
        let mut draft = ManifestDraft::new(root.path(), tables, pytorch, &find_name);
        draft.read(&file).unwrap();
        draft.finish();
        Imported {
            toml: draft.settings.to_toml(),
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
