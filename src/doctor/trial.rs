//! A real kernel on each GPU through each framework, in a child process with a time limit.

use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::time::Duration;

use serde::Serialize;

use super::{CheckContext, Finding, Severity};
use crate::error::{Error, Result};
use crate::machine::Symptom;
use crate::process::{self, Finished};
use crate::progress::Progress;

#[derive(Debug, Clone, Serialize)]
pub struct Trial {
    pub package: String,
    pub gpu: String,
    pub passed: bool,
}

pub fn trials(
    patient: &CheckContext,
    limit: Duration,
    progress: &dyn Progress,
    findings: &mut Vec<Finding>,
) -> Result<Vec<Trial>> {
    let program = patient
        .environment
        .and_then(|environment| environment.program.as_ref());
    let program = program
        .ok_or_else(|| Error::usage("--run needs an environment with a Python that starts"))?;
    let mut trials = Vec::new();
    for (package, script) in patient
        .packages
        .iter()
        .filter(|it| !it.is_hidden)
        .filter_map(|it| Some((it, patient.book.for_package(&it.name).trial.as_ref()?)))
    {
        for (number, device) in patient
            .machine
            .devices
            .iter()
            .enumerate()
            .filter(|(_, device)| !device.hidden)
        {
            let gpu = format!(
                "GPU {number} ({})",
                device.name.as_deref().unwrap_or("unnamed")
            );
            progress.note(&format!(
                "Starting a kernel on {gpu} through {}",
                package.name
            ));
            let mut command = Command::new(program);
            command
                .args(["-c", script])
                .current_dir("/")
                .env("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
                .env("TF_FORCE_GPU_ALLOW_GROWTH", "true");
            // A slice of a GPU can only be named as it was given.
            if !std::env::var("CUDA_VISIBLE_DEVICES").is_ok_and(|list| list.contains("MIG-")) {
                command.env("CUDA_DEVICE_ORDER", "PCI_BUS_ID").env(
                    "CUDA_VISIBLE_DEVICES",
                    device.uuid.clone().unwrap_or(number.to_string()),
                );
            }
            let output = process::run(&mut command, limit)?;
            if !output.succeeded() {
                diagnose(
                    patient,
                    &output,
                    &format!("on {gpu}, {}", package.name),
                    limit,
                    findings,
                );
            }
            trials.push(Trial {
                package: package.name.to_string(),
                gpu,
                passed: output.succeeded(),
            });
        }
    }
    findings.sort_by_key(|finding| finding.severity);
    Ok(trials)
}

fn diagnose(
    patient: &CheckContext,
    output: &Finished,
    who: &str,
    limit: Duration,
    findings: &mut Vec<Finding>,
) {
    let symptoms: Vec<_> = Symptom::all_in(&output.stderr).into_iter().collect();
    let last = output.last_lines(1);
    let finding = match output.status.map(|status| status.signal()) {
        None => Finding::error(
            super::FindingCode::JitStall,
            format!(
                "{who} hung for {} s. It may be compiling PTX, which can take many minutes",
                limit.as_secs()
            ),
            "wait for longer: gpuenv doctor --run --timeout 1800",
        ),
        Some(Some(libc::SIGKILL)) => Finding::error(
            super::FindingCode::MemoryLimit,
            format!("{who} was killed, most likely for lack of memory"),
            "ask for 4 GiB of memory or more; in Slurm, --mem=4G",
        ),
        Some(Some(signal)) => Finding::error(
            super::FindingCode::RunFailed,
            format!("{who} crashed with signal {signal}: {last}"),
            "post the output of: gpuenv doctor --run --report",
        ),
        Some(None) if last.contains("cannot open shared object file") => Finding::error(
            super::FindingCode::LibraryMissing,
            format!("{who} failed: {last}"),
            "",
        ),
        Some(None) if last.contains("undefined symbol") => Finding::error(
            super::FindingCode::CompanionMismatch,
            format!("{who} failed: {last}"),
            "",
        ),
        Some(None) => {
            patient.explain(&symptoms, &format!("{who} gave"), findings);
            if !symptoms.is_empty()
                && findings
                    .iter()
                    .any(|finding| finding.severity == Severity::Error)
            {
                return;
            }
            Finding::error(
                super::FindingCode::RunFailed,
                format!("{who} failed: {last}"),
                "post the output of: gpuenv doctor --run --report",
            )
        }
    };
    findings.push(finding);
}
