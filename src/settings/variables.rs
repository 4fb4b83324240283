//! The environment variables that describe the user's shell, job and machine, one function each.
//!
//! Those that are settings are read by name in `merged.rs`, `indexes.rs` and `other_tools.rs`.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;

/// Gives a variable's value by its name: [`variable`], or in a test a stand-in for it.
pub(super) type VariableReader<'a> = &'a dyn Fn(&str) -> Option<String>;

/// A variable's value. One that is blank counts as unset.
pub(super) fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.trim().is_empty())
}

fn path(name: &str) -> Option<PathBuf> {
    env::var_os(name).map(PathBuf::from)
}

/// The entries of a list with `:` between them. An unset one has a single empty entry.
fn path_list(name: &str) -> Vec<PathBuf> {
    env::split_paths(&env::var_os(name).unwrap_or_default()).collect()
}

/// Every variable, for a child process that gets only some of them.
pub fn all() -> Vec<(OsString, OsString)> {
    env::vars_os().collect()
}

/// A variable that `[build.NAME] env` names.
pub fn passed_to_build(name: &str) -> Option<String> {
    env::var(name).ok()
}

/// A variable that `env` refers to, or that `run` or a build adds to.
pub fn by_name(name: &str) -> Option<OsString> {
    env::var_os(name)
}

/// Has the user given setuptools a configuration file?
pub fn has_dist_extra_config() -> bool {
    env::var_os("DIST_EXTRA_CONFIG").is_some()
}

// The user and the shell.

pub fn home() -> Option<PathBuf> {
    env::home_dir().filter(|home| home.is_absolute())
}

fn xdg_folder(name: &str, in_home: &str) -> Option<PathBuf> {
    let named = path(name).filter(|folder| folder.is_absolute());
    named.or_else(|| Some(home()?.join(in_home)))
}

pub fn cache_home() -> Option<PathBuf> {
    xdg_folder("XDG_CACHE_HOME", ".cache")
}

pub fn config_home() -> Option<PathBuf> {
    xdg_folder("XDG_CONFIG_HOME", ".config")
}

pub fn data_home() -> Option<PathBuf> {
    xdg_folder("XDG_DATA_HOME", ".local/share")
}

pub fn temp_folder() -> PathBuf {
    env::temp_dir()
}

pub fn user_names() -> Vec<String> {
    let names = ["USER", "LOGNAME"].iter();
    names.filter_map(|name| env::var(name).ok()).collect()
}

/// Does the terminal say that it cannot move its cursor?
pub fn is_dumb_terminal() -> bool {
    env::var("TERM").is_ok_and(|term| term == "dumb")
}

/// Every entry of `PATH`, to pass on to the user's own command.
pub fn path_entries() -> Vec<PathBuf> {
    path_list("PATH")
}

/// The folders in which gpuenv looks for programs. A relative entry of `PATH` would let a cloned
/// repository bring its own `python`.
pub fn search_path() -> Vec<PathBuf> {
    let mut folders = path_entries();
    folders.retain(|folder| folder.is_absolute());
    folders
}

/// Every entry of `LD_LIBRARY_PATH`.
pub fn library_path() -> Vec<PathBuf> {
    path_list("LD_LIBRARY_PATH")
}

pub fn glibc_tunables() -> Option<String> {
    variable("GLIBC_TUNABLES")
}

/// The folder that stands for `/` when `/proc`, `/sys` and the system's libraries are read.
pub fn sysroot() -> Option<PathBuf> {
    path("GPUENV_SYSROOT").filter(|root| !root.as_os_str().is_empty())
}

// Python and its managers.

/// Every entry of `PYTHONPATH`.
pub fn python_path() -> Vec<PathBuf> {
    path_list("PYTHONPATH")
}

/// The active venv, then the active conda environment.
pub fn active_environments() -> Vec<PathBuf> {
    let names = ["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter();
    names.filter_map(path).collect()
}

pub fn conda_prefix() -> Option<PathBuf> {
    path("CONDA_PREFIX")
}

/// Has the user told pip to disregard `EXTERNALLY-MANAGED`, as container images do?
pub fn pip_breaks_system_packages() -> bool {
    let value = variable("PIP_BREAK_SYSTEM_PACKAGES").map(|value| value.to_lowercase());
    matches!(value.as_deref(), Some("1" | "true" | "yes" | "on"))
}

/// Where Jupyter looks for the user's kernels.
pub fn jupyter_data_folder() -> Option<PathBuf> {
    let usual = || match cfg!(target_os = "macos") {
        true => Some(home()?.join("Library/Jupyter")),
        false => Some(data_home()?.join("jupyter")),
    };
    variable("JUPYTER_DATA_DIR")
        .map(PathBuf::from)
        .or_else(usual)
}

pub fn conda_executable() -> Option<PathBuf> {
    path("CONDA_EXE")
}

pub fn mamba_root() -> Option<PathBuf> {
    path("MAMBA_ROOT_PREFIX")
}

pub fn pyenv_root() -> Option<PathBuf> {
    path("PYENV_ROOT")
}

pub fn uv_python_folder() -> Option<PathBuf> {
    path("UV_PYTHON_INSTALL_DIR")
}

// CUDA.

/// The variables that can name a CUDA toolkit's folder, in the order in which they count.
pub const CUDA_HOME_NAMES: [&str; 2] = ["CUDA_HOME", "CUDA_PATH"];

/// The value of each of [`CUDA_HOME_NAMES`].
pub fn cuda_homes() -> [Option<PathBuf>; 2] {
    CUDA_HOME_NAMES.map(path)
}

/// `CUDA_VISIBLE_DEVICES`. When it is empty, it hides every GPU.
pub fn cuda_visible_devices() -> Option<String> {
    let list = env::var_os("CUDA_VISIBLE_DEVICES")?;
    Some(list.to_string_lossy().into_owned())
}

/// Does CUDA number the GPUs as `nvidia-smi` does? By default it puts the fastest first.
pub fn cuda_numbers_by_pci_bus() -> bool {
    env::var("CUDA_DEVICE_ORDER").is_ok_and(|order| order == "PCI_BUS_ID")
}

/// Has the user limited the compiler processes of a build?
pub fn has_max_jobs() -> bool {
    env::var_os("MAX_JOBS").is_some()
}

// Slurm.

pub fn is_in_slurm_job() -> bool {
    env::var_os("SLURM_JOB_ID").is_some()
}

pub fn slurm_job_has_gpus() -> bool {
    let names = ["SLURM_JOB_GPUS", "SLURM_STEP_GPUS", "SLURM_GPUS_ON_NODE"];
    names.iter().any(|name| env::var(name).is_ok())
}

/// The memory that the job has on this node.
pub fn slurm_memory_mib() -> Option<u64> {
    if let Some(mib) = positive_number("SLURM_MEM_PER_NODE") {
        return Some(mib);
    }
    let cpus = positive_number("SLURM_CPUS_ON_NODE")
        .or_else(|| positive_number("SLURM_CPUS_PER_TASK"))
        .unwrap_or(1);
    positive_number("SLURM_MEM_PER_CPU")?.checked_mul(cpus)
}

fn positive_number(name: &str) -> Option<u64> {
    let number = env::var(name).ok()?.parse().ok()?;
    (number > 0).then_some(number)
}

/// The account that the user has set for `sbatch` or `salloc`. `srun` reads neither variable.
pub fn slurm_account() -> Option<String> {
    let names = ["SBATCH_ACCOUNT", "SALLOC_ACCOUNT"];
    names.iter().find_map(|name| env::var(name).ok())
}
