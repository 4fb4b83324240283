//! The variables and the config keys of 0.1.0. `cache.rs` holds `GPUENV_SHARED_CACHES`.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;

use super::fixtures::{frozen_project, installed_project, read_fixture};
use crate::support::{Project, Server, Wheel};

#[derive(Deserialize)]
struct Probe {
    value: String,
    run: String,
}

fn shows_canary(project: &Project, script: &str) -> bool {
    let ran = project.shell(script);
    ran.stdout.contains("canary") || ran.stderr.contains("canary")
}

#[test]
fn every_variable_is_still_read() {
    let server = Server::new();
    let project = installed_project(&server);
    let probes: BTreeMap<String, Probe> = toml::from_str(&read_fixture("variables.toml")).unwrap();
    for (name, Probe { value, run }) in probes {
        assert!(
            !shows_canary(&project, &run),
            "the probe for {name} proves nothing"
        );
        let script = format!("export {name}=\"{value}\"\n{run}");
        assert!(shows_canary(&project, &script), "{name} is not read");
    }
}

#[test]
fn an_index_takes_its_credentials_from_variables_that_bear_its_name() {
    let server = Server::with([Wheel::new("labtools 1.0")]);
    let manifest = format!(
        "dependencies = ['labtools']\n[indexes]\nmy-lab = '{}/simple'",
        server.url
    );
    let mut project = Project::new(&server, &manifest);
    project
        .set("GPUENV_INDEX_MY_LAB_USERNAME", "reader")
        .set("GPUENV_INDEX_MY_LAB_PASSWORD", "open");
    project.run("resolve").ok();
    let expected = format!("Basic {}", BASE64_STANDARD.encode("reader:open"));
    assert_eq!(
        server.requests("/simple/labtools/")[0].headers["authorization"],
        expected
    );
}

/// An unknown key is an error, so a command that succeeds has known them all.
#[test]
fn a_config_file_with_every_key_is_accepted() {
    let server = Server::new();
    let project = frozen_project(&server);
    project.write(
        "../home/.config/gpuenv/config.toml",
        read_fixture("config.toml"),
    );
    let cache = project.run("cache dir --json").ok().json();
    assert_eq!(
        cache["path"],
        project.path("../home/configured-cache").to_str().unwrap()
    );
}
