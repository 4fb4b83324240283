//! Making one target's environment match the lock.

use std::collections::BTreeSet;
use std::process::Command;
use std::time::Duration;

use super::builder::Order;
use super::install::{InstallRequest, Report};
use super::resolve::kept;
use super::session::Session;
use super::stock;
use crate::disk::{self, Lease};
use crate::env::{self, From, Generation, Home, Identity, Package, State};
use crate::error::{Error, Result};
use crate::model::{Names, Need, PackageName, Part, Sha256, Warning};
use crate::project::{LinkMode, LockedPackage, LockedTarget, Manifest};
use crate::python::Interpreter;
use crate::{process, text};

/// A hash of the locked packages that an environment is made from.
pub fn digest<'a>(python_minor: u8, packages: impl Iterator<Item = &'a LockedPackage>) -> Sha256 {
    let line = |package: &LockedPackage| {
        format!("{} {} {:?} {:?}", package.name, package.version, package.sha256, package.commit)
    };
    Sha256::of(format!("{python_minor} {}", text::join(packages.map(line), "\n")))
}

pub struct Job<'a> {
    pub session: &'a Session<'a>,
    pub manifest: &'a Manifest,
    pub request: &'a InstallRequest,
    pub home: &'a Home,
    pub target: &'a LockedTarget,
    pub parts: &'a BTreeSet<Part>,
}

/// A generation, and for each of its packages the list of files, if they are all intact.
type Checked = (Generation, Vec<Option<crate::store::Contents>>);

impl Job<'_> {
    /// The locked packages to have, and the project itself.
    fn packages(&self) -> Vec<LockedPackage> {
        let is_project = |package: &LockedPackage| Some(&package.name) == self.manifest.name.as_ref();
        let mut packages: Vec<_> = self
            .target
            .selected(self.parts)
            .filter(|package| !(self.request.no_project && is_project(package)))
            .cloned()
            .collect();
        packages.extend(self.manifest.own_package().filter(|_| !self.request.no_project));
        packages
    }

    pub fn run(&self) -> Result<Report> {
        let (context, name) = (self.session.context, &self.target.name.0);
        let (target, policy, (keep, _)) =
            (self.target.target(), self.manifest.policy(name), kept(self.session, self.target, &Names::All(false)));
        let host = self.session.book.host.as_ref().and_then(|host| self.target.get(host));
        let host_origin = host.and_then(|host| {
            Some(Need { origin: Some(self.session.with_login(host.source.as_ref()?)), ..Need::bare(&host.name) })
        });
        let pip: PackageName = "pip".parse().map_err(|_| Error::usage("pip is a name"))?;
        let order = Order { name: &pip, target: &target, policy: &policy, keep: &keep, host_origin };
        let packages = self.packages();
        let wanted =
            packages.iter().map(|package| self.session.identity(&order, package)).collect::<Result<Vec<_>>>()?;
        let mut report = Report {
            target: name.clone(),
            packages: packages.clone(),
            environment: self.home.link(name),
            ..Report::default()
        };

        let look = || {
            self.home
                .hold(name)
                .map(|generation| (generation.check(), generation))
                .map(|(lists, generation)| (generation, lists))
        };
        let mut old = look();
        let mut _lease = None;
        if !self.request.dry_run && !old.as_ref().is_some_and(|old| self.is_done(old, &wanted)) {
            let lease = self
                .home
                .lease(|| context.progress.note("Waiting for another gpuenv, which is installing in this project"))?;
            let path = lease.path().to_owned();
            let renewal = context.client()?.spawn(async move {
                loop {
                    tokio::time::sleep(Lease::RENEWAL).await;
                    disk::touch(&path);
                }
            });
            _lease = Some((lease, renewal));
            self.home.clean();
            if self.home.current(name).map(|now| now.path) != old.as_ref().map(|(old, _)| old.path.clone()) {
                old = look();
            }
        }
        let has = |wanted: &Identity| {
            let (generation, lists) =
                old.as_ref().filter(|(generation, _)| generation.state.python.version.minor == target.python.minor)?;
            let index = generation.state.packages.iter().position(|package| {
                package.identity.id == wanted.id && package.identity.name == wanted.name && package.lost.is_empty()
            })?;
            Some((generation.path.clone(), lists[index].as_ref()?))
        };
        let before = || {
            old.iter()
                .flat_map(|(generation, lists)| generation.state.packages.iter().zip(lists))
                .filter(|(package, _)| !package.identity.seed)
        };
        for identity in &wanted {
            match before().find(|(package, _)| package.identity.name == identity.name) {
                Some((package, Some(_))) if package.identity.id == identity.id => {}
                was => report.changes.push((
                    identity.name.clone(),
                    was.map(|(package, _)| package.identity.label.clone()),
                    Some(identity.label.clone()),
                )),
            }
        }
        let dropped =
            before().map(|(package, _)| &package.identity).filter(|old| !wanted.iter().any(|new| new.name == old.name));
        report.changes.extend(dropped.map(|old| (old.name.clone(), Some(old.label.clone()), None)));
        let foreign = old.as_ref().map(|(generation, _)| generation.foreign()).unwrap_or_default();
        let foreign: Vec<_> =
            foreign.into_iter().filter(|foreign| !wanted.iter().any(|new| new.name == foreign.name)).collect();
        let can_carry =
            old.as_ref().is_some_and(|(generation, _)| generation.state.python.version.minor == target.python.minor);
        let listed = foreign.iter().map(|foreign| format!("{} {}", foreign.name, foreign.version));
        match (self.request.exact, can_carry) {
            (true, _) => report
                .changes
                .extend(foreign.iter().map(|foreign| (foreign.name.clone(), Some(foreign.version.clone()), None))),
            (false, true) => report.kept = listed.collect(),
            (false, false) if foreign.is_empty() => {}
            (false, false) => report.warnings.push(Warning::new(
                "not-kept",
                format!(
                    "what you added with pip was for another Python, and must be added again: {}",
                    text::list(listed)
                ),
            )),
        }
        report.changes.sort();
        let missing: Vec<_> = packages
            .iter()
            .zip(&wanted)
            .filter(|(_, identity)| has(identity).is_none())
            .map(|(package, _)| package)
            .collect();
        if self.request.dry_run {
            let is_done = old.as_ref().is_some_and(|old| self.is_done(old, &wanted));
            report.cost = Some(self.session.cost(if is_done { &[] } else { &missing }, &self.home.folder)?);
            return Ok(report);
        }
        if old.as_ref().is_some_and(|old| self.is_done(old, &wanted)) {
            return Ok(report);
        }
        if report.kept.is_empty()
            && let Some((other, twin)) = self.twin(&wanted)
        {
            self.home.go_live(name, &twin.path)?;
            return Ok(Report { shares: Some(other), ..report });
        }

        let _busy = context.store()?.busy();
        let python = self.interpreter(old.as_ref().map(|(generation, _)| generation))?;
        let mut stocked = self.session.stock(&order, &missing, &mut report.warnings)?;
        let reuse = |identity: &Identity, direct_url| {
            has(identity).map(|(path, contents)| Package {
                identity: identity.clone(),
                contents: contents.clone(),
                from: From::Generation(path),
                direct_url,
            })
        };
        stocked.extend(
            packages
                .iter()
                .zip(&wanted)
                .filter_map(|(package, identity)| reuse(identity, stock::direct_url(package, self.manifest.root()))),
        );
        if !wanted.iter().any(|it| it.name == pip) && !report.kept.iter().any(|kept| kept.starts_with("pip ")) {
            let seeded = old
                .iter()
                .flat_map(|(generation, _)| &generation.state.packages)
                .filter(|package| package.identity.seed)
                .find_map(|package| reuse(&package.identity, None));
            match seeded.map_or_else(|| self.seed(&order, &python), Ok) {
                Ok(package) => stocked.push(package),
                Err(error) if error.code == "disk-full" => return Err(error),
                Err(error) => report.warnings.push(Warning::new(
                    "no-pip",
                    format!(
                        "the environment has no pip: this Python brings none, and {}",
                        error.message.lines().next().unwrap_or_default()
                    ),
                )),
            }
        }
        stocked.sort_by(|a, b| a.identity.name.cmp(&b.identity.name));
        let folder = self.home.fresh(name)?;
        let built = self.build(
            &folder,
            python,
            &stocked,
            old.as_ref().map(|(generation, _)| generation).filter(|_| can_carry),
            &mut report,
        );
        built.and_then(|()| self.home.go_live(name, &folder)).inspect_err(|_| drop(disk::discard(&folder)))?;
        Ok(report)
    }

    fn accepts(&self, python: crate::model::PythonVersion) -> bool {
        super::pythons::serves(python, self.target.python, self.manifest.python(&self.target.name.0))
    }

    /// Is a generation all that is wanted?
    fn is_done(&self, (generation, lists): &Checked, wanted: &[Identity]) -> bool {
        let (state, foreign) = (&generation.state, generation.foreign());
        let is_replaced_seed =
            |identity: &Identity| identity.seed && foreign.iter().any(|foreign| foreign.name == identity.name);
        generation.stands()
            && self.accepts(state.python.version)
            && (state.compiled || !self.session.context.settings.compile_bytecode)
            && (foreign.is_empty() || !self.request.exact)
            && state.locked == digest(self.target.python.minor, self.target.selected(self.parts))
            && state.packages.iter().filter(|package| !package.identity.seed).count() == wanted.len()
            && state.packages.iter().zip(lists).all(|(package, list)| {
                let identity = &package.identity;
                (list.is_some() || is_replaced_seed(identity))
                    && (identity.seed || wanted.iter().any(|it| it.id == identity.id && it.name == identity.name))
            })
    }

    /// Another target's environment that has just these packages.
    fn twin(&self, wanted: &[Identity]) -> Option<(String, Generation)> {
        let locked = digest(self.target.python.minor, self.target.selected(self.parts));
        self.home.targets().into_iter().filter(|other| *other != self.target.name.0).find_map(|other| {
            let generation = self.home.hold(&other).filter(|generation| generation.state.locked == locked)?;
            let checked = (generation.clone(), generation.check());
            self.is_done(&checked, wanted).then_some((other, generation))
        })
    }

    /// The one that the environment has, if it still serves.
    fn interpreter(&self, old: Option<&Generation>) -> Result<Interpreter> {
        let context = self.session.context;
        let same = old
            .and_then(|old| Interpreter::query(&old.state.python.executable, context.cache().ok()?))
            .filter(|python| self.accepts(python.version));
        same.map_or_else(|| context.python(self.target.python, self.manifest.python(&self.target.name.0)), Ok)
    }

    /// The interpreter's own pip, as `python -m venv` would install it, or else the index's.
    fn seed(&self, order: &Order, python: &Interpreter) -> Result<Package> {
        let package = match python.pip.as_ref().filter(|wheel| wheel.exists()) {
            Some(wheel) => {
                let entry = self.session.store_wheel(wheel)?;
                let identity = Identity {
                    name: order.name.clone(),
                    label: String::new(),
                    id: entry.contents.sha256,
                    seed: true,
                    gpu: false,
                };
                Package { identity, from: From::Store(entry.folder), contents: entry.contents, direct_url: None }
            }
            None => {
                let locked = self.session.solve_build(
                    &Order { keep: &Default::default(), host_origin: None, ..*order },
                    &[Need::bare(order.name)],
                )?;
                self.session
                    .stock(
                        order,
                        &locked.iter().filter(|it| it.name == *order.name).collect::<Vec<_>>(),
                        &mut Vec::new(),
                    )?
                    .remove(0)
            }
        };
        Ok(Package { identity: Identity { seed: true, ..package.identity }, ..package })
    }

    fn build(
        &self,
        folder: &std::path::Path,
        python: Interpreter,
        packages: &[Package],
        old: Option<&Generation>,
        report: &mut Report,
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
        report.linked_by =
            assembled.modes.iter().map(|mode| ["reflink", "hard link", "copy"][*mode as usize]).collect();
        let state = State {
            path: folder.to_owned(),
            python,
            parts: self.parts.iter().cloned().collect(),
            locked: digest(self.target.python.minor, self.target.selected(self.parts)),
            compiled: context.settings.compile_bytecode,
            packages: assembled.packages,
        };
        old.map(|old| {
            old.carry_into(&state, self.request.exact, assembled.modes.first().copied().unwrap_or(LinkMode::Hardlink))
        })
        .transpose()?;
        if state.compiled {
            context.progress.note("Compiling bytecode");
            // Many wheels hold a file or two that do not compile, so its exit code says nothing.
            let mut command = Command::new(folder.join("bin/python"));
            process::run(
                command
                    .args(["-I", "-m", "compileall", "-qq", "-j", &disk::workers().to_string()])
                    .arg(folder.join("lib")),
                Duration::MAX,
            )?;
        }
        Generation::seal(state).map(drop)
    }
}
