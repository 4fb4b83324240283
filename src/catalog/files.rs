//! Where the catalog's files are: in the binary, or in a folder.

use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};
use serde::Deserialize;

use crate::error::{Error, ErrorCode, Result};
use crate::model::PackageName;
use crate::{disk, text};

static BUILT_IN: Dir = include_dir!("$CARGO_MANIFEST_DIR/index");

pub enum CatalogFiles {
    BuiltIn,
    /// Its `builds/` replaces the built-in one. Any other file that it lacks is the built-in one.
    Folder(PathBuf),
}

#[derive(Deserialize)]
struct Header {
    version: semver::Version,
}

impl CatalogFiles {
    /// The major of the catalog's version, which changes when an older gpuenv could no longer read it.
    pub const FORMAT: u64 = 1;
    pub const HEADER: &str = "catalog.toml";

    pub fn at(folder: &Path) -> Result<Self> {
        if !folder.is_dir() {
            return Err(Error::input(
                ErrorCode::BadCatalog,
                format!("the catalog {} is not a folder", folder.display()),
            ));
        }
        let files = Self::Folder(folder.to_owned());
        match files.version()? {
            version if version.major == Self::FORMAT => Ok(files),
            version => Err(Error::input(
                ErrorCode::BadCatalog,
                format!("catalog {version} has a format that this gpuenv cannot read"),
            )
            .hint("upgrade gpuenv")),
        }
    }

    /// An update stands until a binary brings a newer catalog.
    pub fn newest(update: &Path) -> Self {
        let update = Self::at(&update.canonicalize().unwrap_or_default()).ok();
        update
            .filter(|update| update.version().ok() >= Self::BuiltIn.version().ok())
            .unwrap_or(Self::BuiltIn)
    }

    pub fn version(&self) -> Result<semver::Version> {
        let source = self.read(Self::HEADER)?.unwrap_or_default();
        Ok(
            text::parse_toml::<Header>(&source, self.place(Self::HEADER), ErrorCode::BadCatalog)?
                .version,
        )
    }

    pub fn read(&self, name: &str) -> Result<Option<String>> {
        match self {
            Self::Folder(folder) if folder.join(name).exists() => {
                text::read(&folder.join(name), text::LIMIT).map(Some)
            }
            Self::Folder(_) if name.starts_with("builds/") => Ok(None),
            _ => Ok(BUILT_IN
                .get_file(name)
                .map(|file| text::decode(file.contents()))),
        }
    }

    /// A file's name, for an error.
    pub fn place(&self, name: &str) -> String {
        match self {
            Self::BuiltIn => format!("index/{name}"),
            Self::Folder(folder) => folder.join(name).display().to_string(),
        }
    }

    /// The packages that have a file in `builds/`.
    pub fn packages(&self) -> Vec<PackageName> {
        let paths = match self {
            Self::BuiltIn => BUILT_IN
                .get_dir("builds")
                .iter()
                .flat_map(|dir| dir.files())
                .map(|file| file.path().to_owned())
                .collect(),
            Self::Folder(folder) => disk::children(&folder.join("builds")),
        };
        paths
            .iter()
            .filter_map(|path| disk::file_name(path).strip_suffix(".toml")?.parse().ok())
            .collect()
    }

    /// The names of all files.
    pub fn names(&self) -> Vec<String> {
        let top = BUILT_IN
            .files()
            .map(|file| disk::file_name(file.path()).to_owned());
        top.chain(self.packages().iter().map(super::PackageBuilds::file_name))
            .collect()
    }
}
