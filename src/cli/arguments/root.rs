//! The list of subcommands, and the flags that all of them take.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};

use super::environment::{ExportArgs, InstallArgs, KernelArgs, RunArgs};
use super::machine::{DetectArgs, DoctorArgs};
use super::maintenance::{CacheCommand, IndexCommand, MirrorArgs, PythonCommand};
use super::pip::PipCommand;
use super::project::{AddArgs, InitArgs, RemoveArgs, ResolveCommandArgs};
use super::query::{CheckArgs, InspectArgs, MatrixArgs, ShownTargetArgs, TreeArgs, WhyArgs};

/// Resolves and installs GPU Python environments. What it locks runs on your GPU.
#[derive(Parser)]
#[command(name = "gpuenv", version, max_term_width = 110)]
#[command(after_help = "Examples:
  gpuenv init torch torchvision && gpuenv install
  gpuenv run python train.py
  gpuenv pip install torch
  gpuenv doctor --env ~/miniconda3/envs/paper

Exit codes: 0 done, 1 the answer is no, 2 bad input, 3 the network, the disk or the system failed.\
")]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub global: GlobalArgs,
}

// The display orders put these after a subcommand's own flags.
#[derive(Args)]
#[command(next_help_heading = "For every command")]
pub struct GlobalArgs {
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
    /// Show every package and warning, and what is solved, fetched and linked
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
    #[arg(short, long, global = true, value_name = "URL", display_order = 101)]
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
    #[command(after_help = "Examples:
  gpuenv init torch torchvision
  gpuenv init -r requirements.txt")]
    Init(InitArgs),

    /// Add dependencies, and update the lock
    #[command(after_help = "Examples:
  gpuenv add 'transformers>=4.40' jax
  gpuenv add --dev pytest
  gpuenv add -r requirements.txt
  gpuenv add -e ./kernels")]
    Add(AddArgs),

    /// Remove dependencies or a target, and update the lock
    #[command(after_help = "Examples:
  gpuenv remove torchaudio
  gpuenv remove --target old-laptop")]
    Remove(RemoveArgs),

    /// Describe this machine, a pasted report or a Slurm cluster
    #[command(after_help = "Examples:
  gpuenv detect --save workstation
  ssh gpu01 nvidia-smi | gpuenv detect --from -
  gpuenv detect --slurm --probe --save")]
    Detect(DetectArgs),

    /// Choose builds that run on each target, and write gpuenv.lock
    #[command(after_help = "Examples:
  gpuenv resolve --gpu 'GTX 1070' --driver 580
  gpuenv resolve --upgrade torch --dry-run
  gpuenv resolve --locked")]
    #[command(visible_alias = "lock")]
    Resolve(ResolveCommandArgs),

    /// Make the environment match the lock, resolving first if need be
    #[command(visible_alias = "sync")]
    #[command(after_help = "Examples:
  gpuenv install
  gpuenv install --all-targets --locked
  gpuenv install --dry-run")]
    Install(InstallArgs),

    /// Run a command in the environment that suits this machine
    #[command(after_help = "Examples:
  gpuenv run python train.py --epochs 3
  srun --gres=gpu:1 gpuenv run python train.py
  gpuenv run --with matplotlib python plot.py
  gpuenv run --script bench.py")]
    Run(RunArgs),

    /// Install into a venv, a conda environment or a container's Python, with no project
    #[command(subcommand)]
    Pip(PipCommand),

    /// Register the project as a Jupyter kernel
    #[command(after_help = "Example:
  gpuenv add --dev ipykernel && gpuenv install && gpuenv kernel --name paper")]
    Kernel(KernelArgs),

    /// Say whether locks would run on a machine, and the oldest driver that each needs
    #[command(after_help = "Examples:
  gpuenv check */gpuenv.lock --gpu B200 --driver 580
  gpuenv check */gpuenv.lock --driver 590")]
    Check(CheckArgs),

    /// List the locked packages, with their sizes
    List(ShownTargetArgs),

    /// List the newer releases, and whether each would run
    Outdated(ShownTargetArgs),

    /// Show what a build contains, and where it runs
    #[command(after_help = "Examples:
  gpuenv inspect torch==1.8.1 --gpu k40
  gpuenv inspect ./flash_attn-2.8.3-cp312-cp312-linux_x86_64.whl
  gpuenv inspect torch --env .venv")]
    Inspect(InspectArgs),

    /// Show a package's builds against the generations of GPUs
    #[command(after_help = "Examples:
  gpuenv matrix torch
  gpuenv matrix jax --gpu v100 --driver 570")]
    Matrix(MatrixArgs),

    /// Say who needs a package, and why this build and not a newer one
    #[command(after_help = "Example:
  gpuenv why torch")]
    Why(WhyArgs),

    /// Show the locked packages as a tree, with their sizes
    #[command(after_help = "Example:
  gpuenv tree --target cluster --depth 1")]
    Tree(TreeArgs),

    /// Say why an environment, made by any tool, does not run
    #[command(after_help = "Examples:
  gpuenv doctor --run
  gpuenv doctor --env ~/miniconda3/envs/paper --gpu a100 --driver 535
  gpuenv doctor --from forum-post.txt")]
    Doctor(DoctorArgs),

    /// Write a target as pylock.toml, or as hashed requirements
    #[command(after_help = "Example:
  gpuenv export --format pylock --target cluster > pylock.toml")]
    Export(ExportArgs),

    /// Copy all that the lock needs into a static index
    #[command(after_help = "Examples:
  gpuenv mirror /scratch/mirror
  gpuenv mirror /srv/wheels torch torchvision --variant cu118 --variant nightly --python 3.12")]
    Mirror(MirrorArgs),

    /// Measure builds for the catalog, or take a newer catalog
    #[command(subcommand)]
    Index(IndexCommand),

    /// Look after the cache
    #[command(subcommand)]
    Cache(CacheCommand),

    /// List or fetch Pythons
    #[command(subcommand)]
    Python(PythonCommand),

    /// Print a shell's completion script
    #[command(after_help = "Example:
  gpuenv completions bash > ~/.local/share/bash-completion/completions/gpuenv")]
    Completions { shell: clap_complete::Shell },
}
