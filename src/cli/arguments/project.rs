//! The arguments of the subcommands that write the manifest and the lock: `init`, `add`, `remove`
//! and `resolve`.

use std::path::PathBuf;

use clap::Args;

use super::target::TargetArgs;
use crate::commands::add::AddOptions;
use crate::commands::init::InitOptions;
use crate::commands::remove::RemoveOptions;
use crate::model::{
    EditableMode, ExtraName, ExtraOrGroup, GroupName, PackageName, PackageSelection, PythonRequest,
    ToolSpec,
};
use crate::resolver::ResolveOptions;

#[derive(Args)]
pub struct InitArgs {
    #[arg(value_name = "REQUIREMENT")]
    requirements: Vec<String>,
    /// A file to import, in place of the one that would be found; may be repeated
    #[arg(short = 'r', long = "requirements", value_name = "FILE")]
    imports: Vec<PathBuf>,
    /// A Python version or range
    #[arg(long)]
    python: Option<PythonRequest>,
}

impl From<InitArgs> for InitOptions {
    fn from(args: InitArgs) -> Self {
        Self {
            requirements: args.requirements,
            imports: args.imports,
            python: args.python,
        }
    }
}

#[derive(Args)]
struct ExtraOrGroupArgs {
    /// In this dependency group
    #[arg(long, conflicts_with = "extra")]
    group: Option<GroupName>,
    /// In this extra of pyproject.toml
    #[arg(long)]
    extra: Option<ExtraName>,
    /// In the group `dev`
    #[arg(long, conflicts_with_all = ["group", "extra"])]
    dev: bool,
}

impl From<ExtraOrGroupArgs> for Option<ExtraOrGroup> {
    fn from(args: ExtraOrGroupArgs) -> Self {
        let dev = args
            .dev
            .then(|| "dev".parse().expect("`dev` is a valid name"));
        let group = args.group.or(dev).map(ExtraOrGroup::Group);
        group.or(args.extra.map(ExtraOrGroup::Extra))
    }
}

#[derive(Args)]
pub struct AddArgs {
    /// A requirement, a path or a URL
    #[arg(required_unless_present_any = ["tools", "files"], value_name = "REQUIREMENT")]
    requirements: Vec<String>,
    /// All that this file of requirements has; may be repeated
    #[arg(short = 'r', long = "requirements", value_name = "FILE")]
    files: Vec<PathBuf>,
    /// A package of conda-forge, such as nvcc or 'ffmpeg<8'; may be repeated
    #[arg(long = "tool", value_name = "SPEC", conflicts_with_all = ["group", "extra", "dev"])]
    tools: Vec<ToolSpec>,
    /// Install a folder so that edits to it take effect
    #[arg(short, long)]
    editable: bool,
    #[command(flatten)]
    extra_or_group: ExtraOrGroupArgs,
    #[command(flatten)]
    flags: TargetArgs,
}

impl From<AddArgs> for AddOptions {
    fn from(args: AddArgs) -> Self {
        let mode = if args.editable {
            EditableMode::Editable
        } else {
            EditableMode::NonEditable
        };
        Self {
            requirements: args.requirements,
            files: args.files,
            tools: args.tools,
            mode,
            extra_or_group: args.extra_or_group.into(),
            flags: args.flags.into(),
        }
    }
}

#[derive(Args)]
pub struct RemoveArgs {
    #[arg(required_unless_present_any = ["target", "tools"], value_name = "PACKAGE")]
    names: Vec<PackageName>,
    /// Remove this tool; may be repeated
    #[arg(long = "tool", value_name = "NAME", conflicts_with = "target")]
    tools: Vec<ToolSpec>,
    /// Remove this target, with its environment
    #[arg(long, conflicts_with = "names", value_name = "NAME")]
    pub target: Option<String>,
    #[command(flatten)]
    extra_or_group: ExtraOrGroupArgs,
    #[command(flatten)]
    flags: TargetArgs,
}

impl From<RemoveArgs> for RemoveOptions {
    fn from(args: RemoveArgs) -> Self {
        Self {
            packages: args.names,
            tools: args.tools,
            extra_or_group: args.extra_or_group.into(),
            flags: args.flags.into(),
        }
    }
}

#[derive(Args)]
pub struct ResolveArgs {
    /// Take the newest versions: of all packages, or of those named
    #[arg(long, short = 'U', num_args = 0.., value_name = "PACKAGE", conflicts_with = "locked")]
    upgrade: Option<Vec<PackageName>>,
    /// Never write the lock, and fail if it is out of date or wrong. The check needs no GPU
    #[arg(long)]
    locked: bool,
    /// Move the pins, and the Python, that cannot run on a target. It writes them into the manifest
    #[arg(long, conflicts_with = "locked")]
    relax: bool,
    #[command(flatten)]
    flags: TargetArgs,
}

impl From<ResolveArgs> for ResolveOptions {
    fn from(args: ResolveArgs) -> Self {
        let upgrade = match args.upgrade {
            None => PackageSelection::None,
            Some(names) if names.is_empty() => PackageSelection::All,
            Some(names) => PackageSelection::Only(names.into_iter().collect()),
        };
        Self {
            flags: args.flags.into(),
            upgrade,
            locked: args.locked,
            relax: args.relax,
            ..Self::default()
        }
    }
}

#[derive(Args)]
pub struct ResolveCommandArgs {
    /// Show what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    resolve: ResolveArgs,
}

impl From<ResolveCommandArgs> for ResolveOptions {
    fn from(args: ResolveCommandArgs) -> Self {
        Self {
            dry_run: args.dry_run,
            ..args.resolve.into()
        }
    }
}
