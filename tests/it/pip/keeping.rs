//! What is installed stays where it can.

use super::*;

fn server() -> Server {
    index([
        Wheel::new("six 1"),
        Wheel::new("six 2"),
        Wheel::new("app 1").needs("six"),
        Wheel::new("user 1").needs("six<2"),
        Wheel::new("user 2").needs("six>=2"),
    ])
}

#[test]
fn an_installed_dependency_is_kept_although_a_newer_one_exists() {
    let server = server();
    let project = venv(&server, &[Wheel::new("six 1")]);
    project.run("pip install app").ok();
    assert_eq!(installed(&project), "app 1, six 1");
}

#[test]
fn a_requirement_that_is_met_takes_no_request() {
    let server = two_torches();
    let project = venv(&server, &[torch_for_pascal(), cudnn(12)]);
    project.run("pip install torch").ok().says("up to date");
    assert_eq!(server.requests("/").len(), 0);
}

#[test]
fn a_package_that_no_index_has_serves_as_a_dependency() {
    let server = index([Wheel::new("app 1").needs("private>=3")]);
    let project = venv(&server, &[Wheel::new("private 3")]);
    project.run("pip install app").ok();
    assert_eq!(installed(&project), "app 1, private 3");
}

#[test]
fn upgrade_moves_what_is_named_and_a_package_that_this_would_break() {
    let server = server();
    let project = venv(
        &server,
        &[Wheel::new("six 1"), Wheel::new("user 1").needs("six<2")],
    );
    project.run("pip install 'six>=2'").ok();
    assert_eq!(installed(&project), "six 2, user 2");

    let project = venv(&server, &[Wheel::new("six 1")]);
    project.run("pip install -U six").ok().says("~ six 1 -> 2");
    project.run("pip install -U six").ok().says("up to date");
}

#[test]
fn a_package_that_cannot_follow_is_named() {
    let server = server();
    let project = venv(
        &server,
        &[Wheel::new("six 1"), Wheel::new("own 1").needs("six<2")],
    );
    project
        .run("pip install six==2")
        .ok()
        .says("own 1 needs six<2");
}

#[test]
fn the_users_own_package_is_not_replaced_by_one_of_its_name_on_the_index() {
    let server = server();
    let origin = r#"{"url": "file:///src/user", "dir_info": {"editable": true}}"#;
    let own = Wheel::new("user 1")
        .needs("six<2")
        .file("user-1.dist-info/direct_url.json", origin);
    let project = venv(&server, &[Wheel::new("six 1"), own]);
    project
        .run("pip install six==2")
        .ok()
        .says("user 1 needs six<2");
    assert_eq!(installed(&project), "six 2, user 1");
}

#[test]
fn a_dry_run_shows_the_changes_and_makes_none() {
    let server = two_torches();
    let project = venv(&server, &[torch_from_turing(), cudnn(13)]);
    let before = state(&project);
    let ran = project.run("pip install torch --dry-run").ok();
    ran.says("~ torch 2.14.1 -> 2.7.1")
        .says("- nvidia-cudnn-cu13");
    assert_eq!(state(&project), before);
}

#[test]
fn files_of_requirements_and_constraints_are_read_as_people_save_them() {
    let server = server();
    let project = venv(&server, &[]);
    project
        .write("needs.txt", "\u{feff}# ours\r\n\r\nApp\r\n")
        .write("bounds.txt", windows_utf16("six<2\n"));
    project.run("pip install -r needs.txt -c bounds.txt").ok();
    assert_eq!(installed(&project), "app 1, six 1");
    project.write("needs.txt", "app\nsix >>> 1\n");
    project
        .run("pip install -r needs.txt")
        .exits(2)
        .says("needs.txt:2");
}

#[test]
fn a_folder_is_built_and_can_be_editable() {
    let server = index([backend(), Wheel::new("six 1")]);
    let project = venv(&server, &[]);
    source_tree(&project, "lib", "lib", "1", &["six"]);
    project.write("lib/own.py", "print('edited')");
    project
        .run("pip install -e ./lib")
        .exits(2)
        .says("-e \"NAME @ ./lib\"");
    project.run("pip install -e 'lib @ ./lib'").ok();
    project
        .shell(".venv/bin/python -c 'import own, six'")
        .ok()
        .says("edited");
}
