//! Packages that are built from source for a target's GPUs, on a machine with another GPU.

use crate::support::*;

const A100: &str = "570.86.15;NVIDIA A100=8.0";
const H100: &str = "570.86.15;NVIDIA H100=9.0";
const TARGET: &str = "[targets.old]\ngpus = ['v100', 'a100']\ndriver = '570'\n";
const REASON: &str = "ext 1 has no kernels for 9.0";

/// A project whose package ext compiles kernels for 7.0 and 8.0.
fn with_extension() -> (Server, Project) {
    let server = index([backend()]);
    let library = Library::kernels("70 80");
    let setup = format!(
        "files['kernels.so'] = open({:?}, 'rb').read()",
        library.path()
    );
    publish(&server, "ext", &[], &setup);
    let manifest = format!("dependencies = ['ext']\nbuild.ext.cuda = false\n{TARGET}");
    let project = Project::new(&server, &manifest);
    (server, project)
}

fn installed_on_an_a100() -> (Server, Project) {
    let (server, mut project) = with_extension();
    project.on(A100).run("install").ok();
    (server, project)
}

#[test]
fn a_first_install_is_refused_once_the_build_shows_that_it_does_not_run_here() {
    let (_server, mut project) = with_extension();
    let ran = project.on(H100).run("install").exits(1);
    ran.says(REASON).says("detect --save");
    assert!(!project.path(".venv").exists());
}

#[test]
fn an_installed_target_is_not_chosen_where_its_extension_does_not_run() {
    let (_server, mut project) = installed_on_an_a100();
    for command in ["install", "run true"] {
        project.on(H100).run(command).exits(1).says(REASON);
    }
}

#[test]
fn a_target_that_is_named_only_warns() {
    let (_server, mut project) = installed_on_an_a100();
    for command in ["install --target old", "run --target old true"] {
        project.on(H100).run(command).ok().says(REASON);
    }
}

#[test]
fn run_passes_over_an_installed_target_for_the_one_that_builds_for_this_gpu() {
    let (_server, mut project) = installed_on_an_a100();
    project.on(H100).run("detect --save new").ok();
    project.run("resolve").ok();
    project
        .run("run true")
        .exits(1)
        .says("install --target new");
}

#[test]
fn a_later_gpu_of_the_same_family_takes_the_target() {
    let (_server, mut project) = installed_on_an_a100();
    project.on("570.86.15;RTX 3090=8.6");
    project.run("run true").ok().never_says("warning");
}

#[test]
fn a_source_package_without_kernels_runs_on_any_gpu() {
    let server = index([backend()]);
    publish(&server, "ext", &[], "");
    let manifest = format!("dependencies = ['ext']\nbuild.ext.cuda = false\n{TARGET}");
    let mut project = Project::new(&server, &manifest);
    project.on(H100).run("install").ok().never_says("warning");
    project.run("run true").ok().never_says("warning");
}

#[test]
fn the_kernels_that_an_editable_build_leaves_in_its_folder_count() {
    let server = index([backend()]);
    let mut project = Project::new(
        &server,
        &format!("dependencies = ['-e ext @ ./ext']\n{TARGET}"),
    );
    source_tree(&project, "ext", "ext", "1", &[]);
    project.write("ext/kernels.so", Library::kernels("70 80").bytes());
    project.on(A100).run("install").ok();
    project.on(H100).run("run true").exits(1).says(REASON);
}
