//! A project in a temporary folder, with its own home, cache and simulated machine.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use super::tools::{binary, is_root, python_minor, python_path, require};
use super::{Library, Ran, Server};

/// The user id of `nobody`.
pub const NOBODY: u32 = 65534;

pub struct Project {
    /// Holds `project/`, `home/`, `bin/`, `tmp/`, `driver/`, and `system/`, which stands for `/`.
    pub root: PathBuf,
    /// The project's own folder, in which commands run.
    pub folder: PathBuf,
    /// The gpuenv binary.
    pub program: PathBuf,
    variables: BTreeMap<String, String>,
    user: Option<u32>,
    _temp_dir: tempfile::TempDir,
}

impl Project {
    /// A project whose indexes are on `server`. An empty `manifest` means no `gpuenv.toml`.
    pub fn new(server: &Server, manifest: &str) -> Self {
        let temp_dir = tempfile::tempdir().unwrap();
        let root = temp_dir.path().canonicalize().unwrap();
        for name in ["project", "home", "system", "bin", "tmp"] {
            std::fs::create_dir(root.join(name)).unwrap();
        }
        std::os::unix::fs::symlink(python_path(), root.join("bin/python3")).unwrap();
        let mut project = Self {
            folder: root.join("project"),
            program: binary(),
            root,
            variables: BTreeMap::new(),
            user: None,
            _temp_dir: temp_dir,
        };
        project.hide_real_gpus();
        project.use_own_folders();
        project.use_server(server);
        if !manifest.is_empty() {
            project.write("gpuenv.toml", manifest);
        }
        project
    }

    /// A project with only these dependencies, like `torch, numpy<2`.
    pub fn needing(server: &Server, needs: &str) -> Self {
        let dependencies: Vec<_> = needs.split(", ").collect();
        Self::new(server, &format!("dependencies = {dependencies:?}\n"))
    }

    /// Whatever GPU this machine has, the project sees only those that [`Self::on`] gives it.
    fn hide_real_gpus(&mut self) {
        self.write("../driver/libnvidia-ml.so.1", Library::nvml().bytes());
        self.script("../bin/nvidia-smi", "exit 9");
        self.set_path("LD_LIBRARY_PATH", "../driver")
            .set_path("GPUENV_SYSROOT", "../system");
    }

    fn use_own_folders(&mut self) {
        let bin = self.path("../bin");
        let path = format!("{}:/usr/local/bin:/usr/bin:/bin", bin.display());
        self.set("PATH", path)
            .set_path("HOME", "../home")
            .set_path("TMPDIR", "../tmp");
    }

    /// Keeps gpuenv, pip and uv off the network.
    fn use_server(&mut self, server: &Server) {
        let simple = format!("{}/simple", server.url);
        self.set("GPUENV_INDEX_URL", &simple)
            .set("GPUENV_PYTORCH_URL", format!("{}/whl", server.url))
            .set("GPUENV_PYTHON_MIRROR", format!("{}/python", server.url))
            .set("GPUENV_CONDA_URL", format!("{}/conda", server.url))
            .set("GPUENV_PREBUILT_URL", format!("{}/upstream", server.url))
            .set("PIP_CONFIG_FILE", "/dev/null")
            .set("PIP_INDEX_URL", &simple)
            .set("UV_DEFAULT_INDEX", &simple)
            .set("UV_PYTHON_DOWNLOADS", "never");
    }

    /// Sets an environment variable for later commands.
    pub fn set(&mut self, name: &str, value: impl AsRef<OsStr>) -> &mut Self {
        let value = value.as_ref().to_str().unwrap();
        self.variables.insert(name.to_owned(), value.to_owned());
        self
    }

    /// Sets an environment variable to the absolute form of `path`.
    pub fn set_path(&mut self, name: &str, path: &str) -> &mut Self {
        let path = self.path(path);
        self.set(name, path)
    }

    pub fn unset(&mut self, name: &str) -> &mut Self {
        self.variables.remove(name);
        self
    }

    /// Later commands see this driver and these GPUs, like `570.86.15;Tesla V100=7.0`.
    pub fn on(&mut self, machine: &str) -> &mut Self {
        self.set("STAND_IN", machine)
    }

    /// Under root, later commands run as `user`. Anyone else is unprivileged already.
    pub fn unprivileged(&mut self, user: u32) -> &mut Self {
        if !is_root() {
            return self;
        }
        // The user may not be able to reach the build folder, so the binary is copied. `cp` does
        // it: if this process held the copy open for writing, a child that another test forks
        // would inherit it, and running the copy would fail with "text file busy".
        self.program = self.root.join("bin/gpuenv");
        let mut copy = Command::new("cp");
        copy.arg(binary()).arg(&self.program);
        assert!(copy.status().unwrap().success());

        let mut chown = Command::new("chown");
        chown.arg("-hR").arg(format!("{user}:{user}"));
        assert!(chown.arg(&self.root).status().unwrap().success());
        self.user = Some(user);
        self
    }

    /// The absolute form of a path that is relative to the project's folder.
    pub fn path(&self, path: &str) -> PathBuf {
        match path.strip_prefix("../") {
            Some(rest) => self.root.join(rest),
            None => self.folder.join(path),
        }
    }

    /// The `site-packages` of `.venv`.
    pub fn site(&self) -> PathBuf {
        let minor = python_minor();
        self.path(&format!(".venv/lib/python3.{minor}/site-packages"))
    }

    pub fn write(&self, path: &str, bytes: impl AsRef<[u8]>) -> &Self {
        let path = self.path(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
        self
    }

    /// Writes an executable shell script.
    pub fn script(&self, path: &str, text: &str) {
        self.write(path, format!("#!/bin/sh\n{text}\n"));
        std::fs::set_permissions(self.path(path), PermissionsExt::from_mode(0o755)).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.path(path)).unwrap()
    }

    /// A bash command, in which `gpuenv` and `$GPUENV` are the binary under test.
    pub fn command(&self, script: &str) -> Command {
        let mut command = Command::new(require("bash"));
        command
            .arg("-c")
            .arg(format!("gpuenv() {{ \"$GPUENV\" \"$@\"; }}\n{script}"))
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

    /// Runs gpuenv. The shell splits `arguments`.
    pub fn run(&self, arguments: &str) -> Ran {
        self.shell(&format!("gpuenv {arguments}"))
    }

    /// A command's exit code and output, without what differs between machines.
    pub fn transcript(&self, arguments: &str) -> String {
        let ran = self.run(arguments);
        let code = ran.code.unwrap();
        let mut text = format!(
            "$ gpuenv {arguments}\n{}{}exit {code}",
            ran.stdout, ran.stderr
        );
        text = text.replace(self.root.to_str().unwrap(), "[ROOT]");
        for (pattern, replacement) in [
            (r"Python 3\.[\d.]+", "Python [VERSION]"),
            (r"[\d.]+ (B|KiB|MiB)\b *", "[SIZE] "),
            (r"in [\d.]+ s, by [a-z ]+", "in [TIME]"),
            (r"(?m) +$", ""),
        ] {
            let pattern = regex::Regex::new(pattern).unwrap();
            text = pattern.replace_all(&text, replacement).into_owned();
        }
        text.replace("] ,", "],").replace("] )", "])")
    }

    /// An install leaves some deleting to a process that outlives it.
    pub fn wait_until_there_is_no_trash(&self) {
        for _ in 0..600 {
            let found = self.shell("find .. -name '.trash-*' -prune");
            if found.code == Some(0) && found.stdout.is_empty() {
                return;
            }
            std::thread::sleep(std::time::Duration::from_millis(100));
        }
        panic!("the trash is still there");
    }

    /// What `code` prints in the project's environment.
    pub fn python(&self, code: &str) -> String {
        let ran = self.run(&format!("run python -c \"{code}\"")).ok();
        ran.stdout.trim().to_owned()
    }

    /// Resolves, and returns the first target's packages, like `numpy 2.2.0, torch 2.14.1`.
    pub fn resolved(&self, flags: &str) -> String {
        self.run(&format!("resolve --json {flags}")).ok().pins(0)
    }
}
