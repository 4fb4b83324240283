//! The arguments of the subcommands that put a locked target to use: `install`, `run`, `kernel`
//! and `export`.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, ValueEnum};

use super::project::ResolveArgs;
use super::target::TargetArgs;
use crate::commands::export::{ExportFormat, ExportOptions};
use crate::commands::install::InstallCommandOptions;
use crate::commands::kernel::KernelOptions;
use crate::commands::run_environment::{RunOptions, SyncMode};
use crate::install::{ExtraAndGroupFlags, InstallOptions};
use crate::model::{ExtraName, ExtraOrGroup, GroupName, PackageName, PackageSelection};
use crate::target::{FlagsOf, TargetFlags};

#[derive(Args)]
struct ExtrasAndGroupsArgs {
    /// Also this dependency group; may be repeated
    #[arg(long = "group", value_name = "GROUP")]
    groups: Vec<GroupName>,
    /// Also this extra; may be repeated
    #[arg(long = "extra", value_name = "EXTRA")]
    extras: Vec<ExtraName>,
    /// Not the group `dev`
    #[arg(long)]
    no_dev: bool,
}

impl From<ExtrasAndGroupsArgs> for ExtraAndGroupFlags {
    fn from(args: ExtrasAndGroupsArgs) -> Self {
        let groups = args.groups.into_iter().map(ExtraOrGroup::Group);
        let extras = args.extras.into_iter().map(ExtraOrGroup::Extra);
        Self {
            named: groups.chain(extras).collect(),
            no_dev: args.no_dev,
        }
    }
}

#[derive(Args)]
pub struct InstallArgs {
    /// This target, and not the one that suits this machine
    #[arg(long, value_name = "NAME")]
    target: Option<String>,
    /// Every target for this platform, side by side
    #[arg(long, conflicts_with = "target")]
    all_targets: bool,
    /// Remove what was added with pip
    #[arg(long)]
    exact: bool,
    /// Install again, and rebuild from source: all packages, or those named
    #[arg(long, num_args = 0.., value_name = "PACKAGE")]
    reinstall: Option<Vec<PackageName>>,
    /// uv's name for --reinstall PACKAGE
    #[arg(long, value_name = "PACKAGE")]
    reinstall_package: Vec<PackageName>,
    /// Not the project itself
    #[arg(long)]
    no_project: bool,
    /// Use an empty cache, and remove it afterwards
    #[arg(long)]
    no_cache: bool,
    /// Show the bytes to fetch, and the bytes and files to write, and change nothing
    #[arg(long, conflicts_with = "relax")]
    dry_run: bool,
    /// Compile .py files now, for read-only and network file systems
    #[arg(long, alias = "compile")]
    compile_bytecode: bool,
    #[command(flatten)]
    extras_and_groups: ExtrasAndGroupsArgs,
    #[command(flatten)]
    resolve: ResolveArgs,
}

impl From<InstallArgs> for InstallCommandOptions {
    fn from(args: InstallArgs) -> Self {
        let reinstall = match args.reinstall {
            None if args.reinstall_package.is_empty() => PackageSelection::None,
            Some(names) if names.is_empty() => PackageSelection::All,
            names => {
                let names = names.into_iter().flatten().chain(args.reinstall_package);
                PackageSelection::Only(names.collect())
            }
        };
        let options = InstallOptions {
            resolve: args.resolve.into(),
            target: args.target,
            all_targets: args.all_targets,
            extras_and_groups: args.extras_and_groups.into(),
            exact: args.exact,
            reinstall,
            no_project: args.no_project,
            dry_run: args.dry_run,
        };
        Self {
            options,
            no_cache: args.no_cache,
            compile_bytecode: args.compile_bytecode,
        }
    }
}

#[derive(Args)]
pub struct RunArgs {
    /// This target, and not the one that suits this machine
    #[arg(long, value_name = "NAME")]
    target: Option<String>,
    /// The command is a Python script, and runs with what its PEP 723 block asks for
    #[arg(long = "script", short = 's')]
    is_script: bool,
    /// Also this requirement, in a cached environment; may be repeated
    #[arg(long, short, value_name = "REQUIREMENT")]
    with: Vec<String>,
    /// First bring the environment up to date, as `auto-install` does
    #[arg(long)]
    sync: bool,
    /// Do not, although the manifest has `auto-install`
    #[arg(long, conflicts_with = "sync")]
    no_sync: bool,
    /// Take the project in this folder, and run the command where you are
    #[arg(long, value_name = "DIR")]
    project: Option<PathBuf>,
    /// The command and its arguments. gpuenv's own flags go before it
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<OsString>,
    #[command(flatten)]
    flags: TargetArgs,
}

impl From<RunArgs> for RunOptions {
    fn from(args: RunArgs) -> Self {
        let sync = match (args.sync, args.no_sync) {
            (true, _) => SyncMode::Always,
            (_, true) => SyncMode::Never,
            _ => SyncMode::AsConfigured,
        };
        Self {
            target: args.target,
            command: args.command,
            is_script: args.is_script,
            with: args.with,
            sync,
            project: args.project,
            flags: TargetFlags {
                command: FlagsOf::Run,
                ..args.flags.into()
            },
        }
    }
}

#[derive(Args)]
pub struct KernelArgs {
    /// Its name, in place of the folder's
    #[arg(long)]
    name: Option<String>,
    /// What Jupyter's menu shows
    #[arg(long, value_name = "TEXT")]
    display_name: Option<String>,
    /// This target, and not the one that suits the machine where it starts
    #[arg(long, value_name = "NAME")]
    target: Option<String>,
}

impl From<KernelArgs> for KernelOptions {
    fn from(args: KernelArgs) -> Self {
        Self {
            name: args.name,
            display_name: args.display_name,
            target: args.target,
        }
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    #[value(alias = "pylock.toml")]
    Pylock,
    #[value(alias = "requirements.txt")]
    Requirements,
}

#[derive(Args)]
pub struct ExportArgs {
    #[arg(long, ignore_case = true)]
    format: Format,
    /// This target, and not the one that suits this machine
    #[arg(long, value_name = "NAME")]
    target: Option<String>,
    #[command(flatten)]
    extras_and_groups: ExtrasAndGroupsArgs,
}

impl From<ExportArgs> for ExportOptions {
    fn from(args: ExportArgs) -> Self {
        let format = match args.format {
            Format::Pylock => ExportFormat::Pylock,
            Format::Requirements => ExportFormat::Requirements,
        };
        Self {
            format,
            target: args.target,
            extras_and_groups: args.extras_and_groups.into(),
        }
    }
}
