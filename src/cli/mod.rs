//! Arguments, and all printing.

mod arguments;
mod detect;
mod doctor;
mod inspect;
mod json;
mod lock;
mod output;
mod project;
mod reporter;
mod upkeep;

use std::process::ExitCode;
use std::sync::Arc;

use clap::Parser;

use arguments::{Cli, Command};
use output::Output;
use reporter::Reporter;

use crate::context::Context;
use crate::error::{Error, Result};
use crate::settings::{Settings, SettingsFlags};

pub fn main() -> ExitCode {
    survive_file_size_limit();
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) => {
            let json = std::env::args_os().any(|argument| argument == "--json");
            return Output { json, quiet: false }.usage(&error);
        }
    };
    let output = Output {
        json: cli.global.json,
        quiet: cli.global.quiet,
    };
    run(cli, output).unwrap_or_else(|error| output.fail(&error))
}

fn run(cli: Cli, output: Output) -> Result<ExitCode> {
    let global = cli.global;
    if let Some(folder) = &global.directory {
        std::env::set_current_dir(folder).map_err(|error| {
            Error::usage(format!("cannot work in {}: {error}", folder.display()))
        })?;
    }
    let flags = SettingsFlags {
        offline: global.offline,
        cache: global.cache_dir,
        index_url: global.index_url,
        pytorch_url: global.pytorch_url,
    };
    let progress = Arc::new(Reporter::new(output, global.verbose));
    let mut context = Context::new(Settings::read(flags)?, progress, std::env::current_dir()?);
    context.no_build = global.no_build;
    let done = |()| ExitCode::SUCCESS;
    match cli.command {
        Command::Init(arguments) => project::init(&context, output, arguments).map(done),
        Command::Add(arguments) => project::add(&context, output, arguments).map(done),
        Command::Remove(arguments) => project::remove(&context, output, arguments).map(done),
        Command::Resolve(arguments) => project::resolve(&context, output, arguments).map(done),
        Command::Install(arguments) => project::install(context, output, arguments).map(done),
        Command::Run(arguments) => project::run(&context, output, arguments),
        Command::Detect(arguments) => detect::detect(&context, output, arguments),
        Command::Inspect(arguments) => inspect::inspect(&context, output, arguments),
        Command::Matrix(arguments) => inspect::matrix(&context, output, arguments).map(done),
        Command::Doctor(arguments) => doctor::doctor(context, output, arguments),
        Command::Why(arguments) => lock::why(&context, output, arguments).map(done),
        Command::Tree(arguments) => lock::tree(&context, output, arguments).map(done),
        Command::Export(arguments) => lock::export(&context, output, arguments).map(done),
        Command::Mirror(arguments) => upkeep::mirror(&context, output, arguments).map(done),
        Command::Index(command) => upkeep::index(&context, output, command).map(done),
        Command::Cache(command) => upkeep::cache(&context, output, command),
        Command::Python(command) => upkeep::python(&context, output, command).map(done),
        Command::Completions { shell } => {
            upkeep::completions(output, shell);
            Ok(ExitCode::SUCCESS)
        }
    }
}

/// Makes `ulimit -f` an error to report, in place of a death. Unlike ignoring the signal, this ends with `exec`.
fn survive_file_size_limit() {
    extern "C" fn nothing(_: libc::c_int) {}
    // SAFETY: the handler does nothing.
    unsafe { libc::signal(libc::SIGXFSZ, nothing as *const () as libc::sighandler_t) };
}
