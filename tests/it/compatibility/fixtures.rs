//! Projects that are set up from `fixtures/format-1/`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::snapshot;
use crate::support::{Project, Server, python_minor};

/// The cache, as seen from the project.
pub const CACHE: &str = "../home/.cache/gpuenv";

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("fixtures/format-1")
        .join(name)
}

pub fn read_fixture(name: &str) -> String {
    fs::read_to_string(fixture(name)).unwrap()
}

/// Every file below `folder`, by its relative path.
pub fn files_below(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    let mut files = BTreeMap::new();
    let mut pending = vec![folder.to_owned()];
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        } else {
            let name = path.strip_prefix(folder).unwrap().display().to_string();
            files.insert(name, fs::read(&path).unwrap());
        }
    }
    files
}

/// Copies a folder of the fixtures to `../<name>`.
pub fn copy_fixture(project: &Project, name: &str) {
    for (path, bytes) in files_below(&fixture(name)) {
        project.write(&format!("../{name}/{path}"), bytes);
    }
}

/// The fixtures' `project/` exactly as 0.1.0 left it, with `package/` beside it.
///
/// The cache is keyed by URL, so the indexes have fixed hosts under example.org. `server` is the
/// proxy for them all, and git may only read local folders, so no request leaves this machine.
pub fn frozen_project(server: &Server) -> Project {
    let mut project = Project::new(server, "");
    project
        .set("http_proxy", &server.url)
        .set("https_proxy", &server.url)
        .set("GIT_ALLOW_PROTOCOL", "file")
        .set("FILES_TOKEN", "open")
        .set("GPUENV_INDEX_URL", "http://index.example.org/simple")
        .set("GPUENV_PYTORCH_URL", "http://pytorch.example.org/whl")
        .set("GPUENV_PYTHON_MIRROR", "http://python.example.org/python");
    copy_fixture(&project, "project");
    copy_fixture(&project, "package");
    project
}

/// The same, with its locks moved from Python 3.11 to this machine's. All their wheels are for any
/// Python.
pub fn installable_project(server: &Server) -> Project {
    let project = frozen_project(server);
    let python = format!("python = \"3.{}\"", python_minor());
    for lock in ["gpuenv.lock", "../package/gpuenv.lock"] {
        project.write(
            lock,
            project.read(lock).replace("python = \"3.11\"", &python),
        );
    }
    project
}

/// The same, with the environments and the cache that 0.1.0 made.
pub fn installed_project(server: &Server) -> Project {
    let project = installable_project(server);
    snapshot::restore(&read_fixture("installed.jsonl"), &project);
    project
}

/// Brings back the indexes and the git repository that 0.1.0 drew on.
pub fn serve_upstream(server: &Server, project: &Project) {
    snapshot::restore(&read_fixture("upstream.jsonl"), project);
    for (path, bytes) in files_below(&project.path("../upstream/www")) {
        let url_path = path.trim_end_matches("index.html");
        server.put(&format!("/{url_path}"), bytes.clone());
        server.put(&format!("/{}", url_path.replace('+', "%2B")), bytes);
    }
    let repositories = project.path("../upstream/git");
    let config = format!(
        "[url \"file://{}/\"]\ninsteadOf = https://reader:open@git.example.org/\n",
        repositories.display()
    );
    project.write("../home/.gitconfig", config);
}

/// The packages that have been built in this test, sorted. The fixtures' build backend logs them.
pub fn built_packages(project: &Project) -> Vec<String> {
    let log = fs::read_to_string(project.path("../home/builds.log")).unwrap_or_default();
    let mut names: Vec<_> = log.lines().map(str::to_owned).collect();
    names.sort();
    names.dedup();
    names
}

/// The version of torch in a target's environment, after importing a package from each kind of
/// source.
pub fn import_everything(project: &Project, target: &str) -> String {
    let code = "import either, extension, fastops, from_archive, from_git, \
                from_url, labtools, linked; \
                import mylib, plain, torch, vendored; print(torch.__version__)";
    let ran = project.run(&format!("run --target {target} python -c '{code}'"));
    ran.ok().stdout.trim().to_owned()
}

/// The targets that this machine's Python can serve, each with its torch.
pub const TARGETS: [(&str, &str); 4] = [
    ("ci", "2.9.0+cpu"),
    ("cluster", "2.7.1+cu126"),
    ("nightly", "2.10.0.dev20250601+cu128"),
    ("workstation", "2.9.0"),
];

/// The project's lock, with the one warning corrected in which 0.1.0 named a wrong cause.
pub fn corrected_lock(project: &Project) -> String {
    project.read("gpuenv.lock").replace(
        "2.9.0 is built without GPU code",
        "2.9.0 has no build that goes with CUDA 9.1, which `cuda` pins",
    )
}
