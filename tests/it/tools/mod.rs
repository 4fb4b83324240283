//! conda-forge's packages, from a loopback channel, and the variables that a project sets.

mod bad_packages;
mod builds;
mod installing;
mod libraries;
mod locking;
mod nvcc;
mod prebuilt;
mod variables;

use crate::support::*;

/// A project that needs the wheel `a` and `tools`. Its channel has two releases of `ffmpeg`, which
/// needs `x264`.
fn with_tools(tools: &str) -> (Server, Project) {
    let server = index([Wheel::new("a 1")]);
    for version in ["7.1", "8.0"] {
        server.add_tool(&Tool::new(&format!("ffmpeg {version}")).needs("x264 >=1"));
    }
    server.add_tool(&Tool::new("x264 1").bz2());
    let project = Project::new(&server, &manifest(tools));
    (server, project)
}

fn manifest(tools: &str) -> String {
    format!("dependencies = ['a']\ntools = [{tools}]\n")
}

/// The first target's list of tools with this key, like `ffmpeg 8.0, x264 1`.
fn listed(project: &Project, key: &str) -> String {
    let json = project.run("tree --json").ok().json();
    let tools = json["targets"][0][key].as_array().into_iter().flatten();
    let tools: Vec<_> = tools
        .map(|tool| format!("{} {}", tool["name"], tool["version"]))
        .collect();
    tools.join(", ").replace('"', "")
}

fn output(project: &Project, command: &str) -> String {
    project
        .run(&format!("run {command}"))
        .ok()
        .stdout
        .trim()
        .to_owned()
}
