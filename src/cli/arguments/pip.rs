//! The arguments of `pip install`.

use std::path::PathBuf;

use clap::{Args, Subcommand};

use super::target::MachineArgs;
use crate::commands::pip::PipOptions;
use crate::pip::{EnvironmentChoice, ExternallyManaged};

#[derive(Subcommand)]
pub enum PipCommand {
    /// Install builds that run here, and replace those that do not
    #[command(after_help = "Examples:
  gpuenv pip install torch torchvision
  gpuenv pip install jax --env ~/miniconda3/envs/paper
  gpuenv pip install -r requirements.txt --system --gpu a100 --driver 570")]
    Install(PipInstallArgs),
}

#[derive(Args)]
pub struct PipInstallArgs {
    /// A requirement, a path or a URL
    #[arg(required_unless_present_any = ["files", "editables"], value_name = "REQUIREMENT")]
    requirements: Vec<String>,
    /// A file of requirements; may be repeated
    #[arg(
        short = 'r',
        long = "requirements",
        alias = "requirement",
        value_name = "FILE"
    )]
    files: Vec<PathBuf>,
    /// A file of constraints; may be repeated
    #[arg(short, long, alias = "constraint", value_name = "FILE")]
    constraints: Vec<PathBuf>,
    /// A folder, installed so that edits to it take effect; may be repeated
    #[arg(short, long = "editable", value_name = "DIR")]
    editables: Vec<String>,
    /// A venv, a conda environment or a Python, in place of the active one
    #[arg(long, value_name = "DIR")]
    env: Option<PathBuf>,
    /// The Python on PATH that is in no venv, as in a container
    #[arg(long, conflicts_with = "env")]
    system: bool,
    /// Install although the Python is marked EXTERNALLY-MANAGED
    #[arg(long)]
    break_system_packages: bool,
    /// Take the newest releases of the requirements that run here
    #[arg(short = 'U', long)]
    upgrade: bool,
    /// Install the requirements again, although they are there
    #[arg(long, alias = "force-reinstall")]
    reinstall: bool,
    /// Use an empty cache, and remove it afterwards
    #[arg(long, alias = "no-cache-dir")]
    no_cache: bool,
    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    machine: MachineArgs,
}

impl From<PipInstallArgs> for PipOptions {
    fn from(args: PipInstallArgs) -> Self {
        let environment = match args.env {
            Some(location) => EnvironmentChoice::Named(location),
            None if args.system => EnvironmentChoice::System,
            None => EnvironmentChoice::Active,
        };
        let managed = if args.break_system_packages {
            ExternallyManaged::Override
        } else {
            ExternallyManaged::Refuse
        };
        Self {
            requirements: args.requirements,
            editables: args.editables,
            files: args.files,
            constraints: args.constraints,
            environment,
            managed,
            flags: args.machine.into(),
            upgrade: args.upgrade,
            reinstall: args.reinstall,
            no_cache: args.no_cache,
            dry_run: args.dry_run,
        }
    }
}
