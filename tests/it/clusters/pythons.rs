//! Fetching a Python that the machine lacks.

use std::sync::LazyLock;

use crate::support::*;

/// Packs the running Python as python-build-standalone lays it out, and prints its version.
const PACK: &str = "import os, sys, tarfile
lib = os.path.dirname(os.__file__)
name = os.path.basename(lib)
unwanted = ['/test', '__pycache__', '-packages', 'config-', 'sitecustomize']
def wanted(member):
    return None if any(part in member.name for part in unwanted) else member
with tarfile.open('python.tar.gz', 'w:gz', compresslevel=1, dereference=True) as archive:
    archive.add(sys.executable, 'python/bin/' + name)
    archive.add(lib, 'python/lib/' + name, filter=wanted)
print('%d.%d.%d' % sys.version_info[:3], end='')
";

struct PythonArchive {
    version: String,
    bytes: Vec<u8>,
}

/// Packing takes seconds, so the tests share one archive.
static ARCHIVE: LazyLock<PythonArchive> = LazyLock::new(|| {
    let project = Project::new(&Server::new(), "");
    let packed = project.write("pack.py", PACK).shell("python3 pack.py").ok();
    PythonArchive {
        version: packed.stdout,
        bytes: std::fs::read(project.path("python.tar.gz")).unwrap(),
    }
});

/// Where gpuenv looks for the archive on the server.
fn archive_path() -> String {
    let version = &ARCHIVE.version;
    let arch = std::env::consts::ARCH;
    format!("/python/1/cpython-{version}%2B1-{arch}-unknown-linux-gnu-install_only_stripped.tar.gz")
}

/// A project on a machine without Python. Its catalog lists the archive, which is not served yet.
fn without_python() -> (Server, Project) {
    let server = index([Wheel::new("a 1")]);
    let manifest = format!("python = '3.{}'\ndependencies = ['a']", python_minor());
    let mut project = Project::new(&server, &manifest);
    let pythons = format!(
        "root = '{}/python'\n[[pythons]]\nversion = '{}'\nrelease = '1'\nsha256.linux-{} = '{}'",
        server.url,
        ARCHIVE.version,
        std::env::consts::ARCH,
        sha256(&ARCHIVE.bytes)
    );
    project.write("../catalog/pythons.toml", pythons);
    project
        .set_path("GPUENV_CATALOG", "../catalog")
        .unset("GPUENV_PYTHON_MIRROR")
        .set("PATH", "/nonexistent");
    (server, project)
}

#[test]
fn python_list_shows_what_can_be_fetched() {
    let (_server, project) = without_python();
    project.run("python list").ok().says("can be fetched");
}

#[test]
fn python_is_not_fetched_when_downloads_are_off() {
    let (_server, project) = without_python();
    project
        .shell("GPUENV_PYTHON_DOWNLOADS=0 gpuenv install")
        .exits(3)
        .says("downloads of Python are off");
}

#[test]
fn a_python_with_the_wrong_hash_is_refused_and_not_kept() {
    let (server, project) = without_python();
    server.put(&archive_path(), "other bytes");
    project.run("install").exits(3).says("sha256");
    server.put(&archive_path(), ARCHIVE.bytes.clone());
    project.run("mirror ../mirror").ok().never_says("lacks");
}

#[test]
fn a_missing_python_is_fetched_once_from_a_mirror() {
    let (server, mut project) = without_python();
    server.put(&archive_path(), ARCHIVE.bytes.clone());
    project.run("mirror ../mirror").ok();
    server.stop();

    project
        .set_path("GPUENV_MIRROR", "../mirror")
        .run("install")
        .ok()
        .says("Fetching Python");
    let os_module = project.python("import a, os; print(os.__file__)");
    assert!(os_module.contains(".local/share/gpuenv/python/cpython-"));
    project
        .run(&format!("python install 3.{}", python_minor()))
        .ok()
        .never_says("Fetching");
}
