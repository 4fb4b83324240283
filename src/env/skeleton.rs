//! What makes a folder a venv: its configuration, its interpreter's links and its activation scripts.

use std::path::Path;

use super::layout::{OURS, site_packages};
use crate::error::{Error, Result};
use crate::python::Interpreter;
use crate::text::shell_quote;

pub const FILES: &[&str] = &[
    "pyvenv.cfg",
    "bin/python",
    "bin/python3",
    "bin/activate",
    "bin/activate.fish",
    "bin/activate.csh",
];

/// `known_as` is the path that activation puts on `PATH`, so that a shell sees later generations.
pub fn create(folder: &Path, python: &Interpreter, known_as: &Path, prompt: &str) -> Result<()> {
    let known_as = known_as
        .to_str()
        .filter(|path| !path.contains(['\n', '\r', ':']))
        .ok_or_else(|| {
            Error::usage(format!(
                "an environment cannot live at {}, since PATH cannot hold that",
                known_as.display()
            ))
            .hint("point GPUENV_ENV_ROOT at another folder")
        })?;
    // A shell expands its prompt each time that it shows it.
    let prompt = prompt.replace(|c: char| !c.is_alphanumeric() && !"-_.".contains(c), "_");
    for inner in ["bin", OURS, &site_packages(python.version)] {
        fs_err::create_dir_all(folder.join(inner))?;
    }
    let versioned = format!("bin/python3.{}", python.version.minor);
    for (link, target) in [
        ("bin/python", python.executable.as_path()),
        ("bin/python3", "python".as_ref()),
        (&versioned, "python".as_ref()),
        ("lib64", "lib".as_ref()),
    ] {
        fs_err::os::unix::fs::symlink(target, folder.join(link))?;
    }
    let (home, version) = (
        python.executable.parent().unwrap_or(folder).display(),
        python.version,
    );
    let config = format!(
        "home = {home}\nimplementation = CPython\nversion = {version}\nversion_info = {version}\ninclude-system-site-packages = false\nprompt = {prompt}\ngpuenv = {}\n",
        env!("CARGO_PKG_VERSION")
    );
    fs_err::write(folder.join("pyvenv.cfg"), config)?;
    let fish = format!("'{}'", known_as.replace('\\', "\\\\").replace('\'', "\\'"));
    for (file, template, path) in [
        (
            "bin/activate",
            include_str!("activate/activate.sh"),
            shell_quote(known_as),
        ),
        (
            "bin/activate.fish",
            include_str!("activate/activate.fish"),
            fish,
        ),
        (
            "bin/activate.csh",
            include_str!("activate/activate.csh"),
            shell_quote(known_as).replace('!', "\\!"),
        ),
    ] {
        fs_err::write(
            folder.join(file),
            template
                .split("@PATH@")
                .map(|part| part.replace("@PROMPT@", &prompt))
                .collect::<Vec<_>>()
                .join(&path),
        )?;
    }
    Ok(())
}
