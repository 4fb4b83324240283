//! The indexes and sources that a project declares for uv.

use super::two_indexes::TwoIndexes;
use crate::support::*;

const PROJECT: &str = "[project]\nname = 'p'\nversion = '1'\ndependencies = ['corp', 'inner']\n";
const TEAM: &str = "[[tool.uv.index]]\nname = 'team'\nurl = 'PRIVATE'\n";

/// A project that needs `corp` and `inner`, with `rest` at the end of its `pyproject.toml`.
fn pyproject(rest: &str) -> TwoIndexes {
    let both = TwoIndexes::new();
    std::fs::remove_file(both.project.path("gpuenv.toml")).unwrap();
    both.write("pyproject.toml", &format!("{PROJECT}{rest}"));
    both
}

fn with_source(source: &str, index_keys: &str) -> TwoIndexes {
    pyproject(&format!(
        "[tool.uv.sources]\ncorp = {source}\n{TEAM}{index_keys}"
    ))
}

/// The extras `ours` and `theirs` take `corp` from the private and the public index.
fn with_two_extras(conflicts: &str) -> TwoIndexes {
    pyproject(&format!(
        "optional-dependencies = {{ ours = ['corp'], theirs = ['corp'] }}\n\
         [tool.uv]\n{conflicts}\n\
         sources.corp = [{{ index = 'team', extra = 'ours' }}, {{ index = 'all', extra = 'theirs' }}]\n\
         {TEAM}explicit = true\n\
         [[tool.uv.index]]\nname = 'all'\nurl = 'PUBLIC'\nexplicit = true"
    ))
}

#[test]
fn uvs_indexes_count_in_their_order() {
    let both = pyproject(&format!(
        "{TEAM}[[tool.uv.index]]\nname = 'mirror'\nurl = 'PUBLIC'"
    ));
    assert_eq!(both.project.resolved(""), "corp 1, inner 1");
}

#[test]
fn an_index_that_a_source_names_serves_other_packages_unless_it_is_explicit() {
    let resolved = |keys| with_source("{ index = 'team' }", keys).project.resolved("");
    assert_eq!(resolved(""), "corp 1, inner 1");
    assert_eq!(resolved("explicit = true"), "corp 1, inner 9");
}

#[test]
fn a_default_index_that_a_source_names_is_still_the_default_one() {
    let mut both = with_source("{ index = 'team' }", "default = true");
    both.project.unset("GPUENV_INDEX_URL");
    assert_eq!(both.project.resolved(""), "corp 1, inner 1");
}

#[test]
fn a_flat_index_hides_the_default_one() {
    let both = pyproject("[[tool.uv.index]]\nurl = 'wheels'\nformat = 'flat'");
    both.vendor("wheels", "corp 1");
    assert_eq!(both.project.resolved(""), "corp 1, inner 9");
}

#[test]
fn ignore_error_codes_is_read_from_uvs_table() {
    let both = pyproject(&format!("{TEAM}ignore-error-codes = [403]"));
    both.private.inject(|request| {
        request
            .path
            .contains("inner")
            .then(|| Fault::Status(403, String::new()))
    });
    assert_eq!(both.project.resolved(""), "corp 1, inner 9");
}

#[test]
fn a_source_holds_only_where_its_marker_does() {
    for (platform, expected) in [("linux", "corp 1, inner 9"), ("darwin", "corp 9, inner 9")] {
        let source = format!("{{ index = 'team', marker = \"sys_platform == '{platform}'\" }}");
        assert_eq!(
            with_source(&source, "explicit = true").project.resolved(""),
            expected
        );
    }
}

#[test]
fn each_target_gets_the_index_whose_marker_holds_for_it() {
    let both = with_source(
        "{ index = 'team', marker = \"platform_machine == 'aarch64'\" }",
        "explicit = true\n[tool.gpuenv.targets]\n\
         arm = { gpus = [], platform = 'linux-aarch64' }\nx86 = { gpus = [] }",
    );
    let ran = both.project.run("resolve --json").ok();
    assert_eq!(
        [ran.pins(0), ran.pins(1)],
        ["corp 1, inner 9", "corp 9, inner 9"]
    );
}

#[test]
fn conflicting_extras_each_get_their_own_index() {
    let both = with_two_extras("conflicts = [[{ extra = 'ours' }, { extra = 'theirs' }]]");
    for (extra, expected) in [("ours", "corp 1, inner 9"), ("theirs", "corp 9, inner 9")] {
        let ran = both.project.run(&format!("install --json --extra {extra}"));
        assert_eq!(ran.ok().pins(0), expected);
    }
}

#[test]
fn extras_with_different_indexes_must_be_declared_to_conflict() {
    with_two_extras("")
        .project
        .run("resolve")
        .exits(2)
        .says("`conflicts`");
}

#[test]
fn a_source_may_name_an_index_of_gpuenvs_own_table() {
    let both = pyproject(
        "[tool.uv.sources]\ncorp = { index = 'team' }\n\
         [tool.gpuenv.indexes]\nmirror = 'PUBLIC'\nteam = 'PRIVATE'",
    );
    assert_eq!(both.project.resolved(""), "corp 1, inner 9");
}

#[test]
fn the_older_keys_of_tool_uv_are_followed() {
    let both = pyproject("[tool.uv]\nextra-index-url = ['PRIVATE']\nfind-links = ['wheels']");
    both.vendor("wheels", "inner 2");
    assert_eq!(both.project.resolved(""), "corp 1, inner 2");
}

#[test]
fn no_index_leaves_only_find_links() {
    let both = pyproject(&format!(
        "[tool.uv]\nno-index = true\nfind-links = ['wheels']\n{TEAM}"
    ));
    both.vendor("wheels", "corp 0.1");
    both.vendor("wheels", "inner 0.1");
    assert_eq!(both.project.resolved(""), "corp 0.1, inner 0.1");
}

#[test]
fn a_uv_toml_beside_either_manifest_is_followed() {
    for both in [TwoIndexes::new(), pyproject("")] {
        both.write("uv.toml", "[[index]]\nname = 'team'\nurl = 'PRIVATE'");
        both.project.run("resolve").ok();
        assert_eq!(both.index_of_corp(), "team");
    }
}

#[test]
fn a_malformed_uv_toml_in_the_project_is_an_error() {
    let both = pyproject("");
    both.write("uv.toml", "[[index]\nurl = 'PRIVATE'");
    both.project.run("resolve").exits(2).says("uv.toml:1");
}

#[test]
fn the_indexes_of_a_pyproject_beside_gpuenv_toml_are_named() {
    let both = TwoIndexes::new();
    both.write("pyproject.toml", &format!("{PROJECT}{TEAM}"));
    both.project
        .run("resolve")
        .ok()
        .says("does not follow the indexes in");
}

#[test]
fn a_workspaces_indexes_apply_only_to_its_members() {
    for (keys, expected) in [
        ("members = ['*']", "corp 1, inner 1"),
        ("members = ['*']\nexclude = ['project']", "corp 9, inner 9"),
        ("members = ['libs/*']", "corp 9, inner 9"),
    ] {
        let both = pyproject("");
        both.write(
            "../pyproject.toml",
            &format!("[tool.uv.workspace]\n{keys}\n{TEAM}"),
        );
        assert_eq!(both.project.resolved(""), expected, "{keys}");
    }
}

#[test]
fn a_member_may_pin_a_package_to_an_explicit_index_of_its_workspace() {
    let both = pyproject("[tool.uv.sources]\ncorp = { index = 'team' }");
    both.write(
        "../pyproject.toml",
        &format!("tool.uv.workspace.members = ['*']\n{TEAM}explicit = true"),
    );
    assert_eq!(both.project.resolved(""), "corp 1, inner 9");
}

#[test]
fn an_unnamed_index_of_the_workspace_is_kept_and_starts_at_its_root() {
    let both = pyproject("[[tool.uv.index]]\nurl = 'own'");
    both.write(
        "../pyproject.toml",
        "tool.uv.workspace.members = ['*']\n[[tool.uv.index]]\nurl = 'shared'",
    );
    both.vendor("own/corp", "corp 1");
    both.vendor("../shared/inner", "inner 1");
    assert_eq!(both.project.resolved(""), "corp 1, inner 1");
}

#[test]
fn a_malformed_workspace_root_is_an_error() {
    let both = pyproject("");
    both.write(
        "../pyproject.toml",
        &format!("[tool.uv.workspace]\nmembers = ['*'\n{TEAM}"),
    );
    both.project.run("resolve").exits(2).says("pyproject.toml:");
}

#[test]
fn a_subdirectory_that_a_lock_cannot_hold_is_refused_up_front() {
    for folder in ["../g", "/g", "a/../../g", "a&b"] {
        for origin in [
            "git = 'PRIVATE/r.git'",
            "url = 'PRIVATE/r.zip'",
            "path = 'r.zip'",
        ] {
            let both = with_source(&format!("{{ {origin}, subdirectory = '{folder}' }}"), "");
            both.project
                .run("resolve")
                .exits(2)
                .says(&format!("the subdirectory `{folder}`"));
            assert!(both.private.requests("").is_empty());
        }
    }
}

#[test]
fn an_index_that_only_resembles_pytorchs_is_followed() {
    let both = pyproject("[[tool.uv.index]]\nurl = 'llama/whl/cu124'");
    both.vendor("llama/whl/cu124/corp", "corp 1");
    assert_eq!(both.project.resolved(""), "corp 1, inner 9");
}

#[test]
fn a_variant_on_the_configured_mirror_is_left_out() {
    let both = pyproject("");
    let index = format!("[[tool.uv.index]]\nurl = '{}/whl/cu124'", both.public.url);
    both.write("pyproject.toml", &format!("{PROJECT}{index}"));
    both.project
        .run("resolve")
        .ok()
        .says("one variant of the PyTorch index");
    assert!(both.public.requests("/whl").is_empty());
}
