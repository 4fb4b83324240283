//! What the packages of one environment must agree on.

use super::registry::{registry, requirement, task, wheel};

#[test]
fn a_companion_takes_the_frameworks_cuda_minor() {
    let registry = registry([
        wheel("torch 3").cuda("12.1"),
        wheel("torchvision 0.20+cu121").cuda("12.1"),
        wheel("torchvision 0.20+cu124").cuda("12.4"),
    ]);
    let pins = registry.pins(&task(&["torch", "torchvision"]));
    assert_eq!(pins, ["torch 3", "torchvision 0.20+cu121"]);
}

#[test]
fn an_extension_needs_only_the_frameworks_cuda_major() {
    let registry = registry([
        wheel("torch 3+cu118").cuda("11.8"),
        wheel("torch 4+cu124").cuda("12.4"),
        wheel("xformers 1").cuda("11.7"),
    ]);
    let pins = registry.pins(&task(&["torch", "xformers"]));
    assert_eq!(pins, ["torch 3+cu118", "xformers 1"]);
}

#[test]
fn an_extension_and_the_framework_share_a_cxx_abi() {
    let with_abi = |release, is_cxx11| {
        let release = wheel(release).cuda("12.4");
        release.with_facts(|facts| facts.cxx11abi = Some(is_cxx11))
    };
    let registry = registry([
        with_abi("torch 3", false),
        with_abi("torch 4", true),
        with_abi("xformers 1", false),
    ]);
    let pins = registry.pins(&task(&["torch", "xformers"]));
    assert_eq!(pins, ["torch 3", "xformers 1"]);
}

#[test]
fn a_build_for_one_torch_minor_accepts_its_patch_releases() {
    let registry = registry([
        wheel("a 1").with_facts(|facts| facts.built_for = Some("2.4".parse().unwrap())),
        wheel("torch 2.4.1").cuda("12.4"),
        wheel("torch 2.5.0").cuda("12.4"),
    ]);
    assert_eq!(registry.pins(&task(&["a"])), ["a 1", "torch 2.4.1"]);
}

#[test]
fn a_build_that_disagrees_is_never_waited_for() {
    let registry = registry([
        wheel("torch 3").cuda("12.1"),
        wheel("torchvision 0.20").cuda("12.1"),
        wheel("torchvision 0.21").cuda("12.4"),
    ]);
    registry.solution(&task(&["torch", "torchvision"]));
    assert_eq!(*registry.decided.borrow(), ["torch 3", "torchvision 0.20"]);
}

#[test]
fn the_catalogs_constraint_caps_a_package_without_bringing_it() {
    let registry = registry([
        wheel("numpy 1.26"),
        wheel("numpy 2.0"),
        wheel("torch 2.2").cuda("12.1"),
    ]);
    assert_eq!(registry.pins(&task(&["torch"])), ["torch 2.2"]);
    let pins = registry.pins(&task(&["numpy", "torch"]));
    assert_eq!(pins, ["numpy 1.26", "torch 2.2"]);
}

#[test]
fn an_override_lifts_the_catalogs_constraint() {
    let registry = registry([wheel("numpy 2.0"), wheel("torch 2.2").cuda("12.1")]);
    let mut task = task(&["numpy", "torch"]);
    task.policy.overrides.push(requirement("numpy>=2"));
    assert_eq!(registry.pins(&task), ["numpy 2.0", "torch 2.2"]);
}

#[test]
fn a_family_takes_the_member_for_the_frameworks_cuda_major() {
    let registry = registry([
        wheel("cupy-cuda12x 14").cuda("12.4"),
        wheel("cupy-cuda13x 14").cuda("13.0"),
        wheel("torch 3").cuda("12.4"),
    ]);
    let mut task = task(&["cupy", "torch"]);
    task.target.hardware.driver = Some("580".parse().unwrap());
    assert_eq!(registry.pins(&task), ["cupy-cuda12x 14", "torch 3"]);
}
