//! Packages that are published as source alone, and that `index/sources.toml` describes.

use crate::support::*;

/// An index of torch, of what these packages need, and of archives that could not be built.
fn index_of_archives(specs: &[&str]) -> Server {
    let server = Server::with([torch("2.7.1", "12.6", "70 75 80"), Wheel::new("scipy 1")]);
    for name in ["einops", "ninja", "packaging", "pytest", "pytest-cov"] {
        server.add(&Wheel::new(&format!("{name} 1")));
    }
    for spec in specs {
        let archive = tar_gz(&[("s/setup.py", "import torch")]);
        let file = format!("{}.tar.gz", spec.replace(' ', "-"));
        server.add_file(&Wheel::new(spec), &file, archive);
    }
    server
}

#[test]
fn flash_attn_is_locked_without_its_archive_or_a_build() {
    let server = index_of_archives(&["flash-attn 2.8.3"]);
    let pins = Project::needing(&server, "flash-attn").resolved("--gpu a100 --driver 570");
    assert_eq!(pins, "einops 1, flash-attn 2.8.3, torch 2.7.1");
    assert!(server.requests(".tar.gz").is_empty());
}

#[test]
fn flash_attn_2_is_refused_for_a_v100_with_the_reason() {
    let server = index_of_archives(&["flash-attn 2.8.3"]);
    Project::needing(&server, "flash-attn")
        .run("resolve --gpu v100 --driver 570")
        .exits(1)
        .says("no kernels for 7.0")
        .says("is 8.0");
}

#[test]
fn a_t4_is_held_back_at_flash_attn_1() {
    let server = index_of_archives(&["flash-attn 1.0.9", "flash-attn 2.8.3"]);
    Project::needing(&server, "flash-attn")
        .run("resolve --gpu t4 --driver 570")
        .ok()
        .says("flash-attn is held back at 1.0.9");
}

#[test]
fn an_extra_of_a_described_package_brings_its_requirements() {
    let server = index_of_archives(&["torch-sparse 0.6.18"]);
    assert_eq!(
        Project::needing(&server, "torch-sparse[test]").resolved("--gpu a100 --driver 570"),
        "pytest 1, pytest-cov 1, scipy 1, torch 2.7.1, torch-sparse 0.6.18"
    );
}
