//! The arguments of the subcommands that look after mirrors, the catalog, the cache and Pythons.

use std::path::PathBuf;

use clap::{Args, Subcommand};

use super::target::MachineArgs;
use crate::catalog::{ScanMode, ScanOptions};
use crate::commands::mirror::MirrorOptions;
use crate::mirror::{Site, VariantSpec};
use crate::model::{Dependency, PackageName, Platform, PythonRequest, PythonVersion};
use crate::store::PruneScope;

#[derive(Args)]
pub struct MirrorArgs {
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// For a site's mirror: what to resolve, in place of the lock
    #[arg(value_name = "REQUIREMENT")]
    requirements: Vec<Dependency>,
    /// cu118, cpu, nightly or nightly/cu126; may be repeated
    #[arg(
        long = "variant",
        value_name = "VARIANT",
        value_delimiter = ',',
        requires = "requirements"
    )]
    variants: Vec<VariantSpec>,
    /// The Python to resolve them for; may be repeated
    #[arg(long = "python", value_name = "PYTHON", requires = "requirements")]
    pythons: Vec<PythonVersion>,
    /// Leave out the standalone Pythons
    #[arg(long)]
    no_python: bool,
    #[command(flatten)]
    machine: MachineArgs,
}

impl From<MirrorArgs> for MirrorOptions {
    fn from(args: MirrorArgs) -> Self {
        let site = (!args.requirements.is_empty()).then(|| Site {
            requirements: args.requirements,
            variants: args.variants,
            pythons: args.pythons,
            flags: args.machine.into(),
        });
        Self {
            folder: args.folder,
            site,
            with_pythons: !args.no_python,
        }
    }
}

#[derive(Subcommand)]
pub enum IndexCommand {
    /// Measure the releases that a catalog lacks
    Scan(ScanArgs),
    /// Work out which of conda-forge's packages are wheels, and which are programs
    Conda {
        /// The catalog's folder
        #[arg(long, short, default_value = "index", value_name = "DIR")]
        output: PathBuf,
    },
    /// Take a newer catalog: a folder, an archive of one, or one package's file
    Update {
        #[arg(value_name = "FILE|URL")]
        source: String,
    },
}

#[derive(Args)]
pub struct ScanArgs {
    /// Only these packages, in place of all in scan.toml
    names: Vec<PackageName>,
    /// The catalog's folder
    #[arg(long, short, default_value = "index", value_name = "DIR")]
    output: PathBuf,
    /// Only this platform; may be repeated
    #[arg(long = "platform", value_name = "PLATFORM")]
    platforms: Vec<Platform>,
    /// Show how much would be downloaded, and write nothing
    #[arg(long)]
    dry_run: bool,
}

impl From<ScanArgs> for ScanOptions {
    fn from(args: ScanArgs) -> Self {
        Self {
            folder: args.output,
            packages: args.names,
            platforms: args.platforms,
            mode: if args.dry_run {
                ScanMode::DryRun
            } else {
                ScanMode::Measure
            },
        }
    }
}

#[derive(Subcommand)]
pub enum CacheCommand {
    /// Print its folder
    Dir,
    /// Count its bytes and files
    Size,
    /// Remove scripts' environments, and the wheels and tools that no environment links to. No project or running job is harmed
    Prune(PruneArgs),
    /// Read every stored file, and throw out the wheels and tools that have changed
    Verify,
}

#[derive(Args)]
pub struct PruneArgs {
    /// Remove everything that is not in use right now
    #[arg(long)]
    all: bool,
}

impl From<PruneArgs> for PruneScope {
    fn from(args: PruneArgs) -> Self {
        if args.all { Self::All } else { Self::Unused }
    }
}

#[derive(Subcommand)]
pub enum PythonCommand {
    /// The Pythons on this machine, and those that can be fetched
    List,
    /// Fetch standalone builds; without a version, those that the project needs
    Install { versions: Vec<PythonRequest> },
}
