//! The whole matrix of a package, or of each member of a family.

use std::collections::BTreeSet;

use super::builds::{RowIndex, known_builds, packages_with_kernels};
use super::rows::{Cell, Row, merge_and_sort, row_for};
use crate::context::Context;
use crate::error::{Error, ErrorCode, Result};
use crate::model::{Hardware, PackageName, VerdictKind};
use crate::target::{FlagOverlay, TargetFlags};

/// How many series, such as 2.8, count as recent.
const RECENT_SERIES: usize = 8;

pub struct MatrixOptions {
    pub package: PackageName,
    pub flags: TargetFlags,
    /// Old releases too.
    pub all: bool,
}

pub struct Matrix {
    pub rows: Vec<Row>,
    /// How many older releases are left out.
    pub older: usize,
    /// The machine that the flags describe, or this one. `None` if no GPU is known.
    pub hardware: Option<Hardware>,
}

pub fn matrix(context: &Context, options: &MatrixOptions) -> Result<Matrix> {
    let manifest = context.manifest().ok();
    let rules = context.rules()?;
    let registry = context.registry(manifest.as_ref())?;
    let hardware = FlagOverlay::new(context, &options.flags)?.for_inspect(context.machine()?);
    let platform = options.flags.platform();

    let mut rows = Vec::new();
    let mut older = 0;
    let packages = packages_with_kernels(&options.package, rules, context.catalog()?);
    for package in packages.iter().rev() {
        let builds = known_builds(context, &registry, package, platform)?;
        let rules = rules.for_package(package);
        let each = builds
            .into_iter()
            .map(|build| row_for(package, build, rules, platform, hardware.as_ref()));
        let mut each: Vec<_> = each.collect();
        if !options.all {
            older += keep_recent(&mut each);
        }
        rows.extend(merge_and_sort(each));
    }
    if rows.is_empty() {
        return Err(Error::input(
            ErrorCode::NotFound,
            format!("no index has wheels of {} for {platform}", options.package),
        ));
    }
    Ok(Matrix {
        rows,
        older,
        hardware,
    })
}

/// Each row has one release. They reach back to the newest that runs on the user's own machine,
/// on the default index too.
/// Returns how many releases were dropped.
fn keep_recent(rows: &mut Vec<Row>) -> usize {
    let series_of = |row: &Row| -> Vec<u64> {
        let release = row
            .releases
            .first()
            .map(|version| version.release().to_vec());
        release.into_iter().flatten().take(2).collect()
    };
    let all: BTreeSet<_> = rows.iter().map(series_of).collect();
    let recent = all.iter().rev().take(RECENT_SERIES).next_back().cloned();
    let runs = |row: &&Row| row.own_cell == Some(Cell::Verdict(VerdictKind::Native));
    let newest_own = rows.iter().filter(runs).map(series_of).max();
    let on_default_index = rows.iter().filter(|row| row.index == RowIndex::Default);
    let newest_default = on_default_index.filter(runs).map(series_of).max();
    let oldest = recent
        .into_iter()
        .chain(newest_own)
        .chain(newest_default)
        .min()
        .unwrap_or_default();
    let dropped = rows.extract_if(.., |row| series_of(row) < oldest);
    dropped
        .flat_map(|row| row.releases)
        .collect::<BTreeSet<_>>()
        .len()
}
