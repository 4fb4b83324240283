//! `add` of a package that the manifest lists already.

use crate::support::*;

fn server() -> Server {
    let with_extras = |spec| {
        Wheel::new(spec)
            .header("Provides-Extra: x")
            .header("Provides-Extra: y")
            .needs("b; extra == 'x'")
    };
    index([with_extras("a 1"), with_extras("a 2"), Wheel::new("b 1")])
}

/// The manifest after `add`.
fn after_adding(manifest: &str, arguments: &str) -> String {
    let server = server();
    let project = Project::new(&server, manifest);
    project.run(&format!("add {arguments}")).ok();
    project.read("gpuenv.toml")
}

#[test]
fn a_name_alone_keeps_the_pin_and_the_extra() {
    let server = server();
    let project = Project::needing(&server, "a[x]==1");
    assert_eq!(project.run("add --json a").ok().pins(0), "a 1, b 1");
    assert_eq!(
        project.read("gpuenv.toml"),
        "dependencies = [\"a[x]==1\"]\n"
    );
}

#[test]
fn what_is_not_typed_is_kept() {
    for (typed, expected) in [("'a[y]'", "a[x,y]==1"), ("'A>=2'", "A[x]>=2")] {
        assert_eq!(
            after_adding(
                "groups.dev = ['a[x]==1'] # why",
                &format!("--group dev {typed}")
            ),
            format!("groups.dev = ['{expected}'] # why")
        );
    }
}

#[test]
fn only_the_entry_with_the_same_marker_changes() {
    let manifest = r#"dependencies = ["a==2; os_name=='nt'", "a==1; os_name=='posix'"]"#;
    assert_eq!(
        after_adding(manifest, r#""a[x] ; os_name == 'posix'""#),
        manifest.replace("a==1", "a[x]==1")
    );
}

#[test]
fn a_name_alone_keeps_the_url() {
    let server = server();
    let wheel = Wheel::new("a 3");
    let manifest = format!("dependencies = ['a @ ./{}']", wheel.file_name());
    let project = Project::new(&server, &manifest);
    project.write(&wheel.file_name(), wheel.bytes());
    assert_eq!(project.run("add --json a").ok().pins(0), "a 3");
    assert_eq!(project.read("gpuenv.toml"), manifest);
}

#[test]
fn two_entries_with_versions_are_not_chosen_between() {
    let server = server();
    let project = Project::needing(&server, "a>0, a<3");
    project.run("add a==1").exits(2).says("`a>0` and `a<3`");
}

#[test]
fn a_typed_path_may_have_extras_and_a_marker() {
    let server = server();
    let project = Project::new(&server, "dependencies = []");
    project
        .write(
            "lib/pyproject.toml",
            "project = { name = 'lib', version = '1' }",
        )
        .run(r#"add -e "./lib[x]; os_name == 'nt'""#)
        .ok();
    let manifest = project.read("gpuenv.toml");
    assert!(
        manifest.contains("-e lib[x] @ ./lib ; os_name == 'nt'"),
        "{manifest}"
    );
}
