//! Wheels that would write outside the environment.

use crate::support::*;

#[test]
fn a_wheel_with_a_path_that_leaves_its_folder_is_refused() {
    let outside = tempfile::tempdir().unwrap();
    let absolute = format!("{}/escaped.py", outside.path().display());
    for path in [
        "../escaped.py",
        &absolute,
        "bad-1.data/scripts/../../../escaped",
    ] {
        let server = index([Wheel::new("bad 1").file(path, "x")]);
        let project = Project::needing(&server, "bad");
        project
            .run("install")
            .exits(2)
            .says("bad-1-py3-none-any.whl")
            .says("escaped");
        assert!(!project.path(".venv").exists());
        assert!(!project.path("gpuenv.lock").exists());
    }
}

#[test]
fn an_entry_point_whose_name_is_a_path_is_refused() {
    let entry_points = "[console_scripts]\n../../x = a:b\n";
    let wheel = Wheel::new("bad 1").file("bad-1.dist-info/entry_points.txt", entry_points);
    let server = index([wheel]);
    Project::needing(&server, "bad")
        .run("install")
        .exits(2)
        .says("entry_points.txt");
}
