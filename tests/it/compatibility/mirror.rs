//! The mirror that 0.1.0 wrote.

use super::fixtures::{
    TARGETS, copy_fixture, files_below, fixture, frozen_project, import_everything,
    installable_project, read_fixture, serve_upstream,
};
use crate::support::{Server, Wheel};

#[test]
fn every_kind_of_source_installs_from_it_offline() {
    let server = Server::new();
    let mut project = installable_project(&server);
    project.set("GPUENV_MIRROR", fixture("mirror"));
    for (target, torch) in TARGETS {
        project
            .run(&format!("install --locked --offline --target {target}"))
            .ok();
        assert_eq!(import_everything(&project, target), torch);
    }
}

#[test]
fn a_new_project_resolves_against_it_offline() {
    let server = Server::new();
    let mut project = frozen_project(&server);
    project.set("GPUENV_MIRROR", fixture("mirror"));
    project.write("../new/gpuenv.toml", "dependencies = ['torch', 'tabular']");
    let ran =
        project.run("-C ../new resolve --offline --json --gpu p100 --driver 535 --python 3.11");
    assert_eq!(ran.ok().pins(0), "tabular 2.0, torch 2.7.1+cu126");
}

#[test]
fn a_python_installs_from_it_offline() {
    let server = Server::new();
    let mut project = frozen_project(&server);
    project
        .unset("GPUENV_PYTHON_MIRROR")
        .set("GPUENV_MIRROR", fixture("mirror"))
        .set("GPUENV_CATALOG", fixture("catalog"));
    project.run("python install --offline 3.7").ok();
    let pythons = project.path("../home/.local/share/gpuenv/python");
    assert!(
        pythons
            .join("cpython-3.7.17-linux-x86_64/bin/python3.7")
            .exists()
    );
}

#[test]
fn a_second_run_verifies_its_files_and_copies_none() {
    let server = Server::new();
    let mut project = frozen_project(&server);
    serve_upstream(&server, &project);
    copy_fixture(&project, "mirror");
    project.set("GPUENV_CATALOG", fixture("catalog"));
    let report = project.run("mirror ../mirror --json").ok().json();

    let is_package = |path: &&String| path.ends_with(".whl") || path.ends_with(".tar.gz");
    let packages = files_below(&fixture("mirror"))
        .keys()
        .filter(is_package)
        .count();
    assert_eq!(report["copied"], 0);
    assert_eq!(report["verified"], packages);
}

#[test]
fn a_run_for_another_release_keeps_every_link_of_every_page() {
    let server = Server::with([Wheel::new("tabular 3.0")]);
    let project = frozen_project(&server);
    copy_fixture(&project, "mirror");
    project
        .run("-C .. mirror mirror tabular --python 3.11 --no-python")
        .ok();

    let page = project.read("../mirror/simple/tabular/index.html");
    assert!(page.contains("tabular-3.0-py3-none-any.whl"), "{page}");
    let files = files_below(&fixture("mirror"));
    for path in files.keys().filter(|path| path.ends_with("index.html")) {
        let page = project.read(&format!("../mirror/{path}"));
        for line in read_fixture(&format!("mirror/{path}")).lines() {
            assert!(page.contains(line), "{path} has lost {line}");
        }
    }
}
