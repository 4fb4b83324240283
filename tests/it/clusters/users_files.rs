//! A mirror's folder that also holds the user's own files.

use crate::support::*;

const MIRROR: &str = "mirror m --no-python";

/// The project has been mirrored into `m/`, and has since come to need `b` too.
fn mirrored() -> (Server, Project) {
    let server = index(["a 1", "b 1"].map(Wheel::new));
    let project = Project::needing(&server, "a");
    project.run(MIRROR).ok();
    project.write("gpuenv.toml", "dependencies = ['a', 'b']");
    (server, project)
}

#[test]
fn the_users_folders_get_no_page_and_keep_their_own() {
    let (_server, project) = mirrored();
    project
        .write("m/simple/docs/index.html", "mine")
        .write("elsewhere/notes.txt", "")
        .shell("ln -s ../../elsewhere m/simple/link")
        .ok();
    project.run(MIRROR).ok();
    assert_eq!(project.read("m/simple/docs/index.html"), "mine");
    assert!(!project.path("elsewhere/index.html").exists());
}

#[test]
fn a_file_of_the_users_that_is_in_the_way_is_named_and_kept() {
    for path in ["m/simple/b/index.html", "m/simple/b/b-1-py3-none-any.whl"] {
        let (_server, project) = mirrored();
        project.write(path, "mine").run(MIRROR).exits(2).says(path);
        assert_eq!(project.read(path), "mine");
    }
}

#[test]
fn a_folder_of_the_mirror_may_be_a_link_to_another_disk() {
    let (_server, project) = mirrored();
    project
        .shell("mkdir disk && ln -s ../../disk m/simple/b")
        .ok();
    project.run(MIRROR).ok();
    assert!(project.read("disk/index.html").contains("b-1-py3"));
}
