//! Warnings for the direct dependencies that must leave the day of `as-of`.

use super::candidates::Candidates;
use crate::error::Result;
use crate::model::{Rules, Warning, WarningCode};
use crate::solve::{Candidate, Rejection, Solution, SolverTask, Timing, root_candidates};
use crate::text::Number;

pub fn as_of_warnings(
    rules: &Rules,
    task: &SolverTask,
    solution: &Solution,
    candidates: &Candidates,
) -> Result<Vec<Warning>> {
    let mut warnings = Vec::new();
    let Some(day) = task.policy.as_of else {
        return Ok(warnings);
    };
    for root in root_candidates(task, rules, candidates)? {
        let name = &root.name;
        let pin = solution.pins.iter().find(|pin| pin.asked_as.contains(name));
        let (Some(pin), Some(wanted)) = (pin, &root.wanted) else {
            continue;
        };
        if pin.candidate.timing != Timing::Later || wanted.timing == Timing::Later {
            continue;
        }
        // Then the user has chosen it, or the lock has kept it.
        let Some(obstacle) = obstacle(task, wanted).or_else(|| {
            pin.near_gpu
                .then(|| "does not go with the others".to_owned())
        }) else {
            continue;
        };
        let [old, new] = [&wanted.release, &pin.candidate.release];
        let mut message = format!("{name} is {new}, from after {day}, since {old} {obstacle}");
        for known in rules.time.crossed(name, old, new) {
            message += &format!("; {known}");
        }
        warnings.push(Warning::new(WarningCode::AsOf, message));
    }
    Ok(warnings)
}

fn obstacle(task: &SolverTask, candidate: &Candidate) -> Option<String> {
    Some(match candidate.rejection.as_ref()? {
        Rejection::Incompatible(why) => why.describe(Number::of(1)),
        Rejection::NoGpuBuild => {
            "has no build for GPUs on the indexes (`prebuilt = true` may find one)".to_owned()
        }
        Rejection::NoWheelForPython | Rejection::RequiresPython(_) => {
            format!("has no wheel for Python {}", task.target.python)
        }
        _ => "cannot be had for this target".to_owned(),
    })
}
