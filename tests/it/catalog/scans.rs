//! What `index scan` chooses to measure, and what its records spare a resolve.

use super::fast_cuda_index;
use crate::support::*;

const SCAN: &str = "index scan fast-cuda --json --output measured";
const RECORDS: &str = "measured/builds/fast-cuda.toml";

/// A wheel that is too large to be scanned as a matter of course.
fn large(version: u8, requirement: &str) -> Wheel {
    Wheel::with_kernels(&format!("fast-cuda {version}"), "80")
        .needs(requirement)
        .file("padding", vec![0; 33 * MIB])
}

fn use_catalog(project: &mut Project, folder: &str) {
    let header = format!("{folder}/catalog.toml");
    project.write(&header, "version = '1.99990101.0'");
    project.set_path("GPUENV_CATALOG", folder);
}

#[test]
fn a_dry_run_counts_the_bytes_and_writes_nothing() {
    let server = fast_cuda_index();
    let planned = Project::new(&server, "");
    let counted = planned.run(&format!("{SCAN} --dry-run")).ok().json();
    assert!(!planned.path("measured").exists());
    assert_eq!(counted["bytes"], planned.run(SCAN).ok().json()["bytes"]);
}

#[test]
fn only_a_record_of_an_older_scanner_is_measured_again() {
    let server = fast_cuda_index();
    let project = Project::new(&server, "");
    project.run(SCAN).ok();
    let records = project.read(RECORDS);
    project.write(RECORDS, records.replacen("revision = ", "other = ", 1));
    assert_eq!(project.run(SCAN).ok().json()["scanned"], 1);
    assert_eq!(project.read(RECORDS), records);
}

#[test]
fn the_newest_release_for_each_torch_is_measured() {
    let torches = ["torch==1", "torch==1", "torch==2", "torch==2"];
    let wheels = (1..).zip(torches).map(|(minor, torch)| large(minor, torch));
    let server = Server::with(wheels);
    let mut project = Project::new(&server, "");
    let plan = "scan = []\nnewest-for.requirement-on = ['torch']";
    project.write("plan/scan.toml", plan);
    use_catalog(&mut project, "plan");
    project.run(SCAN).ok();
    let records = project.read(RECORDS);
    let is_measured = |version| records.contains(&format!("fast_cuda-{version}-"));
    assert_eq!([1, 2, 3, 4].map(is_measured), [true, true, false, true]);
}

#[test]
fn a_packages_limit_is_spent_on_its_newest_release_first() {
    let padded = |spec| Wheel::with_kernels(spec, "80").file("padding", vec![0; 600_000]);
    let server = Server::with([padded("fast-cuda 1"), padded("fast-cuda 2")]);
    let mut project = Project::new(&server, "");
    let plan = "[[scan]]\npackages = 'fast-cuda'\nmax-megabytes = 1";
    project.write("plan/scan.toml", plan);
    use_catalog(&mut project, "plan");
    assert_eq!(project.run(SCAN).ok().json()["over-limit"], 1);
    assert!(project.read(RECORDS).contains("fast_cuda-2-"));
}

#[test]
fn recorded_metadata_spares_the_download_from_a_server_without_ranges() {
    let wheel = Wheel::with_kernels("fast-cuda 1", "80").needs("helper");
    let server = Server::with([wheel, Wheel::new("helper 1")]);
    let maker = Project::new(&server, "");
    maker.run(SCAN).ok();
    let mut user = Project::needing(&server, "fast-cuda");
    user.write(RECORDS, maker.read(RECORDS));
    use_catalog(&mut user, "measured");
    server.inject(|request| {
        let is_download = !request.headers.contains_key("range");
        if is_download && request.path.contains("fast_cuda") {
            return Some(Fault::Status(404, String::new()));
        }
        Some(Fault::NoRanges)
    });
    let pins = user.resolved("--gpu a100 --driver 570");
    assert_eq!(pins, "fast-cuda 1, helper 1");
}

#[test]
fn the_catalogs_measurement_beats_what_this_machine_learned() {
    let server = fast_cuda_index();
    let mut project = Project::needing(&server, "fast-cuda");
    project.run("inspect fast-cuda==2").ok();
    project.run(SCAN).ok();
    project.write(RECORDS, project.read(RECORDS).replace("8.0 9.0", "7.0 9.0"));
    use_catalog(&mut project, "measured");
    assert_eq!(project.resolved("--gpu v100 --driver 570"), "fast-cuda 2");
}

#[test]
fn releases_that_the_limit_leaves_unread_are_refused_for_a_gpu_that_neither_end_serves() {
    let padded = |spec, archs| Wheel::with_kernels(spec, archs).file("padding", vec![0; 400_000]);
    let server = Server::with([
        padded("fast-cuda 1", "80"),
        padded("fast-cuda 2", "80"),
        padded("fast-cuda 3", "90"),
    ]);
    let mut project = Project::needing(&server, "fast-cuda");
    let plan = "[[scan]]\npackages = 'fast-cuda'\nmax-megabytes = 1";
    project.write("measured/scan.toml", plan);
    use_catalog(&mut project, "measured");
    project.run(SCAN).ok();
    let resolve = |gpu: &str| project.run(&format!("resolve --gpu {gpu} --driver 580"));
    resolve("V100").exits(1).never_says("Reading the GPU code");
    resolve("A100")
        .ok()
        .says("Reading the GPU code of fast-cuda 2");
}
