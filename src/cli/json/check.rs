//! The object of `check`.

use std::borrow::Cow;

use serde::Serialize;

use crate::commands::check::{CheckOutcome, CheckedLock, CheckedTarget};
use crate::cuda::Driver;
use crate::model::PackageName;
use crate::text;

#[derive(Serialize)]
pub struct Check<'a> {
    locks: Vec<Lock<'a>>,
}

#[derive(Serialize)]
struct Lock<'a> {
    path: Cow<'a, str>,
    runs: bool,
    targets: Vec<Target<'a>>,
    /// Why it cannot be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
struct Target<'a> {
    name: &'a str,
    runs: bool,
    oldest_driver: Option<Driver>,
    problems: &'a [String],
    jit: &'a [PackageName],
    not_judged: &'a [PackageName],
}

impl<'a> Check<'a> {
    pub fn new(outcome: &'a CheckOutcome) -> Self {
        Self {
            locks: outcome.locks.iter().map(Lock::new).collect(),
        }
    }
}

impl<'a> Lock<'a> {
    fn new(lock: &'a CheckedLock) -> Self {
        let error = lock.targets.as_ref().err();
        Self {
            path: lock.path.to_string_lossy(),
            runs: lock.runs(),
            targets: lock.targets.iter().flatten().map(Target::new).collect(),
            error: error.map(|error| text::redact_credentials(&error.message)),
        }
    }
}

impl<'a> Target<'a> {
    fn new(target: &'a CheckedTarget) -> Self {
        Self {
            name: target.name.as_str(),
            runs: target.runs(),
            oldest_driver: target.check.oldest_driver,
            problems: &target.problems,
            jit: &target.check.jit,
            not_judged: &target.check.not_judged,
        }
    }
}
