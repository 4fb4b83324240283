//! `export`: the lock in formats that other installers read.

use crate::support::*;

/// A project with torchvision for a P100, exported to `pylock.toml` and `hashed.txt`.
fn exported() -> (Server, Project) {
    let server = torch_history("2.14.1");
    let project = Project::needing(&server, "torchvision");
    project.run("resolve --gpu p100 --driver 570").ok();
    let script = "gpuenv export --format pylock > pylock.toml && \
                  gpuenv export --format requirements > hashed.txt";
    project.shell(script).ok();
    (server, project)
}

/// Runs `install`, which must put the locked torch into the empty venv `e`. `$UV` is uv.
fn assert_installs_the_export(install: &str) {
    let uv = require("uv");
    let (_server, mut project) = exported();
    let show = "e/bin/python -c 'import torch; print(torch.__version__)'";
    project
        .set("UV", uv)
        .shell(&format!("$UV venv -q -p python3 e && {install} && {show}"))
        .ok()
        .says("2.14.1+cu126\n");
}

#[test]
fn exported_requirements_have_a_hash_for_each_package() {
    let (_server, project) = exported();
    assert_eq!(
        project.read("hashed.txt").matches("--hash=sha256:").count(),
        3
    );
}

#[test]
#[ignore = "needs uv"]
fn uv_installs_an_exported_pylock() {
    assert_installs_the_export("$UV pip install -p e -r pylock.toml");
}

#[test]
#[ignore = "needs uv"]
fn uv_installs_exported_requirements() {
    assert_installs_the_export("$UV pip install -p e --require-hashes -r hashed.txt");
}

#[test]
#[ignore = "needs uv"]
fn pip_installs_exported_requirements() {
    assert_installs_the_export(
        "python3 -m pip --python e/bin/python install --require-hashes -r hashed.txt",
    );
}
