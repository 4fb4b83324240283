//! What would run, when nothing does. Each remedy is checked by solving again, which downloads no wheel.

use std::collections::BTreeSet;

use crate::cuda::{Driver, IncompatibleCode};
use crate::model::{
    BuildCheck, IncompatibleBuild, PackageName, PackageSelection, PythonRequest, PythonVersion,
    Verdict,
};
use crate::resolver::candidates::Candidates;
use crate::resolver::session::Session;
use crate::solve::{Candidate, Pin, Refusal, Rejection, Solution, SolveMode, SolverTask};
use crate::target::spec::TargetFlags;
use crate::text;

const MOST_HINTS: usize = 4;

struct Search<'a> {
    session: &'a Session<'a>,
    task: &'a SolverTask,
    candidates: &'a Candidates<'a>,
    refusal: &'a Refusal,
    /// For the target `local`, whose remedies are commands.
    flags: Option<&'a TargetFlags>,
}

pub fn find<'a>(
    session: &'a Session<'a>,
    task: &'a SolverTask,
    candidates: &'a Candidates<'a>,
    refusal: &'a Refusal,
    flags: Option<&'a TargetFlags>,
) -> Vec<String> {
    let search = Search {
        session,
        task,
        candidates,
        refusal,
        flags,
    };
    let remedies = [
        Search::variant_while_off,
        Search::setting,
        Search::other_release,
        Search::fewer_gpus,
        Search::other_python,
        Search::newer_system,
    ];
    let mut hints: Vec<_> = remedies
        .iter()
        .filter_map(|remedy| remedy(&search))
        .take(MOST_HINTS)
        .collect();
    // A GPU that is too old for the nightlies often needs both the stable channel and an older Python.
    if hints.is_empty() && task.policy.nightly {
        let mut stable = task.clone();
        stable.policy.nightly = false;
        hints.extend(
            Search {
                task: &stable,
                ..search
            }
            .other_python()
            .map(|hint| format!("on the stable channel and {hint}")),
        );
    }
    hints
}

impl Search<'_> {
    /// The solution after a change, if there is one and it does not rest on a GPU package of which nothing is known.
    fn what_if(&self, change: impl FnOnce(&mut SolverTask)) -> Option<Solution> {
        let mut task = SolverTask {
            mode: SolveMode::WhatIf,
            ..self.task.clone()
        };
        change(&mut task);
        let solution = self.session.solve(&mut task, self.candidates).ok()?.ok()?;
        let is_unknown = |pin: &Pin| {
            self.refusal.involved.contains(pin.name())
                && self.session.needs_scan(pin, &task)
                && pin.candidate.info.facts.libraries.is_empty()
        };
        (!solution.pins.iter().any(is_unknown)).then_some(solution)
    }

    fn unfits(&self) -> impl Iterator<Item = (&Candidate, &IncompatibleBuild)> {
        self.refusal
            .passed_over
            .iter()
            .filter_map(|candidate| match &candidate.rejection {
                Some(Rejection::Incompatible(unfit)) => Some((candidate, unfit)),
                _ => None,
            })
    }

    /// `torch 1.3.0 (CUDA 10.1) runs on this GPU`.
    fn outcome(&self, solution: &Solution) -> String {
        let blamed = |pin: &&Pin| {
            self.refusal
                .passed_over
                .iter()
                .any(|candidate| candidate.info.build.name == *pin.name())
        };
        let pin = solution.pins.iter().filter(blamed).max_by_key(|pin| {
            (
                self.session.book.is_primary_framework(pin.name()),
                pin.candidate.info.facts.uses_cuda(),
            )
        });
        match pin.map(|pin| {
            (
                pin.build(),
                pin.candidate
                    .info
                    .facts
                    .toolkit
                    .filter(|_| !self.task.target.hardware.is_cpu()),
            )
        }) {
            Some((build, Some(toolkit))) => format!(
                "{build} (CUDA {toolkit}) runs on {}",
                if self.task.target.hardware.gpus.len() > 1 {
                    "these GPUs"
                } else {
                    "this GPU"
                }
            ),
            Some((build, None)) => format!("{build} will do"),
            None => "there is a solution".to_owned(),
        }
    }

    /// How to make a change: a command for `local`, and else a line for the manifest.
    fn how(&self, change: impl FnOnce(&mut TargetFlags), line: &str) -> String {
        let Some(mut flags) = self.flags.cloned() else {
            return format!("set `{line}` under [targets.{}]", self.task.target.name);
        };
        change(&mut flags);
        format!("gpuenv resolve {}", flags.words().join(" "))
    }

    /// The catalog knows the PyTorch index's builds even when that index is off.
    fn variant_while_off(&self) -> Option<String> {
        let (book, target) = (self.session.book, &self.task.target);
        let host = book.primary_framework.as_ref().filter(|host| {
            self.session.registry.indexes().pytorch.is_none()
                && self.refusal.involved.contains(*host)
        })?;
        let known = self.session.context.catalog().ok()?.builds(host).ok()?;
        let rejected = |version: &crate::model::Version| {
            self.unfits().any(|(candidate, _)| {
                candidate.info.build.name == *host && candidate.release == *version
            })
        };
        let named = |record: &&crate::catalog::BuildRecord| {
            let exact = record
                .variant
                .and_then(|variant| format!("{}+{variant}", record.version).parse().ok());
            self.task.roots.iter().any(|(_, root)| {
                root.name == *host
                    && crate::model::specifiers(root)
                        .iter()
                        .any(|part| part.version().is_local())
                    && exact
                        .as_ref()
                        .is_some_and(|exact| crate::model::specifiers(root).contains(exact))
            })
        };
        let records = known.builds.iter().filter(|record| {
            record.platform == target.hardware.platform
                && record.variant.is_some()
                && (rejected(&record.version) || named(record))
        });
        let runs = records.filter(|record| {
            BuildCheck {
                facts: &record.facts,
                rules: book.for_package(host),
                version: &record.version,
            }
            .verdict(&target.hardware, false)
                == Verdict::Native
        });
        let supported = |record: &crate::catalog::BuildRecord| {
            record
                .facts
                .toolkit
                .zip(target.hardware.driver)
                .is_none_or(|(toolkit, driver)| driver.at_least(Driver::for_level(toolkit)))
        };
        let best =
            runs.max_by_key(|record| (&record.version, supported(record), record.variant))?;
        Some(format!(
            "the PyTorch index is off; by its build scripts, {host} {}+{} there runs on this GPU\n(unset GPUENV_PYTORCH_URL and `pytorch` under [indexes], or point one at a mirror)",
            best.version, best.variant?
        ))
    }

    /// One of the manifest's own settings may be all that is in the way.
    fn setting(&self) -> Option<String> {
        let (policy, refusal) = (&self.task.policy, self.refusal);
        type Change = fn(&mut SolverTask);
        let changes: [(bool, &str, Change); 6] = [
            (
                self.unfits()
                    .any(|(_, unfit)| matches!(unfit, IncompatibleBuild::HeavyJit { .. })),
                "with `allow-jit = true` and a first start of many minutes",
                |task| task.policy.allow_jit = true,
            ),
            (policy.nightly, "on the stable channel", |task| {
                task.policy.nightly = false
            }),
            (policy.cuda.is_some(), "without the `cuda` pin", |task| {
                task.policy.cuda = None
            }),
            (
                refusal.has_rejection(|flaw| *flaw == Rejection::TooNew),
                "without `exclude-newer`",
                |task| task.policy.exclude_newer = None,
            ),
            (
                refusal.has_rejection(|flaw| *flaw == Rejection::NoBuild),
                "without no-build",
                |task| task.policy.no_build = PackageSelection::None,
            ),
            (
                policy
                    .constraints
                    .iter()
                    .any(|it| refusal.involved.contains(&it.name)),
                "without the `constraints`",
                |task| task.policy.constraints.clear(),
            ),
        ];
        changes
            .into_iter()
            .filter(|(applies, ..)| *applies)
            .find_map(|(_, words, change)| {
                Some(format!("{words}, {}", self.outcome(&self.what_if(change)?)))
            })
    }

    /// The nearest releases that run, for the requirements that the proof names.
    fn other_release(&self) -> Option<String> {
        let is_bound = |name: &PackageName| {
            self.task
                .roots
                .iter()
                .any(|(_, root)| root.name == *name && root.version_or_url.is_some())
        };
        let bound: Vec<_> = self
            .refusal
            .involved
            .iter()
            .filter(|name| is_bound(name))
            .collect();
        let is_gpu_package = |name: &PackageName| self.session.book.for_package(name).pytorch_index;
        let family: BTreeSet<_> = self
            .task
            .roots
            .iter()
            .map(|(_, root)| &root.name)
            .filter(|name| is_bound(name) && (bound.contains(name) || is_gpu_package(name)))
            .collect();
        let singly = bound.iter().take(4).map(|name| BTreeSet::from([*name]));
        singly
            .chain((family.len() > 1).then_some(family))
            .find_map(|names| {
                let free = |task: &mut SolverTask| {
                    task.roots
                        .iter_mut()
                        .filter(|(_, root)| names.contains(&root.name))
                        .for_each(|(_, root)| root.version_or_url = None)
                };
                let newest = self.what_if(free)?;
                let solution = self.nearest(&names, &free).unwrap_or(newest);
                let pins = solution
                    .pins
                    .iter()
                    .filter(|pin| pin.asked_as.iter().any(|name| names.contains(name)));
                let wanted = text::list(pins.map(|pin| {
                    format!(
                        "\"{}=={}\"",
                        text::join(&pin.asked_as, ""),
                        pin.candidate.release
                    )
                }));
                Some(format!(
                    "with {wanted} in the manifest, {}",
                    self.outcome(&solution)
                ))
            })
    }

    /// With a GPU too new for the releases that were asked for, the oldest later one that runs changes the least.
    fn nearest(
        &self,
        names: &BTreeSet<&PackageName>,
        free: &dyn Fn(&mut SolverTask),
    ) -> Option<Solution> {
        let (asked, _) = self
            .unfits()
            .filter(|(candidate, _)| names.contains(&candidate.info.build.name))
            .max_by_key(|(candidate, _)| {
                (
                    self.session
                        .book
                        .is_primary_framework(&candidate.info.build.name),
                    &candidate.release,
                )
            })?;
        let name = &asked.info.build.name;
        let offers = self
            .session
            .registry
            .until_ready(|| crate::solve::CandidateSource::builds(self.candidates, self.task, name))
            .ok()?;
        let shelf = crate::solve::CandidateList::of_package(
            self.task,
            self.session.book,
            &self.task.target.tags().ok()?,
            name,
            &offers,
        );
        let later: BTreeSet<_> = shelf
            .candidates
            .iter()
            .filter(|it| {
                it.rejection.is_none() && it.release > asked.release && it.release.is_stable()
            })
            .map(|it| &it.release)
            .collect();
        later.into_iter().take(3).find_map(|release| {
            self.what_if(|task| {
                free(task);
                task.policy
                    .constraints
                    .extend(format!("{name}=={release}").parse());
            })
        })
    }

    fn fewer_gpus(&self) -> Option<String> {
        let gpus = &self.task.target.hardware.gpus;
        let blamed: BTreeSet<_> = self.unfits().filter_map(|(_, unfit)| unfit.gpu()).collect();
        gpus.iter()
            .filter(|gpu| blamed.contains(&gpu.capability))
            .find_map(|obstacle| {
                let rest: Vec<_> = gpus
                    .iter()
                    .filter(|gpu| gpu.capability != obstacle.capability)
                    .cloned()
                    .collect();
                let solution = self
                    .what_if(|task| task.target.hardware.gpus.clone_from(&rest))
                    .filter(|_| !rest.is_empty())?;
                let names: Vec<_> = rest.iter().map(|gpu| gpu.name.clone()).collect();
                let how = self.how(
                    |flags| flags.gpus.clone_from(&names),
                    &format!("gpus = {names:?}"),
                );
                let outcome = self
                    .outcome(&solution)
                    .replace("these GPUs", &format!("{} alone", text::list(&names)));
                Some(format!(
                    "{obstacle} is the obstacle; without it, {outcome}: {how}"
                ))
            })
    }

    fn other_python(&self) -> Option<String> {
        let now = self.task.target.python;
        let is_about_python = |flaw: &Rejection| {
            matches!(
                flaw,
                Rejection::NoWheelForPython | Rejection::RequiresPython(_)
            )
        };
        if !self.task.policy.nightly
            && self.unfits().next().is_none()
            && !self.refusal.has_rejection(is_about_python)
            && !self.refusal.body().contains("Python")
        {
            return None;
        }
        let mut others: Vec<_> = (PythonVersion::OLDEST..=PythonVersion::NEWEST)
            .filter(|&minor| minor != now.minor)
            .map(PythonVersion::minor)
            .collect();
        others.sort_by_key(|other| {
            (
                other.minor.abs_diff(now.minor),
                std::cmp::Reverse(other.minor),
            )
        });
        let patch = (1..30)
            .map(|patch| PythonVersion {
                patch: Some(patch),
                ..now
            })
            .filter(|later| *later > now)
            .find(|later| {
                self.refusal.has_rejection(
                    |flaw| matches!(flaw, Rejection::RequiresPython(range) if later.meets(range)),
                )
            });
        let (python, solution) = patch
            .into_iter()
            .chain(others)
            .find_map(|python| Some((python, self.what_if(|task| task.target.python = python)?)))?;
        let how = self.how(
            |flags| flags.python = Some(PythonRequest::Version(python)),
            &format!("python = \"{python}\""),
        );
        let source = match self.session.context.standalones().is_ok_and(|all| {
            all.pythons
                .iter()
                .any(|it| it.version.minor == python.minor)
        }) {
            true => format!("gpuenv install fetches Python {python} if this machine lacks it"),
            false => format!("conda or pyenv can install Python {python} without root"),
        };
        Some(format!(
            "with Python {python}, {}: {how}\n({source})",
            self.outcome(&solution)
        ))
    }

    /// What only an administrator can change: the driver, or the C library.
    fn newer_system(&self) -> Option<String> {
        let last_branch = self
            .task
            .target
            .hardware
            .capabilities()
            .filter_map(|gpu| gpu.last_driver_branch())
            .min();
        let (mut drivers, mut glibcs) = (BTreeSet::new(), BTreeSet::new());
        for (_, unfit) in self.unfits() {
            match unfit {
                IncompatibleBuild::Code(
                    IncompatibleCode::DriverTooOld { needs, .. }
                    | IncompatibleCode::PtxTooNew { needs, .. },
                ) if last_branch.is_none_or(|last| needs.branch <= last) => {
                    drivers.extend([*needs])
                }
                IncompatibleBuild::Glibc { needs, .. } => glibcs.extend([*needs]),
                _ => {}
            }
        }
        let by_driver = drivers.into_iter().find_map(|driver| {
            let solution = self.what_if(|task| task.target.hardware.driver = Some(driver))?;
            Some(format!(
                "with driver {driver} or newer, {}; an administrator can install it",
                self.outcome(&solution)
            ))
        });
        by_driver.or_else(|| {
            let (glibc, solution) = glibcs.into_iter().find_map(|glibc| Some((glibc, self.what_if(|task| task.target.hardware.glibc = glibc)?)))?;
            let how = self.how(|flags| flags.glibc = Some(glibc), &format!("glibc = \"{glibc}\""));
            Some(format!("with glibc {glibc}, {}; if `ldd --version` there shows that much, or you use a container that does: {how}", self.outcome(&solution)))
        })
    }
}
