//! The arguments of `pip install`.

use std::path::PathBuf;

use clap::{Args, Subcommand};

use super::target::MachineArgs;
use crate::commands::pip::PipOptions;
use crate::model::PackageSelection;
use crate::pip::{EnvironmentChoice, ExternallyManaged};
use crate::project::{SourceFlags, package_selection};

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
    #[command(flatten)]
    sources: SourceArgs,
    #[command(flatten)]
    _compat: PipCompatArgs,
}

#[derive(Args)]
#[command(next_help_heading = "Where packages come from")]
struct SourceArgs {
    #[arg(skip)]
    index: Option<String>,
    /// An index that is searched before the default one; may be repeated
    #[arg(long = "extra-index-url", value_name = "URL")]
    extra_indexes: Vec<String>,
    /// A page or a folder of wheels; may be repeated
    #[arg(short = 'f', long = "find-links", value_name = "URL")]
    links: Vec<String>,
    /// Use only the --find-links
    #[arg(long)]
    no_index: bool,
    /// Let pre-releases rank like stable releases
    #[arg(long = "pre")]
    prerelease: bool,
    /// Build these from source: names with commas, or :all:
    #[arg(long, value_name = "NAMES", value_parser = package_selection)]
    no_binary: Vec<PackageSelection>,
    /// Take only wheels of these: names with commas, or :all:
    #[arg(long, value_name = "NAMES", value_parser = package_selection)]
    only_binary: Vec<PackageSelection>,
}

/// pip's flags that a README or a Dockerfile often has, for what gpuenv does anyway.
#[derive(Args)]
struct PipCompatArgs {
    /// A build that imports torch gets the one that is being installed.
    #[arg(long, hide = true)]
    no_build_isolation: bool,
    #[arg(long, hide = true)]
    use_pep517: bool,
    #[arg(long, hide = true)]
    disable_pip_version_check: bool,
    #[arg(long, hide = true)]
    no_input: bool,
    #[arg(long, hide = true)]
    no_warn_script_location: bool,
    #[arg(long, hide = true)]
    root_user_action: Option<String>,
}

impl PipCommand {
    /// For the global `--index-url`, whose meaning here depends on pip's other flags.
    pub fn set_index_url(&mut self, url: Option<String>) {
        let Self::Install(args) = self;
        args.sources.index = url;
    }
}

impl From<SourceArgs> for SourceFlags {
    fn from(args: SourceArgs) -> Self {
        Self {
            index: args.index,
            extra_indexes: args.extra_indexes,
            links: args.links,
            no_index: args.no_index,
            prerelease: args.prerelease,
            no_binary: args.no_binary,
            only_binary: args.only_binary,
        }
    }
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
            sources: args.sources.into(),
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
