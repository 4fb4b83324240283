//! The exporters for callers that pass pairs.

use url::Url;

use super::common::ExportedPackage;
use super::pylock::to_pylock;
use super::requirements::to_requirements_txt;
use crate::project::lock::{LockedPackage, LockedTarget};

pub type Located<'a> = (&'a LockedPackage, Option<Url>);

fn exported<'a>(packages: &[Located<'a>]) -> Vec<ExportedPackage<'a>> {
    let pairs = packages.iter().cloned();
    pairs
        .map(|(package, url)| ExportedPackage { package, url })
        .collect()
}

#[deprecated(note = "use to_pylock, with ExportedPackage")]
pub fn pylock(target: &LockedTarget, packages: &[Located]) -> String {
    to_pylock(target, &exported(packages))
}

#[deprecated(note = "use to_requirements_txt, with ExportedPackage")]
pub fn requirements_txt(target: &LockedTarget, packages: &[Located]) -> String {
    to_requirements_txt(target, &exported(packages))
}
