//! Constraints, overrides, `exclude` and `no-binary`, where a package goes by more than one name.

use super::registry::{Registry, files, name, registry, requirement, task, wheel};
use crate::model::PackageSelection;
use crate::solve::SolverTask;

/// cupy 14.0 and 14.1 for CUDA 11 and 12, and a package that asks for the second by its own name.
fn cupy() -> Registry {
    registry([
        wheel("cupy-cuda11x 14.0").cuda("11.8"),
        wheel("cupy-cuda11x 14.1").cuda("11.8"),
        wheel("cupy-cuda12x 14.0").cuda("12.4"),
        wheel("cupy-cuda12x 14.1").cuda("12.4"),
        wheel("app 1").needs("cupy-cuda12x"),
        wheel("modern 1").needs("cupy-cuda12x>=14.1"),
    ])
}

/// It leaves out the libraries that cupy-cuda11x brings.
fn cupy_task(roots: &[&str]) -> SolverTask {
    let mut task = task(roots);
    let libraries = "cuda-runtime cuda-nvrtc cublas cufft curand cusolver cusparse".split(' ');
    let libraries = libraries.map(|library| name(&format!("nvidia-{library}-cu11")));
    task.policy.exclude.extend(libraries);
    task
}

fn constrained(roots: &[&str], constraint: &str) -> SolverTask {
    let mut task = cupy_task(roots);
    task.policy.constraints.push(requirement(constraint));
    task
}

fn overridden(roots: &[&str], replacement: &str) -> SolverTask {
    let mut task = cupy_task(roots);
    task.policy.overrides.push(requirement(replacement));
    task
}

fn excluding(roots: &[&str], excluded: &str) -> SolverTask {
    let mut task = cupy_task(roots);
    task.policy.exclude.insert(name(excluded));
    task
}

#[test]
fn a_constraint_on_a_member_takes_its_older_release_and_not_another_member() {
    let task = constrained(&["cupy"], "cupy-cuda12x<14.1");
    assert_eq!(cupy().pins(&task), ["cupy-cuda12x 14.0"]);
}

#[test]
fn a_constraint_on_a_member_that_is_not_chosen_changes_nothing() {
    let task = constrained(&["cupy"], "cupy-cuda11x<14.1");
    assert_eq!(cupy().pins(&task), ["cupy-cuda12x 14.1"]);
}

#[test]
fn a_constraint_on_a_family_binds_a_member_that_is_asked_for_by_name() {
    let task = constrained(&["app"], "cupy<14.1");
    assert_eq!(cupy().pins(&task), ["app 1", "cupy-cuda12x 14.0"]);
}

#[test]
fn a_refusal_names_the_constraint_on_a_member() {
    let registry = registry([
        wheel("cupy-cuda12x 14.0").cuda("12.4"),
        wheel("cupy-cuda12x 14.1").cuda("12.4"),
    ]);
    let task = constrained(&["cupy>=14.1"], "cupy-cuda12x<14.1");
    let explanation = registry.explanation(&task).join("\n");
    assert!(
        explanation.contains("cupy-cuda12x<14.1 (a constraint)"),
        "{explanation}"
    );
}

#[test]
fn a_refusal_involves_the_family_whose_constraint_binds_a_member() {
    let refusal = cupy().refusal(&constrained(&["modern"], "cupy<14.1"));
    assert!(refusal.involved.contains(&name("cupy")));
}

#[test]
fn an_override_on_a_member_replaces_the_requirement_on_its_family() {
    let task = overridden(&["cupy>=14.1"], "cupy-cuda12x==14.0");
    assert_eq!(cupy().pins(&task), ["cupy-cuda12x 14.0"]);
}

#[test]
fn an_override_on_a_family_replaces_a_requirement_on_its_member() {
    let task = overridden(&["modern"], "cupy==14.0");
    assert_eq!(cupy().pins(&task), ["cupy-cuda12x 14.0", "modern 1"]);
}

#[test]
fn an_override_that_drops_the_familys_name_leaves_a_member_alone() {
    let task = overridden(&["app", "cupy"], "cupy; sys_platform == 'never'");
    assert_eq!(cupy().pins(&task), ["app 1", "cupy-cuda12x 14.1"]);
}

#[test]
fn a_family_whose_suitable_member_is_excluded_brings_nothing() {
    assert!(
        cupy()
            .pins(&excluding(&["cupy"], "cupy-cuda12x"))
            .is_empty()
    );
}

#[test]
fn excluding_another_member_changes_nothing() {
    let task = excluding(&["cupy"], "cupy-cuda11x");
    assert_eq!(cupy().pins(&task), ["cupy-cuda12x 14.1"]);
}

#[test]
fn excluding_the_familys_name_keeps_a_member_that_is_asked_for_by_name() {
    let task = excluding(&["cupy", "cupy-cuda12x"], "cupy");
    assert_eq!(cupy().pins(&task), ["cupy-cuda12x 14.1"]);
}

#[test]
fn no_binary_on_a_member_takes_its_source_archive() {
    let registry = registry([files(
        "cupy-cuda12x 14.1",
        &["-py3-none-any.whl", ".tar.gz"],
    )]);
    let mut task = task(&["cupy"]);
    task.policy.no_binary = PackageSelection::Only([name("cupy-cuda12x")].into());
    assert!(registry.solution(&task).pins[0].file.wheel.is_none());
}

#[test]
fn a_pin_on_a_family_takes_its_members_yanked_release() {
    let registry = registry([wheel("cupy-cuda12x 14.0").cuda("12.4").yanked()]);
    assert_eq!(registry.pins(&task(&["cupy==14.0"])), ["cupy-cuda12x 14.0"]);
}

fn opencv() -> Registry {
    let endings = ["-py3-none-any.whl", ".tar.gz"];
    registry([
        files("opencv-python 4", &endings),
        files("opencv-python 5", &endings),
        files("opencv-python-headless 4", &endings),
        files("opencv-python-headless 5", &endings),
    ])
}

#[test]
fn a_constraint_on_a_replaced_package_binds_its_stand_in() {
    let roots = ["opencv-python", "opencv-python-headless"];
    let task = constrained(&roots, "opencv-python-headless<5");
    assert_eq!(opencv().pins(&task), ["opencv-python 4"]);
}

#[test]
fn an_override_on_a_stand_in_replaces_requirements_on_what_it_stands_in_for() {
    let roots = ["opencv-python", "opencv-python-headless>=5"];
    let task = overridden(&roots, "opencv-python==4");
    assert_eq!(opencv().pins(&task), ["opencv-python 4"]);
}

#[test]
fn an_excluded_package_stands_in_for_none() {
    let task = excluding(
        &["opencv-python", "opencv-python-headless"],
        "opencv-python",
    );
    assert_eq!(opencv().pins(&task), ["opencv-python-headless 5"]);
}

#[test]
fn no_binary_on_a_replaced_package_builds_its_stand_in() {
    let mut task = task(&["opencv-python", "opencv-python-headless"]);
    task.policy.no_binary = PackageSelection::Only([name("opencv-python-headless")].into());
    assert!(opencv().solution(&task).pins[0].file.wheel.is_none());
}
