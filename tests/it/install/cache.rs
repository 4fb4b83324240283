//! The cache of unpacked wheels, when environments share its files through hard links.

use crate::support::*;

fn install_by_hard_link() -> (Server, Project, Ran) {
    let server = index(["a 1", "b 1"].map(Wheel::new));
    let mut project = Project::needing(&server, "a");
    let installed = project
        .set("GPUENV_LINK_MODE", "hardlink")
        .run("install")
        .ok();
    (server, project, installed)
}

/// Prunes a cache that holds `a`, which is installed, and `b`, whose environment was deleted.
fn prune_an_unused_wheel() -> (Project, Ran) {
    let (_server, project, _) = install_by_hard_link();
    project
        .shell("mkdir ../other && cd ../other && gpuenv init b && gpuenv install && rm -r .gpuenv")
        .ok();
    let pruned = project.run("cache prune --json").ok();
    (project, pruned)
}

#[test]
fn install_says_how_it_linked() {
    let (_server, _project, installed) = install_by_hard_link();
    installed.says("by hard link");
}

#[test]
fn an_edit_through_a_hard_link_is_noticed_and_repaired() {
    let (_server, project, _) = install_by_hard_link();
    std::fs::write(project.site().join("a/__init__.py"), "__version__ = 'X'\n").unwrap();

    // Another project does not get the edit.
    project
        .shell("mkdir ../other && cp gpuenv.* ../other && gpuenv -C ../other install")
        .ok()
        .says("was changed or lost in the cache");
    project
        .run("-C ../other run python -c 'import a; print(a.__version__)'")
        .ok()
        .says("1");

    // The edited project gets the original back.
    project.run("install").ok().says("~ a 1");
    assert_eq!(project.python("import a; print(a.__version__)"), "1");
}

#[test]
fn prune_removes_only_what_no_environment_links_to() {
    let (project, pruned) = prune_an_unused_wheel();
    assert_eq!(pruned.json()["wheels"], 1);
    project.run("cache verify").ok();
}

#[test]
fn verify_finds_a_change_that_kept_size_and_time() {
    let (project, _) = prune_an_unused_wheel();
    let tamper = "f=$(echo $(gpuenv cache dir)/wheels-v1/*/files/a/__init__.py); \
                  cp -p $f old; sed -i s/1/2/ $f; touch -r old $f";
    project.shell(tamper).ok();
    project.run("cache verify").exits(1).says("a/__init__.py");
}
