//! One run of a build backend, in an environment that is made for it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::backend::{Backend, BuildKind};
use super::context::BuildContext;
use super::cuda::cuda_variables;
use super::environment::BuildVariables;
use super::folder_history::{FolderHistory, Freshness};
use super::folder_lease::FolderLease;
use super::nvcc::Nvcc;
use super::package::SourcePackage;
use super::request::BuildRequest;
use super::switch::Switch;
use super::toolchain::{BuildTools, ToolChooser};
use super::variables;
use crate::context::Context;
use crate::env::site_packages;
use crate::error::{Error, ErrorCode, Result};
use crate::model::{Dependency, Policy, Rules};
use crate::project::LockedTool;
use crate::tools::{Prefix, PrefixSpec, Toolbox, linker_flags, nvcc_version};
use crate::{disk, python};

/// A backend may itself change a file that it has packaged, and would then do so every time.
const MAX_BUILDS: usize = 2;

pub struct IsolatedBuild<'a> {
    pub context: &'a Context,
    pub build_context: &'a dyn BuildContext,
    pub toolbox: Toolbox<'a>,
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
    /// The compiler that it got from conda-forge, since the machine had none.
    pub fetched_tools: Vec<LockedTool>,
}

/// One try at a build, with the requirements that are known so far.
struct Attempt<'a> {
    chooser: &'a ToolChooser<'a>,
    requirements: &'a [Dependency],
    tools: BuildTools,
    kind: BuildKind,
}

impl IsolatedBuild<'_> {
    pub fn run(&self, kind: BuildKind) -> Result<BuildOutput> {
        self.check_is_allowed()?;
        let _busy = self.context.store()?.mark_busy();
        if kind != BuildKind::Metadata {
            self.tell_of_alternatives();
        }
        self.with_chooser(|chooser, requirements| {
            let attempt = |tools| {
                self.attempt(Attempt {
                    chooser,
                    requirements,
                    tools,
                    kind,
                })
            };
            if kind != BuildKind::Metadata {
                return attempt(chooser.complete()?);
            }
            // Metadata can often be had without a compiler, which spares CI its download.
            let at_hand = chooser.at_hand()?;
            let has_more = chooser.has_more_than(&at_hand);
            match attempt(at_hand) {
                Err(failure) if failure.code == ErrorCode::BuildFailed && has_more => {
                    match chooser.complete() {
                        Ok(tools) => attempt(tools),
                        Err(cause) => Err(with_possible_cause(failure, cause)),
                    }
                }
                outcome => outcome,
            }
        })
    }

    /// The compiler that a build on this machine would fetch, if any.
    pub fn tools_to_fetch(&self) -> Result<Vec<LockedTool>> {
        if !self.compiles_cuda() || !self.context.settings.nvcc_downloads {
            return Ok(Vec::new());
        }
        self.with_chooser(|chooser, _| Ok(chooser.complete()?.fetched))
    }

    /// Resolves the build's declared requirements, on which the choice of a compiler rests.
    fn with_chooser<T>(
        &self,
        work: impl FnOnce(&ToolChooser, &[Dependency]) -> Result<T>,
    ) -> Result<T> {
        let name = self.package.name;
        // Backends learned to make editable installs only in 2022, and a folder is the user's own.
        let policy = Policy {
            as_of: self
                .request
                .policy
                .as_of
                .filter(|_| self.users_folder.is_none()),
            ..self.request.policy.clone()
        };
        let request = BuildRequest {
            stack: self.request.stack.with(name)?,
            policy: &policy,
            ..self.request.clone()
        };
        let mut requirements = self.package.build_requirements(self.rules);
        if let Some(Switch::On { wheels, .. }) = self.switch() {
            requirements.extend(wheels);
        }
        let chooser = ToolChooser {
            toolbox: self.toolbox,
            rules: self.rules,
            name,
            request: &request,
            packages: &self.build_context.resolve(name, &request, &requirements)?,
            configured: &variables::configured(&self.package.settings.env),
            is_cuda: self.compiles_cuda(),
        };
        work(&chooser, &requirements)
    }

    fn attempt(&self, attempt: Attempt) -> Result<BuildOutput> {
        let Attempt { chooser, kind, .. } = attempt;
        let name = self.package.name;
        chooser.announce(&attempt.tools)?;
        let prefixes = self.link_tools(&attempt.tools)?;
        self.context.progress.note(&match kind {
            BuildKind::Metadata => format!("Reading the metadata of {name}"),
            BuildKind::Wheel | BuildKind::Editable => format!("Building {name}"),
        });
        let python = python::provide(self.context, chooser.request.target.python, None)?;
        let environment = self.work_folder.join("environment");
        let install = |dynamic: &[Dependency]| {
            let mut packages = chooser.packages.to_vec();
            if !dynamic.is_empty() {
                let requirements = [attempt.requirements, dynamic].concat();
                packages = self
                    .build_context
                    .resolve(name, chooser.request, &requirements)?;
            }
            disk::remove(&environment)?;
            self.build_context
                .install(chooser.request, &packages, &python, &environment)?;
            let site = environment.join(site_packages(python.version));
            Ok::<_, Error>(self.variables(&attempt, &prefixes, &site))
        };
        let backend = Backend {
            package: self.package,
            environment: &environment,
            variables: &BTreeMap::new(),
            prefixes: &prefixes,
            work_folder: self.work_folder,
            cache: self.context.cache()?,
            catalog: self.context.catalog()?,
            lease: None,
        };
        let build = |variables: &BTreeMap<String, String>| {
            let backend = Backend {
                variables,
                ..backend
            };
            let path = match self.users_folder {
                Some(folder) => self.build_in_place(folder, &backend, kind)?,
                None => build_with(&backend, kind)?,
            };
            Ok::<_, Error>(BuildOutput {
                path,
                is_cuda: chooser.is_cuda,
                fetched_tools: attempt.tools.fetched.clone(),
            })
        };

        // Asking runs `setup.py` once more, which is half of what a resolve spends on the package.
        if kind == BuildKind::Metadata
            && self.users_folder.is_none()
            && let Some(expected) = self.package.expected_dynamic_requirements(chooser.packages)
            && let Ok(output) = install(&expected).and_then(|variables| build(&variables))
        {
            return Ok(output);
        }
        let variables = install(&[])?;
        let asked = Backend {
            variables: &variables,
            ..backend
        };
        match self.requirements_of(&asked, kind)?.as_slice() {
            [] => build(&variables),
            dynamic => build(&install(dynamic)?),
        }
    }

    /// The manifest's tools, and then the fetched compiler. The later one counts first.
    fn link_tools(&self, tools: &BuildTools) -> Result<Vec<Prefix>> {
        let mut prefixes = Vec::new();
        for (folder, tools) in [("tools", &tools.own), ("compiler", &tools.fetched)] {
            if !tools.is_empty() {
                let glibc = self.request.target.hardware.glibc;
                let path = self.work_folder.join(folder);
                prefixes.push(
                    self.toolbox
                        .install_for_build(&PrefixSpec { tools, glibc }, &path)?,
                );
            }
        }
        Ok(prefixes)
    }

    fn variables(
        &self,
        attempt: &Attempt,
        prefixes: &[Prefix],
        site: &Path,
    ) -> BTreeMap<String, String> {
        let Attempt { chooser, tools, .. } = attempt;
        let mut variables = BuildVariables::new();
        for prefix in prefixes {
            variables.add_prefix(prefix, site);
        }
        if chooser.is_cuda {
            let toolkit = nvcc_version(&tools.fetched).or(nvcc_version(&tools.own));
            let from_tools = prefixes.last().zip(toolkit).map(|(prefix, toolkit)| Nvcc {
                cuda_home: prefix.path().to_owned(),
                toolkit,
            });
            let nvcc = tools.system.as_ref().or(from_tools.as_ref());
            let arch_variable = self.rules.arch_variables.get(self.package.name);
            variables
                .set
                .extend(cuda_variables(chooser.nvcc_request(), nvcc, arch_variable));
        }
        variables.set.extend(chooser.configured.clone());
        if let Some(flags) = prefixes.iter().rev().find_map(linker_flags) {
            variables.add_flags("LDFLAGS", &flags);
        }
        if let Some(Switch::On { switch, .. }) = self.switch()
            && let Some(setting) = switch.setting_for(self.package.tree.version().as_ref())
        {
            for (name, value) in &setting.env {
                variables.set_if_unset(name, value);
            }
            for (name, flags) in &setting.flags {
                variables.add_flags(name, flags);
            }
        }
        variables.set
    }

    fn switch(&self) -> Option<Switch<'_>> {
        let switch = Switch::of(self.rules, self.package.name, self.request)?;
        let is_wanted = self.package.settings.cuda != Some(false);
        (is_wanted && self.package.tree.has_cuda_sources()).then_some(switch)
    }

    /// What the user may want to know before a long build.
    fn tell_of_alternatives(&self) {
        let name = self.package.name;
        let progress = &self.context.progress;
        if let Some(note) = self.switch().and_then(|switch| switch.note(name)) {
            progress.note(&note);
        }
        if self.rules.prebuilt.of(name).is_some() && !self.request.policy.prebuilt {
            progress.note(&format!(
                "Compiling {name} can take long. With `prebuilt = true` in the manifest, \
                 gpuenv looks for a wheel on its makers' own host"
            ));
        }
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
        let by_default = || match self.switch() {
            Some(switch) => matches!(switch, Switch::On { .. }),
            None => {
                let SourcePackage { name, tree, .. } = self.package;
                let compiling = &self.rules.compiling;
                tree.compiles_cuda()
                    && !compiling.is_built_without_cuda(name, tree.version().as_ref())
            }
        };
        !self.request.target.hardware.is_cpu() && configured.unwrap_or_else(by_default)
    }
}

/// A build failed with the tools at hand, and `cause` says why it could get no others.
fn with_possible_cause(mut failure: Error, cause: Error) -> Error {
    failure.hints.push(cause.headline().to_owned());
    failure.hints.extend(cause.hints);
    failure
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
