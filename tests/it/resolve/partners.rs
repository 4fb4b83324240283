//! Packages that go with only some releases of their framework, and do not require those.

use crate::support::*;

const ARCHS: &str = "75 80 90";
const A100: &str = "--gpu a100 --driver 595 --python 3.11";
const T4_WITH_470: &str = "--gpu t4 --driver 470 --python 3.11";

/// An index with some releases of torch, and `more`.
fn index(more: impl IntoIterator<Item = Wheel>) -> Server {
    let frameworks = [
        torch("2.0.1", "11.7", ARCHS),
        torch("2.2.1", "12.1", ARCHS),
        torch("2.5.1", "12.4", ARCHS).needs("triton==3.1.0"),
        torch("2.6.0", "12.4", ARCHS).needs("triton==3.2.0"),
        torch("2.10.0", "12.8", ARCHS),
        torch("2.16.0", "13.2", ARCHS),
    ];
    let others = ["triton 3.1.0", "triton 3.2.0"].map(Wheel::new);
    Server::with(frameworks.into_iter().chain(others).chain(more))
}

fn transformers() -> Server {
    let release = |version: &str, versions: &str| {
        Wheel::new(&format!("transformers {version}"))
            .needs(&format!("torch{versions}; extra == 'torch'"))
            .needs("torch==2.6.0; extra == 'testing'")
    };
    index([
        release("4.49.0", ">=2.0"),
        release("4.52.4", ">=2.1,<2.7"),
        release("5.27.1", ">=2.6"),
    ])
}

fn project(server: &Server, needs: &str) -> Project {
    let mut project = Project::needing(server, needs);
    project.set("GPUENV_PYTORCH_URL", "off");
    project
}

fn resolve(server: &Server, needs: &str, machine: &str) -> Ran {
    project(server, needs).run(&format!("resolve --json {machine}"))
}

fn warnings(ran: &Ran) -> String {
    ran.each("warnings", "message")
}

fn releases(name: &str, versions: &[&str]) -> Vec<Wheel> {
    let release = |version| Wheel::new(&format!("{name} {version}"));
    versions.iter().map(release).collect()
}

/// A wheel with a library at each of the paths that `pattern` gives, with `*` filled in.
fn with_libraries(wheel: Wheel, pattern: &str, fillings: &[&str], library: &Library) -> Wheel {
    fillings.iter().fold(wheel, |wheel, filling| {
        wheel.library(&pattern.replace('*', filling), library)
    })
}

fn bitsandbytes(version: &str, toolkits: &[&str]) -> Wheel {
    let wheel = Wheel::new(&format!("bitsandbytes {version}")).needs("torch");
    let pattern = "bitsandbytes/libbitsandbytes_cuda*.so";
    with_libraries(wheel, pattern, toolkits, &Library::kernels(ARCHS))
}

/// An active venv on an A100, into which pip has installed `wheels`.
fn doctor(wheels: &[Wheel]) -> Ran {
    let mut project = Project::new(&Server::new(), "");
    project.shell("python3 -m venv --without-pip .venv").ok();
    for wheel in wheels {
        wheel.unpack(&project.site());
    }
    project.set_path("VIRTUAL_ENV", ".venv");
    project.on("595.45.04;NVIDIA A100=8.0").run("doctor --json")
}

#[test]
fn transformers_goes_back_with_the_torch_that_driver_470_leaves() {
    let ran = resolve(&transformers(), "torch, transformers", T4_WITH_470).ok();
    assert_eq!(ran.pins(0), "torch 2.0.1, transformers 4.49.0");
    ran.says(
        "transformers is held back at 4.49.0: 5.27.1 needs torch>=2.6 (by the extra `torch`), and \
         the lock has torch 2.0.1",
    );
}

#[test]
fn a_bound_under_an_extra_does_not_bring_the_framework_in() {
    let server = transformers();
    let ran = resolve(&server, "transformers", T4_WITH_470).ok();
    assert_eq!(ran.pins(0), "transformers 5.27.1");
    assert!(server.requests("/simple/torch").is_empty());
}

#[test]
fn a_bound_under_an_extra_is_no_dependency_in_the_lock() {
    let server = transformers();
    let project = project(&server, "torch, transformers");
    project.run(&format!("resolve {T4_WITH_470}")).ok();
    assert!(!project.read("gpuenv.lock").contains("[\"torch\"]"));
}

#[test]
fn pins_that_break_a_bound_under_an_extra_give_a_warning() {
    let ran = resolve(&transformers(), "torch==2.0.1, transformers>=5", A100).ok();
    assert_eq!(ran.pins(0), "torch 2.0.1, transformers 5.27.1");
    assert_eq!(ran.each("warnings", "code"), "companion-mismatch");
}

#[test]
fn a_cap_under_an_extra_holds_the_framework_back_and_not_the_package() {
    let ran = resolve(&transformers(), "torch, transformers<5", A100).ok();
    assert_eq!(
        ran.pins(0),
        "torch 2.6.0, transformers 4.52.4, triton 3.2.0"
    );
    assert!(warnings(&ran).contains("2.16.0 does not go with transformers 4.52.4, which needs"));
}

#[test]
fn why_names_the_bound_that_keeps_a_newer_release_out() {
    let server = transformers();
    let project = project(&server, "torch==2.0.1, transformers");
    project.run(&format!("resolve {A100}")).ok();
    let ran = project.run("why transformers").ok();
    ran.says("No newer release fits")
        .says("by the extra `torch`");
}

#[test]
fn a_lock_that_breaks_a_bound_is_still_up_to_date() {
    let server = index(releases("torchcodec", &["0.10.0", "1.0.0"]));
    let mut project = project(&server, "torch==2.10.0, torchcodec");
    project.write("../catalog/partners.toml", "");
    project.set_path("GPUENV_CATALOG", "../catalog");
    assert_eq!(project.resolved(A100), "torch 2.10.0, torchcodec 1.0.0");
    project.unset("GPUENV_CATALOG").run("resolve --locked").ok();
}

#[test]
fn torch_2_10_gets_torchcodec_0_10() {
    let versions = ["0.9.1", "0.10.0", "0.13.0", "1.0.0"];
    let server = index(releases("torchcodec", &versions));
    let ran = resolve(&server, "torch==2.10.0, torchcodec", A100).ok();
    assert_eq!(ran.pins(0), "torch 2.10.0, torchcodec 0.10.0");
}

#[test]
fn torchcodec_comes_from_the_pytorch_index_with_its_torch() {
    let server = index([Wheel::with_kernels("torchcodec 0.10.0", "90")]);
    server.add_variant("cu118", &torch("2.10.0+cu118", "11.8", ARCHS));
    server.add_variant(
        "cu118",
        &Wheel::with_kernels("torchcodec 0.10.0+cu118", ARCHS),
    );
    let pins = Project::needing(&server, "torchcodec").resolved(T4_WITH_470);
    assert_eq!(pins, "torch 2.10.0+cu118, torchcodec 0.10.0+cu118");
}

#[test]
fn torch_2_5_gets_a_torchao_that_does_without_int1() {
    let server = index(releases("torchao", &["0.12.0", "0.13.0", "0.15.0"]));
    let ran = resolve(&server, "torch==2.5.1, torchao", A100).ok();
    assert_eq!(ran.pins(0), "torch 2.5.1, torchao 0.12.0, triton 3.1.0");
}

#[test]
fn dgl_gets_a_torch_that_it_has_libraries_for_and_what_it_imports() {
    let imported = [
        "setuptools 70",
        "pandas 2",
        "pydantic 2",
        "pyyaml 6",
        "packaging 24",
    ];
    let mut wheels = releases("torchdata", &["0.7.1", "0.11.0"]);
    wheels.extend(imported.map(Wheel::new));
    wheels.push(Wheel::new("dgl 2.1.0").needs("torchdata>=0.5.0"));
    let pins = resolve(&index(wheels), "dgl, torch", A100).ok().pins(0);
    assert!(
        pins.ends_with("setuptools 70, torch 2.2.1, torchdata 0.7.1"),
        "{pins}"
    );
}

#[test]
fn an_unknown_wheel_with_a_library_for_each_torch_limits_torch_to_those() {
    let wheel = Wheel::new("graphs 1").needs("torch");
    let pattern = "graphs/libgraphs_torch*.so";
    let wheel = with_libraries(wheel, pattern, &["20", "22"], &Library::new());
    let ran = resolve(&index([wheel]), "graphs", A100).ok();
    assert_eq!(ran.pins(0), "graphs 1, torch 2.2.1");
}

fn dlpack_ext() -> Wheel {
    let code = "void f(void) __asm__(\"_ZN3c105ErrorC2ESs\"); void g(void) { f(); }";
    with_libraries(
        Wheel::new("torch-c-dlpack-ext 0.1.5").needs("torch"),
        "torch_c_dlpack_ext/libtorch_c_dlpack_addon_torch*-cpu.so",
        &["24", "25"],
        &Library::new().code(code),
    )
}

#[test]
fn torch_c_dlpack_ext_does_not_hold_back_a_torch_that_needs_none_of_its_libraries() {
    let ran = resolve(&index([dlpack_ext()]), "torch-c-dlpack-ext", A100).ok();
    assert_eq!(ran.pins(0), "torch 2.16.0, torch-c-dlpack-ext 0.1.5");
}

#[test]
fn an_old_spconv_gets_numpy_1() {
    let mut wheels = releases("numpy", &["1.26.4", "2.2.0"]);
    wheels.push(Wheel::new("spconv-cu120 2.3.6").needs("numpy"));
    let ran = resolve(&index(wheels), "spconv-cu120", A100).ok();
    assert_eq!(ran.pins(0), "numpy 1.26.4, spconv-cu120 2.3.6");
}

#[test]
fn bitsandbytes_0_49_gets_a_torch_for_exactly_one_of_its_toolkits() {
    let server = index([bitsandbytes("0.49.1", &["128", "130"])]);
    let ran = resolve(&server, "bitsandbytes==0.49.1, torch", A100).ok();
    assert_eq!(ran.pins(0), "bitsandbytes 0.49.1, torch 2.10.0");
    ran.says("2.16.0 is built for CUDA 13.2, and bitsandbytes 0.49.1 for CUDA 12.8 or 13.0");
}

#[test]
fn bitsandbytes_0_50_takes_any_minor_of_its_toolkits() {
    let server = index([bitsandbytes("0.50.2", &["128", "130"])]);
    let ran = resolve(&server, "bitsandbytes, torch", A100).ok();
    assert_eq!(ran.pins(0), "bitsandbytes 0.50.2, torch 2.16.0");
}

#[test]
fn bitsandbytes_0_44_is_refused_beside_the_triton_of_torch_2_6() {
    let server = index([bitsandbytes("0.44.1", &["124"])]);
    resolve(&server, "bitsandbytes==0.44.1, torch==2.6.0", A100)
        .exits(1)
        .says("triton<3.2 (by the catalog)");
}

#[test]
fn xgboost_is_said_to_be_held_back_by_the_cuda_of_its_nccl() {
    let server = index([
        Wheel::new("xgboost 2.0.3"),
        Wheel::new("xgboost 3.1.0").needs("nvidia-nccl-cu12"),
        Wheel::with_kernels("nvidia-nccl-cu12 2.27.5", ARCHS),
    ]);
    let ran = resolve(&server, "xgboost, torch", A100).ok();
    assert_eq!(
        warnings(&ran),
        "xgboost is held back at 2.0.3: 3.1.0 needs nvidia-nccl-cu12 2.27.5, which is built for \
         CUDA 12, and torch 2.16.0 for CUDA 13"
    );
}

#[test]
fn numpy_is_said_to_be_held_back_by_the_catalogs_constraint() {
    let server = index(releases("numpy", &["1.26.4", "2.2.0"]));
    let ran = resolve(&server, "numpy, torch==2.2.1", A100).ok();
    ran.says(
        "numpy is held back at 1.26.4: 2.2.0 does not go with torch 2.2.1, which needs numpy<2",
    );
}

#[test]
fn a_package_that_an_ordinary_requirement_caps_is_not_said_to_be_held_back() {
    let mut wheels = releases("six", &["1", "2"]);
    wheels.push(Wheel::new("app 1").needs("six<2"));
    let ran = resolve(&index(wheels), "app, six, torch", A100).ok();
    assert_eq!(warnings(&ran), "");
}

#[test]
fn torch_is_said_to_be_held_back_by_the_cuda_pin() {
    let server = torch_history("2.14.1");
    let manifest = "dependencies = ['torch']\ncuda = 'cu118'";
    let ran = Project::new(&server, manifest).run(&format!("resolve --json {A100}"));
    assert_eq!(
        warnings(&ran.ok()),
        "torch is held back at 2.1.0: 2.14.1 has no build that goes with CUDA 11.8, which `cuda` pins"
    );
}

#[test]
fn doctor_reports_a_transformers_that_would_turn_torch_off() {
    let transformers = Wheel::new("transformers 5.27.1").needs("torch>=2.6; extra == 'torch'");
    let ran = doctor(&[torch("2.5.1", "12.4", ARCHS), transformers]).exits(1);
    assert_eq!(ran.each("findings", "code"), "companion-mismatch");
}

#[test]
fn doctor_reports_a_bitsandbytes_without_a_library_for_torchs_cuda() {
    let bitsandbytes = bitsandbytes("0.49.1", &["128", "130"]);
    let ran = doctor(&[torch("2.16.0", "13.2", ARCHS), bitsandbytes]).exits(1);
    assert_eq!(ran.each("findings", "code"), "companion-mismatch");
}

#[test]
fn doctor_passes_over_the_libraries_for_other_releases_of_torch() {
    let ran = doctor(&[torch("2.10.0", "12.8", ARCHS), dlpack_ext()]).ok();
    assert_eq!(ran.each("findings", "code"), "");
}
