//! Asking a Slurm cluster's nodes about themselves, by running `gpuenv detect --json` on them.

use std::env;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use serde::Deserialize;

use super::description::{Device, Machine};
use super::slurm::GpuType;
use crate::cuda::{Capability, Driver};
use crate::error::{Error, ErrorCode, Result};
use crate::model::{Glibc, Platform};
use crate::process::{self, Finished, Stderr};
use crate::settings::variables;

/// How the probing jobs are run.
#[derive(Default)]
pub struct ProbeOptions {
    pub account: Option<String>,
    pub qos: Option<String>,
    /// Features that every probed node must have.
    pub constraint: Option<String>,
    /// How long to wait for each job, its time in the queue included.
    pub limit: Duration,
}

/// Runs this very program on one node of each type, all at once. The answers are in the order of
/// `types`, and each may be a failure of its own.
pub fn probe(types: &[GpuType], probe: &ProbeOptions) -> Result<Vec<Result<Machine>>> {
    let program = env::current_exe()?;
    let account = probe.account.clone().or_else(variables::slurm_account);
    let mut jobs = Vec::new();
    for kind in types {
        let mut command = srun_command(kind, account.as_deref(), probe, &program);
        jobs.push(process::spawn(&mut command, Stderr::Separate));
    }
    let answers = types.iter().zip(jobs).map(|(kind, job)| {
        let output = job?.finish(probe.limit)?;
        read_answer(kind, &output, probe.limit)
    });
    Ok(answers.collect())
}

fn srun_command(
    kind: &GpuType,
    account: Option<&str>,
    probe: &ProbeOptions,
    program: &Path,
) -> Command {
    let mut command = Command::new("srun");
    command.args([
        "--nodes=1",
        "--ntasks=1",
        "--time=2",
        "--job-name=gpuenv-probe",
    ]);
    match &kind.name {
        Some(name) => command.arg(format!("--gres=gpu:{name}:1")),
        None => command.arg("--gres=gpu:1"),
    };
    if let Some(partition) = kind.partitions.first() {
        command.arg(format!("--partition={partition}"));
    }
    if let Some(account) = account {
        command.arg(format!("--account={account}"));
    }
    if let Some(qos) = &probe.qos {
        command.arg(format!("--qos={qos}"));
    }
    if let Some(constraint) = both(kind.feature.as_deref(), probe.constraint.as_deref()) {
        command.arg(format!("--constraint={constraint}"));
    }
    command.arg(program).args(["detect", "--json"]);
    command.env_remove("CUDA_VISIBLE_DEVICES");
    command
}

/// Slurm reads a constraint from left to right, so the feature that must hold comes last.
fn both(feature: Option<&str>, constraint: Option<&str>) -> Option<String> {
    match (feature, constraint) {
        (Some(feature), Some(constraint)) if feature != constraint => {
            Some(format!("{constraint}&{feature}"))
        }
        _ => feature.or(constraint).map(str::to_owned),
    }
}

fn read_answer(kind: &GpuType, output: &Finished, timeout: Duration) -> Result<Machine> {
    let failure = |what: &str| {
        let message = format!("the probe of {} {what}", kind.label);
        Error::system(ErrorCode::ProbeFailed, message)
    };
    if output.status.is_none() {
        let what = format!("did not start within {} s", timeout.as_secs());
        return Err(failure(&what).hint(
            "the queue may be full: wait longer with --timeout, name a quicker --partition, \
             or leave out --probe and give --driver",
        ));
    }
    let Some(machine) = parse_machine(&output.stdout) else {
        return Err(failure(&format!("failed: {}", output.last_lines(2))).hint(
            "give --account, --partition and --qos as for any job, \
             and keep gpuenv on a file system that the nodes share",
        ));
    };
    if machine.devices.is_empty() {
        return Err(failure("ran, and its node showed no GPU")
            .hint("run `srun --gres=gpu:1 gpuenv doctor` to see why"));
    }
    Ok(machine)
}

/// What `gpuenv detect --json` prints.
#[derive(Deserialize)]
struct DetectOutput {
    driver: Option<Driver>,
    #[serde(rename = "compat-driver")]
    compat: Option<Driver>,
    glibc: Option<Glibc>,
    platform: Option<Platform>,
    gpus: Vec<DetectedGpu>,
}

#[derive(Deserialize)]
struct DetectedGpu {
    name: Option<String>,
    capability: Option<Capability>,
}

/// Reads the first JSON object. A site's prolog and epilog may print around it.
fn parse_machine(stdout: &str) -> Option<Machine> {
    let json = &stdout[stdout.find('{')?..];
    let mut objects = serde_json::Deserializer::from_str(json).into_iter::<DetectOutput>();
    let detected = objects.next()?.ok()?;
    let devices = detected.gpus.into_iter().map(|gpu| Device {
        name: gpu.name,
        capability: gpu.capability,
        ..Device::default()
    });
    let mut machine = Machine {
        devices: devices.collect(),
        glibc: detected.glibc,
        platform: detected.platform,
        ..Machine::default()
    };
    machine.set_driver(detected.driver, None);
    machine.set_compat(detected.compat);
    Some(machine)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_around_the_answer_is_ignored() {
        let stdout = "Welcome\n{\"gpus\": [{\"capability\": \"8.0\"}]}\nJob done";
        let machine = parse_machine(stdout).unwrap();
        assert_eq!(machine.devices[0].capability, Some(Capability::new(8, 0)));
    }

    #[test]
    fn the_job_asks_for_one_gpu_of_the_type_in_its_first_partition() {
        let kind = GpuType {
            label: "a100".into(),
            name: Some("a100".into()),
            feature: None,
            partitions: vec!["main".into(), "long".into()],
        };
        let command = srun_command(
            &kind,
            Some("lab"),
            &ProbeOptions::default(),
            Path::new("gpuenv"),
        );
        let arguments: Vec<_> = command.get_args().collect();
        let expected = [
            "--gres=gpu:a100:1",
            "--partition=main",
            "--account=lab",
            "gpuenv",
        ];
        assert_eq!(arguments[4..8], expected);
    }
}
