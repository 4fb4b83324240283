//! One run of a build backend, in an environment that is made for it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::backend::{Backend, BuildKind};
use super::context::BuildContext;
use super::cuda::cuda_variables;
use super::folder_history::{FolderHistory, Freshness};
use super::folder_lease::FolderLease;
use super::nvcc::NvccRequest;
use super::package::SourcePackage;
use super::request::BuildRequest;
use super::variables;
use crate::context::Context;
use crate::error::{Error, ErrorCode, Result};
use crate::model::{Dependency, Rules};
use crate::project::LockedPackage;
use crate::{disk, python};

/// A backend may itself change a file that it has packaged, and would then do so every time.
const MAX_BUILDS: usize = 2;

pub struct IsolatedBuild<'a> {
    pub context: &'a Context,
    pub build_context: &'a dyn BuildContext,
    pub rules: &'a Rules,
    pub package: SourcePackage<'a>,
    pub request: &'a BuildRequest<'a>,
    pub work_folder: &'a Path,
    /// Where the package lies, if it is built in place.
    pub users_folder: Option<&'a Path>,
}

pub struct BuildOutput {
    /// A wheel, or for [`BuildKind::Metadata`] perhaps only a `.dist-info` folder.
    pub path: PathBuf,
    /// Whether the backend was told to compile CUDA code.
    pub is_cuda: bool,
}

impl IsolatedBuild<'_> {
    pub fn run(&self, kind: BuildKind) -> Result<BuildOutput> {
        let name = self.package.name;
        self.check_is_allowed()?;
        let _busy = self.context.store()?.mark_busy();
        let request = BuildRequest {
            stack: self.request.stack.with(name)?,
            ..self.request.clone()
        };
        let mut requirements = self.package.build_requirements(self.rules);
        let packages = self.build_context.resolve(name, &request, &requirements)?;

        let is_cuda = self.compiles_cuda();
        let configured = variables::configured(&self.package.settings.env);
        let mut variables = BTreeMap::new();
        if is_cuda {
            variables = self.cuda_variables(kind, &packages, &configured)?;
        }
        variables.extend(configured);

        self.context.progress.note(&match kind {
            BuildKind::Metadata => format!("Reading the metadata of {name}"),
            BuildKind::Wheel | BuildKind::Editable => format!("Building {name}"),
        });
        let python = python::provide(self.context, request.target.python, None)?;
        let environment = self.work_folder.join("environment");
        let backend = Backend {
            package: self.package,
            environment: &environment,
            variables: &variables,
            work_folder: self.work_folder,
            cache: self.context.cache()?,
            lease: None,
        };
        self.build_context
            .install(&request, &packages, &python, &environment)?;

        let dynamic = self.requirements_of(&backend, kind)?;
        if !dynamic.is_empty() {
            requirements.extend(dynamic);
            let packages = self.build_context.resolve(name, &request, &requirements)?;
            disk::remove(&environment)?;
            self.build_context
                .install(&request, &packages, &python, &environment)?;
        }
        let path = match self.users_folder {
            Some(folder) => self.build_in_place(folder, &backend, kind)?,
            None => build_with(&backend, kind)?,
        };
        Ok(BuildOutput { path, is_cuda })
    }

    /// Even this hook may write into the package's folder.
    fn requirements_of(&self, backend: &Backend, kind: BuildKind) -> Result<Vec<Dependency>> {
        let Some(folder) = self.users_folder else {
            return backend.dynamic_requirements(kind);
        };
        let lease = self.lease(folder)?;
        let backend = Backend {
            lease: Some(&lease),
            ..*backend
        };
        let watch = FolderHistory::read(self.context.cache()?, folder).watch();
        let requirements = backend.dynamic_requirements(kind);
        watch.finish(None);
        requirements
    }

    fn build_in_place(&self, folder: &Path, backend: &Backend, kind: BuildKind) -> Result<PathBuf> {
        let lease = self.lease(folder)?;
        let backend = Backend {
            lease: Some(&lease),
            ..*backend
        };
        let mut builds = 0;
        loop {
            let watch = FolderHistory::read(self.context.cache()?, folder).watch();
            let built = build_with(&backend, kind);
            let wheel = built.as_deref().ok().filter(|_| kind == BuildKind::Wheel);
            builds += 1;
            if watch.finish(wheel) == Freshness::Current || builds == MAX_BUILDS {
                return built;
            }
            let name = self.package.name;
            let note = format!("Building {name} again, since it was edited during the build");
            self.context.progress.note(&note);
        }
    }

    fn lease(&self, folder: &Path) -> Result<FolderLease> {
        FolderLease::take(self.context.cache()?, folder, || {
            let name = self.package.name;
            let note = format!("Waiting for another gpuenv, which is building {name}");
            self.context.progress.note(&note);
        })
    }

    fn check_is_allowed(&self) -> Result<()> {
        let name = self.package.name;
        if self.context.no_build || self.request.policy.no_build.contains(name) {
            return Err(Error::refusal(
                ErrorCode::NoBuild,
                format!(
                    "{name} has no wheel here, and building it would run its code, \
                     which no-build forbids"
                ),
            ));
        }
        Ok(())
    }

    fn compiles_cuda(&self) -> bool {
        let configured = self.package.settings.cuda;
        !self.request.target.hardware.is_cpu()
            && configured.unwrap_or_else(|| self.package.tree.compiles_cuda())
    }

    /// `packages` are those of the build's environment.
    fn cuda_variables(
        &self,
        kind: BuildKind,
        packages: &[LockedPackage],
        configured: &BTreeMap<String, String>,
    ) -> Result<BTreeMap<String, String>> {
        let name = self.package.name;
        let framework = packages
            .iter()
            .find(|package| self.rules.is_primary_framework(&package.name));
        let request = NvccRequest {
            hardware: &self.request.target.hardware,
            framework_toolkit: framework.and_then(|framework| framework.gpu.as_ref()?.cuda),
        };
        let nvcc = match request.find(name, configured) {
            Ok(nvcc) => Some(nvcc),
            // Metadata can often be had without a compiler, so CI can lock what it cannot build.
            Err(_) if kind == BuildKind::Metadata => None,
            Err(error) => return Err(error),
        };
        let arch_variable = self.rules.arch_variables.get(name);
        Ok(cuda_variables(request, nvcc.as_ref(), arch_variable))
    }
}

/// The hook for metadata is optional. A backend that lacks it is asked for the whole wheel.
fn build_with(backend: &Backend, kind: BuildKind) -> Result<PathBuf> {
    if let Some(path) = backend.build(kind)? {
        return Ok(path);
    }
    let product = match kind {
        BuildKind::Metadata => return build_with(backend, BuildKind::Wheel),
        BuildKind::Wheel => "a wheel",
        BuildKind::Editable => "an editable install",
    };
    Err(Error::refusal(
        ErrorCode::BuildFailed,
        format!(
            "the build backend of {} cannot make {product}",
            backend.package.name
        ),
    ))
}
