//! What `check` prints: one table.

use std::process::ExitCode;

use super::error::{self, REFUSED};
use crate::cli::json;
use crate::cli::output::Output;
use crate::cli::styled::{DIM, GREEN, Line, RED, YELLOW, table};
use crate::commands::check::{CheckOutcome, CheckedLock, CheckedTarget};
use crate::target::TargetCheck;
use crate::text;

pub fn check(output: Output, outcome: &CheckOutcome) -> ExitCode {
    let titles = ["Lock", "Target", "Runs", "Oldest driver", "Why"];
    let mut rows = vec![titles.map(|title| Line::new(DIM, title)).to_vec()];
    for lock in &outcome.locks {
        add_rows(&mut rows, lock, output);
    }
    output.lines(table(0, &rows));
    let running = outcome.locks.iter().filter(|lock| lock.runs()).count();
    let machine = match (&outcome.machine, outcome.driver) {
        (Some(machine), _) => machine.to_string(),
        (None, Some(driver)) => format!("their own GPUs with driver {driver}"),
        (None, None) => "their own GPUs".to_owned(),
    };
    let locks = text::count(outcome.locks.len(), "lock");
    output.line(format!("{running} of {locks} would run on {machine}"));
    output.json(|| json::Check::new(outcome));

    let errors: Vec<_> = outcome
        .locks
        .iter()
        .filter_map(|lock| lock.targets.as_ref().err())
        .collect();
    for error in &errors {
        error::message(output, error);
    }
    match errors.first() {
        Some(error) => error::exit_code(error),
        None if running < outcome.locks.len() => REFUSED.into(),
        None => ExitCode::SUCCESS,
    }
}

fn add_rows(rows: &mut Vec<Vec<Line>>, lock: &CheckedLock, output: Output) {
    let mut path = Some(Line::from(lock.path.display()));
    for target in lock.targets.iter().flatten() {
        let runs = if target.runs() {
            Line::new(GREEN, "yes")
        } else if target.may_run() {
            Line::new(YELLOW, "unsure")
        } else {
            Line::new(RED, "no")
        };
        let driver = target
            .check
            .oldest_driver
            .map(Line::from)
            .unwrap_or_default();
        let mut row = vec![
            path.take().unwrap_or_default(),
            Line::from(&target.name),
            runs,
            driver,
        ];
        let mut remarks = remarks(target, output).into_iter();
        row.push(remarks.next().map(Line::from).unwrap_or_default());
        rows.push(row);
        for remark in remarks {
            rows.push([vec![Line::default(); 4], vec![remark.into()]].concat());
        }
    }
    if let Some(path) = path {
        let why = if lock.targets.is_ok() {
            "it has no target"
        } else {
            "it cannot be read"
        };
        rows.push(vec![
            path,
            Line::default(),
            Line::new(RED, "no"),
            Line::default(),
            why.into(),
        ]);
    }
}

fn remarks(target: &CheckedTarget, output: Output) -> Vec<String> {
    match target.problems.as_slice() {
        [] => caveats(&target.check),
        [first, rest @ ..] if !rest.is_empty() && !output.verbose => {
            vec![format!("{first}, and {} more (-v)", rest.len())]
        }
        all => all.to_vec(),
    }
}

fn caveats(check: &TargetCheck) -> Vec<String> {
    let mut caveats = Vec::new();
    if !check.jit.is_empty() {
        let names = text::list(&check.jit);
        caveats.push(format!("the driver first compiles the PTX of {names}"));
    }
    if !check.not_judged.is_empty() {
        let names = text::list(&check.not_judged);
        caveats.push(format!("unless the build of {names} compiles kernels"));
    }
    caveats
}
