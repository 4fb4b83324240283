//! The rows of the matrix: builds judged for each generation of GPUs, with like neighbours merged.

use std::cmp::Reverse;

use super::builds::{KnownBuild, RowIndex};
use crate::cuda::{Capability, Driver, Toolkit};
use crate::model::{
    BuildCheck, Glibc, Gpu, Hardware, JitPolicy, PackageName, PackageRules, Platform, Provenance,
    VerdictKind, Version,
};

/// A column of the matrix.
pub struct GpuGeneration {
    pub capability: Capability,
    /// The best known GPU that has this capability.
    pub gpu: &'static str,
}

pub const GENERATIONS: [GpuGeneration; 12] = [
    generation(Capability::new(3, 5), "K40"),
    generation(Capability::new(3, 7), "K80"),
    generation(Capability::new(5, 2), "M40"),
    generation(Capability::new(6, 0), "P100"),
    generation(Capability::new(7, 0), "V100"),
    generation(Capability::new(7, 5), "T4"),
    generation(Capability::new(8, 0), "A100"),
    generation(Capability::new(8, 6), "3090"),
    generation(Capability::new(8, 9), "4090"),
    generation(Capability::new(9, 0), "H100"),
    generation(Capability::new(10, 0), "B200"),
    generation(Capability::new(12, 0), "5090"),
];

const fn generation(capability: Capability, gpu: &'static str) -> GpuGeneration {
    GpuGeneration { capability, gpu }
}

/// Builds that follow one another and run on the same GPUs.
#[derive(Debug)]
pub struct Row {
    pub package: PackageName,
    /// The newest first.
    pub releases: Vec<Version>,
    pub index: RowIndex,
    pub cuda: Option<Toolkit>,
    pub driver: Option<Driver>,
    /// The weakest among the builds.
    pub provenance: Provenance,
    /// One for each of [`GENERATIONS`].
    pub cells: Vec<Cell>,
    /// For the machine that the flags describe, or this one.
    pub own_cell: Option<Cell>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cell {
    Verdict(VerdictKind),
    /// Nothing is known of the build's GPU code.
    Unknown,
}

/// A row of one build.
pub fn row_for(
    package: &PackageName,
    build: KnownBuild,
    rules: &PackageRules,
    platform: Platform,
    own_hardware: Option<&Hardware>,
) -> Row {
    let facts = &build.facts;
    let check = BuildCheck {
        facts,
        rules,
        version: &build.version,
    };
    let cell = |hardware: &Hardware| {
        if facts.is_measured() || !facts.libraries.is_empty() {
            Cell::Verdict(check.verdict(hardware, JitPolicy::Deny).kind())
        } else {
            Cell::Unknown
        }
    };
    let cells = GENERATIONS
        .iter()
        .map(|generation| cell(&any_machine_with(generation.capability, platform)))
        .collect();
    let own_cell = own_hardware.map(cell);
    Row {
        package: package.clone(),
        releases: vec![build.version],
        index: build.index,
        cuda: facts.toolkit,
        driver: facts.toolkit.map(Driver::for_machine_code),
        provenance: facts.provenance,
        cells,
        own_cell,
    }
}

/// A machine on which only the GPU can stand in a build's way.
fn any_machine_with(capability: Capability, platform: Platform) -> Hardware {
    Hardware {
        gpus: vec![Gpu::unnamed(capability)],
        driver: None,
        platform,
        glibc: Glibc::UNLIMITED,
    }
}

/// Merges neighbours that are alike. The default index comes first, and then the others by their
/// CUDA, the newest first.
pub fn merge_and_sort(rows: impl IntoIterator<Item = Row>) -> Vec<Row> {
    let mut merged: Vec<Row> = Vec::new();
    for row in rows {
        match merged.last_mut() {
            Some(last) if are_alike(last, &row) => {
                last.releases.extend(row.releases);
                last.provenance = last.provenance.min(row.provenance);
                last.cuda = last.cuda.min(row.cuda);
            }
            _ => merged.push(row),
        }
    }
    merged.sort_by_key(|row| match row.index {
        RowIndex::Default => None,
        _ => Some(Reverse(row.cuda)),
    });
    merged
}

fn are_alike(a: &Row, b: &Row) -> bool {
    let same_cuda = match (a.cuda, b.cuda) {
        (Some(a), Some(b)) => a.matches(b),
        (a, b) => a == b,
    };
    same_cuda && a.index == b.index && a.cells == b.cells && a.own_cell == b.own_cell
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Facts;
    use crate::text;

    fn row(index: &str, version: &str, cuda: &str) -> Row {
        Row {
            package: "torch".parse().unwrap(),
            releases: vec![version.parse().unwrap()],
            index: RowIndex::from(&index.parse().unwrap()),
            cuda: Some(cuda.parse().unwrap()),
            driver: None,
            provenance: Provenance::Scanned,
            cells: vec![Cell::Verdict(VerdictKind::Native)],
            own_cell: None,
        }
    }

    fn releases(rows: &[Row]) -> Vec<String> {
        rows.iter()
            .map(|row| text::join(&row.releases, " "))
            .collect()
    }

    #[test]
    fn neighbours_that_run_on_the_same_gpus_share_a_row() {
        let rows = merge_and_sort([
            row("default", "2.2", "12.1"),
            row("default", "2.1", "12.1"),
            row("default", "2.0", "11.7"),
        ]);
        assert_eq!(releases(&rows), ["2.2 2.1", "2.0"]);
    }

    #[test]
    fn another_verdict_on_this_machine_starts_a_row() {
        let older = Row {
            own_cell: Some(Cell::Unknown),
            ..row("default", "2.1", "12.1")
        };
        let rows = merge_and_sort([row("default", "2.2", "12.1"), older]);
        assert_eq!(releases(&rows), ["2.2", "2.1"]);
    }

    #[test]
    fn a_row_has_the_weakest_provenance_of_its_builds() {
        let older = Row {
            provenance: Provenance::Declared,
            ..row("default", "2.1", "12.1")
        };
        let rows = merge_and_sort([row("default", "2.2", "12.1"), older]);
        assert_eq!(rows[0].provenance, Provenance::Declared);
    }

    #[test]
    fn the_default_index_comes_first_and_then_the_newest_cuda() {
        let rows = merge_and_sort([
            row("cu92", "1.0", "9.2"),
            row("cu118", "2.0", "11.8"),
            row("default", "4.0", "10.2"),
            row("default", "3.0", "12.1"),
        ]);
        assert_eq!(releases(&rows), ["4.0", "3.0", "2.0", "1.0"]);
    }

    #[test]
    fn a_build_of_which_nothing_is_known_gets_no_verdict() {
        let build = KnownBuild {
            index: RowIndex::Default,
            version: "1.0".parse().unwrap(),
            facts: Facts::default(),
        };
        let package = "kernels".parse().unwrap();
        let rules = PackageRules::default();
        let row = row_for(&package, build, &rules, Platform::LinuxX86_64, None);
        assert_eq!(row.cells, [Cell::Unknown; GENERATIONS.len()]);
    }
}
