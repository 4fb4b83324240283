//! What `matrix` prints.

use super::verdict;
use crate::cli::json;
use crate::cli::output::Output;
use crate::cli::styled::{BOLD, DIM, Line, table};
use crate::commands::matrix::{Cell, GENERATIONS, Matrix, Row, RowIndex};
use crate::model::{Provenance, VerdictKind};

const LEGEND: [&str; 2] = [
    "\n● runs   ◌ after the driver compiles its PTX   ◐ in part   · does not run   \
     - no GPU code   ? not measured",
    "* declared by a build script or a neighbouring release, and measured before it is locked",
];

pub fn matrix(output: Output, matrix: &Matrix) {
    let mut rows = title_rows(matrix);
    let groups = matrix
        .rows
        .chunk_by(|a, b| a.package == b.package && a.index == b.index);
    for group in groups {
        rows.push(vec![Line::new(BOLD, group_heading(&group[0]))]);
        rows.extend(group.iter().map(table_row));
    }
    output.lines(table(0, &rows));
    output.lines(LEGEND.map(|line| Line::new(DIM, line)));
    if let Some(hardware) = &matrix.hardware {
        output.line(Line::new(DIM, format!("Yours: {hardware}")));
    }
    output.json(|| json::Matrix::new(matrix));
}

/// Each generation's capability, and below it the name of a GPU.
fn title_rows(matrix: &Matrix) -> Vec<Vec<Line>> {
    let title = |text: &str| Line::new(BOLD, text);
    let mut capabilities = ["", "", ""].map(title).to_vec();
    let mut names = ["Releases", "CUDA", "Driver"].map(title).to_vec();
    for generation in &GENERATIONS {
        capabilities.push(title(&generation.capability.to_string()));
        names.push(title(generation.gpu));
    }
    if matrix.hardware.is_some() {
        capabilities.push(title(""));
        names.push(title("Yours"));
    }
    vec![capabilities, names]
}

fn group_heading(row: &Row) -> String {
    match &row.index {
        RowIndex::Default => row.package.to_string(),
        index => format!("{} +{index}", row.package),
    }
}

fn table_row(row: &Row) -> Vec<Line> {
    let mut releases = match row.releases.as_slice() {
        [newest, .., oldest] => format!("{oldest} to {newest}"),
        [only] => only.to_string(),
        [] => String::new(),
    };
    if row.provenance == Provenance::Declared && !row.cells.contains(&Cell::Unknown) {
        releases.push('*');
    }
    let mut cells = vec![
        Line::from(format!("  {releases}")),
        row.cuda.map(Line::from).unwrap_or_default(),
        row.driver
            .map(|driver| Line::from(driver.branch))
            .unwrap_or_default(),
    ];
    cells.extend(row.cells.iter().copied().chain(row.own_cell).map(mark));
    cells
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
        unstyled(&table_row(&row))
    }

    #[test]
    fn a_row_spans_its_releases_and_marks_declared_verdicts() {
        let row = declared_row(&["2.3", "2.2", "2.1"], Cell::Verdict(VerdictKind::Native));
        assert_eq!(row, ["  2.1 to 2.3*", "12.1", "525", " ●"]);
    }

    #[test]
    fn a_row_without_verdicts_has_no_star() {
        let row = declared_row(&["2.3"], Cell::Unknown);
        assert_eq!(row, ["  2.3", "12.1", "525", " ?"]);
    }
}
