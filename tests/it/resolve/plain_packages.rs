//! Where a family's name means the plain package, or the one that the manifest chose.

use crate::support::*;

const A100: &str = "--gpu a100 --driver 570";

fn tensorflow(version: &str) -> Wheel {
    Wheel::new(&format!("tensorflow {version}")).library(
        "tensorflow/libtensorflow_cc.so.2",
        &Library::kernels("70 80"),
    )
}

/// An index with a jax whose plugin needs NumPy 1.26.
fn jax_index() -> Server {
    Server::with([
        Wheel::new("jax 0.4.30").needs("jax-cuda12-plugin==0.4.30; extra == 'cuda12'"),
        Wheel::with_kernels("jax-cuda12-plugin 0.4.30", "70 80").needs("numpy>=1.26"),
        Wheel::new("numpy 1.23.5"),
        Wheel::new("numpy 1.26.4"),
    ])
}

/// Adds a release of each package that the family's member for this release pins.
fn add_pins(server: &Server, releases: &str) {
    let rules: toml::Value = toml::from_str(include_str!("../../../index/packages.toml")).unwrap();
    let members = rules["families"]["tensorflow"]["members"].as_array();
    let is_wanted = |member: &&toml::Value| member["releases"].as_str() == Some(releases);
    let member = members.unwrap().iter().find(is_wanted).unwrap();
    for pin in member["requires"].as_array().unwrap() {
        server.add(&Wheel::new(&pin.as_str().unwrap().replace("==", " ")));
    }
}

#[test]
fn the_jax_that_tensorflow_needs_is_the_plain_one() {
    let server = jax_index();
    server.add(&tensorflow("2.12.0").needs("jax").needs("numpy<1.24"));
    let project = Project::needing(&server, "tensorflow==2.12.0");
    let ran = project.run(&format!("resolve --json {A100}")).ok();
    assert!(ran.pins(0).starts_with("jax 0.4.30, numpy 1.23.5"));
    ran.never_says("without its GPU packages");
}

#[test]
fn a_family_that_only_a_dependency_needs_falls_back_with_a_warning() {
    let server = jax_index();
    server.add(&Wheel::new("app 1").needs("jax").needs("numpy<1.24"));
    let project = Project::needing(&server, "app");
    let ran = project.run(&format!("resolve --json {A100}")).ok();
    assert_eq!(ran.pins(0), "app 1, jax 0.4.30, numpy 1.23.5");
    ran.says("jax 0.4.30 is locked without its GPU packages");
}

#[test]
fn an_older_dependency_with_the_gpu_comes_before_falling_back() {
    let server = jax_index();
    server.add(&Wheel::new("app 1").needs("jax"));
    server.add(&Wheel::new("app 2").needs("jax").needs("numpy<1.24"));
    assert_eq!(
        Project::needing(&server, "app").resolved(A100),
        "app 1, jax 0.4.30, jax-cuda12-plugin 0.4.30, numpy 1.26.4"
    );
}

#[test]
fn a_family_that_the_manifest_asks_for_never_falls_back() {
    let server = jax_index();
    Project::needing(&server, "jax, numpy<1.24")
        .run(&format!("resolve {A100}"))
        .exits(1)
        .says("numpy>=1.26");
}

#[test]
fn tensorflow_2_15_0_gets_its_libraries_without_tensorrt() {
    let wheel = tensorflow("2.15.0").needs("tensorrt-libs==8.6.1; extra == 'and-cuda'");
    let server = Server::with([wheel]);
    add_pins(&server, ">=2.15.0.dev0,<=2.15.0");
    let pins = Project::needing(&server, "tensorflow==2.15.0").resolved(A100);
    assert!(pins.contains("nvidia-cudnn-cu12 8.9.4.25"), "{pins}");
}

fn text_index() -> Server {
    Server::with([
        tensorflow("2.19.0"),
        Wheel::new("tensorflow-cpu 2.19.0"),
        Wheel::new("tensorflow-text 2.19.0").needs("tensorflow==2.19.*"),
    ])
}

#[test]
fn tensorflow_cpu_serves_a_package_that_needs_tensorflow() {
    let server = text_index();
    let project = Project::needing(&server, "tensorflow-cpu, tensorflow-text");
    assert_eq!(
        project.resolved("--gpu 5090 --driver 580"),
        "tensorflow-cpu 2.19.0, tensorflow-text 2.19.0"
    );
    let ran = project.run("install -v --locked --target local").ok();
    ran.says("tensorflow-cpu is installed for tensorflow too");
}

#[test]
fn tensorflow_cpu_alone_stands_in_for_nothing() {
    let server = text_index();
    Project::needing(&server, "tensorflow-cpu")
        .run(&format!("resolve {A100}"))
        .ok()
        .never_says("is installed for");
}
