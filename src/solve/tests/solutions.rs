//! What a solution says about its pins, and what it warns of.

use std::sync::Arc;

use super::registry::{Registry, name, registry, requirement, task, wheel};
use crate::model::{ExtraOrGroup, WarningCode};
use crate::solve::{Root, Solution};

fn warning_codes(solution: &Solution) -> Vec<WarningCode> {
    let warnings = solution.warnings.iter();
    warnings.map(|warning| warning.code.clone()).collect()
}

fn torch_with_a_library_that_cannot_run(requirement: &str) -> Registry {
    registry([
        wheel("nvidia-nccl-cu12 2").kernels("12.4", "9.0"),
        wheel("torch 3").cuda("12.4").needs(requirement),
    ])
}

#[test]
fn a_library_that_its_framework_pins_only_warns() {
    let registry = torch_with_a_library_that_cannot_run("nvidia-nccl-cu12==2");
    let solution = registry.solution(&task(&["torch"]));
    assert!(solution.pins[0].framework_pin);
    assert_eq!(warning_codes(&solution), [WarningCode::Partial]);
}

#[test]
fn a_library_that_its_framework_only_bounds_must_run() {
    let registry = torch_with_a_library_that_cannot_run("nvidia-nccl-cu12>=2");
    assert!(registry.solve(&task(&["torch"])).unwrap().is_err());
}

#[test]
fn a_constraint_is_no_framework_pin() {
    let registry = registry([wheel("a 1"), wheel("torch 3").cuda("12.4").needs("a")]);
    let mut task = task(&["torch"]);
    task.policy.constraints.push(requirement("a==1"));
    assert!(!registry.solution(&task).pins[0].framework_pin);
}

#[test]
fn a_pin_names_its_extra_only_if_the_project_does_not_need_it_too() {
    let registry = registry([wheel("a 1"), wheel("b 1").needs("a")]);
    let extra = ExtraOrGroup::Extra("x".parse().unwrap());
    let mut task = task(&["a"]);
    task.roots.push(Root {
        owner: Some(extra.clone()),
        requirement: requirement("b"),
    });
    let pins = registry.solution(&task).pins;
    assert!(pins[0].only.is_empty());
    assert_eq!(pins[1].only, [extra].into());
}

#[test]
fn a_member_is_asked_for_by_its_familys_name() {
    let registry = registry([wheel("cupy-cuda12x 14").cuda("12.4")]);
    let solution = registry.solution(&task(&["cupy"]));
    assert_eq!(solution.pins[0].asked_as, [name("cupy")].into());
}

#[test]
fn a_members_note_is_an_advisory_of_its_pin() {
    let registry = registry([wheel("tensorflow 2.4").cuda("12.4")]);
    let solution = registry.solution(&task(&["tensorflow"]));
    assert_eq!(warning_codes(&solution), [WarningCode::Advisory]);
    assert_eq!(solution.pins[0].advisories, solution.warnings);
}

#[test]
fn a_pin_knows_that_the_hardware_holds_it_back() {
    let registry = registry([
        wheel("torch 3").cuda("12.4"),
        wheel("torch 4").kernels("12.4", "9.0"),
    ]);
    let pin = &registry.solution(&task(&["torch"])).pins[0];
    assert!(pin.has_newer && pin.newer_is_incompatible);
}

#[test]
fn a_newer_release_that_needs_a_later_patch_of_python_is_noticed() {
    let range = Arc::new(">=3.12.4".parse().unwrap());
    let newer = wheel("a 2").with_listing(|file| file.requires_python = Some(Arc::clone(&range)));
    let solution = registry([wheel("a 1"), newer]).solution(&task(&["a"]));
    assert!(solution.wants_patch);
}

#[test]
fn passing_over_malformed_metadata_warns() {
    let registry = registry([wheel("a 1"), wheel("a 2").malformed()]);
    let solution = registry.solution(&task(&["a"]));
    assert_eq!(warning_codes(&solution), [WarningCode::Unreadable]);
}

#[test]
fn below_lists_each_dependency_once_and_the_nearest_first() {
    let registry = registry([
        wheel("a 1").needs("c"),
        wheel("b 1").needs("a").needs("c"),
        wheel("c 1").needs("b"),
    ]);
    let solution = registry.solution(&task(&["a"]));
    let below = solution.below(&solution.pins[0]);
    let names: Vec<_> = below.map(|pin| pin.name().as_str()).collect();
    assert_eq!(names, ["c", "b"]);
}
