//! The command, run as users run it, against loopback servers.
//!
//! The tests are one binary, because linking is the slow part. Those that need root, another tool
//! or the network are marked `#[ignore]` with the reason, and run with `cargo test -- --ignored`.
//! Set `GPUENV_TEST_BINARY` to test another build of gpuenv.

#![allow(
    clippy::disallowed_methods,
    reason = "variables name the binary and the tools"
)]

mod support;

mod cache;
mod catalog;
mod check;
mod clusters;
mod compatibility;
mod detect;
mod doctor;
mod faults;
mod import;
mod indexes;
mod install;
mod loading;
mod lock;
mod manifest;
mod output;
mod pip;
mod random;
mod real;
mod repositories;
mod resolve;
mod run;
mod scenarios;
mod secrets;
mod sources;
mod tools;
mod usage;
mod venv;
