//! Which of several indexes a package comes from.

use super::two_indexes::{CONFIG, TwoIndexes};
use crate::support::*;

#[test]
fn the_index_that_is_written_first_wins() {
    for (indexes, expected) in [
        ("team = 'PRIVATE'\nmirror = 'PUBLIC'", "corp 1"),
        ("mirror = 'PUBLIC'\nteam = 'PRIVATE'", "corp 9"),
        (
            "[indexes.team]\nurl = 'PRIVATE'\n[indexes.mirror]\nurl = 'PUBLIC'",
            "corp 1",
        ),
    ] {
        assert_eq!(
            TwoIndexes::declaring(indexes).project.resolved(""),
            expected
        );
    }
}

#[test]
fn the_config_files_indexes_count_in_their_order() {
    let both = TwoIndexes::new();
    both.write(CONFIG, "[indexes]\nteam = 'PRIVATE'\nmirror = 'PUBLIC'");
    assert_eq!(both.project.resolved(""), "corp 1");
}

#[test]
fn the_manifests_indexes_come_before_the_config_files() {
    let both = TwoIndexes::declaring("team = 'PRIVATE'");
    both.write(CONFIG, "[indexes]\nmirror = 'PUBLIC'");
    assert_eq!(both.project.resolved(""), "corp 1");
}

#[test]
fn of_two_indexes_that_claim_a_package_the_first_wins() {
    let both = TwoIndexes::declaring(
        "team = { url = 'PRIVATE', packages = ['corp'] }\n\
         mirror = { url = 'PUBLIC', packages = ['corp'] }",
    );
    assert_eq!(both.project.resolved(""), "corp 1");
}

#[test]
fn of_two_folders_with_one_release_the_first_wins() {
    let both = TwoIndexes::declaring("z = { links = 'z' }\na = { links = 'a' }");
    both.vendor("z", "corp 10");
    both.vendor("a", "corp 10");
    both.project.run("resolve").ok();
    assert_eq!(both.index_of_corp(), "z");
}

#[test]
fn a_file_in_links_beats_the_public_one_of_the_same_name() {
    let both = TwoIndexes::declaring("vendor = { links = 'wheels' }");
    both.vendor("wheels", "corp 9");
    both.project.run("resolve").ok();
    assert_eq!(both.index_of_corp(), "vendor");
}

fn torch_with_index(public: &Server, team: &Server) -> String {
    let manifest = format!(
        "dependencies = ['torch']\nindexes.team = '{}/simple'",
        team.url
    );
    Project::new(public, &manifest).resolved("--cpu")
}

#[test]
fn a_private_build_of_torch_hides_the_pytorch_index_too() {
    let public = torch_history("2.14.1");
    let labelled = Server::with([torch("2.0.0+team", "", "")]);
    assert_eq!(torch_with_index(&public, &labelled), "torch 2.0.0+team");
    let unlabelled = Server::with([torch("2.0.0", "", "").tag("py3-none-linux_x86_64")]);
    assert_eq!(torch_with_index(&public, &unlabelled), "torch 2.0.0");
}

#[test]
fn a_proxy_of_the_public_index_does_not_hide_the_pytorch_index() {
    let public = torch_history("2.14.1");
    let direct = Project::needing(&public, "torch").resolved("--cpu");
    assert_eq!(torch_with_index(&public, &public), direct);
}

#[test]
fn with_the_default_index_off_only_the_declared_ones_are_asked() {
    let both = TwoIndexes::declaring("default = 'off'\nvendor = { links = 'wheels' }");
    both.vendor("wheels", "corp 1");
    assert_eq!(both.project.run("install --json").ok().pins(0), "corp 1");
    assert!(both.public.requests("").is_empty());
}

#[test]
fn with_the_default_index_off_the_pytorch_index_supplies_nothing() {
    let public = torch_history("2.14.1");
    let project = Project::new(&public, "dependencies = ['torch']\nindexes.default = 'off'");
    project
        .run("resolve --cpu")
        .exits(1)
        .says("no index has torch");
    assert!(public.requests("").is_empty());
}

#[test]
fn a_path_in_the_config_file_starts_at_its_folder_if_it_exists_there() {
    let both = TwoIndexes::new();
    both.write(CONFIG, "[indexes]\nvendor = { links = 'wheels' }");
    both.vendor("wheels", "corp 10");
    assert_eq!(both.project.resolved(""), "corp 10");
    both.vendor("../home/.config/gpuenv/wheels", "corp 11");
    assert_eq!(both.project.resolved("--upgrade"), "corp 11");
}
