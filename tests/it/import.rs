//! `init -r`, and `pyproject.toml` in place.

use crate::support::*;

#[test]
fn a_requirements_file_from_the_wild_loses_only_its_authors_gpu() {
    let project = Project::new(&Server::new(), "");
    let file = "# Ours\n--extra-index-url https://download.pytorch.org/whl/cu113\n-f ./wheels\n--pre\n-r more/base.txt\n\
        torch==1.12.1+cu113  # as trained\nnvidia-cudnn-cu11==8.5.0.96\ntriton==2.0.0\ncupy-cuda11x==12.0\npkg-resources==0.0.0\n\
        six==1.16.0 \\\n    --hash=sha256:00 \\\n    --hash=sha256:11\ncertifi @ file:///croot/certifi_1671487769961/source\n\
        -e git+https://example.org/a/b.git@v1#egg=bee\n-e ./lib\ncolorama ; sys_platform == \"win32\"\n";
    let utf16: Vec<u8> = format!("\u{feff}{}", file.replace('\n', "\r\n"))
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    project
        .write("requirements.txt", utf16)
        .write("more/base.txt", "tqdm>=4\n-c caps.txt\n")
        .write("more/caps.txt", "numpy<2");
    project.write(
        "lib/setup.py",
        "from setuptools import setup\nsetup(\n  name='my_lib')",
    );
    project
        .run("init -r requirements.txt")
        .ok()
        .says("Changed torch==1.12.1+cu113 to torch==1.12.1")
        .says("nvidia-cudnn-cu11, triton")
        .says("whl/cu113");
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
fn a_login_is_written_down_only_if_it_is_a_variable() {
    let project = Project::new(&Server::new(), "");
    let file = "-i https://me:s3cret@example.org/simple\na @ git+https://s3cret@example.org/a\nb @ git+https://me:${TOKEN}@example.org/b\n";
    project
        .write("requirements.txt", file)
        .run("init -r requirements.txt")
        .ok()
        .says("GPUENV_INDEX_DEFAULT_PASSWORD")
        .says("out of a @")
        .never_says("s3cret");
    let manifest = project.read("gpuenv.toml");
    assert!(
        !manifest.contains("s3cret") && manifest.contains("me:${TOKEN}@"),
        "{manifest}"
    );
}

#[test]
fn a_conda_environment_goes_through_the_table_of_names() {
    let project = Project::new(&Server::new(), "");
    let file = "name: ldm\nchannels: [pytorch]\ndependencies:\n  - python=3.8.5\n  - pip=20.3\n  - cudatoolkit=11.0\n  - pytorch::pytorch=1.7.0=py3.8_cuda11.0\n\
        \x20 - numpy=1.19\n  - opencv=4.2.0\n  - libpng\n  - librosa>=0.8\n  - pip:\n    - einops==0.3.0\n";
    project
        .write("environment.yml", file)
        .run("init -r environment.yml")
        .ok()
        .says("cudatoolkit=11.0: it describes the author's GPU")
        .says("pip, libpng");
    let needs = [
        "torch==1.7.0",
        "numpy==1.19.*",
        "opencv-python==4.2.0.*",
        "librosa>=0.8",
        "einops==0.3.0",
    ]
    .map(|need| format!("    \"{need}\",\n"))
    .concat();
    assert_eq!(
        project.read("gpuenv.toml"),
        format!("python = \"3.8\"\ndependencies = [\n{needs}]\n")
    );
}

#[test]
fn old_pins_get_a_date_from_the_history_and_a_python_that_has_their_wheels() {
    let server = torch_history("1.9.0");
    let project = Project::new(&server, "");
    let commit = "GIT_COMMITTER_DATE=2021-08-01T12:00:00 git -c user.name=a -c user.email=a@example.org commit -qm a";
    project
        .write("requirements.txt", "torch==1.9.0+cu102\n")
        .shell(&format!("git init -q && git add . && {commit}"))
        .ok();
    project
        .run("init -r requirements.txt")
        .ok()
        .says("exclude-newer = \"2021-08-01\"");
    let ran = project.run("resolve --json --gpu 3090 --driver 470").ok();
    assert_eq!(
        (ran.pins(0).as_str(), &ran.json()["targets"][0]["python"]),
        ("torch 1.9.0+cu111", &"3.9".into())
    );
}

#[test]
fn pyproject_works_in_place_with_extras_groups_and_uvs_conflicts() {
    let server = crate::install::index(["a 1", "a 2", "b 1", "b 2", "c 1", "d 1"].map(Wheel::new));
    let project = Project::new(&server, "");
    project.write("pyproject.toml", "[project]\nname = 'p'\nversion = '1'\nrequires-python = '>=3.8'\ndependencies = ['b']\n\
        [project.optional-dependencies]\nold = ['a<2']\nnew = ['a>=2']\nmore = ['c']\nall = ['p[more]']\n\
        [dependency-groups]\nlint = ['d']\ndev = [{ include-group = 'lint' }]\n\
        [tool.uv]\nconstraint-dependencies = ['b<2']\nconflicts = [[{ extra = 'old' }, { extra = 'new' }]]\nlink-mode = 'copy'\n");
    project
        .run("resolve")
        .ok()
        .says("does not follow `link-mode`");
    for (flags, pins) in [
        ("", "b 1, d 1"),
        ("--extra old --extra all", "a 1, b 1, c 1, d 1"),
        ("--extra new --no-dev", "a 2, b 1"),
    ] {
        assert_eq!(
            project.run(&format!("install --json {flags}")).ok().pins(0),
            pins
        );
    }
    project
        .run("install --extra old --extra new")
        .exits(2)
        .says("conflict");
    project
        .shell("gpuenv add c && gpuenv detect --cpu --save ci")
        .ok();
    assert!(
        project
            .read("pyproject.toml")
            .contains("dependencies = ['b', \"c\"]")
            && project
                .read("pyproject.toml")
                .contains("[tool.gpuenv.targets.ci]")
    );
}
