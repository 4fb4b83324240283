//! `mirror` for a whole site: named packages and variants, without a project.

use crate::support::*;

const NIGHTLY_USER: &str = "[targets.edge]
gpus = ['3090']
driver = '470'
channel = 'nightly'
[targets.ci]
gpus = []
[groups]
dev = ['numpy']
gpu = ['torch']";

fn history_with_a_nightly() -> Server {
    let server = torch_history("1.9.0");
    let nightly = torch("1.10.0.dev20210701+cu111", "11.1", "60 70 80 86");
    server.add_variant("nightly/cu111", &nightly);
    server
}

/// An administrator's folder, with a mirror in `m` of two variants and the nightly.
fn site_with_a_mirror(server: &Server) -> Project {
    let site = Project::new(server, "");
    site.run("mirror m torch torchvision --variant cu102 --variant cu111 --python 3.8 --no-python")
        .ok();
    site.run("mirror m torch --variant nightly --python 3.8 --no-python")
        .ok();
    site
}

/// A user whose target `edge` is locked to a nightly that is gone from the index and the cache.
fn user_of_a_vanished_nightly(server: &Server) -> Project {
    let user = Project::new(server, NIGHTLY_USER);
    server.add(&torch("1.9.1", "10.2", "60"));
    user.shell("gpuenv resolve && rm -r ../home/.cache").ok();
    server.remove_all("nightly");
    user
}

#[test]
fn a_sites_mirror_keeps_variants_apart() {
    let server = history_with_a_nightly();
    let site = site_with_a_mirror(&server);
    for (gpu, pins) in [
        ("p100", "numpy 1.26.4, torch 1.9.0, torchvision 0.10.0"),
        (
            "3090",
            "numpy 1.26.4, torch 1.9.0+cu111, torchvision 0.10.0+cu111",
        ),
    ] {
        let mut user = Project::needing(&Server::new(), "torchvision");
        user.set("GPUENV_MIRROR", site.path("m"));
        assert_eq!(
            user.resolved(&format!("--gpu {gpu} --driver 470 --python 3.8")),
            pins
        );
    }
}

#[test]
fn a_vanished_nightly_stops_only_its_own_target_and_names_the_fix() {
    let server = history_with_a_nightly();
    let user = user_of_a_vanished_nightly(&server);
    user.run("install --target edge --group gpu")
        .exits(3)
        .says("has vanished")
        .says("--upgrade torch");
    user.run("install --target ci --group gpu").ok();
}

#[test]
fn a_sites_mirror_rescues_an_install_whose_nightly_has_vanished() {
    let server = history_with_a_nightly();
    let site = site_with_a_mirror(&server);
    let mut user = user_of_a_vanished_nightly(&server);
    user.run("install --target edge --group gpu").exits(3);
    user.set("GPUENV_MIRROR", site.path("m"))
        .run("install --target edge --group gpu")
        .ok();
}
