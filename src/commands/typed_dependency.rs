//! A dependency as it is typed after `init` or `add`: a requirement, or a path or URL alone.

use std::path::Path;

use crate::context::Context;
use crate::dispatch::BuildDispatch;
use crate::error::{Error, Result};
use crate::model::{Dependency, EditableMode, Origin, PackageName};
use crate::project::{DependencyEntry, UnnamedRequirement};
use crate::settings;

/// A path is typed relative to the working folder, and written relative to `project_root`. A plain
/// requirement keeps the user's spelling.
pub fn parse_typed(
    context: &Context,
    typed: &str,
    mode: EditableMode,
    project_root: &Path,
) -> Result<DependencyEntry> {
    let typed = typed.trim();
    let subfolder = context.folder.strip_prefix(project_root);
    let subfolder = subfolder.unwrap_or(Path::new(""));
    let dependency = if Origin::is_location(typed) {
        let mut unnamed = UnnamedRequirement::parse(typed, mode).map_err(Error::usage)?;
        let name = name_of(context, &unnamed.origin)?;
        unnamed.origin = unnamed.origin.rebased(subfolder);
        unnamed.named(&name).map_err(Error::usage)?
    } else {
        let mut named = parse_named(typed, mode)?;
        // One that is not in the working folder starts at the root, as it would in the manifest.
        if !subfolder.as_os_str().is_empty() && is_found_from(&context.folder, &named) {
            named.origin = named.origin.map(|origin| origin.rebased(subfolder));
        }
        named
    };
    let written = match dependency.origin {
        Some(_) => dependency.written(),
        None => typed.to_owned(),
    };
    Ok(DependencyEntry {
        dependency,
        written,
    })
}

fn parse_named(typed: &str, mode: EditableMode) -> Result<Dependency> {
    let parsed = match mode {
        EditableMode::Editable => format!("-e {typed}").parse(),
        EditableMode::NonEditable => typed.parse(),
    };
    parsed.map_err(Error::usage)
}

fn is_found_from(folder: &Path, dependency: &Dependency) -> bool {
    let origin = dependency.origin.as_ref();
    let path = origin.and_then(|origin| settings::local_path(origin, folder));
    path.is_some_and(|path| path.exists())
}

fn name_of(context: &Context, origin: &Origin) -> Result<PackageName> {
    let dispatch = BuildDispatch::new(context, None)?;
    dispatch.fetcher().package_name(origin).map_err(|error| {
        let written = origin.to_string();
        let named = match written.strip_prefix("-e ") {
            Some(location) => format!("-e \"NAME @ {location}\""),
            None => format!("\"NAME @ {written}\""),
        };
        error.about(origin).hint(format!("or name it: {named}"))
    })
}
