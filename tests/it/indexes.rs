//! Index clients, private indexes and settings.

use crate::support::*;

fn page(links: &[(&Wheel, &str)]) -> String {
    links
        .iter()
        .map(|(wheel, more)| format!("<a href=\"/files/{}\" {more}>x</a>\n", wheel.file_name()))
        .collect()
}

#[test]
fn an_html_page_gives_yanked_files_python_ranges_and_metadata_files() {
    let [one, two, three] = ["a 1", "a 2", "a 3"].map(Wheel::new);
    let server = Server::with([one.clone()]);
    let listed = format!(
        "<a href=\"/files/{}#sha256={}\" data-core-metadata=\"true\" data-size=\"9\">x</a>",
        one.file_name(),
        sha256(&one.bytes())
    );
    server.put(
        "/simple/a/",
        listed
            + &page(&[
                (&two, "data-yanked"),
                (&three, "data-requires-python=\"&gt;=3.99\""),
            ]),
    );
    server.put(
        &format!("/files/{}.metadata", one.file_name()),
        one.metadata(),
    );
    assert_eq!(Project::needing(&server, "a").resolved(""), "a 1");
    assert_eq!(
        server
            .requests("/files/")
            .iter()
            .map(|request| request.path.ends_with(".metadata"))
            .collect::<Vec<_>>(),
        [true]
    );
}

#[test]
fn metadata_comes_by_range_and_else_by_download() {
    let server = Server::with([
        Wheel::new("a 1")
            .needs("b")
            .file("a/data", vec![7; 3 << 20]),
        Wheel::new("b 1"),
    ]);
    assert_eq!(Project::needing(&server, "a").resolved(""), "a 1, b 1");
    assert!(server.sent() < 1 << 20);
    server.inject(|_| Some(Fault::NoRanges));
    assert_eq!(Project::needing(&server, "a").resolved(""), "a 1, b 1");
}

#[test]
fn pages_are_revalidated_and_serve_offline() {
    let server = Server::with([Wheel::new("a 1")]);
    let project = Project::needing(&server, "a");
    project.run("resolve --offline").exits(3).says("offline");
    assert!(server.requests("").is_empty());
    project.run("resolve").ok();
    server.forget();
    project.run("resolve --upgrade").ok();
    assert!(
        server.sent() == 0
            && server.requests("/simple/a/")[0]
                .headers
                .contains_key("if-none-match")
    );
    server.stop();
    assert_eq!(project.resolved("--upgrade --offline"), "a 1");
}

#[test]
fn a_folder_serves_as_the_default_index() {
    let (server, wheel) = (Server::new(), Wheel::new("a 1"));
    let mut project = Project::needing(&server, "a");
    project.write(&format!("../wheels/{}", wheel.file_name()), wheel.bytes());
    assert_eq!(
        project.set("GPUENV_INDEX_URL", "../wheels").resolved(""),
        "a 1"
    );
    assert!(
        project
            .read("gpuenv.lock")
            .contains(&sha256(&wheel.bytes()))
    );
}

#[test]
fn a_malformed_page_or_wheel_names_its_place() {
    let server = Server::new();
    server.put("/simple/a/", "{\"files\": [{\"filename\": ");
    server.add_file(
        &Wheel::new("b 1"),
        "b-1-py3-none-any.whl",
        b"no zip".to_vec(),
    );
    server.add(&Wheel::new("c 1").needs("d >== ("));
    Project::needing(&server, "a")
        .run("resolve")
        .exits(3)
        .says("/simple/a/ is not a sound index page")
        .says("line 1");
    Project::needing(&server, "b")
        .run("resolve")
        .exits(2)
        .says("b-1-py3-none-any.whl");
    Project::needing(&server, "c")
        .run("resolve")
        .exits(2)
        .says("c-1-py3-none-any.whl: its METADATA");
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
fn a_login_goes_only_to_its_own_host_and_is_never_shown_or_locked() {
    let (public, private) = (
        Server::with(["tool 9", "other 1"].map(Wheel::new)),
        Server::with([Wheel::new("tool 1").needs("other"), Wheel::new("other 5")]),
    );
    // me:s3cret
    private.inject(|request| {
        (request.headers.get("authorization").map(String::as_str) != Some("Basic bWU6czNjcmV0"))
            .then(|| Fault::Status(401, String::new()))
    });
    let manifest = |url: &str| {
        format!(
            "dependencies = ['tool']\n[indexes]\nlab = {{ url = '{url}/simple', packages = ['tool'] }}"
        )
    };
    let project = || Project::new(&public, &manifest(&private.url));
    project()
        .run("resolve")
        .exits(3)
        .says("401")
        .says("GPUENV_INDEX_<NAME>_USERNAME");
    let (mut by_variables, by_netrc) = (project(), project());
    by_variables
        .set("GPUENV_INDEX_LAB_USERNAME", "me")
        .set("GPUENV_INDEX_LAB_PASSWORD", "s3cret");
    let by_address = Project::new(
        &public,
        &manifest(&private.url.replace("://", "://me:s3cret@")),
    );
    for project in [&by_variables, &by_address] {
        assert_eq!(
            project
                .run("install -v --json")
                .ok()
                .never_says("s3cret")
                .pins(0),
            "other 1, tool 1"
        );
        project
            .run("export --format pylock")
            .ok()
            .never_says("s3cret");
        project
            .shell("grep -rl s3cret gpuenv.lock .gpuenv ../home/.cache")
            .exits(1);
    }
    assert!(
        public
            .requests("")
            .iter()
            .all(|request| !request.headers.contains_key("authorization"))
            && public.requests("tool").is_empty()
    );
    assert_eq!(
        by_netrc
            .write(
                "../home/.netrc",
                "machine localhost login me password s3cret\n"
            )
            .resolved(""),
        "other 1, tool 1"
    );
    private.stop();
    by_address
        .run("resolve --upgrade")
        .exits(3)
        .never_says("s3cret");
}

#[test]
fn a_proxy_is_used() {
    let (proxy, behind) = (Server::with([Wheel::new("a 1")]), Server::new());
    assert_eq!(
        Project::needing(&behind, "a")
            .set("http_proxy", &proxy.url)
            .resolved(""),
        "a 1"
    );
    assert!(behind.requests("").is_empty());
}

#[test]
fn a_flag_beats_a_variable_then_the_manifest_then_the_users_settings_then_pips() {
    let servers =
        [1, 2, 3, 4, 5].map(|version| Server::with([Wheel::new(&format!("a {version}"))]));
    let url = |number: usize| format!("{}/simple", servers[number - 1].url);
    let mut project = Project::new(
        &servers[1],
        &format!("dependencies = ['a']\n[indexes]\ndefault = '{}'", url(3)),
    );
    project
        .write(
            "../home/.config/gpuenv/config.toml",
            format!("[indexes]\ndefault = '{}'", url(4)),
        )
        .write("../pip.conf", format!("[global]\nindex-url = {}\n", url(5)));
    let pip = project.path("../pip.conf");
    project
        .unset("PIP_INDEX_URL")
        .unset("UV_DEFAULT_INDEX")
        .set("PIP_CONFIG_FILE", pip);
    assert_eq!(
        project.resolved(&format!("-U --index-url {}", url(1))),
        "a 1"
    );
    assert_eq!(project.resolved("-U"), "a 2");
    assert_eq!(project.unset("GPUENV_INDEX_URL").resolved("-U"), "a 3");
    assert_eq!(
        project
            .write("gpuenv.toml", "dependencies = ['a']")
            .resolved("-U"),
        "a 4"
    );
    assert_eq!(
        project
            .write("../home/.config/gpuenv/config.toml", "")
            .resolved("-U"),
        "a 5"
    );
}
