//! Locks that git merged without a conflict, and wrongly.

use super::branches::*;
use crate::support::*;

const WHEELS: [&str; 5] = [
    "alpha 1",
    "alpha 2",
    "zeta 1 alpha",
    "zeta 2 alpha>=2",
    "omega 1",
];
const UNMET: &str = "has alpha 1, and zeta 2 needs alpha>=2";

/// One branch asks for `alpha<2`, and the other adds `zeta`.
fn diverged_on(server: &Server, zeta: &str) -> Project {
    let base = manifest(&["alpha"], &[]);
    let ours = manifest(&["alpha<2"], &[]);
    diverged(server, &base, &ours, &manifest(&["alpha"], &[zeta]))
}

fn merged() -> (Server, Project) {
    let server = index_of(&WHEELS);
    let project = diverged_on(&server, "zeta");
    merge(&project, "merge").ok();
    (server, project)
}

#[test]
fn resolve_locked_refuses_a_merge_that_breaks_a_requirement_with_no_request() {
    let (server, project) = merged();
    server.forget();
    let ran = project.run("resolve --locked --json").exits(1).says(UNMET);
    assert_eq!(ran.json()["error"]["code"], "stale-lock");
    assert!(server.requests("").is_empty());
}

#[test]
fn resolve_locked_fetches_the_metadata_that_the_cache_lacks() {
    let (_server, project) = merged();
    forget_cache(&project);
    project.run("resolve --locked").exits(1).says(UNMET);
}

#[test]
fn resolve_locked_says_what_it_could_not_check_offline() {
    let (_server, project) = merged();
    forget_cache(&project);
    project
        .run("resolve --locked --offline")
        .ok()
        .says("were not checked");
}

#[test]
fn resolve_locked_gives_up_on_a_silent_index_before_any_request_times_out() {
    for silent in ["/simple/", ".whl"] {
        let server = index_of(&WHEELS);
        let mut project = Project::needing(&server, "zeta");
        project.run("resolve").ok();
        forget_cache(&project);
        server.forget();
        server.inject(move |request| {
            request
                .path
                .contains(silent)
                .then_some(Fault::StallAfter(0))
        });
        project.set("GPUENV_HTTP_TIMEOUT", "6");
        project
            .run("resolve --locked")
            .ok()
            .says("were not checked");
        assert!(server.requests(silent).len() <= 2, "{silent}");
    }
}

#[test]
fn install_locked_refuses_before_the_environment_changes() {
    let server = index_of(&WHEELS);
    let project = diverged_on(&server, "zeta");
    project.run("install").ok();
    let environment = project.path(".venv").canonicalize().unwrap();
    merge(&project, "merge").ok();
    forget_cache(&project);
    let lock = project.read("gpuenv.lock");

    project.run("install --locked").exits(1).says(UNMET);
    assert_eq!(project.path(".venv").canonicalize().unwrap(), environment);
    assert_eq!(project.read("gpuenv.lock"), lock);
}

#[test]
fn install_locked_refuses_a_wrong_lock_that_the_environment_already_matches() {
    let server = index_of(&WHEELS);
    let overridden = manifest(&["alpha<2"], &["zeta"]) + "overrides = ['alpha==1']\n";
    let project = Project::new(&server, &overridden);
    project.run("install").ok();
    let lock = project
        .read("gpuenv.lock")
        .replace("    \"override: alpha==1\",\n", "");
    project.write("gpuenv.toml", manifest(&["alpha<2"], &["zeta"]));
    project.write("gpuenv.lock", lock);
    forget_cache(&project);
    project
        .run("install --locked --offline")
        .exits(1)
        .says(UNMET);
}

#[test]
fn each_command_that_may_write_the_lock_mends_it_with_any_cache() {
    for command in ["resolve", "install", "mirror ../mirror --no-python"] {
        for is_cold in [false, true] {
            let (_server, project) = merged();
            if is_cold {
                forget_cache(&project);
            }
            project.run(command).ok().says("mended gpuenv.lock");
            assert_eq!(pins(&project), "alpha 1, zeta 1", "{command}");
        }
    }
}

#[test]
fn add_mends_the_lock_too() {
    let (_server, project) = merged();
    project.run("add omega").ok();
    assert_eq!(pins(&project), "alpha 1, omega 1, zeta 1");
}

#[test]
fn mending_warns_with_its_own_code() {
    let (_server, project) = merged();
    let ran = project.run("resolve --json").ok();
    assert_eq!(ran.each("warnings", "code"), "lock-mended");
}

#[test]
fn a_merge_that_nothing_fits_is_explained_and_left_alone() {
    let server = index_of(&WHEELS);
    let project = diverged_on(&server, "zeta>=2");
    merge(&project, "merge").ok();
    let lock = project.read("gpuenv.lock");
    let ran = project.run("install --json").exits(1).says("alpha>=2");
    assert_eq!(ran.json()["error"]["code"], "no-solution");
    assert_eq!(project.read("gpuenv.lock"), lock);
}

#[test]
fn commands_that_only_read_the_lock_refuse_it() {
    let (_server, project) = merged();
    for command in ["export --format requirements", "tree", "why alpha"] {
        project
            .run(command)
            .exits(1)
            .says(UNMET)
            .says("gpuenv resolve");
    }
}

#[test]
fn a_conflict_between_dependencies_that_no_manifest_names_is_found_and_mended() {
    let server = index_of(&WHEELS);
    server.add(&Wheel::new("able 1").needs("alpha<2"));
    server.add(&Wheel::new("base 1").needs("alpha"));
    let base = manifest(&["base"], &[]);
    let ours = manifest(&["able", "base"], &[]);
    let project = diverged(&server, &base, &ours, &manifest(&["base"], &["zeta"]));
    merge(&project, "merge").ok();
    project.run("resolve --locked").exits(1).says(UNMET);
    project.run("resolve").ok();
    assert_eq!(pins(&project), "able 1, alpha 1, base 1, zeta 1");
}

#[test]
fn a_package_that_one_branch_drops_and_the_other_needs_comes_back() {
    let server = index_of(&["alpha 1", "base 1 alpha", "zeta 1 alpha"]);
    let base = manifest(&["base"], &[]);
    let theirs = manifest(&["base"], &["zeta"]);
    let project = diverged(&server, &base, &manifest(&[], &[]), &theirs);
    merge(&project, "merge").ok();
    project
        .run("install --locked")
        .exits(1)
        .says("lacks alpha, which zeta needs");
    project.run("install").ok().says("mended gpuenv.lock");
    assert_eq!(pins(&project), "alpha 1, zeta 1");
}

#[test]
fn one_branchs_constraint_binds_the_others_package() {
    let server = index_of(&["zeta 1", "zeta 2"]);
    let base = manifest(&[], &[]);
    let ours = format!("constraints = ['zeta<2']\n{base}");
    let project = diverged(&server, &base, &ours, &manifest(&[], &["zeta"]));
    merge(&project, "merge").ok();
    forget_cache(&project);
    let refusal = "has zeta 2, and a constraint asks for zeta<2";
    project
        .run("resolve --locked --offline")
        .exits(1)
        .says(refusal);
}

/// The package zeta is a source archive, which needs `alpha>=2`.
fn merged_with_a_source_package() -> (Server, Project) {
    let server = index_of(&["alpha 1", "alpha 2"]);
    server.add(&backend());
    publish(&server, "zeta", &["alpha>=2"], "");
    let project = diverged_on(&server, "zeta");
    merge(&project, "merge").ok();
    (server, project)
}

#[test]
fn a_source_packages_requirements_count_where_the_cache_has_them() {
    let (_server, project) = merged_with_a_source_package();
    project
        .run("resolve --locked")
        .exits(1)
        .says("zeta 1 needs alpha>=2");
}

#[test]
fn what_only_a_build_shows_is_remembered_for_the_next_resolve() {
    let (_server, project) = merged_with_a_source_package();
    forget_cache(&project);
    project
        .run("install --locked")
        .exits(1)
        .says("zeta 1 needs alpha>=2");
    let ran = project.run("resolve --json").exits(1);
    assert_eq!(ran.json()["error"]["code"], "no-solution");
}

#[test]
fn a_merge_that_is_right_passes_as_it_is() {
    let server = index_of(&["alpha 1", "alpha 2", "zeta 1 alpha"]);
    let project = diverged_on(&server, "zeta");
    merge(&project, "merge").ok();
    let lock = project.read("gpuenv.lock");
    forget_cache(&project);
    project.run("install --locked").ok();
    project.run("resolve").ok().says("up to date");
    assert_eq!(project.read("gpuenv.lock"), lock);
}
