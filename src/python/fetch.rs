//! Downloading a standalone build of Python, and installing it in gpuenv's own folder.

use std::path::Path;

use url::Url;

use super::interpreter::Interpreter;
use super::standalone::Standalone;
use crate::context::Context;
use crate::error::{Error, ErrorCode, Result};
use crate::machine;
use crate::model::{File, Platform, mirror_folders, subfolder};
use crate::settings::parse_url;
use crate::store::DownloadRequest;

/// The archive of a standalone build, with its hash.
pub fn standalone_archive(
    context: &Context,
    standalone: &Standalone,
    platform: Platform,
) -> Result<File> {
    let root = subfolder(&download_root(context)?, ".");
    let path = standalone.path(platform);
    let file = File::at(&root, path.rsplit('/').next().unwrap_or_default());
    Ok(File {
        link: path,
        sha256: standalone.sha256.get(&platform).copied(),
        ..file
    })
}

/// A mirror of Pythons, else gpuenv's mirror, else where the makers of the builds publish them.
fn download_root(context: &Context) -> Result<Url> {
    let credentials = context.client()?.http.credentials();
    let indexes = context.settings.choose_indexes(None, credentials)?;
    if let Some(mirror) = &context.settings.python_mirror {
        return Ok(credentials.take_from(&parse_url(mirror, Path::new(""))?));
    }
    match indexes.mirror {
        Some(mirror) => Ok(subfolder(&mirror, mirror_folders::PYTHONS)),
        None => catalog_root(&context.standalones()?.root),
    }
}

/// A URL or a path. The catalog is not the user's own text, so no variable in it is filled in.
fn catalog_root(root: &str) -> Result<Url> {
    let url = if root.contains("://") {
        Url::parse(root).ok()
    } else {
        Url::from_file_path(std::path::absolute(root)?).ok()
    };
    url.ok_or_else(|| {
        let defect = format!("the root `{root}` in pythons.toml is no URL");
        Error::invalid(ErrorCode::BadCatalog, "catalog", defect)
    })
}

/// Fetches and unpacks a standalone build for this machine, even if downloads of Python are off.
pub fn install_standalone(context: &Context, standalone: &Standalone) -> Result<Interpreter> {
    let Some(parent) = &context.settings.python_dir else {
        let error = Error::usage("there is no home folder to keep a Python in");
        return Err(error.hint("set GPUENV_PYTHON_DIR"));
    };
    context.progress.note(&format!(
        "Fetching Python {} into {}",
        standalone.version,
        parent.display()
    ));
    let platform = machine::platform();
    let request = DownloadRequest::for_file(&standalone_archive(context, standalone, platform)?);
    let archive = context
        .store()?
        .fetch_archive(context.client()?, &request, &context.progress)
        .map_err(|error| {
            error.hint("GPUENV_PYTHON_MIRROR names a mirror of the standalone builds")
        })?;
    let program = standalone
        .unpack(&archive.path, parent, platform)
        .map_err(|error| error.hint("GPUENV_PYTHON_DIR sets where Pythons are kept"))?;
    Interpreter::query(&program, context.cache()?).ok_or_else(|| {
        let message = format!("{} does not start on this machine", program.display());
        Error::system(ErrorCode::NoPython, message)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variable_in_the_catalogs_root_is_not_filled_in() {
        let url = catalog_root("https://example.org/${PATH}/").unwrap();
        assert_eq!(url.path(), "/$%7BPATH%7D/");
    }
}
