//! Generations: each install makes a new environment beside the one that jobs may still be using.

use super::helpers::*;
use super::tool;
use crate::support::*;

const PRINT_VERSION: &str = "import a; print(a.__version__)";

fn installed_without_a_cache() -> (Server, Project) {
    let server = index([tool("1"), Wheel::new("a 1")]);
    let project = Project::needing(&server, "tool");
    project.run("install --no-cache").ok();
    (server, project)
}

/// The next upgrade retires a generation that is too large to delete while the user waits.
fn about_to_retire_a_large_generation() -> (Server, Project) {
    let (server, project) = installed();
    let fill = "mkdir .venv/__pycache__ && touch .venv/__pycache__/{1..3001}.pyc";
    project.shell(fill).ok();
    upgrade(&project, "2");
    (server, project)
}

#[test]
fn a_running_job_keeps_its_generation_through_installs_and_prunes() {
    let (_server, project) = installed();
    let job = Job::start(&project, PRINT_VERSION);
    let upgrades = ". .venv/bin/activate; \
                    for v in 2 3 4; do gpuenv add a==$v && gpuenv install; done >&2; \
                    gpuenv cache prune --all >&2; \
                    python -c 'import a; print(a.__version__)'";
    project.shell(upgrades).ok().says("4\n");
    // The newest, the one before it, and the job's.
    assert_eq!(generations(&project), 3);

    assert_eq!(job.finish(), "1");
    project.run("install").ok();
    assert_eq!(generations(&project), 2);
}

#[test]
fn a_job_that_cannot_write_to_the_project_keeps_its_generation() {
    let (_server, mut project) = installed();
    project
        .unprivileged(NOBODY)
        .shell("chmod -R a-w .gpuenv")
        .ok();
    let job = Job::start(&project, PRINT_VERSION);
    project.shell("chmod -R u+w .gpuenv").ok();
    upgrade(&project, "2 3 4");
    assert_eq!(job.finish(), "1");
    project.run("install").ok();
    assert_eq!(generations(&project), 2);
}

#[test]
fn a_generation_whose_users_cannot_be_listed_is_kept() {
    let (_server, mut project) = installed();
    project.unprivileged(NOBODY);
    let job = Job::start(&project, PRINT_VERSION);
    project.shell("chmod 0 .venv/gpuenv/.users").ok();
    upgrade(&project, "2 3 4");
    assert_eq!(job.finish(), "1");
}

#[test]
fn a_generation_is_kept_while_another_targets_links_cannot_be_read() {
    let (_server, mut project) = installed();
    let share = "mkdir .gpuenv/other && ln -s ../local/$(readlink .gpuenv/local/current) \
                 .gpuenv/other/current && chmod 0 .gpuenv/other";
    project.unprivileged(NOBODY).shell(share).ok();
    upgrade(&project, "2 3 4");
    let run =
        format!("chmod 700 .gpuenv/other && .gpuenv/other/current/bin/python -c '{PRINT_VERSION}'");
    assert_eq!(project.shell(&run).ok().stdout, "1\n");
}

#[test]
fn a_python_that_a_program_recorded_leads_to_the_current_environment() {
    let (_server, project) = installed();
    let python = project.python("import sys; print(sys.executable)");
    upgrade(&project, "2 3 4 5");
    let ran = project.shell(&format!("{python} -c '{PRINT_VERSION}'"));
    assert_eq!(ran.ok().stdout, "5\n");
}

#[test]
fn a_script_that_was_copied_out_of_the_environment_keeps_working() {
    let (_server, project) = installed();
    let script = "gpuenv add tool && gpuenv install && cp .venv/bin/tool ../bin";
    project.shell(script).ok();
    upgrade(&project, "2 3 4");
    project.shell("tool").ok().says("1 []");
}

#[test]
fn a_large_generation_is_out_of_the_project_at_once_and_deleted_later() {
    let (_server, project) = about_to_retire_a_large_generation();
    upgrade(&project, "3");
    let found = project.shell("find . -name 3001.pyc").ok();
    assert_eq!(found.stdout, "");
    assert!(project.path("../home/.cache/gpuenv/trash-v1").exists());
    project.shell("rm -r .gpuenv").ok();
    project.wait_until_there_is_no_trash();
}

#[test]
fn a_deletion_that_was_killed_is_finished_by_the_next_install() {
    let (_server, project) = installed();
    project
        .write(".gpuenv/local/.trash-host-7-7.0/file", "")
        .write("../home/.cache/gpuenv/trash-v1/.trash-host-7-7.0/file", "")
        .run("install")
        .ok();
    project.wait_until_there_is_no_trash();
}

#[test]
#[ignore = "needs root"]
fn an_install_that_can_start_no_process_deletes_a_large_generation_itself() {
    require_root();
    let (_server, mut project) = about_to_retire_a_large_generation();
    // `ulimit -u` counts all the processes of a user, so this one must have no others.
    project.unprivileged(54_322).run("add a==3").ok();
    project.run("python list").ok();
    project
        .shell("ulimit -u 1 && exec \"$GPUENV\" install")
        .ok();
    assert_eq!(project.shell("find .. -name 3001.pyc").ok().stdout, "");
}

#[test]
fn no_cache_leaves_no_wheels_in_the_cache() {
    let (_server, project) = installed_without_a_cache();
    project.shell("ls ../home/.cache/gpuenv/wheels-v1").exits(2);
}

#[test]
fn unchanged_packages_come_from_the_generation_before() {
    let (server, project) = installed_without_a_cache();
    server.forget();
    project
        .shell("gpuenv add a && gpuenv install && gpuenv run tool && gpuenv run helper")
        .ok();
    // Range requests only read its metadata.
    for request in server.requests("tool-1") {
        assert!(request.headers.contains_key("range"));
    }
}
