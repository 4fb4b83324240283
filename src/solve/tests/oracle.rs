//! The solver against a SAT solver, and against laws that it must obey, on generated registries.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use varisat::{ExtendFormula, Lit};

use super::registry::{Registry, Release, registry, task, wheel};
use crate::cuda::Toolkit;
use crate::solve::{Outcome, SolverTask};

/// The primary framework, a companion, another framework, and packages without GPU code.
const NAMES: [&str; 7] = [
    "torch",
    "torchvision",
    "jax-cuda12-pjrt",
    "a",
    "b",
    "c",
    "d",
];
const COMPANION: usize = 1;
const GPU_PACKAGES: usize = 3;
const RELEASES_PER_PACKAGE: usize = 7;
const TOOLKITS: [Toolkit; 3] = [
    Toolkit::new(11, 8),
    Toolkit::new(12, 1),
    Toolkit::new(12, 4),
];

/// The number of the chosen release, for each package by its index in [`NAMES`].
type Environment = BTreeMap<usize, usize>;

/// A requirement on the releases from `low` to `high`.
#[derive(Debug, Clone, Copy)]
struct Bound {
    package: usize,
    low: usize,
    high: usize,
}

#[derive(Debug, Clone)]
struct ModelRelease {
    package: usize,
    /// From 1 up.
    number: usize,
    dependencies: Vec<Bound>,
    toolkit: Toolkit,
    runs: bool,
}

/// A registry, in terms that are simple enough to state as a SAT problem.
#[derive(Debug, Clone)]
struct Model(Vec<ModelRelease>);

fn any_bound() -> impl Strategy<Value = Bound> {
    (0..NAMES.len(), 1..=4_usize, 0..=4_usize).prop_map(|(package, low, more)| Bound {
        package,
        low,
        high: low + more,
    })
}

fn any_roots() -> impl Strategy<Value = Vec<Bound>> {
    prop::collection::vec(any_bound(), 1..5)
}

/// One release in ten was never made, and one in five has no kernels for the GPU.
fn any_model() -> impl Strategy<Value = Model> {
    let contents = (
        prop::collection::vec(any_bound(), 0..3),
        0..TOOLKITS.len(),
        prop::bool::weighted(0.8),
    );
    let slots = NAMES.len() * RELEASES_PER_PACKAGE;
    prop::collection::vec(prop::option::weighted(0.9, contents), slots).prop_map(|slots| {
        let mut releases = Vec::new();
        for (slot, contents) in slots.into_iter().enumerate() {
            if let Some((dependencies, toolkit, runs)) = contents {
                releases.push(ModelRelease {
                    package: slot / RELEASES_PER_PACKAGE,
                    number: slot % RELEASES_PER_PACKAGE + 1,
                    dependencies,
                    toolkit: TOOLKITS[toolkit],
                    runs,
                });
            }
        }
        Model(releases)
    })
}

/// The versions lie above those for which the catalog adds bounds, and below those of the
/// companion that go with any CUDA minor.
fn version(package: usize, number: usize) -> String {
    let series = if package == COMPANION { "0.20" } else { "3.0" };
    format!("{series}.{number}")
}

impl Bound {
    fn requirement(&self) -> String {
        let low = version(self.package, self.low);
        let high = version(self.package, self.high);
        format!("{}>={low},<={high}", NAMES[self.package])
    }
}

impl ModelRelease {
    fn release(&self) -> Release {
        let version = version(self.package, self.number);
        let mut release = wheel(&format!("{} {version}", NAMES[self.package]));
        for dependency in &self.dependencies {
            release = release.needs(&dependency.requirement());
        }
        if self.has_gpu_code() {
            let kernels = if self.runs { "8.0" } else { "7.0" };
            release = release.kernels(&self.toolkit.to_string(), kernels);
        }
        release
    }

    fn has_gpu_code(&self) -> bool {
        self.package < GPU_PACKAGES
    }

    fn is_chosen(&self) -> Lit {
        Lit::from_index(self.package * RELEASES_PER_PACKAGE + self.number, true)
    }

    /// `later` comes after `self` in the model.
    fn excludes(&self, later: &Self) -> bool {
        if later.package == self.package {
            true
        } else if later.package == COMPANION {
            self.toolkit != later.toolkit
        } else {
            later.has_gpu_code() && self.toolkit.major != later.toolkit.major
        }
    }
}

fn task_of(roots: &[Bound]) -> SolverTask {
    let roots: Vec<_> = roots.iter().map(Bound::requirement).collect();
    task(&roots)
}

fn environment(outcome: Outcome) -> Option<Environment> {
    let mut environment = Environment::new();
    for pin in outcome.ok()?.pins {
        let package = NAMES.iter().position(|name| *name == pin.name().as_str());
        let number = pin.candidate.release.release()[2];
        environment.insert(package.unwrap(), number as usize);
    }
    Some(environment)
}

impl Model {
    fn outcome(&self, roots: &[Bound]) -> Outcome {
        self.registry().solve(&task_of(roots)).unwrap()
    }

    fn registry(&self) -> Registry {
        registry(self.0.iter().map(ModelRelease::release))
    }

    fn solve(&self, roots: &[Bound]) -> Option<Environment> {
        environment(self.outcome(roots))
    }

    fn one_of(&self, bound: &Bound) -> Vec<Lit> {
        self.0
            .iter()
            .filter(|release| release.package == bound.package)
            .filter(|release| (bound.low..=bound.high).contains(&release.number))
            .map(ModelRelease::is_chosen)
            .collect()
    }

    /// The formula that holds of exactly the valid environments.
    fn formula(&self, roots: &[Bound]) -> varisat::Solver<'static> {
        let mut formula = varisat::Solver::new();
        for root in roots {
            formula.add_clause(&self.one_of(root));
        }
        for (position, release) in self.0.iter().enumerate() {
            let is_absent = !release.is_chosen();
            for dependency in &release.dependencies {
                let mut clause = self.one_of(dependency);
                clause.push(is_absent);
                formula.add_clause(&clause);
            }
            if release.has_gpu_code() && !release.runs {
                formula.add_clause(&[is_absent]);
            }
            for later in &self.0[position + 1..] {
                if release.excludes(later) {
                    formula.add_clause(&[is_absent, !later.is_chosen()]);
                }
            }
        }
        formula
    }

    fn is_satisfiable(&self, roots: &[Bound]) -> bool {
        self.formula(roots).solve().unwrap()
    }

    fn is_valid(&self, roots: &[Bound], environment: &Environment) -> bool {
        let mut formula = self.formula(roots);
        for release in &self.0 {
            if environment.get(&release.package) == Some(&release.number) {
                formula.add_clause(&[release.is_chosen()]);
            } else {
                formula.add_clause(&[!release.is_chosen()]);
            }
        }
        formula.solve().unwrap()
    }
}

fn config(cases: u32) -> Config {
    Config {
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Config::with_cases(cases)
    }
}

proptest! {
    #![proptest_config(config(1500))]

    #[test]
    fn a_solution_is_found_exactly_when_a_sat_solver_finds_one(
        model in any_model(),
        roots in any_roots(),
    ) {
        prop_assert_eq!(model.solve(&roots).is_some(), model.is_satisfiable(&roots));
    }

    #[test]
    fn every_solution_is_valid(model in any_model(), roots in any_roots()) {
        if let Some(environment) = model.solve(&roots) {
            prop_assert!(model.is_valid(&roots, &environment));
        }
    }

    #[test]
    fn the_shortcuts_of_a_large_solve_give_right_answers_too(
        model in any_model(),
        roots in any_roots(),
    ) {
        match environment(model.registry().solve_in_a_hurry(&task_of(&roots))) {
            Some(environment) => prop_assert!(model.is_valid(&roots, &environment)),
            None => prop_assert!(!model.is_satisfiable(&roots)),
        }
    }
}

proptest! {
    #![proptest_config(config(500))]

    #[test]
    fn solving_twice_gives_the_same_answer(model in any_model(), roots in any_roots()) {
        prop_assert_eq!(model.solve(&roots), model.solve(&roots));
    }

    #[test]
    fn every_refusal_takes_one_to_twelve_lines(model in any_model(), roots in any_roots()) {
        if let Err(refusal) = model.outcome(&roots) {
            prop_assert!((1..=12).contains(&refusal.lines().len()), "{refusal:?}");
        }
    }

    #[test]
    fn dropping_an_unused_release_does_not_change_whether_there_is_a_solution(
        mut model in any_model(),
        roots in any_roots(),
        Bound { package, low: number, .. } in any_bound(),
    ) {
        let before = model.solve(&roots);
        if before.as_ref().is_none_or(|chosen| chosen.get(&package) != Some(&number)) {
            model.0.retain(|release| release.package != package || release.number != number);
            prop_assert_eq!(model.solve(&roots).is_some(), before.is_some());
        }
    }
}
