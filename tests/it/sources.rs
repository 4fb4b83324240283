//! Source archives, git, folders and addresses, and CUDA extensions.

use crate::install::index;
use crate::support::*;

const SYSTEM: &str = "[build-system]\nrequires = ['backend']\nbuild-backend = 'backend'\n";

pub fn backend() -> Wheel {
    Wheel::new("backend 1").file(
        "backend/__init__.py",
        include_str!("../../fixtures/backend.py"),
    )
}

fn about(name: &str, version: &str, requires: &[&str]) -> String {
    serde_json::json!({ "name": name, "version": version, "requires": requires }).to_string()
}

/// `setup` runs in the build, and may add to `files`.
pub fn publish(server: &Server, name: &str, requires: &[&str], setup: &str) {
    let archive = tar_gz(&[
        ("s/pyproject.toml", SYSTEM),
        ("s/about.json", &about(name, "1", requires)),
        ("s/setup.py", setup),
        ("s/kernel.cu", ""),
    ]);
    server.add_file(
        &Wheel::new(&format!("{name} 1")),
        &format!("{name}-1.tar.gz"),
        archive,
    );
}

fn folder(project: &Project, path: &str, name: &str, version: &str, requires: &[&str]) {
    project
        .write(&format!("{path}/pyproject.toml"), SYSTEM)
        .write(
            &format!("{path}/about.json"),
            about(name, version, requires),
        );
}

pub fn commit(project: &Project, name: &str, version: &str) -> String {
    folder(project, "../repo", name, version, &[]);
    project.shell("cd ../repo && git init -qb main; git add . && git -c user.name=a -c user.email=a@example.org commit -qm a && git rev-parse HEAD").ok().stdout.trim().to_owned()
}

#[test]
fn a_source_archive_is_built_once_in_isolation_and_sees_no_login() {
    let server = index([backend(), Wheel::new("dep 1")]);
    publish(
        &server,
        "old",
        &["dep"],
        "import os; files['seen.txt'] = str(os.environ)",
    );
    let mut project = Project::needing(&server, "old");
    project
        .set("GPUENV_INDEX_LAB_PASSWORD", "s3cret")
        .set("PIP_EXTRA_INDEX_URL", "https://me:s3cret@example.org")
        .set("CFLAGS", "-O9");
    project
        .run("install --no-build")
        .exits(1)
        .says("building is forbidden");
    assert_eq!(
        project
            .run("install --json")
            .ok()
            .says("Building old")
            .pins(0),
        "dep 1, old 1"
    );
    let seen = std::fs::read_to_string(project.site().join("seen.txt")).unwrap();
    assert!(
        seen.contains("-O9")
            && !seen.contains("s3cret")
            && !project.site().join("backend").exists()
    );
    project
        .shell("rm -r .gpuenv; gpuenv install --offline")
        .ok()
        .never_says("Building");
    assert_eq!(project.python("import old; print(old.__version__)"), "1");
}

#[test]
fn static_metadata_is_read_without_running_anything() {
    let server = index([Wheel::new("dep 1")]);
    let project = Project::new(&server, "dependencies = ['lib[x] @ ./lib']");
    project.write("lib/pyproject.toml", format!("{SYSTEM}[project]\nname = 'lib'\nversion = '2'\n[project.optional-dependencies]\nx = ['dep']\ny = ['absent']"));
    assert_eq!(project.resolved("--no-build"), "dep 1, lib 2");
    project
        .run("install --no-build")
        .exits(1)
        .says("no-build forbids");
    project
        .shell("sed -i s/absent/other/ lib/pyproject.toml; gpuenv resolve --locked")
        .exits(1)
        .says("metadata: lib");
}

#[test]
fn a_failed_build_shows_the_end_of_its_log_and_the_likely_cause() {
    let server = index([backend(), Wheel::new("cython 3")]);
    publish(
        &server,
        "old",
        &[],
        "print('line one'); import cython, os; assert os.environ['MODE'] == 'fast'",
    );
    let project = Project::needing(&server, "old");
    project
        .run("install")
        .exits(1)
        .says("line one")
        .says("add `requires = [\"cython\"]` under [build.old]");
    project
        .write(
            "gpuenv.toml",
            "dependencies = ['old']\n[build.old]\nrequires = ['cython']\nenv = { MODE = 'fast' }",
        )
        .run("install")
        .ok();
}

#[test]
fn an_archive_that_leaves_its_folder_and_a_build_cycle_are_refused() {
    let server = index([]);
    server.add_file(
        &Wheel::new("bad 1"),
        "bad-1.tar.gz",
        tar_gz(&[("s/setup.py", ""), ("s/../../../escaped", "")]),
    );
    Project::needing(&server, "bad")
        .run("resolve")
        .exits(2)
        .says("bad-1.tar.gz")
        .says("leaves its folder");
    server.add_file(
        &Wheel::new("worse 1"),
        "worse-1.zip",
        zip(&[("../escaped".into(), Vec::new())]),
    );
    Project::needing(&server, "worse")
        .run("resolve")
        .exits(2)
        .says("worse-1.zip");
    publish(&server, "backend", &[], "");
    Project::needing(&server, "backend")
        .run("resolve")
        .exits(1)
        .says("backend needs backend");
}

#[test]
fn a_git_requirement_is_locked_to_its_commit() {
    let server = index([backend(), Wheel::new("paper 9")]);
    let project = Project::new(&server, "");
    let first = commit(&project, "paper", "1");
    let manifest = |name: &str, revision: &str| {
        format!(
            "dependencies = ['{name} @ git+file://{}{revision}']",
            project.path("../repo").display()
        )
    };
    assert_eq!(
        project
            .write("gpuenv.toml", manifest("paper", "@main"))
            .resolved(""),
        "paper 1"
    );
    assert!(project.read("gpuenv.lock").contains(&first));
    commit(&project, "paper", "2");
    project
        .shell("rm -r ../home/.cache; gpuenv add backend && gpuenv install")
        .ok();
    assert_eq!(
        project.python("import paper; print(paper.__version__)"),
        "1"
    );
    assert!(
        std::fs::read_to_string(project.site().join("paper-1.dist-info/direct_url.json"))
            .unwrap()
            .contains(&first)
    );
    assert_eq!(project.resolved("--upgrade paper"), "backend 1, paper 2");
    assert_eq!(
        project
            .write(
                "gpuenv.toml",
                manifest("paper", &format!("@{}", &first[..8]))
            )
            .resolved(""),
        "paper 1"
    );
    project
        .write("gpuenv.toml", manifest("paper", "@nope"))
        .run("resolve")
        .exits(2)
        .says("no branch, tag or commit `nope`");
    project
        .write("gpuenv.toml", manifest("other", ""))
        .run("resolve")
        .exits(2)
        .says("named paper, not other");
}

#[test]
fn wheels_come_from_addresses_and_paths() {
    let (server, a, b) = (
        index([Wheel::new("a 9"), Wheel::new("dep 1").needs("a")]),
        Wheel::new("a 1"),
        Wheel::new("b 1").needs("dep"),
    );
    server.put("/elsewhere/a-1-py3-none-any.whl", a.bytes());
    let project = Project::new(&server, "dependencies = []\n");
    project
        .write(&b.file_name(), b.bytes())
        .run(&format!(
            "add ./{} {}/elsewhere/{}",
            b.file_name(),
            server.url,
            a.file_name()
        ))
        .ok();
    assert_eq!(
        project.run("install --json").ok().pins(0),
        "a 1, b 1, dep 1"
    );
    assert!(
        project.read("gpuenv.lock").contains(&sha256(&a.bytes()))
            && !project
                .read("gpuenv.lock")
                .contains(project.root.to_str().unwrap())
    );
}

#[test]
fn the_project_and_its_workspace_are_installed_editable() {
    let server = index([
        backend(),
        Wheel::new("member 9"),
        Wheel::new("inner 9"),
        Wheel::new("dep 1"),
    ]);
    let project = Project::new(&server, "");
    let pyproject = |name: &str, needs: &str, more: &str| {
        format!(
            "{SYSTEM}[project]\nname = '{name}'\nversion = '1'\ndependencies = [{needs}]\n{more}"
        )
    };
    for (path, name) in [
        (".", "mine"),
        ("libs/member", "member"),
        ("vendor/inner", "inner"),
    ] {
        folder(&project, path, name, "1", &[]);
    }
    project.write(
        "pyproject.toml",
        pyproject(
            "mine",
            "'member'",
            "[tool.uv.workspace]\nmembers = ['libs/*']\n[tool.uv.sources]\nmember = { workspace = true }",
        ),
    );
    project.write(
        "libs/member/pyproject.toml",
        pyproject(
            "member",
            "'inner', 'mine'",
            "[tool.uv.sources]\ninner = { path = '../../vendor/inner' }",
        ),
    );
    project.write(
        "vendor/inner/pyproject.toml",
        pyproject("inner", "'dep'", ""),
    );
    assert_eq!(
        project.run("install --json --no-project").ok().pins(0),
        "dep 1, inner 1, member 1"
    );
    project.run("install").ok().says("+ mine 1");
    project
        .write("mine.py", "x = 'edited'")
        .write("libs/member/member.py", "x = 'too'")
        .run("install")
        .ok()
        .says("up to date");
    assert_eq!(
        project
            .python("import os; os.chdir('/'); import mine, member, inner; print(mine.x, member.x, inner.__version__)"),
        "edited too 1"
    );
}

#[test]
fn dynamic_dependencies_of_the_project_come_from_its_backend() {
    let server = index([backend(), Wheel::new("dep 1")]);
    let project = Project::new(&server, "");
    folder(&project, ".", "mine", "3", &["dep"]);
    project.write(
        "pyproject.toml",
        format!("{SYSTEM}[project]\nname = 'mine'\ndynamic = ['version', 'dependencies']"),
    );
    assert_eq!(project.run("install --json").ok().pins(0), "dep 1, mine 3");
    project.run("resolve --locked").ok();
}

#[test]
fn a_cuda_extension_is_built_against_the_locked_torch_for_the_targets_gpus() {
    let server = torch_history("2.14.1");
    server.add(&backend());
    ["setuptools 80", "wheel 1", "packaging 1", "ninja 1"]
        .iter()
        .for_each(|spec| server.add(&Wheel::new(spec)));
    let setup = format!(
        "import os\nimport torch  # CUDAExtension\nnames = ['FORCE_CUDA', 'TORCH_CUDA_ARCH_LIST', 'CUDAARCHS', 'MAX_JOBS']\n\
         files['seen.txt'] = ' '.join([torch.__version__] + [os.environ.get(name, '-') for name in names])\n\
         if 'SKIP' not in os.environ: files['kernels.so'] = open({:?}, 'rb').read()",
        Library::kernels("60 70").path()
    );
    publish(&server, "ext", &["torch"], &setup);
    let manifest = "dependencies = ['ext']\n[targets.t]\ngpus = ['p100', 'v100']\ndriver = '570'\n";
    let mut project = Project::new(&server, manifest);
    assert_eq!(project.resolved(""), "ext 1, torch 2.14.1+cu126");
    let nvcc = |project: &Project, version: &str| {
        project.script(
            "../cuda/bin/nvcc",
            &format!("echo 'Cuda compilation tools, release {version}, V{version}.1'"),
        )
    };
    let home = project.path("../cuda");
    project
        .set("CUDA_HOME", home)
        .set("SLURM_MEM_PER_NODE", "5000")
        .run("install")
        .exits(1)
        .says("cuda-nvcc cuda-libraries-dev cuda-version=12.6")
        .never_says("Building");
    nvcc(&project, "13.0");
    project
        .run("install")
        .exits(1)
        .says("is CUDA 13.0, and the locked framework is built for CUDA 12.6");
    nvcc(&project, "12.9");
    project
        .write(
            "gpuenv.toml",
            format!("{manifest}[build.ext]\nenv = {{ SKIP = '1' }}"),
        )
        .run("install")
        .exits(1)
        .says("made no GPU kernels");
    project.write("gpuenv.toml", manifest).run("install").ok();
    assert_eq!(
        std::fs::read_to_string(project.site().join("seen.txt")).unwrap(),
        "2.14.1+cu126 1 6.0;7.0 60;70 1"
    );
    project
        .write("gpuenv.toml", manifest.replace("'p100', ", ""))
        .run("install")
        .ok()
        .says("Building ext");
    project
        .write("gpuenv.toml", manifest)
        .run("install")
        .ok()
        .never_says("Building ext");
    project
        .write("gpuenv.toml", manifest.replace("v100", "a100"))
        .run("install")
        .exits(1)
        .says("ext 1 does not run on");
}
