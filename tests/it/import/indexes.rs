//! After an import, packages come from the indexes that the file named.

use crate::support::*;

fn imported(server: &Server, requirements: &str) -> Project {
    let project = Project::new(server, "");
    project
        .write("requirements.txt", requirements)
        .run("init -r requirements.txt")
        .ok();
    project
}

fn add_to_folder(project: &Project, spec: &str) {
    let wheel = Wheel::new(spec);
    project.write(&format!("wheels/{}", wheel.file_name()), wheel.bytes());
}

#[test]
fn no_index_leaves_only_the_links() {
    let public = index([Wheel::new("corp 9")]);
    let url = &public.url;
    let requirements = format!("--extra-index-url {url}/simple\n--no-index\n-f ./wheels\ncorp");
    let project = imported(&public, &requirements);
    add_to_folder(&project, "corp 1");
    assert_eq!(project.resolved(""), "corp 1");
    assert!(public.requests("corp").is_empty());
}

#[test]
fn with_no_index_a_package_that_the_links_lack_is_refused() {
    let public = index([Wheel::new("corp 9")]);
    let project = imported(&public, "--no-index\n-f ./wheels\ncorp");
    add_to_folder(&project, "other 1");
    project.run("resolve").exits(1);
}

#[test]
fn an_index_that_only_looks_like_pytorchs_is_kept() {
    let url = "https://example.org/llama/whl/cu124";
    let project = imported(&Server::new(), &format!("--extra-index-url {url}"));
    assert!(project.read("gpuenv.toml").contains(url));
}

#[test]
fn the_configured_mirror_of_the_pytorch_index_is_left_out() {
    let server = Server::new();
    let requirements = format!("--extra-index-url {}/whl/cu124", server.url);
    let project = imported(&server, &requirements);
    assert!(!project.read("gpuenv.toml").contains("cu124"));
}

#[test]
fn indexes_count_in_the_order_written() {
    // By the alphabet, `extra-10` would come before `extra-2`.
    let servers: Vec<_> = (1..=10).map(|_| Server::new()).collect();
    servers[1].add(&Wheel::new("corp 2"));
    servers[9].add(&Wheel::new("corp 10"));
    let option = |server: &Server| format!("--extra-index-url {}/simple\n", server.url);
    let options: String = servers.iter().map(option).collect();
    let public = index([]);
    assert_eq!(
        imported(&public, &(options + "corp")).resolved(""),
        "corp 2"
    );
}

#[test]
fn an_import_says_that_an_extra_index_comes_before_the_main_one() {
    let project = Project::new(&Server::new(), "");
    let options = "-i https://a.test/simple\n--extra-index-url https://b.test/simple";
    project
        .write("requirements.txt", options)
        .run("init -r requirements.txt")
        .ok()
        .says("https://b.test/simple has comes from there and not from https://a.test/simple");
}

#[test]
fn links_may_be_a_relative_file_url() {
    let public = index([]);
    let project = imported(&public, "-f file:wheels\ncorp");
    add_to_folder(&project, "corp 1");
    assert_eq!(project.resolved(""), "corp 1");
}

#[test]
fn links_are_found_from_the_project_as_well_as_from_their_file() {
    let public = index([]);
    let project = Project::new(&public, "");
    add_to_folder(&project, "corp 1");
    project
        .write("requirements/base.txt", "-f wheels\ncorp")
        .run("init -r requirements/base.txt")
        .ok();
    assert_eq!(project.resolved(""), "corp 1");
}
