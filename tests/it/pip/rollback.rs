//! A failure or a kill leaves the environment as it was, at the latest after the next run.

use super::*;

fn many_files(version: u32) -> Wheel {
    let wheel = Wheel::new(&format!("big {version}"));
    (0..40).fold(wheel, |wheel, number| {
        wheel.file(
            &format!("big/m{}/f.py", number + version * 10),
            format!("{version}"),
        )
    })
}

/// A library that kills gpuenv at its `KILL_AT`th rename within the venv.
fn killer() -> Library {
    Library::new().code(
        "#include <fcntl.h>\n#include <signal.h>\n#include <stdlib.h>\n#include <string.h>\n\
         int renameat(int, const char *, int, const char *);\n\
         int rename(const char *from, const char *to) {\n\
             static int count;\n\
             if (strstr(to, \"/.venv/\") && ++count == atoi(getenv(\"KILL_AT\"))) raise(SIGKILL);\n\
             return renameat(AT_FDCWD, from, AT_FDCWD, to);\n\
         }",
    )
}

fn killed_at(project: &Project, rename: u32, arguments: &str) -> Ran {
    let library = killer().path();
    project.shell(&format!(
        "KILL_AT={rename} LD_PRELOAD={} \"$GPUENV\" {arguments}; exit $?",
        library.display()
    ))
}

#[test]
fn a_download_that_fails_changes_nothing() {
    let server = two_torches();
    let project = venv(&server, &[torch_from_turing(), cudnn(13)]);
    let before = state(&project);
    server.put(&format!("/files/{}", cudnn(12).file_name()), "not a wheel");
    assert_ne!(project.run("pip install torch").code, Some(0));
    assert_eq!(state(&project), before);
}

#[test]
fn a_failure_among_the_moves_is_rolled_back_at_once() {
    let server = index([many_files(2).file("zz", "a file")]);
    let project = venv(&server, &[many_files(1)]);
    std::fs::create_dir(project.site().join("zz")).unwrap();
    std::fs::write(project.site().join("zz/mine"), "").unwrap();
    let before = state(&project);
    project
        .run("pip install big==2")
        .exits(3)
        .says("the environment is as it was");
    assert_eq!(state(&project), before);
}

#[test]
fn a_kill_at_any_stage_is_rolled_back_by_the_next_run() {
    let server = index([many_files(2)]);
    let project = venv(&server, &[many_files(1), Wheel::new("six 1")]);
    let before = state(&project);
    for rename in [1, 2, 20, 48, 50, 70, 120] {
        killed_at(&project, rename, "pip install big==2").exits(137);
        project.run("pip install six").ok();
        assert_eq!(state(&project), before, "killed at {rename}");
    }
}

#[test]
fn a_rollback_that_is_killed_is_finished_by_the_next() {
    let server = index([many_files(2)]);
    let project = venv(&server, &[many_files(1), Wheel::new("six 1")]);
    let before = state(&project);
    killed_at(&project, 70, "pip install big==2").exits(137);
    killed_at(&project, 20, "pip install six").exits(137);
    project.run("pip install six").ok().says("Rolled back");
    assert_eq!(state(&project), before);
}

#[test]
fn two_installs_at_once_both_end_up_whole() {
    let server = index([many_files(2), Wheel::new("six 1")]);
    let project = venv(&server, &[many_files(1)]);
    project
        .shell("gpuenv pip install big==2 & gpuenv pip install six && wait $!")
        .ok();
    assert_eq!(installed(&project), "big 2, six 1");
}
