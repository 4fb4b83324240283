//! Environments: what is in them, their generations, and the cache behind them.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use crate::support::*;

fn tool(version: &str) -> Wheel {
    let wheel = Wheel::new(&format!("tool {version}")).file(
        "tool/cli.py",
        "import sys, tool\ndef main(): print(tool.__version__, sys.argv[1:])\n",
    );
    let (info, data) = (wheel.dist_info(), format!("tool-{version}.data"));
    let wheel = wheel.file(
        &format!("{info}/entry_points.txt"),
        "[console_scripts]\ntool = tool.cli:main\n",
    );
    wheel
        .file(
            &format!("{data}/scripts/helper"),
            "#!python\nprint('helped')\n",
        )
        .file(&format!("{data}/data/share/tool.txt"), "shared")
}

/// With a stand-in for pip, for a Python that brings none.
pub fn index(wheels: impl IntoIterator<Item = Wheel>) -> Server {
    Server::with(wheels.into_iter().chain([Wheel::new("pip 1")]))
}

const PIP: &str = "python3 -m pip -q --python .venv/bin/python";

#[test]
fn an_unprivileged_user_gets_a_standard_venv() {
    let server = index([tool("1")]);
    let mut project = Project::needing(&server, "tool");
    project
        .unprivileged(65534)
        .run("sync")
        .ok()
        .says("+ tool 1");
    project
        .run("run tool --json 'a b'")
        .ok()
        .says("1 ['--json', 'a b']");
    project
        .shell(". .venv/bin/activate && helper && python -c 'import pip' && deactivate && ! command -v helper")
        .ok()
        .says("helped");
    assert_eq!(project.read(".venv/share/tool.txt"), "shared");
    let listed = project.python("import importlib.metadata as m; d = m.distribution('tool'); print(d.read_text('INSTALLER'), all(f.locate().exists() for f in d.files), len(d.files))");
    assert_eq!(listed, "gpuenv\n True 10");
    project.run("run sh -c 'exit 7'").exits(7);
    project
        .run("run no-such-command")
        .exits(2)
        .says("no-such-command");
    server.forget();
    project.run("install").ok().says("up to date");
    assert!(server.requests("").is_empty());
}

#[test]
fn a_folder_name_stays_text_in_scripts() {
    let server = index([tool("1")]);
    let project = Project::new(&server, "");
    project.write(
        "it's $(touch hacked) `x` \\N \"b\"/gpuenv.toml",
        "dependencies = ['tool']",
    );
    project
        .shell("cd it* && gpuenv install && . .venv/bin/activate && tool && helper && echo \"${PS1@P}\"")
        .ok()
        .says("1 []")
        .says("helped");
    project.shell("find .. -name hacked | grep .").exits(1);
}

#[test]
fn what_the_user_added_with_pip_survives_until_exact() {
    let server = index([tool("1"), Wheel::new("a 1"), Wheel::new("a 2")]);
    let project = Project::needing(&server, "a==1");
    project.run("install").ok();
    project.shell(&format!("{PIP} install tool")).ok();
    for version in ["2", "1", "2"] {
        project
            .write("gpuenv.toml", format!("dependencies = ['a=={version}']"))
            .run("install")
            .ok()
            .says("Kept what you added with pip")
            .says("tool 1");
    }
    project.run("run tool").ok().says("1 []");
    project.run("install --exact").ok().says("- tool 1");
    project.run("run python -c 'import tool'").exits(1);
}

#[test]
fn run_warns_when_the_lock_has_moved_on_or_pip_replaced_a_gpu_build() {
    let server = torch_history("2.14.1");
    let mut project = Project::needing(&server, "torch");
    project.run("run true").exits(1).says("gpuenv install");
    project.on("570.86.15;Tesla P100=6.0").run("install").ok();
    assert_eq!(project.run("run true").ok().stderr, "");
    project.shell(&format!("{PIP} install torch==2.7.1")).ok();
    project
        .run("run true")
        .ok()
        .says("pip has replaced or removed the locked torch 2.14.1+cu126");
    project.run("add numpy").ok();
    project.run("run true").ok().says("the lock has moved on");
    project.run("install").ok();
    assert_eq!(
        project.python("import torch; print(torch.__version__)"),
        "2.14.1+cu126"
    );
    assert!(!project.site().join("torch-2.7.1.dist-info").exists());
    let ran = project
        .on("470.57.02;Tesla K80=3.7")
        .run("run --target local true")
        .ok()
        .says("does not run on Tesla K80");
    assert_eq!(ran.stderr.lines().count(), 1);
}

#[test]
fn a_running_job_keeps_its_generation_through_installs_and_prunes() {
    let server = index((1..=4).map(|version| Wheel::new(&format!("a {version}"))));
    let project = Project::needing(&server, "a==1");
    project.run("install").ok();
    let mut job = project
        .command(
            "exec \"$GPUENV\" run python -uc 'print(); input(); import a; print(a.__version__)'",
        )
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(job.stdout.take().unwrap())
        .lines()
        .map(Result::unwrap);
    lines.next();
    project.shell(". .venv/bin/activate; for v in 2 3 4; do gpuenv add a==$v && gpuenv install; done >&2; gpuenv cache prune --all >&2; python -c 'import a; print(a.__version__)'").ok().says("4\n");
    let generations = || {
        project
            .shell("ls -d .gpuenv/local/gen-*")
            .stdout
            .lines()
            .count()
    };
    assert_eq!(generations(), 3);
    writeln!(job.stdin.take().unwrap()).unwrap();
    assert_eq!(lines.next().unwrap(), "1");
    job.wait().unwrap();
    project.run("install").ok();
    assert_eq!(generations(), 2);
}

#[test]
fn unchanged_packages_come_from_the_generation_before() {
    let server = index([tool("1"), Wheel::new("a 1")]);
    let project = Project::needing(&server, "tool");
    project.run("install --no-cache").ok();
    project.shell("ls ../home/.cache/gpuenv/wheels-v1").exits(2);
    server.forget();
    project
        .shell("gpuenv add a && gpuenv install && gpuenv run tool && gpuenv run helper")
        .ok();
    assert!(
        server
            .requests("tool-1")
            .iter()
            .all(|request| request.headers.contains_key("range"))
    );
}

#[test]
fn only_dev_is_installed_unasked() {
    let server = index(["a 1", "b 1", "c 1"].map(Wheel::new));
    let project = Project::new(
        &server,
        "dependencies = ['a']\n[groups]\ndev = ['b']\ndocs = ['c']",
    );
    assert_eq!(project.resolved(""), "a 1, b 1, c 1");
    for (flags, pins) in [
        ("", "a 1, b 1"),
        ("--group docs", "a 1, b 1, c 1"),
        ("--no-dev", "a 1"),
    ] {
        assert_eq!(
            project.run(&format!("install --json {flags}")).ok().pins(0),
            pins
        );
    }
    project.run("run python -c 'import b'").exits(1);
    project
        .run("install --group nope")
        .exits(2)
        .says("group docs");
}

#[test]
fn a_venv_that_gpuenv_did_not_make_is_left_alone() {
    let server = index([Wheel::new("a 1")]);
    let project = Project::needing(&server, "a");
    project
        .write(".venv/mine", "x")
        .write(".gpuenv/local/notes/mine", "x")
        .run("install")
        .ok()
        .says("leaves it alone");
    assert_eq!(
        [
            project.read(".venv/mine"),
            project.read(".gpuenv/local/notes/mine"),
            project.python("import a; print(a.__version__)")
        ],
        ["x", "x", "1"]
    );
}

#[test]
fn a_wheel_with_a_path_that_leaves_its_folder_is_refused() {
    for path in [
        "../escaped.py",
        "/tmp/escaped.py",
        "bad-1.data/scripts/../../../escaped",
    ] {
        let server = index([Wheel::new("bad 1").file(path, "x")]);
        let project = Project::needing(&server, "bad");
        project
            .run("install")
            .exits(2)
            .says("bad-1-py3-none-any.whl")
            .says("escaped");
        assert!(!project.path(".venv").exists() && !project.path("gpuenv.lock").exists());
    }
    let server = index([Wheel::new("bad 1").file(
        "bad-1.dist-info/entry_points.txt",
        "[console_scripts]\n../../x = a:b\n",
    )]);
    Project::needing(&server, "bad")
        .run("install")
        .exits(2)
        .says("entry_points.txt");
}

#[test]
fn an_edit_through_a_hard_link_is_noticed_and_healed() {
    let server = index([Wheel::new("a 1")]);
    let mut project = Project::needing(&server, "a");
    project
        .set("GPUENV_LINK_MODE", "hardlink")
        .run("install")
        .ok()
        .says("by hard link");
    std::fs::write(project.site().join("a/__init__.py"), "__version__ = 'X'\n").unwrap();
    project
        .shell("mkdir ../other && cp gpuenv.* ../other && gpuenv -C ../other install")
        .ok()
        .says("was changed or lost in the cache");
    project
        .run("-C ../other run python -c 'import a; print(a.__version__)'")
        .ok()
        .says("1");
    project.run("install").ok().says("~ a 1");
    assert_eq!(project.python("import a; print(a.__version__)"), "1");
}

#[test]
fn verify_finds_a_change_that_kept_size_and_time_and_prune_keeps_what_is_linked() {
    let server = index(["a 1", "b 1"].map(Wheel::new));
    let mut project = Project::needing(&server, "a");
    project
        .set("GPUENV_LINK_MODE", "hardlink")
        .run("install")
        .ok();
    project
        .shell("mkdir ../other && cd ../other && gpuenv init b && gpuenv install && rm -r .gpuenv")
        .ok();
    assert_eq!(project.run("cache prune --json").ok().json()["wheels"], 1);
    project.run("cache verify").ok();
    project.shell("f=$(echo $(gpuenv cache dir)/wheels-v1/*/files/a/__init__.py); cp -p $f old; sed -i s/1/2/ $f; touch -r old $f").ok();
    project.run("cache verify").exits(1).says("a/__init__.py");
}

#[test]
fn two_owners_of_one_file_get_a_fixed_winner_unless_they_are_nvidia_libraries() {
    let nccl = |spec: &str, archs| {
        Wheel::new(spec).library("nvidia/nccl/lib/libnccl.so.2", &Library::kernels(archs))
    };
    let own = |spec: &str| {
        Wheel::new(spec)
            .file("common/same.py", "")
            .file("common/x.py", format!("owner = '{spec}'"))
    };
    let server = index([
        own("a 1"),
        own("b 1"),
        nccl("nvidia-nccl-cu12 2.1", "80"),
        nccl("nvidia-nccl-other 2.1", "90"),
    ]);
    let project = Project::needing(&server, "b, a");
    project
        .run("install")
        .ok()
        .says("a and b both own common/x.py;")
        .says("exclude");
    project.run("install").ok().says("up to date");
    assert_eq!(
        project.python("import common.x; print(common.x.owner)"),
        "a 1"
    );
    project.shell("gpuenv remove a && gpuenv install").ok();
    assert_eq!(
        project.python("import common.x, common.same; print(common.x.owner)"),
        "b 1"
    );
    Project::needing(&server, "nvidia-nccl-cu12, nvidia-nccl-other")
        .run("install")
        .exits(1)
        .says("both own nvidia/nccl/lib/libnccl.so.2");
}

#[test]
fn dry_run_counts_and_changes_nothing() {
    let wheel = Wheel::new("a 1").file("a/data", vec![7; 3 << 20]);
    let server = index([wheel.clone()]);
    let project = Project::needing(&server, "a");
    let cost = &project.run("install --dry-run --json").ok().json()["targets"][0]["cost"];
    let unpacked: usize = wheel.members().iter().map(|(_, bytes)| bytes.len()).sum();
    assert_eq!(
        [
            &cost["fetch_bytes"],
            &cost["cache_bytes"],
            &cost["environment_files"]
        ],
        [wheel.bytes().len(), unpacked, 5]
    );
    assert!(
        server.sent() < 1 << 20
            && !project.path("gpuenv.lock").exists()
            && !project.path(".gpuenv").exists()
    );
}

#[test]
fn bytecode_is_compiled_on_request() {
    let server = index([Wheel::new("a 1")]);
    let project = Project::needing(&server, "a");
    project.run("install").ok();
    assert!(!project.site().join("a/__pycache__").exists());
    project.run("install --compile-bytecode").ok();
    assert!(project.site().join("a/__pycache__").exists());
}
