//! Packages in source form: archives, folders and git repositories, built by a tiny backend.

use super::{Project, Server, Wheel, tar_gz};

/// The start of a `pyproject.toml` that is built by [`backend`].
pub const BUILD_SYSTEM: &str =
    "[build-system]\nrequires = ['backend']\nbuild-backend = 'backend'\n";

/// A build backend. It reads a package's metadata from `about.json`, and runs its `setup.py`.
pub fn backend() -> Wheel {
    let code = include_str!("../../../fixtures/backend.py");
    Wheel::new("backend 1").file("backend/__init__.py", code)
}

fn about(name: &str, version: &str, requires: &[&str]) -> String {
    serde_json::json!({ "name": name, "version": version, "requires": requires }).to_string()
}

/// Lists a source archive of version 1 of `name`. `setup` is Python that runs in the build, and may
/// add files to the wheel through the dict `files`.
pub fn publish(server: &Server, name: &str, requires: &[&str], setup: &str) {
    let archive = tar_gz(&[
        ("s/pyproject.toml", BUILD_SYSTEM),
        ("s/about.json", &about(name, "1", requires)),
        ("s/setup.py", setup),
        ("s/kernel.cu", ""),
    ]);
    let release = Wheel::new(&format!("{name} 1"));
    server.add_file(&release, &format!("{name}-1.tar.gz"), archive);
}

/// Writes a package's source into the folder `path`.
pub fn source_tree(project: &Project, path: &str, name: &str, version: &str, requires: &[&str]) {
    let about = about(name, version, requires);
    project
        .write(&format!("{path}/pyproject.toml"), BUILD_SYSTEM)
        .write(&format!("{path}/about.json"), about);
}

/// Commits a version of a package to the branch `main` of `../repo`, and returns the commit's hash.
pub fn commit(project: &Project, name: &str, version: &str) -> String {
    source_tree(project, "../repo", name, version, &[]);
    let script = "cd ../repo && git init -qb main; git add . && \
                  git -c user.name=a -c user.email=a@example.org commit -qm a && \
                  git rev-parse HEAD";
    project.shell(script).ok().stdout.trim().to_owned()
}
