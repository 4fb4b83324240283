//! What makes a folder a venv: `pyvenv.cfg`, the links to its interpreter, and activation scripts.

use std::io;
use std::path::Path;

use fs_err::os::unix::fs::symlink;

use super::activation::{Activation, prompt_for};
use super::config;
use super::layout::site_packages;
use super::setup::Setup;
use super::v1::PRIVATE_FOLDER;
use crate::error::{Error, Result};
use crate::python::Interpreter;

/// The files without which the folder is no venv.
pub const ESSENTIAL_FILES: &[&str] = &[
    config::FILE,
    "bin/python",
    "bin/python3",
    "bin/activate",
    "bin/activate.fish",
    "bin/activate.csh",
];

/// The venv to make.
pub struct VenvSpec<'a> {
    pub folder: &'a Path,
    pub python: &'a Interpreter,
    /// The path that activation puts on `PATH`. With the `current` link here, an activated shell
    /// sees later generations too.
    pub known_as: &'a Path,
    /// The folder that it is for, whose name is its prompt.
    pub project: &'a Path,
    pub setup: &'a Setup,
}

/// Makes a venv without packages.
pub fn create(venv: &VenvSpec) -> Result<()> {
    check_path_entry(venv.known_as)?;
    for folder in ["bin", PRIVATE_FOLDER, &site_packages(venv.python.version)] {
        fs_err::create_dir_all(venv.folder.join(folder))?;
    }
    create_links(venv)?;
    config::create(venv.folder, venv.python, &prompt_for(venv.project))?;
    Ok(write_activation(venv)?)
}

pub fn write_activation(venv: &VenvSpec) -> io::Result<()> {
    let activation = Activation {
        generation: venv.folder,
        known_as: venv.known_as,
        project: venv.project,
        setup: venv.setup,
        site: &venv.folder.join(site_packages(venv.python.version)),
    };
    activation.create()
}

fn check_path_entry(path: &Path) -> Result<()> {
    if let Some(text) = path.to_str()
        && !text.contains(['\n', '\r', ':'])
    {
        return Ok(());
    }
    let message = format!(
        "an environment cannot live at {}, since PATH cannot hold that",
        path.display()
    );
    Err(Error::usage(message).hint("point GPUENV_ENV_ROOT at another folder"))
}

fn create_links(venv: &VenvSpec) -> io::Result<()> {
    let versioned = format!("bin/python3.{}", venv.python.version.minor);
    symlink(&venv.python.executable, venv.folder.join("bin/python"))?;
    symlink("python", venv.folder.join("bin/python3"))?;
    symlink("python", venv.folder.join(versioned))?;
    symlink("lib", venv.folder.join("lib64"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_with_a_colon_cannot_go_on_path() {
        assert!(check_path_entry(Path::new("/a:b")).is_err());
    }
}
