//! Wires the resolver, the source builder and the preparer together for one command.
//!
//! Each of the three is a set of references. The resolver and the preparer both use the builder,
//! which imports neither. A build does need them for its own environment, and reaches them through
//! [`BuildContext`], which is implemented here.

use std::path::Path;

use crate::build::{BuildContext, BuildRequest, SourceBuilder, SourceFetcher};
use crate::catalog::Catalog;
use crate::context::Context;
use crate::env::{self, Setup, VenvSpec};
use crate::error::Result;
use crate::install::{Locator, Preparer};
use crate::model::{Dependency, PackageName, Rules};
use crate::project::{LockedPackage, Manifest};
use crate::python::Interpreter;
use crate::registry::Registry;
use crate::resolver::{self, Resolver, ScanRecord, Scanner};

/// Owns what they share: the index's answers, and what has been measured.
pub struct BuildDispatch<'a> {
    context: &'a Context,
    manifest: Option<&'a Manifest>,
    registry: Registry<'a>,
    catalog: &'a Catalog,
    rules: &'a Rules,
    scans: ScanRecord,
}

impl<'a> BuildDispatch<'a> {
    /// The manifest, if there is one, adds its indexes and its `[build]` settings.
    pub fn new(context: &'a Context, manifest: Option<&'a Manifest>) -> Result<Self> {
        Ok(Self {
            context,
            manifest,
            registry: context.registry(manifest)?,
            catalog: context.catalog()?,
            rules: context.rules()?,
            scans: ScanRecord::default(),
        })
    }

    pub fn resolver(&self) -> Resolver<'_> {
        Resolver {
            context: self.context,
            registry: &self.registry,
            rules: self.rules,
            scanner: Scanner {
                catalog: self.catalog,
                registry: &self.registry,
                record: &self.scans,
            },
            builder: self.builder(),
        }
    }

    pub fn builder(&self) -> SourceBuilder<'_> {
        SourceBuilder {
            context: self.context,
            build_context: self,
            rules: self.rules,
            manifest: self.manifest,
            fetcher: self.fetcher(),
        }
    }

    pub fn preparer(&self) -> Preparer<'_> {
        Preparer {
            context: self.context,
            registry: &self.registry,
            rules: self.rules,
            locator: self.locator(),
            builder: self.builder(),
        }
    }

    pub fn fetcher(&self) -> SourceFetcher<'_> {
        let root = self
            .manifest
            .map_or(self.context.folder.as_path(), Manifest::root);
        SourceFetcher::new(self.context, &self.registry, root)
    }

    pub fn locator(&self) -> Locator<'_> {
        Locator {
            registry: &self.registry,
            fetcher: self.fetcher(),
        }
    }
}

impl BuildContext for BuildDispatch<'_> {
    fn resolve(
        &self,
        package: &PackageName,
        request: &BuildRequest,
        requirements: &[Dependency],
    ) -> Result<Vec<LockedPackage>> {
        resolver::resolve_build_requirements(&self.resolver(), package, request, requirements)
    }

    fn install(
        &self,
        request: &BuildRequest,
        packages: &[LockedPackage],
        python: &Interpreter,
        folder: &Path,
    ) -> Result<()> {
        let packages: Vec<_> = packages.iter().collect();
        let prepared = self.preparer().prepare(request, &packages)?;
        let link_mode = self.context.settings.link_mode;
        let venv = VenvSpec {
            folder,
            python,
            known_as: folder,
            project: folder,
            setup: &Setup::default(),
        };
        env::assemble_venv(&venv, &prepared.packages, self.rules, link_mode)?;
        Ok(())
    }
}
