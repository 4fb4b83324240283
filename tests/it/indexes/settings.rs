//! Which index is asked, and through which proxy.

use crate::support::*;

#[test]
fn a_folder_serves_as_the_default_index() {
    let server = Server::new();
    let wheel = Wheel::new("a 1");
    let mut project = Project::needing(&server, "a");
    project.write(&format!("../wheels/{}", wheel.file_name()), wheel.bytes());
    project.set("GPUENV_INDEX_URL", "../wheels");
    assert_eq!(project.resolved(""), "a 1");
    assert!(
        project
            .read("gpuenv.lock")
            .contains(&sha256(&wheel.bytes()))
    );
}

#[test]
fn only_gpu_packages_come_from_the_pytorch_index() {
    let server = torch_history("2.14.1");
    server.add_variant("cu126", &Wheel::new("numpy 9"));
    assert_eq!(
        Project::needing(&server, "torch, numpy").resolved("--gpu p100 --driver 570"),
        "numpy 2.2.0, torch 2.14.1+cu126"
    );
}

#[test]
fn requests_go_through_http_proxy() {
    let proxy = Server::with([Wheel::new("a 1")]);
    let behind = Server::new();
    let mut project = Project::needing(&behind, "a");
    project.set("http_proxy", &proxy.url);
    assert_eq!(project.resolved(""), "a 1");
    assert!(behind.requests("").is_empty());
}

#[test]
fn a_flag_beats_a_variable_then_the_manifest_then_the_users_settings_then_pips() {
    const SETTINGS: &str = "../home/.config/gpuenv/config.toml";

    // Index number N has only version N, so the version tells which index was used.
    let servers = [1, 2, 3, 4, 5].map(|number| Server::with([Wheel::new(&format!("a {number}"))]));
    let url = |number: usize| format!("{}/simple", servers[number - 1].url);
    let manifest = format!("dependencies = ['a']\n[indexes]\ndefault = '{}'", url(3));
    let mut project = Project::new(&servers[1], &manifest);
    project
        .write(SETTINGS, format!("[indexes]\ndefault = '{}'", url(4)))
        .write("../pip.conf", format!("[global]\nindex-url = {}\n", url(5)));
    project
        .unset("PIP_INDEX_URL")
        .unset("UV_DEFAULT_INDEX")
        .set_path("PIP_CONFIG_FILE", "../pip.conf");

    assert_eq!(
        project.resolved(&format!("-U --index-url {}", url(1))),
        "a 1"
    );
    assert_eq!(project.resolved("-U"), "a 2");
    project.unset("GPUENV_INDEX_URL");
    assert_eq!(project.resolved("-U"), "a 3");
    project.write("gpuenv.toml", "dependencies = ['a']");
    assert_eq!(project.resolved("-U"), "a 4");
    project.write(SETTINGS, "");
    assert_eq!(project.resolved("-U"), "a 5");
}
