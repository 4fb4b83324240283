//! Prebuilt extensions of torch, such as flash-attn and xformers.

use crate::support::*;

/// Puts a build of flash-attn with this local version into the project's folder of wheels.
fn offer_flash_attn(project: &Project, local: &str) {
    let wheel = Wheel::with_kernels(&format!("flash-attn 2.8.3+{local}"), "80 90").needs("torch");
    project.write(&format!("wheels/{}", wheel.file_name()), wheel.bytes());
}

#[test]
fn an_extension_is_refused_until_a_build_matches_torch_its_cuda_and_its_abi() {
    let server = torch_history("2.7.1");
    let manifest = "python = '3.12'\ndependencies = ['torch==2.7.0', 'flash-attn']\n\
                    [indexes]\nflash = { links = 'wheels' }";
    let project = Project::new(&server, manifest);
    offer_flash_attn(&project, "cu12torch2.6cxx11abiTRUE");
    offer_flash_attn(&project, "cu12torch2.7cxx11abiFALSE");
    offer_flash_attn(&project, "cu11torch2.7cxx11abiTRUE");
    project
        .run("resolve --gpu a100 --driver 550")
        .exits(1)
        .says("needs torch==2.6.*")
        .says("the old C++ ABI");

    offer_flash_attn(&project, "cu12torch2.7cxx11abiTRUE");
    assert_eq!(
        project.resolved("--gpu a100 --driver 550"),
        "flash-attn 2.8.3+cu12torch2.7cxx11abitrue, torch 2.7.0"
    );
}

#[test]
fn a_gpu_package_never_backtracks_into_its_source_archive() {
    let server = Server::with([Wheel::with_kernels("xformers 0.9.0", "80 90")]);
    let old = Wheel::new("xformers 0.0.1");
    let archive = tar_gz(&[("x/PKG-INFO", &old.metadata())]);
    server.add_file(&old, "xformers-0.0.1.tar.gz", archive);
    Project::needing(&server, "xformers")
        .run("resolve --gpu v100 --driver 570")
        .exits(1)
        .says("no kernels for 7.0");
}
