//! The members of many wheels, cut into batches that threads can share.

use std::ops::Range;

/// Small enough that one large package, such as torch, keeps every thread busy.
const BATCH_SIZE: usize = 1024;

/// Consecutive members of one package.
#[derive(Debug, PartialEq, Eq)]
pub struct Batch {
    pub package: usize,
    pub members: Range<usize>,
}

/// `member_counts` has one number for each package.
pub fn split(member_counts: impl Iterator<Item = usize>) -> Vec<Batch> {
    let mut batches = Vec::new();
    for (package, count) in member_counts.enumerate() {
        for start in (0..count).step_by(BATCH_SIZE) {
            batches.push(Batch {
                package,
                members: start..count.min(start + BATCH_SIZE),
            });
        }
    }
    batches
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_member_is_in_exactly_one_batch() {
        let batch = |package, members| Batch { package, members };
        assert_eq!(
            split([BATCH_SIZE + 1, 0, 2].into_iter()),
            [
                batch(0, 0..BATCH_SIZE),
                batch(0, BATCH_SIZE..BATCH_SIZE + 1),
                batch(2, 0..2)
            ]
        );
    }
}
