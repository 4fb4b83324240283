//! Random operations on a project, with three rules checked after each: the environment is whole,
//! `--locked` never passes a wrong lock, and no file of the user's is lost.
//!
//! A seed decides the index, the settings and the steps. Only how far a process gets before it is
//! killed can differ between two runs. The rules are judged from the files on disk and from the
//! test's own model of the index, never by what gpuenv reports.
//!
//! For a longer search: `GPUENV_TEST_SEEDS=100..140 GPUENV_TEST_STEPS=80 cargo test random::`

mod checkout;
mod dice;
mod kill;
mod merge;
mod model;
mod rules;
mod steps;
mod world;

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use dice::Dice;
use model::Model;
use world::World;

const USUAL_SEEDS: Range<u64> = 0..4;

fn seeds() -> Range<u64> {
    let Ok(text) = std::env::var("GPUENV_TEST_SEEDS") else {
        return USUAL_SEEDS;
    };
    let number = |text: &str| {
        text.parse()
            .expect("GPUENV_TEST_SEEDS is like 7, or 10..20")
    };
    match text.split_once("..") {
        Some((first, end)) => number(first)..number(end),
        None => number(&text)..number(&text) + 1,
    }
}

fn step_count() -> usize {
    match std::env::var("GPUENV_TEST_STEPS") {
        Ok(text) => text.parse().expect("GPUENV_TEST_STEPS is a number"),
        Err(_) => steps::ROUND,
    }
}

/// Plays one seed, and prints what was done. The test harness shows that if a rule is broken.
fn keeps_the_rules(seed: u64) -> bool {
    let mut dice = Dice::new(seed);
    let model = Model::new(&mut dice);
    let steps = steps::plan(&mut dice, step_count());
    let mut world = World::new(seed, model);
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        for step in &steps {
            world.take(step);
            rules::check(&world);
        }
    }));
    let verdict = if outcome.is_ok() { "passed" } else { "FAILED" };
    println!("Seed {seed} {verdict} after:\n  {}", world.log.join("\n  "));
    outcome.is_ok()
}

#[test]
fn random_operations_keep_the_three_rules() {
    let failed: Vec<_> = seeds().filter(|&seed| !keeps_the_rules(seed)).collect();
    assert!(
        failed.is_empty(),
        "the seeds {failed:?} failed; GPUENV_TEST_SEEDS repeats one"
    );
}
