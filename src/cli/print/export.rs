//! What `export` prints.

use crate::cli::json;
use crate::cli::output::Output;

pub fn export(output: Output, text: &str) {
    output.line(text.trim_end());
    output.json(|| json::Text { text });
}
