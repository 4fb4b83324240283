//! Sets of indices into a candidate list, which serve PubGrub as ranges of versions.

use std::fmt;
use std::ops::{Bound, Range};

use pubgrub::{Ranges, SetRelation, VersionSet};

/// Every range in it is half open, so that neighbours merge and equal sets compare equal.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct CandidateSet(Ranges<u32>);

impl CandidateSet {
    pub fn span(indices: Range<u32>) -> Self {
        if indices.is_empty() {
            return Self::empty();
        }
        Self(Ranges::between(indices.start, indices.end))
    }

    /// The runs of indices, from the lowest. One without an end, as in a complement, is left out.
    pub fn spans(&self) -> impl Iterator<Item = Range<u32>> + '_ {
        self.0.iter().filter_map(|bounds| match bounds {
            (Bound::Included(start), Bound::Excluded(end)) => Some(*start..*end),
            _ => None,
        })
    }

    pub fn indices(&self) -> impl Iterator<Item = u32> + '_ {
        self.spans().flatten()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has_several(&self) -> bool {
        self.indices().nth(1).is_some()
    }

    pub fn add_all(&mut self, other: &Self) {
        *self = self.union(other);
    }
}

impl Default for CandidateSet {
    fn default() -> Self {
        Self::empty()
    }
}

impl FromIterator<u32> for CandidateSet {
    /// `indices` must be in ascending order.
    fn from_iter<I: IntoIterator<Item = u32>>(indices: I) -> Self {
        let mut runs: Vec<Range<u32>> = Vec::new();
        for index in indices {
            match runs.last_mut() {
                Some(run) if run.end == index => run.end += 1,
                _ => runs.push(index..index + 1),
            }
        }
        let bounds = runs
            .into_iter()
            .map(|run| (Bound::Included(run.start), Bound::Excluded(run.end)));
        Self(bounds.collect())
    }
}

impl VersionSet for CandidateSet {
    type V = u32;

    fn empty() -> Self {
        Self(Ranges::empty())
    }

    fn singleton(index: u32) -> Self {
        Self::span(index..index + 1)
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

    fn difference(&self, other: &Self) -> Self {
        Self(self.0.difference(&other.0))
    }

    fn relation(&self, other: &Self) -> SetRelation {
        self.0.relation(&other.0)
    }

    fn contains(&self, index: &u32) -> bool {
        self.0.contains(index)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neighbours_merge_into_one_range() {
        let both = CandidateSet::singleton(1).union(&CandidateSet::singleton(2));
        assert_eq!(both, CandidateSet::span(1..3));
    }

    #[test]
    fn a_set_lists_the_indices_that_it_was_made_of() {
        let set = CandidateSet::from_iter([0, 1, 4, 6, 7]);
        assert_eq!(set.indices().collect::<Vec<_>>(), [0, 1, 4, 6, 7]);
    }
}
