//! The `.venv` link: whose it is, and what git makes of it.

use super::helpers::*;
use crate::support::*;

const NEW_REPOSITORY: &str = "git init -q && echo .venv/ > .gitignore && git add -A && \
                              git -c user.name=a -c user.email=a@example.org commit -qm a";

/// What `git add -A` stages in the current folder's repository after `script`.
fn staged_after(script: &str) -> String {
    let server = releases();
    let project = Project::needing(&server, "a");
    let script = format!("{{ {script}; }} >&2 && git add -A && git diff --cached --name-only");
    project.shell(&script).ok().stdout
}

#[test]
fn a_link_that_the_user_made_is_left_alone() {
    let server = releases();
    for target in [
        "../x/envs/current",
        "/nowhere/current",
        "../other/.gpuenv/local/current",
    ] {
        let project = Project::needing(&server, "a");
        project
            .write("../x/envs/current/pyvenv.cfg", "")
            .shell(&format!("ln -s {target} .venv && gpuenv install"))
            .ok()
            .says("leaves it alone");
        let link = project.path(".venv").read_link().unwrap();
        assert_eq!(link.to_str(), Some(target));
    }
}

#[test]
fn the_users_own_link_to_the_environment_is_no_cause_for_a_warning() {
    let (_server, project) = installed();
    let script = "ln -sfn $PWD/.gpuenv/local/current .venv && gpuenv install";
    project.shell(script).ok().never_says("warning");
    assert!(project.path(".venv").read_link().unwrap().is_absolute());
}

#[test]
fn git_does_not_stage_the_link() {
    let staged = staged_after(&format!("{NEW_REPOSITORY} && gpuenv install"));
    assert_eq!(staged, "gpuenv.lock\n");
}

#[test]
fn git_does_not_stage_the_link_of_a_project_in_a_subfolder() {
    let script =
        format!("mkdir 'a [1]' && mv gpuenv.toml a* && {NEW_REPOSITORY} && gpuenv -C a* install");
    assert_eq!(staged_after(&script), "a [1]/gpuenv.lock\n");
}

#[test]
fn git_does_not_stage_the_link_in_a_linked_work_tree() {
    let script =
        format!("{NEW_REPOSITORY} && git worktree add ../tree && cd ../tree && gpuenv install");
    assert_eq!(staged_after(&script), "gpuenv.lock\n");
}

#[test]
fn an_install_with_nothing_to_do_tells_a_new_repository_of_the_link() {
    let staged = staged_after("gpuenv install && git init -q && gpuenv install");
    assert_eq!(staged, "gpuenv.lock\ngpuenv.toml\n");
}
