//! `init`: writes a manifest, from requirements that are typed or imported.

use std::path::{Path, PathBuf};

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};

use super::typed_dependency::parse_typed;
use crate::build::last_commit_day;
use crate::context::Context;
use crate::dispatch::BuildDispatch;
use crate::error::{Error, ErrorCode, ErrorKind, Result};
use crate::model::{Dependency, EditableMode, Location, Origin, PackageName, PythonRequest};
use crate::project::{
    DependencyEntry, ImportRules, Manifest, ManifestDraft, ManifestEditor, ManifestFile, PyProject,
};
use crate::text;

/// Imported pins may need an older Python than this machine's. Given a range, gpuenv finds one
/// that has wheels.
const PYTHON_FOR_IMPORTS: &str = ">=3.6";

pub struct InitOptions {
    /// Requirements, paths or URLs.
    pub requirements: Vec<String>,
    /// Requirements files and conda environment files.
    pub imports: Vec<PathBuf>,
    pub python: Option<PythonRequest>,
}

impl InitOptions {
    fn is_empty(&self) -> bool {
        self.requirements.is_empty() && self.imports.is_empty() && self.python.is_none()
    }
}

pub struct InitOutcome {
    pub manifest: PathBuf,
    pub notes: Vec<String>,
}

pub fn init(context: &Context, options: InitOptions) -> Result<InitOutcome> {
    let ours = context.folder.join(Manifest::FILE);
    if ours.exists() {
        return Err(exists_already(&ours));
    }
    let pyproject = context.folder.join(PyProject::FILE);
    let has_pyproject = Manifest::locate(&context.folder).as_ref() == Some(&pyproject);
    if has_pyproject && options.is_empty() {
        // A pyproject.toml that gpuenv cannot use is reported now.
        context.manifest()?;
        let note = "gpuenv reads pyproject.toml in place, so nothing was written. Its own keys go \
                    under [tool.gpuenv]";
        return Ok(InitOutcome {
            manifest: pyproject,
            notes: vec![note.to_owned()],
        });
    }

    let import_rules: ImportRules = context.catalog()?.table("import.toml")?;
    let name_of = |origin: &Origin| imported_name(context, origin);
    let mut draft = ManifestDraft::new(
        &context.folder,
        &import_rules,
        context.rules()?,
        context.settings.pytorch_urls(),
        &name_of,
    );
    import(&mut draft, &options.imports)?;
    let typed = parse_requirements(context, &options.requirements)?;
    note_credentials(&mut draft, &typed);
    note_poetry(&mut draft, &pyproject);
    draft.python = options.python.clone().or(draft.python.take());

    // A gpuenv.toml would take the place of the pyproject.toml, and hide all that it says.
    let manifest = if has_pyproject {
        extend_pyproject(context, &pyproject, &mut draft, &typed, &options)?;
        pyproject
    } else {
        write_new(context, &ours, &mut draft, typed, &options)?;
        ours
    };
    Ok(InitOutcome {
        manifest,
        notes: draft.notes.into_iter().collect(),
    })
}

fn exists_already(path: &Path) -> Error {
    Error::usage(format!("{} exists already", path.display())).hint("`gpuenv add` adds to it")
}

fn import(draft: &mut ManifestDraft, files: &[PathBuf]) -> Result<()> {
    for file in files {
        draft.read(file)?;
    }
    draft.finish();
    if draft.dependencies.is_empty() && !files.is_empty() {
        draft.notes.insert("Found no requirements to import".into());
    }
    suggest_date(draft, files);
    Ok(())
}

fn parse_requirements(context: &Context, typed: &[String]) -> Result<Vec<DependencyEntry>> {
    let parse =
        |typed: &String| parse_typed(context, typed, EditableMode::NonEditable, &context.folder);
    typed.iter().map(parse).collect()
}

fn note_credentials(draft: &mut ManifestDraft, typed: &[DependencyEntry]) {
    let typed = typed.iter().map(|entry| &entry.dependency);
    let all = draft.dependencies.iter().chain(typed);
    draft
        .notes
        .extend(all.filter_map(Dependency::credentials_note));
}

/// Poetry's own table is not one that gpuenv reads, which its users may not expect.
fn note_poetry(draft: &mut ManifestDraft, pyproject: &Path) {
    let source = text::read(pyproject, text::LIMIT).unwrap_or_default();
    if source.contains("[tool.poetry.dependencies]") {
        let note = "gpuenv does not read [tool.poetry.dependencies] in pyproject.toml: list \
                    what you need of them with `gpuenv add`";
        draft.notes.insert(note.to_owned());
    }
}

fn write_new(
    context: &Context,
    path: &Path,
    draft: &mut ManifestDraft,
    typed: Vec<DependencyEntry>,
    options: &InitOptions,
) -> Result<()> {
    let typed = typed.into_iter().map(|entry| entry.dependency);
    draft.dependencies.extend(typed);
    if draft.python.is_none() {
        draft.python = default_python(context, &options.imports);
    }
    let source = draft.to_toml();
    Manifest::parse(path, source.clone())?;
    let file = ManifestFile::open(path, &*context.progress)?;
    if file.exists() {
        return Err(exists_already(path));
    }
    file.save(&source)
}

/// What is typed goes where `add` would put it. What is imported goes under `[tool.gpuenv]`, since
/// frozen pins do not belong in the metadata that the project publishes.
fn extend_pyproject(
    context: &Context,
    path: &Path,
    draft: &mut ManifestDraft,
    typed: &[DependencyEntry],
    options: &InitOptions,
) -> Result<()> {
    let mut editor = ManifestEditor::open(path, &*context.progress)?;
    let manifest = editor.manifest()?;
    if draft.python.is_none() && manifest.table.python.is_none() && !options.imports.is_empty() {
        draft.python = default_python(context, &options.imports);
    }
    if let Some(own) = manifest.own_package() {
        draft.drop_project(&own.name);
    }
    editor.merge(&draft.to_toml())?;
    editor.add(None, typed)?;
    // Never write a manifest that could not be read back.
    editor.manifest()?;
    editor.save()?;
    let note = "gpuenv reads pyproject.toml in place, so this was added to it";
    draft.notes.insert(note.to_owned());
    Ok(())
}

/// The name of the package at an imported path or URL. A git repository that cannot be read gives
/// its own name: `resolve` checks that later, and says what it should be.
fn imported_name(context: &Context, origin: &Origin) -> Result<PackageName> {
    let dispatch = BuildDispatch::new(context, None)?;
    let error = match dispatch.fetcher().package_name(origin) {
        Ok(name) => return Ok(name),
        Err(error) => error,
    };
    let is_unreadable = error.kind == ErrorKind::System || error.code == ErrorCode::NoName;
    if !is_unreadable || !matches!(origin.location, Location::Git { .. }) {
        return Err(error);
    }
    context.progress.note(&format!(
        "Named {origin} after its repository, since its own name could not be read: {}",
        error.message
    ));
    let repository = origin.file_name();
    repository.trim_end_matches(".git").parse().or(Err(error))
}

/// Old requirements are likelier to work with the releases of their day.
fn suggest_date(draft: &mut ManifestDraft, imports: &[PathBuf]) {
    let last_change = imports
        .iter()
        .filter_map(|file| last_commit_day(&std::path::absolute(file).ok()?))
        .max();
    if let Some(day) = last_change
        && is_a_year_old(day, TimeZone::UTC.to_datetime(Timestamp::now()).date())
    {
        draft.written_on = Some(day.to_string());
        draft.notes.insert(format!(
            "These requirements were last changed on {day}. For the versions of that day, switch \
             on `exclude-newer = \"{day}\"` in the manifest"
        ));
    }
}

fn is_a_year_old(day: Date, today: Date) -> bool {
    day.checked_add(Span::new().years(1))
        .is_ok_and(|anniversary| anniversary <= today)
}

fn default_python(context: &Context, imports: &[PathBuf]) -> Option<PythonRequest> {
    if !imports.is_empty() {
        return PYTHON_FOR_IMPORTS.parse().ok();
    }
    let on_path = context.python_finder().ok()?.on_path()?;
    Some(PythonRequest::Version(on_path.version.without_patch()))
}

#[cfg(test)]
mod tests {
    use jiff::civil::date;

    use super::*;

    #[test]
    fn requirements_are_old_from_their_first_anniversary() {
        assert!(!is_a_year_old(date(2020, 5, 17), date(2021, 5, 16)));
        assert!(is_a_year_old(date(2020, 5, 17), date(2021, 5, 17)));
    }
}
