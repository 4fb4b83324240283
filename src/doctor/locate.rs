//! Which environment to examine.

use std::path::{Path, PathBuf};

use super::environment::Environment;
use crate::context::Context;
use crate::error::{Error, ErrorCode, Result};
use crate::project::{Lock, LockedTarget, Manifest};
use crate::settings::variables;
use crate::{disk, target};

/// The environment that was given, else the project's, else the active one, else that of the
/// Python on `PATH`.
pub fn find_environment(context: &Context, given: Option<&Path>) -> Result<Environment> {
    let location = given
        .map(Path::to_owned)
        .or_else(|| project_environment(context))
        .or_else(active_environment)
        .or_else(python_on_path);
    let Some(location) = location else {
        return Err(Error::input(
            ErrorCode::NoEnvironment,
            "there is no project, no active environment and no Python on PATH",
        )
        .hint("name one with --env DIR"));
    };
    Environment::open(&location)
}

fn project_environment(context: &Context) -> Option<PathBuf> {
    let manifest = Manifest::locate(&context.folder)?;
    let root = manifest.parent()?;
    [
        suitable_targets_environment(context, root),
        Some(root.join(".venv")),
    ]
    .into_iter()
    .flatten()
    .find(|path| path.exists())
}

/// A lock that is damaged, or has no target for this machine, must not stop the doctor.
fn suitable_targets_environment(context: &Context, root: &Path) -> Option<PathBuf> {
    let lock = Lock::read(root).ok()??;
    let environments = context.environments(root);
    let target = target::select_installed(context, &lock, None, &environments).ok()?;
    Some(environments.link(target.name.as_str()))
}

/// The locked target whose environment this is, in the project around it or in the working folder's.
pub fn locked_target_of(context: &Context, environment: &Environment) -> Option<LockedTarget> {
    let prefix = environment.prefix.canonicalize().ok()?;
    let folders = [&environment.prefix, &context.folder];
    folders.into_iter().find_map(|folder| {
        let manifest = Manifest::locate(folder)?;
        let root = manifest.parent()?;
        let environments = context.environments(root);
        let lock = Lock::read(root).ok()??;
        lock.targets.into_iter().find(|target| {
            let link = environments.link(target.name.as_str());
            link.canonicalize().is_ok_and(|path| path == prefix)
        })
    })
}

fn active_environment() -> Option<PathBuf> {
    variables::active_environments()
        .into_iter()
        .find(|path| path.is_dir())
}

fn python_on_path() -> Option<PathBuf> {
    variables::search_path()
        .iter()
        .flat_map(|folder| [folder.join("python3"), folder.join("python")])
        .find(|path| disk::is_executable(path))
}
