//! A dependency as it is typed after `init` or `add`: a requirement, or a path or URL alone.

use std::path::Path;

use crate::context::Context;
use crate::dispatch::BuildDispatch;
use crate::error::{Error, Result};
use crate::model::{Dependency, EditableMode, Origin, PackageName};
use crate::project::{DependencyEntry, UnnamedRequirement};

/// A path alone is typed relative to the working folder, and written relative to `project_root`. A plain
/// requirement keeps the user's spelling.
pub fn parse_typed(
    context: &Context,
    typed: &str,
    mode: EditableMode,
    project_root: &Path,
) -> Result<DependencyEntry> {
    let typed = typed.trim();
    let dependency: Dependency = if Origin::is_location(typed) {
        let mut unnamed = UnnamedRequirement::parse(typed, mode).map_err(Error::usage)?;
        let name = name_of(context, &unnamed.origin)?;
        let subfolder = context.folder.strip_prefix(project_root);
        unnamed.origin = unnamed.origin.rebased(subfolder.unwrap_or(Path::new("")));
        unnamed.named(&name).map_err(Error::usage)?
    } else if mode == EditableMode::Editable {
        format!("-e {typed}").parse().map_err(Error::usage)?
    } else {
        typed.parse().map_err(Error::usage)?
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

fn name_of(context: &Context, origin: &Origin) -> Result<PackageName> {
    let dispatch = BuildDispatch::new(context, None)?;
    dispatch.fetcher().package_name(origin).map_err(|error| {
        error
            .about(origin)
            .hint(format!("or name it: \"NAME @ {origin}\""))
    })
}
