//! A catalog with the tables of 0.1.0, and the builds that its `index scan` wrote.

use super::fixtures::{copy_fixture, files_below, fixture, frozen_project, serve_upstream};
use crate::support::{Project, Ran, Server, Wheel};

/// A project that uses a copy of the catalog, at `../catalog`.
fn project_with_catalog(server: &Server) -> Project {
    let mut project = frozen_project(server);
    serve_upstream(server, &project);
    copy_fixture(&project, "catalog");
    let catalog = project.path("../catalog");
    project.set("GPUENV_CATALOG", catalog);
    project
}

fn append(project: &Project, table: &str, text: &str) {
    let path = format!("../catalog/{table}");
    project.write(&path, project.read(&path) + text);
}

/// Nothing in its name says that fastops has kernels. Only its release 1.0 has them for a P100.
fn resolve_fastops(project: &Project) -> Ran {
    project.write("../new/gpuenv.toml", "dependencies = ['fastops']");
    project
        .run("-C ../new resolve --json --gpu p100 --driver 535 --python 3.11")
        .ok()
}

#[test]
fn its_builds_decide_a_resolve() {
    let server = Server::new();
    let project = project_with_catalog(&server);
    assert_eq!(resolve_fastops(&project).pins(0), "fastops 1.0");
}

#[test]
fn index_update_takes_it_and_it_then_decides_a_resolve() {
    let server = Server::new();
    let mut project = project_with_catalog(&server);
    project.unset("GPUENV_CATALOG");
    // An update must not be older than the built-in catalog.
    project.write("../catalog/catalog.toml", "version = \"1.99991231.0\"\n");
    let updated = project.run("index update ../catalog --json").ok();
    assert_eq!(updated.json()["version"], "1.99991231.0");
    assert_eq!(resolve_fastops(&project).pins(0), "fastops 1.0");
}

#[test]
fn index_scan_writes_every_record_back_byte_for_byte() {
    let server = Server::new();
    let project = project_with_catalog(&server);
    // Without a stable release there is nothing to measure, so their files are only read and
    // written.
    server.add(&Wheel::new("xformers 1.0a1"));
    server.add(&Wheel::new("nvidia-cudnn-cu12 1.0a1"));
    // A file that is written anew loses this comment.
    for file in files_below(&fixture("catalog/builds")).keys() {
        append(&project, &format!("builds/{file}"), "# A comment\n");
    }
    project
        .run("index scan torch fastops xformers nvidia-cudnn-cu12 -o ../catalog")
        .ok();

    for (file, bytes) in files_below(&fixture("catalog/builds")) {
        let written = project.read(&format!("../catalog/builds/{file}"));
        assert_eq!(written, String::from_utf8(bytes).unwrap());
    }
}

#[test]
fn its_rules_for_packages_apply() {
    let server = Server::new();
    let project = project_with_catalog(&server);
    let rule = "[packages.fastops]\nbounds = [{ releases = '>=1', requires = ['checker'] }]\n";
    append(&project, "packages.toml", rule);
    assert_eq!(
        resolve_fastops(&project).pins(0),
        "checker 1.0, fastops 1.0"
    );
}

#[test]
fn its_advisories_apply() {
    let server = Server::new();
    let project = project_with_catalog(&server);
    let advisories = "[[advisories]]\npackage = 'fastops'\nmessage = 'slow'\nsource = 'a test'\n\
                      [[advisories]]\npackage = 'other'\n\
                      cuda-from = '12.0'\nmessage = ''\nsource = ''\n";
    append(&project, "advisories.toml", advisories);
    let codes = resolve_fastops(&project).each("warnings", "code");
    assert!(codes.contains("advisory"), "{codes}");
}

#[test]
fn its_names_of_gpus_apply() {
    let server = Server::new();
    let project = project_with_catalog(&server);
    let gpus = project.read("../catalog/gpus.toml");
    project.write(
        "../catalog/gpus.toml",
        gpus.replace("[\"k10\"]", "[\"canary\"]"),
    );
    let machine = project.run("detect --json --gpu canary --driver 470").ok();
    assert_eq!(machine.each("gpus", "capability"), "3.0");
}

#[test]
fn its_conda_names_apply() {
    let server = Server::new();
    let project = project_with_catalog(&server);
    append(&project, "import.toml", "conda-spelling = \"canary\"\n");
    project.write(
        "../new/environment.yml",
        "dependencies:\n  - conda-spelling\n",
    );
    project.run("-C ../new init -r environment.yml").ok();
    assert!(project.read("../new/gpuenv.toml").contains("\"canary\""));
}
