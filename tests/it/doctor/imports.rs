//! `doctor --imports`: the direct dependencies, and what the project's sources import.

use super::{A100, codes, findings, venv};
use crate::support::*;

fn module(name: &str, code: &str) -> Wheel {
    Wheel::new(&format!("{name} 1")).file(&format!("{name}/__init__.py"), code)
}

fn imports(project: &Project) -> Ran {
    project.run("doctor --imports --json")
}

/// A project whose one source is `code`, in a venv with the package `lib`.
fn with_source(code: &str) -> Project {
    let project = venv(A100, &[module("lib", "present = 1")]);
    project.write("train.py", code);
    project
}

#[test]
fn a_projects_direct_dependencies_are_imported_and_no_others() {
    let server = index([
        module("top", "").needs("below"),
        module("below", "raise OSError"),
    ]);
    let project = Project::needing(&server, "top");
    project.run("install").ok();
    assert_eq!(imports(&project).ok().each("imports", "module"), "top");
}

#[test]
fn nothing_is_imported_without_the_flag() {
    assert_eq!(findings(&venv(A100, &[module("bad", "raise OSError")])), "");
}

#[test]
fn an_import_that_ends_python_is_a_finding_and_the_others_are_tried() {
    for (code, words) in [
        ("raise ValueError('no luck')", "ValueError: no luck"),
        ("import os; os.kill(os.getpid(), 8)", "SIGFPE"),
        ("import os; os._exit(0)", "status 0"),
        ("import sys; sys.exit()", "SystemExit"),
    ] {
        let project = venv(
            A100,
            &[module("bad", code), module("good", "print('null')")],
        );
        let ran = imports(&project).says(words);
        assert_eq!(ran.json()["imports"][1]["passed"], true);
        assert_eq!(codes(ran), "import-failed");
    }
}

#[test]
fn an_import_that_hangs_is_a_finding() {
    venv(A100, &[module("slow", "import time; time.sleep(600)")])
        .run("doctor --imports --timeout 1")
        .exits(1)
        .says("error[import-failed]: `import slow` hung for 1 s");
}

#[test]
fn a_known_error_also_gets_its_own_finding() {
    let code = "raise ImportError('numpy.core.multiarray failed to import')";
    let project = venv(A100, &[module("old", code)]);
    assert_eq!(codes(imports(&project)), "numpy-abi import-failed");
}

#[test]
fn imports_that_fail_for_one_cause_are_one_finding() {
    let project = venv(
        A100,
        &[module("a", "import pkg_resources"), module("b", "import a")],
    );
    assert_eq!(
        codes(imports(&project).says("pip install setuptools")),
        "import-failed"
    );
}

#[test]
fn a_sources_import_that_is_not_installed_is_named_with_its_line() {
    imports(&with_source("import os\nimport cv2"))
        .exits(1)
        .says("train.py:2")
        .says("pip install opencv-python");
}

#[test]
fn a_name_that_the_installed_release_lacks_is_found() {
    imports(&with_source("from lib import present, gone"))
        .exits(1)
        .says("`from lib import gone`")
        .never_says("import present");
}

#[test]
fn the_sources_are_not_run() {
    let project = with_source("import helper, lib");
    let trace = project.path("ran");
    project.write("helper.py", format!("open({trace:?}, 'w')"));
    assert_eq!(imports(&project).ok().each("imports", "module"), "lib");
    assert!(!trace.exists());
}

#[test]
fn a_guarded_import_may_fail() {
    let code =
        "try:\n  import apex\nexcept ImportError:\n  pass\nif TYPE_CHECKING:\n  import stubs";
    assert_eq!(codes(imports(&with_source(code))), "");
}

#[test]
fn a_module_that_only_a_function_imports_is_a_note_when_absent() {
    let ran = imports(&with_source("def log():\n  import wandb")).ok();
    assert_eq!(ran.each("findings", "severity"), "note");
}

#[test]
fn a_source_that_does_not_parse_does_not_stop_the_scan() {
    let project = with_source("\u{feff}import absent\r\n");
    project.write("old.py", "import ancient\nprint 'x'");
    project.write("binary.py", b"\xff\0(");
    imports(&project)
        .exits(1)
        .says("`import absent` (train.py:1)")
        .says("`import ancient` (old.py:1)")
        .says("cannot parse binary.py and 1 other file");
}
