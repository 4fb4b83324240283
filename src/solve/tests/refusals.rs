//! How a refusal is explained.

use super::registry::{files, registry, requirement, sentences, task, wheel};
use crate::error::ErrorCode;

#[test]
fn a_conflict_is_told_as_the_requirements_that_make_it() {
    let registry = registry([wheel("a 1").needs("b<2"), wheel("b 1"), wheel("b 2")]);
    assert_eq!(
        registry.explanation(&task(&["a", "b>=2"])),
        [
            "the project needs a",
            "the project needs b>=2",
            "a 1 needs b<2"
        ]
    );
}

#[test]
fn a_missing_package_is_named() {
    assert_eq!(
        registry([]).explanation(&task(&["a"])),
        ["the project needs a, and no index has a"]
    );
}

#[test]
fn a_missing_release_comes_with_the_newest_one() {
    assert_eq!(
        registry([wheel("a 1")]).explanation(&task(&["a>=2"])),
        ["the project needs a>=2, and there is no such release (the newest is 1)"]
    );
}

#[test]
fn releases_that_lack_the_same_kernels_share_a_line() {
    let registry = registry([
        wheel("torch 3").kernels("12.4", "8.6"),
        wheel("torch 4").kernels("12.4", "9.0"),
    ]);
    assert_eq!(
        registry.explanation(&task(&["torch"])),
        ["torch 3 and 4 have no kernels for 8.0 (the oldest they serve is 8.6)"]
    );
}

#[test]
fn the_headline_leaves_out_a_driver_that_is_not_to_blame() {
    let registry = registry([wheel("torch 3").kernels("12.4", "9.0")]);
    assert_eq!(
        registry.refusal(&task(&["torch"])).headline,
        "no build of torch runs on a GPU of compute capability 8.0 with Python 3.12"
    );
}

#[test]
fn the_headline_names_a_driver_that_is_too_old() {
    let registry = registry([wheel("torch 3").cuda("13.0")]);
    assert_eq!(
        registry.refusal(&task(&["torch"])).headline,
        "no build of torch runs on a GPU of compute capability 8.0 with driver 570 \
         and Python 3.12"
    );
}

#[test]
fn builds_that_disagree_say_what_they_are_built_for() {
    let registry = registry([
        wheel("torch 3").cuda("12.1"),
        wheel("torchvision 0.20").cuda("12.4"),
    ]);
    assert_eq!(
        registry.explanation(&task(&["torch", "torchvision"]))[2..],
        [
            "torch 3 is built for CUDA 12.1",
            "torchvision 0.20 is built for CUDA 12.4"
        ]
    );
}

#[test]
fn a_plural_verb_leaves_the_name_xxhash_alone() {
    let url = "xxhash @ https://example.org/xxhash.zip";
    let registry = registry([wheel("a 1").needs(url), wheel("a 2").needs(url)]);
    assert_eq!(
        registry.explanation(&task(&["a"])),
        ["a 1 and 2 need xxhash from a URL, which the manifest must name too"]
    );
}

#[test]
fn a_release_that_needs_another_version_of_itself_is_unusable() {
    let registry = registry([wheel("a 1").needs("a>1")]);
    assert_eq!(
        registry.explanation(&task(&["a"])),
        ["a 1 needs another version of itself"]
    );
}

#[test]
fn a_long_chain_is_cut_short_and_its_cause_is_kept() {
    let mut releases = vec![wheel("p20 1").yanked()];
    for link in 0..20 {
        releases.push(wheel(&format!("p{link} 1")).needs(&format!("p{}", link + 1)));
    }
    assert_eq!(
        registry(releases).explanation(&task(&["p0"]))[10..],
        ["… and 11 more like these", "p20 1 has been yanked"]
    );
}

#[test]
fn malformed_metadata_that_leaves_no_way_out_is_an_error() {
    let registry = registry([wheel("a 1").malformed()]);
    let error = registry.solve(&task(&["a"])).unwrap_err();
    assert_eq!(error.code, ErrorCode::BadMetadata);
}

#[test]
fn the_error_for_malformed_metadata_is_of_the_file_that_leaves_no_way_out() {
    let registry = registry([
        wheel("a 1").malformed(),
        wheel("b 1").needs("a"),
        wheel("b 2").needs("a"),
        wheel("y 1"),
        wheel("y 2").malformed(),
    ]);
    let error = registry.solve(&task(&["y", "b"])).unwrap_err();
    assert_eq!(error.message, "a 1: malformed");
}

#[test]
fn a_requirement_and_the_constraint_against_it_are_both_named() {
    let needing = ["a 1", "a 2"].map(|release| wheel(release).needs("b>=2"));
    let registry = registry(needing.into_iter().chain([wheel("b 1"), wheel("b 2")]));
    let mut task = task(&["a"]);
    task.policy.constraints.push(requirement("b<2"));
    assert_eq!(
        registry.explanation(&task),
        [
            "the project needs a",
            "a 1 and 2 need b<2 (a constraint) and b>=2"
        ]
    );
}

#[test]
fn python_is_mentioned_by_a_missing_wheel_and_by_metadata() {
    let without_wheel = files("a 1", &["-cp38-cp38-manylinux_2_17_x86_64.whl"]);
    for release in [without_wheel, wheel("a 1").needs_python(">=3.13")] {
        assert!(registry([release]).refusal(&task(&["a"])).mentions_python());
    }
}

#[test]
fn python_is_not_mentioned_by_a_package_named_after_it() {
    let refusal = registry([]).refusal(&task(&["Python-Dateutil"]));
    assert!(!refusal.mentions_python());
}

#[test]
fn a_root_is_left_out_of_the_line_that_it_shares() {
    let refusal = registry([wheel("a 1"), wheel("a 2")]).refusal(&task(&["a<2", "a>1"]));
    let lines = refusal.lines_without(&requirement("a>1"));
    assert_eq!(sentences(&lines), ["the project needs a<2"]);
}

#[test]
fn a_roots_own_line_is_left_out_whole() {
    let refusal = registry([wheel("a 1"), wheel("a 2").yanked()]).refusal(&task(&["a>1"]));
    let lines = refusal.lines_without(&requirement("a>1"));
    assert_eq!(sentences(&lines), ["a 2 has been yanked"]);
}

#[test]
fn a_root_that_no_release_meets_keeps_its_line() {
    let refusal = registry([wheel("a 1")]).refusal(&task(&["a>1"]));
    assert_eq!(
        sentences(&refusal.lines_without(&requirement("a>1"))),
        ["the project needs a>1, and there is no such release (the newest is 1)"]
    );
}

#[test]
fn the_body_aligns_the_predicates() {
    let refusal = registry([wheel("a 1").yanked()]).refusal(&task(&["a>=1"]));
    assert_eq!(
        refusal.body(),
        "the project  needs a>=1\na 1          has been yanked"
    );
}
