//! What `init` prints.

use crate::cli::json;
use crate::cli::output::Output;
use crate::commands::init::InitOutcome;

pub fn init(output: Output, outcome: &InitOutcome) {
    for note in &outcome.notes {
        output.status(note);
    }
    let manifest = outcome.manifest.display();
    output.line(format!("The manifest is {manifest}. Next: gpuenv install"));
    output.json(|| json::Init::new(outcome));
}
