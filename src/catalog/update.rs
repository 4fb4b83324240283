//! Taking a newer catalog without a new binary.

use std::path::Path;

use crate::catalog::{Catalog, CatalogFiles, PackageBuilds};
use crate::context::Context;
use crate::disk::{self, TempPath};
use crate::error::{Error, ErrorCode, Result};
use crate::model::File;
use crate::settings::parse_url;
use crate::store::DownloadRequest;
use crate::{archive, net, text};

/// `source` is a catalog's folder, an archive of one, or one package's file of builds. Returns the version now in use.
pub fn update(context: &Context, source: &str) -> Result<semver::Version> {
    let (cache, client) = (context.cache()?, context.client()?);
    let url = client
        .http
        .credentials()
        .take_from(&parse_url(source, "".as_ref())?);
    let path = match net::local_path(&url) {
        Some(path) if !path.exists() => {
            return Err(Error::input(
                ErrorCode::MissingFile,
                format!("{} does not exist", path.display()),
            ));
        }
        Some(path) => path,
        None => {
            context
                .store()?
                .fetch_file(
                    client,
                    &DownloadRequest::of(&File::at(&url, &net::file_name(url.as_str()))),
                    &context.progress,
                )?
                .0
        }
    };
    let (parent, current) = (cache.join("catalogs"), context.catalog()?.files());
    let (new, unpacked) = (TempPath::folder(&parent)?, TempPath::folder(&parent)?);
    let copy = |files: &CatalogFiles| {
        files.names().iter().try_for_each(|name| {
            Ok::<_, Error>(disk::write(
                &new.path().join(name),
                files.read(name)?.unwrap_or_default().as_bytes(),
            )?)
        })
    };
    if disk::file_name(&path).to_lowercase().ends_with(".toml")
        && disk::file_name(&path) != CatalogFiles::HEADER
    {
        let source = text::read(&path, text::LIMIT)?;
        let builds: PackageBuilds =
            text::parse_toml(&source, path.display(), ErrorCode::BadCatalog)?;
        copy(current)?;
        disk::write(
            &new.path().join(PackageBuilds::file_name(&builds.package)),
            source.as_bytes(),
        )?;
    } else {
        let folder = match disk::file_name(&path) {
            _ if path.is_dir() => path,
            CatalogFiles::HEADER => path.with_file_name(""),
            _ => archive::unpack(&path, unpacked.path())?,
        };
        let files = CatalogFiles::at(&find_catalog(&folder)?)?;
        let (offered, built_in) = (files.version()?, CatalogFiles::BuiltIn.version()?);
        if offered < built_in {
            return Err(Error::input(
                ErrorCode::BadCatalog,
                format!("catalog {offered} is older than the {built_in} that this gpuenv has"),
            ));
        }
        Catalog::of(CatalogFiles::at(&find_catalog(&folder)?)?, cache).check()?;
        // A catalog that measures only some packages adds to what is known of the others.
        copy(current)?;
        copy(&files)?;
    }
    let (version, kept) = (
        CatalogFiles::at(new.path())?.version()?,
        parent.join(disk::ProcessId::current().to_string()),
    );
    fs_err::rename(new.path(), &kept)?;
    let old = Catalog::update_folder(cache).canonicalize().ok();
    disk::swap_link(
        &Catalog::update_folder(cache),
        kept.strip_prefix(cache).unwrap_or(&kept),
    )?;
    // The one before may still be being read.
    let stale = disk::children(&parent).into_iter().filter(|path| {
        *path != kept && path.canonicalize().ok() != old && !disk::file_name(path).starts_with('.')
    });
    stale.for_each(|path| drop(disk::discard(&path)));
    Ok(version)
}

fn find_catalog(folder: &Path) -> Result<std::path::PathBuf> {
    let found = [folder.to_owned(), folder.join("index")]
        .into_iter()
        .find(|folder| folder.join(CatalogFiles::HEADER).is_file());
    found.ok_or_else(|| {
        Error::input(
            ErrorCode::BadCatalog,
            format!(
                "there is no {} in it, so it is no catalog",
                CatalogFiles::HEADER
            ),
        )
    })
}
