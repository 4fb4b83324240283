//! A folder or a file on this machine that changes after it was installed.

use crate::support::*;

/// Puts every file below `pkg/` into the wheel, as a backend does with a package's data.
const PACKAGE_ALL: &str = "import glob, os
for path in glob.glob('pkg/**', recursive=True):
    if os.path.isfile(path):
        files[path] = open(path).read()
";

/// Installs the folder `lib`, which has these files, and whose build also runs `setup`.
fn installed(files: &[(&str, &str)], setup: &str) -> (Server, Project) {
    let server = index([backend()]);
    let project = Project::needing(&server, "lib @ ./lib");
    source_tree(&project, "lib", "lib", "1", &[]);
    project.write("lib/setup.py", format!("{PACKAGE_ALL}{setup}"));
    for (path, text) in files {
        project.write(&format!("lib/{path}"), text);
    }
    project.run("install").ok();
    (server, project)
}

fn installed_text(project: &Project, path: &str) -> String {
    std::fs::read_to_string(project.site().join(path)).unwrap()
}

fn assert_change_is_installed(path: &str, others: &[(&str, &str)]) {
    let (_server, project) = installed(&[&[(path, "old")], others].concat(), "");
    project.write(&format!("lib/{path}"), "new");
    project.run("install").ok();
    assert_eq!(installed_text(&project, path), "new");
}

#[test]
fn a_changed_yaml_file_is_installed() {
    assert_change_is_installed("pkg/config.yaml", &[]);
}

#[test]
fn a_changed_module_is_installed_whatever_its_folder_is_called() {
    for folder in ["target", "build", "dist"] {
        assert_change_is_installed(&format!("pkg/{folder}/a.py"), &[]);
    }
}

#[test]
fn a_changed_file_that_git_ignores_and_the_wheel_holds_is_installed() {
    assert_change_is_installed("pkg/target/a.yaml", &[(".gitignore", "target/\n")]);
}

#[test]
fn a_renamed_file_is_installed_under_its_new_name_alone() {
    let (_server, project) = installed(&[("pkg/a.yaml", "")], "");
    project
        .shell("mv lib/pkg/a.yaml lib/pkg/b.yaml && gpuenv install")
        .ok();
    assert!(project.site().join("pkg/b.yaml").exists());
    assert!(!project.site().join("pkg/a.yaml").exists());
}

#[test]
fn a_change_behind_a_link_is_installed() {
    let (_server, project) = installed(&[("pkg/a.txt", "")], "");
    project
        .write("shared/b.yaml", "old")
        .shell("ln -s ../../shared lib/pkg/shared && gpuenv install")
        .ok();
    project.write("shared/b.yaml", "new").run("install").ok();
    assert_eq!(installed_text(&project, "pkg/shared/b.yaml"), "new");
}

#[test]
fn neither_an_ignored_file_nor_a_touched_one_causes_a_build() {
    let (_server, project) = installed(&[(".gitignore", "runs/\n"), ("pkg/a.yaml", "")], "");
    project
        .write("lib/runs/1.log", "")
        .shell("touch -d yesterday lib/pkg/a.yaml && gpuenv install")
        .ok()
        .says("up to date");
}

#[test]
fn what_one_projects_build_writes_causes_no_build_for_another() {
    let stamp = "open('stamp.txt', 'w').write(os.urandom(8).hex())";
    let (_server, project) = installed(&[], stamp);
    let other = "dependencies = ['lib @ ../project/lib']\n[build.lib]\nenv = { MODE = 'x' }";
    project
        .write("../other/gpuenv.toml", other)
        .run("-C ../other install")
        .ok()
        .says("Building lib");
    project.run("install").ok().says("up to date");
}

#[test]
fn a_file_that_is_edited_during_the_build_is_installed_as_edited() {
    let (_server, project) = installed(&[("pkg/a.yaml", "old")], EDIT_ON_REQUEST);
    project.write("edit", "").write("lib/pkg/b.py", "");
    project.run("install --locked").ok();
    assert_eq!(installed_text(&project, "pkg/a.yaml"), "new");
}

/// Stands for a user who saves a file after the backend has read it.
const EDIT_ON_REQUEST: &str = "
if os.path.exists('../edit'):
    open('pkg/a.yaml', 'w').write('new')
";

/// Installs the wheel `lib`, and then writes it anew with another file and a requirement.
fn with_a_rebuilt_wheel() -> (Server, Project) {
    let server = index([Wheel::new("dep 1")]);
    let old = Wheel::new("lib 1").file("lib/a.txt", "old");
    let project = Project::needing(&server, &format!("lib @ ./{}", old.file_name()));
    project.write(&old.file_name(), old.bytes());
    project.run("install").ok();
    let new = Wheel::new("lib 1").file("lib/a.txt", "new").needs("dep");
    project.write(&new.file_name(), new.bytes());
    (server, project)
}

#[test]
fn a_rebuilt_local_wheel_is_installed_with_its_new_requirements() {
    let (_server, project) = with_a_rebuilt_wheel();
    assert_eq!(project.run("install --json").ok().pins(0), "dep 1, lib 1");
    assert_eq!(installed_text(&project, "lib/a.txt"), "new");
}

#[test]
fn a_rebuilt_local_wheel_is_refused_under_locked() {
    let (_server, project) = with_a_rebuilt_wheel();
    project.run("install --locked").exits(1).says("lib");
    assert_eq!(installed_text(&project, "lib/a.txt"), "old");
}

#[test]
fn a_local_source_archive_that_was_made_anew_is_built_again() {
    let server = index([backend()]);
    let project = Project::needing(&server, "lib @ ./lib-1.tar.gz");
    source_tree(&project, "lib", "lib", "1", &[]);
    project.write("lib/setup.py", PACKAGE_ALL);
    for text in ["old", "new"] {
        project
            .write("lib/pkg/a.txt", text)
            .shell("tar czf lib-1.tar.gz lib && gpuenv install")
            .ok();
        assert_eq!(installed_text(&project, "pkg/a.txt"), text);
    }
}

#[test]
fn setuptools_is_told_to_gather_a_wheels_files_outside_the_folder() {
    let record = "import configparser
config = configparser.ConfigParser()
config.read(os.environ['DIST_EXTRA_CONFIG'])
files['staging.txt'] = config['build']['build_lib']";
    let (_server, project) = installed(&[], record);
    assert!(installed_text(&project, "staging.txt").contains("/builds-v1/"));
}
