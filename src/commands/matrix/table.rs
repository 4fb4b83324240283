//! The whole matrix of a package, or of each member of a family.

use super::builds::{known_builds, packages_with_kernels};
use super::rows::{Row, merge_and_sort, row_for};
use crate::context::Context;
use crate::error::{Error, ErrorCode, Result};
use crate::model::{Hardware, PackageName};
use crate::target::{FlagOverlay, TargetFlags};

pub struct MatrixOptions {
    pub package: PackageName,
    pub flags: TargetFlags,
}

pub struct Matrix {
    pub rows: Vec<Row>,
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
    let packages = packages_with_kernels(&options.package, rules, context.catalog()?);
    for package in packages.iter().rev() {
        let builds = known_builds(context, &registry, package, platform)?;
        let rules = rules.for_package(package);
        let each = builds
            .into_iter()
            .map(|build| row_for(package, build, rules, platform, hardware.as_ref()));
        rows.extend(merge_and_sort(each));
    }
    if rows.is_empty() {
        return Err(Error::input(
            ErrorCode::NotFound,
            format!("no index has wheels of {} for {platform}", options.package),
        ));
    }
    Ok(Matrix { rows, hardware })
}
