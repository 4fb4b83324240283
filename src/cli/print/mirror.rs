//! What `mirror` prints.

use crate::cli::json;
use crate::cli::output::Output;
use crate::commands::mirror::MirrorOutcome;
use crate::text;

pub fn mirror(output: Output, outcome: &MirrorOutcome) {
    output.line(format!(
        "Copied {} ({}), and verified {} that were there",
        text::count(outcome.copied_files, "file"),
        text::size(outcome.copied_bytes),
        outcome.verified_files
    ));
    output.warnings(&outcome.warnings);
    let folder = text::shell_quote(&outcome.folder.to_string_lossy());
    output.status(format!("To use it: export GPUENV_MIRROR={folder}"));
    output.json(|| json::Mirror::new(outcome));
}
