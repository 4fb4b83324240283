//! A command in the environment that suits this machine. It never installs, and makes no request.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::process::Command;

use crate::context::Context;
use crate::doctor::diagnose;
use crate::error::{Error, ErrorCode, Result};
use crate::install::lock_digest;
use crate::model::{Warning, WarningCode};
use crate::project::{Lock, LockedTarget, Manifest};
use crate::target::select;

/// The command, ready to replace this process, and what the user should know first.
pub fn prepare(
    context: &Context,
    asked: Option<&str>,
    arguments: &[OsString],
) -> Result<(Command, Vec<Warning>)> {
    let manifest = Manifest::locate(&context.folder)
        .map_or_else(|| context.manifest().map(|manifest| manifest.path), Ok)?;
    let root = manifest.parent().unwrap_or(&context.folder);
    let not_installed = |what: String, how: String| {
        Error::refusal(ErrorCode::NotInstalled, what).hint(format!(
            "run `gpuenv install{how}` first, on a machine that can reach the indexes or a mirror"
        ))
    };
    let lock = Lock::read(root)?.ok_or_else(|| {
        not_installed(
            "the project has no lock and no environment yet".into(),
            String::new(),
        )
    })?;
    let home = context.environments(root);
    let target = select::select(context, &lock, asked, &|target| {
        home.link(&target.name.0).exists()
    })?;
    let how = if lock.distinct_targets().count() > 1 {
        format!(" --target {}", target.name)
    } else {
        String::new()
    };
    let generation = home
        .hold(&target.name.0)
        .filter(|generation| generation.path.join("bin/python").exists());
    let generation = generation.ok_or_else(|| {
        not_installed(
            format!(
                "the environment of target {} is not installed, or has been purged",
                target.name
            ),
            how.clone(),
        )
    })?;

    let mut warnings = Vec::new();
    let parts: BTreeSet<_> = generation.state.extras_and_groups.iter().cloned().collect();
    let locked = lock.entry_with(&target.name, &parts).unwrap_or(target);
    if generation.state.locked != lock_digest(locked.python, locked.selected(&parts)) {
        warnings.push(Warning::new(WarningCode::StaleEnvironment,
            format!("the lock has moved on since this environment was made; `gpuenv install{how}` updates it"),
        ));
    }
    if let Some(package) = generation
        .state
        .packages
        .iter()
        .find(|package| package.identity.gpu && !generation.still_has(package))
    {
        let (name, label) = (&package.identity.name, &package.identity.label);
        warnings.push(Warning::new(WarningCode::Replaced,
            format!("pip has replaced or removed the locked {name} {label}; `gpuenv install{how}` restores it"),
        ));
    }
    warnings.extend(obstacles(context, target)?.into_iter().next());

    let bin = generation.path.join("bin");
    let path = std::env::join_paths([bin.clone()].into_iter().chain(std::env::split_paths(
        &std::env::var_os("PATH").unwrap_or_default(),
    )));
    let (program, rest) = arguments
        .split_first()
        .ok_or_else(|| Error::usage("there is no command to run"))?;
    let is_script =
        program.as_encoded_bytes().ends_with(b".py") && std::path::Path::new(program).is_file();
    let mut command = Command::new(if is_script {
        bin.join("python").into()
    } else {
        program.clone()
    });
    command.args(is_script.then_some(program)).args(rest);
    command
        .env(
            "PATH",
            path.map_err(|error| Error::usage(format!("PATH: {error}")))?,
        )
        .env("VIRTUAL_ENV", &generation.path)
        .env_remove("PYTHONHOME");
    Ok((command, warnings))
}

/// Why a target's environment cannot work on this machine, by the checks that read none of its files.
pub fn obstacles(context: &Context, target: &LockedTarget) -> Result<Vec<Warning>> {
    if target.is_cpu() || target.packages.iter().all(|package| package.gpu.is_none()) {
        return Ok(Vec::new());
    }
    let here = select::here(context).ok().filter(|here| !here.is_cpu());
    let objection = here.and_then(|here| {
        Some(Warning::new(
            WarningCode::DoesNotRun,
            format!(
                "target {} does not run on {here}: {}",
                target.name,
                target.objection(&here)?
            ),
        ))
    });
    Ok(objection
        .into_iter()
        .chain(diagnose::quick(context)?)
        .collect())
}
