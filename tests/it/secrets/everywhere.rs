//! A secret in every place that can hold one, and every command.

use super::git::record_git_arguments;
use super::*;

/// The files into which the test itself writes secrets.
const PLANTED: [&str; 4] = [
    "gpuenv.toml",
    "../home/.netrc",
    "../home/.config/gpuenv/config.toml",
    "../other/requirements.txt",
];

/// The path prefixes of the private server that ask for a login.
const PROTECTED: [&str; 13] = [
    "/literal/",
    "/variable/",
    "/named/",
    "/config/",
    "/netrc/",
    "/direct/",
    "/repo/",
    "/simple/",
    "/files/",
    "/whl/",
    "/python/",
    "/catalog/",
    "/flag/",
];

/// Each must succeed while the server is well.
const SUCCEEDING: [&str; 20] = [
    "resolve",
    "install --dry-run",
    "install",
    "install --locked --offline",
    "add extra",
    "remove extra",
    "resolve --upgrade",
    "tree",
    "why bytoken",
    "export --format pylock",
    "export --format requirements",
    "mirror ../mirror",
    "inspect \"$WHEEL_URL\"",
    "detect",
    "cache verify",
    "cache dir",
    "python list",
    "completions bash",
    "install --help",
    "-C ../other init -r requirements.txt",
];

/// What these end in is not the point.
const OTHERS: [&str; 15] = [
    "run true",
    "doctor",
    "doctor --report",
    "doctor --gpu a100 --driver 535",
    "inspect inpath",
    "matrix inpath",
    "add broken",
    "add torch",
    "add 'inpath>1'",
    "python install 3.10",
    "index update \"$CATALOG_URL\"",
    "inspect extra --index-url \"$FLAG_URL\"",
    "resolve \"$FLAG_URL\"",
    "add \"a b @ $WHEEL_URL\"",
    "cache prune",
];

/// The default index and its files share one login. Every other prefix has its own.
fn login_for(prefix: &str) -> String {
    let name = prefix.trim_matches('/').replace("files", "simple");
    format!("me:{MARK}/{name}\"{MARK}")
}

fn private_server() -> Server {
    let server = index([backend(), Wheel::new("extra 1")]);
    let setup = "import os; print(os.environ); raise SystemExit(1)";
    publish(&server, "broken", &[], setup);
    for name in ["literal", "variable", "named", "config", "netrc"] {
        serve_index(&server, &format!("/{name}"), name);
    }
    let link = format!("{}/{MARK}-path/files/FILE", server.url);
    serve_page(
        &server,
        &format!("/{MARK}-path/simple/inpath/"),
        "inpath",
        &link,
    );
    serve_wheel(&server, &format!("/{MARK}-path/files/FILE"), "inpath");
    let link = format!("/query/FILE?token={MARK}-query");
    serve_page(
        &server,
        &format!("/query/?token={MARK}-query"),
        "inquery",
        &link,
    );
    serve_wheel(&server, &link, "inquery");
    serve_wheel(&server, "/direct/FILE", "bypassword");
    serve_wheel(&server, &format!("/{MARK}-file/FILE"), "bypath");
    serve_wheel(
        &server,
        &format!("/FILE?private_token={MARK}-own"),
        "bytoken",
    );

    let logins = PROTECTED.map(login_for);
    let pairs = PROTECTED.into_iter().zip(logins.iter().map(String::as_str));
    protect(&server, &pairs.collect::<Vec<_>>());
    server
}

fn manifest(server: &Server) -> String {
    let url = &server.url;
    let numeric = url.replace("localhost", "127.0.0.1");
    let literal = url_with(server, &login_for("literal"));
    let direct = url_with(server, &login_for("direct"));
    let variable = url_with(server, "me:${FOR_INDEX}");
    let git = url_with(server, "me:${FOR_GIT}");
    format!(
        "dependencies = [
            'literal', 'variable', 'named', 'config', 'netrc', 'inpath', 'inquery',
            'bypassword @ {direct}/direct/bypassword-1-py3-none-any.whl',
            'bypath @ {url}/${{FOR_FILE}}/bypath-1-py3-none-any.whl',
            'bytoken @ {url}/bytoken-1-py3-none-any.whl?private_token={MARK}-own',
            'paper @ git+{git}/repo@main',
        ]
        [indexes]
        literal = {{ url = '{literal}/literal/simple', packages = ['literal'] }}
        variable = {{ url = '{variable}/variable/simple', packages = ['variable'] }}
        named = {{ url = '{url}/named/simple', packages = ['named'] }}
        netrc = {{ url = '{numeric}/netrc/simple', packages = ['netrc'] }}
        inpath = {{ url = '{url}/${{FOR_PATH}}/simple', packages = ['inpath'] }}
        inquery = {{ links = '{url}/query/?token={MARK}-query', packages = ['inquery'] }}
        "
    )
}

fn planted_project(server: &Server) -> Project {
    let url_for = |name: &str| format!("{}/{name}", url_with(server, &login_for(name)));
    let password_for = |name: &str| login_for(name).replacen("me:", "", 1);
    let mut project = Project::new(server, &manifest(server));
    commit(&project, "paper", "1");
    serve_repository(server, &project, "/repo");
    record_git_arguments(&mut project);

    let wheel_url = format!("{}/{}", url_for("direct"), file_name("bypassword"));
    let config = format!(
        "[indexes]\nconfig = {{ url = '{}/simple', packages = ['config'] }}",
        url_for("config")
    );
    let netrc = format!(
        "machine 127.0.0.1 login me password {}",
        password_for("netrc")
    );
    let requirements = format!("-i {}\nbypassword @ {wheel_url}\n", url_for("simple"));
    project
        .write(PLANTED[1], netrc)
        .write(PLANTED[2], config)
        .write(PLANTED[3], requirements);
    project
        .set("GPUENV_INDEX_URL", url_for("simple"))
        .set("PIP_INDEX_URL", url_for("simple"))
        .set("GPUENV_PYTORCH_URL", url_for("whl"))
        .set("GPUENV_PYTHON_MIRROR", url_for("python"))
        .set("GPUENV_INDEX_NAMED_USERNAME", "me")
        .set("GPUENV_INDEX_NAMED_PASSWORD", password_for("named"))
        .set("GPUENV_HTTP_RETRIES", "0")
        .set("FOR_INDEX", password_for("variable"))
        .set("FOR_GIT", password_for("repo"))
        .set("FOR_PATH", format!("{MARK}-path"))
        .set("FOR_FILE", format!("{MARK}-file"))
        .set("WHEEL_URL", wheel_url)
        .set("CATALOG_URL", url_for("catalog") + "/a.toml")
        .set("FLAG_URL", url_for("flag"));
    project
}

/// Runs each command in words and in JSON, each time with the manifest as it was.
fn run_each(project: &Project, commands: &[&str], check: impl Fn(Ran)) {
    for flag in ["-v", "--json"] {
        for command in commands {
            check(run_discreetly(project, &format!("{flag} {command}")));
        }
        project.shell("rm -f ../other/gpuenv.*");
    }
    assert_no_file_holds_a_secret(project, &PLANTED);
}

#[test]
fn no_command_shows_or_stores_a_secret() {
    let server = private_server();
    let mut project = planted_project(&server);
    run_each(&project, &SUCCEEDING, |ran| drop(ran.ok()));
    run_each(&project, &OTHERS, drop);

    // The secrets did go where they should.
    for prefix in PROTECTED {
        let mut requests = server.requests(prefix);
        requests.retain(|request| request.path.starts_with(prefix));
        let header = basic(&login_for(prefix));
        let mut sent = requests
            .iter()
            .filter_map(|request| request.headers.get("authorization"));
        assert_eq!(sent.next(), Some(&header), "{prefix}");
        assert!(sent.all(|other| *other == header), "{prefix}");
    }
    for suffix in ["path", "file", "query", "own"] {
        assert!(!server.requests(&format!("{MARK}-{suffix}")).is_empty());
    }
    assert!(project.read("../git-arguments").contains("fetch"));

    // A mirror on a server has secrets too.
    for file in files_under(&project.path("../mirror")) {
        let path = file.strip_prefix(&project.root).unwrap().to_str().unwrap();
        let path = format!("/{MARK}-path/{}", path.trim_end_matches("index.html"));
        server.put(&path, std::fs::read(&file).unwrap());
    }
    let mirror = url_with(&server, &login_for("mirror")) + "/${FOR_PATH}/mirror";
    install_afresh(project.set("GPUENV_MIRROR", mirror));
    assert_no_file_holds_a_secret(&project, &PLANTED);
}

#[test]
fn no_failure_of_the_network_shows_or_stores_a_secret() {
    let server = private_server();
    let mut project = planted_project(&server);
    run_discreetly(&project, "resolve").ok();
    project.shell("rm -r ../home/.cache").ok();
    let commands = [
        "install",
        "resolve --upgrade",
        "mirror ../mirror",
        "export --format pylock",
    ];
    let fails = |ran: Ran| assert_ne!(ran.code, Some(0), "{}", ran.stdout);

    let echo = redirect(&format!("/{MARK}-path/again?token={MARK}-query"));
    let statuses = [401, 403, 404, 500].map(|status| Fault::Status(status, String::new()));
    for fault in statuses.into_iter().chain([echo, Fault::CutAfter(0)]) {
        server.inject(move |_| Some(fault.clone()));
        run_each(&project, &commands, fails);
    }

    let proxy = Server::new();
    proxy.inject(|_| Some(Fault::Status(407, String::new())));
    project.set("http_proxy", url_with(&proxy, &format!("me:{MARK}")));
    run_each(&project, &commands, fails);
    assert!(
        proxy.requests("")[0]
            .headers
            .contains_key("proxy-authorization")
    );
    proxy.stop();
    run_each(&project, &commands[..1], fails);
}
