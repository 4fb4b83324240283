//! What `completions` prints.

use clap::CommandFactory;
use clap_complete::Shell;

use crate::cli::arguments::Cli;
use crate::cli::json;
use crate::cli::output::Output;

pub fn completions(output: Output, shell: Shell) {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "gpuenv", &mut script);
    let script = String::from_utf8_lossy(&script);
    output.line(&script);
    output.json(|| json::Text { text: &script });
}
