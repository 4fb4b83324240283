//! Asking `nvidia-smi` about this machine.

use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use super::description::Machine;
use super::report::PastedReport;
use super::system::system_path;
use crate::catalog::Catalog;
use crate::error::Result;
use crate::settings::variables;
use crate::{disk, process};

const TIMEOUT: Duration = Duration::from_secs(20);

/// The arguments to try, in order. Drivers before 510 do not know `compute_cap`, and the oldest
/// print only their table.
const QUERIES: [&[&str]; 3] = [
    &[
        "--query-gpu=name,driver_version,compute_cap",
        "--format=csv",
    ],
    &["--query-gpu=name,driver_version", "--format=csv"],
    &[],
];

/// The first answer that names a GPU, else the last. `None` if the program does not start.
pub fn query(catalog: &Catalog) -> Result<Option<Machine>> {
    let Some(program) = find_program() else {
        return Ok(None);
    };
    let mut answer = None;
    for arguments in QUERIES {
        let Ok(output) = process::run(Command::new(&program).args(arguments), TIMEOUT) else {
            break;
        };
        let printed = format!("{}\n{}", output.stdout, output.stderr);
        let machine = PastedReport::parse(&printed, catalog.gpus()?).machine;
        let timed_out = output.status.is_none();
        if timed_out || !machine.devices.is_empty() {
            return Ok(Some(machine));
        }
        answer = Some(machine);
    }
    Ok(answer)
}

fn find_program() -> Option<PathBuf> {
    let mut folders = variables::search_path();
    folders.push(system_path("/usr/lib/wsl/lib"));
    folders
        .iter()
        .map(|folder| folder.join("nvidia-smi"))
        .find(|path| disk::is_executable(path))
}
