//! What `list` prints.

use super::target::heading;
use crate::cli::json;
use crate::cli::output::Output;
use crate::cli::styled::{DIM, Line, PLAIN, table};
use crate::commands::list::Listing;
use crate::text;

pub fn list(output: Output, listing: &Listing) {
    let target = &listing.target;
    let packages = text::count(target.packages.len(), "package");
    let total = text::size(target.download_size());
    output.line(heading(target).and(PLAIN, format!(": {packages}, {total}")));

    let size = |bytes: Option<u64>| bytes.map(text::size).map(Line::from).unwrap_or_default();
    let row = |name: &str, version: &str, download, unpacked, remark: &str| {
        vec![
            name.into(),
            version.into(),
            size(download),
            size(unpacked),
            Line::new(DIM, remark),
        ]
    };
    let titles = ["Package", "Version", "Download", "Unpacked", ""];
    let mut rows = vec![titles.map(|title| Line::new(DIM, title)).to_vec()];
    for package in &listing.packages {
        let locked = &package.locked;
        let only = text::list(&locked.only);
        rows.push(row(
            locked.name.as_str(),
            &locked.label(),
            locked.size,
            package.unpacked_size,
            &only,
        ));
    }
    for tool in &target.tools {
        rows.push(row(
            &tool.name,
            &tool.version,
            Some(tool.size),
            None,
            "tool",
        ));
    }
    for package in &listing.added {
        rows.push(row(
            package.name.as_str(),
            &package.version,
            None,
            None,
            "added with pip",
        ));
    }
    output.lines(table(0, &rows));
    output.json(|| json::List::new(listing));
}
