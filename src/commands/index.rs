//! `index`: measures builds for a catalog, or takes a newer catalog.

use crate::catalog::{self, ScanOptions, ScanSummary};
use crate::context::Context;
use crate::error::Result;

pub fn scan(context: &Context, options: &ScanOptions) -> Result<ScanSummary> {
    catalog::scan_index(context, options)
}

/// Takes the catalog at a path or a URL, and returns its version.
pub fn update(context: &Context, source: &str) -> Result<semver::Version> {
    catalog::update(context, source)
}
