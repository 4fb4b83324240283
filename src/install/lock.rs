//! `install`: resolving if need be, and choosing the targets.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::Serialize;

use crate::context::Context;
use crate::error::{Error, ErrorCode, Result};
use crate::install::sync::Job;
use crate::model::{ExtraOrGroup, PackageName, Target, Warning};
use crate::project::{LockedPackage, Manifest};
use crate::resolver::resolve::{ResolveOptions, Resolved, resolve};
use crate::resolver::session::Session;
use crate::target::select;
use crate::{machine, text};

#[derive(Debug, Clone, Default)]
pub struct InstallOptions {
    pub resolve: ResolveOptions,
    pub target: Option<String>,
    pub all_targets: bool,
    pub parts: ExtraAndGroupFlags,
    /// Remove what the user added with pip.
    pub exact: bool,
    pub no_project: bool,
    pub dry_run: bool,
}

/// Which groups and extras to have.
#[derive(Debug, Clone, Default)]
pub struct ExtraAndGroupFlags {
    pub named: Vec<ExtraOrGroup>,
    pub no_dev: bool,
}

impl ExtraAndGroupFlags {
    pub fn of(&self, manifest: &Manifest) -> Result<BTreeSet<ExtraOrGroup>> {
        if let Some(part) = self
            .named
            .iter()
            .find(|part| !manifest.extras_and_groups.contains(part))
        {
            let known = if manifest.extras_and_groups.is_empty() {
                "no groups or extras".to_owned()
            } else {
                text::list(&manifest.extras_and_groups)
            };
            return Err(
                Error::usage(format!("the project has no {part}")).hint(format!("it has {known}"))
            );
        }
        let is_rival = |part: &ExtraOrGroup| {
            manifest
                .conflicts
                .iter()
                .any(|set| set.contains(part) && set.iter().any(|other| self.named.contains(other)))
        };
        let dev = manifest
            .extras_and_groups
            .iter()
            .filter(|part| !self.no_dev && part.to_string() == "group dev" && !is_rival(part));
        Ok(self.named.iter().chain(dev).cloned().collect())
    }
}

/// What an install did to one target's environment, or would do.
#[derive(Debug, Clone, Default, Serialize)]
pub struct InstallReport {
    #[serde(skip)]
    pub target: String,
    #[serde(skip)]
    pub packages: Vec<LockedPackage>,
    pub environment: PathBuf,
    /// Each package with what it was and what it is.
    pub changes: Vec<(PackageName, Option<String>, Option<String>)>,
    /// What the user added with pip.
    pub kept: Vec<String>,
    /// The target whose environment it shares.
    pub shares: Option<String>,
    pub seconds: f32,
    pub linked_by: Vec<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<crate::install::cost::Cost>,
    #[serde(skip)]
    pub warnings: Vec<Warning>,
}

pub fn install(
    context: &Context,
    manifest: &Manifest,
    request: &InstallOptions,
) -> Result<(Resolved, Vec<InstallReport>)> {
    let parts = request.parts.of(manifest)?;
    let mut resolved = resolve(context, manifest, &request.resolve)?;
    for retries in (0..3).rev() {
        let reports = install_lock(context, manifest, request, &resolved, &parts);
        match reports {
            // The wheel has just been scanned, so a new solve passes it over.
            Err(error)
                if error.code == ErrorCode::DoesNotRun
                    && !request.resolve.locked
                    && retries > 0 =>
            {
                context
                    .progress
                    .note(&format!("{}; solving again", error.message));
                let again = resolve(
                    context,
                    manifest,
                    &ResolveOptions {
                        again: true,
                        ..request.resolve.clone()
                    },
                )?;
                if again.lock == resolved.lock {
                    return Err(error);
                }
                resolved = again;
            }
            reports => return Ok((resolved, reports?)),
        }
    }
    Err(Error::refusal(
        ErrorCode::DoesNotRun,
        "no build that runs was found",
    ))
}

fn install_lock(
    context: &Context,
    manifest: &Manifest,
    request: &InstallOptions,
    resolved: &Resolved,
    parts: &BTreeSet<ExtraOrGroup>,
) -> Result<Vec<InstallReport>> {
    let lock = &resolved.lock;
    let asked = request
        .target
        .as_deref()
        .or(request.resolve.flags.any().then_some(Target::LOCAL));
    let chosen = match request.all_targets {
        true => lock
            .distinct_targets()
            .filter(|target| target.platform == machine::platform())
            .collect(),
        false => vec![select::select(context, lock, asked, &|_| false)?],
    };
    if let Some(target) = chosen
        .first()
        .copied()
        .or(lock.targets.first())
        .filter(|target| target.platform != machine::platform())
    {
        return Err(Error::usage(format!(
            "target {} is for {}, and this machine is {}",
            target.name,
            target.platform,
            machine::platform()
        ))
        .hint("`gpuenv export` writes it in a form that other installers read"));
    }
    let (home, session) = (
        context.environments(manifest.root()),
        Session::new(context, Some(manifest))?,
    );
    let mut reports = Vec::new();
    for target in chosen {
        let target = lock.entry_with(&target.name, parts)?;
        let started = std::time::Instant::now();
        let report = Job {
            session: &session,
            manifest,
            request,
            home: &home,
            target,
            parts,
        }
        .run()?;
        reports.push(InstallReport {
            seconds: started.elapsed().as_secs_f32(),
            ..report
        });
    }
    if !request.dry_run {
        // Last, so that an install that fails leaves the lock as it was.
        resolved.save(manifest)?;
        let suits = request
            .all_targets
            .then(|| select::select(context, lock, None, &|_| false).ok())
            .flatten();
        let last = reports
            .iter_mut()
            .max_by_key(|report| suits.is_some_and(|target| target.name.0 == report.target));
        last.into_iter()
            .for_each(|report| report.warnings.extend(home.link_venv(&report.target)));
        home.remove_unused_generations();
        context.store()?.remove_stale_temp_files();
    }
    Ok(reports)
}
