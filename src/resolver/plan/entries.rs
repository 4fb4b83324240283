//! A target's entries, so that an extra or group that nobody has asked for never harms the base.
//!
//! As a rule one entry has them all, or one for each way to choose among those that are declared to
//! conflict. Where that fails or costs the base a release, the first entry has the base at its best,
//! with all that does no harm. The others get further entries, or none.

use crate::error::{Error, ErrorCode, ErrorKind, Result};
use crate::model::{ExtraOrGroup, PythonVersion, Role, Rules, Warning, WarningCode};
use crate::project::{LockedPackage, LockedTarget, Manifest};
use crate::resolver::target::Hints;
use crate::text;

/// Solves without some extras and groups, beside the target's earlier entries.
pub type SolveEntry<'a> = &'a dyn Fn(
    &[ExtraOrGroup],
    &[LockedTarget],
    Option<PythonVersion>,
    Hints,
) -> Result<LockedTarget>;

pub struct EntryPlanner<'a> {
    pub manifest: &'a Manifest,
    pub rules: &'a Rules,
    pub required: Option<&'a ExtraOrGroup>,
    pub solve: SolveEntry<'a>,
}

impl EntryPlanner<'_> {
    pub fn entries(&self) -> Result<Vec<LockedTarget>> {
        let optional = self.without(&[]);
        let base = (self.solve)(&optional, &[], None, Hints::Find)?;
        if optional.is_empty() {
            return Ok(vec![base]);
        }
        match self.forks(&base) {
            Ok(Some(entries)) => Ok(entries),
            Err(error) if !is_about_the_extra(&error) => Err(error),
            _ => self.split(base, optional),
        }
    }

    /// `None` if that holds the base back.
    fn forks(&self, base: &LockedTarget) -> Result<Option<Vec<LockedTarget>>> {
        let mut entries = Vec::new();
        for without in self.manifest.forks() {
            entries.push((self.solve)(
                &without,
                &entries,
                Some(base.python),
                Hints::Skip,
            )?);
        }
        // The authors of declared conflicts mean each to have its own releases.
        let is_harmless = !self.manifest.conflicts.is_empty()
            || self.without(&[]).iter().all(|one| self.is_default(one))
            || entries
                .iter()
                .all(|entry| entry.gpus != base.gpus || !self.holds_back(entry, base));
        Ok(is_harmless.then_some(entries))
    }

    fn split(
        &self,
        base: LockedTarget,
        mut optional: Vec<ExtraOrGroup>,
    ) -> Result<Vec<LockedTarget>> {
        optional.sort_by_key(|one| !self.is_default(one));
        let mut first = base;
        let mut apart = Vec::new();
        for one in optional {
            match self.with(&first, &one) {
                Ok(entry) if self.is_default(&one) || !self.holds_back(&entry, &first) => {
                    first = entry
                }
                Err(error) if !is_about_the_extra(&error) => return Err(error),
                _ => apart.push(one),
            }
        }
        let mut later: Vec<LockedTarget> = Vec::new();
        for one in apart {
            let mut joined = later
                .iter_mut()
                .filter_map(|entry| Some((self.with(entry, &one).ok()?, entry)));
            if let Some((wider, entry)) = joined.next() {
                *entry = wider;
                continue;
            }
            let hints = if self.required == Some(&one) {
                Hints::Find
            } else {
                Hints::Skip
            };
            let alone = |_| {
                (self.solve)(
                    &self.without(std::slice::from_ref(&one)),
                    &[],
                    Some(first.python),
                    hints,
                )
            };
            match self.with(&first, &one).or_else(alone) {
                Ok(entry) => later.push(entry),
                Err(error) if hints == Hints::Skip && is_about_the_extra(&error) => {
                    first.warnings.push(left_out(&one, &error))
                }
                Err(error) => return Err(error.about(one)),
            }
        }
        Ok([vec![first], later].concat())
    }

    /// An entry with what `entry` has, and `one` more.
    fn with(&self, entry: &LockedTarget, one: &ExtraOrGroup) -> Result<LockedTarget> {
        let mut sets = self
            .manifest
            .conflicts
            .iter()
            .filter(|set| set.contains(one));
        if sets.any(|set| {
            set.iter()
                .any(|other| other != one && !entry.without.contains(other))
        }) {
            return Err(Error::refusal(
                ErrorCode::NoSolution,
                "they are declared to conflict",
            ));
        }
        let mut without = entry.without.clone();
        without.retain(|other| other != one);
        (self.solve)(&without, &[], Some(entry.python), Hints::Skip)
    }

    fn without(&self, kept: &[ExtraOrGroup]) -> Vec<ExtraOrGroup> {
        let all = self.manifest.extras_and_groups.iter();
        all.filter(|one| !kept.contains(one)).cloned().collect()
    }

    /// An install asks for it without being told.
    fn is_default(&self, one: &ExtraOrGroup) -> bool {
        self.manifest.default_groups().contains(one)
    }

    /// Has `entry` an older direct dependency or framework than `base`?
    fn holds_back(&self, entry: &LockedTarget, base: &LockedTarget) -> bool {
        let counts = |package: &&LockedPackage| {
            package.only.is_empty()
                && (package.direct || self.rules.for_package(&package.name).is(Role::Framework))
        };
        let release = |package: &LockedPackage| package.version.clone().without_local();
        let mut packages = base.packages.iter().filter(counts);
        packages.any(|best| {
            entry
                .get(&best.name)
                .is_some_and(|other| release(other) < release(best))
        })
    }
}

/// Any other error, such as an index that cannot be reached, may be gone the next time.
fn is_about_the_extra(error: &Error) -> bool {
    error.kind == ErrorKind::Refusal || matches!(error.code, ErrorCode::NoGpu | ErrorCode::Git)
}

fn left_out(one: &ExtraOrGroup, error: &Error) -> Warning {
    let reasons = error
        .message
        .lines()
        .skip(1)
        .filter(|line| !line.is_empty());
    let reasons = reasons.map(|line| text::join(line.split_whitespace(), " "));
    let mut message = format!("{one} is left out of the lock: {}", error.headline());
    if error.code == ErrorCode::NoSolution {
        message += &format!(" ({})", text::join(reasons, "; "));
    }
    Warning::new(WarningCode::ExtraLeftOut, message)
}
