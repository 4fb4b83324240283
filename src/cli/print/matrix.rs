//! What `matrix` prints.

use std::collections::{BTreeMap, BTreeSet};

use super::verdict;
use crate::cli::json;
use crate::cli::output::Output;
use crate::cli::styled::{BOLD, DIM, Line, table_with_gap};
use crate::commands::matrix::{Cell, GENERATIONS, Matrix, Row, RowIndex};
use crate::cuda::Toolkit;
use crate::model::{Provenance, VerdictKind};
use crate::text;

const WIDTH: usize = 80;
/// What the other columns leave for a row's releases.
const RELEASES_WIDTH: usize = 15;
const LEGEND: [&str; 3] = [
    "● runs   ◌ after the driver compiles its PTX   ◐ in part   · does not run",
    "- no GPU code   ? not measured",
    "* declared by a build script or a like release, and measured before it is locked",
];

pub fn matrix(output: Output, matrix: &Matrix) {
    let mut rows = title_rows(matrix);
    let groups = matrix
        .rows
        .chunk_by(|a, b| a.package == b.package && a.index == b.index);
    for group in groups {
        rows.push(vec![Line::new(BOLD, group_heading(&group[0]))]);
        rows.extend(group.iter().flat_map(table_rows));
    }
    output.lines(table_with_gap(0, 1, &rows));
    output.line("");
    output.lines(LEGEND.map(|line| Line::new(DIM, line)));
    for remark in remarks(matrix) {
        let lines = textwrap::wrap(&remark, WIDTH);
        output.lines(lines.iter().map(|line| Line::new(DIM, line)));
    }
    output.json(|| json::Matrix::new(matrix));
}

fn remarks(matrix: &Matrix) -> Vec<String> {
    let mut toolkits: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for row in &matrix.rows {
        if let (Some(driver), Some(cuda)) = (row.driver, row.cuda) {
            // From 11 the major alone decides.
            let minor = cuda.minor.filter(|_| cuda.major < 11);
            toolkits
                .entry(driver.branch)
                .or_default()
                .insert(Toolkit { minor, ..cuda });
        }
    }
    let drivers = toolkits.iter().rev();
    let drivers =
        drivers.map(|(branch, toolkits)| format!("{branch} for CUDA {}", text::list(toolkits)));
    let mut remarks = Vec::new();
    if !toolkits.is_empty() {
        remarks.push(format!("Oldest driver: {}", text::join(drivers, ", ")));
    }
    if let Some(hardware) = &matrix.hardware {
        remarks.push(format!("You: {hardware}"));
    }
    if matrix.older > 0 {
        remarks.push(format!(
            "--all also shows {}",
            text::count(matrix.older, "older release")
        ));
    }
    remarks
}

/// Each generation's capability, and below it the name of a GPU.
fn title_rows(matrix: &Matrix) -> Vec<Vec<Line>> {
    let title = |text: &str| Line::new(BOLD, text);
    let mut capabilities = ["", ""].map(title).to_vec();
    let mut names = ["Releases", "CUDA"].map(title).to_vec();
    for generation in &GENERATIONS {
        capabilities.push(title(&generation.capability.to_string()));
        names.push(title(generation.gpu));
    }
    if matrix.hardware.is_some() {
        capabilities.push(title(""));
        names.push(title("You"));
    }
    vec![capabilities, names]
}

fn group_heading(row: &Row) -> String {
    match &row.index {
        RowIndex::Default => row.package.to_string(),
        index => format!("{} +{index}", row.package),
    }
}

/// Releases that are too long for their column get a line of their own.
fn table_rows(row: &Row) -> Vec<Vec<Line>> {
    let mut releases = match row.releases.as_slice() {
        [newest, .., oldest] => format!(" {oldest}-{newest}"),
        [only] => format!(" {only}"),
        [] => String::new(),
    };
    if row.provenance == Provenance::Declared && !row.cells.contains(&Cell::Unknown) {
        releases.push('*');
    }
    let mut rows = Vec::new();
    if releases.len() > RELEASES_WIDTH {
        rows.push(vec![Line::from(std::mem::take(&mut releases))]);
    }
    let mut cells = vec![
        Line::from(releases),
        row.cuda.map(Line::from).unwrap_or_default(),
    ];
    cells.extend(row.cells.iter().copied().chain(row.own_cell).map(mark));
    rows.push(cells);
    rows
}

fn mark(cell: Cell) -> Line {
    let Cell::Verdict(kind) = cell else {
        return Line::new(DIM, " ?");
    };
    let sign = match kind {
        VerdictKind::Native => '●',
        VerdictKind::Jit => '◌',
        VerdictKind::Partial => '◐',
        // Much of a matrix is this, and in red it would drown the rest.
        VerdictKind::No => return Line::new(DIM, " ·"),
        VerdictKind::Cpu => '-',
        VerdictKind::Unreadable => '?',
    };
    Line::new(verdict::style(kind), format!(" {sign}"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cli::styled::unstyled;

    fn declared_row(releases: &[&str], cell: Cell) -> Vec<String> {
        let row = Row {
            package: "torch".parse().unwrap(),
            releases: releases.iter().map(|text| text.parse().unwrap()).collect(),
            index: RowIndex::Default,
            cuda: "12.1".parse().ok(),
            driver: "525.60.13".parse().ok(),
            provenance: Provenance::Declared,
            cells: vec![cell],
            own_cell: None,
        };
        unstyled(&table_rows(&row).concat())
    }

    #[test]
    fn a_row_spans_its_releases_and_marks_declared_verdicts() {
        let row = declared_row(&["2.3", "2.2", "2.1"], Cell::Verdict(VerdictKind::Native));
        assert_eq!(row, [" 2.1-2.3*", "12.1", " ●"]);
    }

    #[test]
    fn a_row_without_verdicts_has_no_star() {
        let row = declared_row(&["2.3"], Cell::Unknown);
        assert_eq!(row, [" 2.3", "12.1", " ?"]);
    }
}
