//! A Slurm cluster's GPU types, and what their nodes say of themselves.

use std::process::Command;
use std::time::Duration;

use serde::Deserialize;

use super::{Device, Machine};
use crate::cuda::{Capability, Driver};
use crate::error::{Error, ErrorCode, Result};
use crate::model::{Glibc, Platform};
use crate::process;
use crate::text::regex;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct GpuType {
    /// `None` for `gpu:8`.
    pub name: Option<String>,
    /// The default one first.
    pub partitions: Vec<String>,
}

impl GpuType {
    /// A name for its target.
    pub fn label(&self) -> String {
        let name = self
            .name
            .as_ref()
            .or(self.partitions.first())
            .map_or("gpu", String::as_str);
        name.replace(
            |c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c),
            "-",
        )
        .trim_start_matches(['-', '_', '.'])
        .to_owned()
    }
}

/// The types in a line such as `gpu:a100:4(S:0-1),gpu:8`.
pub(super) fn types_in(gres: &str) -> impl Iterator<Item = Option<&str>> {
    let entries =
        regex!(r"(?:^|[\s,=|])gpu:(?:([A-Za-z0-9_.+-]+|\(null\)):)?(?:no_consume:)?\d+\b")
            .captures_iter(gres);
    entries.map(|entry| {
        entry
            .get(1)
            .map(|name| name.as_str())
            .filter(|name| *name != "(null)")
    })
}

pub fn list_types(partition: Option<&str>) -> Result<Vec<GpuType>> {
    let mut command = Command::new("sinfo");
    command
        .args(["--noheader", "--Node", "--format=%P|%G"])
        .args(partition.map(|partition| format!("--partition={partition}")));
    let output = process::run(&mut command, Duration::from_secs(60)).map_err(|error| {
        Error::system(ErrorCode::NoSlurm, format!("Slurm is not on this machine: {error}"))
            .hint("run this on the cluster's login node (it may need `module load slurm`), or paste the output of `sinfo -o \"%P %G\"` into `gpuenv detect --from -`")
    })?;
    if !output.succeeded() {
        let cause = if output.status.is_some() {
            output.last_lines(2)
        } else {
            "no answer for a minute".to_owned()
        };
        return Err(
            Error::system(ErrorCode::NoSlurm, format!("sinfo failed: {cause}"))
                .hint("try again when `sinfo` works, or ask the cluster's administrators"),
        );
    }
    let mut types: Vec<GpuType> = Vec::new();
    for (partition, gres) in output
        .stdout
        .lines()
        .filter_map(|line| line.split_once('|'))
    {
        let (is_default, partition) = (
            partition.trim().ends_with('*'),
            partition.trim().trim_end_matches('*').to_owned(),
        );
        for name in types_in(gres).map(|name| name.map(str::to_owned)) {
            match types.iter_mut().find(|known| {
                known.name == name && (name.is_some() || known.partitions.contains(&partition))
            }) {
                Some(known) if known.partitions.contains(&partition) => {}
                Some(known) => known.partitions.insert(
                    if is_default {
                        0
                    } else {
                        known.partitions.len()
                    },
                    partition.clone(),
                ),
                None => types.push(GpuType {
                    name,
                    partitions: vec![partition.clone()],
                }),
            }
        }
    }
    if types.is_empty() {
        return Err(
            Error::refusal(ErrorCode::NoGpu, "sinfo lists no GPUs").hint(
                "check `sinfo -o \"%P %G\"`, and name the GPUs in the manifest's [targets] by hand",
            ),
        );
    }
    Ok(types)
}

pub struct Probe {
    pub account: Option<String>,
    pub limit: Duration,
}

/// What `gpuenv detect --json` prints.
#[derive(Deserialize)]
struct Answer {
    driver: Option<Driver>,
    glibc: Option<Glibc>,
    platform: Option<Platform>,
    gpus: Vec<AnswerGpu>,
}

#[derive(Deserialize)]
struct AnswerGpu {
    name: Option<String>,
    capability: Option<Capability>,
}

/// Runs this very program on one node of each type, all at once.
pub fn probe(types: &[GpuType], probe: &Probe) -> Result<Vec<Result<Machine>>> {
    let program = std::env::current_exe()?;
    // `srun` reads SLURM_ACCOUNT by itself, and not the variables of its siblings.
    let account = probe.account.clone().or_else(|| {
        ["SBATCH_ACCOUNT", "SALLOC_ACCOUNT"]
            .iter()
            .find_map(|name| std::env::var(name).ok())
    });
    let start = |kind: &GpuType| {
        let mut command = Command::new("srun");
        command.args([
            "--nodes=1",
            "--ntasks=1",
            "--time=2",
            "--job-name=gpuenv-probe",
        ]);
        command.arg(
            kind.name
                .as_ref()
                .map_or("--gres=gpu:1".to_owned(), |name| {
                    format!("--gres=gpu:{name}:1")
                }),
        );
        command.args(
            kind.partitions
                .first()
                .map(|partition| format!("--partition={partition}")),
        );
        command.args(
            account
                .as_ref()
                .map(|account| format!("--account={account}")),
        );
        process::start(
            command
                .arg(&program)
                .args(["detect", "--json"])
                .env_remove("CUDA_VISIBLE_DEVICES"),
            false,
        )
    };
    let running: Vec<_> = types.iter().map(start).collect();
    let finish = |(kind, running): (&GpuType, std::io::Result<process::Running>)| {
        let output = running?.finish(probe.limit)?;
        let failed = |cause: String| {
            Error::system(
                ErrorCode::ProbeFailed,
                format!("the probe of {} {cause}", kind.label()),
            )
        };
        if output.status.is_none() {
            return Err(failed(format!("did not start within {} s", probe.limit.as_secs()))
                .hint("the queue may be full: wait longer with --timeout, name a quicker --partition, or leave out --probe and give --driver"));
        }
        let json = output.stdout.find('{').and_then(|start| {
            serde_json::Deserializer::from_str(&output.stdout[start..])
                .into_iter::<Answer>()
                .next()?
                .ok()
        });
        let answer = json.ok_or_else(|| {
            failed(format!("failed: {}", output.last_lines(2))).hint(
                "give --account and --partition as for any job, and keep gpuenv on a file system that the nodes share",
            )
        })?;
        let devices = answer.gpus.into_iter().map(|gpu| Device {
            name: gpu.name,
            capability: gpu.capability,
            ..Device::default()
        });
        let mut machine = Machine {
            devices: devices.collect(),
            glibc: answer.glibc,
            platform: answer.platform,
            ..Machine::default()
        };
        machine.set_driver(answer.driver, None);
        match machine.devices.is_empty() {
            true => Err(failed("ran, and its node showed no GPU".to_owned())
                .hint("run `srun --gres=gpu:1 gpuenv doctor` to see why")),
            false => Ok(machine),
        }
    };
    Ok(types.iter().zip(running).map(finish).collect())
}
