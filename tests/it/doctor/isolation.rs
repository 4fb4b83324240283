//! Looking at an environment runs none of its code.

use super::{A100, findings, modern_torch, venv};
use crate::support::*;

const LEAVE_A_MARK: &str = "import os; open(os.environ['HOME'] + '/ran', 'w').close()\n";

/// A wheel with each kind of file that Python runs as it starts.
fn eager() -> Wheel {
    Wheel::new("eager 1")
        .file("eager.pth", LEAVE_A_MARK)
        .file("sitecustomize.py", LEAVE_A_MARK)
        .file("usercustomize.py", LEAVE_A_MARK)
}

fn has_run(project: &Project) -> bool {
    project.path("../home/ran").exists()
}

#[test]
fn doctor_and_inspect_run_no_startup_code() {
    let project = venv(A100, &[modern_torch(), eager()]);
    assert_eq!(findings(&project), "");
    project
        .run("doctor --env .venv/bin/python")
        .ok()
        .says("torch 2.7.1");
    project.run("inspect torch --env .venv").ok();
    assert!(!has_run(&project));
    project.shell(".venv/bin/python -c pass").ok();
    assert!(has_run(&project));
}

#[test]
fn doctor_imports_nothing_from_the_python_path() {
    let mut project = venv(A100, &[modern_torch()]);
    project.write("code/json.py", LEAVE_A_MARK);
    project.write("code/sitecustomize.py", LEAVE_A_MARK);
    project.set_path("PYTHONPATH", "code").run("doctor").ok();
    assert!(!has_run(&project));
}

#[test]
fn a_file_beside_a_venvs_python_does_not_switch_startup_code_on() {
    let mut project = venv(A100, &[modern_torch(), eager()]);
    let script = "python3 -c 'import sys; print(*sys.path[1:], \"import site\", sep=\"\\n\")' | \
                  tee .venv/bin/python._pth >.venv/bin/python3._pth";
    project.shell(script).ok();
    let path = format!("{}:/usr/bin:/bin", project.path(".venv/bin").display());
    project.set("PATH", path);
    project.run("doctor").ok();
    project.run("python list").ok();
    assert!(!has_run(&project));
}

#[test]
fn the_check_for_shadowed_libraries_after_an_install_runs_no_startup_code() {
    let server = index([eager()]);
    let mut project = Project::needing(&server, "eager");
    project.write("../cuda/libcudart.so.12", Library::new().bytes());
    super::set_library_path(&mut project, ["../driver", "../cuda"]);
    project.run("--no-build install").ok();
    assert!(!has_run(&project));
}

#[test]
fn a_folder_that_a_pth_file_names_is_examined() {
    let project = venv(
        A100,
        &[Wheel::new("a 1").file("a.pth", "# mine\r\n../more\r\n")],
    );
    modern_torch().unpack(&project.site().join("../more"));
    project.run("doctor").ok().says("torch 2.7.1");
}

#[test]
fn the_users_own_packages_count_only_where_python_would_import_them() {
    let mut project = venv(A100, &[]);
    let user_site = format!(
        "../home/.local/lib/python3.{}/site-packages",
        python_minor()
    );
    modern_torch().unpack(&project.path(&user_site));
    project.run("doctor").never_says("torch 2.7.1");
    let script = "sed -i 's/packages = false/packages = true/' .venv/pyvenv.cfg";
    project.shell(script).ok();
    project.run("doctor").says("torch 2.7.1");
    project.set("PYTHONNOUSERSITE", "1");
    project.run("doctor").never_says("torch 2.7.1");
}
