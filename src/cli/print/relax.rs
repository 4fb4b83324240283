//! What `--relax` prints.

use crate::cli::output::Output;
use crate::resolver::Relaxation;

pub fn relaxations(output: Output, title: &str, relaxations: &[Relaxation]) {
    for relaxation in relaxations {
        output.line(format!(
            "{title} in the manifest, for target {}:",
            relaxation.target
        ));
        for change in relaxation.changes() {
            output.line(format!("  {change}"));
        }
        for known in &relaxation.breaks {
            output.line(format!("Note that {known}"));
        }
    }
}
