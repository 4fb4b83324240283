//! From the process's arguments to its exit code.

use std::process::ExitCode;
use std::sync::Arc;

use clap::Parser;

use super::arguments::{Cli, Command, GlobalArgs, foreign_command};
use super::execute::execute;
use super::output::{self, Output};
use super::print;
use super::progress::Reporter;
use crate::context::Context;
use crate::error::{Error, Result};
use crate::settings::{Settings, SettingsFlags};

pub fn main() -> ExitCode {
    survive_file_size_limit();
    let exit_code = parse_and_execute();
    let Err(error) = output::finish() else {
        return exit_code;
    };
    print::error::failure(Output::default(), &error)
}

fn parse_and_execute() -> ExitCode {
    let mut cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) => {
            // There are no parsed flags to ask, and a script wants its JSON all the same.
            let json = std::env::args_os().any(|argument| argument == "--json");
            let output = Output {
                json,
                ..Output::default()
            };
            return match foreign_command(&error, std::env::args_os()) {
                Some(pointer) => print::error::failure(output, &pointer),
                None => print::error::usage(output, &error),
            };
        }
    };
    if let Command::Pip(command) = &mut cli.command {
        command.set_index_url(cli.global.index_url.take());
    }
    let output = Output {
        json: cli.global.json,
        quiet: cli.global.quiet,
        verbose: cli.global.verbose,
        is_aside: false,
    };
    make_context(cli.global, output)
        .and_then(|mut context| execute(cli.command, &mut context, output))
        .unwrap_or_else(|error| print::error::failure(output, &error))
}

fn make_context(args: GlobalArgs, output: Output) -> Result<Context> {
    if let Some(folder) = &args.directory {
        std::env::set_current_dir(folder).map_err(|error| {
            Error::usage(format!("cannot work in {}: {error}", folder.display()))
        })?;
    }
    let settings = Settings::read(SettingsFlags {
        offline: args.offline,
        cache: args.cache_dir,
        index_url: args.index_url,
        pytorch_url: args.pytorch_url,
    })?;
    let progress = Arc::new(Reporter::new(output));
    let mut context = Context::new(settings, progress, std::env::current_dir()?);
    context.no_build = args.no_build;
    Ok(context)
}

/// Makes a write beyond `ulimit -f` fail with an error, where the signal would kill the process.
/// The signal gets a handler and is not ignored, because the commands that `run` starts would
/// inherit the ignoring.
fn survive_file_size_limit() {
    extern "C" fn do_nothing(_: libc::c_int) {}
    // SAFETY: the handler does nothing.
    unsafe { libc::signal(libc::SIGXFSZ, do_nothing as *const () as libc::sighandler_t) };
}
