//! The object of `why`.

use serde::Serialize;

use super::lock::LockedPackage;
use super::tool::LockedTool;
use super::warning::{Warning, warnings};
use crate::commands::why::WhyOutcome;
use crate::model::PackageName;
use crate::resolver::Explanation;

#[derive(Serialize)]
pub struct Why<'a> {
    targets: Vec<Target<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool<'a>>,
}

#[derive(Serialize)]
struct Tool<'a> {
    target: &'a str,
    tool: LockedTool<'a>,
    needed_by: &'a [String],
    for_builds: bool,
}

impl<'a> Why<'a> {
    pub fn new(outcome: &'a WhyOutcome) -> Self {
        let tools = outcome.tools.iter().map(|explanation| Tool {
            target: &explanation.target,
            tool: LockedTool::new(&explanation.tool),
            needed_by: &explanation.needed_by,
            for_builds: explanation.is_for_builds,
        });
        Self {
            tools: tools.collect(),
            targets: outcome.packages.iter().map(Target::new).collect(),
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
    warnings: Vec<Warning<'a>>,
}

impl<'a> Target<'a> {
    fn new(explanation: &'a Explanation) -> Self {
        let reasons = explanation.answer.reasons().iter();
        Self {
            target: &explanation.target,
            package: LockedPackage::new(&explanation.package),
            needed_by: &explanation.needed_by,
            warnings: warnings(&explanation.warnings),
            answer: explanation.answer.to_string(),
            reasons: reasons
                .map(|reason| [reason.subject.as_str(), reason.predicate.as_str()])
                .collect(),
        }
    }
}
