//! Scanning, unknown wheels, families, extensions, and the catalog's upkeep.

use crate::support::*;

fn kernels(spec: &str, archs: &str) -> Wheel {
    let wheel = Wheel::new(spec);
    let path = format!("{}/_C.so", wheel.name.replace('-', "_"));
    wheel.library(&path, &Library::kernels(archs))
}

fn inspect(wheel: &Wheel, flags: &str) -> serde_json::Value {
    Project::new(&Server::new(), "")
        .write(&wheel.file_name(), wheel.bytes())
        .run(&format!("inspect ./{} --json {flags}", wheel.file_name()))
        .json()
}

#[test]
fn k40_is_refused_although_static_libraries_hold_sm_35() {
    let library = Library::new()
        .fatbin("37 50 60 70", 4096)
        .fatbin("35 50 60 70", 64)
        .fatbin("35 50 60 70", 64)
        .fatbin("70", 40_000);
    let wheel =
        torch("1.8.1", "10.2", "37 50 60 70").library("torch/lib/libtorch_cuda.so", &library);
    let k40 = inspect(&wheel, "--gpu k40");
    assert_eq!(
        (&k40["verdict"], &k40["provenance"], &k40["cuda"]),
        (&"no".into(), &"scanned".into(), &"10.2".into())
    );
    assert_eq!(k40["sass"], serde_json::json!(["3.7", "5.0", "6.0", "7.0"]));
    assert_eq!(inspect(&wheel, "--gpu k80")["verdict"], "native");
}

#[test]
fn every_verdict_has_its_wheel() {
    let two = kernels("two 1", "70 80").library("two/hopper.so", &Library::kernels("90"));
    let cut = kernels("cut 1", "80").file("cut/_C.so", &Library::kernels("80").bytes()[..3000]);
    for (wheel, verdict) in [
        (kernels("a 1", "60 70 +70"), "jit"),
        (two, "partial"),
        (Wheel::new("pure 1"), "cpu"),
        (cut, "unreadable"),
    ] {
        assert_eq!(
            inspect(&wheel, "--gpu a100 --driver 570")["verdict"],
            verdict
        );
    }
}

#[test]
fn an_unknown_gpu_wheel_is_scanned_when_chosen_and_remembered() {
    let server = Server::with([
        kernels("fast-cuda 1", "70 80"),
        kernels("fast-cuda 2", "80 90"),
    ]);
    let project = Project::needing(&server, "fast-cuda");
    let ran = project.run("resolve --json --gpu v100 --driver 570").ok();
    assert_eq!(
        (ran.pins(0).as_str(), ran.each("warnings", "code").as_str()),
        ("fast-cuda 1", "held-back")
    );
    let lock = project.read("gpuenv.lock");
    server.forget();
    project.run("resolve --upgrade").ok();
    assert!(server.requests(".whl").is_empty());
    assert_eq!(project.read("gpuenv.lock"), lock);
}

#[test]
fn a_solve_downloads_three_wheels_of_a_package_and_then_says_how_to_go_on() {
    let server = Server::with(
        [kernels("fast-cuda 1", "70 80")]
            .into_iter()
            .chain((2..6).map(|version| kernels(&format!("fast-cuda {version}"), "80 90"))),
    );
    let project = Project::needing(&server, "fast-cuda");
    project
        .run("resolve --gpu v100 --driver 570")
        .exits(1)
        .says("fast-cuda 5, 4 and 3 were downloaded")
        .says("run the command again");
    assert_eq!(project.resolved("--gpu v100 --driver 570"), "fast-cuda 1");
}

#[test]
fn a_build_that_turns_out_not_to_run_stops_a_locked_install_and_is_otherwise_replaced() {
    let server = Server::with([kernels("quiet 1", "70 80"), kernels("quiet 2", "80 90")]);
    let project = Project::needing(&server, "quiet");
    assert_eq!(project.resolved("--gpu v100 --driver 570"), "quiet 2");
    project
        .run("install --locked")
        .exits(1)
        .says("has no kernels for 7.0");
    assert!(!project.path(".venv").exists());
    assert_eq!(project.run("install --json").ok().pins(0), "quiet 1");
}

#[test]
fn a_corrupt_library_rules_out_a_gpu_package_and_only_warns_in_any_other() {
    let cut = |spec| kernels(spec, "80").file("odd.so", &Library::kernels("80").bytes()[..3000]);
    let server = Server::with([cut("plain 1"), cut("fast-cuda 1")]);
    Project::needing(&server, "plain")
        .run("install --gpu a100 --driver 570")
        .ok()
        .says("so it was not judged");
    Project::needing(&server, "fast-cuda")
        .run("resolve --gpu a100 --driver 570")
        .exits(1)
        .says("cannot be read");
}

#[test]
fn a_gpu_package_never_backtracks_into_its_source_archive() {
    let server =
        Server::with([kernels("xformers 0.9.0", "80 90")
            .library("xformers/_C.so", &Library::kernels("80 90"))]);
    let old = Wheel::new("xformers 0.0.1");
    server.add_file(
        &old,
        "xformers-0.0.1.tar.gz",
        tar_gz(&[("x/PKG-INFO", &old.metadata())]),
    );
    Project::needing(&server, "xformers")
        .run("resolve --gpu v100 --driver 570")
        .exits(1)
        .says("no kernels for 7.0");
}

fn jax_index() -> Server {
    let jax = Wheel::new("jax 0.8.0")
        .needs("jax-cuda12-plugin==0.8.0; extra == 'cuda12'")
        .needs("jax-cuda13-plugin==0.8.0; extra == 'cuda13'");
    let cudnn = |spec: &str, archs| {
        Wheel::new(spec).library(
            "nvidia/cudnn/lib/libcudnn_engines_precompiled.so.9",
            &Library::kernels(archs),
        )
    };
    let server = torch_history("2.7.1");
    let wheels = [
        jax,
        Wheel::new("flax 1").needs("jax"),
        kernels("jax-cuda12-plugin 0.8.0", "60 70 80 90").needs("nvidia-cudnn-cu12"),
        kernels("jax-cuda13-plugin 0.8.0", "75 80 90").needs("nvidia-cudnn-cu13"),
        cudnn("nvidia-cudnn-cu12 9.10.2.21", "60 70 80 90"),
        cudnn("nvidia-cudnn-cu12 9.11.0.98", "75 80 90"),
        cudnn("nvidia-cudnn-cu13 9.12.0.46", "75 80 90"),
    ];
    wheels.iter().for_each(|wheel| server.add(wheel));
    server
}

#[test]
fn jax_means_the_build_for_the_gpu_with_a_cudnn_that_serves_it() {
    let server = jax_index();
    for (needs, flags, pins) in [
        (
            "jax",
            "--gpu v100 --driver 570",
            "jax 0.8.0, jax-cuda12-plugin 0.8.0, nvidia-cudnn-cu12 9.10.2.21",
        ),
        (
            "flax",
            "--gpu h100 --driver 580",
            "flax 1, jax 0.8.0, jax-cuda13-plugin 0.8.0, nvidia-cudnn-cu13 9.12.0.46",
        ),
        (
            "jax, torch",
            "--gpu h100 --driver 580",
            "jax 0.8.0, jax-cuda12-plugin 0.8.0, nvidia-cudnn-cu12 9.11.0.98, torch 2.7.1",
        ),
        (
            "flax, jax[cpu]",
            "--gpu h100 --driver 580",
            "flax 1, jax 0.8.0",
        ),
        ("jax", "--cpu", "jax 0.8.0"),
    ] {
        assert_eq!(
            Project::needing(&server, needs).resolved(&format!("{flags} --python 3.12")),
            pins
        );
    }
}

#[test]
fn cupy_gets_an_nvrtc_that_knows_the_gpu() {
    let cupy = |spec: &str| {
        Wheel::new(spec)
            .library("cupy/cuda/thrust.so", &Library::kernels("80 90 120"))
            .needs("nvidia-cuda-nvrtc-cu12; extra == 'ctk'")
    };
    let server = Server::with([
        cupy("cupy-cuda12x 14.0.0"),
        cupy("cupy-cuda13x 14.0.0"),
        Wheel::new("nvidia-cuda-nvrtc-cu12 12.6.77"),
        Wheel::new("nvidia-cuda-nvrtc-cu12 12.8.93"),
    ]);
    assert_eq!(
        Project::needing(&server, "cupy").resolved("--gpu 5090 --driver 570"),
        "cupy-cuda12x 14.0.0, nvidia-cuda-nvrtc-cu12 12.8.93"
    );
    Project::needing(&server, "cupy, nvidia-cuda-nvrtc-cu12<12.8")
        .run("resolve --gpu 5090 --driver 570")
        .exits(1)
        .says("does not serve 12.0");
}

#[test]
fn much_ptx_needs_allow_jit() {
    let tensorflow = Wheel::new("tensorflow 2.20.0").library(
        "tensorflow/libtensorflow_cc.so.2",
        &Library::new().fatbin("80 90 +90", 34_000_000),
    );
    let (server, flags) = (Server::with([tensorflow]), "--gpu 5080 --driver 580");
    let project = Project::needing(&server, "tensorflow==2.20.0");
    project
        .run(&format!("resolve {flags}"))
        .exits(1)
        .says("allow-jit = true");
    project.write(
        "gpuenv.toml",
        "allow-jit = true\ndependencies = ['tensorflow==2.20.0']",
    );
    assert_eq!(
        project
            .run(&format!("resolve --json {flags}"))
            .ok()
            .each("warnings", "code"),
        "jit"
    );
}

#[test]
fn one_stand_in_is_installed_for_both_and_the_gpu_one_first() {
    let gpu = Wheel::new("onnxruntime-gpu 1.22.0").library(
        "onnxruntime/capi/libonnxruntime_providers_cuda.so",
        &Library::kernels("75 80"),
    );
    let app = Wheel::new("app 1")
        .needs("onnxruntime")
        .needs("opencv-python-headless");
    let server = Server::with(
        [
            "onnxruntime 1.22.0",
            "opencv-python 4.9",
            "opencv-python-headless 4.9",
        ]
        .map(Wheel::new)
        .into_iter()
        .chain([gpu, app]),
    );
    assert_eq!(
        Project::needing(&server, "onnxruntime, app, opencv-python")
            .resolved("--gpu a100 --driver 570"),
        "app 1, onnxruntime-gpu 1.22.0, opencv-python 4.9"
    );
}

#[test]
fn an_extension_matches_torch_and_its_abi_or_is_refused() {
    let server = torch_history("2.7.1");
    let project = Project::new(
        &server,
        "python = '3.12'\ndependencies = ['torch==2.7.0', 'flash-attn']\n[indexes]\nflash = { links = 'wheels' }",
    );
    let offer = |local: &str| {
        let wheel = kernels(&format!("flash-attn 2.8.3+{local}"), "80 90").needs("torch");
        project.write(&format!("wheels/{}", wheel.file_name()), wheel.bytes());
    };
    [
        "cu12torch2.6cxx11abiTRUE",
        "cu12torch2.7cxx11abiFALSE",
        "cu11torch2.7cxx11abiTRUE",
    ]
    .into_iter()
    .for_each(offer);
    project
        .run("resolve --gpu a100 --driver 550")
        .exits(1)
        .says("needs torch==2.6.*")
        .says("the old C++ ABI");
    offer("cu12torch2.7cxx11abiTRUE");
    assert_eq!(
        project.resolved("--gpu a100 --driver 550"),
        "flash-attn 2.8.3+cu12torch2.7cxx11abitrue, torch 2.7.0"
    );
}

#[test]
fn a_scanned_catalog_is_taken_by_update_and_spares_the_download() {
    let server = Server::with([
        kernels("fast-cuda 1", "70 80"),
        kernels("fast-cuda 2", "80 90"),
    ]);
    let maker = Project::new(&server, "");
    maker
        .run("index scan fast-cuda --output measured")
        .ok()
        .says("scanned 2");
    assert!(
        maker
            .read("measured/builds/fast-cuda.toml")
            .contains(&sha256(&kernels("fast-cuda 2", "80 90").bytes()))
    );
    maker
        .write("measured/catalog.toml", "version = '1.99990101.0'")
        .shell("tar czf measured.tar.gz measured")
        .ok();
    server.put(
        "/measured.tar.gz",
        std::fs::read(maker.path("measured.tar.gz")).unwrap(),
    );

    let user = Project::needing(&server, "fast-cuda");
    user.write("bad/catalog.toml", "version = '1.99990101.0'")
        .write("bad/builds/x.toml", "package = 3 3")
        .run("index update bad")
        .exits(2)
        .says("x.toml:1");
    user.run(&format!("index update {}/measured.tar.gz", server.url))
        .ok()
        .says("1.99990101.0");
    user.run("resolve --gpu v100 --driver 570")
        .ok()
        .says("fast-cuda 1")
        .never_says("Reading the GPU code");
    let matrix = user.run("matrix fast-cuda --json --gpu v100").ok();
    assert_eq!(matrix.each("builds", "verdict"), "no native");
    user.run("matrix torch")
        .ok()
        .says("torch +cu111")
        .says("K40");
}

#[test]
fn a_wheel_past_the_limits_is_refused_from_its_table_of_contents() {
    let wheel = (0..9).fold(Wheel::new("bomb 1"), |wheel, number| {
        wheel.file(&format!("bomb/{number}"), "x")
    });
    let mut bytes = wheel.bytes();
    let entries: Vec<_> = (0..bytes.len())
        .filter(|&at| bytes[at..].starts_with(b"PK\x01\x02"))
        .collect();
    entries
        .iter()
        .for_each(|at| bytes[at + 24..at + 28].copy_from_slice(&0xffff_fff0_u32.to_le_bytes()));
    Project::new(&Server::new(), "")
        .write(&wheel.file_name(), bytes)
        .run(&format!("inspect ./{}", wheel.file_name()))
        .exits(2)
        .says("32.0 GiB");
}
