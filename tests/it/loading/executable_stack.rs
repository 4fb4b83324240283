//! A library that asks for an executable stack, which glibc refuses from 2.41.

use super::wheels::A100;
use crate::support::*;

const CAUSE: &str = "asks for an executable stack in libspeech.so, which glibc 2.41 refuses";

fn server(flag: &str) -> Server {
    let library = Library::kernels("80").flag(flag);
    index([Wheel::new("speech-gpu 1").library("speech_gpu/libspeech.so", &library)])
}

fn install(project: &Project, glibc: &str) -> Ran {
    project.run(&format!("install {A100} --glibc {glibc}")).ok()
}

#[test]
fn an_install_for_glibc_2_41_warns_once() {
    let server = server("-Wl,-z,execstack");
    let ran = install(&Project::needing(&server, "speech-gpu"), "2.41");
    assert_eq!(ran.stderr.matches(CAUSE).count(), 1, "{}", ran.stderr);
}

#[test]
fn an_older_glibc_or_an_ordinary_library_draws_no_warning() {
    for (flag, glibc) in [("-Wl,-z,execstack", "2.40"), ("-Wl,-z,noexecstack", "2.41")] {
        let server = server(flag);
        install(&Project::needing(&server, "speech-gpu"), glibc).never_says("executable stack");
    }
}

#[test]
fn doctor_reports_it_unless_glibc_is_told_to_allow_it() {
    let server = server("-Wl,-z,execstack");
    let mut project = Project::needing(&server, "speech-gpu");
    install(&project, "2.41");
    let doctor = format!("doctor {A100} --glibc 2.41");
    project.run(&doctor).exits(1).says(CAUSE);
    project.set("GLIBC_TUNABLES", "glibc.rtld.execstack=2");
    project.run(&doctor).ok().never_says(CAUSE);
}
