//! `check`: which locks would run on a machine.

use crate::support::*;

const V100: &str = "[targets.lab]\ngpus = ['V100']\ndriver = '535'\n";
const H100: &str = "[targets.cluster]\ngpus = ['H100']\ndriver = '580'\n";
const CI: &str = "[targets.ci]\ngpus = []\n";

/// A folder with a lock for each of `projects`, and nothing else. Its index is gone.
fn locks(projects: &[(&str, &str, &str)]) -> Project {
    let server = index([
        torch("2.7.1", "12.6", "70 80 90"),
        torch("2.14.1", "13.0", "80 90 100"),
        Wheel::new("six 1"),
        backend(),
    ]);
    publish(&server, "ops", &["torch"], "");
    publish(&server, "plain", &["six"], "");
    publish(&server, "openai-whisper", &["torch"], "");
    let project = Project::new(&server, "");
    source_tree(&project, "lib", "lib", "1", &[]);
    for (name, needs, rest) in projects {
        let needs: Vec<_> = needs.split(", ").collect();
        project.write(
            &format!("{name}/gpuenv.toml"),
            format!("dependencies = {needs:?}\n{rest}"),
        );
        project
            .shell(&format!(
                "gpuenv -C {name} resolve && rm {name}/gpuenv.toml"
            ))
            .ok();
    }
    server.stop();
    project.shell("rm -r ../home/.cache").ok();
    project
}

fn first_target(ran: Ran) -> serde_json::Value {
    ran.json()["locks"][0]["targets"][0].clone()
}

#[test]
fn many_locks_give_one_table() {
    let both = format!("{CI}{V100}{H100}");
    let project = locks(&[
        ("old", "torch", V100),
        ("team", "torch", &both),
        ("kernels", "torch, ops", H100),
        ("web", "six", ""),
    ]);
    insta::assert_snapshot!(project.transcript("check */gpuenv.lock --gpu B200 --driver 580"));
    project.run("check team web --gpu B200 --driver 580").ok();
}

#[test]
fn a_driver_that_has_dropped_the_gpu_breaks_its_lock() {
    let project = locks(&[("old", "torch", V100), ("new", "torch", H100)]);
    let ran = project.run("check old new --driver 590 --json").exits(1);
    assert_eq!(ran.json()["locks"][1]["runs"], true);
    ran.says("driver 590 is too new for Tesla V100");
}

#[test]
fn the_oldest_driver_counts_the_builds_and_the_gpu() {
    let project = locks(&[
        ("old", "torch", V100),
        ("new", "torch", H100),
        ("web", "six", H100),
    ]);
    let oldest = |arguments| {
        first_target(project.run(&format!("check --json {arguments}")))["oldest-driver"].clone()
    };
    assert_eq!(oldest("old"), "525");
    assert_eq!(oldest("new"), "580");
    assert_eq!(oldest("web --gpu B200"), "570");
    project.run("check new --driver 535").exits(1).says("580");
}

#[test]
fn with_no_flag_it_is_about_this_machine() {
    let mut project = locks(&[(".", "torch", H100)]);
    project.on("580.65.06;NVIDIA A100=8.0").run("check").ok();
    project
        .on("535.104.05;Tesla V100=7.0")
        .run("check")
        .exits(1);
    project.run("check --gpu B200").ok();
}

#[test]
fn a_source_package_counts_only_if_it_may_have_kernels_for_other_gpus() {
    let assumed = format!("assume-runs = ['ops']\n{H100}");
    let project = locks(&[
        ("ops", "ops", H100),
        ("plain", "torch, plain", H100),
        ("assumed", "ops", &assumed),
    ]);
    project.run("check ops --gpu H200 --driver 580").ok();
    project
        .run("check ops --gpu A100 --driver 580")
        .exits(1)
        .says("ops is built from source");
    project
        .run("check plain assumed --gpu A100 --driver 580")
        .ok();
}

#[test]
fn a_source_package_that_is_known_to_have_no_kernels_does_not_count() {
    let project = locks(&[("speech", "openai-whisper", H100)]);
    project.run("check speech --gpu B200 --driver 580").ok();
}

#[test]
fn a_folder_of_which_the_lock_tells_nothing_is_named() {
    let project = locks(&[("own", "torch, lib @ ../lib", H100)]);
    let check = |gpu| {
        project
            .run(&format!("check own --gpu {gpu} --driver 580"))
            .ok()
    };
    check("B200").says("unless the build of lib compiles kernels");
    check("H100").never_says("lib");
}

#[test]
fn cpu_builds_do_not_count_for_a_gpu() {
    let project = locks(&[("ci", "six", CI)]);
    project
        .run("check ci --gpu A100")
        .exits(1)
        .says("CPU builds");
    project.run("check ci --cpu").ok();
}

#[test]
fn a_lock_that_cannot_be_read_is_named_and_the_others_are_judged() {
    let project = locks(&[("new", "torch", H100)]);
    project.write("bad.lock", "version = 1\n[[targets\n");
    let ran = project
        .run("check bad.lock absent.lock new --json")
        .exits(2);
    assert_eq!(ran.json()["locks"][2]["runs"], true);
    ran.says("bad.lock").says("absent.lock does not exist");
}
