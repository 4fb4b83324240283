//! Conda packages that must be refused.

use super::with_tools;
use crate::support::*;

#[track_caller]
fn assert_is_refused(tool: impl FnOnce(&Project) -> Tool) {
    let (server, project) = with_tools("'bad'");
    server.add_tool(&tool(&project));
    project
        .run("install")
        .exits(2)
        .says("bad-1-0")
        .says("leaves its folder");
    project
        .shell("test -z \"$(find .. -name escaped)\" && test ! -e .venv")
        .ok();
}

#[test]
fn a_package_with_another_hash_than_the_locks_is_refused() {
    let (server, project) = with_tools("'ffmpeg'");
    project.run("resolve").ok();
    server.put(
        "/conda/linux-64/ffmpeg-8.0-0.conda",
        Tool::new("ffmpeg 6.6").needs("x264 >=1").bytes(),
    );
    let ran = project.run("install --json");
    assert_eq!(ran.json()["error"]["code"], "hash-mismatch");
    assert!(!project.path(".venv").exists());
}

#[test]
fn a_path_that_climbs_out_is_refused_in_either_format() {
    assert_is_refused(|_| Tool::empty("bad 1").file("../../escaped", ""));
    assert_is_refused(|_| Tool::empty("bad 1").file("bin/../../escaped", "").bz2());
}

#[test]
fn an_absolute_path_is_refused() {
    assert_is_refused(|project| {
        Tool::empty("bad 1").file(project.path("escaped").to_str().unwrap(), "")
    });
}

#[test]
fn a_link_that_leads_out_is_refused() {
    assert_is_refused(|_| {
        Tool::empty("bad 1")
            .link("up", "../..")
            .file("up/escaped", "")
    });
    assert_is_refused(|_| Tool::empty("bad 1").link("bin/bad", "/bin/sh"));
}

#[test]
fn a_file_name_in_the_lock_cannot_be_a_path() {
    let (_server, project) = with_tools("'x264'");
    project
        .shell("gpuenv resolve && sed -i 's|x264-1-0|../x264-1-0|' gpuenv.lock")
        .ok();
    project
        .run("install --locked")
        .exits(2)
        .says("no plain name");
}

#[test]
fn a_channel_whose_list_is_junk_is_named() {
    let (server, project) = with_tools("'x264'");
    server.put("/conda/linux-64/repodata.json.zst", "<html>Sign in</html>");
    project
        .run("resolve")
        .exits(3)
        .says("repodata.json.zst cannot be read");
}

#[test]
fn a_compressed_list_whose_bytes_look_like_a_variable_is_read_as_it_is() {
    let (server, project) = with_tools("'x264'");
    let mut record = Tool::new("x264 1").record();
    record["sha256"] = sha256(b"").into();
    let json = serde_json::json!({ "packages.conda": { "x264-1-0.conda": record } });
    // A frame that readers skip, and then the list.
    let mut bytes = b"\x50\x2a\x4d\x18\x07\0\0\0${HOME}".to_vec();
    bytes.extend(zstd::encode_all(json.to_string().as_bytes(), 1).unwrap());
    server.put("/conda/linux-64/repodata.json.zst", bytes);
    project.run("resolve").ok();
    project
        .shell("rm gpuenv.lock && gpuenv resolve --offline")
        .ok();
}
