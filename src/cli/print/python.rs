//! What `python` prints.

use crate::cli::json;
use crate::cli::output::Output;
use crate::cli::styled::{DIM, Line, table};
use crate::commands::python::Pythons;

pub fn pythons(output: Output, pythons: &Pythons) {
    let mut rows = Vec::new();
    for python in &pythons.installed {
        let path = python.executable.display();
        rows.push(vec![python.version.into(), path.into()]);
    }
    for version in &pythons.downloadable {
        rows.push(vec![version.into(), Line::new(DIM, "can be fetched")]);
    }
    output.lines(table(0, &rows));
    output.json(|| json::Pythons::new(pythons));
}
