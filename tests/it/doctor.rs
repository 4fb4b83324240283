//! Every `doctor` case from the founding cases and from the field.

use crate::detect::report;
use crate::support::*;

const A100: &str = "570.86.15;NVIDIA A100=8.0";

/// A venv that pip has filled, on a machine.
fn patient(server: &Server, machine: &str, wheels: &[Wheel]) -> Project {
    let mut project = Project::new(server, "");
    project.shell("python3 -m venv --without-pip .venv").ok();
    wheels
        .iter()
        .for_each(|wheel| wheel.unpack(&project.site()));
    let venv = project.path(".venv");
    project.set("VIRTUAL_ENV", venv).on(machine);
    project
}

fn codes(ran: Ran) -> String {
    let is_error = ran.each("findings", "severity").contains("error");
    ran.exits(is_error.into()).each("findings", "code")
}

fn findings(project: &Project) -> String {
    codes(project.run("doctor --json"))
}

fn modern() -> Wheel {
    torch("2.7.1", "12.6", "60 70 80 90")
}

#[test]
fn a_sound_environment_is_described_and_has_no_findings() {
    let sparse = Wheel::new("nvidia-cusparselt-cu12 0.6.3").library(
        "cusparselt/lib/libcusparseLt.so.0",
        &Library::kernels("80 90"),
    );
    let wheels = [
        modern().needs("nvidia-cusparselt-cu12==0.6.3"),
        sparse,
        companion("torchvision 0.22.1", "2.7.1", "12", "60 70 80 90"),
        Wheel::new("numpy 2.2.0"),
        Wheel::new("onnxruntime 1.22"),
    ];
    let runtime = Wheel::new("nvidia-cuda-runtime-cu12 12.6.77")
        .library("nvidia/cuda_runtime/lib/libcudart.so.12", &Library::new());
    let mut project = patient(
        &Server::new(),
        "570.86.15;Tesla P100=6.0",
        &[&wheels[..], &[runtime]].concat(),
    );
    assert_eq!(findings(&project), "");
    project
        .run("doctor")
        .ok()
        .says("CUDA 12.6")
        .says("GPUs 6.0 to 9.0")
        .says("by pip")
        .says("suits this GPU and driver");
    assert_eq!(
        findings(project.on(A100).set(
            "CUDA_VISIBLE_DEVICES",
            "MIG-3f8a5c1e-0000-5a5a-8b8b-123456789abc"
        )),
        ""
    );
}

#[test]
fn a_missing_kernel_gets_the_build_that_the_solver_found() {
    let server = torch_history("2.14.1");
    let project = patient(
        &server,
        "570.86.15;Tesla P100=6.0",
        &[torch("2.14.1", "13.0", "75 80 86 90")],
    );
    project
        .run("doctor")
        .exits(1)
        .says("error[no-kernel-image]")
        .says(&format!(
            "pip install torch==2.14.1+cu126 --extra-index-url {}/whl/cu126/",
            server.url
        ));
    assert_eq!(
        codes(project.run("doctor --json --gpu a100 --driver 570")),
        "driver-too-old"
    );
    assert_eq!(
        codes(project.run("doctor --json --gpu a100 --driver 580")),
        ""
    );
}

#[test]
fn the_k40_has_no_kernel_image_and_the_p100_too_little_memory() {
    let mut project = patient(
        &Server::new(),
        "455.23.05;Tesla K40m=3.5",
        &[torch("1.8.1", "10.2", "37 50 60 70")],
    );
    assert_eq!(findings(&project), "no-kernel-image");
    assert_eq!(
        findings(
            project
                .on("455.23.05;Tesla P100=6.0")
                .set("SLURM_MEM_PER_NODE", "1024")
        ),
        "memory-limit"
    );
    assert_eq!(findings(project.set("SLURM_MEM_PER_NODE", "4096")), "");
    for (cgroup, file) in [
        ("0::/job/step\n", "job/memory.max"),
        (
            "4:memory:/job\n3:cpu:/\n",
            "memory/job/memory.limit_in_bytes",
        ),
    ] {
        project
            .write("../system/proc/self/cgroup", cgroup)
            .write(&format!("../system/sys/fs/cgroup/{file}"), "1073741824\n");
        assert_eq!(findings(&project), "memory-limit");
    }
}

#[test]
fn of_two_gpus_the_unserved_one_is_named_with_the_setting_that_hides_it() {
    let project = patient(
        &Server::new(),
        "396.26;Quadro K420=3.0;Tesla K40c=3.5",
        &[torch("0.4.0", "9.0", "35 50 60 70 +50")],
    );
    project
        .run("doctor")
        .exits(1)
        .says("on Quadro K420")
        .says("CUDA_VISIBLE_DEVICES=1 ")
        .never_says("on Tesla K40c");
}

#[test]
fn a_system_toolkit_shadows_only_where_the_loader_would_take_it() {
    for (tags, expected) in [
        ("--enable-new-dtags", "library-shadowed"),
        ("--disable-new-dtags", ""),
    ] {
        let library = Library::kernels("35 50 60 61")
            .needs("libcudart.so.8.0")
            .flag(&format!("-Wl,{tags},-rpath,$ORIGIN"));
        let wheel = torch("0.4.0", "8.0", "35 50 60 61")
            .library("torch/lib/libtorch_cuda.so", &library)
            .library("torch/lib/libcudart.so.8.0", &Library::new());
        let mut project = patient(&Server::new(), "390.30;GeForce GTX 1070=6.1", &[wheel]);
        assert_eq!(findings(&project), "");
        project.write(
            "../cuda/libcudart.so.8.0",
            Library::new().code("int other;").bytes(),
        );
        let path = format!(
            "{}:{}",
            project.path("../driver").display(),
            project.path("../cuda").display()
        );
        assert_eq!(findings(project.set("LD_LIBRARY_PATH", path)), expected);
    }
}

#[test]
fn shadowing_is_followed_through_nvidias_own_libraries() {
    let global = Library::new()
        .needs("libcusparse.so.12")
        .flag("-Wl,--disable-new-dtags,-rpath,$ORIGIN/../../nvidia/cusparse/lib:$ORIGIN/../../nvidia/nvjitlink/lib");
    let sparse = Library::new()
        .needs("libnvJitLink.so.12")
        .flag("-Wl,--enable-new-dtags,-rpath,$ORIGIN/../../nvjitlink/lib");
    let wheels = [
        modern().library("torch/lib/libtorch_global_deps.so", &global),
        Wheel::new("nvidia-cusparse-cu12 12.3.1")
            .library("nvidia/cusparse/lib/libcusparse.so.12", &sparse),
        Wheel::new("nvidia-nvjitlink-cu12 12.4.127")
            .library("nvidia/nvjitlink/lib/libnvJitLink.so.12", &Library::new()),
    ];
    let project = patient(&Server::new(), A100, &wheels);
    project
        .write(
            "../cuda/libnvJitLink.so.12.2.140",
            Library::new().code("int old;").bytes(),
        )
        .shell("ln -s libnvJitLink.so.12.2.140 ../cuda/libnvJitLink.so.12")
        .ok();
    project
        .shell("LD_LIBRARY_PATH+=:$PWD/../cuda gpuenv doctor")
        .exits(1)
        .says("error[library-shadowed]")
        .says("libnvJitLink.so.12.2.140")
        .says("export LD_LIBRARY_PATH=");
}

#[test]
fn hidden_devices_are_explained() {
    let mut project = patient(&Server::new(), A100, &[modern()]);
    for list in ["1", "", "0,0"] {
        assert_eq!(
            findings(project.set("CUDA_VISIBLE_DEVICES", list)),
            "device-hidden"
        );
    }
    assert_eq!(
        findings(project.unset("CUDA_VISIBLE_DEVICES").unset("STAND_IN")),
        "no-driver"
    );
    project
        .set("SLURM_JOB_ID", "7")
        .run("doctor")
        .exits(1)
        .says("error[device-hidden]")
        .says("--gres=gpu:1");
}

#[test]
fn limits_and_a_driver_whose_halves_differ_get_words_for_the_administrator() {
    let mut project = patient(
        &Server::new(),
        "455.23.05;GeForce RTX 3090=8.6",
        &[torch("1.8.0+cu111", "11.1", "37 50 60 70 75 80 86")],
    );
    project
        .shell("ulimit -u 300; gpuenv doctor --json > out; cat out")
        .ok()
        .never_says("\"code\"");
    for kib in [1 << 20, 4 << 20] {
        assert_eq!(
            codes(project.shell(&format!("ulimit -v {kib}; gpuenv doctor --json"))),
            "address-space-limit"
        );
    }
    project
        .write("../system/sys/fs/cgroup/pids.max", "20")
        .write("../system/proc/self/cgroup", "0::/\n");
    assert_eq!(findings(&project), "process-limit");
    project.write(
        "../system/proc/driver/nvidia/version",
        "NVRM version: NVIDIA UNIX x86_64 Kernel Module  455.23.05  Fri Sep 18\n",
    );
    project
        .on("mismatch")
        .shell("cd ../driver; touch libcuda.so.460.32.03; ln -s libcuda.so.460.32.03 libcuda.so.1")
        .ok();
    project
        .run("doctor")
        .exits(1)
        .says("error[driver-library-mismatch]")
        .says("is 455.23.05, and the driver's library is 460.32.03")
        .says("Send them");
}

#[test]
fn a_containers_compat_library_is_wrong_only_on_a_geforce() {
    for (gpu, expected) in [
        ("NVIDIA GeForce RTX 3090=8.6", "driver-library-mismatch"),
        ("NVIDIA A100=8.0", ""),
    ] {
        let mut project = patient(&Server::new(), &format!("535.54.03;{gpu}"), &[modern()]);
        project
            .write("../compat/libcuda.so.560.35.05", "")
            .shell("ln -s libcuda.so.560.35.05 ../compat/libcuda.so.1")
            .ok();
        let path = format!(
            "{}:{}",
            project.path("../compat").display(),
            project.path("../driver").display()
        );
        assert_eq!(findings(project.set("LD_LIBRARY_PATH", path)), expected);
    }
}

#[test]
fn the_environments_from_the_field() {
    let symbol = |name: &str| format!("void f(void) __asm__(\"_ZN3c105Error{name}\");");
    let exporting = || {
        modern().library(
            "torch/lib/libc10.so",
            &Library::new().code(&format!("{} void f(void) {{}}", symbol("C2Ev"))),
        )
    };
    let flash = |name| {
        Wheel::new("flash-attn 2.8.3").needs("torch").library(
            "flash_attn_2_cuda.so",
            &Library::kernels("80")
                .needs("libc10.so")
                .code(&format!("{} void g(void) {{ f(); }}", symbol(name))),
        )
    };
    let xformers = Wheel::new("xformers 0.0.23")
        .library("xformers/_C.so", &Library::kernels("80"))
        .file(
            "xformers/cpp_lib.json",
            r#"{"version": {"cuda": 1201, "torch": "2.1.2+cu121"}}"#,
        );
    let nccl =
        |spec| Wheel::new(spec).library("nvidia/nccl/lib/libnccl.so.2", &Library::kernels("80"));
    let onnx = Wheel::new("onnxruntime-gpu 1.18.0").library(
        "onnxruntime/capi/libonnxruntime_providers_cuda.so",
        &Library::kernels("80").needs("libcublasLt.so.11"),
    );
    let cuda = ["libcudart.so.12", "libcublas.so.12", "libcudnn.so.8"]
        .iter()
        .fold(Wheel::new("nvidia-all 1"), |wheel, name| {
            wheel.library(&format!("nvidia/{name}"), &Library::new())
        });
    let tensorflow = Wheel::new("tensorflow 2.15.0rc0").library(
        "tensorflow/libtensorflow_cc.so.2",
        &Library::new().fatbin("70 80 +80", 34_000_000),
    );
    for (machine, wheels, expected) in [
        (
            A100,
            vec![torch("2.0.1+cu118", "11.8", "80"), xformers],
            "companion-mismatch",
        ),
        (
            A100,
            vec![
                torch("1.9.0+cu111", "11.1", "80"),
                companion("torchvision 0.10.0", "1.9.0", "10.2", "80")
                    .library("torchvision/libcudart.so.10.2", &Library::new()),
            ],
            "companion-mismatch",
        ),
        (A100, vec![exporting(), flash("C2Ev")], ""),
        (
            A100,
            vec![exporting(), flash("C2ESs")],
            "companion-mismatch",
        ),
        (A100, vec![torch("2.1.0+cpu", "", "")], "cpu-build"),
        (A100, vec![Wheel::new("jax 0.8.0")], "cpu-build"),
        (
            A100,
            vec![
                modern(),
                nccl("nvidia-nccl-cu11 2.19.3"),
                nccl("nvidia-nccl-cu12 2.19.3"),
            ],
            "nvidia-wheel-clash",
        ),
        (A100, vec![onnx], "library-missing"),
        (
            A100,
            vec![torch("2.0.1", "11.7", "80"), Wheel::new("numpy 2.2.0")],
            "numpy-abi",
        ),
        (A100, vec![torch("1.4.0", "10.1", "37 70 +37")], "jit-stall"),
        (
            "535.54.03;NVIDIA H100=9.0",
            vec![tensorflow, cuda],
            "jit-stall",
        ),
        (
            "535.54.03;RTX 4090=8.9",
            vec![torch("1.13.0", "11.7", "80 86")],
            "advisory",
        ),
    ] {
        assert_eq!(
            findings(&patient(&Server::new(), machine, &wheels)),
            expected,
            "{}",
            wheels.last().unwrap().name
        );
    }
}

#[test]
fn a_wheel_that_needs_a_newer_glibc_than_its_tag_says_is_found() {
    let library = Library::kernels("80")
        .code("extern char __libc_single_threaded; int f(void) { return __libc_single_threaded; }");
    let project = patient(
        &Server::new(),
        A100,
        &[
            modern(),
            Wheel::new("flash-attn 2.8.3").library("flash_attn_2_cuda.so", &library),
        ],
    );
    project
        .run("doctor --glibc 2.31")
        .exits(1)
        .says("error[glibc-too-old]")
        .says("GLIBC_2.32");
    assert_eq!(codes(project.run("doctor --json --glibc 2.32")), "");
}

#[test]
fn an_older_copy_earlier_on_the_path_is_found() {
    let mut project = patient(&Server::new(), A100, &[torch("2.8.0", "12.8", "80")]);
    project
        .write("../old/torch/__init__.py", "")
        .write("../old/torch/version.py", "__version__ = '2.1.0'");
    let old = project.path("../old");
    project
        .set("PYTHONPATH", old)
        .run("doctor")
        .exits(1)
        .says("error[library-shadowed]")
        .says("imports version 2.1.0");
}

#[test]
fn an_unreadable_package_is_a_finding_and_the_other_checks_still_run() {
    let broken =
        Wheel::new("broken 1").file("broken/x.so", &Library::kernels("80").bytes()[..3000]);
    let project = patient(
        &Server::new(),
        "470.57.02;Tesla K40m=3.5",
        &[torch("1.8.1", "10.2", "37 50"), broken],
    );
    std::fs::write(
        project.site().join("torch-1.8.1.dist-info/INSTALLER"),
        "\u{1b}[2Jpip",
    )
    .unwrap();
    assert_eq!(findings(&project), "no-kernel-image unreadable");
    project.run("doctor").never_says("\u{1b}");
    project
        .run("doctor --env ../tmp")
        .exits(2)
        .says("no Python environment");
}

#[test]
fn a_conda_environment_is_read_through_conda_meta() {
    let mut project = Project::new(&Server::new(), "");
    let site = "lib/python3.11/site-packages";
    project
        .write(
            &format!("c/{site}/torch-2.7.1.dist-info/METADATA"),
            modern().metadata(),
        )
        .write("c/lib/libtorch_cuda.so", Library::kernels("75 80").bytes());
    project.write(
        "c/conda-meta/pytorch.json",
        format!(r#"{{"name": "pytorch", "version": "2.7.1", "files": ["{site}/torch-2.7.1.dist-info/METADATA"]}}"#),
    );
    project.write(
        "c/conda-meta/libtorch.json",
        r#"{"name": "libtorch", "version": "2.7.1", "files": ["lib/libtorch_cuda.so"]}"#,
    );
    project.on(A100).run("doctor --env c").ok().says("by conda");
    assert_eq!(
        codes(project.run("doctor --json --env c --gpu v100")),
        "no-kernel-image"
    );
}

#[test]
fn run_starts_each_framework_on_each_gpu_and_maps_what_happens() {
    let working = "class T:\n  mm = __add__ = lambda s, o: s\n  sum = lambda s: 576\ndef ones(*a, **k): return T()";
    let raise = |words: &str| format!("raise RuntimeError('{words}')");
    for (code, expected) in [
        (working.to_owned(), ""),
        (
            raise("Unexpected error from cudaGetDeviceCount(). Error 2: out of memory"),
            "address-space-limit",
        ),
        (
            raise("cuda runtime error (30) : unknown error"),
            "driver-library-mismatch",
        ),
        (
            raise("CUDA driver version is insufficient for CUDA runtime version"),
            "driver-too-old",
        ),
        (
            raise("CUDA error: no kernel image is available for execution on the device"),
            "no-kernel-image",
        ),
        (
            raise("the provided PTX was compiled with an unsupported toolchain"),
            "driver-too-old",
        ),
        (raise("Error 802: system not yet initialized"), "no-driver"),
        (
            raise("Error 803: system has unsupported display driver / cuda driver combination"),
            "driver-library-mismatch",
        ),
        (
            raise("Error 804: forward compatibility was attempted on non supported HW"),
            "driver-library-mismatch",
        ),
        (raise("something new"), "run-failed"),
        (
            "import os; os.kill(os.getpid(), 9)".to_owned(),
            "memory-limit",
        ),
        ("import time; time.sleep(60)".to_owned(), "jit-stall"),
    ] {
        let on_second = format!(
            "import os\nexec({working:?} if os.environ['CUDA_VISIBLE_DEVICES'] == 'GPU-1000-ab' else {code:?})"
        );
        let project = patient(
            &Server::new(),
            "570.86.15;NVIDIA A100=8.0;NVIDIA H100=9.0",
            &[modern().file("torch/__init__.py", on_second)],
        );
        assert_eq!(findings(&project), "", "without --run, nothing is imported");
        let ran = project.run("doctor --run --timeout 3 --json");
        assert_eq!(
            [
                &ran.json()["trials"][0]["passed"],
                &ran.json()["trials"][1]["passed"]
            ],
            [true, expected.is_empty()]
        );
        assert_eq!(codes(ran), expected);
    }
}

#[test]
fn pasted_reports_are_judged() {
    let project = Project::new(&Server::new(), "");
    let judged = |text: String| project.write("post", text).run("doctor --json --from post");
    let sound = judged(report("collect-env"));
    assert_eq!(
        sound.each("packages", "verdict").split(' ').next(),
        Some("native")
    );
    assert_eq!(codes(sound), "");
    for (text, expected) in [
        (report("collect-env").replace("GeForce RTX 3090", "Tesla K40m"), "no-kernel-image"),
        (report("collect-env") + "Failed to initialize NVML: Driver/library version mismatch\nNVML library version: 460.32", "driver-library-mismatch"),
        (report("collect-env") + "Unexpected error from cudaGetDeviceCount(). Did you run some cuda functions before? Error 2: out of memory", "address-space-limit"),
        (report("collect-env").replace("1.8.0+cu111", "1.8.0+cpu").replace("PyTorch: 11.1", "PyTorch: None").replace("0.9.0+cu111", "0.9.0+cpu"), "cpu-build cpu-build"),
        ("NVIDIA B200 with CUDA capability sm_100 is not compatible with it.\nThe current PyTorch install supports CUDA capabilities sm_50 sm_90.".into(), "no-kernel-image"),
        ("NVIDIA-SMI has failed because it couldn’t communicate with the NVIDIA driver.".into(), "no-driver"),
    ] {
        assert_eq!(codes(judged(text.clone())), expected, "{text}");
    }
    judged("It does not work.".into())
        .exits(2)
        .says("collect_env");
}

#[test]
fn the_report_to_post_names_no_user_and_no_folder() {
    let mut project = patient(&Server::new(), A100, &[torch("2.8.0", "12.8", "80")]);
    project.write("../ada lovelace/code/torch/__init__.py", "");
    let (old, root) = (
        project.path("../ada lovelace/code"),
        project.root.display().to_string(),
    );
    project
        .set("PYTHONPATH", old)
        .set("USER", "ada")
        .run("doctor --report")
        .exits(1)
        .says("| torch 2.8.0 | CUDA 12.8 |")
        .says("`library-shadowed`")
        .never_says("ada")
        .never_says(&root);
}

#[test]
fn install_ends_with_the_quick_checks() {
    let server = torch_history("2.14.1");
    let ran = Project::needing(&server, "torch")
        .on(A100)
        .set("SLURM_MEM_PER_NODE", "1024")
        .run("install --json")
        .ok();
    assert!(ran.each("warnings", "code").contains("memory-limit"));
}
