//! What makes a folder a venv: `pyvenv.cfg`, the links to its interpreter, and activation scripts.

use std::io;
use std::path::Path;

use fs_err::os::unix::fs::symlink;

use super::layout::site_packages;
use super::v1::PRIVATE_FOLDER;
use crate::error::{Error, Result};
use crate::python::Interpreter;
use crate::text::shell_quote;

/// The files without which the folder is no venv.
pub const ESSENTIAL_FILES: &[&str] = &[
    "pyvenv.cfg",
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
    pub prompt: &'a str,
}

/// Makes a venv without packages.
pub fn create(venv: &VenvSpec) -> Result<()> {
    let known_as = as_path_entry(venv.known_as)?;
    let prompt = safe_prompt(venv.prompt);
    for folder in ["bin", PRIVATE_FOLDER, &site_packages(venv.python.version)] {
        fs_err::create_dir_all(venv.folder.join(folder))?;
    }
    create_links(venv)?;
    fs_err::write(venv.folder.join("pyvenv.cfg"), config(venv, &prompt))?;
    for shell in Shell::ALL {
        let script = shell.activation_script(known_as, &prompt);
        fs_err::write(venv.folder.join(shell.script_path()), script)?;
    }
    Ok(())
}

fn as_path_entry(path: &Path) -> Result<&str> {
    if let Some(text) = path.to_str()
        && !text.contains(['\n', '\r', ':'])
    {
        return Ok(text);
    }
    let message = format!(
        "an environment cannot live at {}, since PATH cannot hold that",
        path.display()
    );
    Err(Error::usage(message).hint("point GPUENV_ENV_ROOT at another folder"))
}

/// A shell expands its prompt each time that it shows it, so `$(…)` in a project's name would run.
fn safe_prompt(prompt: &str) -> String {
    prompt.replace(|c: char| !c.is_alphanumeric() && !"-_.".contains(c), "_")
}

fn create_links(venv: &VenvSpec) -> io::Result<()> {
    let versioned = format!("bin/python3.{}", venv.python.version.minor);
    symlink(&venv.python.executable, venv.folder.join("bin/python"))?;
    symlink("python", venv.folder.join("bin/python3"))?;
    symlink("python", venv.folder.join(versioned))?;
    symlink("lib", venv.folder.join("lib64"))
}

fn config(venv: &VenvSpec, prompt: &str) -> String {
    let home = venv.python.executable.parent().unwrap_or(venv.folder);
    format!(
        "home = {home}\n\
         implementation = CPython\n\
         version = {version}\n\
         version_info = {version}\n\
         include-system-site-packages = false\n\
         prompt = {prompt}\n\
         gpuenv = {gpuenv}\n",
        home = home.display(),
        version = venv.python.version,
        gpuenv = env!("CARGO_PKG_VERSION"),
    )
}

#[derive(Clone, Copy)]
enum Shell {
    Sh,
    Fish,
    Csh,
}

impl Shell {
    const ALL: [Self; 3] = [Self::Sh, Self::Fish, Self::Csh];

    fn script_path(self) -> &'static str {
        match self {
            Self::Sh => "bin/activate",
            Self::Fish => "bin/activate.fish",
            Self::Csh => "bin/activate.csh",
        }
    }

    fn quote(self, text: &str) -> String {
        match self {
            Self::Sh => shell_quote(text),
            Self::Fish => format!("'{}'", text.replace('\\', r"\\").replace('\'', r"\'")),
            // csh expands history even between single quotes.
            Self::Csh => shell_quote(text).replace('!', r"\!"),
        }
    }

    /// `prompt` has been through [`safe_prompt`].
    fn activation_script(self, path: &str, prompt: &str) -> String {
        let template = match self {
            Self::Sh => include_str!("activate/activate.sh"),
            Self::Fish => include_str!("activate/activate.fish"),
            Self::Csh => include_str!("activate/activate.csh"),
        };
        // The path goes in last, since it may hold anything, even a placeholder.
        let pieces: Vec<_> = template
            .split("@PATH@")
            .map(|piece| piece.replace("@PROMPT@", prompt))
            .collect();
        pieces.join(&self.quote(path))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prompt_holds_nothing_that_a_shell_would_expand() {
        assert_eq!(safe_prompt("my-env_1.0 $(id)"), "my-env_1.0___id_");
    }

    #[test]
    fn a_path_with_a_colon_cannot_go_on_path() {
        assert!(as_path_entry(Path::new("/a:b")).is_err());
    }

    #[test]
    fn a_placeholder_in_the_path_is_left_alone() {
        let script = Shell::Sh.activation_script("/@PROMPT@/env", "name");
        assert!(script.contains("/@PROMPT@/env"));
    }

    #[test]
    fn each_shell_gets_its_own_quoting() {
        assert_eq!(Shell::Fish.quote(r"it's \"), r"'it\'s \\'");
        assert_eq!(Shell::Csh.quote("a b!"), r"'a b\!'");
    }
}
