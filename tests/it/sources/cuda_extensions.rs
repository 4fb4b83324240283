//! Building a CUDA extension against the locked torch, for the target's GPUs.

use crate::support::*;

const MANIFEST: &str = "dependencies = ['ext']
[targets.t]
gpus = ['p100', 'v100']
driver = '570'
";

/// Records torch's version and the build's variables in `seen.txt`. Unless `SKIP` is set, it also
/// adds a library with kernels for 6.0 and 7.0, whichever GPUs were asked for.
fn setup_py() -> String {
    format!(
        "import os\n\
         import torch  # CUDAExtension\n\
         names = ['FORCE_CUDA', 'TORCH_CUDA_ARCH_LIST', 'CUDAARCHS', 'MAX_JOBS']\n\
         files['seen.txt'] = ' '.join([torch.__version__] + \
         [os.environ.get(name, '-') for name in names])\n\
         if 'SKIP' not in os.environ: files['kernels.so'] = open({:?}, 'rb').read()",
        Library::kernels("60 70").path()
    )
}

/// Resolves a project that needs the extension. `CUDA_HOME` holds no toolkit yet.
fn resolve_extension() -> (Server, Project, String) {
    let server = torch_history("2.14.1");
    server.add(&backend());
    for spec in ["setuptools 80", "wheel 1", "packaging 1", "ninja 1"] {
        server.add(&Wheel::new(spec));
    }
    publish(&server, "ext", &["torch"], &setup_py());
    let mut project = Project::new(&server, MANIFEST);
    let pins = project.resolved("");
    project
        .set_path("CUDA_HOME", "../cuda")
        .set("SLURM_MEM_PER_NODE", "5000");
    (server, project, pins)
}

fn add_nvcc(project: &Project, version: &str) {
    let script = format!("echo 'Cuda compilation tools, release {version}, V{version}.1'");
    project.script("../cuda/bin/nvcc", &script);
}

fn with_nvcc() -> (Server, Project) {
    let (server, project, _) = resolve_extension();
    add_nvcc(&project, "12.9");
    (server, project)
}

fn built() -> (Server, Project) {
    let (server, project) = with_nvcc();
    project.run("install").ok();
    (server, project)
}

#[test]
fn an_extension_resolves_without_a_toolkit() {
    let (_server, _project, pins) = resolve_extension();
    assert_eq!(pins, "ext 1, torch 2.14.1+cu126");
}

#[test]
fn no_build_starts_until_there_is_an_nvcc_of_torchs_major_version() {
    let (_server, mut project, _) = resolve_extension();
    project
        .set("GPUENV_NVCC_DOWNLOADS", "0")
        .run("install")
        .exits(1)
        .says("needs the nvcc of CUDA 12.6")
        .never_says("Building");
    add_nvcc(&project, "13.0");
    project
        .run("install")
        .exits(1)
        .says("is CUDA 13.0, and the locked framework is built for CUDA 12.6");
    add_nvcc(&project, "12.9");
    project.run("install").ok();
}

#[test]
fn a_build_without_kernels_is_refused_and_not_reused() {
    let (_server, project) = with_nvcc();
    let skipping = format!("{MANIFEST}[build.ext]\nenv = {{ SKIP = '1' }}");
    project
        .write("gpuenv.toml", skipping)
        .run("install")
        .exits(1)
        .says("made no GPU kernels");
    project.write("gpuenv.toml", MANIFEST).run("install").ok();
}

#[test]
fn the_build_sees_the_locked_torch_the_targets_gpus_and_a_job_limit() {
    let (_server, project) = built();
    assert_eq!(
        std::fs::read_to_string(project.site().join("seen.txt")).unwrap(),
        "2.14.1+cu126 1 6.0;7.0 60;70 1"
    );
}

#[test]
fn each_set_of_gpus_is_built_for_once() {
    let (_server, project) = built();
    project
        .write("gpuenv.toml", MANIFEST.replace("'p100', ", ""))
        .run("install")
        .ok()
        .says("Building ext");
    project
        .write("gpuenv.toml", MANIFEST)
        .run("install")
        .ok()
        .never_says("Building ext");
}

#[test]
fn a_build_that_lacks_kernels_for_one_of_the_gpus_is_refused() {
    let (_server, project) = built();
    project
        .write("gpuenv.toml", MANIFEST.replace("v100", "a100"))
        .run("install")
        .exits(1)
        .says("ext 1 does not run on");
}
