//! Making the loader find an environment's CUDA libraries, however Python is started.
//!
//! `LD_LIBRARY_PATH` is read when a process starts, so it cannot serve an editor, Jupyter or a bare
//! `.venv/bin/python`. A `.pth` file can. It installs `preloader.py`, which loads the libraries by their
//! paths just before the package that needs them is imported.
//!
//! ```text
//! site-packages/_gpuenv_libraries.pth             preloader.py, as one line
//!               _gpuenv_libraries/__init__.py
//!                                 steps.py
//!                                 plan.txt        what to do for each package
//!                                 libcudnn.so     an alias, for a name without a version
//! ```
//!
//! In an environment that gpuenv did not make, each package has its own: `_gpuenv_libraries_torch`.

mod alias;
mod files;
mod modules;
mod plan;
mod step;
mod tools;

pub use files::{
    HookFile, has_hook, is_hook_file, is_package_hook, package_hook, preloaded_libraries,
    write_hook,
};
pub use plan::InstalledWheel;
