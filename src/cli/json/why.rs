//! The object of `why`.

use serde::Serialize;

use super::lock::LockedPackage;
use crate::model::PackageName;
use crate::resolver::Explanation;

#[derive(Serialize)]
pub struct Why<'a> {
    targets: Vec<Target<'a>>,
}

impl<'a> Why<'a> {
    pub fn new(explanations: &'a [Explanation]) -> Self {
        Self {
            targets: explanations.iter().map(Target::new).collect(),
        }
    }
}

#[derive(Serialize)]
struct Target<'a> {
    target: &'a str,
    package: LockedPackage<'a>,
    needed_by: &'a [Vec<PackageName>],
    answer: String,
    /// Pairs of a subject and its predicate.
    reasons: Vec<[&'a str; 2]>,
}

impl<'a> Target<'a> {
    fn new(explanation: &'a Explanation) -> Self {
        let reasons = explanation.answer.reasons().iter();
        Self {
            target: &explanation.target,
            package: LockedPackage::new(&explanation.package),
            needed_by: &explanation.needed_by,
            answer: explanation.answer.to_string(),
            reasons: reasons
                .map(|reason| [reason.subject.as_str(), reason.predicate.as_str()])
                .collect(),
        }
    }
}
