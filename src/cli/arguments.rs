//! The command line, and its help.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};

use crate::cuda::Driver;
use crate::install::ExtraAndGroupFlags;
use crate::mirror::plan::VariantSpec;
use crate::model::{
    Dependency, ExtraName, ExtraOrGroup, Glibc, GroupName, PackageName, PackageSelection, Platform,
    PythonRequest, PythonVersion,
};
use crate::resolver::ResolveOptions;
use crate::target::spec::TargetFlags;

/// Resolves and installs GPU Python environments. What it locks runs on your GPU.
#[derive(Parser)]
#[command(
    name = "gpuenv",
    version,
    max_term_width = 110,
    after_help = "\
Examples:
  gpuenv init torch torchvision && gpuenv install
  gpuenv run python train.py
  gpuenv doctor --env ~/miniconda3/envs/paper

Exit codes: 0 done, 1 the answer is no, 2 bad input, 3 the network, the disk or the system failed."
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub global: Global,
}

#[derive(Args)]
#[command(next_help_heading = "For every command")]
pub struct Global {
    /// Work in this folder
    #[arg(
        short = 'C',
        long,
        global = true,
        value_name = "DIR",
        display_order = 100
    )]
    pub directory: Option<PathBuf>,
    /// Print one JSON object
    #[arg(long, global = true, display_order = 100)]
    pub json: bool,
    /// Make no request
    #[arg(long, global = true, display_order = 100)]
    pub offline: bool,
    /// Print only results and errors
    #[arg(short, long, global = true, display_order = 100)]
    pub quiet: bool,
    /// Also say what is solved, fetched and linked
    #[arg(
        short,
        long,
        global = true,
        display_order = 100,
        overrides_with = "verbose"
    )]
    pub verbose: bool,
    /// Never run a package's code, so use wheels only
    #[arg(long, global = true, display_order = 100)]
    pub no_build: bool,
    /// The default index, as GPUENV_INDEX_URL
    #[arg(long, global = true, value_name = "URL", display_order = 101)]
    pub index_url: Option<String>,
    /// The PyTorch index or `off`, as GPUENV_PYTORCH_URL
    #[arg(long, global = true, value_name = "URL", display_order = 101)]
    pub pytorch_url: Option<String>,
    /// The cache, as GPUENV_CACHE_DIR
    #[arg(long, global = true, value_name = "DIR", display_order = 101)]
    pub cache_dir: Option<PathBuf>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Write a manifest, or import one from requirements.txt or environment.yml
    #[command(
        after_help = "Examples:\n  gpuenv init torch torchvision\n  gpuenv init -r requirements.txt"
    )]
    Init(Init),
    /// Add dependencies, and update the lock
    #[command(
        after_help = "Examples:\n  gpuenv add 'transformers>=4.40' jax\n  gpuenv add --group dev pytest\n  gpuenv add -e ./kernels"
    )]
    Add(Add),
    /// Remove dependencies or a target, and update the lock
    #[command(
        after_help = "Examples:\n  gpuenv remove torchaudio\n  gpuenv remove --target old-laptop"
    )]
    Remove(Remove),
    /// Describe this machine, a pasted report or a Slurm cluster
    #[command(
        after_help = "Examples:\n  gpuenv detect --save workstation\n  ssh gpu01 nvidia-smi | gpuenv detect --from -\n  gpuenv detect --slurm --probe --save"
    )]
    Detect(Detect),
    /// Choose builds that run on each target, and write gpuenv.lock
    #[command(
        after_help = "Examples:\n  gpuenv resolve --gpu 'GTX 1070' --driver 580\n  gpuenv resolve --upgrade torch\n  gpuenv resolve --locked"
    )]
    Resolve(Resolve),
    /// Make the environment match the lock, resolving first if need be
    #[command(
        visible_alias = "sync",
        after_help = "Examples:\n  gpuenv install\n  gpuenv install --all-targets --locked\n  gpuenv install --dry-run"
    )]
    Install(Install),
    /// Run a command in the environment that suits this machine
    #[command(
        after_help = "Examples:\n  gpuenv run python train.py --epochs 3\n  srun --gres=gpu:1 gpuenv run python train.py"
    )]
    Run(Run),
    /// Show what a build contains, and where it runs
    #[command(
        after_help = "Examples:\n  gpuenv inspect torch==1.8.1 --gpu k40\n  gpuenv inspect ./flash_attn-2.8.3-cp312-cp312-linux_x86_64.whl\n  gpuenv inspect torch --env .venv"
    )]
    Inspect(Inspect),
    /// Show a package's builds against the generations of GPUs
    #[command(
        after_help = "Examples:\n  gpuenv matrix torch\n  gpuenv matrix jax --gpu v100 --driver 570"
    )]
    Matrix(Matrix),
    /// Say who needs a package, and why this build and not a newer one
    #[command(after_help = "Example:\n  gpuenv why torch")]
    Why(Why),
    /// Show the locked packages as a tree
    #[command(after_help = "Example:\n  gpuenv tree --target cluster --depth 1")]
    Tree(Tree),
    /// Say why an environment, made by any tool, does not run
    #[command(
        after_help = "Examples:\n  gpuenv doctor --run\n  gpuenv doctor --env ~/miniconda3/envs/paper --gpu a100 --driver 535\n  gpuenv doctor --from forum-post.txt"
    )]
    Doctor(Doctor),
    /// Write a target as pylock.toml, or as hashed requirements
    #[command(
        after_help = "Example:\n  gpuenv export --format pylock --target cluster > pylock.toml"
    )]
    Export(Export),
    /// Copy all that the lock needs into a static index
    #[command(
        after_help = "Examples:\n  gpuenv mirror /scratch/mirror\n  gpuenv mirror /srv/wheels torch torchvision --variant cu118 --variant nightly --python 3.12"
    )]
    Mirror(Mirror),
    /// Measure builds for the catalog, or take a newer catalog
    #[command(subcommand)]
    Index(Index),
    /// Look after the cache
    #[command(subcommand)]
    Cache(Cache),
    /// List or fetch Pythons
    #[command(subcommand)]
    Python(Python),
    /// Print a shell's completion script
    #[command(
        after_help = "Example:\n  gpuenv completions bash > ~/.local/share/bash-completion/completions/gpuenv"
    )]
    Completions { shell: clap_complete::Shell },
}

#[derive(Args, Clone)]
#[command(next_help_heading = "The machine, in place of detection")]
pub struct Machine {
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

#[derive(Args, Clone)]
pub struct Target {
    #[command(flatten)]
    machine: Machine,
    /// A Python version or range, such as 3.12 or '>=3.10'
    #[arg(long)]
    python: Option<PythonRequest>,
}

impl From<Machine> for TargetFlags {
    fn from(
        Machine {
            gpus,
            driver,
            glibc,
            platform,
            cpu,
        }: Machine,
    ) -> Self {
        Self {
            gpus,
            driver,
            python: None,
            glibc,
            platform,
            cpu,
        }
    }
}

impl From<Target> for TargetFlags {
    fn from(target: Target) -> Self {
        Self {
            python: target.python,
            ..target.machine.into()
        }
    }
}

#[derive(Args)]
pub struct Init {
    #[arg(value_name = "REQUIREMENT")]
    pub needs: Vec<String>,
    /// A requirements file or a conda environment.yml to import; may be repeated
    #[arg(short = 'r', long = "requirements", value_name = "FILE")]
    pub imports: Vec<PathBuf>,
    /// A Python version or range
    #[arg(long)]
    pub python: Option<PythonRequest>,
}

#[derive(Args)]
pub struct OnePart {
    /// In this dependency group
    #[arg(long, conflicts_with = "extra")]
    group: Option<GroupName>,
    /// In this extra of pyproject.toml
    #[arg(long)]
    extra: Option<ExtraName>,
}

impl OnePart {
    pub fn part(self) -> Option<ExtraOrGroup> {
        self.group
            .map(ExtraOrGroup::Group)
            .or(self.extra.map(ExtraOrGroup::Extra))
    }
}

#[derive(Args)]
pub struct Add {
    /// A requirement, a path or an address
    #[arg(required = true, value_name = "REQUIREMENT")]
    pub needs: Vec<String>,
    /// Install a folder so that edits to it take effect
    #[arg(short, long)]
    pub editable: bool,
    #[command(flatten)]
    pub part: OnePart,
    #[command(flatten)]
    pub machine: Target,
}

#[derive(Args)]
pub struct Remove {
    #[arg(required_unless_present = "target", value_name = "PACKAGE")]
    pub names: Vec<PackageName>,
    /// Remove this target, with its environment
    #[arg(long, conflicts_with = "names", value_name = "NAME")]
    pub target: Option<String>,
    #[command(flatten)]
    pub part: OnePart,
    #[command(flatten)]
    pub machine: Target,
}

#[derive(Args)]
pub struct Detect {
    /// Read a pasted report from a file, or from standard input with `-`
    #[arg(long, value_name = "FILE", conflicts_with = "slurm")]
    pub from: Option<PathBuf>,
    /// List the cluster's GPU types
    #[arg(long)]
    pub slurm: bool,
    /// Ask one node of each type, through srun, for its GPUs, driver and glibc
    #[arg(long, requires = "slurm")]
    pub probe: bool,
    /// The account for the probe's jobs
    #[arg(long, short = 'A', requires = "slurm")]
    pub account: Option<String>,
    /// Only this partition
    #[arg(long, short, requires = "slurm")]
    pub partition: Option<String>,
    /// How long to wait for the probe's jobs
    #[arg(long, default_value_t = 120, value_name = "SECONDS")]
    pub timeout: u64,
    /// Add or update a target in the manifest. With --slurm: one for each type, and NAME is a prefix
    #[arg(long, value_name = "NAME")]
    pub save: Option<Option<String>>,
    #[command(flatten)]
    pub machine: Machine,
}

#[derive(Args)]
pub struct Resolve {
    /// Take the newest versions: of all packages, or of those named
    #[arg(long, short = 'U', num_args = 0.., value_name = "PACKAGE", conflicts_with = "locked")]
    upgrade: Option<Vec<PackageName>>,
    /// Fail if the lock is out of date. This needs no network and no GPU
    #[arg(long)]
    locked: bool,
    #[command(flatten)]
    machine: Target,
}

impl From<Resolve> for ResolveOptions {
    fn from(
        Resolve {
            upgrade,
            locked,
            machine,
        }: Resolve,
    ) -> Self {
        let upgrade = match upgrade {
            Some(names) if !names.is_empty() => PackageSelection::Only(names.into_iter().collect()),
            Some(_) => PackageSelection::All,
            None => PackageSelection::None,
        };
        Self {
            flags: machine.into(),
            upgrade,
            locked,
            again: false,
        }
    }
}

#[derive(Args)]
pub struct SomeParts {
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

impl From<SomeParts> for ExtraAndGroupFlags {
    fn from(parts: SomeParts) -> Self {
        Self {
            named: parts
                .groups
                .into_iter()
                .map(ExtraOrGroup::Group)
                .chain(parts.extras.into_iter().map(ExtraOrGroup::Extra))
                .collect(),
            no_dev: parts.no_dev,
        }
    }
}

#[derive(Args)]
pub struct Install {
    /// This target, and not the one that suits this machine
    #[arg(long, value_name = "NAME")]
    pub target: Option<String>,
    /// Every target for this platform, side by side
    #[arg(long, conflicts_with = "target")]
    pub all_targets: bool,
    /// Remove what was added with pip
    #[arg(long)]
    pub exact: bool,
    /// Not the project itself
    #[arg(long)]
    pub no_project: bool,
    /// Use an empty cache, and remove it afterwards
    #[arg(long)]
    pub no_cache: bool,
    /// Show the bytes to fetch, and the bytes and files to write, and change nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Compile .py files now, for read-only and network file systems
    #[arg(long, alias = "compile")]
    pub compile_bytecode: bool,
    #[command(flatten)]
    pub parts: SomeParts,
    #[command(flatten)]
    pub resolve: Resolve,
}

#[derive(Args)]
pub struct Run {
    /// This target, and not the one that suits this machine
    #[arg(long, value_name = "NAME")]
    pub target: Option<String>,
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    pub command: Vec<OsString>,
}

#[derive(Args)]
pub struct Inspect {
    /// A wheel's path or address, a library's path, or NAME==VERSION
    pub subject: String,
    /// Look at the package of that name in this environment
    #[arg(long, value_name = "DIR")]
    pub env: Option<PathBuf>,
    /// Read the wheel even if the catalog has measured it
    #[arg(long)]
    pub scan: bool,
    #[command(flatten)]
    pub machine: Target,
}

#[derive(Args)]
pub struct Matrix {
    pub name: PackageName,
    #[command(flatten)]
    pub machine: Target,
}

#[derive(Args)]
pub struct Why {
    pub name: PackageName,
    /// Only for this target
    #[arg(long, value_name = "NAME")]
    pub target: Option<String>,
}

#[derive(Args)]
pub struct Tree {
    /// Only this target
    #[arg(long, value_name = "NAME")]
    pub target: Option<String>,
    /// How many levels to show below the manifest's own
    #[arg(long, default_value_t = 100)]
    pub depth: u8,
}

#[derive(Args)]
pub struct Doctor {
    /// A venv, a conda environment or a Python, in place of the project's or the active one
    #[arg(long, value_name = "DIR")]
    pub env: Option<PathBuf>,
    /// Judge a pasted report from a file, or from standard input with `-`
    #[arg(long, value_name = "FILE")]
    pub from: Option<PathBuf>,
    /// Also start a real kernel on each GPU through each framework
    #[arg(long, conflicts_with = "from")]
    pub run: bool,
    /// How long each of those may take
    #[arg(long, default_value_t = 120, value_name = "SECONDS")]
    pub timeout: u64,
    /// Write a Markdown summary to post, without user or host names
    #[arg(long)]
    pub report: bool,
    #[command(flatten)]
    pub machine: Target,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    #[value(alias = "pylock.toml")]
    Pylock,
    #[value(alias = "requirements.txt")]
    Requirements,
}

#[derive(Args)]
pub struct Export {
    #[arg(long, ignore_case = true)]
    pub format: Format,
    /// This target, and not the one that suits this machine
    #[arg(long, value_name = "NAME")]
    pub target: Option<String>,
    #[command(flatten)]
    pub parts: SomeParts,
}

#[derive(Args)]
pub struct Mirror {
    #[arg(value_name = "DIR")]
    pub folder: PathBuf,
    /// For a site's mirror: what to resolve, in place of the lock
    #[arg(value_name = "REQUIREMENT")]
    pub needs: Vec<Dependency>,
    /// cu118, cpu, nightly or nightly/cu126; may be repeated
    #[arg(
        long = "variant",
        value_name = "VARIANT",
        value_delimiter = ',',
        requires = "needs"
    )]
    pub lines: Vec<VariantSpec>,
    /// The Python to resolve them for; may be repeated
    #[arg(long = "python", value_name = "PYTHON", requires = "needs")]
    pub pythons: Vec<PythonVersion>,
    /// Leave out the standalone Pythons
    #[arg(long)]
    pub no_python: bool,
    #[command(flatten)]
    pub machine: Machine,
}

#[derive(Subcommand)]
pub enum Index {
    /// Measure the releases that a catalog lacks
    Scan {
        /// Only these packages, in place of all in scan.toml
        names: Vec<PackageName>,
        /// The catalog's folder
        #[arg(long, short, default_value = "index", value_name = "DIR")]
        output: PathBuf,
        /// Only this platform; may be repeated
        #[arg(long = "platform", value_name = "PLATFORM")]
        platforms: Vec<Platform>,
    },
    /// Take a newer catalog: a folder, an archive of one, or one package's file
    Update {
        #[arg(value_name = "FILE|URL")]
        source: String,
    },
}

#[derive(Subcommand)]
pub enum Cache {
    /// Print its folder
    Dir,
    /// Remove the wheels that no environment links to. No environment or running job is harmed
    Prune {
        /// Remove everything that is not in use right now
        #[arg(long)]
        all: bool,
    },
    /// Read every stored file, and throw out the wheels that have changed
    Verify,
}

#[derive(Subcommand)]
pub enum Python {
    /// The Pythons on this machine, and those that can be fetched
    List,
    /// Fetch standalone builds; without a version, those that the project needs
    Install { versions: Vec<PythonRequest> },
}
