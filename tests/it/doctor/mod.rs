//! `doctor`: each finding, on environments like those that users reported.

mod builds;
mod driver;
mod environments;
mod error_table;
mod fixes;
mod imports;
mod isolation;
mod limits;
mod mismatches;
mod pastes;
mod reports;
mod run;
mod shadowing;

use crate::support::*;

const A100: &str = "570.86.15;NVIDIA A100=8.0";

/// An active venv on `machine`, into which pip has installed `wheels`. Its index is gone.
fn venv(machine: &str, wheels: &[Wheel]) -> Project {
    venv_with_index(&Server::new(), machine, wheels)
}

fn venv_with_index(server: &Server, machine: &str, wheels: &[Wheel]) -> Project {
    let mut project = Project::new(server, "");
    project.shell("python3 -m venv --without-pip .venv").ok();
    for wheel in wheels {
        wheel.unpack(&project.site());
    }
    project.set_path("VIRTUAL_ENV", ".venv").on(machine);
    project
}

/// The codes of the findings of `doctor --json`, which must exit with 1 only if one is an error.
fn codes(ran: Ran) -> String {
    let is_error = ran.each("findings", "severity").contains("error");
    ran.exits(is_error.into()).each("findings", "code")
}

fn findings(project: &Project) -> String {
    codes(project.run("doctor --json"))
}

/// A torch that runs on everything from a P100 to an H100.
fn modern_torch() -> Wheel {
    torch("2.7.1", "12.6", "60 70 80 90")
}

/// Sets `LD_LIBRARY_PATH` to these folders.
fn set_library_path(project: &mut Project, folders: [&str; 2]) {
    let path = std::env::join_paths(folders.map(|folder| project.path(folder))).unwrap();
    project.set("LD_LIBRARY_PATH", path);
}
