//! How the solver's work grows with the project. It is counted in steps, and never timed.

use super::registry::{Registry, Release, registry, requirement, sentences, task, wheel};
use crate::solve::{Effort, Solution, SolverTask};

/// How many of a package's newest releases conflict. It is enough to have it moved ahead.
const CONFLICTING: usize = 8;

fn names(prefix: &str, count: usize) -> Vec<String> {
    (0..count)
        .map(|number| format!("{prefix}{number}"))
        .collect()
}

/// Releases 1 to `count`, each as `describe` has it.
fn releases(
    name: &str,
    count: usize,
    describe: impl Fn(Release, usize) -> Release,
) -> Vec<Release> {
    (1..=count)
        .map(|number| describe(wheel(&format!("{name} {number}")), number))
        .collect()
}

/// All but its first release need `needs`.
fn conflicting(name: &str, needs: &str) -> Vec<Release> {
    releases(name, CONFLICTING + 1, |release, number| match number {
        1 => release,
        _ => release.needs(needs),
    })
}

/// Packages whose newest releases need `base>=2`, and `more`.
fn fan(size: usize, more: impl IntoIterator<Item = Release>) -> Registry {
    let mut all = vec![wheel("base 0"), wheel("base 1"), wheel("base 2")];
    for name in names("p", size) {
        all.extend(conflicting(&name, "base>=2"));
    }
    registry(all.into_iter().chain(more))
}

/// The task that needs the packages of [`fan`], and then `last`.
fn fan_task(size: usize, last: &[&str]) -> SolverTask {
    let mut roots = names("p", size);
    roots.extend(last.iter().map(ToString::to_string));
    task(&roots)
}

fn version(solution: &Solution, name: &str) -> String {
    let pin = solution.get(&name.parse().unwrap()).unwrap();
    pin.build().version.to_string()
}

fn waits_for_metadata(registry: &Registry) -> usize {
    registry.decided.borrow().len()
}

/// Twice the size may take little more than twice the steps.
fn assert_linear(size: usize, effort_at: impl Fn(usize) -> Effort) {
    let small = effort_at(size).steps;
    let large = effort_at(2 * size).steps;
    assert!(10 * large <= 22 * small, "{small} steps, then {large}");
}

#[test]
fn packages_that_the_projects_pin_holds_back_cost_no_restart() {
    for size in [300, 1000] {
        let effort = fan(size, []).solution(&fan_task(size, &["base==1"])).effort;
        assert!(
            effort.restarts == 0 && effort.steps <= size * 10,
            "{effort}"
        );
    }
}

#[test]
fn a_bound_that_leaves_several_releases_costs_no_restart_either() {
    let solution = fan(100, []).solution(&fan_task(100, &["base<2"]));
    assert_eq!(solution.effort.restarts, 0);
}

#[test]
fn a_pin_in_a_constraint_takes_one_step_for_each_release() {
    let mut task = fan_task(100, &[]);
    task.policy.constraints.push(requirement("base==1"));
    let effort = fan(100, []).solution(&task).effort;
    assert!(effort.steps <= 100 * 10, "{effort}");
}

#[test]
fn a_pin_in_every_release_of_the_last_dependency_is_learned_once() {
    let pinning = releases("z", 10, |release, _| release.needs("base==1"));
    let effort = fan(100, pinning).solution(&fan_task(100, &["z"])).effort;
    assert!(effort.restarts <= 2 && effort.steps <= 100 * 20, "{effort}");
}

#[test]
fn a_pin_two_dependencies_down_takes_linear_work() {
    assert_linear(100, |size| {
        let mut more = releases("y", 3, |release, _| release.needs("z"));
        more.extend(releases("z", 3, |release, _| release.needs("base==1")));
        fan(size, more).solution(&fan_task(size, &["y"])).effort
    });
}

#[test]
fn a_conflict_after_many_held_back_packages_undoes_them_only_once() {
    assert_linear(100, |size| {
        let late = [
            wheel("y 1").needs("base>=2"),
            wheel("z 1"),
            wheel("z 2").needs("y"),
        ];
        let task = fan_task(size, &["base==1", "z"]);
        fan(size, late).solution(&task).effort
    });
}

#[test]
fn a_fan_without_a_solution_is_refused_in_linear_work() {
    assert_linear(100, |size| {
        let hopeless = releases("z", 9, |release, _| release.needs("base>=2"));
        let task = fan_task(size, &["base==1", "z"]);
        *fan(size, hopeless).refusal(&task).effort
    });
}

/// Each package needs the same release of its helper, and it is the helpers that need `base>=2`.
fn fan_through_helpers(size: usize, more: impl IntoIterator<Item = Release>) -> Registry {
    let mut all = vec![wheel("base 1"), wheel("base 2")];
    for name in names("p", size) {
        let helper = format!("{name}h");
        all.extend(conflicting(&helper, "base>=2"));
        all.extend(releases(&name, CONFLICTING + 1, |release, number| {
            release.needs(&format!("{helper}=={number}"))
        }));
    }
    registry(all.into_iter().chain(more))
}

#[test]
fn conflicts_that_each_undo_all_decisions_take_linear_work() {
    assert_linear(150, |size| {
        let task = fan_task(size, &["base==1"]);
        fan_through_helpers(size, []).solution(&task).effort
    });
}

#[test]
fn postponed_decisions_end_up_in_their_order() {
    let rivals = [
        wheel("a 1"),
        wheel("a 2"),
        wheel("z 1"),
        wheel("z 2").needs("a<2"),
    ];
    let mut task = fan_task(10, &["base==1", "z"]);
    task.roots.insert(0, requirement("a").into());
    let solution = fan_through_helpers(10, rivals)
        .solve_in_a_hurry(&task)
        .unwrap();
    assert_eq!(
        [version(&solution, "a"), version(&solution, "z")],
        ["2", "1"]
    );
}

/// In each pair, `b` gets its newest release only if it is moved ahead of `a`.
fn pairs(size: usize) -> Solution {
    let mut all = Vec::new();
    for number in 0..size {
        all.extend(releases(&format!("a{number}"), 2, |release, _| release));
        all.extend(conflicting(&format!("b{number}"), &format!("a{number}<2")));
    }
    registry(all).solution(&task(&[names("a", size), names("b", size)].concat()))
}

#[test]
fn many_stuck_packages_share_their_restarts() {
    assert_linear(200, |size| pairs(size).effort);
}

#[test]
fn each_of_many_stuck_packages_gets_its_newest_release() {
    let solution = pairs(300);
    for name in names("b", 300) {
        assert_eq!(version(&solution, &name), "9", "{name}");
    }
}

/// Each release of `a` needs the same of `b`, and `c` pins the second of `b`.
fn lockstep(size: usize) -> Registry {
    let a = releases("a", size, |release, number| {
        release.needs(&format!("b=={number}"))
    });
    let b = releases("b", size, |release, _| release);
    registry(
        [a, b, vec![wheel("c 1").needs("b==2")]]
            .into_iter()
            .flatten(),
    )
}

#[test]
fn packages_in_lockstep_take_one_step_for_each_release() {
    let solution = lockstep(2000).solution(&task(&["a", "b", "c"]));
    assert_eq!(version(&solution, "a"), "2");
    assert!(solution.effort.steps <= 2010, "{}", solution.effort);
}

#[test]
fn a_thousand_releases_that_all_fail_are_explained_in_three_lines() {
    let explanation = lockstep(1000).explanation(&task(&["a>2", "b==1"]));
    assert_eq!(explanation.len(), 3, "{explanation:?}");
}

/// Each link has two releases, which both need the next. Nothing provides the one after the last.
fn chain(size: usize) -> Vec<Release> {
    let links = (0..size).map(|link| {
        releases(&format!("p{link}"), 2, |release, _| {
            release.needs(&format!("p{}", link + 1))
        })
    });
    links.flatten().collect()
}

#[test]
fn a_long_chain_takes_one_step_for_each_link() {
    let mut all = chain(5000);
    all.push(wheel("p5000 1"));
    assert_eq!(registry(all).solution(&task(&["p0"])).effort.steps, 5002);
}

#[test]
fn a_long_chain_that_fails_at_its_end_is_refused_in_linear_work() {
    assert_linear(1000, |size| {
        *registry(chain(size)).refusal(&task(&["p0"])).effort
    });
}

#[test]
fn a_deep_proof_does_not_overflow_a_small_stack() {
    let refuse = || {
        let outcome = registry(chain(2000)).solve_in_a_hurry(&task(&["p0"]));
        sentences(&outcome.unwrap_err().lines())
    };
    let thread = std::thread::Builder::new().stack_size(256 << 10);
    let explanation = thread.spawn(refuse).unwrap().join().unwrap();
    assert_eq!(explanation[11], "… and 1990 more like these");
}

#[test]
fn many_extras_go_straight_to_the_release_that_their_package_can_have() {
    let mut all = releases("a", 100, |release, _| release);
    all.push(wheel("b 1").needs("a==1"));
    let with_extras = format!("a[{}]", names("x", 100).join(","));
    let effort = registry(all).solution(&task(&[&with_extras, "b"])).effort;
    assert!(effort.steps <= 100 * 3, "{effort}");
}

#[test]
fn a_restart_reads_no_metadata_again() {
    let mut all = vec![wheel("a 1"), wheel("a 2")];
    all.extend(conflicting("b", "a<2"));
    let registry = registry(all);
    assert_eq!(registry.solution(&task(&["a", "b"])).effort.restarts, 1);
    assert_eq!(waits_for_metadata(&registry), 2 + 4);
}
