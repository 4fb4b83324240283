//! Extras, markers, constraints, overrides and exclusions, and old torch's cap on numpy.

use crate::support::*;

const A100: &str = "--gpu a100 --driver 570 --python 3.11";

#[test]
fn old_torch_does_not_bring_numpy() {
    let server = torch_history("2.0.1");
    assert_eq!(
        Project::needing(&server, "torch").resolved(A100),
        "torch 2.0.1"
    );
}

#[test]
fn old_torch_caps_numpy() {
    let server = torch_history("2.0.1");
    assert_eq!(
        Project::needing(&server, "numpy, torch").resolved(A100),
        "numpy 1.26.4, torch 2.0.1"
    );
}

#[test]
fn numpy_2_with_old_torch_is_refused_with_the_reason() {
    let server = torch_history("2.0.1");
    Project::needing(&server, "numpy>=2, torch")
        .run(&format!("resolve {A100}"))
        .exits(1)
        .says("are built for numpy<2");
}

#[test]
fn an_override_lifts_the_cap_on_numpy() {
    let server = torch_history("2.0.1");
    let manifest = "dependencies = ['numpy', 'torch']\noverrides = ['numpy>=2']";
    let project = Project::new(&server, manifest);
    assert_eq!(project.resolved(A100), "numpy 2.2.0, torch 2.0.1");
}

#[test]
fn extras_markers_constraints_overrides_and_exclusions_apply_together() {
    let specs = [
        "old 1", "old 2", "junk 1", "fast 1", "fast 2", "mac 1", "legacy 1",
    ];
    let server = Server::with(specs.map(Wheel::new));
    let app = Wheel::new("app 1")
        .needs("old<2")
        .needs("junk")
        .needs("fast; extra == 'speed'")
        .needs("mac; sys_platform == 'darwin'")
        .needs("legacy; python_version < '3.9'");
    server.add(&app);
    let manifest = "dependencies = ['app[speed]']\n\
                    constraints = ['fast<2', 'mac<1']\n\
                    overrides = ['old==2']\n\
                    exclude = ['junk']";
    let project = Project::new(&server, manifest);
    assert_eq!(
        project.resolved("--python 3.8"),
        "app 1, fast 1, legacy 1, old 2"
    );
    assert_eq!(project.resolved("--python 3.12"), "app 1, fast 1, old 2");
}
