//! Importing pip's `requirements.txt`.

use crate::support::*;

/// Much of what `pip freeze` and hand edits leave in a real file.
const MESSY: &str = r#"# Ours
--extra-index-url https://download.pytorch.org/whl/cu113
-f ./wheels
--pre
-r more/base.txt
torch==1.12.1+cu113  # as trained
nvidia-cudnn-cu11==8.5.0.96
triton==2.0.0
cupy-cuda11x==12.0
pkg-resources==0.0.0
six==1.16.0 \
    --hash=sha256:00 \
    --hash=sha256:11
certifi @ file:///croot/certifi_1671487769961/source
-e git+https://example.org/a/b.git@v1#egg=bee
-e ./lib
colorama ; sys_platform == "win32"
"#;

fn import_messy_file() -> (Project, Ran) {
    let project = Project::new(&Server::new(), "");
    let setup = "from setuptools import setup\nsetup(\n  name='my_lib')";
    project
        .write("requirements.txt", windows_utf16(MESSY))
        .write("more/base.txt", "tqdm>=4\n-c caps.txt\n")
        .write("more/caps.txt", "numpy<2")
        .write("lib/setup.py", setup);
    let ran = project.run("init -r requirements.txt").ok();
    (project, ran)
}

/// Imports a pin of old torch from a git repository whose last commit is from 2021.
fn import_old_pin() -> (Server, Project, Ran) {
    let server = torch_history("1.9.0");
    let project = Project::new(&server, "");
    let script = "git init -q && git add . && GIT_COMMITTER_DATE=2021-08-01T12:00:00 \
                  git -c user.name=a -c user.email=a@example.org commit -qm a";
    project.write("requirements.txt", "torch==1.9.0+cu102\n");
    project.shell(script).ok();
    let ran = project.run("init -r requirements.txt").ok();
    (server, project, ran)
}

#[test]
fn a_messy_file_loses_only_what_describes_its_authors_gpu() {
    let (project, _) = import_messy_file();
    insta::assert_snapshot!(project.read("gpuenv.toml"), @r#"
    python = ">=3.6"
    dependencies = [
        "tqdm>=4",
        "torch==1.12.1",
        "cupy==12.0",
        "six==1.16.0",
        "certifi",
        "bee @ git+https://example.org/a/b.git@v1",
        "-e my-lib @ ./lib",
        "colorama ; sys_platform == 'win32'",
    ]
    constraints = [
        "numpy<2",
    ]
    prerelease = true

    [indexes]
    links-1 = { links = "./wheels" }
    "#);
}

#[test]
fn what_was_changed_or_left_out_is_named() {
    let (_project, ran) = import_messy_file();
    ran.says("Changed torch==1.12.1+cu113 to torch==1.12.1")
        .says("nvidia-cudnn-cu11, triton")
        .says("whl/cu113");
}

#[test]
fn a_line_that_is_not_understood_is_named_and_nothing_is_written() {
    for (file, says) in [
        ("a\n\nb = 1\n", "requirements.txt:3"),
        ("--frobnicate yes", "requirements.txt:1: `--frobnicate`"),
        ("-r other.txt", "other.txt:1: this is a loop"),
        ("-r absent.txt", "absent.txt does not exist"),
        ("git+--upload-pack=touch#egg=x", "looks like an option"),
        ("hg+https://example.org/x#egg=x", "requirements.txt:1"),
    ] {
        let project = Project::new(&Server::new(), "");
        project
            .write("requirements.txt", file)
            .write("other.txt", "-r requirements.txt")
            .run("init -r requirements.txt")
            .exits(2)
            .says(says);
        assert!(!project.path("gpuenv.toml").exists());
    }
}

#[test]
fn credentials_reach_the_manifest_only_as_variables() {
    let project = Project::new(&Server::new(), "");
    let file = "-i https://me:s3cret@example.org/simple\n\
                a @ git+https://s3cret@example.org/a\n\
                b @ git+https://me:${TOKEN}@example.org/b\n";
    project
        .write("requirements.txt", file)
        .run("init -r requirements.txt")
        .ok()
        .says("GPUENV_INDEX_DEFAULT_PASSWORD")
        .says("out of a @")
        .never_says("s3cret");
    let manifest = project.read("gpuenv.toml");
    assert!(!manifest.contains("s3cret"), "{manifest}");
    assert!(manifest.contains("me:${TOKEN}@"), "{manifest}");
}

#[test]
fn an_editable_path_may_have_a_marker() {
    let project = Project::new(&Server::new(), "");
    project
        .write("lib/pyproject.toml", "project.name = 'lib'")
        .write("requirements.txt", "-e ./lib ; os_name == \"posix\"")
        .run("init -r requirements.txt")
        .ok();
    let manifest = project.read("gpuenv.toml");
    assert!(
        manifest.contains("-e lib @ ./lib ; os_name == 'posix'"),
        "{manifest}"
    );
}

#[test]
fn old_pins_get_a_date_from_the_git_history() {
    let (_server, project, imported) = import_old_pin();
    imported.says("as-of = \"2021-08-01\"");
    assert!(
        project
            .read("gpuenv.toml")
            .contains("\nas-of = \"2021-08-01\"\n")
    );
}

#[test]
fn old_pins_get_a_python_that_has_their_wheels() {
    let (_server, project, _) = import_old_pin();
    let ran = project.run("resolve --json --gpu 3090 --driver 470").ok();
    assert_eq!(ran.pins(0), "torch 1.9.0+cu111");
    assert_eq!(ran.json()["targets"][0]["python"], "3.8");
}
