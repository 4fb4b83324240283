//! Activation scripts that 0.1.0 wrote, and those that the user has added to.

use super::{as_usual, installed};
use crate::support::*;

/// An installed project, whose activation scripts are those that 0.1.0 wrote for the fixtures.
fn with_scripts_of_format_1() -> (Server, Project) {
    let (server, project) = installed(as_usual);
    let snapshot = include_str!("../../../fixtures/format-1/installed.jsonl");
    for line in snapshot.lines() {
        let entry: serde_json::Value = serde_json::from_str(line).unwrap();
        let path = entry["path"].as_str().unwrap_or_default();
        if let Some((_, suffix)) = path.split_once("/bin/activate") {
            let text = entry["text"].as_str().unwrap();
            project.write(&format!(".venv/bin/activate{suffix}"), text);
        }
    }
    project
        .shell("rm -f .venv/gpuenv/*.sh .venv/gpuenv/*.txt")
        .ok();
    (server, project)
}

#[test]
#[ignore = "needs tcsh"]
fn an_install_with_nothing_else_to_do_mends_the_csh_script_of_format_1() {
    require("tcsh");
    let (_server, project) = with_scripts_of_format_1();
    project.run("install").ok().says("up to date");
    project.write(
        "job",
        "source .venv/bin/activate.csh\npython -c 'import a'\n",
    );
    project.shell("tcsh -fe job").ok();
}

#[test]
fn mending_a_script_of_format_1_keeps_the_lines_at_its_end() {
    let (_server, project) = with_scripts_of_format_1();
    project.shell("echo MINE=kept >>.venv/bin/activate").ok();
    project.run("install").ok();
    let script = ". .venv/bin/activate && python -c 'import a' && echo $MINE";
    project.shell(script).ok().says("kept");
}

#[test]
fn a_script_of_format_1_that_was_edited_inside_is_left_alone() {
    let (_server, project) = with_scripts_of_format_1();
    let edited = format!("module load cuda\n{}", project.read(".venv/bin/activate"));
    project.write(".venv/bin/activate", &edited);
    project.run("install").ok();
    assert_eq!(project.read(".venv/bin/activate"), edited);
}

#[test]
fn lines_at_the_end_of_a_script_come_along_to_each_new_generation_once() {
    let (_server, project) = installed(as_usual);
    project.shell("echo 'echo mine' >>.venv/bin/activate").ok();
    for dependencies in ["['a', 'extra']", "['a']"] {
        let manifest = format!("dependencies = {dependencies}");
        project.write("gpuenv.toml", manifest).run("install").ok();
    }
    assert_eq!(project.shell(". .venv/bin/activate").ok().stdout, "mine\n");
}
