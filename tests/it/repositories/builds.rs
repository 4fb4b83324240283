//! The source packages of old projects.

use super::*;

fn archive(server: &Server, name: &str, members: &[(&str, &str)]) {
    let file = format!("{name}-1.tar.gz");
    server.add_file(&Wheel::new(&format!("{name} 1")), &file, tar_gz(members));
}

#[test]
fn a_well_known_failure_names_its_cure() {
    let server = index([backend()]);
    publish(
        &server,
        "gym",
        &[],
        "raise SystemExit(\"'extras_require' must be a dictionary\")",
    );
    let ran = Project::needing(&server, "gym").run("resolve").exits(1);
    ran.says("needs the setuptools of its day")
        .says("[build.gym]");
}

#[test]
fn a_build_gets_the_requirements_of_the_projects_day() {
    let broken = release("backend 2", "2025-01-01");
    let server = index([backend(), broken]);
    publish(&server, "old", &[], "");
    let project = Project::new(
        &server,
        &format!(
            "python = '3.{}'\nas-of = '2022-01-01'\ndependencies = ['old']",
            python_minor()
        ),
    );
    assert_eq!(project.resolved(""), "old 1");
    Project::needing(&server, "old").run("resolve").exits(1);
}

#[test]
fn a_setup_py_gets_the_numpy_that_it_imports_without_declaring_it() {
    let code = include_str!("../../../fixtures/backend.py");
    let legacy = format!("{code}\nimport sys\n__legacy__ = sys.modules[__name__]\n");
    let setuptools = Wheel::new("setuptools 70").file("setuptools/build_meta.py", legacy);
    let server = index([setuptools, Wheel::new("numpy 1")]);
    let about = r#"{"name": "old", "version": "1"}"#;
    archive(
        &server,
        "old",
        &[("s/about.json", about), ("s/setup.py", "import numpy")],
    );
    Project::needing(&server, "old")
        .run("install")
        .ok()
        .says("+ old 1");
}

#[test]
fn a_placeholder_for_another_hosts_wheel_is_not_built_for_its_metadata() {
    let server = Server::with([Wheel::new("six 1")]);
    let members = [
        (
            "s/pyproject.toml",
            "[build-system]\nrequires = ['wheel-stub']\nbuild-backend = 'wheel_stub.buildapi'\n",
        ),
        (
            "s/PKG-INFO",
            "Metadata-Version: 2.1\nName: libs\nVersion: 1\nRequires-Dist: six\n",
        ),
    ];
    archive(&server, "libs", &members);
    assert_eq!(
        Project::needing(&server, "libs").resolved(""),
        "libs 1, six 1"
    );
}

#[test]
fn a_file_from_before_1980_gets_a_date_that_a_zip_can_hold() {
    let server = index([backend()]);
    publish(
        &server,
        "old",
        &[],
        "import zipfile; zipfile.ZipInfo.from_file('setup.py')",
    );
    assert_eq!(Project::needing(&server, "old").resolved(""), "old 1");
}

#[test]
fn cuda_sources_that_a_package_does_without_need_no_nvcc() {
    let server = index([backend()]);
    publish(
        &server,
        "basicsr",
        &[],
        "# CUDAExtension, if BASICSR_EXT is set",
    );
    Project::needing(&server, "basicsr")
        .run(&format!("install {V100}"))
        .ok()
        .says("+ basicsr 1");
}

/// An archive whose build cannot run, since the index has no setuptools.
fn recorded(setup: &str) -> Ran {
    let server = Server::with([Wheel::new("six 1"), Wheel::new("toml 1")]);
    let members = [
        ("s/setup.py", setup),
        (
            "s/PKG-INFO",
            "Metadata-Version: 1.1\nName: old\nVersion: 1\n",
        ),
        (
            "s/old.egg-info/requires.txt",
            "six\n\n[:python_version < '3']\nfutures\n\n[more]\ntoml\n",
        ),
    ];
    archive(&server, "old", &members);
    Project::needing(&server, "old").run("resolve --json")
}

#[test]
fn a_setup_py_that_does_not_look_at_the_machine_is_not_run_for_its_metadata() {
    assert_eq!(
        recorded("setup(install_requires=['six>=1,<2'])")
            .ok()
            .pins(0),
        "old 1, six 1"
    );
}

#[test]
fn a_literal_list_holds_whatever_else_looks_at_the_machine() {
    let ran = recorded("FAST = os.environ.get('FAST')\nsetup(install_requires=['six'])");
    assert_eq!(ran.ok().pins(0), "old 1, six 1");
}

#[test]
fn an_archive_of_distutils_that_mentions_no_requirements_has_none() {
    let server = Server::with([Wheel::new("six 1")]);
    let info = (
        "s/PKG-INFO",
        "Metadata-Version: 1.1\nName: old\nVersion: 1\n",
    );
    archive(
        &server,
        "old",
        &[info, ("s/setup.py", "setup(name=os.name)")],
    );
    assert_eq!(Project::needing(&server, "old").resolved(""), "old 1");
}

#[test]
fn a_record_that_may_not_hold_here_is_not_believed() {
    for setup in [
        "NEEDS = ['six'] if sys.version_info < (3,) else []",
        "setup(install_requires=['six', 'new'])",
        "setup(install_requires=['six'] + ['toml'] * (os.name == 'nt'))",
        "setup(install_requires=['six' if os.name == 'nt' else 'toml'])",
    ] {
        recorded(setup)
            .exits(1)
            .says("the build requirements of old");
    }
}

/// A stand-in for setuptools, whose `get_requires_for_build_wheel` has this body.
fn setuptools_asking(body: &str) -> Wheel {
    let code = include_str!("../../../fixtures/backend.py");
    let legacy = format!(
        "{code}\ndef get_requires_for_build_wheel(settings=None):\n    {body}\n\
         import sys\n__legacy__ = sys.modules[__name__]\n"
    );
    Wheel::new("setuptools 80").file("setuptools/build_meta.py", legacy)
}

#[test]
fn setuptools_is_not_asked_for_requirements_where_none_are_mentioned() {
    let server = index([setuptools_asking("raise SystemExit('asked')")]);
    let about = ("s/about.json", r#"{"name": "old", "version": "1"}"#);
    archive(&server, "old", &[about, ("s/setup.py", "")]);
    assert_eq!(Project::needing(&server, "old").resolved(""), "old 1");
}

#[test]
fn setuptools_is_asked_after_all_where_the_build_fails_without() {
    let server = index([
        setuptools_asking("return ['helper']"),
        Wheel::new("helper 1"),
    ]);
    let about = ("s/about.json", r#"{"name": "old", "version": "1"}"#);
    archive(&server, "old", &[about, ("s/setup.py", "import helper")]);
    assert_eq!(Project::needing(&server, "old").resolved(""), "old 1");
}
