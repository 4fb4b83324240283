//! The solver's source: indexes, addresses and source trees, for one target.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::task::{Poll, ready};

use uv_pep508::VersionOrUrl;

use crate::build::SourceMetadata;
use crate::build::sources::{Knowledge, SourceRevision};
use crate::error::{Error, ErrorCode, Result};
use crate::model::{
    Build, BuildInfo, Dependency, File, IndexName, Metadata, Origin, PackageName, Requirement,
    Target, Version, WarningCode,
};
use crate::registry::Scope;
use crate::resolver::session::Session;
use crate::solve::{
    CandidateSource, MetadataPurpose, MetadataResponse, Preferences, Solution, SolverTask,
};
use crate::wheel;

/// A package, whether with variants, and whether with nightlies.
type Listing = (PackageName, bool, bool);

pub struct Candidates<'a> {
    session: &'a Session<'a>,
    /// Packages that do not come from an index.
    origins: RefCell<BTreeMap<PackageName, Dependency>>,
    /// The commits that the lock holds, for origins that have not changed.
    commits: BTreeMap<String, String>,
    codes: RefCell<HashMap<PackageName, SourceRevision>>,
    offers: RefCell<HashMap<Listing, Arc<[BuildInfo]>>>,
    /// What was learned by a download or from a source tree.
    metadata: RefCell<HashMap<String, Arc<Metadata>>>,
    /// The builds against which a source tree is asked for its metadata, once a solve without it has chosen them.
    host: RefCell<Option<Preferences>>,
    awaits_host: Cell<bool>,
    /// An origin has come to light for a package that was already on offer.
    outdated: Cell<bool>,
    found_no_variants: Cell<bool>,
}

impl<'a> Candidates<'a> {
    /// Of `origins` for one package, the first that holds on `target` is taken.
    pub fn new<'n>(
        session: &'a Session<'a>,
        target: &Target,
        origins: impl Iterator<Item = &'n Dependency>,
        commits: BTreeMap<String, String>,
    ) -> Result<Self> {
        let (markers, mut chosen) = (target.markers()?, BTreeMap::new());
        for need in origins
            .filter(|need| need.origin.is_some() && need.requirement.marker.evaluate(&markers, &[]))
        {
            let first: &mut Dependency = chosen
                .entry(need.name().clone())
                .or_insert_with(|| need.clone());
            first.requirement.extras = first
                .requirement
                .extras
                .iter()
                .chain(&need.requirement.extras)
                .cloned()
                .collect();
        }
        let (codes, offers, metadata, host) = Default::default();
        Ok(Self {
            session,
            origins: RefCell::new(chosen),
            commits,
            codes,
            offers,
            metadata,
            host,
            awaits_host: Cell::new(false),
            outdated: Cell::new(false),
            found_no_variants: Cell::new(false),
        })
    }

    pub fn of_indexes(session: &'a Session<'a>, target: &Target) -> Result<Self> {
        Self::new(session, target, std::iter::empty(), BTreeMap::new())
    }

    pub fn origin(&self, name: &PackageName) -> Option<Origin> {
        self.origins.borrow().get(name)?.origin.clone()
    }

    pub fn code(&self, name: &PackageName) -> Option<SourceRevision> {
        self.codes.borrow().get(name).cloned()
    }

    /// Takes in what the session has learned.
    pub fn refresh(&self) {
        self.offers.borrow_mut().clear();
    }

    /// A proxy that forbids everything looks just like an empty index, since 403 is also its word for "missing".
    pub fn doubt(&self) -> Option<crate::model::Warning> {
        let host = self
            .session
            .book
            .primary_framework
            .as_ref()
            .filter(|_| self.found_no_variants.get())?;
        let message = format!(
            "the PyTorch index lists no {host}, so only the default index's builds were considered; check GPUENV_PYTORCH_URL, or set it to `off`"
        );
        Some(crate::model::Warning::new(
            WarningCode::PytorchIndex,
            message,
        ))
    }

    pub fn awaits_host(&self) -> bool {
        self.awaits_host.get()
    }

    /// True if a source tree was waiting for this, so that the solve must be repeated.
    pub fn provide_host(&self, solution: &Solution) -> bool {
        let locked = solution.pins.iter().map(|pin| {
            (
                pin.name().clone(),
                (pin.build().version.clone(), pin.build().index.clone()),
            )
        });
        let was_awaited = self.awaits_host.replace(false);
        if was_awaited {
            *self.host.borrow_mut() = Some(Preferences {
                locked: locked.collect(),
                ..Preferences::default()
            });
            self.refresh();
        }
        was_awaited
    }

    fn poll_listed(&self, task: &SolverTask, name: &PackageName) -> Poll<Result<Vec<Arc<Build>>>> {
        let (registry, rules) = (&self.session.registry, self.session.book.for_package(name));
        let nightly = task.policy.nightly && rules.nightly;
        let has_variants =
            task.uses_pytorch_index && rules.pytorch_index && !registry.is_pinned_to_index(name);
        let ordinary = registry.poll_builds(name, Scope::Ordinary);
        let variants = has_variants.then(|| registry.poll_builds(name, Scope::Pytorch { nightly }));
        let mut builds = ready!(ordinary)?.to_vec();
        if let Some(variants) = variants {
            let variants = ready!(variants)?;
            if variants.is_empty()
                && !nightly
                && self.session.book.is_primary_framework(name)
                && registry.indexes().mirror.is_none()
            {
                self.found_no_variants.set(true);
            }
            // Asking for nightlies must not end in a stable release that happens to fit.
            builds.retain(|_| !nightly || rules.role.is_none());
            builds.extend(variants.iter().cloned());
            builds.sort_by(|a, b| (&a.version, &a.index).cmp(&(&b.version, &b.index)));
        }
        Poll::Ready(Ok(builds))
    }

    fn direct_build(
        &self,
        task: &SolverTask,
        name: &PackageName,
        origin: &Origin,
    ) -> Result<Build> {
        let build = |version, file| Build {
            name: name.clone(),
            version,
            index: IndexName::Direct,
            files: vec![Arc::new(file)],
        };
        let file = self.session.file_at(origin)?;
        if let Some(wheel) = file.wheel.clone() {
            return check_name(name, &wheel.name).map(|()| build(wheel.version, file));
        }
        let code = match self.code(name) {
            Some(code) => code,
            None => self.session.code_at(
                origin,
                self.commits.get(&origin.to_string()).map(String::as_str),
            )?,
        };
        self.codes.borrow_mut().insert(name.clone(), code.clone());
        let described = self.describe(task, name, &code, None)?;
        let version = described
            .as_ref()
            .map_or(Version::new([0]), |described| described.version.clone());
        if let Some(described) = described {
            self.metadata
                .borrow_mut()
                .insert(key(name, &file), self.adopt(task, described, Some(origin))?);
        }
        Ok(build(version, file))
    }

    /// `None` while it waits for the host, or when a hint would have to build it.
    fn describe(
        &self,
        task: &SolverTask,
        name: &PackageName,
        code: &SourceRevision,
        listed: Option<&Version>,
    ) -> Result<Option<SourceMetadata>> {
        let host = self.host.borrow().clone();
        match self.session.describe(
            name,
            code,
            listed,
            task,
            host.as_ref(),
            self.session
                .book
                .primary_framework
                .as_ref()
                .and_then(|host| self.origins.borrow().get(host).cloned()),
        )? {
            Knowledge::Known(described) => {
                check_name(name, &described.name).map(|()| Some(described))
            }
            Knowledge::NeedsHost => {
                self.awaits_host
                    .set(self.awaits_host.get() || !task.is_speculative());
                Ok(None)
            }
            Knowledge::NeedsBuild => Ok(None),
        }
    }

    /// Metadata for the solver. A package that the manifest names by its origin may name the origins of others.
    fn adopt(
        &self,
        task: &SolverTask,
        described: SourceMetadata,
        origin: Option<&Origin>,
    ) -> Result<Arc<Metadata>> {
        let (markers, mut requires) = (task.target.markers()?, Vec::new());
        let extras = self
            .origins
            .borrow()
            .get(&described.name)
            .map(|need| need.requirement.extras.clone())
            .unwrap_or_default();
        for mut need in described.needs {
            if let Some(inner) = need.origin.take() {
                let folder = origin
                    .and_then(|origin| crate::settings::local_path(origin, "".as_ref()))
                    .unwrap_or_default();
                if origin.is_some()
                    && need.requirement.marker.evaluate(&markers, &extras)
                    && !self.is_direct(need.name())
                {
                    self.origins.borrow_mut().insert(
                        need.name().clone(),
                        Dependency {
                            origin: Some(inner.rebased(&folder)),
                            ..need.clone()
                        },
                    );
                    self.outdated.set(true);
                }
                // The solver asks only whether there is an address.
                need.requirement.version_or_url = "x @ https://example.org/x.zip"
                    .parse::<Requirement>()
                    .ok()
                    .and_then(|it| it.version_or_url);
            }
            requires.push(need.requirement);
        }
        Ok(Arc::new(Metadata {
            requires,
            requires_python: described.requires_python,
        }))
    }

    fn source_metadata(
        &self,
        task: &SolverTask,
        offer: &BuildInfo,
        file: &File,
        commit: bool,
    ) -> Result<MetadataResponse> {
        let build = &offer.build;
        if build.index != IndexName::Direct && commit {
            let described = match self.describe(
                task,
                &build.name,
                &self.session.code_of(file)?,
                Some(&build.version),
            ) {
                Err(error) if error.code == ErrorCode::BadMetadata => {
                    return Ok(MetadataResponse::Unreadable(error.about(&file.name)));
                }
                described => described?,
            };
            if let Some(described) = described {
                let metadata = self.adopt(task, described, None)?;
                self.metadata
                    .borrow_mut()
                    .insert(key(&build.name, file), metadata.clone());
                return Ok(MetadataResponse::Metadata(metadata));
            }
        }
        // Until it can be asked, all that is known is that it needs the host.
        let host = self
            .session
            .book
            .primary_framework
            .iter()
            .map(|host| Dependency::bare(host).requirement);
        let is_waiting = commit && (self.awaits_host() || build.index == IndexName::Direct);
        Ok(if is_waiting {
            MetadataResponse::Metadata(Arc::new(Metadata {
                requires: host.collect(),
                ..Metadata::default()
            }))
        } else {
            MetadataResponse::Costly
        })
    }

    fn poll_wheel_metadata(
        &self,
        task: &SolverTask,
        offer: &BuildInfo,
        file: &Arc<File>,
        commit: bool,
    ) -> Poll<Result<MetadataResponse>> {
        let (session, build, platform) =
            (self.session, &offer.build, task.target.hardware.platform);
        let probe = session.book.for_package(&build.name).can_probe()
            && !offer.facts.is_measured()
            && platform.is_linux()
            && !build.is_labelled_cpu();
        let revised = || {
            self.offers
                .borrow_mut()
                .retain(|(name, ..), _| *name != build.name);
            Poll::Ready(Ok(MetadataResponse::Revised))
        };
        let metadata = match ready!(session.registry.poll_metadata(build, file, probe)) {
            Err(error) if error.code == ErrorCode::BadMetadata => {
                return Poll::Ready(Ok(MetadataResponse::Unreadable(error)));
            }
            Err(error) => return Poll::Ready(Err(error)),
            Ok(Some(peeked)) => match peeked.probed.filter(|facts| commit && facts.is_measured()) {
                Some(facts) => {
                    session.remember(build, platform, facts);
                    return revised();
                }
                None => peeked.metadata,
            },
            Ok(None) if !commit || task.is_speculative() => {
                return Poll::Ready(Ok(MetadataResponse::Costly));
            }
            // The server has neither metadata files nor ranges.
            Ok(None) => {
                if probe {
                    session.count_download(build, file)?;
                }
                let bytes = session
                    .scan(&[(build, file)], platform)?
                    .remove(0)
                    .metadata()?;
                let metadata = wheel::parse_metadata(&bytes, &build.name)
                    .map_err(|error| error.about(&file.name))?;
                self.metadata.borrow_mut().insert(
                    key(&build.name, file),
                    self.with_origins(task, build, Arc::new(metadata))?,
                );
                return revised();
            }
        };
        Poll::Ready(
            self.with_origins(task, build, metadata)
                .map(MetadataResponse::Metadata),
        )
    }

    fn with_origins(
        &self,
        task: &SolverTask,
        build: &Build,
        metadata: Arc<Metadata>,
    ) -> Result<Arc<Metadata>> {
        let has_address = metadata
            .requires
            .iter()
            .any(|it| matches!(it.version_or_url, Some(VersionOrUrl::Url(_))));
        let Some(origin) = self.origin(&build.name).filter(|_| has_address) else {
            return Ok(metadata);
        };
        let needs = metadata
            .requires
            .iter()
            .map(Dependency::of)
            .collect::<Result<_, _>>()
            .map_err(|cause| Error::input(ErrorCode::BadMetadata, format!("{build}: {cause}")))?;
        let described = SourceMetadata {
            name: build.name.clone(),
            version: build.version.clone(),
            requires_python: metadata.requires_python.clone(),
            needs,
        };
        self.adopt(task, described, Some(&origin))
    }
}

fn key(name: &PackageName, file: &File) -> String {
    format!("{name} {}", file.url())
}

fn check_name(wanted: &PackageName, found: &PackageName) -> Result<()> {
    match wanted == found {
        true => Ok(()),
        false => Err(Error::input(
            ErrorCode::WrongName,
            format!("the package there is named {found}, not {wanted}"),
        )
        .hint(format!("write `{found} @ …` in the manifest"))),
    }
}

impl CandidateSource for Candidates<'_> {
    fn builds(&self, task: &SolverTask, name: &PackageName) -> Poll<Result<Arc<[BuildInfo]>>> {
        let key = (name.clone(), task.uses_pytorch_index, task.policy.nightly);
        if let Some(offers) = self.offers.borrow().get(&key) {
            return Poll::Ready(Ok(offers.clone()));
        }
        let builds = match self.origin(name) {
            Some(origin) => vec![Arc::new(
                self.direct_build(task, name, &origin)
                    .map_err(|error| error.about(format!("{name} @ {origin}")))?,
            )],
            None => ready!(self.poll_listed(task, name))?,
        };
        let offers: Arc<[BuildInfo]> = self
            .session
            .offers(name, &builds, task.target.hardware.platform)?
            .into();
        self.offers.borrow_mut().insert(key, offers.clone());
        Poll::Ready(Ok(offers))
    }

    fn metadata(
        &self,
        task: &SolverTask,
        offer: &BuildInfo,
        file: &Arc<File>,
        purpose: MetadataPurpose,
    ) -> Poll<Result<MetadataResponse>> {
        let commit = purpose == MetadataPurpose::Decide;
        let known = (file.wheel.is_none() || !self.metadata.borrow().is_empty()).then(|| {
            self.metadata
                .borrow()
                .get(&key(&offer.build.name, file))
                .cloned()
        });
        let answer = match known.flatten() {
            Some(metadata) => MetadataResponse::Metadata(metadata),
            None if file.wheel.is_none() => self.source_metadata(task, offer, file, commit)?,
            None => ready!(self.poll_wheel_metadata(task, offer, file, commit))?,
        };
        if commit && offer.build.index == IndexName::Direct && self.outdated.replace(false) {
            self.refresh();
            return Poll::Ready(Ok(MetadataResponse::Revised));
        }
        Poll::Ready(Ok(answer))
    }

    fn is_direct(&self, name: &PackageName) -> bool {
        self.origins.borrow().contains_key(name)
    }

    fn wait(&self) {
        self.session.registry.wait();
    }
}
