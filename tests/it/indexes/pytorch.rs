//! The corners of the PyTorch index's layout.

use crate::support::*;

/// Lists a wheel on the page of the variant in `folder`, and on no other.
fn add_to_variant(server: &Server, folder: &str, wheel: &Wheel, host: &str) {
    let path = format!("/whl/{folder}/{}", wheel.file_name().replace('+', "%2B"));
    let page = format!("/whl/{folder}/{}/", wheel.name);
    server.put(&page, format!("<a href=\"{host}{path}\">wheel</a>"));
    server.put(&path, wheel.bytes());
}

#[test]
fn a_file_on_a_blocked_second_host_comes_from_the_index_itself() {
    let forbidding = Server::new();
    let unreachable = Server::new();
    unreachable.stop();
    for second in [&forbidding, &unreachable] {
        let server = index([]);
        add_to_variant(&server, "cpu", &torch("2.7.1+cpu", "", ""), &second.url);
        let project = Project::needing(&server, "torch");
        assert_eq!(project.resolved("--cpu"), "torch 2.7.1+cpu");
        project
            .run("install --no-cache")
            .ok()
            .says("+ torch 2.7.1+cpu");
    }
}

#[test]
fn a_second_host_that_works_is_used() {
    let wheel = torch("2.7.1+cpu", "", "");
    let server = index([]);
    let second = Server::new();
    add_to_variant(&server, "cpu", &wheel, &second.url);
    add_to_variant(&second, "cpu", &wheel, "");
    Project::needing(&server, "torch").run("install --cpu").ok();
    assert!(
        server
            .requests(".whl")
            .iter()
            .all(|request| request.path.contains("pip"))
    );
}

#[test]
fn a_cpu_build_that_the_roots_page_lacks_is_found_on_the_variants_own() {
    let server = torch_history("2.7.1");
    server.add_variant("cpu", &torch("2.1.0+cpu", "", ""));
    add_to_variant(&server, "cpu", &torch("2.7.1+cpu", "", ""), "");
    assert_eq!(
        Project::needing(&server, "torch").resolved("--cpu --python 3.11"),
        "torch 2.7.1+cpu"
    );
}

#[test]
fn a_cuda_variant_that_the_roots_page_lacks_is_found_on_its_own() {
    let server = torch_history("2.7.1");
    add_to_variant(&server, "cu124", &torch("2.6.0+cu124", "12.4", "80 90"), "");
    let project = Project::new(&server, "dependencies = ['torch']\ncuda = 'cu124'");
    assert_eq!(
        project.resolved("--gpu a100 --driver 570 --python 3.11"),
        "torch 2.6.0+cu124"
    );
}

#[test]
fn the_long_term_release_is_locked_installed_and_mirrored() {
    let server = torch_history("1.9.0");
    server.add(&Wheel::new("pip 1"));
    add_to_variant(
        &server,
        "lts/1.8/cu111",
        &torch("1.8.2+cu111", "11.1", "70 80 86"),
        "",
    );
    let mut project = Project::needing(&server, "torch==1.8.2");
    project.on("570.86.15;NVIDIA A100=8.0");
    assert_eq!(project.resolved(""), "torch 1.8.2+cu111");
    project.run("mirror ../mirror").ok();
    project
        .run("install --no-cache")
        .ok()
        .says("+ torch 1.8.2+cu111");
    server.stop();
    project.set_path("GPUENV_MIRROR", "../mirror");
    project
        .shell("rm -r .gpuenv .venv; gpuenv install --no-cache")
        .ok()
        .says("+ torch 1.8.2+cu111");
}

#[test]
fn a_sign_in_page_in_place_of_the_pytorch_index_is_an_error() {
    let server = torch_history("2.14.1");
    server.put("/whl/torch/", "<title>Proxy</title><input type='password'>");
    server.remove_all("/whl/c");
    Project::needing(&server, "torch")
        .run("resolve --cpu")
        .exits(3)
        .says("sign-in page");
}
