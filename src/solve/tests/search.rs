//! Which requirements count, and in what order packages are decided.

use super::registry::{name, registry, requirement, task, wheel};
use crate::error::ErrorCode;
use crate::solve::SolveMode;

#[test]
fn a_requirement_whose_marker_is_false_is_ignored() {
    let registry = registry([wheel("a 1").needs("b; sys_platform == 'win32'")]);
    assert_eq!(registry.pins(&task(&["a"])), ["a 1"]);
}

#[test]
fn an_extra_brings_its_dependencies_only_when_asked_for() {
    let registry = registry([wheel("a 1").needs("b; extra == 'x'"), wheel("b 1")]);
    assert_eq!(registry.pins(&task(&["a"])), ["a 1"]);
    assert_eq!(registry.pins(&task(&["a[x]"])), ["a 1", "b 1"]);
}

#[test]
fn an_override_replaces_a_dependencys_bound() {
    let registry = registry([wheel("a 1").needs("b<2"), wheel("b 1"), wheel("b 2")]);
    let mut task = task(&["a"]);
    task.policy.overrides.push(requirement("b>=2"));
    assert_eq!(registry.pins(&task), ["a 1", "b 2"]);
}

#[test]
fn an_excluded_package_is_left_out() {
    let registry = registry([wheel("a 1").needs("b"), wheel("b 1")]);
    let mut task = task(&["a"]);
    task.policy.exclude.insert(name("b"));
    assert_eq!(registry.pins(&task), ["a 1"]);
}

#[test]
fn a_constraint_narrows_a_dependency() {
    let registry = registry([wheel("a 1").needs("b"), wheel("b 1"), wheel("b 2")]);
    let mut task = task(&["a"]);
    task.policy.constraints.push(requirement("b<2"));
    assert_eq!(registry.pins(&task), ["a 1", "b 1"]);
}

#[test]
fn the_package_that_is_required_first_gets_its_newest_release() {
    let registry = registry([
        wheel("a 1"),
        wheel("a 2").needs("b<2"),
        wheel("b 1"),
        wheel("b 2"),
    ]);
    assert_eq!(registry.pins(&task(&["a", "b"])), ["a 2", "b 1"]);
    assert_eq!(registry.pins(&task(&["b", "a"])), ["a 1", "b 2"]);
}

#[test]
fn a_package_that_caps_the_framework_is_decided_before_it() {
    let registry = registry([
        wheel("a 1").needs("torch"),
        wheel("a 2").needs("torch<4"),
        wheel("torch 3").cuda("12.4"),
        wheel("torch 4").cuda("12.4"),
    ]);
    assert_eq!(registry.pins(&task(&["torch", "a"])), ["a 2", "torch 3"]);
}

#[test]
fn a_package_that_keeps_backtracking_is_moved_ahead() {
    let mut releases = vec![wheel("a 1"), wheel("a 2"), wheel("b 1")];
    for number in 2..=9 {
        releases.push(wheel(&format!("b {number}")).needs("a<2"));
    }
    assert_eq!(registry(releases).pins(&task(&["a", "b"])), ["a 1", "b 9"]);
}

#[test]
fn one_of_two_packages_that_own_the_same_files_stands_in_for_both() {
    let registry = registry([wheel("opencv-python 4"), wheel("opencv-python-headless 4")]);
    let task = task(&["opencv-python-headless", "opencv-python"]);
    assert_eq!(registry.pins(&task), ["opencv-python 4"]);
}

#[test]
fn a_gpu_package_is_an_error_while_the_gpu_is_unknown() {
    let registry = registry([wheel("torch 3").cuda("12.4")]);
    let mut task = task(&["torch"]);
    task.target.hardware.gpus.clear();
    task.mode = SolveMode::GpuUnknown;
    assert_eq!(registry.solve(&task).unwrap_err().code, ErrorCode::NoGpu);
}

#[test]
fn ignoring_the_hardware_takes_a_build_that_would_not_run() {
    let registry = registry([wheel("torch 4").kernels("12.4", "9.0")]);
    let mut task = task(&["torch"]);
    task.mode = SolveMode::AnyHardware;
    assert_eq!(registry.pins(&task), ["torch 4"]);
}
