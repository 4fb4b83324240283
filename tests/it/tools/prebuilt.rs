//! Upstream's own wheels, on loopback copies of the layouts of their hosts.

use crate::support::*;

const FLASH: &str = "/upstream/github.com/Dao-AILab/flash-attention/releases/download";
const PYG: &str = "/upstream/data.pyg.org/whl";
const JAX: &str = "storage.googleapis.com/jax-releases";

fn tagged(wheel: Wheel) -> Wheel {
    wheel.tag(&format!("cp3{0}-cp3{0}-linux_x86_64", python_minor()))
}

fn extension(spec: &str) -> Wheel {
    tagged(Wheel::with_kernels(spec, "80 90"))
}

fn add_flash(server: &Server, release: &str, local: &str) {
    let wheel = extension(&format!("flash-attn {release}+{local}")).needs("torch");
    let file = wheel.file_name().replace('+', "%2B");
    server.put(&format!("{FLASH}/v{release}/{file}"), wheel.bytes());
}

fn add_pyg(server: &Server, page: &str, spec: &str) {
    let wheel = extension(spec);
    let link = format!("{page}/{}", wheel.file_name()).replace('+', "%2B");
    server.append_html(
        &format!("{PYG}/{}.html", page.replace('+', "%2B")),
        &format!("<a href=\"{link}\">x</a>"),
    );
    server.put(&format!("{PYG}/{link}"), wheel.bytes());
}

/// torch up to 2.14.1, flash-attn as source, and its wheels for torch 2.1 and 2.7.
fn upstream() -> Server {
    let server = torch_history("2.14.1");
    for spec in [
        "einops 1",
        "setuptools 80",
        "wheel 1",
        "packaging 1",
        "ninja 1",
    ] {
        server.add(&Wheel::new(spec));
    }
    server.add(&backend());
    let archive = tar_gz(&[
        ("s/pyproject.toml", BUILD_SYSTEM),
        (
            "s/about.json",
            r#"{"name": "flash_attn", "version": "2.8.3"}"#,
        ),
    ]);
    server.add_file(
        &Wheel::new("flash-attn 2.8.3"),
        "flash_attn-2.8.3.tar.gz",
        archive,
    );
    add_flash(&server, "2.8.3", "cu12torch2.7cxx11abiTRUE");
    // The made-up torch 2.1 has the C++11 ABI, so only the older of these fits it.
    add_flash(&server, "2.7.3", "cu12torch2.1cxx11abiFALSE");
    add_flash(&server, "2.6.3", "cu123torch2.1cxx11abiTRUE");
    server
}

fn project(server: &Server, needs: &str, keys: &str) -> Project {
    let target = "[targets.t]\ngpus = ['a100']\ndriver = '580'\n";
    Project::new(
        server,
        &format!("dependencies = [{needs}]\n{keys}\n{target}"),
    )
}

#[test]
fn unasked_no_other_host_is_contacted_and_a_hint_comes_before_the_compile() {
    let server = upstream();
    let stderr = project(&server, "'flash-attn'", "")
        .run("install")
        .ok()
        .stderr;
    assert!(stderr.find("prebuilt = true").unwrap() < stderr.find("Building flash-attn").unwrap());
    assert!(server.requests("/upstream").is_empty());
}

#[test]
fn torch_moves_to_the_newest_release_that_has_a_wheel_even_in_an_existing_lock() {
    let server = upstream();
    let project = project(&server, "'flash-attn'", "");
    assert!(project.resolved("").contains("torch 2.14.1"));
    project
        .shell("sed -i '1i prebuilt = true' gpuenv.toml")
        .ok();
    project
        .run("resolve")
        .ok()
        .says("torch stays at 2.7.1 for the prebuilt wheel of flash-attn");
    assert_eq!(
        project.resolved(""),
        "flash-attn 2.8.3+cu12torch2.7cxx11abitrue, torch 2.7.1"
    );
}

#[test]
fn a_pinned_torch_gets_its_own_wheel_or_else_the_source() {
    let server = upstream();
    let pins = |torch: &str| {
        project(
            &server,
            &format!("'flash-attn', 'torch=={torch}'"),
            "prebuilt = true",
        )
        .resolved("")
    };
    assert_eq!(
        pins("2.1.0"),
        "flash-attn 2.6.3+cu123torch2.1cxx11abitrue, torch 2.1.0, triton 2.1.0"
    );
    assert_eq!(pins("2.14.1"), "einops 1, flash-attn 2.8.3, torch 2.14.1");
}

#[test]
fn a_wheel_is_scanned_hashed_and_mirrored_like_any_other() {
    let server = upstream();
    let mut project = project(&server, "'flash-attn'", "prebuilt = true");
    project.run("mirror ../mirror --no-python").ok();
    project
        .run("why flash-attn")
        .ok()
        .says("upstream/prebuilt")
        .says("kernels for 8.0 9.0");
    assert!(!project.read("gpuenv.lock").contains("localhost"));
    project
        .set_path("GPUENV_CACHE_DIR", "../second")
        .run("install --locked")
        .ok();

    server.stop();
    project
        .set_path("GPUENV_MIRROR", "../mirror")
        .set_path("GPUENV_CACHE_DIR", "../third");
    project
        .shell("rm -r .gpuenv && gpuenv install --locked")
        .ok();
    assert!(
        project
            .python("import flash_attn; print(flash_attn.__version__)")
            .starts_with("2.8.3+cu12torch2.7")
    );
}

#[test]
fn a_gpu_that_the_source_does_not_serve_costs_no_download() {
    let server = upstream();
    let manifest = "dependencies = ['flash-attn']\nprebuilt = true\n[targets.t]\ngpus = ['v100']\ndriver = '580'";
    Project::new(&server, manifest)
        .run("resolve")
        .exits(1)
        .says("no kernels for 7.0")
        .never_says("Reading the GPU code");
}

#[test]
fn pygs_extensions_agree_on_a_torch_and_each_page_is_read_once() {
    let server = upstream();
    add_pyg(
        &server,
        "torch-2.8.0+cu128",
        "torch-scatter 2.1.2+pt28cu128",
    );
    add_pyg(
        &server,
        "torch-2.7.0+cu126",
        "torch-scatter 2.1.2+pt27cu126",
    );
    add_pyg(&server, "torch-2.7.0+cu126", "pyg-lib 0.4.0+pt27cu126");
    let mut project = project(&server, "'torch-scatter', 'pyg-lib'", "prebuilt = true");
    assert_eq!(
        project.resolved(""),
        "pyg-lib 0.4.0+pt27cu126, torch 2.7.1, torch-scatter 2.1.2+pt27cu126"
    );
    assert_eq!(server.requests("torch-2.7.0%2Bcu126.html").len(), 1);

    server.forget();
    project
        .set_path("GPUENV_CACHE_DIR", "../second")
        .run("install --locked")
        .ok();
    assert!(
        server
            .requests(".html")
            .iter()
            .all(|request| request.path.contains("torch-2.7.0%2Bcu126"))
    );
}

#[test]
fn an_old_jax_gets_its_cuda_build_from_the_flat_page() {
    let jax = Wheel::new("jax 0.4.20")
        .header("Provides-Extra: cuda12_pip")
        .needs("jaxlib==0.4.20+cuda12.cudnn89; extra == 'cuda12_pip'");
    let server = index([jax, Wheel::new("jaxlib 0.4.20")]);
    let jaxlib = extension("jaxlib 0.4.20+cuda12.cudnn89");
    let path = format!("{JAX}/cuda12/{}", jaxlib.file_name());
    server.append_html(
        &format!("/upstream/{JAX}/jax_cuda_releases.html"),
        &format!("<a href=\"https://{path}\">x</a>"),
    );
    server.put(
        &format!("/upstream/{}", path.replace('+', "%2B")),
        jaxlib.bytes(),
    );

    project(&server, "'jax==0.4.20'", "")
        .run("resolve")
        .exits(1)
        .says("prebuilt = true");
    let pins = project(&server, "'jax==0.4.20'", "prebuilt = true").resolved("");
    assert_eq!(pins, "jax 0.4.20, jaxlib 0.4.20+cuda12.cudnn89");
}
