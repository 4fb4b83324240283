//! Installing every target from a machine without a GPU, and running jobs in the environments.

use super::TARGETS;
use crate::support::*;

fn install_all_targets() -> (Server, Project, Ran) {
    let server = torch_history("2.14.1");
    let project = Project::new(&server, TARGETS);
    let installed = project.run("install --all-targets").ok();
    (server, project, installed)
}

#[test]
fn without_a_gpu_install_points_to_all_targets() {
    let server = torch_history("2.14.1");
    let project = Project::new(&server, TARGETS);
    project.run("install").exits(2).says("--all-targets");
}

#[test]
fn targets_with_one_solution_share_an_environment() {
    let (_server, project, installed) = install_all_targets();
    installed.says("in the same environment as a");
    assert_eq!(
        project
            .shell("ls -d .gpuenv/*/gen-*")
            .stdout
            .lines()
            .count(),
        2
    );
}

#[test]
fn fifty_jobs_start_at_once_while_the_environment_is_replaced() {
    let (_server, mut project, _) = install_all_targets();
    let job =
        "gpuenv run python -c 'import sys, torch; sys.stdout.write(torch.__version__ + chr(10))'";
    let script = format!(
        "for n in $(seq 50); do {job} & done; \
         gpuenv add numpy >&2; gpuenv install --all-targets >&2; wait"
    );
    let ran = project.on("570.86.15;Tesla V100=7.0").shell(&script).ok();
    assert_eq!(ran.stdout, "2.14.1+cu126\n".repeat(50));
}
