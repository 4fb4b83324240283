//! Was the environment made for a project in another place?

use crate::doctor::check_context::CheckContext;
use crate::doctor::finding::{Finding, FindingCode};

pub fn check(context: &CheckContext) -> Vec<Finding> {
    let Some(moved) = context.environment.and_then(|found| found.moved.as_ref()) else {
        return Vec::new();
    };
    let finding = Finding::error(FindingCode::EnvironmentMoved, moved.to_string());
    vec![finding.with_fix("gpuenv install")]
}
