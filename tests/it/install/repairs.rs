//! Environments that are no longer as they were built, and `--reinstall`.

use super::PIP;
use super::helpers::*;
use crate::support::*;

/// A project that needs `a` and the source package `built`, which counts its builds in a file.
fn with_a_source_package() -> (Server, Project) {
    let server = index([Wheel::new("a 1"), backend()]);
    let project = Project::needing(&server, "a, built");
    let log = project.path("../builds");
    let setup = format!("open({log:?}, 'a').write('x'); files['count'] = open({log:?}).read()");
    publish(&server, "built", &[], &setup);
    project.run("install").ok();
    (server, project)
}

fn builds(project: &Project) -> usize {
    std::fs::read(project.site().join("count")).unwrap().len()
}

#[test]
fn another_minor_behind_the_interpreters_path_is_not_up_to_date() {
    let minor = python_minor() + 1;
    let name = format!("python3.{minor}");
    let server = releases();
    let manifest = format!("python = '3.{minor}'\ndependencies = ['a']");
    let mut project = Project::new(&server, &manifest);
    let folders = ["../bin", "../other"].map(|it| project.path(it).display().to_string());
    project.set("PATH", folders.join(":"));
    pretend_python(&project, &format!("../bin/{name}"), minor);
    project.run("install").ok();

    pretend_python(&project, &format!("../bin/{name}"), minor + 1);
    pretend_python(&project, &format!("../other/{name}"), minor);
    project.run("install").ok().never_says("up to date");
    let python = project.path(".venv/bin/python").read_link().unwrap();
    assert_eq!(python, project.path("../other").join(name));
}

#[test]
fn any_file_of_the_venv_that_a_purge_takes_is_restored() {
    let (_server, project) = installed();
    let versioned = format!("bin/python3.{}", python_minor());
    let files = [
        "lib/*/*/pip-*/INSTALLER",
        "lib/*/*/pip-*/RECORD",
        "lib/*/*/pip/__main__.py",
        "bin/pip",
        "bin/python",
        "bin/activate.fish",
        "pyvenv.cfg",
        "lib64",
        &versioned,
    ];
    for file in files {
        let script = format!("rm .venv/{file} && gpuenv install && ls .venv/{file}");
        project.shell(&script).ok().never_says("warning");
    }
}

#[test]
fn a_purge_that_takes_part_of_pip_with_its_installer_file_is_repaired() {
    let (_server, project) = installed();
    let purge = "rm -r .venv/lib/*/*/pip-*/INSTALLER .venv/lib/*/*/pip/_internal/cli";
    project.shell(purge).ok();
    project.run("install").ok().never_says("Kept");
    project.run("run pip --version").ok();
}

#[test]
fn a_configuration_that_a_crash_left_empty_is_restored() {
    let (_server, project) = installed();
    project.write(".venv/pyvenv.cfg", "").run("install").ok();
    assert!(project.read(".venv/pyvenv.cfg").contains("home = "));
}

#[test]
fn a_pip_that_the_user_upgraded_to_stays_until_it_is_damaged() {
    let (server, project) = installed();
    server.add(&Wheel::new("pip 99").file("pip/part.py", ""));
    project.shell(&format!("{PIP} install pip==99")).ok();
    upgrade(&project, "2").says("pip 99").never_says("warning");
    std::fs::remove_file(project.site().join("pip/part.py")).unwrap();
    project.run("install").ok().never_says("pip 99");
    project.run("run pip --version").ok().never_says("pip 99");
}

#[test]
fn reinstall_rebuilds_only_the_source_package_that_it_names() {
    let (_server, project) = with_a_source_package();
    let before = builds(&project);
    project
        .run("install --reinstall a")
        .ok()
        .says("~ a 1")
        .never_says("built");
    assert_eq!(builds(&project), before);
    project
        .run("install --reinstall-package built")
        .ok()
        .never_says("~ a");
    assert_eq!(builds(&project), before + 1);
    project.run("install").ok().says("up to date");
}

#[test]
fn reinstall_alone_takes_every_package_and_keeps_the_users_files() {
    let (_server, project) = with_a_source_package();
    let before = builds(&project);
    project.write(".venv/notes", "mine");
    project
        .run("install --reinstall")
        .ok()
        .says("~ a 1")
        .says("~ built 1");
    assert_eq!(builds(&project), before + 1);
    assert_eq!(project.read(".venv/notes"), "mine");
}

#[test]
fn reinstall_undoes_a_change_that_kept_size_and_time() {
    let (_server, project) = installed();
    let tamper = "f=$(echo .venv/lib/*/*/a/__init__.py); cp -p $f ../old; \
                  sed s/1/7/ ../old > $f; touch -r ../old $f";
    project.shell(tamper).ok();
    project.run("install --reinstall a").ok();
    assert_eq!(project.python("import a; print(a.__version__)"), "1");
}

#[test]
fn reinstall_in_a_dry_run_builds_nothing() {
    let (_server, project) = with_a_source_package();
    let before = project.read("../builds");
    project
        .run("install --reinstall built --dry-run")
        .ok()
        .says("~ built 1");
    assert_eq!(project.read("../builds"), before);
}

#[test]
fn reinstall_refuses_a_package_that_is_not_installed() {
    let (_server, project) = installed();
    project
        .run("install --reinstall b")
        .exits(2)
        .says("names b");
}

#[test]
fn targets_that_share_an_environment_share_the_reinstalled_one() {
    let server = releases();
    let manifest = "dependencies = ['a']\n[targets.one]\ngpus = []\n[targets.two]\ngpus = []";
    let project = Project::new(&server, manifest);
    let live = |target: &str| {
        project
            .path(".gpuenv")
            .join(target)
            .join("current")
            .canonicalize()
    };
    project.run("install --all-targets").ok();
    let before = live("one").unwrap();
    project.run("install --all-targets --reinstall a").ok();
    assert_ne!(live("one").unwrap(), before);
    assert_eq!(live("one").unwrap(), live("two").unwrap());
}
