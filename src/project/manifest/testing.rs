//! Manifests for the unit tests of this folder.

use std::path::Path;

use super::merged::Manifest;
use crate::error::Result;

pub fn parse(source: &str) -> Result<Manifest> {
    Manifest::parse(Path::new("/absent/gpuenv.toml"), source.to_owned())
}

pub fn pyproject(source: &str) -> Result<Manifest> {
    Manifest::parse(Path::new("/absent/pyproject.toml"), source.to_owned())
}
