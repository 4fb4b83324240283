//! Solving tools, and what the lock says of them.

use super::{listed, manifest, with_tools};
use crate::support::*;

#[test]
fn a_tool_is_locked_by_file_and_hash_with_no_url() {
    let (_server, project) = with_tools("'ffmpeg<8'");
    project
        .run("resolve")
        .ok()
        .says("Tools: ffmpeg 7.1 (2 packages, ");
    let lock = project.read("gpuenv.lock");
    assert!(
        lock.contains("version = 2\n") && lock.contains("file = \"ffmpeg-7.1-0.conda\", sha256 = "),
        "{lock}"
    );
    assert!(!lock.contains("localhost"));
}

#[test]
fn a_project_without_tools_never_asks_the_channel_and_keeps_format_1() {
    let (server, project) = with_tools("");
    project
        .shell("gpuenv install && gpuenv mirror ../mirror --no-python")
        .ok();
    assert!(server.requests("/conda").is_empty());
    assert!(project.read("gpuenv.lock").contains("version = 1\n"));
}

#[test]
fn locked_tools_stay_without_a_request_until_they_are_upgraded() {
    let (server, project) = with_tools("'ffmpeg'");
    project.run("resolve").ok();
    server.add_tool(&Tool::new("ffmpeg 9.0").needs("x264"));
    server.add_tool(&Tool::new("x264 2"));
    server.add(&Wheel::new("b 1"));
    server.forget();
    project.run("add b").ok();
    assert!(server.requests("/conda").is_empty());
    project
        .shell("rm -r ../home/.cache; gpuenv resolve --upgrade ffmpeg")
        .ok();
    assert_eq!(listed(&project, "tools"), "ffmpeg 9.0, x264 1");
}

#[test]
fn a_change_of_tools_puts_the_lock_out_of_date() {
    let (_server, project) = with_tools("'ffmpeg'");
    project.run("resolve").ok();
    project.write("gpuenv.toml", manifest("'ffmpeg<8'"));
    project.run("install --locked").exits(1).says("ffmpeg<8");
}

#[test]
fn a_tool_that_a_merge_has_lost_is_noticed_and_put_back() {
    let (_server, project) = with_tools("'ffmpeg'");
    project
        .shell("gpuenv resolve && sed -i '/x264-1/d' gpuenv.lock")
        .ok();
    project
        .run("resolve --locked")
        .exits(1)
        .says("lacks the tool x264");
    project.run("resolve").ok();
    assert_eq!(listed(&project, "tools"), "ffmpeg 8.0, x264 1");
}

#[test]
fn each_target_gets_a_build_for_its_glibc() {
    let (server, project) = with_tools("");
    server.add_tool(&Tool::new("ffmpeg 9.0").needs("__glibc >=2.28"));
    for (glibc, expected) in [("2.17", "ffmpeg 8.0, x264 1"), ("2.28", "ffmpeg 9.0")] {
        let target = format!("[targets.t]\ngpus = []\nglibc = '{glibc}'\ntools = ['ffmpeg']");
        project.write("gpuenv.toml", target).run("resolve").ok();
        assert_eq!(listed(&project, "tools"), expected);
    }
}

#[test]
fn an_unknown_tool_is_named_with_the_nearest_names_and_nothing_is_written() {
    let (_server, project) = with_tools("");
    project
        .run("add --tool ffmpg")
        .exits(1)
        .says("conda-forge has no tool `ffmpg`")
        .says("the nearest names there: ffmpeg");
    assert_eq!(project.read("gpuenv.toml"), manifest(""));
}

#[test]
fn tools_that_do_not_go_together_are_refused_with_the_reason() {
    let (_server, project) = with_tools("'ffmpeg', 'x264<1'");
    project
        .run("resolve")
        .exits(1)
        .says("cannot be had together")
        .says("x264");
}

#[test]
fn a_tool_of_another_channel_is_refused_with_its_line() {
    let (_server, project) = with_tools("'nvidia::cuda'");
    project
        .run("resolve")
        .exits(2)
        .says("conda-forge alone")
        .says("tools = [");
}

#[test]
fn add_replaces_a_tool_of_the_same_name_and_remove_takes_it_out() {
    let (_server, project) = with_tools("'ffmpeg'");
    project.run("add --tool 'FFmpeg<8'").ok();
    assert_eq!(project.read("gpuenv.toml").matches("ffmpeg").count(), 1);
    assert_eq!(listed(&project, "tools"), "ffmpeg 7.1, x264 1");
    project
        .run("remove ffmpeg")
        .exits(2)
        .says("remove --tool ffmpeg");
    project.run("remove --tool ffmpeg").ok().says("Tools: none");
    assert!(project.read("gpuenv.lock").contains("version = 1\n"));
}

#[test]
fn add_puts_a_tool_into_the_table_of_a_pyproject() {
    let (_server, project) = with_tools("");
    project.write(
        "pyproject.toml",
        "[project]\nname = 'p'\nversion = '1'\ndependencies = []\n",
    );
    project
        .shell("rm gpuenv.toml && gpuenv add --tool x264")
        .ok();
    assert!(
        project
            .read("pyproject.toml")
            .contains("[tool.gpuenv]\ntools = [")
    );
    assert_eq!(listed(&project, "tools"), "x264 1");
}

#[test]
fn why_and_tree_show_what_needs_a_tool() {
    let (_server, project) = with_tools("'ffmpeg'");
    project.run("resolve").ok();
    project
        .run("why x264")
        .ok()
        .says("a tool from conda-forge")
        .says("Needed by ffmpeg.");
    project
        .run("why ffmpeg")
        .ok()
        .says("Needed by the project.");
    insta::assert_snapshot!(project.transcript("tree"));
}

#[test]
fn export_says_that_it_leaves_the_tools_out() {
    let (_server, project) = with_tools("'ffmpeg'");
    project
        .shell("gpuenv resolve && gpuenv export --format requirements")
        .ok()
        .says("leaves out the tools: ffmpeg 8.0");
}

#[test]
fn the_manifest_can_name_the_channel() {
    let (server, mut project) = with_tools("");
    let indexes = format!("[indexes]\nconda = '{}/conda'\n", server.url);
    project
        .unset("GPUENV_CONDA_URL")
        .write("gpuenv.toml", manifest("'x264'") + &indexes);
    project.run("resolve").ok();
    assert_eq!(listed(&project, "tools"), "x264 1");
}
