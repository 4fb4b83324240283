//! Generations: each install makes a new environment beside the one that jobs may still be using.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use super::tool;
use crate::support::*;

fn generations(project: &Project) -> usize {
    project
        .shell("ls -d .gpuenv/local/gen-*")
        .stdout
        .lines()
        .count()
}

fn installed_without_a_cache() -> (Server, Project) {
    let server = index([tool("1"), Wheel::new("a 1")]);
    let project = Project::needing(&server, "tool");
    project.run("install --no-cache").ok();
    (server, project)
}

#[test]
fn a_running_job_keeps_its_generation_through_installs_and_prunes() {
    let server = index(["a 1", "a 2", "a 3", "a 4"].map(Wheel::new));
    let project = Project::needing(&server, "a==1");
    project.run("install").ok();

    // The job prints a line when it has started, and imports `a` only once it has read one.
    let script =
        "exec \"$GPUENV\" run python -uc 'print(); input(); import a; print(a.__version__)'";
    let mut job = project
        .command(script)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(job.stdout.take().unwrap())
        .lines()
        .map(Result::unwrap);
    lines.next();

    let upgrades = ". .venv/bin/activate; \
                    for v in 2 3 4; do gpuenv add a==$v && gpuenv install; done >&2; \
                    gpuenv cache prune --all >&2; \
                    python -c 'import a; print(a.__version__)'";
    project.shell(upgrades).ok().says("4\n");
    // The newest, the one before it, and the job's.
    assert_eq!(generations(&project), 3);

    writeln!(job.stdin.take().unwrap()).unwrap();
    assert_eq!(lines.next().unwrap(), "1");
    job.wait().unwrap();
    project.run("install").ok();
    assert_eq!(generations(&project), 2);
}

#[test]
fn no_cache_leaves_no_wheels_in_the_cache() {
    let (_server, project) = installed_without_a_cache();
    project.shell("ls ../home/.cache/gpuenv/wheels-v1").exits(2);
}

#[test]
fn unchanged_packages_come_from_the_generation_before() {
    let (server, project) = installed_without_a_cache();
    server.forget();
    project
        .shell("gpuenv add a && gpuenv install && gpuenv run tool && gpuenv run helper")
        .ok();
    // Range requests only read its metadata.
    for request in server.requests("tool-1") {
        assert!(request.headers.contains_key("range"));
    }
}
