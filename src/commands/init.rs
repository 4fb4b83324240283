//! `init`: writes a manifest, from requirements that are typed, imported or found.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::import_files::with_draft;
use super::init_date::{add_for_old_project, set_as_of};
use super::init_pins::PinChecker;
use super::typed_dependency::parse_typed;
use crate::context::Context;
use crate::doctor::ErrorTable;
use crate::error::{Error, Result};
use crate::model::{Dependency, EditableMode, PackageName, PythonRequest};
use crate::project::code::{Sources, module_uses};
use crate::project::{
    CodeImports, DependencyEntry, DependencyFiles, ImportTables, Manifest, ManifestDraft,
    ManifestEditor, PyProject, dependency_files,
};
use crate::text;

/// Imported pins may need an older Python than this machine's. Given a range, gpuenv finds one
/// that has wheels.
const PYTHON_FOR_IMPORTS: &str = ">=3.6";
const MAX_NAMED_FILES: usize = 6;

pub struct InitOptions {
    /// Requirements, paths or URLs.
    pub requirements: Vec<String>,
    /// The files to import. Without any, and without requirements, they are looked for.
    pub imports: Vec<PathBuf>,
    pub python: Option<PythonRequest>,
}

pub struct InitOutcome {
    pub manifest: PathBuf,
    pub notes: Vec<String>,
}

pub fn init(context: &Context, options: InitOptions) -> Result<InitOutcome> {
    let root = &context.folder;
    let ours = root.join(Manifest::FILE);
    if ours.exists() {
        return Err(exists_already(&ours));
    }
    let pyproject = root.join(PyProject::FILE);
    // A gpuenv.toml would take the place of the pyproject.toml, and hide all that it says.
    let existing = match Manifest::locate(root) {
        Some(path) if path == pyproject => Some(context.manifest()?),
        _ => None,
    };
    let mut notes = Vec::new();
    let is_from_scratch = !options.requirements.is_empty() && options.imports.is_empty();
    let mut files = options.imports.clone();
    let mut code = CodeImports::default();
    if !is_from_scratch {
        let found = dependency_files(root);
        if files.is_empty() {
            files = choose_files(root, &found, existing.as_ref(), &mut notes);
        }
        if found.is_repository {
            code = read_code(context, &mut notes)?;
        }
    }

    let start = Start {
        existing,
        files,
        has_code: !code.is_empty(),
        is_from_scratch,
        notes,
    };
    with_draft(context, root, &code, |draft, tables| {
        write_manifest(context, options, start, draft, tables)
    })
}

/// What `init` has found in the folder.
struct Start {
    /// A `pyproject.toml`, which is added to.
    existing: Option<Manifest>,
    files: Vec<PathBuf>,
    has_code: bool,
    /// Whether the requirements were typed, and no file named.
    is_from_scratch: bool,
    notes: Vec<String>,
}

fn write_manifest(
    context: &Context,
    options: InitOptions,
    start: Start,
    mut draft: ManifestDraft,
    tables: ImportTables,
) -> Result<InitOutcome> {
    let Start {
        existing,
        files,
        has_code,
        is_from_scratch,
        mut notes,
    } = start;
    let ours = context.folder.join(Manifest::FILE);
    import(&mut draft, &files)?;
    notes.extend(mend_pins(context, &mut draft)?);
    let mut typed = parse_requirements(context, &options.requirements)?;
    draft.add_imported(declared_names(existing.as_ref(), &typed));
    if !is_from_scratch {
        draft.add_tools_to_import(existing.as_ref());
    }
    note_credentials(&mut draft, &typed);

    let is_imported = !files.is_empty() || (existing.is_none() && has_code);
    let settings = &mut draft.settings;
    settings.python = options.python.or(settings.python.take());
    if settings.python.is_none() {
        settings.python = default_python(context, existing.as_ref(), is_imported);
    }
    let mut editor = match &existing {
        Some(manifest) => extend_pyproject(context, manifest, &mut draft, &typed)?,
        None => {
            settings
                .dependencies
                .extend(typed.drain(..).map(|entry| entry.dependency));
            let editor = ManifestEditor::create(&ours, settings.to_toml(), &*context.progress)?;
            editor.ok_or_else(|| exists_already(&ours))?
        }
    };
    notes.extend(draft.notes);
    if !is_from_scratch && (is_imported || existing.is_some()) {
        notes.extend(set_as_of(context, &mut editor, &files)?);
        let granted = &tables.import_rules.taken_for_granted;
        notes.extend(add_for_old_project(context, &mut editor, granted)?);
    }
    // Never write a manifest that could not be read back.
    let manifest = editor.manifest()?.path;
    if existing.is_some() {
        let outcome = if editor.is_edited() {
            "this was added to it"
        } else {
            "nothing was written. Its own keys go under [tool.gpuenv]"
        };
        notes.push(format!(
            "gpuenv reads pyproject.toml in place, so {outcome}"
        ));
    }
    editor.save()?;
    Ok(InitOutcome { manifest, notes })
}

fn exists_already(path: &Path) -> Error {
    Error::usage(format!("{} exists already", path.display())).hint("`gpuenv add` adds to it")
}

/// None where a `pyproject.toml` lists the dependencies itself.
fn choose_files(
    root: &Path,
    found: &DependencyFiles,
    existing: Option<&Manifest>,
    notes: &mut Vec<String>,
) -> Vec<PathBuf> {
    let relative = |path: &PathBuf| path.strip_prefix(root).unwrap_or(path).to_owned();
    let mut files: Vec<_> = found
        .taken
        .iter()
        .chain(&found.others)
        .map(relative)
        .collect();
    let is_listed = existing
        .is_some_and(|manifest| manifest.dependencies.iter().any(|(list, _)| list.is_none()));
    if is_listed {
        files.retain(|file| file.components().count() == 1);
    }
    let others = files.split_off(usize::from(!is_listed).min(files.len()));
    match files.first() {
        Some(file) => notes.push(format!("Took the dependencies from {}", file.display())),
        None if is_listed => notes.push(format!("Took the dependencies from {}", PyProject::FILE)),
        None => {
            notes.push("Found no file that lists dependencies; `gpuenv add` adds them".to_owned())
        }
    }
    if !others.is_empty() {
        let mut named: Vec<_> = others
            .iter()
            .take(MAX_NAMED_FILES)
            .map(|file| file.display().to_string())
            .collect();
        if others.len() > MAX_NAMED_FILES {
            named.push(format!("{} more", others.len() - MAX_NAMED_FILES));
        }
        notes.push(format!(
            "Did not read {}; `gpuenv init -r FILE` takes the files that you name",
            text::list(named)
        ));
    }
    files
}

fn read_code(context: &Context, notes: &mut Vec<String>) -> Result<CodeImports> {
    let finder = context.python_finder()?;
    let Some(python) = finder.on_path().or_else(|| finder.all().pop()) else {
        notes.push(
            "Did not read the code's imports, since this machine has no Python to parse them with"
                .to_owned(),
        );
        return Ok(CodeImports::default());
    };
    let sources = Sources::read(&context.folder, &python.executable)?;
    let table = ErrorTable::read(context.catalog()?)?;
    Ok(CodeImports::new(module_uses(&sources), |module| {
        table.provider(module)
    }))
}

fn import(draft: &mut ManifestDraft, files: &[PathBuf]) -> Result<()> {
    for file in files {
        draft.read(file)?;
    }
    draft.finish();
    if draft.settings.dependencies.is_empty() && !files.is_empty() {
        draft.notes.insert("Found no requirements to import".into());
    }
    Ok(())
}

/// An index that cannot be reached is no reason to write nothing. Returns what to tell the user then.
fn mend_pins(context: &Context, draft: &mut ManifestDraft) -> Result<Option<String>> {
    if draft.settings.dependencies.is_empty() {
        return Ok(None);
    }
    let checker = PinChecker {
        registry: &context.registry(None)?,
        rules: context.rules()?,
    };
    let error = checker.mend(draft).err();
    Ok(error.map(|error| {
        format!(
            "Did not check the pins against the index: {}",
            error.headline()
        )
    }))
}

fn parse_requirements(context: &Context, typed: &[String]) -> Result<Vec<DependencyEntry>> {
    let parse =
        |typed: &String| parse_typed(context, typed, EditableMode::NonEditable, &context.folder);
    typed.iter().map(parse).collect()
}

fn note_credentials(draft: &mut ManifestDraft, typed: &[DependencyEntry]) {
    let typed = typed.iter().map(|entry| &entry.dependency);
    let all = draft.settings.dependencies.iter().chain(typed);
    draft
        .notes
        .extend(all.filter_map(Dependency::credentials_note));
}

/// Those in an extra count, since the project's authors have made them a choice.
fn declared_names(existing: Option<&Manifest>, typed: &[DependencyEntry]) -> BTreeSet<PackageName> {
    let listed = existing
        .into_iter()
        .flat_map(|manifest| &manifest.dependencies)
        .map(|(_, dependency)| dependency);
    let all = listed.chain(typed.iter().map(|entry| &entry.dependency));
    all.map(|dependency| dependency.name().clone()).collect()
}

/// What is typed goes where `add` would put it. What is imported goes under `[tool.gpuenv]`, since
/// frozen pins do not belong in the metadata that the project publishes.
fn extend_pyproject(
    context: &Context,
    manifest: &Manifest,
    draft: &mut ManifestDraft,
    typed: &[DependencyEntry],
) -> Result<ManifestEditor> {
    let mut editor = ManifestEditor::open(&manifest.path, &*context.progress)?;
    if let Some(own) = manifest.own_package() {
        draft.drop_project(&own.name);
    }
    editor.merge(&draft.settings.to_toml())?;
    editor.add(None, typed)?;
    Ok(editor)
}

fn default_python(
    context: &Context,
    existing: Option<&Manifest>,
    is_imported: bool,
) -> Option<PythonRequest> {
    match existing {
        Some(manifest) if manifest.table.python.is_some() || !is_imported => None,
        _ if is_imported => PYTHON_FOR_IMPORTS.parse().ok(),
        _ => {
            let on_path = context.python_finder().ok()?.on_path()?;
            Some(PythonRequest::Version(on_path.version.without_patch()))
        }
    }
}
