//! The object of `matrix`.

use serde::Serialize;

use crate::commands::matrix::{self, Cell, GENERATIONS};
use crate::cuda::{Capability, Driver, Toolkit};
use crate::model::{PackageName, Provenance, Version};

#[derive(Serialize)]
pub struct Matrix<'a> {
    capabilities: Vec<Capability>,
    builds: Vec<Row<'a>>,
}

impl<'a> Matrix<'a> {
    pub fn new(matrix: &'a matrix::Matrix) -> Self {
        Self {
            capabilities: GENERATIONS.map(|column| column.capability).to_vec(),
            builds: matrix.rows.iter().map(Row::new).collect(),
        }
    }
}

#[derive(Serialize)]
struct Row<'a> {
    package: &'a PackageName,
    releases: &'a [Version],
    index: String,
    cuda: Option<Toolkit>,
    driver: Option<Driver>,
    provenance: Provenance,
    /// One for each of `capabilities`.
    verdicts: Vec<&'static str>,
    /// For the machine that the flags describe, or this one.
    verdict: Option<&'static str>,
}

impl<'a> Row<'a> {
    fn new(row: &'a matrix::Row) -> Self {
        Self {
            package: &row.package,
            releases: &row.releases,
            index: row.index.to_string(),
            cuda: row.cuda,
            driver: row.driver,
            provenance: row.provenance,
            verdicts: row.cells.iter().copied().map(verdict_name).collect(),
            verdict: row.own_cell.map(verdict_name),
        }
    }
}

fn verdict_name(cell: Cell) -> &'static str {
    match cell {
        Cell::Verdict(kind) => kind.as_str(),
        Cell::Unknown => "unknown",
    }
}
