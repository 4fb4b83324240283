//! The arguments of the subcommands that examine a machine: `detect` and `doctor`.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;

use super::target::{MachineArgs, TargetArgs};
use crate::commands::detect::{DetectOptions, SaveOptions};
use crate::commands::detect_slurm::SlurmOptions;
use crate::doctor::DoctorOptions;
use crate::machine::ProbeOptions;

#[derive(Args)]
pub struct DetectArgs {
    /// Read a pasted report from a file, or from standard input with `-`
    #[arg(long, value_name = "FILE", conflicts_with = "slurm")]
    from: Option<PathBuf>,
    /// List the cluster's GPU types
    #[arg(long)]
    pub slurm: bool,
    /// Ask one node of each type, through srun, for its GPUs, driver and glibc
    #[arg(long, requires = "slurm")]
    probe: bool,
    /// The account for the probe's jobs
    #[arg(long, short = 'A', requires = "slurm")]
    account: Option<String>,
    /// The quality of service for the probe's jobs
    #[arg(long, requires = "slurm")]
    qos: Option<String>,
    /// Only nodes with these features, as for srun
    #[arg(long, value_name = "FEATURES", requires = "slurm")]
    constraint: Option<String>,
    /// Only this partition
    #[arg(long, short, requires = "slurm")]
    partition: Option<String>,
    /// How long to wait for the probe's jobs
    #[arg(long, default_value_t = 120, value_name = "SECONDS")]
    timeout: u64,
    /// Add or update a target in the manifest. With --slurm: one for each type, and NAME is a
    /// prefix
    #[arg(long, value_name = "NAME")]
    save: Option<Option<String>>,
    #[command(flatten)]
    machine: MachineArgs,
}

impl From<DetectArgs> for DetectOptions {
    fn from(args: DetectArgs) -> Self {
        Self {
            report: args.from,
            flags: args.machine.into(),
            save: args.save.map(|name| SaveOptions { name }),
        }
    }
}

impl From<DetectArgs> for SlurmOptions {
    fn from(args: DetectArgs) -> Self {
        let probe = ProbeOptions {
            account: args.account,
            qos: args.qos,
            constraint: args.constraint.clone(),
            limit: Duration::from_secs(args.timeout),
        };
        Self {
            partition: args.partition,
            constraint: args.constraint,
            probe: args.probe.then_some(probe),
            flags: args.machine.into(),
            save: args.save.map(|name| SaveOptions { name }),
        }
    }
}

#[derive(Args)]
pub struct DoctorArgs {
    /// A venv, a conda environment or a Python, in place of the project's or the active one
    #[arg(long, value_name = "DIR")]
    env: Option<PathBuf>,
    /// Judge a pasted report from a file, or from standard input with `-`
    #[arg(long, value_name = "FILE")]
    from: Option<PathBuf>,
    /// Also start a real kernel on each GPU through each framework
    #[arg(long, conflicts_with = "from")]
    run: bool,
    /// Also import each direct dependency, and what the project's sources import, without running them
    #[arg(long, conflicts_with = "from")]
    imports: bool,
    /// How long each kernel or import may take
    #[arg(long, default_value_t = 120, value_name = "SECONDS")]
    timeout: u64,
    /// Write a Markdown summary to post, without user or host names
    #[arg(long)]
    pub report: bool,
    #[command(flatten)]
    target: TargetArgs,
}

impl From<DoctorArgs> for DoctorOptions {
    fn from(args: DoctorArgs) -> Self {
        Self {
            environment: args.env,
            from: args.from,
            flags: args.target.into(),
            run: args.run.then(|| Duration::from_secs(args.timeout)),
            imports: args.imports.then(|| Duration::from_secs(args.timeout)),
        }
    }
}
