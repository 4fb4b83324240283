//! The files that come and go.

use super::*;

fn tool(version: &str) -> Wheel {
    Wheel::new(&format!("tool {version}"))
        .file(
            &format!("tool/v{version}.py"),
            format!("def main(): print('tool', {version})"),
        )
        .file(
            &format!("tool-{version}.dist-info/entry_points.txt"),
            format!("[console_scripts]\ntool = tool.v{version}:main\n"),
        )
        .file(
            &format!("tool-{version}.data/data/share/tool/{version}.txt"),
            "",
        )
}

#[test]
fn a_replaced_package_leaves_no_file_bytecode_or_folder() {
    let server = index([tool("1"), tool("2")]);
    let project = venv(&server, &[]);
    project.run("pip install tool==1").ok();
    project.shell(".venv/bin/tool").ok().says("tool 1");
    project.run("pip install tool==2").ok();
    project.shell(".venv/bin/tool").ok().says("tool 2");
    let found = project
        .shell("find .venv -name 'v1*' -o -name 1.txt -o -name 'tool-1*' -o -name '.gpuenv*'");
    assert_eq!(found.ok().stdout, "");
}

fn lists_and_removes(list: &str, uninstall: &str) {
    let server = index([tool("1")]);
    let project = venv(&server, &[]);
    project.run("pip install tool").ok();
    project.shell(list).ok().says("tool==1");
    project.shell(uninstall).ok();
    assert_eq!(
        project
            .shell("find .venv ! -type d -path '*tool*'")
            .ok()
            .stdout,
        ""
    );
}

#[test]
fn pip_lists_and_removes_what_it_installs() {
    lists_and_removes(
        "python3 -m pip --python .venv freeze",
        "python3 -m pip --python .venv uninstall -y tool",
    );
}

#[test]
#[ignore = "needs uv"]
fn uv_lists_and_removes_what_it_installs() {
    let uv = require("uv").display().to_string();
    lists_and_removes(
        &format!("{uv} pip freeze"),
        &format!("{uv} pip uninstall tool"),
    );
}

#[test]
fn a_record_is_not_believed_beyond_the_environment_or_about_its_own_files() {
    let server = index([Wheel::new("six 2")]);
    let project = venv(&server, &[Wheel::new("six 1")]);
    project
        .write("thesis.tex", "mine")
        .write("data/kept.txt", "mine");
    std::os::unix::fs::symlink(project.path("data"), project.site().join("link")).unwrap();
    let rows =
        "six/__init__.py,,\n../../../../thesis.tex,,\n../../../pyvenv.cfg,,\nlink/kept.txt,,\n";
    std::fs::write(project.site().join("six-1.dist-info/RECORD"), rows).unwrap();
    project.run("pip install six==2").ok();
    assert_eq!(
        project.read("thesis.tex") + &project.read("data/kept.txt"),
        "minemine"
    );
    assert!(project.path(".venv/pyvenv.cfg").exists());
}

#[test]
fn a_file_that_another_package_shares_stays() {
    let server = index([Wheel::new("a 2")]);
    let sharing = |spec| Wheel::new(spec).file("space/__init__.py", "");
    let project = venv(&server, &[sharing("a 1"), sharing("b 1")]);
    project.run("pip install a==2").ok();
    assert!(project.site().join("space/__init__.py").exists());
}

#[test]
fn another_packages_file_is_not_overwritten_in_silence() {
    let server = index([Wheel::new("a 1").file("b/__init__.py", "other")]);
    let project = venv(&server, &[Wheel::new("b 1")]);
    project
        .run("pip install a")
        .ok()
        .says("replaces 1 file that b owns");
}

#[test]
fn a_wheel_cannot_replace_the_interpreter() {
    let server = index([Wheel::new("a 1").file("a-1.data/scripts/python", "#!/bin/sh\n")]);
    let project = venv(&server, &[]);
    let before = state(&project);
    project
        .run("pip install a")
        .exits(2)
        .says("the environment's own");
    assert_eq!(state(&project), before);
}

#[test]
fn a_package_without_a_list_of_its_files_is_not_replaced() {
    let server = index([Wheel::new("six 2")]);
    let project = venv(&server, &[]);
    std::fs::write(
        project.site().join("six-1.egg-info"),
        "Name: six\nVersion: 1\n",
    )
    .unwrap();
    project
        .run("pip install six==2")
        .exits(1)
        .says("no list of its files");
}
