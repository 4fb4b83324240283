use std::fmt;
use std::ops::{Bound, Range};

use pubgrub::{Ranges, VersionSet};

/// A set of places on a shelf. Every range is half open, so neighbours merge and equal sets compare equal.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct CandidateSet(Ranges<u32>);

impl CandidateSet {
    pub fn span(places: Range<u32>) -> Self {
        Self(Ranges::between(places.start, places.end))
    }

    /// The places, from the lowest. Those of a set without an end are not listed.
    pub fn places(&self) -> impl Iterator<Item = u32> + '_ {
        self.0.iter().flat_map(|bounds| match bounds {
            (Bound::Included(start), Bound::Excluded(end)) => *start..*end,
            _ => 0..0,
        })
    }
}

impl FromIterator<u32> for CandidateSet {
    /// `places` must rise.
    fn from_iter<I: IntoIterator<Item = u32>>(places: I) -> Self {
        let mut runs: Vec<Range<u32>> = Vec::new();
        for place in places {
            match runs.last_mut() {
                Some(run) if run.end == place => run.end += 1,
                _ => runs.push(place..place + 1),
            }
        }
        Self(
            runs.into_iter()
                .map(|run| (Bound::Included(run.start), Bound::Excluded(run.end)))
                .collect(),
        )
    }
}

impl VersionSet for CandidateSet {
    type V = u32;

    fn empty() -> Self {
        Self(Ranges::empty())
    }

    fn singleton(place: u32) -> Self {
        Self::span(place..place + 1)
    }

    fn complement(&self) -> Self {
        Self(self.0.complement())
    }

    fn intersection(&self, other: &Self) -> Self {
        Self(self.0.intersection(&other.0))
    }

    fn union(&self, other: &Self) -> Self {
        Self(self.0.union(&other.0))
    }

    fn contains(&self, place: &u32) -> bool {
        self.0.contains(place)
    }

    fn is_disjoint(&self, other: &Self) -> bool {
        self.0.is_disjoint(&other.0)
    }

    fn subset_of(&self, other: &Self) -> bool {
        self.0.subset_of(&other.0)
    }
}

impl fmt::Display for CandidateSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
