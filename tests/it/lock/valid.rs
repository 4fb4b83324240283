//! Locks that bend the rules, and are right. None may be refused on any machine.

use super::branches::forget_cache;
use crate::support::*;

/// Resolves, and then checks the lock as a machine would that has never seen it.
fn assert_believed(project: &Project) {
    project.run("resolve").ok();
    let lock = project.read("gpuenv.lock");
    for command in [
        "resolve --locked",
        "install --locked",
        "install --locked",
        "tree",
    ] {
        forget_cache(project);
        project.run(command).ok().never_says("not checked");
    }
    project.run("resolve").ok().never_says("mended");
    assert_eq!(project.read("gpuenv.lock"), lock);
}

#[test]
fn overrides_exclusions_markers_and_extras_are_no_flaws() {
    let app = Wheel::new("app 1")
        .needs("old>=2")
        .needs("unwanted")
        .needs("dropped")
        .needs("windows; os_name == 'nt'")
        .needs("app[inner]; extra == 'all'")
        .needs("plot[svg]==1; extra == 'inner'")
        .needs("absent; extra == 'unasked'");
    let plot = Wheel::new("plot 1+local").needs("svg; extra == 'svg'");
    let server = index([app, plot, Wheel::new("old 1"), Wheel::new("svg 1")]);
    let manifest = "dependencies = ['app', 'old>5', 'unwanted', 'mac; sys_platform == \"darwin\"']
                    overrides = ['old==1', 'dropped; os_name == \"nt\"']
                    constraints = ['svg<1; os_name == \"nt\"', 'absent<1']
                    exclude = ['unwanted']
                    [groups]
                    dev = ['app[all]']
                    docs = ['svg']
                    empty = []";
    assert_believed(&Project::new(&server, manifest));
}

#[test]
fn a_stand_in_is_no_flaw() {
    let server = index(["opencv-python 4", "opencv-python-headless 4"].map(Wheel::new));
    server.add(&Wheel::new("app 1").needs("opencv-python-headless>=4"));
    let needs = "app, opencv-python, opencv-python-headless";
    assert_believed(&Project::needing(&server, needs));
}

#[test]
fn source_packages_and_the_origins_that_they_name_are_no_flaws() {
    let server = index([backend(), Wheel::new("leaf 1")]);
    publish(&server, "archive", &["leaf>=1"], "");
    let project = Project::needing(&server, "archive, -e outer @ ./outer");
    let inner = format!("inner @ file://{}", project.path("inner").display());
    source_tree(&project, "inner", "inner", "1", &["leaf"]);
    source_tree(&project, "outer", "outer", "1", &[&inner]);
    assert_believed(&project);
}

#[test]
fn the_frameworks_variants_and_pinned_libraries_are_no_flaws() {
    let server = torch_history("2.14.1");
    let manifest = "dependencies = ['torchvision']\n[targets.old]\ngpus = ['p100']\ndriver = '570'";
    assert_believed(&Project::new(&server, manifest));
}

const FORKED: &str = "[project]
name = 'study'
version = '1'
dependencies = ['yanked==1']
optional-dependencies = { old = ['table<2'], new = ['table>=2'] }
[tool.uv]
conflicts = [[{ extra = 'old' }, { extra = 'new' }]]
";

fn forked() -> (Server, Project) {
    let mut yanked = Wheel::new("yanked 1").needs("study");
    yanked.yanked = true;
    let server = index([yanked, Wheel::new("table 1"), Wheel::new("table 2")]);
    let project = Project::new(&server, "");
    project.write("pyproject.toml", FORKED);
    (server, project)
}

#[test]
fn forks_and_a_dependency_on_the_project_itself_are_no_flaws() {
    let (_server, project) = forked();
    assert_believed(&project);
}

#[test]
fn a_fork_that_is_missing_is_a_flaw() {
    let (_server, project) = forked();
    project.run("resolve").ok();
    let lock = project.read("gpuenv.lock");
    project.write("gpuenv.lock", &lock[..lock.rfind("\n[[targets]]").unwrap()]);
    project
        .run("resolve --locked")
        .exits(1)
        .says("lacks an entry");
}

#[test]
fn a_warning_that_all_forks_share_is_given_once() {
    let (_server, project) = forked();
    let ran = project.run("resolve --json").ok();
    assert_eq!(ran.each("warnings", "code"), "yanked");
}

#[test]
fn install_shows_the_fork_that_it_installs() {
    let (_server, project) = forked();
    for (extra, other) in [("old", "new"), ("new", "old")] {
        let ran = project.run(&format!("install --extra {extra}")).ok();
        ran.says(&format!("without extra {other}"));
    }
}
