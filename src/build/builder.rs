//! Building a source package, in an isolated environment that gpuenv itself resolves.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::build::sources::SourceRevision;
use crate::build::{Backend, CudaBuild, Hook, SourceMetadata, SourceTree};
use crate::disk::{self, TempPath};
use crate::env;
use crate::error::{Error, ErrorCode, Result};
use crate::machine;
use crate::model::{Dependency, Hardware, PackageName, Policy, Sha256, Target};
use crate::project::{BuildSettings, LockedPackage};
use crate::resolver::candidates::Candidates;
use crate::resolver::session::Session;
use crate::solve::{Preferences, SolverTask};
use crate::wheel::{self, Binary, Directory, Scan};

/// What a build is for.
pub struct BuildRequest<'a> {
    pub name: &'a PackageName,
    pub target: &'a Target,
    pub policy: &'a Policy,
    /// The environment's own builds. The host is taken exactly, and the others where they fit.
    pub keep: &'a Preferences,
    pub host_origin: Option<Dependency>,
}

impl Session<'_> {
    pub fn recipe(&self, name: &PackageName) -> BuildSettings {
        self.manifest
            .and_then(|manifest| manifest.table.build.get(name))
            .cloned()
            .unwrap_or_default()
    }

    pub fn builds_against_host(&self, name: &PackageName, tree: &SourceTree) -> bool {
        self.book.primary_framework.as_ref().is_some_and(|host| {
            host != name
                && (tree.imports(host)
                    || self
                        .recipe(name)
                        .requires
                        .iter()
                        .any(|it| it.0.name == *host))
        })
    }

    pub fn build_requires(&self, name: &PackageName, tree: &SourceTree) -> Vec<Dependency> {
        let mut requires = tree.build_requires();
        requires.extend(
            self.recipe(name)
                .requires
                .into_iter()
                .map(|bound| Dependency {
                    requirement: bound.0,
                    origin: None,
                }),
        );
        if let Some(host) = self
            .book
            .primary_framework
            .as_ref()
            .filter(|_| self.builds_against_host(name, tree))
        {
            requires.push(Dependency::bare(host));
            requires.extend(self.book.framework_build_requires.iter().cloned());
        }
        requires
    }

    /// The packages of a build's environment, which is for this machine.
    pub fn solve_build(
        &self,
        order: &BuildRequest,
        requires: &[Dependency],
    ) -> Result<Vec<LockedPackage>> {
        let (wanted, here) = (&order.target.hardware, machine::platform());
        let gpus = if wanted.platform == here {
            wanted.gpus.clone()
        } else {
            Vec::new()
        };
        let hardware = Hardware {
            gpus,
            driver: wanted.driver,
            platform: here,
            glibc: machine::glibc().map_or(wanted.glibc, |own| own.min(wanted.glibc)),
        };
        let target = Target {
            hardware,
            ..order.target.clone()
        };
        let Policy {
            nightly,
            cuda,
            allow_jit,
            exclude_newer,
            no_build,
            ..
        } = order.policy.clone();
        let mut policy = Policy {
            nightly,
            cuda,
            allow_jit,
            exclude_newer,
            no_build,
            ..Policy::default()
        };
        // Whatever release its files ask for, an extension works only with the one that it was compiled against.
        let host = self
            .book
            .primary_framework
            .as_ref()
            .and_then(|host| order.keep.locked.get_key_value(host))
            .filter(|_| wanted.platform == here);
        policy.overrides.extend(
            host.and_then(|(host, (version, _))| format!("{host}=={version}").parse().ok()),
        );
        let mut task = SolverTask::new(
            target,
            policy,
            requires.iter().map(|need| need.requirement.clone()),
        );
        task.preferences = order.keep.clone();
        let candidates = Candidates::new(
            self,
            &task.target,
            order.host_origin.iter().chain(requires),
            BTreeMap::new(),
        )?;
        let solution = self.solve(&mut task, &candidates)?.map_err(|refusal| {
            Error::refusal(
                ErrorCode::NoSolution,
                format!(
                    "what {} needs to be built cannot be had\n\n{}",
                    order.name,
                    refusal.body()
                ),
            )
        })?;
        self.lock_packages(&task, &solution, &candidates)
    }

    /// Runs `hook`, and returns what it made and whether it was to compile CUDA code.
    fn run_backend(
        &self,
        order: &BuildRequest,
        tree: &SourceTree,
        scratch: &Path,
        hook: Hook,
    ) -> Result<(PathBuf, bool)> {
        let name = order.name;
        if self.context.no_build || order.policy.no_build.contains(name) {
            return Err(Error::refusal(
                ErrorCode::NoBuild,
                format!(
                    "{name} has no wheel here, and building it would run its code, which no-build forbids"
                ),
            ));
        }
        if self.building.borrow().contains(name) {
            let circle = crate::text::join(
                self.building
                    .borrow()
                    .iter()
                    .skip_while(|other| *other != name)
                    .chain([name]),
                " needs ",
            );
            return Err(Error::refusal(
                ErrorCode::BuildCycle,
                format!("these cannot be built, since each needs the next for that: {circle}"),
            ));
        }
        self.building.borrow_mut().push(name.clone());
        let made = self.run_hooks(order, tree, scratch, hook);
        self.building.borrow_mut().pop();
        made
    }

    fn run_hooks(
        &self,
        order: &BuildRequest,
        tree: &SourceTree,
        scratch: &Path,
        hook: Hook,
    ) -> Result<(PathBuf, bool)> {
        let (name, recipe) = (order.name, self.recipe(order.name));
        let mut requires = self.build_requires(name, tree);
        let mut packages = self.solve_build(order, &requires)?;
        let is_cuda =
            !order.target.hardware.is_cpu() && recipe.cuda.unwrap_or_else(|| tree.compiles_cuda());
        let mut variables = BTreeMap::new();
        if is_cuda {
            let host = packages
                .iter()
                .find(|package| self.book.is_primary_framework(&package.name))
                .and_then(|host| host.gpu.as_ref()?.cuda);
            let cuda = CudaBuild {
                name,
                hardware: &order.target.hardware,
                host,
                given: &recipe.env,
            };
            // Metadata can often be had without a compiler, so that CI can lock what it could not build.
            let nvcc = if hook == Hook::Metadata {
                cuda.find_nvcc().ok()
            } else {
                Some(cuda.find_nvcc()?)
            };
            let has_compiler = nvcc.is_some();
            variables = cuda.variables(nvcc, self.book.arch_variables.get(name));
            variables.retain(|name, _| has_compiler || name != "FORCE_CUDA");
        }
        variables.extend(recipe.env);
        self.context.progress.note(&format!(
            "{} {name}",
            if hook == Hook::Metadata {
                "Reading the metadata of"
            } else {
                "Building"
            }
        ));
        let (python, log) = (
            self.context.python(order.target.python, None)?,
            self.context.cache()?.join(format!("logs/{name}.log")),
        );
        let environment = scratch.join("environment");
        let backend = Backend {
            name,
            tree,
            environment: &environment,
            variables: &variables,
            scratch,
            log: &log,
        };
        let mut has_asked = false;
        loop {
            disk::remove(&environment)?;
            let stocked =
                self.stock(order, &packages.iter().collect::<Vec<_>>(), &mut Vec::new())?;
            env::assemble(
                &environment,
                &python,
                (&environment, "build"),
                &stocked,
                self.book,
                self.context.settings.link_mode,
            )?;
            let more = if std::mem::replace(&mut has_asked, true) {
                Vec::new()
            } else {
                backend.more_requires(hook)?
            };
            if more.is_empty() {
                break;
            }
            requires.extend(more);
            packages = self.solve_build(order, &requires)?;
        }
        let made = match backend.make(hook)? {
            None if hook == Hook::Metadata => backend.make(Hook::Wheel)?,
            made => made,
        };
        let lacking = || {
            Error::refusal(
                ErrorCode::BuildFailed,
                format!(
                    "the build backend of {name} cannot make {}",
                    if hook == Hook::Editable {
                        "an editable install"
                    } else {
                        "a wheel"
                    }
                ),
            )
        };
        Ok((made.ok_or_else(lacking)?, is_cuda))
    }

    pub fn ask_backend(
        &self,
        order: &BuildRequest,
        tree: &SourceTree,
        scratch: &Path,
    ) -> Result<SourceMetadata> {
        let (made, _) = self.run_backend(order, tree, scratch, Hook::Metadata)?;
        SourceMetadata::parse(&if made.is_dir() {
            fs_err::read(made.join("METADATA"))?
        } else {
            wheel::metadata_of(&made)?
        })
    }

    /// A hash of all that goes into a build: the code, the Python, the host's build and the architectures.
    pub fn build_key(&self, order: &BuildRequest, code: &SourceRevision) -> Sha256 {
        let (recipe, hardware) = (self.recipe(order.name), &order.target.hardware);
        let host = self
            .book
            .primary_framework
            .as_ref()
            .and_then(|host| order.keep.locked.get(host));
        let requires = crate::text::join(recipe.requires.iter().map(|bound| &bound.0), ",");
        let archs: std::collections::BTreeSet<_> = hardware.capabilities().collect();
        Sha256::of(format!(
            "{} 3.{} {} {host:?} {archs:?} {requires} {:?} {:?}",
            code.id(),
            order.target.python.minor,
            hardware.platform,
            recipe.env,
            recipe.cuda
        ))
    }

    /// The wheel of a source package, from the cache if it has been built before.
    pub fn build_wheel(&self, order: &BuildRequest, code: &SourceRevision) -> Result<PathBuf> {
        let parent = self.context.cache()?.join("builds-v1");
        // What uses neither the host nor CUDA is the same for every target.
        let plain_target = Target {
            hardware: Hardware {
                gpus: Vec::new(),
                ..order.target.hardware.clone()
            },
            ..order.target.clone()
        };
        let plain = BuildRequest {
            target: &plain_target,
            keep: &Preferences::default(),
            host_origin: None,
            ..*order
        };
        let places = || {
            [
                parent.join(self.build_key(order, code).to_string()),
                parent.join(format!("{}-plain", self.build_key(&plain, code))),
            ]
        };
        let found = |folder: &Path| {
            disk::children(folder)
                .into_iter()
                .find(|path| disk::file_name(path).ends_with(".whl"))
        };
        // An editable build leaves its libraries in the tree, where another build may have replaced them.
        if let Some(wheel) = places()
            .iter()
            .skip(usize::from(code.is_editable()))
            .find_map(|folder| found(folder))
        {
            return Ok(wheel);
        }
        let (tree, scratch) = self.open(code)?;
        let (wheel, is_cuda) = self.run_backend(
            order,
            &tree,
            scratch.path(),
            if code.is_editable() {
                Hook::Editable
            } else {
                Hook::Wheel
            },
        )?;
        let in_tree = if code.is_editable() {
            tree.libraries()
        } else {
            Vec::new()
        };
        if is_cuda {
            let file = fs_err::File::open(&wheel)?;
            let directory = Directory::read_file(&file)?;
            let packed = Scan::of_stream(
                std::io::BufReader::new(file),
                &directory,
                self.book.for_package(order.name),
            )?
            .binaries;
            if !packed
                .into_iter()
                .chain(
                    in_tree
                        .iter()
                        .filter_map(|path| Binary::read_file("", path)),
                )
                .any(|binary| binary.main.is_some())
            {
                return Err(Error::refusal(ErrorCode::NoKernels, format!("{} has CUDA sources, and its build made no GPU kernels", order.name))
                    .hint(format!("its setup.py probably looks for a GPU, or for a variable of its own, which `env` under [build.{}] can set", order.name))
                    .hint("if its CUDA code is optional, set `cuda = false` there"));
            }
        }
        let is_plain = !self.builds_against_host(order.name, &tree)
            && !tree.compiles_cuda()
            && !is_cuda
            && in_tree.is_empty();
        let (keeper, folder) = (
            TempPath::folder(&parent)?,
            places()[usize::from(is_plain)].clone(),
        );
        fs_err::rename(&wheel, keeper.path().join(disk::file_name(&wheel)))?;
        disk::discard(&folder)?;
        let _ = std::fs::rename(keeper.path(), &folder);
        found(&folder).ok_or_else(|| {
            Error::refusal(
                ErrorCode::BuildFailed,
                format!(
                    "the build of {} made {}, which is no wheel",
                    order.name,
                    disk::file_name(&wheel)
                ),
            )
        })
    }
}
