//! What a user may do, and the sequence of it that a seed stands for.

use super::dice::Dice;
use super::model::{APPLICATIONS, LIBRARIES, NEWEST, STAPLES};

/// The length of a round, which has every kind of step.
pub const ROUND: usize = 26;

#[derive(Debug, Clone)]
pub enum Step {
    Install,
    InstallLocked,
    Edit(Edit),
    Kill(Victim, Trigger),
    /// With this command. The steps go on in the copy, the first being a `pip install`.
    Copy(&'static str),
    Move,
    /// To the next of the project's copies.
    Switch,
    /// With these flags.
    Prune(&'static str),
    Merge(Merge),
    /// A package that no lock has.
    PipInstall,
    /// Another release of a package that stays in the lock, so that an install restores it.
    PipReplace {
        name: &'static str,
        version: usize,
    },
    /// In this folder of the venv. `SITE` stands for its `site-packages`.
    WriteInVenv {
        folder: String,
        mode: u32,
    },
    WriteInCache {
        folder: &'static str,
    },
}

#[derive(Debug, Clone)]
pub enum Edit {
    Add(String),
    /// The dependency at this position, counted round the list.
    Remove(usize),
}

/// What two branches do before git merges them.
#[derive(Debug, Clone)]
pub enum Merge {
    Any(Edit, Edit),
    /// One holds a library back, and the other adds this application, which needs a newer one.
    Crossing(&'static str),
    /// Each bounds this library in its own way.
    Colliding(&'static str),
}

#[derive(Debug, Clone)]
pub enum Victim {
    Install,
    Add(String),
    Prune,
}

#[derive(Debug, Clone, Copy)]
pub enum Trigger {
    /// When the index gets this request, counted from 1.
    Request(usize),
    /// When a new generation has this path.
    Appears(&'static str),
    /// When `current` leads elsewhere.
    Swap,
    Milliseconds(usize),
}

/// `count` steps, in shuffled rounds. A longer plan starts with the shorter one of the same seed.
pub fn plan(dice: &mut Dice, count: usize) -> Vec<Step> {
    let mut steps = vec![Step::Install];
    while steps.len() <= count {
        let mut round = round(dice);
        dice.shuffle(&mut round);
        steps.extend(round);
    }
    steps.truncate(count + 1);
    steps
}

fn round(dice: &mut Dice) -> [Step; ROUND] {
    let milestones = ["", "pyvenv.cfg", "bin/pip", "gpuenv/state.json"];
    let other_victims = [
        Victim::Add(requirement(dice)),
        Victim::Prune,
        Victim::Install,
    ];
    [
        Step::Install,
        Step::Install,
        Step::Install,
        Step::Install,
        Step::InstallLocked,
        Step::Edit(Edit::Add(requirement(dice))),
        Step::Edit(edit(dice)),
        Step::Edit(Edit::Remove(dice.below(9))),
        Step::Kill(Victim::Install, Trigger::Request(1 + dice.below(3))),
        Step::Kill(Victim::Install, Trigger::Appears(dice.pick(&milestones))),
        Step::Kill(Victim::Install, Trigger::Swap),
        Step::Kill(
            dice.pick(&other_victims),
            Trigger::Milliseconds(dice.below(120)),
        ),
        Step::Copy(dice.pick(&["cp -r", "cp -r", "cp -rL"])),
        Step::Move,
        Step::Switch,
        Step::Prune(""),
        Step::Prune("--all"),
        Step::Merge(Merge::Any(edit(dice), edit(dice))),
        Step::Merge(Merge::Crossing(dice.pick(&APPLICATIONS))),
        Step::Merge(Merge::Colliding(dice.pick(&LIBRARIES))),
        Step::PipInstall,
        Step::PipReplace {
            name: dice.pick(&STAPLES),
            version: 1 + dice.below(NEWEST),
        },
        write_in_venv(dice, &[".", "bin", "etc/jupyter", "SITE"]),
        write_in_venv(dice, &["SITE/alpha", "SITE/kilo/data", "SITE/mine", "lib"]),
        Step::WriteInCache { folder: "logs" },
        Step::WriteInCache {
            folder: dice.pick(&[".", "catalogs", "data/raw", "logs/old"]),
        },
    ]
}

fn requirement(dice: &mut Dice) -> String {
    let names = [&LIBRARIES[..], &APPLICATIONS].concat();
    format!("{}{}", dice.pick(&names), dice.pick(&["", "", "<2", "<3"]))
}

fn edit(dice: &mut Dice) -> Edit {
    match dice.below(3) {
        0 => Edit::Remove(dice.below(9)),
        _ => Edit::Add(requirement(dice)),
    }
}

fn write_in_venv(dice: &mut Dice, folders: &[&str]) -> Step {
    Step::WriteInVenv {
        folder: dice.pick(folders).to_owned(),
        mode: dice.pick(&[0o600, 0o644, 0o755]),
    }
}
