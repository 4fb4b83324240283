//! `mirror` for one project: a copy of everything that its lock needs.

use super::TARGETS;
use crate::support::*;

/// Mirrors a project that needs torch, a source archive, a wheel by URL and a git repository.
fn mirror_every_kind_of_source() -> (Server, Project, Ran) {
    let server = torch_history("2.14.1");
    server.add(&backend());
    publish(&server, "old", &[], "");
    let far = "/elsewhere/far-1-py3-none-any.whl";
    server.put(far, Wheel::new("far 1").bytes());
    let project = Project::new(&server, "");
    commit(&project, "paper", "1");
    let needs = format!(
        "'torch', 'old', 'far @ {}{far}', 'paper @ git+file://{}'",
        server.url,
        project.path("../repo").display()
    );
    project.write("gpuenv.toml", TARGETS.replace("'torch'", &needs));
    let mirrored = project.run("mirror ../mirror").ok();
    (server, project, mirrored)
}

/// Corrupts one file of the mirror, and mirrors again.
fn damage_and_mirror_again(project: &Project) -> Ran {
    project
        .shell("echo x >> ../mirror/simple/old/old-1.tar.gz; gpuenv mirror ../mirror --no-python")
        .ok()
}

/// Serves the mirror's folder as the plainest web server would, without ranges.
fn serve_mirror(project: &Project) -> Server {
    let web = Server::new();
    for file in project.shell("cd ../mirror; find . -type f").stdout.lines() {
        let path = file[1..].replace('+', "%2B").replace("index.html", "");
        web.put(
            &path,
            std::fs::read(project.path("../mirror").join(file)).unwrap(),
        );
    }
    web.inject(|_| Some(Fault::NoRanges));
    web
}

/// Installs target `a` with no cache and no repository, so that only the mirror can serve it.
fn install_from(web: &Server, project: &mut Project) {
    project
        .set("GPUENV_MIRROR", &web.url)
        .shell("rm -rf ../home/.cache ../repo; gpuenv install --target a --locked")
        .ok();
    project.set("GPUENV_TARGET", "a");
}

#[test]
fn a_mirror_that_cannot_get_python_says_so() {
    let (_server, _project, mirrored) = mirror_every_kind_of_source();
    mirrored.says("the mirror lacks Python");
}

#[test]
fn mirroring_again_copies_only_the_damaged_file() {
    let (server, project, _) = mirror_every_kind_of_source();
    server.forget();
    damage_and_mirror_again(&project).says("Copied 1 file ");
    assert!(server.requests("torch-").is_empty());
}

#[test]
fn a_repaired_mirror_holds_all_that_the_lock_needs() {
    let (server, mut project, _) = mirror_every_kind_of_source();
    let lock = project.read("gpuenv.lock");
    damage_and_mirror_again(&project);
    server.stop();
    let web = serve_mirror(&project);
    install_from(&web, &mut project);
    assert_eq!(
        project.python("import torch, old, far, paper; print(torch.__version__)"),
        "2.14.1+cu126"
    );
    assert_eq!(project.read("gpuenv.lock"), lock);
}

#[test]
fn pip_can_read_a_mirror() {
    let (server, project, _) = mirror_every_kind_of_source();
    server.stop();
    let web = serve_mirror(&project);
    let download = format!(
        "python3 -m pip download --no-deps -i {}/whl/cu126 torch",
        web.url
    );
    project.shell(&download).ok().says("2.14.1+cu126");
}

#[test]
fn a_file_that_the_mirror_lacks_is_named_with_the_fix() {
    let (server, mut project, _) = mirror_every_kind_of_source();
    server.stop();
    let web = serve_mirror(&project);
    install_from(&web, &mut project);
    web.remove_all("/files/");
    web.remove_all("/simple/torch/");
    project
        .run("install --target c")
        .exits(3)
        .says("lacks torch-2.14.1-")
        .says("gpuenv mirror");
}

#[test]
fn a_mirror_holds_what_a_source_package_names_in_setup_requires() {
    let server = index([backend(), Wheel::new("pbr 6")]);
    publish(&server, "old", &[], "setup_requires = ['pbr']");
    let project = Project::needing(&server, "old");
    project.run("mirror m --no-python").ok();
    assert!(project.path("m/simple/pbr/pbr-6-py3-none-any.whl").exists());
}

/// A resolved project that needs a wheel of 8 MiB, and never retries a request.
fn needing_a_large_wheel() -> (Server, Project) {
    let server = index([Wheel::new("big 1").file("big/data", vec![7; 8 << 20])]);
    let mut project = Project::needing(&server, "big");
    project.set("GPUENV_HTTP_RETRIES", "0").run("resolve").ok();
    server.forget();
    (server, project)
}

#[test]
fn an_interrupted_mirror_resumes() {
    let (server, project) = needing_a_large_wheel();
    // The download is cut after 5 MiB, and requests for the rest fail.
    server.inject(|request| match request.headers.get("range") {
        Some(range) if !range.starts_with("bytes=0-") => Some(Fault::Status(503, String::new())),
        _ => Some(Fault::CutAfter(5 << 20)),
    });
    project
        .run("mirror m --no-python")
        .exits(3)
        .says("the next run goes on");
    server.inject(|_| None);
    project.run("mirror m --no-python").ok();
    assert!(server.sent() < 9 << 20);
}

#[test]
fn a_folder_that_gpuenv_did_not_make_is_not_turned_into_a_mirror() {
    let (_server, project) = needing_a_large_wheel();
    project
        .write("mine/simple/x", "")
        .run("mirror mine")
        .exits(2)
        .says("did not make it");
}
