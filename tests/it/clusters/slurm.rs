//! `detect --slurm`, with scripts that stand in for Slurm's commands.

use crate::support::*;

/// Records its arguments, drops the options, and runs the rest here.
const SRUN: &str = r#"echo "$@" >> asked; while [ "${1#--}" != "$1" ]; do shift; done; exec "$@""#;

/// A cluster whose GPUs have no type, and are told apart by their nodes' features.
fn with_features() -> Project {
    let project = Project::new(&Server::new(), "");
    let sinfo = "echo 'gpu*|gpu:4|skylake,v100'; echo 'gpu*|gpu:4|rome,ib,a100'";
    project.script("../bin/sinfo", sinfo);
    project.script("../bin/srun", SRUN);
    project
}

/// Saves the targets of a cluster that has A100s, and GPUs of a type with the opaque name `nv`.
fn save_with_an_unknown_gpu_type() -> (Project, Ran) {
    let project = Project::new(&Server::new(), "");
    let sinfo = "echo 'gpu*|gpu:a100:4(S:0-1),gpu:nv:2'; echo 'cpu|(null)'";
    project.script("../bin/sinfo", sinfo);
    let saved = project.run("detect --slurm --save --driver 550");
    (project, saved)
}

#[test]
fn a_machine_without_slurm_says_so() {
    let project = Project::new(&Server::new(), "");
    let bin = project.path("../bin");
    project
        .shell(&format!("PATH={} gpuenv detect --slurm", bin.display()))
        .exits(3)
        .says("Slurm is not on this machine");
}

#[test]
fn an_unknown_gpu_type_points_to_probe() {
    let (_project, saved) = save_with_an_unknown_gpu_type();
    saved.exits(2).says("`nv` is not a GPU").says("--probe");
}

#[test]
fn known_gpu_types_are_saved_despite_an_unknown_one() {
    let (project, _) = save_with_an_unknown_gpu_type();
    assert_eq!(
        project.read("gpuenv.toml"),
        "[targets.a100]\ngpus = [\"A100\"]\ndriver = \"550\"\n"
    );
}

#[test]
fn probe_runs_a_job_on_the_unknown_gpu_type_under_the_given_account() {
    let (mut project, _) = save_with_an_unknown_gpu_type();
    project.script("../bin/srun", SRUN);
    project
        .on("550.54.14;Tesla T4=7.5")
        .run("detect --slurm --probe --account lab")
        .ok()
        .says("Tesla T4");
    assert!(
        project
            .read("asked")
            .contains("--gres=gpu:nv:1 --partition=gpu --account=lab")
    );
}

#[test]
fn listing_warns_of_each_type_whose_name_does_not_tell_its_gpu() {
    let project = Project::new(&Server::new(), "");
    project.script("../bin/sinfo", "echo 'gpu|gpu:rtx6000:2,gpu:zz:2'");
    let listed = project.run("detect --slurm --json").ok();
    assert_eq!(listed.each("warnings", "code"), "ambiguous-gpu unknown-gpu");
}

#[test]
fn node_features_give_a_target_for_each_gpu() {
    let project = with_features();
    project.run("detect --slurm --save --driver 550").ok();
    let manifest = project.read("gpuenv.toml");
    assert!(
        manifest.contains("[targets.v100]\ngpus = [\"Tesla V100\"]"),
        "{manifest}"
    );
    assert!(
        manifest.contains("[targets.a100]\ngpus = [\"A100\"]"),
        "{manifest}"
    );
}

#[test]
fn a_constraint_leaves_out_the_nodes_that_lack_it() {
    let listed = with_features().run("detect --slurm --json --constraint ib");
    assert_eq!(listed.ok().each("types", "constraint"), "a100");
}

#[test]
fn a_probe_asks_for_the_feature_with_the_given_constraint_and_qos() {
    let mut project = with_features();
    project
        .on("550.54.14;NVIDIA A100=8.0")
        .run("detect --slurm --probe --qos debug --constraint ib")
        .ok();
    let asked = project.read("asked");
    assert!(
        asked.contains("--qos=debug --constraint=ib&a100"),
        "{asked}"
    );
}
