//! The pins of uv's, Poetry's and pip's locks, which a first lock keeps.

use super::*;

fn server() -> Server {
    Server::with([
        Wheel::new("six 1"),
        Wheel::new("six 2"),
        torch("2.1.0", "12.1", "70 90"),
        torch("2.7.1", "12.6", "70 90"),
    ])
}

fn pins(table: &str, releases: &[(&str, &str)]) -> String {
    let entry = |(name, version): &(&str, &str)| {
        format!("[[{table}]]\nname = '{name}'\nversion = '{version}'\n")
    };
    releases.iter().map(entry).collect()
}

#[test]
fn the_pins_are_kept_apart_from_those_for_the_gpu() {
    let server = server();
    for (file, table) in [
        ("uv.lock", "package"),
        ("poetry.lock", "package"),
        ("pylock.toml", "packages"),
    ] {
        let project = Project::needing(&server, "six, torch");
        project.write(file, pins(table, &[("six", "1"), ("torch", "2.1.0")]));
        assert_eq!(project.resolved(H100), "six 1, torch 2.7.1", "{file}");
    }
}

#[test]
fn an_upgrade_leaves_them() {
    let server = server();
    let project = Project::needing(&server, "six");
    project.write("uv.lock", pins("package", &[("six", "1")]));
    project
        .run("resolve")
        .ok()
        .says("Keeping the pins of uv.lock");
    assert_eq!(project.resolved("--upgrade"), "six 2");
}

#[test]
fn a_pin_whose_build_fails_does_not_stop_the_project() {
    let server = index([backend(), Wheel::new("a 2")]);
    publish(&server, "a", &[], "raise SystemExit(1)");
    let project = Project::needing(&server, "a");
    project.write("poetry.lock", pins("package", &[("a", "1")]));
    project
        .run("resolve")
        .ok()
        .says("without the pins of poetry.lock");
    assert_eq!(project.resolved(""), "a 2");
}

#[test]
fn a_damaged_lock_is_named_with_its_line_and_costs_only_its_pins() {
    let server = server();
    let project = Project::needing(&server, "six");
    project.write("uv.lock", "version = 1\n[[package]\n");
    project
        .run("resolve -v")
        .ok()
        .says("uv.lock:2:")
        .says("+ six 2");
}

#[test]
fn a_pin_whose_build_fails_does_not_stop_relax() {
    let server = server();
    server.add(&backend());
    server.add(&torch("2.8.0", "12.8", "70 120"));
    server.add(&Wheel::new("a 2"));
    publish(&server, "a", &[], "raise SystemExit(1)");
    let project = Project::needing(&server, "a, torch==2.1.0");
    project.write("poetry.lock", pins("package", &[("a", "1")]));
    let pins = project.resolved("--relax --gpu 5090 --driver 570");
    assert_eq!(pins, "a 2, torch 2.8.0");
}
