//! One command's dealings with the indexes, and the loop that solves until every chosen build is confirmed.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use crate::context::Context;
use crate::cuda::{ArchSet, Driver};
use crate::error::{Error, ErrorCode, Result};
use crate::model::{
    Build, BuildCheck, BuildInfo, Facts, File, IndexName, PackageName, Platform, Role, Rules,
    Version,
};
use crate::project::{LockedGpu, LockedPackage, Manifest};
use crate::registry::Registry;
use crate::resolver::candidates::Candidates;
use crate::solve::{self, Outcome, Pin, Solution, SolveMode, SolverTask};
use crate::store::Entry;

/// How many wheels of one package a solve may download to judge them.
const MOST_DOWNLOADS: usize = 3;

type Measured = (Arc<Build>, Arc<Facts>);

pub struct Session<'a> {
    pub context: &'a Context,
    pub manifest: Option<&'a Manifest>,
    pub registry: Registry<'a>,
    pub book: &'a Rules,
    /// What this run has probed or scanned. Files without a hash are known to the catalog by nothing.
    measured: RefCell<HashMap<(PackageName, Platform), Vec<Measured>>>,
    /// What the solve at hand has downloaded to judge it.
    pub downloads: RefCell<BTreeMap<PackageName, Vec<Version>>>,
    /// The source packages whose builds are under way, the outermost first.
    pub building: RefCell<Vec<PackageName>>,
}

impl<'a> Session<'a> {
    pub fn new(context: &'a Context, manifest: Option<&'a Manifest>) -> Result<Self> {
        let (registry, book) = (context.registry(manifest)?, context.rules()?);
        Ok(Self {
            context,
            manifest,
            registry,
            book,
            measured: RefCell::default(),
            downloads: RefCell::default(),
            building: RefCell::default(),
        })
    }

    /// Builds with the best that is known of each.
    pub fn offers(
        &self,
        name: &PackageName,
        builds: &[Arc<Build>],
        platform: Platform,
    ) -> Result<Vec<BuildInfo>> {
        let mut offers = self
            .context
            .catalog()?
            .build_infos(name, builds, platform)?;
        for (build, facts) in self
            .measured
            .borrow()
            .get(&(name.clone(), platform))
            .into_iter()
            .flatten()
        {
            for offer in offers
                .iter_mut()
                .filter(|offer| offer.build.index == build.index)
            {
                let version = &offer.build.version;
                if *version == build.version {
                    offer.facts = facts.clone();
                } else if !offer.facts.is_measured()
                    && version.is_dev()
                    && build.version.is_dev()
                    && *version.release() == *build.version.release()
                {
                    // One nightly speaks for the others of its series, until one of them is chosen.
                    offer.facts = Arc::new(facts.as_declared());
                }
            }
        }
        Ok(offers)
    }

    pub fn remember(&self, build: &Arc<Build>, platform: Platform, facts: Arc<Facts>) {
        self.measured
            .borrow_mut()
            .entry((build.name.clone(), platform))
            .or_default()
            .push((build.clone(), facts));
    }

    /// Downloads wheels into the store, and remembers what they hold.
    pub fn scan(&self, wheels: &[(&Arc<Build>, &File)], platform: Platform) -> Result<Vec<Entry>> {
        let entries = self
            .registry
            .download(&wheels.iter().map(|(_, file)| *file).collect::<Vec<_>>())?;
        for ((build, file), entry) in wheels.iter().zip(&entries) {
            self.remember(
                build,
                platform,
                Arc::new(
                    self.registry
                        .measure(&build.declared(), file, entry, platform)?,
                ),
            );
        }
        Ok(entries)
    }

    /// Refuses one more download for judging when a package has had its share.
    pub fn count_download(&self, build: &Build, file: &File) -> Result<()> {
        if self.registry.digest(file)?.0.is_some_and(|sha256| {
            self.context
                .store()
                .is_ok_and(|store| store.contents(sha256).is_some())
        }) {
            return Ok(());
        }
        let mut downloads = self.downloads.borrow_mut();
        let tried = downloads.entry(build.name.clone()).or_default();
        if tried.len() == MOST_DOWNLOADS {
            return Err(too_many_downloads(&build.name, tried));
        }
        tried.push(build.version.clone());
        Ok(())
    }

    /// Must this wheel be read before it is locked?
    pub fn needs_scan(&self, pin: &Pin, task: &SolverTask) -> bool {
        let (facts, rules, hardware) = (
            &pin.candidate.info.facts,
            self.book.for_package(pin.name()),
            &task.target.hardware,
        );
        let may_have_kernels = pin.file.wheel.is_some()
            && (pin.file.is_platform_wheel() || rules.gpu_code.is_some())
            && !rules.toolkit_is_version;
        // On a CPU target, all that matters is that a companion goes with its host.
        let matters = match hardware.is_cpu() {
            true => {
                (rules.is(Role::Companion) || self.book.is_primary_framework(pin.name()))
                    && !pin.build().is_labelled_cpu()
                    && facts.toolkit.is_none()
            }
            false => {
                facts.uses_cuda()
                    || facts.built_for.is_some()
                    || self
                        .book
                        .looks_like_gpu(pin.name(), pin.dependencies.iter())
            }
        };
        hardware.platform.is_linux()
            && !facts.is_measured()
            && !pin.framework_pin
            && may_have_kernels
            && matters
    }

    /// Solves, and asks the PyTorch index only if the answer could depend on it.
    pub fn solve(&self, task: &mut SolverTask, candidates: &Candidates) -> Result<Outcome> {
        let (is_on, hardware) = (
            self.registry.indexes().pytorch.is_some(),
            &task.target.hardware,
        );
        let wants_cpu_builds =
            hardware.is_cpu() && hardware.platform.is_linux() && task.mode != SolveMode::GpuUnknown;
        let is_locked_there = task
            .preferences
            .locked
            .values()
            .any(|(_, index)| index.is_pytorch());
        task.uses_pytorch_index = task.policy.nightly
            || (is_on && (wants_cpu_builds || is_locked_there || task.policy.cuda.is_some()));
        if is_on && !task.uses_pytorch_index {
            let outcome = self.settle(task, candidates, &|solution| {
                self.could_do_better(task, solution, candidates)
            })?;
            let is_settled = match &outcome {
                Ok(solution) => !self.could_do_better(task, solution, candidates)?,
                Err(refusal) => !refusal
                    .involved
                    .iter()
                    .any(|name| self.book.for_package(name).pytorch_index),
            };
            if is_settled {
                return Ok(outcome);
            }
            task.uses_pytorch_index = true;
        }
        self.settle(task, candidates, &|_| Ok(false))
    }

    /// Could a variant on the PyTorch index rank above what the default index gave?
    fn could_do_better(
        &self,
        task: &SolverTask,
        solution: &Solution,
        candidates: &Candidates,
    ) -> Result<bool> {
        let has_variants = |pin: &&Pin| {
            self.book.for_package(pin.name()).pytorch_index
                && self.book.for_package(pin.name()).role.is_some()
                && pin.build().index == IndexName::Default
        };
        let is_kept = |pin: &&Pin| {
            task.preferences
                .locked
                .get(pin.name())
                .is_some_and(|(version, _)| *version == pin.build().version)
                && pin.candidate.rank.is_ideal()
        };
        let open: Vec<_> = solution
            .pins
            .iter()
            .filter(has_variants)
            .filter(|pin| !is_kept(pin))
            .collect();
        if !task.target.hardware.platform.is_linux()
            || open
                .iter()
                .all(|pin| pin.candidate.rank.is_ideal() && !pin.has_newer)
        {
            return Ok(false);
        }
        let is_held = |free: &Solution| {
            open.iter().any(|pin| {
                free.get(pin.name())
                    .is_some_and(|free| free.candidate.release > pin.candidate.release)
            })
        };
        Ok(open.iter().any(|pin| !pin.candidate.rank.is_ideal())
            || self
                .on_any_hardware(task, candidates)?
                .as_ref()
                .is_none_or(is_held))
    }

    /// What the project would get if every build ran.
    pub fn on_any_hardware(
        &self,
        task: &SolverTask,
        candidates: &Candidates,
    ) -> Result<Option<Solution>> {
        let task = SolverTask {
            mode: SolveMode::AnyHardware,
            preferences: solve::Preferences::default(),
            ..task.clone()
        };
        Ok(solve::solve(&task, self.book, candidates)?.ok())
    }

    /// Solves until the solution rests on measurements alone, or `give_up` says that it is not worth confirming.
    fn settle(
        &self,
        task: &SolverTask,
        candidates: &Candidates,
        give_up: &dyn Fn(&Solution) -> Result<bool>,
    ) -> Result<Outcome> {
        loop {
            let indexes = if task.uses_pytorch_index {
                "with"
            } else {
                "without"
            };
            self.context.progress.detail(&format!(
                "Solving for {} and Python {}, {indexes} the PyTorch index",
                task.target.hardware, task.target.python
            ));
            let solution = match solve::solve(task, self.book, candidates)? {
                Ok(solution) if !task.is_speculative() => solution,
                outcome => return Ok(outcome),
            };
            let unconfirmed: Vec<_> = solution
                .pins
                .iter()
                .filter(|pin| self.needs_scan(pin, task))
                .collect();
            if (!unconfirmed.is_empty() || candidates.awaits_host()) && give_up(&solution)? {
                return Ok(Ok(solution));
            }
            if unconfirmed.is_empty() && !candidates.provide_host(&solution) {
                return Ok(Ok(solution));
            }
            for pin in &unconfirmed {
                self.count_download(pin.build(), &pin.file)?;
                self.context.progress.note(&format!(
                    "Reading the GPU code of {}, which the catalog has not measured",
                    pin.build()
                ));
            }
            self.scan(
                &unconfirmed
                    .iter()
                    .map(|pin| (&pin.candidate.info.build, &*pin.file))
                    .collect::<Vec<_>>(),
                task.target.hardware.platform,
            )?;
            candidates.refresh();
        }
    }

    /// A solution as the lock records it. A file that its index gives no hash for is downloaded for one.
    pub fn lock_packages(
        &self,
        task: &SolverTask,
        solution: &Solution,
        candidates: &Candidates,
    ) -> Result<Vec<LockedPackage>> {
        let with_file: Vec<_> = solution
            .pins
            .iter()
            .filter(|pin| {
                candidates
                    .code(pin.name())
                    .is_none_or(|code| code.is_archive())
            })
            .collect();
        let files: Vec<&File> = with_file.iter().map(|pin| &*pin.file).collect();
        let mut digests = self.registry.digests(&files)?;
        let (wheels, archives): (Vec<_>, Vec<_>) = (0..files.len())
            .filter(|&index| digests[index].0.is_none())
            .partition(|&index| files[index].wheel.is_some());
        for (index, entry) in wheels.iter().zip(
            self.registry
                .download(&wheels.iter().map(|&index| files[index]).collect::<Vec<_>>())?,
        ) {
            digests[*index] = (Some(entry.contents.sha256), Some(entry.contents.size));
        }
        for index in archives {
            let (path, sha256) = self.fetch_archive(files[index])?;
            digests[index] = (Some(sha256), Some(fs_err::metadata(path)?.len()));
        }
        let lock = |pin: &Pin| {
            let digest = with_file
                .iter()
                .position(|other| other.name() == pin.name())
                .map(|index| digests[index]);
            LockedPackage {
                name: pin.name().clone(),
                version: pin.build().version.clone(),
                index: pin.build().index.clone(),
                source: candidates
                    .origin(pin.name())
                    .and_then(|origin| origin.to_string().parse().ok()),
                commit: candidates
                    .code(pin.name())
                    .and_then(|code| code.commit().map(str::to_owned)),
                file: digest.map(|_| pin.file.name.clone()),
                sha256: digest.and_then(|(sha256, _)| sha256),
                size: digest.and_then(|(_, size)| size),
                direct: !pin.asked_as.is_empty(),
                framework_pin: pin.framework_pin,
                only: pin.only.iter().cloned().collect(),
                dependencies: pin.dependencies.iter().cloned().collect(),
                gpu: self.where_it_runs(pin, task),
            }
        };
        Ok(solution.pins.iter().map(lock).collect())
    }

    /// Only what every machine that resolves would know, so that the lock is the same on all of them.
    fn where_it_runs(&self, pin: &Pin, task: &SolverTask) -> Option<LockedGpu> {
        let (offer, rules) = (&pin.candidate.info, self.book.for_package(pin.name()));
        let is_sure = offer.in_catalog
            || rules.toolkit_is_version
            || (offer.facts.is_measured() && !pin.framework_pin && !task.target.hardware.is_cpu());
        let was_sought = rules.role.is_some()
            || pin.build().declared().uses_cuda()
            || self
                .book
                .looks_like_gpu(pin.name(), pin.dependencies.iter());
        if !is_sure || !was_sought || !offer.facts.uses_cuda() || pin.file.wheel.is_none() {
            return None;
        }
        let judge = BuildCheck {
            facts: &offer.facts,
            rules,
            version: &offer.build.version,
        };
        let code = if rules.toolkit_is_version {
            crate::cuda::GpuCode {
                toolkit: offer.facts.toolkit,
                ..Default::default()
            }
        } else {
            judge.summary()
        };
        let may_jit = !judge.jit_is_broken() && (task.policy.allow_jit || !judge.is_heavy());
        Some(LockedGpu {
            cuda: code.toolkit,
            driver: code.toolkit.map(Driver::for_machine_code),
            sass: code.sass,
            ptx: if may_jit {
                code.ptx
            } else {
                ArchSet::default()
            },
        })
    }
}

fn too_many_downloads(name: &PackageName, tried: &[Version]) -> Error {
    let below = tried
        .iter()
        .min()
        .map(|version| version.clone().without_local().to_string())
        .unwrap_or_default();
    Error::refusal(
        ErrorCode::DownloadLimit,
        format!("{name} {} were downloaded and read, and none suits this target", crate::text::list(tried)),
    )
    .hint(format!("they are remembered: run the command again to try the next {MOST_DOWNLOADS}"))
    .hint(format!("or go straight to an older release, with a bound such as \"{name}<{below}\" under `constraints`"))
}
