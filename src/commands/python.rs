//! `python`: lists the Pythons on this machine, and fetches standalone builds.

use super::existing_lock::read_lock;
use crate::context::Context;
use crate::error::{Error, ErrorCode, Result};
use crate::model::{PythonRequest, PythonVersion};
use crate::python::{Interpreter, Standalone, Standalones, adapt_standalone, install_standalone};
use crate::{machine, text};

#[derive(Default)]
pub struct Pythons {
    pub installed: Vec<Interpreter>,
    /// Standalone builds of other versions.
    pub downloadable: Vec<PythonVersion>,
}

pub fn list(context: &Context) -> Result<Pythons> {
    let standalones = context.standalones()?;
    let installed = context.python_finder()?.all();
    let downloadable = standalones
        .pythons
        .iter()
        .rev()
        .map(|standalone| standalone.version)
        .filter(|&version| !installed.iter().any(|python| python.version == version))
        .collect();
    Ok(Pythons {
        installed,
        downloadable,
    })
}

/// Installs a standalone build for each request or, without any, for each target of the lock.
pub fn install(context: &Context, mut requests: Vec<PythonRequest>) -> Result<Pythons> {
    let standalones = context.standalones()?;
    if requests.is_empty() {
        requests = locked_pythons(context)?;
    }
    let mut pythons = Pythons::default();
    for request in &requests {
        let standalone = find_standalone(&standalones, request)?;
        let interpreter = match already_installed(context, standalone)? {
            Some(interpreter) => interpreter,
            None => install_standalone(context, standalone)?,
        };
        adapt_standalone(&interpreter);
        pythons.installed.push(interpreter);
    }
    Ok(pythons)
}

fn locked_pythons(context: &Context) -> Result<Vec<PythonRequest>> {
    let lock = read_lock(&context.manifest()?)?;
    Ok(lock
        .distinct_targets()
        .map(|target| PythonRequest::Version(target.python.without_patch()))
        .collect())
}

fn find_standalone<'a>(
    standalones: &'a Standalones,
    request: &PythonRequest,
) -> Result<&'a Standalone> {
    let found = standalones.find(machine::platform(), |version| request.accepts(version));
    found.ok_or_else(|| {
        let versions = text::list(standalones.pythons.iter().map(|python| python.version));
        Error::input(
            ErrorCode::NoPython,
            format!("gpuenv knows no standalone build of Python {request}"),
        )
        .hint(format!(
            "it can fetch {versions}; conda and pyenv have others"
        ))
    })
}

/// Only gpuenv's own copy counts, and not the same version from elsewhere.
fn already_installed(context: &Context, standalone: &Standalone) -> Result<Option<Interpreter>> {
    let own_folder = context.settings.python_dir.as_deref();
    let found = context.python_finder()?.all().into_iter().find(|python| {
        python.version == standalone.version
            && own_folder.is_some_and(|folder| python.executable.starts_with(folder))
    });
    Ok(found)
}
