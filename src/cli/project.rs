//! The commands that change a project: `init`, `add`, `remove`, `resolve` and `install`. And `run`.

use std::collections::BTreeSet;
use std::os::unix::process::CommandExt;
use std::process::ExitCode;

use serde_json::{Value, json};

use super::arguments::{Add, Init, Install, Remove, Resolve, Run};
use super::output::{BOLD, DIM, GREEN, Line, Output, PLAIN, RED, YELLOW, with};
use crate::context::Context;
use crate::disk::TempPath;
use crate::error::{Error, ErrorCode, Result};
use crate::install::{InstallOptions, InstallReport};
use crate::model::{PackageName, Warning};
use crate::project::{LockedPackage, LockedTarget, Manifest};
use crate::resolver::{ResolveOptions, Resolved};
use crate::settings::LinkMode;
use crate::text;

pub fn init(context: &Context, output: Output, arguments: Init) -> Result<()> {
    let (path, notes) = crate::commands::edit::init(
        context,
        &arguments.needs,
        &arguments.imports,
        arguments.python,
    )?;
    notes.iter().for_each(|note| output.tell(note));
    output.say(format!(
        "The manifest is {}. Next: gpuenv install",
        path.display()
    ));
    output.object(|| json!({ "manifest": path.to_string_lossy(), "notes": notes }));
    Ok(())
}

pub fn add(context: &Context, output: Output, arguments: Add) -> Result<()> {
    let request = ResolveOptions {
        flags: arguments.machine.into(),
        ..ResolveOptions::default()
    };
    let resolved = crate::commands::edit::add(
        context,
        &arguments.needs,
        arguments.part.part().as_ref(),
        arguments.editable,
        &request,
    )?;
    show_edit(context, output, &resolved)
}

pub fn remove(context: &Context, output: Output, arguments: Remove) -> Result<()> {
    if let Some(target) = arguments.target {
        crate::commands::edit::remove_target(context, &target)?;
        output.say(format!("Removed target {target}"));
        output.object(|| json!({ "removed": target }));
        return Ok(());
    }
    let request = ResolveOptions {
        flags: arguments.machine.into(),
        ..ResolveOptions::default()
    };
    show_edit(
        context,
        output,
        &crate::commands::edit::remove(
            context,
            &arguments.names,
            arguments.part.part().as_ref(),
            &request,
        )?,
    )
}

fn show_edit(context: &Context, output: Output, resolved: &Resolved) -> Result<()> {
    show_resolved(output, &context.manifest()?, resolved);
    output.tell("`gpuenv install` updates the environment");
    Ok(())
}

pub fn resolve(context: &Context, output: Output, arguments: Resolve) -> Result<()> {
    let manifest = context.manifest()?;
    let resolved = crate::commands::resolve::resolve(context, &manifest, &arguments.into())?;
    resolved.save(&manifest)?;
    show_resolved(output, &manifest, &resolved);
    Ok(())
}

fn show_resolved(output: Output, manifest: &Manifest, resolved: &Resolved) {
    let (lock, old) = (
        &resolved.lock,
        resolved.old.iter().flat_map(|lock| &lock.targets),
    );
    for target in &lock.targets {
        let before = old
            .clone()
            .find(|before| (&before.name, &before.without) == (&target.name, &target.without));
        let state = if before == Some(target) {
            ", up to date"
        } else {
            " locked"
        };
        output.say(heading(target).and(
            PLAIN,
            format!(": {}{state}", text::count(target.packages.len(), "package")),
        ));
        let label = |target: Option<&LockedTarget>, name: &PackageName| {
            target?
                .get(name)
                .map(|package| (package.label(), package.sha256))
        };
        let names: BTreeSet<_> = before
            .into_iter()
            .chain([target])
            .flat_map(|target| &target.packages)
            .map(|package| &package.name)
            .collect();
        let changes = names
            .into_iter()
            .map(|name| (name, label(before, name), label(Some(target), name)))
            .filter(|(_, old, new)| old != new);
        output.say_all(changes.map(|(name, old, new)| {
            change(
                name,
                old.map(|old| old.0).as_ref(),
                new.map(|new| new.0).as_ref(),
            )
        }));
    }
    old.filter(|before| lock.get(&before.name.0).is_none())
        .for_each(|before| output.say(format!("{} is no longer a target", before.name)));
    let warnings: Vec<_> = manifest
        .warnings
        .iter()
        .cloned()
        .chain(
            lock.targets
                .iter()
                .flat_map(|target| warnings_of(resolved, target)),
        )
        .collect();
    output.warn(&warnings);
    output.object(|| json!({ "targets": lock.targets.iter().map(|target| target_json(target, &target.packages)).collect::<Vec<_>>(), "warnings": super::json::warnings(&warnings) }));
}

fn warnings_of(resolved: &Resolved, target: &LockedTarget) -> Vec<Warning> {
    let prefix = if resolved.lock.distinct_targets().count() > 1 {
        format!("target {}: ", target.name)
    } else {
        String::new()
    };
    target
        .warnings
        .iter()
        .map(|warning| Warning::new(warning.code.clone(), format!("{prefix}{}", warning.message)))
        .collect()
}

pub fn heading(target: &LockedTarget) -> Line {
    let machine = if target.gpus.is_some() {
        target.hardware().to_string()
    } else {
        target.platform.to_string()
    };
    let without = if target.without.is_empty() {
        String::new()
    } else {
        format!(", without {}", text::list(&target.without))
    };
    Line::new(BOLD, &target.name).and(
        DIM,
        format!(" [{machine}, Python {}{without}]", target.python),
    )
}

fn change(name: &PackageName, old: Option<&String>, new: Option<&String>) -> Line {
    let (style, sign, versions) = match (old, new) {
        (Some(old), Some(new)) if old == new => (YELLOW, '~', new.clone()),
        (Some(old), Some(new)) => (YELLOW, '~', format!("{old} -> {new}")),
        (None, new) => (GREEN, '+', new.cloned().unwrap_or_default()),
        (Some(old), None) => (RED, '-', old.clone()),
    };
    Line::new(style, format!(" {sign} "))
        .and(PLAIN, format!("{name} "))
        .and(DIM, versions)
}

fn target_json(target: &LockedTarget, packages: &[LockedPackage]) -> Value {
    json!(super::json::LockedTarget::new(target, packages))
}

pub fn install(mut context: Context, output: Output, arguments: Install) -> Result<()> {
    let manifest = context.manifest()?;
    context.settings.compile_bytecode |= arguments.compile_bytecode;
    // Beside the environment, so that its files can be linked and need not be copied.
    let passing_cache = arguments
        .no_cache
        .then(|| TempPath::folder(&context.environments(manifest.root()).folder))
        .transpose()?;
    if let Some(cache) = &passing_cache {
        context.replace_cache(cache.path());
    }
    let Install {
        target,
        all_targets,
        exact,
        no_project,
        dry_run,
        parts,
        resolve,
        ..
    } = arguments;
    let request = InstallOptions {
        resolve: resolve.into(),
        target,
        all_targets,
        extras_and_groups: parts.into(),
        exact,
        no_project,
        dry_run,
    };
    let (resolved, reports) = crate::commands::install::install(&context, &manifest, &request)?;
    if resolved.has_changed() && !dry_run {
        output.tell("Wrote gpuenv.lock");
    }
    let (mut warnings, mut targets) = (manifest.warnings.clone(), Vec::new());
    for report in &reports {
        let target = resolved.lock.named(&report.target)?;
        show_report(output, target, report);
        warnings.extend(
            warnings_of(&resolved, target)
                .into_iter()
                .chain(report.warnings.iter().cloned()),
        );
        if !dry_run && !all_targets {
            warnings.extend(crate::commands::run::obstacles(&context, target)?);
            warnings.extend(crate::doctor::diagnose::shadowing(
                &context,
                &report.environment,
            )?);
        }
        targets.push(with(
            target_json(target, &report.packages),
            report_json(report),
        ));
    }
    output.warn(&warnings);
    output.object(|| json!({ "targets": targets, "warnings": super::json::warnings(&warnings) }));
    Ok(())
}

fn link_words(report: &InstallReport) -> Vec<&'static str> {
    let word = |mode: &LinkMode| match mode {
        LinkMode::Reflink => "reflink",
        LinkMode::Hardlink => "hard link",
        LinkMode::Copy => "copy",
    };
    report.link_modes.iter().map(word).collect()
}

fn report_json(report: &InstallReport) -> Value {
    let changes: Vec<_> = report
        .changes
        .iter()
        .map(|change| (&change.name, &change.old, &change.new))
        .collect();
    let kept: Vec<_> = report.kept.iter().map(ToString::to_string).collect();
    let mut object = json!({
        "environment": report.environment,
        "changes": changes,
        "kept": kept,
        "shares": report.shares,
        "seconds": report.duration.as_secs_f32(),
        "linked_by": link_words(report),
    });
    if let Some(cost) = &report.cost {
        object["cost"] = json!({
            "fetch_files": cost.fetch_files,
            "fetch_bytes": cost.fetch_bytes,
            "cache_bytes": cost.cache_bytes,
            "cache_files": cost.cache_files,
            "environment_bytes": cost.environment_bytes,
            "environment_files": cost.environment_files,
            "unknown": cost.unknown,
        });
    }
    object
}

fn show_report(output: Output, target: &LockedTarget, report: &InstallReport) {
    let packages = text::count(report.packages.len(), "package");
    let state = match (&report.cost, &report.shares) {
        (Some(_), _) => format!("{packages}, and nothing was changed"),
        (_, Some(other)) => format!("{packages}, in the same environment as {other}"),
        _ if report.link_modes.is_empty() && report.changes.is_empty() => {
            format!("{packages}, up to date")
        }
        _ => format!(
            "{packages} installed in {:.1} s, by {}",
            report.duration.as_secs_f32(),
            text::list(link_words(report))
        ),
    };
    output.say(heading(target).and(PLAIN, format!(": {state}")));
    output.say_all(
        report
            .changes
            .iter()
            .map(|each| change(&each.name, each.old.as_ref(), each.new.as_ref())),
    );
    if !report.kept.is_empty() {
        output.say(format!(
            "Kept what you added with pip (--exact removes it): {}",
            text::join(&report.kept, ", ")
        ));
    }
    if let Some(cost) = &report.cost {
        output.say(format!(
            "To fetch: {} in {}",
            text::size(cost.fetch_bytes),
            text::count(cost.fetch_files, "file")
        ));
        output.say(format!(
            "To write to the cache: {} in {} files",
            text::size(cost.cache_bytes),
            cost.cache_files
        ));
        output.say(format!(
            "To write to the environment: {} in {} files (links take no bytes)",
            text::size(cost.environment_bytes),
            cost.environment_files
        ));
        if !cost.unknown.is_empty() {
            output.say(format!(
                "Not counted, since only a download or a build can tell: {}",
                text::join(&cost.unknown, ", ")
            ));
        }
    }
}

pub fn run(context: &Context, output: Output, arguments: Run) -> Result<ExitCode> {
    let (mut command, warnings) =
        crate::commands::run::prepare(context, arguments.target.as_deref(), &arguments.command)?;
    output.warn(&warnings);
    let (error, program) = (command.exec(), command.get_program().display());
    Err(match error.kind() {
        std::io::ErrorKind::NotFound => Error::input(
            ErrorCode::NoCommand,
            format!("there is no command `{program}` in the environment or on PATH"),
        ),
        _ => Error::input(
            ErrorCode::NoCommand,
            format!("cannot run `{program}`: {error}"),
        ),
    })
}
