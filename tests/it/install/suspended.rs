//! An install that is suspended, and resumes after a later one has finished.

use std::process::Stdio;
use std::sync::{Mutex, mpsc};

use rustix::process::{Pid, Signal, kill_process};

use super::helpers::*;
use crate::support::*;

/// Suspends `gpuenv install` when it asks for `path`, installs `a==3`, and lets it go on.
fn overtake_at(server: &Server, project: &Project, path: &'static str) -> Ran {
    let (arrived, has_arrived) = mpsc::channel();
    let (resume, resumed) = mpsc::channel::<()>();
    let first_request = Mutex::new(Some(resumed));
    server.inject(move |request| {
        let resumed = request
            .path
            .contains(path)
            .then(|| first_request.lock().unwrap().take())??;
        arrived.send(()).unwrap();
        let _ = resumed.recv();
        None
    });
    let mut command = project.command("exec \"$GPUENV\" install");
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    let install = command.spawn().unwrap();
    has_arrived.recv().unwrap();
    kill_process(Pid::from_child(&install), Signal::STOP).unwrap();

    let age_leases = "touch -c -d 2001-01-01 .gpuenv/.lease .gpuenv-lease/holder";
    let later = project.shell(&format!("{age_leases}; gpuenv add a==3 && gpuenv install"));
    kill_process(Pid::from_child(&install), Signal::CONT).unwrap();
    drop(resume);
    later.ok();
    install.wait_with_output().unwrap().into()
}

fn assert_stays_at_3(project: &Project, resumed: Ran) {
    resumed.exits(3).says("run the command again");
    assert_eq!(project.python("import a; print(a.__version__)"), "3");
    project.run("install --locked").ok().says("up to date");
    assert_eq!(generations(project), 2);
}

#[test]
fn an_install_that_was_suspended_in_a_download_does_not_go_live() {
    let (server, project) = installed();
    project.run("add a==2").ok();
    project.run("cache prune --all").ok();
    let resumed = overtake_at(&server, &project, "a-2");
    assert_stays_at_3(&project, resumed);
}

#[test]
fn an_install_that_was_suspended_while_it_resolved_does_not_go_live() {
    let (server, project) = installed();
    project.write("gpuenv.toml", "dependencies = ['a==2']");
    let resumed = overtake_at(&server, &project, "a-2");
    assert_stays_at_3(&project, resumed);
}
