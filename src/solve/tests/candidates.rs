//! Which build of a package is preferred, and which of its files.

use super::registry::{files, name, registry, task, wheel};
use crate::model::{IndexName, PackageSelection};
use crate::solve::PreferredBuild;

const PURE_WHEEL: &str = "-py3-none-any.whl";
const LINUX_WHEEL: &str = "-cp312-cp312-manylinux_2_17_x86_64.whl";
const OLD_PYTHON_WHEEL: &str = "-cp38-cp38-manylinux_2_17_x86_64.whl";
const NEW_GLIBC_WHEEL: &str = "-cp312-cp312-manylinux_2_99_x86_64.whl";
const SOURCE: &str = ".tar.gz";

#[test]
fn the_newest_stable_release_is_preferred_to_a_later_prerelease() {
    let registry = registry([wheel("a 1"), wheel("a 2"), wheel("a 3rc1")]);
    assert_eq!(registry.pins(&task(&["a"])), ["a 2"]);
}

#[test]
fn the_locked_release_is_preferred_to_a_newer_one() {
    let registry = registry([wheel("a 1"), wheel("a 2")]);
    let mut task = task(&["a"]);
    let locked = PreferredBuild {
        version: "1".parse().unwrap(),
        index: IndexName::Default,
    };
    task.preferences.locked.insert(name("a"), locked);
    assert_eq!(registry.pins(&task), ["a 1"]);
}

#[test]
fn another_targets_release_is_shared_only_where_the_gpu_has_no_say() {
    let registry = registry([
        wheel("a 1"),
        wheel("a 2"),
        wheel("torch 3").cuda("12.4"),
        wheel("torch 4").cuda("12.4"),
    ]);
    let mut task = task(&["a", "torch"]);
    task.preferences.shared = [
        (name("a"), "1".parse().unwrap()),
        (name("torch"), "3".parse().unwrap()),
    ]
    .into();
    assert_eq!(registry.pins(&task), ["a 1", "torch 4"]);
}

#[test]
fn a_release_without_kernels_for_the_gpu_is_passed_over() {
    let registry = registry([
        wheel("torch 3").cuda("12.4"),
        wheel("torch 4").kernels("12.4", "9.0"),
    ]);
    assert_eq!(registry.pins(&task(&["torch"])), ["torch 3"]);
}

#[test]
fn the_variant_with_the_newest_toolkit_that_the_driver_supports_is_preferred() {
    let registry = registry([
        wheel("torch 3+cu118").cuda("11.8"),
        wheel("torch 3+cu126").cuda("12.6"),
        wheel("torch 3+cu129").cuda("12.9"),
    ]);
    assert_eq!(registry.pins(&task(&["torch"])), ["torch 3+cu126"]);
}

#[test]
fn the_cuda_pin_chooses_the_variant() {
    let registry = registry([
        wheel("torch 3+cu118").cuda("11.8"),
        wheel("torch 3+cu126").cuda("12.6"),
    ]);
    let mut task = task(&["torch"]);
    task.policy.cuda = Some("11.8".parse().unwrap());
    assert_eq!(registry.pins(&task), ["torch 3+cu118"]);
}

#[test]
fn a_cpu_target_prefers_a_cpu_build_to_a_newer_gpu_build() {
    let registry = registry([wheel("torch 3+cpu"), wheel("torch 4").cuda("12.4")]);
    let mut task = task(&["torch"]);
    task.target.hardware.gpus.clear();
    assert_eq!(registry.pins(&task), ["torch 3+cpu"]);
}

#[test]
fn a_yanked_release_is_taken_only_when_pinned() {
    let registry = registry([wheel("a 1"), wheel("a 2").yanked()]);
    assert_eq!(registry.pins(&task(&["a"])), ["a 1"]);
    assert_eq!(registry.pins(&task(&["a==2"])), ["a 2"]);
}

#[test]
fn exclude_newer_passes_over_later_uploads() {
    let uploaded = "2024-06-01T00:00:00Z".parse().unwrap();
    let late = wheel("a 2").with_listing(|file| file.uploaded = Some(uploaded));
    let mut task = task(&["a"]);
    task.policy.exclude_newer = Some("2024-01-01".parse().unwrap());
    assert_eq!(registry([wheel("a 1"), late]).pins(&task), ["a 1"]);
}

#[test]
fn the_wheel_with_the_most_specific_tags_is_chosen() {
    let registry = registry([files("a 1", &[LINUX_WHEEL, PURE_WHEEL, SOURCE])]);
    let solution = registry.solution(&task(&["a"]));
    assert_eq!(solution.pins[0].file.name, format!("a-1{LINUX_WHEEL}"));
}

#[test]
fn no_binary_chooses_the_source_archive() {
    let registry = registry([files("a 1", &[PURE_WHEEL, SOURCE])]);
    let mut task = task(&["a"]);
    task.policy.no_binary = PackageSelection::All;
    assert_eq!(registry.solution(&task).pins[0].file.name, "a-1.tar.gz");
}

#[test]
fn a_release_without_a_wheel_for_this_python_is_built() {
    let registry = registry([wheel("a 1"), files("a 2", &[OLD_PYTHON_WHEEL, SOURCE])]);
    assert_eq!(registry.pins(&task(&["a"])), ["a 2"]);
}

#[test]
fn a_release_whose_wheel_needs_a_newer_glibc_is_not_built() {
    let registry = registry([wheel("a 1"), files("a 2", &[NEW_GLIBC_WHEEL, SOURCE])]);
    assert_eq!(registry.pins(&task(&["a"])), ["a 1"]);
}

#[test]
fn a_package_that_ships_gpu_wheels_is_not_built() {
    let registry = registry([wheel("a 1").cuda("12.4"), files("a 2", &[SOURCE])]);
    assert_eq!(registry.pins(&task(&["a"])), ["a 1"]);
}
