//! Bounds that hold only if something else brings their package in.

use super::registry::{Registry, Release, registry, requirement, task, wheel};
use crate::model::WarningCode;
use crate::solve::SolverTask;

fn works_with(release: &str, torch: &str) -> Release {
    wheel(release).needs(&format!("torch{torch}; extra == 'torch'"))
}

fn with_torch(more: impl IntoIterator<Item = Release>) -> Registry {
    let torch = ["torch 2.5", "torch 2.10"].map(|release| wheel(release).cuda("12.4"));
    registry(torch.into_iter().chain(more))
}

fn mismatches(registry: &Registry, task: &SolverTask) -> usize {
    let warnings = registry.solution(task).warnings.into_iter();
    warnings
        .filter(|warning| warning.code == WarningCode::CompanionMismatch)
        .count()
}

#[test]
fn a_bound_holds_for_a_dependencys_dependency() {
    let registry = with_torch([
        wheel("app 1").needs("a").needs("torch<2.6"),
        works_with("a 1", ">=2"),
        works_with("a 2", ">=2.6"),
    ]);
    assert_eq!(
        registry.pins(&task(&["app"])),
        ["a 1", "app 1", "torch 2.5"]
    );
}

#[test]
fn a_cap_is_not_escaped_by_way_of_an_older_release() {
    let registry = with_torch([works_with("a 1", ""), works_with("a 2", "<2.6")]);
    let task = task(&["a", "torch==2.10"]);
    assert_eq!(registry.pins(&task), ["a 2", "torch 2.10"]);
    assert_eq!(mismatches(&registry, &task), 1);
}

#[test]
fn one_waived_bound_leaves_the_others_in_force() {
    let registry = with_torch([
        works_with("a 1", ">=2.6"),
        works_with("b 1", ">=2"),
        works_with("b 2", ">=2.6"),
    ]);
    let pins = registry.pins(&task(&["a", "b", "torch==2.5"]));
    assert_eq!(pins, ["a 1", "b 1", "torch 2.5"]);
}

#[test]
fn a_package_that_pins_both_partners_is_not_held_back_over_them() {
    let registry = with_torch([
        wheel("app 1"),
        wheel("app 2").needs("a==1").needs("torch==2.5"),
        works_with("a 1", ">=2.6"),
    ]);
    assert_eq!(
        registry.pins(&task(&["app"])),
        ["a 1", "app 2", "torch 2.5"]
    );
}

#[test]
fn the_catalogs_bound_refuses_only_a_direct_dependency() {
    let registry = with_torch([wheel("app 1").needs("torchcodec"), wheel("torchcodec 1.0")]);
    assert_eq!(mismatches(&registry, &task(&["app"])), 1);
    let explanation = registry.explanation(&task(&["torchcodec"])).join("\n");
    assert!(
        explanation.contains("needs torch>=2.11 (by the catalog)"),
        "{explanation}"
    );
}

#[test]
fn an_override_lifts_the_bounds_on_its_package() {
    let registry = with_torch([wheel("torchcodec 1.0")]);
    let mut task = task(&["torchcodec"]);
    task.policy.overrides.push(requirement("torch==2.10"));
    assert_eq!(mismatches(&registry, &task), 0);
}

/// The steps for `size` packages whose newest release torch 2.5 breaks. Each has `oldest` too.
fn steps(size: usize, oldest: &str) -> usize {
    let mut roots = vec!["torch==2.5".to_owned()];
    let mut releases = Vec::new();
    for number in 0..size {
        releases.push(works_with(&format!("p{number} 1"), oldest));
        releases.push(works_with(&format!("p{number} 2"), ">=2.6"));
        roots.push(format!("p{number}"));
    }
    with_torch(releases).solution(&task(&roots)).effort.steps
}

#[test]
fn the_steps_grow_linearly_whether_the_bounds_are_kept_or_waived() {
    for oldest in [">=2", ">=2.6"] {
        let small = steps(200, oldest);
        let large = steps(400, oldest);
        assert!(10 * large <= 22 * small, "{small} steps, then {large}");
    }
}
