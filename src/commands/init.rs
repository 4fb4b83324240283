//! `init`: writes a manifest, from requirements that are typed or imported.

use std::path::PathBuf;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};

use super::typed_dependency::TypedDependency;
use crate::build::last_commit_day;
use crate::context::Context;
use crate::disk;
use crate::dispatch::BuildDispatch;
use crate::error::{Error, ErrorCode, ErrorKind, Result};
use crate::model::{Dependency, EditableMode, Location, Origin, PackageName, PythonRequest};
use crate::project::{ImportRules, Manifest, ManifestDraft, PyProject};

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

pub struct InitOutcome {
    pub manifest: PathBuf,
    pub notes: Vec<String>,
}

pub fn init(context: &Context, options: InitOptions) -> Result<InitOutcome> {
    let path = context.folder.join(Manifest::FILE);
    if path.exists() {
        return Err(Error::usage(format!("{} exists already", path.display()))
            .hint("`gpuenv add` adds to it"));
    }
    let pyproject = context.folder.join(PyProject::FILE);
    let has_nothing_to_write =
        options.requirements.is_empty() && options.imports.is_empty() && options.python.is_none();
    if has_nothing_to_write && Manifest::locate(&context.folder).as_ref() == Some(&pyproject) {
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
    let mut draft = ManifestDraft::new(&context.folder, &import_rules, context.rules()?, &name_of);
    add_dependencies(context, &mut draft, &options)?;
    suggest_date(&mut draft, &options.imports);
    draft.python = options
        .python
        .or(draft.python.take())
        .or_else(|| default_python(context, &options.imports));

    let source = draft.to_toml();
    Manifest::parse(&path, source.clone())?;
    disk::save(&path, source.as_bytes())?;
    Ok(InitOutcome {
        manifest: path,
        notes: draft.notes,
    })
}

fn add_dependencies(
    context: &Context,
    draft: &mut ManifestDraft,
    options: &InitOptions,
) -> Result<()> {
    for file in &options.imports {
        draft.read(file)?;
    }
    draft.drop_framework_libraries();
    if draft.dependencies.is_empty() && !options.imports.is_empty() {
        draft.notes.push("Found no requirements to import".into());
    }
    for typed in &options.requirements {
        let typed =
            TypedDependency::parse(context, typed, EditableMode::NonEditable, &context.folder)?;
        draft.dependencies.push(typed.dependency);
    }
    let dependencies = draft.dependencies.iter();
    let credentials_notes = dependencies.filter_map(Dependency::credentials_note);
    draft.notes.extend(credentials_notes);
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
        draft.notes.push(format!(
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
