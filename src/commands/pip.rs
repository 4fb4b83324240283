//! `pip install`: the right builds into an environment that gpuenv did not make.

use std::path::PathBuf;

use super::import_files::import_with;
use super::no_gpu::with_flags_hint;
use super::typed_dependency::parse_typed;
use super::warnings::Warnings;
use crate::context::Context;
use crate::error::{Error, Result};
use crate::model::EditableMode;
use crate::pip::{self, Destination, EnvironmentChoice, ExternallyManaged, PipReport, PipRequest};
use crate::project::{Manifest, SourceFlags};
use crate::settings::variables;
use crate::target::{LocalTarget, TargetFlags, check_driver, target_specs};
use crate::{disk, doctor, machine, text};

pub struct PipOptions {
    /// Requirements, paths or URLs.
    pub requirements: Vec<String>,
    pub editables: Vec<String>,
    pub files: Vec<PathBuf>,
    pub constraints: Vec<PathBuf>,
    pub sources: SourceFlags,
    pub environment: EnvironmentChoice,
    pub managed: ExternallyManaged,
    pub flags: TargetFlags,
    pub upgrade: bool,
    pub reinstall: bool,
    pub no_cache: bool,
    pub dry_run: bool,
}

pub struct PipOutcome {
    /// The folder that has the environment's `bin/`.
    pub environment: PathBuf,
    pub report: PipReport,
    pub warnings: Warnings,
}

pub fn install(context: &mut Context, options: &PipOptions) -> Result<PipOutcome> {
    if options.flags.platform() != machine::platform() {
        let message = format!(
            "this machine is {}, and installs only for that",
            machine::platform()
        );
        return Err(Error::usage(message));
    }
    if let Some(url) = options
        .sources
        .default_index(&context.settings.pytorch_urls())
    {
        context.settings.set_default_index(url);
    }
    let mut _temporary_cache = None;
    if options.no_cache {
        let cache = disk::TempPath::folder(&variables::temp_folder())?;
        context.replace_cache(cache.path());
        _temporary_cache = Some(cache);
    }
    let mut managed = options.managed;
    if variables::pip_breaks_system_packages() {
        managed = ExternallyManaged::Override;
    }
    let destination = Destination::find(context, &options.environment, managed)?;
    context.interpreter = Some(destination.python.clone());
    let manifest = manifest_of(context, options)?;
    let mut specs = target_specs(
        context,
        &manifest,
        None,
        &options.flags,
        LocalTarget::Redetect,
    )?;
    let spec = specs
        .pop()
        .ok_or_else(|| Error::usage("there is no target"))?;
    check_driver(context, &manifest, &spec, None)?;

    let request = PipRequest {
        destination: &destination,
        manifest: &manifest,
        spec: &spec,
        upgrade: options.upgrade,
        reinstall: options.reinstall,
        dry_run: options.dry_run,
    };
    let report = pip::install(context, &request)
        .map_err(|error| with_flags_hint(error, "gpuenv pip install"))?;
    let mut warnings = Warnings::default();
    warnings.extend(report.warnings.clone());
    if report.has_changed && report.packages.iter().any(|package| package.gpu.is_some()) {
        warnings.extend(doctor::cuda_startup_warnings(context)?);
    }
    let is_pinned = |name: &_| report.framework_pins.contains(name);
    warnings
        .notable
        .retain(|warning| !warning.is_about_framework_pin(is_pinned));
    Ok(PipOutcome {
        environment: destination.root,
        report,
        warnings,
    })
}

/// The requirements, as a manifest in the working folder would hold them.
fn manifest_of(context: &Context, options: &PipOptions) -> Result<Manifest> {
    let root = &context.folder;
    let imported = import_with(context, root, |draft| {
        draft.keep_credentials();
        draft.add_flags(&options.sources);
        for file in &options.files {
            draft.read(file)?;
        }
        for file in &options.constraints {
            draft.read_constraints(file)?;
        }
        Ok(())
    })?;
    let mut manifest = Manifest::parse(&root.join(Manifest::FILE), imported.options_to_toml())?;
    if !manifest.table.tools.is_empty() {
        let tools = text::list(&manifest.table.tools);
        context
            .progress
            .note(&format!("Left out {tools}: only a project has tools"));
    }
    let mut dependencies = imported.dependencies;
    for (typed, mode) in [
        (&options.requirements, EditableMode::NonEditable),
        (&options.editables, EditableMode::Editable),
    ] {
        for one in typed {
            dependencies.push(parse_typed(context, one, mode, root)?.dependency);
        }
    }
    manifest.dependencies = dependencies.into_iter().map(|one| (None, one)).collect();
    Ok(manifest)
}
