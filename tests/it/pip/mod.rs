//! `pip install`, into environments that gpuenv did not make.

mod builds;
mod destinations;
mod files;
mod keeping;
mod rollback;
mod sources;

use crate::loading::wheels::{numbered, provider};
use crate::support::*;

const GTX_1070: &str = "580.65.06;NVIDIA GeForce GTX 1070=6.1";

/// An active venv on a GTX 1070, into which pip has installed `wheels`.
fn venv(server: &Server, wheels: &[Wheel]) -> Project {
    let mut project = Project::new(server, "");
    project.shell("python3 -m venv --without-pip .venv").ok();
    for wheel in wheels {
        wheel.unpack(&project.site());
    }
    project.set_path("VIRTUAL_ENV", ".venv").on(GTX_1070);
    project
}

/// Like `numpy 2, torch 2.7.1`.
fn installed(project: &Project) -> String {
    let entries = std::fs::read_dir(project.site()).unwrap();
    let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut found: Vec<_> = names
        .filter_map(|name| {
            Some(
                name.strip_suffix(".dist-info")?
                    .replace('-', " ")
                    .replace('_', "-"),
            )
        })
        .collect();
    found.sort();
    found.join(", ")
}

/// Every path of the venv, and the hash of each file.
fn state(project: &Project) -> String {
    let script = "cd .venv && find . | sort && find . -type f | sort | xargs sha256sum";
    project.shell(script).ok().stdout
}

fn cudnn(major: u32) -> Wheel {
    let soname = "libcudnn.so.9";
    provider(
        &format!("nvidia-cudnn-cu{major} 9.1.0"),
        soname,
        &numbered(soname, major),
    )
}

fn torch_for_pascal() -> Wheel {
    torch("2.7.1", "12.6", "50 60 70 80").needs("nvidia-cudnn-cu12==9.1.0")
}

fn torch_from_turing() -> Wheel {
    torch("2.14.1", "13.0", "75 80 90").needs("nvidia-cudnn-cu13==9.1.0")
}

fn two_torches() -> Server {
    index([
        torch_for_pascal(),
        torch_from_turing(),
        cudnn(12),
        cudnn(13),
    ])
}
