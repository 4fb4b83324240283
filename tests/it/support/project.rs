//! A project in a folder of its own, with its own home, cache and machine.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;

use serde_json::Value;

use super::{Library, Server};

pub fn which(program: &str) -> Option<PathBuf> {
    let folders: Vec<_> = std::env::split_paths(&std::env::var_os("PATH")?)
        .chain(["/usr/sbin".into()])
        .collect();
    folders
        .iter()
        .map(|folder| folder.join(program))
        .find(|path| path.exists())
}

/// Says that a test cannot run here. In CI, where `GPUENV_TEST_ALL` is set, that is a failure.
pub fn skipped(because: &str) {
    assert!(std::env::var_os("GPUENV_TEST_ALL").is_none(), "{because}");
    // Not `eprintln!`, which the harness hides.
    std::io::Write::write_all(
        &mut std::io::stderr(),
        format!("skipped: {because}\n").as_bytes(),
    )
    .unwrap();
}

/// The system's Python if there is one, since every user can read that. Its path, and its minor version.
static PYTHON: LazyLock<(PathBuf, u8)> = LazyLock::new(|| {
    let program = if Path::new("/usr/bin/python3").exists() {
        "/usr/bin/python3"
    } else {
        "python3"
    };
    let output = Command::new(program)
        .args([
            "-c",
            "import sys; print(sys.executable, sys.version_info[1])",
        ])
        .output()
        .unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    let (path, minor) = text.trim().rsplit_once(' ').unwrap();
    (path.into(), minor.parse().unwrap())
});

pub fn python_minor() -> u8 {
    PYTHON.1
}

/// The binary under test: the one that `GPUENV_TEST_BINARY` names, or else the one cargo built.
pub fn binary() -> PathBuf {
    match std::env::var_os("GPUENV_TEST_BINARY") {
        // Tests run it from other folders, so a relative path must be resolved here.
        Some(path) => std::fs::canonicalize(path).expect("GPUENV_TEST_BINARY names no file"),
        None => env!("CARGO_BIN_EXE_gpuenv").into(),
    }
}

pub struct Project {
    pub root: PathBuf,
    pub folder: PathBuf,
    pub program: PathBuf,
    variables: BTreeMap<String, String>,
    user: Option<u32>,
    _keeper: tempfile::TempDir,
}

pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Project {
    pub fn new(server: &Server, manifest: &str) -> Self {
        let keeper = tempfile::tempdir().unwrap();
        let root = keeper.path().canonicalize().unwrap();
        let mut project = Self {
            folder: root.join("project"),
            program: binary(),
            root,
            variables: BTreeMap::new(),
            user: None,
            _keeper: keeper,
        };
        ["project", "home", "system", "bin", "tmp"]
            .iter()
            .for_each(|name| std::fs::create_dir(project.root.join(name)).unwrap());
        std::os::unix::fs::symlink(&PYTHON.0, project.root.join("bin/python3")).unwrap();
        // Whatever GPU this machine has, the project sees only the stand-in's.
        project.write(
            "../driver/libnvidia-ml.so.1",
            Library::new()
                .code(include_str!("../../../fixtures/nvml.c"))
                .bytes(),
        );
        project.script("../bin/nvidia-smi", "exit 9");
        let at = |name: &str| project.root.join(name).display().to_string();
        let variables = [
            (
                "PATH",
                format!("{}:/usr/local/bin:/usr/bin:/bin", at("bin")),
            ),
            ("HOME", at("home")),
            ("TMPDIR", at("tmp")),
            ("LD_LIBRARY_PATH", at("driver")),
            ("GPUENV_SYSROOT", at("system")),
            ("GPUENV_INDEX_URL", format!("{}/simple", server.url)),
            ("GPUENV_PYTORCH_URL", format!("{}/whl", server.url)),
            ("GPUENV_PYTHON_MIRROR", format!("{}/python", server.url)),
            ("UV_PYTHON_DOWNLOADS", "never".into()),
            ("PIP_CONFIG_FILE", "/dev/null".into()),
            ("PIP_INDEX_URL", format!("{}/simple", server.url)),
            ("UV_DEFAULT_INDEX", format!("{}/simple", server.url)),
        ];
        project
            .variables
            .extend(variables.map(|(name, value)| (name.to_owned(), value)));
        if !manifest.is_empty() {
            project.write("gpuenv.toml", manifest);
        }
        project
    }

    /// `needs` has commas between.
    pub fn needing(server: &Server, needs: &str) -> Self {
        Self::new(
            server,
            &format!(
                "dependencies = {:?}\n",
                needs.split(", ").collect::<Vec<_>>()
            ),
        )
    }

    pub fn set(&mut self, name: &str, value: impl AsRef<std::ffi::OsStr>) -> &mut Self {
        self.variables
            .insert(name.to_owned(), value.as_ref().to_str().unwrap().to_owned());
        self
    }

    pub fn unset(&mut self, name: &str) -> &mut Self {
        self.variables.remove(name);
        self
    }

    /// Like `570.86.15;Tesla V100=7.0`.
    pub fn on(&mut self, machine: &str) -> &mut Self {
        self.set("STAND_IN", machine)
    }

    /// For root, later commands run as this user. Anyone else is already without privileges.
    pub fn unprivileged(&mut self, user: u32) -> &mut Self {
        if rustix::process::getuid().is_root() {
            self.program = self.root.join("bin/gpuenv");
            // A process of its own, so that no other test's child inherits the file while it is open for writing.
            assert!(
                Command::new("cp")
                    .arg(binary())
                    .arg(&self.program)
                    .status()
                    .unwrap()
                    .success()
            );
            assert!(
                Command::new("chown")
                    .args(["-hR", &format!("{user}:{user}")])
                    .arg(&self.root)
                    .status()
                    .unwrap()
                    .success()
            );
            self.user = Some(user);
        }
        self
    }

    pub fn path(&self, path: &str) -> PathBuf {
        path.strip_prefix("../")
            .map_or_else(|| self.folder.join(path), |path| self.root.join(path))
    }

    pub fn site(&self) -> PathBuf {
        self.path(&format!(
            ".venv/lib/python3.{}/site-packages",
            python_minor()
        ))
    }

    pub fn write(&self, path: &str, bytes: impl AsRef<[u8]>) -> &Self {
        std::fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        std::fs::write(self.path(path), bytes).unwrap();
        self
    }

    pub fn script(&self, path: &str, text: &str) {
        self.write(path, format!("#!/bin/sh\n{text}\n"));
        std::fs::set_permissions(self.path(path), PermissionsExt::from_mode(0o755)).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.path(path)).unwrap()
    }

    /// A shell command, in which `gpuenv` is the program under test.
    pub fn command(&self, script: &str) -> Command {
        let mut command = Command::new(which("bash").unwrap());
        command
            .args([
                "-c",
                &format!("gpuenv() {{ \"$GPUENV\" \"$@\"; }}\n{script}"),
            ])
            .env_clear()
            .envs(&self.variables)
            .env("GPUENV", &self.program)
            .current_dir(&self.folder);
        if let Some(user) = self.user {
            command.uid(user).gid(user);
        }
        command
    }

    pub fn shell(&self, script: &str) -> Ran {
        self.command(script).output().unwrap().into()
    }

    pub fn run(&self, arguments: &str) -> Ran {
        self.shell(&format!("gpuenv {arguments}"))
    }

    pub fn python(&self, code: &str) -> String {
        self.run(&format!("run python -c \"{code}\""))
            .ok()
            .stdout
            .trim()
            .to_owned()
    }

    /// What a fresh resolve gives the first target, as `name version` with commas between.
    pub fn resolved(&self, flags: &str) -> String {
        self.run(&format!("resolve --json {flags}")).ok().pins(0)
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let [stdout, stderr] = [output.stdout, output.stderr]
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        assert!(!stderr.contains("panicked"), "{stderr}");
        Self {
            code: output.status.code(),
            stdout,
            stderr,
        }
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no `{text}` in:\n{}\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        assert!(
            !self.stdout.contains(text) && !self.stderr.contains(text),
            "`{text}` in:\n{}\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("{error}:\n{}\n{}", self.stdout, self.stderr))
    }

    /// One field of each item of a list, with spaces between.
    pub fn each(&self, list: &str, field: &str) -> String {
        self.json()[list]
            .as_array()
            .unwrap()
            .iter()
            .map(|item| item[field].as_str().unwrap_or("null").to_owned())
            .collect::<Vec<_>>()
            .join(" ")
    }

    pub fn pins(&self, target: usize) -> String {
        let pin = |package: &Value| {
            format!(
                "{} {}",
                package["name"].as_str().unwrap(),
                package["version"].as_str().unwrap()
            )
        };
        self.json()["targets"][target]["packages"]
            .as_array()
            .unwrap()
            .iter()
            .map(pin)
            .collect::<Vec<_>>()
            .join(", ")
    }
}
