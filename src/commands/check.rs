//! `check`: whether locks would run on this machine, or on the one that the flags describe.

use std::path::{Path, PathBuf};

use crate::context::Context;
use crate::cuda::Driver;
use crate::error::{Error, ErrorCode, Result};
use crate::lock_check;
use crate::model::Hardware;
use crate::project::{Lock, LockedTarget, Manifest, TargetName};
use crate::target::{FlagOverlay, Problem, TargetCheck, TargetFlags, check_target};

pub struct CheckOptions {
    /// Locks, or folders that have one. Without any, the project's.
    pub paths: Vec<PathBuf>,
    pub flags: TargetFlags,
}

pub struct CheckOutcome {
    /// `None` if no GPU is named or found, so that each target is judged for its own.
    pub machine: Option<Hardware>,
    /// The one that the flags name.
    pub driver: Option<Driver>,
    pub locks: Vec<CheckedLock>,
}

pub struct CheckedLock {
    pub path: PathBuf,
    /// One that cannot be read does not keep the others from being judged.
    pub targets: Result<Vec<CheckedTarget>>,
}

pub struct CheckedTarget {
    pub name: TargetName,
    pub check: TargetCheck,
    /// What is wrong with the lock itself, and then what is wrong on the machine.
    pub problems: Vec<String>,
    /// False for CPU builds, unless the question is about a machine without a GPU.
    counts: bool,
}

impl CheckedTarget {
    pub fn runs(&self) -> bool {
        self.problems.is_empty()
    }

    /// Does all that speaks against it depend on what a source package's build would hold?
    pub fn may_run(&self) -> bool {
        let found = &self.check.problems;
        self.problems.len() == found.len() && found.iter().all(Problem::is_possible_only)
    }
}

impl CheckedLock {
    pub fn runs(&self) -> bool {
        let mut targets = self.targets.iter().flatten();
        targets.any(|target| target.counts && target.runs())
    }
}

pub fn check(context: &Context, options: &CheckOptions) -> Result<CheckOutcome> {
    let mut paths = options.paths.clone();
    if paths.is_empty() {
        paths.push(own_lock(context)?);
    }
    let overlay = FlagOverlay::new(context, &options.flags)?;
    let (this_machine, rules) = (context.machine()?, context.rules()?);
    let is_one_machine = overlay.names_gpus() || this_machine.has_visible_device();
    let mut outcome = CheckOutcome {
        machine: None,
        driver: options.flags.driver,
        locks: Vec::new(),
    };
    for path in paths {
        let path = if path.is_dir() {
            Lock::path(&path)
        } else {
            path
        };
        let lock = match Lock::read_file(&path) {
            Ok(lock) => lock,
            Err(error) => {
                outcome.locks.push(CheckedLock {
                    path,
                    targets: Err(error),
                });
                continue;
            }
        };
        let mut targets = Vec::new();
        for target in lock.distinct_targets() {
            let machine = overlay.for_check(this_machine, &target.hardware())?;
            let check = check_target(lock.entries_of(&target.name), &machine, rules);
            let counts = !target.is_cpu() || (is_one_machine && machine.is_cpu());
            targets.push(checked_target(&lock, target, check, counts));
            if is_one_machine {
                outcome.machine = Some(machine);
            }
        }
        outcome.locks.push(CheckedLock {
            path,
            targets: Ok(targets),
        });
    }
    Ok(outcome)
}

fn checked_target(
    lock: &Lock,
    target: &LockedTarget,
    check: TargetCheck,
    counts: bool,
) -> CheckedTarget {
    let flaw = lock_check::first_flaw(lock, &target.name);
    let mut problems = Vec::from_iter(flaw.map(|flaw| format!("the lock is wrong: {flaw}")));
    problems.extend(check.problems.iter().map(ToString::to_string));
    CheckedTarget {
        name: target.name.clone(),
        check,
        problems,
        counts,
    }
}

/// The one in the working folder, else the project's.
fn own_lock(context: &Context) -> Result<PathBuf> {
    let here = Lock::path(Path::new(""));
    if here.exists() {
        return Ok(here);
    }
    let manifest = Manifest::locate(&context.folder);
    let lock = manifest.map(|manifest| Lock::path(&manifest.with_file_name("")));
    lock.filter(|lock| lock.exists()).ok_or_else(|| {
        Error::input(ErrorCode::NoLock, "there is no gpuenv.lock here")
            .hint("name the locks to check: gpuenv check */gpuenv.lock")
    })
}
