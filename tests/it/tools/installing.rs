//! Tools in an environment: fetching, linking, repairing and mirroring them.

use super::{manifest, output, with_tools};
use crate::support::*;

fn prefixes(project: &Project) -> usize {
    std::fs::read_dir(project.path(".gpuenv/_tools"))
        .unwrap()
        .count()
}

#[test]
fn the_programs_are_on_path_under_run_and_after_activation() {
    let (_server, mut project) = with_tools("'ffmpeg'");
    project.unprivileged(NOBODY).run("install").ok();
    assert_eq!(output(&project, "ffmpeg"), "ffmpeg 8.0");
    let script = ". .venv/bin/activate && x264 && deactivate && ! command -v x264";
    project.shell(script).ok().says("x264 1");
}

#[test]
fn a_file_that_names_its_prefix_gets_the_real_path() {
    let (server, project) = with_tools("'where'");
    let tool = Tool::empty("where 1")
        .file("share/data", "found")
        .link("share/link", "data");
    server.add_tool(&tool.program("where", "cat @PREFIX@/share/link"));
    project.run("install").ok();
    assert_eq!(output(&project, "where"), "found");
}

#[test]
fn link_scripts_are_not_run() {
    let (server, project) = with_tools("'eager'");
    let marker = project.path("ran");
    server.add_tool(&Tool::new("eager 1").program(
        ".eager-post-link.sh",
        &format!("touch {}", marker.display()),
    ));
    project.run("install").ok();
    assert_eq!(output(&project, "eager"), "eager 1");
    assert!(!marker.exists());
}

#[test]
fn a_tools_python_serves_the_tool_and_shadows_nothing() {
    let (server, project) = with_tools("'script'");
    let python = Tool::new("python 3.99").program("python3.99", "echo conda");
    server.add_tool(&python);
    server.add_tool(
        &Tool::empty("script 1")
            .program("script", "@PREFIX@/bin/python")
            .needs("python"),
    );
    project.run("install").ok();
    assert_eq!(output(&project, "script"), "python 3.99");
    assert_eq!(project.python("import a; print(a.__version__)"), "1");
    project.run("run python3.99").exits(2).says("no command");
}

#[test]
fn a_second_install_and_a_second_project_make_no_request() {
    let (server, project) = with_tools("'ffmpeg'");
    project.run("install").ok();
    server.forget();
    project.run("install").ok().says("up to date");
    let script = "mkdir ../other && cp gpuenv.* ../other && cd ../other && gpuenv install --offline --locked";
    project
        .shell(&format!("{script} && gpuenv run ffmpeg"))
        .ok()
        .says("ffmpeg 8.0");
    assert!(server.requests("/conda").is_empty());
}

#[test]
fn offline_an_uncached_tool_is_named() {
    let (_server, project) = with_tools("'x264'");
    project.run("resolve").ok();
    project
        .run("install --offline")
        .exits(3)
        .says("x264-1-0.tar.bz2");
}

#[test]
fn a_dry_run_counts_the_tools_and_fetches_none() {
    let (server, project) = with_tools("'ffmpeg'");
    let json = project.run("install --dry-run --json").ok().json();
    assert_eq!(json["targets"][0]["cost"]["fetch_files"], 3);
    assert!(server.requests(".conda").is_empty() && !project.path(".gpuenv/_tools").exists());
}

#[test]
fn a_failed_download_leaves_the_old_tools_in_use() {
    let (server, project) = with_tools("'ffmpeg<8'");
    project.run("install").ok();
    server.remove_all("ffmpeg-8.0");
    project
        .write("gpuenv.toml", manifest("'ffmpeg>=8'"))
        .run("install")
        .exits(3);
    assert_eq!(output(&project, "ffmpeg"), "ffmpeg 7.1");
}

#[test]
fn a_download_that_is_cut_off_is_resumed() {
    let (server, project) = with_tools("'big'");
    let noise: Vec<u8> = (0..40_000)
        .flat_map(|n: u32| sha256(&n.to_le_bytes()).into_bytes())
        .collect();
    server.add_tool(&Tool::new("big 1").file("share/noise", noise));
    let is_first = std::sync::atomic::AtomicBool::new(true);
    server.inject(move |request| {
        let cuts = request.path.ends_with(".conda")
            && is_first.swap(false, std::sync::atomic::Ordering::SeqCst);
        cuts.then_some(Fault::CutAfter(MIB / 2))
    });
    project.run("install").ok();
    assert!(
        server
            .requests("big-1")
            .last()
            .unwrap()
            .headers
            .contains_key("range")
    );
    assert_eq!(output(&project, "big"), "big 1");
}

#[test]
fn purged_tools_are_refused_by_run_and_put_back_by_install() {
    let (_server, project) = with_tools("'ffmpeg'");
    project
        .shell("gpuenv install && rm .gpuenv/_tools/*/bin/x264 && gpuenv install")
        .ok();
    assert_eq!(output(&project, "x264"), "x264 1");
    project
        .shell("rm -r .gpuenv/_tools; gpuenv run ffmpeg")
        .exits(1)
        .says("gpuenv install");
    project.run("install").ok();
    assert_eq!(output(&project, "ffmpeg"), "ffmpeg 8.0");
}

#[test]
fn tools_go_when_no_generation_has_them() {
    let (_server, project) = with_tools("");
    for (tools, kept) in [
        ("'ffmpeg<8'", 1),
        ("'ffmpeg>=8'", 2),
        ("'x264'", 2),
        ("", 1),
    ] {
        project
            .write("gpuenv.toml", manifest(tools))
            .run("install")
            .ok()
            .never_says("warning");
        assert_eq!(prefixes(&project), kept, "{tools}");
    }
}

#[test]
fn a_moved_project_gets_tools_of_its_own() {
    let (_server, project) = with_tools("'ffmpeg'");
    let script = "gpuenv install && mv ../project ../moved && cd ../moved && gpuenv install && gpuenv run ffmpeg";
    project.shell(script).ok().says("ffmpeg 8.0");
}

#[test]
fn cache_prune_leaves_the_environments_tools_whole() {
    let (_server, project) = with_tools("'ffmpeg'");
    project
        .shell("gpuenv install && gpuenv cache prune --all")
        .ok();
    assert_eq!(output(&project, "ffmpeg"), "ffmpeg 8.0");
    project
        .shell("test -z \"$(ls \"$(gpuenv cache dir)/tools-v1\")\"")
        .ok();
}

#[test]
fn a_mirror_serves_installs_and_resolves_with_no_network() {
    let (server, mut project) = with_tools("'ffmpeg'");
    project.run("mirror ../mirror --no-python").ok();
    project
        .run("mirror ../mirror --no-python")
        .ok()
        .says("Copied 0 files");
    server.stop();
    project
        .set_path("GPUENV_MIRROR", "../mirror")
        .set_path("GPUENV_CACHE_DIR", "../empty");
    let lock = project.read("gpuenv.lock");
    project.shell("rm gpuenv.lock && gpuenv install").ok();
    assert_eq!(project.read("gpuenv.lock"), lock);
    assert_eq!(output(&project, "ffmpeg"), "ffmpeg 8.0");
}

#[test]
fn cache_verify_throws_out_a_tool_whose_bytes_have_changed() {
    let (_server, project) = with_tools("'ffmpeg'");
    project
        .shell("gpuenv install && gpuenv cache verify")
        .ok()
        .says("and 2 tools, of which 0");
    let script = "printf '#!/bin/sh\\necho x264 9\\n' >\"$(echo .gpuenv/_tools/*/bin/x264)\"; gpuenv cache verify";
    project
        .shell(script)
        .exits(1)
        .says("the tool that has bin/x264");
    project.run("install --reinstall").ok();
    assert_eq!(output(&project, "x264"), "x264 1");
}
