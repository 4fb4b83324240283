//! `--relax`.

use super::*;

const RTX_5090: &str = "--gpu 5090 --driver 570";
const OLD: &str =
    "# Ours.\npython = '3.8'\ndependencies = ['torch==1.9.0', 'torchvision==0.10.0', 'six==1']\n";

fn server() -> Server {
    let server = torch_history("2.14.1");
    server.add(&Wheel::new("six 1"));
    server.add(&Wheel::new("six 2"));
    server
}

#[test]
fn a_refusal_that_it_would_cure_offers_it() {
    let server = server();
    let ran = Project::new(&server, OLD)
        .run(&format!("resolve {RTX_5090}"))
        .exits(1);
    ran.says("--relax would move Python 3.8 to 3.9, torch==1.9.0 to 2.7.0 and torchvision==0.10.0 to 0.22.0");
}

#[test]
fn torch_its_companions_and_python_move_as_little_as_will_do() {
    let server = server();
    let project = Project::new(&server, OLD);
    let pins = project.resolved(&format!("--relax {RTX_5090}"));
    assert_eq!(
        pins,
        "numpy 2.2.0, six 1, torch 2.7.0+cu128, torchvision 0.22.0+cu128"
    );
    assert_eq!(
        listed(&project, "overrides"),
        "torch==2.7.0, torchvision==0.22.0"
    );
    let manifest = project.read("gpuenv.toml");
    assert!(
        manifest.contains("# Ours.") && manifest.contains("'torch==1.9.0'"),
        "{manifest}"
    );
    project.run(&format!("resolve --locked {RTX_5090}")).ok();
}

#[test]
fn the_known_breaks_on_the_way_are_told() {
    let server = server();
    let project = Project::new(&server, OLD);
    project
        .run(&format!("resolve --relax {RTX_5090}"))
        .ok()
        .says("`torch.load`");
    assert!(project.read("gpuenv.toml").contains("`torch.load`"));
}

#[test]
fn only_the_target_that_needs_it_moves() {
    let server = server();
    let targets = "[targets.new]\ngpus = ['5090']\ndriver = '570'\n[targets.old]\ngpus = ['V100']\ndriver = '535'\n";
    let project = Project::new(&server, &format!("{OLD}{targets}"));
    let ran = project.run("resolve --relax --json").ok();
    assert_eq!(ran.each("targets", "python"), "3.9 3.8");
    assert!(ran.pins(0).contains("torch 2.7.0"), "{}", ran.pins(0));
    assert!(ran.pins(1).contains("torch 1.9.0"), "{}", ran.pins(1));
}

#[test]
fn pins_that_run_are_left_alone() {
    let server = server();
    let project = Project::new(&server, OLD);
    project.run(&format!("resolve --relax {V100}")).ok();
    assert_eq!(project.read("gpuenv.toml"), OLD);
}

#[test]
fn nothing_is_written_where_no_move_helps() {
    let server = server();
    let manifest = "dependencies = ['torch==1.9.0', 'absent']";
    let project = Project::new(&server, manifest);
    project.run(&format!("resolve --relax {RTX_5090}")).exits(1);
    assert_eq!(project.read("gpuenv.toml"), manifest);
}

#[test]
fn in_a_plain_conflict_the_framework_stays() {
    let server = Server::with([
        torch("2.0.1", "11.7", "70"),
        torch("2.1.0", "12.1", "70").needs("six>=2"),
        Wheel::new("six 1"),
        Wheel::new("six 2"),
    ]);
    let project = Project::needing(&server, "torch==2.1.0, six==1");
    assert_eq!(
        project.resolved(&format!("--relax {V100}")),
        "six 2, torch 2.1.0"
    );
}

#[test]
fn a_source_package_that_has_no_part_in_a_refusal_costs_it_no_hint() {
    let server = server();
    server.add(&backend());
    publish(&server, "unasked", &[], "");
    let project = Project::needing(&server, "torch==2.1.0, unasked");
    let ran = project
        .run(&format!("resolve --python 3.11 {RTX_5090}"))
        .exits(1);
    ran.says("with \"torch==2.7.0\" in the manifest");
}

#[test]
fn compiling_at_first_start_is_the_last_resort() {
    let library = Library::new().fatbin("+90", 101 << 20);
    let server = Server::with([Wheel::new("heavy 1").library("heavy/_C.so", &library)]);
    let project = Project::needing(&server, "heavy==1");
    project
        .run(&format!("resolve --relax {RTX_5090}"))
        .ok()
        .says("allow-jit to true");
    assert!(project.read("gpuenv.toml").contains("allow-jit = true"));
}

#[test]
fn install_takes_it_too() {
    let server = server();
    server.add(&Wheel::new("pip 1"));
    let project = Project::needing(&server, "torch==2.1.0");
    let python = format!("--python 3.{}", python_minor());
    project
        .run(&format!("install --relax {python} {RTX_5090}"))
        .ok()
        .says("torch==2.1.0 to 2.7.0");
    assert_eq!(
        project.python("import torch; print(torch.__version__)"),
        "2.7.0+cu128"
    );
}
