//! Building source archives from an index.

use crate::support::*;

/// Needs `old`, a source archive whose build records its environment variables in `seen.txt`.
fn needing_a_build() -> (Server, Project) {
    let server = index([backend(), Wheel::new("dep 1")]);
    let setup = "import os; files['seen.txt'] = str(os.environ)";
    publish(&server, "old", &["dep"], setup);
    let mut project = Project::needing(&server, "old");
    project
        .set("GPUENV_INDEX_LAB_PASSWORD", "s3cret")
        .set("PIP_EXTRA_INDEX_URL", "https://me:s3cret@example.org")
        .set("CFLAGS", "-O9");
    (server, project)
}

#[test]
fn a_source_archive_is_refused_only_under_no_build() {
    let (_server, project) = needing_a_build();
    project
        .run("install --no-build")
        .exits(1)
        .says("building is forbidden");
    project.run("install").ok().says("Building old");
}

#[test]
fn a_source_archive_is_built_once() {
    let (_server, project) = needing_a_build();
    let first = project.run("install --json").ok().says("Building old");
    assert_eq!(first.pins(0), "dep 1, old 1");
    project
        .shell("rm -r .gpuenv; gpuenv install --offline")
        .ok()
        .never_says("Building");
    assert_eq!(project.python("import old; print(old.__version__)"), "1");
}

#[test]
fn a_build_is_isolated_and_sees_compiler_flags_but_no_credentials() {
    let (_server, project) = needing_a_build();
    project.run("install --json").ok();
    let seen = std::fs::read_to_string(project.site().join("seen.txt")).unwrap();
    assert!(seen.contains("-O9"));
    assert!(!seen.contains("s3cret"));
    assert!(!project.site().join("backend").exists());
}

#[test]
fn a_failed_build_without_a_cache_shows_its_whole_log() {
    let server = index([backend()]);
    let setup = "print('the cause', *range(50), sep='\\n'); raise SystemExit(1)";
    publish(&server, "old", &[], setup);
    Project::needing(&server, "old")
        .run("install --no-cache")
        .exits(1)
        .says("the cause")
        .never_says("the whole log is in");
}

#[test]
fn a_failed_build_shows_the_end_of_its_log_and_a_fix_that_works() {
    let server = index([backend(), Wheel::new("cython 3")]);
    let setup = "print('line one'); import cython, os; assert os.environ['MODE'] == 'fast'";
    publish(&server, "old", &[], setup);
    let project = Project::needing(&server, "old");
    project
        .run("install")
        .exits(1)
        .says("line one")
        .says("add `requires = [\"cython\"]` under [build.old]");

    let fixed = "dependencies = ['old']\n\
                 [build.old]\nrequires = ['cython']\nenv = { MODE = 'fast' }";
    project.write("gpuenv.toml", fixed).run("install").ok();
}

#[test]
fn a_tar_archive_with_a_path_that_leaves_its_folder_is_refused() {
    let server = index([]);
    let archive = tar_gz(&[("s/setup.py", ""), ("s/../../../escaped", "")]);
    server.add_file(&Wheel::new("bad 1"), "bad-1.tar.gz", archive);
    Project::needing(&server, "bad")
        .run("resolve")
        .exits(2)
        .says("bad-1.tar.gz")
        .says("leaves its folder");
}

#[test]
fn a_zip_archive_with_a_path_that_leaves_its_folder_is_refused() {
    let server = index([]);
    let archive = zip(&[("../escaped".into(), Vec::new())]);
    server.add_file(&Wheel::new("worse 1"), "worse-1.zip", archive);
    Project::needing(&server, "worse")
        .run("resolve")
        .exits(2)
        .says("worse-1.zip");
}

#[test]
fn a_package_that_needs_itself_to_build_is_refused() {
    let server = index([]);
    publish(&server, "backend", &[], "");
    Project::needing(&server, "backend")
        .run("resolve")
        .exits(1)
        .says("backend needs backend");
}

#[test]
fn a_corrupt_zip_archive_is_not_called_a_bad_wheel() {
    let server = index([]);
    server.add_file(&Wheel::new("cut 1"), "cut-1.zip", b"PK, cut off".to_vec());
    Project::needing(&server, "cut")
        .run("resolve --json")
        .exits(2)
        .says("bad-archive");
}
