//! The solver's view of what no index describes: packages with an origin, and source archives.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::sync::Arc;

use uv_pep508::VersionOrUrl;

use super::origins::Origins;
use crate::build::{
    BuildRequest, BuildStack, MetadataEffort, MetadataOutcome, MetadataRequest, SourceBuilder,
    SourceMetadata, SourceRevision,
};
use crate::error::{Error, ErrorCode, Result};
use crate::model::{
    Build, Dependency, IndexName, Metadata, Origin, PackageName, Requirement, Version,
    unknown_version,
};
use crate::solve::{Preferences, Solution, SolverTask};

/// The state sits in cells because the solver holds its source by a shared reference.
pub struct SourceState<'a> {
    builder: SourceBuilder<'a>,
    /// The builds that are waiting for this solve.
    stack: BuildStack,
    origins: RefCell<Origins>,
    revisions: RefCell<HashMap<PackageName, SourceRevision>>,
    /// A `setup.py` that imports torch cannot give its metadata until a torch has been chosen. So a
    /// first solve takes it to need torch alone, and these are the builds that it chose.
    first_choice: RefCell<Option<Preferences>>,
    awaits_framework: Cell<bool>,
    has_new_origins: Cell<bool>,
}

/// The one build that an origin offers.
pub struct DirectBuild {
    pub build: Build,
    /// For a source package that could be asked. A wheel's is read like any other wheel's.
    pub metadata: Option<Arc<Metadata>>,
}

impl<'a> SourceState<'a> {
    pub fn new(builder: SourceBuilder<'a>, origins: Origins, stack: BuildStack) -> Self {
        Self {
            builder,
            stack,
            origins: RefCell::new(origins),
            revisions: RefCell::default(),
            first_choice: RefCell::default(),
            awaits_framework: Cell::new(false),
            has_new_origins: Cell::new(false),
        }
    }

    pub fn origin(&self, name: &PackageName) -> Option<Origin> {
        self.origins.borrow().origin(name).cloned()
    }

    /// What the origin of a source package held when the solver first asked for it.
    pub fn revision(&self, name: &PackageName) -> Option<SourceRevision> {
        self.revisions.borrow().get(name).cloned()
    }

    pub fn awaits_framework(&self) -> bool {
        self.awaits_framework.get()
    }

    /// Lets the packages that were waiting for a framework be asked against that of `solution`.
    pub fn provide_framework(&self, solution: &Solution) {
        let mut chosen = Preferences::default();
        for pin in &solution.pins {
            chosen.prefer(pin.build());
        }
        self.first_choice.replace(Some(chosen));
        self.awaits_framework.set(false);
    }

    /// Has a package named an origin for another since this was last asked?
    pub fn take_new_origins(&self) -> bool {
        self.has_new_origins.take()
    }

    pub fn direct_build(
        &self,
        task: &SolverTask,
        name: &PackageName,
        origin: &Origin,
    ) -> Result<DirectBuild> {
        let file = self.builder.fetcher.file_at(origin)?;
        let mut version = unknown_version();
        let mut metadata = None;
        if let Some(wheel) = &file.wheel {
            check_name(name, &wheel.name)?;
            version = wheel.version.clone();
        } else {
            let revision = self.revision_at(name, origin)?;
            if let Some(source) = self.source_metadata(task, name, &revision, None)? {
                version = source.version.clone();
                self.adopt_origins(task, name, &source.dependencies)?;
                metadata = Some(to_metadata(source));
            }
        }
        let build = Build {
            name: name.clone(),
            version,
            index: IndexName::Direct,
            files: vec![Arc::new(file)],
        };
        Ok(DirectBuild { build, metadata })
    }

    /// The metadata of a source archive that an index lists. `None` if it cannot be had yet.
    pub fn archive_metadata(
        &self,
        task: &SolverTask,
        build: &Build,
        revision: &SourceRevision,
    ) -> Result<Option<Arc<Metadata>>> {
        match self.source_metadata(task, &build.name, revision, Some(&build.version))? {
            Some(source) => Ok(Some(to_metadata(source))),
            None => Ok(None),
        }
    }

    /// A wheel's metadata, after taking in any origins that it may name.
    pub fn wheel_metadata(
        &self,
        task: &SolverTask,
        build: &Build,
        metadata: Arc<Metadata>,
    ) -> Result<Arc<Metadata>> {
        let has_url = |requirement: &Requirement| {
            matches!(requirement.version_or_url, Some(VersionOrUrl::Url(_)))
        };
        if !metadata.requires.iter().any(has_url) || self.origin(&build.name).is_none() {
            return Ok(metadata);
        }
        let dependencies: Result<Vec<_>, _> =
            metadata.requires.iter().map(Dependency::of).collect();
        let dependencies = dependencies
            .map_err(|cause| Error::input(ErrorCode::BadMetadata, format!("{build}: {cause}")))?;
        self.adopt_origins(task, &build.name, &dependencies)?;
        Ok(Arc::new(Metadata {
            requires: to_requirements(dependencies),
            ..Metadata::clone(&metadata)
        }))
    }

    fn revision_at(&self, name: &PackageName, origin: &Origin) -> Result<SourceRevision> {
        if let Some(revision) = self.revision(name) {
            return Ok(revision);
        }
        let origins = self.origins.borrow();
        let revision = self
            .builder
            .fetcher
            .revision_at(origin, origins.locked_commit(origin))?;
        self.revisions
            .borrow_mut()
            .insert(name.clone(), revision.clone());
        Ok(revision)
    }

    /// `None` while it waits for the framework, or if a speculative solve would have to build it.
    fn source_metadata(
        &self,
        task: &SolverTask,
        name: &PackageName,
        revision: &SourceRevision,
        listed_version: Option<&Version>,
    ) -> Result<Option<SourceMetadata>> {
        let first_choice = self.first_choice.borrow();
        let framework = self.builder.rules.primary_framework.as_ref();
        let request = MetadataRequest {
            name,
            revision,
            listed_version,
            build: BuildRequest {
                tools: &[],
                build_tools: &[],
                target: &task.target,
                policy: &task.policy,
                preferences: first_choice.as_ref().unwrap_or(&task.preferences),
                framework_origin: framework
                    .and_then(|framework| self.origins.borrow().dependency(framework).cloned()),
                stack: self.stack.clone(),
            },
            is_framework_chosen: first_choice.is_some(),
            effort: if task.is_speculative() {
                MetadataEffort::Speculative
            } else {
                MetadataEffort::Full
            },
        };
        match self.builder.metadata(&request)? {
            MetadataOutcome::Known(metadata) => {
                check_name(name, &metadata.name)?;
                Ok(Some(metadata))
            }
            MetadataOutcome::NeedsFramework if !task.is_speculative() => {
                self.awaits_framework.set(true);
                Ok(None)
            }
            MetadataOutcome::NeedsFramework | MetadataOutcome::TooCostly => Ok(None),
        }
    }

    /// Takes in the origins that a package with an origin names for its dependencies.
    fn adopt_origins(
        &self,
        task: &SolverTask,
        name: &PackageName,
        dependencies: &[Dependency],
    ) -> Result<()> {
        let markers = task.target.markers()?;
        if self
            .origins
            .borrow_mut()
            .adopt(name, dependencies, &markers)
        {
            self.has_new_origins.set(true);
        }
        Ok(())
    }
}

fn to_metadata(source: SourceMetadata) -> Arc<Metadata> {
    Arc::new(Metadata {
        requires: to_requirements(source.dependencies),
        requires_python: source.requires_python,
        extras: source.extras,
    })
}

fn to_requirements(dependencies: Vec<Dependency>) -> Vec<Requirement> {
    let mut requirements = Vec::new();
    for dependency in dependencies {
        let mut requirement = dependency.requirement;
        if dependency.origin.is_some() {
            requirement.version_or_url = placeholder_url();
        }
        requirements.push(requirement);
    }
    requirements
}

/// A PEP 508 requirement cannot hold every origin, a relative path for one. The solver only asks
/// whether there is a URL, and finds the origin by the package's name.
fn placeholder_url() -> Option<VersionOrUrl<uv_pypi_types::VerbatimParsedUrl>> {
    let requirement: Requirement = "x @ https://example.org/x.zip".parse().ok()?;
    requirement.version_or_url
}

fn check_name(expected: &PackageName, found: &PackageName) -> Result<()> {
    if expected == found {
        return Ok(());
    }
    let message = format!("the package there is named {found}, not {expected}");
    Err(Error::input(ErrorCode::WrongName, message)
        .hint(format!("write `{found} @ …` in the manifest")))
}
