//! Environments: what is in them, their generations, and the cache behind them.

mod cache;
mod copies;
mod file_clashes;
mod generations;
mod helpers;
mod modes;
mod options;
mod pip;
mod repairs;
mod run;
mod suspended;
mod unsafe_wheels;
mod user_files;
mod venv;
mod venv_link;

use crate::support::Wheel;

/// pip, working on the project's environment.
const PIP: &str = "python3 -m pip -q --python .venv/bin/python";

/// A wheel with the entry point `tool`, the script `helper`, and the data file `share/tool.txt`.
fn tool(version: &str) -> Wheel {
    let cli = "import sys, tool\ndef main(): print(tool.__version__, sys.argv[1:])\n";
    let entry_points = "[console_scripts]\ntool = tool.cli:main\n";
    let helper = "#!python\nprint('helped')\n";
    let info = format!("tool-{version}.dist-info");
    let data = format!("tool-{version}.data");
    Wheel::new(&format!("tool {version}"))
        .file("tool/cli.py", cli)
        .file(&format!("{info}/entry_points.txt"), entry_points)
        .file(&format!("{data}/scripts/helper"), helper)
        .file(&format!("{data}/data/share/tool.txt"), "shared")
}
