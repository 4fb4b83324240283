//! What `cache` prints.

use std::path::Path;
use std::process::ExitCode;

use super::error::REFUSED;
use crate::cli::json;
use crate::cli::output::Output;
use crate::cli::styled::{Line, table};
use crate::store::{CacheSize, Pruned, Verified};
use crate::text;

pub fn dir(output: Output, folder: &Path) {
    output.line(folder.display());
    output.json(|| json::CacheDir {
        path: folder.to_string_lossy(),
    });
}

pub fn size(output: Output, folder: &Path, size: &CacheSize) {
    let describe = |bytes, files: u64| [text::size(bytes), text::count(files as usize, "file")];
    let [bytes, files] = describe(size.bytes(), size.files());
    output.line(format!("{bytes} in {files}, in {}", folder.display()));
    let mut rows = Vec::new();
    for part in &size.parts {
        let [bytes, files] = describe(part.bytes, part.files);
        rows.push(vec![Line::from(part.name), bytes.into(), files.into()]);
    }
    output.lines(table(2, &rows));
    output.json(|| json::CacheSize::new(folder, size));
}

pub fn prune(output: Output, pruned: &Pruned) {
    let environments = match pruned.environments {
        0 => String::new(),
        count => format!("{} and ", text::count(count, "cached environment")),
    };
    output.line(format!(
        "Removed {environments}{} and freed {}; kept {} in use",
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
