//! Which builds are chosen: the founding cases, those from the field, and the rules behind them.

use crate::support::*;

#[test]
fn a_k40_on_python_3_8_is_refused_with_the_python_that_would_do() {
    let server = torch_history("1.9.0");
    let ran = Project::needing(&server, "torch")
        .set("GPUENV_PYTORCH_URL", "off")
        .run("resolve --gpu 'Tesla K40m' --driver 455 --python 3.8")
        .exits(1);
    insta::assert_snapshot!(ran.stderr, @r"
    error: no build of torch runs on Tesla K40m (compute capability 3.5) with Python 3.8

      torch 1.4.0 to 1.9.0   have no kernels for 3.5 (the oldest they serve is 3.7)
      torch 1.1.0 and 1.3.0  have no wheels for Python 3.8

      hint: with Python 3.7, torch 1.3.0 (CUDA 10.1) runs on this GPU: gpuenv resolve --python 3.7 --gpu 'Tesla K40m' --driver 455
            (conda or pyenv can install Python 3.7 without root)
    ");
}

#[test]
fn the_nightly_channel_does_not_help_a_k40() {
    let server = torch_history("1.9.0");
    server.add_variant(
        "nightly/cu111",
        &torch("1.10.0.dev20210701+cu111", "11.1", "37 50 60 70 80 86"),
    );
    let project = Project::new(&server, "channel = 'nightly'\ndependencies = ['torch']");
    project
        .run("resolve --gpu k40 --driver 455 --python 3.8")
        .exits(1)
        .says("has no kernels for 3.5")
        .says("Python 3.7, torch 1.3.0");
    assert_eq!(
        project.resolved("--gpu p100 --driver 455 --python 3.8"),
        "torch 1.10.0.dev20210701+cu111"
    );
}

#[test]
fn of_two_gpus_the_refusal_names_the_obstacle() {
    let server = torch_history("1.9.0");
    let project = Project::needing(&server, "torch==1.8.1");
    project
        .run("resolve --gpu k40 --gpu p100 --driver 455 --python 3.8")
        .exits(1)
        .says("Tesla K40 (compute capability 3.5) is the obstacle");
    assert_eq!(
        project.resolved("--gpu p100 --driver 455 --python 3.8"),
        "torch 1.8.1"
    );
    let project = Project::needing(&server, "torch");
    project
        .run("resolve --gpu k40c --gpu k420 --driver 396 --glibc 2.17 --python 3.6")
        .exits(1)
        .says("K420 (compute capability 3.0) is the obstacle")
        .says("on Tesla K40 alone");
}

#[test]
fn a_dependency_of_a_dependency_gets_its_variant_and_so_does_its_companion() {
    let server = torch_history("1.9.0");
    server.add(&Wheel::new("OpenNMT-py 2.1.2").needs("torch>=1.6.0"));
    let flags = "--gpu rtx3090 --driver 470.57.02 --python 3.8";
    let mut project = Project::needing(&server, "OpenNMT-py, torchvision");
    project
        .set("GPUENV_PYTORCH_URL", "off")
        .run(&format!("resolve {flags}"))
        .exits(1)
        .says("1.9.0+cu111");
    project.set("GPUENV_PYTORCH_URL", format!("{}/whl", server.url));
    assert_eq!(
        project.resolved(flags),
        "numpy 1.26.4, opennmt-py 2.1.2, torch 1.9.0+cu111, torchvision 0.10.0+cu111"
    );
    let mut bare = Project::new(&server, "allow-jit = true\ndependencies = ['torch']");
    bare.set("GPUENV_PYTORCH_URL", "off")
        .run(&format!("resolve {flags}"))
        .exits(1)
        .says("PTX for only part");
}

#[test]
fn variants_that_share_a_file_name_are_told_apart() {
    let (server, flags) = (
        torch_history("1.9.0"),
        "--gpu 1070 --driver 390.30 --python 3.6",
    );
    let project = Project::needing(&server, "torch==0.4.0");
    project
        .run(&format!("resolve {flags}"))
        .ok()
        .says("torch 0.4.0 (cu91)");
    assert!(
        project
            .read("gpuenv.lock")
            .contains("index = \"pytorch/cu91\"")
    );
    let project = Project::needing(&server, "torch");
    assert_eq!(project.resolved(flags), "torch 1.1.0");
    assert!(project.read("gpuenv.lock").contains("cuda = \"9.0\""));
}

#[test]
fn the_torch_cases_from_the_field() {
    let server = torch_history("2.14.1");
    for (needs, flags, alone, pins, warnings) in [
        (
            "torch",
            "--gpu gtx1060 --driver 580 --python 3.12",
            false,
            "torch 2.14.1+cu126",
            "",
        ),
        (
            "torch",
            "--gpu gtx1060 --driver 580 --python 3.12",
            true,
            "torch 2.7.1",
            "held-back",
        ),
        (
            "torch==2.7.0",
            "--gpu 1080ti --gpu p100 --driver 570 --python 3.12",
            false,
            "torch 2.7.0",
            "",
        ),
        (
            "torch==1.12.0",
            "--gpu 3080ti --driver 515 --python 3.8",
            false,
            "torch 1.12.0+cu116",
            "",
        ),
        (
            "torch==2.7.0, torchaudio",
            "--gpu 5060ti --driver 570 --python 3.12",
            false,
            "torch 2.7.0+cu128, torchaudio 2.7.0+cu128",
            "",
        ),
        (
            "torch==1.10.0",
            "--gpu 4090 --driver 535 --python 3.8",
            false,
            "torch 1.10.0+cu113",
            "advisory advisory",
        ),
        (
            "torch==1.13.0",
            "--gpu 4090 --driver 520 --python 3.9",
            false,
            "torch 1.13.0",
            "advisory",
        ),
        (
            "torch",
            "--gpu k80 --gpu k40c --driver 470 --python 3.7",
            false,
            "torch 1.3.0",
            "held-back",
        ),
        (
            "torchvision",
            "--gpu 3090 --driver 470 --python 3.11",
            true,
            "numpy 1.26.4, torch 2.0.1, torchvision 0.15.2",
            "held-back",
        ),
        (
            "torch==2.1.0",
            "--gpu a10 --driver 470 --python 3.11",
            false,
            "torch 2.1.0+cu118, triton 2.1.0",
            "advisory",
        ),
        (
            "torch, torchvision",
            "--cpu --python 3.12",
            false,
            "numpy 2.2.0, torch 2.14.1+cpu, torchvision 0.28.1+cpu",
            "",
        ),
        ("torch", "--cpu --python 3.12", true, "torch 2.14.1", ""),
    ] {
        let mut project = Project::needing(&server, needs);
        if alone {
            project.set("GPUENV_PYTORCH_URL", "off");
        }
        let ran = project.run(&format!("resolve --json {flags}")).ok();
        assert_eq!(
            (ran.pins(0).as_str(), ran.each("warnings", "code").as_str()),
            (pins, warnings),
            "{needs} {flags}"
        );
    }
    let project = Project::new(&server, "allow-jit = true\ndependencies = ['torch==1.4.0']");
    project
        .run("resolve --gpu a100 --driver 450.80.02 --python 3.6")
        .exits(1)
        .says("PTX for only part");
}

#[test]
fn a_cpu_only_default_wheel_never_satisfies_a_gpu() {
    let (server, tag) = (Server::new(), "py3-none-manylinux_2_28_aarch64");
    server.add(&torch("2.9.1", "", "").tag(tag));
    server.add_variant(
        "cu128",
        &torch("2.9.1+cu128", "12.8", "80 90 100 120").tag(tag),
    );
    let (mut project, flags) = (
        Project::needing(&server, "torch==2.9.1"),
        "--gpu gb200 --driver 570 --platform linux-aarch64 --python 3.12",
    );
    project
        .set("GPUENV_PYTORCH_URL", "off")
        .run(&format!("resolve {flags}"))
        .exits(1)
        .says("built without GPU code");
    assert_eq!(
        project
            .set("GPUENV_PYTORCH_URL", format!("{}/whl", server.url))
            .resolved(flags),
        "torch 2.9.1+cu128"
    );
}

#[test]
fn what_caps_a_framework_is_decided_before_it() {
    let server = torch_history("2.14.1");
    [
        Wheel::new("app 1").needs("engine"),
        Wheel::new("engine 0.1").needs("torch"),
        Wheel::new("engine 2").needs("torch<2.8"),
    ]
    .iter()
    .for_each(|wheel| server.add(wheel));
    let ran = Project::needing(&server, "torch, app")
        .run("resolve --json --gpu a100 --driver 580 --python 3.12")
        .ok();
    assert_eq!(
        (ran.pins(0).as_str(), ran.each("warnings", "code").as_str()),
        ("app 1, engine 2, torch 2.7.1", "")
    );
    assert!(
        server.requests("/whl").is_empty(),
        "the answer does not depend on the PyTorch index"
    );
}

#[test]
fn an_unreachable_pytorch_index_stops_the_solve_that_needs_it() {
    let (server, gone) = (torch_history("2.14.1"), Server::new());
    gone.stop();
    let mut project = Project::needing(&server, "torch");
    project
        .set("GPUENV_PYTORCH_URL", format!("{}/whl", gone.url))
        .run("resolve --gpu p100 --driver 580 --python 3.12")
        .exits(3)
        .says("GPUENV_PYTORCH_URL");
    assert!(!project.path("gpuenv.lock").exists());
    assert_eq!(
        project.resolved("--gpu a100 --driver 580 --python 3.12"),
        "torch 2.14.1"
    );
}

#[test]
fn a_pytorch_index_that_forbids_everything_is_not_passed_over_quietly() {
    let server = torch_history("2.14.1");
    server.remove_all("/whl");
    Project::needing(&server, "torch")
        .run("resolve --gpu p100 --driver 580")
        .ok()
        .says("the PyTorch index lists no torch");
}

#[test]
fn the_cuda_pin_chooses_the_variant_and_cpu_targets_ignore_it() {
    let server = torch_history("2.14.1");
    let targets = "[targets.a]\ngpus = ['a100']\ndriver = '580'\n[targets.b]\ngpus = []";
    let ran = Project::new(
        &server,
        &format!("python = '3.12'\ncuda = 'cu128'\ndependencies = ['torch']\n{targets}"),
    )
    .run("resolve --json")
    .ok();
    assert_eq!(
        [ran.pins(0), ran.pins(1)],
        ["torch 2.7.0+cu128", "torch 2.14.1+cpu"]
    );
}

#[test]
fn the_cuda_pin_takes_a_newer_variant_before_an_older_default_build() {
    let server = torch_history("2.14.1");
    let project = Project::new(&server, "cuda = '12.6'\ndependencies = ['torch']");
    assert_eq!(
        project.resolved("--gpu a100 --driver 580"),
        "torch 2.14.1+cu126"
    );
}

#[test]
fn old_torch_caps_numpy_without_bringing_it_and_an_override_lifts_the_cap() {
    let (server, flags) = (
        torch_history("2.0.1"),
        "--gpu a100 --driver 570 --python 3.11",
    );
    assert_eq!(
        Project::needing(&server, "torch").resolved(flags),
        "torch 2.0.1"
    );
    assert_eq!(
        Project::needing(&server, "numpy, torch").resolved(flags),
        "numpy 1.26.4, torch 2.0.1"
    );
    Project::needing(&server, "numpy>=2, torch")
        .run(&format!("resolve {flags}"))
        .exits(1)
        .says("are built for numpy<2");
    let project = Project::new(
        &server,
        "dependencies = ['numpy', 'torch']\noverrides = ['numpy>=2']",
    );
    assert_eq!(project.resolved(flags), "numpy 2.2.0, torch 2.0.1");
}

#[test]
fn extras_markers_constraints_overrides_and_exclusions_apply() {
    let app = Wheel::new("app 1")
        .needs("old<2")
        .needs("junk")
        .needs("fast; extra == 'speed'")
        .needs("mac; sys_platform == 'darwin'")
        .needs("legacy; python_version < '3.9'");
    let server = Server::with(
        [
            "old 1", "old 2", "junk 1", "fast 1", "fast 2", "mac 1", "legacy 1",
        ]
        .map(Wheel::new)
        .into_iter()
        .chain([app]),
    );
    let project = Project::new(
        &server,
        "dependencies = ['app[speed]']\nconstraints = ['fast<2', 'mac<1']\noverrides = ['old==2']\nexclude = ['junk']",
    );
    assert_eq!(
        project.resolved("--python 3.8"),
        "app 1, fast 1, legacy 1, old 2"
    );
    assert_eq!(project.resolved("--python 3.12"), "app 1, fast 1, old 2");
}

#[test]
fn exclude_newer_dates_a_variant_by_its_release_on_the_default_index() {
    let server = Server::new();
    for (release, day) in [("2.7.0", "2025-04-23"), ("2.7.1", "2025-06-04")] {
        let mut wheel = torch(release, "12.6", "80 90");
        wheel.uploaded = Some(format!("{day}T15:00:00Z"));
        server.add(&wheel);
        server.add_variant(
            "cu128",
            &torch(&format!("{release}+cu128"), "12.8", "90 120"),
        );
    }
    let project = Project::new(
        &server,
        "exclude-newer = 2025-04-23\ndependencies = ['torch']",
    );
    assert_eq!(
        project.resolved("--gpu 5090 --driver 570 --python 3.12"),
        "torch 2.7.0+cu128"
    );
}

#[test]
fn a_range_of_pythons_takes_the_one_that_has_a_solution_and_says_why() {
    let server = torch_history("1.9.0");
    let ran = Project::new(&server, "python = '>=3.7'\ndependencies = ['torch']")
        .run("resolve --json --gpu k40 --driver 470")
        .ok();
    assert_eq!(ran.json()["targets"][0]["python"], "3.7");
    ran.says("Python 3.7 was chosen, because");
}

#[test]
fn hints_name_the_nearest_release_and_the_driver_that_would_do() {
    let server = torch_history("2.14.1");
    let mut project = Project::needing(&server, "torch==2.7.1");
    project
        .set("GPUENV_PYTORCH_URL", "off")
        .run("resolve --gpu a100 --driver 470 --python 3.11")
        .exits(1)
        .says("with \"torch==2.0.1\" in the manifest")
        .says("with driver 525 or newer");
    let error = &project
        .run("resolve --json --gpu 5090 --driver 580 --python 3.11")
        .exits(1)
        .json()["error"];
    assert_eq!(error["code"], "no-solution");
    assert!(
        error["hints"].to_string().contains("torch==2.14.1"),
        "{error}"
    );
}

#[test]
fn without_a_gpu_only_a_project_that_needs_one_is_an_error() {
    let server = torch_history("2.14.1");
    let mut project = Project::needing(&server, "numpy");
    assert_eq!(project.resolved(""), "numpy 2.2.0");
    project
        .run("add torch")
        .exits(2)
        .says("--gpu")
        .says("--cpu");
    project
        .run("add torch --gpu a100")
        .exits(2)
        .says("--driver");
    project
        .on("580.65.06;Tesla P100=6.0")
        .run("add torch")
        .ok()
        .says("torch 2.14.1+cu126");
}

#[test]
fn why_and_tree_explain_the_lock() {
    let server = torch_history("2.14.1");
    let mut project = Project::needing(&server, "torchvision");
    project
        .set("GPUENV_PYTORCH_URL", "off")
        .run("resolve --gpu p100 --driver 580 --python 3.12")
        .ok();
    project
        .run("why torch")
        .ok()
        .says("Needed by torchvision.")
        .says("torch 2.14.1  has no kernels for 6.0");
    project
        .run("why numpy")
        .ok()
        .says("It is the newest release.");
    project.run("why numpi").exits(2).says("numpy");
    project.run("tree").ok().says(
        "└── torchvision 0.22.1 (CUDA 12)\n    ├── numpy 2.2.0\n    └── torch 2.7.1 (CUDA 12.6)",
    );
}
