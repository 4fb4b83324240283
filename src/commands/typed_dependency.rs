//! A dependency as it is typed after `init` or `add`: a requirement, or a path or URL alone.

use std::path::Path;

use crate::context::Context;
use crate::dispatch::BuildDispatch;
use crate::error::{Error, Result};
use crate::model::{Dependency, EditableMode, Origin};

pub struct TypedDependency {
    pub dependency: Dependency,
    /// What the manifest should hold. A plain requirement keeps the user's spelling.
    pub written: String,
}

impl TypedDependency {
    /// A path is typed relative to the working folder, and written relative to `project_root`.
    pub fn parse(
        context: &Context,
        typed: &str,
        mode: EditableMode,
        project_root: &Path,
    ) -> Result<Self> {
        let line = match mode {
            EditableMode::Editable => format!("-e {typed}"),
            EditableMode::NonEditable => typed.to_owned(),
        };
        let dependency = if Origin::is_location(typed) {
            let origin = line.parse().map_err(Error::usage)?;
            dependency_on(context, origin, project_root)?
        } else {
            line.parse().map_err(Error::usage)?
        };
        let written = match dependency.origin {
            Some(_) => dependency.written(),
            None => typed.trim().to_owned(),
        };
        Ok(Self {
            dependency,
            written,
        })
    }
}

fn dependency_on(context: &Context, origin: Origin, project_root: &Path) -> Result<Dependency> {
    let dispatch = BuildDispatch::new(context, None)?;
    let name = dispatch.fetcher().package_name(&origin).map_err(|error| {
        error
            .about(&origin)
            .hint(format!("or name it: \"NAME @ {origin}\""))
    })?;
    let subfolder = context.folder.strip_prefix(project_root);
    Ok(Dependency {
        origin: Some(origin.rebased(subfolder.unwrap_or(Path::new("")))),
        ..Dependency::bare(&name)
    })
}
