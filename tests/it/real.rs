//! Against the real default index, with the PyTorch index off: `cargo test -- --ignored`.

use crate::support::*;

fn project(needs: &str) -> Project {
    let mut project = Project::needing(&Server::new(), needs);
    project
        .unset("GPUENV_INDEX_URL")
        .unset("PIP_INDEX_URL")
        .unset("UV_DEFAULT_INDEX")
        .unset("PIP_CONFIG_FILE");
    project
        .set("GPUENV_PYTORCH_URL", "off")
        .set("GPUENV_PYTHON_DOWNLOADS", "0");
    // However this machine reaches the index.
    let is_for_the_network = |name: &str| {
        ["PROXY", "SSL_CERT", "INDEX", "PIP_CONFIG_FILE"]
            .iter()
            .any(|part| name.to_uppercase().contains(part))
    };
    for (name, value) in std::env::vars().filter(|(name, _)| is_for_the_network(name)) {
        project.set(&name, value);
    }
    project
}

fn version(pins: &str, name: &str) -> String {
    pins.split(", ")
        .find_map(|pin| pin.strip_prefix(name)?.strip_prefix(' '))
        .unwrap_or("absent")
        .to_owned()
}

fn newest(name: &str) -> String {
    project(name)
        .run(&format!("matrix {name} --json"))
        .ok()
        .json()["builds"][0]["releases"][0]
        .as_str()
        .unwrap()
        .to_owned()
}

#[test]
#[ignore = "needs the real index"]
fn torch_gets_the_same_releases_with_the_catalog_and_by_probing_alone() {
    for without_catalog in [false, true] {
        let mut project = project("torch");
        if without_catalog {
            let empty = project.path("../tmp");
            project.set("GPUENV_CATALOG", empty);
        }
        for (flags, expected) in [
            ("--gpu gtx1070 --driver 580 --python 3.12", "2.7.1"),
            ("--gpu v100 --driver 580 --python 3.12", "2.10.0"),
            ("--gpu rtx5090 --driver 595 --python 3.12", &newest("torch")),
            ("--gpu rtx3090 --driver 470.57.02 --python 3.11", "2.0.1"),
        ] {
            assert_eq!(
                version(&project.resolved(&format!("--upgrade {flags}")), "torch"),
                expected,
                "{flags}"
            );
        }
        project
            .run("resolve --gpu 'Tesla K40m' --driver 470 --python 3.8")
            .exits(1)
            .says("with Python 3.7, torch 1.3.0");
    }
}

#[test]
#[ignore = "needs the real index"]
fn each_family_gets_its_build_without_a_large_download() {
    let a100 = "--gpu a100 --driver 595 --python 3.12";
    for (needs, flags, name, expected) in [
        (
            "jax",
            "--gpu v100 --driver 570 --python 3.12",
            "nvidia-cudnn-cu12",
            "9.10.2.21".to_owned(),
        ),
        (
            "jax",
            "--gpu h100 --driver 580 --python 3.12",
            "jax-cuda13-plugin",
            newest("jax-cuda13-plugin"),
        ),
        (
            "cupy",
            "--gpu rtx5090 --driver 570 --python 3.12",
            "cupy-cuda12x",
            newest("cupy-cuda12x"),
        ),
        ("tensorflow", a100, "tensorflow", newest("tensorflow")),
        (
            "onnxruntime",
            a100,
            "onnxruntime-gpu",
            newest("onnxruntime-gpu"),
        ),
        ("torch, vllm", a100, "vllm", newest("vllm")),
        (
            "torch, OpenNMT-py",
            "--gpu rtx3090 --driver 580 --python 3.11",
            "opennmt-py",
            newest("opennmt-py"),
        ),
        (
            "torchvision",
            "--gpu rtx3090 --driver 470 --python 3.11",
            "numpy",
            "1.26.4".to_owned(),
        ),
    ] {
        let project = project(needs);
        assert_eq!(
            version(&project.resolved(flags), name),
            expected,
            "{needs} {flags}"
        );
        // A release that is newer than the catalog is read, as it should be.
        let measured = std::fs::read_to_string(format!(
            "{}/index/builds/{name}.toml",
            env!("CARGO_MANIFEST_DIR")
        ))
        .is_ok_and(|builds| builds.contains(&format!("\"{expected}\"")));
        let downloads = project
            .shell(&format!(
                "ls -d ../home/.cache/gpuenv/wheels-v1/*/files/{}-*",
                name.replace('-', "_")
            ))
            .stdout;
        assert!(!measured || downloads.is_empty(), "{downloads}");
    }
    project("tensorflow==2.20.0")
        .run("resolve --gpu rtx5080 --driver 580 --python 3.12")
        .exits(1)
        .says("allow-jit");
    project("torch==2.9.1")
        .run("resolve --gpu gb200 --driver 570 --platform linux-aarch64 --python 3.12")
        .exits(1)
        .says("+cu128");
}

#[test]
#[ignore = "needs the real index"]
fn inspect_knows_old_torch_and_never_refuses_cufft() {
    let project = project("torch");
    for (subject, gpu, verdict) in [
        ("torch==1.8.1", "k40", "no"),
        ("torch==1.8.1", "k80", "native"),
        ("torch==1.8.1", "gtx1070", "native"),
        ("torch==1.4.0", "a100", "no"),
        ("nvidia-cufft-cu12", "5.0", "native"),
        ("nvidia-cufft-cu12", "12.0", "native"),
        ("nvidia-cufft-cu11", "3.5", "native"),
    ] {
        assert_eq!(
            project
                .run(&format!("inspect {subject} --gpu {gpu} --json"))
                .json()["verdict"],
            verdict,
            "{subject} on {gpu}"
        );
    }
}

#[test]
#[ignore = "needs the real index"]
fn a_source_archive_is_built_with_the_real_setuptools() {
    let project = project("docopt==0.6.2");
    project.run("install").ok().says("Building docopt");
    assert_eq!(
        project.python("import docopt, pip; print(docopt.__version__)"),
        "0.6.2"
    );
    project.run("run pip check").ok();
}
