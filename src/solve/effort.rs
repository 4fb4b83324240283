//! Counts the solver's steps, so that work is repeated only in proportion to the progress made.
//!
//! Steps are counted and not timed, since the count shapes the search, and a lock must be the same
//! on every machine.

use std::fmt;

/// This many steps may be repeated at any time. Ordinary projects stay below it.
const FREE_REPEATS: usize = 20_000;

/// Each new step, which as a rule takes a request, pays for this many more.
const REPEATS_PER_NEW_STEP: usize = 4;

/// The work of one solve. A step tries one version of one node, or traces a conflict one cause
/// further back.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Effort {
    pub steps: usize,
    /// How often PubGrub started again.
    pub restarts: usize,
    /// The steps that read a version's dependencies for the first time.
    new_steps: usize,
    steps_before_restart: usize,
}

impl Effort {
    /// So many repeats that no progress makes up for them.
    #[cfg(test)]
    pub(super) fn wasted() -> Self {
        Self {
            steps: 100 * FREE_REPEATS,
            ..Self::default()
        }
    }

    pub(super) fn record_step(&mut self) {
        self.steps += 1;
    }

    /// The latest step has brought something new.
    pub(super) fn record_progress(&mut self) {
        self.new_steps += 1;
    }

    pub(super) fn record_restart(&mut self) {
        self.restarts += 1;
        self.steps_before_restart = self.steps;
    }

    /// Has more been repeated than the progress pays for?
    pub(super) fn is_wasteful(&self) -> bool {
        !self.can_repeat(0)
    }

    /// A restart repeats at most the steps since the last one.
    pub(super) fn can_restart(&self) -> bool {
        self.can_repeat(self.steps - self.steps_before_restart)
    }

    fn can_repeat(&self, steps: usize) -> bool {
        let repeated = self.steps.saturating_sub(self.new_steps);
        repeated + steps <= FREE_REPEATS + REPEATS_PER_NEW_STEP * self.new_steps
    }
}

impl fmt::Display for Effort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "steps: {}, restarts: {}", self.steps, self.restarts)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after_repeating(steps: usize) -> Effort {
        Effort {
            steps,
            ..Effort::default()
        }
    }

    #[test]
    fn a_small_solve_may_always_restart() {
        assert!(after_repeating(1000).can_restart());
    }

    #[test]
    fn a_restart_is_refused_before_its_cost_makes_the_solve_wasteful() {
        let effort = after_repeating(FREE_REPEATS);
        assert!(!effort.is_wasteful());
        assert!(!effort.can_restart());
    }

    #[test]
    fn progress_pays_for_repeats() {
        let mut effort = after_repeating(FREE_REPEATS + 1);
        assert!(effort.is_wasteful());
        effort.record_step();
        effort.record_progress();
        assert!(!effort.is_wasteful());
    }
}
