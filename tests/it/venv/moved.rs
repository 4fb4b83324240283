//! `run`, `doctor` and the environment's commands in a project that was moved or copied.

use super::{as_usual, installed, under_env_root};
use crate::support::*;

const COPY_COMMANDS: [&str; 3] = ["cp -r", "cp -rL", "cp -al"];

/// Calls `check` in a copy of an installed project, for each way to copy and to keep environments.
fn in_each_copy(check: impl Fn(&Project)) {
    for configure in [as_usual, under_env_root] {
        let (_server, mut project) = installed(configure);
        let original = project.site();
        for (number, command) in COPY_COMMANDS.iter().enumerate() {
            let script = format!("{command} ../project ../copy{number}");
            project.shell(&script).ok();
            project.folder = project.root.join(format!("copy{number}"));
            check(&project);
            assert!(!original.join("extra").exists(), "after {command}");
        }
    }
}

fn moved(configure: fn(&mut Project)) -> (Server, Project) {
    let (server, mut project) = installed(configure);
    super::in_folder(&mut project, "moved");
    (server, project)
}

fn assert_all_is_well(project: &Project, prefix: &str) {
    let script = format!(
        "{prefix} gpuenv run python -c 'import a' && gpuenv doctor --cpu && .venv/bin/pip --version"
    );
    project.shell(&script).ok().never_says("moved or copied");
}

#[test]
fn run_in_a_copy_refuses_and_says_to_install() {
    in_each_copy(|copy| {
        copy.run("run pip install extra")
            .exits(1)
            .says("moved or copied")
            .says("gpuenv install");
    });
}

#[test]
fn pip_in_a_copy_refuses_and_says_to_install() {
    in_each_copy(|copy| {
        let ran = copy.shell(".venv/bin/pip install extra");
        ran.exits(1).says("gpuenv install");
    });
}

#[test]
fn a_command_in_a_copy_refuses_and_says_to_install() {
    in_each_copy(|copy| {
        let ran = copy.shell(".venv/bin/greet");
        ran.exits(1).says("gpuenv install").never_says("hello");
    });
}

#[test]
fn a_command_that_was_put_on_the_path_runs_even_from_a_copys_folder() {
    in_each_copy(|copy| {
        let script = "cp ../project/.venv/bin/greet ../bin && greet";
        copy.shell(script).ok().says("hello");
    });
}

#[test]
fn a_command_that_is_started_by_a_usual_path_asks_nobody() {
    for configure in [as_usual, under_env_root] {
        let (_server, project) = installed(configure);
        let script = ". .venv/bin/activate && echo 'exit 1' >.venv/gpuenv/locate.sh && \
                      greet && .venv/bin/greet && gpuenv run greet";
        project.shell(script).ok();
    }
}

#[test]
fn doctor_in_a_copy_finds_the_environment_moved() {
    in_each_copy(|copy| {
        for arguments in ["", "--env .venv", "--env .venv/bin/python"] {
            let ran = copy.run(&format!("doctor --json {arguments}")).exits(1);
            assert_eq!(ran.each("findings", "code"), "environment-moved");
            assert_eq!(ran.each("findings", "fix"), "gpuenv install");
        }
    });
}

#[test]
fn after_an_install_a_copy_has_an_environment_of_its_own() {
    in_each_copy(|copy| {
        copy.run("install").ok();
        assert_all_is_well(copy, "");
        copy.run("run pip install extra").ok();
        assert!(copy.site().join("extra").exists());
        copy.run("run pip uninstall -y extra").ok();
    });
}

#[test]
fn run_and_doctor_notice_a_move() {
    for configure in [as_usual, under_env_root] {
        let (_server, project) = moved(configure);
        project.run("run true").exits(1).says("moved or copied");
        project.run("doctor").exits(1).says("environment-moved");
    }
}

#[test]
fn a_link_at_the_old_place_is_no_move() {
    let (_server, project) = moved(as_usual);
    project.shell("ln -s moved ../project").ok();
    assert_all_is_well(&project, "");
}

#[test]
fn a_link_to_the_project_is_no_move() {
    for configure in [as_usual, under_env_root] {
        let (_server, project) = installed(configure);
        assert_all_is_well(&project, "ln -s project ../alias && cd ../alias &&");
    }
}

#[test]
#[ignore = "needs root"]
fn a_bind_mount_of_the_project_is_no_move() {
    require_root();
    let (_server, project) = installed(as_usual);
    let script = "mkdir ../mount && unshare -m sh -ec 'mount --bind . ../mount; cd ../mount; \
                  $GPUENV run pip --version; $GPUENV doctor; . .venv/bin/activate'";
    project.shell(script).ok().never_says("moved or copied");
}

#[test]
fn run_warns_in_a_copy_that_shares_its_environments_through_the_users_link() {
    let (_server, project) = installed(|project| {
        project.shell("mkdir ../big && ln -s ../big .gpuenv").ok();
    });
    assert_eq!(project.run("run true").ok().stderr, "");
    let ran = project.shell("cp -r . ../copy && cd ../copy && gpuenv run true");
    ran.ok().says("this is also the environment of");
}

#[test]
fn forgetting_the_env_root_is_no_move() {
    let (_server, mut project) = installed(under_env_root);
    project.unset("GPUENV_ENV_ROOT");
    project.run("run true").exits(1).says("is not installed");
}

#[test]
fn a_pip_script_that_was_put_on_the_path_still_runs() {
    let (_server, project) = installed(as_usual);
    let script = "cp .venv/bin/pip ../bin/copied && ln -s $PWD/.venv/bin/pip ../bin/linked && \
                  copied --version && linked --version";
    project.shell(script).ok();
}
