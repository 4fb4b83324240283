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

#[test]
fn a_constraint_on_a_member_is_obeyed_when_the_family_is_required() {
    let releases = ["cupy-cuda12x 13.0.0", "cupy-cuda12x 13.6.0"];
    let server = Server::with(releases.map(|release| Wheel::with_kernels(release, "80")));
    for library in "cuda-runtime cuda-nvrtc cublas cufft curand cusolver cusparse".split(' ') {
        server.add(&Wheel::new(&format!("nvidia-{library}-cu12 12.4")));
    }
    let manifest = "dependencies = ['cupy']\nconstraints = ['cupy-cuda12x<13.1']";
    let pins = Project::new(&server, manifest).resolved(A100);
    assert!(pins.starts_with("cupy-cuda12x 13.0.0, "), "{pins}");
}

fn server_with_extras() -> Server {
    let app = Wheel::new("app 1")
        .header("Provides-Extra: fast")
        .header("Provides-Extra: No_Needs")
        .needs("lib; extra == 'fast'")
        .needs("lib; extra == 'undeclared'");
    let tool = Wheel::new("tool 1").needs("app[gone]");
    Server::with([app, tool, Wheel::new("lib 1")])
}

#[test]
fn an_unknown_extra_gets_a_warning_that_lists_the_real_ones() {
    Project::needing(&server_with_extras(), "app[fsat]")
        .run(&format!("resolve {A100}"))
        .ok()
        .says("app 1 has no extra `fsat`; it has `fast` and `no-needs`");
}

#[test]
fn the_warning_for_an_unknown_extra_has_its_code_in_the_lock() {
    let server = server_with_extras();
    let project = Project::needing(&server, "app[fsat]");
    project.resolved(A100);
    assert!(project.read("gpuenv.lock").contains("unknown-extra"));
}

#[test]
fn an_unknown_extra_in_a_dependency_names_who_asks_for_it() {
    Project::needing(&server_with_extras(), "tool")
        .run(&format!("resolve -v {A100}"))
        .ok()
        .says("app 1 has no extra `gone`, which tool asks for");
}

#[test]
fn an_extra_that_is_only_declared_or_only_used_is_known() {
    Project::needing(&server_with_extras(), "app[no-needs,undeclared]")
        .run(&format!("resolve {A100}"))
        .ok()
        .never_says("no extra");
}

#[test]
fn of_a_local_packages_extras_only_an_undeclared_one_gets_the_warning() {
    let server = Server::new();
    let project = Project::needing(&server, "lib[empty,typo] @ ./lib");
    let pyproject = "[project]\nname = 'lib'\nversion = '1'\noptional-dependencies.empty = []";
    project.write("lib/pyproject.toml", pyproject);
    project
        .run(&format!("resolve {A100}"))
        .ok()
        .says("lib 1 has no extra `typo`; it has `empty`")
        .never_says("no extra `empty`");
}
