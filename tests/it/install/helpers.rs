//! Steps that the tests of generations share.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, ChildStdout, Stdio};

use super::tool;
use crate::support::*;

/// An index with five releases of `a`, with `b`, and with [`tool`].
pub fn releases() -> Server {
    let server = index(["a 1", "a 2", "a 3", "a 4", "a 5", "b 1"].map(Wheel::new));
    server.add(&tool("1"));
    server
}

/// A project with `a==1` installed, after `configure` was called on it.
pub fn installed_with(configure: impl FnOnce(&mut Project)) -> (Server, Project) {
    let server = releases();
    let mut project = Project::needing(&server, "a==1");
    configure(&mut project);
    project.run("install").ok();
    (server, project)
}

pub fn installed() -> (Server, Project) {
    installed_with(|_| ())
}

/// Installs each of these releases of `a` in turn, and returns all that this printed.
pub fn upgrade(project: &Project, versions: &str) -> Ran {
    let each = "gpuenv add a==$version && gpuenv install || exit";
    let script = format!("for version in {versions}; do {each}; done");
    project.shell(&script).ok()
}

/// How many generations there are, not counting the links that retired ones have left.
pub fn generations(project: &Project) -> usize {
    let found = project.shell("find .gpuenv -maxdepth 2 -type d -name 'gen-*'");
    found.stdout.lines().count()
}

/// The text of a file that was the first to be set aside.
pub fn kept(project: &Project, path: &str) -> String {
    project.read(&format!(".gpuenv/_kept/local-1/{path}"))
}

/// A path in `site-packages`, from the top of the environment.
pub fn in_site(path: &str) -> String {
    format!("lib/python3.{}/site-packages/{path}", python_minor())
}

pub fn mode(project: &Project, path: &str) -> u32 {
    project.path(path).metadata().unwrap().permissions().mode() & 0o777
}

/// Writes a program that answers as a Python of this minor does, and can do no more.
pub fn pretend_python(project: &Project, path: &str, minor: u8) {
    let answer = serde_json::json!({
        "executable": project.path(path),
        "version": format!("3.{minor}.0"),
        "usual": true,
        "pip": null,
    });
    project.script(path, &format!("echo '{answer}'"));
}

/// A Python under `gpuenv run`, which has started and waits.
pub struct Job {
    child: Child,
    output: BufReader<ChildStdout>,
}

impl Job {
    /// `code` runs in [`Self::finish`].
    pub fn start(project: &Project, code: &str) -> Self {
        let script = format!("exec \"$GPUENV\" run python -uBc 'print(); input(); {code}'");
        let mut command = project.command(&script);
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let mut output = BufReader::new(child.stdout.take().unwrap());
        output.read_line(&mut String::new()).unwrap();
        Self { child, output }
    }

    /// Returns what the code printed.
    pub fn finish(mut self) -> String {
        writeln!(self.child.stdin.take().unwrap()).unwrap();
        let mut printed = String::new();
        self.output.read_to_string(&mut printed).unwrap();
        assert!(self.child.wait().unwrap().success());
        printed.trim().to_owned()
    }
}
