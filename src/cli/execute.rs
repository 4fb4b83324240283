//! Hands each subcommand's options to `commands`, and its result to `print`.

use std::process::ExitCode;

use super::arguments::{
    CacheCommand, Command, DetectArgs, DoctorArgs, IndexCommand, InstallArgs, PipCommand,
    PythonCommand, RemoveArgs, RunArgs,
};
use super::output::Output;
use super::print;
use crate::commands::resolve::ResolveOutcome;
use crate::commands::tree::TreeScope;
use crate::commands::{
    add, cache, check, detect, detect_slurm, doctor, export, index, init, inspect, install, kernel,
    list, matrix, mirror, outdated, pip, python, relax, remove, resolve, run, run_environment,
    tree, why,
};
use crate::context::Context;
use crate::error::Result;
use crate::install::InstallOptions;
use crate::model::ExtraOrGroup;
use crate::resolver::ResolveOptions;
use crate::target::TargetFlags;

pub fn execute(command: Command, context: &mut Context, output: Output) -> Result<ExitCode> {
    match command {
        Command::Init(args) => print::init::init(output, &init::init(context, args.into())?),
        Command::Add(args) => {
            let options = args.into();
            let outcome = add::add(context, &options)?;
            finish_edit(
                &outcome,
                options.flags,
                options.extra_or_group,
                context,
                output,
            )?;
        }
        Command::Remove(args) => execute_remove(args, context, output)?,
        Command::Detect(args) if args.slurm => return execute_detect_slurm(args, context, output),
        Command::Detect(args) => execute_detect(args, context, output)?,
        Command::Resolve(args) => execute_resolve(&args.into(), context, output)?,
        Command::Install(args) => execute_install(args, context, output)?,
        Command::Run(args) => return execute_run(args, context, output),
        Command::Pip(PipCommand::Install(args)) => {
            let options = args.into();
            print::pip::install(output, &pip::install(context, &options)?, &options);
        }
        Command::Kernel(args) => {
            print::kernel::kernel(output, &kernel::kernel(context, &args.into())?)
        }
        Command::Check(args) => {
            return Ok(print::check::check(
                output,
                &check::check(context, &args.into())?,
            ));
        }
        Command::List(args) => {
            print::list::list(output, &list::list(context, args.target.as_deref())?)
        }
        Command::Outdated(args) => {
            print::outdated::outdated(
                output,
                &outdated::outdated(context, args.target.as_deref())?,
            );
        }
        Command::Inspect(args) => {
            let inspection = inspect::inspect(context, &args.into())?;
            return Ok(print::inspect::inspect(output, &inspection));
        }
        Command::Matrix(args) => {
            let mut options: matrix::MatrixOptions = args.into();
            options.all |= output.json;
            print::matrix::matrix(output, &matrix::matrix(context, &options)?);
        }
        Command::Why(args) => print::why::why(output, &why::why(context, &args.into())?),
        Command::Tree(args) => {
            let scope = if args.all_targets || output.json {
                TreeScope::AllTargets
            } else {
                TreeScope::OneTarget
            };
            let targets = tree::tree(context, args.shown.target.as_deref(), scope)?;
            print::tree::tree(output, &targets, args.depth);
        }
        Command::Doctor(args) => return execute_doctor(args, context, output),
        Command::Export(args) => {
            print::export::export(output, &export::export(context, &args.into())?);
        }
        Command::Mirror(args) => {
            print::mirror::mirror(output, &mirror::mirror(context, &args.into())?);
        }
        Command::Index(command) => execute_index(command, context, output)?,
        Command::Cache(command) => return execute_cache(command, context, output),
        Command::Python(command) => execute_python(command, context, output)?,
        Command::Completions { shell } => print::completions::completions(output, shell),
    }
    Ok(ExitCode::SUCCESS)
}

fn execute_resolve(options: &ResolveOptions, context: &Context, output: Output) -> Result<()> {
    let outcome = if options.relax {
        relax::relax(context, options)?
    } else {
        resolve::resolve(context, options)?
    };
    print::resolve::resolve(output, &outcome, options);
    Ok(())
}

/// Ends `add` and `remove`, with an install if the manifest asks for that.
fn finish_edit(
    outcome: &ResolveOutcome,
    flags: TargetFlags,
    edited: Option<ExtraOrGroup>,
    context: &Context,
    output: Output,
) -> Result<()> {
    print::resolve::changes(output, outcome);
    let mut installed = None;
    if outcome.auto_install {
        let mut options = InstallOptions::default();
        options.resolve.flags = flags;
        let updated = install::update(context, options, edited);
        installed = Some(
            updated.map_err(|error| error.hint("the manifest and the lock have been changed"))?,
        );
    }
    print::resolve::edit(output, outcome, installed.as_ref());
    Ok(())
}

fn execute_remove(args: RemoveArgs, context: &Context, output: Output) -> Result<()> {
    if let Some(name) = &args.target {
        let warnings = remove::remove_target(context, name)?;
        print::resolve::removed_target(output, name, &warnings);
    } else {
        let options = args.into();
        let outcome = remove::remove(context, &options)?;
        finish_edit(&outcome, options.flags, None, context, output)?;
    }
    Ok(())
}

fn execute_detect(args: DetectArgs, context: &Context, output: Output) -> Result<()> {
    let options = args.into();
    let detection = detect::detect(context, &options)?;
    print::detect::machine(output, &detection, &options);
    let saved = detect::save(context, &detection.machine, &options)?;
    print::detect::outcome(output, &detection, saved.as_ref());
    Ok(())
}

fn execute_detect_slurm(args: DetectArgs, context: &Context, output: Output) -> Result<ExitCode> {
    let options = args.into();
    let nodes = detect_slurm::list(context, &options)?;
    print::detect::cluster(output, &nodes);
    let outcome = detect_slurm::finish(context, &nodes, &options)?;
    Ok(print::detect::cluster_outcome(output, &nodes, &outcome))
}

fn execute_install(args: InstallArgs, context: &mut Context, output: Output) -> Result<()> {
    let request = args.into();
    let outcome = install::install(context, &request)?;
    print::install::targets(output, &outcome);
    let warnings = install::warnings(context, &outcome, &request.options)?;
    print::install::warnings(output, &outcome, &warnings);
    Ok(())
}

fn execute_run(args: RunArgs, context: &mut Context, output: Output) -> Result<ExitCode> {
    let options = args.into();
    let environment = run_environment::provide(context, &options)?;
    if let Some(installed) = &environment.installed {
        print::install::in_passing(
            Output {
                is_aside: true,
                ..output
            },
            installed,
        );
    }
    let command = run::prepare(context, &environment, &options)?;
    output.warnings(&command.warnings);
    Err(command.exec())
}

fn execute_doctor(args: DoctorArgs, context: &mut Context, output: Output) -> Result<ExitCode> {
    let as_report = args.report;
    let options = args.into();
    let diagnosis = doctor::doctor(context, &options)?;
    Ok(if as_report {
        print::doctor::report(output, &diagnosis)
    } else {
        print::doctor::diagnosis(output, &diagnosis, &options)
    })
}

fn execute_index(command: IndexCommand, context: &Context, output: Output) -> Result<()> {
    match command {
        IndexCommand::Scan(args) => {
            let options = args.into();
            print::index::scan(output, &index::scan(context, &options)?, &options);
        }
        IndexCommand::Conda { output: folder } => {
            print::index::conda(output, &index::conda(context, &folder)?);
        }
        IndexCommand::Update { source } => {
            print::index::update(output, &index::update(context, &source)?);
        }
    }
    Ok(())
}

fn execute_cache(command: CacheCommand, context: &Context, output: Output) -> Result<ExitCode> {
    match command {
        CacheCommand::Dir => print::cache::dir(output, cache::dir(context)?),
        CacheCommand::Size => {
            print::cache::size(output, cache::dir(context)?, &cache::size(context)?)
        }
        CacheCommand::Prune(args) => {
            print::cache::prune(output, &cache::prune(context, args.into())?);
        }
        CacheCommand::Verify => return Ok(print::cache::verify(output, &cache::verify(context)?)),
    }
    Ok(ExitCode::SUCCESS)
}

fn execute_python(command: PythonCommand, context: &Context, output: Output) -> Result<()> {
    let pythons = match command {
        PythonCommand::List => python::list(context)?,
        PythonCommand::Install { versions } => python::install(context, versions)?,
    };
    print::python::pythons(output, &pythons);
    Ok(())
}
