//! Two packages that own one file.

use crate::support::*;

/// Its `common/x.py` names its owner. Its `common/same.py` is the same in every package.
fn owner(spec: &str) -> Wheel {
    Wheel::new(spec)
        .file("common/same.py", "")
        .file("common/x.py", format!("owner = '{spec}'"))
}

fn install_two_owners() -> (Server, Project, Ran) {
    let server = index([owner("a 1"), owner("b 1")]);
    let project = Project::needing(&server, "b, a");
    let installed = project.run("install").ok();
    (server, project, installed)
}

fn nccl(spec: &str, archs: &str) -> Wheel {
    Wheel::new(spec).library("nvidia/nccl/lib/libnccl.so.2", &Library::kernels(archs))
}

#[test]
fn a_clash_is_a_warning_that_names_the_file_that_differs_and_the_fix() {
    let (_server, _project, installed) = install_two_owners();
    installed
        .says("a and b both own common/x.py;")
        .says("exclude");
}

#[test]
fn a_clash_over_what_is_left_of_two_repositories_is_no_warning() {
    let untidy = |spec: &str| {
        Wheel::new(spec)
            .file("build_backend.py", spec)
            .file("tests/__init__.py", spec)
            .file("LICENSE", spec)
    };
    let server = index([untidy("flashinfer-python 1"), untidy("other 1")]);
    Project::needing(&server, "flashinfer-python, other")
        .run("install")
        .ok()
        .never_says("exclude")
        .never_says("both own");
}

#[test]
fn the_first_name_wins_and_the_environment_stays_up_to_date() {
    let (_server, project, _) = install_two_owners();
    project.run("install").ok().says("up to date");
    assert_eq!(
        project.python("import common.x; print(common.x.owner)"),
        "a 1"
    );
}

#[test]
fn removing_the_winner_restores_the_other_owners_files() {
    let (_server, project, _) = install_two_owners();
    project.shell("gpuenv remove a && gpuenv install").ok();
    assert_eq!(
        project.python("import common.x, common.same; print(common.x.owner)"),
        "b 1"
    );
}

#[test]
fn a_clash_between_nvidia_libraries_is_an_error() {
    let server = index([
        nccl("nvidia-nccl-cu12 2.1", "80"),
        nccl("nvidia-nccl-other 2.1", "90"),
    ]);
    Project::needing(&server, "nvidia-nccl-cu12, nvidia-nccl-other")
        .run("install")
        .exits(1)
        .says("both own nvidia/nccl/lib/libnccl.so.2");
}
