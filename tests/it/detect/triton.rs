//! The machines for which triton's own ptxas cannot compile.

use crate::support::*;

/// Resolves a torch that pins this release of triton.
fn resolve(triton: &str, flags: &str) -> Ran {
    let server = Server::with([
        torch("2.99.0", "12.8", "60 70 90 100 120").needs(&format!("triton=={triton}")),
        Wheel::new(&format!("triton {triton}")),
    ]);
    let project = Project::needing(&server, "torch");
    project.run(&format!("resolve {flags}")).ok()
}

#[test]
fn from_3_7_blackwell_needs_driver_580() {
    resolve("3.7.0", "--gpu b200 --driver 575").says("need driver 580");
    resolve("3.7.0", "--gpu b200 --driver 580").never_says("ptxas");
    resolve("3.6.0", "--gpu b200 --driver 575").never_says("ptxas");
}

#[test]
fn from_3_9_hopper_needs_driver_580() {
    resolve("3.9.0", "--gpu h100 --driver 570").says("need driver 580");
    resolve("3.8.0", "--gpu h100 --driver 570").never_says("ptxas");
}

#[test]
fn a_gpu_that_is_newer_than_its_ptxas_is_warned_of() {
    resolve("3.5.1", "--gpu gb10 --driver 580").says("does not know this GPU");
}

#[test]
fn below_capability_7_there_is_no_torch_compile() {
    resolve("3.3.1", "--gpu gtx1070 --driver 570").says("torch.compile does not work");
    resolve("3.3.1", "--gpu v100 --driver 570").never_says("torch.compile");
}
