//! Where a catalog's files are: in the binary, or in a folder.

use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};
use serde::de::DeserializeOwned;

use super::v1::{self, BUILDS_FOLDER, HEADER_FILE, Header};
use crate::error::{Error, ErrorCode, Result};
use crate::model::PackageName;
use crate::{disk, text};

static BUILT_IN: Dir = include_dir!("$CARGO_MANIFEST_DIR/index");

pub enum CatalogFiles {
    BuiltIn,
    /// Its `builds/` replaces the built-in one. Any other file that it lacks is the built-in one.
    Folder(PathBuf),
}

impl CatalogFiles {
    /// Fails unless the folder has a format that this gpuenv reads.
    pub fn at(folder: &Path) -> Result<Self> {
        if !folder.is_dir() {
            let message = format!("the catalog {} is not a folder", folder.display());
            return Err(Error::input(ErrorCode::BadCatalog, message));
        }
        let files = Self::Folder(folder.to_owned());
        let version = files.version()?;
        if version.major != v1::FORMAT {
            let message = format!("catalog {version} has a format that this gpuenv cannot read");
            return Err(Error::input(ErrorCode::BadCatalog, message).hint("upgrade gpuenv"));
        }
        Ok(files)
    }

    /// The catalog at `update`, unless there is none or this binary has a newer one.
    pub fn newest(update: &Path) -> Self {
        // The link is followed once, so that an update during this run cannot mix two catalogs.
        if let Ok(folder) = update.canonicalize()
            && let Ok(files) = Self::at(&folder)
            && files.version().ok() >= Self::BuiltIn.version().ok()
        {
            return files;
        }
        Self::BuiltIn
    }

    pub fn version(&self) -> Result<semver::Version> {
        Ok(self.parse::<Header>(HEADER_FILE)?.version)
    }

    /// `name` is relative to the catalog, such as `builds/torch.toml`.
    pub fn read(&self, name: &str) -> Result<Option<String>> {
        if let Self::Folder(folder) = self {
            let path = folder.join(name);
            if path.exists() {
                return text::read(&path, text::LIMIT).map(Some);
            }
            if Path::new(name).starts_with(BUILDS_FOLDER) {
                return Ok(None);
            }
        }
        let file = BUILT_IN.get_file(name);
        Ok(file.map(|file| text::decode(file.contents())))
    }

    /// A missing file is parsed as an empty one.
    pub fn parse<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        let source = self.read(name)?.unwrap_or_default();
        text::parse_toml(&source, self.display_path(name), ErrorCode::BadCatalog)
    }

    /// How an error names a file.
    pub fn display_path(&self, name: &str) -> String {
        match self {
            Self::BuiltIn => format!("index/{name}"),
            Self::Folder(folder) => folder.join(name).display().to_string(),
        }
    }

    /// The packages that have a file in `builds/`.
    pub fn packages(&self) -> Vec<PackageName> {
        match self {
            Self::BuiltIn => BUILT_IN
                .get_dir(BUILDS_FOLDER)
                .into_iter()
                .flat_map(Dir::files)
                .filter_map(|file| package_of(file.path()))
                .collect(),
            Self::Folder(folder) => disk::children(&folder.join(BUILDS_FOLDER))
                .iter()
                .filter_map(|path| package_of(path))
                .collect(),
        }
    }

    /// Writes all of its files into `folder`, over any that are there.
    pub fn copy_into(&self, folder: &Path) -> Result<()> {
        let mut names: Vec<_> = BUILT_IN
            .files()
            .map(|file| disk::file_name(file.path()).to_owned())
            .collect();
        names.extend(self.packages().iter().map(v1::builds_file));
        for name in names {
            let source = self.read(&name)?.unwrap_or_default();
            disk::write(&folder.join(name), source.as_bytes())?;
        }
        Ok(())
    }
}

fn package_of(builds_file: &Path) -> Option<PackageName> {
    let stem = disk::file_name(builds_file).strip_suffix(".toml")?;
    stem.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalog::testing::catalog_folder;

    #[test]
    fn a_folder_falls_back_on_the_built_in_tables_but_not_on_the_builds() {
        let folder = catalog_folder("1.0.0");
        let files = CatalogFiles::at(folder.path()).unwrap();
        assert!(files.read("gpus.toml").unwrap().is_some());
        assert!(files.read("builds/torch.toml").unwrap().is_none());
    }

    #[test]
    fn a_later_format_is_refused() {
        let error = CatalogFiles::at(catalog_folder("2.0.0").path()).err();
        assert_eq!(error.unwrap().hints, ["upgrade gpuenv"]);
    }

    #[test]
    fn an_update_is_used_until_the_binary_has_a_newer_catalog() {
        let is_used = |version: &str| {
            let files = CatalogFiles::newest(catalog_folder(version).path());
            matches!(files, CatalogFiles::Folder(_))
        };
        assert!(is_used(
            &CatalogFiles::BuiltIn.version().unwrap().to_string()
        ));
        assert!(!is_used("1.0.0"));
    }
}
