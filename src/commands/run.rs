//! `run`: a command in an environment that is installed. This part makes no request.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use super::ignored::shown_for_target;
use super::obstacles::obstacles;
use super::run_environment::{RunEnvironment, RunOptions};
use super::run_variables::RunVariables;
use crate::context::Context;
use crate::env::{Environments, Generation, Move};
use crate::error::{Error, ErrorCode, Result};
use crate::install::lock_digest;
use crate::model::{Warning, WarningCode};
use crate::project::{Lock, LockedTarget, Manifest};
use crate::{lock_check, python, target};

pub struct PreparedCommand {
    command: Command,
    /// What the user should know before it starts.
    pub warnings: Vec<Warning>,
}

impl PreparedCommand {
    /// Replaces this process with the command, and so returns only if that fails.
    pub fn exec(mut self) -> Error {
        let error = self.command.exec();
        let program = self.command.get_program().display();
        let message = if error.kind() == io::ErrorKind::NotFound {
            format!("there is no command `{program}` in the environment or on PATH")
        } else {
            format!("cannot run `{program}`: {error}")
        };
        Error::input(ErrorCode::NoCommand, message)
    }
}

pub fn prepare(
    context: &Context,
    environment: &RunEnvironment,
    options: &RunOptions,
) -> Result<PreparedCommand> {
    // The lock is all that counts, so the manifest is parsed only for `env` or a warning.
    let root = environment.folder.as_path();
    let manifest = environment.manifest.as_deref();
    let Some(lock) = Lock::read(root)? else {
        let message = "the project has no lock and no environment yet";
        return Err(not_installed(message, "gpuenv install"));
    };
    let environments = context.environments(root);
    let target =
        target::select_installed(context, &lock, environment.target.as_deref(), &environments)?;
    let generation = hold_environment(&environments, root, &lock, target)?;

    // The command may be a pip that compiles an extension.
    python::adapt_standalone(&generation.state.python);
    let mut warnings = drift_warnings(&lock, target, &generation);
    warnings.extend(sharing_warning(&generation, root));
    let variables = RunVariables::new(&generation, manifest, target.name.as_str())?;
    if variables.lacks_tools {
        let message = format!("the tools of target {} have been purged", target.name);
        return Err(not_installed(&message, &install_command(&lock, target)));
    }
    warnings.extend(variables.warnings);
    let mut obstacles = obstacles(context, target)?;
    if !(warnings.is_empty() && obstacles.is_empty())
        && manifest.is_some()
        && let Ok(manifest) = Manifest::find(root)
    {
        warnings = shown_for_target(&manifest, target, warnings);
        obstacles = shown_for_target(&manifest, target, obstacles);
    }
    warnings.extend(obstacles.into_iter().take(1));
    let mut command = if options.is_script {
        python_in(&generation.path, &options.command)
    } else {
        command_in(&generation.path, &options.command)?
    };
    command.envs(variables.set).env_remove("PYTHONHOME");
    Ok(PreparedCommand { command, warnings })
}

/// The target's live generation, if it is whole enough to start and is this project's own.
fn hold_environment(
    environments: &Environments,
    project: &Path,
    lock: &Lock,
    target: &LockedTarget,
) -> Result<Generation> {
    let generation = environments.hold(target.name.as_str());
    let moved = match &generation {
        Some(generation) => Move::of_generation(generation),
        None => Move::of_environment(&project.join(".venv")),
    };
    if let Some(moved) = moved {
        let install = install_command(lock, target);
        let error = Error::refusal(ErrorCode::EnvironmentMoved, moved.to_string());
        return Err(error.hint(format!("run `{install}`, which gives this folder its own")));
    }
    let generation = generation.filter(|generation| generation.path.join("bin/python").exists());
    generation.ok_or_else(|| {
        let message = format!(
            "the environment of target {} is not installed, or has been purged",
            target.name
        );
        not_installed(&message, &install_command(lock, target))
    })
}

fn not_installed(message: &str, install_command: &str) -> Error {
    Error::refusal(ErrorCode::NotInstalled, message).hint(format!(
        "run `{install_command}` first, on a machine that can reach the indexes or a mirror"
    ))
}

fn install_command(lock: &Lock, target: &LockedTarget) -> String {
    if lock.distinct_targets().count() > 1 {
        format!("gpuenv install --target {}", target.name)
    } else {
        "gpuenv install".to_owned()
    }
}

fn sharing_warning(generation: &Generation, project: &Path) -> Option<Warning> {
    let owner = Move::other_owner(generation, project)?;
    let message = format!(
        "this is also the environment of {}; for one of its own, remove this project's link \
         .gpuenv and run `gpuenv install`",
        owner.display()
    );
    Some(Warning::new(WarningCode::EnvironmentMoved, message))
}

/// How the environment and the lock have come apart since the install.
fn drift_warnings(lock: &Lock, target: &LockedTarget, generation: &Generation) -> Vec<Warning> {
    let state = &generation.state;
    let install = install_command(lock, target);
    let mut warnings = Vec::new();

    let installed: BTreeSet<_> = state.extras_and_groups.iter().cloned().collect();
    let entry = lock.entry_with(&target.name, &installed).unwrap_or(target);
    if state.locked != lock_digest(entry, &installed) {
        let message = match lock_check::first_flaw(lock, &target.name) {
            Some(flaw) => format!("the lock is wrong: {flaw}; `gpuenv resolve` mends it"),
            None => format!(
                "the lock has moved on since this environment was made; `{install}` updates it"
            ),
        };
        warnings.push(Warning::new(WarningCode::StaleEnvironment, message));
    }

    let replaced = state
        .packages
        .iter()
        .find(|package| package.identity.gpu && !generation.still_has(package));
    if let Some(package) = replaced {
        warnings.push(Warning::new(
            WarningCode::Replaced,
            format!(
                "pip has replaced or removed the locked {} {}; `{install}` restores it",
                package.identity.name, package.identity.label
            ),
        ));
    }
    warnings
}

/// A `.py` file is given to the environment's Python.
fn command_in(environment: &Path, words: &[OsString]) -> Result<Command> {
    let Some((program, arguments)) = words.split_first() else {
        return Err(Error::usage("there is no command to run"));
    };
    if program.as_encoded_bytes().ends_with(b".py") && Path::new(program).is_file() {
        return Ok(python_in(environment, words));
    }
    let mut command = Command::new(program);
    command.args(arguments);
    Ok(command)
}

fn python_in(environment: &Path, arguments: &[OsString]) -> Command {
    let mut command = Command::new(environment.join("bin/python"));
    command.args(arguments);
    command
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_is_run_by_the_python_of_the_environment() {
        let script = tempfile::Builder::new().suffix(".py").tempfile().unwrap();
        let words = [script.path().into(), "--fast".into()];
        let command = command_in(Path::new("/env"), &words).unwrap();
        assert_eq!(command.get_program(), "/env/bin/python");
        assert!(command.get_args().eq(&words));
    }

    #[test]
    fn a_py_name_that_is_no_file_is_looked_up_as_a_program() {
        let command = command_in(Path::new("/env"), &["rst2html.py".into()]).unwrap();
        assert_eq!(command.get_program(), "rst2html.py");
    }
}
