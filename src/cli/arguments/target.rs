//! The flags that describe a target, which many subcommands share.

use clap::Args;

use crate::cuda::Driver;
use crate::model::{Glibc, Platform, PythonRequest};
use crate::target::TargetFlags;

#[derive(Args)]
#[command(next_help_heading = "The machine, in place of detection")]
pub struct MachineArgs {
    /// A GPU's name, Slurm type or compute capability; may be repeated
    #[arg(long = "gpu", value_name = "GPU")]
    gpus: Vec<String>,
    /// The driver's version or branch, such as 570.86.15 or 570
    #[arg(long)]
    driver: Option<Driver>,
    /// The C library's version, such as 2.17
    #[arg(long)]
    glibc: Option<Glibc>,
    /// linux-x86_64, linux-aarch64 or macos-arm64
    #[arg(long)]
    platform: Option<Platform>,
    /// No GPU: take CPU builds
    #[arg(long, conflicts_with_all = ["gpus", "driver"])]
    cpu: bool,
}

impl From<MachineArgs> for TargetFlags {
    fn from(args: MachineArgs) -> Self {
        Self {
            gpus: args.gpus,
            driver: args.driver,
            glibc: args.glibc,
            platform: args.platform,
            cpu: args.cpu,
            ..Self::default()
        }
    }
}

#[derive(Args)]
pub struct TargetArgs {
    #[command(flatten)]
    machine: MachineArgs,
    /// A Python version or range, such as 3.12 or '>=3.10'
    #[arg(long)]
    python: Option<PythonRequest>,
}

impl From<TargetArgs> for TargetFlags {
    fn from(args: TargetArgs) -> Self {
        Self {
            python: args.python,
            ..args.machine.into()
        }
    }
}
