//! From the manifest to the lock.

use std::collections::BTreeMap;

use crate::context::Context;
use crate::error::{Error, ErrorCode, Result};
use crate::model::{
    ExtraOrGroup, PackageName, PackageSelection, PythonRequest, PythonVersion, Role, Target,
    Warning, WarningCode,
};
use crate::project::{Lock, LockedTarget, Manifest};
use crate::resolver::candidates::Candidates;
use crate::resolver::hints;
use crate::resolver::session::Session;
use crate::solve::{Preferences, Refusal, Solution, SolveMode, SolverTask};
use crate::target::spec::{TargetFlags, TargetSpec, wishes};
use crate::text;

#[derive(Debug, Clone, Default)]
pub struct ResolveOptions {
    pub flags: TargetFlags,
    /// The packages whose locked versions do not count.
    pub upgrade: PackageSelection,
    /// Fail in place of changing the lock.
    pub locked: bool,
    /// Solve even a target that is up to date, since its facts have changed.
    pub again: bool,
}

pub struct Resolved {
    pub lock: Lock,
    pub old: Option<Lock>,
}

impl Resolved {
    pub fn has_changed(&self) -> bool {
        self.old.as_ref() != Some(&self.lock)
    }

    pub fn save(&self, manifest: &Manifest) -> Result<()> {
        if self.has_changed() {
            self.lock.save(manifest.root())
        } else {
            Ok(())
        }
    }
}

/// Writes nothing. A target that is up to date is kept as it is, and costs no request.
pub fn resolve(
    context: &Context,
    manifest: &Manifest,
    request: &ResolveOptions,
) -> Result<Resolved> {
    let old = Lock::read(manifest.root())?;
    if request.locked && old.is_none() {
        return Err(
            Error::refusal(ErrorCode::StaleLock, "there is no gpuenv.lock")
                .hint("run `gpuenv resolve`, and commit the lock"),
        );
    }
    let mut wishes = wishes(
        context,
        manifest,
        old.as_ref(),
        &request.flags,
        request.upgrade != PackageSelection::None,
    )?;
    if let (true, Some(lock)) = (request.locked, &old) {
        // Under --locked, only what the flags say is compared, and not what was detected around them.
        if let Some((wish, locked)) = wishes
            .iter_mut()
            .find(|wish| wish.name.0 == Target::LOCAL)
            .zip(lock.get(Target::LOCAL))
        {
            wish.hardware.glibc = request.flags.glibc.unwrap_or(locked.glibc);
            wish.hardware.driver = wish
                .hardware
                .driver
                .and(request.flags.driver.or(locked.driver));
        }
        check_fresh(manifest, lock, &wishes)?;
        return Ok(Resolved {
            lock: lock.clone(),
            old,
        });
    }
    if let (PackageSelection::Only(names), Some(lock)) = (&request.upgrade, &old) {
        let is_known = |name: &&PackageName| {
            lock.targets.iter().any(|target| target.get(name).is_some())
                || manifest
                    .dependencies
                    .iter()
                    .any(|(_, need)| need.name() == *name)
        };
        if let Some(name) = names.iter().find(|name| !is_known(name)) {
            return Err(Error::usage(format!(
                "{name} is not in the lock, so it cannot be upgraded"
            )));
        }
    }
    // The newest hardware goes first, so that what the targets share is never an old GPU's choice.
    wishes.sort_by_key(|wish| {
        std::cmp::Reverse((wish.hardware.capabilities().min(), wish.hardware.driver))
    });
    let must_solve = |wish: &TargetSpec| {
        request.again
            || request.upgrade != PackageSelection::None
            || !wish.staleness(manifest, old.as_ref()).is_empty()
    };
    let (stale, fresh): (Vec<_>, Vec<_>) = wishes.iter().partition(|wish| must_solve(wish));
    let mut targets: Vec<_> = old
        .iter()
        .flat_map(|lock| &lock.targets)
        .filter(|target| fresh.iter().any(|wish| wish.name == target.name))
        .cloned()
        .collect();
    if !stale.is_empty() {
        let session = Session::new(context, Some(manifest))?;
        for wish in stale {
            session.downloads.borrow_mut().clear();
            let mut python = None;
            for without in manifest.forks() {
                let before = old
                    .iter()
                    .flat_map(|lock| &lock.targets)
                    .filter(|target| target.name == wish.name)
                    .max_by_key(|target| target.without == without);
                let job = Job {
                    session: &session,
                    manifest,
                    request,
                    wish,
                    without: &without,
                    before,
                    others: &targets,
                };
                let target = job.run(python).map_err(|error| {
                    if wishes.len() > 1 {
                        error.about(format!("target {}", wish.name))
                    } else {
                        error
                    }
                })?;
                python = Some(target.python);
                targets.push(target);
            }
        }
    }
    targets.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(Resolved {
        lock: Lock::new(targets),
        old,
    })
}

fn check_fresh(manifest: &Manifest, lock: &Lock, wishes: &[TargetSpec]) -> Result<()> {
    let changed = wishes.iter().flat_map(|wish| {
        wish.staleness(manifest, Some(lock))
            .into_iter()
            .map(|change| format!("target {} {change}", wish.name))
    });
    let dropped = lock
        .distinct_targets()
        .filter(|target| !wishes.iter().any(|wish| wish.name == target.name));
    let mut lines: Vec<_> = changed
        .chain(dropped.map(|target| format!("target {} is no longer in the manifest", target.name)))
        .collect();
    if lines.len() > 12 {
        let more = lines.drain(11..).count();
        lines.push(format!("and {more} more"));
    }
    match lines.is_empty() {
        true => Ok(()),
        false => Err(Error::refusal(
            ErrorCode::StaleLock,
            format!("gpuenv.lock is out of date\n\n{}", lines.join("\n")),
        )
        .hint("run `gpuenv resolve`, and commit the lock")),
    }
}

/// The task for a target of a manifest, and its source.
pub fn task_for<'a>(
    session: &'a Session<'a>,
    manifest: &Manifest,
    target: Target,
    without: &[ExtraOrGroup],
    commits: BTreeMap<String, String>,
) -> Result<(SolverTask, Candidates<'a>)> {
    let candidates = Candidates::new(
        session,
        &target,
        manifest.origins(&target.name, without),
        commits,
    )?;
    let mut policy = manifest.policy(&target.name);
    if session.context.no_build {
        policy.no_build = PackageSelection::All;
    }
    let needs = manifest
        .dependencies
        .iter()
        .filter(|(part, _)| part.as_ref().is_none_or(|part| !without.contains(part)));
    Ok((
        SolverTask {
            roots: needs
                .map(|(part, need)| (part.clone(), need.requirement.clone()))
                .collect(),
            ..SolverTask::new(target, policy, [])
        },
        candidates,
    ))
}

/// What a locked target holds, apart from what is to be upgraded.
pub fn kept(
    session: &Session,
    locked: &LockedTarget,
    upgrade: &PackageSelection,
) -> (Preferences, BTreeMap<String, String>) {
    let in_family = |name: &PackageName| {
        session.book.families.iter().any(|(family, it)| {
            upgrade.contains(family) && it.members.iter().any(|member| member.package == *name)
        })
    };
    let packages = || {
        locked
            .packages
            .iter()
            .filter(|package| !upgrade.contains(&package.name) && !in_family(&package.name))
    };
    let keep = Preferences {
        locked: packages()
            .map(|package| {
                (
                    package.name.clone(),
                    (package.version.clone(), package.index.clone()),
                )
            })
            .collect(),
        major: packages()
            .filter(|package| session.book.for_package(&package.name).is(Role::Framework))
            .find_map(|package| Some(package.gpu.as_ref()?.cuda?.major)),
        shared: BTreeMap::new(),
    };
    (
        keep,
        packages()
            .filter_map(|package| {
                Some((
                    package.source.as_ref()?.to_string(),
                    package.commit.clone()?,
                ))
            })
            .collect(),
    )
}

/// One entry of the lock, to be solved.
struct Job<'a> {
    session: &'a Session<'a>,
    manifest: &'a Manifest,
    request: &'a ResolveOptions,
    wish: &'a TargetSpec,
    without: &'a [ExtraOrGroup],
    before: Option<&'a LockedTarget>,
    others: &'a [LockedTarget],
}

impl<'a> Job<'a> {
    /// The Pythons to try, in order.
    fn pythons(&self) -> Result<Vec<PythonVersion>> {
        let (name, finder) = (&self.wish.name.0, self.session.context.finder()?);
        let in_manifest = self.manifest.python(name);
        let asked = self.manifest.asked(name);
        // The lock also remembers a `--python` that overrode the manifest, until the manifest changes.
        let remembered = self.before.filter(|before| match &self.wish.python {
            Some(flag) => flag.accepts(before.python),
            None => {
                before.asked.python() == asked.python()
                    || in_manifest.is_none_or(|request| request.accepts(before.python))
            }
        });
        let request = self.wish.python.as_ref().or(in_manifest);
        let mut pythons = request.map(PythonRequest::choices).unwrap_or_default();
        let first = match (remembered, request) {
            (Some(before), _) => Some(before.python),
            (None, Some(PythonRequest::Version(_))) => None,
            (None, _) => {
                let suits =
                    |python: &PythonVersion| request.is_none_or(|request| request.accepts(*python));
                let sibling = self
                    .others
                    .iter()
                    .map(|other| other.python)
                    .find(suits)
                    .filter(|_| self.manifest.python(name) == self.manifest.table.python.as_ref());
                let found = sibling
                    .or_else(|| finder.on_path().map(|it| it.version).filter(suits))
                    .or_else(|| finder.all().iter().map(|it| it.version).find(suits));
                found.map(|found| {
                    pythons
                        .iter()
                        .copied()
                        .find(|choice| choice.minor == found.minor)
                        .unwrap_or(found.without_patch())
                })
            }
        };
        if let Some(first) = first {
            pythons.retain(|other| other.minor != first.minor);
            pythons.insert(0, first);
        }
        Some(pythons)
            .filter(|pythons| !pythons.is_empty())
            .ok_or_else(|| {
                Error::input(
                    ErrorCode::NoPython,
                    "there is no Python on PATH, and the manifest names none",
                )
                .hint("set `python = \"3.12\"` in the manifest; gpuenv fetches it if need be")
            })
    }

    fn attempt(
        &self,
        python: PythonVersion,
    ) -> Result<(
        SolverTask,
        Candidates<'a>,
        std::result::Result<Solution, Refusal>,
    )> {
        let (mut keep, commits) = self
            .before
            .map(|before| kept(self.session, before, &self.request.upgrade))
            .unwrap_or_default();
        // Other hardware deserves its own choice of GPU packages, and of the libraries that they pin.
        if let Some(before) = self.before.filter(|before| {
            !before
                .hardware()
                .capabilities()
                .eq(self.wish.hardware.capabilities())
        }) {
            keep.shared = std::mem::take(&mut keep.locked)
                .into_iter()
                .map(|(name, (version, _))| (name, version))
                .collect();
            keep.major = keep.major.filter(|_| before.is_cpu());
        }
        for package in self
            .others
            .iter()
            .flat_map(|other| &other.packages)
            .filter(|package| package.source.is_none())
        {
            keep.shared
                .entry(package.name.clone())
                .or_insert_with(|| package.version.clone());
        }
        let target = Target {
            name: self.wish.name.to_string(),
            hardware: self.wish.hardware.clone(),
            python,
        };
        let (mut task, candidates) =
            task_for(self.session, self.manifest, target, self.without, commits)?;
        (task.preferences, task.mode) = (
            keep,
            if self.wish.gpus_known {
                SolveMode::Real
            } else {
                SolveMode::GpuUnknown
            },
        );
        let outcome = self.session.solve(&mut task, &candidates)?;
        // `3.9` stands for 3.9.0. When the user left it to the interpreter at hand, that one's patch release counts.
        let wants_patch = outcome.as_ref().map_or_else(
            |refusal| refusal.has_rejection(|flaw| flaw.is_fixed_by_python_patch(python)),
            |solution| solution.wants_patch,
        );
        let is_open = python.patch.is_none()
            && !matches!(
                self.wish
                    .python
                    .as_ref()
                    .or(self.manifest.python(&self.wish.name.0)),
                Some(PythonRequest::Version(_))
            );
        if wants_patch
            && is_open
            && let Some(found) = self
                .session
                .context
                .finder()?
                .find(python.minor, |found| found.patch > Some(0))
        {
            return self.attempt(found.version);
        }
        Ok((task, candidates, outcome))
    }

    fn run(&self, python: Option<PythonVersion>) -> Result<LockedTarget> {
        let mut first_refusal: Option<(SolverTask, Candidates, Refusal)> = None;
        for python in python.map_or_else(|| self.pythons(), |python| Ok(vec![python]))? {
            let (task, candidates, solution) = match self.attempt(python) {
                Ok((task, candidates, Ok(solution))) => (task, candidates, solution),
                Ok((task, candidates, Err(refusal))) => {
                    first_refusal.get_or_insert((task, candidates, refusal));
                    continue;
                }
                // Another Python is only worth a try while that costs no more than a solve.
                Err(error)
                    if first_refusal.is_some()
                        && matches!(
                            error.code,
                            ErrorCode::NoPython | ErrorCode::BuildFailed | ErrorCode::DownloadLimit
                        ) =>
                {
                    continue;
                }
                Err(error)
                    if error.code == ErrorCode::NoGpu
                        && !self.session.context.machine()?.gpus().is_empty() =>
                {
                    let wishes = wishes(
                        self.session.context,
                        self.manifest,
                        None,
                        &self.request.flags,
                        true,
                    )?;
                    let wish = wishes
                        .iter()
                        .find(|wish| wish.name == self.wish.name && wish.gpus_known)
                        .ok_or(error)?;
                    return Job { wish, ..*self }.run(None);
                }
                Err(error) => return Err(error),
            };
            let mut warnings = [
                self.held_back(&task, &solution, &candidates)?,
                solution.warnings.clone(),
            ]
            .concat();
            warnings.extend(first_refusal.map(|(.., refusal)| {
                Warning::new(
                    WarningCode::Python,
                    format!("Python {python} was chosen, because {}", refusal.headline),
                )
            }));
            warnings.extend(candidates.doubt());
            let hardware = &self.wish.hardware;
            return Ok(LockedTarget {
                name: self.wish.name.clone(),
                without: self.without.to_vec(),
                python: task.target.python,
                platform: hardware.platform,
                glibc: hardware.glibc,
                driver: hardware.driver,
                gpus: self.wish.gpus_known.then(|| hardware.gpus.clone()),
                asked: self.manifest.asked(&self.wish.name.0),
                warnings,
                packages: self.session.lock_packages(&task, &solution, &candidates)?,
            });
        }
        let (task, candidates, refusal) =
            first_refusal.ok_or_else(|| Error::usage("there is no Python to solve for"))?;
        let is_declared = self.manifest.declared(&self.wish.name.0).is_some();
        let mut hints = hints::find(
            self.session,
            &task,
            &candidates,
            &refusal,
            (!is_declared).then_some(&self.request.flags),
        );
        hints.extend(candidates.doubt().map(|doubt| doubt.message));
        Err(Error {
            hints,
            ..Error::refusal(
                ErrorCode::NoSolution,
                format!("{}\n\n{}", refusal.headline, refusal.body()),
            )
        })
    }

    /// Direct dependencies that the hardware keeps below their newest release.
    fn held_back(
        &self,
        task: &SolverTask,
        solution: &Solution,
        candidates: &Candidates,
    ) -> Result<Vec<Warning>> {
        let suspects: Vec<_> = solution
            .pins
            .iter()
            .filter(|pin| {
                !pin.asked_as.is_empty()
                    && pin.has_newer
                    && (pin.near_gpu || pin.newer_is_incompatible)
            })
            .collect();
        let is_pinned = |name: &PackageName| {
            task.roots
                .iter()
                .any(|(_, root)| root.name == *name && crate::model::is_pinned(root))
        };
        if suspects
            .iter()
            .all(|pin| pin.asked_as.iter().any(is_pinned))
        {
            return Ok(Vec::new());
        }
        let Some(free) = self.session.on_any_hardware(task, candidates)? else {
            return Ok(Vec::new());
        };
        let warn = |pin: &crate::solve::Pin| {
            let newer = free.pins.iter().find(|other| {
                other.asked_as == pin.asked_as && other.candidate.release > pin.candidate.release
            })?;
            let cause = match (
                newer.incompatibility(),
                free.below(newer)
                    .into_iter()
                    .find(|other| other.incompatibility().is_some() && !other.framework_pin),
            ) {
                (Some(unfit), _) => unfit.predicate(false),
                (_, Some(other)) => format!(
                    "needs {}, which {}",
                    other.build(),
                    other.incompatibility()?.predicate(false)
                ),
                _ if task.preferences.locked.contains_key(pin.name()) => return None,
                _ => "has no build that goes with the other GPU packages that run here".to_owned(),
            };
            let name = text::join(&pin.asked_as, " and ");
            Some(Warning::new(
                WarningCode::HeldBack,
                format!(
                    "{name} is held back at {}: {} {cause}",
                    pin.candidate.release, newer.candidate.release
                ),
            ))
        };
        Ok(suspects.into_iter().filter_map(warn).collect())
    }
}
