//! Hands each subcommand's options to `commands`, and its result to `print`.

use std::process::ExitCode;

use super::arguments::{
    CacheCommand, Command, DetectArgs, DoctorArgs, IndexCommand, InstallArgs, PythonCommand,
    RemoveArgs, RunArgs,
};
use super::output::Output;
use super::print;
use crate::commands::{
    add, cache, detect, detect_slurm, doctor, export, index, init, inspect, install, matrix,
    mirror, python, relax, remove, resolve, run, tree, why,
};
use crate::context::Context;
use crate::error::Result;
use crate::resolver::ResolveOptions;

pub fn execute(command: Command, context: &mut Context, output: Output) -> Result<ExitCode> {
    match command {
        Command::Init(args) => print::init::init(output, &init::init(context, args.into())?),
        Command::Add(args) => print::resolve::edit(output, &add::add(context, args.into())?),
        Command::Remove(args) => execute_remove(args, context, output)?,
        Command::Detect(args) if args.slurm => return execute_detect_slurm(args, context, output),
        Command::Detect(args) => execute_detect(args, context, output)?,
        Command::Resolve(args) => execute_resolve(&args.into(), context, output)?,
        Command::Install(args) => execute_install(args, context, output)?,
        Command::Run(args) => return execute_run(args, context, output),
        Command::Inspect(args) => {
            let inspection = inspect::inspect(context, &args.into())?;
            return Ok(print::inspect::inspect(output, &inspection));
        }
        Command::Matrix(args) => {
            print::matrix::matrix(output, &matrix::matrix(context, &args.into())?);
        }
        Command::Why(args) => print::why::why(output, &why::why(context, &args.into())?),
        Command::Tree(args) => {
            let targets = tree::tree(context, args.target.as_deref())?;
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
    print::resolve::resolve(output, &outcome);
    Ok(())
}

fn execute_remove(args: RemoveArgs, context: &Context, output: Output) -> Result<()> {
    if let Some(name) = &args.target {
        let warnings = remove::remove_target(context, name)?;
        print::resolve::removed_target(output, name, &warnings);
    } else {
        print::resolve::edit(output, &remove::remove(context, args.into())?);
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

fn execute_run(args: RunArgs, context: &Context, output: Output) -> Result<ExitCode> {
    let command = run::prepare(context, &args.into())?;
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
