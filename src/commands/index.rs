//! `index`: measures builds for a catalog, or takes a newer catalog.

use std::path::PathBuf;

use crate::catalog::{self, ScanSummary};
use crate::context::Context;
use crate::error::Result;
use crate::model::{PackageName, Platform};

pub struct ScanOptions {
    /// The catalog's folder.
    pub folder: PathBuf,
    /// Empty for all in `scan.toml`.
    pub packages: Vec<PackageName>,
    /// Empty for all in `scan.toml`.
    pub platforms: Vec<Platform>,
}

pub fn scan(context: &Context, options: &ScanOptions) -> Result<ScanSummary> {
    catalog::scan_index(
        context,
        &options.folder,
        &options.packages,
        &options.platforms,
    )
}

/// Takes the catalog at a path or a URL, and returns its version.
pub fn update(context: &Context, source: &str) -> Result<semver::Version> {
    catalog::update(context, source)
}
