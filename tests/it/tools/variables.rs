//! The manifest's `env`, under `run`. `venv/activation.rs` has the shells.

use super::{output, with_tools};

#[test]
fn run_sets_the_projects_variables_and_then_the_targets_with_no_install_between() {
    let (_server, mut project) = with_tools("");
    let target = "[targets.t]\ngpus = []\n";
    project.write("gpuenv.toml", target).run("install").ok();
    let env = "env = { B = '${SCRATCH}/hf', A = '${B}/a', THREADS = 4 }";
    project.write(
        "gpuenv.toml",
        format!("{env}\n{target}[targets.t.env]\nTHREADS = '${{THREADS}}2'"),
    );
    project.set("SCRATCH", "/scratch");
    assert_eq!(output(&project, "printenv A THREADS"), "/scratch/hf/a\n42");
    project.run("resolve --locked").ok();

    project.run("install").ok();
    project
        .write("gpuenv.toml", target)
        .run("run printenv A")
        .exits(1);
}

#[test]
fn a_value_that_needs_an_unset_variable_is_left_out_with_a_warning() {
    let (_server, project) = with_tools("");
    project
        .write("gpuenv.toml", "env = { HF_HOME = '${SCRATCH}/hf' }")
        .run("install")
        .ok();
    project
        .run("run printenv HF_HOME")
        .exits(1)
        .says("HF_HOME is left as it is, since SCRATCH is not set");
}

#[test]
fn a_name_that_is_no_variables_is_refused_with_its_line() {
    let (_server, project) = with_tools("");
    for (entry, cause) in [
        ("'A;id' = '1'", "not the name of a variable"),
        ("VIRTUAL_ENV = '/'", "cannot be set"),
        ("A = [1]", "in quotes"),
    ] {
        project
            .write("gpuenv.toml", format!("[env]\n{entry}"))
            .run("resolve")
            .exits(2)
            .says(cause)
            .says(entry);
    }
}
