//! Measuring releases for the catalog.
//!
//! A probe is cheap, so every release of a package with a record gets one. So does every small wheel get a scan. Of
//! large wheels, the oldest and the newest are scanned, and the releases between are bisected for as long as the two
//! ends of a stretch disagree. What is left is declared to be like its neighbour.

use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;

use crate::catalog::{BuildRecord, CatalogFiles, PackageBuilds};
use crate::context::Context;
use crate::cuda::ArchSet;
use crate::error::{Error, ErrorCode, Result};
use crate::model::{Build, BuildCheck, Facts, File, PackageName, Platform, VersionSpecifiers};
use crate::registry::{Registry, Scope};
use crate::store::DownloadRequest;
use crate::{disk, text};

const SMALL: u64 = 32 << 20;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Plan {
    scan: Vec<Step>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Step {
    packages: String,
    #[serde(default = "VersionSpecifiers::empty")]
    releases: VersionSpecifiers,
    #[serde(default = "only_x86_64")]
    platforms: Vec<Platform>,
}

fn only_x86_64() -> Vec<Platform> {
    vec![Platform::LinuxX86_64]
}

#[deprecated(note = "use catalog::ScanSummary")]
pub type Scanned = ScanSummary;

#[derive(Default, serde::Serialize)]
pub struct ScanSummary {
    pub probed: usize,
    pub scanned: usize,
    pub declared: usize,
    pub bytes: u64,
}

/// Brings `folder`'s builds up to date, for `names` or for all in `scan.toml`. Wheels that it knows are not read again.
pub fn scan_index(
    context: &Context,
    folder: &Path,
    names: &[PackageName],
    platforms: &[Platform],
) -> Result<ScanSummary> {
    let plan: Plan = context.catalog()?.table("scan.toml")?;
    let mut work = Vec::new();
    for step in &plan.scan {
        let listed = step
            .packages
            .split_whitespace()
            .filter_map(|name| name.parse().ok());
        work.extend(
            listed
                .filter(|name| names.is_empty() || names.contains(name))
                .map(|name| (name, step.releases.clone(), step.platforms.clone())),
        );
    }
    let unplanned: Vec<_> = names
        .iter()
        .filter(|name| !work.iter().any(|(planned, ..)| planned == *name))
        .collect();
    work.extend(
        unplanned
            .into_iter()
            .map(|name| (name.clone(), VersionSpecifiers::empty(), only_x86_64())),
    );

    let registry = context.registry(None)?;
    let mut total = ScanSummary::default();
    for (name, releases, planned) in work {
        let path = folder.join(PackageBuilds::file_name(&name));
        let known = match path.exists() {
            true => text::parse_toml(
                &text::read(&path, text::LIMIT)?,
                path.display(),
                ErrorCode::BadCatalog,
            )?,
            false => PackageBuilds {
                package: name.clone(),
                builds: Vec::new(),
            },
        };
        let builds = registry.builds(&name, Scope::Ordinary)?;
        if builds.is_empty() {
            return Err(Error::input(
                ErrorCode::NotFound,
                format!("the default index has no {name}"),
            ));
        }
        let mut survey = Survey {
            context,
            registry: &registry,
            path: &path,
            known,
            total: &mut total,
        };
        for &platform in if platforms.is_empty() {
            &planned[..]
        } else {
            platforms
        } {
            let stable = builds
                .iter()
                .filter(|build| build.version.is_stable() && releases.contains(&build.version));
            survey.run(
                &stable
                    .filter_map(|build| Some((&**build, wheel_for(build, platform)?)))
                    .collect::<Vec<_>>(),
                platform,
            )?;
        }
    }
    if total.probed + total.scanned > 0 {
        let (day, header) = (
            jiff::Timestamp::now().strftime("%Y%m%d"),
            folder.join(CatalogFiles::HEADER),
        );
        let comment =
            "# The major is the format of these files. The minor is the day of the last scan.";
        disk::save(
            &header,
            format!(
                "{comment}\nversion = \"{}.{day}.0\"\n",
                CatalogFiles::FORMAT
            )
            .as_bytes(),
        )?;
    }
    Ok(total)
}

/// The wheel that speaks for a release: the newest Python's, with the highest build tag.
fn wheel_for(build: &Build, platform: Platform) -> Option<&Arc<File>> {
    let wheels = build
        .files
        .iter()
        .filter(|file| file.is_for(platform) && file.sha256.is_some() && !file.yanked);
    wheels.max_by_key(|file| representative_rank(file))
}

#[deprecated(note = "use catalog::representative_rank")]
pub fn rank(file: &File) -> impl Ord + use<> {
    representative_rank(file)
}

/// Of a release's files, the one with the highest rank is measured for all.
pub fn representative_rank(file: &File) -> impl Ord + use<> {
    let wheel = file.wheel.as_ref();
    let plain = wheel.is_some_and(|wheel| {
        wheel
            .abi_tags()
            .iter()
            .all(|tag| !tag.to_string().ends_with('t'))
    });
    (
        file.is_platform_wheel(),
        plain,
        wheel.map(|wheel| {
            (
                wheel.python_tags().iter().max().copied(),
                wheel.build_tag().cloned(),
            )
        }),
    )
}

type Release<'a> = (&'a Build, &'a Arc<File>);

struct Survey<'a> {
    context: &'a Context,
    registry: &'a Registry<'a>,
    path: &'a Path,
    known: PackageBuilds,
    total: &'a mut ScanSummary,
}

impl Survey<'_> {
    fn run(&mut self, releases: &[Release], platform: Platform) -> Result<()> {
        let can_probe = self
            .context
            .rules()?
            .for_package(&self.known.package)
            .can_probe();
        let mut measured = Vec::new();
        for (index, &(build, file)) in releases.iter().enumerate() {
            let is_end = index == 0 || index + 1 == releases.len();
            if is_end
                || can_probe
                || file.size.is_some_and(|size| size <= SMALL)
                || self.recall(build, platform).is_some()
            {
                measured.push((index, self.measure((build, file), platform)?));
            }
        }
        let mut stretches: Vec<_> = measured
            .windows(2)
            .map(|ends| (ends[0].clone(), ends[1].clone()))
            .collect();
        while let Some((low, high)) = stretches.pop() {
            let between = &releases[low.0 + 1..high.0];
            if self.support(releases[low.0].0, &low.1)?
                == self.support(releases[high.0].0, &high.1)?
            {
                for (build, _) in between {
                    self.record(BuildRecord::like(
                        &build.version,
                        platform,
                        Some(releases[high.0].0.version.clone()),
                    ));
                    self.total.declared += 1;
                }
            } else if !between.is_empty() {
                let index = low.0.midpoint(high.0);
                let middle = (index, self.measure(releases[index], platform)?);
                stretches.extend([(low, middle.clone()), (middle, high)]);
            }
        }
        self.save()
    }

    /// What must be the same at both ends of a stretch.
    fn support(&self, build: &Build, facts: &Facts) -> Result<(ArchSet, ArchSet, Option<u8>)> {
        let rules = self.context.rules()?.for_package(&build.name);
        let code = BuildCheck {
            facts,
            rules,
            version: &build.version,
        }
        .summary();
        Ok((
            code.sass,
            code.ptx,
            code.toolkit.map(|toolkit| toolkit.major),
        ))
    }

    fn recall(&self, build: &Build, platform: Platform) -> Option<Facts> {
        self.known
            .builds
            .iter()
            .find(|record| record.measured(build, platform))
            .map(|record| record.facts.clone())
    }

    fn measure(&mut self, (build, file): Release, platform: Platform) -> Result<Facts> {
        if let Some(facts) = self.recall(build, platform) {
            return Ok(facts);
        }
        let (context, book) = (self.context, self.context.rules()?);
        let rules = book.for_package(&build.name);
        let peeked = match rules.can_probe() {
            true => self
                .registry
                .until_ready(|| self.registry.poll_metadata(build, file, true))?,
            false => None,
        };
        let (facts, sha256) = match peeked
            .and_then(|peeked| peeked.probed)
            .filter(|facts| facts.is_measured())
            .zip(file.sha256)
        {
            Some((facts, sha256)) => {
                self.total.probed += 1;
                (Facts::clone(&facts), sha256)
            }
            None => {
                let (scan, sha256) = context.store()?.scan(
                    context.client()?,
                    &DownloadRequest::of(file),
                    rules,
                    &context.progress,
                )?;
                self.total.scanned += 1;
                self.total.bytes += file.size.unwrap_or(0);
                (scan.facts(&build.declared(), rules, book), sha256)
            }
        };
        context
            .progress
            .note(&format!("{build} for {platform}: {}", facts.provenance));
        self.record(BuildRecord::of_file(
            &build.version,
            platform,
            &file.name,
            sha256,
            facts.clone(),
        ));
        // An interrupted scan keeps what it has paid for.
        self.save()?;
        Ok(facts)
    }

    fn record(&mut self, record: BuildRecord) {
        let place =
            |record: &BuildRecord| (record.version.clone(), record.platform, record.variant);
        self.known
            .builds
            .retain(|other| place(other) != place(&record));
        self.known.builds.push(record);
        self.known.builds.sort_by_key(place);
    }

    fn save(&self) -> Result<()> {
        Ok(disk::save(self.path, self.known.to_toml()?.as_bytes())?)
    }
}
