//! Caches and environments outside the home folder: scratch space, and a site's shared cache.

use crate::support::*;

/// An installed project whose user keeps the cache and the environments in `../scratch`.
fn installed_on_scratch() -> (Server, Project) {
    let server = index([Wheel::new("a 1").file("a/data", "x")]);
    let project = Project::needing(&server, "a");
    let settings = format!(
        "cache-dir = '{0}/cache'\nenv-root = '{0}/envs'",
        project.path("../scratch").display()
    );
    project.write("../home/.config/gpuenv/config.toml", settings);
    project.run("install").ok();
    (server, project)
}

#[test]
fn scratch_holds_the_cache_and_the_environments() {
    let (_server, project) = installed_on_scratch();
    assert!(!project.path(".gpuenv").exists());
    assert!(!project.path("../home/.cache").exists());
}

#[test]
fn install_repairs_a_purge_of_scratch() {
    let (_server, project) = installed_on_scratch();
    for purge in [
        "find ../scratch -name data -delete",
        "find ../scratch -type f -delete",
        "rm -r ../scratch",
    ] {
        project
            .shell(&format!("{purge}; gpuenv install"))
            .ok()
            .says("installed");
        assert!(project.site().join("a/data").exists());
    }
}

#[test]
fn run_says_that_scratch_was_purged() {
    let (_server, project) = installed_on_scratch();
    project
        .shell("rm -r ../scratch; gpuenv run true")
        .exits(1)
        .says("purged");
}

#[test]
fn a_sites_read_only_cache_is_used_before_the_users_own() {
    let server = index([Wheel::new("a 1")]);
    let site = Project::needing(&server, "a");
    site.shell("gpuenv install && chmod -R a+rX ..").ok();

    let mut user = Project::needing(&server, "a");
    user.write("gpuenv.lock", site.read("gpuenv.lock"));
    user.set("GPUENV_SHARED_CACHES", site.path("../home/.cache/gpuenv"))
        .unprivileged(NOBODY);
    server.forget();
    user.run("install").ok();
    assert!(server.requests("a-1").is_empty());
    assert_eq!(user.python("import a; print(a.__version__)"), "1");
}
