//! What `cache` prints.

use std::path::Path;
use std::process::ExitCode;

use super::error::REFUSED;
use crate::cli::json;
use crate::cli::output::Output;
use crate::store::{Pruned, Verified};
use crate::text;

pub fn dir(output: Output, folder: &Path) {
    output.line(folder.display());
    output.json(|| json::CacheDir {
        path: folder.to_string_lossy(),
    });
}

pub fn prune(output: Output, pruned: &Pruned) {
    output.line(format!(
        "Removed {} and freed {}; kept {} in use",
        text::count(pruned.wheels, "wheel"),
        text::size(pruned.bytes),
        pruned.kept
    ));
    output.json(|| json::CachePrune::new(pruned));
}

pub fn verify(output: Output, verified: &Verified) -> ExitCode {
    let tools = match verified.tools {
        0 => String::new(),
        count => format!(" and {}", text::count(count, "tool")),
    };
    output.line(format!(
        "Read {}{tools}, of which {} had changed",
        text::count(verified.wheels, "wheel"),
        verified.damaged.len()
    ));
    for damage in &verified.damaged {
        output.line(format!(
            "  thrown out, and fetched again by the next install: {damage}"
        ));
    }
    output.json(|| json::CacheVerify::new(verified));
    if verified.damaged.is_empty() {
        ExitCode::SUCCESS
    } else {
        REFUSED.into()
    }
}
