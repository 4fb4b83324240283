//! Compiling against a standalone Python, which its makers built elsewhere and with clang.

use std::env::consts::ARCH;
use std::sync::LazyLock;

use crate::support::*;

const EXTENSION: &str = r#"
#include <Python.h>
static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "speed", "compiled"};
PyMODINIT_FUNC PyInit_speed(void) { return PyModule_Create(&module); }
"#;

/// Compiles with the commands that setuptools takes from `sysconfig`.
const SETUP: &str = "import subprocess, sysconfig
cc, flags, link, include = sysconfig.get_config_vars('CC', 'CFLAGS', 'LDSHARED', 'INCLUDEPY')
subprocess.check_call([*cc.split(), *flags.split(), '-I', include, '-c', 'speed.c'])
subprocess.check_call([*link.split(), 'speed.o', '-o', 'speed.so'])
files['speed.so'] = open('speed.so', 'rb').read()
";

struct PythonArchive {
    version: String,
    bytes: Vec<u8>,
}

/// Packing takes seconds, so the tests share one archive.
static ARCHIVE: LazyLock<PythonArchive> = LazyLock::new(|| {
    let project = Project::new(&Server::new(), "");
    project.write("pack.py", include_str!("pack_python.py"));
    PythonArchive {
        version: project.shell("python3 pack.py").ok().stdout,
        bytes: std::fs::read(project.path("python.tar.gz")).unwrap(),
    }
});

/// A project on a machine that has gcc's tools, and neither Python nor clang.
fn without_python(needs: &str) -> (Server, Project) {
    let server = index([Wheel::new("a 1"), backend()]);
    let version = &ARCHIVE.version;
    let file = format!("cpython-{version}%2B1-{ARCH}-unknown-linux-gnu-install_only_stripped");
    server.put(&format!("/python/1/{file}.tar.gz"), ARCHIVE.bytes.clone());
    let manifest = format!("python = '{version}'\ndependencies = ['{needs}']");
    let mut project = Project::new(&server, &manifest);
    let pythons = format!(
        "root = '{}/python'\n[[pythons]]\nversion = '{version}'\nrelease = '1'\n\
         sha256.linux-{ARCH} = '{}'",
        server.url,
        sha256(&ARCHIVE.bytes)
    );
    project.write("../catalog/pythons.toml", pythons);
    std::fs::create_dir(project.path("../tools")).unwrap();
    for tool in ["as", "cc", "gzip", "ld", "mkdir", "mv", "tar"] {
        let link = project.path(&format!("../tools/{tool}"));
        std::os::unix::fs::symlink(require(tool), link).unwrap();
    }
    project
        .set_path("GPUENV_CATALOG", "../catalog")
        .set_path("GPUENV_PYTHON_DIR", "../pythons")
        .set_path("PATH", "../tools");
    (server, project)
}

fn python_folder() -> String {
    format!("../pythons/cpython-{}-linux-{ARCH}", ARCHIVE.version)
}

/// Puts the build in its folder just as it is in the archive.
fn unpack_unchanged(project: &Project) {
    let folder = project.path(&python_folder());
    if folder.exists() {
        std::fs::remove_dir_all(&folder).unwrap();
    }
    project.write("../python.tar.gz", &ARCHIVE.bytes);
    let folder = folder.display();
    let script = format!("cd .. && tar xf python.tar.gz && mkdir -p pythons && mv python {folder}");
    project.shell(&script).ok();
}

#[track_caller]
fn assert_is_adapted(project: &Project, folder: &str) {
    let code = "import sysconfig; print(*sysconfig.get_config_vars('CC', 'CXX', 'AR', 'LIBDIR'))";
    let python = format!("{folder}/bin/python3.{}", python_minor());
    let ran = project.shell(&format!("{python} -c \"{code}\"")).ok();
    let library = project.path(folder).join("lib");
    let expected = format!("cc -pthread c++ -pthread ar {}\n", library.display());
    assert_eq!(ran.stdout, expected);
    let pkg_config = project.read(&format!("{folder}/lib/pkgconfig/python3.pc"));
    assert!(pkg_config.starts_with("prefix=${pcfiledir}/../..\n"));
}

#[test]
#[ignore = "needs Python's headers"]
fn a_c_extension_builds_on_a_fetched_python_with_only_gcc() {
    let (_server, project) = without_python("fast @ ./fast");
    source_tree(&project, "fast", "fast", "1", &[]);
    project
        .write("fast/speed.c", EXTENSION)
        .write("fast/setup.py", SETUP);
    project.run("install").ok().says("Fetching Python");
    assert_eq!(
        project.python("import speed; print(speed.__doc__)"),
        "compiled"
    );
}

#[test]
fn a_fetched_python_names_the_usual_compilers_and_its_own_folder() {
    let (_server, project) = without_python("a");
    project.run("install").ok();
    assert_is_adapted(&project, &python_folder());
}

#[test]
fn a_python_that_was_unpacked_unchanged_is_adapted_by_each_command_that_uses_it() {
    let (_server, project) = without_python("a");
    for command in ["install", "install", "run python -V", "python install"] {
        unpack_unchanged(&project);
        project.run(command).ok().never_says("Fetching");
        assert_is_adapted(&project, &python_folder());
    }
}

#[test]
fn a_fetched_python_follows_its_folder_to_another_place() {
    let (_server, mut project) = without_python("a");
    project.run("install").ok();
    project.shell("mv ../pythons ../elsewhere").ok();
    project.set_path("GPUENV_PYTHON_DIR", "../elsewhere");
    project.run("install").ok().never_says("Fetching");
    assert_is_adapted(&project, &python_folder().replace("pythons", "elsewhere"));
}
