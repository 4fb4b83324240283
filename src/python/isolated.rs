//! Starting a Python so that it runs no code of the packages that are installed in it.

use std::path::Path;
use std::process::Command;

/// A command for the Python at `program`, with only its standard library to import from. It reads
/// no `.pth` file, no `sitecustomize` and no `PYTHON…` variable.
pub fn isolated_command(program: &Path) -> Command {
    // A wheel can put a `python._pth` in a venv's `bin/`, which overrides the flags. So a venv's
    // link is passed over. Any other may be a shim, which goes by the name that it is called.
    let prefix = program.ancestors().nth(2);
    let is_in_venv = prefix.is_some_and(|prefix| prefix.join("pyvenv.cfg").exists());
    let mut command = match program.canonicalize() {
        Ok(base) if is_in_venv => Command::new(base),
        _ => Command::new(program),
    };
    command.args(["-I", "-S"]);
    command
}
