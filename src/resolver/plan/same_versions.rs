//! Bringing every target to the same release of each package.
//!
//! Each target is first solved by itself. Then one package at a time is bounded for all: to the
//! oldest release that any has, or, if some target cannot go that low, to anything later. Bounds only
//! add up, so this ends, and the targets that already meet a bound are not solved again.

use std::collections::BTreeSet;

use uv_pep440::VersionSpecifier;

use crate::error::{Error, ErrorCode, ErrorKind, Result};
use crate::model::{ExtraOrGroup, Requirement, Rules, requirement_on, specifiers};
use crate::progress::Progress;
use crate::project::{LockedTarget, TargetName};
use crate::resolver::release_split::{ReleaseSplit, release_splits};
use crate::text;

#[derive(Clone, PartialEq)]
pub struct SharedBound {
    pub requirement: Requirement,
    /// It holds for the entries that leave these out. `None` for the base.
    pub without: Option<Vec<ExtraOrGroup>>,
}

/// Solves one target again within the bounds, starting from what all have so far.
pub type SolveWithin<'a> =
    &'a dyn Fn(&TargetName, &[SharedBound], &[LockedTarget]) -> Result<Vec<LockedTarget>>;

pub struct SameVersions<'a> {
    pub rules: &'a Rules,
    pub progress: &'a dyn Progress,
    pub solve: SolveWithin<'a>,
}

impl SameVersions<'_> {
    pub fn apply(&self, mut entries: Vec<LockedTarget>) -> Result<Vec<LockedTarget>> {
        let mut bounds = Vec::new();
        let mut exempt = BTreeSet::new();
        loop {
            let mut splits = release_splits(self.rules, &entries).into_iter();
            let Some(split) = splits.find(|split| !exempt.contains(&split.name)) else {
                return Ok(entries);
            };
            match self.narrow(&split, &mut bounds, &entries)? {
                Ok(narrowed) => entries = narrowed,
                Err(_) if split.follows_framework && !split.is_direct => {
                    exempt.insert(split.name);
                }
                Err(reasons) => return Err(no_common_release(&split, &reasons)),
            }
        }
    }

    /// Adds the first bound that every target can meet. Otherwise it gives the reason against each.
    fn narrow(
        &self,
        split: &ReleaseSplit,
        bounds: &mut Vec<SharedBound>,
        entries: &[LockedTarget],
    ) -> Result<Result<Vec<LockedTarget>, Vec<String>>> {
        let mut reasons = Vec::new();
        let Some(oldest) = split.releases.keys().next() else {
            return Ok(Err(reasons));
        };
        for specifier in [
            VersionSpecifier::less_than_equal_version(oldest.clone()),
            VersionSpecifier::greater_than_version(oldest.clone()),
        ] {
            let bound = SharedBound {
                requirement: requirement_on(&split.name, specifier),
                without: split.without.clone(),
            };
            // An override can keep a bound from holding.
            if bounds.contains(&bound) {
                continue;
            }
            bounds.push(bound.clone());
            match self.solve_outside(split, &bound.requirement, bounds, entries) {
                Ok(narrowed) => return Ok(Ok(narrowed)),
                Err(error) if error.kind == ErrorKind::Refusal => {
                    reasons.push(format!("with {}, {}", bound.requirement, error.headline()));
                }
                Err(error) => return Err(error),
            }
            bounds.pop();
        }
        Ok(Err(reasons))
    }

    /// Solves the targets whose release is outside `requirement`.
    fn solve_outside(
        &self,
        split: &ReleaseSplit,
        requirement: &Requirement,
        bounds: &[SharedBound],
        entries: &[LockedTarget],
    ) -> Result<Vec<LockedTarget>> {
        let mut entries = entries.to_vec();
        let releases = split.releases.iter();
        let outside = releases.filter(|(release, _)| !specifiers(requirement).contains(release));
        let targets: BTreeSet<_> = outside.flat_map(|(_, targets)| targets).collect();
        for &name in &targets {
            let solved = (self.solve)(name, bounds, &entries);
            let solved = solved.map_err(|error| error.about(format!("target {name}")))?;
            entries.retain(|entry| entry.name != *name);
            entries.extend(solved);
        }
        if split.is_direct {
            let note = format!(
                "`same-versions` holds {} to {requirement}",
                text::list(targets)
            );
            self.progress.note(&note);
        }
        Ok(entries)
    }
}

fn no_common_release(split: &ReleaseSplit, reasons: &[String]) -> Error {
    let name = &split.name;
    let message = format!(
        "no release of {name} suits every target, as `same-versions` asks\n\n{}",
        reasons.join("\n")
    );
    Error::refusal(ErrorCode::NoSolution, message)
        .hint(format!("without `same-versions`, {name} would be {split}"))
}
