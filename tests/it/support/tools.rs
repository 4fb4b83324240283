//! What the tests take from this machine: the binary under test, Python, and other programs.
//!
//! A test that needs more than `cc`, `git` and Python with pip is marked `#[ignore = "needs …"]`.
//! It starts with [`require`] or [`require_root`], so that it fails if it is run without them.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

/// The binary under test: the one that `GPUENV_TEST_BINARY` names, or else the one cargo built.
pub fn binary() -> PathBuf {
    match std::env::var_os("GPUENV_TEST_BINARY") {
        // Tests run it from other folders, so a relative path must be resolved here.
        Some(path) => std::fs::canonicalize(path).expect("GPUENV_TEST_BINARY names no file"),
        None => env!("CARGO_BIN_EXE_gpuenv").into(),
    }
}

/// Looks on `PATH`, and then in `/usr/sbin`, where Debian puts daemons.
pub fn which(program: &str) -> Option<PathBuf> {
    std::env::split_paths(&std::env::var_os("PATH")?)
        .chain(["/usr/sbin".into()])
        .map(|folder| folder.join(program))
        .find(|path| path.exists())
}

/// The path of `program`. Fails the test if it is not installed.
#[track_caller]
pub fn require(program: &str) -> PathBuf {
    let Some(path) = which(program) else {
        panic!("this test needs `{program}`, which is not on PATH");
    };
    path
}

pub fn is_root() -> bool {
    rustix::process::getuid().is_root()
}

#[track_caller]
pub fn require_root() {
    assert!(is_root(), "this test needs root");
}

struct Python {
    path: PathBuf,
    minor: u8,
}

static PYTHON: LazyLock<Python> = LazyLock::new(|| {
    // Prefer the system's Python, because unprivileged users can read it.
    let program = if Path::new("/usr/bin/python3").exists() {
        "/usr/bin/python3"
    } else {
        "python3"
    };
    let code = "import sys; print(sys.executable, sys.version_info[1])";
    let output = Command::new(program).args(["-c", code]).output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    let (path, minor) = text.trim().rsplit_once(' ').unwrap();
    Python {
        path: path.into(),
        minor: minor.parse().unwrap(),
    }
});

pub fn python_path() -> &'static Path {
    &PYTHON.path
}

/// 11 for Python 3.11.
pub fn python_minor() -> u8 {
    PYTHON.minor
}
