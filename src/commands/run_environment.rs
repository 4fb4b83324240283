//! Which environment `run` takes, and installing it first where that is asked for.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::cached_environment::CachedRequest;
use super::install::{self, InstallOutcome};
use super::typed_dependency::parse_typed;
use crate::context::Context;
use crate::error::{Error, Result};
use crate::install::InstallOptions;
use crate::model::{Dependency, EditableMode};
use crate::project::{Manifest, script_block};
use crate::resolver::ResolveOptions;
use crate::target::TargetFlags;
use crate::text;

pub struct RunOptions {
    pub target: Option<String>,
    /// The program and its arguments.
    pub command: Vec<OsString>,
    /// Whether the program is a script that says what it needs.
    pub is_script: bool,
    /// More requirements. Each may be several, with commas between.
    pub with: Vec<String>,
    pub sync: SyncMode,
    /// Where to look for the project, in place of the working folder.
    pub project: Option<PathBuf>,
    pub flags: TargetFlags,
}

/// Whether a project's environment is first brought up to date.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SyncMode {
    Always,
    Never,
    /// If the manifest has `auto-install`.
    AsConfigured,
}

pub struct RunEnvironment {
    /// The folder that has the lock and the environments.
    pub(super) folder: PathBuf,
    /// `None` for a cached environment.
    pub(super) manifest: Option<PathBuf>,
    pub(super) target: Option<String>,
    /// What was done to provide it.
    pub installed: Option<InstallOutcome>,
}

pub fn provide(context: &mut Context, options: &RunOptions) -> Result<RunEnvironment> {
    let added = parse_with(context, &options.with)?;
    if let Some(folder) = &options.project {
        context.folder = folder.canonicalize().map_err(|error| {
            Error::usage(format!(
                "cannot look for a project in {}: {error}",
                folder.display()
            ))
        })?;
        Manifest::require(&context.folder)?;
    }
    let install_options = InstallOptions {
        target: options.target.clone(),
        resolve: ResolveOptions {
            flags: options.flags.clone(),
            ..ResolveOptions::default()
        },
        ..InstallOptions::default()
    };
    let project = Manifest::locate(&context.folder);
    let request = match script_manifest(options, project.is_some())? {
        Some(script) => CachedRequest::new(script, added, install_options),
        None if added.is_empty() => return of_project(context, options, install_options),
        None if project.is_some() => {
            let mut request = CachedRequest::new(context.manifest()?, added, install_options);
            request.follow_project(context)?;
            request
        }
        None => {
            let empty = Manifest::of_script(&context.folder.join("--with"), String::new())?;
            CachedRequest::new(empty, added, install_options)
        }
    };
    let cached = request.provide(context)?;
    Ok(RunEnvironment {
        folder: cached.folder,
        manifest: None,
        target: cached.target,
        installed: cached.installed,
    })
}

fn of_project(
    context: &Context,
    options: &RunOptions,
    install: InstallOptions,
) -> Result<RunEnvironment> {
    let manifest = Manifest::require(&context.folder)?;
    let syncs = match options.sync {
        SyncMode::Always => true,
        SyncMode::Never => false,
        SyncMode::AsConfigured => has_auto_install(context, &manifest),
    };
    let mut environment = RunEnvironment {
        folder: manifest.with_file_name(""),
        manifest: Some(manifest),
        target: options.target.clone(),
        installed: None,
    };
    if syncs {
        let outcome = install::update(context, install, None)?;
        environment.target = outcome
            .targets
            .first()
            .map(|installed| installed.report.target.clone());
        environment.installed = Some(outcome);
    } else if options.flags.any() {
        return Err(Error::usage(
            "a plain `run` installs nothing, so the target flags would change nothing",
        )
        .hint("add --sync, or name an installed target with --target"));
    }
    Ok(environment)
}

/// Parsing the manifest would take longer than all the rest of `run`, so that comes last.
fn has_auto_install(context: &Context, manifest: &Path) -> bool {
    let source = text::read(manifest, text::LIMIT).unwrap_or_default();
    source.contains("auto-install")
        && context
            .manifest()
            .is_ok_and(|parsed| parsed.table.auto_install)
}

/// In a project, a plain `run FILE.py` takes the project's environment whatever the file says.
fn script_manifest(options: &RunOptions, is_in_project: bool) -> Result<Option<Manifest>> {
    let Some(file) = options.command.first().map(Path::new) else {
        return Ok(None);
    };
    let may_be_script =
        !is_in_project && file.extension().is_some_and(|end| end == "py") && file.is_file();
    if !options.is_script && !may_be_script {
        return Ok(None);
    }
    let mut block = script_block(file, &text::read(file, text::LIMIT)?)?;
    if options.is_script {
        block.get_or_insert_default();
    }
    let path = fs_err::canonicalize(file)?;
    block
        .map(|block| Manifest::of_script(&path, block))
        .transpose()
}

/// Their paths are made absolute, since they start at the working folder.
fn parse_with(context: &Context, typed: &[String]) -> Result<Vec<Dependency>> {
    let mut dependencies = Vec::new();
    for one in typed.iter().flat_map(|list| split_requirements(list)) {
        let mut dependency =
            parse_typed(context, one, EditableMode::NonEditable, &context.folder)?.dependency;
        dependency.origin = dependency
            .origin
            .map(|origin| origin.rebased(&context.folder));
        dependencies.push(dependency);
    }
    Ok(dependencies)
}

/// As in uv, `a[x,y]>=1,<2,b` is two.
fn split_requirements(list: &str) -> Vec<&str> {
    if list.contains(['/', ';']) {
        return vec![list];
    }
    let mut requirements = Vec::new();
    let mut start = 0;
    for (at, _) in list.match_indices(',') {
        let (before, after) = (&list[start..at], &list[at + 1..]);
        let is_in_extras = before.contains('[') && !before.contains(']');
        if !is_in_extras && after.trim_start().starts_with(char::is_alphanumeric) {
            requirements.push(before);
            start = at + 1;
        }
    }
    requirements.push(&list[start..]);
    requirements
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_comma_before_a_name_parts_two_requirements() {
        assert_eq!(split_requirements("a[x,y]>=1,<2,b"), ["a[x,y]>=1,<2", "b"]);
    }
}
