//! What an unprivileged user gets: a standard venv, and `run` to use it.

use super::tool;
use crate::support::*;

fn install_tool() -> (Server, Project, Ran) {
    let server = index([tool("1")]);
    let mut project = Project::needing(&server, "tool");
    let installed = project.unprivileged(NOBODY).run("sync").ok();
    (server, project, installed)
}

#[test]
fn sync_is_install_and_lists_what_it_added() {
    let (_server, _project, installed) = install_tool();
    installed.says("+ tool 1");
}

#[test]
fn activate_puts_scripts_and_pip_in_reach_and_deactivate_undoes_it() {
    let (_server, project, _) = install_tool();
    let script = ". .venv/bin/activate && helper && python -c 'import pip' && \
                  deactivate && ! command -v helper";
    project.shell(script).ok().says("helped");
}

#[test]
fn every_file_of_a_wheel_is_installed_and_recorded() {
    let (_server, project, _) = install_tool();
    assert_eq!(project.read(".venv/share/tool.txt"), "shared");
    let listed = project.python(
        "import importlib.metadata as m; d = m.distribution('tool'); \
         print(d.read_text('INSTALLER'), all(f.locate().exists() for f in d.files), len(d.files))",
    );
    assert_eq!(listed, "gpuenv\n True 10");
}

#[test]
fn run_passes_on_the_arguments_and_the_exit_code() {
    let (_server, project, _) = install_tool();
    project
        .run("run tool --json 'a b'")
        .ok()
        .says("1 ['--json', 'a b']");
    project.run("run sh -c 'exit 7'").exits(7);
}

#[test]
fn run_names_a_command_that_does_not_exist() {
    let (_server, project, _) = install_tool();
    project
        .run("run no-such-command")
        .exits(2)
        .says("no-such-command");
}

#[test]
fn an_environment_that_was_used_is_up_to_date_without_a_request() {
    let (server, project, _) = install_tool();
    project
        .shell(". .venv/bin/activate && tool && helper && python -c 'import pip'")
        .ok();
    server.forget();
    project.run("install").ok().says("up to date");
    assert!(server.requests("").is_empty());
}

#[test]
fn a_folder_name_with_shell_syntax_is_quoted_in_scripts() {
    let server = index([tool("1")]);
    let project = Project::new(&server, "");
    project.write(
        "it's $(touch hacked) `x` \\N \"b\"/gpuenv.toml",
        "dependencies = ['tool']",
    );
    let script = "cd it* && gpuenv install && . .venv/bin/activate && tool && helper && \
                  echo \"${PS1@P}\"";
    project.shell(script).ok().says("1 []").says("helped");
    project.shell("find .. -name hacked | grep .").exits(1);
}

#[test]
fn a_venv_that_gpuenv_did_not_make_is_left_alone() {
    let server = index([Wheel::new("a 1")]);
    let project = Project::needing(&server, "a");
    project
        .write(".venv/mine", "x")
        .write(".gpuenv/local/notes/mine", "x")
        .run("install")
        .ok()
        .says("leaves it alone");
    assert_eq!(project.read(".venv/mine"), "x");
    assert_eq!(project.read(".gpuenv/local/notes/mine"), "x");
    assert_eq!(project.python("import a; print(a.__version__)"), "1");
}
