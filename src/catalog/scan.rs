//! `index scan`: bringing the records of builds in a catalog's folder up to date.

use std::path::Path;

use super::builds::PackageBuilds;
use super::files::CatalogFiles;
use super::representative::representative_wheel;
use super::scan_plan::{PackageScan, ScanPlan};
use super::survey::{Release, ScanSummary, Survey};
use super::v1;
use crate::context::Context;
use crate::error::{Error, ErrorCode, Result};
use crate::model::{PackageName, Platform};
use crate::registry::{Registry, Scope};
use crate::{disk, text};

/// Measures the releases that `folder` has no record of yet.
///
/// `names` and `platforms` take the place of those in `scan.toml`, unless they are empty.
pub fn scan_index(
    context: &Context,
    folder: &Path,
    names: &[PackageName],
    platforms: &[Platform],
) -> Result<ScanSummary> {
    // The header is replaced, and a file of that name may be something else of the user's.
    if folder.join(v1::HEADER_FILE).try_exists()? {
        CatalogFiles::at(folder).map_err(|error| error.hint("name a new folder, or a catalog"))?;
    }
    let plan: ScanPlan = context.catalog()?.table("scan.toml")?;
    let registry = context.registry(None)?;
    let mut summary = ScanSummary::default();
    for mut scan in plan.select(names) {
        if !platforms.is_empty() {
            scan.platforms = platforms.to_vec();
        }
        scan_package(context, &registry, folder, &scan, &mut summary)?;
    }
    if summary.probed + summary.scanned > 0 {
        let header = v1::header(jiff::Timestamp::now());
        disk::save(&folder.join(v1::HEADER_FILE), header.as_bytes())?;
    }
    Ok(summary)
}

fn scan_package(
    context: &Context,
    registry: &Registry,
    folder: &Path,
    scan: &PackageScan,
    summary: &mut ScanSummary,
) -> Result<()> {
    let path = folder.join(v1::builds_file(&scan.name));
    let mut records = if path.exists() {
        v1::parse_builds(&text::read(&path, text::LIMIT)?, path.display())?
    } else {
        PackageBuilds::empty(scan.name.clone())
    };
    let builds = registry.builds(&scan.name, Scope::Ordinary)?;
    if builds.is_empty() {
        let message = format!("the default index has no {}", scan.name);
        return Err(Error::input(ErrorCode::NotFound, message));
    }
    for &platform in &scan.platforms {
        let mut releases = Vec::new();
        for build in builds.iter() {
            if build.version.is_stable()
                && scan.releases.contains(&build.version)
                && let Some(wheel) = representative_wheel(build, platform)
            {
                releases.push(Release { build, wheel });
            }
        }
        let survey = Survey {
            context,
            registry,
            rules: context.rules()?,
            platform,
            path: &path,
            records: &mut records,
            summary,
        };
        survey.run(&releases)?;
    }
    Ok(())
}
