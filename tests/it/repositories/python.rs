//! The choice of a Python for old pins.

use super::*;

/// A release with a wheel for one Python, and a source archive that must never be built.
fn compiled(server: &Server, spec: &str, python: &str) {
    let wheel = Wheel::new(spec).tag(&format!("{python}-manylinux1_x86_64"));
    server.add(&wheel);
    let archive = tar_gz(&[("s/setup.py", "raise SystemExit(1)")]);
    server.add_file(
        &wheel,
        &format!("{}.tar.gz", spec.replace(' ', "-")),
        archive,
    );
}

fn chosen_python(project: &Project) -> String {
    let ran = project.run(&format!("resolve --json {V100}")).ok();
    ran.each("targets", "python")
}

#[test]
fn a_pin_gets_the_python_that_has_its_wheel() {
    let server = Server::new();
    compiled(&server, "numpy 1.17.1", "cp37-cp37m");
    let project = Project::new(
        &server,
        "python = '>=3.6'\ndependencies = ['numpy==1.17.1']",
    );
    assert_eq!(chosen_python(&project), "3.7");
    assert!(server.requests(".tar.gz").is_empty());
}

#[test]
fn a_dependencys_pin_counts_too() {
    let server = Server::with([Wheel::new("transformers 4.0").needs("tokenizers==0.9.4")]);
    compiled(&server, "tokenizers 0.9.4", "cp38-cp38");
    let project = Project::new(&server, "python = '>=3.6'\ndependencies = ['transformers']");
    assert_eq!(chosen_python(&project), "3.8");
    assert!(server.requests(".tar.gz").is_empty());
}

#[test]
fn the_date_chooses_among_equally_good_pythons() {
    let server = Server::with([Wheel::new("six 1")]);
    let project = Project::new(&server, "as-of = '2022-10-31'\ndependencies = ['six']");
    assert_eq!(chosen_python(&project), "3.9");
}

#[test]
fn a_version_file_comes_before_the_date() {
    let server = Server::with([Wheel::new("six 1")]);
    let project = Project::new(&server, "as-of = '2022-03-01'\ndependencies = ['six']");
    project.write(".python-version", "\u{feff}# ours\r\n3.12.4\r\n");
    assert_eq!(chosen_python(&project), "3.12");
}

#[test]
fn a_refusal_gives_the_obstacle_on_the_best_python() {
    let server = torch_history("1.9.0");
    let mut project = Project::new(&server, "python = '>=3.6'\ndependencies = ['torch==1.9.0']");
    project.set("GPUENV_PYTORCH_URL", "off");
    let ran = project.run("resolve --gpu A100 --driver 535").exits(1);
    ran.says("no kernels for 8.0")
        .says("the PyTorch index is off")
        .never_says("no wheels for Python");
}

#[test]
fn the_pytorch_index_is_not_offered_for_a_release_that_another_package_refuses() {
    let server = torch_history("1.9.0");
    server.add(&Wheel::new("old 1").needs("torch<1.7"));
    let mut project = Project::new(&server, "python = '3.8'\ndependencies = ['torch', 'old']");
    project.set("GPUENV_PYTORCH_URL", "off");
    let ran = project.run("resolve --gpu A100 --driver 535").exits(1);
    ran.never_says("the PyTorch index is off");
}
