//! The environment to install into, and its folders.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;

use crate::context::Context;
use crate::doctor::{Environment, InstalledPackage};
use crate::error::{Error, ErrorCode, Result};
use crate::python::{self, Interpreter};
use crate::settings::variables;
use crate::{disk, env, process};

const QUERY_TIMEOUT: Duration = Duration::from_secs(30);
/// `lib/python3.12/site-packages` is this far below the folder that has `bin/`.
const SITE_DEPTH: usize = 3;

pub enum EnvironmentChoice {
    /// The activated one, else `.venv` in the working folder.
    Active,
    /// An environment's folder, or its Python.
    Named(PathBuf),
    /// The first Python on `PATH` that is in no venv.
    System,
}

/// What to do about a Python that its distributor has marked as its own (PEP 668).
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ExternallyManaged {
    Refuse,
    Override,
}

pub struct Destination {
    /// Its Python, as its scripts name it.
    pub program: PathBuf,
    /// The Python that a venv was made from.
    pub python: Interpreter,
    /// The folder that has `bin/`. Nothing outside it is changed.
    pub root: PathBuf,
    pub site: PathBuf,
}

/// The answer of `scheme.py`.
#[derive(Deserialize)]
struct Scheme {
    executable: PathBuf,
    site: PathBuf,
    marker: PathBuf,
}

impl Destination {
    pub fn find(
        context: &Context,
        choice: &EnvironmentChoice,
        managed: ExternallyManaged,
    ) -> Result<Self> {
        let mut program = program_of(context, choice)?;
        let python = Interpreter::query(&program, context.cache()?);
        let python = python.ok_or_else(|| not_a_python(&program))?;
        if venv_of(&program).is_none() {
            let scheme = ask_scheme(&program).ok_or_else(|| not_a_python(&program))?;
            // A shim or a wrapper may lead into a venv after all.
            if venv_of(&scheme.executable).is_none() {
                return Self::outside_venv(python, scheme, managed);
            }
            program = scheme.executable;
        }
        let root = fs_err::canonicalize(venv_of(&program).unwrap_or(&program))?;
        if env::names_gpuenv(&root) {
            let message = format!("{} is a gpuenv project's environment", root.display());
            return Err(Error::usage(message).hint(
                "`gpuenv add` puts a package into the project, and `gpuenv run --with` tries one",
            ));
        }
        Ok(Self {
            program: root.join("bin").join(disk::file_name(&program)),
            site: root.join(env::site_packages(python.version)),
            python,
            root,
        })
    }

    fn outside_venv(
        python: Interpreter,
        scheme: Scheme,
        managed: ExternallyManaged,
    ) -> Result<Self> {
        let program = python.executable.clone();
        if managed == ExternallyManaged::Refuse && scheme.marker.is_file() {
            let message = format!(
                "the system's package manager looks after {}, as {} says",
                program.display(),
                scheme.marker.display()
            );
            return Err(Error::refusal(ErrorCode::ExternallyManaged, message)
                .hint("make a venv: python3 -m venv .venv")
                .hint(
                    "in a container of your own, --break-system-packages installs all the same",
                ));
        }
        let root = scheme.site.ancestors().nth(SITE_DEPTH);
        let root = root.ok_or_else(|| not_a_python(&program))?;
        let below_root = scheme.site.strip_prefix(root).unwrap_or(&scheme.site);
        // Debian's `local/` is made by the first install.
        let root = root.canonicalize().unwrap_or_else(|_| root.to_owned());
        let site = root.join(below_root);
        Ok(Self {
            site: site.canonicalize().unwrap_or(site),
            program,
            python,
            root,
        })
    }

    pub fn environment(&self) -> Result<Environment> {
        Environment::open(&self.program)
    }

    /// Not so a package that Python sees elsewhere, such as the system's from a venv.
    pub fn holds(&self, package: &InstalledPackage) -> bool {
        package.site.ancestors().nth(SITE_DEPTH) == Some(&self.root)
            && disk::file_name(&package.site).ends_with("-packages")
    }
}

fn program_of(context: &Context, choice: &EnvironmentChoice) -> Result<PathBuf> {
    let location = match choice {
        EnvironmentChoice::Named(path) => std::path::absolute(path)?,
        EnvironmentChoice::Active => active_environment(context)?,
        EnvironmentChoice::System => system_python()?,
    };
    let programs = [
        location.clone(),
        location.join("bin/python"),
        location.join("bin/python3"),
    ];
    let program = programs.into_iter().find(|path| disk::is_executable(path));
    program.ok_or_else(|| {
        let message = format!("{} is no Python environment", location.display());
        Error::input(ErrorCode::NoEnvironment, message)
            .hint("give the folder that has bin/python, or that program itself")
    })
}

fn active_environment(context: &Context) -> Result<PathBuf> {
    let mut activated = variables::active_environments().into_iter();
    let beside = context.folder.join(".venv");
    let found = activated.find(|path| path.is_absolute());
    found.or(beside.is_dir().then_some(beside)).ok_or_else(|| {
        Error::input(ErrorCode::NoEnvironment, "no environment is active")
            .hint("activate a venv or a conda environment, or name one with --env DIR")
            .hint("--system takes the Python on PATH, as in a container")
    })
}

fn system_python() -> Result<PathBuf> {
    let folders = variables::search_path().into_iter();
    let mut programs = folders.flat_map(|folder| [folder.join("python3"), folder.join("python")]);
    programs
        .find(|path| disk::is_executable(path) && venv_of(path).is_none())
        .ok_or_else(|| {
            Error::input(
                ErrorCode::NoEnvironment,
                "PATH has no Python outside a venv",
            )
        })
}

fn venv_of(program: &Path) -> Option<&Path> {
    let prefix = program.ancestors().nth(2)?;
    prefix.join("pyvenv.cfg").is_file().then_some(prefix)
}

fn ask_scheme(program: &Path) -> Option<Scheme> {
    let mut command = python::isolated_command(program);
    command.args(["-c", include_str!("scheme.py")]);
    let output = process::run(&mut command, QUERY_TIMEOUT).ok()?;
    serde_json::from_str(output.stdout.lines().last()?).ok()
}

fn not_a_python(program: &Path) -> Error {
    let message = format!(
        "{} does not start, or is no 64-bit CPython 3.6 or later with its GIL",
        program.display()
    );
    Error::input(ErrorCode::NoEnvironment, message)
}
