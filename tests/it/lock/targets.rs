//! One lock on several machines: which of its targets each machine takes.

use crate::support::*;

const RTX_5090: &str = "580.65.06;RTX 5090=12.0";
const P100: &str = "570.86.15;Tesla P100=6.0";
const TORCH_VERSION: &str = "import torch; print(torch.__version__)";

/// A project without targets, which its first user has installed on an RTX 5090.
fn installed_on_an_rtx_5090() -> (Server, Project) {
    let server = torch_history("2.14.1");
    server.add(&torch("2.14.1", "", "").tag("py3-none-macosx_11_0_arm64"));
    let mut project = Project::new(&server, "dependencies = ['torch']\n");
    project.on(RTX_5090).run("install").ok();
    (server, project)
}

/// The same project on a P100, whose user was refused, saved the targets `lab` and `mac`, and
/// installed.
fn shared_by_a_team() -> (Server, Project) {
    let (server, mut project) = installed_on_an_rtx_5090();
    project.on(P100).run("install").exits(1);
    project.run("detect --save lab").ok();
    project.run("detect --platform macos-arm64 --save mac").ok();
    project.run("install").ok();
    (server, project)
}

#[test]
fn another_machine_never_rewrites_the_lock_whether_or_not_the_build_runs_there() {
    let (_server, mut project) = installed_on_an_rtx_5090();
    let lock = project.read("gpuenv.lock");
    project.on("595.45.04;NVIDIA A100=8.0").run("install").ok();
    project.unset("STAND_IN").run("resolve --locked").ok();
    project
        .on(P100)
        .run("install")
        .exits(1)
        .says("detect --save");
    assert_eq!(project.read("gpuenv.lock"), lock);
}

#[test]
fn each_machine_of_a_team_runs_its_own_build() {
    let (_server, mut project) = shared_by_a_team();
    assert_eq!(project.python(TORCH_VERSION), "2.14.1+cu126");
    assert_eq!(project.on(RTX_5090).python(TORCH_VERSION), "2.14.1");
}

#[test]
fn a_target_for_another_platform_can_be_exported_but_not_installed() {
    let (_server, mut project) = shared_by_a_team();
    project
        .on(RTX_5090)
        .run("export --format pylock --target mac")
        .ok()
        .says("macosx_11_0_arm64.whl");
    project.run("install --target mac").exits(2).says("export");
}

#[test]
fn removing_the_detected_target_leaves_the_saved_ones_locked() {
    let (_server, mut project) = shared_by_a_team();
    project.on(RTX_5090).run("remove --target local").ok();
    let ran = project.run("resolve --locked --json").ok();
    assert_eq!(ran.each("targets", "name"), "lab mac");
}

/// Installs a project with a CPU target and an RTX 5090 target, on a machine without a GPU.
fn install_without_a_gpu() -> (Server, Project, Ran) {
    let server = torch_history("2.14.1");
    let manifest = "dependencies = ['torch']\n\
                    [targets.ci]\ngpus = []\n\
                    [targets.new]\ngpus = ['5090']\ndriver = '580'";
    let project = Project::new(&server, manifest);
    let installed = project.run("install --json").ok();
    (server, project, installed)
}

#[test]
fn a_machine_without_a_gpu_takes_the_cpu_target() {
    let (_server, _project, installed) = install_without_a_gpu();
    assert_eq!(installed.each("targets", "name"), "ci");
}

#[test]
fn a_gpu_machine_takes_a_cpu_target_only_when_asked() {
    let (_server, mut project, _) = install_without_a_gpu();
    project
        .on(P100)
        .run("install")
        .exits(1)
        .says("only taken with --target");
    project.set("GPUENV_TARGET", "ci");
    assert_eq!(project.python("import torch; print(torch.cuda)"), "None");
}
