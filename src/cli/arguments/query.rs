//! The arguments of the subcommands that answer questions about packages: `inspect`, `matrix`,
//! `why`, `tree`, `list`, `outdated` and `check`.

use std::path::PathBuf;

use clap::Args;

use super::target::{MachineArgs, TargetArgs};
use crate::commands::check::CheckOptions;
use crate::commands::inspect::InspectOptions;
use crate::commands::matrix::MatrixOptions;
use crate::commands::why::WhyOptions;
use crate::model::PackageName;

#[derive(Args)]
pub struct InspectArgs {
    /// A wheel's path or URL, a library's path, or NAME==VERSION
    subject: String,
    /// Look at the package of that name in this environment
    #[arg(long, value_name = "DIR")]
    env: Option<PathBuf>,
    /// Read the wheel even if the catalog has measured it
    #[arg(long)]
    scan: bool,
    #[command(flatten)]
    target: TargetArgs,
}

impl From<InspectArgs> for InspectOptions {
    fn from(args: InspectArgs) -> Self {
        Self {
            subject: args.subject,
            environment: args.env,
            force_scan: args.scan,
            flags: args.target.into(),
        }
    }
}

#[derive(Args)]
pub struct MatrixArgs {
    name: PackageName,
    /// Old releases too
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    target: TargetArgs,
}

impl From<MatrixArgs> for MatrixOptions {
    fn from(args: MatrixArgs) -> Self {
        Self {
            package: args.name,
            all: args.all,
            flags: args.target.into(),
        }
    }
}

#[derive(Args)]
pub struct WhyArgs {
    name: PackageName,
    /// Only for this target
    #[arg(long, value_name = "NAME")]
    target: Option<String>,
}

impl From<WhyArgs> for WhyOptions {
    fn from(args: WhyArgs) -> Self {
        Self {
            package: args.name,
            target: args.target,
        }
    }
}

#[derive(Args)]
pub struct TreeArgs {
    #[command(flatten)]
    pub shown: ShownTargetArgs,
    /// Every target
    #[arg(long, conflicts_with = "target")]
    pub all_targets: bool,
    /// How many levels to show below the manifest's own
    #[arg(long, default_value_t = 100)]
    pub depth: u8,
}

#[derive(Args)]
pub struct ShownTargetArgs {
    /// This target, and not the one that suits this machine
    #[arg(long, value_name = "NAME")]
    pub target: Option<String>,
}

#[derive(Args)]
pub struct CheckArgs {
    /// A lock, or a folder that has one. The default is the project's
    #[arg(value_name = "LOCK")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    machine: MachineArgs,
}

impl From<CheckArgs> for CheckOptions {
    fn from(args: CheckArgs) -> Self {
        Self {
            paths: args.paths,
            flags: args.machine.into(),
        }
    }
}
