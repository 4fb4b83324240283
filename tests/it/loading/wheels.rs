//! Stand-ins for NVIDIA's wheels, and for packages that open their libraries.

use crate::support::*;

pub const A100: &str = "--gpu A100 --driver 580";

/// A library whose `which` returns `number`.
pub fn numbered(soname: &str, number: u32) -> Library {
    Library::new()
        .code(&format!("int which(void) {{ return {number}; }}"))
        .flag(&format!("-Wl,-soname,{soname}"))
}

/// One of NVIDIA's wheels, which lie in a namespace that they share.
pub fn provider(spec: &str, soname: &str, library: &Library) -> Wheel {
    let folder = spec.split('-').nth(1).unwrap();
    Wheel::new(spec).library(&format!("nvidia/{folder}/lib/{soname}"), library)
}

pub fn cublas() -> Wheel {
    let soname = "libcublas.so.12";
    provider("nvidia-cublas-cu12 12.4.0", soname, &numbered(soname, 1))
}

pub fn cudnn(major: u32) -> Wheel {
    let soname = format!("libcudnn.so.{major}");
    let spec = format!("nvidia-cudnn-cu12 {major}.1.0");
    provider(&spec, &soname, &numbered(&soname, major))
}

/// A package whose library has kernels and these names. `ask(name)` opens one, as it would.
pub fn opener(spec: &str, names: &str) -> Wheel {
    let module = spec.split(' ').next().unwrap().replace('-', "_");
    let library = Library::kernels("80")
        .code(&format!(
            "const char *names(void) {{ return \"{names}\"; }}"
        ))
        .flag("-Wl,-soname,libkernels.so");
    let source = "import ctypes\ndef ask(name): return ctypes.CDLL(name).which()\n";
    Wheel::new(spec)
        .library(&format!("{module}/libkernels.so"), &library)
        .file(&format!("{module}/__init__.py"), source)
}

pub fn installed(server: &Server, needs: &str) -> Project {
    let project = Project::needing(server, needs);
    project.run(&format!("install {A100}")).ok();
    project
}

/// Runs `code` with no activation, and with these variables.
pub fn bare_python(project: &Project, variables: &str, code: &str) -> Ran {
    project.write("../code.py", code);
    project.shell(&format!("{variables} .venv/bin/python ../code.py"))
}
