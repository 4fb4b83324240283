//! Reading other tools' files of requirements, for `init`, `add -r` and `pip install -r`.

use std::path::{Path, PathBuf};

use crate::context::Context;
use crate::dispatch::BuildDispatch;
use crate::error::{ErrorCode, ErrorKind, Result};
use crate::model::{Location, Origin, PackageName};
use crate::project::{CodeImports, CondaMap, DraftSettings, ImportTables, ManifestDraft};

/// Gives `work` an empty draft for a manifest in `root`.
pub(super) fn with_draft<T>(
    context: &Context,
    root: &Path,
    code: &CodeImports,
    work: impl FnOnce(ManifestDraft, ImportTables) -> Result<T>,
) -> Result<T> {
    let tables = ImportTables {
        rules: context.rules()?,
        import_rules: &context.catalog()?.table("import.toml")?,
        conda_map: &|| context.catalog()?.table(CondaMap::FILE),
        code,
    };
    let name_of = |origin: &Origin| imported_name(context, origin);
    work(
        ManifestDraft::new(root, tables, context.settings.pytorch_urls(), &name_of),
        tables,
    )
}

/// What `files` ask for. The user is told what was changed.
pub(super) fn import_files(
    context: &Context,
    root: &Path,
    files: &[PathBuf],
) -> Result<DraftSettings> {
    if files.is_empty() {
        return Ok(DraftSettings::default());
    }
    import_with(context, root, |draft| {
        files.iter().try_for_each(|file| draft.read(file))
    })
}

/// What `fill` puts into a draft. The user is told what was changed.
pub(super) fn import_with(
    context: &Context,
    root: &Path,
    fill: impl FnOnce(&mut ManifestDraft) -> Result<()>,
) -> Result<DraftSettings> {
    with_draft(context, root, &CodeImports::default(), |mut draft, _| {
        fill(&mut draft)?;
        draft.finish();
        for note in &draft.notes {
            context.progress.note(note);
        }
        // The project or the environment has a Python already.
        draft.settings.python = None;
        Ok(draft.settings)
    })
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
