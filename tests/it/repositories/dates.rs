//! `as-of`: where the date comes from, and what it holds.

use super::*;

fn server() -> Server {
    Server::with([
        torch("1.12.0", "10.2", "37 50 60 70").dated("2022-06-28"),
        torch("2.0.1", "11.7", "37 50 60 70 75 80 86").dated("2023-05-08"),
        torch("2.1.0", "12.1", "50 60 70 75 80 86 90").dated("2023-10-04"),
        torch("2.7.1", "12.6", "50 60 70 75 80 86 90").dated("2025-06-04"),
        release("timm 0.5", "2022-01-01").needs("torch"),
        release("timm 0.6", "2022-07-10").needs("torch"),
        release("timm 1.0", "2024-05-01").needs("torch"),
        release("certifi 2022", "2022-01-01"),
        release("certifi 2025", "2025-01-01"),
    ])
}

fn of_2022(server: &Server, needs: &str) -> Project {
    let needs: Vec<_> = needs.split(", ").collect();
    let mut project = Project::new(
        server,
        &format!("as-of = '2022-08-01'\ndependencies = {needs:?}\n"),
    );
    project.set("GPUENV_PYTORCH_URL", "off");
    project
}

#[test]
fn each_package_takes_its_newest_release_of_that_day() {
    let server = server();
    assert_eq!(
        of_2022(&server, "torch, timm").resolved(V100),
        "timm 0.6, torch 1.12.0"
    );
}

#[test]
fn a_newer_gpu_gets_the_oldest_torch_that_runs_and_moves_nothing_else() {
    let server = server();
    let project = of_2022(&server, "torch, timm");
    project
        .run(&format!("resolve {H100}"))
        .ok()
        .says("torch is 2.1.0, from after 2022-08-01");
    assert_eq!(project.resolved(H100), "timm 0.6, torch 2.1.0");
}

#[test]
fn a_bound_beyond_the_day_takes_the_oldest_release_that_meets_it() {
    let server = server();
    assert_eq!(of_2022(&server, "torch>=2").resolved(V100), "torch 2.0.1");
}

#[test]
fn certificates_are_always_current() {
    let server = server();
    assert_eq!(of_2022(&server, "certifi").resolved(V100), "certifi 2025");
}

#[test]
fn why_names_the_date_and_what_overruled_it() {
    let server = server();
    let project = of_2022(&server, "torch, timm");
    project.resolved(H100);
    project
        .run("why timm")
        .ok()
        .says("`as-of` prefers the releases of 2022-08-01, and it is the newest");
    project
        .run("why torch")
        .ok()
        .says("the oldest later one that works")
        .says("9.0");
}

#[test]
fn an_upgrade_says_that_the_date_holds_things() {
    let server = server();
    let project = of_2022(&server, "timm");
    project.resolved(V100);
    let ran = project.run(&format!("resolve --upgrade {V100}")).ok();
    ran.says("`as-of` holds packages at the releases of 2022-08-01");
}

#[test]
fn removing_the_date_makes_the_lock_stale() {
    let server = server();
    let project = of_2022(&server, "timm");
    project.resolved(V100);
    project.write("gpuenv.toml", "dependencies = ['timm']");
    project.run(&format!("resolve --locked {V100}")).exits(1);
}

#[test]
fn the_date_is_that_of_the_last_change_to_code_or_dependencies() {
    let server = server();
    let project = repository(&server, &[("requirements.txt", "timm")]);
    commit_on(&project, "2022-02-01");
    commit_on(project.write("train.py", ""), "2022-08-01");
    commit_on(project.write("README.md", "News"), "2024-09-01");
    project.run("init").ok();
    let manifest = project.read("gpuenv.toml");
    assert!(manifest.contains("were last changed.\n"), "{manifest}");
    assert!(manifest.contains("as-of = \"2022-08-01\""), "{manifest}");
}

#[test]
fn without_a_history_the_date_is_that_of_the_newest_pin() {
    let server = server();
    let project = repository(&server, &[("requirements.txt", "timm==0.6\ntorch==1.12.0")]);
    project
        .run("init")
        .ok()
        .says("as-of = \"2022-07-10\", the day on which its newest pin, timm==0.6, came out");
}

#[test]
fn a_young_project_gets_no_date() {
    let server = server();
    let project = repository(&server, &[("requirements.txt", "timm")]);
    commit_on(&project, "$(date +%F)");
    project.run("init").ok();
    assert!(!project.read("gpuenv.toml").contains("as-of"));
}

fn old_tensorflow() -> Server {
    let server = Server::with([
        release("tensorflow 1.15.2", "2020-01-27"),
        Wheel::new("tensorflow-gpu 1.15.2").library(
            "tensorflow_gpu/_pywrap_tensorflow_internal.so",
            &Library::kernels("35 60 70").needs("libcudart.so.10.0"),
        ),
    ]);
    let runtime = Library::new().code("int from_conda;").bytes();
    server.add_tool(&Tool::empty("cudatoolkit 10.0").file("lib/libcudart.so.10.0", runtime));
    server.add_tool(&Tool::empty("cudnn 7.6"));
    server.add(&Wheel::new("pip 1"));
    server
}

#[test]
fn tensorflow_1_is_taken_under_the_name_of_its_build_for_gpus() {
    let server = old_tensorflow();
    let project = Project::needing(&server, "tensorflow==1.15.2");
    project
        .run(&format!("resolve {V100}"))
        .ok()
        .says("`cudatoolkit=10.0`")
        .never_says("Tools:");
    assert_eq!(project.resolved(V100), "tensorflow-gpu 1.15.2");
}

#[test]
fn an_old_project_gets_the_cuda_of_its_tensorflow_from_conda_forge() {
    let server = old_tensorflow();
    let project = of_2022(&server, "tensorflow==1.15.2");
    project
        .run(&format!("install --python 3.{} {V100}", python_minor()))
        .ok()
        .says("cudatoolkit 10.0");
    let loaded =
        "import tensorflow_gpu; print('libcudart.so.10.0' in open('/proc/self/maps').read())";
    assert_eq!(project.python(loaded), "True");
    project.run(&format!("resolve --locked {V100}")).ok();
}

#[test]
fn an_old_tensorflow_is_locked_although_conda_forge_is_out_of_reach() {
    let server = old_tensorflow();
    server.remove_all("/conda/");
    let ran = of_2022(&server, "tensorflow==1.15.2")
        .run(&format!("resolve {V100}"))
        .ok();
    ran.says("Going on without the tools cudatoolkit=10.0 and cudnn=7.6");
}

#[test]
fn an_old_project_gets_the_setuptools_that_its_environment_had() {
    let server = server();
    server.add(&release("setuptools 63", "2022-07-01"));
    server.add(&release("setuptools 66.1", "2023-01-20"));
    server.add(&release("setuptools 82", "2026-02-01"));
    let project = repository(&server, &[("requirements.txt", "certifi")]);
    commit_on(&project, "2022-08-01");
    project.run("init").ok().says("Added setuptools");
    assert_eq!(
        project.resolved("--python 3.10"),
        "certifi 2025, setuptools 63"
    );
    assert_eq!(
        project.resolved("--python 3.12"),
        "certifi 2025, setuptools 66.1"
    );
}
