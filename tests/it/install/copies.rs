//! `install` in a project that was moved or copied.

use super::PIP;
use super::helpers::*;
use crate::support::*;

const COPY_COMMANDS: [&str; 3] = ["cp -r", "cp -rL", "cp -a"];

fn in_project(_: &mut Project) {}

fn under_env_root(project: &mut Project) {
    project.set_path("GPUENV_ENV_ROOT", "../envs");
}

/// A project with a retired generation, a package from pip, a file, and a link to that.
fn well_used(configure: fn(&mut Project)) -> (Server, Project) {
    let (server, project) = installed_with(configure);
    upgrade(&project, "2 3");
    let script = format!(
        "{PIP} install tool && echo mine > .venv/notes && ln -s $(readlink -f .venv)/notes .venv/link"
    );
    project.shell(&script).ok();
    (server, project)
}

/// The names, sizes and times of all the files of the original's environments.
fn listing(project: &Project) -> String {
    let script = "find $(dirname $(readlink -f ../project/.venv)) -printf '%p %s %T@\n' | sort";
    project.shell(script).ok().stdout
}

fn assert_is_whole_and_its_own(project: &Project) {
    let script = "gpuenv run tool && gpuenv run pip --version && \
                  cat .venv/notes .venv/link && gpuenv install";
    let ran = project.shell(script).ok();
    ran.says("1 []").says("mine\nmine").says("up to date");
}

#[test]
fn a_copy_gets_a_whole_environment_that_outlives_the_original() {
    for configure in [in_project, under_env_root] {
        for command in COPY_COMMANDS {
            let (_server, mut project) = well_used(configure);
            project.shell(&format!("{command} . ../copy")).ok();
            project.folder = project.root.join("copy");
            let installed = project.run("install --offline").ok();
            installed.says("tool 1").never_says("warning");
            project.shell("rm -rf ../project ../envs/project-*").ok();
            assert_is_whole_and_its_own(&project);
        }
    }
}

#[test]
fn nothing_that_is_done_in_a_copy_changes_the_original() {
    for configure in [in_project, under_env_root] {
        let (_server, mut project) = well_used(configure);
        let before = listing(&project);
        for (number, command) in COPY_COMMANDS.iter().enumerate() {
            project
                .shell(&format!("{command} ../project ../copy{number}"))
                .ok();
            project.folder = project.root.join(format!("copy{number}"));
            let work = "gpuenv install && gpuenv run tool && gpuenv run pip install b && \
                        echo more | tee -a .venv/notes .venv/link";
            project.shell(work).ok();
            upgrade(&project, "4 5");
            assert_eq!(listing(&project), before, "{command}");
        }
    }
}

#[test]
fn a_moved_project_gets_a_whole_environment_even_where_its_path_has_a_space() {
    for configure in [in_project, under_env_root] {
        let (_server, mut project) = well_used(configure);
        project.shell("mv ../project '../new place'").ok();
        project.folder = project.root.join("new place");
        project.run("install --offline").ok().never_says("warning");
        project.shell("rm -rf ../envs/project-*").ok();
        assert_is_whole_and_its_own(&project);
    }
}

#[test]
fn an_editable_package_and_a_kernel_follow_the_project_into_its_copy() {
    for configure in [in_project, under_env_root] {
        let (_server, mut project) = installed_with(configure);
        let source = project.path("src");
        let python = project.python("import sys; print(sys.executable)");
        let kernel = ".venv/share/jupyter/kernels/mine/kernel.json";
        project
            .write("src/mine.py", "")
            .write(
                &format!(".venv/{}", in_site("mine.pth")),
                source.to_str().unwrap(),
            )
            .write(kernel, serde_json::json!({ "argv": [python] }).to_string())
            .shell("cp -r . ../copy")
            .ok();
        project.folder = project.root.join("copy");
        project.run("install").ok().never_says("warning");
        let imported = project.python("import mine; print(mine.__file__)");
        assert_eq!(imported, project.path("src/mine.py").to_str().unwrap());
        let python = project.python("import sys; print(sys.executable)");
        assert_eq!(
            project.read(kernel),
            serde_json::json!({ "argv": [python] }).to_string()
        );
    }
}

#[test]
fn what_was_added_to_a_copy_that_followed_links_is_carried_or_kept() {
    let (_server, mut project) = installed();
    project.shell("cp -rL . ../copy").ok();
    project.folder = project.root.join("copy");
    project
        .write(".venv/one", "1")
        .write(".gpuenv/local/current/two", "2")
        .run("install")
        .ok()
        .says(": two\n");
    assert!(project.path(".venv").is_symlink());
    assert_eq!(project.read(".venv/one"), "1");
    assert_eq!(kept(&project, "two"), "2");
}

#[test]
fn a_copy_that_followed_links_installs_with_an_env_root_on_another_disk() {
    let env_root = tempfile::tempdir_in("/dev/shm").expect("this test needs /dev/shm");
    let (_server, mut project) = installed_with(|project| {
        project.set("GPUENV_ENV_ROOT", env_root.path());
    });
    project
        .write(".venv/notes", "mine")
        .shell("cp -rL . ../copy")
        .ok();
    project.folder = project.root.join("copy");
    project.run("install").ok().never_says("warning");
    let venv = project.path(".venv").canonicalize().unwrap();
    assert!(venv.starts_with(env_root.path()));
    assert_eq!(project.read(".venv/notes"), "mine");
}

#[test]
fn removing_a_target_in_a_copy_that_followed_links_keeps_the_users_files() {
    let (_server, mut project) = installed();
    project.shell("cp -rL . ../copy").ok();
    project.folder = project.root.join("copy");
    project
        .write(".venv/notes", "mine")
        .run("remove --target local")
        .ok();
    assert_eq!(kept(&project, "notes"), "mine");
}
