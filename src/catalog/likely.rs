//! The releases of a package that resolves are likely to choose.
//!
//! A record that is only like its neighbour costs a download when it is chosen, so these are
//! measured. The newest release for each kind of GPU and each CUDA major is not among them: the
//! bisection in `survey.rs` finds it.

use std::collections::HashSet;
use std::sync::Arc;

use super::scan_plan::NewestFor;
use crate::error::{ErrorCode, Result};
use crate::model::{Build, File, Glibc, PackageName, Platform, VersionSpecifiers, specifiers};
use crate::registry::{Probe, Registry};

pub struct Release<'a> {
    pub build: &'a Build,
    /// The one that is measured for all of the build's wheels.
    pub wheel: &'a Arc<File>,
}

/// Something that a release offers, and that a newer one may not.
#[derive(PartialEq, Eq, Hash)]
enum Offer {
    Python(String),
    Glibc(Glibc),
    Major(u64),
    Requirement(PackageName, VersionSpecifiers),
}

pub struct LikelyReleases<'a> {
    pub registry: &'a Registry<'a>,
    pub newest_for: &'a NewestFor,
    pub platform: Platform,
}

impl LikelyReleases<'_> {
    /// Indices into `releases`, which are in order of version. The newest comes first.
    pub fn among(&self, releases: &[Release]) -> Result<Vec<usize>> {
        let mut seen = HashSet::new();
        let mut likely = Vec::new();
        for (index, release) in releases.iter().enumerate().rev() {
            let before = seen.len();
            seen.extend(self.offers(release)?);
            if likely.is_empty() || seen.len() > before {
                likely.push(index);
            }
        }
        Ok(likely)
    }

    fn offers(&self, release: &Release) -> Result<Vec<Offer>> {
        let mut offers = self.requirements(release)?;
        if self.newest_for.major {
            let major = release.build.version.release().first().copied();
            offers.extend(major.map(Offer::Major));
        }
        if self.newest_for.tags {
            let files = release.build.files.iter();
            for file in files.filter(|file| file.is_for(self.platform)) {
                let pythons = file.wheel.iter().flat_map(|wheel| wheel.python_tags());
                offers.extend(pythons.map(|tag| Offer::Python(tag.to_string())));
                offers.extend(file.glibc().map(Offer::Glibc));
            }
        }
        Ok(offers)
    }

    fn requirements(&self, release: &Release) -> Result<Vec<Offer>> {
        let names = &self.newest_for.requirement_on;
        if names.is_empty() {
            return Ok(Vec::new());
        }
        let fetched = self
            .registry
            .wheel_metadata(release.build, release.wheel, Probe::Skip);
        let metadata = match fetched {
            Ok(Some(fetched)) => fetched.metadata,
            Err(error) if error.code != ErrorCode::BadMetadata => return Err(error),
            Ok(None) | Err(_) => return Ok(Vec::new()),
        };
        let requires = metadata.requires.iter();
        Ok(requires
            .filter(|requirement| names.contains(&requirement.name))
            .map(|one| Offer::Requirement(one.name.clone(), specifiers(one)))
            .collect())
    }
}
