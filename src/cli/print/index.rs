//! What `index` prints.

use crate::catalog::{ScanMode, ScanOptions, ScanSummary};
use crate::cli::json;
use crate::cli::output::Output;
use crate::project::CondaMap;
use crate::text;

pub fn scan(output: Output, scanned: &ScanSummary, options: &ScanOptions) {
    output.line(match options.mode {
        ScanMode::Measure => format!(
            "Probed {}, scanned {} ({}), and declared {} like a neighbour, in {}",
            scanned.probed,
            scanned.scanned,
            text::size(scanned.bytes),
            scanned.declared,
            options.folder.display()
        ),
        ScanMode::DryRun => format!(
            "Would probe {}, and scan {} ({}); bisecting could add up to {}",
            scanned.probed,
            scanned.scanned,
            text::size(scanned.bytes),
            text::size(scanned.further_bytes)
        ),
    });
    if scanned.over_limit > 0 {
        output.line(format!(
            "`max-megabytes` in scan.toml leaves {} for another run",
            scanned.over_limit
        ));
    }
    output.json(|| json::IndexScan::new(scanned));
}

pub fn conda(output: Output, map: &CondaMap) {
    let counts = json::IndexConda {
        wheels: map.same.len() + map.renamed.len(),
        programs: map.programs.len(),
    };
    output.line(format!(
        "Mapped {} and {}",
        text::count(counts.wheels, "wheel"),
        text::count(counts.programs, "program")
    ));
    output.json(|| counts);
}

pub fn update(output: Output, version: &semver::Version) {
    output.line(format!("Catalog {version} is now in use"));
    output.json(|| json::IndexUpdate { version });
}
