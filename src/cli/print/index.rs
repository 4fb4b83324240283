//! What `index` prints.

use std::path::Path;

use crate::catalog::ScanSummary;
use crate::cli::json;
use crate::cli::output::Output;
use crate::text;

pub fn scan(output: Output, scanned: &ScanSummary, folder: &Path) {
    output.line(format!(
        "Probed {}, scanned {} ({}), and declared {} like a neighbour, in {}",
        scanned.probed,
        scanned.scanned,
        text::size(scanned.bytes),
        scanned.declared,
        folder.display()
    ));
    output.json(|| json::IndexScan::new(scanned));
}

pub fn update(output: Output, version: &semver::Version) {
    output.line(format!("Catalog {version} is now in use"));
    output.json(|| json::IndexUpdate { version });
}
