//! What `outdated` prints.

use super::target::heading;
use crate::cli::json;
use crate::cli::output::Output;
use crate::cli::styled::{DIM, GREEN, Line, PLAIN, RED, YELLOW, table};
use crate::commands::outdated::OutdatedOutcome;
use crate::resolver::{Outdated, Suitability};
use crate::text;

pub fn outdated(output: Output, outcome: &OutdatedOutcome) {
    let summary = match outcome.packages.len() {
        0 => ": all are the newest releases".to_owned(),
        count => format!(": {} with a newer release", text::count(count, "package")),
    };
    output.line(heading(&outcome.target).and(PLAIN, summary));
    if !outcome.packages.is_empty() {
        let titles = ["Package", "Locked", "Upgrade", "Latest", "The latest"];
        let mut rows = vec![titles.map(|title| Line::new(DIM, title)).to_vec()];
        rows.extend(outcome.packages.iter().map(row));
        output.lines(table(0, &rows));
        let mut packages = outcome.packages.iter();
        output.status(if packages.any(|package| package.upgrade.is_some()) {
            "`gpuenv install --upgrade` takes the upgrades, and `gpuenv why NAME` says what holds one back"
        } else {
            "An upgrade would take none of them, and `gpuenv why NAME` says what holds one back"
        });
    }
    output.json(|| json::Outdated::new(outcome));
}

fn row(outdated: &Outdated) -> Vec<Line> {
    let Outdated {
        package,
        latest,
        suitability,
        upgrade,
        ..
    } = outdated;
    let mut verdict = match suitability {
        Suitability::Runs => Line::new(GREEN, suitability),
        Suitability::NotMeasured => Line::new(YELLOW, suitability),
        _ => Line::new(RED, suitability),
    };
    if outdated.newest_suitable.as_ref() == Some(latest) && upgrade.as_ref() != Some(latest) {
        verdict = verdict.and(PLAIN, ", and a requirement keeps it out");
    }
    vec![
        Line::from(&package.name),
        package.label().into(),
        upgrade
            .as_ref()
            .map_or_else(|| Line::new(DIM, "none"), Line::from),
        latest.into(),
        verdict,
    ]
}
