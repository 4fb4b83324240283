//! Making one target's environment match the lock.

use std::collections::BTreeSet;
use std::process::Command;
use std::time::Duration;

use crate::build::builder::BuildRequest;
use crate::disk::{self, Lease};
use crate::env::{
    self, Environments, Generation, GenerationState, PackageFiles, PackageIdentity, PreparedPackage,
};
use crate::error::{Error, ErrorCode, Result};
use crate::install::lock::{InstallOptions, InstallReport};
use crate::install::prepare;
use crate::model::{
    Dependency, ExtraOrGroup, PackageName, PackageSelection, Sha256, Warning, WarningCode,
};
use crate::net::TaskHandle;
use crate::project::{LockedPackage, LockedTarget, Manifest};
use crate::python::Interpreter;
use crate::resolver::resolve::kept;
use crate::resolver::session::Session;
use crate::settings::LinkMode;
use crate::store::WheelContents;
use crate::{process, text};

/// A hash of the locked packages that an environment is made from.
pub fn digest<'a>(python_minor: u8, packages: impl Iterator<Item = &'a LockedPackage>) -> Sha256 {
    let line = |package: &LockedPackage| {
        format!(
            "{} {} {:?} {:?}",
            package.name, package.version, package.sha256, package.commit
        )
    };
    Sha256::of(format!(
        "{python_minor} {}",
        text::join(packages.map(line), "\n")
    ))
}

pub struct Job<'a> {
    pub session: &'a Session<'a>,
    pub manifest: &'a Manifest,
    pub request: &'a InstallOptions,
    pub home: &'a Environments,
    pub target: &'a LockedTarget,
    pub parts: &'a BTreeSet<ExtraOrGroup>,
}

/// A generation, and for each of its packages the list of files, if they are all intact.
struct Checked {
    generation: Generation,
    lists: Vec<Option<WheelContents>>,
}

impl Checked {
    fn of(generation: Generation) -> Self {
        Self {
            lists: generation.check(),
            generation,
        }
    }

    /// Each package, and whether it is intact.
    fn packages(&self) -> impl Iterator<Item = (&PackageIdentity, bool)> {
        self.generation
            .state
            .packages
            .iter()
            .zip(&self.lists)
            .map(|(package, list)| (&package.identity, list.is_some()))
    }

    /// A package that lost files to another is not whole here.
    fn files_of(&self, wanted: &PackageIdentity) -> Option<&WheelContents> {
        let mut packages = self.generation.state.packages.iter().zip(&self.lists);
        let (package, list) = packages
            .find(|(it, _)| it.identity.id == wanted.id && it.identity.name == wanted.name)?;
        list.as_ref().filter(|_| package.lost.is_empty())
    }

    fn reuse(
        &self,
        identity: &PackageIdentity,
        direct_url: Option<String>,
    ) -> Option<PreparedPackage> {
        let (contents, from) = (
            self.files_of(identity)?.clone(),
            PackageFiles::Generation(self.generation.path.clone()),
        );
        Some(PreparedPackage {
            identity: identity.clone(),
            contents,
            files: from,
            direct_url,
        })
    }

    fn seed(&self) -> Option<PreparedPackage> {
        self.reuse(self.packages().find(|(identity, _)| identity.seed)?.0, None)
    }
}

impl Job<'_> {
    /// The locked packages to have, and the project itself.
    fn packages(&self) -> Vec<LockedPackage> {
        let is_project =
            |package: &LockedPackage| Some(&package.name) == self.manifest.name.as_ref();
        let mut packages: Vec<_> = self
            .target
            .selected(self.parts)
            .filter(|package| !(self.request.no_project && is_project(package)))
            .cloned()
            .collect();
        packages.extend(
            self.manifest
                .own_package()
                .filter(|_| !self.request.no_project),
        );
        packages
    }

    pub fn run(&self) -> Result<InstallReport> {
        let (context, name) = (self.session.context, &self.target.name.0);
        let (target, policy) = (self.target.target(), self.manifest.policy(name));
        let (keep, _) = kept(self.session, self.target, &PackageSelection::None);
        let host = self
            .session
            .book
            .primary_framework
            .as_ref()
            .and_then(|host| self.target.get(host));
        let host_origin = host.and_then(|host| {
            Some(Dependency {
                origin: Some(self.session.with_login(host.source.as_ref()?)),
                ..Dependency::bare(&host.name)
            })
        });
        // Each source package takes this order under its own name, so only pip's seed is left with it.
        let pip: PackageName = "pip".parse().map_err(|_| Error::usage("pip is a name"))?;
        let order = BuildRequest {
            name: &pip,
            target: &target,
            policy: &policy,
            keep: &keep,
            host_origin,
        };
        let packages = self.packages();
        let wanted = packages
            .iter()
            .map(|package| self.session.identity(&order, package))
            .collect::<Result<Vec<_>>>()?;

        let is_done =
            |old: &Option<Checked>| old.as_ref().is_some_and(|old| self.is_done(old, &wanted));
        let mut old = self.look(name);
        let lease = (!self.request.dry_run && !is_done(&old))
            .then(|| self.lease())
            .transpose()?;
        // Whoever had the lease may have done the work.
        if lease.is_some()
            && self.home.current(name).map(|now| now.path)
                != old.as_ref().map(|old| old.generation.path.clone())
        {
            old = self.look(name);
        }
        let reusable = old
            .as_ref()
            .filter(|old| old.generation.state.python.version.minor == target.python.minor);
        let mut report = InstallReport {
            packages: packages.clone(),
            ..self.compare(old.as_ref(), reusable.is_some(), &wanted)
        };
        let is_missing = |identity: &PackageIdentity| {
            !is_done(&old) && reusable.is_none_or(|old| old.files_of(identity).is_none())
        };
        let missing: Vec<_> = packages
            .iter()
            .zip(&wanted)
            .filter(|(_, it)| is_missing(it))
            .map(|(package, _)| package)
            .collect();
        if self.request.dry_run {
            return Ok(InstallReport {
                cost: Some(self.session.cost(&missing, &self.home.folder)?),
                ..report
            });
        } else if lease.is_none() || is_done(&old) {
            return Ok(report);
        } else if report.kept.is_empty()
            && let Some((other, twin)) = self.twin(&wanted)
        {
            self.home.make_current(name, &twin.path)?;
            return Ok(InstallReport {
                shares: Some(other),
                ..report
            });
        }

        let _busy = context.store()?.busy();
        let python = self.interpreter(old.as_ref().map(|old| &old.generation))?;
        let mut stocked = self.session.stock(&order, &missing, &mut report.warnings)?;
        let reuse = |(package, identity)| {
            reusable?.reuse(identity, prepare::direct_url(package, self.manifest.root()))
        };
        stocked.extend(packages.iter().zip(&wanted).filter_map(reuse));
        if !wanted.iter().any(|it| it.name == pip)
            && !report.kept.iter().any(|kept| kept.starts_with("pip "))
        {
            match reusable
                .and_then(Checked::seed)
                .map_or_else(|| self.seed(&order, &python), Ok)
            {
                Ok(package) => stocked.push(package),
                Err(error) if error.code == ErrorCode::DiskFull => return Err(error),
                Err(error) => {
                    let cause = error.message.lines().next().unwrap_or_default();
                    let message =
                        format!("the environment has no pip: this Python brings none, and {cause}");
                    report
                        .warnings
                        .push(Warning::new(WarningCode::NoPip, message));
                }
            }
        }
        stocked.sort_by(|a, b| a.identity.name.cmp(&b.identity.name));
        let folder = self.home.new_generation_path(name)?;
        let built = self.build(
            &folder,
            python,
            &stocked,
            reusable.map(|old| &old.generation),
            &mut report,
        );
        built
            .and_then(|()| self.home.make_current(name, &folder))
            .inspect_err(|_| drop(disk::discard(&folder)))?;
        Ok(report)
    }

    fn look(&self, target: &str) -> Option<Checked> {
        self.home.hold(target).map(Checked::of)
    }

    /// The project's lease, which is renewed for as long as the result lives.
    fn lease(&self) -> Result<(Lease, TaskHandle<()>)> {
        let context = self.session.context;
        let lease = self.home.lease(|| {
            context
                .progress
                .note("Waiting for another gpuenv, which is installing in this project")
        })?;
        let renewal = context
            .client()?
            .spawn(Lease::keep_alive(vec![lease.path().to_owned()]));
        self.home.remove_unused_generations();
        Ok((lease, renewal))
    }

    /// What will change, and what becomes of the user's own packages.
    fn compare(
        &self,
        old: Option<&Checked>,
        can_carry: bool,
        wanted: &[PackageIdentity],
    ) -> InstallReport {
        let name = &self.target.name.0;
        let mut report = InstallReport {
            target: name.clone(),
            environment: self.home.link(name),
            ..InstallReport::default()
        };
        let is_wanted = |name: &PackageName| wanted.iter().any(|new| new.name == *name);
        let before = || {
            old.into_iter()
                .flat_map(Checked::packages)
                .filter(|(identity, _)| !identity.seed)
        };
        for new in wanted {
            match before().find(|(old, _)| old.name == new.name) {
                Some((old, true)) if old.id == new.id => {}
                was => report.changes.push((
                    new.name.clone(),
                    was.map(|(old, _)| old.label.clone()),
                    Some(new.label.clone()),
                )),
            }
        }
        let dropped = before().filter(|(old, _)| !is_wanted(&old.name));
        report
            .changes
            .extend(dropped.map(|(old, _)| (old.name.clone(), Some(old.label.clone()), None)));
        let foreign: Vec<_> = old
            .iter()
            .flat_map(|old| old.generation.user_packages())
            .filter(|it| !is_wanted(&it.name))
            .collect();
        let listed = foreign
            .iter()
            .map(|it| format!("{} {}", it.name, it.version));
        if self.request.exact {
            report.changes.extend(
                foreign
                    .iter()
                    .map(|it| (it.name.clone(), Some(it.version.clone()), None)),
            );
        } else if can_carry {
            report.kept = listed.collect();
        } else if !foreign.is_empty() {
            let message = "what you added with pip was for another Python, and must be added again";
            report.warnings.push(Warning::new(
                WarningCode::NotKept,
                format!("{message}: {}", text::list(listed)),
            ));
        }
        report.changes.sort();
        report
    }

    fn accepts(&self, python: crate::model::PythonVersion) -> bool {
        crate::python::provision::serves(
            python,
            self.target.python,
            self.manifest.python(&self.target.name.0),
        )
    }

    /// Is a generation all that is wanted?
    fn is_done(&self, Checked { generation, lists }: &Checked, wanted: &[PackageIdentity]) -> bool {
        let (state, foreign) = (&generation.state, generation.user_packages());
        let is_replaced_seed = |identity: &PackageIdentity| {
            identity.seed && foreign.iter().any(|foreign| foreign.name == identity.name)
        };
        generation.is_in_place()
            && self.accepts(state.python.version)
            && (state.compiled || !self.session.context.settings.compile_bytecode)
            && (foreign.is_empty() || !self.request.exact)
            && state.locked == digest(self.target.python.minor, self.target.selected(self.parts))
            && state
                .packages
                .iter()
                .filter(|package| !package.identity.seed)
                .count()
                == wanted.len()
            && state.packages.iter().zip(lists).all(|(package, list)| {
                let identity = &package.identity;
                (list.is_some() || is_replaced_seed(identity))
                    && (identity.seed
                        || wanted
                            .iter()
                            .any(|it| it.id == identity.id && it.name == identity.name))
            })
    }

    /// Another target's environment that has just these packages.
    fn twin(&self, wanted: &[PackageIdentity]) -> Option<(String, Generation)> {
        let locked = digest(self.target.python.minor, self.target.selected(self.parts));
        self.home
            .targets()
            .into_iter()
            .filter(|other| *other != self.target.name.0)
            .find_map(|other| {
                let generation = self
                    .home
                    .hold(&other)
                    .filter(|generation| generation.state.locked == locked)?;
                let checked = Checked::of(generation);
                self.is_done(&checked, wanted)
                    .then_some((other, checked.generation))
            })
    }

    /// The one that the environment has, if it still serves.
    fn interpreter(&self, old: Option<&Generation>) -> Result<Interpreter> {
        let context = self.session.context;
        let same = old
            .and_then(|old| Interpreter::query(&old.state.python.executable, context.cache().ok()?))
            .filter(|python| self.accepts(python.version));
        same.map_or_else(
            || {
                context.python(
                    self.target.python,
                    self.manifest.python(&self.target.name.0),
                )
            },
            Ok,
        )
    }

    /// The interpreter's own pip, as `python -m venv` would install it, or else the index's.
    fn seed(&self, order: &BuildRequest, python: &Interpreter) -> Result<PreparedPackage> {
        let package = match python.pip.as_ref().filter(|wheel| wheel.exists()) {
            Some(wheel) => {
                let entry = self.session.store_wheel(wheel)?;
                let identity = PackageIdentity {
                    name: order.name.clone(),
                    label: String::new(),
                    id: entry.contents.sha256,
                    seed: true,
                    gpu: false,
                };
                PreparedPackage {
                    identity,
                    files: PackageFiles::Store(entry.folder),
                    contents: entry.contents,
                    direct_url: None,
                }
            }
            None => {
                let locked = self.session.solve_build(
                    &BuildRequest {
                        keep: &Default::default(),
                        host_origin: None,
                        ..*order
                    },
                    &[Dependency::bare(order.name)],
                )?;
                self.session
                    .stock(
                        order,
                        &locked
                            .iter()
                            .filter(|it| it.name == *order.name)
                            .collect::<Vec<_>>(),
                        &mut Vec::new(),
                    )?
                    .remove(0)
            }
        };
        Ok(PreparedPackage {
            identity: PackageIdentity {
                seed: true,
                ..package.identity
            },
            ..package
        })
    }

    fn build(
        &self,
        folder: &std::path::Path,
        python: Interpreter,
        packages: &[PreparedPackage],
        old: Option<&Generation>,
        report: &mut InstallReport,
    ) -> Result<()> {
        let (context, link) = (self.session.context, self.home.link(&self.target.name.0));
        let assembled = env::assemble(
            folder,
            &python,
            (&link, self.home.project_name()),
            packages,
            self.session.book,
            context.settings.link_mode,
        )?;
        report.warnings.extend(assembled.warnings);
        report.linked_by = assembled
            .modes
            .iter()
            .map(|mode| ["reflink", "hard link", "copy"][*mode as usize])
            .collect();
        let state = GenerationState {
            path: folder.to_owned(),
            python,
            extras_and_groups: self.parts.iter().cloned().collect(),
            locked: digest(self.target.python.minor, self.target.selected(self.parts)),
            compiled: context.settings.compile_bytecode,
            packages: assembled.packages,
        };
        old.map(|old| {
            old.carry_into(
                &state,
                self.request.exact,
                assembled
                    .modes
                    .first()
                    .copied()
                    .unwrap_or(LinkMode::Hardlink),
            )
        })
        .transpose()?;
        if state.compiled {
            context.progress.note("Compiling bytecode");
            // Many wheels hold a file or two that do not compile, so its exit code says nothing.
            let mut command = Command::new(folder.join("bin/python"));
            process::run(
                command
                    .args([
                        "-I",
                        "-m",
                        "compileall",
                        "-qq",
                        "-j",
                        &disk::workers().to_string(),
                    ])
                    .arg(folder.join("lib")),
                Duration::MAX,
            )?;
        }
        Generation::seal(state).map(drop)
    }
}
