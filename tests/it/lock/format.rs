//! The bytes of the lock, and locks that cannot be read.

use super::TEAM;
use crate::support::*;

#[test]
fn the_lock_is_the_same_bytes_from_any_cache_and_any_line_endings() {
    let server = torch_history("2.14.1");
    let first = Project::new(&server, TEAM);
    first.run("resolve --json").ok();

    let from_windows = format!("\u{feff}\r\n{}", TEAM.replace('\n', "\r\n"));
    let second = Project::new(&server, &from_windows);
    second.run("resolve").ok();
    second.run("resolve --upgrade").ok();

    let lock = first.read("gpuenv.lock");
    assert_eq!(lock, second.read("gpuenv.lock"));
}

#[test]
fn the_lock_records_each_targets_build_and_no_index_url() {
    let server = torch_history("2.14.1");
    let project = Project::new(&server, TEAM);
    let ran = project.run("resolve --json").ok();
    assert_eq!(ran.pins(0), "numpy 2.2.0, torch 2.14.1");
    assert_eq!(ran.pins(1), "numpy 2.2.0, torch 2.14.1+cu126");

    let lock = project.read("gpuenv.lock");
    let gpu = r#"gpu = { cuda = "12.6", driver = "525", sass = "5.0 6.0 7.0 7.5 8.0 8.6 9.0" }"#;
    assert!(lock.contains(gpu), "{lock}");
    assert!(!lock.contains("localhost"), "{lock}");
}

/// A released format must open in every later release, so the fixture is never regenerated.
#[test]
fn a_lock_of_format_1_is_still_up_to_date() {
    let manifest = include_str!("../../../fixtures/format-1/gpuenv.toml");
    let lock = include_str!("../../../fixtures/format-1/gpuenv.lock");
    let project = Project::new(&Server::new(), manifest);
    project.write("gpuenv.lock", lock);
    let ran = project.run("resolve --locked --offline --json").ok();
    assert_eq!(ran.each("targets", "name"), "ci cluster");
    assert!(ran.pins(1).contains("torch 2.7.1"));
}

fn locked() -> (Server, Project) {
    let server = Server::with([Wheel::new("a 1")]);
    let project = Project::needing(&server, "a");
    project.run("resolve").ok();
    (server, project)
}

#[test]
fn a_malformed_or_newer_lock_is_refused_and_left_alone() {
    let (_server, project) = locked();
    let lock = project.read("gpuenv.lock");
    let newer = lock.replace("version = 1", "version = 3\nnew-key = 1");
    for (changed, says) in [
        (newer, "format version 3"),
        (lock.replace("sha256 = \"", "sha256 = \"zz"), "not a sha256"),
        (lock.replace("file = \"", "file = \"../"), "no plain name"),
        (format!("<<<<<<< HEAD\n{lock}"), "gpuenv.lock:1"),
    ] {
        project.write("gpuenv.lock", &changed);
        project.run("install").exits(2).says(says);
        assert_eq!(project.read("gpuenv.lock"), changed);
    }
}

#[test]
fn a_lock_with_crlf_line_endings_is_up_to_date() {
    let (_server, project) = locked();
    let lock = project.read("gpuenv.lock");
    project.write("gpuenv.lock", lock.replace('\n', "\r\n"));
    project.run("resolve --locked").ok();
}

#[test]
fn ten_megabytes_of_junk_are_refused_in_little_memory() {
    let (_server, project) = locked();
    for line in [
        "a = [[]]\n",
        "[[targets]]\n",
        "=======\n[[targets]]\n",
        "[a.b]\n",
        "1,",
        "\"\",\n",
    ] {
        let junk = line.repeat(10 * MIB / line.len());
        project.write("gpuenv.lock", format!("version = 1\n{junk}"));
        let ran = project.shell("ulimit -d 200000; gpuenv resolve --locked");
        ran.exits(2).says("gpuenv.lock");
    }
}

#[test]
fn a_target_that_asks_for_twenty_megabytes_is_read() {
    let (_server, project) = locked();
    let line = format!("\"group dev: {}\",\n", "a".repeat(1000));
    let asked = format!("asked = [\n{}", line.repeat(20_000));
    let lock = project.read("gpuenv.lock");
    project.write("gpuenv.lock", lock.replacen("asked = [", &asked, 1));
    project.run("tree").ok();
}

#[test]
fn a_lock_past_the_limit_is_refused() {
    let (_server, project) = locked();
    project.write("gpuenv.lock", "\n".repeat(65 * MIB));
    project.run("resolve").exits(2).says("limit of 64 MiB");
}
