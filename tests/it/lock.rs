//! The manifest and the lock: their bytes, their errors, and sharing them.

use crate::support::*;

const TEAM: &str = "python = '3.12'
dependencies = ['torch', 'numpy']
[targets.old]
gpus = ['p100']
driver = '570'
[targets.new]
gpus = ['RTX 5090']
driver = 580
";

#[test]
fn the_lock_is_the_same_bytes_from_any_cache_and_holds_no_address() {
    let server = torch_history("2.14.1");
    let (first, second) = (
        Project::new(&server, TEAM),
        Project::new(
            &server,
            &format!("\u{feff}\r\n{}", TEAM.replace('\n', "\r\n")),
        ),
    );
    let ran = first.run("resolve --json").ok();
    assert_eq!(
        [ran.pins(0), ran.pins(1)],
        [
            "numpy 2.2.0, torch 2.14.1",
            "numpy 2.2.0, torch 2.14.1+cu126"
        ]
    );
    second.run("resolve").ok();
    second.run("resolve --upgrade").ok();
    let lock = first.read("gpuenv.lock");
    assert_eq!(lock, second.read("gpuenv.lock"));
    assert!(
        lock.contains(
            "gpu = { cuda = \"12.6\", driver = \"525\", sass = \"5.0 6.0 7.0 7.5 8.0 8.6 9.0\" }"
        ) && !lock.contains("localhost"),
        "{lock}"
    );
}

/// A released format must open in every later release, so this file is never regenerated.
#[test]
fn a_lock_of_format_1_is_still_up_to_date() {
    let project = Project::new(
        &Server::new(),
        include_str!("../../fixtures/format-1/gpuenv.toml"),
    );
    project.write(
        "gpuenv.lock",
        include_str!("../../fixtures/format-1/gpuenv.lock"),
    );
    let ran = project.run("resolve --locked --offline --json").ok();
    assert_eq!(ran.each("targets", "name"), "ci cluster");
    assert!(ran.pins(1).contains("torch 2.7.1"));
}

#[test]
fn locked_needs_no_network_and_says_what_is_stale() {
    let server = torch_history("2.14.1");
    let project = Project::new(&server, TEAM);
    project
        .run("resolve --locked")
        .exits(1)
        .says("there is no gpuenv.lock");
    project.run("resolve").ok();
    let lock = project.read("gpuenv.lock");
    server.stop();
    project
        .write(
            "gpuenv.toml",
            format!(
                "# A comment\n{}",
                TEAM.replace("'torch', 'numpy'", "'NumPy', 'torch'")
            ),
        )
        .run("resolve --locked")
        .ok();
    project.write(
        "gpuenv.toml",
        TEAM.replace("'numpy'", "'numpy<2'")
            .replace("'570'", "'550'"),
    );
    project
        .run("resolve --locked")
        .exits(1)
        .says("now has dependency: numpy<2")
        .says("driver 550, and was");
    assert_eq!(project.read("gpuenv.lock"), lock);
}

#[test]
fn resolve_keeps_every_pin_that_it_can_and_prints_what_changed() {
    let server = Server::with(["a 1", "b 1"].map(Wheel::new));
    let project = Project::needing(&server, "a, b");
    project.run("resolve").ok();
    ["a 2", "b 2", "c 1"]
        .iter()
        .for_each(|spec| server.add(&Wheel::new(spec)));
    project.run("add c").ok().says(" + c 1").never_says(" a ");
    project
        .run("resolve --upgrade a")
        .ok()
        .says(" ~ a 1 -> 2")
        .never_says(" b ");
    project.run("resolve --upgrade z").exits(2);
    assert_eq!(project.resolved("--upgrade"), "a 2, b 2, c 1");
}

#[test]
fn a_team_with_unlike_gpus_and_a_mac_shares_one_lock() {
    let server = torch_history("2.14.1");
    server.add(&torch("2.14.1", "", "").tag("py3-none-macosx_11_0_arm64"));
    let mut project = Project::new(&server, "dependencies = ['torch']\n");
    project.on("580.65.06;RTX 5090=12.0").run("install").ok();
    let lock = project.read("gpuenv.lock");
    project.on("595.45.04;NVIDIA A100=8.0").run("install").ok();
    project.unset("STAND_IN").run("resolve --locked").ok();
    project
        .on("570.86.15;Tesla P100=6.0")
        .run("install")
        .exits(1)
        .says("detect --save");
    assert_eq!(project.read("gpuenv.lock"), lock);

    project.run("detect --save lab").ok();
    project.run("detect --platform macos-arm64 --save mac").ok();
    project.run("install").ok();
    assert_eq!(
        project.python("import torch; print(torch.__version__)"),
        "2.14.1+cu126"
    );
    assert_eq!(
        project
            .on("580.65.06;RTX 5090=12.0")
            .python("import torch; print(torch.__version__)"),
        "2.14.1"
    );
    project
        .run("export --format pylock --target mac")
        .ok()
        .says("macosx_11_0_arm64.whl");
    project.run("install --target mac").exits(2).says("export");
    project.run("remove --target local").ok();
    assert_eq!(
        project
            .run("resolve --locked --json")
            .ok()
            .each("targets", "name"),
        "lab mac"
    );
}

#[test]
fn a_cpu_target_is_never_taken_unasked_on_a_gpu_machine() {
    let server = torch_history("2.14.1");
    let mut project = Project::new(
        &server,
        "dependencies = ['torch']\n[targets.ci]\ngpus = []\n[targets.new]\ngpus = ['5090']\ndriver = '580'",
    );
    assert_eq!(
        project.run("install --json").ok().each("targets", "name"),
        "ci"
    );
    project
        .on("570.86.15;Tesla P100=6.0")
        .run("install")
        .exits(1)
        .says("only taken with --target");
    assert_eq!(
        project
            .set("GPUENV_TARGET", "ci")
            .python("import torch; print(torch.cuda)"),
        "None"
    );
}

#[test]
fn a_malformed_manifest_is_shown_with_its_line() {
    let server = Server::new();
    for (manifest, says) in [
        (
            "\ndependencys = []",
            "gpuenv.toml:2: unknown key `dependencys`",
        ),
        (
            "[targets.a]\ngpus = []\ndrivr = '570'",
            "the nearest known key is `driver`",
        ),
        (
            "dependencies = [\n'a',\n'b >== 1',\n]",
            "gpuenv.toml:3: `b >== 1` is not a requirement",
        ),
        ("python = 3.10", "gpuenv.toml:1"),
        (
            "[targets.a]\ngpus = ['titanx']\ndriver = '470'",
            "gpuenv.toml:2: `titanx` may mean",
        ),
        ("[targets.a]\ngpus = ['a100']", "has no `driver`"),
        (
            "[targets.a]\ngpus = ['a100']\ndriver = '12.4'",
            "looks like a CUDA version",
        ),
        ("[targets.'../up']\ngpus = []", "cannot name a target"),
        (
            "[indexes]\nlab = { link = 'x' }",
            "the nearest known key is `links`",
        ),
        ("dependencies = ['\u{1b}[2J']", "gpuenv.toml:1"),
    ] {
        Project::new(&server, manifest)
            .run("resolve")
            .exits(2)
            .says(says)
            .never_says("\u{1b}");
    }
    Project::new(&server, &"#".repeat(11 << 20))
        .run("resolve")
        .exits(2)
        .says("larger than the limit");
}

#[test]
fn a_malformed_or_newer_lock_is_refused_and_left_alone() {
    let server = Server::with([Wheel::new("a 1")]);
    let project = Project::needing(&server, "a");
    project.run("resolve").ok();
    let lock = project.read("gpuenv.lock");
    for (changed, says) in [
        (
            lock.replace("version = 1", "version = 2\nnew-key = 1"),
            "format version 2",
        ),
        (lock.replace("sha256 = \"", "sha256 = \"zz"), "not a sha256"),
        (lock.replace("file = \"", "file = \"../"), "no plain name"),
        (format!("<<<<<<< HEAD\n{lock}"), "gpuenv.lock:1"),
    ] {
        project
            .write("gpuenv.lock", &changed)
            .run("install")
            .exits(2)
            .says(says);
        assert_eq!(project.read("gpuenv.lock"), changed);
    }
    project
        .write("gpuenv.lock", lock.replace('\n', "\r\n"))
        .run("resolve --locked")
        .ok();
}

#[test]
fn add_and_remove_keep_comments_and_change_nothing_when_the_solve_fails() {
    let server = Server::with(["a 1", "b 1", "c 1"].map(Wheel::new));
    let before =
        "# Ours\r\ndependencies = [\r\n    \"a\",  # the first\r\n    \"b\"  # the last\r\n]\r\n";
    let project = Project::new(&server, before);
    project.run("add 'c>5'").exits(1).says("unchanged");
    assert!(project.read("gpuenv.toml") == before && !project.path("gpuenv.lock").exists());
    project.run("add 'c>=1'").ok();
    project.run("remove b").ok();
    project.run("add --group dev b").ok();
    assert_eq!(
        project.read("gpuenv.toml"),
        "# Ours\r\ndependencies = [\r\n    \"a\",  # the first\r\n    \"c>=1\",\r\n]\r\n\r\n[groups]\r\ndev = [\"b\"]\r\n"
    );
    project.run("remove b").exits(2).says("--group dev");
}

#[test]
fn uv_and_pip_install_what_is_exported() {
    let Some(uv) = which("uv") else {
        return skipped("installing exports, since there is no uv");
    };
    let server = torch_history("2.14.1");
    let mut project = Project::needing(&server, "torchvision");
    project.run("resolve --gpu p100 --driver 570").ok();
    project
        .set("UV", uv)
        .shell("gpuenv export --format pylock > pylock.toml && gpuenv export --format requirements > hashed.txt")
        .ok();
    assert_eq!(
        project.read("hashed.txt").matches("--hash=sha256:").count(),
        3
    );
    let show = "e/bin/python -c 'import torch; print(torch.__version__)'";
    for install in [
        "$UV pip install -p e -r pylock.toml",
        "$UV pip install -p e --require-hashes -r hashed.txt",
        "python3 -m pip --python e/bin/python install --require-hashes -r hashed.txt",
    ] {
        project
            .shell(&format!(
                "rm -rf e; $UV venv -q -p python3 e && {install} && {show}"
            ))
            .ok()
            .says("\n2.14.1+cu126\n".trim_start());
    }
}

#[test]
fn help_completions_and_usage_errors_work() {
    let project = Project::new(&Server::new(), "");
    project.run("install --help").ok().says("Examples:");
    project
        .shell("gpuenv completions bash | bash -n && gpuenv completions zsh")
        .ok()
        .says("doctor");
    assert_eq!(
        project.run("resolve --json --nonsense").exits(2).json()["error"]["code"],
        "usage"
    );
    project.run("resolve").exits(2).says("gpuenv init");
    project.run("-C ../home init numpy").ok();
    assert_eq!(
        project.read("../home/gpuenv.toml"),
        format!(
            "python = \"3.{}\"\ndependencies = [\n    \"numpy\",\n]\n",
            python_minor()
        )
    );
    project
        .run("-C ../home init")
        .exits(2)
        .says("exists already");
}
