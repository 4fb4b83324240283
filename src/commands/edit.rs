//! `init`, `add` and `remove`. Nothing is written unless all of it succeeds.

use std::path::PathBuf;

use crate::build::last_commit_day;
use crate::commands::resolve::resolve;
use crate::context::Context;
use crate::dispatch::BuildDispatch;
use crate::error::{Error, ErrorCode, Result};
use crate::model::{Dependency, ExtraOrGroup, Location, Origin, PackageName, PythonRequest};
use crate::project::{ImportRules, Lock, Manifest, ManifestDraft, ManifestEditor, PyProject};
use crate::resolver::{ResolveOptions, Resolved};
use crate::{disk, text};

/// Reads a requirement as typed. A place alone is opened for its name.
fn read_need(
    context: &Context,
    typed: &str,
    editable: bool,
    root: &std::path::Path,
) -> Result<(Dependency, String)> {
    let flag = if editable { "-e " } else { "" };
    if !Origin::is_location(typed) {
        let need: Dependency = format!("{flag}{typed}").parse().map_err(Error::usage)?;
        let written = if need.origin.is_some() {
            need.written()
        } else {
            typed.trim().to_owned()
        };
        return Ok((need, written));
    }
    let origin: Origin = format!("{flag}{typed}").parse().map_err(Error::usage)?;
    let name = BuildDispatch::new(context, None)?
        .fetcher()
        .package_name(&origin)
        .map_err(|error| {
            error
                .about(&origin)
                .hint(format!("or name it: \"NAME @ {origin}\""))
        })?;
    let need = Dependency {
        origin: Some(origin.rebased(context.folder.strip_prefix(root).unwrap_or("".as_ref()))),
        ..Dependency::bare(&name)
    };
    Ok((need.clone(), need.written()))
}

/// Returns the manifest's path and what to tell the user.
pub fn init(
    context: &Context,
    needs: &[String],
    imports: &[PathBuf],
    python: Option<PythonRequest>,
) -> Result<(PathBuf, Vec<String>)> {
    let (folder, path) = (&context.folder, context.folder.join(Manifest::FILE));
    if path.exists() {
        return Err(Error::usage(format!("{} exists already", path.display()))
            .hint("`gpuenv add` adds to it"));
    }
    if let Some(found) = Manifest::locate(folder).filter(|found| {
        *found == folder.join(PyProject::FILE)
            && needs.is_empty()
            && imports.is_empty()
            && python.is_none()
    }) {
        context.manifest()?;
        return Ok((
            found,
            vec![
                "gpuenv reads pyproject.toml in place, so nothing was written. Its own keys go under [tool.gpuenv]"
                    .into(),
            ],
        ));
    }
    let rules: ImportRules = context.catalog()?.table("import.toml")?;
    let name_of = |origin: &Origin| match (
        BuildDispatch::new(context, None)?
            .fetcher()
            .package_name(origin),
        &origin.location,
    ) {
        // `resolve` checks the name, and says what it should be.
        (Err(error), Location::Git { .. })
            if error.kind == crate::error::ErrorKind::System || error.code == ErrorCode::NoName =>
        {
            context.progress.note(&format!(
                "Named {origin} after its repository, since its own name could not be read: {}",
                error.message
            ));
            origin
                .file_name()
                .trim_end_matches(".git")
                .parse()
                .map_err(|_| error)
        }
        (name, _) => name,
    };
    let mut draft = ManifestDraft::new(folder, &rules, context.rules()?, &name_of);
    imports.iter().try_for_each(|file| draft.read(file))?;
    draft.drop_brought_along();
    draft.notes.extend(
        (draft.dependencies.is_empty() && !imports.is_empty())
            .then(|| "Found no requirements to import".to_owned()),
    );
    for typed in needs {
        draft
            .dependencies
            .push(read_need(context, typed, false, folder)?.0);
    }
    draft.notes.extend(
        draft
            .dependencies
            .iter()
            .filter_map(Dependency::credentials_note),
    );
    let last_change = imports
        .iter()
        .filter_map(|file| last_commit_day(&std::path::absolute(file).ok()?))
        .max();
    let old = last_change.filter(|day| {
        day.checked_add(jiff::Span::new().years(1))
            .is_ok_and(|later| later.to_string() < jiff::Timestamp::now().to_string())
    });
    draft.written_on = old.map(|day| day.to_string());
    draft.notes.extend(old.map(|day| format!("These requirements were last changed on {day}. For the versions of that day, switch on `exclude-newer = \"{day}\"` in the manifest")));
    // Imported pins may need an older Python than this machine's, and with a range gpuenv finds one that has wheels.
    let usual = || {
        if imports.is_empty() {
            context
                .python_finder()
                .ok()?
                .on_path()
                .map(|it| PythonRequest::Version(it.version.without_patch()))
        } else {
            ">=3.6".parse().ok()
        }
    };
    draft.python = python.or(draft.python.take()).or_else(usual);
    let source = draft.to_toml();
    Manifest::parse(&path, source.clone())?;
    disk::save(&path, source.as_bytes())?;
    Ok((path, draft.notes))
}

/// Solves for the edited manifest, and only then saves both.
fn commit(
    context: &Context,
    editor: &ManifestEditor,
    manifest: Manifest,
    request: &ResolveOptions,
) -> Result<Resolved> {
    let resolved = resolve(context, &manifest, request)
        .map_err(|error| error.hint("the manifest and the lock are unchanged"))?;
    editor.save()?;
    resolved.save(&manifest)?;
    Ok(resolved)
}

pub fn add(
    context: &Context,
    typed: &[String],
    part: Option<&ExtraOrGroup>,
    editable: bool,
    request: &ResolveOptions,
) -> Result<Resolved> {
    let path = context.manifest()?.path;
    let (mut editor, root) = (ManifestEditor::open(&path)?, path.with_file_name(""));
    let mut needs = Vec::new();
    for typed in typed {
        let (need, written) = read_need(context, typed, editable, &root)?;
        editor.add(part, &need, &written)?;
        needs.push(need);
    }
    // A login serves this solve, and is not written down.
    let mut manifest = editor.manifest()?;
    for (typed, note) in needs
        .iter()
        .filter_map(|need| Some((need, need.credentials_note()?)))
    {
        context.progress.note(&note);
        manifest
            .dependencies
            .iter_mut()
            .filter(|(_, need)| need.name() == typed.name())
            .for_each(|(_, need)| *need = typed.clone());
    }
    commit(context, &editor, manifest, request)
}

pub fn remove(
    context: &Context,
    names: &[PackageName],
    part: Option<&ExtraOrGroup>,
    request: &ResolveOptions,
) -> Result<Resolved> {
    let manifest = context.manifest()?;
    let mut editor = ManifestEditor::open(&manifest.path)?;
    for name in names {
        if !editor.remove(part, name)? {
            let elsewhere = manifest
                .dependencies
                .iter()
                .find(|(_, need)| need.name() == name)
                .map(|(part, _)| part.as_ref());
            let hint = match elsewhere {
                Some(Some(part)) => format!("it is in {part}: add --{part}"),
                Some(None) => "it is in the main dependencies".to_owned(),
                None => {
                    format!("to keep out what another package needs, set `exclude = [\"{name}\"]`")
                }
            };
            return Err(Error::usage(format!(
                "{name} is not in {}",
                part.map_or("the dependencies".into(), ToString::to_string)
            ))
            .hint(hint));
        }
    }
    commit(context, &editor, editor.manifest()?, request)
}

/// Drops a target from the manifest and the lock, with its environment. This is also how the lock forgets `local`.
pub fn remove_target(context: &Context, name: &str) -> Result<()> {
    let manifest = context.manifest()?;
    let (mut editor, lock) = (
        ManifestEditor::open(&manifest.path)?,
        Lock::read(manifest.root())?,
    );
    let was_declared = editor.remove_target(name);
    if !was_declared && lock.as_ref().is_none_or(|lock| lock.get(name).is_none()) {
        return Err(Error::input(
            ErrorCode::UnknownTarget,
            format!("there is no target `{name}`"),
        )
        .hint(format!(
            "the manifest declares: {}",
            text::list(manifest.table.targets.keys())
        )));
    }
    was_declared.then(|| editor.save()).transpose()?;
    if let Some(mut lock) = lock {
        lock.targets.retain(|target| target.name.0 != name);
        lock.save(manifest.root())?;
    }
    context.environments(manifest.root()).remove_target(name)
}
