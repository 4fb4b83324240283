//! Names a group of builds by ranges of releases: `torch 1.4.0 to 2.4.1`.

use std::collections::BTreeSet;

use crate::model::{PackageName, Version};
use crate::solve::candidates::{Candidate, CandidateList, CandidateSet};
use crate::text::{self, Number};

/// A group that falls into more ranges than this is counted instead.
const MAX_RANGES: usize = 2;

/// Some builds of one package, as the subject of a sentence.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SentenceSubject {
    pub text: String,
    pub number: Number,
}

impl SentenceSubject {
    /// A release that is rejected or unstable does not break a range, since it was never an option.
    pub fn of_set(name: &PackageName, list: &CandidateList, set: &CandidateSet) -> Self {
        let group: Vec<_> = list.within(set).collect();
        let releases = list
            .candidates
            .iter()
            .filter(|candidate| candidate.is_stable_and_usable())
            .chain(group.iter().copied())
            .map(|candidate| &candidate.release)
            .collect();
        Self::of_group(name, list, &group, &releases)
    }

    /// A range runs until it meets one of `releases` that is not in `group`.
    pub fn of_group(
        name: &PackageName,
        list: &CandidateList,
        group: &[&Candidate],
        releases: &BTreeSet<&Version>,
    ) -> Self {
        if let [only] = group {
            return Self {
                text: only.info.build.to_string(),
                number: Number::Singular,
            };
        }
        let own: BTreeSet<_> = group.iter().map(|candidate| &candidate.release).collect();
        let oldest = list.candidates.first().map(|candidate| &candidate.release);
        Self {
            text: describe_releases(name, &own, releases, oldest),
            number: Number::of(own.len()),
        }
    }
}

fn describe_releases(
    name: &PackageName,
    own: &BTreeSet<&Version>,
    releases: &BTreeSet<&Version>,
    oldest: Option<&Version>,
) -> String {
    let releases: Vec<_> = releases.iter().copied().collect();
    let ranges: Vec<_> = releases
        .split(|release| !own.contains(release))
        .filter(|range| !range.is_empty())
        .collect();
    if ranges.len() > MAX_RANGES
        && let (Some(first), Some(last)) = (own.first(), own.last())
    {
        return format!("{} releases of {name} from {first} to {last}", own.len());
    }
    let ranges = ranges.iter().map(|range| describe_range(range, oldest));
    format!("{name} {}", text::join(ranges, ", "))
}

fn describe_range(range: &[&Version], oldest: Option<&Version>) -> String {
    match range {
        [] => String::new(),
        [only] => only.to_string(),
        [first, last] => format!("{first} and {last}"),
        [first, .., last] if Some(*first) == oldest => format!("{last} and older"),
        [first, .., last] => format!("{first} to {last}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Names some of the releases 1 to 9 of a package.
    fn describe(own: &[u64]) -> String {
        let all: Vec<_> = (1..=9).map(|major| Version::new([major])).collect();
        let own: Vec<_> = own.iter().map(|&major| Version::new([major])).collect();
        let name = "a".parse().unwrap();
        describe_releases(
            &name,
            &own.iter().collect(),
            &all.iter().collect(),
            all.first(),
        )
    }

    #[test]
    fn two_neighbours_are_both_named() {
        assert_eq!(describe(&[1, 2]), "a 1 and 2");
    }

    #[test]
    fn three_neighbours_make_a_range() {
        assert_eq!(describe(&[3, 4, 5]), "a 3 to 5");
    }

    #[test]
    fn a_range_from_the_oldest_release_is_open() {
        assert_eq!(describe(&[1, 2, 3]), "a 3 and older");
    }

    #[test]
    fn a_release_outside_the_group_breaks_a_range() {
        assert_eq!(describe(&[2, 3, 4, 6]), "a 2 to 4, 6");
    }

    #[test]
    fn scattered_releases_are_counted() {
        assert_eq!(describe(&[2, 4, 6, 7]), "4 releases of a from 2 to 7");
    }
}
