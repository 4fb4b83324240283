//! A limit on the wheels of one package that a target's solve reads to find one that runs.
//!
//! A wheel counts whether or not this machine has it, so that every machine stops at the same one.

use std::collections::BTreeMap;

use crate::error::{Error, ErrorCode};
use crate::model::{PackageName, Verdict, Version};
use crate::text;

/// So many are read whatever their size.
const MIN_WHEELS: usize = 3;
/// Such a wheel can be a gigabyte, and a package can have a hundred releases.
const MAX_WHEELS: usize = 24;
const MAX_BYTES: u64 = 2 << 30;

#[derive(Default)]
pub struct ReadBudget {
    spent: BTreeMap<PackageName, Spent>,
}

#[derive(Default)]
struct Spent {
    wheels: usize,
    bytes: u64,
}

/// A build that was read and then not kept.
pub struct PassedOver {
    pub version: Version,
    pub verdict: Verdict,
}

impl ReadBudget {
    /// Counts one wheel, unless the package has had its share. One of unknown size may be large.
    pub fn try_spend(&mut self, name: &PackageName, size: Option<u64>) -> bool {
        let spent = self.spent.entry(name.clone()).or_default();
        let bytes = spent.bytes.saturating_add(size.unwrap_or(MAX_BYTES));
        if spent.wheels >= MAX_WHEELS || (spent.wheels >= MIN_WHEELS && bytes > MAX_BYTES) {
            return false;
        }
        spent.wheels += 1;
        spent.bytes = bytes;
        true
    }
}

/// The refusal at the limit. `tried` is in the order of reading.
pub fn limit_reached(name: &PackageName, tried: &[PassedOver]) -> Error {
    let mut message = format!(
        "{} builds of {name} were read, and none suits this target:",
        tried.len()
    );
    for alike in tried.chunk_by(|first, second| first.verdict == second.verdict) {
        let versions = text::list(alike.iter().map(|one| &one.version));
        let subject = if alike.len() == 1 { "" } else { "each of " };
        if let Some(first) = alike.first() {
            message += &format!("\n  {subject}{versions} {}", reason(&first.verdict));
        }
    }
    let mut error = Error::refusal(ErrorCode::DownloadLimit, message);
    if let Some(oldest) = tried.iter().map(|one| &one.version).min() {
        let oldest = oldest.clone().without_local();
        error = error.hint(format!(
            "go on with older releases, by a bound such as \"{name}<{oldest}\" under `constraints`"
        ));
    }
    error.hint(format!(
        "or measure its releases once: `gpuenv index scan {name} -o DIR`, and then \
         `gpuenv index update DIR`"
    ))
}

fn reason(verdict: &Verdict) -> String {
    match verdict {
        Verdict::No(_) | Verdict::Unreadable => verdict.to_string(),
        _ => "does not go with the other packages".to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::IncompatibleBuild;

    fn wheels_read(size: Option<u64>) -> usize {
        let mut budget = ReadBudget::default();
        let name = "ops".parse().unwrap();
        (0..100).filter(|_| budget.try_spend(&name, size)).count()
    }

    #[test]
    fn the_smaller_the_wheels_the_more_are_read() {
        let sizes = [None, Some(1 << 30), Some(256 << 20), Some(1)];
        assert_eq!(sizes.map(wheels_read), [3, 3, 8, MAX_WHEELS]);
    }

    #[test]
    fn each_package_has_a_share_of_its_own() {
        let mut budget = ReadBudget::default();
        while budget.try_spend(&"ops".parse().unwrap(), None) {}
        assert!(budget.try_spend(&"other".parse().unwrap(), None));
    }

    #[test]
    fn the_refusal_gives_each_reason_and_a_bound_below_those_tried() {
        let for_cpus = Verdict::No(IncompatibleBuild::CpuBuild);
        let tried = [(9, for_cpus.clone()), (8, for_cpus), (7, Verdict::Native)];
        let tried = tried.map(|(number, verdict)| PassedOver {
            version: Version::new([number]),
            verdict,
        });
        let error = limit_reached(&"ops".parse().unwrap(), &tried);
        assert_eq!(
            error.message,
            "3 builds of ops were read, and none suits this target:\n  \
             each of 9 and 8 is built without GPU code\n  \
             7 does not go with the other packages"
        );
        assert!(error.hints[0].contains("\"ops<7\""), "{:?}", error.hints);
    }
}
