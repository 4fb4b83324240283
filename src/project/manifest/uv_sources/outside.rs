//! Warns of indexes that uv would take from a file which is no part of the project.
//!
//! Where a project has no settings for uv, uv uses the nearest ones above. A lock that followed them
//! would depend on where the project is checked out.

use std::path::Path;

use crate::error::{ErrorCode, Result};
use crate::model::{Warning, WarningCode};
use crate::project::manifest::pyproject::PyProject;
use crate::settings::{IndexEntries, Place, UV_TOML, UvConfig, UvIndex};
use crate::text;

const NOT_THE_PROJECTS: &str = "which is not this project's manifest or workspace; declare those that it needs under [indexes]";

/// Looks in `start` and above. The files in `followed` are the project's own. `indexes` are all that
/// it has, with paths that start at `root`.
pub fn warning(
    start: &Path,
    followed: &[&Path],
    indexes: &IndexEntries,
    root: &Path,
) -> Option<Warning> {
    let files = start
        .ancestors()
        .flat_map(|folder| [UV_TOML, PyProject::FILE].map(|name| folder.join(name)));
    let (file, source) = files.filter(|file| file.is_file()).find_map(|file| {
        let source = text::read(&file, text::LIMIT);
        let is_for_uv = file.ends_with(UV_TOML)
            || source
                .as_ref()
                .is_ok_and(|source| source.contains("tool.uv"));
        is_for_uv.then_some((file, source))
    })?;
    if followed.contains(&file.as_path()) {
        return None;
    }
    let is_declared = |index: &UvIndex| {
        let place = Place::starting_at(file.parent().unwrap_or(root), index.entry.location());
        indexes
            .values()
            .any(|entry| Place::starting_at(root, entry.location()).is_same_as(&place))
    };
    let cause = match source.and_then(|source| parse(&file, &source)) {
        Ok(config) if !config.keys.no_index && config.keys.indexes().iter().all(is_declared) => {
            return None;
        }
        Ok(_) => NOT_THE_PROJECTS.to_owned(),
        Err(error) => format!("which cannot be read: {}", error.headline()),
    };
    let message = format!(
        "gpuenv does not follow the indexes in {}, {cause}",
        file.display()
    );
    Some(Warning::new(WarningCode::NotFollowed, message))
}

fn parse(file: &Path, source: &str) -> Result<UvConfig> {
    #[derive(Default, serde::Deserialize)]
    #[serde(default)]
    struct Tables {
        tool: Tools,
    }
    #[derive(Default, serde::Deserialize)]
    #[serde(default)]
    struct Tools {
        uv: UvConfig,
    }
    if file.ends_with(UV_TOML) {
        return UvConfig::parse(file, source);
    }
    let tables: Tables = text::parse_toml(source, file.display(), ErrorCode::BadConfig)?;
    Ok(tables.tool.uv)
}
