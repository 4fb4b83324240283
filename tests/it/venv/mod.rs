//! A venv in use: its activation scripts, its commands, and a project that has been moved.

mod activation;
mod edited_activation;
mod fetched_python;
mod moved;
mod scripts;

use crate::support::*;

/// An installed project that needs `a`, which has the command `greet`. Its index also has `extra`,
/// for pip to install.
fn installed(configure: impl FnOnce(&mut Project)) -> (Server, Project) {
    let entry_points = "[console_scripts]\ngreet = a.cli:main\n";
    let needed = Wheel::new("a 1")
        .file("a/cli.py", "def main(): print('hello')\n")
        .file("a-1.dist-info/entry_points.txt", entry_points);
    let server = index([needed, Wheel::new("extra 1")]);
    let mut project = Project::needing(&server, "a");
    configure(&mut project);
    project.run("install").ok();
    (server, project)
}

fn as_usual(_: &mut Project) {}

fn under_env_root(project: &mut Project) {
    project.set_path("GPUENV_ENV_ROOT", "../envs");
}

/// Makes the project's environment in a folder of this name, where later commands run.
fn in_folder(project: &mut Project, name: &str) {
    let folder = project.root.join(name);
    std::fs::rename(&project.folder, &folder).unwrap();
    project.folder = folder;
}
