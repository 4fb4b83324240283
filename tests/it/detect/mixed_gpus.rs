//! `CUDA_VISIBLE_DEVICES=0` on a machine whose GPUs differ.

use crate::support::*;

fn server() -> Server {
    Server::with([Wheel::new("fast 1.0")])
}

fn workstation(server: &Server, needs: &str) -> Project {
    let mut project = Project::needing(server, needs);
    project
        .on("580.65.06;Quadro P400=6.1;NVIDIA GeForce RTX 5090=12.0")
        .set("CUDA_VISIBLE_DEVICES", "0");
    project
}

fn locked_gpus(project: &Project) -> [bool; 2] {
    project.run("resolve").ok();
    ["P400", "5090"].map(|name| project.read("gpuenv.lock").contains(name))
}

#[test]
fn a_number_may_mean_either_so_the_lock_serves_both() {
    assert_eq!(locked_gpus(&workstation(&server(), "fast")), [true, true]);
}

#[test]
fn in_the_order_of_the_bus_a_number_means_one() {
    let server = server();
    let mut project = workstation(&server, "fast");
    project.set("CUDA_DEVICE_ORDER", "PCI_BUS_ID");
    assert_eq!(locked_gpus(&project), [true, false]);
}

#[test]
fn a_resolve_says_why_it_serves_both() {
    let server = server();
    let ran = workstation(&server, "fast").run("resolve");
    ran.ok().says("CUDA_DEVICE_ORDER=PCI_BUS_ID");
}

#[test]
fn run_takes_a_lock_for_the_gpu_that_cuda_likely_counts_first_and_warns() {
    let server = Server::with([torch("2.99.0", "12.8", "120")]);
    let project = workstation(&server, "torch");
    project.run("install --gpu 5090").ok();
    project.run("run true").ok().says("no kernels for 6.1");
}
