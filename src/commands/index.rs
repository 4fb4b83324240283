//! `index`: measures builds for a catalog, maps conda's names, or takes a newer catalog.

use std::path::Path;

use crate::catalog::{self, ScanOptions, ScanSummary};
use crate::context::Context;
use crate::disk;
use crate::error::Result;
use crate::project::CondaMap;
use crate::tools::Toolbox;

pub fn scan(context: &Context, options: &ScanOptions) -> Result<ScanSummary> {
    catalog::scan_index(context, options)
}

/// Writes the map of conda's names into the catalog in `folder`.
pub fn conda(context: &Context, folder: &Path) -> Result<CondaMap> {
    let map = Toolbox {
        context,
        manifest: None,
    }
    .conda_map()?;
    disk::write(&folder.join(CondaMap::FILE), map.to_toml().as_bytes())?;
    Ok(map)
}

/// Takes the catalog at a path or a URL, and returns its version.
pub fn update(context: &Context, source: &str) -> Result<semver::Version> {
    catalog::update(context, source)
}
