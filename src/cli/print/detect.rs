//! What `detect` prints, of one machine or of a cluster.

use std::process::ExitCode;

use super::error;
use super::machine::{self, MachineOrigin, or_unknown};
use crate::cli::json;
use crate::cli::output::Output;
use crate::cli::styled::{BOLD, DIM, Line, table};
use crate::commands::detect::{DetectOptions, Detection, SavedTargets};
use crate::commands::detect_slurm::SlurmOutcome;
use crate::machine::Machine;
use crate::target::ClusterNode;
use crate::text;

pub fn machine(output: Output, detection: &Detection, options: &DetectOptions) {
    let source = match options.report {
        Some(_) => MachineOrigin::Description,
        None => MachineOrigin::Detection,
    };
    output.lines(table(0, &machine::rows(&detection.machine, source)));
    output.warnings(&detection.warnings);
}

/// Ends what [`machine`] began.
pub fn outcome(output: Output, detection: &Detection, saved: Option<&SavedTargets>) {
    let mut warnings = detection.warnings.clone();
    if let Some(saved) = saved {
        let manifest = saved.manifest.display();
        output.status(format!("Saved in {manifest}. Next: gpuenv install"));
        output.warnings(&saved.warnings);
        warnings.extend_from_slice(&saved.warnings);
    }
    output.json(|| json::Detect::new(&detection.machine, &warnings));
}

pub fn cluster(output: Output, nodes: &[ClusterNode]) {
    let titles = ["Type", "GPU", "Driver", "glibc", "Partitions"];
    let mut rows = vec![titles.map(|title| Line::new(DIM, title)).to_vec()];
    for node in nodes {
        let machine = node.machine.as_ref().ok();
        rows.push(vec![
            Line::new(BOLD, &node.kind.label),
            or_unknown(machine.map(|machine| text::list(machine.gpus()))).into(),
            or_unknown(machine.and_then(Machine::effective_driver)).into(),
            or_unknown(machine.and_then(|machine| machine.glibc)).into(),
            node.kind.partitions.join(", ").into(),
        ]);
    }
    output.lines(table(0, &rows));
}

/// Ends what [`cluster`] began.
pub fn cluster_outcome(output: Output, nodes: &[ClusterNode], outcome: &SlurmOutcome) -> ExitCode {
    if let Some(saved) = &outcome.saved {
        output.status(format!(
            "Saved {} in {}. Next: gpuenv install --all-targets",
            text::list(&saved.names),
            saved.manifest.display()
        ));
    }
    for error in &outcome.errors {
        error::message(output, error);
    }
    output.warnings(&outcome.warnings);
    output.json(|| json::Cluster::new(nodes, outcome));
    let first_error = outcome.errors.first();
    first_error.map_or(ExitCode::SUCCESS, error::exit_code)
}
