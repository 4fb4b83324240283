//! The separate solutions that conflicting extras and groups call for.

use std::collections::BTreeSet;

use crate::model::ExtraOrGroup;

/// The extras and groups that one solution leaves out.
type Fork = BTreeSet<ExtraOrGroup>;

/// For each way to keep one member of every conflicting set, the members that it leaves out.
///
/// Without conflicts there is a single fork, which leaves out nothing. The order is the lock's.
pub fn forks(conflicts: &[Vec<ExtraOrGroup>]) -> Vec<Vec<ExtraOrGroup>> {
    let mut forks = BTreeSet::from([Fork::new()]);
    for set in conflicts {
        forks = forks.iter().flat_map(|fork| split(fork, set)).collect();
    }
    // Where sets overlap, one fork can leave out more than another, and then serves nobody.
    let is_redundant = |fork: &Fork| {
        forks
            .iter()
            .any(|other| other != fork && other.is_subset(fork))
    };
    let needed = forks.iter().rev().filter(|fork| !is_redundant(fork));
    needed.map(|fork| fork.iter().cloned().collect()).collect()
}

/// One fork for each member of `set`, which also leaves out the other members.
fn split(fork: &Fork, set: &[ExtraOrGroup]) -> Vec<Fork> {
    let keeping = |kept| {
        let others = set.iter().filter(|member| *member != kept);
        fork.iter().chain(others).cloned().collect()
    };
    set.iter().map(keeping).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Sets of extras, each written as one letter for each member.
    fn sets(written: &[&str]) -> Vec<Vec<ExtraOrGroup>> {
        let extra = |letter: char| ExtraOrGroup::Extra(letter.to_string().parse().unwrap());
        written
            .iter()
            .map(|set| set.chars().map(extra).collect())
            .collect()
    }

    #[test]
    fn without_conflicts_one_fork_has_everything() {
        assert_eq!(forks(&[]), sets(&[""]));
    }

    #[test]
    fn each_member_of_a_set_gets_a_fork_without_the_others() {
        assert_eq!(forks(&sets(&["abc"])), sets(&["bc", "ac", "ab"]));
    }

    #[test]
    fn independent_sets_multiply() {
        assert_eq!(forks(&sets(&["ab", "xy"])), sets(&["by", "bx", "ay", "ax"]));
    }

    #[test]
    fn a_fork_that_leaves_out_more_than_it_must_is_dropped() {
        assert_eq!(forks(&sets(&["ab", "bc"])), sets(&["b", "ac"]));
    }
}
