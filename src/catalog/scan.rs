//! `index scan`: bringing the records of builds in a catalog's folder up to date.

use std::path::PathBuf;

use super::builds::PackageBuilds;
use super::files::CatalogFiles;
use super::likely::Release;
use super::measure::Measurer;
use super::representative::representative_wheel;
use super::scan_plan::{PackageScan, ScanPlan};
use super::survey::{ScanMode, ScanSummary, Survey};
use super::symbol_survey::SymbolSurvey;
use super::v1;
use crate::context::Context;
use crate::error::{Error, ErrorCode, Result};
use crate::model::{PackageName, Platform};
use crate::registry::{Registry, Scope};
use crate::{disk, text};

pub struct ScanOptions {
    /// The catalog's folder.
    pub folder: PathBuf,
    /// Empty for all in `scan.toml`.
    pub packages: Vec<PackageName>,
    /// Empty for all in `scan.toml`.
    pub platforms: Vec<Platform>,
    pub mode: ScanMode,
}

/// Measures the releases of which the folder has no record yet, or only an outdated one.
pub fn scan_index(context: &Context, options: &ScanOptions) -> Result<ScanSummary> {
    let folder = &options.folder;
    // The header is replaced, and a file of that name may be something else of the user's.
    if folder.join(v1::HEADER_FILE).try_exists()? {
        CatalogFiles::at(folder).map_err(|error| error.hint("name a new folder, or a catalog"))?;
    }
    let plan: ScanPlan = context.catalog()?.table("scan.toml")?;
    let registry = context.registry(None)?;
    let mut summary = ScanSummary::default();
    for mut scan in plan.select(&options.packages) {
        if !options.platforms.is_empty() {
            scan.platforms.clone_from(&options.platforms);
        }
        let before = summary.bytes;
        scan_package(context, &registry, &plan, options, &scan, &mut summary)?;
        if options.mode == ScanMode::DryRun {
            let size = text::size(summary.bytes - before);
            context.progress.note(&format!("{}: {size}", scan.name));
        }
    }
    if options.mode == ScanMode::Measure && summary.probed + summary.scanned > 0 {
        let header = v1::header(jiff::Timestamp::now());
        disk::save(&folder.join(v1::HEADER_FILE), header.as_bytes())?;
    }
    Ok(summary)
}

fn scan_package(
    context: &Context,
    registry: &Registry,
    plan: &ScanPlan,
    options: &ScanOptions,
    scan: &PackageScan,
    summary: &mut ScanSummary,
) -> Result<()> {
    let path = options.folder.join(v1::builds_file(&scan.name));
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
    let mut bytes_left = scan.max_bytes;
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
            every_release: scan.every_release,
            measurer: Measurer {
                context,
                registry,
                rules: context.rules()?,
                platform,
            },
            plan,
            mode: options.mode,
            path: &path,
            records: &mut records,
            bytes_left: &mut bytes_left,
            summary,
        };
        survey.run(&releases)?;
        if let Some(plan) = &plan.symbols
            && platform == Platform::LinuxX86_64
            && context.rules()?.is_primary_framework(&scan.name)
        {
            let survey = SymbolSurvey {
                context,
                plan,
                mode: options.mode,
                folder: &options.folder,
            };
            survey.run(&releases, summary)?;
        }
    }
    Ok(())
}
